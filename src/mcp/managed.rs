//! The managed server: every tool call goes through the gateway.

use rmcp::model::{CallToolResult, ContentBlock, ServerCapabilities, Tool};

use super::tools;
use super::{Server, Who};
use crate::gateway::{Call, Gateway, Reply};

pub struct Managed {
    gateway: Gateway,
}

impl Managed {
    pub fn new(gateway: Gateway) -> Self {
        let server = Self { gateway };
        if server.tools(None).is_empty() {
            tracing::warn!("the policy permits no tool: allow `invoke_tool` for `run_sql`");
        }
        server
    }
}

impl Server for Managed {
    fn capabilities(&self) -> ServerCapabilities {
        ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build()
    }

    fn tools(&self, _: Who<'_>) -> Vec<Tool> {
        tools::listed(&self.gateway)
    }

    fn call(&self, _: Who<'_>, call: &Call) -> CallToolResult {
        tool_result(tools::call(&self.gateway, call))
    }

    fn reload(&self) -> Result<(), String> {
        self.gateway.reload().map_err(|error| error.to_string())
    }
}

pub(super) fn tool_result(reply: Reply) -> CallToolResult {
    let result = if reply.is_error() { CallToolResult::error } else { CallToolResult::success };
    result(vec![ContentBlock::text(reply.into_json())])
}
