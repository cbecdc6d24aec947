//! Git mode with real clones of a local bare repository.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::model::{everything, expected_ready, random_call};
use super::*;

/// Projects beside the scratch one, whose tasks go through `../remote.git`.
pub struct Team {
    pub scratch: Scratch,
}

impl Team {
    pub fn new(names: &[&str], config: &str) -> Self {
        let team = Self { scratch: Scratch::empty() };
        team.scratch.git(&["init", "-q", "--bare", "../remote.git"]);
        names.iter().for_each(|name| team.join(name, config));
        team
    }

    pub fn join(&self, name: &str, config: &str) {
        self.scratch.write(format!("../{name}/.mcp-tasks.edn"), config);
        self.ok(name, "git init ../remote.git");
    }

    /// The actor is the clone's name.
    pub fn json(&self, name: &str, command: &str) -> Value {
        let root = format!("../{name}");
        self.scratch.json(
            &["-p", &root, "-a", name].into_iter().chain(command.split(' ')).collect::<Vec<_>>(),
        )
    }

    #[track_caller]
    pub fn ok(&self, name: &str, command: &str) -> Value {
        let result = self.json(name, command);
        assert!(result.get("error").is_none(), "{name}: {command}: {result}");
        result
    }

    pub fn serve(&self, name: &str, actor: &str) -> Client {
        self.scratch.serve(&["-p", &format!("../{name}"), "-a", actor, "--toolsets", "all"])
    }

    pub fn git(&self, name: &str, args: &[&str]) -> String {
        self.scratch.git(&[&["-C", &format!("../{name}/.mcp-tasks")], args].concat())
    }

    pub fn queue(&self, name: &str) -> String {
        self.scratch.read(format!("../{name}/.mcp-tasks/tasks.ednl"))
    }

    /// `n title` for each task, by number.
    pub fn titles(&self, name: &str) -> String {
        let all = self.ok(name, "task list --all");
        let number = |id: String| id[5..].parse::<u32>().unwrap();
        let all: BTreeSet<_> =
            ids(&all).into_iter().map(number).zip(column(&all, "title")).collect();
        all.iter().map(|(number, title)| format!("{number} {title}")).collect::<Vec<_>>().join(", ")
    }

    pub fn sync(&self, names: &[&str]) {
        names.iter().for_each(|name| drop(self.ok(name, "sync")));
    }
}

const APART: &str = "{:enable-git-sync? false}";

fn converge(seed: u64) {
    let names = ["a", "b", "c"];
    let (team, mut random) = (Team::new(&names[..2], APART), Rng::with_seed(seed));
    team.join("c", "{}");
    let mut servers = names.map(|name| team.serve(name, name));
    let (mut texts, mut known, mut added) = (Vec::new(), [1; 3], 0);
    for _ in 0..120 {
        let who = random.usize(..3);
        if random.u8(..7) == 0 {
            team.ok(names[who], "sync");
            known[who] = ids(&team.ok(names[who], "task list --all")).len().clamp(1, 8);
            continue;
        }
        let (tool, arguments) = random_call(&mut random, known[who]);
        let result = servers[who].call(tool, arguments.clone());
        assert!(
            matches!(result["error"]["exit_code"].as_u64(), None | Some(3..=5)),
            "seed {seed}: {result}"
        );
        if result.get("error").is_none() {
            added += usize::from(tool == "task_add");
            known[who] = (known[who] + usize::from(tool == "task_add")).min(8);
            let given = arguments.as_object().unwrap().values().filter_map(Value::as_str);
            texts.extend(given.filter(|text| text.starts_with("Text")).map(str::to_owned));
        }
    }
    team.sync(&["a", "b", "c", "a", "b"]);
    team.join("fresh", "{}");
    let state = |name: &str| {
        assert_eq!(team.git(name, &["status", "--porcelain"]), "", "seed {seed}");
        assert_eq!(problems(&team.ok(name, "doctor")), [""; 0], "seed {seed}");
        (everything(&team.scratch, &format!("../{name}")), team.queue(name))
    };
    let (all, queue) = state("a");
    for name in ["b", "c", "fresh"] {
        assert_eq!(state(name), (all.clone(), queue.clone()), "seed {seed}: {name}");
    }
    let (tasks, history) = (all["tasks"].as_array().unwrap(), all.to_string());
    assert_eq!(ids(&all["tasks"]).into_iter().collect::<BTreeSet<_>>().len(), added, "seed {seed}");
    assert_eq!(texts.iter().find(|text| !history.contains(*text)), None, "seed {seed}");
    assert_eq!(all["ready"], json!(expected_ready(tasks)), "seed {seed}");
    for task in tasks {
        let is_parent =
            |link: &&Value| link["relation"] == "parent_of" && link["direction"] == "incoming";
        assert!(
            task["links"].as_array().unwrap().iter().filter(is_parent).count() <= 1,
            "seed {seed}"
        );
        let edits = task["events"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|event| event["actor"] == "task-files");
        let is_repair = |event: &Value| event["new_value"].is_null() || event["field"] == "id";
        assert_eq!(
            edits.filter(|event| !is_repair(event)).count(),
            0,
            "seed {seed}: a line was taken for an edit"
        );
    }
}

