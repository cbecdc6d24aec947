//! Judges checks and sessions against one workspace as it is now. It runs nothing, and looks at the
//! files at most once, when a verdict depends on them.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::checks::{self, Checks};
use crate::app::App;
use crate::error::{Error, Front, Result};
use crate::git::Git;
use crate::guard::fingerprint::{Extent, Files, Shelf, Snapshot};
use crate::guard::inquiry::{Call, Inquiry};
use crate::guard::proof::Arguments;
use crate::guard::session::{Binding, Session};
use crate::guard::verdict::{Findings, Reason, Remaining, Shortfall, Standing, Verdict};
use crate::guard::{drift, rows};
use crate::project::GitLayout;
use crate::project::places::{ARCHIVE, JOURNALS, QUEUE, TASKS_DIR};
use crate::store::{Db, Scope};
use crate::text::shorten;
use crate::tracker::Task;

/// How many changed files a report names.
const FILES_REPORTED: usize = 1000;
/// For reading files that no earlier snapshot knows. Clients give up on a call after a minute.
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Judge {
    pub checks: Checks,
    now: OnceCell<Result<(Snapshot, Shelf)>>,
}

impl App {
    /// The files of the workspace that `checks` run in.
    pub(super) fn snapshot(
        &self,
        checks: &Checks,
        patience: Option<Duration>,
    ) -> Result<(Snapshot, Shelf)> {
        let (root, places) = (checks.root.clone(), self.places()?);
        let folders = checks.catalogs.iter().take(1).flat_map(|catalog| &catalog.folders);
        let folders: Vec<_> = folders.map(|folder| folder.path.clone()).collect();
        let mut own = vec![root.join(TASKS_DIR), places.store_dir.clone()];
        // A tasks folder that holds the project must not hide it.
        match [&root].into_iter().chain(&folders).any(|f| f.starts_with(&places.tasks_dir)) {
            true => own.extend([QUEUE, ARCHIVE, JOURNALS].map(|name| places.tasks_dir.join(name))),
            false => own.push(places.tasks_dir),
        }
        let logs = path_clean::clean(self.logs()?.path);
        let shelf = Shelf::in_store(&places.store_dir);
        Ok((shelf.take(&Extent { root, folders, own, logs }, patience)?, shelf))
    }

    pub(super) fn discard_snapshots(&self, shelf: &Shelf) {
        if let Ok(needed) = self.read_unshared(Scope::Local, rows::needed_snapshots) {
            shelf.discard_all_but(&needed);
        }
    }
}

impl Judge {
    /// What is in the global store belongs to no project, so no files or checks bear on it.
    pub fn new(app: &App, scope: Scope, worktree: Option<PathBuf>) -> Self {
        let checks =
            if scope == Scope::Local { Checks::at(app, worktree) } else { Checks::default() };
        Self { checks, now: OnceCell::new() }
    }

    pub fn workspace(&self) -> Option<&Path> {
        (!self.checks.catalogs.is_empty()).then_some(&self.checks.root)
    }

    pub fn now(&self, app: &App) -> Result<(&Snapshot, &Shelf)> {
        let now = self.now.get_or_init(|| app.snapshot(&self.checks, Some(PATIENCE)));
        now.as_ref().map(|(snapshot, shelf)| (snapshot, shelf)).map_err(Error::clone)
    }

    /// The files that changed since the goal was defined, if those of then are known here.
    pub fn changes(&self, app: &App, db: &Db, session: &Session) -> Result<Option<Vec<String>>> {
        let (Some(_), Some((_, Some(then)))) = (self.workspace(), session.baseline(db)?) else {
            return Ok(None);
        };
        let (now, shelf) = self.now(app)?;
        if now.fingerprint == then {
            return Ok(Some(Vec::new()));
        }
        Ok(shelf.find(&then).map(|then| now.changes_since(&then)))
    }

