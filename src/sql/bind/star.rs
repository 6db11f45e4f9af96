//! `*` with its modifiers, and `COLUMNS`.

use smol_str::StrExt;
use sqlparser::ast;

use super::scope::Visible;
use super::{Binder, name_parts, refuse, single_name};
use crate::project::Name;
use crate::sql::eval::{Possible, Value, eval};
use crate::sql::parse::struct_fields;
use crate::sql::plan::{Expr, Literal, Op};
use crate::sql::{Error, Result};

/// An expression that holds `COLUMNS` is bound once for each column that it picks.
#[derive(Default)]
pub(super) struct Expansion {
    columns: Option<Vec<(Matched, Expr)>>,
    current: usize,
}

/// A column that `COLUMNS` picked.
#[derive(Clone, PartialEq)]
pub(super) struct Matched {
    pub name: Name,
    groups: Vec<Name>,
}

impl Matched {
    /// An alias, with `\0` as the column's name and `\1`… as the groups of the pattern.
    pub fn fill(&self, alias: &str) -> Name {
        let groups = std::iter::once(&self.name).chain(&self.groups).take(10).enumerate();
        groups.fold(alias.into(), |alias: Name, (n, group)| {
            alias.replace_smolstr(&format!("\\{n}"), group)
        })
    }
}

pub(super) fn is_columns(expr: &ast::Expr) -> bool {
    matches!(expr, ast::Expr::Function(function)
        if single_name(&function.name).is_ok_and(|name| name.value == "columns"))
}

impl<'a> Binder<'a> {
    pub(super) fn star_item(&mut self, item: &'a ast::SelectItem) -> Result<Vec<(Name, Expr)>> {
        use ast::SelectItemQualifiedWildcardKind as Qualifier;
        match item {
            ast::SelectItem::Wildcard(options) => self.star(None, Some(options)),
            ast::SelectItem::QualifiedWildcard(Qualifier::ObjectName(table), options) => {
                self.star(Some(table), Some(options))
            }
            ast::SelectItem::QualifiedWildcard(Qualifier::Expr(value), options) => {
                let value = self.expr(value)?;
                let fields = self.struct_star(&value)?;
                self.modify(fields, options)
            }
            _ => Ok(Vec::new()),
        }
    }

    pub(super) fn star(
        &mut self,
        qualifier: Option<&'a ast::ObjectName>,
        options: Option<&'a ast::WildcardAdditionalOptions>,
    ) -> Result<Vec<(Name, Expr)>> {
        let visible = match qualifier {
            Some(qualifier) => self.qualified_star(qualifier)?,
            None if self.context.frame.tables().is_empty() => {
                return Err(Error::invalid("`*` needs a `FROM`"));
            }
            None => {
                // Leaving out one side of a merged column brings back the other.
                let exclusions = options.map_or(Ok(Vec::new()), exclusions)?;
                let is_excluded = |table: &Name, name: &Name| {
                    exclusions
                        .iter()
                        .any(|parts| parts.len() > 1 && names_column(parts, table, name))
                };
                let mut visible = self.context.frame.star(self.project, is_excluded);
                let left_out = self.context.frame.tables().iter().flat_map(|table| {
                    let columns = table.columns(self.project).into_iter();
                    columns.map(|(name, value)| Visible { table: table.name.clone(), name, value })
                });
                if exclusions.iter().any(|parts| parts.len() > 1) {
                    visible
                        .extend(left_out.filter(|column| is_excluded(&column.table, &column.name)));
                }
                visible
            }
        };
        self.grow(visible.len(), 1)?;
        match options {
            Some(options) => self.modify(visible, options),
            None => Ok(visible.into_iter().map(|column| (column.name, column.value)).collect()),
        }
    }

    fn qualified_star(&mut self, qualifier: &'a ast::ObjectName) -> Result<Vec<Visible>> {
        let parts = name_parts(qualifier)?;
        let is_table = parts.len() == 1 || self.namespace_length(&parts) + 1 >= parts.len();
        let last = parts.last().filter(|_| is_table);
        match last.and_then(|last| self.frames().find_map(|frame| frame.table(&last.value))) {
            Some(table) => {
                let visible = |(name, value)| Visible { table: table.name.clone(), name, value };
                Ok(table.columns(self.project).into_iter().map(visible).collect())
            }
            None => {
                let value = self.name(&parts)?;
                self.struct_star(&value)
            }
        }
    }

