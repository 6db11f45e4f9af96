//! What a name in an expression means.
//!
//! These are DuckDB's rules; [`server`](super::server) has the other engines' differences.
//! Names match in any ASCII case, quoted or not. A bare name is the
//! first of these that exists:
//!
//! 1. a parameter of an enclosing lambda, innermost first;
//! 2. a column of a table in this block's `FROM`. One that `USING` or `NATURAL` merged comes
//!    first; otherwise two tables that both have it make it ambiguous;
//! 3. a table of this block, as a struct of its whole row;
//! 4. an alias from this block's select list: in the list itself, only an earlier one; of two, the
//!    later;
//! 5. the same, in each enclosing block in turn. The left side of a join encloses its right side,
//!    which is how any subquery or function in `FROM` can be lateral;
//! 6. a word such as `current_date`.
//!
//! So a column beats an alias in `WHERE`, `GROUP BY`, `QUALIFY` and inside an `ORDER BY`
//! expression. There are two exceptions. A bare `ORDER BY` or `DISTINCT ON` item is an output's
//! name first. In `HAVING`, outside an aggregate, an alias beats a column that `GROUP BY` does not
//! list.
//!
//! In a dotted name the longest prefix that names a table and its column wins, and the rest are
//! struct fields. A model may be qualified by the project's catalog and schema. Failing all else,
//! `alias.x` is this block's alias `x`.
//!
//! A denied column is in scope like any other, and lineage refuses it afterwards. A hidden column,
//! or one whose access rule fails, is in scope only for the model's own definitions.

use std::cmp::Reverse;
use std::ops::Range;

use sqlparser::ast;

use super::outer::Groups;
use super::{Author, Binder, names};
use crate::project::{ColumnKind, ModelId, Name, Project};
use crate::sql::functions::Kind;
use crate::sql::plan::{Col, Expr, Op, QueryId, RelId};
use crate::sql::{Catalog, Dialect, Error, Result};

/// The names that one block, or one side of a join, brings in.
#[derive(Default)]
pub(super) struct Frame<'a> {
    tables: Vec<Table>,
    merged: Vec<Merged>,
    aliases: Vec<(Name, Expr)>,
    /// While aliases beat columns, the grouped expressions that they do not beat.
    pub having_keys: Option<Vec<Expr>>,
    /// The block's subqueries so far. One that is grouped is the same wherever it is repeated.
    pub subqueries: Vec<Repeatable<'a>>,
    pub in_group_by: bool,
    /// The clause that is being bound comes after grouping.
    pub may_aggregate: bool,
    pub groups: Option<Groups>,
    pub windows: &'a [ast::NamedWindowDefinition],
    /// This frame is the right side of a join, in the same block as the frame before it.
    pub is_join_side: bool,
    /// Columns of this relation and later ones belong to this block.
    pub first_rel: RelId,
}

pub(super) struct Repeatable<'a> {
    pub written: &'a ast::Query,
    pub id: QueryId,
    pub is_grouped: bool,
}

pub(super) struct Table {
    pub name: Name,
    columns: Columns,
    /// The other name of a table function's column, when its alias has renamed it.
    pub synonym: Option<(Name, Expr)>,
    /// Which columns it has, or their order, is a guess: it is the database's own.
    pub is_open: bool,
    /// An outer join may make up a row of NULLs for it.
    pub is_optional: bool,
}

enum Columns {
    /// Not copied out, since a model may be wide.
    Model {
        rel: RelId,
        model: ModelId,
        sees_hidden: bool,
        withheld: Vec<usize>,
    },
    Listed(Vec<(Name, Expr)>),
}

/// The columns that `USING` made into one.
struct Merged {
    value: Expr,
    members: Vec<Expr>,
    /// The tables of its join, and its place in that join's list.
    tables: Range<usize>,
    position: usize,
}

/// A column as `*` offers it.
pub(super) struct Visible {
    pub table: Name,
    pub name: Name,
    pub value: Expr,
}

impl Table {
    pub fn of(dialect: Dialect, name: Name, rel: RelId, columns: &[Name]) -> Self {
        let column = |(index, name)| (name, Expr::Column(Col { rel, index }));
        Self::listed(
            name,
            names::unique(dialect, columns).into_iter().enumerate().map(column).collect(),
        )
    }

    pub fn listed(name: Name, columns: Vec<(Name, Expr)>) -> Self {
        Self {
            name,
            columns: Columns::Listed(columns),
            synonym: None,
            is_open: false,
            is_optional: false,
        }
    }

    pub fn model(name: Name, rel: RelId, model: ModelId, withheld: Option<Vec<usize>>) -> Self {
        let sees_hidden = withheld.is_none();
        let withheld = withheld.unwrap_or_default();
        let columns = Columns::Model { rel, model, sees_hidden, withheld };
        Self { columns, ..Self::listed(name, Vec::new()) }
    }

