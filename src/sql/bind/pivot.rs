//! `PIVOT` and `UNPIVOT`, written out as ordinary blocks so that no analysis needs to know them.

use foldhash::HashSet;
use smol_str::format_smolstr;
use sqlparser::ast;

use super::query::within_width;
use super::{Binder, names, refuse, single_name};
use crate::project::Name;
use crate::sql::catalog::unbracketed;
use crate::sql::parse::is_marker;
use crate::sql::plan::{Call, Expr, From, Grouping, Key, Literal, Op, QueryId, RelId, Select};
use crate::sql::{Error, Result};

/// One column of a `PIVOT` for each of its aggregates, and the rows that belong in it.
struct Heading {
    label: String,
    tests: Vec<Expr>,
}

impl<'a> Binder<'a> {
    pub(super) fn pivot(&mut self, factor: &'a ast::TableFactor) -> Result<QueryId> {
        let first_rel = self.next_rel();
        let (id, _) = self.in_frame(|binder| {
            binder.context.frame.first_rel = first_rel;
            match factor {
                ast::TableFactor::Pivot {
                    table,
                    aggregate_functions,
                    value_column,
                    value_source,
                    default_on_null,
                    alias: _,
                } => {
                    let ast::PivotValueSource::List(values) = value_source else {
                        return Err(Error::unsupported("`PIVOT` without a list of values"));
                    };
                    refuse(default_on_null.is_some(), "`DEFAULT ON NULL`")?;
                    let from = binder.pivoted_table(table)?;
                    binder.spread(from, aggregate_functions, value_column, values, first_rel)
                }
                ast::TableFactor::Unpivot {
                    table,
                    value,
                    name,
                    columns,
                    null_inclusion,
                    alias: _,
                } => {
                    let keeps_nulls = *null_inclusion == Some(ast::NullInclusion::IncludeNulls);
                    let from = binder.pivoted_table(table)?;
                    binder.stack(from, (name, value), columns, keeps_nulls, first_rel)
                }
                _ => Err(Error::unsupported("this kind of table")),
            }
        })?;
        Ok(id)
    }

    fn pivoted_table(&mut self, table: &'a ast::TableFactor) -> Result<From> {
        let from = self.table(table)?;
        refuse(self.context.frame.is_open(), "pivoting the database's table")?;
        Ok(from)
    }

    /// Groups by the other columns, and filters each aggregate once for each value.
    fn spread(
        &mut self,
        from: From,
        mut aggregates: &'a [ast::ExprWithAlias],
        on: &'a [ast::Expr],
        values: &'a [ast::ExprWithAlias],
        first_rel: RelId,
    ) -> Result<QueryId> {
        let mut columns = None;
        if let Some((first, rest)) = aggregates.split_first()
            && let ast::Expr::Function(group) = &first.expr
            && single_name(&group.name)?.value.is_empty()
        {
            let mut keys = Vec::new();
            for written in super::call::plain_arguments(group).unwrap_or_default() {
                let key = self.expr(written)?;
                keys.push((self.engine_name(written, &key).unwrap_or_default(), key));
            }
            (columns, aggregates) = (Some(keys), rest);
        }
        let on = self.exprs(on)?;
        let bound = self.exprs(aggregates.iter().map(|aggregate| &aggregate.expr))?;
        let mut columns = match columns {
            Some(listed) => listed,
            None => self.columns_besides(&on.iter().chain(&bound).collect::<Vec<_>>())?,
        };
        let keys = columns.len();

        for Heading { label: heading, tests } in self.headings(&on, values)? {
            for (written, aggregate) in aggregates.iter().zip(&bound) {
                let mut value = self.copy(aggregate)?;
                self.grow(tests.iter().map(|test| test.extent().0).sum(), 0)?;
                if !restrict(&mut value, &tests) {
                    return Err(Error::invalid("`PIVOT` needs an aggregate"));
                }
                let suffix = match (&written.alias, &written.expr) {
                    (Some(alias), _) => Some(Name::new(&alias.value)),
                    (None, ast::Expr::Function(call)) if aggregates.len() > 1 => {
                        names::call_name(call)
                    }
                    (None, _) => None,
                };
                columns.push((
                    suffix
                        .map_or_else(|| Name::new(&heading), |s| format_smolstr!("{heading}_{s}")),
                    value,
                ));
            }
            within_width(columns.len())?;
        }
        let grouping = Grouping {
            keys: (0..keys).map(Key::Output).collect(),
            sets: vec![(0..keys).collect()],
        };
        Ok(self.block(
            Select { from: Some(from), grouping: Some(grouping), ..Select::default() },
            columns,
            first_rel,
        ))
    }

