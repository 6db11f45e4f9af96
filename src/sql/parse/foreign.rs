//! Syntax that DuckDB has and a server lacks. Some of it would parse there as something else:
//! to PostgreSQL, the `ANTI` of `a ANTI JOIN b` is an alias.

use sqlparser::keywords::Keyword;

use super::prefix::is_reserved;
use super::tokens::{Shape, TokenId, Tokens};
use crate::sql::{Dialect, Result};

/// What is lacking, and what to write instead.
type Lack = (&'static str, &'static str);

pub(super) fn refuse(tokens: &Tokens) -> Result<()> {
    let dialect = tokens.dialect();
    let mut open = Vec::new();
    for index in 0..tokens.len() {
        let in_subscript = open.last() == Some(&"[");
        let lack = match dialect {
            Dialect::DuckDb => return Ok(()),
            Dialect::Postgres => in_postgres(tokens, index),
            Dialect::Trino => in_trino(tokens, index),
        };
        if let Some((what, instead)) = lack.or_else(|| in_both(tokens, index, in_subscript)) {
            return Err(dialect.lacks(what, instead).at(tokens.span(TokenId(index))));
        }
        match tokens.shape(index) {
            Shape::Open(_) => open.push(tokens.word(index)),
            Shape::Close => drop(open.pop()),
            _ => {}
        }
    }
    Ok(())
}

fn in_both(tokens: &Tokens, index: usize, in_subscript: bool) -> Option<Lack> {
    use Keyword::*;
    let previous = tokens.shape(index.wrapping_sub(1));
    let (next, is_call) = (tokens.keyword(index + 1), tokens.word(index + 1) == "(");
    let is = |word| tokens.is_word(index, word);
    let follows_value = match previous {
        Shape::Word(keyword) => keyword == ARRAY || !is_reserved(keyword),
        Shape::Close | Shape::Text | Shape::Number => true,
        _ => false,
    };
    Some(match tokens.shape(index) {
        Shape::Word(QUALIFY) => ("`QUALIFY`", "filter on the window's result in an outer query"),
        Shape::Word(BY) if next == ALL => ("`BY ALL`", "list the columns or their positions"),
        Shape::Word(BY) if matches!(previous, Shape::Word(UNION | ALL | DISTINCT)) => {
            ("`UNION BY NAME`", "select the same columns in the same order")
        }
        Shape::Word(USING) if tokens.is_word(index + 1, "sample") => {
            ("`USING SAMPLE`", "write `TABLESAMPLE BERNOULLI (10)` after the table")
        }
        Shape::Word(COLUMNS) if is_call => ("`COLUMNS(…)`", "list the columns"),
        Shape::Word(GLOB) if tokens.shape(index + 1) == Shape::Text => ("`GLOB`", "use `LIKE`"),
        Shape::Word(_) if is("asof") && matches!(next, JOIN | LEFT | INNER | RIGHT | FULL) => {
            ("`ASOF JOIN`", "look up the newest row in a subquery")
        }
        Shape::Word(_) if next == JOIN && (is("semi") || is("anti")) => {
            ("semi or anti join", "use `EXISTS` or `NOT EXISTS`")
        }
        Shape::Word(_) if next == JOIN && is("positional") => {
            ("`POSITIONAL JOIN`", "join on `row_number()`")
        }
        Shape::Word(_) if (is_call || index == 0) && is("pivot") => {
            ("`PIVOT`", "write an aggregate with `FILTER` for each value")
        }
        Shape::Word(_) if (is_call || index == 0) && is("unpivot") => {
            ("`UNPIVOT`", "use `UNION ALL`")
        }
        Shape::Operator
            if is("*") && !follows_value && matches!(next, EXCLUDE | REPLACE | RENAME) =>
        {
            ("`EXCLUDE`, `REPLACE` or `RENAME` after `*`", "list the columns")
        }
        Shape::Operator if is(":") && !in_subscript => {
            ("`:` in this place", "name a column with `AS`")
        }
        Shape::Open(_) if is("{") => ("`{…}` value", "use `ROW(…)`"),
        Shape::Open(_) if is("[") && !follows_value && !in_subscript => {
            ("`[…]` list", "write `ARRAY[…]`")
        }
        Shape::Word(_) if tokens.word(index).starts_with('`') => {
            ("backtick quotes", "put the name in double quotes")
        }
        Shape::Word(_) if is("u") && tokens.spelling(index..index + 3).get(1..3) == Some("&\"") => {
            ("`U&\"…\"` name here", "write the characters themselves")
        }
        _ => return None,
    })
}

fn in_postgres(tokens: &Tokens, index: usize) -> Option<Lack> {
    use Keyword::*;
    Some(match tokens.keyword(index) {
        TRY_CAST => ("`TRY_CAST`", "test the value with `CASE`, then `CAST` it"),
        IGNORE if tokens.keyword(index + 1) == NULLS => {
            ("`IGNORE NULLS`", "filter the NULLs out in a subquery")
        }
        _ => return None,
    })
}

fn in_trino(tokens: &Tokens, index: usize) -> Option<Lack> {
    use Keyword::*;
    let (next, is_call) = (tokens.keyword(index + 1), tokens.word(index + 1) == "(");
    Some(match tokens.keyword(index) {
        ILIKE => ("`ILIKE`", "write `lower(…) LIKE`"),
        SIMILAR => ("`SIMILAR TO`", "use `regexp_like`"),
        DISTINCT if next == ON => ("`DISTINCT ON`", "filter on `row_number()` in an outer query"),
        MATERIALIZED if is_call => ("`MATERIALIZED`", "leave it out"),
        COLLATE => ("`COLLATE`", "compare `lower(…)`"),
        ARRAY if is_call && matches!(tokens.keyword(index + 2), SELECT | WITH) => {
            ("`ARRAY(SELECT …)`", "use `array_agg` in a subquery")
        }
        _ if tokens.word(index) == ":" => ("`:`", "use `AS`, `slice` or `x -> …`"),
        _ if tokens.is_word(index, "e")
            && tokens.spelling(index..index + 2).get(1..2) == Some("'") =>
        {
            ("`E'…'` string", "write `U&'…'`, or the characters themselves")
        }
        _ if tokens.shape(index) == Shape::Text && tokens.word(index).starts_with('$') => {
            ("dollar quotes", "use single quotes")
        }
        _ => return None,
    })
}
