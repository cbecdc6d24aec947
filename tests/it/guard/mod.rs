//! The guard: sessions, proof, the gate on "done", drift, reports and `taskrig guard`.

mod bounds;
mod commands;
mod drift;
mod files;
mod gate;
mod model;
mod proof;
mod report;
mod sessions;
mod worktrees;

use serde_json::{Value, json};

use crate::harness::{Client, Scratch, wait_until};

/// Its behaviour is steered by files beside the project, which no fingerprint sees.
const TEST: &str = "touch ../started; while [ -e ../hold ]; do sleep 0.01; done; echo ${input:filter}; test ! -e ../fail";

fn tool(label: &str, command: &str, mcp: Value) -> Value {
    json!({"label": label, "type": "shell", "command": command, "options": {"mcp": mcp}})
}

/// A tasks.json with the tool `test`, whose `options.mcp` also has `more`, and with `others`.
fn tasks(more: Value, others: &[Value]) -> Value {
    let mut mcp = json!({"tool": "test"});
    mcp.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    json!({
        "version": "2.0.0",
        "tasks": ([&[tool("Unit tests", TEST, mcp)], others].concat()),
        "inputs": [{"id": "filter", "type": "promptString", "default": "all"}],
    })
}

fn project(tasks: Value) -> Scratch {
    let scratch = Scratch::new(tasks);
    scratch.write("src/a.txt", "one");
    scratch.write(".gitignore", "ignored/\n*.tmp\n");
    scratch
}

/// An agent that holds TASK-1, with a session whose first criterion is checked by `test`.
struct Agent {
    client: Client,
    scratch: Scratch,
    session: Value,
    criterion: Value,
}

impl Agent {
    fn new() -> Self {
        Self::in_project(project(tasks(json!({}), &[])).with_git())
    }

    fn in_project(scratch: Scratch) -> Self {
        Self::with_goal(scratch, json!({}))
    }

    fn with_goal(scratch: Scratch, more: Value) -> Self {
        let mut client = scratch.serve(&["--actor", "agent"]);
        start_task(&mut client);
        let mut goal = json!({
            "title": "CSV export", "goal": "Let users download orders", "task": "TASK-1",
            "doneCriteria": [{"description": "The suite passes", "check": "test"}],
        });
        goal.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let mut defined = client.ok("taskguard_define_goal", goal);
        let (session, criterion) =
            (defined["sessionId"].take(), defined["doneCriteria"][0]["id"].clone());
        Self { client, scratch, session, criterion }
    }

    /// Calls `taskguard_NAME` on its session.
    fn guard(&mut self, name: &str, mut arguments: Value) -> Value {
        arguments["sessionId"] = self.session.clone();
        self.client.call(&format!("taskguard_{name}"), arguments)
    }

    fn verify(&mut self) -> Value {
        self.guard("verify_done", json!({}))
    }

    fn done(&mut self) -> Value {
        self.client.call("task_done", json!({"ref": "TASK-1"}))
    }

    #[track_caller]
    fn passes(&mut self) {
        assert_eq!(self.client.ok("test", json!({}))["status"], "passed");
    }

    #[track_caller]
    fn fails(&mut self) {
        self.scratch.write("../fail", "");
        assert_eq!(self.client.call("test", json!({}))["status"], "failed");
        self.remove("../fail");
    }

    /// Starts `test`, which goes on until `../hold` is removed. Gives the call's id.
    fn holds_a_run(&mut self) -> u64 {
        let _ = std::fs::remove_file(self.scratch.path("../started"));
        self.scratch.write("../hold", "");
        let call = self.client.begin("test", json!({}));
        wait_until("the run to start", || self.scratch.path("../started").exists());
        call
    }

    fn remove(&self, name: &str) {
        std::fs::remove_file(self.scratch.path(name)).unwrap();
    }

    fn restart(&mut self) {
        self.client.close();
        self.client = self.scratch.serve(&["--actor", "agent"]);
    }

    #[track_caller]
    fn is_ready(&mut self) {
        let verdict = self.verify();
        assert_eq!(
            (&verdict["ready"], &verdict["remaining"]),
            (&json!(true), &json!([])),
            "{verdict}"
        );
    }

    /// Asserts that the verdict and the gate both say so, and gives what remains first.
    #[track_caller]
    fn is_not_ready(&mut self, reason: &str) -> Value {
        let mut verdict = self.verify();
        assert_eq!(verdict["ready"], false, "{verdict}");
        assert_eq!(verdict["remaining"][0]["reason"], reason, "{verdict}");
        let refusal = self.done();
        assert_eq!(refusal["error"]["code"], "not_verified", "{refusal}");
        assert_eq!(refusal["error"]["remaining"], verdict["remaining"]);
        verdict["remaining"][0].take()
    }

    /// Asserts that exactly these files have made a pass stale, and passes again.
    #[track_caller]
    fn is_stale_by(&mut self, files: &[&str]) {
        assert_eq!(self.is_not_ready("stale")["changedFiles"], json!(files));
        self.passes();
        self.is_ready();
    }

    fn read(&mut self, suffix: &str) -> String {
        let uri = format!("taskguard://sessions/{}{suffix}", self.session.as_str().unwrap());
        let reply = self.client.request("resources/read", json!({"uri": uri}));
        reply["result"]["contents"][0]["text"].as_str().unwrap_or_else(|| panic!("{reply}")).into()
    }
}

fn start_task(client: &mut Client) {
    let task = client.ok("task_add", json!({"title": "Export", "description": "As CSV"}));
    client.ok("task_start", json!({"ref": task["id"]}));
}

#[track_caller]
fn assert_code(result: &Value, code: &str) {
    assert_eq!(result["error"]["code"], code, "{result}");
}

#[track_caller]
fn assert_holds(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
