//! A recorded run of a check, and whether it says anything about the files as they are now.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::fingerprint::{Digest, Files, Shelf, Snapshot};
use super::session::Binding;
use super::verdict::{Reason, Shortfall};
use crate::error::{Front, Result};
use crate::store::{Db, Json, Time};
use crate::text::shorten;

/// Those that differ from their defaults. A password is never among them.
pub type Arguments = BTreeMap<String, String>;

/// How many files a verdict names.
pub const FILES_NAMED: usize = 20;
/// Each other set of arguments makes a record. The oldest go first.
const MAX_PROOFS: i64 = 2000;

/// What a run is a run of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    pub workspace: String,
    /// The same whichever front ran it, and under whatever name.
    pub task: String,
    pub arguments: Arguments,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// It is still going, or its process was killed.
    Unfinished,
    Passed,
    Failed,
    Cancelled,
    TimedOut,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Proof {
    pub run_id: String,
    pub status: Ending,
    pub exit_code: Option<i32>,
    pub command: String,
    pub started_at: Time,
    pub duration_ms: Option<u64>,
    pub by: String,
    /// Of what the task ran.
    pub definition: Digest,
    /// Of the files, if it passed and they were the same before and after.
    pub fingerprint: Option<Digest>,
    /// Otherwise those that were not.
    #[serde(flatten)]
    pub changed_meanwhile: Files,
}

/// A latest run as it is stored, with when the newest of its subject's runs began.
pub struct Record(i64, Proof);

impl Subject {
    pub fn new(workspace: &Path, task: String, arguments: Arguments) -> Self {
        Self { workspace: workspace.to_string_lossy().into(), task, arguments }
    }

    pub fn latest(&self, db: &Db) -> Result<Option<Proof>> {
        Ok(self.record(db)?.map(|Record(_, proof)| proof))
    }

    fn record(&self, db: &Db) -> Result<Option<Record>> {
        let sql = "SELECT began, body FROM proofs WHERE (workspace, task, arguments) = (?, ?, ?)";
        let found = db.row(sql, (&self.workspace, &self.task, Json(&self.arguments)))?;
        Ok(found.map(|(began, Json(proof))| Record(began, proof)))
    }

    /// Whether the task has a record here, with any arguments.
    pub fn has_any(&self, db: &Db) -> Result<bool> {
        db.any(
            "SELECT 1 FROM proofs WHERE (workspace, task) = (?, ?)",
            (&self.workspace, &self.task),
        )
    }

    /// For a task that runs unrecorded: its records would no longer be its latest runs.
    pub fn forget_all(&self, db: &Db) -> Result<()> {
        let sql = "DELETE FROM proofs WHERE (workspace, task) = (?, ?)";
        db.run(sql, (&self.workspace, &self.task)).map(drop)
    }

    /// Makes `proof` the latest run, whatever came before, and gives the record that it replaces.
    pub fn begin(&self, db: &Db, proof: &Proof, began: i64) -> Result<Option<Record>> {
        let earlier = self.record(db)?;
        let row = (&self.workspace, &self.task, Json(&self.arguments), began, Json(proof));
        db.run("INSERT OR REPLACE INTO proofs VALUES (?, ?, ?, ?, NULL, ?)", row)?;
        let surplus = "DELETE FROM proofs WHERE rowid <= (SELECT max(rowid) FROM proofs) - ?1
                       AND (SELECT count(*) FROM proofs) > ?1";
        db.run(surplus, [MAX_PROOFS])?;
        Ok(earlier)
    }

    /// Undoes [`Self::begin`], unless another run has been recorded since.
    pub fn take_back(&self, db: &Db, run_id: &str, earlier: Option<Record>) -> Result<()> {
        if self.latest(db)?.is_none_or(|latest| latest.run_id != run_id) {
            return Ok(());
        }
        let sql = "DELETE FROM proofs WHERE (workspace, task, arguments) = (?, ?, ?)";
        db.run(sql, (&self.workspace, &self.task, Json(&self.arguments)))?;
        earlier.map_or(Ok(()), |Record(began, proof)| self.end(db, &proof, began))
    }

    /// Of runs that overlap, a failure always counts, and any other end only if no run began later.
    pub fn end(&self, db: &Db, proof: &Proof, began: i64) -> Result<()> {
        let sql = "INSERT INTO proofs VALUES (?1, ?2, ?3, ?4, ?5, ?6)
                   ON CONFLICT DO UPDATE SET began = max(began, ?4), fingerprint = ?5, body = ?6
                   WHERE ?7 OR began <= ?4";
        let is_failure = matches!(proof.status, Ending::Failed | Ending::TimedOut);
        let (arguments, files) = (Json(&self.arguments), proof.fingerprint.as_ref().map(|d| &d.0));
        let row = (&self.workspace, &self.task, arguments, began, files, Json(proof), is_failure);
        db.run(sql, row).map(drop)
    }
}

