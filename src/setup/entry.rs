//! The entry that starts the server: a new one, or the user's own with only what is wrong mended.

use std::env;
use std::path::Path;

use serde_json::{Value, json};

use super::clients::{Client, File, Root, WORKSPACE_FOLDER};
use crate::error::{Error, Result};
use crate::tasks_json::json::{self, Object};

pub const PROGRAM: &str = "taskrig";
const SERVE: &str = "serve";
const ROOT: &[&str] = &["--project-root", "-p"];
const TOOLSETS: &[&str] = &["--toolsets"];
const ALL_TASKS: &str = "--all-tasks";

/// The flags of `serve` that decide which tools a client sees.
#[derive(Clone, Debug, Default)]
pub struct Offer {
    /// A list with commas.
    pub toolsets: Option<String>,
    pub all_tasks: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub fields: Object,
}

impl Entry {
    /// `None` if it starts something else than our server, or connects to one.
    pub fn recognize(value: &Value) -> Option<Self> {
        let entry = Self { fields: value.as_object()?.clone() };
        let has_words = value.get("args").is_none_or(|args| {
            args.as_array().is_some_and(|args| args.iter().all(Value::is_string))
        });
        let args = entry.args();
        let serves = args.iter().any(|arg| arg == SERVE);
        let is_bare = args.is_empty() && entry.wrapper().is_none();
        (has_words && value["command"].is_string() && (serves || is_bare)).then_some(entry)
    }

    /// The program that starts ours, such as `docker` or `mise`.
    pub fn wrapper(&self) -> Option<&str> {
        let command = json::string(&self.fields, "command")?;
        (!is_our_program(command) && own_path().ok().as_deref() != Some(command)).then_some(command)
    }

    /// Makes it serve the project at `root`. Keeps what the user added, such as flags or `env`.
    pub fn mend(&mut self, client: &Client, root: &Path, offer: &Offer) -> Result<()> {
        // Behind a wrapper the server may run in a container, where our paths mean nothing.
        if self.wrapper().is_none() {
            self.aim(client, root)?;
        }
        let mut args = self.args();
        if let Some(toolsets) = &offer.toolsets {
            set_flag(&mut args, TOOLSETS, Some(toolsets));
        }
        if offer.all_tasks && !self.offer().all_tasks {
            args.push(ALL_TASKS.into());
        }
        self.fields.insert("args".into(), args.into());
        Ok(())
    }

    fn aim(&mut self, client: &Client, root: &Path) -> Result<()> {
        if client.is_typed && self.fields.is_empty() {
            self.fields.insert("type".into(), "stdio".into());
        }
        // A path in a container's entry is not a path on this machine.
        let is_local_path =
            |text: &str| client.file != File::DevContainer && Path::new(text).is_absolute();
        let command = json::string(&self.fields, "command").unwrap_or(PROGRAM);
        let is_gone = is_local_path(command) && !Path::new(command).exists();
        let command = match client.root {
            Root::Absolute if is_gone || command == PROGRAM => own_path()?,
            _ if is_gone => PROGRAM.to_owned(),
            _ => command.to_owned(),
        };
        self.fields.insert("command".into(), command.into());

        let mut args = self.args();
        if args.is_empty() {
            args.push(SERVE.into());
        }
        let named = self.project_root();
        // As in an entry that was copied from another client's file.
        let is_astray = named.as_deref().is_some_and(|named| match client.root {
            Root::Variable(_) if Path::new(named) == "." => !self.fields.contains_key("cwd"),
            Root::Found if named == WORKSPACE_FOLDER => true,
            _ => is_local_path(named) && !dunce::canonicalize(named).is_ok_and(|real| real == root),
        });
        match client.root {
            Root::Absolute => set_flag(&mut args, ROOT, Some(&unicode(root)?)),
            Root::Variable(variable) if named.is_none() || is_astray => {
                set_flag(&mut args, ROOT, Some(variable));
            }
            Root::Found if is_astray => set_flag(&mut args, ROOT, None),
            _ => {}
        }
        self.fields.insert("args".into(), args.into());

        let (name, value) = match client.root {
            Root::Absolute => ("PATH", search_path()),
            Root::Hint(variable) if named.is_none() => ("WORKSPACE_FOLDER_PATHS", variable.into()),
            _ => return Ok(()),
        };
        if let Value::Object(env) = self.fields.entry("env").or_insert(json!({})) {
            env.entry(name).or_insert(value.into());
        }
        Ok(())
    }

