//! Branches and worktrees of the user's repository. Never commits, merges or pushes there.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::Git;
use crate::error::Result;
use crate::project::GitLayout;
use crate::project::config::{Config, INVALID_CONFIG};

crate::codes! {
    DIRTY_TREE = "dirty_tree", Refused;
    WORKTREE_CONFLICT = "worktree_conflict", Refused;
    NO_WORKTREE = "no_worktree", NotFound;
}

const MAX_SLUG: usize = 200;

/// A title as a branch name. Letters of other scripts are spelled in ASCII.
pub fn slug(title: &str, number: i64, words: Option<usize>) -> String {
    let mut slug = String::new();
    for word in title.split_whitespace().take(words.unwrap_or(usize::MAX)) {
        let letters: String = word.chars().filter(|c| c.is_alphanumeric() || *c == '-').collect();
        for c in deunicode::deunicode_with_tofu(&letters, "").chars().chain(['-']) {
            if c.is_ascii_alphanumeric() {
                slug.push(c.to_ascii_lowercase());
            } else if matches!(c, '-' | ' ') && !slug.is_empty() && !slug.ends_with('-') {
                slug.push('-');
            }
        }
    }
    match slug[..slug.len().min(MAX_SLUG)].trim_end_matches('-') {
        "" => format!("task-{number}"),
        slug => slug.to_owned(),
    }
}

/// `slug` with a number after it, and no longer than a slug may be.
pub fn numbered(slug: &str, number: i64) -> String {
    let suffix = format!("-{number}");
    let stem = &slug[..slug.floor_char_boundary(MAX_SLUG - suffix.len())];
    format!("{}{suffix}", stem.trim_end_matches('-'))
}

/// Whether [`slug`] could have made this. A name that came from another clone may be anything.
pub fn is_slug(name: &str) -> bool {
    slug(name, 0, None) == name
}

pub struct Worktree {
    pub path: PathBuf,
    branch: Option<String>,
    /// `git worktree add` was killed before it had finished.
    half_made: bool,
}

/// What is left to do before work on a branch can begin.
pub struct Plan {
    /// The top of the checkout where the work will be.
    pub top: PathBuf,
    commands: Vec<Vec<OsString>>,
}

impl Plan {
    pub fn is_met(&self) -> bool {
        self.commands.is_empty()
    }
}

pub struct Checkout<'a> {
    pub git: Git,
    layout: &'a GitLayout,
    config: &'a Config,
}

impl<'a> Checkout<'a> {
    pub fn new(layout: &'a GitLayout, config: &'a Config) -> Self {
        Self { git: Git::at(&layout.top), layout, config }
    }

    /// Changes nothing, and refuses all that can be foreseen. `is_ours` tells the changed files that
    /// do not make a tree dirty.
    pub fn plan(&self, branch: &str, is_ours: &dyn Fn(&Path) -> bool) -> Result<Plan> {
        if self.config.worktrees {
            return self.plan_worktree(branch);
        }
        let mut plan = Plan { top: self.layout.top.clone(), commands: Vec::new() };
        if self.git.branch()?.as_deref() != Some(branch) {
            refuse_dirty(&plan.top, is_ours, &format!("switch to the branch {branch}"))?;
            plan.commands.push(match self.start_of(branch)? {
                Some(start) => {
                    words(&["switch", "--quiet", "--no-track", "--create", branch, &start])
                }
                None => words(&["switch", "--quiet", branch]),
            });
        }
        Ok(plan)
    }

    fn plan_worktree(&self, branch: &str) -> Result<Plan> {
        let (worktrees, mut commands) = (self.worktrees()?, Vec::new());
        let conflict = |path: &Path, why: &str| {
            WORKTREE_CONFLICT.error(format!(
                "The worktree of {branch} belongs at {}, which {why}",
                path.display()
            ))
        };
        if let Some(found) = worktrees.iter().find(|one| one.branch.as_deref() == Some(branch)) {
            if found.half_made {
                return Err(conflict(&found.path, "was left half made")
                    .hint("Remove it with `git worktree remove --force --force`."));
            }
            if found.path.exists() {
                return Ok(Plan { top: found.path.clone(), commands });
            }
            // Its folder was deleted, and git still counts the branch as checked out there.
            commands.push(with_path(&["worktree", "remove"], &found.path));
        }
        let top = self.worktree_path(branch);
        if top.symlink_metadata().is_ok() {
            let why = match worktrees.iter().any(|one| one.path == top) {
                true => "is on another branch",
                false => "exists and is not a worktree of this repository",
            };
            return Err(conflict(&top, why).hint("Ask the user to move it away."));
        }
        if let Some(start) = self.start_of(branch)? {
            commands.push(words(&["branch", "--quiet", "--no-track", branch, &start]));
        }
        commands
            .push([with_path(&["worktree", "add", "--quiet"], &top), words(&[branch])].concat());
        Ok(Plan { top, commands })
    }

    pub fn carry_out(&self, plan: &Plan) -> Result<()> {
        plan.commands.iter().try_for_each(|command| self.git.run(command).map(drop))
    }

    /// Beside the main worktree, wherever this process is.
    fn worktree_path(&self, branch: &str) -> PathBuf {
        let main = self.layout.main_top().unwrap_or(&self.layout.common_dir);
        let project = main.file_name().unwrap_or_default().to_string_lossy();
        match self.config.prefix_worktrees {
            true => main.with_file_name(format!("{}-{branch}", project.trim_end_matches(".git"))),
            false => main.with_file_name(branch),
        }
    }

