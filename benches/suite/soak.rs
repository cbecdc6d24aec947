//! A long day: 10,000 calls, 32 at a time, with cancels and reloads. Reads Linux's `/proc`.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::client::Client;
use crate::harness::{Scratch, finish, wait_until};
use crate::measure::{header, medians, millis};

const CALLS: usize = 10_000;
const AT_ONCE: usize = 32;

fn tasks(edition: usize) -> Value {
    let commands = [
        ("quick", "true"),
        ("noisy", "seq 20000; echo a.c:1:1: error: x; exit 1"),
        ("parent", "sleep 1000 &"),
        ("endless", "sleep 1000"),
        ("flood", "yes"),
    ];
    let task = |(name, command)| {
        let options = json!({"mcp": {"tool": name, "description": format!("Edition {edition}")}});
        json!({"label": name, "type": "shell", "command": command, "problemMatcher": "$gcc", "runOptions": {"instanceLimit": 8}, "options": options})
    };
    commands.into_iter().map(task).collect()
}

pub fn run() {
    let scratch = Scratch::new(tasks(0)).with_git();
    let mut client = Client::start(&mut scratch.command(&["serve"]));
    header(&["After", "Memory", "Open files", "Children", "Zombies", "Logs"]);
    let mut waiting = HashSet::new();
    for n in 1..=CALLS {
        match n % 100 {
            0 => scratch.set_tasks(tasks(n)),
            7 | 57 => {
                let id = client.begin("endless", json!({}));
                waiting.remove(&client.reply()["id"].as_u64().unwrap());
                client.send(
                    json!({"method": "notifications/cancelled", "params": {"requestId": id}}),
                );
            }
            _ => {}
        }
        waiting.insert(match n % 10 {
            0 => client.begin(
                "task_add",
                json!({"title": format!("Task {n}"), "description": "Added in the soak"}),
            ),
            1 => client.begin("brief", json!({})),
            2 => client.begin("noisy", json!({})),
            3 => client.begin("parent", json!({})),
            _ => client.begin("quick", json!({})),
        });
        let is_checkpoint = n % (CALLS / 4) == 0;
        while waiting.len() >= if is_checkpoint { 1 } else { AT_ONCE } {
            let reply = client.reply();
            assert!(reply["result"]["structuredContent"].get("error").is_none(), "{reply}");
            waiting.remove(&reply["id"].as_u64().unwrap());
        }
        if is_checkpoint {
            wait_until("the runs to end", || {
                client.call("run_status", json!({}))["runs"][0]["status"] != "running"
            });
            // The processes of the last run that was cancelled may still be ending.
            std::thread::sleep(std::time::Duration::from_millis(300));
            report(n, &client, &scratch);
        }
    }
    client.begin("flood", json!({}));
    let quick = medians(200, &mut [("", Box::new(|| client.time("quick", json!({}))))]);
    println!("\nA quick shell task takes {} while `yes` floods the same server.", millis(quick[0]));
}

fn report(calls: usize, client: &Client, scratch: &Scratch) {
    let pid = client.child.id().to_string();
    let files = std::fs::read_dir(format!("/proc/{pid}/fd")).map_or(0, Iterator::count);
    let children = finish(scratch.program("ps").args(["-o", "stat=", "--ppid", &pid])).stdout;
    let logs = finish(scratch.program("du").args(["-sk", ".mcp-tasks/logs"])).ok();
    let (memory, logs) = (client.memory("VmRSS:"), logs.split('\t').next().unwrap_or_default());
    println!(
        "| {calls} calls | {memory:.1} MB | {files} | {} | {} | {logs} KiB |",
        children.lines().count(),
        children.matches('Z').count()
    );
}