    fn modify(
        &mut self,
        mut columns: Vec<Visible>,
        options: &'a ast::WildcardAdditionalOptions,
    ) -> Result<Vec<(Name, Expr)>> {
        let ast::WildcardAdditionalOptions {
            wildcard_token: _,
            opt_ilike,
            opt_exclude: _,
            opt_except,
            opt_replace,
            opt_rename,
            opt_alias,
        } = options;
        refuse(
            opt_ilike.is_some() || opt_except.is_some() || opt_alias.is_some(),
            "this star modifier",
        )?;
        for parts in exclusions(options)? {
            let before = columns.len();
            columns.retain(|column| !names_column(&parts, &column.table, &column.name));
            if columns.len() == before {
                return Err(
                    Error::unavailable_column().at(parts.last().and_then(|name| self.span(name)))
                );
            }
        }
        for element in opt_replace.iter().flat_map(|replace| &replace.items) {
            let ast::ReplaceSelectElement { expr, column_name, as_keyword: _ } = &**element;
            let is_it = |column: &Visible| column.name.eq_ignore_ascii_case(&column_name.value);
            let unknown = Error::unavailable_column().at(self.span(column_name));
            let first = columns.iter().position(is_it).ok_or(unknown)?;
            columns.retain(|column| !is_it(column));
            let (name, value) = (Name::new(&column_name.value), self.expr(expr)?);
            columns.insert(first, Visible { table: Name::default(), name, value });
        }
        let renames = match opt_rename {
            None => &[][..],
            Some(ast::RenameSelectItem::Single(rename)) => std::slice::from_ref(rename),
            Some(ast::RenameSelectItem::Multiple(renames)) => renames,
        };
        let renamed = |Visible { name, value, .. }| {
            let rename =
                renames.iter().find(|rename| name.eq_ignore_ascii_case(&rename.ident.value));
            (rename.map_or(name, |rename| Name::new(&rename.alias.value)), value)
        };
        Ok(columns.into_iter().map(renamed).collect())
    }

    /// The fields of a struct. The binder has no types, so it must be able to see them.
    fn struct_star(&mut self, value: &Expr) -> Result<Vec<Visible>> {
        let unknown = || Error::unsupported("`*` on a value whose fields are not declared");
        let mut fields = Vec::new();
        for name in self.field_names(value).ok_or_else(unknown)? {
            let value = Expr::Op(Op::Field(name.clone()), vec![self.copy(value)?]);
            fields.push(Visible { table: Name::default(), name, value });
        }
        Ok(fields)
    }

    /// `unnest` of a struct, which gives a column for each field.
    pub(super) fn unnested_struct(&mut self, value: &Expr) -> Result<Option<Vec<(Name, Expr)>>> {
        let call = value.as_call().filter(|call| call.name == "unnest");
        match call.map(|call| call.args.as_slice()) {
            Some([inner]) if self.field_names(inner).is_some() => {
                Ok(Some(self.struct_star(inner)?.into_iter().map(|f| (f.name, f.value)).collect()))
            }
            _ => Ok(None),
        }
    }

    fn field_names(&self, value: &Expr) -> Option<Vec<Name>> {
        match value {
            Expr::Op(Op::Struct(names), _) => Some(names.clone()),
            Expr::Op(Op::Cast { to, .. }, _) => struct_fields(to),
            Expr::Column(col) => match self.plan[col.rel].read() {
                Some(read) => {
                    struct_fields(&self.project[read.model].columns.get(col.index)?.data_type)
                }
                None => self.field_names(self.plan.definition(*col)?),
            },
            _ => None,
        }
    }

    /// Binds an expression once, or once for each column that a `COLUMNS` in it picks.
    pub(super) fn expanded(
        &mut self,
        written: &'a ast::Expr,
    ) -> Result<Vec<(Option<Matched>, Expr)>> {
        let outer = self.context.expansion.replace(Expansion::default());
        let mut bound = Vec::new();
        loop {
            let value = self.expr(written)?;
            let Some(Expansion { columns: Some(columns), current }) = &mut self.context.expansion
            else {
                bound.push((None, value));
                break;
            };
            bound.push((columns.get(*current).map(|(matched, _)| matched.clone()), value));
            *current += 1;
            if *current >= columns.len() {
                break;
            }
        }
        self.context.expansion = outer;
        Ok(bound)
    }

