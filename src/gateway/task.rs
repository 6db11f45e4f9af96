//! One request on its way through the pipeline, and step 5.

use super::evidence::Evidence;
use super::{Admitted, Answer, Compliant, Refusal, Trace};
use crate::engine::{Cancel, Engine, EngineError, ErrorClass, Numbers, Query};
use crate::sql;

/// Rows in a result, unless the caller asks for another number.
pub const DEFAULT_ROWS: usize = 1_000;
/// Rows in a result, whatever the caller asks for.
pub const MAX_ROWS: usize = 10_000;

/// The steps that a tool may take. Whatever it learns on the way goes into the request's record.
pub struct Task<'a> {
    pub(super) admitted: Admitted<'a>,
    pub(super) engine: &'a Engine,
    pub(super) cancel: &'a Cancel,
    pub(super) trace: &'a mut Trace,
}

impl Task<'_> {
    /// Steps 1 to 4.
    pub fn check(&mut self, sql: &str) -> Result<Compliant, Refusal> {
        self.admitted.check(sql, self.trace)
    }

    /// The columns and evidence of a statement, without running it.
    pub fn describe(&self, statement: &Compliant) -> Answer {
        let (catalog, caller) = (self.admitted.checker().catalog(), self.admitted.caller());
        let evidence = Evidence::of(catalog, &caller.exposure, statement);
        Answer::default().with("columns", &statement.plan().columns()).with("evidence", &evidence)
    }

    /// Has the database check a statement, and reads no rows.
    pub fn dry_run(&self, statement: &Compliant) -> Result<Answer, Refusal> {
        let sql = sql::print(self.admitted.checker().catalog(), statement.plan(), None);
        self.engine.dry_run(&sql, statement.plan().columns(), self.cancel).map_err(failure)?;
        Ok(self.describe(statement))
    }

    /// Step 5. The engine gets SQL printed from the plan, never the caller's text.
    pub fn run(&self, statement: &Compliant, limit: Option<usize>) -> Result<Answer, Refusal> {
        let plan = statement.plan();
        let max_rows = limit.unwrap_or(DEFAULT_ROWS).min(MAX_ROWS);
        let sql = sql::print(self.admitted.checker().catalog(), plan, Some(max_rows));
        let query =
            Query { sql: &sql, columns: plan.columns(), max_rows, numbers: Numbers::Portable };
        let rows = self.engine.run(query, self.cancel).map_err(failure)?;
        Ok(self.describe(statement).with_rows(rows))
    }
}

fn failure(error: EngineError) -> Refusal {
    if error.class != ErrorClass::Cancelled {
        tracing::warn!("a query failed: {:?}", error.detail());
    }
    Refusal::from(&error)
}
