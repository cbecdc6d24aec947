//! Timing, with the contenders taking turns so that they share the machine's moods.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub type Contender<'a> = (&'a str, Box<dyn FnMut() -> Duration + 'a>);

pub fn time<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    let done = work();
    let taken = start.elapsed();
    drop(done);
    taken
}

/// From its start to its exit, which must be a success.
pub fn time_command(command: &mut Command) -> Duration {
    command.stdout(Stdio::null()).stderr(Stdio::null());
    time(|| assert!(command.status().unwrap().success(), "{command:?}"))
}

/// The median of each, in milliseconds, after one round to warm up.
pub fn medians(rounds: usize, contenders: &mut [Contender]) -> Vec<f64> {
    let mut times = vec![Vec::new(); contenders.len()];
    for _ in 0..=rounds {
        contenders.iter_mut().zip(&mut times).for_each(|((_, work), times)| times.push(work()));
    }
    let median = |mut times: Vec<Duration>| {
        times[1..].sort();
        times[1 + rounds / 2].as_secs_f64() * 1000.0
    };
    times.into_iter().map(median).collect()
}

pub fn header(columns: &[&str]) {
    println!("| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

/// A row with the first contender's time, then each other's and the first's as a multiple of it.
pub fn compare(work: &str, rounds: usize, mut contenders: Vec<Contender>) {
    let times = medians(rounds, &mut contenders);
    let others = contenders.iter().zip(&times).skip(1).map(|((name, _), other)| {
        let ratio = times[0] / other;
        let verdict = if ratio < 0.5 {
            format!("{:.1}x faster", 1.0 / ratio)
        } else {
            format!("{ratio:.2}x")
        };
        format!("{name} {} ({verdict})", millis(*other))
    });
    println!("| {work} | {} | {} |", millis(times[0]), others.collect::<Vec<_>>().join("; "));
}

/// A row with the time at `size` and at ten times that. `prepare` gives the work for a size.
pub fn scale<'a, W: FnMut() -> Duration + 'a>(
    work: &str,
    size: usize,
    rounds: usize,
    mut prepare: impl FnMut(usize) -> W,
) {
    let times =
        medians(rounds, &mut [("", Box::new(prepare(size))), ("", Box::new(prepare(size * 10)))]);
    println!(
        "| {work} | {size} | {} | {} | {:.1}x |",
        millis(times[0]),
        millis(times[1]),
        times[1] / times[0]
    );
}

pub const SCALE_COLUMNS: [&str; 5] = ["Work", "n", "At n", "At 10 n", "Growth"];

pub fn millis(time: f64) -> String {
    format!("{time:.*} ms", if time < 10.0 { 2 } else { usize::from(time < 100.0) })
}

pub fn peer(name: &str) -> Option<String> {
    let found = which::which(name)
        .inspect_err(|_| eprintln!("({name} is not on the PATH, so it is left out)"));
    found.ok().map(|path| path.to_string_lossy().into_owned())
}

/// Builds `examples/floor.rs` with the same profile.
pub fn floor() -> String {
    let built = Command::new(env!("CARGO"))
        .args(["build", "--quiet", "--release", "--example", "floor"])
        .status();
    assert!(built.unwrap().success());
    PathBuf::from(crate::harness::BIN)
        .with_file_name("examples/floor")
        .to_string_lossy()
        .into_owned()
}