    pub fn offer(&self) -> Offer {
        let args = self.args();
        let inherited = || self.fields.get("env")?["TASKRIG_TOOLSETS"].as_str().map(str::to_owned);
        Offer {
            toolsets: find_flag(&args, TOOLSETS).map(|(_, value)| value).or_else(inherited),
            all_tasks: args.iter().any(|arg| arg == ALL_TASKS),
        }
    }

    pub fn project_root(&self) -> Option<String> {
        find_flag(&self.args(), ROOT).map(|(_, value)| value)
    }

    fn args(&self) -> Vec<String> {
        self.fields.get("args").map(json::strings).unwrap_or_default()
    }
}

/// By a path of either system, with or without `.exe` or a version.
fn is_our_program(command: &str) -> bool {
    let name = command.rsplit(['/', '\\']).next().unwrap_or_default();
    name.strip_prefix(PROGRAM).is_some_and(|rest| {
        matches!(rest, "" | ".exe")
            || rest.trim_start_matches(['-', 'v']).starts_with(char::is_numeric)
    })
}

/// The arguments that a flag and its value take up, and the value.
fn find_flag(args: &[String], names: &[&str]) -> Option<(std::ops::Range<usize>, String)> {
    // Before our own name stand a wrapper's flags, as in `docker run -p 80 image taskrig serve`.
    let serve = args.iter().position(|arg| arg == SERVE).unwrap_or_default();
    // A flag's value, such as the folder `/src/taskrig`, is not our name.
    let is_us = |at: &usize| {
        is_our_program(&args[*at])
            && !args[..*at].last().is_some_and(|flag| names.contains(&&**flag))
    };
    let start = (0..serve).rfind(is_us).map_or(0, |at| at + 1);
    args.iter().enumerate().skip(start).find_map(|(at, arg)| match arg.split_once('=') {
        Some((name, value)) => names.contains(&name).then(|| (at..at + 1, value.to_owned())),
        None => Some((at..at + 2, args.get(at + 1).filter(|_| names.contains(&&**arg))?.clone())),
    })
}

fn set_flag(args: &mut Vec<String>, names: &[&str], value: Option<&str>) {
    let (place, old) = find_flag(args, names).unwrap_or((args.len()..args.len(), String::new()));
    if value != Some(&old) {
        args.splice(
            place,
            value.into_iter().flat_map(|value| [names[0], value]).map(str::to_owned),
        );
    }
}

/// The name on the PATH, if that is us: a package manager's link outlives the version behind it.
fn own_path() -> Result<String> {
    let real = env::current_exe().and_then(dunce::canonicalize);
    let real = real.map_err(|e| Error::io("find", PROGRAM.as_ref(), e))?;
    let is_us = |found: &std::path::PathBuf| {
        found.is_absolute() && dunce::canonicalize(found).is_ok_and(|found| found == real)
    };
    unicode(&which::which(PROGRAM).ok().filter(is_us).unwrap_or(real))
}

/// Our PATH, less repeats and what depends on the working folder.
fn search_path() -> String {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders: indexmap::IndexSet<_> =
        env::split_paths(&path).filter(|f| f.is_absolute()).collect();
    env::join_paths(folders).unwrap_or(path).to_string_lossy().into_owned()
}

fn unicode(path: &Path) -> Result<String> {
    let text = path.to_str().map(str::to_owned);
    text.ok_or_else(|| Error::io("write the path", path, "a config file can hold only Unicode"))
}
