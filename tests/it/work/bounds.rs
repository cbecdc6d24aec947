//! No result floods a context, however much is stored, and all of it can still be read.

use super::*;

const LIMIT: usize = 16 << 10;

#[track_caller]
fn bounded(client: &mut Client, tool: &str, arguments: Value) -> Value {
    let result = client.call(tool, arguments);
    let size = result.to_string().len();
    assert!(size <= LIMIT, "{tool} gave {size} bytes");
    result
}

/// Claims can be made old only by import.
fn crowded(tasks: usize, stale: usize) -> Scratch {
    let scratch = project();
    let time = "2020-01-01T00:00:00.000Z";
    let row = |id: usize| {
        let (holder, text) =
            if id <= stale { ("\"ann\"", "long ".repeat(200)) } else { ("null", "d".into()) };
        format!(
            r#"{{"id":{id},"title":"T","description":"{text}","type":"task","priority":"low","state":"open",
            "claimed_by":{holder},"claimed_at":"{time}","created_at":"{time}","updated_at":"{time}"}}"#
        )
    };
    let labels: Value =
        (1..=500).map(|id| json!({"id": id, "name": format!("label-{id}")})).collect();
    let tasks = (1..=tasks).map(row).collect::<Vec<_>>().join(",");
    let rest = r#""task_labels":[],"task_links":[],"task_events":[],"facts":[],"fact_events":[]"#;
    scratch.write(
        "dump.json",
        format!(r#"{{"schema_version":3,"tasks":[{tasks}],"labels":{labels},{rest}}}"#),
    );
    scratch.cli(&["import", "dump.json"]).ok();
    scratch
}

fn check_crowd(tasks: usize) {
    let scratch = crowded(tasks, 500);
    let mut ann = agent(&scratch, "ann");
    let total = |result: &Value, list: &str, omitted: &str| {
        result[list].as_array().unwrap().len() + result[omitted].as_u64().unwrap() as usize
    };
    let brief = bounded(&mut ann, "brief", json!({}));
    assert_eq!(ids(&brief["ready"]).len(), 5);
    for list in ["mine", "stale", "labels"] {
        assert_eq!(total(&brief, list, &format!("{list}_omitted")), 500, "{list}");
    }
    for (tool, arguments, hits) in [
        ("task_list", json!({}), tasks),
        ("task_list", json!({"limit": 1_000_000}), tasks),
        ("task_search", json!({"text": "", "limit": i64::MAX}), tasks),
        ("task_search", json!({"text": "long"}), 500),
    ] {
        assert_eq!(total(&bounded(&mut ann, tool, arguments), "result", "omitted"), hits);
    }
    let all: Vec<_> = (1..=500).collect();
    let labelled = bounded(&mut ann, "task_label", json!({"refs": all, "label": "x"}));
    assert_eq!(total(&labelled, "result", "omitted"), 500);
    for args in [&["brief"][..], &["brief", "--json"], &["task", "list"], &["task", "board"]] {
        assert!(scratch.cli(args).ok().len() <= LIMIT, "{args:?}");
    }
}

#[test]
fn many_tasks_and_stale_claims() {
    check_crowd(5000);
}

#[test]
#[ignore = "slow in a debug build"]
fn a_hundred_thousand_tasks() {
    check_crowd(100_000);
}

#[test]
fn huge_texts_are_cut_marked_and_paged() {
    let scratch = project();
    let mut ann = agent(&scratch, "ann");
    let text = "\u{1}\"é🚀\n".repeat(6000);
    let task = json!({"title": "\u{2}".repeat(9000), "description": text});
    for id in 1..=25 {
        assert_has(
            &bounded(&mut ann, "task_add", task.clone())["description"],
            "more characters cut]",
        );
        bounded(&mut ann, "task_start", json!({"ref": id}));
        bounded(&mut ann, "task_comment", json!({"ref": 1, "text": text}));
    }
    let meta: serde_json::Map<_, _> =
        (0..300).map(|n| (format!("{n}{}", "k".repeat(900)), json!("v"))).collect();
    bounded(&mut ann, "task_update", json!({"refs": [1, 2], "design": text, "meta": meta}));
    bounded(&mut ann, "fact_add", json!({"claim": text, "proof": text}));
    for (tool, arguments) in [
        ("brief", json!({})),
        ("task_list", json!({})),
        ("task_show", json!({"ref": 1})),
        ("fact_show", json!({"ref": 1})),
        ("fact_search", json!({"text": ""})),
    ] {
        assert!(bounded(&mut ann, tool, arguments)["cut"].is_string(), "{tool}");
    }

    let (mut whole, mut offset) = (String::new(), json!(0));
    while !offset.is_null() {
        let mut page = bounded(
            &mut ann,
            "task_show",
            json!({"ref": 1, "part": "description", "offset": offset}),
        );
        whole += page["text"].as_str().unwrap();
        offset = page["next_offset"].take();
    }
    assert_eq!(whole, text);

    let cut = ann.ok("task_show", json!({"ref": 1}))["description"].take();
    assert_eq!(
        code(&ann.call("task_update", json!({"refs": [1], "description": cut}))),
        "invalid_description"
    );
    let meta = json!({"refs": [1], "meta": {"notes": cut}});
    assert_eq!(code(&ann.call("task_update", meta)), "invalid_argument");
    assert_eq!(code(&ann.call("task_show", json!({"ref": 1, "offset": 9}))), "missing_argument");
    let refusal =
        bounded(&mut ann, "task_add", json!({"title": "t", "description": "x".repeat(5 << 20)}));
    assert_eq!(code(&refusal), "too_large");
}

#[test]
fn a_list_pages_through_both_stores_without_gaps() {
    let scratch = project();
    let mut ann = agent(&scratch, "ann");
    for n in 0..23 {
        add(
            &mut ann,
            "Paged",
            json!({"is_global": n % 3 == 0, "priority": (["low", "high"][n % 2])}),
        );
    }
    let whole = ids(&scratch.json(&["task", "list"]));
    assert_eq!(whole.len(), 23);
    for (tool, mut arguments) in
        [("task_list", json!({"limit": 4})), ("task_search", json!({"text": "paged", "limit": 4}))]
    {
        let mut seen = Vec::new();
        while seen.len() < whole.len() {
            let page = ann.ok(tool, arguments.clone());
            seen.extend(ids(&page["result"]));
            assert_eq!(page["omitted"], whole.len() - seen.len());
            arguments["after"] = json!(seen.last());
        }
        assert_eq!(seen, whole);
    }
}

#[test]
fn the_tracker_toolset_keeps_to_its_share_of_the_tool_list() {
    let tools = project().serve(&["--toolsets", "tracker"]).tools();
    let size = json!(tools).to_string().len();
    assert!(tools.len() == 19 && size <= 8300, "{} tools in {size} bytes", tools.len());
}
