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
    /// Nobody reads our output any more.
    BrokenPipe,
}

/// What a child shares with us.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attachment {
    pub input: Input,
    /// Our place in the terminal's foreground, so that it can read keys and gets Ctrl-C.
    pub foreground: bool,
    /// Its output looks like a terminal to it, so that it keeps its colours.
    pub terminal_output: bool,
    /// Start no watchdog for a child that ends at once. For a process that makes only one run, the
    /// watchdog costs as much as such a child.
    pub is_one_off: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Input {
    #[default]
    Empty,
    /// Open and silent. esbuild, tailwind and others stop watching, with success, when input ends.
    Silent,
    Ours,
}

impl From<Input> for std::process::Stdio {
    fn from(input: Input) -> Self {
        match input {
            Input::Empty => Self::null(),
            Input::Silent => Self::piped(),
            Input::Ours => Self::inherit(),
        }
    }
}
