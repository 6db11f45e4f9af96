//! Unary and binary operators.

use sqlparser::ast::{self, BinaryOperator as Binary, UnaryOperator as Unary};

use super::{Author, Binder, refuse};
use crate::sql::catalog::unbracketed;
use crate::sql::plan::{Comparison, Expr, Op, SubqueryKind};
use crate::sql::{Dialect, Error, Result};

impl<'a> Binder<'a> {
    pub(super) fn binary(
        &mut self,
        left: &'a ast::Expr,
        op: &'a Binary,
        right: &'a ast::Expr,
    ) -> Result<Expr> {
        const PLAIN: [&str; 14] =
            ["^", "&", "|", "<<", ">>", "&&", "@>", "<@", "^@", "<=>", "<->", "->", "->>", "~*"];
        if let Some(operation) = self.server_operator(left, op, right)? {
            return Ok(operation);
        }
        let (negated, op) = match op {
            Binary::And | Binary::Or => return self.connective(left, op, right),
            Binary::Plus => (false, Op::Infix("+")),
            Binary::Minus => (false, Op::Infix("-")),
            Binary::Multiply => (false, Op::Infix("*")),
            Binary::Divide => (false, Op::Infix("/")),
            Binary::DuckIntegerDivide => (false, Op::Infix("//")),
            Binary::Modulo => (false, Op::Infix("%")),
            Binary::StringConcat => (false, Op::Infix("||")),
            Binary::PGRegexMatch => (false, Op::Infix("~")),
            Binary::Custom(symbol) if symbol.ends_with("IN") => {
                let operands = self.exprs([right, left])?;
                return Ok(self.builtin("contains", operands)?.negated_if(symbol != "IN"));
            }
            Binary::Custom(symbol) if symbol.contains(' ') => {
                let (symbol, quantifier) = symbol.split_once(' ').unwrap_or_default();
                let test = comparison(symbol)?;
                let is_all = quantifier == "ALL";
                return Ok(self
                    .any(left, if is_all { test.negated() } else { test }, right)?
                    .negated_if(is_all));
            }
            Binary::Custom(symbol) => {
                let op = match symbol.trim_start_matches('!') {
                    "~~" => Op::Like("LIKE"),
                    "~~*" => Op::Like("ILIKE"),
                    "~~~" => Op::Like("GLOB"),
                    "~" => Op::Infix("~"),
                    other => {
                        let known = PLAIN.into_iter().find(|known| *known == other);
                        Op::Infix(known.ok_or_else(|| Error::unsupported("this operator"))?)
                    }
                };
                (symbol.starts_with('!'), op)
            }
            Binary::Eq => (false, Op::Compare(Comparison::Eq)),
            Binary::NotEq => (false, Op::Compare(Comparison::NotEq)),
            Binary::Lt => (false, Op::Compare(Comparison::Lt)),
            Binary::LtEq => (false, Op::Compare(Comparison::LtEq)),
            Binary::Gt => (false, Op::Compare(Comparison::Gt)),
            Binary::GtEq => (false, Op::Compare(Comparison::GtEq)),
            _ => return Err(Error::unsupported("this operator")),
        };
        self.test(negated, op, &[left, right])
    }

    /// A chain of `AND` or of `OR` is one node, so its length is no depth.
    fn connective(
        &mut self,
        left: &'a ast::Expr,
        op: &Binary,
        right: &'a ast::Expr,
    ) -> Result<Expr> {
        let bound = if *op == Binary::And { Op::And } else { Op::Or };
        let (mut pending, mut operands) = (vec![right, left], Vec::new());
        while let Some(next) = pending.pop() {
            match unbracketed(next) {
                ast::Expr::BinaryOp { left, op: same, right } if same == op => {
                    pending.extend([&**right, &**left])
                }
                operand => {
                    let value = self.expr(operand)?;
                    // An alias may be a group key, which the engine would lose in a longer chain.
                    let may_be_key = self.context.frame.may_aggregate
                        && value.as_op().is_some_and(|(inner, _)| *inner == bound);
                    operands.push(if may_be_key {
                        Expr::Op(Op::Coalesce, vec![value])
                    } else {
                        value
                    });
                }
            }
        }
        Ok(Expr::Op(bound, operands))
    }

