//! Reads part of a log of any size, in bounded memory.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use memchr::{memchr_iter, memrchr};
use regex::bytes::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::excerpt::readable;
use crate::error::{Error, INVALID_ARGUMENT, Result};
use crate::problems::line_around;
use crate::text::json_len;

const BLOCK_BYTES: usize = 256 << 10;
const MAX_TEXT_BYTES: usize = 7 << 10;
const MATCH_CONTEXT: usize = 250;
const DEFAULT_LINES: u64 = 100;

#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct PageRequest {
    /// Lines to skip; negative counts from the end
    pub offset: Option<i64>,
    pub limit: Option<u64>,
    /// Regex: only matching lines, numbered
    pub grep: Option<String>,
    /// Bytes to skip in each line
    pub column: Option<usize>,
    /// In place of what fits in a tool's result.
    #[serde(skip)]
    pub max_bytes: Option<usize>,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LogPage {
    pub text: String,
    pub offset: u64,
    pub total_lines: u64,
    /// The `offset` that continues, if there is more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<u64>,
}

pub fn read_page(path: &Path, request: &PageRequest) -> Result<LogPage> {
    let limit = request.limit.unwrap_or(DEFAULT_LINES);
    if limit == 0 {
        return Err(INVALID_ARGUMENT.error("Argument `limit` must be at least 1"));
    }
    let filter = request.grep.as_deref().map(filter).transpose()?;
    let read = || {
        let offset = match request.offset.unwrap_or(0) {
            back @ ..0 => each_block(path, |_, _, _| {})?.saturating_sub(back.unsigned_abs()),
            forward => forward.unsigned_abs(),
        };
        let mut pager = Pager {
            page: LogPage { offset, ..LogPage::default() },
            filter,
            column: request.column,
            line_bytes: request.max_bytes.unwrap_or((MAX_TEXT_BYTES - 100) / limit.min(7) as usize),
            lines_left: limit,
            room: request.max_bytes.unwrap_or(MAX_TEXT_BYTES),
            next_line: offset,
        };
        pager.page.total_lines =
            each_block(path, |block, first, breaks| pager.take_from(block, first, breaks))?;
        io::Result::Ok(pager.page)
    };
    read().map_err(|cause| Error::io("read", path, cause))
}

/// What is no valid pattern, such as `main(`, is looked for as it stands.
fn filter(pattern: &str) -> Result<Regex> {
    let build = |pattern: &str| RegexBuilder::new(pattern).multi_line(true).build();
    build(pattern)
        .or_else(|_| build(&regex::escape(pattern)))
        .map_err(|e| INVALID_ARGUMENT.error(format!("Argument `grep`: {e}")))
}

/// Gives `receive` each block, the number of lines before it and the line breaks in it. A block
/// ends with a line, unless the line is longer than a block. Returns the number of lines.
fn each_block(path: &Path, mut receive: impl FnMut(&[u8], u64, u64)) -> io::Result<u64> {
    let mut file = File::open(path)?;
    let mut buffer = Vec::with_capacity(BLOCK_BYTES * 2);
    let (mut lines, mut ends_line) = (0, true);
    loop {
        let is_last = (&mut file).take(BLOCK_BYTES as u64).read_to_end(&mut buffer)? < BLOCK_BYTES;
        let end =
            memrchr(b'\n', &buffer).filter(|_| !is_last).map_or(buffer.len(), |last| last + 1);
        let breaks = memchr_iter(b'\n', &buffer[..end]).count() as u64;
        receive(&buffer[..end], lines, breaks);
        lines += breaks;
        ends_line = buffer[..end].last().map_or(ends_line, |byte| *byte == b'\n');
        if is_last {
            return Ok(lines + u64::from(!ends_line));
        }
        buffer.drain(..end);
    }
}

struct Pager {
    page: LogPage,
    filter: Option<Regex>,
    column: Option<usize>,
    /// How much of one line is given: more when few lines are asked for.
    line_bytes: usize,
    lines_left: u64,
    room: usize,
    /// No line before this one is wanted, or wanted again.
    next_line: u64,
}

impl Pager {
    fn take_from(&mut self, block: &[u8], first_line: u64, breaks: u64) {
        let (mut start, mut number) = (0, first_line);
        while self.page.next_offset.is_none() && self.next_line <= first_line + breaks {
            if let Some(skipped) = self.next_line.checked_sub(number + 1) {
                let Some(line_break) = memchr_iter(b'\n', &block[start..]).nth(skipped as usize)
                else {
                    return;
                };
                (start, number) = (start + line_break + 1, self.next_line);
            }
            let found = self.filter.as_ref().map_or(Some(start), |filter| {
                filter.find_at(block, start).map(|found| found.start())
            });
            let Some(found) = found.filter(|found| *found < block.len()) else { return };
            let line = line_around(block, found);
            number += memchr_iter(b'\n', &block[start..line.start]).count() as u64;
            start = line.start;
            // Of a long line, the part that matched.
            let near_match =
                if found - start > MATCH_CONTEXT * 2 { found - MATCH_CONTEXT } else { start };
            let from =
                self.column.map_or(near_match, |column| start.saturating_add(column).min(line.end));
            let mut to = line.end.min(from.saturating_add(self.line_bytes));
            while json_len(&readable(&block[from..to])) > self.line_bytes.saturating_add(2) {
                to -= (to - from).div_ceil(8);
            }
            let rest = if to < line.end {
                format!("[… goes on at column {}]", to - start)
            } else {
                String::new()
            };
            self.add(
                number,
                &format!(
                    "{}{}{rest}",
                    if from > start { "…" } else { "" },
                    readable(&block[from..to])
                ),
            );
        }
    }

    fn add(&mut self, number: u64, text: &str) {
        let line = if self.filter.is_some() {
            format!("{}: {text}\n", number + 1)
        } else {
            format!("{text}\n")
        };
        let size = json_len(&line) - 2;
        if self.lines_left == 0 || size > self.room {
            self.page.next_offset = Some(number);
        } else {
            self.page.text += &line;
            self.room -= size;
            (self.lines_left, self.next_line) = (self.lines_left - 1, number + 1);
        }
    }
}
