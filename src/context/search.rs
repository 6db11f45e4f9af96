//! Ranking what a caller may see against a question.

use std::ops::Range;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::brief::abridge;
use super::choose::Links;
use super::index::{Index, Question, best_first};
use super::{Column, Context, Cube, Document, Query, Table, TableKind};
use crate::project::Name;

/// A long document is ranked and quoted in passages of about this size.
const PASSAGE_BYTES: usize = 1500;

/// Each is built when it is first needed.
#[derive(Default)]
pub(super) struct Indexes {
    pub links: OnceLock<Links>,
    names: OnceLock<Index>,
    tables: OnceLock<Index>,
    cubes: OnceLock<Index>,
    queries: OnceLock<Index>,
    passages: OnceLock<(Vec<Passage>, Index)>,
}

/// A part of a rule file or of a note.
#[derive(Clone)]
pub(super) struct Passage {
    /// Counts the rule files, then the notes.
    pub document: usize,
    pub bytes: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ItemType {
    Model,
    Column,
    Relationship,
    View,
    Cube,
    Measure,
    CubeDimension,
    TimeDimension,
    Rule,
    Note,
    SavedQuery,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Filter<'a> {
    pub item_type: Option<ItemType>,
    /// Keeps what belongs to this model, view or cube.
    pub model_name: Option<&'a str>,
}

#[derive(Debug, Serialize)]
pub struct Hit {
    pub item_type: ItemType,
    /// The model, view or cube that it belongs to, if any.
    pub model_name: Name,
    pub item_name: Name,
    pub text: String,
    /// Comparable only within one search.
    pub score: f32,
}

impl Context {
    /// The saved queries that are most like a question, best first.
    pub fn recall(&self, question: &str) -> impl Iterator<Item = (&Query, f32)> {
        let queries = &self.knowledge.queries;
        let ranked = self.rank_queries(&Question::new(question));
        // A question that is found word for word beats any other, even if it has only stop words.
        let bonus = ranked.first().map_or(0.0, |(_, best)| *best) + 1.0;
        let question = question.trim().to_lowercase();
        let bonuses = queries.iter().map(|query| match query.saved.nl.trim().to_lowercase() {
            saved if saved == question => 2.0 * bonus,
            saved if !question.is_empty() && saved.contains(&question) => bonus,
            _ => 0.0,
        });
        let ranked = summed(queries.len(), bonuses.enumerate().chain(ranked));
        ranked.into_iter().filter_map(|(at, score)| Some((queries.get(at)?, score)))
    }

    /// The `limit` items that best match a question.
    pub fn search(&self, question: &str, filter: Filter<'_>, limit: usize) -> Vec<Hit> {
        let question = Question::new(question);
        let items = self.candidates(&question, filter, limit);
        let wanted = |item: &Hit| filter.item_type.is_none_or(|wanted| wanted == item.item_type);
        let mut items: Vec<_> = items.into_iter().filter(wanted).map(Some).collect();
        // Scores from different indexes do not compare, so the candidates are ranked once more.
        let all = items.iter().flatten();
        let names = Index::new(all.clone().map(|item| item.item_name.to_string())).rank(&question);
        let texts = Index::new(all.map(|item| format!("{} {}", item.model_name, item.text)));
        let scores = summed(items.len(), names.into_iter().chain(texts.rank(&question)));
        // A relationship's text is little but the names of its models, which should come first.
        let weighed = scores.into_iter().map(|(at, score)| {
            let item_type = items.get(at).and_then(|item| Some(item.as_ref()?.item_type));
            (at, if item_type == Some(ItemType::Relationship) { score / 2.0 } else { score })
        });
        let ranked = best_first(weighed).into_iter().take(limit);
        let hits =
            ranked.filter_map(|(at, score)| Some(Hit { score, ..items.get_mut(at)?.take()? }));
        hits.map(|hit| Hit { text: self.abridged(&hit, &question).unwrap_or(hit.text), ..hit })
            .collect()
    }

