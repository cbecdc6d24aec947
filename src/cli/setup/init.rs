//! `taskrig init`.

use std::path::Path;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;
use serde_json::json;

use super::tool_count::ToolCount;
use crate::app::Options;
use crate::cli::output::{BOLD, DIM, GOOD, Output, PLAIN, note, paint, say, table, warn};
use crate::error::{Front, Result, USAGE};
use crate::mcp::builtin::Toolset;
use crate::project::TASKS_JSON;
use crate::setup::{self, CLIENTS, Client, Offer, Outcome, Proposal, Registration};
use crate::text::printable;

#[derive(clap::Args)]
pub struct Args {
    /// The client to register with; repeat it for several [default: choose from a list]
    #[arg(long, short, value_name = "NAME", value_delimiter = ',', value_parser = client_parser())]
    client: Vec<&'static Client>,
    /// Only show the entry, and write nothing
    #[arg(long)]
    print: bool,
    /// Ask nothing: take the clients that the project shows signs of, and the proposed tasks.json
    #[arg(long, short)]
    yes: bool,
    /// Replace an entry named taskrig, instead of keeping what was added to it
    #[arg(long)]
    force: bool,
    /// Propose no tasks.json
    #[arg(long)]
    no_tasks: bool,
    /// Have the server offer only these built-in tools
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    toolsets: Vec<Toolset>,
    /// Have the server offer every task as a tool
    #[arg(long)]
    all_tasks: bool,
}

fn client_parser() -> impl TypedValueParser<Value = &'static Client> {
    let ids = PossibleValuesParser::new(CLIENTS.iter().map(|client| client.id));
    ids.try_map(|id| Client::named(&id).ok_or("it is no client"))
}

#[derive(Serialize)]
struct Registered {
    client: &'static str,
    file: String,
    status: Outcome,
    #[serde(flatten)]
    tools: Option<ToolCount>,
    next: &'static str,
}

pub fn run(args: Args, options: Options, output: &Output) -> Result<()> {
    let root = setup::root(options.find_project(Front::Cli)?)?;
    let toolsets = args.toolsets.iter().filter_map(Toolset::to_possible_value);
    let toolsets =
        toolsets.map(|value| value.get_name().to_owned()).reduce(|all, one| all + "," + &one);
    let offer = Offer { toolsets, all_tasks: args.all_tasks };
    let asks = super::can_ask(output) && !args.yes;
    let is_named = |client: &&Client| args.client.iter().any(|named| named.id == client.id);
    let in_use = Client::in_use(&root);
    let mut warnings = Vec::new();
    let mut propose =
        || if args.no_tasks { Ok(None) } else { Proposal::for_project(&root, &mut warnings) };

    let clients: Vec<_> = match args.client[..] {
        [_, ..] => CLIENTS.iter().filter(is_named).collect(),
        [] if asks => ask_for_clients(&root, &in_use)?,
        // The form that most clients read.
        [] if args.print && in_use.is_empty() => Vec::from_iter(Client::named("claude-code")),
        [] if args.yes || args.print => in_use,
        [] => {
            show_offer(&root, &in_use, propose()?.as_ref(), output);
            warnings.iter().for_each(|warning| warn(warning));
            return Ok(());
        }
    };
    if clients.is_empty() {
        let cause =
            if asks { "No client was chosen" } else { "The project shows no sign of a client" };
        return Err(USAGE.error(cause).hint(format!("Name one: --client {}", all_ids())));
    }
    if args.print {
        return print(&clients, &root, &offer, &options, output);
    }

    let mut proposal = propose()?;
    if let Some(proposed) = proposal.as_ref().filter(|proposal| asks && !proposal.tasks.is_empty())
    {
        note(describe("Proposed:", proposed));
        let agrees = super::agrees("Write it?")?;
        proposal = proposal.filter(|_| agrees);
    }
    let prepared =
        clients.iter().map(|client| Registration::prepare(client, &root, &offer, args.force));
    let registrations: Vec<_> =
        prepared.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    proposal.iter().try_for_each(|proposal| proposal.save().map(drop))?;

    let mut registered = Vec::new();
    for registration in &registrations {
        let (client, status) = (registration.client, registration.save()?);
        warnings.extend(registration.warnings.iter().cloned().chain(registration.obstacles(&root)));
        let tools = ToolCount::of(client, &registration.offer(), &root, &options, &mut warnings);
        let file = registration.name.clone();
        registered.push(Registered { client: client.id, file, status, tools, next: client.next });
    }

    let warnings = indexmap::IndexSet::<_>::from_iter(warnings);
    let result = json!({"root": root.to_string_lossy(), "clients": registered, "proposal": proposal, "warnings": Vec::from_iter(&warnings)});
    output.result(&result, || {
        let created = proposal.iter().map(|proposal| describe("Created", proposal) + "\n");
        let clients = registrations.iter().zip(&registered).map(|(r, done)| report(r.client, done));
        // The files are named from the root, which may be far above the working folder.
        let place = format!("Project: {}\n", printable(&root.to_string_lossy()));
        [place].into_iter().chain(created).chain(clients).collect()
    });
    warnings.iter().filter(|_| !output.json).for_each(|warning| warn(warning));
    Ok(())
}

