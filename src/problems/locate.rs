//! A path as a program printed it, to the file that it means.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use path_clean::PathClean;

use crate::tasks_json::FileLocation;

/// Bounds the time and memory of `fileLocation: search`.
const MAX_SEARCHED_FILES: usize = 50_000;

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
                self.search(Path::new(&printed), include, exclude, false).into_iter().next()
            }
            FileLocation::NearTask => {
                let near =
                    self.cwd.ancestors().take_while(|folder| folder.starts_with(&self.workspace));
                let found = near.map(|folder| folder.join(&printed)).find(|path| path.exists());
                found
                    .or_else(|| self.only_source(&printed))
                    .or_else(|| Some(self.cwd.join(&printed)))
            }
        };
        let path = found.unwrap_or_else(|| Path::new("/").join(&printed)).clean();
        path.strip_prefix(&self.workspace).unwrap_or(&path).to_string_lossy().replace('\\', "/")
    }

    /// A build may change folder as it goes, as `make -C` does.
    fn only_source(&mut self, printed: &str) -> Option<PathBuf> {
        let (ending, workspace) =
            (printed.trim_start_matches("../"), self.workspace.to_string_lossy().into_owned());
        let mut found = self.search(Path::new(ending), &[workspace], &[], true);
        found.pop().filter(|_| found.is_empty())
    }

    /// The files whose path ends in `ending`, the nearest first.
    fn search(
        &mut self,
        ending: &Path,
        include: &[String],
        exclude: &[String],
        skips_ignored: bool,
    ) -> Vec<PathBuf> {
        let files = self
            .searched
            .entry([include, &[skips_ignored.to_string()], exclude].concat())
            .or_insert_with(|| {
                let mut files: HashMap<_, Vec<_>> = HashMap::new();
                let walk = |folder: &String| {
                    let excluded: Vec<_> =
                        exclude.iter().map(|folder| Path::new(folder).clean()).collect();
                    let is_wanted = move |entry: &ignore::DirEntry| {
                        entry.file_name() != ".git" && !excluded.iter().any(|e| e == entry.path())
                    };
                    ignore::WalkBuilder::new(Path::new(folder).clean())
                        .standard_filters(skips_ignored)
                        .filter_entry(is_wanted)
                        .build()
                };
                for entry in include.iter().flat_map(walk).flatten().take(MAX_SEARCHED_FILES) {
                    files.entry(entry.file_name().to_owned()).or_default().push(entry.into_path());
                }
                files
            });
        let ending = ending.clean();
        let namesakes = ending.file_name().and_then(|name| files.get(name)).into_iter().flatten();
        let mut found: Vec<_> = namesakes.filter(|path| path.ends_with(&ending)).cloned().collect();
        found.sort_by_key(|path| (path.components().count(), path.clone()));
        found
    }
}
