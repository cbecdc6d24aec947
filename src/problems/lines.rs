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
const MAX_UNFINISHED: usize = 4096;

const URL_RESERVED: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Default)]
pub struct Lines {
    secrets: Option<AhoCorasick>,
    /// What `secrets` finds.
    forms: Vec<String>,
    /// The start of a line that has not ended.
    held: Vec<u8>,
    cleaned: Vec<u8>,
}

impl Lines {
    pub fn masking(secrets: &[String]) -> Self {
        // Line by line, since output is cut at line ends.
        let parts =
            secrets.iter().flat_map(|secret| secret.split(|c: char| c.is_control() && c != '\t'));
        let forms: Vec<_> =
            parts.filter(|part| !part.trim().is_empty()).flat_map(spellings).collect();
        let finder =
            || AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&forms).ok();
        Self { secrets: if forms.is_empty() { None } else { finder() }, forms, ..Self::default() }
    }

    pub fn has_secrets(&self) -> bool {
        self.secrets.is_some()
    }

    /// Gives `receive` what `raw` makes ready: whole lines, or a part of a very long one.
    pub fn take(&mut self, raw: &[u8], mut receive: impl FnMut(&[u8])) {
        let (mut whole, rest) = raw.split_at(memrchr(b'\n', raw).map_or(0, |end| end + 1));
        let mut held = std::mem::take(&mut self.held);
        if let Some(end) = memchr(b'\n', whole).filter(|_| !held.is_empty()) {
            held.extend_from_slice(&whole[..=end]);
            receive(self.clean(&held));
            held.clear();
            whole = &whole[end + 1..];
        }
        if !whole.is_empty() {
            receive(self.clean(whole));
        }
        held.extend_from_slice(rest);
        if held.len() > MAX_HELD {
            // A progress bar that never ends its line comes to little once it is cleaned.
            let returns = held.ends_with(b"\r");
            let reserve = self.secrets.as_ref().map_or(0, AhoCorasick::max_pattern_len);
            let mut text = self.clean(&held);
            if text.len() > MAX_HELD / 2 + reserve {
                // The end may be the start of a password.
                let (ready, kept) = text.split_at(text.len() - reserve);
                receive(ready);
                text = kept;
            }
            held = [text, if returns { b"\r" } else { b"" }].concat();
        }
        self.held = held;
    }

    /// At the end of the output, gives `receive` a last line that has no line feed.
    pub fn finish(&mut self, receive: impl FnOnce(&[u8])) {
        let held = std::mem::take(&mut self.held);
        match self.clean(&held) {
            [] => {}
            text => receive(text),
        }
    }

    /// The line that is still being written, such as a prompt, if it is short. An end that could be
    /// the start of a password is left off.
    pub fn unfinished(&mut self) -> Vec<u8> {
        let held = std::mem::take(&mut self.held);
        let mut text = self.clean(&held).to_vec();
        self.held = held;
        let could_start_secret = |start: &usize| {
            self.forms.iter().any(|form| form.as_bytes().starts_with(&text[*start..]))
        };
        if text.len() > MAX_UNFINISHED {
            return Vec::new();
        }
        text.truncate((0..text.len()).find(could_start_secret).unwrap_or(text.len()));
        text
    }

    pub fn is_mid_line(&self) -> bool {
        !self.held.is_empty()
    }

    /// `text` without its passwords.
    pub fn mask(&self, text: &str) -> String {
        let Some(secrets) = &self.secrets else { return text.to_owned() };
        secrets.replace_all(text, &vec![MASK; secrets.patterns_len()])
    }

    fn clean<'a>(&'a mut self, raw: &'a [u8]) -> &'a [u8] {
        if self.secrets.is_none() && memchr3(ESCAPE, b'\r', BACKSPACE, raw).is_none() {
            return raw;
        }
        self.cleaned.clear();
        strip(raw, &mut self.cleaned);
        if let Some(secrets) = &self.secrets {
            // A reader never sees these, so a password with them between its letters would show.
            self.cleaned.retain(|byte| !byte.is_ascii_control() || matches!(byte, b'\n' | b'\t'));
            self.cleaned =
                secrets.replace_all_bytes(&self.cleaned, &vec![MASK; secrets.patterns_len()]);
        }
        &self.cleaned
    }
}

/// A password as it stands, and as a shell's trace, JSON, Python's `repr` and a URL would print it.
fn spellings(secret: &str) -> [String; 6] {
    let doubled = secret.replace('\\', r"\\");
    let encoded = percent_encoding::utf8_percent_encode(secret, URL_RESERVED).to_string();
    [
        secret.into(),
        secret.replace('\'', r"'\''"),
        doubled.replace('"', "\\\""),
        doubled.replace('\'', r"\'"),
        doubled,
        encoded,
    ]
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
