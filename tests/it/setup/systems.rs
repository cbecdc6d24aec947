//! VS Code's rules for Windows and macOS. Planning starts nothing, so they can be checked anywhere.

use serde_json::{Value, json};
use taskrig::error::Result;
use taskrig::plan::{Host, Planner, Process};
use taskrig::tasks_json::{Catalog, Os};

use crate::harness::Scratch;

/// The process of the project's first task, on a system with this environment.
fn plan_in(scratch: &Scratch, os: Os, env: &[(&str, &str)], given: Value) -> Result<Process> {
    let catalog = Catalog::load(&scratch.root, &scratch.root, os, None);
    let host =
        Host::new(os, None, env.iter().map(|(name, value)| ((*name).into(), (*value).into())));
    let plan =
        Planner::new(&catalog, &host).plan(&catalog.definitions[0], given.as_object().unwrap())?;
    Ok(plan.root().process.clone().unwrap())
}

fn project(mut task: Value, settings: Value) -> Scratch {
    task["label"] = "t".into();
    task.as_object_mut().unwrap().entry("type").or_insert("shell".into());
    let scratch =
        Scratch::new(json!({"tasks": [task], "inputs": [{"id": "x", "type": "promptString"}]}));
    scratch.write(".vscode/settings.json", settings.to_string());
    scratch
}

fn argv(process: &Process) -> Vec<&str> {
    [&process.program].into_iter().chain(&process.args).map(String::as_str).collect()
}

/// The command line that Windows is given, when the default terminal is `profile`.
fn windows_line(profile: &str, task: Value) -> String {
    let scratch = project(task, json!({"terminal.integrated.defaultProfile.windows": profile}));
    let process = plan_in(&scratch, Os::Windows, &[], json!({})).unwrap();
    assert!(process.verbatim_args, "the shell reads its line itself");
    argv(&process).join(" ")
}

fn quoted(value: &str, quoting: &str) -> Value {
    json!({"value": value, "quoting": quoting})
}

#[test]
fn powershell_is_the_default_and_has_its_own_quotes() {
    for (task, line) in [
        (json!({"command": "dir 'a b' | sort"}), "dir 'a b' | sort"),
        (json!({"command": "cl", "args": ["/c", r"my src\a.c"]}), r"cl /c 'my src\a.c'"),
        (
            json!({"command": r"C:\Program Files\x.exe", "args": ["a"]}),
            r"& 'C:\Program Files\x.exe' a",
        ),
        (json!({"command": "x", "args": ["\"a b\""]}), "x \"a b\""),
        (
            json!({"command": "x", "args": [quoted("$a b", "weak"), quoted("$a", "strong")]}),
            "x \"$a b\" '$a'",
        ),
        (json!({"command": "x", "args": [quoted("a (b) 'c'", "escape")]}), "x a` `(b`)` `'c`'"),
    ] {
        assert_eq!(windows_line("", task), format!("powershell.exe -Command {line}"));
    }
}

