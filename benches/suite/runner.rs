//! Starting, listing and running, where the task itself costs nothing.

use serde_json::{Value, json};

use crate::client::Client;
use crate::harness::{BIN, Scratch};
use crate::measure::{Contender, SCALE_COLUMNS, compare, floor, header, peer, scale, time_command};

pub fn noop(name: &str) -> Value {
    json!({"label": name, "type": "process", "command": "true", "options": {"mcp": {"tool": name}}})
}

/// `noop`, and others such as people write.
fn project(tasks: usize) -> Scratch {
    let task = |n: usize| {
        let tool = json!({"tool": format!("build_{n}"), "description": format!("Builds part {n} of the app.")});
        let args = json!(["-C", format!("${{workspaceFolder}}/part{n}"), "MODE=${input:mode}"]);
        json!({"label": format!("Build {n}"), "type": "shell", "command": "make", "args": args, "problemMatcher": "$gcc", "options": {"mcp": tool}})
    };
    let mode = json!({"id": "mode", "type": "pickString", "description": "Mode", "options": ["debug", "release"]});
    let list: Vec<_> = (1..tasks).map(task).chain([noop("noop")]).collect();
    let scratch = Scratch::new(json!({"version": "2.0.0", "inputs": [mode], "tasks": list}));
    let recipes: String = (1..tasks)
        .map(|n| format!("build_{n} mode:\n    make -C part{n} MODE={{{{mode}}}}\n"))
        .collect();
    scratch.write("justfile", recipes + "noop:\n    @true\n");
    scratch.with_git()
}

fn list_tools(client: &mut Client) -> Value {
    client.request("tools/list", json!({}))
}

pub fn against_peers() {
    let (scratch, floor, just_mcp) = (&project(50), floor(), peer("just-mcp"));
    let servers = [
        ("taskrig", Some(BIN), "serve"),
        ("floor", Some(&*floor), "serve"),
        ("just-mcp", just_mcp.as_deref(), "--stdio"),
    ];
    let servers =
        || servers.into_iter().filter_map(|(name, program, arg)| Some((name, program?, arg)));
    header(&["Work", "taskrig", "Peers"]);

    let start = |(name, program, arg)| -> Contender {
        (
            name,
            Box::new(move || Client::time_to_first(scratch.program(program).arg(arg), list_tools)),
        )
    };
    compare("Start to the first `tools/list`, 50 tasks", 200, servers().map(start).collect());

    let call = |(name, program, arg)| -> Contender {
        let mut client = Client::start(scratch.program(program).arg(arg));
        let (tool, arguments) = if name == "just-mcp" {
            ("run_recipe", json!({"recipe_name": "noop"}))
        } else {
            ("noop", json!({}))
        };
        (name, Box::new(move || client.time(tool, arguments.clone())))
    };
    compare("A no-op task over MCP, logs included", 1000, servers().map(call).collect());

    let command = |name, program: String, args: &'static [&str]| -> Contender {
        (name, Box::new(move || time_command(scratch.program(&program).args(args))))
    };
    for (name, rounds) in [("just", 300), ("vtr", 10)] {
        let contenders = [command("taskrig", BIN.into(), &["run", "noop"])]
            .into_iter()
            .chain(peer(name).map(|path| command(name, path, &["noop"])));
        compare("`taskrig run` of a no-op", rounds, contenders.collect());
    }
}

/// The steps that a step depends on.
type Shape = fn(usize) -> Vec<usize>;

fn graph(steps: usize, depends_on: Shape) -> Scratch {
    let step = |n: usize| {
        let mut task = noop(&format!("s{n}"));
        task["dependsOn"] = depends_on(n).into_iter().map(|other| format!("s{other}")).collect();
        task
    };
    Scratch::new((0..steps).map(step).collect())
}

pub fn at_scale() {
    header(&SCALE_COLUMNS);
    scale("Start to `tools/list`, n tasks", 1000, 10, |n| {
        let scratch = project(n);
        move || Client::time_to_first(&mut scratch.command(&["serve"]), list_tools)
    });
    scale("A no-op over MCP, among n tasks", 1000, 50, |n| {
        let scratch = project(n);
        let mut client = Client::start(&mut scratch.command(&["serve"]));
        move || (client.time("noop", json!({})), &scratch).0
    });
    for args in [&["run", "noop"][..], &["list"], &["check"]] {
        scale(&format!("`taskrig {}`, among n tasks", args.join(" ")), 1000, 5, |n| {
            let scratch = project(n);
            move || time_command(&mut scratch.command(args))
        });
    }
    let shapes: [(_, Shape); 2] = [
        ("a chain", |n| Vec::from_iter(n.checked_sub(1))),
        ("a lattice", |n| (n.saturating_sub(8)..n).step_by(3).collect()),
    ];
    for (shape, depends_on) in shapes {
        scale(&format!("Running {shape} of n steps"), 200, 3, |n| {
            let scratch = graph(n, depends_on);
            move || time_command(&mut scratch.command(&["run", &format!("s{}", n - 1), "--json"]))
        });
    }
    scale("`taskrig list` of a chain of n steps", 200, 3, |n| {
        let scratch = graph(n, shapes[0].1);
        move || time_command(&mut scratch.command(&["list"]))
    });
    for (work, request) in
        [("the last lines", json!({"offset": -20})), ("a search", json!({"grep": "error: \\w+"}))]
    {
        scale(&format!("`run_log` of n MB, {work}"), 10, 5, |n| {
            let command = format!(
                "yes 'gcc -c src/module/file.c -o build/module/file.o' | head -c {n}000000"
            );
            let scratch =
                Scratch::new(json!([{"label": "t", "type": "shell", "command": command}]));
            let mut request = request.clone();
            request["runId"] = scratch.json(&["run", "t"])["runId"].take();
            let mut client = Client::start(&mut scratch.command(&["serve"]));
            assert!(
                client.call("run_log", request.clone())["totalLines"].as_u64()
                    > Some(n as u64 * 20_000)
            );
            move || (client.time("run_log", request.clone()), &scratch).0
        });
    }
}
