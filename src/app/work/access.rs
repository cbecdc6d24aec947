//! The way into the stores, with the task files and git mode where a project has them.

use std::fs::{self, File};
use std::sync::Arc;

use super::keeper::Keeper;
use super::{Noted, Notes, transfer};
use crate::app::App;
use crate::error::{Error, Result};
use crate::guard;
use crate::mutex;
use crate::project::places::{self, MADE_BY, Places};
use crate::project::{self, GitLayout, Project};
use crate::store::{self, Caller, Db, Lost, Schema, Scope, Store, Tx, moving};
use crate::sync::{self, Folder, GIT_MODE_OFF, Synced};
use crate::tracker::words::Scopes;
use crate::tracker::{self, FACT_RENAMED, TASK_RENAMED, names};

pub(super) static SCHEMA: Schema = Schema {
    migrations: &[&[store::TABLES, tracker::TABLES, sync::TABLES, guard::TABLES]],
    kinds: &[tracker::TASKS, tracker::FACTS, tracker::LABELS, guard::SESSIONS],
};

/// A store as it was last found.
#[derive(Default)]
pub(super) struct Slot {
    store: Option<Arc<Store>>,
    /// What it was before its file was deleted, until a call has reported that.
    lost: Option<Lost>,
}

/// A store, and for the local one what surrounds it.
pub(super) struct Site {
    pub store: Arc<Store>,
    places: Option<Places>,
    has_loss_to_report: bool,
    _pin: Option<File>,
}

impl Site {
    fn is_empty(&self) -> bool {
        !self.has_loss_to_report
            && !self.store.exists()
            && !self
                .places
                .as_ref()
                .is_some_and(|places| places.git_mode || places.has_task_files())
    }

    fn folder<'a>(&'a self, keeper: &'a Keeper) -> Result<Option<Folder<'a>>> {
        let places = self.places.as_ref().filter(|places| places.has_files);
        places.map(|places| Folder::new(&self.store, places, keeper)).transpose()
    }
}

