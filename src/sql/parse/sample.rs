//! DuckDB's sampling clauses, which sqlparser cannot read.

use sqlparser::keywords::Keyword;

use super::tokens::{Shape, TokenId, Tokens};
use crate::sql::plan::Sample;
use crate::sql::{Dialect, Error, Result};

/// Reads what follows `USING SAMPLE` or `TABLESAMPLE`, and returns where it ends.
pub(super) fn read(tokens: &Tokens, start: usize) -> Result<(Sample, usize)> {
    // A server samples only by percentage.
    let mut sample = Sample { percent: tokens.dialect() != Dialect::DuckDb, ..Sample::default() };
    let mut index = start;
    let mut open_brackets = 0_usize;
    loop {
        let method =
            ["reservoir", "bernoulli", "system"].into_iter().find(|m| tokens.is_word(index, m));
        let number = || tokens.word(index).replace('_', "").into();
        match tokens.shape(index) {
            Shape::Number if sample.size.is_empty() => sample.size = number(),
            Shape::Number if open_brackets > 0 && sample.seed.is_none() => {
                sample.seed = Some(number())
            }
            Shape::Word(_) if method.is_some() => sample.method = method,
            Shape::Word(Keyword::PERCENT) => sample.percent = true,
            Shape::Operator if tokens.word(index) == "%" => sample.percent = true,
            Shape::Word(Keyword::ROWS | Keyword::REPEATABLE) => {}
            Shape::Open(_) => open_brackets += 1,
            Shape::Close if open_brackets > 0 => open_brackets -= 1,
            Shape::Comma if open_brackets > 0 => {}
            _ if open_brackets == 0 && !sample.size.is_empty() => return Ok((sample, index)),
            _ => {
                let error = Error::invalid("a sample needs a size, such as `10%` or `100 ROWS`");
                return Err(error.at(tokens.span(TokenId(index))));
            }
        }
        index += 1;
    }
}