    fn abridged(&self, hit: &Hit, question: &Question) -> Option<String> {
        let is_table = matches!(hit.item_type, ItemType::Model | ItemType::View);
        let name = (is_table && hit.text.len() > PASSAGE_BYTES).then_some(&hit.item_name)?;
        abridge(self.schema.tables.get(self.schema.find(name)?)?, question, PASSAGE_BYTES)
    }

    fn candidates(&self, question: &Question, filter: Filter<'_>, limit: usize) -> Vec<Hit> {
        let pool = limit.saturating_mul(2).max(32);
        let owns = |name: &str| filter.model_name.is_none_or(|own| own.eq_ignore_ascii_case(name));
        let hit = |item_type, model_name: &str, item_name: &str, text: String| Hit {
            item_type,
            model_name: model_name.into(),
            item_name: item_name.into(),
            text: text.trim_end().to_owned(),
            score: 0.0,
        };
        let mut hits = Vec::new();
        let tables = self.rank_tables(question).into_iter();
        let tables = tables.filter_map(|(at, _)| self.schema.tables.get(at));
        let tables =
            tables.filter(|table| owns(&table.name)).filter(|table| match filter.item_type {
                Some(wanted @ (ItemType::Model | ItemType::View)) => table.item_type() == wanted,
                _ => true,
            });
        let tables: Vec<_> = tables.take(pool).collect();
        for table in &tables {
            hits.push(hit(table.item_type(), &table.name, &table.name, table.describe()));
            let columns = table.selectable();
            hits.extend(
                columns.map(|it| hit(ItemType::Column, &table.name, &it.name, it.describe())),
            );
        }
        for link in &self.schema.relationships {
            let mut ends = link.tables.iter().filter_map(|at| self.schema.tables.get(*at));
            let owner = ends.find(|end| match filter.item_type {
                Some(ItemType::Relationship) => owns(&end.name),
                _ => tables.iter().any(|table| table.kind == end.kind),
            });
            hits.extend(
                owner.map(|it| hit(ItemType::Relationship, &it.name, &link.name, link.describe())),
            );
        }
        let cubes = self.rank_cubes(question).into_iter();
        let cubes = cubes.filter_map(|(at, _)| self.schema.cubes.get(at));
        for cube in cubes.filter(|cube| owns(&cube.name) || owns(&cube.base_object)).take(pool) {
            hits.push(hit(ItemType::Cube, &cube.name, &cube.name, cube.describe()));
            let groups = [
                (ItemType::Measure, &cube.measures),
                (ItemType::CubeDimension, &cube.dimensions),
                (ItemType::TimeDimension, &cube.time_dimensions),
            ];
            for (kind, members) in groups {
                hits.extend(
                    members.iter().map(|it| hit(kind, &cube.name, &it.name, it.describe())),
                );
            }
        }
        if filter.model_name.is_some() {
            return hits;
        }
        for passage in self.rank_passages(question).take(pool) {
            let Some((document, text)) = self.passage(passage) else { continue };
            let kind = if self.is_rule(passage) { ItemType::Rule } else { ItemType::Note };
            hits.push(hit(kind, "", &document.path, text.trim().to_owned()));
        }
        let declared = self.knowledge.declarations.iter();
        hits.extend(declared.map(|rule| hit(ItemType::Rule, "", &rule.id, rule.text.clone())));
        let queries = self.rank_queries(question).into_iter().take(pool);
        let queries = queries.filter_map(|(at, _)| self.knowledge.queries.get(at));
        hits.extend(queries.map(|it| hit(ItemType::SavedQuery, "", &it.saved.nl, it.describe())));
        hits
    }

    /// A name counts apart from the columns, or a wide table would drown its own name.
    pub(super) fn rank_tables(&self, question: &Question) -> Vec<(usize, f32)> {
        let tables = &self.schema.tables;
        let names = || Index::new(tables.iter().map(|table| table.name.to_string()));
        let whole = || Index::new(tables.iter().map(Table::search_text));
        let names = self.indexes.names.get_or_init(names).rank(question);
        let whole = self.indexes.tables.get_or_init(whole).rank(question);
        summed(tables.len(), names.into_iter().chain(whole))
    }

