//! The task files and git mode: what a read, a write and `taskrig sync` do around the database.
//! The database holds the truth; the files are written from it, and whatever else appears in them
//! is added to it.

mod disk;
mod edits;
mod folder;
mod inflow;
mod journal;
mod line;
mod message;
mod outflow;
mod records;
mod remote;
mod repo;
pub mod setup;
mod witness;

use std::time::{Duration, Instant};

pub use disk::TEMPORARY;
pub use folder::Folder;
pub use line::{Line, extra_as_json};
pub use records::records;
use remote::{Pushed, Remote};
use repo::Repo;
use serde::Serialize;

use crate::error::{Error, Result};
use crate::project::places::{ARCHIVE, JOURNALS, QUEUE};
use crate::store::{Caller, Db, Tx};

pub const TABLES: &str = include_str!("tables.sql");

crate::codes! {
    INVALID_TASK_FILE = "invalid_task_file", Environment;
    REMOTE_UNREACHABLE = "remote_unreachable", Environment;
    NOT_A_TASKS_REMOTE = "not_a_tasks_remote", Environment;
    GIT_MODE_OFF = "git_mode_off", Environment;
}

const CATCH_UP: &str = "Update the task files";
/// How long to go on when other clones keep pushing first.
const CONTENTION: Duration = Duration::from_secs(20);

#[derive(Debug, Default, Serialize)]
pub struct Synced {
    /// `None` if the repository has no remote, and so was only committed.
    pub remote: Option<String>,
    /// How many tasks, facts and sessions other clones had changed.
    pub pulled: usize,
    pub pushed: bool,
}

