//! Windows. Each child lives in a job object, which the system ends when we are gone.

use std::io;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap, CreationFlags, JobObject, KillOnDrop};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::ChildStdin;
use tokio::signal::windows::{CtrlBreak, CtrlC, CtrlClose, ctrl_break, ctrl_c, ctrl_close};

use super::{Attachment, Input, Signal};
use crate::mutex::lock;

type Job = Arc<Mutex<Box<dyn ChildWrapper>>>;

/// The child gets a console of its own that nobody sees. Under a desktop app, which has no console,
/// each task would otherwise open a window.
const CREATE_NO_WINDOW: u32 = 0x0800_0000;

struct Started {
    job: Job,
    run: String,
    shares_console: bool,
}

static STARTED: Mutex<Vec<Started>> = Mutex::new(Vec::new());

fn end_jobs(of: impl Fn(&Started) -> bool) {
    for started in lock(&STARTED).extract_if(.., |started| of(started)) {
        let _ = lock(&started.job).start_kill();
    }
}

/// The processes of one run.
pub struct Processes {
    run: String,
}

impl Processes {
    pub fn new(run: &str) -> Self {
        Self { run: run.to_owned() }
    }

    /// The child, then its standard output and standard error.
    pub fn spawn(
        &self,
        mut command: Command,
        attachment: Attachment,
    ) -> io::Result<(Child, [Option<Pipe>; 2])> {
        command.stdin(attachment.input).stdout(Stdio::piped()).stderr(Stdio::piped());
        if attachment.terminal_output {
            command.envs([("CLICOLOR_FORCE", "1"), ("FORCE_COLOR", "1")]);
        }
        let mut command = CommandWrap::from(tokio::process::Command::from(command));
        let shares_console = attachment.foreground || attachment.input == Input::Ours;
        // The job's wrapper overwrites flags that are set on the command itself.
        let flags = CreationFlags(if shares_console { 0 } else { CREATE_NO_WINDOW });
        let mut child = command.wrap(flags).wrap(KillOnDrop).wrap(JobObject).spawn()?;
        let stdout = child.stdout().take().map(|pipe| Pipe(Box::new(pipe)));
        let stderr = child.stderr().take().map(|pipe| Pipe(Box::new(pipe)));
        let _input = child.stdin().take();
        let job = Arc::new(Mutex::new(child));
        lock(&STARTED).push(Started { job: job.clone(), run: self.run.clone(), shares_console });
        Ok((Child { job, _input }, [stdout, stderr]))
    }

    /// The console has given Ctrl-C to the processes that share it. The others can only be ended.
    pub fn signal(&self, _: Signal) {
        end_jobs(|started| started.run == self.run && !started.shares_console);
    }

    /// Windows has no signal that asks a console program to end, so there is no grace.
    pub fn end(&self, _grace: Duration) {
        end_jobs(|started| started.run == self.run);
    }

    /// Closing a console ends all that is attached to it.
    pub async fn hang_up(&self, _: Attachment) {
        self.end(Duration::ZERO);
    }
}

pub fn end_all_processes() {
    end_jobs(|_| true);
}

/// An ended process waits for nobody.
pub fn collect_orphans() {}

/// Job objects need no watchdog.
pub fn stand_down() {}

pub fn sweep_after_parent(_mark: &str, _leaders: &[i32]) {}

/// `cmd` and PowerShell read their command line themselves, by rules of their own.
pub fn add_verbatim_args(command: &mut Command, args: &[String]) {
    args.iter().for_each(|arg| _ = command.raw_arg(arg));
}

pub struct Child {
    job: Job,
    /// Keeps [`Input::Silent`] open for as long as the process is waited for.
    _input: Option<ChildStdin>,
}

impl Child {
    /// Waits for the process itself: waiting for its job would wait for all that it started.
    pub async fn wait(&mut self) -> io::Result<i32> {
        let mut pause = Duration::from_millis(1);
        loop {
            let status = lock(&self.job).inner_mut().try_wait()?;
            if let Some(status) = status {
                return Ok(status.code().unwrap_or(1));
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(20));
        }
    }
}

pub struct Pipe(Box<dyn AsyncRead + Send + Unpin>);

impl Pipe {
    /// Reads into the spare room of `buffer`; 0 is the end. Can be cancelled without loss.
    pub async fn read(&mut self, buffer: &mut Vec<u8>) -> usize {
        self.0.read_buf(buffer).await.unwrap_or(0)
    }

    /// A pipe's size is fixed when it is made.
    pub fn widen(&self) {}
}

pub struct Signals(CtrlC, CtrlClose, CtrlBreak);

impl Signals {
    pub fn listen() -> io::Result<Self> {
        Ok(Self(ctrl_c()?, ctrl_close()?, ctrl_break()?))
    }

    pub async fn next(&mut self) -> Signal {
        tokio::select! {
            _ = self.0.recv() => Signal::Interrupt,
            _ = self.1.recv() => Signal::Hangup,
            _ = self.2.recv() => Signal::Terminate,
        }
    }
}

pub fn die_by(_: Signal) -> ! {
    const STATUS_CONTROL_C_EXIT: u32 = 0xC000_013A;
    std::process::exit(STATUS_CONTROL_C_EXIT as i32)
}

pub fn has_terminal() -> bool {
    io::IsTerminal::is_terminal(&io::stdin())
}

/// A process inherits no signal's state.
pub fn reset_inherited() {}

/// No process is suspended for reading a console.
pub fn leave_terminal() {}

pub fn is_shared_folder(folder: &Path) -> bool {
    dunce::canonicalize(std::env::temp_dir()).is_ok_and(|temp| temp == folder)
}

/// Gives a helper program no console to ask questions on.
pub fn detach(command: &mut Command) {
    command.creation_flags(CREATE_NO_WINDOW);
}

/// Ends a [`detach`]ed program and all that it started.
pub fn kill_detached(child: &mut std::process::Child) {
    let mut taskkill = Command::new("taskkill");
    detach(&mut taskkill);
    let _ = taskkill.args(["/T", "/F", "/PID", &child.id().to_string()]).output();
    let _ = child.kill();
    let _ = child.wait();
}

/// A lock here would keep others from reading the file, or us from writing it.
pub fn mark_in_use(_: &std::fs::File) {}

/// The user's data folder is closed to other users, and its files inherit that.
pub fn is_private(_: &std::fs::Metadata) -> bool {
    true
}

/// A new file takes its access rules from its folder, as the one that it replaces did.
pub fn keep_owner(_: &std::fs::File, _replaced: &std::fs::Metadata) {}

/// Threads share one already.
pub fn share_one_heap() {}
