//! Whether a check's latest run says anything about the files as they are now, and if not, what to do.

use serde_json::json;

use super::fingerprint::{Digest, Files, Shelf, Snapshot};
use super::proof::{Arguments, Ending, FILES_NAMED, Proof};
use super::session::Binding;
use super::verdict::Reason::{Failed, NotRun, Stale};
use super::verdict::Shortfall;
use crate::error::{Front, Result};
use crate::text::shorten;

/// How to run a check.
pub struct Call<'a> {
    /// Empty if it is no tool.
    pub tool: &'a str,
    pub label: &'a str,
    pub arguments: &'a Arguments,
}

impl Binding {
    pub fn call(&self) -> Call<'_> {
        Call { tool: &self.tool, label: &self.label, arguments: &self.arguments }
    }
}

impl Call<'_> {
    pub fn name(&self) -> &str {
        if self.tool.is_empty() { self.label } else { self.tool }
    }

    /// The start of a sentence.
    pub fn phrase(&self, front: Front) -> String {
        if front == Front::Mcp && !self.tool.is_empty() {
            let pairs =
                self.arguments.iter().map(|(name, value)| format!("{name}={}", json!(value)));
            return format!("Call {}({})", self.tool, pairs.collect::<Vec<_>>().join(", "));
        }
        let quoted = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
        let inputs =
            self.arguments.iter().map(|(name, value)| format!(" --input {name}={}", quoted(value)));
        format!("Run `taskrig run {}{}`", quoted(self.name()), inputs.collect::<String>())
    }
}

/// What is known when a check is judged.
pub struct Inquiry<'a> {
    pub call: Call<'a>,
    pub front: Front,
    /// Of what the task would run now.
    pub definition: &'a Digest,
    pub latest: Option<&'a Proof>,
    pub ran_with_other_arguments: bool,
    /// Whether this process could wait for the latest run.
    pub is_running_here: bool,
    /// Whether it could read a run's log, which may be pruned or in another checkout.
    pub has_log: &'a dyn Fn(&str) -> bool,
}

impl Inquiry<'_> {
    /// `None` if the check holds. Only a run that passed makes it ask for the files.
    pub fn shortfall<'s>(
        &self,
        now: impl FnOnce() -> Result<(&'s Snapshot, &'s Shelf)>,
    ) -> Result<Option<Shortfall>> {
        let (name, call) = (shorten(self.call.name(), 100), self.call.phrase(self.front));
        let Some(proof) = self.latest else {
            let how = if self.ran_with_other_arguments { " with these arguments" } else { "" };
            let message = format!("{name} has not been run here{how}");
            return Ok(Some(Shortfall::new(NotRun, message, call + ".")));
        };
        let (id, again) = (&proof.run_id, format!("{call} again."));
        let mend = || match self.front {
            _ if !(self.has_log)(id) => format!("{call} again, and fix what it shows."),
            Front::Mcp => format!("Fix what run_log(runId=\"{id}\") shows. {again}"),
            Front::Cli => format!("Fix what `taskrig logs {id}` shows. {again}"),
        };
        let (reason, message, next) = match proof.status {
            Ending::Unfinished if self.is_running_here => {
                let next = format!("Call run_status(runId=\"{id}\") to wait for it.");
                (NotRun, format!("{name} is still running"), next)
            }
            Ending::Unfinished => {
                (NotRun, format!("The latest run of {name} is still going, or was cut off"), again)
            }
            Ending::Cancelled => (NotRun, format!("The latest run of {name} was cancelled"), again),
            Ending::TimedOut => (Failed, format!("{name} timed out"), mend()),
            Ending::Failed => {
                let code = proof.exit_code.map(|code| format!(" with exit code {code}"));
                (Failed, format!("{name} failed{}", code.unwrap_or_default()), mend())
            }
            Ending::Passed => {
                return Ok(self.staleness(proof, now)?.map(|(but, advice, files)| Shortfall {
                    files,
                    ..Shortfall::new(Stale, format!("{name} passed, but {but}"), again + advice)
                }));
            }
        };
        Ok(Some(Shortfall::new(reason, message, next)))
    }

    /// Why a pass doesn't count, what to do beyond running it again, and the files that changed.
    fn staleness<'s>(
        &self,
        proof: &Proof,
        now: impl FnOnce() -> Result<(&'s Snapshot, &'s Shelf)>,
    ) -> Result<Option<(String, &'static str, Files)>> {
        let files = &proof.changed_meanwhile;
        if files.count() > 0 {
            let advice = " If it changes those files every time, first put them in .gitignore, \
                          and `git rm --cached` any that git tracks.";
            return Ok(Some((format!("{files} changed while it ran"), advice, files.clone())));
        }
        let (now, shelf) = now()?;
        let (but, files) = match &proof.fingerprint {
            None => ("the files could not be listed then".into(), Files::default()),
            Some(then) if *then != now.fingerprint => {
                let changes = shelf.find(then).map(|then| now.changes_since(&then));
                let files = Files::first(FILES_NAMED, changes.unwrap_or_default());
                let what = if files.count() == 0 { "files".into() } else { files.to_string() };
                (format!("then {what} changed"), files)
            }
            Some(_) if proof.definition != *self.definition => {
                ("then its definition changed".into(), Files::default())
            }
            Some(_) => return Ok(None),
        };
        Ok(Some((but, "", files)))
    }
}