    /// Every combination of one value from each list. An empty name ends a list.
    fn headings(&mut self, on: &[Expr], values: &'a [ast::ExprWithAlias]) -> Result<Vec<Heading>> {
        let ends_list = |value: &ast::ExprWithAlias| is_marker(&value.expr);
        let mut headings = Vec::new();
        for (position, (column, list)) in on.iter().zip(values.split(ends_list)).enumerate() {
            let own =
                list.iter().map(|value| self.heading(column, value)).collect::<Result<Vec<_>>>()?;
            if position == 0 {
                headings = own;
                continue;
            }
            within_width(headings.len() * own.len())?;
            let mut combined = Vec::new();
            for (first, second) in
                headings.iter().flat_map(|first| own.iter().map(move |second| (first, second)))
            {
                let tests = first.tests.iter().chain(&second.tests).map(|test| self.copy(test));
                combined.push(Heading {
                    tests: tests.collect::<Result<_>>()?,
                    label: format!("{}_{}", first.label, second.label),
                });
            }
            headings = combined;
        }
        Ok(headings)
    }

    fn heading(
        &mut self,
        on: &Expr,
        ast::ExprWithAlias { expr, alias }: &'a ast::ExprWithAlias,
    ) -> Result<Heading> {
        let columns = match on {
            Expr::Op(Op::Row, columns) => columns.as_slice(),
            column => std::slice::from_ref(column),
        };
        let parts = tuple(expr);
        if parts.len() != columns.len() {
            return Err(Error::invalid(
                "each value of `PIVOT` needs one part for each of its columns",
            ));
        }
        let (mut tests, mut labels) = (Vec::new(), Vec::new());
        for (column, part) in columns.iter().zip(parts) {
            let value = match part {
                ast::Expr::Identifier(word) => Expr::text(&word.value),
                _ => self.expr(part)?,
            };
            labels.push(
                label(&value)
                    .ok_or_else(|| Error::unsupported("a `PIVOT` value that is not a constant"))?,
            );
            // DuckDB compares the two as text.
            let text =
                |value| Expr::Op(Op::Cast { to: "VARCHAR".into(), or_null: false }, vec![value]);
            let operands = vec![text(self.copy(column)?), text(value)];
            tests.push(Expr::Op(Op::IsDistinctFrom, operands).negated_if(true));
        }
        let label = alias.as_ref().map_or_else(|| labels.join("_"), |alias| alias.value.clone());
        Ok(Heading { label, tests })
    }

