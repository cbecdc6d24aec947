//! Answers MCP requests, on any transport.

use std::sync::Arc;

use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::builtin::{Builtin, Toolset};
use super::{guard, work};
use crate::app::App;
use crate::error::{Error, Front, INTERNAL, Result};

#[derive(Clone, Debug, clap::Args)]
pub struct ServerOptions {
    /// The built-in tools to offer, beside the project's tasks
    #[arg(
        long,
        env = "TASKRIG_TOOLSETS",
        value_delimiter = ',',
        default_value = "run,tracker,guard"
    )]
    pub toolsets: Vec<Toolset>,
}

#[derive(Clone)]
pub struct Server {
    app: Arc<App>,
    builtins: Arc<Vec<Builtin>>,
}

impl Server {
    pub fn new(app: App, options: ServerOptions) -> Self {
        let offered =
            |set| options.toolsets.contains(&set) || options.toolsets.contains(&Toolset::All);
        let builtins = work::tools(&app)
            .into_iter()
            .chain(guard::tools(&app))
            .filter(|b| offered(b.toolset))
            .collect();
        Self { app: Arc::new(app), builtins: Arc::new(builtins) }
    }
}

fn protocol_error(error: Error) -> ErrorData {
    ErrorData::invalid_params(error.reason(Front::Mcp), Some(error.to_json(Front::Mcp)))
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let place = match &self.app.project {
            Some(p) => format!("Project: {}.", p.root.display()),
            None => "No project: global-only.".into(),
        };
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_prompts().build())
            .with_instructions(format!("{place}\n{}", work::INSTRUCTIONS))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.builtins.iter().map(|b| b.tool.clone()).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let index = self
            .builtins
            .iter()
            .position(|b| b.tool.name == request.name)
            .ok_or_else(|| ErrorData::invalid_params("Unknown tool", None))?;
        let this = self.clone();
        let result = tokio::task::spawn_blocking(move || {
            this.builtins[index].call(&this.app, request.arguments.unwrap_or_default())
        })
        .await;
        Ok(match result.unwrap_or_else(|e| Err(INTERNAL.error(e.to_string()))) {
            Ok(value) => CallToolResult::structured(value),
            Err(error) => CallToolResult::structured_error(error.to_json(Front::Mcp)),
        }
        .into())
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        work::prompts(&self.app).map(ListPromptsResult::with_all_items).map_err(protocol_error)
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let text = work::prompt(&self.app, &request.name, &request.arguments.unwrap_or_default())
            .map_err(protocol_error)?;
        let text = text.ok_or_else(|| ErrorData::invalid_params("Unknown prompt", None))?;
        Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]).into())
    }
}
