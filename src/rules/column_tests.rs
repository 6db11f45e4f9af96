//! The tests that a statement makes of one column alone, and what they give for a value of it.

use foldhash::HashMap;

use crate::project::ColumnRef;
use crate::sql::Plan;
use crate::sql::eval::{Possible, eval};
use crate::sql::functions::Kind;
use crate::sql::plan::{Col, Expr, JoinKind, Op, RelId};

pub(super) struct ColumnTest<'p> {
    plan: &'p Plan,
    column: ColumnRef,
    expr: &'p Expr,
    /// The read whose column it tests.
    pub read: RelId,
    /// It decides which rows go on, and not only what they show.
    pub is_filter: bool,
}

/// What a value is worked out from.
#[derive(Clone, Copy, PartialEq)]
enum Input {
    Constants,
    Column(RelId),
    More,
}

struct Finder<'p> {
    plan: &'p Plan,
    column: ColumnRef,
    inputs: HashMap<Col, Input>,
    found: Vec<ColumnTest<'p>>,
}

/// The largest such tests, wherever they are.
pub(super) fn of(plan: &Plan, column: ColumnRef) -> Vec<ColumnTest<'_>> {
    let mut finder = Finder { plan, column, inputs: HashMap::default(), found: Vec::new() };
    for (_, query) in plan.queries() {
        let Some(select) = query.select() else { continue };
        for join in select.from.iter().flat_map(|from| from.joins()) {
            // A list that rows must not be in is as good as constants, and says nothing by itself.
            let listed =
                join.right.relations().into_iter().filter(|rel| plan[*rel].read().is_none());
            let columns =
                join.on.iter().flat_map(Expr::columns).filter(|_| join.kind == JoinKind::Anti);
            let listed: Vec<_> = listed.collect();
            finder.inputs.extend(
                columns.filter(|it| listed.contains(&it.rel)).map(|it| (it, Input::Constants)),
            );
        }
        for filter in query.conditions().into_iter().chain(&select.having).chain(&select.qualify) {
            finder.visit(filter, Some(true));
        }
        for (_, output) in query.outputs() {
            finder.visit(output, None);
        }
    }
    finder.found
}

impl ColumnTest<'_> {
    pub fn result(&self, value: &Possible) -> Possible {
        self.evaluate(self.expr, value, &mut HashMap::default())
    }

    fn evaluate(
        &self,
        expr: &Expr,
        value: &Possible,
        known: &mut HashMap<Col, Possible>,
    ) -> Possible {
        eval(expr, &mut |part: &Expr| {
            let col = part.as_column()?;
            if !known.contains_key(&col) {
                let own = match self.plan.definition(col) {
                    _ if is_column(self.plan, col, self.column) => value.clone(),
                    Some(definition) => self.evaluate(definition, value, known),
                    None => Possible::ANY,
                };
                known.insert(col, own);
            }
            known.get(&col).cloned()
        })
    }
}

impl<'p> Finder<'p> {
    /// `place` is `Some` where a truth value is wanted, and true if that filters rows.
    fn visit(&mut self, expr: &'p Expr, place: Option<bool>) {
        let op = expr.as_op().map(|(op, _)| op);
        let is_test = place.is_some() || op.is_some_and(|op| op.is_test());
        let is_filter = place == Some(true);
        if is_test && let Input::Column(read) = self.input(expr) {
            return self.found.push(ColumnTest {
                plan: self.plan,
                column: self.column,
                expr,
                read,
                is_filter,
            });
        }
        let mut index = 0;
        expr.for_each_child(|child| {
            let is_condition = match expr {
                Expr::Op(Op::Case, all) => index % 2 == 0 && index + 1 < all.len(),
                Expr::Call(call) => call.filter.as_ref().is_some_and(|it| std::ptr::eq(it, child)),
                _ => false,
            };
            let is_logic = matches!(op, Some(Op::And | Op::Or | Op::Not | Op::Is(_)));
            self.visit(
                child,
                if is_logic { Some(is_filter) } else { is_condition.then_some(false) },
            );
            index += 1;
        });
    }

    fn input(&mut self, expr: &Expr) -> Input {
        let mut all = match expr {
            Expr::Column(col) => return self.column_input(*col),
            Expr::Call(call) if call.traits.kind != Kind::Scalar => return Input::More,
            Expr::Subquery(inner) if !self.plan.correlations(inner.query).is_empty() => {
                return Input::More;
            }
            _ => Input::Constants,
        };
        expr.for_each_child(|child| {
            all = match all {
                Input::More => all,
                _ => match (all, self.input(child)) {
                    (Input::Constants, one) | (one, Input::Constants) => one,
                    (one, other) => {
                        if one == other {
                            one
                        } else {
                            Input::More
                        }
                    }
                },
            };
        });
        all
    }

    fn column_input(&mut self, col: Col) -> Input {
        if let Some(known) = self.inputs.get(&col) {
            return *known;
        }
        let input = match self.plan.definition(col) {
            _ if is_column(self.plan, col, self.column) => Input::Column(col.rel),
            // A constant of a subquery is NULL or not by which rows that has.
            Some(definition) => Some(self.input(definition))
                .filter(|it| *it != Input::Constants)
                .unwrap_or(Input::More),
            None => Input::More,
        };
        self.inputs.insert(col, input);
        input
    }
}

fn is_column(plan: &Plan, col: Col, column: ColumnRef) -> bool {
    col.index == column.column && plan[col.rel].read().is_some_and(|it| it.model == column.model)
}