    /// All but the doneChecks.
    pub fn findings(
        &self,
        app: &App,
        db: &Db,
        session: &Session,
        with_files: bool,
    ) -> Result<Findings> {
        let mut findings = Findings::default();
        for (criterion, bound) in session.checked_criteria() {
            findings.checks.insert(criterion.id.clone(), self.standing(app, db, bound)?);
        }
        if (with_files || !session.contract.paths.is_empty())
            && let Ok(Some(files)) = self.changes(app, db, session)
        {
            findings.beyond_paths = drift::beyond_paths(session, &files)?;
            findings.files = Some(Files::first(FILES_REPORTED, files));
        }
        Ok(findings)
    }

    /// Every doneCheck that there is now, and those of `expected` that are gone.
    pub fn done_checks(&self, app: &App, db: &Db, expected: &[Binding]) -> Result<Vec<Standing>> {
        let lacking = |check: &str, shortfall| Standing {
            check: check.into(),
            shortfall: Some(shortfall),
            ..Standing::default()
        };
        if let Some((file, error)) = self.broken_file() {
            return Ok(vec![lacking(file, unreadable(error))]);
        }
        let mut standings = Vec::new();
        let is_same =
            |a: &Binding, b: &Binding| a.label == b.label || !a.tool.is_empty() && a.tool == b.tool;
        let current = self.checks.bind_done_checks(app);
        let is_renamed = |then: &Binding| !current.iter().any(|now| now.has_names_of(then));
        for check in &current {
            let was = |then: &&Binding| {
                then.has_names_of(check) || is_same(then, check) && is_renamed(then)
            };
            let other =
                expected.iter().filter(was).find(|then| then.definition != check.definition);
            let definition = other.unwrap_or(check).definition.clone();
            standings.push(self.standing(app, db, &Binding { definition, ..check.clone() })?);
        }
        for gone in expected.iter().filter(|then| !current.iter().any(|now| is_same(now, then))) {
            let call = gone.call();
            let (name, root) = (call.name(), self.checks.root.display());
            let message = format!("{name} was a doneCheck of this task, and is not one in {root}");
            let next = format!(
                "Put \"doneCheck\": true back in options.mcp of the task '{}'. If the user removed it \
                 on purpose, ask them to run `taskrig task done TASK --override`.",
                gone.label
            );
            standings.push(lacking(name, Shortfall::new(Reason::Removed, message, next)));
        }
        Ok(standings)
    }

    /// A verdict to add `task`'s checks to. They say little about it on a branch that lacks its
    /// commits: nothing on another task's, while the base may have them squashed.
    pub fn on_branch(&self, app: &App, db: &Db, task: &Task) -> Result<Verdict> {
        let mut verdict = Verdict::default();
        let layout = || GitLayout::find(self.workspace()?);
        let Some((own, layout)) = task.branch.as_ref().and_then(|own| Some((own, layout()?)))
        else {
            return Ok(verdict);
        };
        let git = Git::at(&layout.top);
        let lacking = git.ask(&["rev-list", "-1", &format!("HEAD..refs/heads/{own}"), "--"])?;
        if lacking.is_none_or(|commit| commit.is_empty()) {
            return Ok(verdict);
        }
        let (name, root) = (task.name(db), self.checks.root.display());
        let message = format!("{root} lacks the commits on {own}, the branch of {name}");
        if db.any("SELECT 1 FROM tasks WHERE branch = ?", [git.branch()?])? {
            let start = match app.front {
                Front::Mcp => format!("Call task_start(ref=\"{name}\")"),
                Front::Cli => format!("Run `taskrig task start {name}`"),
            };
            let next = format!("{start} to go back to its branch, and run its checks there.");
            let shortfall = Shortfall::new(Reason::OtherBranch, message, next);
            verdict.lacks(Remaining::new(&name.to_string(), None, shortfall));
        } else {
            verdict.warnings.push(format!("{message}, so its checks may not have seen its work"));
        }
        Ok(verdict)
    }

