//! The list of the project's task tools as it was last made, and the news that it changed.

use std::sync::{Arc, Mutex, MutexGuard};

use rmcp::model::Tool;
use tokio::sync::watch;

use super::task_tools;
use crate::app::App;
use crate::mutex::lock;
use crate::tasks_json::Catalog;

pub struct TaskTools {
    all_tasks: bool,
    listed: Mutex<Option<Listed>>,
    changed: watch::Sender<()>,
}

struct Listed {
    /// `None` with no project.
    catalog: Option<Arc<Catalog>>,
    tools: Vec<Tool>,
}

impl TaskTools {
    pub fn new(all_tasks: bool) -> Self {
        Self { all_tasks, listed: Mutex::default(), changed: watch::Sender::new(()) }
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// Makes the list anew if the task files have changed.
    pub fn refresh(&self, app: &App) {
        drop(self.current(app, |_| false));
    }

    pub fn list(&self, app: &App) -> Vec<Tool> {
        // What a task lacked may be outside the task files, as a script in package.json is.
        let lacks_some = |listed: &Listed| {
            listed
                .catalog
                .as_ref()
                .is_some_and(|catalog| catalog.tools(self.all_tasks).count() > listed.tools.len())
        };
        self.current(app, lacks_some).iter().flat_map(|listed| listed.tools.clone()).collect()
    }

    fn current(
        &self,
        app: &App,
        is_doubtful: impl Fn(&Listed) -> bool,
    ) -> MutexGuard<'_, Option<Listed>> {
        let mut listed = lock(&self.listed);
        let catalog = app.catalog().ok();
        let is_same = |old: &Listed| {
            old.catalog.as_ref().map(Arc::as_ptr) == catalog.as_ref().map(Arc::as_ptr)
        };
        if listed.as_ref().is_some_and(|old| is_same(old) && !is_doubtful(old)) {
            return listed;
        }
        let tools = catalog
            .as_ref()
            .map(|catalog| task_tools::describe(app, catalog, self.all_tasks))
            .unwrap_or_default();
        if listed.as_ref().is_some_and(|old| old.tools != tools) {
            self.changed.send_replace(());
        }
        if let (Some(false), Some(catalog), Ok(logs)) =
            (listed.as_ref().map(is_same), &catalog, app.logs())
        {
            logs.note(&catalog.error().map_or_else(
                || "the task files were read again".into(),
                |error| error.to_string(),
            ));
        }
        *listed = Some(Listed { catalog, tools });
        listed
    }
}
