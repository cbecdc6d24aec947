//! Gives each task that is started its branch, and switches to it or makes its worktree.

use std::path::Path;

use super::tasks::{Changed, Session};
use super::{Notes, prompts};
use crate::app::App;
use crate::app::guard::gate;
use crate::error::{Front, Result};
use crate::git::checkout::{self, Checkout};
use crate::project::GitLayout;
use crate::project::config::{self, INVALID_CONFIG};
use crate::project::places::{ARCHIVE, JOURNALS, Places, QUEUE, STORE, TASKS_DIR};
use crate::store::{Lock, Scope, Tx, Uid};
use crate::sync::TEMPORARY;
use crate::tracker::view::TaskView;
use crate::tracker::{Change, Task};

impl App {
    pub(super) fn repository(&self) -> Result<&GitLayout> {
        self.project()?.git.as_ref().ok_or_else(|| {
            INVALID_CONFIG
                .error("Branch management is on, but the project is not a git repository")
                .hint(format!("Run `git init`, or turn it off in {}.", config::FILE))
        })
    }

    /// Inside the start's transaction: names the task's branch, and refuses if it cannot be had.
    pub(super) fn plan_branch(&self, tx: &Tx, places: &Places, task: &mut Task) -> Result<()> {
        let layout = self.repository()?;
        let checkout = Checkout::new(layout, &places.config);
        let branch = branch_for(tx, &checkout, places, task)?;
        checkout.plan(&branch, &own_files(layout, places, true)).map(drop)
    }

    /// After the start is stored, so that a long checkout keeps no other agent waiting. `before` has
    /// each task as it was, to which a failure returns them all.
    pub(super) fn enter_branches(
        &self,
        started: Changed,
        before: Vec<Task>,
        session: &Session,
    ) -> Changed {
        let mut started = started?;
        let was = |view: &TaskView| before.iter().rfind(|task| task.number == view.id.number);
        let pairs =
            started.value.iter().filter_map(|view| Some((was(view)?, view.branch.as_deref()?)));
        let pairs: Vec<_> = pairs.collect();
        let entered = pairs
            .iter()
            .try_for_each(|(task, branch)| self.enter(task.uid, branch, &mut started.notes));
        if let Err(failure) = &entered {
            self.write(Scope::Local, session.as_deref(), |tx| {
                pairs.iter().try_for_each(|(before, _)| unstart(tx, before, failure.message()))
            })?;
        }
        entered.map(|()| started)
    }

    fn enter(&self, task: Uid, branch: &str, notes: &mut Notes) -> Result<()> {
        let (_pinned, places, layout) =
            (self.site(Scope::Local)?, self.places()?, self.repository()?);
        let config = &places.config;
        // Two tasks of one story may be started at once.
        let lock = Lock::take(
            &places.store_dir.join("checkout.lock"),
            config.lock_timeout,
            config.lock_poll,
        )?;
        let (checkout, is_ours) = (Checkout::new(layout, config), own_files(layout, &places, true));
        let plan = checkout.plan(branch, &is_ours)?;
        let outcome = checkout.carry_out(&plan);
        if outcome.is_err() && !config.worktrees && !places.git_mode {
            // The project may track the task files, and the other branch have others. The database has
            // all that is in them, and writes them anew.
            let outcome = self.without_task_files(&checkout, &places, || checkout.carry_out(&plan));
            drop(lock);
            return self.write(Scope::Local, None, |_| Ok(())).and(outcome);
        }
        outcome?;
        if config.worktrees {
            if plan.is_met() && !checkout::changes(&plan.top, &is_ours)?.0.is_empty() {
                notes
                    .warnings
                    .push(format!("The worktree {} has uncommitted work", plan.top.display()));
            }
            drop(lock);
            let root = self.root_in(&plan.top)?;
            gate::moved(self, task, &root);
            notes.next = Some(match self.front {
                Front::Mcp => format!(
                    "Edit the files in {}. Task tools run there while you hold this task.",
                    root.display()
                ),
                Front::Cli => format!("Work in {}.", root.display()),
            });
            notes.worktree = Some(plan.top.display().to_string());
            self.hold(task, root);
        }
        Ok(())
    }

    fn without_task_files(
        &self,
        checkout: &Checkout,
        places: &Places,
        switch: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.read(Scope::Local, |_| Ok(()))?;
        for path in places.real_task_files() {
            let _ = std::fs::remove_file(&path);
            checkout.git.attempt(&[
                "checkout".as_ref(),
                "--quiet".as_ref(),
                "--".as_ref(),
                path.as_os_str(),
            ])?;
        }
        switch()
    }
}