    pub fn columns(&self, project: &Project) -> Vec<(Name, Expr)> {
        match &self.columns {
            Columns::Listed(columns) => columns.clone(),
            Columns::Model { model, .. } => {
                let all = project[*model].columns.iter().enumerate();
                all.filter_map(|(at, c)| Some((c.name.clone(), self.model_column(project, at)?)))
                    .collect()
            }
        }
    }

    pub fn column(&self, catalog: &Catalog, name: &str) -> Option<Expr> {
        let (project, dialect) = (catalog.project(), catalog.dialect());
        // In PostgreSQL only a quoted name has capitals, and it means just what it says.
        let is_like = |own: &Name| {
            own.eq_ignore_ascii_case(name)
                && (dialect.same_name(own, name) || !name.bytes().any(|c| c.is_ascii_uppercase()))
        };
        match &self.columns {
            Columns::Listed(columns) => {
                let all = || columns.iter().chain(&self.synonym);
                let is_declared = |own: &Name| project.columns().any(|it| project[it].name == *own);
                let found = all().find(|(own, _)| dialect.same_name(own, name));
                let passed_on = || {
                    all().find(|(own, _)| match self.is_open {
                        true => own.eq_ignore_ascii_case(name),
                        false => is_like(own) && is_declared(own),
                    })
                };
                found.or_else(passed_on).map(|(_, value)| value.clone())
            }
            Columns::Model { model, .. } => {
                let all = project[*model].columns.iter().enumerate();
                let found = all.filter(|(_, column)| is_like(&column.name));
                let (index, _) = found.min_by_key(|(_, column)| column.name != name)?;
                self.model_column(project, index)
            }
        }
    }

    /// A model that nobody gave a name in the statement goes by its own, in any case.
    fn is_named(&self, dialect: Dialect, name: &str) -> bool {
        match self.columns {
            Columns::Model { sees_hidden: true, .. } => self.name.eq_ignore_ascii_case(name),
            _ => dialect.same_name(&self.name, name),
        }
    }

    pub fn name_of(&self, project: &Project, col: Col) -> Option<Name> {
        match &self.columns {
            Columns::Listed(columns) => {
                Some(columns.iter().find(|(_, own)| own.as_column() == Some(col))?.0.clone())
            }
            Columns::Model { rel, model, .. } => Some(
                project[*model].columns.get(col.index).filter(|_| *rel == col.rel)?.name.clone(),
            ),
        }
    }

    fn model_column(&self, project: &Project, index: usize) -> Option<Expr> {
        let Columns::Model { rel, model, sees_hidden, withheld } = &self.columns else {
            return None;
        };
        let column = project[*model].columns.get(index)?;
        let is_value = !matches!(column.kind, ColumnKind::Relationship { .. });
        let is_visible = (*sees_hidden || !column.hidden) && !withheld.contains(&index);
        (is_value && is_visible).then_some(Expr::Column(Col { rel: *rel, index }))
    }
}

impl<'a> Frame<'a> {
    pub fn add(&mut self, table: Table) {
        self.tables.push(table);
    }

    pub fn absorb(&mut self, other: Self) {
        let before = self.tables.len();
        self.tables.extend(other.tables);
        self.merged.extend(other.merged.into_iter().map(|merged| Merged {
            tables: merged.tables.start + before..merged.tables.end + before,
            ..merged
        }));
    }

    pub fn swap_tables(&mut self, others: &mut Vec<Table>) {
        std::mem::swap(&mut self.tables, others);
    }

    pub fn starting_at(first_rel: RelId) -> Self {
        Self { first_rel, ..Self::default() }
    }

    pub fn make_optional(&mut self) {
        self.tables.iter_mut().for_each(|table| table.is_optional = true);
    }

    /// Where the frame ends now, so that the right side of a semi join can be taken out again.
    pub fn extent(&self) -> (usize, usize) {
        (self.tables.len(), self.merged.len())
    }

    pub fn truncate(&mut self, (tables, merged): (usize, usize)) {
        self.tables.truncate(tables);
        self.merged.truncate(merged);
    }

    pub fn add_alias(&mut self, name: Name, value: Expr) {
        self.aliases.push((name, value));
    }

    pub fn merge(&mut self, value: Expr, sides: [Expr; 2], position: usize) {
        let mut members = Vec::new();
        for side in sides {
            match self.merged.iter().position(|merged| merged.value == side) {
                Some(earlier) => members.extend(self.merged.swap_remove(earlier).members),
                None => members.push(side),
            }
        }
        self.merged.push(Merged { value, members, tables: 0..self.tables.len(), position });
    }