#[test]
fn three_clones_that_sync_in_any_order_end_equal() {
    let seeds = std::env::var("TASKRIG_TEST_SEEDS").map_or(2, |count| count.parse().unwrap());
    (0..seeds).for_each(converge);
}

#[test]
fn defect_1_a_write_after_a_pull_keeps_both_changes() {
    let team = Team::new(&["a", "b"], "{}");
    team.ok("a", "task add Theirs");
    team.sync(&["a"]);
    assert_eq!(ids(&team.ok("b", "task add Mine")), ["TASK-2"]);
    assert_eq!(team.git("b", &["show", "HEAD:tasks.ednl"]).lines().count(), 2);
    team.sync(&["b"]);
    // It is not known here before the pull.
    team.ok("a", "task start 2");
    assert_eq!(team.titles("a"), "1 Theirs, 2 Mine");
}

#[test]
fn defect_3_two_tasks_with_one_number_both_survive_and_no_call_hits_the_wrong_one() {
    let team = Team::new(&["a", "b"], "{}");
    let [mut author, mut reader] = ["author", "reader"].map(|actor| team.serve("b", actor));
    add(&mut author, "Mine", json!({}));
    add(&mut author, "Child", json!({"parent": 1}));
    author.ok("fact_add", json!({"claim": "Mine"}));
    reader.ok("brief", json!({}));
    team.ok("a", "task add Theirs");
    team.ok("a", "fact add Theirs");
    team.sync(&["a"]);

    let commented = author.ok("task_comment", json!({"ref": 1, "text": "The pull renames it"}));
    assert_eq!([&commented["id"], &commented["title"]], ["TASK-3", "Mine"]);
    assert_has(&commented["warnings"][0], "TASK-1 is now TASK-3");
    for actor in [&mut author, &mut reader] {
        let refusal = actor.call("task_cancel", json!({"ref": 1}));
        assert_eq!(
            [code(&refusal), refusal["error"]["new_id"].as_str().unwrap()],
            ["task_renamed", "TASK-3"]
        );
        let shown = actor.ok("task_show", json!({"ref": 1}));
        assert_eq!([&shown["title"], &shown["state"]], ["Theirs", "open"]);
    }
    assert_eq!(code(&author.call("fact_retract", json!({"ref": 1}))), "fact_renamed");
    assert_eq!(
        team.ok("b", "task show 1")[0]["title"],
        "Theirs",
        "this actor never knew the other"
    );

    team.sync(&["b", "a"]);
    assert_eq!(team.titles("a"), "1 Theirs, 2 Child, 3 Mine");
    let renamed = &team.ok("a", "task show 3")[0];
    assert_eq!(renamed["subtasks"], json!(["TASK-2"]));
    assert!(
        renamed["events"]
            .to_string()
            .contains(r#""field":"id","old_value":"TASK-1","new_value":"TASK-3""#)
    );
    assert!(team.queue("a").contains(":parent-id 3"));
}

#[test]
fn a_merge_leaves_no_cycle_no_second_parent_and_no_lost_claim() {
    let team = Team::new(&["a", "b"], APART);
    (1..=6).for_each(|n| drop(team.ok("a", &format!("task add T{n}"))));
    team.ok("a", "fact add Old");
    team.sync(&["a", "b"]);
    for command in [
        "task update 2 --blocked-by 1",
        "task update 3 --parent 4",
        "task claim 5",
        "task cancel 6",
        "task purge 6",
        "fact revise 1 New",
    ] {
        team.ok("a", command);
    }
    for command in [
        "task update 1 --blocked-by 2",
        "task update 3 --parent 5",
        "task update 5 --title Edited",
        "task update 4 --blocked-by 6",
        "fact verify 1 --proof p",
    ] {
        team.ok("b", command);
    }
    team.sync(&["a", "b", "a"]);
    let tasks = team.ok("a", "task show 1 2 3 4 5");
    assert_eq!(column(&tasks, "blocked_by"), ["[]", r#"["TASK-1"]"#, "[]", "[]", "[]"]);
    assert_has(&tasks[0]["events"].as_array().unwrap().last().unwrap()["body"], "closed a cycle");
    assert_eq!(
        [&tasks[2]["parent"], &tasks[4]["title"], &tasks[4]["claimed_by"]],
        ["TASK-5", "Edited", "a"]
    );
    assert_eq!(
        team.ok("a", "fact show 1")[0]["status"],
        "unverified",
        "the proof was of the old text"
    );
    assert_eq!(problems(&team.ok("a", "doctor")), [""; 0]);
}

#[test]
fn with_push_one_clone_wins_each_claim() {
    let names = ["a", "b", "c", "d"];
    let team = Team::new(&names, "{:git-push? true}");
    let mut servers = names.map(|name| team.scratch.serve(&["-p", &format!("../{name}")]));
    let mut race = |tool: &str, arguments: Value| -> Vec<Value> {
        let calls = servers.each_mut().map(|server| server.begin(tool, arguments.clone()));
        servers.iter_mut().zip(calls).map(|(server, id)| server.result(id)).collect()
    };
    let distinct =
        |results: Vec<Value>| ids(&json!(results)).into_iter().collect::<BTreeSet<_>>().len();
    for _ in 0..2 {
        assert_eq!(distinct(race("task_add", json!({"title": "t", "description": "d"}))), 4);
    }
    let mut winners = Vec::new();
    for task in 1..=4 {
        let (won, lost): (Vec<_>, Vec<_>) = race("task_start", json!({"ref": task}))
            .into_iter()
            .partition(|r| r.get("id").is_some());
        assert_eq!(lost.iter().map(code).collect::<Vec<_>>(), ["claim_conflict"; 3]);
        winners.extend(column(&json!(won), "claimed_by"));
    }
    assert_eq!(distinct(race("task_next", json!({}))), 4);
    for name in names {
        team.sync(&[name]);
        assert_eq!(column(&team.ok(name, "task show 1 2 3 4"), "claimed_by"), winners);
    }
}

#[test]
fn clones_that_open_the_same_files_find_the_same_tasks_and_follow_mcp_tasks() {
    let team = Team::new(&[], "");
    let scratch = &team.scratch;
    let commit = |message| {
        team.git("old", &["add", "-A"]);
        team.git("old", &["commit", "-qm", message]);
        team.git("old", &["push", "-q", "origin", "HEAD"]);
    };
    scratch.git(&["clone", "-q", "../remote.git", "../old/.mcp-tasks"]);
    scratch.write("../old/.mcp-tasks/tasks.ednl", "{:id 1 :title \"One\"}\n{:id 2 :title \"Two\"}");
    commit("By mcp-tasks");
    for name in ["a", "b"] {
        scratch.git(&["clone", "-q", "../remote.git", &format!("../{name}/.mcp-tasks")]);
    }
    team.ok("a", "task done 1");
    team.ok("b", "task add Mine");
    let edited = "{:id 1 :title \"One\"}\n{:id 2 :title \"Zwei\"}\n{:id 3 :title \"Theirs\"}\n{:id 4 :title \"Part\" :parent-id 3}";
    scratch.write("../old/.mcp-tasks/tasks.ednl", edited);
    commit("By mcp-tasks again");
    team.sync(&["b", "a", "b"]);
    for name in ["a", "b"] {
        assert_eq!(team.titles(name), "1 One, 2 Zwei, 3 Theirs, 4 Part, 5 Mine");
        let tasks = team.ok(name, "task show 1 4");
        assert_eq!([&tasks[0]["state"], &tasks[1]["parent"]], ["done", "TASK-3"]);
    }
}

#[test]
fn a_plain_git_pull_needs_no_person() {
    let team = Team::new(&["a", "b"], APART);
    team.ok("a", "task add Theirs");
    team.ok("b", "task add Mine");
    team.sync(&["a"]);
    team.git("b", &["pull", "-q", "--no-rebase", "--no-edit"]);
    assert_eq!(team.titles("b"), "1 Theirs, 2 Mine");
    team.sync(&["b", "a"]);
    assert_eq!(team.queue("a").lines().count(), 2);
}

#[test]
fn setup_keeps_the_tasks_and_refuses_the_projects_own_remote() {
    let (team, scratch) = (Team::new(&["a"], "{}"), project());
    team.ok("a", "task add Theirs");
    team.sync(&["a"]);
    scratch.cli(&["task", "add", "Mine"]).ok();
    assert_eq!(code(&scratch.json(&["sync"])), "git_mode_off");
    scratch.cli(&["git", "init"]).ok();
    assert!(scratch.git(&["-C", ".mcp-tasks", "show", "HEAD:tasks.ednl"]).contains("Mine"));

    scratch.git(&["clone", "-q", "--bare", ".", "../code.git"]);
    assert_eq!(code(&scratch.json(&["git", "init", "../code.git"])), "not_a_tasks_remote");
    scratch.cli(&["git", "init", team.scratch.base.join("remote.git").to_str().unwrap()]).ok();
    team.sync(&["a"]);
    assert_eq!(team.titles("a"), "1 Theirs, 2 Mine");
    assert_eq!(
        (scratch.git(&["status", "--porcelain"]), scratch.git(&["log", "--format=%s"])),
        (String::new(), "Start\n".into())
    );
}

#[test]
fn clones_meet_whether_their_branch_is_main_or_master() {
    for branches in [["main", "master"], ["master", "main"]] {
        let team = Team::new(&[], "");
        for (name, branch) in ["a", "b"].into_iter().zip(branches) {
            team.scratch.write(format!("../{name}/.mcp-tasks.edn"), "{:git-push? true}");
            team.scratch.git(&["init", "-q", "-b", branch, &format!("../{name}/.mcp-tasks")]);
            team.git(name, &["remote", "add", "origin", "../../remote.git"]);
            team.ok(name, &format!("task add {name}"));
        }
        team.ok("b", "task start 1");
        assert_eq!(code(&team.json("a", "task start 1")), "claim_conflict");
        assert_eq!(team.titles("a"), "1 a, 2 b");
    }
}

#[test]
fn a_bad_line_that_was_pulled_stops_writes_until_any_clone_corrects_it() {
    let team = Team::new(&["a", "b", "c"], "{}");
    team.ok("a", "task add One");
    team.sync(&["a", "b", "c", "a"]);
    let publish = |content: &str| {
        team.scratch.write("../a/.mcp-tasks/complete.ednl", content);
        team.git("a", &["commit", "-qam", "By hand"]);
        team.git("a", &["push", "-q"]);
    };
    publish("{:id 2 :title \"Two");
    for name in ["b", "b", "c"] {
        assert_eq!(code(&team.json(name, "task add Early")), "invalid_task_file");
    }
    publish("{:id 2 :title \"Two\"}");
    team.ok("b", "task add Three");
    team.sync(&["b", "c"]);
    assert_eq!(team.titles("c"), "1 One, 2 Two, 3 Three");
}

#[test]
fn repositories_that_were_each_begun_with_an_ignore_file_merge() {
    let team = Team::new(&[], "");
    for name in ["a", "b"] {
        team.scratch.write(format!("../{name}/.mcp-tasks/.gitignore"), format!("{name}.tmp\n"));
        for command in ["init -q", "add -A", "commit -qm Begin"] {
            team.git(name, &command.split(' ').collect::<Vec<_>>());
        }
        team.join(name, "{}");
    }
    assert_eq!(team.scratch.read("../b/.mcp-tasks/.gitignore"), "b.tmp\na.tmp\n");
}

#[test]
fn a_push_that_is_refused_leaves_nothing_behind_a_link() {
    let team = Team::new(&["a"], "{:git-push? true}");
    team.ok("a", "task add One");
    let (link, real) = (team.scratch.path("../a/.mcp-tasks/tasks.ednl"), team.scratch.path("real"));
    std::fs::rename(&link, &real).unwrap();
    std::os::unix::fs::symlink(&real, &link).unwrap();
    team.ok("a", "task add Two");
    assert!(team.scratch.read("real").contains("Two"));
    team.scratch.write("../remote.git/refs/heads/main.lock", "");
    assert_eq!(code(&team.json("a", "task start 1")), "remote_unreachable");
    assert_eq!(column(&team.ok("a", "task list"), "state"), ["open", "open"]);
    assert!(link.is_symlink() && !team.scratch.read("real").contains("in-progress"));
}