/// The task's own branch, or that of the nearest task above it, or a new one named for the topmost.
fn branch_for(tx: &Tx, checkout: &Checkout, places: &Places, task: &mut Task) -> Result<String> {
    let mut line = vec![task.clone()];
    while let Some(uid) = line.last().and_then(Task::parent)
        && let Some(parent) =
            Task::with_uid(tx, uid)?.filter(|parent| line.iter().all(|one| one.id != parent.id))
    {
        line.push(parent);
    }
    // Two clones can give one name to two tasks. Here it is of the task that used it here first.
    let owner = |branch: &str| tx.setting::<Uid>(&format!("branch {branch}"));
    let mut known = None;
    for branch in
        line.iter().filter_map(|one| one.branch.as_ref()).filter(|name| checkout::is_slug(name))
    {
        let is_family = owner(branch)?.is_none_or(|owner| line.iter().any(|one| one.uid == owner));
        known = known.or(is_family.then(|| branch.clone()));
    }
    let Some(mut top) = line.pop() else { return Ok(String::new()) };
    let branch = match known {
        Some(branch) => branch,
        None => {
            let slug = checkout::slug(&top.title, top.number, places.config.title_words);
            let (mut name, bases) = (slug.clone(), checkout.bases()?);
            for number in top.number.. {
                let is_reserved =
                    bases.contains(&name) || ["main", "master", "head"].contains(&name.as_str());
                if !is_reserved
                    && owner(&name)?.is_none()
                    && !tx.any("SELECT 1 FROM tasks WHERE branch = ?", [&name])?
                {
                    break;
                }
                name = checkout::numbered(&slug, number);
            }
            top.change(tx, &[Change::Branch(name.clone())])?;
            name
        }
    };
    if owner(&branch)?.is_none() {
        let first = line.iter().chain([&top]).rfind(|one| one.branch.as_ref() == Some(&branch));
        tx.set(&format!("branch {branch}"), first.unwrap_or(&top).uid)?;
    }
    *task = Task::at(tx, task.id)?;
    if task.branch.as_ref() != Some(&branch) {
        task.change(tx, &[Change::Branch(branch.clone())])?;
    }
    Ok(branch)
}

fn unstart(tx: &Tx, before: &Task, why: &str) -> Result<()> {
    let actor = tx.caller.actor.as_str();
    let Some(mut task) =
        Task::with_uid(tx, before.uid)?.filter(|task| task.holder() == Some(actor))
    else {
        return Ok(());
    };
    let changes = [
        Some(Change::Remark { kind: "start_failed".into(), text: why.to_owned() }),
        // A task that was done went through the gate then, and nothing has been worked on since.
        (task.state != before.state).then_some(Change::State(before.state)),
        (before.holder() != Some(actor)).then(|| Change::Released(actor.to_owned())),
    ];
    task.change(tx, &changes.into_iter().flatten().collect::<Vec<_>>())
}

/// Tells the paths of a checkout that are taskrig's. With `and_settings` that includes the config and
/// the prompts, which a switch carries along, but a removal would destroy.
pub(super) fn own_files(
    layout: &GitLayout,
    places: &Places,
    and_settings: bool,
) -> impl Fn(&Path) -> bool + use<> {
    let main = layout.main_top().unwrap_or(&layout.top);
    let tasks_dir = places.tasks_dir.strip_prefix(main).ok().map(Path::to_owned);
    let git_mode = places.git_mode;
    let real_files =
        places.real_task_files().map(|file| Some(file.strip_prefix(main).ok()?.to_owned()));
    move |path| {
        let default_dir = path.ancestors().find(|above| above.ends_with(TASKS_DIR));
        let named_dir = tasks_dir.as_deref().filter(|dir| path.starts_with(dir));
        let is_under = |folder: Option<&Path>, names: &[&str]| {
            let inner = folder.and_then(|folder| path.strip_prefix(folder).ok());
            inner.is_some_and(|inner| names.iter().any(|name| inner.starts_with(name)))
        };
        // A folder that `:tasks-dir` names may also hold the user's work, unless it is a repository.
        let whole_dir = default_dir.or(named_dir.filter(|_| git_mode));
        let is_setting = whole_dir.is_some()
            || path.ends_with(config::FILE)
            || is_under(named_dir.filter(|dir| *dir != Path::new("")), &prompts::FOLDERS);
        is_under(named_dir, &[QUEUE, ARCHIVE, TEMPORARY])
            || is_under(whole_dir, &[QUEUE, ARCHIVE, JOURNALS, STORE, "logs"])
            || real_files.iter().flatten().any(|file| file == path)
            || path.ends_with(".mcp-tasks-current.edn")
            || and_settings && is_setting
    }
}
