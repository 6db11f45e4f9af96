//! The conversation with the private model, within the task's limits.

use serde::Deserialize;
use serde_json::{Value, json};

use super::chat::{Chat, ToolCall};
use super::endpoint::Endpoint;
use super::job::{Job, Missing, Step};
use super::{Thread, Unanswered, prompt};
use crate::gateway::Refusal;
use crate::policy::Question;
use crate::session::Done;

const DEFAULT_TURNS: u32 = 12;
const DEFAULT_TOOL_CALLS: u32 = 24;
/// How often a reply that calls no tool is put right.
const MAX_REMINDERS: u32 = 2;
const MAX_SQL_BYTES: usize = 16 << 10;

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
enum Action {
    Answer { sql: String },
    Explore { sql: String },
    ReadContext { ids: Option<Vec<String>>, search: Option<String> },
    DescribeData {},
    Clarify { missing: Missing },
}

pub fn run(mut job: Job<'_, '_>, endpoint: &Endpoint) -> Result<Done<Thread>, Refusal> {
    let limits = &job.visit.version().service().execution;
    let component = Question::invoke_component(&job.checker.policies().profile().worker);
    job.visit.permit(&job.worker, [component, Question::receive_structure()])?;

    let mut chat = Chat::new(prompt::system(&job), prompt::question(&job));
    let mut calls_left = limits.max_tool_calls.unwrap_or(DEFAULT_TOOL_CALLS);
    let mut reminders = 0;
    for _ in 0..limits.max_turns.unwrap_or(DEFAULT_TURNS) {
        if calls_left == 0 || job.thread.attempts >= limits.max_sql_attempts {
            break;
        }
        job.check_wanted()?;
        let calls = chat.hear(endpoint.complete(&chat, &job.timer, job.visit)?);
        if calls.is_empty() {
            reminders += 1;
            if reminders > MAX_REMINDERS {
                break;
            }
            chat.insist(prompt::REMINDER);
        }
        for call in calls.into_iter().take(calls_left as usize) {
            calls_left -= 1;
            match act(&mut job, &call, limits.max_sql_attempts)? {
                Step::End(done) => return Ok(*done),
                Step::Tell(text) => chat.tell(&call, text),
            }
        }
    }
    Err(job.give_up(Unanswered::Worker))
}

fn act(job: &mut Job<'_, '_>, call: &ToolCall, max_attempts: u32) -> Result<Step, Refusal> {
    let written: Value = json!({"name": call.name, "arguments": call.arguments});
    let action = match Action::deserialize(&written) {
        Ok(action) => action,
        Err(error) => return job.malformed(written, error.to_string()),
    };
    if let Action::Answer { sql } | Action::Explore { sql } = &action {
        if job.thread.attempts >= max_attempts {
            return Err(job.give_up(Unanswered::Worker));
        }
        job.thread.attempts += 1;
        if sql.len() > MAX_SQL_BYTES {
            return job.malformed(written, format!("`sql` is over {MAX_SQL_BYTES} bytes"));
        }
    }
    match action {
        Action::Answer { sql } => job.answer("worker.answer", &sql),
        Action::Explore { sql } => job.explore(&sql),
        Action::ReadContext { ids, search } => {
            job.read_context(&ids.unwrap_or_default(), search.as_deref())
        }
        Action::DescribeData {} => job.describe_data(),
        Action::Clarify { missing } => job.clarify(missing),
    }
}
