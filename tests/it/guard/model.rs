//! Random edits, commits and runs, against a model of when a check holds.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use super::*;

const FILES: [&str; 4] = ["a", "dir/b", "dir/c", "ignored/d"];

#[test]
fn ready_exactly_when_the_latest_run_passed_on_the_same_files() {
    for seed in 0..2 {
        let (mut random, mut agent) = (fastrand::Rng::with_seed(seed), Agent::new());
        let (mut files, mut passed_on, mut times_ready) = (BTreeMap::new(), None, 0);
        for step in 0..80 {
            let name = FILES[random.usize(..FILES.len())];
            match random.u8(..10) {
                0..4 => {
                    let (content, mode) =
                        (["x", "y"][random.usize(..2)], [0o644, 0o755][random.usize(..2)]);
                    agent.scratch.write(name, content);
                    fs::set_permissions(agent.scratch.path(name), Permissions::from_mode(mode))
                        .unwrap();
                    files.insert(name, (content, mode));
                }
                4 => drop((fs::remove_file(agent.scratch.path(name)), files.remove(name))),
                5 => {
                    agent.scratch.git(&["add", "-A"]);
                    agent.scratch.git(&["commit", "-q", "--allow-empty", "-m", "Work"]);
                }
                6 => {
                    agent.fails();
                    passed_on = None;
                }
                _ => {
                    agent.passes();
                    passed_on = Some(files.clone());
                }
            }
            files.remove("ignored/d");
            let is_ready = passed_on.as_ref() == Some(&files);
            times_ready += usize::from(is_ready);
            assert_eq!(agent.verify()["ready"], is_ready, "seed {seed}, step {step}");
        }
        assert!((10..70).contains(&times_ready), "the walk was one-sided: {times_ready}");
    }
}
