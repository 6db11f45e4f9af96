//! What keeps the worker's own words out of a result.
//!
//! It stops accidents and simple prompt injection. A hostile model could still encode what it knows
//! in numbers, or in its choice of rows.

mod clock;
mod labels;
mod origin;
mod words;

pub use clock::check_no_clock;
pub use labels::RuleWords;
use serde_json::Value;
use words::Asked;

use crate::gateway::{Refusal, Status, Table};
use crate::policy::Exposure;
use crate::project::Name;
use crate::sql::Plan;

pub struct Guard<'a> {
    asked: Asked,
    asker: &'a Exposure,
    rule_words: &'a RuleWords,
}

/// The columns of a statement that may be run for the asker.
pub struct Outputs<'a> {
    guard: &'a Guard<'a>,
    pub labels: Vec<Name>,
    /// Whether any text in the column is known to be stored, or to come from the question.
    verbatim: Vec<bool>,
}

impl<'a> Guard<'a> {
    pub fn new(asked: &str, asker: &'a Exposure, rule_words: &'a RuleWords) -> Self {
        Self { asked: Asked::new(asked), asker, rule_words }
    }

    pub fn outputs(&self, plan: &Plan) -> Result<Outputs<'_>, Refusal> {
        let (project, columns) = (self.asker.catalog().project(), 0..plan.columns().len());
        let verbatim = |column| origin::is_verbatim(project, plan, column, &self.asked);
        let verbatim: Vec<_> = columns.clone().map(verbatim).collect();
        let derived: Vec<_> = columns.map(|column| origin::is_derived(plan, column)).collect();
        // Words from the question may stand beside the figures, as the name of a row.
        let stray =
            derived.iter().zip(&verbatim).position(|(derived, verbatim)| !derived && !verbatim);
        if let Some(column) = stray.or((!derived.contains(&true)).then_some(0)) {
            return Err(refusal("unbacked_result", column, "is not worked out from a model"));
        }
        Ok(Outputs { guard: self, labels: self.labels(plan.columns()), verbatim })
    }
}

impl Outputs<'_> {
    /// A plan has no types, so the cells themselves show which columns hold text.
    pub fn check_cells(&self, table: &Table<'_>) -> Result<(), Refusal> {
        let shown = self.guard.asker.shown();
        if shown.structure && shown.rules {
            return Ok(());
        }
        let too_deep = || refusal("nested_value", 0, "or a later one is nested too deeply");
        table.check_cells(|column, cell| self.check(column, cell), too_deep)
    }

    fn check(&self, column: usize, cell: &Value) -> Result<(), Refusal> {
        match cell {
            Value::Null | Value::Bool(_) | Value::Number(_) => Ok(()),
            Value::Array(items) => items.iter().try_for_each(|item| self.check(column, item)),
            Value::Object(_) => {
                Err(refusal("nested_value", column, "is a struct or a row; select its fields"))
            }
            Value::String(_) if self.verbatim.get(column) == Some(&true) => Ok(()),
            Value::String(text) if words::is_figure(text) || self.guard.asked.has(text) => Ok(()),
            Value::String(_) => Err(refusal(
                "text_synthesis",
                column,
                "holds text that is not a stored value as it is, a date, or words from the \
                 question; return the stored column, a number or a truth value instead",
            )),
        }
    }
}

fn refusal(code: &'static str, column: usize, fault: &str) -> Refusal {
    let hint = format!("column {} {fault}", column + 1);
    Refusal::new(Status::Rejected, "unsupported_result_shape", code, hint)
}
