//! Starts the processes of a run, and keeps track of them until none is left.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::sync::{Mutex, Once};
use std::time::Duration;

use futures_util::FutureExt;
use rustix::process::{Pid, kill_process, kill_process_group, test_kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;

use super::sweep::{MARK_VARIABLE, Sweep};
use super::{orphans, signals, terminal, watchdog};
use crate::mutex::lock;
use crate::os::{Attachment, Signal};

/// See [`Attachment::is_one_off`].
const BRIEF: Duration = Duration::from_millis(2);

/// Time for a child that was started last to get as far as running `nohup` or `setsid`.
const SETTING_APART: Duration = Duration::from_millis(150);

const TIDY_EVERY: Duration = Duration::from_millis(250);

/// Done once there may be processes to look after.
static ON_GUARD: Once = Once::new();

/// Each child that is running or whose group is, with the mark of its run. An id is forgotten as
/// soon as it is free, since the system will give it to a stranger.
static LEADERS: Mutex<Vec<(i32, String)>> = Mutex::new(Vec::new());

fn update_leaders(change: impl FnOnce(&mut Vec<(i32, String)>)) {
    let mut leaders = lock(&LEADERS);
    change(&mut leaders);
    watchdog::report(leaders.iter().map(|(pid, _)| *pid));
}

fn guard_leaders() {
    ON_GUARD.call_once(|| {
        orphans::adopt();
        tokio::spawn(async {
            loop {
                tokio::time::sleep(TIDY_EVERY).await;
                collect_orphans();
            }
        });
    });
    if watchdog::ensure() {
        update_leaders(|_| {});
    }
}

/// Must be called on the main thread.
pub fn collect_orphans() {
    let watchdog = watchdog::living_id();
    let is_leader = |pid| lock(&LEADERS).iter().any(|(leader, _)| *leader == pid);
    orphans::collect(|pid| Some(pid) == watchdog || is_leader(pid));
}

/// Whether the group that `leader` started has a process that has not ended.
fn has_group(leader: i32) -> bool {
    let exists =
        || Pid::from_raw(leader).is_some_and(|group| test_kill_process_group(group).is_ok());
    exists() && {
        collect_orphans();
        exists()
    }
}

fn leaders_of(mark: &str) -> Vec<i32> {
    lock(&LEADERS).iter().filter(|(_, run)| run.starts_with(mark)).map(|(pid, _)| *pid).collect()
}

/// The processes of one run.
pub struct Processes {
    mark: String,
}

impl Processes {
    pub fn new(run: &str) -> Self {
        Self { mark: format!("{}{run};", *watchdog::MARK) }
    }

    /// The child, then its standard output and standard error.
    pub fn spawn(
        &self,
        mut command: Command,
        attachment: Attachment,
    ) -> io::Result<(Child, [Option<Pipe>; 2])> {
        let outer_runs = std::env::var(MARK_VARIABLE).unwrap_or_default();
        command.env(MARK_VARIABLE, outer_runs + &self.mark);
        command.stdin(attachment.input);
        if !attachment.foreground {
            command.process_group(0);
        }
        let pipes = if attachment.terminal_output {
            let (reader, writer) = terminal::stand_in()?;
            command.stdout(writer.try_clone()?).stderr(writer);
            [Some(Pipe::new(reader)?), None]
        } else {
            let ((stdout, stdout_writer), (stderr, stderr_writer)) = (io::pipe()?, io::pipe()?);
            command.stdout(stdout_writer).stderr(stderr_writer);
            [Some(Pipe::new(stdout.into())?), Some(Pipe::new(stderr.into())?)]
        };
        if attachment.is_one_off {
            tokio::spawn(tokio::time::sleep(BRIEF).map(|()| guard_leaders()));
        } else {
            guard_leaders();
        }
        let mut process = tokio::process::Command::from(command).spawn()?;
        let pid = process.id().unwrap_or_default() as i32;
        update_leaders(|leaders| leaders.push((pid, self.mark.clone())));
        Ok((Child { _input: process.stdin.take(), process, pid }, pipes))
    }

    /// Passes on a signal that we got. Blocks.
    pub fn signal(&self, signal: Signal) {
        Sweep::new(&self.mark, &leaders_of(&self.mark)).signal(signals::number(signal));
    }

    /// Ends them all, and all that they started. Blocks.
    pub fn end(&self, grace: Duration) {
        Sweep::new(&self.mark, &leaders_of(&self.mark)).end(grace);
    }

    /// Does what closing a task's terminal does: what it left running with `&` ends, and what it
    /// set apart with `nohup` or `setsid` goes on.
    pub async fn hang_up(&self, attachment: Attachment) {
        let neighbours = || Sweep::new(&self.mark, &[]).in_our_group();
        let has_left_some = if attachment.foreground {
            !neighbours().is_empty()
        } else {
            leaders_of(&self.mark).into_iter().any(has_group)
        };
        if !has_left_some {
            return;
        }
        tokio::time::sleep(SETTING_APART).await;
        let groups = leaders_of(&self.mark).into_iter().filter_map(Pid::from_raw);
        groups.for_each(|group| _ = kill_process_group(group, rustix::process::Signal::HUP));
        if attachment.foreground {
            neighbours()
                .into_iter()
                .for_each(|pid| _ = kill_process(pid, rustix::process::Signal::HUP));
        }
    }
}

/// Ends whatever any run has left. Blocks.
pub fn end_all_processes() {
    if ON_GUARD.is_completed() {
        Sweep::new(&watchdog::MARK, &leaders_of(&watchdog::MARK)).end(watchdog::LAST_GRACE);
    }
}

/// No Unix program takes a line in place of its arguments.
pub fn add_verbatim_args(command: &mut Command, args: &[String]) {
    command.args(args);
}

pub struct Child {
    process: tokio::process::Child,
    pid: i32,
    /// Apart from `process`, which would close it when waited for.
    _input: Option<tokio::process::ChildStdin>,
}

impl Child {
    /// Its exit code, or 128 and the number of the signal that ended it.
    pub async fn wait(&mut self) -> io::Result<i32> {
        let status = self.process.wait().await?;
        let pid = self.pid;
        tokio::spawn(async move {
            while has_group(pid) {
                tokio::time::sleep(TIDY_EVERY).await;
            }
            update_leaders(|leaders| leaders.retain(|(leader, _)| *leader != pid));
        });
        Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()))
    }
}

pub struct Pipe(Receiver);

impl Pipe {
    fn new(reader: OwnedFd) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&reader, true)?;
        Receiver::from_owned_fd_unchecked(reader).map(Self)
    }

    /// Reads into the spare room of `buffer`; 0 is the end. Can be cancelled without loss.
    pub async fn read(&mut self, buffer: &mut Vec<u8>) -> usize {
        // A pseudo-terminal reports its end as an error.
        self.0.read_buf(buffer).await.unwrap_or(0)
    }

    /// Lets a fast writer go on while we work on what it wrote.
    pub fn widen(&self) {
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&self.0, 1 << 20);
    }
}
