//! A branch or a worktree for each task, and the prompts.

use super::*;

const WORKTREES: &str = "{:worktree-management? true}";

/// Its `test` tool prints where it runs.
fn configured(config: &str) -> Scratch {
    let test = json!({"label": "test", "type": "process", "command": "pwd", "options": {"mcp": {"tool": "test"}}});
    let scratch = Scratch::new(json!([test])).with_git();
    scratch.write(".mcp-tasks.edn", config);
    scratch
}

fn current_branch(scratch: &Scratch, at: &str) -> String {
    scratch.git(&["-C", at, "branch", "--show-current"]).trim().to_owned()
}

fn runs_in(client: &mut Client) -> PathBuf {
    client.ok("test", json!({}))["stdout"].as_str().unwrap().trim().into()
}

fn start(client: &mut Client, title: &str, arguments: Value) -> Value {
    let id = add(client, title, arguments);
    client.call("task_start", json!({"ref": id}))
}

#[test]
fn branches_have_the_documented_names() {
    let scratch = configured("{:branch-management? true}");
    scratch.write(".mcp-tasks/complete.ednl", "{:id 44 :title \"t\" :status :closed}");
    let mut ann = agent(&scratch, "ann");
    for (title, branch) in [
        ("!!!", "task-45"),
        ("Implement Branch Management for Tasks", "implement-branch-management-for-tasks"),
        (
            "Update documentation for new config option",
            "update-documentation-for-new-config-option",
        ),
        ("Fix bug #123", "fix-bug-123"),
        ("Fix bug 123", "fix-bug-123-49"),
        ("Main", "main-50"),
        // mcp-tasks' fifth defect.
        ("Größe prüfen", "grosse-prufen"),
    ] {
        let started = start(&mut ann, title, json!({}));
        assert_eq!(
            (&started["branch"], &started["worktree"]),
            (&json!(branch), &Value::Null),
            "{started}"
        );
        assert_eq!(current_branch(&scratch, "."), branch);
    }
    assert_eq!(start(&mut ann, "Part", json!({"parent": 48}))["branch"], "fix-bug-123");
    ann.ok("task_update", json!({"refs": [45], "title": "Renamed"}));
    assert_eq!(ann.ok("task_start", json!({"ref": 45}))["branch"], "task-45");
    assert!(!ann.tool_names().contains(&"worktree_remove".into()));
}

#[test]
fn worktrees_have_the_documented_paths() {
    for (prefix, expected) in [(":project-name", "mcp-tasks-"), (":none", "")] {
        let scratch = project();
        scratch.git(&["clone", "-q", ".", "../code/mcp-tasks"]);
        scratch.write(
            "../code/mcp-tasks/.mcp-tasks.edn",
            format!("{{:worktree-management? true :worktree-prefix {prefix}}}"),
        );
        let mut server = scratch.serve(&["-p", "../code/mcp-tasks"]);
        for (title, slug) in [
            ("Add Git Worktree Management Option", "add-git-worktree-management-option"),
            ("Fix parser bug", "fix-parser-bug"),
        ] {
            let path = scratch.base.join(format!("code/{expected}{slug}"));
            assert_eq!(start(&mut server, title, json!({}))["worktree"], json!(path));
            assert_eq!(current_branch(&scratch, path.to_str().unwrap()), slug);
            assert_eq!(scratch.git(&["-C", path.to_str().unwrap(), "status", "--porcelain"]), "");
        }
    }
}

