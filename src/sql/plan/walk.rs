//! Ways of going over a plan.

use foldhash::HashSet;

use super::{Body, Col, Expr, Key, Plan, Query, QueryId, Read, Site, Source};
use crate::sql::Tokens;

impl Query {
    /// The join conditions and the filter: what decides a block's input rows.
    pub fn conditions(&self) -> Vec<&Expr> {
        let Some(select) = self.select() else { return Vec::new() };
        let joins = select.from.iter().flat_map(|from| from.joins());
        joins.filter_map(|join| join.on.as_ref()).chain(&select.filter).collect()
    }

    /// The grouping keys, whichever sets they are in.
    pub fn group_keys(&self) -> impl Iterator<Item = &Expr> {
        let grouping = self.select().and_then(|select| select.grouping.as_ref());
        grouping.into_iter().flat_map(|all| &all.keys).filter_map(|key| self.key(key))
    }

    /// Every expression of the query itself that is left after pruning.
    pub fn exprs(&self) -> Vec<&Expr> {
        let mut exprs = self.conditions();
        let grouping = self.select().and_then(|select| select.grouping.as_ref());
        exprs.extend(grouping.into_iter().flat_map(|all| &all.keys).filter_map(Key::expr));
        exprs.extend(self.results().chain(&self.limit).chain(&self.offset));
        if let Body::Values(rows) = &self.body {
            exprs.extend(rows.iter().flatten());
        }
        exprs
    }
}

impl Expr {
    pub fn columns(&self) -> Vec<Col> {
        let mut columns = Vec::new();
        self.walk(&mut |part| columns.extend(part.as_column()));
        columns
    }
}

impl Plan {
    /// Calls `visit` on each expression of a query and of every query under it.
    pub fn walk_query<'p>(&'p self, id: QueryId, visit: &mut impl FnMut(&'p Expr)) {
        let (mut pending, mut seen) = (vec![id], HashSet::default());
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            let query = &self[id];
            let mut exprs = query.exprs();
            if let Body::Set { arms, .. } = &query.body {
                pending.extend(arms);
            }
            let from = query.select().and_then(|select| select.from.as_ref());
            for rel in from.into_iter().flat_map(|from| from.relations()) {
                match &self[rel].source {
                    Source::Function { args, .. } => exprs.extend(args),
                    source => pending.extend(source.query()),
                }
            }
            for expr in exprs {
                expr.walk(&mut |part| {
                    if let Expr::Subquery(inner) = part {
                        pending.push(inner.query);
                    }
                    visit(part);
                });
            }
        }
    }

    /// The columns of enclosing blocks that a query uses, and perhaps some of a CTE that it reads.
    pub fn correlations(&self, id: QueryId) -> Vec<Col> {
        let mut outer = Vec::new();
        self.walk_query(id, &mut |part| outer.extend(part.as_column()));
        outer.retain(|col| col.rel < self[id].first_rel);
        outer.sort_unstable();
        outer.dedup();
        outer
    }

    /// The columns of models and tables that an output's value is worked out from. A subquery in
    /// it counts whole, but the filters of the blocks that it passes through do not.
    pub fn inputs(&self, query: QueryId, output: usize) -> Vec<Col> {
        self.trace(query, output, false)
    }

    /// Like [`Plan::inputs`], but a view's column is an input itself and is not followed further.
    pub fn nearest_inputs(&self, query: QueryId, output: usize) -> Vec<Col> {
        self.trace(query, output, true)
    }

    fn trace(&self, query: QueryId, output: usize, stops_at_views: bool) -> Vec<Col> {
        let (mut outputs, mut columns) = (vec![(query, output)], Vec::new());
        let (mut seen, mut found) = (HashSet::default(), Vec::new());
        loop {
            let mut exprs: Vec<&Expr> = Vec::new();
            if let Some((id, index)) = outputs.pop() {
                match &self[id].body {
                    Body::Select(_) => exprs.extend(self[id].output(index)),
                    Body::Set { arms, .. } => outputs.extend(arms.iter().map(|arm| (*arm, index))),
                    Body::Values(rows) => {
                        exprs.extend(rows.iter().filter_map(|row| row.get(index)))
                    }
                }
            } else if let Some(col) = columns.pop() {
                let Col { rel, index } = col;
                match &self[rel].source {
                    _ if !seen.insert(col) => {}
                    Source::Model(read) => {
                        found.push(col);
                        exprs.extend(read.definition(index));
                    }
                    Source::Table { .. } => found.push(col),
                    Source::View(..) if stops_at_views => found.push(col),
                    Source::Function { args, .. } => exprs.extend(args),
                    Source::Recursion(id) => outputs.push((*id, index)),
                    source => outputs.extend(source.query().map(|id| (id, index))),
                }
            } else {
                return found;
            }
            for expr in exprs {
                expr.walk(&mut |part| match part {
                    Expr::Subquery(inner) => {
                        self.walk_query(inner.query, &mut |part| columns.extend(part.as_column()));
                    }
                    _ => columns.extend(part.as_column()),
                });
            }
        }
    }
}

impl Site {
    /// What the caller's statement calls the relation, as it is written there.
    pub fn label(self, tokens: &Tokens) -> &str {
        let end = self.alias.map_or(tokens.name(self.name).end, |alias| alias.0 + 1);
        tokens.spelling(end - 1..end)
    }
}

impl Read {
    /// The columns of the model that the statement reads.
    pub fn listed_columns(&self) -> impl Iterator<Item = usize> {
        self.used.iter().copied().filter(|index| *index < self.width)
    }
}
