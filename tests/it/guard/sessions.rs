//! TaskGuard's tools, resources and prompts.

use serde_json::json;

use super::*;
use crate::harness::{assert_has, finish};

fn by_hand() -> Agent {
    Agent::with_goal(project(json!([])), json!({"doneCriteria": [{"description": "It works"}]}))
}

#[test]
fn the_documented_example_works_with_and_without_a_project() {
    for scratch in [Scratch::new(json!([])).with_git(), Scratch::empty()] {
        let mut client = scratch.serve(&[]);
        let criteria = ["The button appears", "Commas are quoted", "The suite passes"];
        let defined = client.ok(
            "taskguard_define_goal",
            json!({
                "title": "CSV export",
                "goal": "Let users download the orders table as CSV",
                "nonGoals": ["Do not change the database schema"],
                "doneCriteria": criteria.map(|text| json!({"description": text, "required": true})),
            }),
        );
        let ids = [0, 1, 2].map(|index| defined["doneCriteria"][index]["id"].clone());
        assert_has(&defined["sessionId"], "session_");
        assert_has(&ids[2], "criterion_");
        assert_eq!(
            [0, 1, 2].map(|index| &defined["doneCriteria"][index]["status"]),
            ["pending"; 3]
        );
        let mut call = |name: &str, mut arguments: Value| {
            arguments["sessionId"] = defined["sessionId"].clone();
            client.ok(&format!("taskguard_{name}"), arguments)
        };

        let labels = ["Write the encoder", "Add the button", "Run the suite"];
        let added = call(
            "add_checkpoint",
            json!({"checkpoints": labels.map(|label| json!({"label": label}))}),
        );
        assert_has(&added["checkpoints"][2]["id"], "checkpoint_");
        let evidence = json!({"kind": "test", "summary": "Encoder tests are green", "command": "cargo test csv"});
        let completed = json!({"checkpointId": added["checkpoints"][0]["id"], "status": "completed", "evidence": evidence});
        assert_has(&call("update_checkpoint", completed)["evidenceId"], "evidence_");

        let wide = json!({"proposedAction": "Rework every database index on the way", "changedFiles": ["db/indexes.sql"]});
        let wide = call("check_scope_drift", wide);
        assert_eq!(wide["verdict"], "out_of_scope");
        assert_has(&wide["reasons"][0], "Do not change the database schema");
        let narrow = json!({"proposedAction": "Quote commas in the CSV encoder", "changedFiles": ["src/csv.rs"]});
        assert_eq!(call("check_scope_drift", narrow)["verdict"], "in_scope");

        let evidence = json!({"kind": "typecheck", "summary": "No type errors", "command": "cargo check", "doneCriterionIds": [ids[0]]});
        let evidence = call("add_evidence", evidence)["evidenceId"].take();
        let linked = call("get_status", json!({}))["doneCriteria"][0].take();
        assert_eq!(
            (&linked["status"], &linked["evidenceIds"]),
            (&json!("pending"), &json!([evidence]))
        );
        call(
            "update_criterion",
            json!({"criterionId": ids[0], "status": "met", "evidenceIds": [evidence]}),
        );

        let verdict = call("verify_done", json!({"strict": true}));
        let remaining: Vec<_> =
            verdict["remaining"].as_array().unwrap().iter().map(|one| one["id"].clone()).collect();
        assert_eq!((&verdict["ready"], &remaining[..]), (&json!(false), &ids[1..]));
        assert_eq!(verdict["warnings"].as_array().unwrap().len(), 2, "{verdict}");
    }
}

#[test]
fn a_criterion_met_by_hand_needs_evidence_unless_the_question_is_lax() {
    let mut agent = by_hand();
    agent.is_not_ready("pending");
    let id = agent.criterion.clone();
    agent.guard("update_criterion", json!({"criterionId": id, "status": "not_met"}));
    agent.is_not_ready("not_met");
    agent.guard("update_criterion", json!({"criterionId": id, "status": "met"}));
    assert_has(&agent.is_not_ready("no_evidence")["next"], "taskguard_add_evidence");
    let lax = agent.guard("verify_done", json!({"strict": false}));
    assert_eq!(
        (&lax["ready"], &lax["warnings"]),
        (&json!(true), &json!(["\"It works\" is met without evidence"]))
    );
    agent.guard(
        "add_evidence",
        json!({"kind": "note", "summary": "Saw it", "doneCriterionIds": [id]}),
    );
    agent.is_ready();
}

