//! The names of a result's columns, which the worker chose.

use std::sync::OnceLock;

use foldhash::HashSet;

use super::Guard;
use super::words::words;
use crate::project::{Name, Project};

/// More than this is a sentence, or the text of an expression.
const MAX_WORDS: usize = 8;
const MAX_BYTES: usize = 96;

/// These name a figure whatever the rules say.
const COMMON: &str = "n num number count star total sum avg average mean median min max rate \
    ratio share percent pct rank first last year quarter month week day date by of per in";

/// The words that occur in the project's rules and notes but nowhere in its structure.
#[derive(Default)]
pub struct RuleWords(OnceLock<HashSet<String>>);

impl Guard<'_> {
    /// One for each column, all different. A column with no words left is `c1`, `c2`…
    pub(super) fn labels(&self, written: &[Name]) -> Vec<Name> {
        let mut taken = HashSet::default();
        let labels = written.iter().zip(1..).map(|(written, place)| {
            let mut label = self.label(written);
            if label.is_empty() || taken.contains(&label) {
                label = format!("c{place}");
            }
            while !taken.insert(label.clone()) {
                label.push('_');
            }
            label.into()
        });
        labels.collect()
    }

    fn label(&self, written: &str) -> String {
        let (shown, project) = (self.asker.shown(), self.asker.catalog().project());
        let is_name = written.len() <= MAX_BYTES
            && words(written).count() <= MAX_WORDS
            && !written.contains('\'');
        let is_open = |word| shown.rules || !self.rule_words.has(project, word);
        let kept = words(written)
            .filter(|word| self.asked.has(word) || shown.structure && is_name && is_open(word));
        kept.take(MAX_WORDS).collect::<Vec<_>>().join("_")
    }
}

impl RuleWords {
    fn has(&self, project: &Project, word: &str) -> bool {
        self.0.get_or_init(|| only_in_rules(project)).contains(&word.to_lowercase())
    }
}

fn only_in_rules(project: &Project) -> HashSet<String> {
    let prose = project.rule_documents.iter().chain(&project.notes).map(|it| it.text.as_str());
    let mut secret: HashSet<_> = prose.flat_map(words).map(str::to_lowercase).collect();
    let mut open = |name: &str, description: &Option<String>| {
        let words = words(name).chain(description.iter().flat_map(|text| words(text)));
        words.for_each(|word| _ = secret.remove(&word.to_lowercase()));
    };
    open(COMMON, &None);
    for model in &project.models {
        open(&model.name, &model.description);
        for column in &model.columns {
            open(&column.name, &column.description);
            column.enum_values.iter().for_each(|known| open(&known.value, &known.meaning));
        }
    }
    for view in &project.views {
        open(&view.name, &view.description);
        open(&view.statement, &None);
    }
    for cube in &project.cubes {
        let members = cube.measures.iter().chain(&cube.dimensions).chain(&cube.time_dimensions);
        members.for_each(|member| open(&member.name, &member.description));
    }
    secret
}
