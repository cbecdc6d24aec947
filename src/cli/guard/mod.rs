//! `taskrig guard`.

mod render;

use std::process::ExitCode;
use std::sync::Arc;

use serde_json::json;

use super::output::{Output, warn};
use super::{progress, run::to_the_end};
use crate::app::App;
use crate::app::guard::Scrutiny;
use crate::error::{Exit, Front, Result};
use crate::guard::SESSION_NOT_FOUND;
use crate::guard::input::{ResetMode, ResetSession};
use crate::guard::report::Case;
use crate::guard::verdict::Verdict;
use crate::tracker::Name;
use crate::tracker::names::Ref;

const NOW: Scrutiny = Scrutiny::Now { strict: true };

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show agents' goals and their proof, and verify that work is done
    Guard {
        #[command(subcommand)]
        verb: Verb,
    },
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Verb {
    /// List the sessions, or show how one stands
    Status {
        #[arg(value_name = "SESSION|TASK")]
        target: Option<String>,
    },
    /// Print the done report, as Markdown for a pull request
    Report {
        /// [default: the newest session]
        #[arg(value_name = "SESSION|TASK")]
        target: Option<String>,
    },
    /// Exit with 0 if the work is ready, and otherwise with 5
    Verify {
        /// [default: every doneCheck, and every open session of this checkout]
        #[arg(value_name = "SESSION|TASK")]
        target: Option<String>,
        /// First run the checks that don't hold
        #[arg(long)]
        run: bool,
    },
    /// Archive a session, even one that gates a task
    Reset {
        session: String,
        /// Erase it instead
        #[arg(long)]
        delete: bool,
    },
}

enum Target {
    Session(String),
    Task(Name),
}

impl Target {
    fn read(text: String) -> Self {
        Ref(text.clone()).task().map_or(Self::Session(text), Self::Task)
    }

    fn cases(self, app: &App, scrutiny: Scrutiny) -> Result<Vec<Case>> {
        let ids = match self {
            Self::Session(id) => vec![id],
            Self::Task(name) => app.sessions_of(name)?,
        };
        ids.iter().map(|id| app.case(id, scrutiny)).collect()
    }
}

pub fn run(Command::Guard { verb }: Command, app: App, output: &Output) -> Result<ExitCode> {
    match verb {
        Verb::Status { target: None } => {
            let (sessions, _) = app.sessions(0, usize::MAX)?;
            output.result(&json!({"sessions": sessions}), || render::sessions(&sessions));
        }
        Verb::Status { target: Some(target) } => {
            let target = Target::read(target);
            let is_one = matches!(target, Target::Session(_));
            let cases = target.cases(&app, NOW)?;
            let mut ledgers: Vec<_> = cases.iter().map(Case::ledger).collect();
            let value = if is_one { ledgers.remove(0) } else { json!({"sessions": ledgers}) };
            output.result(&value, || cases.iter().map(render::case).collect::<Vec<_>>().join("\n"));
        }
        Verb::Report { target } => {
            let target = target.map_or_else(|| newest(&app), |text| Ok(Target::read(text)))?;
            let cases = target.cases(&app, Scrutiny::Report)?;
            let report = cases.iter().map(Case::report).collect::<Vec<_>>().join("\n");
            let ready = cases.iter().all(|case| case.verdict.ready);
            output.result(&json!({"ready": ready, "report": report}), || report.clone());
        }
        Verb::Verify { target, run } => {
            return verify(&Arc::new(app), target.map(Target::read), run, output);
        }
        Verb::Reset { session, delete } => {
            let mode = if delete { ResetMode::Delete } else { ResetMode::Archive };
            let reset = app.reset_session(&ResetSession { session_id: session.clone(), mode })?;
            output.result(&reset, || {
                reset.notes.warnings.iter().for_each(|warning| warn(warning));
                format!("{} {session}", if delete { "Deleted" } else { "Archived" })
            });
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn newest(app: &App) -> Result<Target> {
    let (sessions, _) = app.sessions(0, 1)?;
    let id = sessions.first().and_then(|session| session["sessionId"].as_str());
    id.map(|id| Target::Session(id.into())).ok_or_else(|| {
        SESSION_NOT_FOUND
            .error("There is no session")
            .hint("An agent opens one with taskguard_define_goal.")
    })
}

fn verify(app: &Arc<App>, target: Option<Target>, run: bool, output: &Output) -> Result<ExitCode> {
    let judge = || -> Result<(Verdict, Option<Name>)> {
        match &target {
            None => Ok((app.verify_all()?, None)),
            Some(Target::Task(name)) => Ok((app.verify_task(*name)?, Some(*name))),
            Some(Target::Session(id)) => app.case(id, NOW).map(|case| (case.verdict, case.task)),
        }
    };
    let (mut verdict, task) = judge()?;
    if run && !verdict.ready {
        let mut refusals = Vec::new();
        for plan in app.plans_to_settle(&verdict, task)? {
            let ran = plan.and_then(|plan| {
                to_the_end(app, plan, output, |run, report| match output.json {
                    true => refusals.extend(report.warnings.iter().cloned()),
                    false => progress::conclude(run, report),
                })
            });
            refusals.extend(ran.err().map(|error| error.reason(Front::Cli)));
        }
        verdict = judge()?.0;
        verdict.warnings.append(&mut refusals);
    }
    output.result(&verdict, || render::verdict(&verdict));
    Ok(if verdict.ready { ExitCode::SUCCESS } else { ExitCode::from(Exit::Refused as u8) })
}
