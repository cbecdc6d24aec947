//! What is worth keeping of one stream, in bounded memory: its start, its end, and the lines
//! around its first errors.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memrchr_iter};

use super::errors::{ErrorSearch, RANKS, SURE_RANKS, Wanted};
use crate::text::json_len;

/// Of the start, and again of the end.
const KEPT_BYTES: usize = 8 << 10;
/// How many errors of each rank are kept.
const SLOTS: [usize; RANKS] = [3, 2, 2, 1];
const LINES_BEFORE: usize = 5;
const BYTES_BEFORE: usize = 300;
const BYTES_AFTER: usize = 700;

#[derive(Clone)]
struct Snippet {
    offset: u64,
    bytes: Vec<u8>,
    /// The error's own line, within `bytes`.
    core: Range<usize>,
    rank: usize,
    /// How many of its rank came before it.
    earlier: usize,
}

#[derive(Clone, Default)]
pub struct Excerpt {
    head: Vec<u8>,
    tail: Vec<u8>,
    snippets: Vec<Snippet>,
    errors: ErrorSearch,
    total: u64,
    /// The start of a line that is still being written, such as a prompt.
    pub unfinished: Vec<u8>,
}

impl Excerpt {
    pub fn push(&mut self, text: &[u8]) {
        let was_whole = self.is_whole();
        // Short output is seldom cut, so the search for errors is put off until it is long.
        if was_whole && self.total as usize + text.len() > KEPT_BYTES {
            self.search_head();
        }
        if !was_whole || self.total as usize + text.len() > KEPT_BYTES {
            self.search(text, self.total);
        }
        self.head.extend_from_slice(&text[..text.len().min(KEPT_BYTES - self.head.len())]);
        self.tail.extend_from_slice(&text[text.len().saturating_sub(KEPT_BYTES)..]);
        self.tail.drain(..self.tail.len().saturating_sub(KEPT_BYTES));
        self.total += text.len() as u64;
    }

    fn is_whole(&self) -> bool {
        self.total <= KEPT_BYTES as u64
    }

    fn search_head(&mut self) {
        let (head, tail) = (std::mem::take(&mut self.head), std::mem::take(&mut self.tail));
        self.search(&head, 0);
        (self.head, self.tail) = (head, tail);
    }

    /// `text` starts at `offset`, right after `self.tail`.
    fn search(&mut self, text: &[u8], offset: u64) {
        for snippet in
            self.snippets.iter_mut().filter(|s| s.offset + s.bytes.len() as u64 == offset)
        {
            let wanted = (snippet.core.end + BYTES_AFTER).saturating_sub(snippet.bytes.len());
            snippet.bytes.extend_from_slice(&text[..wanted.min(text.len())]);
        }
        let mut start = 0;
        while let Some(line) = self.errors.find(text, start, self.wanted()) {
            let from_tail = &self.tail
                [self.tail.len().saturating_sub(BYTES_BEFORE.saturating_sub(line.range.start))..];
            let before =
                [from_tail, &text[line.range.start.saturating_sub(BYTES_BEFORE)..line.range.start]]
                    .concat();
            let breaks: Vec<_> = memrchr_iter(b'\n', &before).take(LINES_BEFORE + 1).collect();
            let before = &before[breaks.last().map_or(0, |position| position + 1)..];
            self.snippets.push(Snippet {
                offset: offset + line.range.start as u64 - before.len() as u64,
                bytes: [
                    before,
                    &text[line.range.start..text.len().min(line.range.end + BYTES_AFTER)],
                ]
                .concat(),
                core: before.len()..before.len() + line.range.len(),
                rank: line.rank,
                earlier: self.count(line.rank),
            });
            start = line.range.end;
        }
    }

    /// Once a rank's slots are full, neither it nor a weaker one is looked for.
    fn wanted(&self) -> Wanted {
        let has_room = |rank| self.count(rank) < SLOTS[rank];
        std::array::from_fn(|rank| has_room(rank) && (rank < SURE_RANKS || (0..rank).all(has_room)))
    }

    fn count(&self, rank: usize) -> usize {
        self.snippets.iter().filter(|snippet| snippet.rank == rank).count()
    }

