//! The project's definitions as they are on disk now, for the checkout that runs happen in.

use std::collections::HashMap;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use super::App;
use crate::error::Result;
use crate::mutex::lock;
use crate::plan::{Host, Planner};
use crate::project::places::in_main_worktree;
use crate::tasks_json::{Catalog, Definition, UNKNOWN_TASK};

#[derive(Default)]
pub struct Catalogs {
    host: OnceLock<Host>,
    /// The last ones go with the process: freeing them would be a tenth of a short command's work.
    loaded: ManuallyDrop<Mutex<ByFolders>>,
}

/// By the folder that their tasks run in, and the one that their files are in.
type ByFolders = HashMap<(PathBuf, PathBuf), Arc<Catalog>>;

/// A definition, and the catalog in which its dependencies are found.
pub type Located = (Arc<Catalog>, Arc<Definition>);

impl App {
    /// The project's own tasks. The same `Arc` for as long as their files don't change.
    pub fn catalog(&self) -> Result<Arc<Catalog>> {
        let root = &self.project()?.root;
        let own = self.catalog_of(root, root);
        let has_no_file = own.scopes.is_empty() && own.broken_files.is_empty();
        let origin = has_no_file.then(|| self.origin()).flatten();
        Ok(origin.map_or(own, |origin| self.catalog_of(root, &origin)))
    }

    /// The project's root in the main checkout, if this process was started in a task's worktree.
    pub(super) fn origin(&self) -> Option<PathBuf> {
        let project = self.project.as_ref()?;
        project.git.as_ref().filter(|git| git.is_linked_worktree())?.main_top()?;
        self.places().ok()?.config.worktrees.then(|| in_main_worktree(project))
    }

    /// Where a task to run is looked for, in order. A task's worktree has its own tasks.json, but
    /// that may be ignored by git or older than the project's, which therefore stands behind it.
    pub fn catalogs(&self) -> Result<Vec<Arc<Catalog>>> {
        self.catalogs_in(self.worktree())
    }

    /// Like [`Self::catalogs`], for any worktree.
    pub fn catalogs_in(&self, worktree: Option<PathBuf>) -> Result<Vec<Arc<Catalog>>> {
        let root = &self.project()?.root;
        let here = worktree.unwrap_or_else(|| root.clone());
        let origin = Some(self.origin().unwrap_or_else(|| root.clone())).filter(|o| *o != here);
        Ok([&here].into_iter().chain(&origin).map(|files| self.catalog_of(&here, files)).collect())
    }

    fn catalog_of(&self, root: &Path, origin: &Path) -> Arc<Catalog> {
        let key = (root.to_owned(), origin.to_owned());
        // Held throughout, so that no reading of the files can overtake a later one.
        let mut loaded = lock(&self.catalogs.loaded);
        let previous = loaded.get(&key).cloned();
        if let Some(current) = previous.as_ref().filter(|catalog| catalog.is_current()) {
            return current.clone();
        }
        let catalog = Arc::new(Catalog::load(root, origin, self.host().os, previous.as_deref()));
        loaded.insert(key, catalog.clone());
        catalog
    }

    /// The task that a person means by `name`.
    pub fn find_task(&self, name: &str) -> Result<Located> {
        let find = |catalog: Arc<Catalog>| catalog.find(name).map(|found| (catalog, found));
        find(self.catalog()?).or_else(|error| match self.origin() {
            Some(origin) if error.code() == UNKNOWN_TASK => {
                find(self.catalog_of(&self.project()?.root, &origin)).or(Err(error))
            }
            _ => Err(error),
        })
    }

    /// The tool `name`; with `all`, also among the names made from labels. Where a file is broken or gone
    /// and might have held it, that file's error.
    pub fn find_tool(&self, name: &str, all: bool) -> Result<Option<Located>> {
        let catalogs = self.catalogs()?;
        let missing = catalogs.last().and_then(|project| project.error());
        for catalog in catalogs {
            let found = catalog
                .tools(all)
                .find(|(tool, _)| *tool == name)
                .map(|(_, definition)| definition.clone());
            match (found, catalog.broken_files.first()) {
                (Some(definition), _) => return Ok(Some((catalog, definition))),
                (None, Some((_, error))) => return Err(error.clone()),
                (None, None) => {}
            }
        }
        missing.map_or(Ok(None), Err)
    }

    pub fn planner<'a>(&'a self, catalog: &'a Catalog) -> Planner<'a> {
        Planner::new(catalog, self.host())
    }

    fn host(&self) -> &Host {
        self.catalogs.host.get_or_init(Host::current)
    }
}
