//! The guard, git mode and `import`, which have no peer.

use serde_json::json;

use crate::client::Client;
use crate::harness::Scratch;
use crate::measure::{SCALE_COLUMNS, compare, header, scale, time_command};
use crate::runner::noop;
use crate::tracker::task_list;

fn filled(tasks: usize) -> Scratch {
    let scratch = Scratch::new(json!([])).with_git();
    scratch.write("../list.json", task_list(tasks));
    scratch.cli(&["task", "add", "--from-file", "../list.json"]).ok();
    scratch
}

/// In git mode, with a remote on the same disk.
fn shared(tasks: usize) -> (Scratch, String) {
    let scratch = filled(tasks);
    let remote = scratch.base.join("remote.git").to_string_lossy().into_owned();
    scratch.git(&["init", "-q", "--bare", &remote]);
    scratch.cli(&["git", "init", &remote]).ok();
    scratch.cli(&["sync"]).ok();
    (scratch, remote)
}

/// A committed tree whose one check has passed, and the arguments of `taskguard_verify_done`.
fn proven(files: usize) -> (Scratch, Client, serde_json::Value) {
    let scratch = Scratch::new(json!([noop("test")]));
    (0..files).for_each(|n| {
        scratch.write(format!("src/{}/{}/{n}.c", n % 50, n % 37), format!("int f{n};\n"))
    });
    let scratch = scratch.with_git();
    // Files this young are read again each time, by git and by us, in case they changed unseen.
    std::thread::sleep(std::time::Duration::from_secs(3));
    scratch.git(&["status"]);
    let mut client = Client::start(&mut scratch.command(&["serve"]));
    let goal = json!({"title": "Goal", "goal": "Pass", "doneCriteria": [{"description": "It passes", "check": "test"}]});
    let session = json!({"sessionId": client.call("taskguard_define_goal", goal)["sessionId"]});
    client.call("test", json!({}));
    assert_eq!(client.call("taskguard_verify_done", session.clone())["ready"], true);
    (scratch, client, session)
}

pub fn at_scale() {
    header(&SCALE_COLUMNS);
    scale("`taskguard_verify_done`, n files", 5000, 9, |n| {
        let (scratch, mut client, session) = proven(n);
        move || (client.time("taskguard_verify_done", session.clone()), &scratch).0
    });
    let new_task = || json!({"title": "New", "description": "Added by the benchmark"});
    scale("`task_add` in git mode, with its pull, n tasks", 1000, 9, |n| {
        let (scratch, _) = shared(n);
        let mut client = Client::start(&mut scratch.command(&["serve"]));
        move || (client.time("task_add", new_task()), &scratch).0
    });
    scale("`sync` of one change each way, n tasks", 1000, 5, |n| {
        let ((ours, remote), theirs) = (shared(n), Scratch::new(json!([])).with_git());
        theirs.cli(&["git", "init", &remote]).ok();
        move || {
            for clone in [&ours, &theirs] {
                clone.cli(&["task", "comment", "1", "A remark"]).ok();
            }
            theirs.cli(&["sync"]).ok();
            time_command(&mut ours.command(&["sync"]))
        }
    });
    scale("`import` of n tasks", 10_000, 1, |n| {
        let export = filled(n).cli(&["export"]).ok();
        move || {
            let scratch = Scratch::new(json!([]));
            scratch.write("export.json", &export);
            time_command(&mut scratch.command(&["import", "export.json"]))
        }
    });

    println!();
    header(&["Work", "taskrig", "Peers"]);
    let (scratch, mut client, session) = proven(50_000);
    let status = || time_command(scratch.program("git").args(["status", "--porcelain"]));
    let verify = || client.time("taskguard_verify_done", session.clone());
    compare(
        "`taskguard_verify_done`, 50,000 files",
        15,
        vec![("taskrig", Box::new(verify)), ("`git status`", Box::new(status))],
    );
    let verify = || time_command(&mut scratch.command(&["guard", "verify"]));
    compare(
        "`taskrig guard verify`, the same",
        15,
        vec![("taskrig", Box::new(verify)), ("`git status`", Box::new(status))],
    );
}