/// How to run a check.
pub struct Call<'a> {
    /// Empty if it is no tool.
    pub tool: &'a str,
    pub label: &'a str,
    pub arguments: &'a Arguments,
}

impl Binding {
    pub fn has_names_of(&self, other: &Self) -> bool {
        (&self.label, &self.tool) == (&other.label, &other.tool)
    }

    pub fn call(&self) -> Call<'_> {
        Call { tool: &self.tool, label: &self.label, arguments: &self.arguments }
    }
}

impl Call<'_> {
    pub fn name(&self) -> &str {
        if self.tool.is_empty() { self.label } else { self.tool }
    }

    /// The start of a sentence.
    pub fn phrase(&self, front: Front) -> String {
        if front == Front::Mcp && !self.tool.is_empty() {
            let pairs =
                self.arguments.iter().map(|(name, value)| format!("{name}={}", json!(value)));
            return format!("Call {}({})", self.tool, pairs.collect::<Vec<_>>().join(", "));
        }
        let quoted = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
        let inputs =
            self.arguments.iter().map(|(name, value)| format!(" --input {name}={}", quoted(value)));
        format!("Run `taskrig run {}{}`", quoted(self.name()), inputs.collect::<String>())
    }
}

/// What is known when a check is judged.
pub struct Inquiry<'a> {
    pub call: Call<'a>,
    pub front: Front,
    /// Of what the task would run now.
    pub definition: &'a Digest,
    pub latest: Option<&'a Proof>,
    pub ran_with_other_arguments: bool,
    /// Whether this process could wait for the latest run.
    pub is_running_here: bool,
}

impl Inquiry<'_> {
    /// `None` if the check holds. Only a run that passed makes it ask for the files.
    pub fn shortfall<'s>(
        &self,
        now: impl FnOnce() -> Result<(&'s Snapshot, &'s Shelf)>,
    ) -> Result<Option<Shortfall>> {
        let (name, call) = (shorten(self.call.name(), 100), self.call.phrase(self.front));
        let short = |reason, message: String, next: String, files: &Files| {
            Ok(Some(Shortfall { reason, message, next, files: files.clone() }))
        };
        let (again, none) = (format!("{call} again."), &Files::default());
        let Some(proof) = self.latest else {
            let how = if self.ran_with_other_arguments { " with these arguments" } else { "" };
            return short(
                Reason::NotRun,
                format!("{name} has not been run here{how}"),
                call + ".",
                none,
            );
        };
        let id = &proof.run_id;
        let log = match self.front {
            Front::Mcp => format!("run_log(runId=\"{id}\")"),
            Front::Cli => format!("`taskrig logs {id}`"),
        };
        let mend = format!("Fix what {log} shows. {again}");
        match (proof.status, &proof.fingerprint) {
            (Ending::Unfinished, _) if self.is_running_here => {
                let next = format!("Call run_status(runId=\"{id}\") to wait for it.");
                short(Reason::NotRun, format!("{name} is still running"), next, none)
            }
            (Ending::Unfinished, _) => {
                let message = format!("The latest run of {name} is still going, or was cut off");
                short(Reason::NotRun, message, again, none)
            }
            (Ending::Cancelled, _) => short(
                Reason::NotRun,
                format!("The latest run of {name} was cancelled"),
                again,
                none,
            ),
            (Ending::TimedOut, _) => short(Reason::Failed, format!("{name} timed out"), mend, none),
            (Ending::Failed, _) => {
                let code = proof.exit_code.map(|code| format!(" with exit code {code}"));
                short(
                    Reason::Failed,
                    format!("{name} failed{}", code.unwrap_or_default()),
                    mend,
                    none,
                )
            }
            (Ending::Passed, None) => {
                let files = &proof.changed_meanwhile;
                let next = format!(
                    "{again} If it changes those files every time, first put them in .gitignore, \
                     and `git rm --cached` any that git tracks."
                );
                short(
                    Reason::Stale,
                    format!("{name} passed, but {files} changed while it ran"),
                    next,
                    files,
                )
            }
            (Ending::Passed, Some(then)) => {
                let (now, shelf) = now()?;
                if now.fingerprint != *then {
                    let changes = shelf.find(then).map(|then| now.changes_since(&then));
                    let files = Files::first(FILES_NAMED, changes.unwrap_or_default());
                    let what = if files.count() == 0 { "files".into() } else { files.to_string() };
                    short(
                        Reason::Stale,
                        format!("{name} passed, but then {what} changed"),
                        again,
                        &files,
                    )
                } else if proof.definition != *self.definition {
                    let message = format!("{name} passed, but then its definition changed");
                    short(Reason::Stale, message, again, none)
                } else {
                    Ok(None)
                }
            }
        }
    }
}
