//! Finds every process that a run started, and ends them.
//!
//! No one sign is enough. A process can leave its group (`setsid`), lose its parent (a daemon) or
//! clear its environment (`env -i`), so all three are looked at.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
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
            self.leaders
                .iter()
                .filter_map(|&pid| Pid::from_raw(pid))
                .for_each(|group| _ = kill_process_group(group, Signal::KILL));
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
            .filter(|&pid| group_of(pid) == group_of(0))
            .filter_map(Pid::from_raw)
            .collect()
    }

    fn send(&self, signal: Signal) {
        self.found
            .iter()
            .filter_map(|&pid| Pid::from_raw(pid))
            .for_each(|pid| _ = kill_process(pid, signal));
    }

    fn search(&mut self) {
        // Otherwise it raises our limit on open files, which later tasks would inherit.
        let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
        sysinfo::set_open_files_limit(0);
        let _ = rustix::process::setrlimit(rustix::process::Resource::Nofile, limit);
        let mut system = System::new();
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);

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

/// Not rustix's, which assumes a group above 0: kernel threads and a container's guests have 0.
#[expect(unsafe_code)]
fn group_of(pid: i32) -> i32 {
    // SAFETY: it takes and returns plain numbers.
    unsafe { libc::getpgid(pid) }
}
