//! Changes to a plan that is still being bound.

use super::{Body, Col, Distinct, Expr, From, Key, Plan, Query, QueryId, RelId};
use super::{Source, SubqueryKind};

impl Plan {
    /// Lets `change` replace each column that a query uses, at any depth.
    pub(in crate::sql) fn rewire(&mut self, id: QueryId, change: &mut impl FnMut(&mut Col)) {
        let query = &mut self[id];
        let (mut queries, mut relations) = (query.ctes.clone(), Vec::new());
        if let Body::Set { arms, .. } = &query.body {
            queries.extend(arms);
        }
        for expr in query.exprs_mut(&mut relations) {
            expr.rewire(change, &mut queries);
        }
        for rel in relations {
            match &mut self[rel].source {
                Source::Subquery(inner) => queries.push(*inner),
                Source::Function { args, .. } => {
                    args.iter_mut().for_each(|arg| arg.rewire(change, &mut queries));
                }
                _ => {}
            }
        }
        queries.into_iter().for_each(|inner| self.rewire(inner, change));
    }
}

impl Query {
    /// Every expression of the query itself. Its relations are added to `relations`.
    pub(in crate::sql) fn exprs_mut(&mut self, relations: &mut Vec<RelId>) -> Vec<&mut Expr> {
        let mut exprs: Vec<_> = self.limit.iter_mut().chain(&mut self.offset).collect();
        let mut keys: Vec<_> = self.order.iter_mut().map(|sort| &mut sort.key).collect();
        match &mut self.body {
            Body::Set { .. } => {}
            Body::Values(rows) => exprs.extend(rows.iter_mut().flatten()),
            Body::Select(select) => {
                exprs.extend(select.outputs.iter_mut().map(|output| &mut output.expr));
                exprs.extend(select.filter.iter_mut().chain(&mut select.having));
                exprs.extend(&mut select.qualify);
                keys.extend(select.grouping.iter_mut().flat_map(|grouping| &mut grouping.keys));
                if let Distinct::On(on) = &mut select.distinct {
                    keys.extend(on);
                }
                let mut parts = Vec::from_iter(&mut select.from);
                while let Some(part) = parts.pop() {
                    match part {
                        From::Relation(rel) => relations.push(*rel),
                        From::Join(join) => {
                            exprs.extend(&mut join.on);
                            parts.extend([&mut join.left, &mut join.right]);
                        }
                    }
                }
            }
        }
        exprs.extend(keys.into_iter().filter_map(|key| match key {
            Key::Output(_) => None,
            Key::Expr(expr) => Some(expr),
        }));
        exprs
    }
}

impl Expr {
    /// The parts that [`for_each_child`](Self::for_each_child) visits.
    pub(in crate::sql) fn children_mut(&mut self) -> Vec<&mut Self> {
        match self {
            Self::Column(_) | Self::Literal(_) | Self::Parameter(_) => Vec::new(),
            Self::Op(_, operands) => operands.iter_mut().collect(),
            Self::Call(call) => {
                let mut parts: Vec<_> = call.args.iter_mut().chain(&mut call.filter).collect();
                parts.extend(call.order.iter_mut().map(|sort| &mut sort.key));
                if let Some(window) = &mut call.over {
                    parts.extend(&mut window.partition);
                    parts.extend(window.order.iter_mut().map(|sort| &mut sort.key));
                    let bounds = window.frame.iter_mut().flat_map(|frame| &mut frame.bounds);
                    parts.extend(bounds.flat_map(|bound| &mut bound.0));
                }
                parts
            }
            Self::Subquery(subquery) => match &mut subquery.kind {
                SubqueryKind::Any(_, left) => vec![left],
                SubqueryKind::Scalar | SubqueryKind::Exists | SubqueryKind::Array => Vec::new(),
            },
        }
    }

    fn rewire(&mut self, change: &mut impl FnMut(&mut Col), subqueries: &mut Vec<QueryId>) {
        match self {
            Self::Column(col) => change(col),
            Self::Subquery(inner) => subqueries.push(inner.query),
            _ => {}
        }
        self.children_mut().into_iter().for_each(|child| child.rewire(change, subqueries));
    }
}
