//! The conditions that keep one row of each partition, however they are spelt.

use std::ops::Range;

use super::build::Builder;
use super::{Flow, Node, Stage, Term, Top};
use crate::sql::plan::{Comparison, Op};

/// A date in this year or later stands for "no end".
const NEVER: u32 = 2_100;

impl Builder<'_> {
    /// What a fact keeps, if it is such a condition. Also records the key that this makes.
    pub fn top(&mut self, fact: usize) -> Option<Top> {
        let (condition, scopes) = self.flow.facts.get(fact).map(|it| (it.condition, it.scopes))?;
        if let Some((rank, top)) = self.flow.ranked_first(condition) {
            self.depend_in(scopes, Vec::new(), rank);
            return Some(top);
        }
        let top =
            self.unbeaten(condition, scopes).or_else(|| self.flow.current(condition, scopes))?;
        let (by, _) = *top.order.first()?;
        let scopes = [scopes.into_iter().max()?, self.flow[by].scope];
        let kept = if top.keeps_ties { vec![by] } else { top.input.identity.clone() };
        kept.into_iter().for_each(|it| self.depend_in(scopes, self.with_outer(&top.partition), it));
        Some(top)
    }

    /// "No other row of the model that passes the same tests has a greater value."
    fn unbeaten(&self, condition: Term, scopes: [Term; 2]) -> Option<Top> {
        let (flow, absent) = (&self.flow, self.absent_scope(condition)?);
        flow.is_spent(flow.sources.len() + flow.facts.len());
        let mut sources = flow.sources.iter().filter(|source| flow.is_inside(source.row, absent));
        let rival = sources.next().filter(|only| flow[only.row].scope == absent)?;
        let first = flow.facts.iter().position(|fact| fact.scopes.contains(&absent))?;
        let tests = flow.facts.iter().filter(|fact| fact.scopes.contains(&absent));
        let tests: Vec<_> = tests.map(|fact| fact.condition).collect();
        let (beats, by, descending) =
            tests.iter().find_map(|&test| {
                flow.comparisons(test).find_map(|(theirs, comparison, own)| {
                    let ((other, column), (read, index)) =
                        (flow.column(theirs)?, flow.column(own)?);
                    let is_pair = other.row == rival.row && read.row < rival.row;
                    let is_strict = matches!(comparison, Comparison::Gt | Comparison::Lt);
                    (is_pair && is_strict && (other.model, column) == (read.model, index))
                        .then_some((test, own, comparison == Comparison::Gt))
                })
            })?;
        let (read, _) = flow.column(by).filter(|_| sources.next().is_none())?;
        let is_same = |theirs: Term, own: Term| match flow.column(theirs) {
            Some((other, index)) if other.row == rival.row => read.column(index) == own,
            _ => theirs == own && !read.has(own),
        };

        let (mut partition, mut among) = (Vec::new(), Vec::new());
        for test in tests.into_iter().filter(|test| *test != beats) {
            let shared = flow.comparisons(test).find(|&(theirs, comparison, own)| {
                comparison == Comparison::Eq && rival.has(theirs) && is_same(theirs, own)
            });
            if shared.is_none() {
                let mut held = flow.holding(scopes, by);
                among.push(held.find(|(_, own)| flow.is_same_test(test, *own, &is_same))?.0);
            }
            partition.extend(flow.parts_outside(test, rival.row));
        }
        // What follows the rival's read is its own business.
        let input = Stage { facts: first, ..self.stage(vec![read.row]) };
        let order = vec![(by, descending)];
        Some(Top { input, partition, order, keeps_ties: true, among: Some(among) })
    }

    /// An `ASOF` join keeps the row of its right side that is nearest by its one inequality.
    pub fn note_asof(
        &mut self,
        first_fact: usize,
        right: Range<Term>,
        scope: Term,
        partition: Vec<Term>,
        input: Stage,
    ) {
        let flow = &self.flow;
        let tests =
            flow.facts.iter().skip(first_fact).flat_map(|it| flow.comparisons(it.condition));
        let is_right = |term| flow.mentions(term, |part| right.contains(&part));
        let order: Vec<_> = tests
            .filter(|&(own, _, other)| is_right(own) && !is_right(other))
            .filter_map(|(own, comparison, _)| match comparison {
                Comparison::Lt | Comparison::LtEq => Some((own, true)),
                Comparison::Gt | Comparison::GtEq => Some((own, false)),
                Comparison::Eq | Comparison::NotEq => None,
            })
            .collect();
        let top = (order.len() == 1).then_some(Top {
            input,
            partition,
            order,
            keeps_ties: false,
            among: None,
        });
        let condition = self.add(Node::Cut(right.start), Vec::new());
        self.record(condition, [scope; 2], top);
    }
}

