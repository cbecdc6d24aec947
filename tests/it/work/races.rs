//! Many processes on one store, and processes that die while they write.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use super::*;

fn all_at_once(servers: &mut [Client], tool: &str, arguments: &Value) -> Vec<Value> {
    let calls: Vec<_> =
        servers.iter_mut().map(|server| server.begin(tool, arguments.clone())).collect();
    servers.iter_mut().zip(calls).map(|(server, id)| server.result(id)).collect()
}

#[test]
fn sixteen_unnamed_servers_never_share_a_task() {
    let scratch = project();
    let mut servers: Vec<_> = (0..16).map(|_| scratch.serve(&[])).collect();
    // These also race to create the database.
    let added = all_at_once(&mut servers, "task_add", &json!({"title": "t", "description": "d"}));
    assert_eq!(ids(&json!(added)).into_iter().collect::<BTreeSet<_>>().len(), 16, "{added:?}");

    let taken = all_at_once(&mut servers, "task_next", &json!({}));
    assert_eq!(
        ids(&json!(taken)).into_iter().collect::<BTreeSet<_>>(),
        ids(&json!(added)).into_iter().collect()
    );
    assert_eq!(code(&servers[0].call("task_next", json!({}))), "no_ready_task");

    for round in 0..10 {
        let task = json!({"ref": add(&mut servers[0], "Contested", json!({}))});
        let results = all_at_once(&mut servers, ["task_claim", "task_start"][round % 2], &task);
        let (won, lost): (Vec<_>, Vec<_>) =
            results.iter().partition(|result| result.get("error").is_none());
        assert_eq!(won.len(), 1);
        for result in lost {
            assert_eq!(
                (code(result), &result["error"]["claimed_by"]),
                ("claim_conflict", &won[0]["claimed_by"])
            );
        }
    }
}

#[test]
fn two_hundred_kills_lose_no_acknowledged_write_and_a_retry_doubles_none() {
    let scratch = project();
    let mut random = fastrand::Rng::with_seed(4);
    let task =
        |key: &String| json!({"title": key, "description": "d", "key": key, "labels": ["a", "b"]});
    let (mut acknowledged, mut unanswered) = (HashMap::new(), Vec::new());
    for round in 0..200 {
        let mut server = scratch.serve(&[]);
        for key in std::mem::take(&mut unanswered) {
            acknowledged.insert(server.ok("task_add", task(&key))["id"].clone(), key);
        }
        let keys = (0..4).map(|n| format!("{round}.{n}"));
        let calls: Vec<_> = keys.map(|key| (server.begin("task_add", task(&key)), key)).collect();
        // Not a wait for anything: it spreads the kills over the steps of a write.
        std::thread::sleep(Duration::from_micros(random.u64(0..8000)));
        server.child.kill().unwrap();
        for (call, key) in calls {
            match server.try_reply(call) {
                Some(reply) => drop(
                    acknowledged.insert(reply["result"]["structuredContent"]["id"].clone(), key),
                ),
                None => unanswered.push(key),
            }
        }
    }
    let mut server = scratch.serve(&[]);
    for key in unanswered {
        acknowledged.insert(server.ok("task_add", task(&key))["id"].clone(), key);
    }
    let stored = scratch.json(&["task", "list", "--label", "a", "--label", "b"]);
    let stored: HashMap<_, _> =
        ids(&stored).into_iter().map(Value::from).zip(column(&stored, "title")).collect();
    assert_eq!(stored, acknowledged);
    assert_eq!(scratch.json(&["doctor"])["local"]["tasks"]["total"], 800);
    scratch.cli(&["doctor"]).ok();
}
