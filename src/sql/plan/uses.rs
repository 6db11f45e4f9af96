//! Which relations an expression depends on, through any depth of subqueries.

use super::{Body, Expr, From, Key, Plan, QueryId, RelId, Source};

impl Plan {
    /// Whether a column of one of these relations occurs in `expr`, before any pruning.
    pub(in crate::sql) fn uses(&self, expr: &Expr, relations: &[RelId]) -> bool {
        expr.contains(|part| match part {
            Expr::Column(col) => relations.contains(&col.rel),
            Expr::Subquery(inner) => self.query_uses(inner.query, relations),
            _ => false,
        })
    }

    pub(in crate::sql) fn query_uses(&self, id: QueryId, relations: &[RelId]) -> bool {
        let query = &self[id];
        let mut exprs: Vec<_> = query.sort_keys().filter_map(Key::expr).collect();
        exprs.extend(query.limit.iter().chain(&query.offset));
        let mut queries = query.ctes.clone();
        match &query.body {
            Body::Set { arms, .. } => queries.extend(arms),
            Body::Values(rows) => exprs.extend(rows.iter().flatten()),
            Body::Select(select) => {
                exprs.extend(select.outputs.iter().map(|output| &output.expr));
                exprs.extend(select.filter.iter().chain(&select.having).chain(&select.qualify));
                exprs
                    .extend(select.grouping.iter().flat_map(|all| &all.keys).filter_map(Key::expr));
                exprs.extend(select.from.iter().flat_map(From::joins).flat_map(|join| &join.on));
                for rel in select.from.iter().flat_map(From::relations) {
                    match &self[rel].source {
                        Source::Subquery(inner) => queries.push(*inner),
                        Source::Function { args, .. } => exprs.extend(args),
                        _ => {}
                    }
                }
            }
        }
        exprs.into_iter().any(|expr| self.uses(expr, relations))
            || queries.into_iter().any(|inner| self.query_uses(inner, relations))
    }
}
