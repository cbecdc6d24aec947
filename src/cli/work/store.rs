//! The commands about a whole store: `export`, `import` and `doctor`.

use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::args::{self, Format, OneScope, Printer};
use crate::app::App;
use crate::app::work::doctor::Health;
use crate::app::work::transfer::Counts;
use crate::cli::output::{self, BAD, GOOD, Output, WARN, paint};
use crate::error::Result;
use crate::store::Span;
use crate::text::one_line;
use crate::tracker::words::Scopes;

#[derive(clap::Args)]
#[command(mut_args = args::free_short_flags)]
pub struct Export {
    /// Write to this file, not to stdout
    #[arg(long, short = 'o', value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    scope: OneScope,
}

#[derive(clap::Args)]
pub struct Import {
    /// The export (`-` reads stdin)
    file: PathBuf,
    #[command(flatten)]
    scope: OneScope,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct Doctor {
    /// Report claims older than this
    #[arg(long, short = 'i', value_name = "DURATION", num_args = 0..=1, default_value = "4h", default_missing_value = "4h")]
    stale: String,
    /// Make the tables anew from the event log
    #[arg(long)]
    rebuild: bool,
    /// local, global or all
    #[arg(long, short = 's', default_value = "all")]
    scope: String,
    #[command(flatten)]
    format: Format,
}

fn counts(Counts { tasks, facts, events }: &Counts) -> String {
    let some =
        |count: &usize, noun| format!("{count} {noun}{}", if *count == 1 { "" } else { "s" });
    [some(tasks, "task"), some(facts, "fact"), some(events, "event")].join(", ")
}

pub fn export(args: Export, app: &App, output: &Output) -> Result<ExitCode> {
    let Some(path) = args.output.filter(|path| path != Path::new("-")) else {
        let exported =
            app.export(args.scope.get(), &mut BufWriter::new(std::io::stdout().lock()))?;
        exported.notes.warnings.iter().for_each(|warning| output::warn(warning));
        return Ok(ExitCode::SUCCESS);
    };
    let exported = app.export_to(args.scope.get(), &path)?;
    Printer::new(output)
        .print(&exported, &exported.notes, || format!("Exported {}.", counts(&exported.value)))
}

pub fn import(args: Import, app: &App, output: &Output) -> Result<ExitCode> {
    args.format.apply(output, |printer| {
        let imported = app.import(args.scope.get(), &args::file(&args.file)?);
        let imported = imported
            .map_err(|error| error.at(format_args!("Cannot import {}", args.file.display())))?;
        printer
            .print(&imported, &imported.notes, || format!("Imported {}.", counts(&imported.value)))
    })
}

pub fn doctor(args: Doctor, app: &App, output: &Output) -> Result<ExitCode> {
    args.format.apply(output, |printer| {
        let found =
            app.doctor(Scopes::parse(&args.scope)?, Span::parse(&args.stale)?, args.rebuild)?;
        let stores = || found.value.local.iter().chain(&found.value.global);
        let is_sound = !stores().flat_map(|store| &store.findings).any(|one| one.is_problem);
        printer.print(&found, &found.notes, || {
            let verdict = if is_sound { paint(GOOD, "No problems.") } else { String::new() };
            stores().map(health).chain([verdict]).collect()
        })?;
        Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    })
}

fn health(Health { db_path, tasks, facts, events, findings, .. }: &Health) -> String {
    let sizes = counts(&Counts { tasks: tasks.total, facts: facts.total, events: *events });
    let lines = findings.iter().map(|finding| {
        let (style, word) = if finding.is_problem { (BAD, "problem:") } else { (WARN, "notice:") };
        format!("{} {}\n", paint(style, word), one_line(&finding.message))
    });
    [format!("{}: {sizes}\n", one_line(db_path))].into_iter().chain(lines).collect()
}
