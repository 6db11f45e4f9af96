//! Why a statement was refused before any policy or rule was asked.
//!
//! The text of an error quotes only the statement itself, so any caller may see it.

use std::ops::Range;

use crate::project::Name;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind}")]
pub struct Error {
    pub kind: ErrorKind,
    /// The bytes of the statement that the error is about.
    pub span: Option<Range<usize>>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ErrorKind {
    #[error("only one statement can be sent at a time")]
    SeveralStatements,
    #[error("only queries can be run")]
    NotAQuery,
    #[error("`{0}` is not an available model or view")]
    UnavailableTable(Name),
    /// Unknown, hidden and denied columns all get these words.
    #[error("the statement uses a column that is not available")]
    UnavailableColumn,
    #[error("`{0}` is not an available table function")]
    UnavailableSource(Name),
    #[error("the statement meets an access rule that cannot be decided for this caller")]
    MissingProperty,
    #[error("{0}")]
    Syntax(String),
    /// It parses, but means nothing.
    #[error("{0}")]
    Invalid(String),
    #[error("{0} is not supported")]
    Unsupported(&'static str),
    #[error("`{0}` is not an available function")]
    UnavailableFunction(Name),
    #[error("`{0}` is a cube, not a table")]
    CubeAsTable(Name),
    /// The cause may name hidden things, so it is for the operator alone.
    #[error("a view or column that the statement uses has a faulty definition")]
    FaultyDefinition { cause: Box<Error> },
    #[error("{0}")]
    Limit(Limit),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error("the statement is longer than {} KiB", Limit::BYTES >> 10)]
    Length,
    #[error("brackets are nested more than {} deep", Limit::BRACKETS)]
    Brackets,
    #[error("a chain has more than {} operators", Limit::OPERATORS)]
    Operators,
    #[error("expressions, joins, CTEs and views are nested more than {} deep", Limit::DEPTH)]
    Depth,
    #[error(
        "with its views, CTEs, aliases and macros expanded, the plan has over {} nodes",
        Limit::NODES
    )]
    Size,
    #[error("a list of outputs, CTEs or grouping sets has more than {} items", Limit::WIDTH)]
    Width,
}

impl Limit {
    pub const BYTES: usize = 256 << 10;
    pub const BRACKETS: usize = 100;
    pub const OPERATORS: usize = 4_000;
    /// The engine stops at 1,000, and counts each of our brackets as well as what it holds.
    pub const DEPTH: usize = 450;
    pub const NODES: usize = 500_000;
    pub const WIDTH: usize = 4_096;
}

impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Self {
        Self { kind, span: None }
    }
}

impl From<Limit> for Error {
    fn from(limit: Limit) -> Self {
        ErrorKind::Limit(limit).into()
    }
}

impl Error {
    pub fn unavailable_column() -> Self {
        ErrorKind::UnavailableColumn.into()
    }

    pub(super) fn invalid(message: impl Into<String>) -> Self {
        ErrorKind::Invalid(message.into()).into()
    }

    pub(super) fn unsupported(what: &'static str) -> Self {
        ErrorKind::Unsupported(what).into()
    }

    #[must_use]
    pub fn at(mut self, span: Option<Range<usize>>) -> Self {
        self.span = self.span.or(span);
        self
    }

    /// The error behind a faulty definition, for the operator.
    pub fn root_cause(&self) -> &Self {
        match &self.kind {
            ErrorKind::FaultyDefinition { cause } => cause.root_cause(),
            _ => self,
        }
    }

    /// Whether the statement is not for this caller, as opposed to needing a fix.
    pub fn is_denial(&self) -> bool {
        use ErrorKind::*;
        match self.kind {
            SeveralStatements | NotAQuery | UnavailableTable(_) | UnavailableColumn
            | UnavailableSource(_) | MissingProperty => true,
            Syntax(_)
            | Invalid(_)
            | Unsupported(_)
            | UnavailableFunction(_)
            | CubeAsTable(_)
            | FaultyDefinition { .. }
            | Limit(_) => false,
        }
    }

    /// All that [`Self::code`] gives.
    pub const CODES: &[&str] = &[
        "not_read_only",
        "unknown_model",
        "unavailable_column",
        "external_source",
        "missing_property",
        "invalid_sql",
        "unsupported",
        "unsupported_function",
        "cube_not_a_table",
        "faulty_definition",
        "complexity_limit",
    ];

    pub fn code(&self) -> &'static str {
        use ErrorKind::*;
        match self.kind {
            SeveralStatements | NotAQuery => "not_read_only",
            UnavailableTable(_) => "unknown_model",
            UnavailableColumn => "unavailable_column",
            UnavailableSource(_) => "external_source",
            MissingProperty => "missing_property",
            Syntax(_) | Invalid(_) => "invalid_sql",
            Unsupported(_) => "unsupported",
            UnavailableFunction(_) => "unsupported_function",
            CubeAsTable(_) => "cube_not_a_table",
            FaultyDefinition { .. } => "faulty_definition",
            Limit(_) => "complexity_limit",
        }
    }

    pub fn help(&self) -> Option<&'static str> {
        use ErrorKind::*;
        Some(match self.kind {
            SeveralStatements => "send each query in a request of its own",
            NotAQuery => "send one SELECT; the gateway never writes",
            UnavailableTable(_) | UnavailableSource(_) | CubeAsTable(_) => {
                "read from the project's models and views, by their own names"
            }
            UnavailableColumn => "check its spelling, and name only columns that you may read",
            MissingProperty => "ask the operator to give this caller the rule's property",
            UnavailableFunction(_) => "use the engine's built-in functions that only compute",
            FaultyDefinition { .. } => "ask the operator; the server reported it at start-up",
            Limit(_) => "split the statement into smaller ones",
            Syntax(_) | Invalid(_) | Unsupported(_) => return None,
        })
    }
}
