//! Each provider: what it runs, what its tasks are called, and which it detects.

use std::path::Path;

use serde_json::{Value, json};

use super::{Provider, process};
use crate::error::Result;
use crate::project::read_text;
use crate::tasks_json::json::{self, Object};
use crate::tasks_json::{Command, INVALID_TASKS_JSON, Kind, Os, Provided, Quoting, Scope, Word};

pub const PROVIDERS: &[Provider] = &[
    Provider {
        type_name: "npm",
        prefix: "npm: ",
        identity: &["script", "path"],
        implied: |_| (None, false),
        command: npm,
        detect: |name, folder| {
            let in_path = name.rsplit_once(" - ").into_iter();
            let (script, path) = in_path.chain([(name, "")]).find(|(script, path)| {
                manifest(&folder.join(path).join("package.json")).is_some_and(|package| {
                    *script == "install"
                        || package.get("scripts").is_some_and(|all| all.get(script).is_some())
                })
            })?;
            Some(json!({"script": script, "path": path}))
        },
    },
    Provider {
        type_name: "typescript",
        prefix: "tsc: ",
        identity: &["option", "tsconfig"],
        implied: |task| {
            if task.field("option") == "watch" {
                (Some("$tsc-watch"), true)
            } else {
                (Some("$tsc"), false)
            }
        },
        command: typescript,
        detect: |name, folder| {
            let (option, tsconfig) = name.split_once(" - ")?;
            (matches!(option, "build" | "watch") && folder.join(tsconfig).is_file())
                .then(|| json!({"option": option, "tsconfig": tsconfig}))
        },
    },
    Provider {
        type_name: "gulp",
        prefix: "gulp: ",
        identity: &["task"],
        implied: |_| (None, false),
        command: |task, scope| {
            Ok(shell(node_tool("gulp", &[""], scope), vec![literal(task.required("task")?)]))
        },
        detect: |name, folder| has_file(folder, "gulpfile.").then(|| json!({"task": name})),
    },
    Provider {
        type_name: "grunt",
        prefix: "grunt: ",
        identity: &["task"],
        implied: |_| (None, false),
        command: |task, scope| {
            Ok(shell(
                node_tool("grunt", &[""], scope),
                task.args_after([literal(task.required("task")?)]),
            ))
        },
        detect: |name, folder| has_file(folder, "gruntfile.").then(|| json!({"task": name})),
    },
    Provider {
        type_name: "cargo",
        prefix: "rust: cargo ",
        identity: &["command"],
        implied: |_| (Some("$rustc"), false),
        command: |task, _| task.subcommand_of("cargo"),
        detect: |name, folder| subcommand(name, folder, "cargo.toml"),
    },
    Provider {
        type_name: "cppbuild",
        prefix: "C/C++: ",
        identity: &["command"],
        implied: |task| {
            let compiler = task.field("command").rsplit(['/', '\\']).next();
            (
                Some(if matches!(compiler, Some("cl" | "cl.exe")) { "$msCompile" } else { "$gcc" }),
                false,
            )
        },
        command: |task, _| {
            Ok(Command {
                makes_output_folder: true,
                ..shell(task.required("command")?, task.args_after([]))
            })
        },
        detect: |_, _| None,
    },
    Provider {
        type_name: "func",
        prefix: "func: ",
        identity: &["command"],
        implied: |task| {
            let starts = task.field("command").split(' ').take(2).any(|word| word == "start");
            (starts.then_some("$func-watch"), starts)
        },
        command: func,
        detect: |name, _| {
            matches!(name, "extensions install" | "host start" | "start" | "pack")
                .then(|| json!({"command": name}))
        },
    },
    Provider { type_name: "dart", prefix: "dart: ", ..DART },
    Provider { type_name: "flutter", prefix: "flutter: ", ..DART },
    Provider {
        type_name: "deno",
        prefix: "deno: ",
        identity: &["command"],
        implied: |_| (Some("$deno"), false),
        command: |task, _| task.subcommand_of("deno"),
        detect: |name, folder| subcommand(name, folder, "deno.json"),
    },
    Provider {
        type_name: "go",
        prefix: "go: ",
        identity: &["command"],
        implied: |_| (Some("$go"), false),
        command: |task, _| task.subcommand_of("go"),
        detect: |name, folder| {
            let command = name.strip_suffix(" workspace").filter(|_| has_file(folder, "go.mod"))?;
            matches!(command, "build" | "test")
                .then(|| json!({"command": command, "args": ["./..."]}))
        },
    },
    Provider {
        type_name: "swift",
        prefix: "swift: ",
        identity: &["args"],
        implied: |_| (Some("$swiftc"), false),
        command: |task, _| Ok(process("swift", task.args_after([]))),
        detect: |name, folder| {
            (name == "Build All" && has_file(folder, "package.swift"))
                .then(|| json!({"args": ["build", "--build-tests"]}))
        },
    },
];