    /// Unnests a list of the columns' names beside a list of their values.
    fn stack(
        &mut self,
        from: From,
        (name, value): (&'a ast::Ident, &'a ast::Expr),
        items: &'a [ast::ExprWithAlias],
        keeps_nulls: bool,
        first_rel: RelId,
    ) -> Result<QueryId> {
        let mut headings = vec![Name::new(&name.value)];
        for heading in tuple(value) {
            let heading = match heading {
                ast::Expr::Identifier(name) => Some(name.value.clone()),
                ast::Expr::Value(text) => text.clone().into_string(),
                _ => None,
            };
            headings.push(
                heading
                    .ok_or_else(|| Error::invalid("`UNPIVOT` needs a name for its values"))?
                    .into(),
            );
        }
        let mut lists = vec![Vec::new(); headings.len()];
        for ast::ExprWithAlias { expr, alias } in items {
            let mut rows: Vec<Vec<(Name, Expr)>> = Vec::new();
            for part in tuple(expr) {
                let values = match part {
                    ast::Expr::Value(ast::ValueWithSpan {
                        value: ast::Value::SingleQuotedString(name),
                        span,
                    }) => {
                        vec![(None, self.name(&[&ast::Ident::with_span(*span, name)])?)]
                    }
                    _ => self.expanded(part)?,
                };
                rows.resize_with(rows.len().max(values.len()), Vec::new);
                for (row, (matched, value)) in rows.iter_mut().zip(values) {
                    let own = matched
                        .map(|matched| matched.name)
                        .or_else(|| self.first_column_name(&value));
                    row.push((
                        own.ok_or_else(|| Error::invalid("each item of `UNPIVOT` needs a column"))?,
                        value,
                    ));
                }
            }
            for row in rows {
                if row.len() + 1 != headings.len() {
                    return Err(Error::invalid(
                        "each item of `UNPIVOT` needs one column for each value",
                    ));
                }
                let (labels, values): (Vec<_>, Vec<_>) = row.into_iter().unzip();
                let label = Expr::text(
                    alias.as_ref().map_or_else(|| labels.join("_"), |alias| alias.value.clone()),
                );
                lists
                    .iter_mut()
                    .zip(std::iter::once(label).chain(values))
                    .for_each(|(list, item)| list.push(item));
            }
        }

        let mut columns = self.columns_besides(&lists.iter().flatten().collect::<Vec<_>>())?;
        let first_value = columns.len() + 1;
        for (heading, list) in headings.into_iter().zip(lists) {
            columns.push((heading, self.builtin("unnest", vec![Expr::Op(Op::List, list)])?));
        }
        let stacked = self.project(from, columns, first_rel);
        let (rel, table) = self.subquery_table(stacked)?;
        let columns = table.columns(self.project);
        let has_value =
            |(_, value): &(Name, Expr)| Expr::Op(Op::IsNull, vec![value.clone()]).negated_if(true);
        let filter = Expr::all(
            columns.iter().skip(first_value).filter(|_| !keeps_nulls).map(has_value).collect(),
        );
        Ok(self.block(
            Select { from: Some(From::Relation(rel)), filter, ..Select::default() },
            columns,
            first_rel,
        ))
    }

    fn columns_besides(&mut self, used: &[&Expr]) -> Result<Vec<(Name, Expr)>> {
        let mut columns = self.star(None, None)?;
        let mut taken = HashSet::default();
        used.iter().for_each(|expr| expr.walk(&mut |part| taken.extend(part.as_column())));
        columns.retain(|(_, column)| {
            !column.contains(|part| part.as_column().is_some_and(|col| taken.contains(&col)))
        });
        Ok(columns)
    }

    fn first_column_name(&self, value: &Expr) -> Option<Name> {
        let mut columns = Vec::new();
        value.walk(&mut |part| columns.extend(part.as_column()));
        self.context
            .frame
            .tables()
            .iter()
            .find_map(|table| table.name_of(self.project, *columns.first()?))
    }
}

fn tuple(expr: &ast::Expr) -> Vec<&ast::Expr> {
    match unbracketed(expr) {
        ast::Expr::Tuple(parts) => parts.iter().collect(),
        single => vec![single],
    }
}

fn label(value: &Expr) -> Option<String> {
    Some(match value {
        Expr::Literal(Literal::Null) => "NULL".to_owned(),
        Expr::Literal(Literal::Bool(truth)) => truth.to_string(),
        Expr::Literal(Literal::Number(text) | Literal::Text(text)) => text.to_string(),
        Expr::Op(Op::Prefix("-"), operands) => format!("-{}", label(operands.first()?)?),
        Expr::Op(Op::Cast { .. }, operands) => label(operands.first()?)?,
        _ => return None,
    })
}

/// Adds conditions to the `FILTER` of each aggregate in an expression, and says if there was one.
fn restrict(expr: &mut Expr, tests: &[Expr]) -> bool {
    let operands = match expr {
        Expr::Call(call) if Call::is_group_aggregate(call) => {
            call.filter =
                Expr::all(call.filter.take().into_iter().chain(tests.iter().cloned()).collect());
            return true;
        }
        Expr::Call(call) => &mut call.args,
        Expr::Op(_, operands) => operands,
        _ => return false,
    };
    operands.iter_mut().fold(false, |found, operand| restrict(operand, tests) | found)
}
