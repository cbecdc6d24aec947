//! Keeps one database and one tasks folder in step, under the folder's lock.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::inflow::{self, Inflow};
use super::line::Line;
use super::outflow::{self, FILES};
use super::records::records;
use super::repo::Repo;
use super::{disk, journal, witness};
use crate::error::{Error, Result};
use crate::project::places::{Places, QUEUE};
use crate::store::{self, Caller, Db, Lock, RecordId, Store, Time, Tx};
use crate::tracker::merge;
use crate::tracker::rules::Watcher;

/// The author of what comes from a line, and of the repairs after a merge.
const ACTOR: &str = "task-files";

thread_local! {
    static HOLDS_LOCK: Cell<bool> = const { Cell::new(false) };
}

/// One call's view of the folder.
pub struct Folder<'a> {
    pub(super) store: &'a Store,
    pub(super) places: &'a Places,
    /// `None` outside git mode.
    pub(super) repo: Option<Repo>,
    watcher: &'a dyn Watcher,
    pub(super) caller: Caller,
    pub(super) warnings: RefCell<Vec<String>>,
    pub(super) modified: RefCell<BTreeSet<&'static str>>,
    /// How many records gained events from journals.
    pub(super) arrived: Cell<usize>,
}

/// The folder's lock, with a mark that outlives a holder who is killed.
pub(super) struct Held {
    _lock: Lock,
    mark: PathBuf,
    pub after_kill: bool,
}

impl Drop for Held {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.mark);
        HOLDS_LOCK.set(false);
    }
}

impl<'a> Folder<'a> {
    pub fn new(store: &'a Store, places: &'a Places, watcher: &'a dyn Watcher) -> Result<Self> {
        Ok(Self {
            store,
            places,
            repo: places.repository()?.map(Repo::new),
            watcher,
            caller: Caller { actor: ACTOR.into(), session: None, began: Time::now() },
            warnings: RefCell::default(),
            modified: RefCell::default(),
            arrived: Cell::default(),
        })
    }

    /// Whether this thread is in the middle of a call on a folder, as the gate is when it reads.
    pub(super) fn is_nested() -> bool {
        HOLDS_LOCK.get()
    }

    fn path(&self) -> &Path {
        &self.places.tasks_dir
    }

    /// In git mode this outlives the database.
    fn state(&self) -> &Path {
        self.repo.as_ref().map_or(&self.places.store_dir, |repo| &repo.state)
    }

    pub(super) fn was_interrupted(&self) -> bool {
        self.state().join("busy").exists() || self.repo.as_ref().is_some_and(Repo::owes_undo)
    }

    /// `None` if someone else has the lock and `wait` is false.
    pub(super) fn lock(&self, wait: bool) -> Result<Option<Held>> {
        let (state, config) = (self.state(), &self.places.config);
        fs::create_dir_all(state).map_err(|cause| Error::io("create", state, cause))?;
        store::ignore_in_git(state)?;
        let (path, mark) = (state.join("lock"), state.join("busy"));
        let lock = match wait {
            true => Some(Lock::take(&path, config.lock_timeout, config.lock_poll)?),
            false => Lock::try_take(&path)?,
        };
        let Some(lock) = lock else { return Ok(None) };
        let after_kill = self.was_interrupted();
        if after_kill {
            disk::remove_temporary(self.path());
            if let Some(repo) = &self.repo {
                repo.remove_locks();
                repo.undo()?;
            }
        }
        fs::write(&mark, "").map_err(|cause| Error::io("write", &mark, cause))?;
        HOLDS_LOCK.set(true);
        Ok(Some(Held { _lock: lock, mark, after_kill }))
    }

    /// Whether the journals, and whether the task files, hold something that the database has not seen.
    pub(super) fn news(&self, by_content: bool) -> Result<(bool, bool)> {
        if !self.store.exists() {
            return Ok((true, true));
        }
        self.store.read(&self.caller, |db| {
            let journals = journal::have_changed(db, self.path())?;
            Ok((journals, inflow::have_changed(db, self.path(), by_content)?))
        })
    }

