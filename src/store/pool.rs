//! The few connections that a process keeps to one database. Each costs open files and a page cache.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, MAIN_DB};

use super::open;
use crate::error::Result;
use crate::mutex;

const KEPT: usize = 4;
/// After this a caller gets a connection for the one call, so a slow or nested call stops no other.
const WAIT: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Pool {
    state: Mutex<State>,
    returned: Condvar,
}

#[derive(Default)]
struct State {
    idle: Vec<Connection>,
    lent: usize,
}

/// Counts as lent until it is dropped.
pub struct Loan<'a> {
    pool: &'a Pool,
    connection: Option<Connection>,
}

impl Pool {
    pub fn borrow(&self) -> Loan<'_> {
        let (mut state, _) = (self.returned)
            .wait_timeout_while(mutex::lock(&self.state), WAIT, |state| state.lent >= KEPT)
            .unwrap_or_else(PoisonError::into_inner);
        state.lent += 1;
        Loan { pool: self, connection: state.idle.pop() }
    }

    /// A connection to a file that was deleted or replaced, if that has happened.
    pub fn take_moved(&self) -> Option<Connection> {
        let idle = &mut mutex::lock(&self.state).idle;
        idle.pop_if(|last| open::has_moved(last)).inspect(|_| idle.clear())
    }
}

impl Loan<'_> {
    pub fn connection(&mut self, open: impl FnOnce() -> Result<Connection>) -> Result<&Connection> {
        // What is written to a file that someone deleted would be lost without a sign.
        let kept = self.connection.take().filter(|kept| !open::has_moved(kept));
        Ok(self.connection.insert(kept.map_or_else(open, Ok)?))
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let mut state = mutex::lock(&self.pool.state);
        state.lent -= 1;
        // One that could only read would go on refusing writes once the file allows them.
        let can_write = |one: &mut Connection| one.is_readonly(MAIN_DB) == Ok(false);
        if state.idle.len() + state.lent < KEPT {
            state.idle.extend(self.connection.take_if(can_write));
        }
        self.pool.returned.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crowd_is_served_and_only_a_few_connections_stay() {
        let pool = Pool::default();
        let mut loans: Vec<_> = (0..KEPT + 2).map(|_| pool.borrow()).collect();
        for loan in &mut loans {
            loan.connection(|| Ok(Connection::open_in_memory()?)).unwrap();
        }
        drop(loans);
        let state = mutex::lock(&pool.state);
        assert_eq!((state.idle.len(), state.lent), (KEPT, 0));
    }
}
