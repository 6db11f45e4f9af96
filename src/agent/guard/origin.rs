//! Where the values of a result's column come from.

use foldhash::HashSet;

use super::words::Asked;
use crate::project::Project;
use crate::sql::Plan;
use crate::sql::functions::Kind;
use crate::sql::plan::{Body, Col, Expr, Literal, Op, QueryId, SetOp, Source, SubqueryKind};

/// Each returns values of its first argument, unchanged.
const PICKS_FIRST: &str = "min max any_value arbitrary first last mode median arg_min arg_max \
    argmin argmax min_by max_by quantile_disc first_value last_value nth_value nullif list \
    array_agg unnest list_sort list_distinct list_extract";

/// Whether a column of the result depends on the rows of a model.
pub fn is_derived(plan: &Plan, column: usize) -> bool {
    Derived { plan, seen: HashSet::default() }.output(plan.root(), column)
}

/// Whether each value in a column of the result is stored, or was written by the asker. What a
/// model or a view defines counts as stored.
pub fn is_verbatim(project: &Project, plan: &Plan, column: usize, asked: &Asked) -> bool {
    Verbatim { project, plan, asked, seen: HashSet::default() }.output(plan.root(), column)
}

/// The arms whose values a set operation returns.
fn giving(op: SetOp, arms: &[QueryId]) -> impl Iterator<Item = QueryId> {
    arms.iter().copied().take(if op == SetOp::Union { arms.len() } else { 1 })
}

/// Looks for one path to a model, so an output seen before has nothing to add.
struct Derived<'a> {
    plan: &'a Plan,
    seen: HashSet<(QueryId, usize)>,
}

impl Derived<'_> {
    fn output(&mut self, id: QueryId, index: usize) -> bool {
        let plan = self.plan;
        self.seen.insert((id, index))
            && match &plan[id].body {
                Body::Select(_) => plan[id].output(index).is_some_and(|expr| self.expr(id, expr)),
                // An arm that reads nothing would add rows of the worker's own making.
                Body::Set { op, arms, .. } => {
                    giving(*op, arms).all(|arm| self.reads_model(arm))
                        && giving(*op, arms).any(|arm| self.output(arm, index))
                }
                Body::Values(rows) => {
                    rows.iter().filter_map(|row| row.get(index)).any(|expr| self.expr(id, expr))
                }
            }
    }

    fn expr(&mut self, block: QueryId, expr: &Expr) -> bool {
        let mut found = match expr {
            Expr::Column(col) => self.column(block, *col),
            Expr::Subquery(inner) => match inner.kind {
                SubqueryKind::Scalar | SubqueryKind::Array => self.output(inner.query, 0),
                SubqueryKind::Exists | SubqueryKind::Any(..) => self.reads_model(inner.query),
            },
            // Like `count(*)`, it tells how many rows there are.
            Expr::Call(call) if call.traits.kind != Kind::Scalar => {
                !call.traits.ignores_duplicates && self.reads_model(block)
            }
            _ => false,
        };
        expr.for_each_child(|child| found = found || self.expr(block, child));
        found
    }

    fn column(&mut self, block: QueryId, col: Col) -> bool {
        match &self.plan[col.rel].source {
            Source::Model(_) | Source::Table { .. } | Source::View(..) => true,
            Source::Function { args, .. } => args.iter().any(|arg| self.expr(block, arg)),
            Source::Subquery(id) | Source::Cte(id) | Source::Recursion(id) => {
                self.output(*id, col.index)
            }
        }
    }

    fn reads_model(&self, id: QueryId) -> bool {
        let query = &self.plan[id];
        if let Body::Set { arms, .. } = &query.body {
            return arms.iter().any(|arm| self.reads_model(*arm));
        }
        let from = query.select().and_then(|select| select.from.as_ref());
        let mut relations = from.into_iter().flat_map(|from| from.relations());
        let has_read =
            |part: &Expr| matches!(part, Expr::Subquery(it) if self.reads_model(it.query));
        relations.any(|rel| match &self.plan[rel].source {
            Source::Subquery(id) | Source::Cte(id) => self.reads_model(*id),
            Source::Function { .. } => false,
            Source::Model(_) | Source::Table { .. } | Source::View(..) | Source::Recursion(_) => {
                true
            }
        }) || query.outputs().any(|(_, expr)| expr.contains(has_read))
    }
}

/// Looks for one path that makes a value up, so an output seen before has none.
struct Verbatim<'a> {
    project: &'a Project,
    plan: &'a Plan,
    asked: &'a Asked,
    seen: HashSet<(QueryId, usize)>,
}

impl Verbatim<'_> {
    fn output(&mut self, id: QueryId, index: usize) -> bool {
        let plan = self.plan;
        !self.seen.insert((id, index))
            || match &plan[id].body {
                Body::Select(_) => plan[id].output(index).is_some_and(|expr| self.expr(expr)),
                Body::Set { op, arms, .. } => giving(*op, arms).all(|arm| self.output(arm, index)),
                Body::Values(rows) => self.all(rows.iter().filter_map(|row| row.get(index))),
            }
    }

    fn expr(&mut self, expr: &Expr) -> bool {
        match expr {
            Expr::Literal(Literal::Null) => true,
            Expr::Literal(Literal::Text(text) | Literal::Number(text)) => self.asked.has(text),
            Expr::Column(col) => self.column(*col),
            Expr::Op(Op::Coalesce | Op::Collate(_) | Op::List, operands) => self.all(operands),
            Expr::Op(Op::Index, operands) => self.all(operands.first()),
            Expr::Op(Op::Case, operands) => self.all(operands.chunks(2).filter_map(<[_]>::last)),
            Expr::Subquery(inner) => {
                matches!(inner.kind, SubqueryKind::Scalar | SubqueryKind::Array)
                    && self.output(inner.query, 0)
            }
            Expr::Call(call) => match call.name.as_str() {
                "coalesce" | "ifnull" | "greatest" | "least" => self.all(&call.args),
                "if" => self.all(call.args.iter().skip(1)),
                "lag" | "lead" => self.all(call.args.iter().step_by(2)),
                name => {
                    PICKS_FIRST.split(' ').any(|it| it == name) && self.all(call.inputs().next())
                }
            },
            Expr::Literal(Literal::Bool(_)) | Expr::Op(..) | Expr::Parameter(_) => false,
        }
    }

    fn column(&mut self, col: Col) -> bool {
        match &self.plan[col.rel].source {
            // Beside text, a struct turns into text that names its fields.
            Source::Model(_) | Source::View(..) => {
                self.plan.origin(col).is_none_or(|(_, stored)| {
                    let declared = self.project[stored.model].columns.get(stored.column);
                    declared.is_some_and(|it| !it.data_type.to_uppercase().contains("STRUCT"))
                })
            }
            Source::Function { name, args, .. } => name == "unnest" && self.all(args),
            Source::Subquery(id) | Source::Cte(id) | Source::Recursion(id) => {
                self.output(*id, col.index)
            }
            Source::Table { .. } => false,
        }
    }

    fn all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> bool {
        exprs.into_iter().all(|expr| self.expr(expr))
    }
}