    /// The main worktree comes first.
    fn worktrees(&self) -> Result<Vec<Worktree>> {
        let read = |entry: &str| {
            let field = |name| entry.lines().find_map(|line| line.strip_prefix(name));
            let path = Path::new(field("worktree ")?);
            Some(Worktree {
                path: dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned()),
                branch: field("branch refs/heads/").map(str::to_owned),
                half_made: field("locked ") == Some("initializing"),
            })
        };
        Ok(self
            .git
            .run(&["worktree", "list", "--porcelain"])?
            .split("\n\n")
            .filter_map(read)
            .collect())
    }

    /// The linked worktree that has `branch` checked out.
    pub fn worktree_of(&self, branch: &str) -> Result<Option<PathBuf>> {
        let mut linked = self.worktrees()?.into_iter().skip(1);
        Ok(linked.find(|one| one.branch.as_deref() == Some(branch)).map(|one| one.path))
    }

    /// Where the work on `branch` is, even during a rebase or after a switch to another branch there.
    pub fn workplace_of(&self, branch: &str) -> Result<Option<PathBuf>> {
        if let Some(path) = self.worktree_of(branch)? {
            return Ok(Some(path));
        }
        let path = self.worktree_path(branch);
        Ok(self.worktrees()?.iter().skip(1).any(|one| one.path == path).then_some(path))
    }

    /// The branch stays.
    pub fn remove(&self, worktree: &Path, is_ours: &dyn Fn(&Path) -> bool) -> Result<()> {
        let has_ours = worktree.exists() && refuse_dirty(worktree, is_ours, "remove the worktree")?;
        let force: &[&str] = if has_ours { &["--force"] } else { &[] };
        self.git.run(&with_path(&[&["worktree", "remove"], force].concat(), worktree)).map(drop)
    }

    /// Where `branch` must be created, unless it exists: at the remote's branch of that name, so
    /// that work from another machine goes on, or else at the base.
    fn start_of(&self, branch: &str) -> Result<Option<String>> {
        if self.git.commit_of(&format!("refs/heads/{branch}"))?.is_some() {
            return Ok(None);
        }

        let mut names = vec![format!("refs/remotes/origin/{branch}")];
        for base in self.bases()? {
            names.extend(
                ["heads", "remotes/origin", "remotes"].map(|under| format!("refs/{under}/{base}")),
            );
        }
        names.extend(self.config.base_branch.is_none().then(|| "HEAD".to_owned()));
        let found =
            names.iter().find_map(|name| self.git.commit_of(name).transpose()).transpose()?;
        found.map(Some).ok_or_else(|| match &self.config.base_branch {
            Some(base) => {
                INVALID_CONFIG.error(format!("Configured :base-branch does not exist: {base}"))
            }
            None => self.git.failure(&["branch"], "the repository has no commit to start from"),
        })
    }

    /// The names that the base branch may have, the likeliest first. No task may take one.
    pub fn bases(&self) -> Result<Vec<String>> {
        if let Some(base) = &self.config.base_branch {
            return Ok(vec![base.clone()]);
        }
        let default = self.git.ask(&["symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"])?;
        let default = default.as_deref().and_then(|name| name.strip_prefix("refs/remotes/origin/"));
        Ok(default.into_iter().chain(["main", "master"]).map(str::to_owned).collect())
    }
}

/// The changed files of the checkout at `top`: the user's, and whether there are any of ours.
pub fn changes(top: &Path, is_ours: &dyn Fn(&Path) -> bool) -> Result<(Vec<String>, bool)> {
    let all = Git::at(top).changed_paths()?.into_iter();
    let (ours, theirs): (Vec<_>, _) = all.partition(|path| is_ours(Path::new(path)));
    Ok((theirs, !ours.is_empty()))
}

/// Gives whether files of ours have changed there.
fn refuse_dirty(top: &Path, is_ours: &dyn Fn(&Path) -> bool, action: &str) -> Result<bool> {
    let (mut files, has_ours) = changes(top, is_ours)?;
    if files.is_empty() {
        return Ok(has_ours);
    }
    let top = top.display();
    if files.len() > 10 {
        files.splice(10.., [format!("and {} more", files.len() - 10)]);
    }
    Err(DIRTY_TREE
        .error(format!("Cannot {action}: {top} has uncommitted work ({})", files.join(", ")))
        .hint("Commit or stash it first."))
}

fn words(words: &[&str]) -> Vec<OsString> {
    words.iter().map(Into::into).collect()
}

fn with_path(command: &[&str], path: &Path) -> Vec<OsString> {
    [words(command), vec![path.into()]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slugs() {
        for (title, expected) in [
            ("  a -- b_c / d  ", "a-bc-d"),
            ("Größe prüfen 🚀", "grosse-prufen"),
            ("Привет, 世界", "privet-shi-jie"),
            ("--force ../x.lock", "force-xlock"),
        ] {
            assert_eq!(slug(title, 1, None), expected);
            assert!(is_slug(expected));
        }
        assert_eq!(slug("One two three", 1, Some(2)), "one-two");
        let long = slug(&"abc ".repeat(100), 1, None);
        assert_eq!((long.len(), numbered(&long, 123).len()), (199, 199));
        assert!(!is_slug("--force") && !is_slug("../x") && !is_slug(""));
    }
}
