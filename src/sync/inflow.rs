//! From the task files to the database: sorts the lines into current ones, old copies, edits and
//! new tasks. A line that is missing means nothing.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use super::edits::{self, Found, Subject};
use super::line::{Line, NO_NUMBER, Part, Print};
use super::outflow::{self, FILES};
use super::records::records;
use super::{INVALID_TASK_FILE, disk};
use crate::error::{Error, Result};
use crate::project::decode;
use crate::store::{Db, RecordId, Tx, Uid};
use crate::tracker::rules::Watcher;
use crate::tracker::{Namespace, Task};

/// With `by_content` a file is compared by what it holds, and not only by its size and time.
pub fn have_changed(db: &Db, folder: &Path, by_content: bool) -> Result<bool> {
    for name in FILES {
        let path = folder.join(name);
        let sql = "SELECT stamp, hash FROM files WHERE name = ?";
        let Some((stamp, hash)) = db.row::<(String, i64)>(sql, [name])? else { return Ok(true) };
        if stamp != disk::stamp(&path)
            || (by_content || disk::is_fresh(&path)) && hash != disk::hash(&disk::read(&path)?)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

pub struct Inflow<'a> {
    pub folder: &'a Path,
    pub watcher: &'a dyn Watcher,
    /// After a pull: whether the remote knew this record under this number. Its lines cannot be about
    /// a task that it has never seen.
    pub remote_knew: Option<&'a dyn Fn(RecordId, i64) -> bool>,
    /// After a pull: whether it was the first from that remote, whose lines are then all history.
    pub joins: bool,
    /// Reads past a line that does not parse. Such a transaction must be undone.
    pub lenient: bool,
}

#[derive(Default)]
pub struct Taken {
    /// The records that lines made or changed.
    pub records: Vec<RecordId>,
    /// Whether a line was not taken as it stands, so that the files must be written now.
    pub needs_writing: bool,
}

/// What a pass over the files found.
#[derive(Default)]
struct Survey {
    /// The lines that are no version of any task.
    unknown: Vec<Found>,
    /// How many lines carry each number.
    uses: HashMap<i64, usize>,
    old_copies: Vec<i64>,
    /// The highest number of a task that has no line in the files.
    highest_missing: Option<i64>,
}

impl Inflow<'_> {
    pub fn take_in(&self, tx: &Tx) -> Result<Taken> {
        outflow::render_known(tx)?;
        let is_archive = self.joins || !tx.any("SELECT 1 FROM versions", [])?;
        let mut survey = self.survey(tx)?;
        if let (None, Some(number)) = (self.remote_knew, survey.old_copies.first()) {
            let others = if survey.old_copies.len() > 1 { ", as do others" } else { "" };
            tx.warn(format!(
                "The line of {} holds an earlier version{others}, which changes nothing. To go back \
                 to an earlier value, update the task",
                Namespace::Task.name(tx.scope, *number)
            ));
        }
        let mut found = std::mem::take(&mut survey.unknown);
        let mut nearest = Vec::new();
        for one in &found {
            nearest.push(nearest_version(tx, one)?);
        }
        let is_rewritten = |one: &Found, version: &Print| {
            one.print.differs(version, Part::Title) && one.print.differs(version, Part::Description)
        };
        let pairs = found.iter().zip(&nearest);
        let rewritten = pairs
            .filter(|(one, near)| near.as_ref().is_some_and(|n| is_rewritten(one, &n.1)))
            .count();

        let is_other_copy = rewritten > 1 || !survey.old_copies.is_empty();
        for (one, nearest) in found.iter_mut().zip(nearest) {
            let (Some(number), Some((id, version))) = (one.line.number, nearest) else { continue };
            // A line under a known number is an edit of that task, unless its title is new and there is
            // a sign that whoever wrote it did not know the number was taken.
            let is_other_task = one.print.differs(&version, Part::Title)
                && match self.remote_knew {
                    Some(knew) => !knew(id, number),
                    None => {
                        let is_other_copy = is_other_copy || survey.highest_missing > Some(number);
                        survey.uses.get(&number) > Some(&1)
                            || is_other_copy && is_rewritten(one, &version)
                            || Task::find(tx, id)?.is_none()
                    }
                };
            one.subject = match is_other_task {
                // What came from the remote has been published under its number.
                true => Subject::New { keeps_number: self.remote_knew.is_some() },
                false => Subject::Edit(id, version),
            };
        }
        recognise_unnumbered(tx, &mut found, &survey, is_other_copy)?;
        edits::apply(tx, self.watcher, found, is_archive)
    }

    /// Also takes over the order and the spelling of the lines that are current.
    fn survey(&self, tx: &Tx) -> Result<Survey> {
        // For each line that we have: its record, file, position and number, by the hash of its text.
        let mut ours = HashMap::new();
        tx.each("SELECT record, archived, position, number, text FROM lines", [], |row| {
            let place: (RecordId, bool, i64, i64) =
                (row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?);
            ours.insert(disk::hash(row.get_ref(4)?.as_bytes().unwrap_or_default()), place);
            Ok(())
        })?;
        let by_record: BTreeMap<_, _> = ours.values().map(|place| (place.0, *place)).collect();
        let (mut survey, mut placed, mut seen) =
            (Survey::default(), HashSet::new(), HashSet::new());
        let mut outdated = Vec::new();
        for (archived, name) in [false, true].into_iter().zip(FILES) {
            let path = self.folder.join(name);
            let (stamp, bytes) = (disk::stamp(&path), disk::read(&path)?);
            let sql = "INSERT OR REPLACE INTO files (name, stamp, hash, stale) VALUES (?, ?, ?, 1)";
            tx.run(sql, (name, stamp, disk::hash(&bytes)))?;
            let mut position = -1;
            if let (Some(line), false) = (first_garbled_line(&bytes), self.lenient) {
                return Err(unreadable(&path, line, "it is not UTF-8"));
            }
            for (line_number, text) in records(&decode(&bytes)) {
                let mut place = ours.get(&disk::hash(text.as_bytes())).copied();
                if place.is_none() {
                    let line = match Line::parse(text) {
                        Err(why) if !self.lenient => {
                            return Err(unreadable(&path, line_number, &why));
                        }
                        Ok(Some(line)) => line,
                        _ => continue,
                    };
                    let (number, print) = (line.number, line.print());
                    let sql = "SELECT v.record, l.number = v.number AND l.print = v.print
                               FROM versions v LEFT JOIN lines l USING (record)
                               WHERE v.number = ? AND v.print = ? ORDER BY 2 DESC";
                    match tx.row::<(RecordId, Option<bool>)>(sql, (number, &print.0))? {
                        Some((id, Some(true))) => {
                            tx.run("UPDATE lines SET text = ? WHERE record = ?", (text, id))?;
                            place = by_record.get(&id).copied();
                        }
                        Some((id, _)) => outdated.extend(number.map(|number| (id, number))),
                        None if number.is_some() && !seen.insert((number, print.clone())) => {
                            continue;
                        }
                        None => {
                            position += 1;
                            let (text, subject) =
                                (text.to_owned(), Subject::New { keeps_number: true });
                            survey.unknown.push(Found {
                                line,
                                print,
                                text,
                                archived,
                                position,
                                subject,
                            });
                        }
                    }
                    if let (Some(number), None) = (number, place) {
                        *survey.uses.entry(number).or_default() += 1;
                    }
                }
                let Some((id, was_archived, was_at, number)) = place else { continue };
                *survey.uses.entry(number).or_default() += 1;
                if placed.insert(id) && was_archived == archived {
                    position = was_at.max(position + 1);
                    if position != was_at {
                        tx.run("UPDATE lines SET position = ? WHERE record = ?", (position, id))?;
                    }
                }
            }
        }
        // Beside its current version, as a merge leaves it, an earlier one is no sign of an old copy.
        survey.old_copies =
            outdated.into_iter().filter(|(id, _)| !placed.contains(id)).map(|old| old.1).collect();
        let numbers = by_record.values().map(|place| place.3);
        survey.highest_missing = numbers.filter(|number| !survey.uses.contains_key(number)).max();
        Ok(survey)
    }
}

