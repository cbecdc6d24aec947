//! The workflow prompts, and one for each category, with the project's overrides.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use crate::app::App;
use crate::error::Result;
use crate::project::places::{PROMPTS, Places};
use crate::project::read_text;
use crate::text::shorten;
use crate::tracker::names::Ref;

const MAX_BYTES: u64 = 1 << 20;
/// Folders of the tasks folder, in rising order of precedence.
pub(super) const FOLDERS: [&str; 3] = [PROMPTS, "category-prompts", "prompt-overrides"];

/// Name, description, whether it leads to changing code, and text. `{task}` is the task in question.
const WORKFLOWS: [(&str, &str, bool, &str); 4] = [
    ("execute-task", "Carry out a task", true, "\
Carry out {task}.

1. Read it with task_show, and its parent if it has one. If it has unfinished subtasks, take the first \
ready one with task_next(parent) instead.
2. Call task_start. If that is refused, report why and stop.
3. Follow the procedure for its category, below. Without one, follow `simple`."),
    ("refine-task", "Make a task clear enough to be carried out", false, "\
Refine {task}. Change no code.

1. Read it with task_show, read the code it concerns, and look for related work with task_search and fact_search.
2. List what is vague, missing or in conflict, and ask the user about whatever the code cannot settle.
3. Propose a description that gives the goal, what is out of scope, and how to tell that it is done.
4. Once the user agrees, save it with task_update. Put the approach in `design`, and add \"refined\": \"true\" \
to the `meta` that it has."),
    ("create-story-tasks", "Split a story into tasks", false, "\
Split {task} into tasks. Change no code.

1. Read it and the subtasks that it already has with task_show.
2. Draft tasks that together cover it. Each must leave the project working, and make sense to someone who \
has not seen this conversation.
3. Show the list to the user, and revise it until they agree.
4. Add each with task_add, giving `parent`, a `category`, `blocked_by` where order matters, and a `key` so \
that a retry adds nothing."),
    ("review-task-implementation", "Review the work done for a task", false, "\
Review the work done for {task}. Change no code.

1. Read it and its history with task_show, then read the changes that were made for it.
2. Check each thing that it asks for against the code. Look for unhandled cases, missing tests, and changes \
that it did not ask for.
3. Run the project's checks through its task tools. Do not rely on what the history says of them.
4. Record your findings with task_comment, the most serious first, and tell the user whether it is ready."),
];

/// Name, description and procedure.
const CATEGORIES: [(&str, &str, &str); 5] = [
    (
        "simple",
        "a small, clear change",
        "\
Read the code involved, decide on the smallest change that does the job, and make it, with a test.",
    ),
    (
        "medium",
        "a change that needs a design",
        "\
Read the code involved and tell the user what you take the task to mean. When they agree, save a short \
design with task_update, then build it step by step, with tests.",
    ),
    (
        "large",
        "a change that needs a specification",
        "\
Work out a specification with the user until nothing important is open, and save it as the description. \
Agree on a design and save that too. Build it in steps that each leave the project working, with tests.",
    ),
    (
        "bugfix",
        "a fault to find and fix",
        "\
Pin down what happens and what should. Reproduce it with a failing test. Test one explanation at a time until \
you have the cause, fix that, and look for the same fault elsewhere.",
    ),
    (
        "clarify-task",
        "a vague task to make explicit",
        "\
Change no code. List the task's assumptions and open questions, settle them with the user, and save a \
description that someone new could act on with task_update.",
    ),
];

const FINISHING: &str = "\
As you go, note decisions with task_comment, and file unrelated findings with task_add instead of acting on them. \
If you cannot go on, call task_block and say why. When the work is complete, run the project's checks through its \
task tools and call task_done. If that is refused, do what the refusal says.";
const IN_GIT_MODE: &str = "\
The task files are a git repository of their own, and taskrig commits each change to them: `modified-files` \
names what it committed. Commit your code in the project's repository yourself.";
const WITH_BRANCHES: &str = "\
Starting the task switches to its branch. If that is refused because of unsaved work, stop and tell the user.";
const WITH_WORKTREES: &str = "\
Starting the task returns a `worktree`. Edit files only there; the task tools already run there. When the task is \
done, ask the user whether to remove the worktree. Call worktree_remove only if they say yes; otherwise tell them \
where it is.";

pub struct PromptInfo {
    pub name: String,
    pub description: String,
    pub takes_task: bool,
}

/// What a prompt is made of: built in, or from a file.
struct Source {
    description: String,
    text: String,
}

struct Library {
    places: Option<Places>,
    /// By the name without `.md`.
    files: BTreeMap<String, PathBuf>,
}

impl Library {
    fn of(app: &App) -> Self {
        // A config that cannot be read is reported by every tool. The built-in prompts still serve.
        let places = app.places().ok();
        let folders =
            places.iter().flat_map(|places| FOLDERS.map(|name| places.tasks_dir.join(name)));
        let paths = folders.flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        let named = |path: PathBuf| {
            let name = path.file_name()?.to_str()?.strip_suffix(".md")?.to_owned();
            (!name.starts_with('.') && path.is_file()).then_some((name, path))
        };
        Self { files: paths.filter_map(named).collect(), places }
    }

    fn categories(&self) -> Vec<&str> {
        let is_category = |name: &&str| WORKFLOWS.iter().all(|workflow| workflow.0 != *name);
        let in_workflow_folder =
            |path: &PathBuf| path.parent().is_some_and(|folder| folder.ends_with(FOLDERS[2]));
        let added = self
            .files
            .iter()
            .filter(|(_, path)| !in_workflow_folder(path))
            .map(|(name, _)| name.as_str());
        let all: indexmap::IndexSet<_> =
            CATEGORIES.iter().map(|row| row.0).chain(added.filter(is_category)).collect();
        all.into_iter().collect()
    }

    fn category(&self, name: &str) -> Result<Source> {
        let (_, about, text) = CATEGORIES.iter().find(|row| row.0 == name).unwrap_or(&(
            "",
            "one of this project's own",
            "",
        ));
        self.source(name, &format!("Carry out the next `{name}` task: {about}"), text)
    }

    /// The file's text if there is one, and its description if its front matter has one.
    fn source(&self, name: &str, description: &str, text: &str) -> Result<Source> {
        let file =
            self.files.get(name).map(|path| read_text(path, MAX_BYTES)).transpose()?.flatten();
        let text = file.map_or_else(|| text.to_owned(), |text| text.replace("\r\n", "\n"));
        let parts = text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---"));
        let (front, body) = parts.unwrap_or(("", &text));
        let given = front.lines().find_map(|line| line.strip_prefix("description:"));
        let description = given.map_or(description, |given| given.trim().trim_matches('"'));
        Ok(Source {
            description: shorten(description, 300).into_owned(),
            text: body.trim().to_owned(),
        })
    }

    /// What follows every prompt that leads to changing code.
    fn closing(&self) -> impl Iterator<Item = String> {
        let is = |test: fn(&Places) -> bool| self.places.as_ref().is_some_and(test);
        let sections = [
            (is(|places| places.config.worktrees), WITH_WORKTREES),
            (is(|places| places.config.branches && !places.config.worktrees), WITH_BRANCHES),
            (true, FINISHING),
            (is(|places| places.git_mode), IN_GIT_MODE),
        ];
        sections.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.to_owned())
    }
}

impl App {
    pub fn work_prompts(&self) -> Vec<PromptInfo> {
        let library = Library::of(self);
        // A file that cannot be read costs only its own prompt, and says why when that is asked for.
        let info = |name: String, source: Result<Source>, takes_task| {
            let description =
                source.map_or_else(|error| error.message().to_owned(), |source| source.description);
            PromptInfo { name, description, takes_task }
        };
        let workflows = WORKFLOWS.iter().map(|(name, about, _, text)| {
            info((*name).to_owned(), library.source(name, about, text), true)
        });
        let categories = library
            .categories()
            .into_iter()
            .map(|name| info(format!("next-{name}"), library.category(name), false));
        workflows.chain(categories).collect()
    }

    /// `task` is an id, or words that describe the task.
    pub fn work_prompt(&self, name: &str, task: Option<&str>) -> Result<Option<String>> {
        let library = Library::of(self);
        let mut sections = Vec::new();
        if let Some((name, about, executes, text)) = WORKFLOWS.iter().find(|row| row.0 == name) {
            let task = match task.map(str::trim).filter(|task| !task.is_empty()) {
                None => "the task that the user means (call brief, and ask if that does not make it plain)".into(),
                Some(task) => Ref(task.to_owned()).task().map_or_else(
                    |_| format!("the task that matches {:?} (find it with task_search)", shorten(task, 500)),
                    |name| name.to_string(),
                ),
            };
            let text = library.source(name, about, text)?.text;
            sections.push(match text.contains("{task}") {
                true => text.replace("{task}", &task),
                false => format!("This is about {task}.\n\n{text}"),
            });
            if !executes {
                return Ok(sections.pop());
            }
            for category in library.categories() {
                sections.push(format!("`{category}`: {}", library.category(category)?.text));
            }
        } else if let Some(category) =
            name.strip_prefix("next-").filter(|name| library.categories().contains(name))
        {
            sections.push(format!(
                "Call task_next(category={category:?}) to claim and start the next task of that category. If there is \
                 none, say so and stop. Read it with task_show, then follow this procedure."
            ));
            sections.push(library.category(category)?.text);
        } else {
            return Ok(None);
        }
        sections.extend(library.closing());
        Ok(Some(sections.join("\n\n")))
    }
}
