//! What the tools add to corvee's, and the rules that its recorded calls do not reach.

use super::*;

#[test]
fn next_takes_the_best_match_and_never_one_in_review() {
    let scratch = project();
    let mut ann = agent(&scratch, "ann");
    let reviewed = json!({"ref": add(&mut ann, "Reviewed", json!({"priority": "critical"}))});
    for tool in ["task_start", "task_review", "task_unclaim"] {
        ann.ok(tool, reviewed.clone());
    }
    let high = add(&mut ann, "High", json!({"priority": "high"}));
    let ui = add(&mut ann, "UI", json!({"labels": ["UI"], "category": "simple"}));
    assert_eq!(ids(&ann.ok("task_list", json!({"ready": true}))["result"]).len(), 3);
    assert_eq!(
        code(&ann.call("task_next", json!({"label": "ui", "category": "large"}))),
        "no_ready_task"
    );
    assert_eq!(ann.ok("task_next", json!({"label": "ui"}))["id"], ui);
    let [urgent, minor] = ["critical", "low"]
        .map(|priority| add(&mut ann, "Global", json!({"is_global": true, "priority": priority})));
    assert_eq!(ann.ok("task_next", json!({}))["id"], urgent);
    let next = ann.ok("task_next", json!({}));
    assert_eq!([&next["id"], &next["state"], &next["claimed_by"]], [&high, "in_progress", "ann"]);
    assert_eq!(code(&ann.call("task_next", json!({"scope": "local"}))), "no_ready_task");
    assert_eq!(ann.ok("task_next", json!({}))["id"], minor);
    assert_eq!(code(&ann.call("task_next", json!({}))), "no_ready_task");
}

#[test]
fn update_sets_and_clears_every_field() {
    let scratch = project();
    let mut ann = agent(&scratch, "ann");
    for title in ["Parent", "Blocker", "Task"] {
        add(&mut ann, title, json!({"labels": ["old"]}));
    }
    let fields = json!({
        "parent": "TASK-1", "blocked_by": ["TASK-2"], "labels": ["new"], "category": "large",
        "design": "Plan", "meta": {"refined": "true"},
    });
    let cleared = json!({"parent": "", "blocked_by": [], "labels": [], "category": "", "design": "", "meta": {}});
    for (mut given, expected) in
        [(fields.clone(), fields.clone()), (cleared, json!({"blocked_by": [], "labels": []}))]
    {
        given["refs"] = json!([3]);
        ann.ok("task_update", given);
        let shown = ann.ok("task_show", json!({"ref": 3}));
        for field in fields.as_object().unwrap().keys() {
            assert_eq!(shown[field], expected[field], "{field}");
        }
        assert!(shown["claimed_by"].is_null());
    }
    assert_eq!(
        code(&ann.call("task_update", json!({"refs": [3], "force": true}))),
        "unknown_argument"
    );
    assert_eq!(
        code(&ann.call("task_update", json!({"refs": [3], "override_gate": true}))),
        "unknown_argument"
    );
}

#[test]
fn a_refused_call_writes_nothing() {
    let scratch = project();
    let (mut ann, mut bob) = (agent(&scratch, "ann"), agent(&scratch, "bob"));
    add(&mut ann, "Parent", json!({}));
    add(&mut ann, "Held", json!({"parent": 1}));
    add(&mut ann, "Free", json!({"parent": 1}));
    bob.ok("task_start", json!({"ref": 2}));
    let before = scratch.cli(&["export"]).json()["events"].take();
    for (tool, arguments, expected) in [
        ("task_update", json!({"refs": [3, 2], "title": "New"}), "claim_conflict"),
        (
            "task_update",
            json!({"refs": [1], "state": "cancelled", "cascade": true}),
            "claim_conflict",
        ),
        ("task_update", json!({"refs": [1], "labels": ["a"], "parent": 3}), "link_cycle"),
        ("task_block", json!({"ref": 2, "comment": "No"}), "claim_conflict"),
        (
            "task_add",
            json!({"title": "t", "description": "d", "blocked_by": [9]}),
            "task_not_found",
        ),
        (
            "task_add",
            json!({"title": "t", "description": "d", "parent": 1, "blocked_by": [1]}),
            "link_cycle",
        ),
    ] {
        assert_eq!(code(&ann.call(tool, arguments)), expected);
    }
    assert_eq!(scratch.cli(&["export"]).json()["events"], before);
    ann.ok("task_update", json!({"refs": [2], "labels": ["open-to-all"]}));
}

#[test]
fn unfinished_work_under_a_done_parent_is_a_warning() {
    let scratch = project();
    let mut ann = agent(&scratch, "ann");
    add(&mut ann, "Parent", json!({}));
    add(&mut ann, "Child", json!({"parent": 1}));
    ann.ok("task_update", json!({"refs": [2, 1], "state": "done"}));
    assert_has(&ann.ok("task_reopen", json!({"ref": 2}))["warnings"][0], "TASK-1");
    add(&mut ann, "Late", json!({}));
    let linked =
        ann.ok("task_link", json!({"source_ref": 1, "target_ref": 3, "relation": "parent_of"}));
    assert_has(&linked["result"][1]["warnings"][0], "TASK-1");
}

#[test]
fn annotations_say_what_a_tool_does() {
    for tool in project().serve(&["--toolsets", "tracker,edit"]).tools() {
        let (name, notes) = (tool["name"].as_str().unwrap(), &tool["annotations"]);
        let reads = ["brief", "_list", "_search", "_show"].iter().any(|end| name.ends_with(end));
        assert_eq!(notes["readOnlyHint"] == true, reads, "{name}");
        assert_eq!(notes["destructiveHint"] == false, !reads && !name.ends_with("claim"), "{name}");
    }
}

#[test]
fn a_blank_filter_is_no_filter() {
    let scratch = project();
    let mut ann = agent(&scratch, "ann");
    add(&mut ann, "One", json!({}));
    let mut blank = json!({"state": "", "label": "", "parent": "", "category": " "});
    assert_eq!(ann.ok("task_next", blank.clone())["id"], "TASK-1");
    blank["after"] = "".into();
    assert_eq!(ids(&ann.ok("task_list", blank)["result"]), ["TASK-1"]);
}

#[test]
fn a_list_may_come_in_quotes_and_what_is_no_list_is_named() {
    let scratch = project();
    let mut ann = agent(&scratch, "ann");
    add(&mut ann, "One", json!({"labels": r#"["a", "b"]"#}));
    assert_eq!(ann.ok("task_show", json!({"ref": 1}))["labels"], json!(["a", "b"]));
    let task = json!({"title": "t", "description": "d", "blocked_by": "TASK-1"});
    assert_has(
        &ann.call("task_add", task)["error"]["message"],
        "`blocked_by` must be of type array",
    );
}
