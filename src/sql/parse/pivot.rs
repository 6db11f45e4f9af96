//! Respells DuckDB's `PIVOT` and `UNPIVOT` statements as the standard clauses.

use std::ops::Range;

use sqlparser::keywords::Keyword;

use super::layout::Clause;
use super::rewrite::Rewriter;
use super::tokens::{Shape, TokenId};
use crate::sql::{Error, Result};

impl Rewriter<'_> {
    /// A `GROUP BY` becomes a first aggregate with an empty name, which no function has. The lists
    /// of several columns become one, with an empty name between them.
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
        let list = tokens.scan(index + 2, |at| tokens.keyword(at) == Keyword::FOR);
        if !is_pivot || list >= group || close >= tokens.len() {
            return Ok(index + 1);
        }
        self.keep(index + 1);
        let has_groups = tokens.keyword(group) == Keyword::GROUP;
        if has_groups {
            self.group_by(group..close)?;
        }
        self.copy(index + 2..list)?;
        self.value_lists(index, list + 1..if has_groups { group } else { close })?;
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
            self.value_lists(index, columns)?;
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

    /// Writes `a IN (…), b IN (…)` as `FOR (a, b) IN (…)`.
    fn value_lists(&mut self, pivot: usize, Range { mut start, end }: Range<usize>) -> Result<()> {
        let tokens = self.tokens;
        let mut lists = Vec::new();
        self.emit(pivot, "FOR (");
        while start < end || lists.is_empty() {
            // After an operator, DuckDB takes `IN` for part of the expression.
            let word = tokens.scan(start, |at| match tokens.shape(at) {
                Shape::Operator => tokens.word(at) != "::",
                shape => matches!(shape, Shape::Comma | Shape::Word(Keyword::IN)),
            });
            let close = match (tokens.keyword(word), tokens.shape(word + 1)) {
                (Keyword::IN, Shape::Open(close)) if close < end => close,
                _ => {
                    let error =
                        Error::unsupported("`PIVOT` without an `IN (…)` list for each column");
                    return Err(error.at(tokens.span(TokenId(pivot))));
                }
            };
            if !lists.is_empty() {
                self.emit(start, ",");
            }
            self.copy(start..word)?;
            lists.push(word + 2..close - usize::from(tokens.shape(close - 1) == Shape::Comma));
            start = close + 1 + usize::from(tokens.shape(close + 1) == Shape::Comma);
        }
        self.emit(pivot, ") IN (");
        for (position, list) in lists.into_iter().enumerate() {
            if position > 0 {
                self.emit(pivot, ",");
                self.internal(pivot, "");
                self.emit(pivot, ",");
            }
            self.copy(list)?;
        }
        self.emit(pivot, ")");
        Ok(())
    }

    fn group_by(&mut self, clause: Range<usize>) -> Result<()> {
        self.internal(clause.start, "");
        self.emit(clause.start, "(");
        let first = clause.start + 2;
        let is_bracketed = self.tokens.shape(first) == Shape::Open(clause.end - 1);
        self.copy(if is_bracketed { first + 1..clause.end - 1 } else { first..clause.end })?;
        self.emit(clause.start, ") ,");
        Ok(())
    }
}
