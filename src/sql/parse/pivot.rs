//! Respells DuckDB's `PIVOT` and `UNPIVOT` statements as the standard clauses.

use std::ops::Range;

use sqlparser::keywords::Keyword;

use super::layout::Clause;
use super::rewrite::Rewriter;
use super::tokens::{Shape, TokenId};
use crate::sql::{Error, Result};

impl Rewriter<'_> {
    /// A `GROUP BY` becomes a first aggregate with an empty name, which no function has.
    pub(super) fn pivot(&mut self, index: usize, clause: Option<Clause>) -> Result<usize> {
        let tokens = self.tokens;
        let is_pivot = tokens.keyword(index) == Keyword::PIVOT;
        let follows_table = clause == Some(Clause::From)
            || tokens.keyword(tokens.table_end(index + 1)) != Keyword::ON;
        if !follows_table {
            return self.pivot_statement(index, is_pivot);
        }
        self.keep(index);
        let Shape::Open(close) = tokens.shape(index + 1) else { return Ok(index + 1) };
        let group = tokens.scan(index + 2, |_| false);
        if tokens.keyword(group) != Keyword::GROUP || close >= tokens.len() {
            return Ok(index + 1);
        }
        self.keep(index + 1);
        self.group_by(group..close)?;
        self.copy(index + 2..group)?;
        self.keep(close);
        Ok(close + 1)
    }

    fn pivot_statement(&mut self, index: usize, is_pivot: bool) -> Result<usize> {
        use Keyword::*;
        let tokens = self.tokens;
        let until = |start, keyword| tokens.scan(start, |at| tokens.keyword(at) == keyword);
        let on = until(index + 1, ON);
        let mut end = until(on, if is_pivot { USING } else { INTO });
        let columns = on + 1..end;
        self.emit(index, "SELECT * FROM");
        self.copy(index + 1..on)?;
        self.keep(index);
        self.emit(on, "(");

        if is_pivot {
            if until(on, IN) >= end || tokens.item_end(on) < end {
                let error = Error::unsupported("`PIVOT` without one column and its `IN (…)` list");
                return Err(error.at(tokens.span(TokenId(index))));
            }
            let aggregates = end + 1..tokens.scan(end, |_| false);
            end = aggregates.end;
            if tokens.keyword(end) == GROUP {
                let group = end..tokens.scan(end + 1, |_| false);
                end = group.end;
                self.group_by(group)?;
            }
            if aggregates.is_empty() {
                self.emit(on, "count ( * )");
            }
            self.copy(aggregates)?;
            self.emit(on, "FOR");
            self.copy(columns)?;
        } else {
            if tokens.keyword(end) == INTO {
                let name = end + 2;
                end = tokens.scan(end, |_| false);
                let is_list = tokens.item_end(name) < end;
                if is_list {
                    self.emit(on, "(");
                }
                self.copy(name + 2..end)?;
                self.emit(on, if is_list { ") FOR" } else { "FOR" });
                self.keep(name);
            } else {
                self.emit(on, "value FOR name");
            }
            self.emit(on, "IN (");
            self.copy(columns)?;
            self.emit(on, ")");
        }
        self.emit(on, ")");
        Ok(end)
    }

    fn group_by(&mut self, clause: Range<usize>) -> Result<()> {
        self.internal(clause.start, "");
        self.emit(clause.start, "(");
        self.copy(clause.start + 2..clause.end)?;
        self.emit(clause.start, ") ,");
        Ok(())
    }
}
