//! What a matcher's patterns caught, to one problem.

use super::Problem;
use crate::pattern::Captures;
use crate::tasks_json::{Groups, Severity};
use crate::text::shorten;

const MAX_TEXT_BYTES: usize = 1000;

/// Of several lines, the first to give a field keeps it, and their messages are joined.
#[derive(Clone, Default)]
pub struct Fields {
    file: Option<String>,
    location: Option<String>,
    line: Option<String>,
    column: Option<String>,
    severity: Option<String>,
    code: Option<String>,
    message: Option<String>,
    /// Without a pattern for the line, or leave to do without, there is no problem.
    is_placed: bool,
}

impl Fields {
    pub fn fill(&mut self, groups: &Groups, captures: &Captures) {
        let caught = |group: Option<usize>| {
            Some(shorten(captures.get(group?)?.as_ref()?.trim(), MAX_TEXT_BYTES).into_owned())
        };
        let fields = [
            (&mut self.file, groups.file),
            (&mut self.location, groups.location),
            (&mut self.line, groups.line),
            (&mut self.column, groups.column),
            (&mut self.severity, groups.severity),
            (&mut self.code, groups.code),
        ];
        for (field, group) in fields {
            *field = field.take().or_else(|| caught(group));
        }
        self.message = [self.message.take(), caught(groups.message)]
            .into_iter()
            .flatten()
            .reduce(|a, b| format!("{a}\n{b}"));
        self.is_placed |= groups.whole_file || groups.line.or(groups.location).is_some();
    }

    /// Its `file` is still as it was printed.
    pub fn into_problem(self, default_severity: Severity) -> Option<Problem> {
        let given = |field: Option<String>| field.filter(|text| !text.is_empty());
        let (line, column) = match (given(self.location), given(self.line)) {
            (Some(location), _) => {
                let mut numbers = location.split(',').map(number);
                (numbers.next()?, numbers.next().unwrap_or(1))
            }
            (None, Some(line)) => (number(&line), self.column.as_deref().map_or(1, number)),
            (None, None) if self.is_placed => (1, 1),
            (None, None) => return None,
        };
        Some(Problem {
            file: given(self.file)?,
            line,
            column,
            severity: self
                .severity
                .as_deref()
                .and_then(Severity::parse)
                .unwrap_or(default_severity),
            message: given(self.message)?,
            code: given(self.code),
        })
    }
}

/// The digits that `text` starts with. None, or zero, is 1.
fn number(text: &str) -> u64 {
    let digits = text.trim_start().split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
    digits.parse().unwrap_or(1).max(1)
}
