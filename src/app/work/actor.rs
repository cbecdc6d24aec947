//! Who a process is when nobody said: a person at the CLI, or one of a project's servers.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

use crate::error::Front;
use crate::project::{Project, places};
use crate::store::{Lock, Uid};
use crate::text::shorten;

pub struct Actor {
    front: Front,
    root: PathBuf,
    /// With the lock that keeps the name from other servers.
    name: OnceLock<(String, Option<Lock>)>,
}

impl Actor {
    pub fn new(given: Option<String>, front: Front, project: Option<&Project>) -> Self {
        let root = project.map(|project| project.root.clone()).unwrap_or_default();
        Self { front, root, name: given.map(|name| (name, None).into()).unwrap_or_default() }
    }

    pub fn name(&self) -> &str {
        let choose = || match self.front {
            Front::Cli => (format!("human:{}", user()), None),
            // With nowhere to keep a slot, it is better to be new at each start than to be shared.
            Front::Mcp => slot(&self.root).unwrap_or_else(|| {
                (format!("agent:{}-{:.12}", user(), Uid::random().to_string()), None)
            }),
        };
        &self.name.get_or_init(choose).0
    }
}

fn user() -> String {
    let name = ["USER", "USERNAME", "LOGNAME"].into_iter().find_map(|name| env::var(name).ok());
    name.map_or_else(|| "user".into(), |name| shorten(&name, 64).into_owned())
}

/// The lowest slot that no running server of this project holds. Its name is random and kept in the
/// slot's file, so it is the same after a restart, and no other project or machine has it.
fn slot(root: &Path) -> Option<(String, Option<Lock>)> {
    use std::io::{Read, Write};
    let project = Uid::derived(&root.to_string_lossy()).to_string();
    let folder = places::data_dir().ok()?.join("actors").join(project);
    fs::create_dir_all(&folder).ok()?;
    let mut lock =
        (1..).find_map(|n| Lock::try_take(&folder.join(format!("{n}"))).transpose())?.ok()?;
    let mut name = String::new();
    lock.0.read_to_string(&mut name).ok()?;
    if name.is_empty() {
        name = format!("agent:{}-{:.8}", user(), Uid::random().to_string());
        lock.0.write_all(name.as_bytes()).ok()?;
    }
    Some((name, Some(lock)))
}
