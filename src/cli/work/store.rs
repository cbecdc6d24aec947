//! The commands about a whole store: `export`, `import` and `doctor`.

use std::fmt::Write;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::args::{self, Format, OneScope, Printer};
use crate::app::App;
use crate::app::work::transfer::Counts;
use crate::cli::output::{self, BAD, GOOD, Output, WARN, paint};
use crate::error::Result;
use crate::store::Span;
use crate::text::one_line;

#[derive(clap::Args)]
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
}

#[derive(clap::Args)]
pub struct Doctor {
    /// Report claims older than this
    #[arg(long, value_name = "DURATION", num_args = 0..=1, default_value = "4h", default_missing_value = "4h")]
    stale: String,
    /// Make the tables anew from the event log
    #[arg(long)]
    rebuild: bool,
    #[command(flatten)]
    scope: OneScope,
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
    let imported = app.import(args.scope.get(), &args::file(&args.file)?);
    let imported = imported
        .map_err(|error| error.at(format_args!("Cannot import {}", args.file.display())))?;
    Printer::new(output)
        .print(&imported, &imported.notes, || format!("Imported {}.", counts(&imported.value)))
}

pub fn doctor(args: Doctor, app: &App, output: &Output) -> Result<ExitCode> {
    args.format.apply(output, |printer| {
        let found = app.doctor(args.scope.get(), Span::parse(&args.stale)?, args.rebuild)?;
        let health = &found.value;
        printer.print(&found, &found.notes, || {
            let mut text = format!("{}: {}\n", one_line(&health.database), counts(&health.counts));
            for (style, word, findings) in
                [(BAD, "problem:", &health.problems), (WARN, "notice:", &health.notices)]
            {
                for finding in findings {
                    let _ = writeln!(text, "{} {}", paint(style, word), one_line(&finding.message));
                }
            }
            if health.problems.is_empty() { text + &paint(GOOD, "No problems.") } else { text }
        })?;
        Ok(if health.problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    })
}
