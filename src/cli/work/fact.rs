//! `taskrig fact`.

use std::process::ExitCode;

use super::args::{List, Printer, span, text, text_if};
use super::render;
use crate::app::App;
use crate::app::work::Noted;
use crate::error::Result;
use crate::store::Scope;
use crate::tracker::names::Ref;
use crate::tracker::query::FactFilter;
use crate::tracker::view::{FactDetails, FactView};
use crate::tracker::{FactStatus, Name};

#[rustfmt::skip]
const FIELDS: &[&str] = &[
    "id", "claim", "status", "verified_at", "verified_by", "proof", "created_at", "updated_at", "scope",
];

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Record a fact (`-` reads stdin)
    Add {
        /// What is true
        claim: String,
        /// How it was checked, which makes it verified
        #[arg(long, short = 'p', allow_hyphen_values = true)]
        proof: Option<String>,
        /// Add it to the global store
        #[arg(long, short = 'g')]
        global: bool,
    },
    /// List facts, the newest first
    #[command(visible_alias = "ls")]
    List(Filters),
    /// Find facts that have all these words
    Search(Search),
    /// Show facts with their history
    Show {
        /// Such as FACT-7, or just 7
        #[arg(required = true)]
        ids: Vec<Ref>,
    },
    /// Confirm a fact
    Verify {
        /// Such as FACT-7, or just 7
        id: Ref,
        /// How it was checked
        #[arg(long, short = 'p', allow_hyphen_values = true)]
        proof: String,
    },
    /// Mark a fact as in doubt
    Unverify {
        /// Such as FACT-7, or just 7
        id: Ref,
        /// Why it is in doubt
        #[arg(long, short = 'm')]
        note: Option<String>,
    },
    /// Correct a fact's text, which makes it unverified
    Revise {
        /// Such as FACT-7, or just 7
        id: Ref,
        /// The new text
        text: String,
    },
    /// Withdraw a fact that is false
    Retract {
        /// Such as FACT-7, or just 7
        id: Ref,
        /// Why it is false
        #[arg(long, short = 'r')]
        reason: Option<String>,
    },
    /// Erase a retracted fact for good
    Delete {
        /// Such as FACT-7, or just 7
        id: Ref,
    },
}

#[derive(clap::Args)]
#[command(mut_arg("stale", |stale| stale.short(None)))]
pub struct Search {
    /// Words, or parts of words, in any order
    text: String,
    /// Look in proofs too
    #[arg(long, short = 'i')]
    include_proof: bool,
    #[command(flatten)]
    filters: Filters,
}

#[derive(clap::Args)]
pub struct Filters {
    /// Retracted facts too
    #[arg(long, short = 'a')]
    all: bool,
    /// unverified, verified or retracted
    #[arg(long, short = 'S')]
    status: Option<String>,
    /// The facts that this actor verified
    #[arg(long, short = 'v', value_name = "ACTOR")]
    verified_by: Option<String>,
    /// Verified longer ago than this [default: 4h]
    #[arg(long, short = 'i', value_name = "DURATION", num_args = 0..=1, default_missing_value = "4h")]
    stale: Option<String>,
    /// Changed within this time
    #[arg(long, short = 'd', value_name = "DURATION")]
    since: Option<String>,
    #[command(flatten)]
    list: List,
}

#[derive(serde::Serialize)]
struct Shown {
    #[serde(flatten)]
    details: FactDetails,
    referenced: Vec<Name>,
}

pub fn run(command: Command, app: &App, printer: &Printer) -> Result<ExitCode> {
    let rows = |facts: &[FactView]| render::facts(facts, printer.wide);
    let list = |flags: Filters, text, in_proof| {
        let filter = FactFilter {
            retracted_too: flags.all,
            status: FactStatus::parse_if(&flags.status)?,
            verified_by: flags.verified_by,
            stale: span(&flags.stale)?,
            since: span(&flags.since)?,
            text,
            in_proof,
        };
        printer.list(
            app.find_facts(&filter, &flags.list.paging(printer))?,
            &flags.list,
            FIELDS,
            rows,
        )
    };
    let changed = match command {
        Command::List(filters) => return list(filters, None, false),
        Command::Search(Search { text, include_proof, filters }) => {
            return list(filters, Some(text), include_proof);
        }
        Command::Show { ids } => {
            let show = |id| {
                let shown = app.show_fact(id)?;
                let FactView { id, claim, proof, .. } = &shown.value.fact;
                let referenced = app.referenced(*id, [claim].into_iter().chain(proof))?;
                Ok(shown.map(|details| Shown { details, referenced }))
            };
            return printer.records(Noted::gather(ids.iter().map(show))?, |all| {
                let texts: Vec<_> =
                    all.iter().map(|one| render::fact_details(&one.details)).collect();
                texts.join("\n")
            });
        }
        Command::Add { claim, proof, global } => {
            app.add_fact(text(claim)?, text_if(proof)?, Scope::global_if(global), &None)
        }
        Command::Verify { id, proof } => app.verify_fact(&id, text(proof)?, &None),
        Command::Unverify { id, note } => app.unverify_fact(&id, text_if(note)?, &None),
        Command::Revise { id, text: claim } => app.revise_fact(&id, text(claim)?, &None),
        Command::Retract { id, reason } => app.retract_fact(&id, text_if(reason)?, &None),
        Command::Delete { id } => app.delete_fact(&id),
    };
    printer.records(changed?.map(|fact| vec![fact]), rows)
}