#[test]
fn each_agents_runs_follow_it_into_its_worktree_while_it_holds_the_task() {
    let scratch = configured(WORKTREES);
    let (mut ann, mut bob) = (agent(&scratch, "ann"), agent(&scratch, "bob"));
    let [one, two] = ["project-one", "project-two"].map(|name| scratch.base.join(name));
    add(&mut ann, "One", json!({}));
    add(&mut ann, "Two", json!({}));
    ann.ok("task_start", json!({"ref": 1}));
    assert_eq!(bob.ok("task_next", json!({}))["worktree"], json!(two));
    assert_eq!((runs_in(&mut ann), runs_in(&mut bob)), (one.clone(), two.clone()));
    assert_eq!(ann.ok("test", json!({}))["worktree"], json!(one));

    ann.close();
    let mut ann = agent(&scratch, "ann");
    assert_eq!(runs_in(&mut ann), scratch.root);
    scratch.write("../project-one/draft", "");
    assert_has(&ann.ok("task_start", json!({"ref": 1}))["warnings"][0], "uncommitted work");
    assert_eq!(runs_in(&mut ann), one);
    ann.ok("task_unclaim", json!({"ref": 1}));
    ann.ok("task_claim", json!({"ref": 1}));
    assert_eq!(runs_in(&mut ann), scratch.root);

    assert_eq!(code(&ann.call("worktree_remove", json!({"ref": 2}))), "claim_conflict");
    scratch.cli(&["task", "cancel", "2", "--force"]).ok();
    assert_eq!(runs_in(&mut bob), scratch.root);
    assert_eq!(current_branch(&scratch, "."), "main");
}

#[test]
fn a_worktree_is_removed_only_on_request_and_only_when_clean() {
    let scratch = configured(WORKTREES);
    let (mut ann, path) = (agent(&scratch, "ann"), scratch.base.join("project-story"));
    add(&mut ann, "Story", json!({}));
    assert_eq!(start(&mut ann, "Part", json!({"parent": 1}))["worktree"], json!(path));
    runs_in(&mut ann);
    assert_has(&ann.ok("task_done", json!({"ref": 2}))["next"], "rest of the story");
    let done = ann.ok("task_done", json!({"ref": 1}));
    assert_eq!(done["worktree"], json!(path));
    assert_has(&done["next"], "Ask the user");

    scratch.write(path.join("draft"), "work");
    assert_eq!(code(&ann.call("worktree_remove", json!({"ref": 1}))), "dirty_tree");
    scratch.git(&["-C", "../project-story", "add", "draft"]);
    scratch.git(&["-C", "../project-story", "commit", "-qm", "Work"]);
    ann.ok("worktree_remove", json!({"ref": 1}));
    assert!(!path.exists());
    assert_eq!(code(&scratch.json(&["worktree", "remove", "1"])), "no_worktree");

    for _ in 0..2 {
        ann.ok("task_start", json!({"ref": 1}));
        assert_eq!(scratch.read(path.join("draft")), "work");
        std::fs::remove_dir_all(&path).unwrap();
    }
}

