//! The messages of a conversation, in the Chat Completions format.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value, json};

pub static TOOLS: LazyLock<Value> = LazyLock::new(|| {
    let tool = |name: &str, description: &str, properties: Value, required: &[&str]| {
        let parameters = json!({"type": "object", "properties": properties, "required": required});
        let function = json!({"name": name, "description": description, "parameters": parameters});
        json!({"type": "function", "function": function})
    };
    let text = json!({"type": "string"});
    let missing = ["analysis_definition", "status_scope", "data"];
    json!([
        tool(
            "answer",
            "Runs a query. If it passes, its rows are the answer and the task ends.",
            json!({ "sql": text }),
            &["sql"],
        ),
        tool(
            "explore",
            "Runs a query and shows you its first rows. It counts as an attempt.",
            json!({ "sql": text }),
            &["sql"],
        ),
        tool(
            "read_context",
            "Describes the models, views and cubes named in `ids`, and those that match `search`.",
            json!({"ids": {"type": "array", "items": text}, "search": text}),
            &[],
        ),
        tool("describe_data", "Answers a question about what data there is.", json!({}), &[]),
        tool(
            "clarify",
            "Ends the task without an answer. `analysis_definition`: the question is too vague. \
             `status_scope`: only when a rejection says so. `data`: no model holds what is asked.",
            json!({"missing": {"type": "string", "enum": missing}}),
            &["missing"],
        ),
    ])
});

pub struct Chat {
    pub messages: Vec<Value>,
    /// Some endpoints refuse `tool_choice`, so it is sent only after a reply without a call.
    pub must_call: bool,
}

/// Only what we use of a response, since endpoints differ in the rest.
#[derive(Deserialize)]
pub struct Completion {
    pub choices: Vec<Choice>,
    pub usage: Option<Usage>,
}

#[derive(Deserialize)]
pub struct Choice {
    pub message: Map<String, Value>,
    pub finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
pub struct Usage {
    pub prompt_tokens: Option<u32>,
    pub completion_tokens: Option<u32>,
}

pub struct ToolCall {
    id: Value,
    pub name: Value,
    /// As text if it is not JSON.
    pub arguments: Value,
}

impl Chat {
    pub fn new(system: String, question: String) -> Self {
        let messages = [("system", system), ("user", question)];
        let messages = messages.map(|(role, content)| json!({"role": role, "content": content}));
        Self { messages: messages.into(), must_call: false }
    }

    /// Adds the model's message, and gives the calls in it. Unknown fields stay, because a
    /// reasoning model needs its own state back.
    pub fn hear(&mut self, mut message: Map<String, Value>) -> Vec<ToolCall> {
        message.retain(|_, value| !value.is_null() && value != &json!([]));
        let written = message.get_mut("tool_calls").and_then(Value::as_array_mut);
        let written = written.into_iter().flatten().filter_map(Value::as_object_mut).enumerate();
        let turn = self.messages.len();
        let calls: Vec<_> =
            written.map(|(at, call)| ToolCall::read(call, format!("call_{turn}_{at}"))).collect();
        if calls.is_empty() {
            message.remove("tool_calls");
            message.entry("content").or_insert_with(|| "".into());
        }
        message.insert("role".into(), "assistant".into());
        self.messages.push(message.into());
        self.must_call = false;
        calls
    }

    pub fn tell(&mut self, call: &ToolCall, text: String) {
        self.messages.push(json!({"role": "tool", "tool_call_id": call.id, "content": text}));
    }

    pub fn insist(&mut self, text: &str) {
        self.messages.push(json!({"role": "user", "content": text}));
        self.must_call = true;
    }
}

impl ToolCall {
    /// Also mends the call, since an endpoint refuses a conversation that holds a malformed one.
    fn read(call: &mut Map<String, Value>, spare_id: String) -> Self {
        let part = |key| call.get("function").and_then(|it| it.get(key)).cloned();
        let name = part("name").unwrap_or_default();
        let arguments = match part("arguments") {
            Some(Value::String(text)) if text.trim().is_empty() => json!({}),
            Some(Value::String(text)) => serde_json::from_str(&text).unwrap_or(text.into()),
            other => other.unwrap_or_else(|| json!({})),
        };
        let id = call.get("id").filter(|id| id.as_str().is_some_and(|id| !id.is_empty()));
        let id = id.cloned().unwrap_or(spare_id.into());
        let function = json!({
            "name": name.as_str().unwrap_or("unknown"),
            "arguments": if arguments.is_object() { arguments.to_string() } else { "{}".into() },
        });
        let fields = [("id", id.clone()), ("type", "function".into()), ("function", function)];
        call.extend(fields.map(|(key, value)| (key.to_owned(), value)));
        Self { id, name, arguments }
    }
}
