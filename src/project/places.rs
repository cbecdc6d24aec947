//! Where a project's config, task files and database are. Only looks; creates nothing.

use std::fs;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use super::config::{self, Config, INVALID_CONFIG};
use super::root::ancestors;
use super::{GitLayout, Project, behind_links};
use crate::error::{NO_PROJECT, Result};

pub const TASKS_DIR: &str = ".mcp-tasks";
pub const DATABASE: &str = "taskrig.db";
pub const QUEUE: &str = "tasks.ednl";
pub const ARCHIVE: &str = "complete.ednl";
/// The folder of git mode's journals.
pub const JOURNALS: &str = "events";
pub const PROMPTS: &str = "prompts";
/// The database's folder, where that is inside the tasks folder.
pub const STORE: &str = "taskrig";
/// Beside a repository's database: the path, within the checkout, of the project that made it.
pub const MADE_BY: &str = "made-by";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Places {
    pub config: Config,
    /// The folder that has the config file, or would have it.
    pub home: PathBuf,
    pub has_config: bool,
    pub tasks_dir: PathBuf,
    /// The folder of the database and of all else that is never shared.
    pub store_dir: PathBuf,
    /// For a database that was made before `git init`: its place under git's directory, out of the
    /// reach of `git clean`. Once it has been moved there, this is `store_dir`.
    pub shelter: Option<PathBuf>,
    /// Whether the tasks folder is a repository that changes are committed to.
    pub git_mode: bool,
    /// Whether `tasks.ednl` and `complete.ednl` are kept.
    pub has_files: bool,
}

/// Whether `folder` has a config file or stored tasks. Logs don't count.
pub fn marks_a_root(folder: &Path, git: Option<&GitLayout>) -> bool {
    let tasks_dir = folder.join(TASKS_DIR);
    folder.join(config::FILE).exists()
        || holds_tasks(&tasks_dir)
        || git.and_then(|git| shelter(&tasks_dir, git)).is_some_and(|moved| has_database(&moved))
}

/// It is named for the tasks folder, so whatever led to that folder's database still does.
fn shelter(tasks_dir: &Path, git: &GitLayout) -> Option<PathBuf> {
    let inner = tasks_dir.strip_prefix(&git.top).ok();
    let inner = inner.or_else(|| tasks_dir.strip_prefix(git.main_top()?).ok())?;
    Some(git.common_dir.join(STORE).join("moved").join(inner))
}

fn holds_tasks(tasks_dir: &Path) -> bool {
    tasks_dir.is_dir()
        && (has_task_files(tasks_dir)
            || tasks_dir.join(".git").exists()
            || has_database(&tasks_dir.join(STORE)))
}

fn has_task_files(tasks_dir: &Path) -> bool {
    [QUEUE, ARCHIVE].iter().any(|name| tasks_dir.join(name).exists())
}

/// A link may have come with a clone, so it is trusted to create only another task file.
pub fn real_task_file(path: &Path) -> PathBuf {
    let target = behind_links(path);
    let may_be_made =
        target.extension() == path.extension() && target.parent().is_some_and(Path::is_dir);
    dunce::canonicalize(path).unwrap_or(if may_be_made { target } else { path.to_owned() })
}

/// True also if the folder is there and can't be looked into: that must be an error, not an empty list.
pub fn has_database(folder: &Path) -> bool {
    folder.join(DATABASE).try_exists().unwrap_or_else(|_| folder.is_dir())
}

/// The user's own folder, with the global store.
pub fn data_dir() -> Result<PathBuf> {
    let folders = etcetera::choose_base_strategy().map_err(|_| {
        NO_PROJECT.error("The global store needs a home folder").hint("Set HOME or XDG_DATA_HOME.")
    })?;
    Ok(folders.data_dir().join("taskrig"))
}

impl Places {
    /// `named` is `--tasks-dir`, as an absolute path. Without it and a project there is no place.
    pub fn find(project: Option<&Project>, named: Option<&Path>) -> Result<Option<Self>> {
        let project = project.map(as_it_is_now);
        let project = project.as_ref();
        if named.is_none() {
            project.map_or(Ok(()), refuse_if_gone)?;
        }
        let Some(start) = project.map(in_main_worktree).or(named.map(Path::to_owned)) else {
            return Ok(None);
        };
        let git = project.and_then(|project| project.git.as_ref());
        let top = git.map(|git| git.main_top().unwrap_or(&git.common_dir));
        let marked = ancestors(&start).find(|folder| marks_a_root(folder, git));
        let home = marked.or(top).unwrap_or(&start).to_owned();
        let has_config = home.join(config::FILE).exists();
        let config =
            if has_config { Config::read(&home.join(config::FILE))? } else { Config::default() };

        let tasks_dir = match (named, &config.tasks_dir) {
            (Some(named), _) => dunce::canonicalize(named).unwrap_or_else(|_| named.to_owned()),
            (None, Some(given)) => configured_dir(&home, given)?,
            (None, None) => home.join(TASKS_DIR),
        };
        let (store_dir, shelter) = match named {
            Some(_) => {
                first_database(&[tasks_dir.join(STORE)]).unwrap_or((tasks_dir.join(STORE), None))
            }
            None => store_dir(&home, &tasks_dir, &config, git.zip(top)),
        };
        let is_default = named.is_none() && config.tasks_dir.is_none();
        let shelter =
            shelter.filter(|shelter| *shelter == store_dir || is_default && git.is_some());
        let is_users_repository = top.is_some_and(|top| top.starts_with(&tasks_dir))
            || git.is_some_and(|git| git.top == tasks_dir);
        if is_users_repository && config.use_git == Some(true) {
            return Err(INVALID_CONFIG
                .error("Invalid config: git mode would commit in the project's own repository")
                .hint("Point :tasks-dir at a folder that is a repository of its own."));
        }
        let git_mode =
            config.use_git.unwrap_or(!is_users_repository && tasks_dir.join(".git").exists());
        let has_files = has_config || git_mode || has_task_files(&tasks_dir);
        Ok(Some(Self {
            config,
            home,
            has_config,
            tasks_dir,
            store_dir,
            shelter,
            git_mode,
            has_files,
        }))
    }

