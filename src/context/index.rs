//! BM25 over a list of texts.

use bm25::{Embedder, EmbedderBuilder, Scorer, Tokenizer};
use indexmap::IndexSet;

use super::words::Terms;

/// Scoring costs time for each term, and no question needs more.
const MAX_QUESTION_BYTES: usize = 8 << 10;
const MAX_QUESTION_TERMS: usize = 128;

pub struct Index {
    embedder: Embedder<u64, Spaces>,
    scorer: Scorer<usize, u64>,
}

/// The distinct terms of a question.
#[derive(PartialEq, Eq, Hash)]
pub struct Question(String);

impl Question {
    pub fn new(text: &str) -> Self {
        let text = text.get(..text.floor_char_boundary(MAX_QUESTION_BYTES)).unwrap_or_default();
        let terms: IndexSet<_> = Terms::new().of(text).into_iter().collect();
        Self(Vec::from_iter(terms.into_iter().take(MAX_QUESTION_TERMS)).join(" "))
    }

    /// Each term as a question of its own.
    pub fn words(&self) -> impl Iterator<Item = Self> {
        self.0.split_ascii_whitespace().map(|term| Self(term.into()))
    }
}

impl Index {
    pub fn new(texts: impl IntoIterator<Item = String>) -> Self {
        let (mut terms, mut count) = (Terms::new(), 0);
        let texts = texts.into_iter().map(|text| terms.of(&text));
        let texts: Vec<_> =
            texts.inspect(|terms| count += terms.len()).map(|terms| terms.join(" ")).collect();
        let embedder =
            EmbedderBuilder::with_avgdl(count as f32 / texts.len().max(1) as f32).build();
        let mut scorer = Scorer::new();
        for (position, text) in texts.iter().enumerate() {
            // The library keeps an entry for each occurrence, and scans them all to score a text.
            let mut embedding = embedder.embed(text);
            embedding.0.sort_unstable_by_key(|term| term.index);
            embedding.0.dedup_by_key(|term| term.index);
            scorer.upsert(&position, embedding);
        }
        Self { embedder, scorer }
    }

    /// The positions of the texts that share a term with the question, best first.
    pub fn rank(&self, question: &Question) -> Vec<(usize, f32)> {
        let matches = self.scorer.matches(&self.embedder.embed(&question.0));
        best_first(matches.into_iter().map(|found| (found.id, found.score)))
    }
}

/// Equal scores keep the project's order, so that a question always gets the same answer.
pub fn best_first(scores: impl IntoIterator<Item = (usize, f32)>) -> Vec<(usize, f32)> {
    let mut scores: Vec<_> = scores.into_iter().filter(|(_, score)| *score > 0.0).collect();
    scores.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    scores
}

/// Splits what [`Terms`] has already prepared.
#[derive(Default)]
struct Spaces;

impl Tokenizer for Spaces {
    fn tokenize(&self, text: &str) -> Vec<String> {
        text.split_ascii_whitespace().map(str::to_owned).collect()
    }
}
