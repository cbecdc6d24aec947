//! The operations that open, change and list sessions.

use std::path::Path;

use path_clean::PathClean;
use serde_json::{Value, json};

use super::gate::Demands;
use super::judge::Judge;
use crate::app::App;
use crate::app::work::Noted;
use crate::error::{MISSING_ARGUMENT, Result, TOO_LARGE};
use crate::guard::fingerprint::Files;
use crate::guard::input::{CheckDrift, DefineGoal, ResetSession};
use crate::guard::proof::FILES_NAMED;
use crate::guard::rules::{self, Goal};
use crate::guard::session::Session;
use crate::guard::{INVALID_CHECK, drift, rows};
use crate::project::places;
use crate::store::{Db, Scope, Tx};
use crate::text::{json_len, non_blank};
use crate::tracker::Task;

const MAX_DRIFT_BYTES: usize = 4 << 20;

impl App {
    /// With `all_tasks`, a task that has no `options.mcp` can be a check too.
    pub fn define_goal(&self, mut given: DefineGoal, all_tasks: bool) -> Result<Noted<Value>> {
        let name = given.task.as_ref().map_or(Ok(None), |task| task.task_or_none())?;
        let scope = name.map_or(self.nearest_scope(), |name| name.scope);
        let task_in = |db: &Db| name.map(|name| Task::named(db, name)).transpose();
        let known = match name {
            Some(name) if !self.has_store(scope)? => return Err(name.not_found()),
            // The write reports a task that isn't there: it may pull it in first.
            Some(_) => self.read(scope, |db| Ok(task_in(db).ok().flatten()))?.value,
            None => None,
        };
        let judge = self.judge_of(scope, known.as_ref());
        let inside = format!("{}/", judge.checks.root.display());
        for glob in given
            .paths
            .iter_mut()
            .filter(|glob| judge.workspace().is_some() && glob.starts_with(&inside))
        {
            glob.replace_range(..inside.len(), "./");
        }
        let goal = Goal::new(&given, |check, arguments| match (scope, &self.project) {
            (Scope::Global, Some(_)) => Err(INVALID_CHECK
                .error("A global task belongs to no project, so no task of this one can check it")),
            _ => judge.checks.bind(self, check, arguments, all_tasks),
        })?;
        let now = judge.workspace().map(|_| judge.now(self));
        if let Some(Ok((snapshot, shelf))) = &now {
            shelf.keep(snapshot);
        }
        let defined = self.write(scope, None, |tx| {
            let task = task_in(tx)?;
            let (session, result) = goal.define(tx, task.as_ref())?;
            if let Some((workspace, now)) = judge.workspace().zip(now.as_ref()) {
                if let Err(error) = now {
                    tx.warn(format!("Which files change will not be known. {error}"));
                }
                let files = now.as_ref().ok().map(|(snapshot, _)| &snapshot.fingerprint);
                session.set_baseline(tx, workspace, files)?;
            }
            task.iter().try_for_each(|task| Demands::on(self, scope, task).remember(tx, task))?;
            Ok(result)
        })?;
        if let Some(Ok((_, shelf))) = now {
            self.discard_snapshots(shelf);
        }
        Ok(defined)
    }

    /// Applies `rule` to a session that is not archived.
    pub fn change_session(
        &self,
        id: &str,
        rule: impl Fn(&Tx, &Session) -> Result<Value>,
    ) -> Result<Noted<Value>> {
        self.write(self.scope_of_session(id)?, None, |tx| rule(tx, &rules::open(tx, id)?))
    }

    pub fn reset_session(&self, given: &ResetSession) -> Result<Noted<Value>> {
        let scope = self.scope_of_session(&given.session_id)?;
        self.write(scope, None, |tx| rules::reset(tx, given, self.front))
    }

    pub fn check_drift(&self, given: &CheckDrift) -> Result<Noted<Value>> {
        let action = non_blank(given.proposed_action.as_deref());
        if json_len(&(action, &given.changed_files)) > MAX_DRIFT_BYTES {
            let message = format!("The action and its files are over {MAX_DRIFT_BYTES} bytes");
            return Err(TOO_LARGE.error(message).hint("Leave `changedFiles` out."));
        }
        self.read(self.scope_of_session(&given.session_id)?, |db| {
            let session = Session::named(db, &given.session_id)?;
            let judge = self.judge_of(db.scope, task_of(db, &session)?.as_ref());
            let (files, source) = if given.changed_files.is_empty() {
                let observed =
                    judge.changes(self, db, &session).inspect_err(|e| db.warn(e.message()));
                match observed.ok().flatten() {
                    Some(files) => (files, "observed"),
                    None if action.is_none() => {
                        return Err(MISSING_ARGUMENT
                            .error(
                                "Which files changed since the goal was defined is not known here",
                            )
                            .hint("Pass `proposedAction` or `changedFiles`."));
                    }
                    None => (Vec::new(), "unknown"),
                }
            } else {
                let root = &judge.checks.root;
                (given.changed_files.iter().map(|file| from_root(root, file)).collect(), "claimed")
            };
            let mut result = json!(drift::judge(&session, action, &files)?);
            let Files { changed_files, more_changed_files } = Files::first(FILES_NAMED, files);
            (result["changedFiles"], result["filesSource"]) = (json!(changed_files), source.into());
            if more_changed_files > 0 {
                result["moreChangedFiles"] = more_changed_files.into();
            }
            Ok(result)
        })
    }

    /// The headings of the sessions that are not archived: the project's, then the global ones, each
    /// the newest first. Also how many follow those given.
    pub fn sessions(&self, offset: usize, limit: usize) -> Result<(Vec<Value>, usize)> {
        let (mut listed, mut all) = (Vec::new(), 0);
        for scope in self.scopes_with_sessions()? {
            self.read(scope, |db| {
                let (page, total) =
                    Session::listed(db, offset.saturating_sub(all), limit - listed.len())?;
                for session in page {
                    listed.push(session.heading(task_of(db, &session)?.map(|task| task.name(db))));
                }
                all += total;
                Ok(())
            })?;
        }
        let omitted = all.saturating_sub(offset).saturating_sub(listed.len());
        Ok((listed, omitted))
    }

    pub(super) fn scope_of_session(&self, id: &str) -> Result<Scope> {
        for scope in self.scopes_with_sessions()? {
            if self.read(scope, |db| Session::exists(db, id))?.value {
                return Ok(scope);
            }
        }
        Err(rows::not_found(id))
    }

    fn scopes_with_sessions(&self) -> Result<Vec<Scope>> {
        let mut scopes = Vec::new();
        if self.nearest_scope() == Scope::Local && self.has_store(Scope::Local)? {
            scopes.push(Scope::Local);
        }
        if places::data_dir().is_ok() && self.has_store(Scope::Global)? {
            scopes.push(Scope::Global);
        }
        Ok(scopes)
    }

    /// For where the work on `task` is done, or without one for where runs happen now.
    pub(super) fn judge_of(&self, scope: Scope, task: Option<&Task>) -> Judge {
        Judge::new(self, scope, task.map_or_else(|| self.worktree(), |task| self.worktree_of(task)))
    }
}

pub(super) fn task_of(db: &Db, session: &Session) -> Result<Option<Task>> {
    session.task.map_or(Ok(None), |uid| Task::with_uid(db, uid))
}

/// A path that an agent gave, as a snapshot would spell it.
fn from_root(root: &Path, file: &str) -> String {
    let path = Path::new(&file.replace('\\', "/")).clean();
    path.strip_prefix(root).unwrap_or(&path).to_string_lossy().replace('\\', "/")
}
