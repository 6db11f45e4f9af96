//! `GROUP BY`, with `ALL`, `ROLLUP`, `CUBE` and `GROUPING SETS` spelt out as keys and sets.

use sqlparser::ast;

use super::query::{ordinal, within_width};
use super::{Binder, refuse, single_name};
use crate::sql::catalog::unbracketed;
use crate::sql::functions::Kind;
use crate::sql::plan::{Expr, Grouping, Key, QueryId};
use crate::sql::{Limit, Result};

type Sets = Vec<Vec<usize>>;

/// The keys of the block whose `GROUP BY` is being bound.
struct Keys<'k> {
    block: QueryId,
    aliased: &'k [usize],
    keys: Vec<Key>,
}

impl<'a> Binder<'a> {
    pub(super) fn grouping(
        &mut self,
        block: QueryId,
        clause: &'a ast::GroupByExpr,
        aliased: &[usize],
    ) -> Result<Option<Grouping>> {
        let (items, modifiers) = match clause {
            ast::GroupByExpr::All(modifiers) => (None, modifiers),
            ast::GroupByExpr::Expressions(items, modifiers) => (Some(items), modifiers),
        };
        refuse(!modifiers.is_empty(), "`GROUP BY … WITH`")?;
        let Some(items) = items else { return Ok(self.group_by_all(block)) };
        if items.is_empty() {
            return Ok(None);
        }

        let mut keys = Keys { block, aliased, keys: Vec::new() };
        let mut sets: Sets = vec![Vec::new()];
        for item in items {
            self.context.frame.in_group_by = true;
            let choices = self.grouping_sets(&mut keys, item)?;
            self.context.frame.in_group_by = false;
            within_width(sets.len() * choices.len())?;
            let extend = |set: &Vec<usize>| {
                choices.iter().map(|more| [set.as_slice(), more].concat()).collect::<Sets>()
            };
            sets = sets.iter().flat_map(extend).collect();
            self.grow(sets.iter().map(Vec::len).sum::<usize>() / keys.keys.len().max(1), 0)?;
        }
        // The printer spells out each key in each set.
        if sets.len() > 1 {
            for key in sets.iter().flatten().filter_map(|at| keys.keys.get(*at)) {
                self.copy(key.expr().unwrap_or(&Expr::NULL))?;
            }
        }
        Ok(Some(Grouping { keys: keys.keys, sets }))
    }

    /// Every output that uses one of the block's own columns, and has no aggregate or window.
    fn group_by_all(&self, block: QueryId) -> Option<Grouping> {
        let own = self.plan[block].select()?.from.as_ref()?.relations();
        let groups = self.context.frame.groups.as_ref();
        let folds = |expr: &Expr| {
            expr.has_call(|call| {
                call.traits.kind != Kind::Scalar || call.name.starts_with("grouping")
            }) || groups.is_some_and(|groups| self.plan.uses(expr, &[groups.rel()]))
        };
        let outputs = self.plan[block].select()?.outputs.iter().enumerate();
        let keys: Vec<_> = outputs
            .filter(|(_, output)| !folds(&output.expr) && self.plan.uses(&output.expr, &own))
            .map(|(index, _)| Key::Output(index))
            .collect();
        (!keys.is_empty()).then(|| Grouping { sets: vec![(0..keys.len()).collect()], keys })
    }

    fn grouping_sets(&mut self, keys: &mut Keys<'_>, item: &'a ast::Expr) -> Result<Sets> {
        let (is_cube, units): (bool, Vec<Vec<&ast::Expr>>) = match item {
            ast::Expr::Rollup(units) => (false, units.iter().map(|u| u.iter().collect()).collect()),
            ast::Expr::Cube(units) => (true, units.iter().map(|u| u.iter().collect()).collect()),
            ast::Expr::GroupingSets(listed) => {
                let mut sets = Sets::new();
                for set in listed {
                    match set.as_slice() {
                        [nested] => sets.extend(self.grouping_sets(keys, nested)?),
                        _ => sets.push(self.group_keys(keys, set.iter())?),
                    }
                    within_width(sets.len())?;
                }
                return Ok(sets);
            }
            _ => match nested_rollup(item) {
                Some((is_cube, units)) => (is_cube, units.into_iter().map(|u| vec![u]).collect()),
                None => return Ok(vec![self.group_keys(keys, std::iter::once(item))?]),
            },
        };

        let mut sets: Sets = vec![Vec::new()];
        for unit in units {
            let unit = self.group_keys(keys, unit.into_iter())?;
            let extended = if is_cube { sets.len() } else { 1 };
            let longer: Sets = sets
                .iter()
                .rev()
                .take(extended)
                .map(|set| [set.as_slice(), &unit].concat())
                .collect();
            self.grow(longer.iter().map(Vec::len).sum(), 0)?;
            sets.extend(longer);
            within_width(sets.len())?;
        }
        Ok(sets)
    }

    fn group_keys(
        &mut self,
        keys: &mut Keys<'_>,
        items: impl Iterator<Item = &'a ast::Expr>,
    ) -> Result<Vec<usize>> {
        let mut positions = Vec::new();
        for item in items {
            if let ast::Expr::Tuple(parts) = item {
                positions
                    .extend(self.group_keys(keys, parts.iter().collect::<Vec<_>>().into_iter())?);
                continue;
            }
            for key in self.group_key(keys, item)? {
                let known = keys.keys.iter().position(|own| *own == key);
                positions.push(known.unwrap_or(keys.keys.len()));
                keys.keys.extend(known.is_none().then_some(key));
            }
            if keys.keys.len() > Limit::WIDTH {
                return Err(Limit::Width.into());
            }
        }
        Ok(positions)
    }

    fn group_key(&mut self, keys: &Keys<'_>, item: &'a ast::Expr) -> Result<Vec<Key>> {
        let names = &self.plan[keys.block].names;
        let by_alias = || {
            let ast::Expr::Identifier(name) = unbracketed(item) else { return None };
            let frame = &self.context.frame;
            let is_alias =
                |at: &usize| names.get(*at).is_some_and(|n| self.dialect.same_name(n, &name.value));
            let is_column = !frame.candidates(self.catalog, &name.value).is_empty();
            keys.aliased.iter().copied().rfind(is_alias).filter(|_| !is_column)
        };
        if let Some(index) = ordinal(item, names.len())?.or_else(by_alias) {
            return Ok(vec![Key::Output(index)]);
        }
        Ok(self.expanded(item)?.into_iter().map(|(_, value)| self.key(keys.block, value)).collect())
    }
}

/// Inside `GROUPING SETS`, sqlparser reads `ROLLUP (…)` and `CUBE (…)` as calls.
fn nested_rollup(item: &ast::Expr) -> Option<(bool, Vec<&ast::Expr>)> {
    let ast::Expr::Function(function) = item else { return None };
    let name = single_name(&function.name).ok()?.value.to_ascii_lowercase();
    let units = super::call::plain_arguments(function)?;
    matches!(name.as_str(), "rollup" | "cube").then_some((name == "cube", units))
}
