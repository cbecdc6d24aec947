//! `.mcp-tasks.edn` and the two task files: opening them, editing them by hand, old copies.

use super::*;

const QUEUE: &str = ".mcp-tasks/tasks.ednl";
const ARCHIVE: &str = ".mcp-tasks/complete.ednl";

fn text(name: &str) -> String {
    std::fs::read_to_string(sample(name)).unwrap()
}

/// A project that mcp-tasks left.
pub fn inherited() -> Scratch {
    let scratch = project();
    scratch.write(QUEUE, text("tasks.ednl"));
    scratch.write(ARCHIVE, text("complete.ednl"));
    scratch
}

fn with_files() -> Scratch {
    let scratch = project();
    scratch.write(".mcp-tasks.edn", "{}");
    scratch
}

#[track_caller]
fn edit(scratch: &Scratch, from: &str, to: &str) {
    let content = scratch.read(QUEUE);
    assert!(content.contains(from), "no {from:?} in {content}");
    scratch.write(QUEUE, content.replacen(from, to, 1));
}

fn show(scratch: &Scratch, id: &str) -> Value {
    scratch.json(&["task", "show", id])[0].take()
}

#[test]
fn the_samples_open_with_every_id_and_field() {
    let scratch = inherited();
    let mut all = scratch.json(&["task", "list", "--all"]).as_array().unwrap().clone();
    all.sort_by_key(|task| task["id"].as_str().unwrap()[5..].parse::<u32>().unwrap());
    let all = json!(all);
    assert_eq!(ids(&all), (1..=13).map(|n| format!("TASK-{n}")).collect::<Vec<_>>());
    let states =
        "in_progress done review open open open open done done done done cancelled blocked";
    assert_eq!(column(&all, "state").join(" "), states);
    assert_eq!(
        column(&all, "type").join(" "),
        "epic task task chore bug feature task bug epic task task chore task"
    );
    assert_eq!(
        all[4]["description"],
        "Path C:\\work\\x breaks;\ta tab, a CR\r\nand {:looks \"like\" :edn [1 2]} ; not a comment"
    );
    assert_eq!(all[5]["title"], "Übersetzung prüfen: 日本語 🚀");
    assert_eq!(all[5]["meta"], json!({":automated": "true", ":priority": "high"}));

    let story = show(&scratch, "1");
    assert_eq!([&story["design"], &story["category"]], ["Use `git checkout -b`.", "large"]);
    assert_eq!(story["subtasks"], json!(["TASK-2", "TASK-3", "TASK-4"]));
    assert_eq!(
        story["extra"]["shared-context"],
        json!(["Task 2: names are cut at 200 characters"])
    );
    assert_eq!(story["extra"]["session-events"][1]["content"], "keep it small");
    assert_eq!(
        show(&scratch, "3")["extra"],
        json!({"code-reviewed": "2026-01-15T10:30:00Z", "pr-num": 42})
    );
    assert_eq!(
        column(&show(&scratch, "4")["links"], "relation"),
        ["parent_of", "relates_to", "blocks"]
    );
    assert_eq!(column(&show(&scratch, "5")["links"], "relation"), ["discovered"]);
    // In the file's order, and TASK-4 does not wait for TASK-3, which is `:done`.
    assert_eq!(ids(&scratch.json(&["task", "ready"])), ["TASK-5", "TASK-4", "TASK-6", "TASK-7"]);
    assert_eq!(
        (scratch.read(QUEUE), scratch.read(ARCHIVE)),
        (text("tasks.ednl"), text("complete.ednl"))
    );
}

