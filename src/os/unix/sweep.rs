//! Finds every process that a run started, and ends them.
//!
//! No one sign is enough. A process can leave its group (`setsid`), lose its parent (a daemon) or
//! clear its environment (`env -i`), so all three are looked at. Where the system's processes cannot
//! be listed, only the groups are left to go by.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

/// Lists the runs that a process belongs to: more than one where taskrig runs taskrig.
pub const MARK_VARIABLE: &str = "TASKRIG_RUNS";

const POLL: Duration = Duration::from_millis(15);
/// A process may fork between being found and being killed.
const KILL_ROUNDS: usize = 20;

pub struct Sweep<'a> {
    /// Found in [`MARK_VARIABLE`].
    mark: &'a str,
    /// The processes that we started, each perhaps the leader of a group.
    leaders: &'a [i32],
    /// As `kill` takes them: a group is its id, negated.
    found: HashSet<i32>,
}

impl<'a> Sweep<'a> {
    pub fn new(mark: &'a str, leaders: &'a [i32]) -> Self {
        Self { mark, leaders, found: leaders.iter().copied().collect() }
    }

    /// Asks them to end, and after `grace` kills those that are left. Blocks until none is.
    pub fn end(mut self, grace: Duration) {
        let deadline = Instant::now() + grace;
        self.signal(Signal::TERM);
        // A suspended process sees no TERM until it runs again.
        self.send(Signal::CONT);
        while !self.found.is_empty() && Instant::now() < deadline {
            std::thread::sleep(POLL);
            self.search();
        }
        for _ in 0..KILL_ROUNDS {
            if self.found.is_empty() {
                return;
            }
            // One call reaches a whole group, however fast it forks.
            self.leaders.iter().for_each(|leader| _ = kill(-leader, libc::SIGKILL));
            self.send(Signal::KILL);
            std::thread::sleep(POLL);
            self.search();
        }
    }

    pub fn signal(&mut self, signal: Signal) {
        self.search();
        self.send(signal);
    }

    pub fn in_our_group(mut self) -> Vec<Pid> {
        self.search();
        self.found
            .into_iter()
            .filter(|&pid| pid > 0 && group_of(pid) == group_of(0))
            .filter_map(Pid::from_raw)
            .collect()
    }

    fn send(&self, signal: Signal) {
        self.found.iter().for_each(|&target| _ = kill(target, signal.as_raw()));
    }

    fn search(&mut self) {
        let Some(system) = all_processes() else {
            let living = |&leader: &i32| [-leader, leader].into_iter().find(|&id| kill(id, 0));
            return self.found = self.leaders.iter().filter_map(living).collect();
        };
        let is_marked = |entry: &std::ffi::OsString| {
            entry
                .to_str()
                .and_then(|entry| entry.strip_prefix(MARK_VARIABLE))
                .is_some_and(|runs| runs.contains(self.mark))
        };
        let mut found = HashSet::new();
        let mut others = Vec::new();
        for process in
            system.processes().values().filter(|process| process.status() != ProcessStatus::Zombie)
        {
            let pid = process.pid().as_u32() as i32;
            let group = group_of(pid);
            if self.found.contains(&pid)
                || self.leaders.contains(&group)
                || process.environ().iter().any(is_marked)
            {
                found.insert(pid);
            } else if let Some(parent) = process.parent() {
                others.push((pid, parent.as_u32() as i32));
            }
        }
        while let Some(child) = others.iter().position(|(_, parent)| found.contains(parent)) {
            found.insert(others.swap_remove(child).0);
        }
        self.found = found;
    }
}

/// `None` if there is no `/proc`, no file left to open it with, or one that has the ids of another
/// namespace.
fn all_processes() -> Option<System> {
    let us = sysinfo::Pid::from_u32(std::process::id());
    if cfg!(target_os = "linux") && *std::fs::read_link("/proc/self").ok()? != *us.to_string() {
        return None;
    }
    // Otherwise it raises our limit on open files, which later tasks would inherit.
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    sysinfo::set_open_files_limit(0);
    let _ = rustix::process::setrlimit(rustix::process::Resource::Nofile, limit);
    let mut system = System::new();
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    system.process(us).is_some().then_some(system)
}

/// Whether `target` was reached. -1, 0 and 1 stand for far more than a run's processes.
#[expect(unsafe_code)]
fn kill(target: i32, signal: libc::c_int) -> bool {
    // SAFETY: it takes and returns plain numbers.
    target.unsigned_abs() > 1 && unsafe { libc::kill(target, signal) } == 0
}

/// Not rustix's, which assumes a group above 0: kernel threads and a container's guests have 0.
#[expect(unsafe_code)]
fn group_of(pid: i32) -> i32 {
    // SAFETY: it takes and returns plain numbers.
    unsafe { libc::getpgid(pid) }
}