    /// Whether the database is, or would be made, where it may come to be moved from.
    pub fn store_may_move(&self) -> bool {
        self.store_dir.ends_with(Path::new(TASKS_DIR).join(STORE))
    }

    /// The files that hold the tasks' lines, wherever links lead.
    pub fn real_task_files(&self) -> [PathBuf; 2] {
        [QUEUE, ARCHIVE].map(|name| real_task_file(&self.tasks_dir.join(name)))
    }

    pub fn has_task_files(&self) -> bool {
        has_task_files(&self.tasks_dir)
    }

    /// The repository of git mode, if that is on.
    pub fn repository(&self) -> Result<Option<GitLayout>> {
        if !self.git_mode {
            return Ok(None);
        }
        GitLayout::at(&self.tasks_dir).map(Some).ok_or_else(|| {
            let shown = self.tasks_dir.strip_prefix(&self.home).unwrap_or(&self.tasks_dir);
            INVALID_CONFIG
                .error(format!("Git mode enabled but {}/.git not found", shown.display()))
                .hint("Run `taskrig git init [REMOTE]`, or set :use-git? false.")
        })
    }
}

/// A repository may have been made or removed since a server started, and it must agree with the
/// commands on where the database is.
fn as_it_is_now(Project { root, git }: &Project) -> Project {
    let git = git.clone().filter(|git| git.common_dir.exists());
    Project { git: git.or_else(|| GitLayout::find(root)), root: root.clone() }
}

/// A write would make the folder again, with an empty store. The tasks of a linked worktree outlive it.
fn refuse_if_gone(Project { root, git }: &Project) -> Result<()> {
    if root.is_dir() || git.as_ref().is_some_and(GitLayout::is_linked_worktree) {
        return Ok(());
    }
    Err(NO_PROJECT
        .error(format!("The project's folder {} was deleted or moved", root.display()))
        .hint("Put it back, or start taskrig again where the project is now."))
}

/// The project's root as the main worktree has it. A bare repository stands in for that itself.
pub fn in_main_worktree(project: &Project) -> PathBuf {
    let Some(git) = project.git.as_ref().filter(|git| git.is_linked_worktree()) else {
        return project.root.clone();
    };
    match (git.main_top(), project.root.strip_prefix(&git.top)) {
        (Some(main), Ok(inner)) => main.components().chain(inner.components()).collect(),
        _ => git.common_dir.clone(),
    }
}

fn configured_dir(home: &Path, given: &str) -> Result<PathBuf> {
    let path = home.join(given);
    dunce::canonicalize(&path).ok().filter(|real| real.is_dir()).ok_or_else(|| {
        INVALID_CONFIG
            .error(format!("Configured :tasks-dir does not exist: {given}"))
            .hint(format!("Create the folder {}, or correct {}.", path.display(), config::FILE))
    })
}

/// The first place that has a database, so that `git init` or a new config hides none; failing that,
/// the best place for one.
fn store_dir(
    home: &Path,
    tasks_dir: &Path,
    config: &Config,
    git: Option<(&GitLayout, &Path)>,
) -> (PathBuf, Option<PathBuf>) {
    let beside_tasks = tasks_dir.join(STORE);
    let mut places = vec![beside_tasks.clone(), home.join(TASKS_DIR).join(STORE)];
    places.dedup();
    let mut best = beside_tasks;
    if let Some((git, top)) = git {
        let shared = git.common_dir.join(STORE);
        let inner = home.strip_prefix(top).ok();
        // A folder inside the checkout with task files of its own needs a database of its own.
        let own = match inner.filter(|inner| *inner != Path::new("")) {
            Some(inner) => shared.join("folders").join(inner),
            None => shared.clone(),
        };
        let made_by = || fs::read_to_string(shared.join(MADE_BY));
        if own != shared
            && inner
                .is_some_and(|inner| made_by().is_ok_and(|by| Path::new(&by).starts_with(inner)))
        {
            places.push(shared);
        }
        if inner.is_some() && config.tasks_dir.is_none() {
            best.clone_from(&own);
        }
        places.insert(usize::from(config.tasks_dir.is_some()), own);
    }
    first_database(&places).unwrap_or((best, None))
}

/// The folder that has it, and its shelter. That is looked at second, so no move is missed.
fn first_database(places: &[PathBuf]) -> Option<(PathBuf, Option<PathBuf>)> {
    places.iter().find_map(|folder| {
        let default_dir = folder.parent().filter(|above| above.ends_with(TASKS_DIR));
        let shelter = default_dir.and_then(|dir| shelter(dir, &GitLayout::find(dir.parent()?)?));
        let found = [folder].into_iter().chain(&shelter).find(|one| has_database(one))?;
        Some((found.clone(), shelter))
    })
}
