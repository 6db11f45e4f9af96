//! Respells the forms of `*` that sqlparser cannot read.
//!
//! | DuckDB | sqlparser is given |
//! |---|---|
//! | `* LIKE 'a%'` | `COLUMNS(*, lambda c: c LIKE 'a%')` |
//! | `*COLUMNS(…)` | `unpack(COLUMNS(…))` |
//! | `* REPLACE 1 AS a` | `* REPLACE (1 AS a)` |
//! | `* RENAME (t.a AS b)` | one internal name for `t.a` |
//! | `ORDER BY *`, `UNPIVOT t ON *` | `ORDER BY ALL`, `UNPIVOT t ON COLUMNS(*)` |

use std::ops::Range;

use sqlparser::keywords::Keyword;

use super::prefix::INTERNAL;
use super::rewrite::Rewriter;
use super::tokens::{Shape, TokenId};
use crate::sql::Result;

impl Rewriter<'_> {
    /// Rewrites the item at `index` if it is a star, and returns where it ends.
    pub(super) fn star(&mut self, index: usize, end: usize) -> Result<Option<usize>> {
        use Keyword::*;
        let tokens = self.tokens;
        let star = tokens.name(TokenId(index)).end - 1;
        if star >= end || tokens.word(star) != "*" {
            return Ok(None);
        }
        let previous = tokens.keyword(index.wrapping_sub(1));
        if previous == BY && star == index {
            self.emit(index, "ALL");
            return Ok(Some(index + 1));
        }
        if tokens.keyword(star + 1) == COLUMNS {
            let after = tokens.skip(star + 2).min(end);
            self.emit(index, "unpack (");
            self.keep(star + 1);
            self.copy(star + 2..after)?;
            self.emit(index, ")");
            return Ok(Some(after));
        }

        let mut modifiers = Vec::new();
        let mut after = star + 1;
        for keyword in [EXCLUDE, REPLACE, RENAME] {
            if tokens.keyword(after) == keyword && after < end {
                modifiers.push(after..self.modifier_end(after).min(end));
                after = self.modifier_end(after).min(end);
            }
        }
        let is_filtered = matches!(tokens.keyword(after), LIKE | ILIKE | GLOB | SIMILAR | NOT);
        let is_wrapped = is_filtered || previous == ON;
        if is_wrapped {
            self.emit(index, "COLUMNS (");
        }
        (index..=star).for_each(|at| self.keep(at));
        modifiers.into_iter().try_for_each(|modifier| self.modifier(modifier))?;
        if is_filtered {
            let ends = |at| at >= end || matches!(tokens.shape(at), Shape::Comma | Shape::Word(AS));
            let test = after..tokens.scan(after, ends);
            after = test.end;
            self.emit(index, ", LAMBDA c : c");
            self.copy(test)?;
        }
        if is_wrapped {
            self.emit(index, ")");
        }
        Ok(Some(after))
    }

    fn modifier_end(&self, keyword: usize) -> usize {
        let tokens = self.tokens;
        match (tokens.keyword(keyword), tokens.shape(keyword + 1)) {
            (_, Shape::Open(_)) => tokens.skip(keyword + 1),
            (Keyword::EXCLUDE, _) => tokens.name(TokenId(keyword + 1)).end,
            _ => tokens.scan(keyword + 1, |at| tokens.keyword(at) == Keyword::AS) + 2,
        }
    }

    fn modifier(&mut self, Range { start, end }: Range<usize>) -> Result<()> {
        let tokens = self.tokens;
        let is_bracketed = matches!(tokens.shape(start + 1), Shape::Open(close) if close < end);
        let entries = if is_bracketed { start + 2..end - 1 } else { start + 1..end };
        self.keep(start);
        self.emit(start, "(");
        if tokens.keyword(start) == Keyword::RENAME {
            let mut index = entries.start;
            while index < entries.end {
                if tokens.shape(index + 1) == Shape::Period {
                    let name = format!("{}{INTERNAL}{}", self.name(index), self.name(index + 2));
                    self.internal(index, &name);
                    index += 2;
                } else {
                    self.keep(index);
                }
                index += 1;
            }
        } else {
            self.copy(entries)?;
        }
        self.emit(end - 1, ")");
        Ok(())
    }
}
