//! Keys: what two rows must agree on if they agree on some terms, and which terms are one value.

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use petgraph::unionfind::UnionFind;

use super::declared::Declared;
use super::flow::{Fact, Flow, Node, Source, Stage, Term};

/// The scopes that the rows in question are taken to have.
#[derive(Clone)]
pub(super) struct Present(FixedBitSet);

/// The terms on which two rows of a stage agree.
pub(super) struct Agreed(FixedBitSet);

/// The terms that have the same value within one row.
pub(super) struct Equal(UnionFind<usize>);

impl Present {
    /// The rows of `scope` in which none of `terms` is filled with NULL for want of a match.
    pub fn with(flow: &Flow<'_>, scope: Term, terms: &[Term]) -> Self {
        let mut scopes = FixedBitSet::with_capacity(flow.len());
        let inner = terms.iter().map(|term| flow[*term].scope);
        scopes.extend(inner.chain([scope]).flat_map(|it| flow.enclosing(it)).map(|it| it.0));
        Self(scopes)
    }

    pub fn has(&self, scope: Term) -> bool {
        self.0.contains(scope.0)
    }

    pub fn holds(&self, fact: &Fact) -> bool {
        fact.scopes.iter().all(|scope| self.has(*scope))
    }
}

impl Agreed {
    /// For two rows that agree on `keys`, and that both have the scopes of `present`.
    pub fn on(flow: &Flow<'_>, stage: &Stage, keys: &[Term], present: &[Term]) -> Self {
        let present = Present::with(flow, stage.scope, present);
        let mut known = present.0.clone();
        known.insert_range(..stage.first.0.min(flow.len()));
        known.extend(keys.iter().map(|key| key.0));

        let all = flow.dependencies.get(stage.dependencies.clone()).unwrap_or_default();
        let (mut waiting, mut before): (Vec<_>, _) = (all.iter().collect(), usize::MAX);
        while waiting.len() < before && !flow.is_spent(waiting.len() + flow.len() / 64) {
            before = waiting.len();
            waiting.retain(|dependency| {
                // Two rows that both lack a scope agree on everything inside it.
                let is_valid = |scope: &Term| {
                    present.has(*scope)
                        || known.contains(scope.0)
                            && flow.is_inside(Term(dependency.to.start), *scope)
                };
                let follows = dependency.from.iter().all(|term| known.contains(term.0))
                    && dependency.scopes.iter().all(is_valid);
                if follows {
                    known.insert_range(dependency.to.clone());
                }
                !follows
            });
            // A chain of joins can be followed from either end.
            waiting.reverse();
        }
        Self(known)
    }

    pub fn includes(&self, flow: &Flow<'_>, term: Term) -> bool {
        let value = &flow[term];
        self.0.contains(term.0)
            || matches!(value.node, Node::Literal(_) | Node::Op(_) | Node::Function(_))
                && self.0.contains(value.scope.0)
                && !flow.is_spent(1)
                && self.includes_all(flow, &value.args)
    }

    pub fn includes_all(&self, flow: &Flow<'_>, terms: &[Term]) -> bool {
        terms.iter().all(|term| self.includes(flow, *term))
    }
}

impl Equal {
    /// By the first `facts` facts.
    pub fn given(flow: &Flow<'_>, declared: &Declared, facts: usize, present: &Present) -> Self {
        flow.is_spent(flow.len() + facts);
        let mut classes = UnionFind::new(flow.len());
        let mut literals = HashMap::default();
        for term in (0..flow.len()).map(Term).filter(|term| present.has(flow[*term].scope)) {
            let same = match (flow[term].node, flow[term].args.first()) {
                (Node::Literal(literal), _) => *literals.entry(literal).or_insert(term),
                (Node::Copy | Node::Column(..), Some(original)) => *original,
                _ => continue,
            };
            classes.union(term.0, same.0);
        }
        let held = flow.facts.iter().take(facts).filter(|fact| present.holds(fact));
        for [a, b] in held.filter_map(|fact| flow.equated(fact.condition)) {
            classes.union(a.0, b.0);
        }

        let reads = flow.sources.iter().filter(|read| present.has(flow[read.row].scope));
        let reads: Vec<_> = reads.filter_map(|read| Some((read, read.model?))).collect();
        let mut is_growing = true;
        while std::mem::take(&mut is_growing) && !flow.is_spent(reads.len()) {
            // Two reads that share a key are on the same row.
            let mut first_with = HashMap::<_, &Source>::default();
            for (read, model) in &reads {
                let declared = declared.model(*model);
                let is_sure =
                    |key: &&Vec<usize>| key.iter().all(|it| declared.not_null.contains(it));
                for key in declared.keys.iter().filter(is_sure) {
                    let values: Vec<_> =
                        key.iter().map(|index| classes.find(read.column(*index).0)).collect();
                    let twin = *first_with.entry((model, key, values)).or_insert(read);
                    for offset in (0..=read.width.min(twin.width)).filter(|_| twin.row != read.row)
                    {
                        is_growing |= classes.union(read.row.0 + offset, twin.row.0 + offset);
                    }
                }
            }
        }
        Self(classes)
    }

    pub fn same(&self, a: Term, b: Term) -> bool {
        self.0.equiv(a.0, b.0)
    }
}
