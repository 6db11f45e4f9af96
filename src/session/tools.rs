//! The session tools that both services have.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::request::arguments;
use super::{Desk, Session, Sessions};
use crate::context::Context;
use crate::gateway::{Answer, Call, Caller, Gateway, Refusal, Reply, Shape, Visit};
use crate::policy::{Documents, Question, Role};

const MAX_DOCUMENTS: usize = 32;

const CONTRACT: &str = "Send each task as {\"request\": {session_id, request_id, \
    expected_revision, …}}, with a new request_id and the revision of the last reply. The same \
    request sent again gets the same reply. `denied` is final. After `conflict`, use the revision \
    that it gives. After `session_expired` or `context_changed`, open a new session.";

/// A description of the project that `read_metadata` can give.
pub struct Document {
    pub id: &'static str,
    pub kind: &'static str,
    pub needs: Documents,
    content: fn(&Context) -> String,
}

pub static DOCUMENTS: [Document; 2] = [
    Document {
        id: "structure",
        kind: "schema.structure",
        needs: Documents::Structure,
        content: Context::describe_schema,
    },
    Document {
        id: "rules",
        kind: "knowledge.rules",
        needs: Documents::Rules,
        content: Context::describe_rules,
    },
];

type Work<M> = fn(&Sessions<M>, &mut Visit<'_>, &Desk<M>) -> Result<Answer, Refusal>;

impl<M> Sessions<M> {
    /// Answers a call, if it is to one of the session tools.
    pub fn call(&self, gateway: &Gateway, call: &Call) -> Option<Reply> {
        let work: Work<M> = match call.tool.as_str() {
            "capabilities" => Self::capabilities,
            "open_session" => Self::open_session,
            "close_session" => Self::close_session,
            "read_metadata" => Self::read_metadata,
            "get_evidence" => Self::get_evidence,
            _ => return None,
        };
        Some(
            gateway.attend(call, Shape::Wrapped, |visit| {
                work(self, visit, &*self.desk(visit.version())?)
            }),
        )
    }

    fn capabilities(&self, visit: &mut Visit<'_>, desk: &Desk<M>) -> Result<Answer, Refusal> {
        let (version, caller) = (visit.version(), self.permit(visit, &desk.discovery)?);
        let (service, policies) = (version.service(), version.checker().policies());
        let offered = policies.profile().capabilities();
        let offered = offered.filter(|it| caller.may(Question::invoke_capability(&it.id)));
        let presets: Vec<_> = service.presets.iter().map(|preset| &preset.name).collect();
        let documents = DOCUMENTS.iter().filter(|it| it.needs.questions().all(|it| caller.may(it)));
        let documents = documents.map(|it| json!({"id": it.id, "kind": it.kind}));
        // Only the worker is told which day counts as today.
        let as_of = service.execution.as_of.filter(|_| self.role == Role::Asker);
        Ok(Answer::default()
            .with("version", &policies.profile().version())
            .with("capabilities", &offered.collect::<Vec<_>>())
            .with("contract", &CONTRACT)
            .with("as_of", &as_of.map_or("clock".into(), |day| day.to_string()))
            .with("policy_preset", &json!({"name": policies.preset(), "available": presets}))
            .with("metadata_documents", &documents.collect::<Vec<_>>()))
    }

    fn open_session(&self, visit: &mut Visit<'_>, desk: &Desk<M>) -> Result<Answer, Refusal> {
        let capabilities = self.capabilities(visit, desk)?;
        let id = visit.session.insert(desk.open()?);
        Ok(capabilities.with("session_id", id).with("revision", &0))
    }

    fn close_session(&self, visit: &mut Visit<'_>, desk: &Desk<M>) -> Result<Answer, Refusal> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Arguments {
            session_id: String,
        }
        let Arguments { session_id } = arguments(visit.call())?;
        self.permit(visit, &desk.discovery)?;
        // An id that we never gave out is the caller's own text, which no record keeps for ever.
        visit.session = desk.close(&session_id).then_some(session_id);
        Ok(Answer::default().with("status", &"closed"))
    }

    /// With no session, this is how the documents are read as resources.
    fn read_metadata(&self, visit: &mut Visit<'_>, desk: &Desk<M>) -> Result<Answer, Refusal> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Arguments {
            session_id: Option<String>,
            documents: Vec<String>,
        }
        let Arguments { session_id, documents: ids } = arguments(visit.call())?;
        if ids.len() > MAX_DOCUMENTS {
            let hint = format!("`documents` may hold at most {MAX_DOCUMENTS} ids");
            return Err(Refusal::invalid_request("invalid_arguments", hint));
        }
        let session = session_id.map(|id| enter(visit, desk, &id)).transpose()?;
        let caller = self.permit(visit, session.as_deref().unwrap_or(&desk.discovery))?;
        let mut documents: Vec<Value> = Vec::new();
        for id in indexmap::IndexSet::<_>::from_iter(ids) {
            let document = DOCUMENTS.iter().find(|document| document.id == id);
            let Document { kind, needs, content, .. } =
                document.ok_or_else(Refusal::not_allowed)?;
            visit.permit(&caller, needs.questions())?;
            documents.push(json!({"id": id, "kind": kind, "content": content(caller.context())}));
        }
        Ok(Answer::default().with("documents", &documents))
    }

    fn get_evidence(&self, visit: &mut Visit<'_>, desk: &Desk<M>) -> Result<Answer, Refusal> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Arguments {
            session_id: String,
            evidence_ref: String,
        }
        let Arguments { session_id, evidence_ref } = arguments(visit.call())?;
        let session = enter(visit, desk, &session_id)?;
        self.permit(visit, &session)?;
        // A session's policies never change, so whatever they let it receive, they still do.
        let kept = session.kept(|reply| reply.evidence_ref.as_ref() == Some(&evidence_ref));
        let kept = kept.ok_or_else(Refusal::not_allowed)?;
        visit.rest_on(kept.trace.clone());
        Ok(kept.answer.only(&["result", "evidence"]).with("completed_at", &kept.completed_at))
    }

    /// The caller, if it may use the tool that it has called.
    fn permit(&self, visit: &mut Visit<'_>, session: &Session<M>) -> Result<Arc<Caller>, Refusal> {
        let checker = visit.version().checker();
        let caller = session.caller(checker, self.role, checker.policies().capability());
        visit.permit(&caller, [Question::invoke_tool(&visit.call().tool)])?;
        Ok(caller)
    }
}

fn enter<M>(visit: &mut Visit<'_>, desk: &Desk<M>, id: &str) -> Result<Arc<Session<M>>, Refusal> {
    desk.find(id).inspect(|session| visit.session = Some(session.id.clone()))
}
