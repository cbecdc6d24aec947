//! After any sequence of operations the events give the same tables, here and after an import.

use fastrand::Rng;

use super::*;

/// A call that may well be refused, about the first `known` tasks and facts.
pub fn random_call(random: &mut Rng, known: usize) -> (&'static str, Value) {
    let [a, b] = [(); 2].map(|()| random.usize(1..=known));
    let text = format!("Text {} Ü", random.u32(..));
    let mut pick = |words: &[&'static str]| *random.choice(words).unwrap();
    let relation =
        pick(&["blocks", "blocks", "parent_of", "parent_of", "relates_to", "duplicates"]);
    let link = json!({"source_ref": a, "target_ref": b, "relation": relation});
    let (label, priority) = (pick(&["a", "b", "c"]), pick(&["low", "high"]));
    let mover = pick(&[
        "task_start",
        "task_start",
        "task_review",
        "task_done",
        "task_cancel",
        "task_reopen",
    ]);
    let mut calls = vec![
        ("task_add", json!({"title": text, "description": "d", "priority": priority})),
        ("task_add", json!({"title": text, "description": "d", "parent": a, "labels": [label]})),
        ("task_add", json!({"title": text, "description": "d", "blocked_by": [a]})),
        (mover, json!({"ref": a})),
        (mover, json!({"ref": b})),
        ("task_block", json!({"ref": a, "comment": text})),
        ("task_comment", json!({"ref": a, "text": text})),
        (pick(&["task_claim", "task_unclaim"]), json!({"ref": a, "force": true})),
        ("task_next", json!({})),
        ("task_link", link.clone()),
        ("task_link", link.clone()),
        ("task_unlink", link),
        (pick(&["task_label", "task_unlabel"]), json!({"refs": [a, b], "label": label})),
        ("task_assign", json!({"refs": [a], "target": "bob"})),
        (
            "task_update",
            json!({"refs": [a], "title": text, "priority": priority, "meta": {"k": text}}),
        ),
        ("task_update", json!({"refs": [a], "parent": b, "design": text})),
        ("task_update", json!({"refs": [a], "state": "cancelled", "cascade": true})),
        ("fact_add", json!({"claim": text})),
        ("fact_verify", json!({"ref": a.div_ceil(3), "proof": text})),
        ("fact_revise", json!({"ref": a.div_ceil(3), "new_claim": text})),
        (pick(&["fact_retract", "fact_unverify"]), json!({"ref": a.div_ceil(3)})),
    ];
    calls.swap_remove(random.usize(..calls.len()))
}

/// All that the commands can tell about a project's store. `at` is its `--project-root`.
pub fn everything(scratch: &Scratch, at: &str) -> Value {
    let ask = |args: &[&str]| scratch.json(&[&["-p", at], args].concat());
    let shown = |noun| {
        let ids = ids(&ask(&[noun, "list", "--all"]));
        let ids = ids.iter().map(String::as_str);
        if ids.len() == 0 {
            json!([])
        } else {
            ask(&[noun, "show"].into_iter().chain(ids).collect::<Vec<_>>())
        }
    };
    json!({
        "tasks": shown("task"),
        "facts": shown("fact"),
        "ready": ids(&ask(&["task", "ready"])),
        "labels": ask(&["task", "labels"]),
        "found": ids(&ask(&["task", "search", "ü 1", "--all", "--include-comments"])),
    })
}

/// The rule for "ready", written a second time from the documentation.
pub fn expected_ready(tasks: &[Value]) -> Vec<String> {
    let unfinished = |task: &Value| task["state"] != "done" && task["state"] != "cancelled";
    let find = |id: &Value| tasks.iter().find(|task| task["id"] == *id);
    let is_blocked = |task: &Value| {
        let blockers = task["blocked_by"].as_array().unwrap();
        task["state"] == "blocked"
            || blockers.iter().any(|id| find(id).unwrap()["parent"] != task["id"])
    };
    let is_ready = |task: &&Value| {
        let line = std::iter::successors(Some(*task), |task| find(&task["parent"]));
        unfinished(task)
            && task["claimed_by"].is_null()
            && !tasks.iter().any(|child| child["parent"] == task["id"] && unfinished(child))
            && !line.take_while(|task| unfinished(task)).any(is_blocked)
    };
    ids(&tasks.iter().filter(is_ready).cloned().collect())
}

#[test]
fn a_rebuild_and_a_reimport_equal_the_live_tables() {
    for seed in 0..8 {
        let (scratch, mut random) = (project(), Rng::with_seed(seed));
        let mut agents = ["ann", "bob"].map(|name| agent(&scratch, name));
        let mut known = 1;
        for step in 0..200 {
            let (tool, arguments) = random_call(&mut random, known);
            let result = agents[usize::from(random.u8(..5) == 0)].call(tool, arguments);
            assert!(
                matches!(result["error"]["exit_code"].as_u64(), None | Some(3..=5)),
                "seed {seed}: {result}"
            );
            known += usize::from(tool == "task_add" && result.get("id").is_some());
            if step % 20 == 19 {
                let cancelled = ids(&scratch.json(&["task", "list", "--state", "cancelled"]));
                cancelled.iter().take(2).for_each(|id| drop(scratch.cli(&["task", "purge", id])));
                scratch.cli(&["fact", "delete", &random.usize(1..4).to_string()]);
            }
        }
        let live = everything(&scratch, ".");
        assert_eq!(
            live["ready"],
            json!(expected_ready(live["tasks"].as_array().unwrap())),
            "seed {seed}"
        );
        assert_eq!(problems(&scratch.json(&["doctor"])), [""; 0], "seed {seed}");
        scratch.cli(&["doctor", "--rebuild"]).ok();
        assert_eq!(everything(&scratch, "."), live, "seed {seed}");

        scratch.cli(&["export", "-o", "../export.json"]).ok();
        std::fs::create_dir(scratch.base.join("copy")).unwrap();
        scratch.cli(&["-p", "../copy", "import", "../export.json"]).ok();
        assert_eq!(everything(&scratch, "../copy"), live, "seed {seed}");
        let [here, there] = [".", "../copy"].map(|at| {
            let events = scratch.cli(&["-p", at, "export"]).json()["events"].take();
            (events, ids(&scratch.json(&["-p", at, "task", "add", "Next"])))
        });
        assert_eq!(here, there, "seed {seed}");
    }
}

#[test]
fn doctor_sees_tables_that_differ_from_the_events_and_mends_them() {
    let scratch = project();
    scratch.cli(&["task", "add", "Kept"]).ok();
    let database = rusqlite::Connection::open(&databases(&scratch.base)[0]).unwrap();
    database.execute("DELETE FROM tasks", []).unwrap();
    let report = scratch.cli(&["doctor", "--json"]);
    assert_eq!((report.code, problems(&report.json())), (Some(1), vec!["tables_differ"]));
    scratch.cli(&["doctor", "--rebuild"]).ok();
    assert_eq!(ids(&scratch.json(&["task", "search", "kept"])), ["TASK-1"]);
}