    /// Takes in all that the files have to tell, and gives whether they must be written anew at once.
    /// `merged` are the two sides of a merge that was just made.
    pub(super) fn take_in(&self, merged: Option<[&str; 2]>) -> Result<bool> {
        let (journals, lines) = self.news(true)?;
        let mut arrived = Vec::new();
        // A transaction of its own, so that the gate can read what came when it judges a line.
        if journals {
            arrived = self.transact(|tx| {
                let arrived = journal::take_in(tx, self.path())?;
                self.repair(tx, &arrived).map(|()| arrived)
            })?;
            self.arrived.set(self.arrived.get() + arrived.len());
        }
        if !lines {
            return Ok(false);
        }
        let base = self
            .repo
            .as_ref()
            .zip(merged)
            .map(|(repo, [ours, theirs])| repo.git.ask(&["merge-base", ours, theirs]));
        let (base, shared) = (base.transpose()?.flatten(), OnceCell::new());
        let joins = merged.is_some() && base.is_none();
        let remote_knew = |id, number| {
            arrived.contains(&id)
                || shared.get_or_init(|| self.numbers_at(base.as_deref())).contains(&number)
        };
        self.transact(|tx| {
            let remote_knew = merged.map(|_| &remote_knew as _);
            let taken = Inflow { remote_knew, joins, ..self.inflow() }.take_in(tx)?;
            self.repair(tx, &taken.records)?;
            outflow::render(tx).map(|()| taken.needs_writing)
        })
    }

    pub(super) fn inflow(&self) -> Inflow<'_> {
        Inflow {
            folder: self.path(),
            watcher: self.watcher,
            remote_knew: None,
            joins: false,
            lenient: false,
        }
    }

    fn repair(&self, tx: &Tx, arrived: &[RecordId]) -> Result<()> {
        merge::repair(tx, arrived, &|| witness::all(&self.places.store_dir))
    }

    /// The ids in the task files of a commit.
    fn numbers_at(&self, commit: Option<&str>) -> HashSet<i64> {
        let find = || {
            let (git, commit) = (&self.repo.as_ref()?.git, commit?);
            let texts = FILES.map(|name| {
                git.ask(&["cat-file", "blob", &format!("{commit}:{name}")]).ok().flatten()
            });
            let lines = texts.iter().flatten().flat_map(|text| records(text));
            Some(lines.filter_map(|(_, line)| Line::parse(line).ok()??.number).collect())
        };
        find().unwrap_or_default()
    }

    fn has_unwritten(&self, db: &Db) -> Result<bool> {
        Ok(outflow::is_behind(db)?
            || db.any("SELECT 1 FROM files WHERE name IN (?, ?) AND stale", FILES)?
            || self.repo.is_some() && db.any("SELECT 1 FROM events WHERE journal IS NULL", [])?)
    }

    /// The journal comes first: a line whose version no journal has would look like somebody's edit.
    pub(super) fn write_files(&self, tx: &Tx, may_be_undone: bool) -> Result<()> {
        outflow::render(tx)?;
        if self.repo.is_some() {
            journal::write_out(tx, self.path())?;
        }
        self.modified.borrow_mut().extend(outflow::write_out(tx, self.path(), may_be_undone)?);
        Ok(())
    }

    /// Writes the files that lag behind the database, and in git mode commits.
    pub(super) fn publish(&self, message: &str) -> Result<()> {
        self.catch_up()?;
        self.repo.as_ref().map_or(Ok(()), |repo| repo.commit(message))
    }

    pub(super) fn catch_up(&self) -> Result<()> {
        if self.store.read(&self.caller, |db| self.has_unwritten(db))? {
            // A version must be known for good before a file shows it.
            self.transact(outflow::render)?;
            self.transact(|tx| self.write_files(tx, false))?;
        }
        Ok(())
    }

    fn transact<T>(&self, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        let (value, warnings) =
            self.store.write(&self.caller, |tx| Ok((work(tx)?, tx.warnings_from(0))))?;
        self.warnings.borrow_mut().extend(warnings);
        Ok(value)
    }

    pub(super) fn warn(&self, warning: impl Into<String>) {
        self.warnings.borrow_mut().push(warning.into());
    }

    /// What the call should say beside its result.
    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take()
    }

    /// The task files that the call wrote, in git mode.
    pub fn modified_files(&self) -> Option<Vec<&'static str>> {
        let mut files: Vec<_> = self.modified.take().into_iter().collect();
        files.sort_by_key(|name| *name != QUEUE);
        self.repo.as_ref().map(|_| files)
    }
}
