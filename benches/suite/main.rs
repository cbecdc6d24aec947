//! Times the release binary through MCP and the CLI, beside its peers, and prints Markdown tables.
//!
//!     cargo bench [-- SECTION...]
//!
//! A peer that is not on the PATH is left out; `benches/install-peers.sh` installs them all.

mod client;
#[path = "../../tests/it/harness.rs"]
pub mod harness;
mod history;
mod measure;
mod output;
mod runner;
mod soak;
mod tracker;

const SECTIONS: [(&str, fn()); 7] = [
    ("runner", runner::against_peers),
    ("output", output::against_peers),
    ("tracker", tracker::against_peers),
    ("matchers", output::each_matcher),
    ("scale", runner::at_scale),
    ("history", history::at_scale),
    ("soak", soak::run),
];

fn main() {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    for (name, section) in SECTIONS {
        if chosen.is_empty() || chosen.iter().any(|one| one == name) {
            println!("\n## {name}\n");
            section();
        }
    }
}
