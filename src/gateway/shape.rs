//! The two forms of a reply.

use serde_json::{Value, json};

use super::reply::canonical;
use super::{Refusal, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Plain,
    /// Wren AI's: for its session tools, and for a call wrapped in `{"request": …}`.
    Wrapped,
}

impl Shape {
    /// Whether MCP flags the refusal. Wren AI flags only a malformed call.
    pub(super) fn flags(self, refusal: &Refusal) -> bool {
        self == Self::Plain || refusal.error == Refusal::INVALID_REQUEST
    }

    pub(super) fn word(self, refusal: &Refusal) -> String {
        match self.flags(refusal) {
            true => canonical(refusal),
            false => canonical(&wrapped(refusal)),
        }
    }
}

fn wrapped(refusal: &Refusal) -> Value {
    let Refusal { status, error, code, hint, revision, .. } = refusal;
    let unavailable = |reason| json!({"status": "unavailable", "reason": reason});
    match (status, *error, *code) {
        (_, _, Refusal::CONTEXT_CHANGED | Refusal::SESSION_EXPIRED) => json!({ "status": code }),
        (_, Refusal::CONFLICT, _) => json!({"status": error, "reason": code, "revision": revision}),
        (_, _, "timeout" | Refusal::CANCELLED) => unavailable("timeout"),
        (_, Refusal::UNANSWERED, "provider") => unavailable("provider"),
        (_, Refusal::UNANSWERED, _) => unavailable("worker"),
        (Status::Denied, ..) => json!({ "status": status }),
        (Status::Failed, ..) => json!({"error": error, "hint": hint}),
        (Status::Rejected, ..) => {
            let mut fields = json!(refusal);
            fields.as_object_mut().and_then(|fields| fields.remove("status"));
            fields
        }
        (Status::Unavailable | Status::Completed, ..) => unavailable("service"),
    }
}