impl Folder<'_> {
    /// Takes in edits first, but neither pulls nor waits for a writer.
    pub fn read<T>(&self, caller: &Caller, query: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        let has_lines = || self.store.read(caller, |db| db.any("SELECT 1 FROM lines", []));
        let has_files =
            || self.places.has_task_files() || self.places.tasks_dir.join(JOURNALS).exists();
        if !Self::is_nested()
            && (self.store.exists() || has_files())
            && (self.was_interrupted() || self.news(false)? != (false, false))
            && let Some(held) = self.lock(!has_lines()?)?
        {
            let refreshed = self.take_in(None).and_then(|needs_writing| {
                if needs_writing || held.after_kill { self.publish(CATCH_UP) } else { Ok(()) }
            });
            if let Err(error) = refreshed {
                self.warn(error.reason(Default::default()));
                // On first opening there is nothing else to show, so show the lines that can be read.
                if error.code() == INVALID_TASK_FILE && !has_lines()? {
                    return self.store.write_or_undo(caller, |tx| {
                        inflow::Inflow { lenient: true, ..self.inflow() }.take_in(tx)?;
                        Ok((query(tx)?, false))
                    });
                }
            }
        }
        let (value, newest) =
            self.store.read(caller, |db| Ok((query(db), witness::newest_record(db)?)))?;
        witness::note(&self.places.store_dir, &caller.actor, newest);
        value
    }

    /// Lock, pull, take in, change, commit, and with `:git-push?` push.
    pub fn write<T>(&self, caller: &Caller, mut change: impl FnMut(&Tx) -> Result<T>) -> Result<T> {
        let held = self.lock(true)?;
        let config = &self.places.config;
        let uses_remote = config.git_push || config.git_sync.unwrap_or(true);
        let is_behind =
            if uses_remote { self.take_in_corrected(false) } else { self.take_in(None) }?
                || held.as_ref().is_some_and(|held| held.after_kill);
        if is_behind && let Err(error) = self.publish(CATCH_UP) {
            self.warn(error.message());
        }
        let mut trouble = None;
        if let Some(repo) = self.repo.as_ref().filter(|_| uses_remote)
            && let Some(remote) = Remote::of(repo, config.git_timeout)?
        {
            let mut refusal = None;
            let outcome = remote.refuse_if_paused().and_then(|()| match config.git_push {
                false => self.pull(repo, &remote).map(|_| None),
                true => self
                    .until_pushed(repo, &remote, |_| {
                        self.change_and_push(repo, &remote, caller, |tx| {
                            change(tx).inspect_err(|e| refusal = Some(e.clone()))
                        })
                    })
                    .map(Some),
            });
            match (outcome, refusal) {
                (Ok(Some(value)), _) => return Ok(value),
                (Ok(None), _) => {}
                (Err(_), Some(refusal)) => return Err(refusal),
                (Err(error), None) => trouble = Some(error),
            }
            // The wait for the remote was time enough to save a file, and what came may not parse.
            self.take_in(None)?;
        }

        let (value, message, newest) = self.store.write(caller, |tx| {
            let seq = tx.last_seq()?;
            let value = change(tx)?;
            if let Some(cause) = trouble.as_ref().filter(|_| config.git_push)
                && takes_a_claim(tx, seq)?
            {
                return Err(claim_refused(cause));
            }
            let message = message::since(tx, seq)?;
            outflow::render(tx)?;
            Ok((value, message, witness::newest_record(tx)?))
        })?;
        witness::note(&self.places.store_dir, &caller.actor, newest);
        if let Some(cause) = trouble {
            self.warn_of_unshared(&cause);
        }
        self.modified.take();
        if let Err(cause) = self.publish(&message) {
            self.warn(format!("The change is saved, and the next one will bring the tasks folder up to date: {cause}"));
        }
        Ok(value)
    }

    fn warn_of_unshared(&self, cause: &Error) {
        self.warn(format!(
            "The change is saved here only, until `taskrig sync` reaches the remote: {cause}"
        ));
    }

    /// Commits, pulls and pushes, whatever the config says about doing so on each write.
    pub fn sync(&self, patience: u32) -> Result<Synced> {
        let _held = self.lock(true)?;
        self.take_in_corrected(true)?;
        self.publish(CATCH_UP)?;
        let limit = self.places.config.git_timeout.saturating_mul(patience);
        let Some(repo) = &self.repo else { return Ok(Synced::default()) };
        let Some(remote) = Remote::of(repo, limit)? else { return Ok(Synced::default()) };
        let before = self.arrived.get();
        let push = |theirs: Option<&str>| {
            let is_ahead = theirs != Some(&repo.head()?);
            Ok((is_ahead, if is_ahead { remote.push()? } else { Pushed::Yes }))
        };
        let pushed = self.until_pushed(repo, &remote, push)?;
        Ok(Synced { remote: Some(remote.name), pulled: self.arrived.get() - before, pushed })
    }

    /// Like [`Self::take_in`], but a bad line that came with a pull may be corrected by the next, or
    /// else every clone would have to correct it. With `insists` a paused remote is asked too.
    fn take_in_corrected(&self, insists: bool) -> Result<bool> {
        let merge_again = |repo: &Repo| -> Result<bool> {
            let remote = Remote::of(repo, self.places.config.git_timeout)?;
            let remote = remote.filter(|remote| insists || remote.refuse_if_paused().is_ok());
            let (Some(remote), true) = (remote, repo.is_committed()?) else { return Ok(false) };
            let Some(theirs) = remote.fetch()? else { return Ok(false) };
            refuse_other_project(repo, &theirs)?;
            repo.merge(&repo.head()?, &theirs).map(|()| true)
        };
        match (self.take_in(None), &self.repo) {
            (Err(error), Some(repo))
                if error.code() == INVALID_TASK_FILE && merge_again(repo).unwrap_or(false) =>
            {
                self.take_in(None)
            }
            (outcome, _) => outcome,
        }
    }

    /// Pulls and calls `push` with the remote's commit, again for as long as another clone was first.
    fn until_pushed<T>(
        &self,
        repo: &Repo,
        remote: &Remote,
        mut push: impl FnMut(Option<&str>) -> Result<(T, Pushed)>,
    ) -> Result<T> {
        let (start, mut theirs, mut in_vain) = (Instant::now(), self.pull(repo, remote)?, 0);
        loop {
            let rejection = match push(theirs.as_deref())? {
                (value, Pushed::Yes) => return Ok(value),
                (_, Pushed::Rejected(rejection)) => rejection,
            };
            std::thread::sleep(Duration::from_millis(fastrand::u64(5..60)));
            let before = std::mem::replace(&mut theirs, self.pull(repo, remote)?);
            // If the remote stands still, it is not another clone that is in the way.
            in_vain = if before == theirs { in_vain + 1 } else { 0 };
            if in_vain == 2 || start.elapsed() > CONTENTION {
                return Err(rejection);
            }
        }
    }

    /// The transaction stays open until the remote has answered, so a change that it did not take
    /// never happened, and nobody here can have seen it.
    fn change_and_push<T>(
        &self,
        repo: &Repo,
        remote: &Remote,
        caller: &Caller,
        change: impl FnOnce(&Tx) -> Result<T>,
    ) -> Result<(T, Pushed)> {
        self.take_in(None)?;
        self.publish(CATCH_UP)?;
        self.modified.take();
        let head = repo.head()?;
        let outcome = self.store.write_or_undo(caller, |tx| {
            let seq = tx.last_seq()?;
            let (value, message) = (change(tx)?, message::since(tx, seq)?);
            repo.will_undo(&head)?;
            self.write_files(tx, true)?;
            repo.commit(&message)?;
            // Without an answer the remote may have the change, so making it again could double it.
            let pushed = remote.push().or_else(|cause| {
                if takes_a_claim(tx, seq)? {
                    return Err(cause);
                }
                self.warn_of_unshared(&cause);
                Ok(Pushed::Yes)
            })?;
            let keep = matches!(pushed, Pushed::Yes);
            Ok(((value, pushed, witness::newest_record(tx)?), keep))
        });
        if let Ok((_, Pushed::Yes, newest)) = &outcome {
            repo.keep();
            witness::note(&self.places.store_dir, &caller.actor, *newest);
            self.catch_up().unwrap_or_else(|cause| self.warn(cause.message()));
        } else {
            repo.undo()?;
        }
        outcome.map(|(value, pushed, _)| (value, pushed))
    }

    /// Gives the remote's commit, which HEAD then contains.
    fn pull(&self, repo: &Repo, remote: &Remote) -> Result<Option<String>> {
        let Some(theirs) = remote.fetch()? else { return Ok(None) };
        if repo.git.ask(&["merge-base", "--is-ancestor", &theirs, "HEAD"])?.is_none() {
            refuse_other_project(repo, &theirs)?;
            self.take_in(None)?;
            self.publish(CATCH_UP)?;
            let ours = repo.head()?;
            repo.merge(&ours, &theirs)?;
            self.take_in(Some([&ours, &theirs]))?;
            self.publish("Write the task files anew after a merge")?;
        }
        Ok(Some(theirs))
    }
}

