//! The `run` toolset, and waiting for a run on a client's behalf.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{CallToolResult, JsonObject, ProgressNotificationParam, Tool};
use rmcp::service::RequestContext;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::ServerOptions;
use super::builtin::{Effect, declared, describe, parse};
use crate::app::App;
use crate::error::{Front, INTERNAL, INVALID_ARGUMENT, Result};
use crate::run::{PageRequest, Patience, Run, read_page};
use crate::text::within;

const PROGRESS_EVERY: Duration = Duration::from_millis(750);
/// Most clients give up on a call at 60 s.
const LONGEST_WAIT: Duration = Duration::from_secs(50);
/// A watcher is asked how it stands, not waited for, unless the caller says so.
const WATCHER_WAIT: Duration = Duration::from_secs(3);
const LIST_BYTES: usize = 3800;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct StatusArgs {
    run_id: Option<String>,
    /// Most seconds to wait; 0 answers now
    wait: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct LogArgs {
    run_id: String,
    #[serde(flatten)]
    page: PageRequest,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct StopArgs {
    run_id: String,
}

static TOOLS: LazyLock<[Tool; 3]> = LazyLock::new(|| {
    [
        describe::<StatusArgs>(
            "run_status",
            Effect::Reads,
            "Wait for a run's result, or a watcher's latest problems. With no runId, list recent runs and unavailable tasks.",
        ),
        describe::<LogArgs>(
            "run_log",
            Effect::Reads,
            "Read or search a run's full output, by line.",
        ),
        describe::<StopArgs>("run_stop", Effect::Destroys, "End a run and all its processes."),
    ]
});

pub fn tools() -> Vec<Tool> {
    TOOLS.to_vec()
}

pub fn find(name: &str) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| tool.name == name)
}

pub async fn call(
    tool: &Tool,
    app: &Arc<App>,
    arguments: JsonObject,
    options: &ServerOptions,
    context: &RequestContext<RoleServer>,
) -> Result<CallToolResult> {
    let arguments = declared(tool, &[], arguments)?;
    match &*tool.name {
        "run_status" => status(app, parse(arguments)?, options, context).await,
        "run_log" => {
            let LogArgs { run_id, page } = parse(arguments)?;
            let path = app.log_of_run(&run_id)?;
            let page = tokio::task::spawn_blocking(move || read_page(&path, &page)).await;
            Ok(CallToolResult::structured(json!(page.map_err(|e| INTERNAL.error(e.to_string()))??)))
        }
        _ => {
            let run = app.find_run(&parse::<StopArgs>(arguments)?.run_id)?;
            run.stop().await;
            Ok(result(&run))
        }
    }
}

async fn status(
    app: &App,
    args: StatusArgs,
    options: &ServerOptions,
    context: &RequestContext<RoleServer>,
) -> Result<CallToolResult> {
    let Some(id) = args.run_id.filter(|id| !id.is_empty()) else {
        let runs = within(app.runs.runs().iter().map(|run| run.summary()).take(20), LIST_BYTES);
        let (unavailable, omitted) = app.unavailable_tasks(LIST_BYTES);
        let mut list = json!({"runs": runs, "unavailable": unavailable});
        if omitted > 0 {
            list["omitted"] = omitted.into();
        }
        return Ok(CallToolResult::structured(list));
    };
    let run = app.find_run(&id)?;
    let (patience, limit) = match args.wait {
        Some(seconds) if seconds < 0.0 => {
            return Err(INVALID_ARGUMENT.error("Argument `wait` must be 0 or more"));
        }
        Some(seconds) => {
            let asked = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
            (
                if run.has_ready_signal() { Patience::Idle } else { Patience::End },
                asked.min(options.wait.max(LONGEST_WAIT)),
            )
        }
        None if run.is_background() => (Patience::Idle, options.wait.min(WATCHER_WAIT)),
        None => (Patience::End, options.wait),
    };
    attend(&run, patience, limit, context).await;
    Ok(result(&run))
}

/// Waits for `run`, at most for `limit` or until the client cancels, and sends it progress.
pub async fn attend(
    run: &Run,
    patience: Patience,
    limit: Duration,
    context: &RequestContext<RoleServer>,
) {
    let progress = async {
        let Some(token) = context.meta.get_progress_token() else {
            return std::future::pending().await;
        };
        for tick in 1.. {
            tokio::time::sleep(PROGRESS_EVERY).await;
            let progress = ProgressNotificationParam::new(token.clone(), f64::from(tick))
                .with_message(run.progress());
            let _ = context.peer.notify_progress(progress).await;
        }
    };
    tokio::select! {
        _ = tokio::time::timeout(limit, run.wait(patience)) => {}
        () = context.ct.cancelled() => {}
        () = progress => {}
    }
}

pub fn result(run: &Run) -> CallToolResult {
    let report = run.report(Front::Mcp);
    if report.status.is_ok() {
        CallToolResult::structured(json!(report))
    } else {
        CallToolResult::structured_error(json!(report))
    }
}