/// An editor that saves its buffer again brings back a line without the id that we gave it. It is the
/// task that was made from a line with that title, unless that task has a line of its own beside it.
fn recognise_unnumbered(
    db: &Db,
    found: &mut [Found],
    survey: &Survey,
    is_old_copy: bool,
) -> Result<()> {
    let mut by_title: HashMap<_, Vec<_>> = HashMap::new();
    let sql =
        "SELECT v.record, v.print, l.number, l.archived FROM versions v JOIN lines l USING (record)
               WHERE v.number = ? ORDER BY v.clock";
    for (id, print, number, archived) in db.rows::<(RecordId, _, i64, bool)>(sql, [NO_NUMBER])? {
        // A chore that was done and is typed in again is a new task.
        if !survey.uses.contains_key(&number) || archived && is_old_copy {
            let print = Print(print);
            by_title.entry(print.part(Part::Title).to_owned()).or_default().push((id, print));
        }
    }
    // Lines that are as they were choose first.
    for most_changed in [0, usize::MAX] {
        for one in found.iter_mut().filter(|one| one.line.number.is_none()) {
            let versions = by_title.get_mut(one.print.part(Part::Title));
            let (Some(versions), Subject::New { .. }) = (versions, &one.subject) else { continue };
            let distance = |version: &&(RecordId, Print)| one.print.distance(&version.1);
            let nearest = versions.iter().min_by_key(distance);
            if let Some((id, version)) =
                nearest.filter(|near| distance(near) <= most_changed).cloned()
            {
                versions.retain(|other| other.0 != id);
                one.subject = Subject::Edit(id, version);
            }
        }
    }
    Ok(())
}

/// The version that the line was most likely made from: the most alike, and of those the latest.
fn nearest_version(db: &Db, found: &Found) -> Result<Option<(RecordId, Print)>> {
    let Some(number) = found.line.number else { return Ok(None) };
    // A task that came from a line like this one may have been given another number.
    let adopted = db.record_id(identity(number, &found.line.title))?;
    let sql =
        "SELECT record, print FROM versions WHERE number = ? OR record = ? ORDER BY clock DESC";
    let versions =
        db.rows(sql, (number, adopted))?.into_iter().map(|(id, print)| (id, Print(print)));
    let unlikeness = |(_, version): &(RecordId, Print)| {
        (found.print.distance(version), found.print.differs(version, Part::Title))
    };
    Ok(versions.min_by_key(unlikeness))
}

/// Clones that each open the same file must find the same tasks in it, or a merge would double them.
pub fn identity(number: i64, title: &str) -> Uid {
    Uid::derived(&format!("line {number} {title}"))
}

/// Writing such a line back would lose the bytes that could not be read.
fn first_garbled_line(bytes: &[u8]) -> Option<usize> {
    let is_utf16 = bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff");
    let valid = std::str::from_utf8(bytes).err().filter(|_| !is_utf16)?.valid_up_to();
    Some(memchr::memchr_iter(b'\n', &bytes[..valid]).count() + 1)
}

fn unreadable(path: &Path, line: usize, why: &str) -> Error {
    INVALID_TASK_FILE
        .error(format!("{}, line {line}: {why}", path.display()))
        .hint("Correct or delete that line. No task can be changed until then, so that it is not lost.")
        .with("file", path.to_string_lossy())
        .with("line", line)
}
