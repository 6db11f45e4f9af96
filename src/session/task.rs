//! A call that asks for data. In a session it takes a turn, and its reply is kept.

use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::request::{TaskRequest, Ticket};
use super::state::{Busy, Kept};
use super::{Desk, Session, Sessions, is_wrapped, new_id};
use crate::gateway::{Answer, Call, Gateway, Refusal, Reply, Shape, Visit};
use crate::policy::Question;
use crate::project::Capability;

/// What a task has to work with. The caller may use the tool, and nothing more is known yet.
pub struct Turn<'a, M> {
    pub session: &'a Session<M>,
    /// The one that the call names, else the first.
    pub capability: &'a Capability,
    pub shape: Shape,
}

/// How a task ended, if it was not refused.
pub struct Done<M> {
    pub answer: Answer,
    /// Whether `answer` is a question back to the caller.
    pub needs_clarification: bool,
    /// Later calls find it under the reply's `result_ref` or `continuation_ref`.
    pub memory: Option<M>,
    /// The `continuation_ref` that the task has used up.
    pub spent: Option<String>,
}

/// What a task changes, but only once its reply is recorded.
struct Changes<M> {
    session: Arc<Session<M>>,
    kept: Option<Kept>,
    memory: Option<(String, M)>,
    spent: Option<String>,
}

/// A task on its way through [`Sessions::task`].
struct Progress<M> {
    seat: Option<(Arc<Desk<M>>, Busy<M>)>,
    changes: Option<Changes<M>>,
}

impl<M> From<Answer> for Done<M> {
    fn from(answer: Answer) -> Self {
        Self { answer, needs_clarification: false, memory: None, spent: None }
    }
}

impl<M> Sessions<M> {
    /// Does `work` with the arguments that are not the session's own.
    pub fn task<A: DeserializeOwned>(
        &self,
        gateway: &Gateway,
        call: &Call,
        work: impl FnOnce(&mut Visit<'_>, &Turn<'_, M>, A) -> Result<Done<M>, Refusal>,
    ) -> Reply {
        let shape = if is_wrapped(call) { Shape::Wrapped } else { Shape::Plain };
        let mut progress = Progress { seat: None, changes: None };
        let reply = gateway.attend(call, shape, |visit| {
            let TaskRequest { ticket, capability, arguments } = TaskRequest::of(call)?;
            let desk = self.desk(visit.version())?;
            let mut session = Arc::clone(&desk.direct);
            if let Some(ticket) = &ticket {
                session = desk.find(&ticket.session_id)?;
                visit.session = Some(session.id.clone());
                progress.seat = Some((Arc::clone(&desk), session.occupy()?));
            }
            let capability = self.admit(visit, &session, capability.as_deref())?;
            if let Some(ticket) = &ticket {
                if let Some(kept) = replay(&session, ticket, call)? {
                    visit.rest_on(kept.trace.clone());
                    return Ok(kept.answer.clone());
                }
                desk.check_room(&session)?;
            }
            visit.task = Some(new_id());
            let done = work(visit, &Turn { session: &session, capability, shape }, arguments)?;
            let (answer, changes) = finish(visit, session, ticket, done);
            progress.changes = Some(changes);
            Ok(answer)
        });
        progress.settle(&reply);
        reply
    }

    fn admit<'v>(
        &self,
        visit: &mut Visit<'v>,
        session: &Session<M>,
        named: Option<&str>,
    ) -> Result<&'v Capability, Refusal> {
        let checker = visit.version().checker();
        let mut offered = checker.policies().profile().capabilities();
        let capability = offered.find(|it| named.is_none_or(|id| it.id == id));
        // One that does not exist is refused like one that is withheld.
        let capability = capability.ok_or_else(Refusal::not_allowed)?;
        let caller = session.caller(checker, self.role, capability);
        visit.permit(&caller, [Question::invoke_tool(&visit.call().tool)])?;
        visit.permit(&caller, named.map(Question::invoke_capability))?;
        Ok(capability)
    }
}

/// The reply that a repeated request got, or nothing if the request is new and in step.
fn replay<M>(
    session: &Session<M>,
    ticket: &Ticket,
    call: &Call,
) -> Result<Option<Arc<Kept>>, Refusal> {
    match session.kept(|reply| reply.request_id == ticket.request_id) {
        Some(kept) if kept.tool == call.tool && kept.arguments == call.arguments => Ok(Some(kept)),
        Some(_) => Err(session.conflict("request_id", "another request has used this id")),
        None if ticket.expected_revision == u64::from(session.revision()) => Ok(None),
        None => Err(session.conflict("revision", "the session has moved on")),
    }
}

fn finish<M>(
    visit: &Visit<'_>,
    session: Arc<Session<M>>,
    ticket: Option<Ticket>,
    done: Done<M>,
) -> (Answer, Changes<M>) {
    let Done { answer, needs_clarification, memory, spent } = done;
    let (status, key) = match needs_clarification {
        true => ("needs_clarification", "continuation_ref"),
        false => ("completed", "result_ref"),
    };
    let reference = new_id();
    let mut answer = answer.with("status", &status).with(key, &reference);
    let mut kept = None;
    if let Some(Ticket { session_id, request_id, .. }) = ticket {
        let evidence_ref = (!needs_clarification).then(new_id);
        if let Some(evidence_ref) = &evidence_ref {
            answer = answer.with("evidence_ref", evidence_ref);
        }
        answer = answer.with("session_id", &session_id).with("task_id", &visit.task);
        answer = answer.with("revision", &(session.revision() + 1));
        kept = Some(Kept {
            request_id,
            tool: visit.call().tool.clone(),
            arguments: visit.call().arguments.clone(),
            answer: answer.clone(),
            trace: visit.trace().clone(),
            evidence_ref,
            completed_at: jiff::Timestamp::now().as_second(),
        });
    }
    (answer, Changes { session, kept, memory: memory.map(|it| (reference, it)), spent })
}

impl<M> Progress<M> {
    fn settle(self, reply: &Reply) {
        match (reply.refusal(), self.changes, &self.seat) {
            (None, Some(Changes { session, kept, memory, spent }), _) => {
                kept.into_iter().for_each(|kept| session.keep(kept));
                spent.iter().for_each(|reference| session.forget(reference));
                memory.into_iter().for_each(|(reference, it)| session.remember(reference, it));
            }
            // The caller cannot know which revision a cancelled call has left behind.
            (Some(refusal), _, Some((desk, Busy(session))))
                if refusal.code == Refusal::CANCELLED =>
            {
                desk.close(&session.id);
            }
            _ => {}
        }
    }
}
