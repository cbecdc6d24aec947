//! A branch or a worktree for each task that is started, and which worktree a server works in.

use std::path::{Path, PathBuf};

use super::tasks::{Changed, Session};
use super::{Noted, Notes, prompts};
use crate::app::App;
use crate::app::guard::gate;
use crate::error::{Front, Result};
use crate::git::checkout::{self, Checkout, NO_WORKTREE};
use crate::mutex;
use crate::project::GitLayout;
use crate::project::config::{self, INVALID_CONFIG};
use crate::project::places::{ARCHIVE, JOURNALS, Places, QUEUE, STORE, TASKS_DIR};
use crate::store::{Db, Lock, Scope, Tx, Uid};
use crate::sync::TEMPORARY;
use crate::tracker::names::Ref;
use crate::tracker::view::TaskView;
use crate::tracker::{CLAIM_CONFLICT, Change, Task};

/// A task that this process started in a worktree.
#[derive(Clone)]
pub(super) struct Holding {
    task: Uid,
    /// The project's root inside the worktree.
    root: PathBuf,
}

impl App {
    /// The project's root inside the worktree of the task that this server holds, if there is one.
    /// Called before every run, on the server's only async thread: it must not wait.
    pub fn worktree(&self) -> Option<PathBuf> {
        self.holdings().pop().map(|holding| holding.root)
    }

    /// Like [`Self::worktree`], for the task that is being judged. Its work is in its own worktree
    /// whoever holds it, and a pass anywhere else must not finish it. May start git.
    pub fn worktree_of(&self, task: &Task) -> Option<PathBuf> {
        let all = self.holdings();
        let held = all.iter().find(|holding| holding.task == task.uid);
        let of_branch = || {
            let branch = task.branch.as_deref()?;
            let places = self.places().ok().filter(|places| places.config.worktrees)?;
            let checkout = Checkout::new(self.repository().ok()?, &places.config);
            self.root_in(&checkout.workplace_of(branch).ok()??).ok().filter(|root| root.is_dir())
        };
        let root = |holding: &Holding| holding.root.clone();
        held.map(root).or_else(of_branch).or_else(|| all.last().map(root))
    }

    /// The project's root inside the worktree whose top is `top`.
    fn root_in(&self, top: &Path) -> Result<PathBuf> {
        let inner = self.project()?.root.strip_prefix(&self.repository()?.top);
        Ok(top.components().chain(inner.unwrap_or(Path::new("")).components()).collect())
    }

    /// The latest start comes last. The store is asked each time, since any process can end a claim.
    fn holdings(&self) -> Vec<Holding> {
        let mut all = mutex::lock(&self.work.holdings);
        all.retain(|holding| {
            let is_mine = |db: &Db| {
                let sql = "SELECT 1 FROM records r JOIN tasks t USING (id) WHERE r.uid = ? AND t.claimed_by = ?";
                db.any(sql, (holding.task, &db.caller.actor))
            };
            // When in doubt, a run must not slip back to the main checkout, and pass there.
            !self.site(Scope::Local).is_ok_and(|site| site.store.exists())
                || self.read_unshared(Scope::Local, is_mine).unwrap_or(true)
        });
        all.clone()
    }

    fn repository(&self) -> Result<&GitLayout> {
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
            let mut holdings = mutex::lock(&self.work.holdings);
            holdings.retain(|holding| holding.task != task);
            holdings.push(Holding { task, root });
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

    /// After tasks were finished or handed back: leaves their worktrees, and names one that is no
    /// longer needed. Nothing is removed unasked.
    pub(super) fn leave_branches(&self, changed: &mut Noted<Vec<TaskView>>) {
        self.holdings();
        let finished =
            changed.value.iter().find(|task| task.state.is_finished() && task.branch.is_some());
        let find = |task: &TaskView| -> Result<Option<(PathBuf, bool)>> {
            let (places, branch) = (self.places()?, task.branch.as_deref().unwrap_or_default());
            if !places.config.worktrees {
                return Ok(None);
            }
            let in_use = "SELECT 1 FROM tasks WHERE branch = ? AND NOT finished";
            let in_use = self.read(Scope::Local, |db| db.any(in_use, [branch]))?.value;
            let path = Checkout::new(self.repository()?, &places.config).worktree_of(branch)?;
            Ok(path.map(|path| (path, in_use)))
        };
        let Some((task, Ok(Some((path, in_use))))) = finished.map(|task| (task.id, find(task)))
        else {
            return;
        };
        changed.notes.next = Some(match (in_use, self.front) {
            (true, _) => {
                format!("The worktree {} stays for the rest of the story.", path.display())
            }
            (false, Front::Mcp) => format!(
                "Ask the user whether to remove the worktree {}. If so, call worktree_remove(ref=\"{task}\"); if not, say that it stays.",
                path.display()
            ),
            (false, Front::Cli) => format!(
                "The worktree {} stays until `taskrig worktree remove {task}`.",
                path.display()
            ),
        });
        changed.notes.worktree = Some(path.display().to_string());
    }

    /// Refuses one with uncommitted work, or that another actor works in. The branch stays.
    pub fn remove_worktree(&self, task: &Ref) -> Result<Noted<Removed>> {
        let (name, places, layout) = (task.task()?, self.places()?, self.repository()?);
        let branch = self.read(name.scope, |db| {
            let branch = Task::named(db, name)?.branch;
            let sql = "SELECT number, claimed_by FROM tasks WHERE branch = ? AND claimed_by != ?";
            let Some((number, holder)) =
                db.row::<(i64, String)>(sql, (&branch, &db.caller.actor))?
            else {
                return Ok(branch);
            };
            let other = crate::tracker::Name { number, ..name };
            Err(CLAIM_CONFLICT
                .error(format!("{holder} is working on {other} in that worktree"))
                .with("claimed_by", holder)
                .with("task_id", other))
        })?;
        let checkout = Checkout::new(layout, &places.config);
        let found =
            branch.value.as_deref().map(|branch| checkout.worktree_of(branch)).transpose()?;
        let path =
            found.flatten().ok_or_else(|| NO_WORKTREE.error(format!("{name} has no worktree")))?;
        checkout.remove(&path, &own_files(layout, &places, false))?;
        mutex::lock(&self.work.holdings).retain(|holding| !holding.root.starts_with(&path));
        Ok(branch.map(|branch| Removed { removed: path.to_string_lossy().into_owned(), branch }))
    }
}

#[derive(Debug, serde::Serialize)]
pub struct Removed {
    pub removed: String,
    pub branch: Option<String>,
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
fn own_files(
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
