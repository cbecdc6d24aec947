//! Signals that are sent to us.

use std::io;
use std::sync::LazyLock;

use tokio::signal::unix::{self, SignalKind, signal};

use crate::os::Signal;

pub struct Signals {
    interrupt: unix::Signal,
    terminate: unix::Signal,
    hangup: Option<unix::Signal>,
}

impl Signals {
    /// From now on these signals end us only if we then choose to.
    pub fn listen() -> io::Result<Self> {
        // Asked once, since asking replaces the handler.
        static IS_UNDER_NOHUP: LazyLock<bool> =
            LazyLock::new(|| set_action(libc::SIGHUP, libc::SIG_IGN) == libc::SIG_IGN);
        let signals = Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            hangup: (!*IS_UNDER_NOHUP).then(|| signal(SignalKind::hangup())).transpose()?,
        };
        // A log that outgrows `ulimit -f` would end us. Caught, since tasks inherit what is ignored.
        drop(signal(SignalKind::from_raw(libc::SIGXFSZ))?);
        Ok(signals)
    }

    pub async fn next(&mut self) -> Signal {
        tokio::select! {
            _ = self.interrupt.recv() => Signal::Interrupt,
            _ = self.terminate.recv() => Signal::Terminate,
            Some(()) = async { self.hangup.as_mut()?.recv().await } => Signal::Hangup,
        }
    }
}

pub(super) fn number(signal: Signal) -> rustix::process::Signal {
    match signal {
        Signal::Interrupt => rustix::process::Signal::INT,
        Signal::Terminate => rustix::process::Signal::TERM,
        Signal::Hangup => rustix::process::Signal::HUP,
        Signal::BrokenPipe => rustix::process::Signal::PIPE,
    }
}

/// Ends as if `signal` had not been caught, which is how a shell knows to stop its script too.
pub fn die_by(signal: Signal) -> ! {
    let signal = number(signal);
    set_action(signal.as_raw(), libc::SIG_DFL);
    let _ = rustix::process::kill_process(rustix::process::getpid(), signal);
    std::process::exit(128 + signal.as_raw())
}

#[expect(unsafe_code)]
pub(super) fn set_action(signal: libc::c_int, action: libc::sighandler_t) -> libc::sighandler_t {
    // SAFETY: callers pass SIG_IGN or SIG_DFL, so no handler of ours is installed.
    unsafe { libc::signal(signal, action) }
}
