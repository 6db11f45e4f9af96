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
                (_, Some(text), _) => ("text", text.to_owned()),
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

    /// Whether no two values of a term are on the same day.
    fn is_days_apart(&self, term: Term) -> bool {
        let is_unit = |text: &str| {
            let unit = text.rsplit(' ').next().unwrap_or_default().to_ascii_lowercase();
            WHOLE_DAYS.contains(&unit.trim_end_matches('s')) && !text.contains('.')
        };
        let is_step = |step: Term| match self.op(step) {
            Some((Op::Interval(unit), _)) => is_unit(unit),
            Some((Op::Cast { .. }, &[text])) => self.text(text).is_some_and(is_unit),
            _ => self.text(step).is_some_and(is_unit),
        };
        match (self[term].node, self[term].args.as_slice()) {
            (Node::Function("date_trunc"), &[unit, _]) => self.text(unit).is_some_and(is_unit),
            _ => matches!(self.series(term), Some(&[_, _, step]) if is_step(step)),
        }
    }

    /// Whether a term is `counter` and a constant step more.
    fn is_step_from(&self, term: Term, counter: Term) -> bool {
        let is_whole = |step: Term| self.number(step).is_some_and(|it| it >= 1.0);
        let is_step = |step: Term| match self.op(step) {
            Some((Op::Interval(_), &[count])) => is_whole(count) || self.is_whole_text(count),
            Some((Op::Cast { to, .. }, &[text])) => to == "INTERVAL" && self.is_whole_text(text),
            _ => is_whole(step),
        };
        match self.op(term) {
            Some((Op::Infix("+" | "-"), &[value, step])) => value == counter && is_step(step),
            // Were the cast to undo the step, the recursion would never end.
            Some((Op::Cast { .. }, &[value])) => self.is_step_from(value, counter),
            _ => false,
        }
    }

    fn is_whole_text(&self, term: Term) -> bool {
        let count = self.text(term).and_then(|text| text.split(' ').next()?.parse::<u32>().ok());
        count >= Some(1)
    }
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
