//! What the tracker's commands share: the choice of format, list flags, and text from stdin.

use std::io::Read;
use std::path::Path;
use std::process::ExitCode;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::app::work::lists::{Listed, Paging};
use crate::app::work::{Noted, Notes};
use crate::cli::output::{self, DIM, Output, PLAIN, paint};
use crate::error::{Error, Result, TOO_LARGE};
use crate::project;
use crate::store::{Scope, Span};
use crate::tracker::names::Ref;

crate::codes! {
    UNKNOWN_FIELD = "unknown_field", Invalid;
}

/// A table for people stops here unless told otherwise. JSON for scripts is whole.
const TABLE_ROWS: i64 = 50;
const MAX_INPUT_BYTES: u64 = 1 << 30;

/// Once a command of the tracker's is named, `-p`, `-a` and `-s` are its priority or proof, its `--all`
/// and its scope, so the global options keep only their long forms.
pub fn free_short_flags(flag: clap::Arg) -> clap::Arg {
    let is_in_the_way = flag.is_global_set() && matches!(flag.get_short(), Some('p' | 'a' | 's'));
    if is_in_the_way { flag.short(None) } else { flag }
}

#[derive(clap::Args)]
#[command(mut_args = free_short_flags)]
pub struct Format {
    /// `json` is --json, but with errors on stderr; `wide` adds columns to a table
    #[arg(long, short = 'o', global = true, value_name = "FORMAT", value_parser = ["table", "wide", "json"])]
    output: Option<String>,
}

impl Format {
    pub fn apply(
        self,
        output: &Output,
        run: impl FnOnce(&Printer) -> Result<ExitCode>,
    ) -> Result<ExitCode> {
        let is = |word| self.output.as_deref() == Some(word);
        let printer =
            Printer { output: Output { json: output.json || is("json") }, wide: is("wide") };
        run(&printer)
    }
}

pub struct Printer {
    output: Output,
    pub wide: bool,
}

impl Printer {
    pub fn new(output: &Output) -> Self {
        Self { output: Output { json: output.json }, wide: false }
    }

    pub fn is_json(&self) -> bool {
        self.output.json
    }

    pub fn print(
        &self,
        value: &impl Serialize,
        notes: &Notes,
        for_people: impl FnOnce() -> String,
    ) -> Result<ExitCode> {
        self.output.result(value, for_people);
        notes.warnings.iter().for_each(|warning| output::warn(warning));
        if !self.is_json() {
            notes
                .message
                .iter()
                .chain(&notes.next)
                .for_each(|line| output::say(crate::text::one_line(line)));
        }
        Ok(ExitCode::SUCCESS)
    }

    /// A JSON array. It has no place for the call's notes, so each record carries them.
    pub fn records<T: Serialize>(
        &self,
        records: Noted<Vec<T>>,
        table: impl FnOnce(&[T]) -> String,
    ) -> Result<ExitCode> {
        let notes = json!(records.notes);
        let with_notes = |record| {
            let mut record = json!(record);
            if let (Some(fields), Some(notes)) = (record.as_object_mut(), notes.as_object()) {
                fields.extend(notes.clone());
            }
            record
        };
        let json: Vec<_> =
            records.value.iter().filter(|_| self.is_json()).map(with_notes).collect();
        self.print(&json, &records.notes, || table(&records.value))
    }

    pub fn list<T: Serialize>(
        &self,
        listed: Noted<Listed<T>>,
        flags: &List,
        known_fields: &[&str],
        table: impl FnOnce(&[T]) -> String,
    ) -> Result<ExitCode> {
        let Listed { result, omitted } = &listed.value;
        if let Some(field) =
            flags.fields.iter().find(|field| !known_fields.contains(&field.as_str()))
        {
            let hint = format!("The fields are: {}.", known_fields.join(", "));
            let error = UNKNOWN_FIELD.error(format!("There is no field `{field}`")).hint(hint);
            return Err(error.with("field", field).with("valid_fields", known_fields));
        }
        let exit = if flags.fields.is_empty() {
            self.print(result, &listed.notes, || table(result))
        } else {
            let pick = |row| {
                let mut row = json!(row);
                flags
                    .fields
                    .iter()
                    .map(|name| (name.clone(), row[name].take()))
                    .collect::<Map<_, _>>()
            };
            let rows: Vec<_> = result.iter().map(pick).collect();
            let header: Vec<_> = flags.fields.iter().map(String::as_str).collect();
            let cells = |row: &Map<_, _>| row.values().map(|value| (PLAIN, cell(value))).collect();
            self.print(&rows, &listed.notes, || output::table(&header, rows.iter().map(cells)))
        };
        if *omitted > 0 {
            output::note(paint(
                DIM,
                format!("{omitted} more: raise --limit, or pass the last id as --after"),
            ));
        }
        exit
    }
}

pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

#[derive(clap::Args)]
pub struct List {
    /// local, global or all [default: all]
    #[arg(long, short = 's')]
    scope: Option<String>,
    /// The most rows to print [default: 50 in a table, all as JSON]
    #[arg(long, short = 'n', allow_negative_numbers = true)]
    pub limit: Option<i64>,
    /// Continue a list after this id
    #[arg(long, short = 'k', value_name = "ID")]
    after: Option<Ref>,
    /// Print only these fields
    #[arg(long, short = 'f', value_delimiter = ',', value_name = "A,B")]
    fields: Vec<String>,
}

impl List {
    pub fn paging(&self, printer: &Printer) -> Paging {
        let limit = self.limit.or((!printer.is_json()).then_some(TABLE_ROWS));
        Paging { scope: self.scope.clone(), limit, after: self.after.clone() }
    }
}

// Which one store a command is about. As a doc comment this would become the command's help.
#[derive(clap::Args)]
pub struct OneScope {
    /// The project's store or the global one
    #[arg(long, short = 's', default_value = "local", value_parser = ["local", "global"])]
    scope: String,
}

impl OneScope {
    pub fn get(&self) -> Scope {
        Scope::global_if(self.scope == "global")
    }
}

pub fn span(given: &Option<String>) -> Result<Option<Span>> {
    given.as_deref().map(Span::parse).transpose()
}

/// The text itself, or stdin for `-`.
pub fn text(given: String) -> Result<String> {
    if given != "-" {
        return Ok(given);
    }
    Ok(file(Path::new("-"))?.replace("\r\n", "\n").trim_end_matches('\n').to_owned())
}

pub fn text_if(given: Option<String>) -> Result<Option<String>> {
    given.map(text).transpose()
}

/// The content of the file, or of stdin for `-`.
pub fn file(path: &Path) -> Result<String> {
    if path != Path::new("-") {
        return project::read_text(path, MAX_INPUT_BYTES)?.ok_or_else(|| {
            crate::error::USAGE.error(format!("There is no file {}", path.display()))
        });
    }
    let mut bytes = Vec::new();
    let mut stdin = std::io::stdin().take(MAX_INPUT_BYTES);
    stdin.read_to_end(&mut bytes).map_err(|cause| Error::io("read", Path::new("stdin"), cause))?;
    if stdin.limit() == 0 {
        return Err(TOO_LARGE.error("The input is over the limit of 1 GiB"));
    }
    Ok(project::decode(&bytes).into_owned())
}
