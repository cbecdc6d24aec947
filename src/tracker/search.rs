//! Finds each word of a query as a substring, in any order, case and script.

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

use super::query::Conditions;
use crate::error::Result;
use crate::store::{Db, RecordId};

/// More would narrow the candidates no further, and each costs a look-up.
const MAX_TRIGRAMS: usize = 24;

/// Whether a text is searched only on request: a comment or a proof.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    No,
    Yes,
}

/// One spelling for all that a reader takes for the same letters.
fn fold(text: &str) -> String {
    let folded = if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        // In Turkish the capital of i is İ, which folds to i and a dot, and that of ı is I.
        text.nfkd()
            .default_case_fold()
            .nfkc()
            .collect::<String>()
            .replace("i\u{307}", "i")
            .replace('ı', "i")
    };
    folded.replace('\0', " ")
}

pub fn add(db: &Db, record: RecordId, side: Side, text: &str) -> Result<()> {
    let folded = fold(text);
    let sql = "INSERT INTO texts (record, side, folded) VALUES (?, ?, ?)";
    db.run(sql, (record, side == Side::Yes, &folded))?;
    db.run("INSERT INTO trigrams (rowid, folded) VALUES (last_insert_rowid(), ?)", [folded])
        .map(drop)
}

pub fn replace(db: &Db, record: RecordId, side: Side, text: &str) -> Result<()> {
    remove(db, record, side)?;
    add(db, record, side, text)
}

pub fn remove_all(db: &Db, record: RecordId) -> Result<()> {
    remove(db, record, Side::No).and_then(|()| remove(db, record, Side::Yes))
}

fn remove(db: &Db, record: RecordId, side: Side) -> Result<()> {
    let sql = "SELECT id, folded FROM texts WHERE record = ? AND side = ?";
    for (id, folded) in db.rows::<(i64, String)>(sql, (record, side == Side::Yes))? {
        let unindex = "INSERT INTO trigrams (trigrams, rowid, folded) VALUES ('delete', ?, ?)";
        db.run(unindex, (id, folded))?;
        db.run("DELETE FROM texts WHERE id = ?", [id])?;
    }
    Ok(())
}

/// Keeps the records `t` that have every word of `text`.
pub fn narrow(conditions: &mut Conditions, text: &str, with_sides: bool) {
    let folded = fold(text);
    let mut words: Vec<_> = folded.split_whitespace().collect();
    words.sort_unstable();
    words.dedup();
    // With side texts each word may be in a different one. SQLite limits how deep conditions nest.
    for group in words.chunks(if with_sides && words.len() <= 64 { 1 } else { 256 }) {
        let mut sql = "t.id IN (SELECT record FROM texts WHERE 1".to_owned();
        if let Some(trigrams) = trigrams(group) {
            let trigrams = conditions.bind(trigrams);
            sql += &format!(" AND id IN (SELECT rowid FROM trigrams({trigrams}))");
        }
        if !with_sides {
            sql += " AND NOT side";
        }
        for word in group {
            sql += &format!(" AND instr(folded, {})", conditions.bind((*word).to_owned()));
        }
        conditions.among(sql + ")");
    }
}

/// An FTS5 query for texts that could hold all `words`. A word under three letters has none.
fn trigrams(words: &[&str]) -> Option<String> {
    let mut terms = Vec::new();
    for word in words {
        let letters: Vec<char> = word.chars().collect();
        // Every other one, counted from the end, and the first: together they cover the word.
        let last = letters.len().checked_sub(3);
        let starts = last.into_iter().flat_map(|last| (1..=last).rev().step_by(2).chain([0]));
        terms.extend(starts.map(|start| {
            let trigram: String = letters[start..start + 3].iter().collect();
            format!("\"{}\"", trigram.replace('"', "\"\""))
        }));
    }
    terms.truncate(MAX_TRIGRAMS);
    (!terms.is_empty()).then(|| terms.join(" "))
}
