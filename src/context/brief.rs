//! What a question needs of a project, within a budget of bytes.

use indexmap::{IndexMap, IndexSet};

use super::choose::LEADERS;
use super::index::{Index, Question, best_first};
use super::{Context, Declaration, Document, Table, TableKind};
use crate::project::Name;

const MAX_EXAMPLES: usize = 4;

/// Markdown for a prompt.
#[derive(Debug)]
pub struct Brief {
    /// Never longer than the budget.
    pub text: String,
    /// Whether it holds the whole schema.
    pub is_complete: bool,
    /// The models and views that it describes.
    pub tables: Vec<Name>,
}

impl Context {
    /// The schema, rules, notes and saved queries that a question needs. What fits comes whole.
    pub fn brief(&self, question: &str, budget: usize) -> Brief {
        let terms = Question::new(question);
        let examples: Vec<_> = self.recall(question).take(MAX_EXAMPLES).map(|(it, _)| it).collect();
        let mut saved = Page::new(budget / 8);
        examples.iter().for_each(|query| _ = saved.add(&query.describe()));

        let whole = self.whole_schema(budget);
        let ranked = match whole {
            Some(_) => IndexSet::new(),
            None => self.tables_for(&terms, examples.first().copied()),
        };
        let spare = whole.as_ref().map_or(0, |whole| budget - whole.len());
        let room = spare.saturating_sub(saved.text.len()).max(budget / 4);
        let knowledge = self.knowledge_for(&terms, &ranked, room);
        let room = budget - saved.text.len() - knowledge.len();
        let mut brief = match whole {
            Some(text) if text.len() <= room => {
                let tables = self.schema.tables.iter().map(|table| table.name.clone()).collect();
                Brief { text, is_complete: true, tables }
            }
            Some(_) => {
                self.excerpt(&terms, &self.tables_for(&terms, examples.first().copied()), room)
            }
            None => self.excerpt(&terms, &ranked, room),
        };
        brief.text.extend([knowledge, saved.text]);
        brief
    }

    /// A line for each model and view, as far as they fit.
    pub fn outline(&self, budget: usize) -> String {
        let mut page = Page::new(budget);
        for table in &self.schema.tables {
            let description = table.description.as_deref().and_then(|text| text.lines().next());
            page.add(&format!("- {}: {}\n", table.name, description.unwrap_or_default()));
        }
        page.text
    }

    /// The whole schema, if it is no longer than `budget`.
    pub fn whole_schema(&self, budget: usize) -> Option<String> {
        let columns = self.schema.tables.iter().flat_map(Table::selectable);
        let mut sizes = columns.map(|column| column.name.len() + column.data_type.len());
        sizes.try_fold(budget, usize::checked_sub)?;
        Some(self.describe_schema()).filter(|text| text.len() <= budget)
    }

    fn excerpt(&self, question: &Question, ranked: &IndexSet<usize>, budget: usize) -> Brief {
        let mut page = Page::new(budget - budget / 10);
        let mut cubes = Page::new(budget / 8);
        let best = self.rank_cubes(question).into_iter().take(2);
        for cube in best.filter_map(|(at, _)| self.schema.cubes.get(at)) {
            cubes.add(&cube.describe());
        }
        page.room -= cubes.text.len();

        let mut shown = IndexSet::new();
        let mut misses = 0;
        for (at, table) in ranked.iter().filter_map(|at| Some((*at, self.schema.tables.get(*at)?)))
        {
            let joins = self.schema.relationships.iter().filter(|link| {
                link.tables.contains(&at)
                    && link.tables.iter().all(|it| *it == at || shown.contains(it))
            });
            let joins: String = joins.map(|link| link.describe()).collect();
            let share = if ranked.len() == 1 { budget } else { budget / 3 };
            let room = page.room.saturating_sub(joins.len()).min(share);
            let mut text = table.describe();
            if text.len() > room && (shown.len() < 2 * LEADERS || room == share) {
                text = abridge(table, question, room).unwrap_or(text);
            }
            match page.add(&(text + &joins)) {
                true => _ = shown.insert(at),
                false => misses += 1,
            }
            if misses > LEADERS {
                break;
            }
        }
        page.text += &cubes.text;
        page.room = budget - page.text.len();

        let rest = ranked.iter().copied().chain(0..self.schema.tables.len());
        let rest: IndexSet<_> = rest.filter(|at| !shown.contains(at)).collect();
        let name = |at: &usize| Some(self.schema.tables.get(*at)?.name.clone());
        page.room = page.room.min(budget / 10).max(if shown.is_empty() { page.room } else { 0 });
        page.list(
            &format!("### {} more models and views\n", rest.len()),
            rest.iter().filter_map(name),
        );
        Brief {
            text: page.text,
            is_complete: false,
            tables: shown.iter().filter_map(name).collect(),
        }
    }

