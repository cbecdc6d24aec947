//! The latest run of each check, as this machine recorded it.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::fingerprint::{Digest, Files};
use crate::error::Result;
use crate::store::{Db, Json, Time};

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
    /// Otherwise those that were not, or none if the files could not be listed.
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
