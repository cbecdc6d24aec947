//! The terminal that we were started from, and the stand-in that a task writes to.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions, OutputModes};

pub fn has_terminal() -> bool {
    File::open("/dev/tty").is_ok()
}

/// After this a task that opens `/dev/tty` for a password fails at once, where it would have been
/// suspended for ever. Doing it once here spares each start a `fork` and a `setsid`.
#[expect(unsafe_code)]
pub fn leave_terminal() {
    // For the leader of a session this would hang up everything on the terminal. Not rustix's
    // `getsid`, which assumes a session above 0: one that is led from outside a container is 0.
    // SAFETY: they take and return plain numbers.
    let leads_session = unsafe { libc::getsid(0) == libc::getpid() };
    if let (false, Ok(terminal)) = (leads_session, File::open("/dev/tty")) {
        // SAFETY: the request takes no argument, and the descriptor is open.
        unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TIOCNOTTY as _) };
    }
}

/// A pseudo-terminal of the size of ours: the end to read, and the end to write to.
pub(super) fn stand_in() -> io::Result<(OwnedFd, OwnedFd)> {
    let reader = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&reader, rustix::io::FdFlags::CLOEXEC)?;
    pty::grantpt(&reader)?;
    pty::unlockpt(&reader)?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let writer = rustix::fs::open(pty::ptsname(&reader, Vec::new())?, flags, Mode::empty())?;
    // The real terminal turns line feeds into line ends, so this one must not.
    let mut modes = termios::tcgetattr(&writer)?;
    modes.output_modes -= OutputModes::OPOST;
    termios::tcsetattr(&writer, OptionalActions::Now, &modes)?;
    if let Ok(size) = termios::tcgetwinsize(io::stdout()) {
        termios::tcsetwinsize(&writer, size)?;
    }
    Ok((reader, writer))
}