    pub fn tables(&self) -> &[Table] {
        &self.tables
    }

    pub fn is_open(&self) -> bool {
        self.tables.iter().any(|table| table.is_open)
    }

    pub fn table(&self, dialect: Dialect, name: &str) -> Option<&Table> {
        self.tables.iter().find(|table| table.is_named(dialect, name))
    }

    /// Each distinct column that a bare name could mean.
    pub fn candidates(&self, catalog: &Catalog, name: &str) -> Vec<Expr> {
        let (mut plain, mut merged) = (Vec::new(), Vec::new());
        for column in self.tables.iter().filter_map(|table| table.column(catalog, name)) {
            match self.merged_with(&column) {
                Some(Merged { value, .. }) if merged.contains(value) => {}
                Some(Merged { value, .. }) => merged.push(value.clone()),
                None => plain.push(column),
            }
        }
        if merged.is_empty() { plain } else { merged }
    }

    /// What `*` gives: each table's columns in turn, and a merged one once, in its first place.
    pub fn star(&self, catalog: &Catalog, excluded: impl Fn(&Name, &Name) -> bool) -> Vec<Visible> {
        let mut visible: Vec<Visible> = Vec::new();
        let mut places = Vec::new();
        for (index, table) in self.tables.iter().enumerate() {
            for (name, column) in table.columns(catalog.project()) {
                let place = self.merged_with(&column).map_or((index, Reverse(0), 0), |merged| {
                    (merged.tables.start, Reverse(merged.tables.end), merged.position)
                });
                let value = match self.merged_with(&column) {
                    Some(merged) if visible.iter().any(|v| v.value == merged.value) => continue,
                    Some(merged) => merged.value.clone(),
                    None => column,
                };
                if !excluded(&table.name, &name) {
                    visible.push(Visible { table: table.name.clone(), name, value });
                    places.push(place);
                }
            }
        }
        if catalog.dialect() == Dialect::DuckDb {
            return visible;
        }
        let mut placed: Vec<_> = places.into_iter().zip(visible).collect();
        placed.sort_by_key(|(place, _)| *place);
        placed.into_iter().map(|(_, column)| column).collect()
    }

    fn merged_with(&self, column: &Expr) -> Option<&Merged> {
        self.merged.iter().find(|merged| merged.members.contains(column))
    }

    fn alias(&self, name: &str) -> Option<&Expr> {
        let mut latest_first = self.aliases.iter().rev();
        latest_first.find(|(alias, _)| alias.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }
}

impl<'a> Binder<'a> {
    /// This block's frame, then those around it.
    pub(super) fn frames(&self) -> impl Iterator<Item = &Frame<'a>> {
        std::iter::once(&self.context.frame).chain(self.context.outer_frames.iter().rev())
    }

    /// Resolves a dotted name.
    pub(super) fn name(&mut self, parts: &[&ast::Ident]) -> Result<Expr> {
        let Some((first, last)) = parts.first().zip(parts.last()) else {
            return Err(Error::unavailable_column());
        };
        let span = || Some(self.span(first)?.start..self.span(last)?.end);
        let span = span();
        let (mut value, used) = match self.special_name(parts) {
            Ok(Some(found)) => Ok(found),
            Ok(None) => self.scoped_name(parts),
            Err(error) => Err(error),
        }
        .map_err(|error| error.at(span))?;

        if let Some(col) = value.as_column() {
            self.plan.mentions.extend(self.token(first).map(|token| (col, token)));
            if !matches!(self.context.author, Author::Caller | Author::View) {
                self.define(col)?;
            }
        }
        let fields = parts.get(used..).unwrap_or_default();
        self.grow(fields.len(), fields.len())?;
        for field in fields {
            value = self.field(value, Name::new(&field.value))?;
        }
        Ok(value)
    }

    /// Names that belong to no frame. Gives the value, and how many parts named it.
    fn special_name(&mut self, parts: &[&ast::Ident]) -> Result<Option<(Expr, usize)>> {
        let Some(first) = parts.first() else { return Ok(None) };
        let mut lambdas = self.context.lambdas.iter().rev();
        if let Some((_, id)) = lambdas.find(|(name, _)| name.eq_ignore_ascii_case(&first.value)) {
            return Ok(Some((Expr::Parameter(*id), 1)));
        }
        match self.context.author {
            Author::Expression(rel) if keyword_value(first).is_none() => {
                Ok(Some(self.source_column(rel, parts)))
            }
            Author::Calculated(rel) => self.path(rel, parts),
            _ => Ok(None),
        }
    }

