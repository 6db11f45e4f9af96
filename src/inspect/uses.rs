//! Each use of a model or a view in a plan, and what it is reached through.

use foldhash::HashSet;

use crate::project::{ColumnRef, ViewId};
use crate::sql::Plan;
use crate::sql::plan::{Body, Expr, QueryId, RelId, Source, Usage};

/// One of the project's definitions, between a statement and what it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Via {
    View(ViewId),
    Calculated(ColumnRef),
}

pub(super) struct Use {
    pub rel: RelId,
    /// The block whose `FROM` holds it.
    pub block: QueryId,
    /// Outermost first. Empty where the statement itself names the relation.
    pub via: Vec<Via>,
}

pub(super) fn uses(plan: &Plan) -> Vec<Use> {
    let mut found = Vec::new();
    let (mut pending, mut seen) = (vec![(plan.root(), Vec::new())], HashSet::default());
    while let Some((block, via)) = pending.pop() {
        let query = &plan[block];
        if query.usage != Usage::Statement || !seen.insert((block, via.clone())) {
            continue;
        }
        let mut enter = |inner: Vec<QueryId>, step: Option<Via>| {
            let via: Vec<_> = via.iter().copied().chain(step).collect();
            pending.extend(inner.into_iter().map(|inner| (inner, via.clone())));
        };
        enter(subqueries(query.exprs()), None);
        if let Body::Set { arms, .. } = &query.body {
            enter(arms.clone(), None);
        }
        let from = query.select().and_then(|select| select.from.as_ref());
        for rel in from.into_iter().flat_map(|from| from.relations()) {
            match &plan[rel].source {
                Source::Model(read) => {
                    for (column, expr) in &read.computed {
                        let column = ColumnRef { model: read.model, column: *column };
                        enter(subqueries([expr]), Some(Via::Calculated(column)));
                    }
                }
                Source::View(view, inner) => enter(vec![*inner], Some(Via::View(*view))),
                Source::Function { args, .. } => enter(subqueries(args), None),
                source => enter(Vec::from_iter(source.query()), None),
            }
            if matches!(plan[rel].source, Source::Model(_) | Source::View(..)) {
                found.push(Use { rel, block, via: via.clone() });
            }
        }
    }
    found
}

fn subqueries<'p>(exprs: impl IntoIterator<Item = &'p Expr>) -> Vec<QueryId> {
    let mut queries = Vec::new();
    for expr in exprs {
        expr.walk(&mut |part| {
            if let Expr::Subquery(inner) = part {
                queries.push(inner.query);
            }
        });
    }
    queries
}
