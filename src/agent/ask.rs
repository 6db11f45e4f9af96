//! `ask_data` and `continue_task`.

use std::sync::Arc;

use serde::Deserialize;

use super::clarify::{Clarification, chosen};
use super::job::{Job, Step};
use super::thread::Line;
use super::{Agent, Thread, Unanswered, worker};
use crate::gateway::{Caller, Refusal, Status, Visit};
use crate::policy::Role;
use crate::session::{Done, Turn, text_within};

const MAX_QUESTION_CHARS: usize = 8192;
const MAX_ANSWER_CHARS: usize = 4096;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Ask {
    question: String,
    reply_to: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Resume {
    continuation_ref: String,
    answer: String,
}

type Outcome = Result<Done<Thread>, Refusal>;

impl Agent {
    pub(super) fn ask(&self, visit: &mut Visit<'_>, turn: &Turn<'_, Thread>, ask: Ask) -> Outcome {
        text_within("question", &ask.question, MAX_QUESTION_CHARS)?;
        let mut thread = Thread::default();
        if let Some(reference) = &ask.reply_to {
            let earlier = turn.session.recall(reference).filter(|it| it.awaits.is_none());
            let hint = "`reply_to` is not the `result_ref` of a recent answer of yours";
            let unknown = || Refusal::new(Status::Denied, "query_denied", "unknown_result", hint);
            thread = Thread { attempts: 0, ..Thread::clone(&*earlier.ok_or_else(unknown)?) };
        }
        thread.capability = turn.capability.id.clone();
        thread.push(Line::Question(ask.question));
        let asker = admit(visit, turn, &thread)?;
        self.work(visit, turn, asker, thread)
    }

    pub(super) fn resume(
        &self,
        visit: &mut Visit<'_>,
        turn: &Turn<'_, Thread>,
        Resume { continuation_ref, answer }: Resume,
    ) -> Outcome {
        text_within("answer", &answer, MAX_ANSWER_CHARS)?;
        let mut thread = turn.session.recall(&continuation_ref).as_deref().cloned();
        let awaited = thread.as_mut().and_then(|thread| thread.awaits.take());
        let (mut thread, awaited) = thread.zip(awaited).ok_or_else(|| {
            let hint = "that `continuation_ref` is unknown or used up; ask the question again";
            Refusal::new(Status::Rejected, "session", Refusal::CONTEXT_CHANGED, hint)
        })?;
        let asker = admit(visit, turn, &thread)?;
        let spending = |done| Done { spent: Some(continuation_ref.clone()), ..done };

        if let Clarification::Scope { rule, statuses, is_repeat } = awaited {
            match chosen(&statuses.domain, &answer) {
                Some(scope) => _ = thread.scopes.insert(rule, scope),
                None if is_repeat => {
                    // Or the asker could go on guessing at statuses that it may not be told.
                    turn.session.forget(&continuation_ref);
                    return Err(Unanswered::Worker.into());
                }
                None => {
                    let again = Clarification::Scope { rule, statuses, is_repeat: true };
                    return Ok(spending(thread.asking(again, &asker)));
                }
            }
        }
        thread.push(Line::Detail(answer));
        self.work(visit, turn, asker, thread).map(spending)
    }

    fn work(
        &self,
        visit: &mut Visit<'_>,
        turn: &Turn<'_, Thread>,
        asker: Arc<Caller>,
        thread: Thread,
    ) -> Outcome {
        let (version, call) = (visit.version(), visit.call());
        let prepared = self.prepared(version).map_err(|_| Unanswered::Provider)?;
        let scoped =
            (!thread.scopes.is_empty()).then(|| version.checker().within(thread.scopes.clone()));
        let scoped = scoped.transpose().map_err(|_| Unanswered::Worker)?;
        let checker = scoped.as_ref().unwrap_or(version.checker());
        // A follow-up means something else than the same words on their own.
        let saved = match thread.lines.as_slices() {
            ([Line::Question(question)], []) => prepared.saved.sql_for(question),
            _ => None,
        };
        let deadline = call.arrived() + version.service().execution.deadline;
        let mut job = Job {
            worker: turn.session.caller(checker, Role::Worker, asker.capability()),
            timer: self.background.timer(deadline, call.cancel.clone()),
            rule_words: &prepared.rule_words,
            shape: turn.shape,
            open_scope: None,
            last_denial: None,
            visit,
            checker,
            asker,
            thread,
        };
        if let Some(sql) = saved {
            match job.answer("worker.saved_query", sql)? {
                Step::End(done) => return Ok(*done),
                Step::Tell(_) => {
                    tracing::warn!("a saved query was refused; the audit log says why")
                }
            }
        }
        worker::run(job, prepared.endpoint.as_ref().ok_or(Unanswered::NoModel)?)
    }
}

/// The asker, if it may put questions under the thread's capability and receive their answers.
fn admit(
    visit: &mut Visit<'_>,
    turn: &Turn<'_, Thread>,
    thread: &Thread,
) -> Result<Arc<Caller>, Refusal> {
    let checker = visit.version().checker();
    let profile = checker.policies().profile();
    let capability = profile.capabilities().find(|it| it.id == thread.capability);
    let asker = turn.session.caller(checker, Role::Asker, capability.unwrap_or(turn.capability));
    visit.permit(&asker, asker.task_questions(&visit.call().tool, profile))?;
    Ok(asker)
}