    pub(super) fn rank_cubes(&self, question: &Question) -> Vec<(usize, f32)> {
        let index = || Index::new(self.schema.cubes.iter().map(Cube::search_text));
        self.indexes.cubes.get_or_init(index).rank(question)
    }

    pub(super) fn rank_queries(&self, question: &Question) -> Vec<(usize, f32)> {
        let texts = self.knowledge.queries.iter().map(|Query { saved, .. }| {
            format!("{0} {0} {1} {2}", saved.nl, saved.tags.join(" "), saved.sql)
        });
        self.indexes.queries.get_or_init(|| Index::new(texts)).rank(question)
    }

    pub(super) fn rank_passages(
        &self,
        question: &Question,
    ) -> impl Iterator<Item = &Passage> + use<'_> {
        let (passages, index) = self.indexes.passages.get_or_init(|| {
            let documents = self.knowledge.rules.iter().chain(&self.knowledge.notes).enumerate();
            let passages = documents.flat_map(|(document, written)| {
                cut(&written.text).into_iter().map(move |bytes| Passage { document, bytes })
            });
            let passages: Vec<_> = passages.collect();
            let texts = passages.iter().filter_map(|passage| self.passage(passage));
            let texts = texts.map(|(document, text)| {
                let file = document.path.rsplit('/').next().unwrap_or_default();
                format!("{file} {text}")
            });
            let index = Index::new(texts);
            (passages, index)
        });
        index.rank(question).into_iter().filter_map(|(at, _)| passages.get(at))
    }

    pub(super) fn passage(&self, passage: &Passage) -> Option<(&Document, &str)> {
        let mut documents = self.knowledge.rules.iter().chain(&self.knowledge.notes);
        let document = documents.nth(passage.document)?;
        Some((document, document.text.get(passage.bytes.clone())?))
    }

    pub(super) fn is_rule(&self, passage: &Passage) -> bool {
        passage.document < self.knowledge.rules.len()
    }
}

impl Table {
    fn item_type(&self) -> ItemType {
        if matches!(self.kind, TableKind::Model(_)) { ItemType::Model } else { ItemType::View }
    }

    fn search_text(&self) -> String {
        let description = self.description.as_deref().unwrap_or_default();
        let text = format!("{0} {0} {description} {description}", self.name);
        self.selectable().fold(text, |text, column| text + " " + &column.search_text())
    }
}

impl Cube {
    fn search_text(&self) -> String {
        let text =
            format!("{0} {0} {1}", self.name, self.description.as_deref().unwrap_or_default());
        self.members().fold(text, |text, member| text + " " + &member.search_text())
    }
}

impl Column {
    pub(super) fn search_text(&self) -> String {
        let values = self.values.iter();
        let values =
            values.flat_map(|known| [Some(known.value.as_str()), known.meaning.as_deref()]);
        let parts = [Some(self.name.as_str()), Some(&self.name), self.description.as_deref()];
        parts.into_iter().chain(values).flatten().collect::<Vec<_>>().join(" ")
    }
}

/// The ranking of `count` items by the sum of their scores.
fn summed(count: usize, scores: impl Iterator<Item = (usize, f32)>) -> Vec<(usize, f32)> {
    let mut sums = vec![0.0; count];
    for (at, score) in scores {
        sums.get_mut(at).into_iter().for_each(|sum| *sum += score);
    }
    best_first(sums.into_iter().enumerate())
}

/// Cuts before a heading, or at the first blank line once a passage is long.
fn cut(text: &str) -> Vec<Range<usize>> {
    let mut passages = Vec::new();
    let (mut start, mut end, mut has_body) = (0, 0, false);
    for line in text.split_inclusive('\n') {
        let (length, is_heading) = (end - start, line.starts_with('#'));
        let is_due = length > PASSAGE_BYTES && line.trim().is_empty() || length > 2 * PASSAGE_BYTES;
        if has_body && (is_heading || is_due) {
            passages.push(start..end);
            (start, has_body) = (end, false);
        }
        has_body |= !is_heading && !line.trim().is_empty();
        end += line.len();
    }
    passages.extend((start < end).then_some(start..end));
    passages
}
