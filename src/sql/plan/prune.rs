//! Marks what a statement needs. What is left unmarked is never printed, so it is never read.
//!
//! Only an unused CTE, an unused output of a view and the unused part of an inner `*` go unmarked,
//! and nothing that could change the rows. A block that loses all its aggregates still has one
//! row, because the printer gives it `GROUP BY ()`.

use super::{
    Body, Col, Distinct, Expr, From, Key, Origin, Plan, QueryId, RelId, SetOp, Source,
    SubqueryKind, Usage,
};

/// A worklist, because marking a model's column may call for binding its definition.
pub(in crate::sql) struct Pruner {
    needs: Vec<Need>,
    usage: Usage,
    /// Row access rules are marked last, so whatever the statement also needs counts as its own.
    for_access_rules: Vec<Need>,
}

#[derive(Clone, Copy)]
enum Need {
    Rows(QueryId),
    Output(QueryId, usize),
    AllOutputs(QueryId),
    Relation(RelId),
    Column(Col),
}

impl Pruner {
    pub fn new(root: QueryId, outputs: Option<&[usize]>) -> Self {
        let mut needs = match outputs {
            Some(outputs) => outputs.iter().map(|index| Need::Output(root, *index)).collect(),
            None => vec![Need::AllOutputs(root)],
        };
        needs.push(Need::Rows(root));
        Self { needs, usage: Usage::Statement, for_access_rules: Vec::new() }
    }

    pub fn need(&mut self, expr: &Expr) {
        collect(expr, &mut self.needs);
    }

    pub fn need_for_access_rule(&mut self, expr: &Expr) {
        collect(expr, &mut self.for_access_rules);
    }

    /// Marks until it meets a read, or a column of one, whose definition the binder must supply.
    pub fn advance(&mut self, plan: &mut Plan) -> Option<(RelId, Option<usize>)> {
        loop {
            if self.needs.is_empty() {
                self.needs = std::mem::take(&mut self.for_access_rules);
                self.usage = Usage::AccessRule;
            }
            match self.needs.pop()? {
                Need::Rows(query) => self.rows(plan, query),
                Need::Output(query, index) => self.output(plan, query, index),
                Need::AllOutputs(query) => self.outputs(query, 0..plan[query].names.len()),
                Need::Relation(rel) => {
                    plan[rel].usage = self.usage;
                    match &plan[rel].source {
                        Source::Model(_) => return Some((rel, None)),
                        Source::Function { args, .. } => args.iter().for_each(|arg| self.need(arg)),
                        source => self.needs.extend(source.query().map(Need::Rows)),
                    }
                }
                Need::Column(Col { rel, index }) => match &mut plan[rel].source {
                    Source::Model(read) => {
                        if self.usage == Usage::Statement {
                            insert(&mut read.used, index);
                        }
                        if insert(&mut read.printed, index) {
                            return Some((rel, Some(index)));
                        }
                    }
                    Source::Table { used, .. } => drop(insert(used, index)),
                    source => self.needs.extend(source.query().map(|id| Need::Output(id, index))),
                },
            }
        }
    }

    fn outputs(&mut self, id: QueryId, indexes: impl Iterator<Item = usize>) {
        self.needs.extend(indexes.map(|index| Need::Output(id, index)));
        self.needs.push(Need::Rows(id));
    }

    /// Whatever decides which rows a query has.
    fn rows(&mut self, plan: &mut Plan, id: QueryId) {
        if plan[id].usage != Usage::Pruned {
            return;
        }
        plan[id].usage = self.usage;
        let query = &plan[id];
        let grouping = query.select().and_then(|select| select.grouping.as_ref());
        let keys = query.sort_keys().chain(grouping.into_iter().flat_map(|all| &all.keys));
        let cuts = query.limit.iter().chain(&query.offset);
        keys.filter_map(Key::expr).chain(cuts).for_each(|expr| self.need(expr));
        let pinned = pinned(plan, id).into_iter().enumerate().filter(|(_, pinned)| *pinned);
        self.outputs(id, pinned.map(|(index, _)| index));

        match &query.body {
            Body::Select(select) => {
                let conditions = select.filter.iter().chain(&select.having).chain(&select.qualify);
                conditions.for_each(|expr| self.need(expr));
                if let Some(from) = &select.from {
                    from.walk(&mut |part| match part {
                        From::Relation(rel) => self.needs.push(Need::Relation(*rel)),
                        From::Join(join) => join.on.iter().for_each(|on| self.need(on)),
                    });
                }
            }
            Body::Set { arms, .. } => self.needs.extend(arms.iter().copied().map(Need::Rows)),
            Body::Values(rows) => rows.iter().flatten().for_each(|expr| self.need(expr)),
        }
    }

    fn output(&mut self, plan: &mut Plan, id: QueryId, index: usize) {
        let query = &mut plan[id];
        match query.used.get_mut(index) {
            Some(used) if !*used => *used = true,
            _ => return,
        }
        if let Body::Set { arms, .. } = &query.body {
            self.needs.extend(arms.iter().map(|arm| Need::Output(*arm, index)));
        } else if let Some(expr) = query.output(index) {
            self.need(expr);
        }
    }
}

fn collect(expr: &Expr, needs: &mut Vec<Need>) {
    expr.walk(&mut |part| match part {
        Expr::Column(col) => needs.push(Need::Column(*col)),
        Expr::Subquery(inner) => needs.push(match inner.kind {
            SubqueryKind::Exists => Need::Rows(inner.query),
            _ => Need::AllOutputs(inner.query),
        }),
        _ => {}
    });
}

/// Adds to a sorted set, and says whether the item is new.
fn insert(set: &mut Vec<usize>, item: usize) -> bool {
    set.binary_search(&item).map_err(|at| set.insert(at, item)).is_err()
}

/// The outputs that a query keeps whether or not they are used. The arms of a set operation must
/// stay aligned, so it keeps whatever any arm keeps.
fn pinned(plan: &Plan, id: QueryId) -> Vec<bool> {
    let query = &plan[id];
    let mut kept = match &query.body {
        Body::Select(select) if !matches!(select.distinct, Distinct::Rows) => {
            let mut kept: Vec<bool> = select
                .outputs
                .iter()
                .map(|o| o.origin == Origin::Written || o.expr.has_call(|c| c.traits.returns_set))
                .collect();
            for key in select.grouping.iter().flat_map(|grouping| &grouping.keys) {
                pin(&mut kept, key);
            }
            kept
        }
        Body::Set { op: SetOp::Union, all: true, arms } if !query.recursive => {
            let mut kept = vec![false; query.names.len()];
            for arm in arms {
                kept.iter_mut().zip(pinned(plan, *arm)).for_each(|(any, one)| *any |= one);
            }
            kept
        }
        _ => vec![true; query.names.len()],
    };
    query.sort_keys().for_each(|key| pin(&mut kept, key));
    kept
}

fn pin(kept: &mut [bool], key: &Key) {
    if let Key::Output(index) = key
        && let Some(kept) = kept.get_mut(*index)
    {
        *kept = true;
    }
}
