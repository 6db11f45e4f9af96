//! The database's own tables, as a `ref_sql` reads them.
//!
//! Loading needs no database, so a table's columns are not known. It is given every column that
//! could matter instead: those that models list for it, and every word of the `ref_sql`. Where a
//! name might then mean several things it means all of them, which can only overstate lineage.

use sqlparser::ast;

use super::scope::Table;
use super::{Author, Binder, Properties};
use crate::project::{ColumnRef, ModelId, Name};
use crate::sql::catalog::Definition;
use crate::sql::plan::{Expr, Op, QueryId, RelId, Source};
use crate::sql::{Catalog, Error, PhysicalTable, Result, quote_name};

/// Gives the columns that a table is known to have.
pub type Known<'a> = &'a dyn Fn(&PhysicalTable) -> Vec<Name>;

/// The text of a `ref_sql`, with its tables named in full, since the engine has no default
/// database. Where it cannot be bound, the rest of it is left as it is written.
pub(in crate::sql) fn qualified_source(catalog: &Catalog, model: ModelId) -> Option<String> {
    let statement = catalog.parsed(Definition::Source(model)).ok()?;
    let (properties, unknown) = (Properties::unrestricted(), |_: &PhysicalTable| Vec::new());
    let author = Author::Source(model, &unknown);
    let mut binder = Binder::new(catalog, &properties, Some(statement), author);
    drop(binder.query(&statement.query));

    let (mut text, mut copied) = (String::new(), 0);
    for (token, table) in binder.physical_names {
        let PhysicalTable::Table { catalog: Some(database), schema, table } = table else {
            continue;
        };
        let written = statement.tokens().bytes(statement.tokens().name(token))?;
        text.push_str(statement.text().get(copied..written.start)?);
        text.push_str(&[database, schema, table].map(|part| quote_name(&part)).join("."));
        copied = written.end;
    }
    Some(text + statement.text().get(copied..)?)
}

impl<'a> Binder<'a> {
    pub(super) fn physical_table(
        &mut self,
        name: Name,
        table: PhysicalTable,
    ) -> Result<(RelId, Table)> {
        let (Author::Source(model, known), Some(statement)) =
            (self.context.author, self.context.statement)
        else {
            return Err(Error::unsupported("a table of the database"));
        };
        let listed = (0..self.project[model].columns.len())
            .filter_map(|column| self.catalog.source_column(ColumnRef { model, column }).cloned());
        let mut columns = known(&table);
        columns.extend(listed.chain(statement.tokens().words().chain(["from"]).map(Name::new)));
        columns.sort_by_cached_key(|column| column.to_ascii_lowercase());
        columns.dedup_by(|one, other| one.eq_ignore_ascii_case(other));

        let rel = self.next_rel();
        let mut visible = Table::of(name, rel, &columns);
        visible.is_open = true;
        self.add_relation(Source::Table { table, columns, used: Vec::new() })?;
        Ok((rel, visible))
    }

    /// A call such as `read_parquet('…')`. Options that rename columns would hide their lineage.
    pub(super) fn file_reader(
        &mut self,
        function: Name,
        arguments: &'a [ast::FunctionArg],
    ) -> Result<(RelId, Table)> {
        let is_reader = ["csv", "parquet", "json"].iter().any(|format| function.contains(format))
            && !function.contains("objects");
        let renames = arguments.iter().skip(1).any(|option| {
            let option = option.to_string().to_ascii_lowercase();
            let keeps_names = [
                "union_by_name",
                "hive_partitioning",
                "filename",
                "types",
                "dateformat",
                "timestampformat",
                "nullstr",
                "all_varchar",
                "auto_detect",
                "sample_size",
                "header = true",
            ];
            !keeps_names.iter().any(|harmless| option.starts_with(harmless))
        });
        match arguments.first() {
            Some(ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(ast::Expr::Value(path))))
                if is_reader && !renames =>
            {
                let path = path.clone().into_string().unwrap_or_default();
                self.physical_table(function, PhysicalTable::File(path))
            }
            _ => Err(Error::unsupported("tracing this table function or its options")),
        }
    }

    /// Keeps the candidates that are certain to exist, if there are any, and says so.
    pub(super) fn keep_known(&self, candidates: &mut Vec<Expr>) -> bool {
        let Author::Source(_, known) = self.context.author else { return true };
        let is_known = |candidate: &Expr| self.is_certain(candidate, known);
        let has_known = candidates.iter().any(is_known);
        if has_known {
            candidates.retain(is_known);
        }
        has_known
    }

    fn is_certain(&self, value: &Expr, known: Known<'_>) -> bool {
        let Some(col) = value.as_column() else { return !matches!(value, Expr::Op(Op::OneOf, _)) };
        match &self.plan[col.rel].source {
            Source::Table { table, columns, .. } => columns.get(col.index).is_some_and(|name| {
                known(table).iter().any(|column| column.eq_ignore_ascii_case(name))
            }),
            _ => self.plan.definition(col).is_none_or(|inner| self.is_certain(inner, known)),
        }
    }

    /// Whether a query passes on a table's made-up columns, among which is always the word `FROM`.
    pub(super) fn guesses_columns(&self, query: QueryId) -> bool {
        matches!(self.context.author, Author::Source(..))
            && self.plan[query].names.iter().any(|name| name.eq_ignore_ascii_case("from"))
    }
}