#[test]
fn a_write_leaves_other_lines_as_they_were_and_keeps_unknown_keys() {
    let scratch = inherited();
    let odd = r#"{:id 20 :title "\f\b\u00e9\\u" :x/y #{1.0 \a} :at #inst "2020" :meta {:n 1} :parent-id 77 :relations [{:id 7 :relates-to 99 :as-type :blocked-by :why "w"}]}"#;
    scratch.write(QUEUE, format!("{}\n{odd}", text("tasks.ednl")));
    assert_eq!(
        ids(&scratch.json(&["task", "add", "New", "--parent", "1", "--blocked-by", "4"])),
        ["TASK-21"]
    );
    let new = r#"{:id 21, :status :open, :title "New", :description "", :design "", :category "simple", :type :task, :meta {}, :relations [{:as-type :blocked-by, :id 1, :relates-to 4}], :parent-id 1}"#;
    assert_eq!(scratch.read(QUEUE), format!("{}\n{odd}\n{new}", text("tasks.ednl")));
    assert_eq!(scratch.read(ARCHIVE), text("complete.ednl"));

    assert_eq!(scratch.json(&["task", "start", "20"])[0]["title"], "\u{c}\u{8}é\\u");
    for kept in [
        r#":status :in-progress, :title "\f\bé"#,
        r":x/y #{1.0 \a}",
        "#inst \"2020\"",
        ":meta {:n 1}",
        ":parent-id 77",
        ":id 7, :relates-to 99, :why \"w\"",
    ] {
        assert!(scratch.read(QUEUE).contains(kept), "{kept}");
    }

    scratch.cli(&["task", "done", "4", "21"]).ok();
    assert!(
        scratch.read(QUEUE).contains(":id 21, :status :closed"),
        "a story's task stays with it"
    );
    scratch.cli(&["task", "done", "3", "1"]).ok();
    assert_eq!(
        (scratch.read(QUEUE).lines().count(), scratch.read(ARCHIVE).lines().count()),
        (5, 10)
    );
    assert!(scratch.read(ARCHIVE).contains("2027-01-02T12:08:23.713934005Z"));
}

#[test]
fn files_saved_by_other_editors_read_the_same() {
    let tasks = |scratch: &Scratch| {
        scratch.json(&["task", "list", "--all", "--fields", "id,title,description,state,meta"])
    };
    let (expected, clean) = (tasks(&inherited()), text("tasks.ednl"));
    let windows = format!("\u{feff}{}\r\n\r\n", clean.replace('\n', "\r\n"));
    for content in
        [windows.encode_utf16().flat_map(u16::to_le_bytes).collect(), windows.into_bytes()]
    {
        let scratch = inherited();
        scratch.write(QUEUE, content);
        scratch.write(
            ".mcp-tasks.edn",
            "\u{feff}; ours\r\n{:use-git? false ; why\r\n :retired-key 1}\r\n",
        );
        assert_eq!(tasks(&scratch), expected);
        scratch.cli(&["task", "comment", "1", "Hello"]).ok();
        assert_eq!(scratch.read(QUEUE), clean);
    }
}

#[test]
fn edits_by_hand_are_taken_in() {
    let scratch = inherited();
    let mut ann = agent(&scratch, "ann");
    ann.ok("task_start", json!({"ref": 7}));
    edit(&scratch, "\"!!!\"", "\"???\"");
    assert_eq!(ann.ok("task_show", json!({"ref": 7}))["title"], "???");
    edit(&scratch, ":id 6, :parent-id nil", ":id 6, :parent-id 1, :pr-num 7");
    edit(&scratch, ":status :blocked", ":status :deleted");
    let added = "\n{:title \"No id\"}\n{:id 5 :title \"Taken id\"}\n{:id 30 :title \"Own id\" :parent-id 7}";
    scratch.write(QUEUE, scratch.read(QUEUE) + added);
    assert_eq!(add(&mut ann, "Later", json!({})), "TASK-33");
    for (id, field, value) in [
        ("6", "parent", "TASK-1"),
        ("13", "state", "cancelled"),
        ("5", "title", "Fix bug #123"),
        ("7", "claimed_by", "ann"),
        ("30", "parent", "TASK-7"),
        ("31", "title", "No id"),
        ("32", "title", "Taken id"),
    ] {
        assert_eq!(show(&scratch, id)[field], value, "{id}");
    }
    assert_eq!(show(&scratch, "6")["extra"], json!({"pr-num": 7}));
    assert!(scratch.read(ARCHIVE).contains(":id 13"));
    assert_eq!(scratch.read(QUEUE).lines().count(), 11);
}

#[test]
fn a_line_closed_by_hand_is_done_only_if_it_may_be() {
    let scratch = with_files();
    scratch.cli(&["task", "add", "Story"]).ok();
    scratch.cli(&["task", "add", "Part", "--parent", "1"]).ok();
    edit(&scratch, ":id 1, :status :open", ":id 1, :status :closed");
    let story = show(&scratch, "1");
    assert_eq!(story["state"], "review");
    assert_has(&story["warnings"][0], "unfinished children");
    edit(&scratch, ":id 1, :status :done", ":id 1, :status :closed");
    edit(&scratch, ":id 2, :status :open", ":id 2, :status :closed");
    assert_eq!(column(&scratch.json(&["task", "list", "--all"]), "state"), ["done", "done"]);
}

