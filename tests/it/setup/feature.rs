//! The dev container Feature's install script, run as an image build would run it.

#![cfg(target_os = "linux")]

use std::fs;

use serde_json::json;

use super::{in_repository, jsonc, project};
use crate::harness::{BIN, Client, Finished, Scratch, finish};

/// A project that has the example as its `.devcontainer`.
fn example() -> Scratch {
    let scratch = project();
    finish(scratch.program("cp").arg("-r").arg(in_repository("devcontainer")).arg(".devcontainer"))
        .ok();
    scratch
}

fn install(scratch: &Scratch, options: &[(&str, &str)]) -> Finished {
    let mut script = scratch.program("sh");
    script.arg(".devcontainer/taskrig/install.sh").env("PREFIX", scratch.base.join("usr local"));
    finish(script.envs(options.iter().copied()))
}

fn shell(scratch: &Scratch, script: &str) -> String {
    finish(scratch.program("sh").args(["-ec", script, "sh", BIN])).ok()
}

#[track_caller]
fn assert_installed(scratch: &Scratch) {
    let program = scratch.base.join("usr local/bin/taskrig");
    let mut client = Client::start(scratch.program(program.to_str().unwrap()).arg("serve"));
    assert_eq!(client.ok("hello", json!({}))["status"], "passed");
}

#[test]
fn it_installs_the_binary_beside_it_and_a_bad_source_does_not_undo_that() {
    let scratch = example();
    assert!(install(&scratch, &[]).stderr.contains("Set the option \"source\""));
    shell(
        &scratch,
        "cp \"$1\" .devcontainer/taskrig/taskrig; chmod -x .devcontainer/taskrig/taskrig",
    );
    install(&scratch, &[("SOURCE", "")]).ok();
    scratch.write(".devcontainer/taskrig/other", "#!/bin/sh\necho other");
    for (source, why) in [("other", "is not a taskrig"), ("/gone", "does not exist")] {
        let refused = install(&scratch, &[("SOURCE", source)]);
        assert!(refused.code == Some(1) && refused.stderr.contains(why), "{refused:?}");
    }
    assert_installed(&scratch);
}

#[test]
fn it_fetches_a_release_archive_and_checks_its_sum() {
    let scratch = example();
    let sum = shell(
        &scratch,
        "mkdir t-1; cp \"$1\" t-1/taskrig; tar -c t-1 | gzip -1 >t.tar.gz; sha256sum t.tar.gz",
    );
    let url = format!("file://{}", scratch.path("t.tar.gz").display());
    assert!(install(&scratch, &[("SOURCE", &url), ("SHA256", "00")]).stderr.contains(&sum[..64]));
    assert!(!scratch.base.join("usr local").exists());
    install(&scratch, &[("SOURCE", &url), ("SHA256", &sum[..64])]).ok();
    assert_installed(&scratch);
}

#[test]
fn it_takes_an_archive_without_a_folder_and_ignores_no_checksum() {
    let scratch = example();
    shell(
        &scratch,
        "cd .devcontainer; mkdir d; cp \"$1\" d/taskrig; tar -cC d taskrig | gzip -1 >t.tgz",
    );
    assert!(
        install(&scratch, &[("SOURCE", "../d"), ("SHA256", "00")]).stderr.contains("no checksum")
    );
    install(&scratch, &[("SOURCE", "../t.tgz")]).ok();
    assert_installed(&scratch);
}

#[test]
fn other_users_can_reach_it_whatever_the_umask() {
    let scratch = example();
    let script = "umask 077; SOURCE=$1 PREFIX=$PWD/usr sh .devcontainer/taskrig/install.sh >&2
        stat -c %a usr usr/bin usr/bin/taskrig";
    assert_eq!(shell(&scratch, script), "755\n755\n755\n");
}

/// With a stand-in for our source, which `.ci/setup/install.sh` builds in the same two ways.
#[test]
fn it_builds_a_crate_or_a_tag_of_a_repository() {
    let scratch = example();
    scratch.write("s/Cargo.toml", "[package]\nname = 'taskrig'\nversion = '1.0.0'\n");
    scratch.write("s/src/main.rs", r#"fn main() { println!("taskrig 1") }"#);
    shell(
        &scratch,
        "cd s; git init -q; git add .; git commit -qm 1; git tag v1; sed -i 's/ 1/ 2/' src/main.rs; git commit -qam 2",
    );
    shell(&scratch, "tar -czf .devcontainer/taskrig/taskrig-2.crate s/Cargo.toml s/src");
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
    let path = format!("{}:{}", toolchain.display(), std::env::var("PATH").unwrap());
    let url = format!("git+file://{}", scratch.path("s").display());
    for (source, tag, version) in [("", "", "2"), (&url, "v1", "1")] {
        let options = [("PATH", &*path), ("_REMOTE_USER", "dev"), ("SOURCE", source), ("REF", tag)];
        assert!(
            install(&scratch, &options).ok().contains(&format!("Installed taskrig {version} as"))
        );
    }
    assert!(!scratch.home.join(".cargo").exists());
}

#[test]
fn the_feature_and_the_example_hold_the_entry_that_init_writes() {
    let scratch = example();
    let printed = jsonc(&scratch.cli(&["init", "--client", "devcontainer", "--print"]).ok());
    let read = |name| fs::read_to_string(in_repository(name)).unwrap();
    let feature: serde_json::Value =
        serde_json::from_str(&read("devcontainer/taskrig/devcontainer-feature.json")).unwrap();
    assert_eq!(feature["customizations"], printed["customizations"]);
    assert_eq!(feature["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(
        scratch.json(&["init", "--client", "devcontainer"])["clients"][0]["status"],
        "unchanged"
    );
}
