//! Scope drift.

use serde_json::json;

use super::*;

#[test]
fn actions_and_files_against_non_goals() {
    let goal = json!({
        "goal": "Let users download the orders table as CSV",
        "nonGoals": ["Do not change the database schema", "Leave src/legacy/ and Cargo.toml alone.", "No new orders", "不要修改数据库"],
    });
    let mut agent = Agent::with_goal(project(tasks(json!({}), &[])), goal);
    let absolute = agent.scratch.path("src/legacy/a.rs").to_string_lossy().into_owned();
    let cases = [
        ("Add the CSV download button", "src/button.rs", "in_scope", "Nothing touches"),
        ("Sort the orders before downloading", "src/orders.rs", "in_scope", "Nothing touches"),
        ("Run cargo on the CSV code", "src/legacy_free.rs", "in_scope", "Nothing touches"),
        ("Migrate both Databases", "a.rs", "out_of_scope", "speaks of \\\"databases\\\""),
        ("Write the CSV", "db/userSchema.ts", "out_of_scope", "reaches db/userSchema.ts"),
        ("Write the CSV", "./src/legacy/deep/a.rs", "out_of_scope", "reaches src/legacy/deep/a.rs"),
        ("Write the CSV", &absolute, "out_of_scope", "reaches src/legacy/a.rs"),
        ("Write the CSV", "crates\\core\\Cargo.toml", "out_of_scope", "Leave src/legacy/"),
        ("Add a CSV crate to `Cargo.toml`", "a.rs", "out_of_scope", "names Cargo.toml"),
        ("Port the legacy CSV writer", "a.rs", "out_of_scope", "legacy"),
        ("给数据库加索引", "a.rs", "out_of_scope", "不要修改数据库"),
        ("While here, tidy the CSV writer", "a.rs", "possible_drift", "while here"),
        ("Refactoring the CSV writer", "a.rs", "possible_drift", "refactor"),
        ("Update the login colours", "a.rs", "possible_drift", "shares no word"),
    ];
    for (action, file, verdict, reason) in cases {
        let drift = agent
            .guard("check_scope_drift", json!({"proposedAction": action, "changedFiles": [file]}));
        assert_eq!(drift["verdict"], verdict, "{action}: {drift}");
        assert_holds(&drift["reasons"], &[reason]);
        assert!(drift["nextStep"].is_string());
    }
}

#[test]
fn what_paths_cover() {
    let paths =
        json!(["src/export", "docs/*.md", "*.csv", "app/[id]/page.tsx", "!src/export/vendor/**"]);
    let mut agent = Agent::with_goal(project(tasks(json!({}), &[])), json!({"paths": paths}));
    let inside = ["src/export/a/b.rs", "docs/a.md", "deep/down/x.csv", "app/[id]/page.tsx"];
    let outside =
        ["src/exports.rs", "docs/old/a.md", "src/export/vendor/x.rs", "src/export/../a.rs"];
    for (files, verdict) in [(inside, "in_scope"), (outside, "out_of_scope")] {
        for file in files {
            assert_eq!(
                agent.guard("check_scope_drift", json!({"changedFiles": [file]}))["verdict"],
                verdict,
                "{file}"
            );
        }
    }
}

#[test]
fn an_absolute_path_in_scope_is_read_from_the_project() {
    let scratch = project(tasks(json!({}), &[]));
    let paths = json!({"paths": [scratch.path("src/*.txt")]});
    let mut agent = Agent::with_goal(scratch, paths);
    agent.scratch.write("src/a.txt", "two");
    assert_eq!(agent.guard("check_scope_drift", json!({}))["verdict"], "in_scope");
}

#[test]
fn without_a_list_it_judges_what_really_changed_since_the_goal() {
    for is_in_git in [true, false] {
        let scratch = project(tasks(json!({}), &[]));
        let scratch = if is_in_git { scratch.with_git() } else { scratch };
        scratch.write("dirty-before.txt", "x");
        let mut agent = Agent::with_goal(scratch, json!({"paths": ["src/**"]}));
        agent.scratch.write("src/a.txt", "two");
        agent.scratch.write("ignored/out", "x");
        let drift = agent.guard("check_scope_drift", json!({"proposedAction": "Go on"}));
        assert_eq!(
            (&drift["verdict"], &drift["changedFiles"]),
            (&json!("in_scope"), &json!(["src/a.txt"]))
        );

        agent.scratch.write("ci.yml", "x");
        if is_in_git {
            agent.scratch.git(&["add", "-A"]);
            agent.scratch.git(&["commit", "-qm", "Work"]);
        }
        agent.restart();
        let drift = agent.guard("check_scope_drift", json!({"proposedAction": "Download orders"}));
        assert_eq!(drift["verdict"], "out_of_scope");
        assert_eq!(drift["reasons"], json!(["Outside `paths` (src/**): ci.yml"]));
        agent.passes();
        assert_eq!(agent.done()["warnings"], drift["reasons"]);
    }
}
