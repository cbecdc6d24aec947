//! All that differs between operating systems, behind one interface. Knows nothing of tasks.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;
#[cfg(windows)]
mod windows_files;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;
#[cfg(windows)]
pub use windows_files::*;

/// A request from outside that we end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// Ctrl-C.
    Interrupt,
    Terminate,
    Hangup,
}

/// What a child shares with us.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attachment {
    /// Our standard input. Otherwise the child's is empty.
    pub input: bool,
    /// Our place in the terminal's foreground, so that it can read keys and gets Ctrl-C.
    pub foreground: bool,
    /// Its output looks like a terminal to it, so that it keeps its colours.
    pub terminal_output: bool,
}
