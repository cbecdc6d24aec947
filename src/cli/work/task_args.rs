//! The flags of `taskrig task`.

use std::path::PathBuf;

use super::args::{List, OneScope};
use crate::tracker::names::Ref;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Add a task, or many from a JSON file
    Add(Add),
    /// List tasks, the highest priority first
    #[command(visible_alias = "ls")]
    List(Filters),
    /// List the tasks that can be taken now
    Ready(Filters),
    /// List the tasks that you hold or were assigned
    Mine(List),
    /// Find tasks that have all these words
    Search(Search),
    /// Show the states side by side
    Board(Filters),
    /// Show tasks with their links and history
    Show {
        /// Such as TASK-7, or just 7
        #[arg(required = true)]
        ids: Vec<Ref>,
        /// Only history newer than this, such as 2d
        #[arg(long, short = 'd', value_name = "DURATION")]
        since: Option<String>,
        /// Leave the history out
        #[arg(long, short = 'n')]
        no_events: bool,
    },
    /// Show a task and all below it
    Tree {
        /// Such as TASK-7, or just 7
        id: Ref,
    },
    /// Change the fields or the state of tasks
    Update(Update),
    /// Claim and start the best ready task
    Next {
        /// Only a task with this label
        #[arg(long, short = 'l')]
        label: Option<String>,
        /// Only a child of this task
        #[arg(long, short = 'P', value_name = "ID")]
        parent: Option<Ref>,
        /// Only this category
        #[arg(long)]
        category: Option<String>,
        /// local, global or all [default: all]
        #[arg(long, short = 's')]
        scope: Option<String>,
    },
    /// Reserve tasks without starting them
    Claim(Claim),
    /// Hand tasks back
    Unclaim(Claim),
    /// Claim and start tasks
    Start(Move),
    /// Hand tasks over for review
    Review(Move),
    /// Mark tasks blocked; needs --comment
    Block(Move),
    /// Finish tasks, once their checks have passed
    Done {
        #[command(flatten)]
        tasks: Move,
        /// Finish even if the checks have not passed. The history records it
        #[arg(long = "override")]
        override_gate: bool,
    },
    /// Drop tasks that are not needed
    Cancel {
        #[command(flatten)]
        tasks: Move,
        /// Cancel all below them too
        #[arg(long, short = 'c')]
        cascade: bool,
    },
    /// Move tasks back to open
    Reopen(Move),
    /// Add a comment (`-` reads stdin)
    Comment {
        /// Such as TASK-7, or just 7
        id: Ref,
        /// The comment
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Add or remove labels
    Label {
        /// Such as TASK-7, or just 7
        #[arg(required = true)]
        ids: Vec<Ref>,
        /// Repeat it for several
        #[arg(long, short = 'a', value_name = "LABEL")]
        add: Vec<String>,
        /// Repeat it for several
        #[arg(long, short = 'r', value_name = "LABEL")]
        remove: Vec<String>,
    },
    /// Link two tasks
    Link(Link),
    /// Remove a link
    Unlink(Link),
    /// Suggest who should take tasks
    Assign {
        /// Such as TASK-7, or just 7
        #[arg(required = true)]
        ids: Vec<Ref>,
        /// The actor who should take them
        #[arg(long, short = 't', value_name = "ACTOR")]
        to: String,
    },
    /// Remove the assignment of tasks
    Unassign {
        /// Such as TASK-7, or just 7
        #[arg(required = true)]
        ids: Vec<Ref>,
    },
    /// Erase cancelled tasks and their history for good
    Purge {
        /// Such as TASK-7, or just 7
        #[arg(required = true)]
        ids: Vec<Ref>,
    },
    /// List the labels with their counts
    Labels(OneScope),
    /// List who holds how many tasks
    Claims {
        /// local, global or all
        #[arg(long, short = 's', default_value = "all")]
        scope: String,
    },
}

#[derive(clap::Args)]
#[group(id = "task_fields")]
pub struct Fields {
    /// What is to be done (`-` reads stdin)
    #[arg(long, short = 'd', allow_hyphen_values = true)]
    pub description: Option<String>,
    /// task, bug, feature, epic, chore or spike
    #[arg(long = "type", short = 't', value_name = "TYPE")]
    pub task_type: Option<String>,
    /// low, medium, high or critical
    #[arg(long, short = 'p')]
    pub priority: Option<String>,
    /// Repeat it for several
    #[arg(long = "label", short = 'l', value_name = "LABEL")]
    pub labels: Option<Vec<String>>,
    /// The task that it is part of, or `none`
    #[arg(long, short = 'P', value_name = "ID")]
    pub parent: Option<Ref>,
    /// The tasks that must finish first, or `none`
    #[arg(long, value_name = "ID,ID", value_delimiter = ',')]
    pub blocked_by: Option<Vec<Ref>>,
    /// Names the procedure to follow, such as simple or bugfix
    #[arg(long)]
    pub category: Option<String>,
}

