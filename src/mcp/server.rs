//! What a server is, on any transport: its project, the tools that it offers, and the news that
//! they changed.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::Tool;
use rmcp::{Peer, RoleServer};
use tokio::sync::{OnceCell, watch};

use super::builtin::{Builtin, Toolset};
use super::task_list::TaskTools;
use super::{guard, run_tools, work};
use crate::app::App;
use crate::error::Front;
use crate::mutex::lock;
use crate::project::Project;

/// How often the task files are compared with what was read. A call never depends on it: it
/// compares them itself.
const POLL: Duration = Duration::from_millis(300);
const ROOTS_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, clap::Args)]
pub struct ServerOptions {
    /// Offer every task as a tool, not only those with options.mcp
    #[arg(long, env = "TASKRIG_ALL_TASKS", value_parser = clap::builder::FalseyValueParser::new())]
    pub all_tasks: bool,
    /// The built-in tools to offer, beside the project's tasks
    #[arg(
        long,
        env = "TASKRIG_TOOLSETS",
        value_name = "LIST",
        value_delimiter = ',',
        default_value = "run,tracker,guard"
    )]
    pub toolsets: Vec<Toolset>,
    /// How long a call waits for its run before it answers "running"
    #[arg(long, env = "TASKRIG_WAIT", value_name = "SECONDS", default_value = "45", value_parser = seconds)]
    pub wait: Duration,
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or_else(|| "it must be a number of seconds, 0 or more".into())
}

impl ServerOptions {
    pub fn offers(&self, toolset: Toolset) -> bool {
        self.toolsets.contains(&toolset) || self.toolsets.contains(&Toolset::All)
    }
}

/// A project and the built-in tools for it.
pub(super) struct Offer {
    pub app: Arc<App>,
    pub builtins: Vec<Builtin>,
}

impl Offer {
    fn new(app: App, options: &ServerOptions) -> Arc<Self> {
        let mut builtins = Vec::new();
        if options.offers(Toolset::Tracker) || options.offers(Toolset::Edit) {
            builtins.extend(work::tools(&app));
        }
        if options.offers(Toolset::Guard) {
            builtins.extend(guard::tools(options.all_tasks));
        }
        builtins.retain(|builtin| options.offers(builtin.toolset));
        Arc::new(Self { app: Arc::new(app), builtins })
    }
}

/// Clones share everything.
#[derive(Clone)]
pub struct Server(Arc<Shared>);

struct Shared {
    options: ServerOptions,
    /// Replaced once, if a server with no project comes to have one.
    offer: Mutex<Arc<Offer>>,
    asked_for_roots: OnceCell<()>,
    task_tools: TaskTools,
}

impl Server {
    pub fn new(app: App, options: ServerOptions) -> Self {
        let (offer, task_tools) =
            (Mutex::new(Offer::new(app, &options)), TaskTools::new(options.all_tasks));
        Self(Arc::new(Shared { options, offer, asked_for_roots: OnceCell::new(), task_tools }))
    }

    pub(super) fn options(&self) -> &ServerOptions {
        &self.0.options
    }

    pub(super) fn offer(&self) -> Arc<Offer> {
        lock(&self.0.offer).clone()
    }

    /// Which project it serves, in a sentence.
    pub fn whereabouts(&self) -> String {
        match &self.offer().app.project {
            Some(project) => format!("Project: {}", project.root.display()),
            None => "No project was found, so this server is global-only: it runs no tasks, and only the global store can be used.".into(),
        }
    }

    /// Adds a line to the server's log. With no project there is none.
    pub fn log(&self, message: &str) {
        if let Ok(logs) = self.offer().app.logs() {
            logs.note(message);
        }
    }

    /// The project's tasks, then the built-in tools.
    pub fn tools(&self) -> Vec<Tool> {
        let offer = self.offer();
        let mut tools = self.0.task_tools.list(&offer.app);
        tools.extend(
            self.options().offers(Toolset::Run).then(run_tools::tools).into_iter().flatten(),
        );
        tools.extend(offer.builtins.iter().map(|builtin| builtin.tool().clone()));
        tools
    }

    pub(super) fn tool_changes(&self) -> watch::Receiver<()> {
        self.0.task_tools.changes()
    }

    /// Notices changes to the task files, and a project that appears. Never returns.
    pub async fn watch(&self) {
        loop {
            self.0.task_tools.refresh(&self.offer().app);
            tokio::time::sleep(POLL).await;
            let app = self.offer().app.clone();
            if app.project.is_none() {
                self.adopt(app.options.find_project(Front::Mcp).ok().flatten());
            }
        }
    }

    /// The last resort for finding a project. Only the first call asks; the others wait for it.
    pub(super) async fn ask_for_roots_once(&self, client: &Peer<RoleServer>) {
        self.0.asked_for_roots.get_or_init(|| self.ask_for_roots(client)).await;
    }

    #[expect(deprecated, reason = "clients of the revisions with a handshake still offer roots")]
    pub(super) async fn ask_for_roots(&self, client: &Peer<RoleServer>) {
        let has_roots = client.peer_info().is_some_and(|info| {
            info.protocol_version.has_initialize() && info.capabilities.roots.is_some()
        });
        if self.offer().app.project.is_some() || !has_roots {
            return;
        }
        if let Ok(Ok(answer)) = tokio::time::timeout(ROOTS_PATIENCE, client.list_roots()).await {
            self.adopt(
                answer.roots.iter().filter_map(|root| Project::find(&folder_at(&root.uri)?)).next(),
            );
        }
    }

    fn adopt(&self, project: Option<Project>) {
        let mut offer = lock(&self.0.offer);
        if project.is_some()
            && offer.app.project.is_none()
            && let Ok(app) = App::open(offer.app.options.clone(), Front::Mcp, project)
        {
            *offer = Offer::new(app, self.options());
        }
    }

    /// Ends every process that any run started.
    pub async fn shut_down(&self) {
        self.offer().app.runs.shut_down().await;
    }
}

fn folder_at(uri: &str) -> Option<std::path::PathBuf> {
    let path =
        percent_encoding::percent_decode_str(uri.strip_prefix("file://")?).decode_utf8().ok()?;
    let path = path.strip_prefix("localhost").unwrap_or(&path);
    // `/C:/src` is a path on Windows only without its slash.
    Some(path.strip_prefix('/').filter(|rest| rest.get(1..2) == Some(":")).unwrap_or(path).into())
}
