//! Why a request got no answer, in words that its caller may read.

use std::ops::Range;

use serde::Serialize;

use crate::audit::Unavailable;
use crate::engine::{EngineError, ErrorClass};
use crate::sql;

/// How a request ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Completed,
    /// The caller can fix the request.
    Rejected,
    /// Not for this caller, however it is put.
    Denied,
    /// The database could not run it, or not in time.
    Failed,
    /// The service answers nobody just now.
    Unavailable,
}

/// A reply without an answer. Everything in it has passed the exposure filter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Refusal {
    pub status: Status,
    /// The family of the cause.
    pub error: &'static str,
    pub code: &'static str,
    pub hint: String,
    /// The ids of the broken rules, some with a `:detail` suffix.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Box<Excerpt>>,
    /// A statement that has passed every check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggested_sql: Option<Box<str>>,
    /// In a conflict, the session's revision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u32>,
}

/// The part of the caller's statement that a refusal is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Excerpt {
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    /// The part's first characters.
    pub text: String,
    #[serde(skip)]
    pub bytes: Range<usize>,
}

impl Refusal {
    pub const CANCELLED: &str = "cancelled";
    pub const CONFLICT: &str = "conflict";
    pub const CONTEXT_CHANGED: &str = "context_changed";
    pub const INVALID_REQUEST: &str = "invalid_request";
    pub const SESSION_EXPIRED: &str = "session_expired";
    /// The family of the ways in which the worker fails.
    pub const UNANSWERED: &str = "question_unanswered";

    /// The request itself is malformed: `code` names how.
    pub fn invalid_request(code: &'static str, hint: impl Into<String>) -> Self {
        Self::new(Status::Rejected, Self::INVALID_REQUEST, code, hint)
    }

    pub fn new(
        status: Status,
        error: &'static str,
        code: &'static str,
        hint: impl Into<String>,
    ) -> Self {
        let (hint, rules) = (hint.into(), Vec::new());
        Self { status, error, code, hint, rules, at: None, suggested_sql: None, revision: None }
    }

    pub(super) fn of_sql(error: &sql::Error, text: &str) -> Self {
        let (status, family) = match error.is_denial() {
            true => (Status::Denied, "query_denied"),
            false => (Status::Rejected, "unsupported_query"),
        };
        let hint = match error.help() {
            Some(help) => format!("{error}; {help}"),
            None => error.to_string(),
        };
        let at = error.span.clone().and_then(|span| Excerpt::of(text, span));
        Self { at, ..Self::new(status, family, error.code(), hint) }
    }

    /// Names neither the policy nor what it protects: those go to the audit log.
    pub(super) fn by_policy(hint: &str) -> Self {
        Self::new(Status::Denied, "query_denied", "policy_denied", hint)
    }

    /// Does not say whether what was asked for exists.
    pub fn not_allowed() -> Self {
        Self::by_policy("the policy does not allow this request")
    }

    pub(super) fn cancelled() -> Self {
        Self::new(Status::Failed, "query_unavailable", Self::CANCELLED, "the request was cancelled")
    }

    pub(super) fn panicked() -> Self {
        let hint = "the gateway could not handle this statement; write it another way, and tell \
                    the operator";
        Self::new(Status::Rejected, "unsupported_query", "internal_error", hint)
    }

    pub(super) fn sources_changed() -> Self {
        let hint =
            "the project or its policy has changed, and the operator must reload the service";
        Self::new(Status::Unavailable, "service_unavailable", Self::CONTEXT_CHANGED, hint)
    }

    pub(super) fn audit_stopped() -> Self {
        let hint = "the audit log cannot be written, and the operator must restart the service";
        Self::new(Status::Unavailable, "service_unavailable", "audit_stopped", hint)
    }
}

impl From<Unavailable> for Refusal {
    fn from(cause: Unavailable) -> Self {
        match cause {
            Unavailable::Stopped(_) => Self::audit_stopped(),
            Unavailable::Busy => {
                let hint = "the audit log is busy; try again";
                Self::new(Status::Unavailable, "service_unavailable", "audit_busy", hint)
            }
        }
    }
}

impl From<&EngineError> for Refusal {
    fn from(error: &EngineError) -> Self {
        let code = match error.class {
            ErrorClass::Timeout => "timeout",
            ErrorClass::Cancelled => Self::CANCELLED,
            ErrorClass::OutOfMemory => "out_of_memory",
            ErrorClass::Conversion => "conversion",
            ErrorClass::OutOfRange => "out_of_range",
            ErrorClass::TypeMismatch => "type_mismatch",
            ErrorClass::Grouping => "grouping",
            ErrorClass::InvalidQuery => "invalid_query",
            ErrorClass::MissingObject => "missing_object",
            ErrorClass::Forbidden => "forbidden",
            ErrorClass::NoDatabase => "no_database",
            ErrorClass::Unavailable | ErrorClass::NoConnection => "database_unavailable",
            ErrorClass::TooLarge => "row_too_large",
            ErrorClass::Other => "database_error",
        };
        Self::new(Status::Failed, "query_unavailable", code, error.message())
    }
}

impl Excerpt {
    const MAX_CHARS: usize = 80;

    pub(super) fn of(sql: &str, bytes: Range<usize>) -> Option<Box<Self>> {
        let before = sql.get(..bytes.start)?;
        Some(Box::new(Self {
            line: before.matches('\n').count() + 1,
            column: before.chars().rev().take_while(|&c| c != '\n').count() + 1,
            text: sql.get(bytes.clone())?.chars().take(Self::MAX_CHARS).collect(),
            bytes,
        }))
    }
}