impl App {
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
        self.report_loss(&site, &caller)?;
        let site = self.with_database(site, &caller)?;
        let (keeper, change) = (Keeper::new(self), |tx: &Tx| Ok(Noted::of(tx, change(tx)?)));
        let result = match site.folder(&keeper)? {
            None => site.store.write(&caller, change),
            Some(folder) => folder.write(&caller, change).map(|mut noted| {
                noted.notes.modified_files = folder.modified_files();
                with_warnings(noted, &folder)
            }),
        };
        result.inspect_err(|error| tell_once(&site, &caller, error))
    }

    /// Reads the database as it is: it takes in no task file and waits for no lock.
    pub fn read_unshared<T>(
        &self,
        scope: Scope,
        query: impl FnOnce(&Db) -> Result<T>,
    ) -> Result<T> {
        self.site(scope)?.store.read(&self.work.caller(None)?, query)
    }

    /// A transaction for tables that no event fills and no clone shares. It starts no git.
    pub fn write_unshared<T>(
        &self,
        scope: Scope,
        change: impl FnOnce(&Tx) -> Result<T>,
    ) -> Result<T> {
        let caller = self.work.caller(None)?;
        self.with_database(self.site(scope)?, &caller)?.store.write(&caller, change)
    }

    /// Commits, pulls and pushes now.
    pub fn sync(&self) -> Result<Noted<Synced>> {
        self.sync_within(3)
    }

    /// The tasks that the project has are kept, and united with the remote's.
    pub fn init_git_mode(&self, remote: Option<&str>) -> Result<Noted<Synced>> {
        let outer = self.project.as_ref().and_then(|project| project.git.as_ref());
        sync::setup::init(&self.places()?, outer, remote)?;
        // A first fetch brings the whole history.
        self.sync_within(30)
    }

    /// `patience` multiplies the time that a write gives the remote.
    fn sync_within(&self, patience: u32) -> Result<Noted<Synced>> {
        let (site, keeper) = (self.site(Scope::Local)?, Keeper::new(self));
        let folder = site
            .folder(&keeper)?
            .filter(|_| site.places.as_ref().is_some_and(|places| places.git_mode));
        let folder = folder.ok_or_else(|| {
            GIT_MODE_OFF
                .error("Git mode is off, so there is nothing to sync")
                .hint("Run `taskrig git init [REMOTE]`.")
        })?;
        let synced = Noted { value: folder.sync(patience)?, notes: Notes::default() };
        Ok(with_warnings(synced, &folder))
    }

    pub(super) fn read_at<T>(
        &self,
        site: &Site,
        query: impl FnOnce(&Db) -> Result<T>,
    ) -> Result<Noted<T>> {
        let caller = self.work.caller(None)?;
        self.report_loss(site, &caller)?;
        let (keeper, query) = (Keeper::new(self), |db: &Db| Ok(Noted::of(db, query(db)?)));
        let result = match site.folder(&keeper)? {
            None => site.store.read(&caller, query),
            Some(folder) => folder.read(&caller, query).map(|noted| with_warnings(noted, &folder)),
        };
        result.inspect_err(|error| tell_once(site, &caller, error))
    }

    /// "All" is all that this process can have.
    pub(super) fn scopes(&self, scopes: Scopes) -> &'static [Scope] {
        match (scopes, self.nearest_scope()) {
            (Scopes::Local, _) => &[Scope::Local],
            (Scopes::All, Scope::Local) if places::data_dir().is_err() => &[Scope::Local],
            (Scopes::All, Scope::Local) => &[Scope::Local, Scope::Global],
            _ => &[Scope::Global],
        }
    }

    /// Asks each of the stores that has anything, the local one first.
    pub(super) fn read_each<T>(
        &self,
        scopes: Scopes,
        query: impl Fn(&Db) -> Result<T>,
    ) -> Result<Noted<Vec<T>>> {
        Noted::gather(self.scopes(scopes).iter().filter_map(|scope| {
            let read =
                |site: Site| (!site.is_empty()).then(|| self.read_at(&site, &query)).transpose();
            self.site(*scope).and_then(read).transpose()
        }))
    }

    pub(super) fn site(&self, scope: Scope) -> Result<Site> {
        let (places, pin) =
            (scope == Scope::Local).then(|| self.pinned_places()).transpose()?.unzip();
        let folder = match &places {
            Some(places) => places.store_dir.clone(),
            None => places::data_dir()?,
        };
        let slot = &mut mutex::lock(&self.work.stores)[scope as usize];
        let lost = slot.store.as_ref().and_then(|store| store.take_lost());
        // In git mode the journals have it all, and the database is rebuilt from them.
        let is_kept = |places: &Places| {
            let was_moved = |lost: &Lost| {
                !lost.path.starts_with(&folder) && places.shelter.as_ref() == Some(&folder)
            };
            places.git_mode || lost.as_ref().is_some_and(was_moved)
        };
        if lost.is_some() && !places.as_ref().is_some_and(is_kept) {
            slot.lost = lost;
        }
        slot.store.take_if(|store| store.folder() != folder);
        let store = slot.store.get_or_insert_with(|| Arc::new(Store::new(&folder, scope, &SCHEMA)));
        let has_loss_to_report = slot.lost.is_some();
        Ok(Site { store: Arc::clone(store), places, has_loss_to_report, _pin: pin.flatten() })
    }

    /// Moves a database that was made before `git init` to its shelter, if no call is using it.
    fn pinned_places(&self) -> Result<(Places, Option<File>)> {
        let places = self.places()?;
        let folder = &places.store_dir;
        if !places.store_may_move() {
            return Ok((places, None));
        }
        if let Some(shelter) = &places.shelter {
            moving::try_move(folder, shelter);
        }
        let pin = moving::pin(folder);
        // Any process may have moved it since it was found.
        Ok((if places::has_database(folder) { places } else { self.places()? }, pin))
    }

    /// Fails once after the database was deleted: from then on the caller's ids mean other tasks.
    fn report_loss(&self, site: &Site, caller: &Caller) -> Result<()> {
        let lost = mutex::lock(&self.work.stores)[site.store.scope as usize].lost.take();
        lost.map_or(Ok(()), |lost| Err(transfer::rescue(&lost, site.store.folder(), caller)))
    }

    /// Creates a project's database if need be. Its place is found again in turn: two first writes on
    /// either side of a `git init` would otherwise each make one, and one of those be lost.
    fn with_database(&self, site: Site, caller: &Caller) -> Result<Site> {
        let (Some(project), Some(places), false) =
            (&self.project, &site.places, site.store.exists())
        else {
            return Ok(site);
        };
        places.repository()?;
        let _turn = project::take_turn(&project.root);
        let site = self.site(Scope::Local)?;
        if !site.store.exists() {
            site.store.write(caller, |_| Ok(()))?;
            self.sign(&site);
        }
        // Only a folder that exists can be pinned.
        self.site(Scope::Local)
    }

    /// Notes which folder of the checkout made a new database, so that a config that is later added
    /// to that folder finds it again.
    fn sign(&self, site: &Site) {
        if let (Some(Project { root, .. }), Some(_)) = (&self.project, &site.places)
            && let Some(git) = GitLayout::find(root)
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

fn with_warnings<T>(mut noted: Noted<T>, folder: &Folder) -> Noted<T> {
    noted.notes.warnings.extend(folder.take_warnings());
    noted
}
