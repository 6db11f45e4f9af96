//! Records what conditions say about the rows that pass them.

use super::build::Builder;
use super::{Fact, Node, Term, Top};
use crate::sql::plan::{Comparison, Expr, Op};

impl<'p> Builder<'p> {
    pub fn assume(&mut self, condition: Option<&'p Expr>, scopes: [Term; 2]) {
        if let Some(condition) = condition {
            let term = self.term(condition);
            self.assume_term(term, scopes);
        }
    }

    pub fn assume_term(&mut self, condition: Term, scopes: [Term; 2]) {
        let (first, mut pending) = (self.flow.facts.len(), vec![condition]);
        while let Some(condition) = pending.pop().filter(|_| !self.flow.is_spent(1)) {
            match self.flow.op(condition) {
                Some((Op::And, parts)) => pending.extend(parts.iter().rev()),
                Some((Op::Between, &[value, low, high])) => {
                    pending.push(self.implied(&Op::Compare(Comparison::LtEq), value, high));
                    pending.push(self.implied(&Op::Compare(Comparison::GtEq), value, low));
                }
                _ => self.learn(condition, scopes),
            }
        }
        let end = self.flow.facts.len();
        for index in first..end {
            let top = self.top(index);
            if let Some(fact) = self.flow.facts.get_mut(index) {
                (fact.clause_end, fact.top) = (end, top);
            }
        }
    }

    pub fn record(&mut self, condition: Term, scopes: [Term; 2], top: Option<Top>) {
        let clause_end = self.flow.facts.len() + 1;
        self.flow.facts.push(Fact { condition, scopes, clause_end, top });
    }

    fn learn(&mut self, condition: Term, scopes: [Term; 2]) {
        self.record(condition, scopes, None);
        if let Some([a, b]) = self.flow.equated(condition) {
            self.depend_in(scopes, vec![a], b);
            self.depend_in(scopes, vec![b], a);
        }
        for (operand, _, _) in self.flow.comparisons(condition) {
            if let Some(marker) = self.interned.get(&(Term::WHOLE, Node::NotNull, vec![operand])) {
                self.depend_in(scopes, Vec::new(), *marker);
            }
        }
        // Rows that all lack a part agree on it.
        if let Some(absent) = self.absent_scope(condition) {
            let parts = (absent.0..condition.0).map(Term).filter(|term| {
                self.flow[*term].node == Node::Row && self.flow.is_inside(*term, absent)
            });
            self.flow.is_spent(condition.0 - absent.0);
            for row in parts.collect::<Vec<_>>() {
                self.depend_in(scopes, Vec::new(), row);
            }
        }
    }

    /// The part that a row must lack to pass `NOT EXISTS`, or `IS NULL` after an outer join.
    pub fn absent_scope(&self, condition: Term) -> Option<Term> {
        let flow = &self.flow;
        let (op, &[operand]) = flow.op(condition)? else { return None };
        let scope = flow[operand].scope;
        let is_declared = || {
            flow.column(operand).is_some_and(|(read, index)| {
                read.model.is_some_and(|it| self.case.declared.model(it).not_null.contains(&index))
            })
        };
        let is_compared = || {
            flow.is_spent(flow.facts.len());
            let own = flow.facts.iter().filter(|fact| fact.scopes.contains(&scope));
            own.filter(|fact| fact.scopes.iter().all(|it| flow.is_inside(operand, *it)))
                .any(|fact| flow.comparisons(fact.condition).any(|(side, _, _)| side == operand))
        };
        match (op, flow[operand].node) {
            (Op::Not, Node::Exists(scope)) => Some(scope),
            (Op::IsNull, _) if scope > self.scope && (is_declared() || is_compared()) => {
                Some(scope)
            }
            _ => None,
        }
    }

    /// After a full join on equalities alone, the merged keys tell which sides a row has.
    pub fn note_merged_keys(&mut self, first_fact: usize, scopes: [Term; 2]) {
        let (flow, [left, right]) = (&self.flow, scopes);
        let pairs = flow.facts.iter().skip(first_fact).map(|fact| {
            flow.equated(fact.condition)?;
            let mut sides = flow.comparisons(fact.condition).map(|(a, _, b)| [a, b]);
            sides.find(|[a, b]| flow.is_inside(*a, left) && flow.is_inside(*b, right))
        });
        let Some(pairs) = pairs.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty()) else {
            return;
        };
        for is_swapped in [false, true] {
            let mut merged = Vec::new();
            for &[a, b] in &pairs {
                let (a, b) = if is_swapped { (b, a) } else { (a, b) };
                let key = self.implied(&Op::Coalesce, a, b);
                merged.extend([key, self.not_null(key)]);
            }
            for term in pairs.iter().flatten().chain(&scopes) {
                self.depend(merged.clone(), *term);
            }
        }
    }
}
