//! The managed server: every tool call goes through the gateway.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::Semaphore;

use super::tools::{self, TOOLS};
use crate::gateway::{Call, Gateway, Status};

/// Each call takes a thread. Later ones wait their turn, holding none.
const MAX_RUNNING_CALLS: u32 = 64;

#[derive(Clone)]
pub struct Managed {
    gateway: Arc<Gateway>,
    turns: Arc<Semaphore>,
}

impl Managed {
    pub fn new(gateway: Arc<Gateway>) -> Self {
        Self { gateway, turns: Arc::new(Semaphore::new(MAX_RUNNING_CALLS as usize)) }
    }

    /// The names of the tools that the policy lets the caller see.
    pub fn tool_names(&self) -> impl Iterator<Item = &'static str> {
        TOOLS.iter().map(|tool| tool.name).filter(|name| self.gateway.lists_tool(name))
    }

    /// Waits until every call made so far is recorded.
    pub async fn drain(&self) {
        drop(self.turns.acquire_many(MAX_RUNNING_CALLS).await);
    }
}

impl ServerHandler for Managed {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("wren", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let listed = TOOLS.iter().filter(|tool| self.gateway.lists_tool(tool.name));
        Ok(ListToolsResult::with_all_items(listed.map(|tool| tool.listing()).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = Call::new(request.name, request.arguments.unwrap_or_default());
        let cancel = call.cancel.clone();
        let gateway = Arc::clone(&self.gateway);
        let mut answering = std::pin::pin!(async {
            let _turn = self.turns.acquire().await;
            tokio::task::spawn_blocking(move || tools::call(&gateway, &call)).await
        });
        let reply = tokio::select! {
            biased;
            () = context.ct.cancelled() => {
                cancel.cancel();
                // Nobody wants the reply now, but the request still needs its record.
                answering.await
            }
            reply = &mut answering => reply,
        };
        let reply = reply.map_err(|_| ErrorData::internal_error("the call was lost", None))?;
        let result = match reply.status() {
            Status::Completed => CallToolResult::success,
            _ => CallToolResult::error,
        };
        Ok(result(vec![ContentBlock::text(reply.into_json())]).into())
    }
}
