//! Why a statement gave no rows, in the form that Wren AI's clients look for.

use std::fmt;

use crate::engine::{EngineError, ErrorClass, NoDriver};
use crate::sql::{self, Dialect, ErrorKind};

/// It names no hidden or denied column that the caller did not.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, miette::Diagnostic)]
#[error("[{code}] {message} phase={phase}")]
pub struct QueryError {
    pub code: Code,
    pub message: String,
    pub phase: Phase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    InvalidSql,
    BlockedStatement,
    BlockedFunction,
    ModelNotFound,
    Database,
    DatabaseNotFound,
    CannotAttach,
    Timeout,
    NoConnection,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    PolicyCheck,
    Planning,
    Execution,
    DryRun,
}

const EXCERPT_CHARS: usize = 60;

impl QueryError {
    pub(super) fn of_sql(
        error: &sql::Error,
        text: &str,
        dialect: Dialect,
        strict_mode: bool,
    ) -> Self {
        let code = match &error.kind {
            ErrorKind::SeveralStatements | ErrorKind::NotAQuery => Code::BlockedStatement,
            ErrorKind::UnavailableTable(_) if strict_mode => Code::ModelNotFound,
            ErrorKind::UnavailableSource(_) => Code::BlockedFunction,
            ErrorKind::UnavailableFunction(name) if dialect.forbids(name) => Code::BlockedFunction,
            _ => Code::InvalidSql,
        };
        // There is no operator to ask here.
        let help = match error.kind {
            ErrorKind::FaultyDefinition { .. } => Some("`wren context validate` says why"),
            ErrorKind::MissingProperty => Some("give the rule's property a `default_expr`"),
            _ => error.help(),
        };
        let mut message = error.to_string();
        let excerpt = error.span.clone().and_then(|span| text.get(span));
        if let Some(excerpt) = excerpt.filter(|_| !message.contains('`')) {
            let excerpt: String = excerpt.chars().take(EXCERPT_CHARS).collect();
            message = format!("{message}, at `{excerpt}`");
        }
        message.extend(help.into_iter().flat_map(|help| ["; ", help]));
        let phase = if code == Code::InvalidSql { Phase::Planning } else { Phase::PolicyCheck };
        Self { code, message, phase }
    }

    /// Adds the first line of the database's own words, which leaves out its excerpt of our SQL
    /// and its candidate names, unless the statement `meets_secrets` that even that may quote.
    pub(super) fn of_engine(error: &EngineError, phase: Phase, meets_secrets: bool) -> Self {
        use ErrorClass::*;
        let (code, quotable) = match error.class {
            NoDatabase => (Code::DatabaseNotFound, true),
            Unavailable => (Code::CannotAttach, true),
            NoConnection => (Code::NoConnection, true),
            Timeout => (Code::Timeout, false),
            // Our words say it all, and the database's are about names of our making.
            TypeMismatch | Grouping | Cancelled | TooLarge => (Code::Database, false),
            Conversion | OutOfRange | InvalidQuery | MissingObject | Forbidden | OutOfMemory
            | Other => (Code::Database, !meets_secrets),
        };
        let first_line = error.detail().lines().next().filter(|line| *line != error.message());
        let message = match first_line.filter(|_| quotable) {
            Some(line) => format!("{error} ({})", line.trim()),
            None => error.to_string(),
        };
        Self { code, message, phase }
    }

    pub(super) fn no_engine(missing: Option<&NoDriver>, phase: Phase) -> Self {
        let message = match missing {
            Some(missing) => format!("{missing}; {}", NoDriver::HELP),
            None => "there is no connection to the database".to_owned(),
        };
        Self { code: Code::NoConnection, message, phase }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::InvalidSql => "INVALID_SQL",
            Self::BlockedStatement => "BLOCKED_STATEMENT",
            Self::BlockedFunction => "BLOCKED_FUNCTION",
            Self::ModelNotFound => "MODEL_NOT_FOUND",
            Self::Database => "GENERIC_USER_ERROR",
            Self::DatabaseNotFound => "DUCKDB_FILE_NOT_FOUND",
            Self::CannotAttach => "ATTACH_DUCKDB_ERROR",
            Self::Timeout => "DATABASE_TIMEOUT",
            Self::NoConnection => "GET_CONNECTION_ERROR",
        })
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::PolicyCheck => "SQL_POLICY_CHECK",
            Self::Planning => "SQL_PLANNING",
            Self::Execution => "SQL_EXECUTION",
            Self::DryRun => "SQL_DRY_RUN",
        })
    }
}
