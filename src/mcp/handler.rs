//! Answers MCP requests, in the revisions with a handshake and in the stateless one.

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, GetPromptRequestParams,
    GetPromptResponse, GetPromptResult, Implementation, JsonObject, ListPromptsResult,
    ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
    PromptMessage, ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, Role,
    ServerCapabilities, ServerConfig, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::builtin::Toolset;
use super::server::Offer;
use super::{Server, guard, run_tools, task_tools, work};
use crate::error::{Error, Exit, Front, INTERNAL, Result};
use crate::text::{closest, shorten};

type Context = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;
type Reply<T> = Result<T, ErrorData>;

const RUN_INSTRUCTIONS: &str = "The first tools run this project's own tasks. Prefer them to a shell: \
    they give each error with its file and line, in a short result. Follow a result's `next`.";

impl Server {
    /// `None` if there is no such tool.
    async fn call(
        &self,
        name: &str,
        arguments: JsonObject,
        context: &Context,
    ) -> Result<Option<CallToolResult>> {
        let (offer, options) = (self.offer(), self.options());
        if let Some(index) = offer.builtins.iter().position(|builtin| builtin.name == name) {
            let result = self
                .blocking(move |offer| offer.builtins[index].call(&offer.app, arguments))
                .await?;
            return Ok(Some(CallToolResult::structured(result)));
        }
        if let Some(tool) = run_tools::find(name).filter(|_| options.offers(Toolset::Run)) {
            return run_tools::call(tool, &offer.app, arguments, options, context).await.map(Some);
        }
        if offer.app.project.is_none() {
            return Ok(None);
        }
        task_tools::call(&offer.app, name, &arguments, options, context).await
    }

    /// For what may wait on the database, on git or on the disk.
    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Offer) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let offer = self.offer();
        tokio::task::spawn_blocking(move || work(&offer))
            .await
            .map_err(|e| INTERNAL.error(e.to_string()))?
    }

    fn unknown_tool(&self, name: &str) -> ErrorData {
        let tools = self.tools();
        let guess = closest(name, tools.iter().map(|tool| &*tool.name))
            .map(|guess| format!(" Did you mean {guess}?"));
        ErrorData::invalid_params(
            format!("There is no tool {}.{}", shorten(name, 100), guess.unwrap_or_default()),
            None,
        )
    }

    fn offered(&self) -> (bool, bool) {
        (self.options().offers(Toolset::Tracker), self.options().offers(Toolset::Guard))
    }
}

fn protocol_error(error: Error) -> ErrorData {
    let (message, data) = (error.reason(Front::Mcp), Some(error.to_json(Front::Mcp)));
    match error.code().exit {
        Exit::Internal | Exit::Environment => ErrorData::internal_error(message, data),
        _ => ErrorData::invalid_params(message, data),
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let (has_tracker, has_guard) = self.offered();
        let mut capabilities =
            ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build();
        capabilities.prompts = (has_tracker || has_guard).then(Default::default);
        capabilities.resources = has_guard.then(Default::default);
        let has_project = self.offer().app.project.is_some();
        let parts = [
            (has_project, RUN_INSTRUCTIONS),
            (has_tracker, work::INSTRUCTIONS),
            (has_guard, guard::INSTRUCTIONS),
        ];
        let instructions = parts
            .iter()
            .filter(|(applies, _)| *applies)
            .fold(self.whereabouts(), |all, (_, part)| all + "\n" + part);
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("taskrig", env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions)
    }

    async fn list_tools(&self, _: Page, context: Context) -> Reply<ListToolsResult> {
        self.ask_for_roots_once(&context.peer).await;
        Ok(ListToolsResult::with_all_items(self.tools()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Reply<CallToolResponse> {
        self.ask_for_roots_once(&context.peer).await;
        match self.call(&request.name, request.arguments.unwrap_or_default(), &context).await {
            Ok(Some(result)) => Ok(result.into()),
            Ok(None) => Err(self.unknown_tool(&request.name)),
            Err(error) => {
                self.log(&format!(
                    "{} was refused: {}",
                    shorten(&request.name, 100),
                    error.code().name
                ));
                Ok(CallToolResult::structured_error(error.to_json(Front::Mcp)).into())
            }
        }
    }

    /// Only a client with a handshake sends this, and only such a client is told unasked.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let mut changes = self.tool_changes();
        let client = context.peer;
        self.ask_for_roots_once(&client).await;
        tokio::spawn(async move {
            while changes.changed().await.is_ok() && client.notify_tool_list_changed().await.is_ok()
            {
            }
        });
    }

    async fn on_roots_list_changed(&self, context: NotificationContext<RoleServer>) {
        self.ask_for_roots(&context.peer).await;
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, context: SubscriptionContext) -> Reply<()> {
        let mut changes = self.tool_changes();
        loop {
            tokio::select! {
                () = context.cancelled() => return Ok(()),
                // The sink drops what this subscription did not ask for.
                _ = changes.changed() => drop(context.sink().notify_tool_list_changed().await),
            }
        }
    }

    async fn list_prompts(&self, _: Page, _: Context) -> Reply<ListPromptsResult> {
        let (has_tracker, has_guard) = self.offered();
        let prompts = self.blocking(move |offer| {
            let of_tracker = if has_tracker { work::prompts(&offer.app)? } else { Vec::new() };
            Ok([of_tracker, if has_guard { guard::prompts()? } else { Vec::new() }].concat())
        });
        prompts.await.map(ListPromptsResult::with_all_items).map_err(protocol_error)
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: Context,
    ) -> Reply<GetPromptResponse> {
        let (has_tracker, has_guard) = self.offered();
        let unknown = ErrorData::invalid_params(
            format!("There is no prompt {}", shorten(&request.name, 100)),
            None,
        );
        let text = self.blocking(move |offer| {
            let (name, arguments) = (&request.name, &request.arguments.unwrap_or_default());
            match if has_guard { guard::prompt(&offer.app, name, arguments)? } else { None } {
                None if has_tracker => work::prompt(&offer.app, name, arguments),
                text => Ok(text),
            }
        });
        let text = text.await.map_err(protocol_error)?.ok_or(unknown)?;
        Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]).into())
    }

    async fn list_resources(&self, _: Page, _: Context) -> Reply<ListResourcesResult> {
        Ok(ListResourcesResult::with_all_items(
            self.offered().1.then(guard::resources).unwrap_or_default(),
        ))
    }

    async fn list_resource_templates(
        &self,
        _: Page,
        _: Context,
    ) -> Reply<ListResourceTemplatesResult> {
        Ok(ListResourceTemplatesResult::with_all_items(
            self.offered().1.then(guard::resource_templates).unwrap_or_default(),
        ))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: Context,
    ) -> Reply<ReadResourceResponse> {
        let (_, has_guard) = self.offered();
        let uri = shorten(&request.uri, 500);
        let data = Some(serde_json::json!({ "uri": uri }));
        let unknown =
            ErrorData::resource_not_found(format!("There is no resource {uri}"), data.clone());
        let content = self.blocking(move |offer| {
            if has_guard { guard::resource(&offer.app, &request.uri) } else { Ok(None) }
        });
        match content.await {
            Ok(content) => Ok(ReadResourceResult::new(vec![content.ok_or(unknown)?]).into()),
            Err(error) if error.code().exit == Exit::NotFound => {
                Err(ErrorData::resource_not_found(error.reason(Front::Mcp), data))
            }
            Err(error) => Err(protocol_error(error)),
        }
    }
}
