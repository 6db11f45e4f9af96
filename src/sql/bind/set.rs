//! Set operations, and the recursive CTEs that are written as one.

use foldhash::{HashMap, HashSet};
use smol_str::StrExt;
use sqlparser::ast;

use super::query::{Cte, Modifiers, rename};
use super::{Binder, Shared, refuse};
use crate::project::Name;
use crate::sql::plan::{Body, Expr, From, Query, QueryId, SetOp, Source};
use crate::sql::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
struct Operator {
    op: SetOp,
    all: bool,
    by_name: bool,
}

impl<'a> Binder<'a> {
    pub(super) fn set_operation(
        &mut self,
        body: &'a ast::SetExpr,
        own_name: Option<&'a ast::TableAlias>,
    ) -> Result<QueryId> {
        let Some((mut left, operator, last)) = split(body)? else {
            return self.body(body, Modifiers::default(), None);
        };
        let own_name = own_name.filter(|_| operator.op == SetOp::Union && !operator.by_name);
        // A long chain of one operator is one node, so its length is no depth.
        let mut written = vec![last];
        while let Some((before, same, arm)) = split(left)?
            && same == operator
            && own_name.is_none()
        {
            written.push(arm);
            left = before;
        }

        let first_rel = self.next_rel();
        let mut arms = vec![self.arm(left)?];
        let names = arms.first().map(|arm| self.plan[*arm].names.clone()).unwrap_or_default();
        let id = self.add_query(Query::new(Body::Values(Vec::new()), names, first_rel));
        let visible = self.context.ctes.len();
        if let Some(alias) = own_name {
            rename(&mut self.plan[id].names, alias, false)?;
            let query = Shared { id, size: 0, depth: 0 };
            let name = Name::new(&alias.name.value);
            self.context.ctes.push(Cte { name, query, is_recursion: true, is_open: false });
        }
        // The engine nests the arms of anything but a union.
        self.grow(0, if operator.op == SetOp::Union { 0 } else { written.len() })?;
        for arm in written.into_iter().rev() {
            arms.push(self.arm(arm)?);
        }
        self.context.ctes.truncate(visible);

        if operator.by_name {
            arms = self.align_by_name(id, arms)?;
        } else if arms.iter().any(|arm| self.guesses_columns(*arm)) {
            return Err(Error::unsupported("a set operation over a table's `*`"));
        }
        if arms.iter().any(|arm| self.plan[*arm].names.len() != self.plan[id].names.len()) {
            return Err(Error::invalid(
                "the sides of a set operation differ in their number of columns",
            ));
        }
        let mut inside = self.plan.relations.iter().skip(first_rel.0);
        let recursive = own_name.is_some()
            && inside.any(|relation| matches!(relation.source, Source::Recursion(of) if of == id));
        let query = &mut self.plan[id];
        (query.body, query.recursive) =
            (Body::Set { op: operator.op, all: operator.all, arms }, recursive);
        Ok(id)
    }

    /// The position of each name that any arm gives to a column. The earliest arm wins.
    pub(super) fn names_in_arms(&self, id: QueryId) -> HashMap<Name, usize> {
        let (mut positions, mut pending) = (HashMap::default(), vec![id]);
        while let Some(query) = pending.pop().map(|id| &self.plan[id]) {
            for (index, name) in query.names.iter().enumerate() {
                positions.entry(self.dialect.folded(name)).or_insert(index);
            }
            if let Body::Set { arms, .. } = &query.body {
                pending.extend(arms.iter().rev());
            }
        }
        positions
    }

    fn arm(&mut self, arm: &'a ast::SetExpr) -> Result<QueryId> {
        self.deeper(1, |binder| binder.body(arm, Modifiers::default(), None))
    }