const DART: Provider = Provider {
    type_name: "",
    prefix: "",
    identity: &["command", "args"],
    implied: |task| {
        let has = |word: &str| task.args_after([]).iter().any(|arg| arg.text == word);
        // Only these two go on; `build_runner build` ends, and its exit code is wanted.
        (
            has("build_runner").then_some("$dart-build_runner"),
            has("build_runner") && (has("watch") || has("serve")),
        )
    },
    command: |task, scope| {
        let args = task.args_after([]);
        let pubspec = scope.folder.path.join(task.field("cwd")).join("pubspec.yaml");
        let is_flutter = || {
            read_text(&pubspec, json::MAX_FILE_BYTES)
                .ok()
                .flatten()
                .is_some_and(|t| t.contains("sdk: flutter"))
        };
        Ok(match task.field("command") {
            "pub" => process(
                if is_flutter() { "flutter" } else { "dart" },
                task.args_after(["pub".into()]),
            ),
            "dart" if args.first().is_some_and(|arg| arg.text == "pub") && is_flutter() => {
                process("flutter", args)
            }
            "" => process(task.provider.type_name, args),
            program => process(program, args),
        })
    },
    detect: |name, folder| {
        let (program, args) = name.split_once(' ').filter(|_| has_file(folder, "pubspec.yaml"))?;
        matches!(program, "dart" | "flutter")
            .then(|| json!({"command": program, "args": args.split(' ').collect::<Vec<_>>()}))
    },
};

fn npm(task: &Provided, scope: &Scope) -> Result<Command> {
    const LOCKFILES: [(&str, &str); 6] = [
        ("package-lock.json", "npm"),
        ("npm-shrinkwrap.json", "npm"),
        ("pnpm-lock.yaml", "pnpm"),
        ("yarn.lock", "yarn"),
        ("bun.lock", "bun"),
        ("bun.lockb", "bun"),
    ];
    let script = task.required("script")?;
    let installs = script == "install";
    let chosen =
        scope.settings.string(if installs { "npm.packageManager" } else { "npm.scriptRunner" })?;
    let runner = chosen.filter(|name| *name != "auto").unwrap_or_else(|| {
        LOCKFILES
            .iter()
            .find(|(file, _)| scope.folder.path.join(file).exists())
            .map_or("npm", |(_, runner)| runner)
    });
    let mut args = vec![Word::from(match runner {
        _ if installs => "install",
        "node" => "--run",
        _ => "run",
    })];
    if runner != "node" && scope.settings.get("npm.runSilent")? == Some(&Value::Bool(true)) {
        args.push("--silent".into());
    }
    args.extend((!installs).then(|| literal(script)));
    let mut command = shell(runner, args);
    command.options.cwd = Some(in_folder(task.field("path")));
    Ok(command)
}

fn typescript(task: &Provided, scope: &Scope) -> Result<Command> {
    let tsconfig = task.required("tsconfig")?.replace('\\', "/");
    let has_references =
        manifest(&scope.folder.path.join(&tsconfig)).is_some_and(|c| c.contains_key("references"));
    let mut args =
        vec![Word::from(if has_references { "-b" } else { "-p" }), in_folder(&tsconfig).into()];
    args.extend((task.field("option") == "watch").then(|| "--watch".into()));
    let beside = tsconfig.rsplit_once('/').map_or("", |(folder, _)| folder);
    Ok(shell(node_tool("tsc", &[beside, ""], scope), args))
}

fn func(task: &Provided, scope: &Scope) -> Result<Command> {
    let mut command = shell(
        "func",
        task.args_after(task.required("command")?.split_whitespace().map(Word::from)),
    );
    if let Some(venv) = scope.settings.string("azureFunctions.pythonVenv")? {
        // All that a virtual environment's `activate` does for a program.
        let home = format!(
            "{}/{venv}",
            in_folder(scope.settings.string("azureFunctions.projectSubpath")?.unwrap_or(""))
        );
        let programs = if scope.os == Os::Windows { "Scripts;" } else { "bin:" };
        let path = format!("{home}/{programs}${{env:PATH}}");
        command.options.env =
            Some(vec![("VIRTUAL_ENV".into(), Some(home)), ("PATH".into(), Some(path))]);
    }
    Ok(command)
}

fn shell(program: impl Into<Word>, args: Vec<Word>) -> Command {
    Command { kind: Kind::Shell, ..process(program, args) }
}

/// A name that the shell must not read as a pattern. One that holds flags keeps its variables.
fn literal(name: &str) -> Word {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_.:-/".contains(c));
    let quoting = if name.contains("--") { Quoting::Weak } else { Quoting::Strong };
    Word { text: name.into(), quoting: (!is_plain).then_some(quoting) }
}

fn in_folder(path: &str) -> String {
    match path.trim_end_matches('/') {
        path if path.starts_with("${") => path.to_owned(),
        "" => "${workspaceFolder}".into(),
        path => format!("${{workspaceFolder}}/{path}"),
    }
}

/// The copy of `name` in the first of `folders` that has it installed, or else the one on the PATH.
fn node_tool(name: &str, folders: &[&str], scope: &Scope) -> String {
    let ending = if scope.os == Os::Windows { ".cmd" } else { "" };
    let local = format!("node_modules/.bin/{name}{ending}");
    let found = folders.iter().find(|folder| scope.folder.path.join(folder).join(&local).exists());
    found.map_or_else(|| name.to_owned(), |folder| format!("{}/{local}", in_folder(folder)))
}

fn manifest(path: &Path) -> Option<Object> {
    let text = read_text(path, json::MAX_FILE_BYTES).ok()??;
    json::parse(&text, "", &Default::default(), INVALID_TASKS_JSON)
        .ok()
        .map(|document| document.root)
}

/// Whether the name of a file in `folder` starts with `start`, which is in lower case.
fn has_file(folder: &Path, start: &str) -> bool {
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    entries.any(|entry| entry.file_name().to_string_lossy().to_lowercase().starts_with(start))
}

fn subcommand(name: &str, folder: &Path, manifest: &str) -> Option<Value> {
    (name.chars().all(|c| c.is_ascii_lowercase()) && has_file(folder, manifest))
        .then(|| json!({"command": name}))
}
