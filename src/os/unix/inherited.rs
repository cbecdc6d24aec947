//! Undoes what whoever started us may have left on our process, where it would break a run.

use rustix::stdio::{stderr, stdin, stdout};

use super::signals::set_action;

/// Call it before there is a thread or a child.
pub fn reset_inherited() {
    // While this is ignored, the system discards our children's exit codes.
    set_action(libc::SIGCHLD, libc::SIG_DFL);
    unblock_signals();
    // Node leaves its streams non-blocking. A read would then fail, and a long write be cut short.
    for stream in [stdin(), stdout(), stderr()] {
        let _ = rustix::io::ioctl_fionbio(stream, false);
    }
}

/// What the thread that started us had blocked would reach neither us nor our tasks.
#[expect(unsafe_code)]
fn unblock_signals() {
    let mut none = std::mem::MaybeUninit::uninit();
    // SAFETY: the first call fills the set, and the second only reads it.
    unsafe {
        libc::sigemptyset(none.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, none.as_ptr(), std::ptr::null_mut());
    }
}
