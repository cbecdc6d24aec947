//! Ends our runs after we were killed outright, when no code of ours can run.
//!
//! A small `sh` waits on a pipe that only we hold. Each line tells it our current children; the
//! end of the pipe tells it that we are gone. It is a shell so that it costs little to start and
//! so that `pkill taskrig` spares it.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use super::sweep::Sweep;
use crate::mutex::lock;

/// `$0` is our program and `$1` our mark. The last line serves if the program has been deleted.
const SCRIPT: &str = r#"trap '' HUP INT TERM
while read -r line; do leaders=$line; done
"$0" sweep "$1" $leaders || for pid in $leaders; do kill -s KILL -- "-$pid" "$pid"; done"#;

/// Leaves time for the search, within the two seconds that are promised.
pub const LAST_GRACE: Duration = Duration::from_millis(700);

/// Starts the mark of each of our runs.
pub static MARK: LazyLock<String> =
    LazyLock::new(|| format!("{:016x}-", fastrand::u64(..) ^ u64::from(std::process::id())));

static WATCHDOG: Mutex<Option<Child>> = Mutex::new(None);

/// Starts the watchdog if there is none, and says whether it did.
pub fn ensure() -> bool {
    let mut watchdog = lock(&WATCHDOG);
    let is_new = watchdog.is_none();
    *watchdog = watchdog.take().or_else(start);
    is_new
}

/// Tells the watchdog our children. If someone has killed it, another takes its place.
pub fn report(leaders: impl Iterator<Item = i32>) {
    let line = leaders.map(|pid| format!("{pid} ")).collect::<String>() + "\n";
    let tell = |watchdog: &mut Child| {
        watchdog.stdin.as_mut().is_some_and(|pipe| pipe.write_all(line.as_bytes()).is_ok())
    };
    let mut watchdog = lock(&WATCHDOG);
    if watchdog.as_mut().map(tell) == Some(false) {
        dismiss(std::mem::replace(&mut *watchdog, start()));
        watchdog.as_mut().map(tell);
    }
}

/// Collects it if someone has killed it.
pub fn living_id() -> Option<i32> {
    let mut watchdog = lock(&WATCHDOG);
    let watchdog = watchdog.as_mut()?;
    matches!(watchdog.try_wait(), Ok(None)).then(|| watchdog.id() as i32)
}

fn start() -> Option<Child> {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", SCRIPT]).arg(std::env::current_exe().unwrap_or_default()).arg(&*MARK);
    command.env_clear().current_dir("/").process_group(0);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}

/// For when we end in good order.
pub fn stand_down() {
    dismiss(lock(&WATCHDOG).take());
}

fn dismiss(watchdog: Option<Child>) {
    if let Some(mut watchdog) = watchdog {
        let _ = watchdog.kill();
        let _ = watchdog.wait();
    }
}

/// What the watchdog has us do, in a new process.
pub fn sweep_after_parent(mark: &str, leaders: &[i32]) {
    if mark.len() == MARK.len() && leaders.iter().all(|pid| *pid > 1) {
        Sweep::new(mark, leaders).end(LAST_GRACE);
    }
}
