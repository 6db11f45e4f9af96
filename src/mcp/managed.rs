//! The managed server: every tool call goes through the gateway.

use rmcp::ErrorData;
use rmcp::model::{
    CallToolResult, ContentBlock, Resource, ResourceContents, ServerCapabilities, Tool,
};
use serde::Deserialize;

use super::{Server, Who, sessions, tools};
use crate::gateway::{Call, Gateway, Refusal, Reply, Visit};
use crate::policy::Role;
use crate::session::{Done, Sessions, Turn, is_wrapped};

pub struct Managed {
    gateway: Gateway,
    sessions: Sessions<()>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RunSql {
    sql: String,
    limit: Option<usize>,
}

impl Managed {
    pub fn new(gateway: Gateway) -> Self {
        if gateway.version().is_sole_caller() && tools::listed(&gateway.version()).is_empty() {
            tracing::warn!("the policy permits no tool: allow `invoke_tool` for `run_sql`");
        }
        Self { gateway, sessions: Sessions::new(Role::Planner) }
    }
}

impl Server for Managed {
    fn capabilities(&self) -> ServerCapabilities {
        capabilities()
    }

    fn gateway(&self) -> Option<&Gateway> {
        Some(&self.gateway)
    }

    fn tools(&self, who: Who<'_>) -> Vec<Tool> {
        let Some(version) = self.gateway.version_for(who) else { return Vec::new() };
        [tools::listed(&version), sessions::tools(&version, &[])].concat()
    }

    fn call(&self, call: &Call) -> CallToolResult {
        let Self { gateway, sessions } = self;
        tool_result(match call.tool == "run_sql" && is_wrapped(call) {
            true => sessions.task(gateway, call, run_in_session),
            false => sessions.call(gateway, call).unwrap_or_else(|| tools::call(gateway, call)),
        })
    }

    fn resources(&self, who: Who<'_>) -> Vec<Resource> {
        sessions::resources(&self.gateway, who)
    }

    fn read(&self, who: Who<'_>, uri: &str) -> Result<ResourceContents, ErrorData> {
        sessions::read(&self.gateway, &self.sessions, who, uri)
    }

    fn reload(&self) -> Result<(), String> {
        self.gateway.reload().map_err(|error| error.to_string())
    }
}

fn run_in_session(
    visit: &mut Visit<'_>,
    turn: &Turn<'_, ()>,
    RunSql { sql, limit }: RunSql,
) -> Result<Done<()>, Refusal> {
    let (checker, tool) = (visit.version().checker(), &visit.call().tool);
    let caller = turn.session.caller(checker, Role::Planner, turn.capability);
    let mut task = visit.admit(checker, &caller, tool)?;
    let statement = task.check(&sql)?;
    let table = task.fetch(&statement, statement.plan().columns(), turn.shape, limit)?;
    Ok(table.into_answer().into())
}

pub(super) fn capabilities() -> ServerCapabilities {
    let tools = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
    tools.enable_resources().enable_resources_list_changed().build()
}

pub(super) fn tool_result(reply: Reply) -> CallToolResult {
    let result = if reply.is_error() { CallToolResult::error } else { CallToolResult::success };
    result(vec![ContentBlock::text(reply.into_json())])
}
