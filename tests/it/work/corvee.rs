//! corvee's recorded calls and its export, and its eight defects.

use std::collections::HashMap;

use super::*;

/// Objects may have more fields. Times, generated session ids and wording may differ.
fn matches(expected: &Value, actual: &Value, path: &str) -> bool {
    let is_wording =
        ["error.message", "error.hint", "warnings"].iter().any(|end| path.ends_with(end));
    match (expected, actual) {
        (Value::Object(expected), Value::Object(actual)) => expected.iter().all(|(key, value)| {
            actual.get(key).is_some_and(|found| matches(value, found, &format!("{path}.{key}")))
        }),
        (Value::Array(expected), Value::Array(actual)) => {
            expected.len() == actual.len()
                && expected.iter().zip(actual).all(|(a, b)| matches(a, b, path))
        }
        (_, Value::String(text)) if expected == "<timestamp>" => {
            text.replace(|c: char| c.is_ascii_digit(), "0") == "0000-00-00T00:00:00.000Z"
        }
        (_, Value::String(text)) if expected == "<session-id>" || is_wording => !text.is_empty(),
        _ => expected == actual,
    }
}

fn read(name: &str) -> Value {
    serde_json::from_str(&std::fs::read_to_string(sample(name)).unwrap()).unwrap()
}

#[test]
fn answers_all_recorded_calls() {
    let scratch = project();
    std::fs::create_dir(scratch.base.join("outside")).unwrap();
    let transcript = read("corvee-transcript.json");
    let calls = transcript["calls"].as_array().unwrap();
    assert_eq!(calls.len(), 88);
    let mut servers = HashMap::new();
    for call in calls {
        let actor = call["actor"].as_str().unwrap();
        let folder = if call["group"] == "no-project" { "outside" } else { "project" };
        let server = servers.entry((actor, folder)).or_insert_with(|| {
            let mut command = scratch.command(&["serve", "--toolsets", "all", "--actor", actor]);
            Client::start(command.current_dir(scratch.base.join(folder)))
        });
        let reply = server
            .request("tools/call", json!({"name": call["tool"], "arguments": call["arguments"]}));
        let (expected, result) = (&call["structuredContent"], &reply["result"]);
        assert_eq!(result["isError"] == true, call["isError"] == true, "{call}\n{result}");
        assert!(
            expected.is_null() || matches(expected, &result["structuredContent"], ""),
            "{call}\n{result}"
        );
    }
}

#[test]
fn imports_an_export_with_every_field_and_its_history() {
    let scratch = project();
    scratch.cli(&["import", &sample("corvee-export.json")]).ok();
    let dump = read("corvee-export.json");
    for noun in ["task", "fact"] {
        for row in dump[format!("{noun}s")].as_array().unwrap() {
            let shown = &scratch.json(&[noun, "show", &row["id"].to_string()])[0];
            for (field, value) in
                row.as_object().unwrap().iter().filter(|(field, _)| *field != "id")
            {
                assert_eq!(&shown[field], value, "{field} of {row}");
            }
            let owner = format!("{noun}_id");
            let mut history = dump[format!("{noun}_events")].as_array().unwrap().clone();
            history.retain(|event| event[&owner] == row["id"]);
            for event in &mut history {
                event.as_object_mut().unwrap().retain(|field, _| field != "id" && *field != owner);
            }
            assert_eq!(shown["events"], json!(history));
        }
    }
    let labels = scratch.json(&["task", "labels"]);
    assert_eq!(column(&labels, "task_count"), ["1", "3", "3", "1", "2", "0", "2", "3"], "{labels}");
    let links = scratch.json(&["task", "show", "4"])[0]["links"].take();
    assert_eq!(column(&links, "task_id"), ["TASK-1", "TASK-3", "TASK-5", "TASK-6"]);
    // corvee would also offer the epic TASK-1, and TASK-5 whose parent is blocked.
    assert_eq!(ids(&scratch.json(&["task", "ready"])), ["TASK-15", "TASK-16", "TASK-10", "TASK-7"]);
    assert_eq!(
        ids(&scratch.json(&[
            "task",
            "search",
            "idempotency header",
            "--all",
            "--include-comments"
        ])),
        ["TASK-2"]
    );
    assert_eq!(ids(&scratch.json(&["task", "add", "New"])), ["TASK-20"]);
    assert_eq!(
        code(&scratch.json(&["import", &sample("corvee-export.json")])),
        "import_into_nonempty_project"
    );

    scratch.cli(&["import", "--scope", "global", &sample("corvee-export-global.json")]).ok();
    assert_eq!(ids(&scratch.json(&["fact", "list", "--scope", "global"])), ["FACT-GLOBAL-1"]);
    scratch.cli(&["doctor"]).ok();
}