    pub(super) fn unary(&mut self, op: &Unary, operand: &'a ast::Expr) -> Result<Expr> {
        let op = match op {
            // In PostgreSQL a row with some NULLs is neither NULL nor, as we would print, not NULL.
            Unary::Not
                if self.dialect == Dialect::Postgres
                    && matches!(unbracketed(operand), ast::Expr::IsNull(row) if matches!(unbracketed(row), ast::Expr::Tuple(_))) =>
            {
                Op::Is(false)
            }
            Unary::Not => Op::Not,
            Unary::Minus => Op::Prefix("-"),
            Unary::Plus => Op::Prefix("+"),
            Unary::BitwiseNot => Op::Prefix("~"),
            Unary::Hash => return self.positional(operand),
            Unary::PGAbs if matches!(self.context.author, Author::RowRule(..)) => {
                return self.property(operand);
            }
            Unary::PGAbs => return self.function_of("abs", operand),
            Unary::PGPostfixFactorial => return self.function_of("factorial", operand),
            Unary::PGSquareRoot => return self.function_of("sqrt", operand),
            Unary::PGCubeRoot => return self.function_of("cbrt", operand),
            _ => return Err(Error::unsupported("this operator")),
        };
        self.op(op, [operand])
    }

    fn function_of(&mut self, function: &str, operand: &'a ast::Expr) -> Result<Expr> {
        let operands = self.exprs([operand])?;
        self.builtin(function, operands)
    }

    /// `#2` is the second column of the tables in `FROM`, with none merged.
    fn positional(&mut self, position: &ast::Expr) -> Result<Expr> {
        let frame = &self.context.frame;
        refuse(frame.is_open(), "a positional reference to the database's table")?;
        let mut columns: Vec<_> =
            frame.tables().iter().flat_map(|t| t.columns(self.project)).collect();
        self.grow(columns.len() / 8, 0)?;
        match super::query::ordinal(position, columns.len()) {
            Ok(Some(index)) => Ok(columns.swap_remove(index).1),
            _ => Err(Error::unavailable_column()),
        }
    }

    pub(super) fn membership(
        &mut self,
        needle: &'a ast::Expr,
        target: &'a ast::InTarget,
    ) -> Result<Expr> {
        let query = match target {
            ast::InTarget::Subquery(query) => query,
            ast::InTarget::List(items) => {
                return Ok(Expr::Op(Op::In, self.items(std::iter::once(needle).chain(items))?));
            }
            ast::InTarget::Unnest(_) | ast::InTarget::Table { .. } => {
                return Err(Error::unsupported("this form of `IN`"));
            }
        };
        let needle = self.expr(needle)?;
        self.inner(SubqueryKind::Any(Comparison::Eq, needle), query)
    }

    fn any(&mut self, left: &'a ast::Expr, test: Comparison, right: &'a ast::Expr) -> Result<Expr> {
        let ast::Expr::Subquery(query) = unbracketed(right) else {
            if self.dialect == Dialect::Trino {
                return Err(self.dialect.lacks("`ANY` or `ALL` over an array", "use `contains`"));
            }
            return self.op(Op::CompareAny(test), [left, right]);
        };
        let left = self.expr(left)?;
        self.inner(SubqueryKind::Any(test, left), query)
    }
}

fn comparison(symbol: &str) -> Result<Comparison> {
    Ok(match symbol {
        "=" | "==" => Comparison::Eq,
        "<>" | "!=" => Comparison::NotEq,
        "<" => Comparison::Lt,
        "<=" => Comparison::LtEq,
        ">" => Comparison::Gt,
        ">=" => Comparison::GtEq,
        _ => return Err(Error::unsupported("this operator with `ANY` or `ALL`")),
    })
}
