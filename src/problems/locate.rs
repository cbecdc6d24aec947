//! A path as a program printed it, to the file that it means.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use path_clean::PathClean;

use crate::tasks_json::FileLocation;

/// Bounds the time and memory of `fileLocation: search`.
const MAX_SEARCHED_FILES: usize = 100_000;

pub struct Locator {
    workspace: PathBuf,
    cwd: PathBuf,
    /// For each list of folders that was searched, their files by name.
    searched: HashMap<Vec<String>, HashMap<OsString, Vec<PathBuf>>>,
}

impl Locator {
    pub fn new(workspace: &Path, cwd: &Path) -> Self {
        Self { workspace: workspace.to_owned(), cwd: cwd.to_owned(), searched: HashMap::new() }
    }

    pub(super) fn locate(&mut self, printed: &str, location: &FileLocation) -> String {
        let printed = printed.replace('\\', "/");
        let under = |folder: &String| Path::new(folder).join(printed.trim_start_matches('/'));
        let found = match location {
            FileLocation::Absolute => None,
            FileLocation::Relative(folder) => Some(under(folder)),
            FileLocation::AutoDetect(folder) => {
                Some(under(folder)).filter(|path| path.clean().exists())
            }
            FileLocation::Search { include, exclude } => {
                self.search(Path::new(&printed), include, exclude)
            }
            FileLocation::NearTask => {
                let near =
                    self.cwd.ancestors().take_while(|folder| folder.starts_with(&self.workspace));
                near.map(|folder| folder.join(&printed))
                    .find(|path| path.exists())
                    .or_else(|| Some(self.cwd.join(&printed)))
            }
        };
        let path = found.unwrap_or_else(|| Path::new("/").join(&printed)).clean();
        path.strip_prefix(&self.workspace).unwrap_or(&path).to_string_lossy().replace('\\', "/")
    }

    fn search(&mut self, ending: &Path, include: &[String], exclude: &[String]) -> Option<PathBuf> {
        let files = self
            .searched
            .entry([include, &[String::new()], exclude].concat())
            .or_insert_with(|| {
                let mut files: HashMap<_, Vec<_>> = HashMap::new();
                let walk = |folder: &String| {
                    let excluded: Vec<_> =
                        exclude.iter().map(|folder| Path::new(folder).clean()).collect();
                    let is_wanted = move |entry: &ignore::DirEntry| {
                        entry.file_name() != ".git" && !excluded.iter().any(|e| e == entry.path())
                    };
                    ignore::WalkBuilder::new(Path::new(folder).clean())
                        .standard_filters(false)
                        .filter_entry(is_wanted)
                        .build()
                };
                for entry in include.iter().flat_map(walk).flatten().take(MAX_SEARCHED_FILES) {
                    files.entry(entry.file_name().to_owned()).or_default().push(entry.into_path());
                }
                files
            });
        let ending = ending.clean();
        let candidates =
            files.get(ending.file_name()?)?.iter().filter(|path| path.ends_with(&ending));
        candidates.min_by_key(|path| (path.components().count(), *path)).cloned()
    }
}
