//! Makes the tasks folder a repository, and points it at a remote.

use std::fs;
use std::path::Path;

use super::repo::Repo;
use crate::error::{Error, Result};
use crate::git::Git;
use crate::project::GitLayout;
use crate::project::config::{self, INVALID_CONFIG};
use crate::project::places::Places;

/// Safe to repeat. The files and the first commit are left to a sync. `outer` is the project's repository.
pub fn init(places: &Places, outer: Option<&GitLayout>, remote: Option<&str>) -> Result<()> {
    let folder = &places.tasks_dir;
    if places.config.use_git == Some(false) {
        let config = places.home.join(config::FILE);
        return Err(INVALID_CONFIG
            .error(format!("{} turns git mode off", config.display()))
            .hint("Remove :use-git? false from it."));
    }
    if outer.is_some_and(|outer| {
        outer.top.starts_with(folder) || outer.common_dir.parent() == Some(folder)
    }) {
        return Err(INVALID_CONFIG
            .error(
                "The tasks folder holds the project's own repository, where taskrig never commits",
            )
            .hint("Name another folder with :tasks-dir."));
    }
    fs::create_dir_all(folder).map_err(|cause| Error::io("create", folder, cause))?;
    let git = Git::at(folder);
    if GitLayout::at(folder).is_none() {
        git.run(&["init", "--quiet", "--initial-branch=main"])?;
    }
    if let (Some(layout), Some(outer)) = (GitLayout::at(folder), outer) {
        Repo::new(layout).hide_from(outer)?;
    }
    let Some(remote) = remote else { return Ok(()) };
    // git would read a relative path from the tasks folder, not from where it was typed.
    let path = dunce::canonicalize(Path::new(remote)).ok();
    let url = path.as_deref().map_or(remote.into(), Path::to_string_lossy);
    let listing =
        git.within(places.config.git_timeout).run(&["ls-remote", "--symref", "--", &url])?;
    let verb = if git.ask(&["remote", "get-url", "origin"])?.is_some() { "set-url" } else { "add" };
    git.run(&["remote", verb, "--", "origin", &url])?;
    if let Some(local) = git.branch()? {
        let branch = default_branch(&listing).unwrap_or(&local);
        git.run(&["config", &format!("branch.{local}.remote"), "origin"])?;
        git.run(&["config", &format!("branch.{local}.merge"), &format!("refs/heads/{branch}")])?;
    }
    Ok(())
}

/// The branch that the remote's HEAD names, or else its first.
fn default_branch(listing: &str) -> Option<&str> {
    let head = listing
        .lines()
        .find_map(|line| line.strip_prefix("ref: refs/heads/")?.strip_suffix("\tHEAD"));
    head.or_else(|| listing.lines().find_map(|line| Some(line.split_once("\trefs/heads/")?.1)))
}
