//! The tasks folder as a git repository: commit, merge, undo, and mend after a kill. Only the holder
//! of the folder's lock may use it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::disk;
use crate::error::{Error, Result};
use crate::git::Git;
use crate::project::GitLayout;
use crate::project::places::{ARCHIVE, JOURNALS, PROMPTS, QUEUE};

const ATTRIBUTES: &str = ".gitattributes";
/// All that we commit. Anything else in the folder is the user's.
const OURS: [&str; 5] = [QUEUE, ARCHIVE, JOURNALS, PROMPTS, ATTRIBUTES];

/// With both sides' lines kept, no merge stops, not even a plain `git pull`. The next call sorts out
/// which lines are current.
const RULES: [&str; 5] = [
    "/*.ednl merge=union -text",
    "/events/*.jsonl merge=union -text",
    "/prompts/*.md merge=union",
    "/.gitignore merge=union",
    "/.gitattributes merge=union -text",
];

/// A lock of git's that is this old has no owner.
const ABANDONED: Duration = Duration::from_secs(600);

pub struct Repo {
    pub git: Git,
    layout: GitLayout,
    /// Our own folder inside the git directory.
    pub state: PathBuf,
}

impl Repo {
    pub fn new(layout: GitLayout) -> Self {
        Self { git: Git::at(&layout.top), state: layout.git_dir.join("taskrig"), layout }
    }

    pub fn head(&self) -> Result<String> {
        self.git.run(&["rev-parse", "--verify", "HEAD"])
    }

    /// Whether our files are as HEAD has them.
    pub fn is_committed(&self) -> Result<bool> {
        Ok(!self.git.changed_paths()?.iter().any(|path| is_ours(path)))
    }

    /// Commits our files, if any of them changed.
    pub fn commit(&self, message: &str) -> Result<()> {
        self.ensure_rules()?;
        let index_lock = self.layout.git_dir.join("index.lock");
        if fs::metadata(&index_lock)
            .and_then(|lock| lock.modified())
            .is_ok_and(|time| time.elapsed().unwrap_or_default() > ABANDONED)
        {
            self.remove_locks();
        }
        // An editor that watches the folder holds the index for a moment now and then.
        wait_until_gone(&index_lock);
        let has_content = |name: &&str| {
            let path = self.layout.top.join(name);
            path.is_file()
                || fs::read_dir(path)
                    .is_ok_and(|mut entries| entries.any(|e| e.is_ok_and(|e| is_shared(&e))))
        };
        let mut paths: Vec<_> = OURS.into_iter().filter(has_content).collect();
        paths.extend([":(exclude,glob)*/.*", ":(exclude,glob)*/*~"]);
        // Forced, because a personal ignore list must not keep events from the other clones.
        self.git.run(&[&["add", "--all", "--force", "--"], &paths[..]].concat())?;
        // git concludes a merge only with all that is staged.
        let is_merge = self.layout.git_dir.join("MERGE_HEAD").exists();
        let only = if is_merge { &[] } else { &paths[..] };
        // A signature may need a passphrase, which nobody is there to give.
        let commit =
            [&["commit", "--quiet", "--no-gpg-sign", "--message", message, "--"], only].concat();
        let output = self.git.attempt(&commit)?;
        let is_clean = || self.git.ask(&[&["diff", "--cached", "--quiet", "--"], only].concat());
        if output.success || !is_merge && is_clean()?.is_some() {
            return Ok(());
        }
        match self.identity()? {
            [] => Err(self.git.failure(&commit, output.complaint())),
            identity => self.git.run(&[identity, &commit[..]].concat()).map(drop),
        }
    }

