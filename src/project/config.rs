//! `.mcp-tasks.edn`: its keys, their defaults, and what is wrong with a bad one.

use std::path::Path;
use std::time::Duration;

use clojure_reader::edn::Edn;

use super::edn::{Fault, read_map};
use super::read_text;
use crate::error::{Error, Result};

crate::codes! {
    INVALID_CONFIG = "invalid_config", Environment;
}

pub const FILE: &str = ".mcp-tasks.edn";
const MAX_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Config {
    /// `None` leaves it to whether the tasks folder is a repository.
    pub use_git: Option<bool>,
    /// `None` follows git mode.
    pub git_sync: Option<bool>,
    pub git_push: bool,
    pub git_timeout: Duration,
    pub branches: bool,
    pub worktrees: bool,
    pub prefix_worktrees: bool,
    pub tasks_dir: Option<String>,
    pub base_branch: Option<String>,
    /// `None` is all of them.
    pub title_words: Option<usize>,
    pub lock_timeout: Duration,
    pub lock_poll: Duration,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            use_git: None,
            git_sync: None,
            git_push: false,
            git_timeout: Duration::from_secs(10),
            branches: false,
            worktrees: false,
            prefix_worktrees: true,
            tasks_dir: None,
            base_branch: None,
            title_words: None,
            lock_timeout: Duration::from_secs(30),
            lock_poll: Duration::from_millis(100),
        }
    }
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_text(path, MAX_BYTES)?.unwrap_or_default();
        Self::parse(&text).map_err(|error| error.hint(format!("Correct {}.", path.display())))
    }

    fn parse(text: &str) -> Result<Self> {
        let map = read_map(text).map_err(|Fault { what, line, column }| {
            let place = format!("line {line}, column {column}");
            INVALID_CONFIG.error(format!("Malformed EDN in {FILE}: {what} at {place}"))
        })?;
        let mut config = Self::default();
        for (key, value) in &map.unwrap_or_default() {
            let Edn::Key(key) = key else { continue };
            let entry = Entry { key, value };
            match key.as_ref() {
                "use-git?" => config.use_git = Some(entry.boolean()?),
                "enable-git-sync?" => config.git_sync = Some(entry.boolean()?),
                "git-push?" => config.git_push = entry.boolean()?,
                "git-timeout-ms" => config.git_timeout = entry.milliseconds()?,
                "branch-management?" => config.branches = entry.boolean()?,
                "worktree-management?" => config.worktrees = entry.boolean()?,
                "worktree-prefix" => config.prefix_worktrees = entry.prefix()?,
                "tasks-dir" => config.tasks_dir = Some(entry.text()?),
                "base-branch" => config.base_branch = Some(entry.text()?),
                "branch-title-words" if *value == Edn::Nil => config.title_words = None,
                "branch-title-words" => config.title_words = Some(entry.positive()? as usize),
                "lock-timeout-ms" => config.lock_timeout = entry.milliseconds()?,
                "lock-poll-interval-ms" => config.lock_poll = entry.milliseconds()?,
                _ => {}
            }
        }
        config.branches |= config.worktrees;
        Ok(config)
    }
}

struct Entry<'a> {
    key: &'a str,
    value: &'a Edn<'a>,
}

impl Entry<'_> {
    fn must_be(&self, what: &str) -> Error {
        let Self { key, value } = self;
        INVALID_CONFIG.error(format!("Invalid config: :{key} must be {what}, not {value}"))
    }

    fn boolean(&self) -> Result<bool> {
        let Edn::Bool(value) = self.value else { return Err(self.must_be("a boolean")) };
        Ok(*value)
    }

    fn text(&self) -> Result<String> {
        match self.value {
            Edn::Str(text) if !text.trim().is_empty() => Ok(text.to_string()),
            _ => Err(self.must_be("a string that is not empty")),
        }
    }

    fn positive(&self) -> Result<u64> {
        match self.value {
            Edn::Int(number @ 1..) => Ok(*number as u64),
            _ => Err(self.must_be("a positive integer")),
        }
    }

    fn milliseconds(&self) -> Result<Duration> {
        self.positive().map(Duration::from_millis)
    }

    fn prefix(&self) -> Result<bool> {
        match self.value {
            Edn::Key(word) if word == "project-name" => Ok(true),
            Edn::Key(word) if word == "none" => Ok(false),
            _ => Err(self.must_be(":project-name or :none")),
        }
    }
}