fn all_ids() -> String {
    Vec::from_iter(CLIENTS.iter().map(|client| client.id)).join("|")
}

fn ask_for_clients(root: &Path, in_use: &[&Client]) -> Result<Vec<&'static Client>> {
    let items = CLIENTS.iter().map(|client| match client.sign_in(root) {
        Some(sign) => (
            format!("{} (found {sign})", client.title),
            in_use.iter().any(|used| used.id == client.id),
        ),
        None => (client.title.to_owned(), false),
    });
    let picked = super::pick("Which clients should get taskrig?", items)?;
    Ok(picked.into_iter().map(|index| &CLIENTS[index]).collect())
}

/// What would have been asked, where nobody can answer.
fn show_offer(root: &Path, in_use: &[&Client], proposal: Option<&Proposal>, output: &Output) {
    let found: Vec<_> =
        CLIENTS.iter().filter_map(|client| Some((client, client.sign_in(root)?))).collect();
    let offered: Vec<_> =
        found.iter().map(|(client, sign)| json!({"client": client.id, "sign": sign})).collect();
    output.result(&json!({"clients": [], "offered": offered, "proposal": proposal}), || {
        let proposed = proposal.filter(|proposal| !proposal.tasks.is_empty());
        let proposed = proposed.map(|proposal| describe("Proposed:", proposal) + "\n");
        let rows = found.iter().map(|(client, sign)| {
            let command = format!("taskrig init --client {}", client.id);
            vec![(BOLD, client.title.into()), (PLAIN, (*sign).into()), (PLAIN, command)]
        });
        let offer = if found.is_empty() {
            format!("Nothing was changed. Name a client: taskrig init --client {}", all_ids())
        } else {
            let titles = Vec::from_iter(in_use.iter().map(|client| client.title)).join(", ");
            table(&["CLIENT", "FOUND", "TO REGISTER"], rows)
                + &format!("\nNothing was changed. `taskrig init --yes` sets up {titles}.")
        };
        proposed.unwrap_or_default() + &offer
    });
}

/// Standard output holds only what belongs in the file.
fn print(
    clients: &[&Client],
    root: &Path,
    offer: &Offer,
    options: &Options,
    output: &Output,
) -> Result<()> {
    let mut printed = Vec::new();
    for client in clients {
        let (file, text) = Registration::example(client, root, offer)?;
        let mut warnings = Vec::new();
        let tools = ToolCount::of(client, offer, root, options, &mut warnings);
        if !output.json {
            note(format!("For {}:", paint(BOLD, &file)));
            say(printable(&text));
            note(tools.map(|tools| tools.describe(client)).unwrap_or_default());
            warnings.iter().for_each(|warning| warn(warning));
        }
        printed.push(json!({"client": client.id, "file": file, "text": text, "count": tools}));
    }
    output.result(&json!({ "clients": printed }), String::new);
    Ok(())
}

fn report(client: &Client, done: &Registered) -> String {
    let verb = match done.status {
        Outcome::Created => "Created",
        Outcome::Updated => "Updated",
        Outcome::Unchanged => "Already set up:",
    };
    let tools = done.tools.map(|tools| tools.describe(client)).unwrap_or_default();
    format!("{} {}\n{tools}  Next: {}\n", paint(GOOD, verb), paint(BOLD, &done.file), done.next)
}

fn describe(verb: &str, proposal: &Proposal) -> String {
    let head = format!("{} {}", paint(GOOD, verb), paint(BOLD, TASKS_JSON));
    if proposal.tasks.is_empty() {
        return format!("{head}, with no tasks yet");
    }
    let rows = proposal.tasks.iter().map(|task| {
        vec![
            (BOLD, task.label.clone()),
            task.tool.clone().map_or((DIM, "-".into()), |tool| (GOOD, tool)),
        ]
    });
    format!("{head}, from {}\n{}", proposal.sources.join(", "), table(&["LABEL", "TOOL"], rows))
}
