//! `COLUMNS(…)`, which repeats the expression around it for each column that it picks.

use smol_str::StrExt;
use sqlparser::ast;

use super::{Binder, single_name};
use crate::project::Name;
use crate::sql::eval::{Possible, Value, eval};
use crate::sql::plan::{Expr, Literal, Op};
use crate::sql::{Error, Result};

/// What compiling a pattern adds to the size of a plan, counted in expression nodes.
const PATTERN_WEIGHT: usize = 2_000;

/// An expression that holds `COLUMNS` is bound once for each column that it picks.
#[derive(Default)]
pub(super) struct Expansion {
    columns: Option<Vec<(Matched, Expr)>>,
    /// The `COLUMNS` that are known to pick those.
    checked: Vec<*const ast::FunctionArg>,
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
    /// Binds an expression once, or once for each column that a `COLUMNS` in it picks.
    pub(super) fn expanded(
        &mut self,
        written: &'a ast::Expr,
    ) -> Result<Vec<(Option<Matched>, Expr)>> {
        let outer = self.context.expansion.replace(Expansion::default());
        let mut bound = Vec::new();
        loop {
            let value = self.expr(written)?;
            let Some(Expansion { columns: Some(columns), current, .. }) =
                &mut self.context.expansion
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
        if !expansion.checked.contains(&arguments.as_ptr()) {
            let picked = self.columns(arguments)?;
            if *expansion.columns.get_or_insert_with(|| picked.clone()) != picked {
                return Err(Error::invalid(
                    "every `COLUMNS` in an expression must pick the same columns",
                ));
            }
            expansion.checked.push(arguments.as_ptr());
        }
        let current = expansion.columns.as_ref().and_then(|all| all.get(expansion.current));
        let value = self.copy(&current.ok_or_else(Error::unavailable_column)?.1);
        self.context.expansion = Some(expansion);
        value
    }

    fn columns(&mut self, mut arguments: &'a [ast::FunctionArg]) -> Result<Vec<(Matched, Expr)>> {
        use ast::FunctionArg::Unnamed;
        use ast::FunctionArgExpr as Argument;
        let (mut table, mut options) = (None, None);
        if let [Unnamed(Argument::QualifiedWildcard(name)), rest @ ..] = arguments {
            (table, arguments) = (Some(name), rest);
        }
        if let [Unnamed(Argument::WildcardWithOptions(modifiers)), rest @ ..] = arguments {
            (options, arguments) = (Some(modifiers), rest);
        }
        let all = self.star(table, options)?;
        let selector = match arguments {
            [] => None,
            [Unnamed(Argument::Expr(selector))] => Some(self.expr(selector)?),
            _ => return Err(Error::unsupported("this form of `COLUMNS`")),
        };
        let Some(selector) = selector else { return Ok(all.into_iter().map(plain).collect()) };
        self.grow(all.len() * selector.extent().0 / 8, 0)?;
        match &selector {
            Expr::Literal(Literal::Text(pattern)) => {
                let pattern = self.pattern(pattern)?;
                let matched = |(name, value): (Name, Expr)| {
                    let found = pattern.captures(&name)?;
                    let groups = found
                        .iter()
                        .skip(1)
                        .take(9)
                        .map(|g| g.map_or("", |g| g.as_str()).into())
                        .collect();
                    Some((Matched { name, groups }, value))
                };
                Ok(all.into_iter().filter_map(matched).collect())
            }
            Expr::Op(Op::List, names) => {
                let is_named = |wanted: &Expr, name: &Name| match wanted {
                    Expr::Literal(Literal::Text(text)) => text.eq_ignore_ascii_case(name),
                    _ => false,
                };
                if !names.iter().all(|wanted| all.iter().any(|(name, _)| is_named(wanted, name))) {
                    return Err(Error::unavailable_column());
                }
                let is_listed =
                    |(name, _): &(Name, Expr)| names.iter().any(|wanted| is_named(wanted, name));
                Ok(all.into_iter().filter(is_listed).map(plain).collect())
            }
            Expr::Op(Op::Lambda(_), body) => self.passing(all, body.first().ok_or_else(undecided)?),
            _ => Err(undecided()),
        }
    }

    /// The columns whose names pass the test that is a lambda's body.
    fn passing(&mut self, all: Vec<(Name, Expr)>, test: &Expr) -> Result<Vec<(Matched, Expr)>> {
        let mut tests = Vec::new();
        test.walk(&mut |part| tests.extend(regex_test(part).map(|pattern| (part, pattern))));
        let mut patterns = Vec::new();
        for (part, pattern) in tests {
            patterns.push((part, self.pattern(&pattern)?));
        }
        let mut picked = Vec::new();
        for (name, value) in all {
            let verdict = eval(test, &mut |part: &Expr| match part {
                Expr::Parameter(_) => Some(Possible::of(Value::Text(name.clone()))),
                _ => {
                    let (_, pattern) = patterns.iter().find(|(own, _)| std::ptr::eq(*own, part))?;
                    Some(Possible::of(Value::Bool(pattern.is_match(&name))))
                }
            });
            if verdict.is_true() {
                picked.push(plain((name, value)));
            } else if verdict.can_be(true) {
                return Err(undecided());
            }
        }
        Ok(picked)
    }

    fn pattern(&mut self, text: &str) -> Result<regex::Regex> {
        self.grow(PATTERN_WEIGHT, 0)?;
        let built = regex::RegexBuilder::new(text).size_limit(1 << 20).build();
        built.map_err(|_| Error::invalid("the pattern of `COLUMNS` is not a regular expression"))
    }
}

/// The pattern, if this matches a lambda's parameter against a regular expression.
fn regex_test(test: &Expr) -> Option<String> {
    let (is_whole, operands) = match test {
        Expr::Op(Op::Like("SIMILAR TO"), operands) => (true, operands),
        Expr::Call(call) if call.name == "regexp_full_match" => (true, &call.args),
        Expr::Call(call) if call.name == "regexp_matches" => (false, &call.args),
        _ => return None,
    };
    let [Expr::Parameter(_), Expr::Literal(Literal::Text(pattern))] = operands.as_slice() else {
        return None;
    };
    Some(if is_whole { format!("^(?:{pattern})$") } else { pattern.to_string() })
}

fn plain((name, value): (Name, Expr)) -> (Matched, Expr) {
    (Matched { name, groups: Vec::new() }, value)
}

fn undecided() -> Error {
    Error::unsupported("this way of picking `COLUMNS`")
}
