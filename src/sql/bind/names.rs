//! The names of output columns.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use smol_str::{StrExt, format_smolstr};
use sqlparser::ast;

use super::Binder;
use crate::project::Name;
use crate::sql::catalog::unbracketed;
use crate::sql::plan::{Col, Expr, Source};
use crate::sql::{Dialect, quote_if_needed};

pub fn is_keyword(word: &str) -> bool {
    static KEYWORDS: LazyLock<HashSet<&str>> =
        LazyLock::new(|| include_str!("duckdb_keywords.txt").split_ascii_whitespace().collect());
    KEYWORDS.contains(word.to_ascii_lowercase_smolstr().as_str())
}

/// Renames repeats as DuckDB does: `a`, `a_1`, `A_2`.
pub(super) fn unique(dialect: Dialect, names: &[Name]) -> Vec<Name> {
    let mut repeats: HashMap<Name, usize> = HashMap::default();
    let rename = |name: &Name| {
        let folded = dialect.folded(name);
        let mut candidate = name.clone();
        while repeats.contains_key(&dialect.folded(&candidate)) {
            let count = repeats.entry(folded.clone()).or_default();
            *count += 1;
            candidate = format_smolstr!("{name}_{count}");
        }
        repeats.insert(dialect.folded(&candidate), 0);
        candidate
    };
    names.iter().map(rename).collect()
}

impl Binder<'_> {
    /// The name that the engine gives a column, or a call over plain columns.
    pub(super) fn engine_name(&self, written: &ast::Expr, value: &Expr) -> Option<Name> {
        match unbracketed(written) {
            ast::Expr::Identifier(name) => Some(self.declared_case(&name.value, value)),
            ast::Expr::CompoundIdentifier(parts) => {
                Some(self.declared_case(&parts.last()?.value, value))
            }
            ast::Expr::UnaryOp { op: ast::UnaryOperator::Hash, .. } => {
                self.declared_name(value.as_column()?).cloned()
            }
            ast::Expr::Function(function) => call_name(function),
            _ => None,
        }
    }

    /// The name that a bare column or lambda parameter gives to a struct's field.
    pub(super) fn field_name(&self, value: &Expr) -> Option<Name> {
        match value {
            Expr::Column(col) => self.declared_name(*col).cloned(),
            Expr::Parameter(id) => Some(self.context.lambdas.get(*id)?.0.clone()),
            _ => None,
        }
    }

    fn declared_case(&self, written: &str, value: &Expr) -> Name {
        let declared = value.as_column().and_then(|col| self.declared_name(col));
        declared
            .filter(|name| name.eq_ignore_ascii_case(written))
            .cloned()
            .unwrap_or(written.into())
    }

    fn declared_name(&self, col: Col) -> Option<&Name> {
        match &self.plan[col.rel].source {
            Source::Model(read) => Some(&self.project[read.model].columns.get(col.index)?.name),
            source => self.plan[source.query()?].names.get(col.index),
        }
    }
}

pub(super) fn call_name(function: &ast::Function) -> Option<Name> {
    let ast::FunctionArguments::List(list) = &function.args else { return None };
    let is_plain = function.filter.is_none() && function.over.is_none();
    let name = super::single_name(&function.name).ok().filter(|name| name.quote_style.is_none())?;
    if !is_plain || !list.clauses.is_empty() || !function.within_group.is_empty() {
        return None;
    }
    let name = name.value.to_ascii_lowercase();
    let mut arguments = Vec::new();
    for argument in &list.args {
        let ast::FunctionArg::Unnamed(argument) = argument else { return None };
        let parts = match argument {
            ast::FunctionArgExpr::Wildcard => continue,
            ast::FunctionArgExpr::Expr(ast::Expr::Identifier(name)) => std::slice::from_ref(name),
            ast::FunctionArgExpr::Expr(ast::Expr::CompoundIdentifier(parts)) => parts,
            _ => return None,
        };
        let parts: Vec<_> = parts.iter().map(|part| quote_if_needed(&part.value)).collect();
        arguments.push(parts.join("."));
    }
    let name = match name.as_str() {
        "count" if arguments.is_empty() => "count_star".into(),
        "date" => return Some(format_smolstr!("CAST({} AS DATE)", arguments.concat())),
        "coalesce" | "ifnull" => "COALESCE".into(),
        "grouping" | "grouping_id" => "GROUPING".into(),
        name => quote_if_needed(name),
    };
    let is_distinct = list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
    let distinct = if is_distinct { "DISTINCT " } else { "" };
    Some(format_smolstr!("{name}({distinct}{})", arguments.join(", ")))
}
