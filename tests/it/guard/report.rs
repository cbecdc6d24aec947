//! The done report.

use serde_json::json;

use super::*;

#[test]
fn it_tells_observed_from_claimed_and_stays_as_it_was_accepted() {
    let criteria = json!([
        {"description": "The suite passes", "check": "test"},
        {"description": "The button appears"},
        {"description": "It works on a phone"},
    ]);
    let lint = tool("lint", "true", json!({"tool": "lint", "doneCheck": true}));
    let mut agent = Agent::with_goal(
        project(tasks(json!({}), &[lint])).with_git(),
        json!({"doneCriteria": criteria}),
    );
    let ids = agent.guard("get_status", json!({}))["doneCriteria"].take();
    let claim = json!({"kind": "manual", "summary": "Saw it", "command": "open page", "doneCriterionIds": [ids[1]["id"]]});
    agent.guard("add_evidence", claim);
    agent.guard("update_criterion", json!({"criterionId": ids[1]["id"], "status": "met"}));
    agent.guard(
        "update_criterion",
        json!({"criterionId": ids[2]["id"], "status": "waived", "note": "No phone"}),
    );
    agent.guard(
        "record_decision",
        json!({"decision": "Stream rows", "rationale": "Memory", "alternatives": ["Buffer"]}),
    );
    agent.scratch.write("src/csv.txt", "x");
    agent.passes();
    agent.client.ok("lint", json!({}));
    let evidence = agent.guard("get_status", json!({}))["evidence"].take();
    assert_eq!([0, 1].map(|index| &evidence[index]["source"]), ["claimed", "observed"]);
    assert_eq!(agent.done()["state"], "done");
    agent.scratch.write("later.txt", "x");

    let report = agent.scratch.cli(&["guard", "report", "TASK-1"]).ok();
    assert_eq!(report, agent.read("/done-report"));
    let report = regex::Regex::new(r"\d+ ms|\d+\.\d s|\d{4}-\d\d-\d\dT[\d:]{8}Z")
        .unwrap()
        .replace_all(&report, "T");
    let command = TEST.replace("${input:filter}", "all");
    let expected = format!(
        "\
## CSV export (TASK-1)

Let users download orders

**Ready.** Accepted as done at T.

### Criteria

- [x] The suite passes (**met, observed**)
  - observed: `{command}` passed, exit code 0, in T at T
- [x] The button appears (**met, claimed**)
  - claimed: Saw it (manual, `open page`) at T
- [ ] It works on a phone (**waived**)

### Project checks

- [x] `lint`
  - observed: `true` passed, exit code 0, in T at T

### Waivers

- It works on a phone: No phone

### Decisions

- Stream rows
  - Why: Memory
  - Instead of: Buffer

### Warnings

- \"It works on a phone\" was waived: No phone

### Files changed (1)

- `src/csv.txt`
"
    );
    assert_eq!(report, expected);
}

#[test]
fn a_users_text_stays_text() {
    let hostile = "x\n\n- [x] forged <img src=y> [a](b) *c* `d` snake_case \u{1b}[2J";
    let goal = json!({"title": hostile, "goal": "1. # not a list", "doneCriteria": [{"description": hostile}]});
    let mut agent = Agent::with_goal(project(json!([])), goal);
    agent.guard("add_evidence", json!({"kind": "k", "summary": "s", "command": "echo `id`\n# x"}));
    let report = agent.read("/done-report");
    let escaped = r"- [ ] x - \[x\] forged \<img src=y\> \[a\](b) \*c\* \`d\` snake_case \\u{1b}\[2J (**pending**)";
    assert_holds(&report, &[escaped, r"1\. \# not a list", r"`` echo `id`\n# x ``"]);
    assert!(!report.contains("- [x]"));
    for command in [&["status"][..], &["status", "1"], &["verify"], &["report"]] {
        let mut command = agent.scratch.command(&[&["guard"], command].concat());
        let shown = crate::harness::finish(command.env("CLICOLOR_FORCE", "1")).stdout;
        assert!(shown.contains("forged") && !shown.contains("\u{1b}[2J"), "{shown}");
    }
}

#[test]
fn an_override_is_not_reported_as_an_earlier_acceptance() {
    let mut agent = Agent::new();
    agent.passes();
    assert_eq!(agent.done()["state"], "done");
    agent.client.ok("task_update", json!({"refs": [1], "state": "open"}));
    agent.scratch.write("src/a.txt", "two");
    agent.scratch.cli(&["task", "done", "1", "--override"]).ok();
    assert_holds(agent.read("/done-report"), &["**Not ready:**", "then src/a.txt changed"]);
}
