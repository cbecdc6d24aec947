//! Printing for people and for scripts. Colour is dropped where no terminal shows it, and a closed
//! pipe is no error.

use std::fmt::{Display, Write as _};
use std::io::Write;
use std::process::ExitCode;

use anstream::adapter::strip_str;
use anstream::stream::{AsLockedWrite, RawStream};
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use serde::Serialize;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::error::{Error, Front};
use crate::text::{one_line, printable};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints `value` with `--json`, and otherwise the text that `for_people` makes. That text must
    /// have passed what users wrote through [`printable`], [`paint`] or [`table`].
    pub fn result(&self, value: &impl Serialize, for_people: impl FnOnce() -> String) {
        if self.json {
            let mut stdout = std::io::BufWriter::new(std::io::stdout().lock());
            let _ = serde_json::to_writer(&mut stdout, value);
            let _ = writeln!(stdout).and_then(|()| stdout.flush());
        } else {
            say(for_people());
        }
    }

    pub fn fail(&self, error: &Error) -> ExitCode {
        if self.json {
            self.result(&error.to_json(Front::Cli), String::new);
        } else {
            note(format!("{} {}", paint(BAD, "error:"), printable(error.message())));
            if let Some(hint) = error.hint_for(Front::Cli) {
                note(format!("{} {}", paint(BOLD, "hint:"), printable(hint)));
            }
        }
        ExitCode::from(error.code().exit as u8)
    }
}

/// Writes `text` to stdout as whole lines.
pub fn say(text: impl AsRef<str>) {
    write_lines(std::io::stdout().lock(), text.as_ref());
}

/// Writes `text` to stderr as whole lines.
pub fn note(text: impl AsRef<str>) {
    write_lines(std::io::stderr().lock(), text.as_ref());
}

pub fn warn(text: &str) {
    note(format!("{} {}", paint(WARN, "warning:"), printable(text)));
}

fn write_lines(mut stream: impl RawStream + AsLockedWrite, text: &str) {
    let text = format!("{text}{}", if text.is_empty() || text.ends_with('\n') { "" } else { "\n" });
    let _ = match AutoStream::choice(&stream) {
        // The stream would strip the colours too, but with a write for each piece between them.
        ColorChoice::Never => stream.write_all(strip_str(&text).to_string().as_bytes()),
        choice => AutoStream::new(stream, choice).write_all(text.as_bytes()),
    };
}

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", one_line(&text.to_string()))
}

/// The terminal's width, if stdout is one.
pub fn width() -> Option<usize> {
    terminal_size::terminal_size_of(std::io::stdout())
        .map(|(width, _)| width.0.into())
        .filter(|width| *width > 0)
}

/// `text` on one line, in at most `columns` of a terminal.
pub fn clip(text: &str, columns: usize) -> String {
    let text = one_line(text);
    if text.width() <= columns {
        return text.into_owned();
    }
    let mut used = 1;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= columns
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// Aligned columns under a header. At a terminal the last column is cut to fit.
pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<(Style, String)>>) -> String {
    const WIDEST_PADDING: usize = 60;
    let header = header.iter().map(|title| (DIM, (*title).to_owned())).collect();
    let rows: Vec<Vec<_>> = std::iter::once(header).chain(rows).collect();
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in &rows {
        for (width, (_, text)) in widths.iter_mut().zip(row) {
            *width = one_line(text).width().clamp(*width, WIDEST_PADDING);
        }
    }
    let before_last: usize = widths.iter().rev().skip(1).map(|width| width + 2).sum();
    let room = width().map_or(usize::MAX, |width| width.saturating_sub(before_last).max(20));
    let mut text = String::new();
    for row in &rows {
        let Some(((last_style, last), others)) = row.split_last() else { continue };
        for ((style, cell), width) in others.iter().zip(&widths) {
            let padding = width.saturating_sub(one_line(cell).width()) + 2;
            let _ = write!(text, "{}{:padding$}", paint(*style, cell), "");
        }
        let _ = writeln!(text, "{}", paint(*last_style, clip(last, room)));
    }
    text
}
