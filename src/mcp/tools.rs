//! The tools of the managed server.

use rmcp::model::{JsonObject, Tool, ToolAnnotations, object};
use serde_json::{Value, json};

use crate::gateway::{Answer, Call, DEFAULT_ROWS, Gateway, MAX_ROWS, Refusal, Reply, Task};

/// A tool: how it is listed, and what it does.
pub struct Definition {
    pub name: &'static str,
    title: &'static str,
    description: &'static str,
    optional_arguments: fn() -> Value,
    work: fn(&mut Task<'_>, &JsonObject) -> Result<Answer, Refusal>,
}

pub static TOOLS: [Definition; 2] = [
    Definition {
        name: "run_sql",
        title: "Run SQL",
        description: "Runs one read-only DuckDB query over the project's models and views, and \
            returns rows, evidence and a signed receipt. If `status` is `rejected`, fix the \
            statement as `hint` says, or send `suggested_sql`. If it is `denied`, the data is not \
            for you: do not try another way to reach it.",
        optional_arguments: || {
            let description = format!("The most rows to return, up to {MAX_ROWS}.");
            json!({"limit": {
                "type": "integer", "minimum": 0, "default": DEFAULT_ROWS, "description": description
            }})
        },
        work: |task, arguments| {
            let statement = task.check(sql(arguments)?)?;
            task.run(&statement, limit(arguments)?)
        },
    },
    Definition {
        name: "dry_plan",
        title: "Check SQL",
        description: "Checks a query against the policy and the business rules without running \
            it. The reply is that of `run_sql`, without rows.",
        optional_arguments: || json!({}),
        work: |task, arguments| {
            let statement = task.check(sql(arguments)?)?;
            Ok(task.describe(&statement))
        },
    },
];

/// Answers a call, which blocks until it is recorded.
pub fn call(gateway: &Gateway, call: &Call) -> Reply {
    match TOOLS.iter().find(|tool| tool.name == call.tool) {
        Some(tool) => gateway.answer(call, |task| (tool.work)(task, &call.arguments)),
        None => gateway.refuse_unknown_tool(call),
    }
}

impl Definition {
    pub fn listing(&self) -> Tool {
        let sql = json!({"type": "string", "description": "One query over model and view names."});
        let mut properties = object(json!({ "sql": sql }));
        properties.extend(object((self.optional_arguments)()));
        let schema = json!({"type": "object", "properties": properties, "required": ["sql"]});
        let hints = ToolAnnotations::with_title(self.title).read_only(true).open_world(false);
        Tool::new(self.name, self.description, object(schema))
            .with_title(self.title)
            .with_annotations(hints)
    }
}

fn sql(arguments: &JsonObject) -> Result<&str, Refusal> {
    let sql = arguments.get("sql").and_then(Value::as_str);
    sql.ok_or_else(|| invalid("pass the statement as the string `sql`"))
}

/// Language models send `5`, `5.0` and `"5"` alike.
fn limit(arguments: &JsonObject) -> Result<Option<usize>, Refusal> {
    let number = match arguments.get("limit") {
        None | Some(Value::Null) => return Ok(None),
        Some(Value::String(digits)) => digits.parse().ok(),
        Some(other) => other.as_f64(),
    };
    match number {
        Some(number) if number >= 0.0 && number.fract() == 0.0 => Ok(Some(number as usize)),
        _ => Err(invalid("`limit` must be a whole number, 0 or more")),
    }
}

fn invalid(hint: &str) -> Refusal {
    Refusal::invalid_request("invalid_arguments", hint)
}
