//! Refusals that need only tokens, so they hold even for text that does not parse.

use sqlparser::keywords::Keyword;

use super::tokens::{Shape, TokenId, Tokens};
use crate::sql::{Error, ErrorKind, Limit, Result};

const OTHER_STATEMENTS: &str = "abort alter analyse analyze attach begin call checkpoint close \
    comment commit connect copy create deallocate declare delete desc describe detach discard \
    disconnect do drop end exec execute explain export force grant import insert install kill \
    listen load lock merge notify pragma prepare refresh reindex release rename replace reset \
    revoke rollback savepoint set show start summarize truncate unload update upsert use vacuum";

pub(super) fn one_query(tokens: &Tokens) -> Result<()> {
    use Keyword::*;
    let refuse = |kind, index| Err(Error { kind, span: tokens.span(TokenId(index)) });
    let first = tokens.past_openers(0);
    if OTHER_STATEMENTS.split(' ').any(|word| tokens.is_word(first, word)) {
        return refuse(ErrorKind::NotAQuery, first);
    }
    for index in 0..tokens.len() {
        let previous = tokens.shape(index.wrapping_sub(1));
        let after_bracket = matches!(previous, Shape::Open(_) | Shape::Close);
        let next = tokens.keyword(index + 1);
        let writes = match tokens.shape(index) {
            Shape::Semicolon => return refuse(ErrorKind::SeveralStatements, index),
            // `UNPIVOT … INTO NAME k VALUE v` is the one `INTO` that names no table.
            Shape::Word(INTO) => {
                next != NAME || !matches!(tokens.keyword(tokens.skip(index + 2)), VALUE | VALUES)
            }
            Shape::Word(DELETE) => after_bracket && next == FROM,
            Shape::Word(UPDATE)
                if after_bracket && matches!(tokens.shape(index + 1), Shape::Word(_)) =>
            {
                (2..7).any(|n| tokens.keyword(index + n) == SET)
            }
            Shape::Word(FOR) => matches!(next, UPDATE | SHARE) && tokens.keyword(index + 2) != IN,
            Shape::Word(DESCRIBE | SHOW) => matches!(previous, Shape::Open(_)),
            Shape::Word(NoKeyword) => {
                matches!(previous, Shape::Open(_)) && tokens.is_word(index, "summarize")
            }
            _ => false,
        };
        if writes {
            return refuse(ErrorKind::NotAQuery, index);
        }
    }
    match tokens.len() {
        0 => refuse(ErrorKind::Syntax("the statement is empty".to_owned()), 0),
        _ => Ok(()),
    }
}

/// How deep the tree inside one pair of brackets can be.
#[derive(Default)]
struct Level {
    /// Set operators and pivots, whose chains run on across commas.
    blocks: usize,
    /// A join that still waits for its condition holds the next one, as a bracket would.
    open_joins: usize,
    operators: usize,
    deepest_bracket: usize,
    deepest_item: usize,
}

impl Level {
    fn end_item(&mut self) -> usize {
        self.deepest_item = self.deepest_item.max(self.operators + self.deepest_bracket);
        (self.operators, self.deepest_bracket) = (0, 0);
        self.blocks + self.deepest_item
    }
}

/// Bounds the depth of the tree before it is built: even dropping it recurses.
pub(super) fn within_limits(tokens: &Tokens) -> Result<()> {
    use Keyword::*;
    let (mut outer, mut nesting) = (Vec::new(), 0_usize);
    let mut level = Level::default();
    for index in 0..tokens.len() {
        match tokens.shape(index) {
            Shape::Open(_) => {
                nesting += 1;
                outer.push(std::mem::take(&mut level));
            }
            Shape::Word(JOIN) if tokens.join_needs_condition(index) => {
                nesting += 1;
                level.open_joins += 1;
            }
            Shape::Word(ON | USING) if level.open_joins > 0 => {
                nesting -= 1;
                level.open_joins -= 1;
            }
            Shape::Close => {
                nesting = nesting.saturating_sub(1 + level.open_joins);
                let depth = level.end_item();
                level = outer.pop().unwrap_or_default();
                level.deepest_bracket = level.deepest_bracket.max(depth);
            }
            Shape::Comma => drop(level.end_item()),
            Shape::Word(UNION | INTERSECT | EXCEPT | PIVOT | UNPIVOT) => level.blocks += 1,
            Shape::Word(AND | OR | NOT | IS | IN | LIKE | ILIKE | SIMILAR | BETWEEN | AT) => {
                level.operators += 1;
            }
            Shape::Word(COLLATE | NOTNULL | GLOB) => level.operators += 1,
            Shape::Word(_) if tokens.is_word(index, "isnull") => level.operators += 1,
            Shape::Operator => level.operators += 1,
            _ => {}
        }
        if nesting > Limit::BRACKETS {
            return Err(Limit::Brackets.into());
        }
    }
    let depth = level.end_item() + outer.iter_mut().map(Level::end_item).sum::<usize>();
    if depth > Limit::OPERATORS { Err(Limit::Operators.into()) } else { Ok(()) }
}