#[test]
fn a_bad_export_names_its_fault_and_imports_nothing() {
    let scratch = project();
    let with = |pointer: &str, field: &str, value: Value| {
        let mut dump = read("corvee-export.json");
        dump.pointer_mut(pointer).unwrap()[field] = value;
        dump.to_string()
    };
    for (text, expected) in [
        ("{".to_owned(), "invalid_import_json"),
        ("{}".to_owned(), "missing_schema_version"),
        (with("", "schema_version", json!("3")), "invalid_schema_version"),
        (with("", "schema_version", json!(4)), "schema_too_new"),
        (with("/tasks/3", "colour", json!("red")), "invalid_dump_column"),
        (with("/tasks/3", "id", json!(1)), "invalid_import_json"),
        (with("/task_links/12", "target_id", json!(99)), "invalid_import_json"),
    ] {
        scratch.write("dump.json", text);
        assert_eq!(code(&scratch.json(&["import", "dump.json"])), expected);
        assert_eq!(scratch.json(&["task", "list", "--all"]), json!([]));
    }
}

#[test]
fn defect_1_starting_a_task_in_progress_claims_it() {
    let scratch = project();
    let [mut ann, mut bob, mut cy] = ["ann", "bob", "cy"].map(|name| agent(&scratch, name));
    let task = json!({"ref": add(&mut ann, "Handed over", json!({}))});
    ann.ok("task_start", task.clone());
    ann.ok("task_unclaim", task.clone());
    assert_eq!(bob.ok("task_start", task.clone())["claimed_by"], "bob");
    assert_eq!(code(&cy.call("task_start", task)), "claim_conflict");
}

#[test]
fn defect_2_servers_without_a_name_differ_and_a_lone_one_keeps_its_name() {
    let scratch = project();
    let (mut first, mut second) = (scratch.serve(&[]), scratch.serve(&[]));
    let task = json!({"ref": add(&mut first, "Mine", json!({}))});
    first.ok("task_start", task.clone());
    first.close();
    assert_eq!(code(&second.call("task_claim", task)), "claim_conflict");
    second.close();
    assert_eq!(ids(&scratch.serve(&[]).ok("brief", json!({}))["mine"]), ["TASK-1"]);
}

#[test]
fn defect_3_a_sibling_worktree_sees_the_same_tasks_and_git_clean_loses_none() {
    let scratch = project();
    add(&mut agent(&scratch, "ann"), "From main", json!({}));
    scratch.git(&["worktree", "add", "-q", "../sibling"]);
    let mut sibling =
        Client::start(scratch.command(&["serve"]).current_dir(scratch.base.join("sibling")));
    add(&mut sibling, "From the sibling", json!({}));
    scratch.git(&["clean", "-xffd"]);
    scratch.git(&["-C", "../sibling", "clean", "-xffd"]);
    assert_eq!(ids(&sibling.ok("brief", json!({}))["ready"]), ["TASK-2", "TASK-1"]);
    assert_eq!(ids(&scratch.json(&["task", "list"])), ["TASK-2", "TASK-1"]);
}

#[test]
fn defect_4_a_task_with_an_open_blocker_is_neither_started_nor_done() {
    let scratch = project();
    let mut ann = agent(&scratch, "ann");
    let blocker = add(&mut ann, "First", json!({}));
    let task = add(&mut ann, "Second", json!({"blocked_by": [blocker]}));
    for tool in ["task_start", "task_done"] {
        let refusal = ann.call(tool, json!({"ref": task}));
        assert_eq!(
            (code(&refusal), &refusal["error"]["blocking_ids"]),
            ("blocked_by_open", &json!([blocker]))
        );
    }
    assert_eq!(
        code(&ann.call("task_update", json!({"refs": [task], "state": "done"}))),
        "blocked_by_open"
    );
    ann.ok("task_done", json!({"ref": blocker}));
    ann.ok("task_start", json!({"ref": task}));
}