#[test]
fn a_blocker_holds_it_up_and_an_optional_criterion_only_warns() {
    let criteria = json!([{"description": "Nice", "required": false, "check": "test"}]);
    let mut agent =
        Agent::with_goal(project(tasks(json!({}), &[])), json!({"doneCriteria": criteria}));
    assert_eq!(agent.verify()["warnings"], json!(["Optional: test has not been run here"]));
    let blocker = agent.guard("add_blocker", json!({"description": "No key"}))["blockerId"].take();
    for status in ["resolved", "waived"] {
        assert_eq!(agent.is_not_ready("open_blocker")["id"], blocker);
        agent.guard("update_blocker", json!({"blockerId": blocker, "status": status}));
        agent.is_ready();
        agent.guard("update_blocker", json!({"blockerId": blocker, "status": "open"}));
    }
}

#[test]
fn a_bad_call_names_its_fault_and_writes_nothing() {
    let mut agent = Agent::new();
    let other = json!({"title": "t", "goal": "g", "doneCriteria": [{"description": "d"}]});
    let foreign = agent.client.ok("taskguard_define_goal", other)["doneCriteria"][0]["id"].take();
    let own = agent.criterion.clone();
    let before = agent.scratch.json(&["export"])["events"].take();
    assert!(before.is_array());
    let calls = [
        (
            "add_evidence",
            json!({"kind": "k", "summary": "s", "doneCriterionIds": [own, foreign]}),
            "criterion_not_found",
        ),
        ("add_evidence", json!({"kind": "k", "summary": " "}), "invalid_argument"),
        ("add_evidence", json!({"kind": "k", "summary": "s".repeat(300_000)}), "too_large"),
        (
            "update_criterion",
            json!({"criterionId": own, "status": "not_met", "evidenceIds": ["x"]}),
            "evidence_not_found",
        ),
        ("update_criterion", json!({"criterionId": own, "status": "done"}), "invalid_argument"),
        (
            "update_checkpoint",
            json!({"checkpointId": own, "status": "completed"}),
            "checkpoint_not_found",
        ),
        ("update_blocker", json!({"blockerId": "x", "status": "resolved"}), "blocker_not_found"),
        (
            "add_checkpoint",
            json!({"checkpoints": [{"label": "a"}, {"label": ""}]}),
            "invalid_argument",
        ),
        ("record_decision", json!({}), "missing_argument"),
    ];
    for (name, arguments, code) in calls {
        assert_code(&agent.guard(name, arguments), code);
    }
    let checked = |check: Value| json!({"doneCriteria": [{"description": "d", "check": "test", "checkArguments": check}]});
    let goals = [
        (json!({"title": " "}), "invalid_argument"),
        (json!({"paths": ["src/{a"]}), "invalid_argument"),
        (json!({"task": "TASK-9"}), "task_not_found"),
        (json!({"doneCriteria": [{"description": "d", "check": "tests"}]}), "invalid_check"),
        (json!({"doneCriteria": [{"description": "d", "chek": "test"}]}), "invalid_argument"),
        (
            json!({"doneCriteria": [{"description": "d", "checkArguments": {"filter": "x"}}]}),
            "invalid_check",
        ),
        (checked(json!({"filtre": "x"})), "unknown_argument"),
    ];
    for (more, code) in goals {
        let mut goal = json!({"title": "t", "goal": "g"});
        goal.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        assert_code(&agent.client.call("taskguard_define_goal", goal), code);
    }
    assert_code(
        &agent.client.call("taskguard_verify_done", json!({"sessionId": "x"})),
        "session_not_found",
    );
    assert_eq!(agent.scratch.json(&["export"])["events"], before);
}