#[derive(clap::Args)]
pub struct Add {
    /// One line that says what is to be done
    #[arg(required_unless_present = "from_file")]
    pub title: Option<String>,
    #[command(flatten)]
    pub fields: Fields,
    /// A repeat with the same key adds nothing
    #[arg(long)]
    pub key: Option<String>,
    /// Add it to the global store
    #[arg(long, short = 'g')]
    pub global: bool,
    /// A JSON array of tasks, added all or not at all (`-` reads stdin)
    #[arg(long, short = 'f', value_name = "FILE", conflicts_with_all = ["title", "task_fields", "key"])]
    pub from_file: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Update {
    #[command(flatten)]
    pub tasks: Move,
    /// One line that says what is to be done
    #[arg(long, short = 'T', allow_hyphen_values = true)]
    pub title: Option<String>,
    /// open, in_progress, blocked, review, done or cancelled
    #[arg(long, short = 'S')]
    pub state: Option<String>,
    #[command(flatten)]
    pub fields: Fields,
    /// How it is to be done (`-` reads stdin)
    #[arg(long, allow_hyphen_values = true)]
    pub design: Option<String>,
    /// A JSON object, which replaces the old one
    #[arg(long, value_name = "JSON")]
    pub meta: Option<String>,
    /// With --state cancelled: cancel all below them too
    #[arg(long, short = 'c')]
    pub cascade: bool,
    /// With --state done: finish even if the checks have not passed. The history records it
    #[arg(long = "override")]
    pub override_gate: bool,
}

#[derive(clap::Args)]
pub struct Claim {
    /// Such as TASK-7, or just 7
    #[arg(required = true)]
    pub ids: Vec<Ref>,
    /// Even if another actor holds the claim
    #[arg(long, short = 'f')]
    pub force: bool,
}

#[derive(clap::Args)]
pub struct Move {
    #[command(flatten)]
    pub claim: Claim,
    /// Say why (`-` reads stdin)
    #[arg(long, short = 'm', allow_hyphen_values = true)]
    pub comment: Option<String>,
}

#[derive(clap::Args)]
pub struct Link {
    /// The task that blocks, is the parent, and so on
    pub source: Ref,
    /// The task at the other end
    pub target: Ref,
    /// blocks, parent_of, duplicates, relates_to or discovered
    #[arg(long, short = 'r')]
    pub relation: String,
}

#[derive(clap::Args)]
#[command(mut_arg("stale", |stale| stale.short(None)))]
pub struct Search {
    /// Words, or parts of words, in any order
    pub text: String,
    /// Look in comments too
    #[arg(long, short = 'i')]
    pub include_comments: bool,
    #[command(flatten)]
    pub filters: Filters,
}

#[derive(clap::Args)]
pub struct Filters {
    /// Done and cancelled tasks too
    #[arg(long, short = 'a')]
    pub all: bool,
    /// `blocked` also finds open tasks that wait for another
    #[arg(long, short = 'S')]
    pub state: Option<String>,
    /// Only this type
    #[arg(long = "type", short = 't', value_name = "TYPE")]
    pub task_type: Option<String>,
    /// Only this priority
    #[arg(long, short = 'p')]
    pub priority: Option<String>,
    /// Repeat it to require several
    #[arg(long = "label", short = 'l', value_name = "LABEL")]
    pub labels: Vec<String>,
    /// Only this category
    #[arg(long)]
    pub category: Option<String>,
    /// The children of this task
    #[arg(long, short = 'P', value_name = "ID")]
    pub parent: Option<Ref>,
    /// The tasks that this one blocks
    #[arg(long, short = 'b', value_name = "ID")]
    pub blocks: Option<Ref>,
    /// The tasks that this one is blocked by
    #[arg(long, short = 'B', value_name = "ID")]
    pub blocked_by: Option<Ref>,
    /// The tasks related to this one
    #[arg(long, short = 'r', value_name = "ID")]
    pub relates_to: Option<Ref>,
    /// The tasks that this actor holds
    #[arg(long, short = 'c', value_name = "ACTOR")]
    pub claimed_by: Option<String>,
    /// The tasks that nobody holds
    #[arg(long, short = 'u')]
    pub unclaimed: bool,
    /// The tasks assigned to this actor
    #[arg(long, short = 'A', value_name = "ACTOR")]
    pub assigned_to: Option<String>,
    /// Claims older than this [default: 4h]
    #[arg(long, short = 'i', value_name = "DURATION", num_args = 0..=1, default_missing_value = "4h")]
    pub stale: Option<String>,
    /// Changed within this time
    #[arg(long, short = 'd', value_name = "DURATION")]
    pub since: Option<String>,
    #[command(flatten)]
    pub list: List,
}
