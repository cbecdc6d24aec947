//! The tracker's calls on a large store.

use std::process::Command;

use serde_json::{Value, json};

use crate::client::Client;
use crate::harness::{BIN, Scratch, finish};
use crate::measure::{Contender, compare, header, peer, time_command};

const WORDS: &str = "payment parser cache login export report index queue retry upload schema layout timeout \
    invoice session search render filter token mailer archive billing config socket";

/// Tasks for `task add --from-file`. Twenty of them, however many there are, have the word `zebra`.
pub fn task_list(count: usize) -> String {
    let (words, mut random) = (Vec::from_iter(WORDS.split(' ')), fastrand::Rng::with_seed(2));
    let mut text =
        |length| Vec::from_iter((0..length).map(|_| words[random.usize(..words.len())])).join(" ");
    let task = |n: usize| {
        let rare = if n.is_multiple_of(count / 20) { " zebra" } else { "" };
        let priority = ["low", "medium", "high", "critical"][n % 4];
        json!({"title": format!("Fix {}{rare} {n}", text(3)), "description": text(25), "priority": priority, "label": [words[n % 12]]})
    };
    Value::from_iter((0..count).map(task)).to_string()
}

struct Tracker {
    name: &'static str,
    program: String,
    scratch: Scratch,
}

impl Tracker {
    fn filled(name: &'static str, program: String, tasks: usize) -> Self {
        let this = Self { name, program, scratch: Scratch::new(json!([])).with_git() };
        if name == "corvee" {
            finish(&mut this.command(&["init"])).ok();
        }
        this.scratch.write("list.json", task_list(tasks));
        finish(&mut this.command(&["task", "add", "--from-file", "list.json"])).ok();
        this
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.scratch.program(&self.program);
        command.env("CORVEE_ACTOR", "bench").args(args);
        command
    }

    fn server(&self) -> Command {
        self.command(if self.name == "corvee" { &["mcp", "serve"] } else { &["serve"] })
    }
}

pub fn against_peers() {
    let mut trackers = vec![Tracker::filled("taskrig", BIN.into(), 10_000)];
    trackers.extend(peer("corvee").map(|path| Tracker::filled("corvee", path, 10_000)));
    trackers.push(Tracker::filled("ours at 100,000", BIN.into(), 100_000));
    header(&["Work, with 10,000 tasks", "taskrig", "Peers"]);

    fn start(tracker: &Tracker) -> Contender<'_> {
        (
            tracker.name,
            Box::new(|| {
                Client::time_to_first(&mut tracker.server(), |client| {
                    client.call("brief", json!({}))
                })
            }),
        )
    }
    compare("Start to the first `brief`", 9, trackers.iter().map(start).collect());

    type Arguments = fn(usize) -> Value;
    let calls: [(&str, Arguments); 5] = [
        ("brief", |_| json!({})),
        ("task_search", |_| json!({"text": "zebra"})),
        ("task_show", |n| json!({"ref": n * 37 % 9000 + 1})),
        (
            "task_add",
            |n| json!({"title": format!("New task {n}"), "description": "Added by the benchmark"}),
        ),
        ("task_start", |n| json!({"ref": n + 1})),
    ];
    let mut clients: Vec<_> = trackers
        .iter()
        .map(|tracker| (tracker.name, Client::start(&mut tracker.server())))
        .collect();
    for (tool, arguments) in calls {
        let contenders = clients.iter_mut().map(|(name, client)| -> Contender {
            let mut numbers = 0..;
            (name, Box::new(move || client.time(tool, arguments(numbers.next().unwrap()))))
        });
        compare(&format!("`{tool}`"), 100, contenders.collect());
    }
    for args in [
        &["brief"][..],
        &["task", "search", "zebra"],
        &["task", "add", "Title", "--description", "Text"],
    ] {
        let contenders = trackers.iter().map(|tracker| -> Contender {
            (tracker.name, Box::new(|| time_command(&mut tracker.command(args))))
        });
        compare(
            &format!("`taskrig {}`", args[..args.len().min(2)].join(" ")),
            9,
            contenders.collect(),
        );
    }
}
