//! The one prompt: how to get from a question to an answer with the tools that are on.

use rmcp::model::{GetPromptResult, JsonObject, Prompt, PromptArgument, PromptMessage, Role};
use serde_json::Value;

use super::Mode;

pub const NAME: &str = "wren_workflow";
const DESCRIPTION: &str = "The steps for answering a question about the data.";

pub fn listed() -> Prompt {
    let question = PromptArgument::new("question").with_description("What the user wants to know.");
    Prompt::new(NAME, Some(DESCRIPTION), Some(vec![question.with_required(false)]))
}

pub fn workflow(Mode { connects, writes }: Mode, arguments: &JsonObject) -> GetPromptResult {
    let steps = [
        (
            true,
            "Learn the schema. `get_context` gives what a question needs. For more, there are \
             `list_models`, `describe_model`, `describe_schema`, `list_knowledge` and `wren://mdl`.",
        ),
        (true, "Read the business rules with `get_instructions`, and keep to them."),
        (true, "Look for a worked example with `recall_queries`, or `list_stored_queries`."),
        (connects, "Write SQL over model names. Check it with `dry_run`, then call `run_sql`."),
        (!connects, "Write SQL over model names, and check it with `dry_plan`. Nothing can run."),
        (connects, "For a metric that a cube defines, call `query_cube` instead."),
        (writes, "Once the user confirms the answer, save it with `store_query`."),
    ];
    let question = arguments.get("question").and_then(Value::as_str);
    let mut text = match question.filter(|question| !question.trim().is_empty()) {
        Some(question) => format!("The question is: \"{question}\"\n\nTo answer it:\n"),
        None => "To answer a question about the data:\n".to_owned(),
    };
    let steps = steps.into_iter().filter(|(is_on, _)| *is_on).zip(1..);
    text.extend(steps.map(|((_, step), number)| format!("\n{number}. {step}")));
    GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)])
        .with_description(DESCRIPTION)
}
