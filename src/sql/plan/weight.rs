//! How large a plan grows inside the engine, which copies parts of it while planning.
//!
//! That work is neither counted against the engine's memory nor stopped by a deadline, and each
//! level of nesting multiplies it: thirty nested `BETWEEN`s would take all the memory there is.

use foldhash::HashMap;

use super::{Body, Col, Expr, From, Op, Plan, QueryId, Source};
use crate::sql::Limit;
use crate::sql::functions::Kind;

/// The scalar macros that use an argument twice.
const REPEATING: [&str; 6] = [
    "array_pop_back",
    "array_to_string",
    "array_to_string_comma_default",
    "fmod",
    "nullif",
    "split_part",
];

impl Plan {
    /// An estimate, in expression nodes.
    pub(in crate::sql) fn weight(&self) -> usize {
        let (queries, columns) = (vec![None; self.queries.len()], HashMap::default());
        Scales { plan: self, queries, columns, depth: 0 }.query(self.root)
    }
}

struct Scales<'p> {
    plan: &'p Plan,
    queries: Vec<Option<usize>>,
    columns: HashMap<Col, usize>,
    depth: usize,
}

impl Scales<'_> {
    fn query(&mut self, id: QueryId) -> usize {
        if let Some(Some(known)) = self.queries.get(id.0) {
            return *known;
        }
        let (plan, mut total) = (self.plan, 0_usize);
        let mut add = |weight| total = total.saturating_add(weight);
        let query = &plan[id];
        query.exprs().into_iter().for_each(|expr| add(self.written(expr)));
        match &query.body {
            Body::Values(_) => {}
            Body::Set { arms, .. } => arms.iter().for_each(|arm| add(self.query(*arm))),
            Body::Select(select) => {
                select.filter.iter().chain(&select.having).for_each(|it| add(self.pushed(it)));
                if let Some(from) = &select.from {
                    from.walk(&mut |part| match part {
                        From::Join(join) => join.on.iter().for_each(|on| add(self.pushed(on))),
                        From::Relation(rel) => match &plan[*rel].source {
                            Source::Function { args, .. } => {
                                args.iter().for_each(|arg| add(self.written(arg)));
                            }
                            source => add(source.query().map_or(0, |inner| self.query(inner))),
                        },
                    });
                }
            }
        }
        self.queries.get_mut(id.0).into_iter().for_each(|known| *known = Some(total));
        total
    }

    fn written(&mut self, expr: &Expr) -> usize {
        let inside = if let Expr::Subquery(inner) = expr { self.query(inner.query) } else { 0 };
        with_parts(expr, |part| self.written(part)).saturating_add(inside)
    }

    /// A condition, once the engine has pushed it down and put definitions in place of columns.
    fn pushed(&mut self, expr: &Expr) -> usize {
        if self.depth > Limit::OPERATORS {
            return usize::MAX;
        }
        self.depth += 1;
        let weight = match expr {
            Expr::Column(col) => self.column(*col),
            Expr::Call(call) if call.traits.kind != Kind::Scalar => 1,
            _ => with_parts(expr, |part| self.pushed(part)),
        };
        self.depth -= 1;
        weight
    }

    fn column(&mut self, col: Col) -> usize {
        let Some(query) = self.plan[col.rel].source.query() else { return 1 };
        if let Some(known) = self.columns.get(&col) {
            return *known;
        }
        let weight = self.output(query, col.index);
        self.columns.insert(col, weight);
        weight
    }

    fn output(&mut self, id: QueryId, index: usize) -> usize {
        let plan = self.plan;
        match &plan[id].body {
            Body::Set { arms, .. } => {
                arms.iter().map(|arm| self.output(*arm, index)).fold(0, usize::saturating_add)
            }
            _ => plan[id].output(index).map_or(1, |value| self.pushed(value)),
        }
    }
}

/// The weight of a node with its parts, some of which the engine takes more than once.
fn with_parts(expr: &Expr, mut weigh: impl FnMut(&Expr) -> usize) -> usize {
    let (mut copies, others) = match expr {
        Expr::Op(Op::Between | Op::In, _) => (3, 1),
        Expr::Op(Op::Lambda(_), _) => (2, 2),
        Expr::Call(call) if REPEATING.contains(&call.name.as_str()) => (2, 2),
        _ => (1, 1),
    };
    let mut total = 1_usize;
    expr.for_each_child(|part| {
        total = total.saturating_add(weigh(part).saturating_mul(copies));
        copies = others;
    });
    total
}