    /// Gives every arm all the names, in one order, with NULL for those that it lacks.
    fn align_by_name(&mut self, id: QueryId, arms: Vec<QueryId>) -> Result<Vec<QueryId>> {
        let (mut names, mut known) = (Vec::new(), HashSet::default());
        for own in arms.iter().map(|arm| &self.plan[*arm].names) {
            refuse(
                super::names::unique(self.dialect, own) != *own,
                "a repeated name in `UNION BY NAME`",
            )?;
            names.extend(
                own.iter().filter(|name| known.insert(name.to_ascii_lowercase_smolstr())).cloned(),
            );
            super::query::within_width(names.len())?;
        }
        let mut aligned = Vec::new();
        for arm in arms {
            self.grow(names.len(), 2)?;
            let (rel, table) = self.subquery_table(arm)?;
            let column = |name: &Name| {
                (name.clone(), table.column(self.catalog, name).unwrap_or(Expr::NULL))
            };
            let columns = names.iter().map(column).collect();
            aligned.push(self.project(From::Relation(rel), columns, self.plan[arm].first_rel));
        }
        self.plan[id].used = vec![false; names.len()];
        self.plan[id].names = names;
        Ok(aligned)
    }
}

fn split(body: &ast::SetExpr) -> Result<Option<(&ast::SetExpr, Operator, &ast::SetExpr)>> {
    use ast::SetQuantifier as Quantifier;
    let ast::SetExpr::SetOperation { left, op, set_quantifier, right } = body else {
        return Ok(None);
    };
    let op = match op {
        ast::SetOperator::Union => SetOp::Union,
        ast::SetOperator::Intersect => SetOp::Intersect,
        ast::SetOperator::Except | ast::SetOperator::Minus => SetOp::Except,
    };
    let (all, by_name) = match set_quantifier {
        Quantifier::None | Quantifier::Distinct => (false, false),
        Quantifier::All => (true, false),
        Quantifier::ByName | Quantifier::DistinctByName => (false, true),
        Quantifier::AllByName => (true, true),
    };
    refuse(by_name && op != SetOp::Union, "`BY NAME` without `UNION`")?;
    Ok(Some((left, Operator { op, all, by_name }, right)))
}

/// The select lists of a set operation's arms, as far as their positions are those of its output.
pub(super) fn select_lists(body: &ast::SetExpr) -> Vec<&[ast::SelectItem]> {
    let (mut lists, mut pending) = (Vec::new(), vec![body]);
    while let Some(body) = pending.pop() {
        match (body, split(body)) {
            (ast::SetExpr::Select(select), _) => lists.push(select.projection.as_slice()),
            (ast::SetExpr::Query(query), _) => pending.push(&query.body),
            (_, Ok(Some((left, operator, _)))) if operator.by_name => pending.push(left),
            (_, Ok(Some((left, _, right)))) => pending.extend([right, left]),
            _ => {}
        }
    }
    lists
}

/// `ORDER BY` after a set operation may repeat an expression from any of its arms.
pub(super) fn position_in_arms(arms: &[&[ast::SelectItem]], key: &ast::Expr) -> Option<usize> {
    fn column(expr: &ast::Expr) -> Option<&str> {
        match expr {
            ast::Expr::Identifier(name) => Some(&name.value),
            ast::Expr::CompoundIdentifier(parts) => Some(&parts.last()?.value),
            _ => None,
        }
    }
    let find = |is_it: &dyn Fn(&ast::Expr) -> bool| {
        arms.iter().find_map(|items| {
            let exprs = items.iter().map_while(|item| match item {
                ast::SelectItem::UnnamedExpr(expr)
                | ast::SelectItem::ExprWithAlias { expr, .. } => Some(expr),
                _ => None,
            });
            exprs.take_while(|expr| !super::columns::is_columns(expr)).position(is_it)
        })
    };
    find(&|expr| expr == key).or_else(|| {
        let wanted = column(key)?;
        find(&|expr| column(expr).is_some_and(|own| own.eq_ignore_ascii_case(wanted)))
    })
}