#[test]
fn cmd_has_double_quotes_only_and_strips_the_outer_pair() {
    for (task, line) in [
        (json!({"command": "echo %CD% && dir"}), "echo %CD% && dir"),
        (json!({"command": "x", "args": ["a b", "c"]}), "x \"a b\" c"),
        (json!({"command": r"C:\my tools\x", "args": ["a"]}), r#""C:\my tools\x" a"#),
        (json!({"command": r"C:\my tools\x", "args": ["a b"]}), r#"""C:\my tools\x" "a b"""#),
        (
            json!({"command": "x", "args": [quoted("a b", "weak"), quoted("c d", "escape")]}),
            "x a b c d",
        ),
    ] {
        assert_eq!(windows_line("Command Prompt", task), format!("cmd.exe /d /c {line}"));
    }
}

#[test]
fn a_shell_that_the_task_names_gets_only_the_tasks_flags() {
    let shell = json!({"executable": "pwsh.exe", "args": ["-NoProfile", "-Command"]});
    let task =
        json!({"command": "my tool", "args": ["a"], "windows": {"options": {"shell": shell}}});
    assert_eq!(windows_line("Command Prompt", task), "pwsh.exe -NoProfile -Command & 'my tool' a");
}

#[test]
fn git_bash_gets_an_argv_and_posix_quotes() {
    let settings = json!({"terminal.integrated.defaultProfile.windows": "Git Bash"});
    let scratch = project(json!({"command": "x", "args": ["a b", "${input:x}"]}), settings);
    let process =
        plan_in(&scratch, Os::Windows, &[("PROGRAMFILES", r"C:\P F")], json!({"x": "$(y)"}))
            .unwrap();
    assert_eq!(argv(&process), [r"C:\P F\Git\bin\bash.exe", "-c", "x 'a b' '$(y)'"]);
    assert!(!process.verbatim_args);
}

#[test]
fn a_callers_text_reaches_powershell_cmd_and_batch_files_only_if_plain() {
    let cmd = json!({"terminal.integrated.defaultProfile.windows": "Command Prompt"});
    for scratch in [
        project(json!({"command": "x ${input:x}"}), json!({})),
        project(json!({"command": "x ${input:x}"}), cmd),
        project(
            json!({"type": "process", "command": "npm.cmd", "args": ["${input:x}"]}),
            json!({}),
        ),
        project(
            json!({"type": "process", "command": r".\Build.BAT", "args": ["${input:x}"]}),
            json!({}),
        ),
    ] {
        let plan = |text: &str| plan_in(&scratch, Os::Windows, &[], json!({"x": text}));
        assert!(plan(r"C:\src\a.c").unwrap().args.last().unwrap().ends_with(r"C:\src\a.c"));
        for text in [
            "a&b", "%PATH%", "$env:X", "a\"b", "a^b", "a`b", "a;b", "a\nb", "a’b", "–x", "-x",
            "@x", "a,",
        ] {
            assert_eq!(plan(text).unwrap_err().code().name, "unsafe_input", "{text}");
        }
    }
}

#[test]
fn a_program_gets_any_text_as_one_argument() {
    let scratch =
        project(json!({"type": "process", "command": "x.exe", "args": ["${input:x}"]}), json!({}));
    let process = plan_in(&scratch, Os::Windows, &[], json!({"x": "a \"b\" & %c%"})).unwrap();
    assert_eq!((argv(&process), process.verbatim_args), (vec!["x.exe", "a \"b\" & %c%"], false));
}

#[test]
fn a_node_tool_is_its_cmd_shim_on_windows() {
    let scratch =
        project(json!({"type": "typescript", "tsconfig": "web\\tsconfig.json"}), json!({}));
    scratch.write("node_modules/.bin/tsc", "");
    scratch.write("node_modules/.bin/tsc.cmd", "");
    for (os, name) in [(Os::Windows, "tsc.cmd"), (Os::MacOs, "tsc")] {
        let line = format!(
            "{0}/node_modules/.bin/{name} -p {0}/web/tsconfig.json",
            scratch.root.display()
        );
        assert_eq!(plan_in(&scratch, os, &[], json!({})).unwrap().args.last(), Some(&line));
    }
}

#[test]
fn each_system_has_its_block_its_separator_and_its_environment() {
    let task = json!({"type": "process", "command": "plain", "args": ["a${/}b${pathSeparator}c", "${env:Path}"],
        "windows": {"command": "win"}, "osx": {"command": "mac"}});
    let settings = json!({"terminal.integrated.env.windows": {"ON": "w"}, "terminal.integrated.env.osx": {"ON": "m"}});
    let scratch = project(task, settings);
    for (os, expected, on) in
        [(Os::Windows, ["win", r"a\b\c", "p"], "w"), (Os::MacOs, ["mac", "a/b/c", ""], "m")]
    {
        let process = plan_in(&scratch, os, &[("PATH", "p")], json!({})).unwrap();
        assert_eq!(argv(&process), expected);
        assert_eq!(process.env.last(), Some(&("ON".into(), Some(on.into()))));
    }
}

#[test]
fn the_token_is_hidden_in_any_case_on_windows() {
    let scratch = project(
        json!({"type": "process", "command": "x", "args": ["${env:taskrig_token}"]}),
        json!({}),
    );
    let process =
        plan_in(&scratch, Os::Windows, &[("Taskrig_Token", "secret")], json!({})).unwrap();
    assert_eq!(
        (argv(&process), &process.env[..]),
        (vec!["x", ""], &[("TASKRIG_TOKEN".into(), None)][..])
    );
}

#[test]
fn macos_runs_a_login_shell() {
    let scratch = project(json!({"command": "x", "args": ["a b"]}), json!({}));
    let on_macos = |env| plan_in(&scratch, Os::MacOs, env, json!({})).unwrap();
    assert_eq!(argv(&on_macos(&[])), ["/bin/zsh", "-l", "-c", "x 'a b'"]);
    assert_eq!(
        argv(&on_macos(&[("SHELL", "/opt/bin/bash")])),
        ["/opt/bin/bash", "-l", "-c", "x 'a b'"]
    );
}
