//! The names in a piece of SQL, with their places, for those who splice or screen its text.

use std::ops::{ControlFlow, Range};

use smol_str::StrExt;
use sqlparser::ast::{self, Visit, Visitor};
use sqlparser::tokenizer::Token;

use super::tokens::Shape;
use super::{Statement, TokenId, Tokens, parse_expression};
use crate::project::Name;
use crate::sql::catalog::unbracketed;
use crate::sql::functions::Kind;
use crate::sql::{Dialect, Result, with_stack};

/// A keyword or a name, without its quotes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    pub name: Name,
    pub bytes: Range<usize>,
    /// Whether a bracket follows it.
    pub is_call: bool,
}

/// The words of any text, as far as it can be read as SQL.
pub fn words(dialect: Dialect, text: &str) -> Vec<Word> {
    let (tokens, stream, _) = Tokens::read(dialect, text);
    let word = |(index, token): (usize, &Token)| {
        let Token::Word(word) = token else { return None };
        Some(Word {
            name: Name::new(&word.value),
            bytes: tokens.span(TokenId(index))?,
            is_call: matches!(tokens.shape(index + 1), Shape::Open(_))
                && tokens.word(index + 1) == "(",
        })
    };
    stream.iter().map(|token| &token.token).enumerate().filter_map(word).collect()
}

/// Exactly one expression, whose text is safe to put inside a statement.
#[derive(Clone, Debug, Default)]
pub struct Fragment {
    /// Bracketed unless it is a name or a call, and without a comment at its end.
    pub text: String,
    /// The unqualified names that stand for values, subqueries aside, from left to right.
    pub references: Vec<Reference>,
    /// Whether it calls an aggregate without `OVER`.
    pub aggregates: bool,
}

#[derive(Clone, Debug)]
pub struct Reference {
    pub name: Name,
    /// In [`Fragment::text`].
    pub bytes: Range<usize>,
    pub in_aggregate: bool,
}

impl Fragment {
    pub fn parse(dialect: Dialect, text: &str) -> Result<Self> {
        let statement = parse_expression(dialect, text)?;
        let (tokens, expr) = (statement.tokens(), statement.expression()?);
        let inner = tokens.bytes(2..tokens.len().saturating_sub(1)).unwrap_or_default();
        let body = tokens.text().get(inner.clone()).unwrap_or_default();
        let (text, shift) = match unbracketed(expr) {
            ast::Expr::Identifier(_) => (body.to_owned(), 0),
            ast::Expr::Function(_) if body.ends_with(')') && is_one_call(tokens) => {
                (body.to_owned(), 0)
            }
            _ => (format!("({body})"), 1),
        };
        let mut walk =
            Walk { statement: &statement, found: Self::default(), folds: 0, subqueries: 0 };
        let _ = with_stack(|| expr.visit(&mut walk));
        let mut references = walk.found.references;
        for Reference { bytes, .. } in &mut references {
            *bytes = bytes.start + shift - inner.start..bytes.end + shift - inner.start;
        }
        references.sort_by_key(|reference| reference.bytes.start);
        references.dedup_by_key(|reference| reference.bytes.start);
        Ok(Self { text, references, aggregates: walk.found.aggregates })
    }
}

/// The parser front turns some operators into calls, so the tokens have the last word.
fn is_one_call(tokens: &Tokens) -> bool {
    matches!(tokens.shape(2), Shape::Word(_)) && tokens.skip(3) + 1 == tokens.len()
}

struct Walk<'a> {
    statement: &'a Statement,
    found: Fragment,
    /// How many aggregates, and how many subqueries, are around the node.
    folds: usize,
    subqueries: usize,
}

impl Visitor for Walk<'_> {
    type Break = ();

    fn pre_visit_query(&mut self, _: &ast::Query) -> ControlFlow<()> {
        self.subqueries += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &ast::Query) -> ControlFlow<()> {
        self.subqueries -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &ast::Expr) -> ControlFlow<()> {
        self.folds += usize::from(is_fold(self.statement.tokens().dialect(), expr));
        if self.subqueries == 0 {
            self.found.aggregates |= self.folds > 0;
            if let ast::Expr::Identifier(name) = expr
                && let Some(bytes) = self.statement.span(name)
            {
                let (name, in_aggregate) =
                    (Name::new(self.statement.as_written(name)), self.folds > 0);
                self.found.references.push(Reference { name, bytes, in_aggregate });
            }
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &ast::Expr) -> ControlFlow<()> {
        self.folds -= usize::from(is_fold(self.statement.tokens().dialect(), expr));
        ControlFlow::Continue(())
    }
}

fn is_fold(dialect: Dialect, expr: &ast::Expr) -> bool {
    let ast::Expr::Function(call) = expr else { return false };
    let name = call.name.0.last().and_then(ast::ObjectNamePart::as_ident);
    let traits = name.and_then(|name| dialect.function(&name.value.to_ascii_lowercase_smolstr()));
    call.over.is_none() && traits.is_some_and(|traits| traits.kind == Kind::Aggregate)
}
