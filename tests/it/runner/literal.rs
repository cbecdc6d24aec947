//! A caller's text stays text.

use serde_json::json;

use super::*;
use crate::harness::*;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Prints each argument in angle brackets, where `@` in a case's result stands for the value.
const SHOW: &str = "#!/bin/sh\nfor word; do printf '<%s>' \"$word\"; done\n";

/// A line with `@` for the input, and what `show` must print. Any text must get through these.
const OPEN: &[(&str, &str)] = &[
    ("./show @", "<@>"),
    ("./show a@b --x=@", "<a@b><--x=@>"),
    ("./show \"@\" \"a @ b\"", "<@><a @ b>"),
    ("./show '@' 'a @ b'", "<@><a @ b>"),
    ("./show @@ \"it's @\" 'say \"@\"'", "<@@><it's @><say \"@\">"),
    ("./show \\\"@\\' \"\\\"@\"", "<\"@'><\"@>"),
    ("./show $@ \"$@\" '$@'", "<$@><$@><$@>"),
    ("./show x\\@ \"x\\@\" 'x\\@'", "<x@><x\\@><x\\@>"),
    ("V=v; ./show $V@ \"$V@\" \"${V}@\"", "<v@><v@><v@>"),
    ("./show x~@", "<x~@>"),
    ("./show @>out; cat out", "<@>"),
    ("V=@; ./show \"$V\"", "<@>"),
    ("export V=@; sh -c './show \"$V\"'", "<@>"),
    ("./show \"$(./show @)\" \"$(./show \"a @\")\"", "<<@>><<a @>>"),
    ("# it's a comment\n./show @ # isn't it", "<@>"),
    ("./show `echo a` $(echo ')') $((1 + 2)) @", "<a><)><3><@>"),
    ("if true; then (./show @); fi | cat", "<@>"),
    ("case x in x) ./show @;; esac", "<@>"),
    ("for word in @; do ./show \"$word\"; done", "<@>"),
    ("f() { local v=\"$1\"; ./show \"$v\"; }; f @", "<@>"),
    ("./show ./cmd tests/ssh -p ssh @", "<./cmd><tests/ssh><-p><ssh><@>"),
    ("env ./show tests/local watch @", "<tests/local><watch><@>"),
    ("set -e; eval true $NONE; ./show $(( $(echo 2) - 1 )) @", "<1><@>"),
    ("cat <<-'A' - <<B\n\tit's\n\tA\n\"\nB\n./show @", "\"\n<@>"),
    ("V=@; cat <<END\n<$V>\nEND", "<@>\n"),
    ("CC=./show; $CC -c @", "<-c><@>"),
    ("printf '<%s>' @", "<@>"),
    ("eval \"$(echo true)\" && ./show @", "<@>"),
    ("sh -c './show \"$1\"' sh @", "<@>"),
    ("sh ./show -c @", "<-c><@>"),
    ("./show eval watch make @", "<eval><watch><make><@>"),
    ("./show [x@] [a b]", "<[x@]><[a><b]>"),
    ("[ x@ = x@ -a 1 -eq 1 ] && ./show @", "<@>"),
    ("SUDO=; $SUDO ./show @", "<@>"),
    ("trap 'echo \"$V\" >/dev/null' EXIT; V=@; ./show \"$V\"", "<@>"),
    ("echo ssh python -c @ >/dev/null; ./show @", "<@>"),
    ("[ @ = @ ] && ./show \\\n@", "<@>"),
];

/// These parse the value again, so it may be refused.
const GUARDED: &[(&str, &str)] = &[
    ("sh -c './show x@'", "<x@>"),
    ("/bin/bash -euo pipefail -c \"./show 'x@'\"", "<x@>"),
    ("env A=1 sh -ec ./show\\ x@", "<x@>"),
    ("S=sh; $S -c './show x@'", "<x@>"),
    ("eval ./show x@", "<x@>"),
    ("e\"v\"al \"./show x@\"", "<x@>"),
    ("V=x@; eval ./show $V", "<x@>"),
    ("f() { eval ./show $1; }; f x@", "<x@>"),
    ("for v in x@; do sh -c \"./show $v\"; done", "<x@>"),
    ("sh -c 'eval ./show $1' sh x@", "<x@>"),
    ("echo ./show x@ | sh", "<x@>"),
    ("{ echo ./show x@; } | cat |\nsh -s", "<x@>"),
    ("echo x@ | xargs ./show", "<x@>"),
    ("$(echo ./show x@)", "<x@>"),
    ("trap './show x@' EXIT", "<x@>"),
    ("./show `echo x@`", "<x@>"),
    ("./show ${NONE:-x@}", "<x@>"),
    ("./show \"$(case x in x) echo \"x@\";; esac)\"", "<x@>"),
    ("./show x # @", "<x>"),
    ("cat <<END\n<x@>\nEND", "<x@>\n"),
    ("cat <<'END'\n<x@>\nEND", "<x@>\n"),
    ("perl -e 'print q(<x@>)'", "<x@>"),
    ("awk 'BEGIN { printf \"<x@>\" }'", "<x@>"),
];

