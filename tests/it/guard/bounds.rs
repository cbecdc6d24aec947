//! What the guard may cost a model's context.

use serde_json::json;

use super::*;

const LIMIT: usize = 16_384;

#[track_caller]
fn small<T: ToString>(result: T) -> T {
    let size = result.to_string().len();
    assert!(size <= LIMIT, "{size} bytes");
    result
}

#[test]
fn the_default_built_in_tools_fit_in_16_kib() {
    let mut client = Scratch::new(json!([])).with_git().serve(&[]);
    small(&client.request("tools/list", json!({}))["result"]);
    assert_eq!(
        client.tool_names().iter().filter(|name| name.starts_with("taskguard_")).count(),
        12
    );
}

#[test]
fn no_result_passes_16_kib_and_what_was_cut_can_be_read() {
    let long = |n: usize| format!("{n} {}", "\"<é>\u{1}".repeat(100));
    let criteria: Vec<_> = (0..300).map(|n| json!({"description": long(n)})).collect();
    let non_goals: Vec<_> = (0..300).map(|n| format!("No widgets {}", long(n))).collect();
    let goal = json!({"title": long(0).repeat(20), "goal": long(1).repeat(200), "doneCriteria": criteria, "nonGoals": non_goals, "paths": ["src"]});
    let mut agent = Agent::with_goal(project(json!([])), goal);
    for n in 0..300 {
        agent.scratch.write(format!("widgets/{n}{}", "x".repeat(200)), "");
    }
    let checkpoints: Vec<_> = (0..300).map(|n| json!({"label": long(n)})).collect();
    let added = small(agent.guard("add_checkpoint", json!({"checkpoints": checkpoints})));
    assert!(added["checkpoints"][299]["id"].is_string());
    assert_eq!(small(agent.guard("check_scope_drift", json!({})))["verdict"], "out_of_scope");
    let verdict = small(agent.verify());
    let remaining = verdict["remaining"].as_array().unwrap();
    assert_eq!(verdict["omitted"], 300 - remaining.len());
    assert_holds(&remaining[remaining.len() - 1]["next"], &["status=\\\"met\\\")."]);
    assert!(small(agent.done())["error"]["omitted"].is_number());
    assert!(small(agent.guard("get_status", json!({})))["cut"].is_string());
    assert_holds(small(agent.read("")), &["doneCriteria_omitted"]);
    for suffix in ["/summary", "/done-report"] {
        assert_holds(small(json!(agent.read(suffix))), &["### Criteria", "Cut to fit"]);
    }
    let prompt =
        json!({"name": "taskguard_done_review", "arguments": {"sessionId": agent.session}});
    assert!(small(agent.client.request("prompts/get", prompt))["result"].is_object());

    let (mut text, mut offset) = (String::new(), json!(0));
    while !offset.is_null() {
        let mut page = small(agent.guard("get_status", json!({"part": "goal", "offset": offset})));
        text += page["text"].as_str().unwrap();
        offset = page["next_offset"].take();
    }
    assert_eq!(text, long(1).repeat(200));
    assert_holds(agent.scratch.cli(&["guard", "report"]).ok(), &["- [ ] 299 ", "widgets/299"]);
}

#[test]
fn the_list_of_sessions_pages() {
    let scratch = Scratch::empty();
    let mut client = scratch.serve(&[]);
    for n in 0..60 {
        client.ok(
            "taskguard_define_goal",
            json!({"title": format!("{n} {}", "x".repeat(5000)), "goal": "g"}),
        );
    }
    let mut seen = Vec::new();
    while seen.len() < 60 {
        let page = small(client.ok("taskguard_get_status", json!({"offset": seen.len()})));
        let number =
            |session: &Value| session["title"].as_str()?.split(' ').next()?.parse::<usize>().ok();
        seen.extend(
            page["sessions"].as_array().unwrap().iter().map(|session| number(session).unwrap()),
        );
        assert_eq!(page["omitted"], 60 - seen.len());
    }
    assert_eq!(seen, (0..60).rev().collect::<Vec<_>>());
}
