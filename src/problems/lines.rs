//! Raw output to lines as a person would read them: no colours, no overwritten progress text and
//! no passwords. Works on whole buffers, and copies only those that need a change.

use aho_corasick::{AhoCorasick, MatchKind};
use memchr::{memchr, memchr3, memrchr};

use crate::plan::MASK;

const ESCAPE: u8 = 0x1b;
const BACKSPACE: u8 = 8;
const BELL: u8 = 7;

/// A line is held back for its end up to this length, and then passed on in parts.
const MAX_HELD: usize = 64 << 10;

#[derive(Default)]
pub struct Lines {
    secrets: Option<AhoCorasick>,
    cleaned: Vec<u8>,
}

impl Lines {
    pub fn masking(secrets: &[String]) -> Self {
        // Line by line, since output is cut at line ends.
        let parts: Vec<_> = secrets
            .iter()
            .flat_map(|secret| secret.split(['\n', '\r']))
            .filter(|part| !part.trim().is_empty())
            .collect();
        let finder =
            || AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&parts).ok();
        Self { secrets: if parts.is_empty() { None } else { finder() }, cleaned: Vec::new() }
    }

    pub fn has_secrets(&self) -> bool {
        self.secrets.is_some()
    }

    /// Takes what is ready from the front of `raw` and gives it to `receive`: whole lines, or a
    /// part of a very long one. With `is_last`, takes everything.
    pub fn take(&mut self, raw: &mut Vec<u8>, is_last: bool, mut receive: impl FnMut(&[u8])) {
        let whole = if is_last { raw.len() } else { memrchr(b'\n', raw).map_or(0, |end| end + 1) };
        if whole > 0 {
            receive(self.clean(&raw[..whole]));
            raw.drain(..whole);
        }
        if raw.len() > MAX_HELD {
            // A progress bar that never ends its line comes to little once it is cleaned.
            let returns = raw.ends_with(b"\r");
            let reserve = self.secrets.as_ref().map_or(0, AhoCorasick::max_pattern_len);
            let mut held = self.clean(raw).to_vec();
            if held.len() > MAX_HELD / 2 + reserve {
                // The end may be the start of a password.
                let cut = held.len() - reserve;
                receive(&held[..cut]);
                held.drain(..cut);
            }
            raw.clear();
            raw.extend(held.into_iter().chain(returns.then_some(b'\r')));
        }
    }

    /// `text` without its passwords.
    pub fn mask(&self, text: &str) -> String {
        let Some(secrets) = &self.secrets else { return text.to_owned() };
        secrets.replace_all(text, &vec![MASK; secrets.patterns_len()])
    }

    pub fn clean<'a>(&'a mut self, raw: &'a [u8]) -> &'a [u8] {
        let is_plain = memchr3(ESCAPE, b'\r', BACKSPACE, raw).is_none();
        if !is_plain {
            self.cleaned.clear();
            strip(raw, &mut self.cleaned);
        }
        let text = if is_plain { raw } else { &self.cleaned };
        match self.secrets.as_ref().filter(|secrets| secrets.is_match(text)) {
            Some(secrets) => {
                self.cleaned = secrets.replace_all_bytes(text, &vec![MASK; secrets.patterns_len()])
            }
            None if is_plain => return raw,
            None => {}
        }
        &self.cleaned
    }
}

/// Text written after a return to the start of a line replaces that line.
fn strip(mut raw: &[u8], out: &mut Vec<u8>) {
    let line_start = |out: &[u8]| memrchr(b'\n', out).map_or(0, |end| end + 1);
    let mut has_returned = false;
    loop {
        let (text, rest) =
            raw.split_at(memchr3(ESCAPE, b'\r', BACKSPACE, raw).unwrap_or(raw.len()));
        if let Some(&first) = text.first() {
            if std::mem::take(&mut has_returned) && first != b'\n' {
                out.truncate(line_start(out));
            }
            out.extend_from_slice(text);
        }
        raw = match rest {
            [] => return,
            [b'\r', rest @ ..] => {
                has_returned = true;
                rest
            }
            [BACKSPACE, rest @ ..] => {
                let is_continuation = |byte: &mut u8| *byte & 0xc0 == 0x80;
                while out.pop_if(is_continuation).is_some() {}
                out.pop_if(|byte| *byte != b'\n');
                rest
            }
            [ESCAPE, b'[', rest @ ..] => {
                let length = rest.iter().take_while(|byte| (0x20..0x40).contains(*byte)).count();
                let (parameters, rest) = rest.split_at(length);
                match (parameters, rest.first()) {
                    (b"" | b"0" | b"1", Some(b'G')) => has_returned = true,
                    (b"" | b"0", Some(b'K')) if !has_returned => {}
                    (_, Some(b'K')) => out.truncate(line_start(out)),
                    _ => {}
                }
                &rest[usize::from(rest.first().is_some_and(|byte| (0x40..0x7f).contains(byte)))..]
            }
            // A title or a link. One that is never closed costs only its line.
            [ESCAPE, b']' | b'P' | b'_' | b'^' | b'X', rest @ ..] => {
                let end = memchr3(BELL, ESCAPE, b'\n', rest).unwrap_or(rest.len());
                &rest[end + usize::from(rest.get(end) == Some(&BELL))..]
            }
            [_, rest @ ..] => {
                let length = rest.iter().take_while(|byte| (0x20..0x30).contains(*byte)).count();
                &rest[length
                    + usize::from(
                        rest.get(length).is_some_and(|byte| (0x30..0x7f).contains(byte)),
                    )..]
            }
        };
    }
}

/// The line of `text` that holds `position`, without its line feed.
pub fn line_around(text: &[u8], position: usize) -> std::ops::Range<usize> {
    let start = memrchr(b'\n', &text[..position]).map_or(0, |end| end + 1);
    start..memchr(b'\n', &text[position..]).map_or(text.len(), |end| position + end)
}