    /// A run counts only where the work is, and that may not be where the caller's runs happen.
    fn with_directions(&self, app: &App, shortfall: Shortfall) -> Shortfall {
        let here =
            app.worktree().or_else(|| app.project.as_ref().map(|project| project.root.clone()));
        let root = self.checks.root.display();
        let next = match app.front {
            _ if here.as_ref() == Some(&self.checks.root) => shortfall.next,
            Front::Mcp => format!(
                "Call task_start on this task, so that runs happen in {root}. {}",
                shortfall.next
            ),
            Front::Cli => format!("Change to {root}. {}", shortfall.next),
        };
        Shortfall { next, ..shortfall }
    }

    fn broken_file(&self) -> Option<&(String, Error)> {
        self.checks.catalogs.iter().find_map(|catalog| catalog.broken_files.first())
    }

    fn standing(&self, app: &App, db: &Db, bound: &Binding) -> Result<Standing> {
        let Binding { label, arguments, .. } = bound;
        let (check, label, arguments) =
            (bound.call().name().to_owned(), label.clone(), arguments.clone());
        let standing = Standing { check, label, arguments, ..Standing::default() };
        let short = |shortfall| Ok(Standing { shortfall: Some(shortfall), ..standing.clone() });
        let unavailable = |error: &Error, next: &str| {
            let message =
                format!("{} cannot be judged: {}", standing.check, shorten(error.message(), 500));
            short(Shortfall::new(Reason::Unavailable, message, next))
        };
        if let Some((_, error)) = self.broken_file() {
            return short(unreadable(error));
        }
        let Some(found) = self.checks.find(&bound.label, &bound.tool) else {
            let message = format!("The task '{}' is not in this project's task files", bound.label);
            let next =
                "Put it back, or waive the criterion with taskguard_update_criterion and a note.";
            return short(Shortfall::new(Reason::Unavailable, message, next));
        };
        let planned = checks::rehearse(app, found, &checks::as_given(&bound.arguments))
            .and_then(|plan| Ok((checks::plain_arguments(app, found, &plan)?, plan)));
        let (arguments, plan): (Arguments, _) = match planned {
            Ok(planned) => planned,
            Err(error) => {
                let next = "Mend the task so that it runs to an end with the check's arguments. A \
                            doneCheck gets none, so each of its inputs needs a default.";
                return unavailable(&error, next);
            }
        };
        let (top, definition) = (plan.steps.len() - 1, found.1);
        let (recipe, subject) =
            (checks::recipe(&plan, top), checks::subject(&plan, top, arguments));
        let latest = subject.latest(db)?;
        let run = latest.as_ref().and_then(|proof| app.runs.find(&proof.run_id));
        let tool = definition.tool_name().unwrap_or(&bound.tool);
        let check = if tool.is_empty() { &definition.title } else { tool };
        // `taskrig run` takes a label before a tool's name, and that label may be another task's.
        let is_misleading = app.front == Front::Cli
            && found.0.find(tool).is_ok_and(|other| !Arc::ptr_eq(&other, definition));
        let inquiry = Inquiry {
            call: Call {
                tool: if is_misleading { "" } else { tool },
                label: &definition.title,
                arguments: &bound.arguments,
            },
            front: app.front,
            definition: &recipe,
            ran_with_other_arguments: latest.is_none() && subject.has_any(db)?,
            latest: latest.as_ref(),
            has_log: &|run_id| app.log_of_run(run_id).is_ok(),
            // A task that only depends on the check may go on long after it.
            is_running_here: run.is_some_and(|run| {
                !run.has_ended() && run.plan.root().definition.title == definition.title
            }),
        };
        match inquiry.shortfall(|| self.now(app)) {
            Ok(shortfall) => Ok(Standing {
                check: check.into(),
                label: definition.title.clone(),
                shortfall: shortfall.map(|shortfall| self.with_directions(app, shortfall)),
                is_redefined: recipe != bound.definition,
                run: latest,
                ..standing
            }),
            Err(error) => unavailable(&error, "Put that right, then try again."),
        }
    }
}

fn unreadable(error: &Error) -> Shortfall {
    let message = format!("The checks cannot be known: {}", shorten(error.message(), 500));
    Shortfall::new(Reason::Unavailable, message, "Mend that file, then try again.")
}