#[test]
fn defect_5_ready_follows_the_family_and_a_parent_cannot_block_its_child() {
    let scratch = project();
    let mut ann = agent(&scratch, "ann");
    let ready = |client: &mut Client| ids(&client.ok("brief", json!({}))["ready"]);
    let epic = add(&mut ann, "Epic", json!({}));
    let child = add(&mut ann, "Child", json!({"parent": epic}));
    let leaf = add(&mut ann, "Leaf", json!({"parent": child}));
    assert_eq!(ready(&mut ann), [leaf.as_str()]);

    ann.ok("task_block", json!({"ref": epic, "comment": "No budget"}));
    assert!(ready(&mut ann).is_empty());
    let blocker = add(&mut ann, "Budget", json!({}));
    ann.ok("task_update", json!({"refs": [epic], "state": "open", "blocked_by": [blocker]}));
    assert_eq!(ready(&mut ann), [blocker.as_str()]);
    ann.ok("task_done", json!({"ref": blocker}));
    assert_eq!(ready(&mut ann), [leaf.as_str()]);

    let deadlock = json!({"source_ref": epic, "target_ref": leaf, "relation": "blocks"});
    assert_eq!(code(&ann.call("task_link", deadlock)), "link_cycle");
    ann.ok("task_link", json!({"source_ref": leaf, "target_ref": child, "relation": "blocks"}));
    assert_eq!(ready(&mut ann), [leaf.as_str()]);
    ann.ok("task_done", json!({"ref": leaf}));
    assert_eq!(ready(&mut ann), [child]);
}

#[test]
fn defect_6_search_takes_words_in_any_order_case_and_script() {
    let scratch = project();
    let mut ann = agent(&scratch, "ann");
    let titles = [
        "Übersetzung der Straße",
        "payment API",
        "ΟΔΟΣ Привет 請求書",
        "İzmir cafe\u{301} ışık",
        "a_b \"x\" 5% OR*",
    ];
    for title in titles {
        add(&mut ann, title, json!({"description": "common"}));
    }
    for (text, index) in [
        ("übersetzung", 0),
        ("STRASSE", 0),
        ("API payment", 1),
        ("aym common", 1),
        ("οδος пРИВЕТ", 2),
        ("請求", 2),
        ("izmir CAFÉ", 3),
        ("IŞIK", 3),
        ("\"x\" or*", 4),
        ("_", 4),
        ("%", 4),
    ] {
        let found = ann.ok("task_search", json!({"text": text}));
        assert_eq!(column(&found["result"], "title"), [titles[index]], "{text}");
    }
    assert_eq!(ann.ok("task_search", json!({"text": "payment Straße"}))["result"], json!([]));
    ann.ok("task_update", json!({"refs": [2], "title": "billing API"}));
    assert_eq!(ann.ok("task_search", json!({"text": "payment"}))["result"], json!([]));
    assert_eq!(ids(&ann.ok("task_search", json!({"text": "billing"}))["result"]), ["TASK-2"]);
}

/// `bounds.rs` and `races.rs` have the rest of this defect: unbounded results, and a busy store.
#[test]
fn defect_7_a_huge_duration_means_ever() {
    let scratch = project();
    let mut ann = agent(&scratch, "ann");
    add(&mut ann, "Old", json!({}));
    let shown = ann.ok("task_show", json!({"ref": 1, "since": "99999999999999999999999w"}));
    assert_eq!(column(&shown["events"], "kind"), ["created"]);
}

#[test]
fn defect_8_blank_values_are_refused() {
    let scratch = project();
    let mut ann = agent(&scratch, "ann");
    add(&mut ann, "Kept", json!({}));
    assert_eq!(code(&ann.call("task_update", json!({"refs": [1], "title": " "}))), "invalid_title");
    assert_eq!(
        code(&ann.call("task_comment", json!({"ref": 1, "text": "\n"}))),
        "comment_required"
    );
    assert_eq!(code(&ann.call("fact_add", json!({"claim": "c", "proof": ""}))), "invalid_proof");
    assert_eq!(code(&scratch.json(&["fact", "add", "c", "--proof", ""])), "invalid_proof");
    assert_eq!(scratch.json(&["fact", "list"]), json!([]));
}
