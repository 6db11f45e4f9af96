//! Which models and views a question needs, by its words and by how they join.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexSet;
use parking_lot::Mutex;

use super::index::{Question, best_first};
use super::{Context, Declaration, Query};

/// The best matches, which are joined up and get their neighbours.
pub const LEADERS: usize = 4;
/// A match this much weaker than the best is noise.
const LEAST_SHARE: f32 = 0.2;
/// What a match is still worth once a leader has the same word. A warehouse is full of near copies
/// of a table, which would otherwise crowd out the rest of the question.
const REPEAT_SHARE: f32 = 0.25;
/// How much a table gains by having many links, as the central ones do.
const LINK_WEIGHT: f32 = 0.3;
const MAX_JOINS: usize = 3;

type Matches = Arc<[(usize, f32)]>;

pub struct Links {
    /// For each table, those that a relationship or a view's lineage ties to it, most linked first.
    neighbours: Vec<Vec<usize>>,
    weights: Vec<f32>,
    /// Common words are the dearest to score, and they recur. Only words of the index are kept.
    scored: Mutex<HashMap<Question, Matches>>,
}

/// One word of the question.
struct Word {
    matches: Matches,
    /// The best score among the leaders so far.
    covered: f32,
}

impl Context {
    /// Positions of tables, most needed first: the best matches with the joins between them, what
    /// the nearest saved query and the nearest cube read, then neighbours and weaker matches.
    pub(super) fn tables_for(
        &self,
        question: &Question,
        example: Option<&Query>,
    ) -> IndexSet<usize> {
        let links = self.indexes.links.get_or_init(|| self.links());
        let words =
            question.words().map(|it| Word { matches: self.matches(links, it), covered: 0.0 });
        let mut words: Vec<_> = words.collect();
        let mut chosen = links.lead(&mut words);

        let cube = self.rank_cubes(question).first().and_then(|(at, _)| self.schema.cubes.get(*at));
        chosen.extend(cube.and_then(|cube| self.schema.find(&cube.base_object)));
        let read = example.iter().flat_map(|query| &query.reads);
        chosen.extend(read.filter_map(|model| self.schema.position(*model)));
        // A rule may need a model that the question never mentions, such as exchange rates.
        let ruled = self.knowledge.declarations.iter().filter(|rule| self.concerns(rule, &chosen));
        let ruled: Vec<_> = ruled.flat_map(|rule| &rule.models).collect();
        chosen.extend(ruled.into_iter().filter_map(|model| self.schema.position(*model)));

        chosen.extend(links.follow(&words, &chosen));
        chosen
    }

    fn matches(&self, links: &Links, word: Question) -> Matches {
        if let Some(known) = links.scored.lock().get(&word) {
            return Arc::clone(known);
        }
        let matches: Matches = self.rank_tables(&word).into();
        if !matches.is_empty() {
            links.scored.lock().insert(word, Arc::clone(&matches));
        }
        matches
    }

    pub(super) fn concerns(&self, rule: &Declaration, tables: &IndexSet<usize>) -> bool {
        let mut positions = rule.models.iter().filter_map(|model| self.schema.position(*model));
        rule.models.is_empty() || positions.any(|position| tables.contains(&position))
    }

    fn links(&self) -> Links {
        let views = self.schema.tables.iter().enumerate().flat_map(|(view, table)| {
            table.reads.iter().filter_map(move |model| Some([view, self.schema.position(*model)?]))
        });
        let mut links = vec![Vec::new(); self.schema.tables.len()];
        for [from, to] in self.schema.relationships.iter().map(|link| link.tables).chain(views) {
            links.get_mut(from).into_iter().for_each(|own| own.push(to));
            links.get_mut(to).into_iter().for_each(|own| own.push(from));
        }
        let counts: Vec<_> = links.iter().map(Vec::len).collect();
        links.iter_mut().for_each(|own| own.sort_by_key(|at| Reverse(counts.get(*at))));
        let weights = counts.iter().map(|count| (*count as f32).ln_1p()).collect();
        Links { neighbours: links, weights, scored: Mutex::default() }
    }
}

impl Links {
    /// Takes the best match for the words that are left, again and again.
    fn lead(&self, words: &mut [Word]) -> IndexSet<usize> {
        let (mut leaders, mut chosen, mut least) = (Vec::new(), IndexSet::new(), None);
        while leaders.len() < LEADERS {
            let rest = self.weighted(self.gains(words)).filter(|(at, _)| !leaders.contains(at));
            let Some((leader, score)) = rest.min_by(|a, b| b.1.total_cmp(&a.1)) else { break };
            if score < *least.get_or_insert(score * LEAST_SHARE) {
                break;
            }
            leaders.push(leader);
            chosen.extend([leader].into_iter().chain(self.path_to(leader, &chosen)));
            for word in &mut *words {
                let own = word.matches.iter().find(|(at, _)| *at == leader);
                word.covered = own.map_or(word.covered, |(_, score)| score.max(word.covered));
            }
        }
        chosen
    }

    /// The other tables, by how well they match and how close they are to the `chosen`.
    fn follow(&self, words: &[Word], chosen: &IndexSet<usize>) -> Vec<usize> {
        let mut scores = self.gains(words);
        let best = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        scores.iter_mut().for_each(|score| *score /= best);
        for (place, table) in chosen.iter().enumerate() {
            let Some(first) = self.of(*table).first() else { continue };
            let whole = self.weight(*first) * ((place + 1) as f32).sqrt();
            for &next in self.of(*table) {
                scores.get_mut(next).into_iter().for_each(|it| *it += self.weight(next) / whole);
            }
        }
        best_first(self.weighted(scores)).into_iter().map(|(at, _)| at).collect()
    }

    /// What each table would add to the leaders.
    fn gains(&self, words: &[Word]) -> Vec<f32> {
        let mut gains = vec![0.0; self.neighbours.len()];
        for Word { matches, covered } in words {
            for (at, score) in matches.iter() {
                let gain = score - score.min(*covered) * (1.0 - REPEAT_SHARE);
                gains.get_mut(*at).into_iter().for_each(|sum| *sum += gain);
            }
        }
        gains
    }

    fn weighted(&self, scores: Vec<f32>) -> impl Iterator<Item = (usize, f32)> {
        let scores = scores.into_iter().enumerate().filter(|(_, score)| *score > 0.0);
        scores.map(|(at, score)| (at, score * (1.0 + LINK_WEIGHT * self.weight(at))))
    }

    /// The tables between `start` and the nearest of `goals`.
    fn path_to(&self, start: usize, goals: &IndexSet<usize>) -> Vec<usize> {
        let mut seen = IndexSet::from([start]);
        let mut queue = VecDeque::from_iter((!goals.is_empty()).then_some((start, Vec::new())));
        while let Some((table, path)) = queue.pop_front() {
            if goals.contains(&table) {
                return path;
            }
            for &next in self.of(table).iter().filter(|_| path.len() < MAX_JOINS) {
                if seen.insert(next) {
                    queue.push_back((next, [path.as_slice(), &[next]].concat()));
                }
            }
        }
        Vec::new()
    }

    fn weight(&self, table: usize) -> f32 {
        self.weights.get(table).copied().unwrap_or_default()
    }

    fn of(&self, table: usize) -> &[usize] {
        self.neighbours.get(table).map_or(&[], Vec::as_slice)
    }
}
