//! Values that a statement makes itself and that cannot repeat: lists, series and counters.

use foldhash::HashSet;

use super::build::Builder;
use super::{Flow, Node, Rows, Term};
use crate::rules::keys::Agreed;
use crate::sql::plan::Op;

const WHOLE_DAYS: [&str; 5] = ["day", "week", "month", "quarter", "year"];

impl Flow<'_> {
    /// Whether these are literals of one kind, no two of them equal.
    pub(super) fn are_distinct(&self, terms: &[Term]) -> bool {
        let mut seen = HashSet::default();
        let mut kinds = HashSet::default();
        terms.iter().all(|&term| {
            let (kind, value) = match (self.number(term), self.text(term), self.op(term)) {
                (Some(number), ..) => ("number", number.to_string()),
                // Compared with a number, `'1'` and `'01'` are the same.
                (_, Some(text), _) => {
                    ("text", text.trim().parse::<f64>().map_or(text.into(), |it| it.to_string()))
                }
                (.., Some((Op::Cast { to, .. }, &[date]))) if to == "DATE" => {
                    match self.text(date).and_then(|it| it.parse::<jiff::civil::Date>().ok()) {
                        Some(date) => ("date", date.to_string()),
                        None => return false,
                    }
                }
                _ => return false,
            };
            kinds.insert(kind);
            kinds.len() == 1 && seen.insert(value)
        })
    }

    pub(super) fn has_distinct_elements(&self, list: Term) -> bool {
        match self[list].node {
            Node::Function("range" | "generate_series" | "sequence") => true,
            Node::Op(Op::List) => self.are_distinct(&self[list].args),
            _ => false,
        }
    }

    /// The argument of an operation, if no two values of it give the same result.
    pub(super) fn recoverable(&self, term: Term) -> Option<Term> {
        match self.op(term)? {
            (Op::Infix("+" | "-"), &[value, step]) if self.number(step).is_some() => Some(value),
            (Op::Infix("+" | "-"), &[value, step]) if self.is_even_shift(value, step) => {
                Some(value)
            }
            (Op::Infix("+"), &[start, value]) if self.is_date_literal(start) => {
                match self.op(value) {
                    Some((Op::Interval(_), &[count])) => self.is_series(count).then_some(count),
                    _ => self.is_series(value).then_some(value),
                }
            }
            (Op::Cast { to, .. }, &[value]) => match to.as_str() {
                "VARCHAR" | "TEXT" => Some(value),
                "INT" | "INTEGER" | "BIGINT" | "INT4" | "INT8" => {
                    self.is_series(value).then_some(value)
                }
                "DATE" => self.is_days_apart(value).then_some(value),
                _ => None,
            },
            _ => None,
        }
    }

    fn is_date_literal(&self, term: Term) -> bool {
        matches!(self.op(term), Some((Op::Cast { .. } | Op::Typed(_), &[text])) if self.text(text).is_some())
    }

    /// The call of `range`, `generate_series` or `sequence` that a term is an element of.
    fn series(&self, term: Term) -> Option<&[Term]> {
        let (Node::Element(_), &[list]) = (self[term].node, self[term].args.as_slice()) else {
            return None;
        };
        matches!(self[list].node, Node::Function("range" | "generate_series" | "sequence"))
            .then_some(&self[list].args)
    }

    fn is_series(&self, term: Term) -> bool {
        self.series(term).is_some()
    }

    /// The unit of an interval that is a whole number of one unit, such as `day`.
    fn interval_unit(&self, step: Term) -> Option<String> {
        let (count, unit) = match (self.op(step), self.text(step)) {
            (Some((Op::Cast { .. } | Op::Typed(_), &[text])), _) => {
                return self.interval_unit(text);
            }
            (Some((Op::Interval(unit), &[count])), _) => {
                (self.number(count).or_else(|| self.text(count)?.parse().ok())?, unit.as_str())
            }
            (_, text) => {
                text?.split_once(' ').and_then(|(n, unit)| Some((n.parse().ok()?, unit)))?
            }
        };
        (count >= 1.0 && count.fract() == 0.0).then(|| singular(unit))
    }

    /// The unit that `date_trunc` has cut a term to.
    fn truncation(&self, term: Term) -> Option<String> {
        match (self[term].node, self[term].args.as_slice()) {
            (Node::Function("date_trunc"), &[unit, _]) => self.text(unit).map(singular),
            (Node::Op(Op::Cast { to, .. }), &[moment]) if to == "DATE" => self.truncation(moment),
            _ => None,
        }
    }

    /// Months differ in length, so a shift by months keeps only their first days apart.
    fn is_even_shift(&self, value: Term, step: Term) -> bool {
        let is_months = |unit: &str| ["month", "quarter", "year"].contains(&unit);
        self.interval_unit(step).is_some_and(|unit| {
            ["day", "week"].contains(&unit.as_str())
                || is_months(&unit) && self.truncation(value).is_some_and(|it| is_months(&it))
        })
    }

    /// Whether no two values of a term are on the same day.
    fn is_days_apart(&self, term: Term) -> bool {
        let unit =
            self.truncation(term).or_else(|| self.interval_unit(*self.series(term)?.get(2)?));
        unit.is_some_and(|unit| WHOLE_DAYS.contains(&unit.as_str()))
    }

    /// Whether a term is `counter` and a constant step more.
    fn is_step_from(&self, term: Term, counter: Term) -> bool {
        let is_step = |step: Term| {
            self.number(step).is_some_and(|it| it >= 1.0) || self.interval_unit(step).is_some()
        };
        match self.op(term) {
            Some((Op::Infix("+" | "-"), &[value, step])) => value == counter && is_step(step),
            // Were the cast to undo the step, the recursion would never end.
            Some((Op::Cast { .. }, &[value])) => self.is_step_from(value, counter),
            _ => false,
        }
    }
}

fn singular(unit: &str) -> String {
    unit.to_ascii_lowercase().trim_end_matches('s').to_owned()
}

impl Builder<'_> {
    /// A recursion that starts from one row and only counts on never repeats its counter.
    pub fn note_counter(&mut self, arms: &[Rows], outputs: &[Term], row: Term) {
        let [start, step] = arms else { return };
        let &[previous] = step.stage.identity.as_slice() else { return };
        let is_single = Agreed::on(&self.flow, &start.stage, &[], &[])
            .includes_all(&self.flow, &start.stage.identity);
        for (index, (&next, &output)) in step.outputs.iter().zip(outputs).enumerate() {
            let counter = Term(previous.0 + 1 + index);
            let is_counter = counter.0 < self.flow.len()
                && self.flow[counter].node == Node::Opaque
                && self.flow.is_step_from(next, counter);
            if is_single && is_counter {
                self.depend(self.with_outer(&[output]), row);
            }
        }
    }
}