#[test]
fn an_old_copy_reverts_nothing_and_an_edit_to_it_changes_only_that() {
    let scratch = with_files();
    for title in ["One", "Two", "Gone"] {
        scratch.cli(&["task", "add", title, "-d", "old"]).ok();
    }
    let old = scratch.read(QUEUE);
    for command in
        ["update 1 --title Uno", "done 1", "start 2", "cancel 3", "purge 3", "add Four", "add Five"]
    {
        scratch.cli(&["task"].into_iter().chain(command.split(' ')).collect::<Vec<_>>()).ok();
    }
    let tasks = || scratch.json(&["task", "list", "--all"]);
    let (expected, current) = (tasks(), (scratch.read(QUEUE), scratch.read(ARCHIVE)));
    // mcp-tasks writes the keys in another order.
    for copy in
        [old.clone(), old.replace(":id 1, :status :open", ":status :open :id 1"), String::new()]
    {
        scratch.write(QUEUE, &copy);
        scratch.write(ARCHIVE, "");
        assert_eq!(tasks(), expected);
        assert_eq!(scratch.read(QUEUE), copy, "a read leaves the files alone");
        scratch.cli(&["fact", "add", "A write"]).ok();
        assert_eq!(tasks(), expected);
        let sorted = |text: String| {
            text.lines().map(str::to_owned).collect::<std::collections::BTreeSet<_>>()
        };
        assert_eq!(
            (sorted(scratch.read(QUEUE)), scratch.read(ARCHIVE)),
            (sorted(current.0.clone()), current.1.clone())
        );
    }

    let added = "\n{:id 4 :title \"Added to the copy\" :description \"new\"}";
    scratch.write(QUEUE, old.replacen("\"old\"", "\"edited\"", 1) + added);
    let first = show(&scratch, "1");
    assert_eq!(
        [&first["title"], &first["state"], &first["description"]],
        ["Uno", "done", "edited"]
    );
    assert_eq!(
        [&show(&scratch, "4")["title"], &show(&scratch, "6")["title"]],
        ["Four", "Added to the copy"]
    );
}

#[test]
fn tasks_from_before_the_files_make_way_for_their_ids() {
    let scratch = project();
    scratch.cli(&["task", "add", "Ours"]).ok();
    scratch.write(QUEUE, text("tasks.ednl"));
    assert_eq!(ids(&scratch.json(&["task", "search", "ours"])), ["TASK-14"]);
    assert_eq!(code(&scratch.json(&["task", "cancel", "1"])), "task_renamed");
    assert_eq!(show(&scratch, "1")["type"], "epic");
}

#[test]
fn defect_2_a_line_that_does_not_parse_stops_writes_and_is_kept() {
    let deep = format!("{{:title \"t\" :x {}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    for bad in [
        "{:id 50 :title \"open",
        "<<<<<<< HEAD",
        "{:id 50 :title \"t\" :status :finished}",
        "{:id 50} {}",
        &deep,
    ] {
        for opened_before in [false, true] {
            let scratch = inherited();
            if opened_before {
                scratch.cli(&["brief"]).ok();
            }
            let broken = text("tasks.ednl").replacen('\n', &format!("\n{bad}\n"), 1);
            scratch.write(QUEUE, &broken);
            let mut ann = agent(&scratch, "ann");
            let refusal = ann.call("task_add", json!({"title": "t", "description": "d"}));
            assert_eq!(code(&refusal), "invalid_task_file");
            assert_has(&refusal["error"]["message"], "tasks.ednl, line 2");
            let brief = ann.ok("brief", json!({}));
            assert_eq!(ids(&brief["ready"]).len(), 4);
            assert_has(&brief["warnings"][0], "line 2");
            assert_eq!(scratch.read(QUEUE), broken);
            scratch.write(QUEUE, text("tasks.ednl"));
            assert_eq!(add(&mut ann, "Now", json!({})), "TASK-14");
        }
    }
}