#[test]
fn an_archived_session_can_be_read_and_a_deleted_one_is_erased() {
    let mut agent = Agent::with_goal(project(json!([])), json!({"task": null, "doneCriteria": []}));
    assert_has(&agent.verify()["warnings"][0], "no done criteria");
    assert_eq!(
        agent.client.ok("taskguard_get_status", json!({}))["sessions"][0]["sessionId"],
        agent.session
    );
    assert_eq!(agent.guard("reset_session", json!({}))["status"], "archived");
    assert_eq!(agent.client.ok("taskguard_get_status", json!({}))["sessions"], json!([]));
    assert_eq!(agent.guard("get_status", json!({}))["title"], "CSV export");
    assert_eq!(agent.verify()["remaining"][0]["reason"], "archived");
    assert_code(&agent.guard("add_blocker", json!({"description": "x"})), "session_archived");

    assert_holds(agent.scratch.cli(&["export"]).ok(), &["download orders"]);
    assert_eq!(agent.guard("reset_session", json!({"mode": "delete"}))["status"], "deleted");
    assert_code(&agent.guard("get_status", json!({})), "session_not_found");
    assert!(!agent.scratch.cli(&["export"]).ok().contains("download orders"));
}

#[test]
fn a_session_survives_a_rebuild_and_an_export_and_its_proof_stays_behind() {
    let mut agent = Agent::new();
    agent.guard("record_decision", json!({"decision": "Stream it"}));
    agent.passes();
    let ledger = agent.guard("get_status", json!({}));
    agent.scratch.cli(&["doctor", "--rebuild"]).ok();
    assert_eq!(agent.guard("get_status", json!({})), ledger);

    let elsewhere = project(tasks(json!({}), &[]));
    elsewhere.write("../dump.json", agent.scratch.cli(&["export"]).ok());
    elsewhere.cli(&["import", "../dump.json"]).ok();
    let id = agent.session.as_str().unwrap();
    assert_eq!(elsewhere.json(&["guard", "status", id])["decisions"], ledger["decisions"]);
    assert_eq!(elsewhere.json(&["guard", "verify"])["remaining"][0]["reason"], "not_run");
    elsewhere.cli(&["guard", "verify", "--run"]).ok();
}

#[test]
fn sessions_live_where_taskguards_variables_say() {
    let scratch = Scratch::empty();
    let state = scratch.base.join("state");
    let mut client = Client::start(scratch.command(&["serve"]).env("TASKGUARD_STATE_DIR", &state));
    let id =
        client.ok("taskguard_define_goal", json!({"title": "t", "goal": "g"}))["sessionId"].take();
    let mut status = scratch.command(&["guard", "status", "--json"]);
    let listed =
        finish(status.env("TASKGUARD_STATE_FILE", state.join("taskguard-state.json"))).json();
    assert_eq!(listed["sessions"][0]["sessionId"], id);
    assert_eq!(scratch.json(&["guard", "status"])["sessions"], json!([]));
    assert_eq!(std::fs::read_dir(&scratch.root).unwrap().count(), 0);
}

#[test]
fn four_resources_and_three_prompts() {
    let mut agent = by_hand();
    let id = agent.session.as_str().unwrap().to_owned();
    let listed = agent.client.request("resources/list", json!({}));
    assert_eq!(listed["result"]["resources"][0]["uri"], "taskguard://sessions");
    let templates = agent.client.request("resources/templates/list", json!({}));
    assert_holds(
        templates,
        &["sessions/{sessionId}\"", "{sessionId}/summary", "{sessionId}/done-report"],
    );
    assert_holds(
        agent.client.request("resources/read", json!({"uri": "taskguard://sessions"})),
        &[&id],
    );
    assert_eq!(agent.read(""), agent.guard("get_status", json!({})).to_string());
    assert_holds(agent.read("/summary"), &["## CSV export (TASK-1)", "pending: It works"]);
    for uri in ["taskguard://sessions/nothing".into(), format!("taskguard://sessions/{id}/else")] {
        assert_eq!(
            agent.client.request("resources/read", json!({"uri": uri}))["error"]["code"],
            -32002
        );
    }

    let prompts = [
        (
            "taskguard_plan_task",
            json!({"request": "Add a button"}),
            ["taskguard_define_goal", "Add a button"],
        ),
        (
            "taskguard_checkpoint_review",
            json!({}),
            ["taskguard_check_scope_drift", "taskguard_get_status"],
        ),
        ("taskguard_done_review", json!({"sessionId": id}), ["taskguard_verify_done", "It works"]),
    ];
    for (name, arguments, parts) in prompts {
        assert_holds(agent.client.request("prompts/list", json!({})), &[name]);
        let prompt =
            agent.client.request("prompts/get", json!({"name": name, "arguments": arguments}));
        assert_holds(&prompt["result"]["messages"][0]["content"]["text"], &parts);
    }
}
