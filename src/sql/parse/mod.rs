//! The parser front: text to exactly one read-only query.
//!
//! sqlparser does the parsing. Around it, [`screen`] refuses from the tokens alone, [`rewrite`]
//! respells what sqlparser lacks, and [`dialect`] gives it DuckDB's expressions and precedence.
//! For PostgreSQL and Trino, [`foreign`] refuses what they lack and [`server`] adds their own.

mod dialect;
mod foreign;
mod layout;
mod mentions;
mod pivot;
mod prefix;
mod rewrite;
mod sample;
mod screen;
mod server;
mod star;
mod symbols;
mod tokens;
mod types;

use std::ops::Range;

pub use layout::Clause;
pub use mentions::{Fragment, Reference, Word, words};
pub(super) use prefix::{INTERNAL, is_marker};
pub(super) use rewrite::Extras;
use sqlparser::ast;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;
pub use tokens::{TokenId, Tokens};
pub(super) use types::{spelling as type_spelling, struct_fields};

use super::{Dialect, Error, ErrorKind, Limit, Result, with_stack};

/// One query that parsed.
#[derive(Debug)]
pub struct Statement {
    pub(super) query: Box<ast::Query>,
    pub(super) extras: Extras,
    tokens: Tokens,
}

impl Dialect {
    pub fn parse(self, text: &str) -> Result<Statement> {
        with_stack(|| read(self, text, false))
    }
}

/// Where there are `properties`, `@name` is a value and not an operator on what follows.
fn read(dialect: Dialect, text: &str, properties: bool) -> Result<Statement> {
    if text.len() > Limit::BYTES {
        return Err(Limit::Length.into());
    }
    let (tokens, stream, failure) = Tokens::read(dialect, text);
    screen::one_query(&tokens)?;
    if let Some(failure) = failure {
        return Err(failure);
    }
    screen::within_limits(&tokens)?;
    foreign::refuse(&tokens)?;

    let (stream, mut extras) = rewrite::rewrite(&tokens, stream, properties)?;
    let mut grammar = dialect::Grammar::new(dialect, stream.len());
    grammar.brackets = std::mem::take(&mut extras.brackets);
    let mut parser = Parser::new(&grammar)
        .with_recursion_limit(Limit::BRACKETS * 5)
        .with_tokens_with_locations(stream);
    let query = parser
        .parse_query()
        .and_then(|query| match parser.peek_token_ref() {
            next if next.token == Token::EOF => Ok(query),
            next => parser.expected_ref("the end of the statement", next),
        })
        .map_err(|error| syntax_error(&tokens, error))?;
    Ok(Statement { query, extras, tokens })
}

/// Parses a definition such as a calculated column, as the only item of a select list.
pub(super) fn parse_expression(dialect: Dialect, text: &str) -> Result<Statement> {
    dialect.parse(&format!("SELECT ({text}\n)"))
}

/// Parses the condition of a row access rule.
pub(super) fn parse_condition(dialect: Dialect, text: &str) -> Result<Statement> {
    with_stack(|| read(dialect, &format!("SELECT ({text}\n)"), true))
}

impl Statement {
    pub fn text(&self) -> &str {
        self.tokens.text()
    }

    pub fn tokens(&self) -> &Tokens {
        &self.tokens
    }

    pub(super) fn span(&self, name: &ast::Ident) -> Option<Range<usize>> {
        self.tokens.span(TokenId::of(name.span)?)
    }

    /// A name in the case that it was written in, whether or not the dialect folds it.
    pub(super) fn as_written<'s>(&'s self, name: &'s ast::Ident) -> &'s str {
        let written = self.span(name).and_then(|bytes| self.text().get(bytes));
        written.filter(|text| text.eq_ignore_ascii_case(&name.value)).unwrap_or(&name.value)
    }

    /// The expression of a statement that came from [`parse_expression`].
    pub(super) fn expression(&self) -> Result<&ast::Expr> {
        let items = self.query.body.as_select().map(|select| select.projection.as_slice());
        match items {
            Some([ast::SelectItem::UnnamedExpr(expr)]) if self.tokens.is_one_bracket(1) => Ok(expr),
            _ => Err(Error::invalid("expected one expression")),
        }
    }
}

/// Restates sqlparser's message in the caller's terms, since it saw rewritten tokens.
fn syntax_error(tokens: &Tokens, error: ParserError) -> Error {
    let message = match error {
        ParserError::RecursionLimitExceeded => return Limit::Depth.into(),
        ParserError::ParserError(message) | ParserError::TokenizerError(message) => message,
    };
    let span = message.rsplit_once(", Column: ").and_then(|(_, column)| {
        tokens.span(TokenId(column.parse::<usize>().ok()?.checked_sub(1)?))
    });
    let expected = message
        .strip_prefix("Expected: ")
        .and_then(|rest| rest.split_once(", found"))
        .map(|(expected, _)| format!(": expected {expected}"))
        .unwrap_or_default();
    let place = match span.clone().and_then(|span| tokens.text().get(span)) {
        Some(found) => format!("at `{}`", found.chars().take(40).collect::<String>()),
        None => "at the end of the statement".to_owned(),
    };
    Error { kind: ErrorKind::Syntax(format!("syntax error {place}{expected}")), span }
}
