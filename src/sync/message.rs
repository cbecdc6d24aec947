//! The commit message for a write, from the events that it logged.

use crate::error::Result;
use crate::store::{Db, RecordId};
use crate::text::one_line;
use crate::tracker::{Change, Fact, State, Task};

/// Describes the first record that has events after `seq`.
pub fn since(db: &Db, seq: i64) -> Result<String> {
    let sql =
        "SELECT record FROM events NOT INDEXED WHERE seq > ? GROUP BY record ORDER BY min(seq)";
    let records = db.column::<RecordId>(sql, [seq])?;
    let Some(id) = records.first().copied() else { return Ok("Update the task files".into()) };
    let more = if records.len() > 1 {
        format!(" (and {} more)", records.len() - 1)
    } else {
        String::new()
    };
    if let Some(fact) = Fact::find(db, id)? {
        return Ok(format!("Record fact #{}: {}{more}", fact.number, short(&fact.claim)));
    }
    let Some(task) = Task::find(db, id)? else { return Ok("Update the records".into()) };
    let mut verb = "Update";
    db.each_event("WHERE e.record = ? AND e.seq > ? ORDER BY e.seq", (id, seq), |event| {
        verb = match event.read()? {
            Change::Created(_) | Change::Restored(_) => "Add",
            Change::State(State::Done) => "Complete",
            Change::State(State::Cancelled) => "Delete",
            Change::State(State::Open) => "Reopen",
            _ => verb,
        };
        Ok(())
    })?;
    Ok(format!("{verb} task #{}: {}{more}", task.number, short(&task.title)))
}

fn short(text: &str) -> String {
    let start: String = text.chars().take(51).collect();
    let cut = || start.chars().take(47).chain("...".chars()).collect();
    one_line(&if start.chars().count() > 50 { cut() } else { start.clone() }).into_owned()
}
