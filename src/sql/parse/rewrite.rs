//! Respells DuckDB syntax that sqlparser cannot read, as syntax that it can.
//!
//! | DuckDB | sqlparser is given |
//! |---|---|
//! | `ASOF JOIN`, `POSITIONAL JOIN` | `GLOBAL JOIN`, `STRAIGHT_JOIN` |
//! | `x: 1`, `TABLE t` | `1 AS x`, `FROM t` |
//! | `FILTER (b)`, `ISNULL` | `FILTER (WHERE b)`, `IS NULL` |
//! | `x -> …` in a list function | `lambda x: …` |
//! | `* LIKE 'a%'`, `*COLUMNS(…)` | `COLUMNS(lambda …)`, `unpack(COLUMNS(…))` |
//! | its other operators | custom operators |
//! | samples, frame exclusions, `LIMIT 5%` | a marker, with the detail in [`Extras`] |
//!
//! A mistake here can change what a statement means, but never let it past a check: the checks
//! and the engine both get the plan that was bound from the result.

use std::ops::Range;

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan, Word};

use super::layout::Clause;
use super::prefix::{INTERNAL, is_reserved, unbracketed_in};
use super::tokens::{Shape, TokenId, Tokens};
use crate::sql::plan::Sample;
use crate::sql::{Limit, Result};

/// What was taken out of the token stream, by the token that it belongs to.
#[derive(Debug, Default)]
pub struct Extras {
    /// By a block's first token, or by the marker after `TABLESAMPLE`.
    pub samples: Vec<(TokenId, Sample)>,
    /// By the window's name, which is an internal one if it has none.
    pub exclusions: Vec<(TokenId, &'static str)>,
}

pub(super) fn rewrite(
    tokens: &Tokens,
    stream: Vec<TokenWithSpan>,
) -> Result<(Vec<TokenWithSpan>, Extras)> {
    let output = Vec::with_capacity(stream.len() + 8);
    let mut rewriter =
        Rewriter { tokens, input: stream, output, extras: Extras::default(), depth: 0 };
    rewriter.copy(0..tokens.len())?;
    Ok((rewriter.output, rewriter.extras))
}

pub(super) struct Rewriter<'a> {
    pub(super) tokens: &'a Tokens,
    input: Vec<TokenWithSpan>,
    output: Vec<TokenWithSpan>,
    extras: Extras,
    depth: usize,
}

/// Where a run of tokens has got to.
#[derive(Default)]
struct Position {
    /// The token before the run's opening bracket.
    owner: Option<usize>,
    block: Option<usize>,
    clause: Option<Clause>,
}