    /// The size of the whole as a JSON string, or if that is large, some large size.
    pub fn demand(&self) -> usize {
        if self.is_whole() {
            json_len(&readable(&self.head)) + json_len(&readable(&self.unfinished))
        } else {
            KEPT_BYTES * 2
        }
    }

    pub fn last_line(&self) -> String {
        let text = if self.unfinished.is_empty() { &self.tail } else { &self.unfinished };
        readable(text.trim_ascii_end().rsplit(|byte| *byte == b'\n').next().unwrap_or_default())
    }

    /// The text, in at most `budget` bytes as a JSON string, and how many bytes were left out.
    pub fn render(&self, budget: usize) -> (String, u64) {
        let mut all = self.clone();
        all.push(&self.unfinished);
        if all.is_whole() {
            let text = readable(&all.head);
            if json_len(&text) <= budget.max(2) {
                return (text, 0);
            }
            all.search_head();
        }
        // The sure ranks take turns.
        all.snippets.sort_by_key(|s| (s.rank.max(SURE_RANKS - 1), s.earlier, s.rank));
        // Escapes and marks take room too, so the room is narrowed until the result fits.
        let mut room = budget;
        loop {
            let (text, omitted) = all.join(all.select(room));
            match json_len(&text) {
                size if size <= budget => return (text, omitted),
                _ if room == 0 => return (String::new(), all.total),
                size => room = (room * budget / size).saturating_sub(16),
            }
        }
    }

    /// Parts of the stream with their offsets, of `room` bytes in all.
    fn select(&self, room: usize) -> Vec<(u64, &[u8])> {
        let mut parts = Vec::new();
        let mut left = room;
        let mut for_errors = room * 2 / 3;
        for snippet in &self.snippets {
            let core = &snippet.core;
            // The first error gets room for its own line, whatever else must go.
            let share =
                if parts.is_empty() { for_errors.max(core.len()).min(room) } else { for_errors };
            let start = if core.end <= share / 2 { 0 } else { core.start };
            if share < core.len() && !parts.is_empty() {
                break;
            }
            let end = snippet.bytes.len().min(start + share);
            let whole_lines = memchr_iter(b'\n', &snippet.bytes[..end])
                .next_back()
                .filter(|last| *last >= core.end);
            let bytes = &snippet.bytes[start..whole_lines.map_or(end, |last| last + 1)];
            let offset = snippet.offset + start as u64;
            // Errors come in clusters, and what two have in common is shown once.
            let overlap = |&(other, text): &(u64, &[u8])| {
                let end = (other + text.len() as u64).min(offset + bytes.len() as u64);
                end.saturating_sub(other.max(offset)) as usize
            };
            let cost = bytes.len() - parts.iter().map(overlap).max().unwrap_or(0);
            parts.push((offset, bytes));
            (left, for_errors) = (left - cost, for_errors.saturating_sub(cost));
        }
        let head = &self.head[..self.head.len().min(left / 4)];
        let head =
            &head[..memchr_iter(b'\n', head).next_back().map_or(head.len(), |last| last + 1)];
        let tail = &self.tail[self.tail.len().saturating_sub(left - head.len())..];
        let tail = &tail[memchr(b'\n', tail)
            .filter(|first| *first < tail.len() / 2)
            .map_or(0, |first| first + 1)..];
        parts.extend([(0, head), (self.total - tail.len() as u64, tail)]);
        parts.sort_by_key(|(offset, _)| *offset);
        parts
    }

    fn join(&self, parts: Vec<(u64, &[u8])>) -> (String, u64) {
        let (mut text, mut done, mut omitted) = (Vec::new(), 0, 0);
        for (offset, bytes) in parts {
            if offset > done {
                let line_break = if text.is_empty() || text.ends_with(b"\n") { "" } else { "\n" };
                text.extend(format!("{line_break}[… {} bytes omitted …]\n", offset - done).bytes());
                omitted += offset - done;
            }
            text.extend(bytes.iter().skip(done.saturating_sub(offset) as usize));
            done = done.max(offset + bytes.len() as u64);
        }
        (readable(&text), omitted)
    }
}

/// Output as text, without the control characters that mean nothing to a reader.
pub fn readable(bytes: &[u8]) -> String {
    let mut text = String::from_utf8_lossy(bytes).into_owned();
    text.retain(|c| !c.is_control() || c == '\n' || c == '\t');
    text
}