fn project(shell: &str, lines: impl Iterator<Item = &'static str>) -> Scratch {
    let options = json!({"options": {"shell": {"executable": shell, "args": ["-c"]}}});
    let task = |(index, line): (usize, &str)| {
        with(tool(&format!("t{index}"), &line.replace('@', "${input:v}")), options.clone())
    };
    let scratch = Scratch::new(
        json!({"inputs": [prompt("v")], "tasks": Vec::from_iter(lines.enumerate().map(task))}),
    );
    script(&scratch, "show", SHOW);
    scratch
}

fn hostile_text() -> impl Strategy<Value = String> {
    let attacks = [
        "$(touch pwned)",
        "`touch pwned`",
        ";touch pwned;",
        "\ntouch pwned\n",
        "a[$(touch pwned)]",
        "\nEND\n",
    ];
    let syntax = [
        "'",
        "\"",
        "\\",
        "$",
        " ",
        "\t",
        "*",
        "~",
        "#",
        "!",
        "{a,b}",
        ")",
        "|",
        "&",
        ">",
        "-",
        "1",
        "${env:HOME}",
        "\r",
        "é",
    ];
    let piece = prop_oneof![
        2 => prop::sample::select(attacks.to_vec()).prop_map(String::from),
        5 => prop::sample::select(syntax.to_vec()).prop_map(String::from),
        3 => "[a-z=,./]{1,3}",
        1 => "[^\0]",
    ];
    prop::collection::vec(piece, 0..5).prop_map(|pieces| pieces.concat())
}

