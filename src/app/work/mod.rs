//! Operations on tracked tasks and facts, and the way into the stores that they all take.

mod actor;
pub mod bounded;
pub mod doctor;
pub mod facts;
mod keeper;
pub mod lists;
pub mod tasks;
pub mod transfer;

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde::Serialize;

use super::{App, Options};
use crate::error::{Error, Front, Result};
use crate::guard;
use crate::project::places::{self, MADE_BY, Places};
use crate::project::{self, Project};
use crate::store::{self, Caller, Db, Schema, Scope, Store, Time, Tx, Uid, held};
use crate::tracker::words::Scopes;
use crate::tracker::{self, FACT_RENAMED, TASK_RENAMED, Task, input, names};

static SCHEMA: Schema = Schema {
    migrations: &[&[store::TABLES, tracker::TABLES, guard::TABLES]],
    kinds: &[tracker::TASKS, tracker::FACTS, tracker::LABELS, guard::SESSIONS],
};

pub struct Work {
    actor: actor::Actor,
    session: Option<String>,
    /// `--tasks-dir`, made absolute.
    named_dir: Option<PathBuf>,
    /// The local store and the global one, as they were last found.
    stores: Mutex<[Option<Arc<Store>>; 2]>,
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
}

impl<T> Noted<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Noted<U> {
        Noted { value: change(self.value), notes: self.notes }
    }

    fn of(db: &Db, value: T) -> Self {
        Self { value, notes: Notes { warnings: db.warnings_from(0) } }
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
        if front == Front::Mcp
            && let Some(places) = Places::find(project, named_dir.as_deref())?
        {
            places.repository()?;
        }
        let generated =
            || (front == Front::Mcp).then(|| Uid::random().to_string()[..12].to_owned());
        Ok(Self {
            actor: actor::Actor::new(input::ACTOR.optional(options.actor.clone())?, front, project),
            session: input::SESSION.optional(options.session_id.clone())?.or_else(generated),
            named_dir,
            stores: Mutex::default(),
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

/// A store, and for the local one what surrounds it.
struct Site {
    store: Arc<Store>,
    places: Option<Places>,
}

impl Site {
    fn is_empty(&self) -> bool {
        !self.store.exists()
    }
}

impl App {
    /// The project's root inside the worktree of the task that this server holds, if there is one.
    /// Called before every run, on the server's only async thread: it must not wait.
    pub fn worktree(&self) -> Option<PathBuf> {
        None
    }

    /// Like [`Self::worktree`], for the task that is being judged: a server may hold several.
    pub fn worktree_of(&self, _task: &Task) -> Option<PathBuf> {
        self.worktree()
    }

    /// Found anew for each call, so that a server follows `git init` or a new config as a command does.
    pub fn places(&self) -> Result<Places> {
        Places::find(self.project.as_ref(), self.work.named_dir.as_deref())?
            .ok_or_else(project::no_project)
    }

    /// The project's store, or in global-only mode the global one.
    pub fn nearest_scope(&self) -> Scope {
        match self.project.is_some() || self.work.named_dir.is_some() {
            true => Scope::Local,
            false => Scope::Global,
        }
    }

    /// Whether a read could find anything. Opens no database.
    pub fn has_store(&self, scope: Scope) -> Result<bool> {
        Ok(!self.site(scope)?.is_empty())
    }

    /// Runs `query` on one snapshot. A store that was never written reads as empty, and stays unmade.
    pub fn read<T>(&self, scope: Scope, query: impl FnOnce(&Db) -> Result<T>) -> Result<Noted<T>> {
        self.read_at(&self.site(scope)?, query)
    }

    /// Runs `change` in one durable transaction, with all that git mode adds. It may be run again
    /// after a pull, so it must have no effect outside `Tx`.
    pub fn write<T>(
        &self,
        scope: Scope,
        session: Option<&str>,
        mut change: impl FnMut(&Tx) -> Result<T>,
    ) -> Result<Noted<T>> {
        let (site, caller) = (self.site(scope)?, self.work.caller(session)?);
        let is_new = !site.store.exists();
        let result = site.store.write(&caller, |tx| Ok(Noted::of(tx, change(tx)?)));
        if is_new {
            self.sign(&site);
        }
        result.inspect_err(|error| tell_once(&site, &caller, error))
    }

    /// A transaction for tables that no event fills and no clone shares. It starts no git.
    pub fn write_unshared<T>(
        &self,
        scope: Scope,
        change: impl FnOnce(&Tx) -> Result<T>,
    ) -> Result<T> {
        self.site(scope)?.store.write(&self.work.caller(None)?, change)
    }

    fn read_at<T>(&self, site: &Site, query: impl FnOnce(&Db) -> Result<T>) -> Result<Noted<T>> {
        let caller = self.work.caller(None)?;
        let result = site.store.read(&caller, |db| Ok(Noted::of(db, query(db)?)));
        result.inspect_err(|error| tell_once(site, &caller, error))
    }

    /// Asks each of the stores that has anything, the local one first.
    fn read_each<T>(
        &self,
        scopes: Scopes,
        query: impl Fn(&Db) -> Result<T>,
    ) -> Result<Noted<Vec<T>>> {
        let scopes: &[Scope] = match (scopes, self.nearest_scope()) {
            (Scopes::Local, _) => &[Scope::Local],
            (Scopes::All, Scope::Local) if places::data_dir().is_err() => &[Scope::Local],
            (Scopes::All, Scope::Local) => &[Scope::Local, Scope::Global],
            _ => &[Scope::Global],
        };
        let mut all = Noted { value: Vec::new(), notes: Notes::default() };
        for scope in scopes {
            let site = self.site(*scope)?;
            if !site.is_empty() {
                let one = self.read_at(&site, &query)?;
                all.value.push(one.value);
                all.notes.warnings.extend(one.notes.warnings);
            }
        }
        Ok(all)
    }

    fn site(&self, scope: Scope) -> Result<Site> {
        let places = (scope == Scope::Local).then(|| self.places()).transpose()?;
        let folder = match &places {
            Some(places) => places.store_dir.clone(),
            None => places::data_dir()?,
        };
        let slot = &mut held(&self.work.stores)[scope as usize];
        slot.take_if(|store| store.folder() != folder);
        let store = slot.get_or_insert_with(|| Arc::new(Store::new(&folder, scope, &SCHEMA)));
        Ok(Site { store: Arc::clone(store), places })
    }

    /// Notes which folder of the checkout made a new database, so that a config that is later added
    /// to that folder finds it again.
    fn sign(&self, site: &Site) {
        if let (Some(Project { root, git: Some(git) }), Some(_)) = (&self.project, &site.places)
            && let Ok(inner) = root.strip_prefix(&git.top)
        {
            let _ =
                fs::write(site.store.folder().join(MADE_BY), inner.to_string_lossy().as_bytes());
        }
    }
}

/// If this fails, the actor is merely told again.
fn tell_once(site: &Site, caller: &Caller, error: &Error) {
    if matches!(error.code(), TASK_RENAMED | FACT_RENAMED) {
        let _ = site.store.write(caller, |tx| names::mark_told(tx, error));
    }
}
