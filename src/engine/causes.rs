//! Our words for the failures that several databases have.

use super::{EngineError, ErrorClass, ErrorClass::*};

#[derive(Clone, Copy)]
pub struct Cause(pub ErrorClass, pub &'static str);

impl Cause {
    /// `detail` is for the operator.
    pub fn because(self, detail: impl ToString) -> EngineError {
        EngineError::from(self).with_detail(detail)
    }
}

impl From<Cause> for EngineError {
    fn from(Cause(class, message): Cause) -> Self {
        Self::new(class, message)
    }
}

pub const UNKNOWN: Cause = Cause(Other, "the database could not run the query");
pub const MISSING: Cause =
    Cause(MissingObject, "the database lacks a table, column or file that the project declares");
pub const NOT_A_QUERY: Cause = Cause(Forbidden, "only a single `SELECT` may run");
pub const NO_RIGHT: Cause =
    Cause(Forbidden, "the database does not let the gateway read what the query needs");

pub const UNREACHABLE: Cause =
    Cause(NoConnection, "the database cannot be reached; try again later");
pub const LOST: Cause = Cause(NoConnection, "the connection to the database was lost; try again");
pub const NOT_READY: Cause =
    Cause(NoConnection, "the database is busy, starting or stopping; try again later");
pub const BAD_LOGIN: Cause = Cause(NoConnection, "the database refused the gateway's login");
pub const NO_TLS: Cause =
    Cause(NoConnection, "no trusted connection to the database could be made");
pub const STOPPED: Cause =
    Cause(Timeout, "the database stopped the query at its time limit or on request; narrow it");
pub const NO_MEMORY: Cause =
    Cause(OutOfMemory, "the query needs more memory than it may have; narrow it");

pub const BAD_FORM: Cause =
    Cause(InvalidQuery, "the database does not accept the query in this form");
pub const BAD_ARGUMENT: Cause =
    Cause(InvalidQuery, "a function was given a value that it cannot take");
pub const SEVERAL_ROWS: Cause = Cause(InvalidQuery, "a subquery used as a value gave several rows");
pub const TOO_DEEP: Cause = Cause(InvalidQuery, "the query is nested too deeply for the database");
pub const NO_SUCH_TYPE: Cause =
    Cause(InvalidQuery, "a cast names a type that the database does not have");
pub const BAD_LIMIT: Cause = Cause(InvalidQuery, "`LIMIT` or `OFFSET` is out of range");

pub const UNGROUPED: Cause =
    Cause(Grouping, "a column must be in `GROUP BY` or inside an aggregate");
pub const MISPLACED_AGGREGATE: Cause = Cause(
    Grouping,
    "an aggregate is nested or in a clause that takes none; use `HAVING` or a subquery",
);
pub const MISPLACED_WINDOW: Cause =
    Cause(Grouping, "a window function is nested or in a clause that takes none; use a subquery");

pub const WRONG_TYPE: Cause = Cause(TypeMismatch, "a value has the wrong type; add a cast");
pub const NO_COMMON_TYPE: Cause =
    Cause(TypeMismatch, "values that must have one type have different types; add a cast");
pub const BAD_CAST: Cause = Cause(
    Conversion,
    "a value could not be converted to the type needed; `TRY_CAST` gives NULL instead",
);
pub const OUT_OF_RANGE: Cause =
    Cause(OutOfRange, "a value is out of range for its type or function");
pub const DIVISION_BY_ZERO: Cause =
    Cause(OutOfRange, "division by zero; guard the divisor with `nullif(x, 0)`");

/// A call whose types are wrong. Its `name` is repeated only if it is an operator's or `is_listed`.
pub fn bad_call(name: &str, is_listed: bool, problem: &str, types: &[&'static str]) -> String {
    let is_operator = name.len() <= 4 && name.bytes().all(|byte| byte.is_ascii_punctuation());
    let subject = match name {
        "~~" | "!~~" => "`LIKE`".into(),
        "~~*" | "!~~*" => "`ILIKE`".into(),
        _ if is_operator || is_listed => format!("`{name}`"),
        _ => "a function".into(),
    };
    format!("{subject} {problem} ({}); check the arguments or add a cast", types.join(", "))
}

/// Restates `integer + text`, or `- text`.
pub fn bad_operation(
    operation: &str,
    problem: &str,
    type_name: fn(&str) -> &'static str,
) -> Option<String> {
    let is_operator = |word: &&str| word.bytes().all(|byte| b"+-*/<>=~!@#%^&|?".contains(&byte));
    let operator = operation.split(' ').find(is_operator)?;
    let (left, right) = operation.split_once(operator)?;
    let operands = [left, right].into_iter().filter(|operand| !operand.is_empty());
    Some(bad_call(operator, false, problem, &Vec::from_iter(operands.map(type_name))))
}

/// Splits what follows an opening bracket at its own commas, up to the bracket that closes it.
pub fn split_arguments(text: &str) -> Vec<&str> {
    let (mut depth, mut quote) = (0_usize, None);
    let mut arguments = Vec::new();
    let mut start = 0;
    for (index, character) in text.char_indices() {
        match character {
            _ if quote.is_some() => quote = quote.filter(|&quote| quote != character),
            '\'' | '"' => quote = Some(character),
            '(' => depth += 1,
            ')' if depth > 0 => depth -= 1,
            ',' | ')' if depth == 0 => {
                arguments.extend(text.get(start..index).filter(|argument| !argument.is_empty()));
                start = index + 1;
                if character == ')' {
                    break;
                }
            }
            _ => {}
        }
    }
    arguments
}

/// The first of the comma-separated `known` that `text` starts with. This leaves out a type's
/// parameters, which hold a struct's field names and an enum's values.
pub fn listed_type(known: &'static str, text: &str) -> &'static str {
    known.split(',').find(|name| text.starts_with(name)).unwrap_or("another type")
}