fn takes_a_claim(db: &Db, since: i64) -> Result<bool> {
    let sql = r#"SELECT 1 FROM events e NOT INDEXED JOIN tasks t ON t.id = e.record
                 WHERE e.seq > ? AND e.change = '"claimed"' AND t.claimed_by IS NOT NULL"#;
    db.any(sql, [since])
}

/// A claim that the remote has not taken could be another clone's too.
fn claim_refused(cause: &Error) -> Error {
    REMOTE_UNREACHABLE
        .error(format!("With :git-push? a claim holds only once the remote has it, and {cause}"))
        .hint("Nothing was changed. When the remote is back, run `taskrig sync` and try again.")
}

/// Naming the project's own remote by mistake must not merge its code here and push our commits there.
fn refuse_other_project(repo: &Repo, theirs: &str) -> Result<()> {
    let names = repo.git.run(&["ls-tree", "--name-only", "-z", theirs])?;
    let names: Vec<_> = names.split_terminator('\0').collect();
    let is_boilerplate = |name: &&str| {
        ["readme", "license", ".git", ".keep", "prompt", "category-prompts"]
            .iter()
            .any(|start| name.to_lowercase().starts_with(start))
    };
    if names.contains(&QUEUE)
        || names.contains(&ARCHIVE)
        || names.iter().all(is_boilerplate)
        || repo.git.ask(&["merge-base", theirs, "HEAD"])?.is_some()
    {
        return Ok(());
    }
    Err(NOT_A_TASKS_REMOTE
        .error(format!("The remote holds another project: it has files, and no {QUEUE}"))
        .hint("Tasks need a repository of their own. Name one with `taskrig git init REMOTE`."))
}
