//! Calls to the `git` program, so that the user's credentials and config apply. It never gets to
//! ask a question, and never runs without a time limit. Knows nothing of tasks.

pub mod checkout;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::os;

crate::codes! {
    GIT_FAILED = "git_failed", Environment;
}

/// For a command that uses no network. It allows for a slow hook or a large checkout.
const LOCAL_LIMIT: Duration = Duration::from_secs(120);

/// Inside a git hook these point at the user's repository, whatever folder a command runs in.
#[rustfmt::skip]
const REPOSITORY_VARIABLES: [&str; 9] = [
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GIT_PREFIX", "GIT_LITERAL_PATHSPECS",
];

const NO_QUESTIONS: [(&str, &str); 5] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("GIT_EDITOR", "true"),
    ("LC_ALL", "C"),
];

/// git at the top folder of one checkout.
#[derive(Clone)]
pub struct Git {
    top: PathBuf,
    limit: Duration,
}

pub struct Output {
    pub success: bool,
    pub stdout: String,
    pub stderr: String,
    /// `stdout` as it was written.
    bytes: Vec<u8>,
}

impl Git {
    pub fn at(top: &Path) -> Self {
        Self { top: top.to_owned(), limit: LOCAL_LIMIT }
    }

    pub fn within(&self, limit: Duration) -> Self {
        Self { limit, ..self.clone() }
    }

    /// The output of a command that must succeed, without its last line break.
    pub fn run<A: AsRef<OsStr>>(&self, args: &[A]) -> Result<String> {
        let output = self.attempt(args)?;
        if output.success { Ok(output.stdout) } else { Err(self.failure(args, output.complaint())) }
    }

    /// Like [`Self::run`], for file names, which need not be UTF-8.
    pub fn bytes<A: AsRef<OsStr>>(&self, args: &[A]) -> Result<Vec<u8>> {
        let output = self.attempt(args)?;
        if output.success { Ok(output.bytes) } else { Err(self.failure(args, output.complaint())) }
    }

    /// `None` if the command says no.
    pub fn ask<A: AsRef<OsStr>>(&self, args: &[A]) -> Result<Option<String>> {
        self.attempt(args).map(|output| output.success.then_some(output.stdout))
    }

    /// The commit that `name` stands for.
    pub fn commit_of(&self, name: &str) -> Result<Option<String>> {
        self.ask(&["rev-parse", "--quiet", "--verify", &format!("{name}^{{commit}}")])
    }

    /// `None` if HEAD is detached.
    pub fn branch(&self) -> Result<Option<String>> {
        let head = self.ask(&["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(head.and_then(|head| Some(head.strip_prefix("refs/heads/")?.to_owned())))
    }

    /// The files that differ from HEAD or are untracked, as paths from the top.
    pub fn changed_paths(&self) -> Result<Vec<String>> {
        let status = ["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames"];
        let entries = self.run(
            &[&["--no-optional-locks"], &status[..], &["--ignore-submodules=none"]].concat(),
        )?;
        Ok(entries.split('\0').filter_map(|entry| entry.get(3..)).map(str::to_owned).collect())
    }

    /// An error only if git could not be run, or ran out of time.
    pub fn attempt<A: AsRef<OsStr>>(&self, args: &[A]) -> Result<Output> {
        self.spawn_and_wait(args).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound if self.top.is_dir() => {
                self.failure(args, "git is not on the PATH").hint("Install git.")
            }
            _ => self.failure(args, cause),
        })
    }

    fn spawn_and_wait<A: AsRef<OsStr>>(&self, args: &[A]) -> io::Result<Output> {
        // Files, not pipes: a helper that git leaves running would hold a pipe open.
        let (mut stdout, mut stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut command = Command::new("git");
        command.args(args).current_dir(&self.top).envs(NO_QUESTIONS);
        command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        // If this repository is damaged, git must not climb to one that encloses it.
        command.env("GIT_CEILING_DIRECTORIES", self.top.parent().unwrap_or(&self.top));
        os::detach(&mut command);
        let (mut child, start) = (command.spawn()?, Instant::now());
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            let waited = start.elapsed();
            if waited > self.limit {
                os::kill_detached(&mut child);
                return Err(io::Error::other(format!("no answer within {:?}", self.limit)));
            }
            std::thread::sleep(
                (waited / 16).clamp(Duration::from_micros(200), Duration::from_millis(50)),
            );
        };
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end_matches('\n').to_owned();
        let bytes = content(&mut stdout)?;
        Ok(Output {
            success: status.success(),
            stdout: text(&bytes),
            stderr: text(&content(&mut stderr)?),
            bytes,
        })
    }

    pub fn failure<A: AsRef<OsStr>>(&self, args: &[A], cause: impl std::fmt::Display) -> Error {
        let mut words = args.iter().map(|arg| arg.as_ref().to_string_lossy());
        let verb =
            words.find(|word| !word.starts_with('-') && !word.contains('=')).unwrap_or_default();
        GIT_FAILED.error(format!("git {verb} failed in {}: {cause}", self.top.display()))
    }
}

impl Output {
    /// What git said was wrong, on one line and without its advice.
    pub fn complaint(&self) -> String {
        let lines = self.stderr.lines().chain(self.stdout.lines()).map(str::trim);
        let said = lines.filter(|line| !line.is_empty() && !line.starts_with("hint:")).take(4);
        crate::text::shorten(&said.collect::<Vec<_>>().join(" "), 500).into_owned()
    }
}

fn content(file: &mut File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
    Ok(bytes)
}