fn any_text_arrives_unchanged_or_is_refused(shell: &str) {
    let cases = || OPEN.iter().chain(GUARDED);
    // The output goes to a file, since a result leaves out control characters.
    let scratch =
        project(shell, cases().map(|(line, _)| &*format!("exec >printed\n{line}").leak()));
    let client = std::cell::RefCell::new(scratch.serve(&[]));
    let config = Config {
        cases: 60,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&hostile_text(), |value| {
        for (index, (line, expected)) in cases().enumerate() {
            let result = client.borrow_mut().call(&format!("t{index}"), json!({ "v": value }));
            prop_assert!(!scratch.path("pwned").exists(), "{line} ran it");
            if result.get("error").is_some() {
                let is_plain = value.chars().all(|c| c.is_ascii_alphanumeric());
                prop_assert_eq!(&result["error"]["code"], "unsafe_input");
                prop_assert!(
                    value.starts_with('-') || index >= OPEN.len() && !is_plain,
                    "{line}: {result}"
                );
            } else {
                prop_assert_eq!(
                    scratch.read("printed"),
                    expected.replace('@', &value),
                    "{}: {}",
                    line,
                    result
                );
            }
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn in_bash() {
    any_text_arrives_unchanged_or_is_refused("bash");
}

#[test]
fn in_dash() {
    any_text_arrives_unchanged_or_is_refused("dash");
}

#[test]
fn places_that_evaluate_their_text_take_plain_characters_only() {
    let lines = [
        "echo $((@ + 1))",
        "((x = @))",
        "echo $[@]",
        "[[ @ -eq 1 ]]",
        "[[ -n a && 1 -lt @ ]]",
        "let x=@",
        "declare -i x=@",
        "a[@]=1",
        "a[ @ ]=1",
        "a=([@]=1)",
        "x=@; echo $((x))",
        "x=@; echo ${!x}",
        "x=@; echo ${PATH:x}",
        "RANDOM=@",
        "printf -v @ x",
        "printf @",
        "read @",
        "test -v @",
        "echo >&@",
        "echo $'@'",
        "echo $'\\'' @",
        "bash <<< @",
        "source <(echo @)",
        "bash <(echo @)",
        "echo @ | while read x; do eval $x; done",
        "ssh host ls @",
        "sudo -u x ssh host @",
        "python3.11 -u -c 'print(@)'",
        "node -e @",
        "node --eval=@",
        "pwsh -Command @",
        "cmd.exe /c echo @",
        "./x.bat @",
        "make A=@",
        "sed -n 's/a/@/' x",
        "docker exec c sh -c \"ls @\"",
        "find . -exec sh -c 'echo @' ';'",
        "watch ls @",
        "su -c @",
        "x=((@",
        "$SUDO eval @",
        "[[ <<E\n@",
        "x=(a; @)",
        "A=@ make",
        "$MAKE A=@",
        "perl -pe's/a/@/'",
        "python3 -uc'print(@)'",
        "sed -ne's/a/@/p'",
        "n=@; let n++",
        "n=@; [[ n -gt 1 ]]",
        "declare -i n; n=@",
        "a=@; b=$a; eval $b",
        "exit @",
        "printf %05d @",
        "echo @ | (cd . && sh)",
        "echo @ | { cd .; bash; }",
        "echo @ | python3 - a b",
        "python3 -m timeit 'len(@)'",
        "awk -W interactive '{print @}'",
        "npm exec -c 'echo @'",
        "git -c alias.x='!echo @' x",
        "git rebase --exec 'echo @' HEAD~1",
        "V=@; python3 <<END\nprint($V)\nEND",
        "vagrant ssh -c 'ls @'",
        "sh -c '$1' sh @",
        "c='sh -c'; $c @",
        "function f { eval $1; }; f @",
        "f() { echo @; }; f | sh",
        "f() { echo @; }; eval \"$(f)\"",
        "read <<< @; eval $REPLY",
        "x=@; y=x; echo $((y))",
        "x=@; trap 'eval $x' EXIT",
        "x=@; echo `eval $x`",
        "x=@; a[x]=1",
        "x=@; cat <<E\n${a[x]}\nE",
        "env x=@ sh -c 'eval $x'",
        "export -a x=@",
        "declare a[ @ ]=1",
        "echo @ | tee >(sh)",
        "echo @ | sh -c \"$(cat)\"",
        "echo @ | bash /dev/fd/0",
        "env -S 'sh -c' @",
        "c=(sh -c); ${c[*]} @",
        "set -- sh -c; $* @",
        "/bin/?ash -c @",
        "/bin/$NAME -c @",
    ];
    let scratch = project("bash", lines.into_iter());
    let mut client = scratch.serve(&[]);
    for (index, line) in lines.iter().enumerate() {
        let result = client.call(&format!("t{index}"), json!({"v": "a[$(touch pwned)]"}));
        assert_eq!(result["error"]["code"], "unsafe_input", "{line}: {result}");
    }
}

fn run(task: Value, input: Value, value: &str) -> Value {
    let scratch = Scratch::new(
        json!({"inputs": [with(prompt("v"), input)], "tasks": [with(tool("t", "./show"), task)]}),
    );
    script(&scratch, "show", SHOW);
    scratch.json(&["run", "t", "--input", &format!("v={value}")])
}

#[test]
fn arguments_keep_it_whole_under_every_quoting() {
    let value = "it's \"$(x)\" * ${workspaceFolder}";
    let quoted = |quoting| json!({"value": "a ${input:v}", "quoting": quoting});
    let args =
        json!(["${input:v}", "a ${input:v}", quoted("strong"), quoted("weak"), quoted("escape")]);
    for kind in ["shell", "process"] {
        let result = run(json!({"type": kind, "args": args}), json!({}), value);
        assert_eq!(result["stdout"], format!("<{value}>{}", format!("<a {value}>").repeat(4)));
    }
}

#[test]
fn a_process_task_can_parse_it_again_too() {
    let process =
        |command: &str, args: Value| json!({"type": "process", "command": command, "args": args});
    assert_refused(
        &run(process("sh", json!(["-c", "echo ${input:v}"])), json!({}), "a;b"),
        "unsafe_input",
        "nested shell",
    );
    assert_refused(
        &run(process("sh", json!(["-c", "ls ${input:v}"])), json!({}), "-l"),
        "unsafe_input",
        "begin with",
    );
    assert_eq!(
        run(process("sh", json!(["-c", "./show \"$1\"", "sh", "${input:v}"])), json!({}), "a;b")["stdout"],
        "<a;b>"
    );
}

#[test]
fn the_environment_carries_it_unless_the_line_evaluates_that() {
    let task = |command| json!({"command": command, "options": {"env": {"V": "${input:v}"}}});
    assert_eq!(run(task("sh -c './show \"$V\"'"), json!({}), "-a;b")["stdout"], "<-a;b>");
    assert_eq!(run(task("eval true $OTHER; ./show \"$V\""), json!({}), "a;b")["stdout"], "<a;b>");
    for command in ["eval \"echo $V\"", "make"] {
        assert_refused(&run(task(command), json!({}), "a;b"), "unsafe_input", "the variable V");
    }
}

#[test]
fn a_shell_that_is_not_modelled_takes_plain_characters_only() {
    let task = json!({"command": "echo ${input:v}", "options": {"shell": {"executable": "./show", "args": ["-c"]}}});
    assert_eq!(run(task.clone(), json!({}), "größe-1.0")["stdout"], "<-c><echo größe-1.0>");
    assert_refused(&run(task, json!({}), "a b"), "unsafe_input", "doesn't model");
}

#[test]
fn it_cannot_end_a_here_document() {
    let task = json!({"command": "cat <<END\n${input:v}\ntouch pwned\nEND"});
    assert_refused(&run(task, json!({}), "END"), "unsafe_input", "here-document");
}

#[test]
fn a_leading_dash_needs_the_authors_leave() {
    let rule =
        |rule: Value| json!({"args": ["${input:v}"], "options": {"mcp": {"inputs": {"v": rule}}}});
    for start in ["", "''", "\"\"", "$NONE", "${env:NONE}"] {
        let result =
            run(json!({"command": format!("./show {start}${{input:v}}")}), json!({}), "--all");
        assert_refused(&result, "unsafe_input", "begin with");
    }
    assert_eq!(run(json!({"args": ["a=${input:v}"]}), json!({}), "-x")["stdout"], "<a=-x>");
    assert_eq!(run(rule(json!({})), json!({"default": "-v"}), "-x y")["stdout"], "<-x y>");
    assert_eq!(run(rule(json!({"pattern": "-\\w|none"})), json!({}), "-x")["stdout"], "<-x>");
    assert_refused(
        &run(rule(json!({"pattern": "-\\w|none"})), json!({}), "-xy"),
        "invalid_argument",
        "must match",
    );
}

#[test]
fn split_gives_literal_words() {
    let task = |kind| json!({"type": kind, "args": ["a", "${input:v}", "z"], "options": {"mcp": {"inputs": {"v": {"split": true}}}}});
    for kind in ["shell", "process"] {
        assert_eq!(
            run(task(kind), json!({}), "-k 'x y' $HOME ; *")["stdout"],
            "<a><-k><x y><$HOME><;><*><z>"
        );
        assert_eq!(run(task(kind), json!({}), " ")["stdout"], "<a><z>");
        assert_refused(&run(task(kind), json!({}), "'x"), "invalid_argument", "not closed");
    }
    let assigned =
        with(task("shell"), json!({"command": "V=${input:v} sh -c './show \"$V\"'", "args": []}));
    assert_eq!(run(assigned, json!({}), "a touch pwned")["stdout"], "<a touch pwned>");
}

#[test]
fn the_projects_own_path_is_not_held_against_a_file() {
    let scratch = Scratch::empty();
    let tasks = json!({"tasks": [tool("t", "bash -c 'echo \"${file}\"'; echo ${relativeFile}")]});
    scratch.write("My Project/.vscode/tasks.json", tasks.to_string());
    std::os::unix::fs::symlink("My Project", scratch.path("link")).unwrap();
    let mut client = scratch.serve(&["-p", "My Project"]);
    assert_has(
        &client.ok("t", json!({"file": scratch.path("link/a.c")}))["stdout"],
        "/My Project/a.c\na.c\n",
    );
    assert_refused(&client.call("t", json!({"file": "a b.c"})), "unsafe_input", "nested shell");
}

#[test]
fn deeply_nested_substitutions_are_read_in_little_memory() {
    let line = format!("echo {}$a ${{input:v}}{}", "$(echo $b ".repeat(31), ")".repeat(31));
    let scratch = Scratch::new(json!({"inputs": [prompt("v")], "tasks": [tool("t", &line)]}));
    let limited = ["-c", "ulimit -d 500000; exec \"$0\" run t --input v=x", BIN];
    assert_eq!(finish(scratch.program("bash").args(limited)).ok(), "x\n");
}
