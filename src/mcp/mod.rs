//! The Plug: Huddle's MCP server, over stdio. This is the only module that knows rmcp.

mod board_tools;
mod claim_tools;
mod dispatch;
mod lenient;
mod prompts;
mod schema;
mod screen_tools;
mod sharing_tools;
mod stdio;

use std::path::PathBuf;
use std::sync::Arc;

use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::model::{
    GetPromptRequestParams, GetPromptResponse, Implementation, ListPromptsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::ServerInitializeError;
use rmcp::{ErrorData, ServerHandler, ServiceExt as _, tool_handler};

use self::dispatch::{Dispatcher, ToolRequest};
use crate::error::{Error, Result};
use crate::git;
use crate::render::briefing;
use crate::room::maintenance;
use crate::settings::Environment;

struct Plug {
    tools: ToolRouter<Self>,
    dispatcher: Arc<Dispatcher>,
}

/// Serves one client until it closes standard input.
pub fn serve(cwd: PathBuf) -> Result<()> {
    // Tools are pre-approved, and run outside the agent's sandbox.
    git::forbid_repository_programs();
    maintenance::spawn(cwd.clone(), Environment::read());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let dispatcher = Arc::new(Dispatcher::new(cwd));
    let served = runtime.block_on(serve_stdio(Arc::clone(&dispatcher)));
    dispatcher.put_back_unsent();
    // Dropping it would wait for any call that is still running.
    runtime.shutdown_background();
    served
}

async fn serve_stdio(dispatcher: Arc<Dispatcher>) -> Result<()> {
    let watcher = Arc::clone(&dispatcher);
    // rmcp tells a running call nothing of the end of its input.
    let requests = stdio::input(move || watcher.close());
    let watcher = Arc::clone(&dispatcher);
    let replies =
        stdio::Output(move |bytes: &[u8], is_written| watcher.on_write(bytes, is_written));
    match (Plug { tools: tools(), dispatcher }).serve((requests, replies)).await {
        Ok(service) => service
            .waiting()
            .await
            .map(drop)
            .map_err(|error| Error::new("the Plug crashed").cause(error)),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(Error::new(format!("the MCP handshake failed: {error}"))
            .hint("`huddle mcp` is for agents to start; wire it in with `huddle connect`")),
    }
}

fn tools() -> ToolRouter<Plug> {
    let mut tools =
        Plug::claim_tools() + Plug::sharing_tools() + Plug::screen_tools() + Plug::board_tools();
    tools.map.values_mut().for_each(|route| schema::simplify(&mut route.attr));
    tools
}

#[cfg(test)]
pub fn tool_list() -> serde_json::Value {
    serde_json::to_value(tools().list_all()).unwrap()
}

#[tool_handler(router = self.tools)]
impl ServerHandler for Plug {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_prompts().enable_tools().build())
            .with_server_info(Implementation::new("huddle", env!("CARGO_PKG_VERSION")))
            .with_instructions(if Environment::read().is_of_worker() {
                briefing::WORKER_INSTRUCTIONS
            } else {
                briefing::INSTRUCTIONS
            })
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: ToolRequest,
    ) -> Result<ListPromptsResult, ErrorData> {
        prompts::list(&self.dispatcher.cwd)
    }

    async fn get_prompt(
        &self,
        asked: GetPromptRequestParams,
        _: ToolRequest,
    ) -> Result<GetPromptResponse, ErrorData> {
        prompts::get(&self.dispatcher.cwd, &asked).map(Into::into)
    }
}