#[test]
fn a_failure_leaves_the_task_unstarted() {
    type Spoil = fn(&Scratch);
    let cases: [(&str, Spoil, &str); 5] = [
        ("{:branch-management? true}", |s| s.write("draft", ""), "dirty_tree"),
        ("{:branch-management? true}", |s| s.set_tasks(json!([])), "dirty_tree"),
        (r#"{:worktree-management? true :base-branch "nope"}"#, |_| {}, "invalid_config"),
        (WORKTREES, |s| s.write("../project-t/file", ""), "worktree_conflict"),
        // Only git itself finds that this is in the way.
        (WORKTREES, |s| drop(s.git(&["branch", "t/x"])), "git_failed"),
    ];
    for (config, spoil, expected) in cases {
        let scratch = configured(config);
        spoil(&scratch);
        let mut ann = agent(&scratch, "ann");
        assert_eq!(code(&start(&mut ann, "T", json!({}))), expected);
        let task = ann.ok("task_show", json!({"ref": 1}));
        assert_eq!((&task["state"], &task["claimed_by"]), (&json!("open"), &Value::Null));
        assert_eq!(current_branch(&scratch, "."), "main");
    }
}

#[test]
fn a_branch_starts_at_the_base_even_where_the_project_tracks_its_task_files() {
    let scratch =
        configured(r#"{:branch-management? true :base-branch "develop" :branch-title-words 2}"#);
    let commit =
        |message| drop((scratch.git(&["add", "-A"]), scratch.git(&["commit", "-qm", message])));
    scratch.cli(&["task", "add", "One two three"]).ok();
    commit("Base");
    scratch.git(&["branch", "develop"]);
    scratch.cli(&["task", "add", "Other"]).ok();
    commit("Later");
    assert_eq!(scratch.json(&["task", "start", "1"])[0]["branch"], "one-two");
    assert_eq!(scratch.git(&["log", "-1", "--format=%s"]), "Base\n");
    let queue = scratch.read(".mcp-tasks/tasks.ednl");
    assert!(queue.contains(":in-progress") && queue.contains("Other"), "{queue}");
}

#[test]
fn prompts_follow_the_mode_and_the_projects_files() {
    let scratch = project();
    let mut server = scratch.serve(&[]);
    let names = |server: &mut Client| {
        let mut names =
            column(&server.request("prompts/list", json!({}))["result"]["prompts"], "name");
        names.retain(|name| !name.starts_with("taskguard"));
        names
    };
    let text = |server: &mut Client, name: &str| {
        let reply =
            server.request("prompts/get", json!({"name": name, "arguments": {"task": "7"}}));
        reply["result"]["messages"][0]["content"]["text"].as_str().unwrap_or_default().to_owned()
    };
    let built_in = names(&mut server);
    let expected = "execute-task refine-task create-story-tasks review-task-implementation \
                    next-simple next-medium next-large next-bugfix next-clarify-task";
    assert_eq!(built_in.join(" "), expected);
    for name in &built_in {
        let text = text(&mut server, name).to_lowercase();
        assert!(
            text.contains("task_show")
                && ["git", "commit", "branch"].iter().all(|word| !text.contains(word)),
            "{text}"
        );
    }
    assert!(text(&mut server, "refine-task").contains("TASK-7"));

    scratch.cli(&["git", "init"]).ok();
    scratch.write(".mcp-tasks.edn", WORKTREES);
    scratch.write(".mcp-tasks/prompts/simple.md", "Our own way.");
    scratch.write(
        ".mcp-tasks/prompts/docs.md",
        "\u{feff}---\r\ndescription: Write docs\r\n---\r\nSpell it right.\r\n",
    );
    scratch.write(".mcp-tasks/prompts/refine-task.md", "Ask about {task}.");
    assert_eq!(names(&mut server), [built_in, vec!["next-docs".into()]].concat());
    assert_eq!(text(&mut server, "refine-task"), "Ask about TASK-7.");
    assert!(text(&mut server, "next-simple").contains("Our own way."));
    let docs = text(&mut server, "next-docs");
    assert!(
        ["Spell it right.", "git", "worktree_remove"].iter().all(|part| docs.contains(part))
            && !docs.contains("---")
    );
    assert_eq!(text(&mut server, "next-../prompts/docs"), "");
}

#[test]
fn the_users_work_in_a_named_tasks_folder_makes_a_tree_dirty() {
    let scratch = configured(r#"{:branch-management? true :tasks-dir "docs"}"#);
    scratch.write("docs/prompts/simple.md", "Ours");
    let mut ann = agent(&scratch, "ann");
    assert_eq!(start(&mut ann, "One", json!({}))["branch"], "one");
    scratch.write("docs/guide.md", "The user's");
    assert_eq!(code(&start(&mut ann, "Two", json!({}))), "dirty_tree");

    let scratch = configured(r#"{:worktree-management? true :tasks-dir "."}"#);
    let mut ann = agent(&scratch, "ann");
    start(&mut ann, "One", json!({}));
    scratch.write("../project-one/logs/parser.rs", "The user's");
    assert_eq!(code(&ann.call("worktree_remove", json!({"ref": 1}))), "dirty_tree");
}
