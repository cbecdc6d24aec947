//! Collects the processes that a task leaves without a parent, once they have ended.
//!
//! That is the job of a system's first process. In a container that may be us, or a `sleep` that
//! never does it, and an ended process that nobody collects keeps its id and its group for good.

/// From now on such processes become our children.
pub fn adopt() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

/// Collects them, up to the first child that `is_awaited` by other code. Must be called on the main
/// thread: orphans are given to that one, and what other threads started, such as git, is theirs.
#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
pub fn collect(is_awaited: impl Fn(i32) -> bool) {
    let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT | libc::__WNOTHREAD;
    // SAFETY: all zeros is a valid `siginfo_t`, and its id stays 0 unless a child has ended.
    let peek = || unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        libc::waitid(libc::P_ALL, 0, &mut info, flags);
        rustix::process::Pid::from_raw(info.si_pid())
    };
    while let Some(pid) = peek().filter(|pid| !is_awaited(pid.as_raw_pid())) {
        if rustix::process::waitpid(Some(pid), rustix::process::WaitOptions::NOHANG).is_err() {
            return;
        }
    }
}

#[cfg(not(target_os = "linux"))]
pub fn collect(_is_awaited: impl Fn(i32) -> bool) {}
