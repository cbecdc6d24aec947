//! The event log: the only way in which a record changes.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Deref;

use rusqlite::{Params, Row};
use serde::Serialize;

use super::{Db, Event, Json, Kind, RecordId, Schema, Uid};
use crate::error::{INTERNAL, Result};

/// Far beyond any date that can be shown, and far from overflow.
const MAX_CLOCK: i64 = 1 << 60;

/// A write transaction.
pub struct Tx<'a> {
    db: Db<'a>,
    schema: &'static Schema,
    /// Keeps this transaction's events in order across records too.
    clock: Cell<i64>,
}

impl<'a> Deref for Tx<'a> {
    type Target = Db<'a>;

    fn deref(&self) -> &Db<'a> {
        &self.db
    }
}

impl<'a> Tx<'a> {
    pub(super) fn new(db: Db<'a>, schema: &'static Schema) -> Self {
        Self { db, schema, clock: Cell::new(jiff::Timestamp::now().as_microsecond()) }
    }

    /// Logs `changes` to the record and applies them. A [`Uid::random`] starts a new record.
    pub fn emit<C: Serialize>(&self, kind: &Kind, record: Uid, changes: &[C]) -> Result<RecordId> {
        let id = self.enrol(kind.name, record)?;
        let latest = self.value("SELECT max(clock) FROM events WHERE record = ?", [id])?;
        self.clock.set(self.clock.get().max(latest.unwrap_or(0)));
        let mut events = Vec::with_capacity(changes.len());
        for change in changes {
            let event = self.draft(kind, record, change)?;
            self.insert(id, &event, None)?;
            events.push(event);
        }
        if !events.is_empty() {
            (kind.apply)(self, id, &events)?;
        }
        Ok(id)
    }

    /// An event by the caller, later than any other of this transaction, and not logged yet.
    pub fn draft(&self, kind: &Kind, record: Uid, change: &impl Serialize) -> Result<Event> {
        self.clock.set(self.clock.get() + 1);
        Ok(Event {
            id: Uid::random(),
            kind: kind.name.to_owned(),
            record,
            clock: self.clock.get(),
            at: self.now,
            actor: self.caller.actor.clone(),
            session: self.caller.session.clone(),
            change: serde_json::value::to_raw_value(change)
                .map_err(|cause| INTERNAL.error(cause.to_string()))?,
        })
    }

    /// Unites events from elsewhere with the log, each with the journal that it was read from.
    /// Gives the records that gained any, which are rebuilt, since an event may belong in the past.
    pub fn unite(
        &self,
        events: impl IntoIterator<Item = (Event, Option<i64>)>,
    ) -> Result<Vec<RecordId>> {
        let mut gained = BTreeMap::new();
        for (event, journal) in events {
            let kind = self.kind(&event.kind).filter(|_| (0..MAX_CLOCK).contains(&event.clock));
            let kind = kind.ok_or_else(|| event.invalid("its kind or its clock is unknown"))?;
            let id = self.enrol(kind.name, event.record)?;
            if self.insert(id, &event, journal)? {
                gained.insert(id, kind);
            } else if journal.is_some() {
                let sql = "UPDATE events SET journal = ? WHERE (record, clock, uid) = (?, ?, ?)";
                self.run(sql, (journal, id, event.clock, event.id))?;
            }
        }
        for (id, kind) in &gained {
            self.rebuild(kind, *id)?;
        }
        Ok(gained.into_keys().collect())
    }

    /// Makes every record's rows anew from its events.
    pub fn rebuild_all(&self) -> Result<()> {
        let records = "SELECT id, kind FROM records ORDER BY id";
        for (id, name) in self.rows::<(RecordId, String)>(records, [])? {
            if let Some(kind) = self.kind(&name) {
                self.rebuild(kind, id)?;
            }
        }
        Ok(())
    }

    fn rebuild(&self, kind: &Kind, id: RecordId) -> Result<()> {
        (kind.clear)(self, id)?;
        (kind.apply)(self, id, &self.events_of(id)?)
    }

    fn kind(&self, name: &str) -> Option<&'static Kind> {
        self.schema.kinds.iter().find(|kind| kind.name == name)
    }

    /// False if the log has the event already.
    fn insert(&self, id: RecordId, event: &Event, journal: Option<i64>) -> Result<bool> {
        let Event { clock, at, actor, session, change, .. } = event;
        let sql =
            "INSERT OR IGNORE INTO events (record, clock, uid, journal, at, actor, session, change)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
        let change = change.get();
        // An export that someone formatted must not put line breaks into a journal.
        let change = if change.contains(['\n', '\r']) {
            event.read::<serde_json::Value>()?.to_string().into()
        } else {
            std::borrow::Cow::Borrowed(change)
        };
        Ok(self.run(sql, (id, clock, event.id, journal, at, actor, session, change))? > 0)
    }
}

impl Db<'_> {
    pub fn record_id(&self, uid: Uid) -> Result<Option<RecordId>> {
        self.value("SELECT id FROM records WHERE uid = ?", [uid])
    }

    /// The record's handle, made if need be: an event may mention a record whose own come later.
    pub fn enrol(&self, kind: &str, uid: Uid) -> Result<RecordId> {
        if let Some(id) = self.record_id(uid)? {
            return Ok(id);
        }
        self.run("INSERT INTO records (uid, kind) VALUES (?, ?)", (uid, kind))?;
        Ok(self.value("SELECT last_insert_rowid()", [])?.unwrap_or_default())
    }

    /// Oldest first.
    pub fn events_of(&self, id: RecordId) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        self.each_event("WHERE e.record = ? ORDER BY e.clock, e.uid", [id], |event| {
            events.push(event);
            Ok(())
        })?;
        Ok(events)
    }

    /// `clauses` follow the FROM, where the events are `e` and their records `r`.
    pub fn each_event(
        &self,
        clauses: &str,
        params: impl Params,
        mut visit: impl FnMut(Event) -> Result<()>,
    ) -> Result<()> {
        let sql = format!(
            "SELECT e.uid, r.kind, r.uid, e.clock, e.at, e.actor, e.session, e.change
             FROM events e JOIN records r ON r.id = e.record {clauses}"
        );
        self.each(&sql, params, |row: &Row| {
            let (id, kind, record, clock, at, actor, session, Json(change)) = row.try_into()?;
            visit(Event { id, kind, record, clock, at, actor, session, change })
        })
    }

    /// Grows with every event that is logged here.
    pub fn last_seq(&self) -> Result<i64> {
        Ok(self.value("SELECT max(seq) FROM events", [])?.unwrap_or(0))
    }

    /// Erases an event for good, once a later one has made it meaningless.
    pub fn forget(&self, id: RecordId, event: &Event) -> Result<()> {
        let sql = "DELETE FROM events WHERE (record, clock, uid) = (?, ?, ?)";
        self.run(sql, (id, event.clock, event.id)).map(drop)
    }
}
