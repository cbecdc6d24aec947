//! What planning may know of the machine.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::literal::program_name;
use crate::tasks_json::Os;

const INPUT_PREFIX: &str = "TASKRIG_INPUT_";

#[derive(Clone, Debug)]
pub struct Host {
    pub os: Os,
    pub home: Option<PathBuf>,
    env: HashMap<String, String>,
    /// The variables that tasks don't inherit.
    private: BTreeMap<String, String>,
    shell: OnceLock<String>,
}

impl Host {
    pub fn current() -> Self {
        let text = |text: std::ffi::OsString| {
            text.into_string().unwrap_or_else(|raw| raw.to_string_lossy().into())
        };
        let env = std::env::vars_os().map(|(name, value)| (text(name), text(value)));
        Self::new(Os::current(), etcetera::home_dir().ok(), env)
    }

    pub fn new(
        os: Os,
        home: Option<PathBuf>,
        env: impl IntoIterator<Item = (String, String)>,
    ) -> Self {
        let key = |name: String| if os == Os::Windows { name.to_uppercase() } else { name };
        let all = env.into_iter().map(|(name, value)| (key(name), value));
        let (private, env): (Vec<_>, _) = all.partition(|(name, _)| is_private(name));
        let (private, env) = (BTreeMap::from_iter(private), HashMap::from_iter(env));
        Self { os, home, env, private, shell: OnceLock::new() }
    }

    /// The user's shell. A container is often given the `SHELL` of its host, which it doesn't have.
    pub(super) fn shell(&self) -> &str {
        let is_usable = |shell: &&str| {
            let is_missing = || {
                self.os == Os::current() && shell.starts_with('/') && !Path::new(shell).is_file()
            };
            !matches!(program_name(shell).as_str(), "" | "false" | "nologin") && !is_missing()
        };
        self.shell.get_or_init(|| {
            let (named, usual) = match self.os {
                Os::Windows => (None, "powershell.exe"),
                Os::MacOs => (self.variable("SHELL"), "/bin/zsh"),
                Os::Linux => (self.variable("SHELL"), "/bin/bash"),
            };
            named.into_iter().chain([usual]).find(is_usable).unwrap_or("/bin/sh").to_owned()
        })
    }

    /// A variable of our environment that tasks may see.
    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        let name = if self.os == Os::Windows { &name.to_uppercase() } else { name };
        self.env.get(name).map(String::as_str)
    }

    pub(super) fn private_variables(&self) -> impl Iterator<Item = &String> {
        self.private.keys()
    }

    /// The answer that whoever started us gave to the input `id`.
    pub(super) fn preset_input(&self, id: &str) -> Option<&str> {
        if self.private.is_empty() {
            return None;
        }
        let upper = id.to_uppercase();
        let spellings = [upper.replace(|c: char| !c.is_alphanumeric(), "_"), upper, id.to_owned()];
        spellings
            .iter()
            .find_map(|id| self.private.get(&format!("{INPUT_PREFIX}{id}")))
            .map(String::as_str)
    }
}

fn is_private(name: &str) -> bool {
    name == "TASKRIG_TOKEN" || name.starts_with(INPUT_PREFIX)
}