impl Flow<'_> {
    /// `row_number() OVER (…) = 1` and its like. Also returns the number.
    fn ranked_first(&self, condition: Term) -> Option<(Term, Top)> {
        let (rank, ..) = self.comparisons(condition).find(|&(_, comparison, limit)| {
            let wanted = match comparison {
                Comparison::Eq | Comparison::LtEq => 1.0,
                Comparison::Lt => 2.0,
                _ => return false,
            };
            self.number(limit) == Some(wanted)
        })?;
        let fold = self.fold(rank)?;
        let keeps_ties = match fold.call.name.as_str() {
            "row_number" => false,
            "rank" | "dense_rank" | "rank_dense" => true,
            _ => return None,
        };
        let (partition, order) = (fold.keys.clone(), fold.order.clone());
        Some((rank, Top { input: fold.input.clone(), partition, order, keeps_ties, among: None }))
    }

    /// "The moment is before the next row starts, if there is one", where each row has started.
    fn current(&self, condition: Term, scopes: [Term; 2]) -> Option<Top> {
        let before = |test| self.comparisons(test).find(|(_, it, _)| *it == Comparison::Lt);
        let (moment, next, mut is_open) = match self.op(condition)? {
            (Op::Or, &[a, b]) => [(a, b), (b, a)].into_iter().find_map(|(test, last)| {
                let (moment, _, next) = before(test)?;
                (self.op(last)? == (&Op::IsNull, &[next])).then_some((moment, next, true))
            })?,
            _ => before(condition).map(|(moment, _, next)| (moment, next, false))?,
        };
        let lead = match self.op(next) {
            Some((Op::Coalesce, &[lead, end])) if self.is_never(end) => {
                is_open = true;
                lead
            }
            _ => next,
        };
        let fold = self.fold(lead).filter(|it| it.call.name == "lead" && it.filter.is_none())?;
        let (&start, rest) = self[lead].args.split_first()?;
        let is_next = match *rest {
            [] => is_open,
            [step] => is_open && self.number(step) == Some(1.0),
            [step, end] => self.number(step) == Some(1.0) && self.is_never(end),
            _ => false,
        };
        let (started, _) = self.holding(scopes, start).find(|(_, test)| {
            self.comparisons(*test).any(|sides| sides == (start, Comparison::LtEq, moment))
        })?;
        (is_next && fold.order == [(start, false)]).then(|| Top {
            input: fold.input.clone(),
            partition: fold.keys.iter().copied().chain([moment]).collect(),
            order: vec![(start, true)],
            keeps_ties: false,
            among: Some(vec![started]),
        })
    }

    fn is_never(&self, term: Term) -> bool {
        if let Some((Op::Cast { .. } | Op::Typed(_), &[inner])) = self.op(term) {
            return self.is_never(inner);
        }
        self.text(term).is_some_and(|text| {
            let year = text.split_once('-').and_then(|(year, _)| year.parse::<u32>().ok());
            text.eq_ignore_ascii_case("infinity") || year >= Some(NEVER)
        })
    }

    /// The facts that hold of a row that has some scopes and a term.
    fn holding(&self, scopes: [Term; 2], term: Term) -> impl Iterator<Item = (usize, Term)> {
        self.is_spent(self.facts.len());
        let has = move |scope: &Term| scopes.contains(scope) || self.is_inside(term, *scope);
        let facts = self.facts.iter().enumerate().filter(move |(_, it)| it.scopes.iter().all(has));
        facts.map(|(index, fact)| (index, fact.condition))
    }

    /// The largest parts of a term that were made before another.
    fn parts_outside(&self, term: Term, first: Term) -> Vec<Term> {
        match term < first || self.is_spent(1) {
            true => vec![term],
            false => self[term].args.iter().flat_map(|it| self.parts_outside(*it, first)).collect(),
        }
    }
}
