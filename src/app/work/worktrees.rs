//! Which worktree a server works in, and what becomes of one when its task is over.

use std::path::{Path, PathBuf};

use super::Noted;
use super::branches::own_files;
use crate::app::App;
use crate::error::{Front, Result};
use crate::git::checkout::{Checkout, NO_WORKTREE};
use crate::mutex;
use crate::store::{Db, Scope, Uid};
use crate::tracker::names::Ref;
use crate::tracker::view::TaskView;
use crate::tracker::{CLAIM_CONFLICT, Task};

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
    pub(super) fn root_in(&self, top: &Path) -> Result<PathBuf> {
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

    pub(super) fn hold(&self, task: Uid, root: PathBuf) {
        let mut all = mutex::lock(&self.work.holdings);
        all.retain(|holding| holding.task != task);
        all.push(Holding { task, root });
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