    /// Rules bind every answer, so they come whole if they can, and before any note.
    fn knowledge_for(
        &self,
        question: &Question,
        tables: &IndexSet<usize>,
        budget: usize,
    ) -> String {
        let mut page = Page::new(budget);
        let has_all_rules = page.add(&self.describe_rules());
        let notes = self.knowledge.notes.iter().map(Document::describe);
        if has_all_rules && page.add(&notes.collect::<String>()) {
            return page.text;
        }
        if !has_all_rules {
            let place = |rule: &&Declaration| {
                let positions = rule.models.iter().filter_map(|model| self.schema.position(*model));
                let places = positions.map(|at| tables.get_index_of(&at).unwrap_or(usize::MAX));
                places.min().unwrap_or(0)
            };
            let mut declared: Vec<_> = self.knowledge.declarations.iter().collect();
            declared.sort_by_cached_key(place);
            let mut half = Page::new(budget / 2);
            let declared = declared
                .into_iter()
                .filter(|rule| tables.is_empty() || self.concerns(rule, tables));
            declared.for_each(|rule| _ = half.add(&rule.describe()));
            page.add(&half.text);
        }
        let leaders = tables.iter().take(LEADERS).filter_map(|at| self.schema.tables.get(*at));
        let leaders: Vec<_> = leaders.map(|table| table.name.as_str()).collect();
        let about_leaders = self.rank_passages(&Question::new(&leaders.join(" ")));
        let passages = self.rank_passages(question).chain(about_leaders);
        let passages = passages.filter(|passage| !has_all_rules || !self.is_rule(passage));
        let passages: IndexMap<_, _> =
            passages.map(|it| ((it.document, it.bytes.start), it)).collect();
        for (document, text) in passages.values().filter_map(|passage| self.passage(passage)) {
            page.add(&document.quote(text));
        }
        page.text
    }
}

/// A table too wide for `budget`: its key and the columns that match in full, others by name.
pub(super) fn abridge(table: &Table, question: &Question, budget: usize) -> Option<String> {
    let columns: Vec<_> = table.selectable().collect();
    let matches = Index::new(columns.iter().map(|column| column.search_text())).rank(question);
    let keys =
        columns.iter().enumerate().filter(|(_, column)| table.primary_key.contains(&column.name));
    let ranked = best_first(keys.map(|(at, _)| (at, f32::MAX)).chain(matches));
    let mut order: IndexSet<_> = ranked.into_iter().map(|(at, _)| at).collect();
    // A view is mostly too long for its statement, and then its columns all fit.
    if matches!(table.kind, TableKind::View(_)) {
        order.extend(0..columns.len());
    }
    let mut page = Page::new(budget - budget / 3);
    page.add(&table.heading()).then_some(())?;
    order.retain(|at| columns.get(*at).is_some_and(|column| page.add(&column.describe())));
    page.room = budget - page.text.len();
    let rest = columns.iter().enumerate().filter(|(at, _)| !order.contains(at));
    let title = format!("{} more columns: ", columns.len() - order.len());
    page.list(&title, rest.map(|(_, column)| column.name.clone()));
    Some(page.text)
}

/// Text that takes only what fits.
struct Page {
    text: String,
    room: usize,
}

impl Page {
    fn new(room: usize) -> Self {
        Self { text: String::new(), room }
    }

    fn add(&mut self, block: &str) -> bool {
        let Some(room) = self.room.checked_sub(block.len()) else { return false };
        self.text += block;
        self.room = room;
        true
    }

    /// As many names as fit under a title, if there are any.
    fn list(&mut self, title: &str, names: impl Iterator<Item = Name>) {
        let mut text = title.to_owned();
        for name in names {
            if text.len() + name.len() + ", ...\n\n".len() > self.room {
                text += "...";
                break;
            }
            text.extend([name.as_str(), ", "]);
        }
        if text.len() > title.len() {
            self.add(&format!("{}\n\n", text.trim_end_matches(", ")));
        }
    }
}