    fn scoped_name(&mut self, parts: &[&ast::Ident]) -> Result<(Expr, usize)> {
        let Some(first) = parts.first() else { return Err(Error::unavailable_column()) };
        let name = first.value.as_str();
        let qualifiers = self.namespace_length(parts);
        let mut guesses = Vec::new();
        let mut found = None;
        let mut is_outer = false;
        let mut aggregating = None;
        for (levels, frame) in self.frames().enumerate() {
            for skipped in [qualifiers, 0] {
                if let Some([table, column, ..]) = parts.get(skipped..)
                    && let Some(value) = self.qualified(frame, &table.value, &column.value)?
                {
                    return Ok((value, skipped + 2));
                }
            }

            let mut columns = frame.candidates(self.catalog, name);
            if frame.is_open() && !self.keep_known(&mut columns) {
                guesses.append(&mut columns);
            }
            let sees_aliases = self.dialect == Dialect::DuckDb || frame.having_keys.is_some();
            let alias = frame.alias(name).filter(|_| sees_aliases);
            let prefers_alias = frame.having_keys.as_ref().is_some_and(|keys| {
                alias.is_some() && !columns.iter().any(|column| keys.contains(column))
            });
            let table = frame.table(self.dialect, name).filter(|_| parts.len() == 1);
            found = match (columns.pop(), table) {
                _ if prefers_alias => alias.cloned(),
                (Some(_), _) if !columns.is_empty() => {
                    return Err(Error::invalid(format!("`{name}` is ambiguous: name its table")));
                }
                (Some(column), _) => Some(column),
                (None, Some(table)) => self.row_of(table),
                (None, None) => alias.cloned(),
            };
            if let Some(value) = &found {
                // Copied into a subquery, an aggregate would be taken for the subquery's own.
                let folds = value.has_call(|call| call.traits.kind != Kind::Scalar);
                aggregating = (is_outer && folds).then_some(levels);
                break;
            }
            is_outer |= !frame.is_join_side;
        }

        guesses.extend(found.or_else(|| keyword_value(first).filter(|_| parts.len() == 1)));
        let mut used = 1;
        if let [_, alias, ..] = parts
            && guesses.is_empty()
            && self.dialect == Dialect::DuckDb
            && name.eq_ignore_ascii_case("alias")
        {
            guesses.extend(self.context.frame.alias(&alias.value).cloned());
            used = 2;
        }
        if guesses.is_empty() && parts.len() == 1 && self.context.frame.alias(name).is_some() {
            let instead = "repeat its expression, or use it in an outer query";
            return Err(self.dialect.lacks("way to use a select list's alias here", instead));
        }
        let value = match guesses.len() {
            0 | 1 => guesses.pop().ok_or_else(Error::unavailable_column)?,
            _ => Expr::Op(Op::OneOf, guesses),
        };
        if value.as_column().is_some() {
            return Ok((value, used));
        }
        if value.has_call(|call| call.traits.volatile) {
            return Err(Error::unsupported("the alias of a random value inside an expression"));
        }
        let value = self.copy(&value)?;
        match aggregating {
            Some(levels) => Ok((self.take_from_groups(levels, value)?, used)),
            None => Ok((value, used)),
        }
    }

    fn qualified(&self, frame: &Frame<'a>, table: &str, column: &str) -> Result<Option<Expr>> {
        let tables = frame.tables.iter().filter(|own| own.is_named(self.dialect, table));
        let mut found = tables.filter_map(|table| table.column(self.catalog, column));
        match (found.next(), found.next()) {
            (Some(_), Some(_)) => Err(Error::invalid(format!("two tables are named `{table}`"))),
            (only, _) => Ok(only),
        }
    }

    /// How many leading parts of a name are a catalog and a schema.
    pub(super) fn namespace_length(&self, parts: &[&ast::Ident]) -> usize {
        let is = |at: usize, name: &str| {
            parts.get(at).is_some_and(|p| p.value.eq_ignore_ascii_case(name))
        };
        let (catalog, schema) = (&self.project.catalog, &self.project.schema);
        match self.context.author {
            Author::Source(..) => parts.len().saturating_sub(2).min(2),
            _ if is(0, catalog) && is(1, schema) => 2,
            _ => usize::from(is(0, schema) || is(0, catalog)),
        }
    }
}

pub(super) fn whole_row(columns: Vec<(Name, Expr)>) -> Expr {
    let (names, values) = columns.into_iter().unzip();
    Expr::Op(Op::Struct(names), values)
}

pub(in crate::sql) fn keyword_value(name: &ast::Ident) -> Option<Expr> {
    let words =
        ["CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "LOCALTIME", "LOCALTIMESTAMP"];
    let word = words.into_iter().find(|word| word.eq_ignore_ascii_case(&name.value))?;
    Some(Expr::Op(Op::Keyword(word), Vec::new()))
}