#[test]
fn a_bad_config_stops_the_server_with_its_message() {
    for (config, message) in [
        (
            r#"{:tasks-dir "../nonexistent-path"}"#,
            "Configured :tasks-dir does not exist: ../nonexistent-path",
        ),
        ("{:use-git? true}", "Git mode enabled but .mcp-tasks/.git not found"),
        (r#"{:use-git? "yes"}"#, "Invalid config: :use-git? must be a boolean"),
        (
            "{:use-git? true\n :a",
            "Malformed EDN in .mcp-tasks.edn: a bracket or a string is not closed at line 2",
        ),
        ("[1]", "Malformed EDN in .mcp-tasks.edn: expected one map"),
        (
            "{:worktree-prefix :x}",
            "Invalid config: :worktree-prefix must be :project-name or :none",
        ),
        (
            "{:branch-title-words 0}",
            "Invalid config: :branch-title-words must be a positive integer",
        ),
        (r#"{:tasks-dir "." :use-git? true}"#, "would commit in the project's own repository"),
    ] {
        let scratch = project();
        scratch.write(".mcp-tasks.edn", config);
        let refused = scratch.cli(&["serve"]);
        assert!(
            refused.code == Some(6)
                && refused.stderr.contains(message)
                && refused.stdout.is_empty(),
            "{refused:?}"
        );
    }
}

#[test]
fn the_tasks_folder_is_found_from_the_config_and_can_be_shared() {
    let scratch = project();
    let shared = scratch.base.join("team-tasks");
    std::fs::create_dir(&shared).unwrap();
    std::os::unix::fs::symlink(&shared, scratch.base.join("link")).unwrap();
    scratch.write(".mcp-tasks.edn", r#"{:tasks-dir "../team-tasks"}"#);
    scratch.write("deep/down/.keep", "");
    scratch.write(
        "../other/.mcp-tasks.edn",
        format!("{{:tasks-dir {:?}}}", scratch.base.join("link")),
    );
    crate::harness::finish(
        scratch.command(&["task", "add", "One"]).current_dir(scratch.path("deep/down")),
    )
    .ok();
    assert_eq!(ids(&scratch.json(&["-p", "../other", "task", "add", "Two"])), ["TASK-2"]);
    assert_eq!(scratch.read("../team-tasks/tasks.ednl").lines().count(), 2);
    assert_eq!(databases(&scratch.base), [shared.join("taskrig/taskrig.db")]);
}

#[test]
fn bytes_that_are_not_utf8_are_never_written_over() {
    let (scratch, latin1) = (inherited(), b"{:id 1 :title \"a\"}\n{:id 2 :title \"caf\xe9\"}");
    scratch.write(QUEUE, latin1);
    assert_has(&scratch.json(&["task", "add", "T"])["error"]["message"], "line 2: it is not UTF-8");
    assert_eq!(std::fs::read(scratch.path(QUEUE)).unwrap(), latin1);
}

#[test]
fn a_linked_worktree_uses_the_main_ones_files_and_never_its_own_copy() {
    let scratch = with_files();
    scratch.cli(&["task", "add", "Committed"]).ok();
    let scratch = scratch.with_git();
    scratch.git(&["worktree", "add", "-q", "../sibling"]);
    scratch.write("../sibling/.mcp-tasks.edn", "{broken");
    scratch.cli(&["-p", "../sibling", "task", "add", "Later"]).ok();
    assert_eq!(
        [QUEUE, "../sibling/.mcp-tasks/tasks.ednl"].map(|file| scratch.read(file).lines().count()),
        [2, 1]
    );
}

#[test]
fn a_record_may_follow_another_on_its_line_or_after_a_carriage_return() {
    let scratch = with_files();
    scratch.cli(&["task", "add", "One"]).ok();
    let appended = "{:title \"}{ ;\" :x \\}}\n; a \" note\r{:title \"Three\"} #_{:title \"No\"}\r{:title \"Four\"}";
    scratch.write(QUEUE, scratch.read(QUEUE) + appended);
    scratch.cli(&["task", "add", "Five"]).ok();
    let titles = column(&scratch.json(&["task", "show", "1", "2", "3", "4", "5"]), "title");
    assert_eq!(titles, ["One", "}{ ;", "Three", "Four", "Five"]);
    assert_eq!(scratch.read(QUEUE).lines().count(), 5);
}

#[test]
fn the_highest_id_does_not_use_up_the_numbers() {
    let scratch = with_files();
    scratch.write(QUEUE, format!("{{:id {} :title \"Last\"}}", 1_u64 << 50));
    scratch.cli(&["task", "add", "Next"]).ok();
    assert_eq!(column(&scratch.json(&["task", "show", "1", "2"]), "title"), ["Last", "Next"]);
}

#[test]
fn a_line_may_name_a_task_that_a_later_save_adds() {
    let scratch = with_files();
    let first =
        "{:id 1 :title \"Part\" :parent-id 2 :relations [{:relates-to 3 :as-type :blocked-by}]}";
    scratch.write(QUEUE, first);
    assert_eq!(ids(&scratch.json(&["task", "ready"])), ["TASK-1"]);
    scratch
        .write(QUEUE, format!("{first}\n{{:id 2 :title \"Story\"}}\n{{:id 3 :title \"Before\"}}"));
    assert_eq!(ids(&scratch.json(&["task", "ready"])), ["TASK-3"]);
    let part = show(&scratch, "1");
    assert_eq!([&part["parent"], &part["blocked_by"]], [&json!("TASK-2"), &json!(["TASK-3"])]);
    assert_eq!(scratch.read(QUEUE).lines().next(), Some(first));
}

#[test]
fn a_line_copied_with_its_id_takes_no_link_from_the_original() {
    let scratch = inherited();
    scratch.cli(&["brief"]).ok();
    edit(&scratch, "{:id 2, :relates-to 2, :as-type :related}", "");
    scratch.write(QUEUE, scratch.read(QUEUE) + "\n{:id 3 :title \"Copy\" :parent-id 3}");
    assert_eq!(show(&scratch, "14")["parent"], "TASK-3");
    assert!(scratch.read(QUEUE).contains(":relates-to 3"));
    assert_eq!(column(&show(&scratch, "14")["links"], "relation"), ["parent_of"]);
}

#[test]
fn a_task_file_that_is_a_link_stays_one() {
    let scratch = project();
    scratch.write(".mcp-tasks.edn", "{:branch-management? true}");
    scratch.write("notes/todo", "{:id 1 :title \"Linked\"}");
    std::fs::create_dir(scratch.path(".mcp-tasks")).unwrap();
    std::os::unix::fs::symlink("../notes/todo", scratch.path(QUEUE)).unwrap();
    std::os::unix::fs::symlink("../../done.ednl", scratch.path(ARCHIVE)).unwrap();
    scratch.cli(&["task", "add", "Second"]).ok();
    scratch.cli(&["task", "start", "1"]).ok();
    scratch.cli(&["task", "done", "1"]).ok();
    assert!(scratch.path(QUEUE).is_symlink() && scratch.path(ARCHIVE).is_symlink());
    assert!(scratch.read("notes/todo").contains("Second"));
    assert!(scratch.read("../done.ednl").contains("Linked"));
}

#[test]
fn a_link_creates_no_file_but_a_task_file() {
    let scratch = with_files();
    std::fs::create_dir(scratch.path(".mcp-tasks")).unwrap();
    std::os::unix::fs::symlink(scratch.home.join(".profile"), scratch.path(QUEUE)).unwrap();
    scratch.cli(&["task", "add", "One"]).ok();
    assert!(scratch.read(QUEUE).contains("One") && !scratch.home.join(".profile").exists());
}

#[test]
fn a_line_without_an_id_that_is_saved_again_is_the_same_task() {
    let scratch = with_files();
    let all = |field| column(&scratch.json(&["task", "list", "--all"]), field).join(" ");
    let buffer = "{:title \"Chore\" :description \"a\"}\n{:title \"Chore\" :description \"b\"}";
    scratch.write(QUEUE, buffer);
    scratch.cli(&["task", "start", "1"]).ok();
    scratch.write(QUEUE, buffer);
    assert_eq!(all("state"), "in_progress open");
    let edited = buffer.replace("\"a\"", "\"edited\"");
    scratch.write(QUEUE, &edited);
    assert_eq!(all("description"), "edited b");
    scratch.cli(&["task", "update", "1", "-d", "newer"]).ok();
    scratch.write(QUEUE, &edited);
    assert_eq!(all("description"), "newer b");

    // Typed again beside the task's own line, or after that was done, it is more work.
    scratch.cli(&["task", "done", "1"]).ok();
    scratch.write(QUEUE, format!("{}\n{buffer}", scratch.read(QUEUE)));
    assert_eq!(all("description"), "a b newer b");
}

#[test]
fn a_number_that_a_line_refers_to_is_never_handed_out() {
    let scratch = with_files();
    let waits =
        "{:id 1 :title \"Part\" :parent-id 2 :relations [{:relates-to 4 :as-type :blocked-by}]}";
    scratch.write(QUEUE, format!("{waits}\n{{:title \"No id\"}}"));
    assert_eq!(ids(&scratch.json(&["task", "list"])), ["TASK-1", "TASK-3"]);
    scratch.cli(&["export", "-o", "../export.json"]).ok();
    scratch.cli(&["--tasks-dir", "../copy", "import", "../export.json"]).ok();
    assert_eq!(ids(&scratch.json(&["--tasks-dir", "../copy", "task", "add", "New"])), ["TASK-5"]);
    assert_eq!(ids(&scratch.json(&["task", "add", "New"])), ["TASK-5"]);
    scratch.write(QUEUE, scratch.read(QUEUE) + "\n{:id 4 :title \"Awaited\"}");
    assert_eq!(show(&scratch, "1")["blocked_by"], json!(["TASK-4"]));
    scratch.cli(&["doctor"]).ok();
}