impl Rewriter<'_> {
    pub(super) fn copy(&mut self, run: Range<usize>) -> Result<()> {
        self.depth += 1;
        if self.depth > Limit::BRACKETS * 4 {
            return Err(Limit::Brackets.into());
        }
        let mut position = Position { owner: run.start.checked_sub(2), ..Position::default() };
        let mut index = run.start;
        while index < run.end {
            if let Some(clause) = self.tokens.clause_at(index) {
                position.clause = Some(clause);
                position.block = match clause {
                    Clause::End => None,
                    Clause::Select => Some(index),
                    _ => position.block.or(Some(index)),
                };
            }
            index = self.step(index, run.end, &position)?;
        }
        self.depth -= 1;
        Ok(())
    }

    /// Rewrites what starts at `index`, and returns where that ends.
    fn step(&mut self, index: usize, end: usize, position: &Position) -> Result<usize> {
        use Keyword::*;
        let tokens = self.tokens;
        let previous = tokens.shape(index.wrapping_sub(1));
        let next = tokens.shape(index + 1);
        if let Some(after) = self.list_item(index, end, position)? {
            return Ok(after);
        }
        match tokens.shape(index) {
            Shape::Open(close) if close < end => return self.bracket(index, close),
            Shape::Operator => return Ok(self.operator(index)),
            Shape::Word(ASOF) => self.emit(index, "GLOBAL"),
            Shape::Word(TABLE) => self.emit(index, "FROM"),
            Shape::Word(GLOB) if matches!(next, Shape::Text | Shape::Word(_) | Shape::Open(_)) => {
                self.custom(index, "~~~");
            }
            Shape::Word(NOT) if tokens.keyword(index + 1) == GLOB => {
                self.custom(index, "!~~~");
                return Ok(index + 2);
            }
            Shape::Word(NOT) if next == Shape::Word(IN) && tokens.word(index + 2) != "(" => {
                self.custom(index, "NOT IN");
                return Ok(index + 2);
            }
            Shape::Word(IN) if tokens.word(index + 1) != "(" => self.push(index, unbracketed_in()),
            Shape::Word(PIVOT | UNPIVOT) => return self.pivot(index, position.clause),
            Shape::Word(USING) if tokens.is_word(index + 1, "sample") => {
                return self.sample(index + 2, position.block.unwrap_or(index));
            }
            Shape::Word(TABLESAMPLE) => {
                self.emit(index, "TABLESAMPLE ( 0 )");
                return self.sample(index + 1, index);
            }
            Shape::Word(LIMIT) => return self.limit(index),
            Shape::Word(_) if next == Shape::Word(JOIN) && tokens.is_word(index, "positional") => {
                self.emit(index, "STRAIGHT_JOIN");
                return Ok(index + 2);
            }
            Shape::Word(_) if previous != Shape::Period && tokens.is_word(index, "isnull") => {
                self.emit(index, "IS NULL");
            }
            _ => self.keep(index),
        }
        Ok(index + 1)
    }

    /// The forms that can only begin an item of a list.
    fn list_item(&mut self, index: usize, end: usize, at: &Position) -> Result<Option<usize>> {
        use Keyword::*;
        let tokens = self.tokens;
        let previous = tokens.shape(index.wrapping_sub(1));
        if !matches!(
            previous,
            Shape::Comma | Shape::Open(_) | Shape::Word(SELECT | DISTINCT | FROM | JOIN)
        ) {
            return Ok(None);
        }
        let item_end = || tokens.item_end(index).min(end);
        let after = tokens.skip(index);
        match (tokens.shape(index), tokens.word(after), at.clause) {
            (Shape::Word(name), ":", Some(clause @ (Clause::Select | Clause::From)))
                if !is_reserved(name) =>
            {
                let stop =
                    if clause == Clause::From { tokens.table_end(index) } else { item_end() };
                self.copy(index + 2..stop)?;
                self.emit(index, "AS");
                self.keep(index);
                return Ok(Some(stop));
            }
            (Shape::Word(_) | Shape::Open(_), "->", None) if self.expects_lambda(index, at) => {
                self.emit(index, "LAMBDA");
                self.copy(if after == index + 1 { index..after } else { index + 1..after - 1 })?;
                self.emit(after, ":");
                return Ok(Some(after + 1));
            }
            _ => {}
        }

        let star = tokens.name(TokenId(index)).end - 1;
        if tokens.word(star) != "*" {
            return Ok(None);
        }
        if tokens.keyword(star + 1) == COLUMNS {
            self.emit(index, "unpack (");
            self.copy(star + 1..item_end())?;
        } else if star == index
            && matches!(tokens.keyword(after), LIKE | ILIKE | GLOB | SIMILAR | NOT)
        {
            let stop = tokens.scan(after, |at| {
                at >= end || matches!(tokens.shape(at), Shape::Comma | Shape::Word(AS))
            });
            self.emit(index, "COLUMNS ( LAMBDA c : c");
            self.copy(after..stop)?;
            self.emit(index, ")");
            return Ok(Some(stop));
        } else {
            return Ok(None);
        }
        self.emit(index, ")");
        Ok(Some(item_end()))
    }

    /// Elsewhere an arrow takes a field from JSON.
    fn expects_lambda(&self, index: usize, position: &Position) -> bool {
        let Some(owner) = position.owner else { return false };
        let name = self.tokens.word(owner).to_ascii_lowercase();
        let is_method = self.tokens.shape(owner.wrapping_sub(1)) == Shape::Period;
        let verb = name.trim_start_matches("list_").trim_start_matches("array_");
        name == "columns"
            || matches!(verb, "transform" | "apply" | "filter" | "reduce")
                && (is_method || index > owner + 2)
    }

    fn bracket(&mut self, open: usize, close: usize) -> Result<usize> {
        use Keyword::*;
        let tokens = self.tokens;
        self.keep(open);
        let mut end = close;
        let before = |distance| tokens.shape(open.wrapping_sub(distance));
        if before(1) == Shape::Word(FILTER) && before(2) == Shape::Close {
            if tokens.keyword(open + 1) != WHERE {
                self.emit(open, "WHERE");
            }
        } else if let Some((start, exclusion)) = self.frame_exclusion(open, close) {
            end = start;
            let is_named =
                !matches!(tokens.keyword(open + 1), PARTITION | ORDER | ROWS | RANGE | GROUPS);
            if !is_named {
                self.internal(open, "");
            }
            self.extras.exclusions.push((TokenId(open + usize::from(is_named)), exclusion));
        }
        self.copy(open + 1..end)?;
        self.keep(close);
        Ok(close + 1)
    }

    fn frame_exclusion(&self, open: usize, close: usize) -> Option<(usize, &'static str)> {
        if !matches!(self.tokens.keyword(open.wrapping_sub(1)), Keyword::OVER | Keyword::AS) {
            return None;
        }
        let start = (close.saturating_sub(3).max(open + 2)..close)
            .find(|at| self.tokens.keyword(*at) == Keyword::EXCLUDE)?;
        let found = ["CURRENT ROW", "GROUP", "TIES", "NO OTHERS"].into_iter().find(|words| {
            words.split(' ').zip(start + 1..).all(|(word, at)| self.tokens.is_word(at, word))
        })?;
        Some((start, found))
    }

    fn operator(&mut self, index: usize) -> usize {
        let tokens = self.tokens;
        let (spelt, length) = match (tokens.spelling(index..index + 2), tokens.word(index)) {
            ("**", _) => ("^", 2),
            (pair @ ("~~~" | "!~~~" | "<->"), _) => (pair, 2),
            (_, one @ ("^" | "&" | "|" | "<<" | ">>" | "&&" | "@>" | "<@" | "^@" | "<=>")) => {
                (one, 1)
            }
            (_, one @ ("->" | "->>" | "~~" | "!~~" | "~~*" | "!~~*" | "!~" | "~*" | "!~*")) => {
                (one, 1)
            }
            _ => {
                self.keep(index);
                return index + 1;
            }
        };
        self.custom(index, spelt);
        index + length
    }

    fn sample(&mut self, start: usize, owner: usize) -> Result<usize> {
        let (sample, end) = super::sample::read(self.tokens, start)?;
        self.extras.samples.push((TokenId(owner), sample));
        Ok(end)
    }

    fn limit(&mut self, index: usize) -> Result<usize> {
        self.keep(index);
        let end = self.tokens.scan(index + 1, |_| false);
        if self.tokens.word(end - 1) != "%" && self.tokens.keyword(end - 1) != Keyword::PERCENT {
            return Ok(index + 1);
        }
        self.internal(index, "percent");
        self.emit(index, "(");
        self.copy(index + 1..end - 1)?;
        self.emit(index, ")");
        Ok(end)
    }

    pub(super) fn keep(&mut self, index: usize) {
        if let Some(token) = self.input.get_mut(index) {
            self.output.push(std::mem::replace(token, TokenWithSpan::new_eof()));
        }
    }

    /// Adds words and punctuation of our own, separated by spaces, in the place of token `at`.
    pub(super) fn emit(&mut self, at: usize, text: &str) {
        for part in text.split(' ') {
            let token = match part {
                "(" => Token::LParen,
                ")" => Token::RParen,
                "," => Token::Comma,
                ":" => Token::Colon,
                "*" => Token::Mul,
                "0" => Token::Number(part.to_owned(), false),
                word => Token::make_word(word, None),
            };
            self.push(at, token);
        }
    }

    pub(super) fn internal(&mut self, at: usize, name: &str) {
        let keyword = Keyword::NoKeyword;
        self.push(
            at,
            Token::Word(Word { value: name.to_owned(), quote_style: Some(INTERNAL), keyword }),
        );
    }

    fn custom(&mut self, at: usize, operator: &str) {
        self.push(at, Token::CustomBinaryOperator(operator.to_owned()));
    }

    fn push(&mut self, at: usize, token: Token) {
        self.output.push(TokenWithSpan::new(token, TokenId(at).span()));
    }
}
