//! Operations on tracked tasks and facts, and what they share.

mod access;
mod actor;
pub mod bounded;
mod branches;
pub mod doctor;
pub mod facts;
mod keeper;
pub mod lists;
pub mod prompts;
pub mod tasks;
pub mod transfer;
mod worktrees;

use std::path::PathBuf;
use std::sync::Mutex;

use serde::Serialize;

use super::Options;
use crate::error::{Error, Front, Result};
use crate::project::Project;
use crate::project::places::Places;
use crate::store::{Caller, Db, Time, Uid};
use crate::tracker::input;

pub struct Work {
    /// Whether tasks got worktrees when the server started, which decides its list of tools.
    pub has_worktrees: bool,
    actor: actor::Actor,
    session: Option<String>,
    /// `--tasks-dir`, made absolute.
    named_dir: Option<PathBuf>,
    /// The local store and the global one.
    stores: Mutex<[access::Slot; 2]>,
    holdings: Mutex<Vec<worktrees::Holding>>,
}

/// An operation's result, with what there is to say beside it.
#[derive(Debug, Serialize)]
pub struct Noted<T> {
    #[serde(flatten)]
    pub value: T,
    #[serde(flatten)]
    pub notes: Notes,
}

#[derive(Debug, Default, Serialize)]
pub struct Notes {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// In git mode, the task files that were committed.
    #[serde(rename = "modified-files", skip_serializing_if = "Option::is_none")]
    pub modified_files: Option<Vec<&'static str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

impl<T> Noted<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Noted<U> {
        Noted { value: change(self.value), notes: self.notes }
    }

    fn of(db: &Db, value: T) -> Self {
        Self { value, notes: Notes { warnings: db.warnings_from(0), ..Notes::default() } }
    }
}

impl<T> Noted<Vec<T>> {
    /// The results of several reads as one, with each warning once.
    pub fn gather(parts: impl IntoIterator<Item = Result<Noted<T>>>) -> Result<Self> {
        let (mut value, mut warnings) = (Vec::new(), indexmap::IndexSet::new());
        for part in parts {
            let part = part?;
            value.push(part.value);
            warnings.extend(part.notes.warnings);
        }
        let warnings = warnings.into_iter().collect();
        Ok(Self { value, notes: Notes { warnings, ..Notes::default() } })
    }
}

impl Work {
    /// On the path of every command and of the server's start: keep it cheap, and write nothing.
    pub fn open(options: &Options, front: Front, project: Option<&Project>) -> Result<Self> {
        let absolute = |dir: &PathBuf| {
            std::path::absolute(dir).map_err(|cause| Error::io("use the tasks folder", dir, cause))
        };
        let named_dir = options.tasks_dir.as_ref().map(absolute).transpose()?;
        // A command meets a bad config when it needs it. `taskrig git init` may be about to mend it.
        let places =
            if front == Front::Mcp { Places::find(project, named_dir.as_deref())? } else { None };
        places.as_ref().map(Places::repository).transpose()?;
        let generated =
            || (front == Front::Mcp).then(|| Uid::random().to_string()[..12].to_owned());
        Ok(Self {
            actor: actor::Actor::new(input::ACTOR.optional(options.actor.clone())?, front, project),
            session: input::SESSION.optional(options.session_id.clone())?.or_else(generated),
            named_dir,
            has_worktrees: places.is_some_and(|places| places.config.worktrees),
            stores: Mutex::default(),
            holdings: Mutex::default(),
        })
    }

    /// The name under which this process claims tasks.
    pub fn actor(&self) -> &str {
        self.actor.name()
    }

    fn caller(&self, session: Option<&str>) -> Result<Caller> {
        let session = input::SESSION.optional(session.map(str::to_owned))?;
        let (actor, began) = (self.actor().to_owned(), Time::now());
        Ok(Caller { actor, session: session.or_else(|| self.session.clone()), began })
    }
}
