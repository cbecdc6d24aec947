//! A fact: its changes, its rows, its rules and its history.

use serde::{Deserialize, Serialize};

use super::search::{self, Side};
use super::{FACT_NOT_RETRACTED, FactStatus, Name, Namespace};
use crate::error::{INTERNAL, Result};
use crate::store::{Db, Event, Json, Kind, RecordId, Time, Tx, Uid};

pub const FACTS: Kind = Kind { name: "fact", apply, clear };

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fact {
    #[serde(skip)]
    pub id: RecordId,
    #[serde(skip)]
    pub uid: Uid,
    pub number: i64,
    pub claim: String,
    pub status: FactStatus,
    pub verified_at: Option<Time>,
    pub verified_by: Option<String>,
    pub proof: Option<String>,
    pub created_at: Time,
    pub updated_at: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Created(Fact),
    /// Like `Created`, for a fact whose past comes as `Imported` entries.
    Restored(Fact),
    Imported(Entry),
    /// Has the hash of the claim, so that a proof cannot vouch for what another clone revised it to.
    Verified {
        proof: String,
        of: Uid,
    },
    Revised(String),
    Unverified(Option<String>),
    Retracted(Option<String>),
    Renumbered(i64),
    /// Holds the number, which stays taken.
    Deleted(i64),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    pub kind: String,
    pub old_value: Option<String>,
    pub new_value: Option<String>,
    pub proof: Option<String>,
    pub note: Option<String>,
    pub actor: String,
    pub session_id: Option<String>,
    pub created_at: Time,
}

impl Fact {
    pub fn find(db: &Db, id: RecordId) -> Result<Option<Self>> {
        let sql = "SELECT r.uid, f.body FROM facts f JOIN records r USING (id) WHERE id = ?";
        Ok(db.row(sql, [id])?.map(|(uid, Json(fact))| Self { id, uid, ..fact }))
    }

    /// For an `id` that this transaction found among the facts.
    pub fn at(db: &Db, id: RecordId) -> Result<Self> {
        Self::find(db, id)?.ok_or_else(|| INTERNAL.error("A fact's row is missing"))
    }

    pub fn named(db: &Db, name: Name) -> Result<Self> {
        Self::find(db, name.resolve(db)?)?.ok_or_else(|| name.not_found())
    }

    pub fn name(&self, db: &Db) -> Name {
        Namespace::Fact.name(db.scope, self.number)
    }

    pub fn add(tx: &Tx, claim: &str) -> Result<Self> {
        let (number, claim) = (Namespace::Fact.next_number(tx)?, claim.to_owned());
        let fact =
            Self { number, claim, created_at: tx.now, updated_at: tx.now, ..Self::default() };
        Self::at(tx, tx.emit(&FACTS, Uid::random(), &[Change::Created(fact)])?)
    }

    pub fn change(&mut self, tx: &Tx, change: Change) -> Result<()> {
        *self = Self::at(tx, tx.emit(&FACTS, self.uid, &[change])?)?;
        Ok(())
    }

    pub fn verify(&mut self, tx: &Tx, proof: &str) -> Result<()> {
        self.change(tx, Change::Verified { proof: proof.to_owned(), of: Uid::derived(&self.claim) })
    }

    pub fn revise(&mut self, tx: &Tx, claim: &str) -> Result<()> {
        if claim == self.claim {
            return Ok(());
        }
        let was = self.status;
        self.change(tx, Change::Revised(claim.to_owned()))?;
        if was == FactStatus::Unverified {
            Ok(())
        } else {
            self.change(tx, Change::Unverified(None))
        }
    }

    pub fn delete(&self, tx: &Tx) -> Result<()> {
        if self.status != FactStatus::Retracted {
            let (name, status) = (self.name(tx), self.status);
            return Err(FACT_NOT_RETRACTED
                .error(format!("{name} is {status}, and only a retracted fact can be deleted"))
                .with("fact_id", name)
                .with("status", status));
        }
        tx.emit(&FACTS, self.uid, &[Change::Deleted(self.number)]).map(drop)
    }

