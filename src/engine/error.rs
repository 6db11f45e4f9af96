//! Failures, told once for the caller and once for the operator.

use std::borrow::Cow;

/// Why a query failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorClass {
    Timeout,
    Cancelled,
    OutOfMemory,
    /// A value cannot be cast or parsed.
    Conversion,
    /// An overflow, or a division by zero.
    OutOfRange,
    /// A function or operator does not take these types.
    TypeMismatch,
    /// An aggregate, a window or an ungrouped column is misplaced.
    Grouping,
    /// The database refuses the statement or an argument for another reason that the caller can fix.
    InvalidQuery,
    /// The project names a table, column or file that is not there.
    MissingObject,
    /// The statement is not one `SELECT`, or reads a file that is not the project's.
    Forbidden,
    /// The folder of databases is missing or holds none.
    NoDatabase,
    /// The database cannot be opened or read just now.
    Unavailable,
    /// The server cannot be reached, refuses us or went away.
    NoConnection,
    /// One row is larger than a whole result may be.
    TooLarge,
    Other,
}

/// A failed query. `Display` gives only [`message`](Self::message).
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct EngineError {
    pub class: ErrorClass,
    message: Cow<'static, str>,
    detail: String,
}

impl EngineError {
    pub(super) fn new(class: ErrorClass, message: impl Into<Cow<'static, str>>) -> Self {
        Self { class, message: message.into(), detail: String::new() }
    }

    /// A fault that the caller can do nothing about.
    pub(super) fn other(detail: impl ToString) -> Self {
        super::causes::UNKNOWN.because(detail)
    }

    pub(super) fn with_detail(self, detail: impl ToString) -> Self {
        Self { detail: detail.to_string(), ..self }
    }

    /// Our own words. They hold no data, no SQL and no name from the database.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The database's words, which may quote all of those. For the operator's log only.
    pub fn detail(&self) -> &str {
        if self.detail.is_empty() { &self.message } else { &self.detail }
    }
}
