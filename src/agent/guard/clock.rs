//! Where `execution.as_of` fixes today, the database's clock would answer for another day.

use crate::gateway::{Refusal, Status};
use crate::sql::Plan;
use crate::sql::plan::{Expr, Op};

const CLOCKS: &str = "now today ago get_current_timestamp transaction_timestamp \
    statement_timestamp clock_timestamp current_date current_timestamp current_localtimestamp \
    localtimestamp";

/// What the project's own views do is left to them.
pub fn check_no_clock(plan: &Plan) -> Result<(), Refusal> {
    let is_clock = |name: &str| CLOCKS.split(' ').any(|clock| clock.eq_ignore_ascii_case(name));
    let reads_clock = |part: &Expr| match part {
        Expr::Op(Op::Keyword(word), _) => is_clock(word),
        Expr::Call(call) => is_clock(&call.name) || call.name == "age" && call.args.len() == 1,
        _ => false,
    };
    let queries = plan.queries().map(|(_, query)| query);
    let written = queries.filter(|query| query.select().is_some_and(|it| it.token.is_some()));
    if written.flat_map(|query| query.exprs()).any(|expr| expr.contains(reads_clock)) {
        let hint = "today is fixed for this service; write its date as a literal";
        return Err(Refusal::new(Status::Rejected, "unsupported_query", "clock_not_today", hint));
    }
    Ok(())
}