    /// Oldest first.
    pub fn history(&self, db: &Db) -> Result<Vec<Entry>> {
        let mut fact = None;
        let events = db.events_of(self.id)?;
        events.iter().filter_map(|event| step(db, &mut fact, event).transpose()).collect()
    }

    fn set_status(&mut self, status: FactStatus, proof: Option<(&String, &Event)>) {
        self.status = status;
        self.proof = proof.map(|(proof, _)| proof.clone());
        self.verified_at = proof.map(|(_, event)| event.at);
        self.verified_by = proof.map(|(_, event)| event.actor.clone());
    }
}

/// Applies one event, and gives what the history shows of it.
fn step(db: &Db, state: &mut Option<Fact>, event: &Event) -> Result<Option<Entry>> {
    let (actor, session_id) = (event.actor.clone(), event.session.clone());
    let mut entry = Entry { actor, session_id, created_at: event.at, ..Entry::default() };
    let (fact, change) = match (&mut *state, event.read()?) {
        (Some(fact), change) => (fact, change),
        (None, Change::Created(fact)) => {
            let new_value = Some(state.insert(fact).claim.clone());
            return Ok(Some(Entry { kind: "created".into(), new_value, ..entry }));
        }
        (None, Change::Restored(fact)) => {
            *state = Some(fact);
            return Ok(None);
        }
        (None, _) => return Ok(None),
    };
    let kind = match change {
        Change::Created(_) | Change::Restored(_) | Change::Deleted(_) => return Ok(None),
        Change::Imported(entry) => return Ok(Some(entry)),
        Change::Verified { proof, of } => {
            if of == Uid::derived(&fact.claim) {
                fact.set_status(FactStatus::Verified, Some((&proof, event)));
            }
            entry.proof = Some(proof);
            "verified"
        }
        Change::Revised(claim) => {
            fact.set_status(FactStatus::Unverified, None);
            entry.old_value = Some(std::mem::replace(&mut fact.claim, claim));
            entry.new_value = Some(fact.claim.clone());
            "revised"
        }
        Change::Unverified(note) => {
            fact.set_status(FactStatus::Unverified, None);
            entry.note = note;
            "unverified"
        }
        Change::Retracted(note) => {
            fact.set_status(FactStatus::Retracted, None);
            entry.note = note;
            "retracted"
        }
        Change::Renumbered(number) => {
            entry.old_value = Some(fact.name(db).to_string());
            fact.number = number;
            entry.new_value = Some(fact.name(db).to_string());
            "renamed"
        }
    };
    fact.updated_at = event.at;
    Ok(Some(Entry { kind: kind.into(), ..entry }))
}

fn apply(db: &Db, id: RecordId, events: &[Event]) -> Result<()> {
    let mut fact = Fact::find(db, id)?;
    for event in events.iter().rev() {
        if let Change::Deleted(number) = event.read()? {
            db.run("UPDATE records SET number = ? WHERE id = ?", (number, id))?;
            for other in db.events_of(id)?.iter().filter(|other| other.id != event.id) {
                db.forget(id, other)?;
            }
            return clear(db, id);
        }
    }
    for event in events {
        step(db, &mut fact, event)?;
    }
    let Some(fact) = fact else { return Ok(()) };
    let Fact { number, status, created_at, updated_at, verified_at, verified_by, .. } = &fact;
    let row = (id, number, status, created_at, updated_at, verified_at, verified_by, Json(&fact));
    db.run("INSERT OR REPLACE INTO facts VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)?;
    db.run("UPDATE records SET number = ? WHERE id = ?", (number, id))?;
    search::remove_all(db, id)?;
    search::add(db, id, Side::No, &fact.claim)?;
    fact.proof.iter().try_for_each(|proof| search::add(db, id, Side::Yes, proof))
}

fn clear(db: &Db, id: RecordId) -> Result<()> {
    db.run("DELETE FROM facts WHERE id = ?", [id])?;
    search::remove_all(db, id)
}
