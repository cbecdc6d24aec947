//! Finds a step's program and starts it, or says exactly why not.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::os::{self, Attachment, Child, Pipe, Processes};
use crate::plan::Process;
use crate::tasks_json::Os;

/// The exit codes that a shell gives for the same faults.
pub const NOT_FOUND: i32 = 127;
const CANNOT_RUN: i32 = 126;
/// `ENOEXEC`, on every Unix.
const NOT_A_PROGRAM: i32 = 8;

/// Where a shell looks when there is no PATH.
const USUAL_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

pub struct Failure {
    pub exit_code: i32,
    pub message: String,
}

pub fn start(
    processes: &Processes,
    process: &Process,
    attachment: Attachment,
) -> Result<(Child, [Option<Pipe>; 2]), Failure> {
    let cannot = |message| Failure { exit_code: CANNOT_RUN, message };
    if !process.cwd.is_dir() {
        return Err(cannot(format!("The task's folder {} does not exist", process.cwd.display())));
    }
    if let Some(folder) = &process.output_folder {
        std::fs::create_dir_all(folder)
            .map_err(|e| cannot(format!("Cannot make the folder {}: {e}", folder.display())))?;
    }
    let program = find(process)?;
    let spawn = |mut command: Command| {
        if process.verbatim_args {
            os::add_verbatim_args(&mut command, &process.args);
        } else {
            command.args(&process.args);
        }
        command.current_dir(&process.cwd);
        for (name, value) in &process.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        processes.spawn(command, attachment)
    };
    let as_script = |error: io::Error| {
        // A script with no `#!` line is a shell's, as it is to `execvp`.
        if error.raw_os_error() != Some(NOT_A_PROGRAM) || Os::current() == Os::Windows {
            return Err(error);
        }
        let mut shell = Command::new("/bin/sh");
        shell.arg(&program);
        spawn(shell)
    };
    spawn(Command::new(&program)).or_else(as_script).map_err(|error| {
        let is_interpreter = error.kind() == io::ErrorKind::NotFound;
        let hint = if is_interpreter {
            ". Check the interpreter on its #! line, and that line for a CRLF ending"
        } else {
            ""
        };
        cannot(format!("Cannot start {}: {error}{hint}", program.display()))
    })
}

/// A bare name is looked for on the task's own PATH, and then in its folder.
fn find(process: &Process) -> Result<PathBuf, Failure> {
    let (name, cwd) = (&process.program, &process.cwd);
    let beside = cwd.join(name);
    let found = which::which_in(name, Some(path_of(process)), cwd)
        .or_else(|_| which::which_in(&beside, None::<&Path>, cwd));
    found.map_err(|_| {
        let (exit_code, message) = if beside.is_file() {
            (CANNOT_RUN, format!("{} is not executable", beside.display()))
        } else if Path::new(name).components().count() > 1 {
            (NOT_FOUND, format!("The program {} does not exist", beside.display()))
        } else if name.contains(' ') {
            (NOT_FOUND, format!("The program '{name}' was not found. A command with spaces needs \"type\": \"shell\". {}", searched(process)))
        } else {
            (NOT_FOUND, format!("The program '{name}' was not found. {}", searched(process)))
        };
        Failure { exit_code, message }
    })
}

fn path_of(process: &Process) -> OsString {
    let is_path = |name: &str| {
        name == "PATH" || Os::current() == Os::Windows && name.eq_ignore_ascii_case("PATH")
    };
    let path = match process.env.iter().rfind(|(name, _)| is_path(name)) {
        Some((_, own)) => own.as_ref().map(OsString::from),
        None => std::env::var_os("PATH"),
    };
    path.unwrap_or_else(|| if Os::current() == Os::Windows { "" } else { USUAL_PATH }.into())
}

pub fn searched(process: &Process) -> String {
    format!("The PATH was: {}", path_of(process).display())
}