    /// Options that name an author, where git knows of none.
    fn identity(&self) -> Result<&'static [&'static str]> {
        Ok(match self.git.ask(&["var", "GIT_COMMITTER_IDENT"])? {
            Some(_) => &[],
            None => &["-c", "user.name=taskrig", "-c", "user.email=taskrig@localhost"],
        })
    }

    fn ensure_rules(&self) -> Result<()> {
        let content = disk::read(&self.layout.top.join(ATTRIBUTES))?;
        let text = crate::project::decode(&content);
        let missing: Vec<_> =
            RULES.into_iter().filter(|rule| !text.lines().any(|line| line == *rule)).collect();
        if !missing.is_empty() {
            let all: String = text.lines().chain(missing).flat_map(|line| [line, "\n"]).collect();
            disk::replace(&self.layout.top, ATTRIBUTES, all.as_bytes(), || true)?;
        }
        Ok(())
    }

    /// Merges `theirs` into `ours`, the committed HEAD, or else leaves all as it was.
    pub fn merge(&self, ours: &str, theirs: &str) -> Result<()> {
        self.will_undo(&format!("{ours} {theirs}"))?;
        #[rustfmt::skip]
        let merge = [
            "merge", "--quiet", "--ff", "--no-commit", "--no-squash", "--no-autostash", "--no-verify-signatures",
            "--allow-unrelated-histories", "--strategy-option=no-renames", theirs,
        ];
        let output = self.git.attempt(&[self.identity()?, &merge[..]].concat())?;
        if !self.layout.git_dir.join("MERGE_HEAD").exists() {
            // It was a fast-forward, or git refused before it touched anything.
            self.keep();
            return if output.success {
                Ok(())
            } else {
                Err(self.git.failure(&merge, output.complaint()))
            };
        }
        let unmerged = self.git.run(&["diff", "--name-only", "-z", "--diff-filter=U"])?;
        let concluded = match unmerged.split_terminator('\0').find(|path| !is_ours(path)) {
            Some(path) => Err(self
                .git
                .failure(&merge, format!("both sides changed {path}; merge that by hand"))),
            None => self.commit("Merge the tasks of another clone"),
        };
        if concluded.is_err() {
            self.git.run(&["merge", "--abort"])?;
        }
        self.keep();
        concluded
    }

    /// Until [`Self::keep`], a kill leads back to the first of these commits. The files of a second
    /// are about to be written.
    pub fn will_undo(&self, commits: &str) -> Result<()> {
        disk::replace(&self.state, "undo", commits.as_bytes(), || true).map(drop)
    }

    pub fn keep(&self) {
        let _ = fs::remove_file(self.state.join("undo"));
    }

    pub fn owes_undo(&self) -> bool {
        self.state.join("undo").exists()
    }

    /// Does what [`Self::will_undo`] promised. The files that it replaces are set aside, not deleted.
    pub fn undo(&self) -> Result<()> {
        let commits = String::from_utf8_lossy(&disk::read(&self.state.join("undo"))?).into_owned();
        let mut commits = commits.split(' ');
        let Some(ours) = commits.next().filter(|commit| !commit.is_empty()) else { return Ok(()) };
        self.git.run(&["reset", "--quiet", ours, "--"])?;
        let merged = commits.next().map(|theirs| {
            self.git.run(&["diff", "--name-only", "-z", "--no-renames", ours, theirs])
        });
        let merged = merged.transpose()?.unwrap_or_default();
        let aside = self.state.join("set-aside");
        for path in self.git.changed_paths()? {
            if is_ours(&path) && !path.starts_with(PROMPTS)
                || merged.split('\0').any(|one| one == path)
            {
                let _ = fs::create_dir_all(&aside);
                let _ = fs::rename(self.layout.top.join(&path), aside.join(path.replace('/', "_")));
                // This fails for a file that the commit does not have, which is then rightly gone.
                self.git.attempt(&["checkout-index", "--quiet", "--", &path])?;
            }
        }
        self.keep();
        Ok(())
    }

    /// After a holder of our lock was killed, the locks of git's that are left are its own.
    pub fn remove_locks(&self) {
        let GitLayout { git_dir, common_dir, .. } = &self.layout;
        let walk = |folder: PathBuf, depth| {
            ignore::WalkBuilder::new(folder).standard_filters(false).max_depth(depth).build()
        };
        for entry in
            walk(git_dir.clone(), Some(1)).chain(walk(common_dir.join("refs"), None)).flatten()
        {
            if entry.path().extension().is_some_and(|extension| extension == "lock") {
                // Its git may still be finishing.
                wait_until_gone(entry.path());
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    /// Keeps the folder out of `git status` and `git add` in the repository that encloses it.
    pub fn hide_from(&self, outer: &GitLayout) -> Result<()> {
        let Some(inner) = outer.main_top().and_then(|top| self.layout.top.strip_prefix(top).ok())
        else {
            return Ok(());
        };
        let escaped = |part: &std::ffi::OsStr| -> String {
            part.to_string_lossy()
                .chars()
                .flat_map(|c| "\\*?[".contains(c).then_some('\\').into_iter().chain([c]))
                .collect()
        };
        let rule = format!("/{}/", inner.iter().map(escaped).collect::<Vec<_>>().join("/"));
        let path = outer.common_dir.join("info").join("exclude");
        let mut content = disk::read(&path)?;
        if !String::from_utf8_lossy(&content).lines().any(|line| line == rule) {
            content.extend(format!("\n{rule}\n").as_bytes());
            let write = fs::create_dir_all(outer.common_dir.join("info"))
                .and_then(|()| fs::write(&path, content));
            write.map_err(|cause| Error::io("write", &path, cause))?;
        }
        Ok(())
    }
}

fn is_ours(path: &str) -> bool {
    OURS.iter().any(|ours| Path::new(path).starts_with(ours))
}

/// Not an editor's leftover.
fn is_shared(entry: &fs::DirEntry) -> bool {
    let name = entry.file_name();
    entry.path().is_file()
        && !name.as_encoded_bytes().starts_with(b".")
        && !name.as_encoded_bytes().ends_with(b"~")
}

fn wait_until_gone(path: &Path) {
    let start = Instant::now();
    while path.exists() && start.elapsed() < Duration::from_millis(500) {
        std::thread::sleep(Duration::from_millis(5));
    }
}