    /// The column that `COLUMNS` stands for in this round.
    pub(super) fn current_column(&mut self, arguments: &'a [ast::FunctionArg]) -> Result<Expr> {
        let misplaced = || Error::unsupported("`COLUMNS` in this place");
        let mut expansion = self.context.expansion.take().ok_or_else(misplaced)?;
        let picked = self.columns(arguments)?;
        if *expansion.columns.get_or_insert_with(|| picked.clone()) != picked {
            return Err(Error::invalid(
                "every `COLUMNS` in an expression must pick the same columns",
            ));
        }
        let value = picked.into_iter().nth(expansion.current).map(|(_, value)| value);
        self.context.expansion = Some(expansion);
        value.ok_or_else(Error::unavailable_column)
    }

    pub(super) fn columns(
        &mut self,
        arguments: &'a [ast::FunctionArg],
    ) -> Result<Vec<(Matched, Expr)>> {
        use ast::FunctionArg::Unnamed;
        use ast::FunctionArgExpr as Argument;
        let plain = |(name, value)| (Matched { name, groups: Vec::new() }, value);
        let selector = match arguments {
            [Unnamed(Argument::WildcardWithOptions(options))] => {
                return Ok(self.star(None, Some(options))?.into_iter().map(plain).collect());
            }
            [
                Unnamed(Argument::QualifiedWildcard(table)),
                Unnamed(Argument::WildcardWithOptions(options)),
            ] => {
                return Ok(self.star(Some(table), Some(options))?.into_iter().map(plain).collect());
            }
            [Unnamed(Argument::Expr(selector))] => self.expr(selector)?,
            _ => return Err(Error::unsupported("this form of `COLUMNS`")),
        };

        let all = self.star(None, None)?;
        let undecided = || Error::unsupported("this way of picking `COLUMNS`");
        let mut picked = Vec::new();
        match &selector {
            Expr::Literal(Literal::Text(pattern)) => {
                let pattern =
                    regex::RegexBuilder::new(pattern).size_limit(1 << 20).build().map_err(
                        |_| Error::invalid("the pattern of `COLUMNS` is not a regular expression"),
                    )?;
                self.grow(500, 0)?;
                for (name, value) in all {
                    let Some(found) = pattern.captures(&name) else { continue };
                    let groups =
                        found.iter().skip(1).map(|g| g.map_or("", |g| g.as_str()).into()).collect();
                    picked.push((Matched { name, groups }, value));
                }
            }
            Expr::Op(Op::List, names) => {
                let is_named = |wanted: &Expr, name: &Name| matches!(wanted, Expr::Literal(Literal::Text(text)) if text.eq_ignore_ascii_case(name));
                if !names.iter().all(|wanted| all.iter().any(|(name, _)| is_named(wanted, name))) {
                    return Err(Error::unavailable_column());
                }
                let is_listed =
                    |(name, _): &(Name, Expr)| names.iter().any(|wanted| is_named(wanted, name));
                picked.extend(all.into_iter().filter(is_listed).map(plain));
            }
            Expr::Op(Op::Lambda(_), body) => {
                let body = body.first().ok_or_else(undecided)?;
                for (name, value) in all {
                    self.grow(body.extent().0, 0)?;
                    let own_name = || Possible::of(Value::Text(name.clone()));
                    let verdict =
                        eval(body, &mut |e: &Expr| matches!(e, Expr::Parameter(_)).then(own_name));
                    if verdict.is_true() {
                        picked.push(plain((name, value)));
                    } else if verdict.can_be(true) {
                        return Err(undecided());
                    }
                }
            }
            _ => return Err(undecided()),
        }
        Ok(picked)
    }
}

fn exclusions(options: &ast::WildcardAdditionalOptions) -> Result<Vec<Vec<&ast::Ident>>> {
    let names = match &options.opt_exclude {
        None => &[][..],
        Some(ast::ExcludeSelectItem::Single(name)) => std::slice::from_ref(name),
        Some(ast::ExcludeSelectItem::Multiple(names)) => names,
    };
    names.iter().map(name_parts).collect()
}

fn names_column(parts: &[&ast::Ident], table: &str, column: &str) -> bool {
    parts
        .iter()
        .rev()
        .zip([column, table])
        .all(|(part, name)| part.value.eq_ignore_ascii_case(name))
}
