//! The commands of git mode: `git init`, `sync` and `worktree remove`.

use std::process::ExitCode;

use super::args::Printer;
use crate::app::App;
use crate::app::work::Noted;
use crate::error::Result;
use crate::sync::Synced;
use crate::text::one_line;
use crate::tracker::names::Ref;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Git {
    /// Make the tasks folder a repository of its own, keeping the tasks that there are
    Init {
        /// The URL or path of a repository to share them through: an empty one, or a teammate's
        remote: Option<String>,
    },
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Worktree {
    /// Remove a task's worktree, unless it has uncommitted work. The branch stays
    Remove { id: Ref },
}

pub fn git(Git::Init { remote }: Git, app: &App, printer: &Printer) -> Result<ExitCode> {
    let synced = app.init_git_mode(remote.as_deref())?;
    let folder = app.places()?.tasks_dir;
    report(
        synced,
        &format!("Git mode is on in {}.\n", one_line(&folder.to_string_lossy())),
        printer,
    )
}

pub fn sync(app: &App, printer: &Printer) -> Result<ExitCode> {
    report(app.sync()?, "", printer)
}

fn report(synced: Noted<Synced>, first: &str, printer: &Printer) -> Result<ExitCode> {
    let Synced { remote, pulled, pushed } = &synced.value;
    printer.print(&synced, &synced.notes, || match remote {
        None => {
            format!("{first}Committed. There is no remote: add one with `taskrig git init REMOTE`.")
        }
        Some(remote) => {
            let pushed = if *pushed { "yes" } else { "nothing new" };
            format!(
                "{first}In step with {}. Records pulled: {pulled}. Pushed: {pushed}.",
                one_line(remote)
            )
        }
    })
}

pub fn worktree(
    Worktree::Remove { id }: Worktree,
    app: &App,
    printer: &Printer,
) -> Result<ExitCode> {
    let removed = app.remove_worktree(&id)?;
    printer.print(&removed, &removed.notes, || {
        format!("Removed {}. Its branch stays.", one_line(&removed.value.removed))
    })
}
