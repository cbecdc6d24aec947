//! The tracker at the command line.

use super::*;
use crate::harness::finish;

/// An epic with two children, of which the second waits for the first, and a grandchild.
fn family() -> Scratch {
    let scratch = project();
    let batch = json!([
        {"title": "Epic", "description": "See TASK-2 and FACT-9.", "type": "epic"},
        {"title": "First", "description": "d", "parent": "TASK-1", "label": ["ui"], "priority": "high"},
        {"title": "Second", "description": "d", "parent": 1, "blocked_by": [2]},
        {"title": "日本語 \u{1b}[2J", "description": "d", "parent": 2},
    ]);
    // As Windows PowerShell saves it.
    let utf16 = "\u{feff}"
        .encode_utf16()
        .chain(format!("{batch:#}").encode_utf16())
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    scratch.write("../batch.json", utf16);
    scratch.cli(&["task", "add", "--from-file", "../batch.json"]).ok();
    scratch
}

#[test]
fn a_batch_is_added_whole_or_not_at_all() {
    let scratch = family();
    for (batch, expected, place) in [
        (r#"[{"title": "a"}, {"title": "b", "priority": "urgent"}]"#, "invalid_priority", "Item 2"),
        (r#"[{"title": "a"}, {"title": "b", "parent": 99}]"#, "task_not_found", "Item 2"),
        ("[{\"title\": \"a\"},\n {\"titel\": \"b\"}]", "invalid_batch_file", "line 2"),
    ] {
        scratch.write("bad.json", batch);
        let refusal = scratch.json(&["task", "add", "--from-file", "bad.json"]);
        assert_eq!(code(&refusal), expected);
        assert_has(&refusal["error"]["message"], place);
    }
    assert_eq!(ids(&scratch.json(&["task", "list"])).len(), 4);
}

#[test]
fn the_tree_and_the_board_show_the_work() {
    let scratch = family();
    let tree = "TASK-1 open Epic\n├─ TASK-2 open First\n│  └─ TASK-4 open 日本語 \\u{1b}[2J\n└─ TASK-3 blocked* Second\n";
    assert_eq!(scratch.cli(&["task", "tree", "1"]).ok(), tree);
    let tree = scratch.json(&["task", "tree", "1"]);
    assert_eq!(ids(&tree["children"]), ["TASK-2", "TASK-3"]);
    assert_eq!(ids(&tree["children"][0]["children"]), ["TASK-4"]);

    scratch.cli(&["task", "start", "4"]).ok();
    let board = scratch.cli(&["task", "board"]).ok();
    let words = |line: usize| {
        board.lines().nth(line).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
    };
    assert_eq!(words(0), "open 3 in_progress 1 blocked 0 review 0 done 0");
    assert_eq!(words(2), "TASK-2 high TASK-4 medium");
    for args in [
        &["task", "board"][..],
        &["task", "list", "-o", "wide"],
        &["task", "show", "4"],
        &["brief"],
    ] {
        assert!(!scratch.cli(args).ok().contains('\u{1b}'), "{args:?}");
    }
}

#[test]
fn lists_filter() {
    let scratch = family();
    scratch.cli(&["--actor", "bob", "task", "claim", "4"]).ok();
    scratch.cli(&["task", "assign", "1", "--to", "human:tester"]).ok();
    scratch.cli(&["task", "link", "4", "3", "--relation", "relates_to"]).ok();
    for (flags, expected) in [
        ("list", "2 4 3 1"),
        ("ls --state blocked", "3"),
        ("list --type epic", "1"),
        ("list --priority high", "2"),
        ("list --label UI", "2"),
        ("list --parent 1", "2 3"),
        ("list --blocks 2", "3"),
        ("list --blocked-by 3", "2"),
        ("list --relates-to 3", "4"),
        ("list --relates-to 4", "3"),
        ("list --claimed-by bob", "4"),
        ("list --unclaimed --limit 2", "2 3"),
        ("list --after 4", "3 1"),
        ("list --stale", ""),
        ("list --since 1h --assigned-to human:tester", "1"),
        ("list --scope global", ""),
        ("mine", "1"),
        ("ready", ""),
    ] {
        let listed =
            scratch.json(&["task"].into_iter().chain(flags.split(' ')).collect::<Vec<_>>());
        assert_eq!(ids(&listed).join(" ").replace("TASK-", ""), expected, "{flags}");
    }
    let picked = scratch.cli(&["task", "list", "-n", "1", "--fields", "id,labels", "-o", "json"]);
    assert_eq!(picked.json(), json!([{"id": "TASK-2", "labels": ["ui"]}]));
    assert_eq!(column(&scratch.json(&["task", "claims"]), "actor"), ["bob"]);
    assert_eq!(scratch.json(&["task", "show", "1"])[0]["referenced"], json!(["TASK-2", "TASK-3"]));
}

#[test]
fn errors_have_corvees_exit_codes() {
    let scratch = family();
    scratch.cli(&["--actor", "bob", "task", "claim", "4"]).ok();
    scratch.cli(&["task", "cancel", "3"]).ok();
    scratch.cli(&["fact", "add", "True"]).ok();
    for (command, expected, exit) in [
        ("task list --fields colour", "unknown_field", 2),
        ("task block 1", "comment_required", 2),
        ("task show 9", "task_not_found", 3),
        ("task done 4", "claim_conflict", 4),
        ("task done 1", "open_children", 5),
        ("task purge 1", "task_not_cancelled", 5),
        ("task purge 3", "task_has_links", 5),
        ("fact delete 1", "fact_not_retracted", 5),
    ] {
        let args: Vec<_> = command.split(' ').collect();
        assert_eq!(
            (code(&scratch.json(&args)), scratch.cli(&args).code),
            (expected, Some(exit)),
            "{command}"
        );
    }
    assert_eq!(scratch.json(&["task", "done", "4", "--force"])[0]["state"], "done");
}

#[test]
fn a_purge_erases_the_text_and_keeps_the_number_taken() {
    let scratch = project();
    scratch.write("../text", "a secret\r\nin two lines\r\n");
    let stdin = std::fs::File::open(scratch.path("../text")).unwrap();
    let added =
        finish(scratch.command(&["task", "add", "T", "--description", "-", "--json"]).stdin(stdin));
    assert_eq!(added.json()[0]["description"], "a secret\nin two lines");
    scratch.cli(&["fact", "add", "a secret"]).ok();
    for command in ["task cancel 1", "task purge 1", "fact retract 1", "fact delete 1"] {
        scratch.cli(&command.split(' ').collect::<Vec<_>>()).ok();
    }
    assert!(!scratch.cli(&["export"]).ok().contains("secret"));
    assert_eq!(code(&scratch.json(&["task", "show", "1"])), "task_not_found");
    assert_eq!(ids(&scratch.json(&["task", "add", "Next"])), ["TASK-2"]);
    assert_eq!(ids(&scratch.json(&["fact", "add", "Next"])), ["FACT-2"]);
}

#[test]
fn mine_pages_in_its_own_order() {
    let scratch = family();
    for id in ["3", "1", "2"] {
        scratch.cli(&["task", "claim", id]).ok();
    }
    assert_eq!(ids(&scratch.json(&["task", "mine", "--after", "2"])), ["TASK-1", "TASK-3"]);
}

#[test]
fn an_empty_store_is_not_exported_over_a_backup() {
    let scratch = project();
    let export = || scratch.json(&["export", "-o", "backup.json"]);
    assert_eq!([&export()["tasks"], &export()["tasks"]], [0, 0]);
    scratch.cli(&["task", "add", "Kept"]).ok();
    assert_eq!(export()["tasks"], 1);
    std::fs::remove_dir_all(scratch.path(".git/taskrig")).unwrap();
    assert_eq!(code(&export()), "invalid_argument");
    assert_eq!(scratch.json(&["import", "backup.json"])["tasks"], 1);
}

#[test]
fn every_command_and_flag_is_explained() {
    let scratch = project();
    for group in ["task", "fact"] {
        let overview = scratch.cli(&[group, "--help"]).ok();
        let listed = overview.split("Commands:\n").nth(1).unwrap().lines();
        for line in listed.take_while(|line| !line.starts_with("  help")) {
            let (command, about) = line.trim().split_once(' ').unwrap();
            let help = scratch.cli(&[group, command, "--help"]).ok();
            assert!(about.trim().starts_with(help.lines().next().unwrap()), "{help}");
            let is_bare = |line: &str| !line.trim().is_empty() && line.ends_with(' ');
            assert!(!help.lines().any(is_bare), "{help}");
        }
    }
}

#[test]
fn the_short_flags_are_corvees() {
    let scratch = family();
    scratch.write("more.json", r#"[{"title": "Batch", "state": "done"}]"#);
    for (command, field, expected) in [
        ("task add Bug -d text -t bug -p low -l a -l b -P 1", "labels", r#"["a","b"]"#),
        ("task add Far -g", "id", "TASK-GLOBAL-1"),
        ("task add -f more.json", "state", "open"),
        ("-a bob -s s1 task claim 5", "claimed_by", "bob"),
        ("task ls -c bob -t bug -p low -l a -P 1 -S open -d 1h -s local -f id", "id", "TASK-5"),
        ("task update 5 -T New -S blocked -p high -f --actor ann", "claimed_by", "ann"),
        ("task label 5 -a c -r a", "labels", r#"["b","c"]"#),
        ("task assign 5 -t cy", "assigned_to", "cy"),
        ("task link 5 6 -r relates_to", "id", "TASK-5 TASK-6"),
        ("task ls -r 6 -A cy", "id", "TASK-5"),
        ("task ls -b 2 -u", "id", "TASK-3"),
        ("task ls -B 3", "id", "TASK-2"),
        ("task ls -i 1w", "id", ""),
        ("task ready -s local -k 6 -n 1", "id", "TASK-4"),
        ("task comment 4 needle", "id", "TASK-4"),
        ("task update 2 -S cancelled -c", "id", "TASK-2 TASK-4"),
        ("task search -i needle -a", "id", "TASK-4"),
        ("task show 4 -n -d 1h", "events", "[]"),
        ("task claims -s global", "actor", ""),
        ("fact add Sky -p TASK-1", "status", "verified"),
        ("fact search -i task -v human:tester", "id", "FACT-1"),
        ("fact show 1", "referenced", r#"["TASK-1"]"#),
        ("fact unverify 1 -m doubt", "status", "unverified"),
        ("fact retract 1 -r false", "status", "retracted"),
        ("fact ls -a -S retracted -d 1h", "id", "FACT-1"),
    ] {
        let args: Vec<_> = command.split(' ').chain(["-o", "json"]).collect();
        let result = serde_json::from_str(&scratch.cli(&args).ok()).unwrap();
        assert_eq!(column(&result, field).join(" "), expected, "{command}");
    }
    assert_eq!(ids(&scratch.json(&["brief", "-s", "global"])["ready"]), ["TASK-GLOBAL-1"]);
    scratch.cli(&["export", "-s", "global", "-o", "far.json"]).ok();
    let import = ["import", "far.json", "-s", "local", "-o", "json", "--tasks-dir", "../new"];
    assert_eq!(scratch.cli(&import).json()["tasks"], 1);
    let warned = scratch.cli(&["task", "add", "-f", "more.json"]);
    assert!(warned.stderr.contains("ignored: state"), "{warned:?}");
}

#[test]
fn with_output_json_an_error_is_an_object_on_stderr() {
    for (command, expected, exit) in [
        ("task show 9 -o json", "task_not_found", 3),
        ("task show --output=json", "usage_error", 2),
        ("-p missing brief --output json", "no_project", 6),
    ] {
        let refused = project().cli(&command.split(' ').collect::<Vec<_>>());
        assert_eq!((refused.code, refused.stdout.as_str()), (Some(exit), ""));
        assert_eq!(code(&serde_json::from_str(&refused.stderr).unwrap()), expected);
    }
}

#[test]
fn doctor_counts_what_both_stores_hold() {
    let scratch = family();
    assert_eq!(scratch.json(&["doctor"])["global"], Value::Null);
    scratch.cli(&["task", "start", "4"]).ok();
    scratch.cli(&["fact", "add", "Far", "--global"]).ok();
    let report = scratch.cli(&["doctor", "-i", "1h", "-o", "json"]).json();
    let by_state =
        json!({"open": 3, "in_progress": 1, "blocked": 0, "review": 0, "done": 0, "cancelled": 0});
    assert_eq!(
        report["local"]["tasks"],
        json!({"total": 4, "by_state": by_state, "claimed": 1, "stale": 0})
    );
    assert_eq!(report["global"]["facts"]["by_status"]["unverified"], 1);
}
