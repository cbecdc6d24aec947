//! The remote of the tasks repository: fetching from it, pushing to it, and not waiting for it twice.

use std::cell::RefCell;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::REMOTE_UNREACHABLE;
use super::repo::Repo;
use crate::error::{Error, Result};
use crate::git::{Git, Output};
use crate::project::places::QUEUE;

/// After a failure that took this long, writes leave the remote alone for `PAUSE`.
const SLOW: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_secs(60);

pub struct Remote {
    git: Git,
    limit: Duration,
    pub name: String,
    /// As the remote calls it. `None` while HEAD is detached.
    branch: RefCell<Option<String>>,
    /// Holds the latest slow failure.
    trouble: PathBuf,
}

pub enum Pushed {
    Yes,
    /// The remote answered no, most likely because another clone was first.
    Rejected(Error),
}

impl Remote {
    /// The branch's upstream, else the branch of the same name at `origin` or the first remote.
    pub fn of(repo: &Repo, limit: Duration) -> Result<Option<Self>> {
        let pattern = r"^(remote\..*\.url|branch\..*\.(remote|merge))$";
        let config = repo
            .git
            .ask(&["config", "--local", "--null", "--get-regexp", pattern])?
            .unwrap_or_default();
        let config: Vec<_> =
            config.split('\0').filter_map(|entry| entry.split_once('\n')).collect();
        let names =
            config.iter().filter_map(|(key, _)| key.strip_prefix("remote.")?.strip_suffix(".url"));
        let names: Vec<_> = names.collect();
        let Some(first) = names.first() else { return Ok(None) };
        let local = repo.git.branch()?;
        let setting = |name: &str| {
            let wanted = format!("branch.{}.{name}", local.as_ref()?);
            config.iter().find(|(key, _)| *key == wanted).map(|(_, value)| *value)
        };
        let upstream = setting("remote").filter(|name| names.contains(name));
        let name =
            upstream.or(names.iter().copied().find(|name| *name == "origin")).unwrap_or(first);
        let merge =
            upstream.and(setting("merge")).and_then(|name| name.strip_prefix("refs/heads/"));
        let branch = merge.map(str::to_owned).or(local.clone());
        Ok(Some(Self {
            git: repo.git.clone(),
            limit,
            name: name.to_owned(),
            branch: branch.into(),
            trouble: repo.state.join("offline"),
        }))
    }

    /// The failure that makes it not worth trying again yet.
    pub fn refuse_if_paused(&self) -> Result<()> {
        let since = fs::metadata(&self.trouble).and_then(|file| file.modified()).ok();
        match since.and_then(|time| time.elapsed().ok()).filter(|age| *age < PAUSE) {
            Some(_) => Err(unreachable(&fs::read_to_string(&self.trouble).unwrap_or_default())),
            None => Ok(()),
        }
    }

    /// The remote branch's commit, unless it has none yet.
    pub fn fetch(&self) -> Result<Option<String>> {
        let branch = self.branch()?;
        let heads = format!("+refs/heads/*:refs/remotes/{}/*", self.name);
        let fetch = [
            "fetch",
            "--quiet",
            "--prune",
            "--no-tags",
            "--no-recurse-submodules",
            "--",
            &self.name,
            &heads,
        ];
        self.call(&fetch, |_| false)?;
        let tracking = |branch: &str| format!("refs/remotes/{}/{branch}", self.name);
        if let Some(commit) = self.git.commit_of(&tracking(&branch))? {
            return Ok(Some(commit));
        }
        // Machines differ in what they call a first branch. With one each, clones would never meet.
        let other = match branch.as_str() {
            "main" => "master",
            "master" => "main",
            _ => return Ok(None),
        };
        if self.git.ask(&["cat-file", "-e", &format!("{}:{QUEUE}", tracking(other))])?.is_none() {
            return Ok(None);
        }
        self.branch.replace(Some(other.into()));
        self.git.commit_of(&tracking(other))
    }

    pub fn push(&self) -> Result<Pushed> {
        let update = format!("HEAD:refs/heads/{}", self.branch()?);
        let push =
            ["push", "--porcelain", "--no-signed", "--no-follow-tags", "--", &self.name, &update];
        let output =
            self.call(&push, |output| output.stdout.lines().any(|line| line.starts_with('!')))?;
        Ok(if output.success {
            Pushed::Yes
        } else {
            Pushed::Rejected(self.git.failure(&push, output.complaint()))
        })
    }

    fn branch(&self) -> Result<String> {
        self.branch
            .borrow()
            .clone()
            .ok_or_else(|| self.git.failure(&["fetch"], "HEAD is on no branch"))
    }

    fn call(&self, args: &[&str], is_an_answer: impl Fn(&Output) -> bool) -> Result<Output> {
        let start = Instant::now();
        let result = self.git.within(self.limit).attempt(args).and_then(|output| {
            if output.success || is_an_answer(&output) {
                Ok(output)
            } else {
                Err(self.git.failure(args, output.complaint()))
            }
        });
        let _ = match &result {
            Err(error) if start.elapsed() >= SLOW.min(self.limit) => {
                fs::write(&self.trouble, error.message())
            }
            _ => fs::remove_file(&self.trouble),
        };
        result.map_err(|error| unreachable(error.message()))
    }
}

fn unreachable(cause: &str) -> Error {
    REMOTE_UNREACHABLE
        .error(cause)
        .hint("Every change is kept here. Run `taskrig sync` when the remote is back.")
}
