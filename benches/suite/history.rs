//! The guard, git mode and `import`, which have no peer.

use serde_json::json;

use crate::harness::Scratch;
use crate::measure::{SCALE_COLUMNS, header, scale, time_command};
use crate::tracker::task_list;

fn filled(tasks: usize) -> Scratch {
    let scratch = Scratch::new(json!([])).with_git();
    scratch.write("../list.json", task_list(tasks));
    scratch.cli(&["task", "add", "--from-file", "../list.json"]).ok();
    scratch
}

pub fn at_scale() {
    header(&SCALE_COLUMNS);
    scale("`import` of n tasks", 10_000, 1, |n| {
        let export = filled(n).cli(&["export"]).ok();
        move || {
            let scratch = Scratch::new(json!([]));
            scratch.write("export.json", &export);
            time_command(&mut scratch.command(&["import", "export.json"]))
        }
    });
}
