//! Which records each actor could have seen, so that a rename is told to those it concerns. Kept in
//! files, because a read must not wait for the database's write lock.

use std::fs;
use std::path::Path;

use crate::error::Result;
use crate::store::{Db, RecordId, Uid};
use crate::tracker::merge::Witness;

const FOLDER: &str = "seen";

pub fn newest_record(db: &Db) -> Result<RecordId> {
    Ok(db.value("SELECT max(id) FROM records", [])?.unwrap_or_default())
}

/// Failing costs only a notice, and the actors who changed a record get that anyway.
pub fn note(store_dir: &Path, actor: &str, newest: RecordId) {
    let (folder, content) = (store_dir.join(FOLDER), format!("{} {actor}", newest.0));
    let path = folder.join(Uid::derived(actor).to_string());
    if newest.0 > 0 && fs::read_to_string(&path).ok().as_ref() != Some(&content) {
        let _ = fs::create_dir_all(folder).and_then(|()| fs::write(path, content));
    }
}

pub fn all(store_dir: &Path) -> Vec<Witness> {
    let read = |entry: fs::DirEntry| {
        let content = fs::read_to_string(entry.path()).ok()?;
        let (newest, actor) = content.split_once(' ')?;
        Some((actor.to_owned(), RecordId(newest.parse().ok()?)))
    };
    fs::read_dir(store_dir.join(FOLDER)).into_iter().flatten().flatten().filter_map(read).collect()
}
