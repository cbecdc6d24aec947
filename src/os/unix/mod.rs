//! Linux and macOS.

mod files;
mod inherited;
mod orphans;
mod processes;
mod signals;
mod sweep;
mod terminal;
mod watchdog;

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;

pub use files::{file_stamp, is_executable, path_from_bytes};
pub use inherited::reset_inherited;
pub use processes::{
    Child, Pipe, Processes, add_verbatim_args, collect_orphans, end_all_processes,
};
pub use signals::{Signals, die_by};
pub use terminal::{has_terminal, leave_terminal};
pub use watchdog::{stand_down, sweep_after_parent};

use rustix::process::{Pid, Signal};

/// Whether anyone may put files there, as in `/tmp`.
pub fn is_shared_folder(folder: &Path) -> bool {
    const STICKY_AND_WORLD_WRITABLE: u32 = 0o1002;
    folder.metadata().is_ok_and(|metadata| {
        metadata.permissions().mode() & STICKY_AND_WORLD_WRITABLE == STICKY_AND_WORLD_WRITABLE
    })
}

/// Gives a helper program a session of its own, where it finds no terminal to ask questions on.
/// On Linux it is also ended when the thread that starts it is.
#[expect(unsafe_code)]
pub fn detach(command: &mut std::process::Command) {
    let prepare = || {
        rustix::process::setsid()?;
        #[cfg(target_os = "linux")]
        rustix::process::set_parent_process_death_signal(Some(Signal::TERM))?;
        io::Result::Ok(())
    };
    // SAFETY: between fork and exec it makes only plain system calls, and allocates nothing.
    unsafe { command.pre_exec(prepare) };
}

/// Ends a [`detach`]ed program and all that it started.
pub fn kill_detached(child: &mut std::process::Child) {
    let _ = rustix::process::kill_process_group(Pid::from_child(child), Signal::KILL);
    let _ = child.wait();
}

/// Makes [`std::fs::File::try_lock`] fail for others until `file` is closed, without keeping them
/// from reading it.
pub fn mark_in_use(file: &std::fs::File) {
    let _ = file.try_lock();
}

/// Whether no other user can read or write the file.
pub fn is_private(metadata: &std::fs::Metadata) -> bool {
    metadata.permissions().mode() & 0o077 == 0
}

/// Gives `file` the owner and group of the one that it replaces, as far as we may. In a container,
/// root often edits a user's checkout.
pub fn keep_owner(file: &std::fs::File, replaced: &std::fs::Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let _ = fchown(file, None, Some(replaced.gid()));
    let _ = fchown(file, Some(replaced.uid()), None);
}

/// glibc gives each thread a heap of its own and keeps each at its largest, so a server's memory
/// would creep up as its work passes from thread to thread.
#[cfg_attr(target_env = "gnu", expect(unsafe_code))]
pub fn share_one_heap() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes plain numbers, and may be called at any time.
    let _ = unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
}
