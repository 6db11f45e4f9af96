//! Rule files: the declarations in their front matter, and the prose below it.

use foldhash::HashMap;

use super::markdown::{self, Parts};
use super::scope::{Object, Scope};
use super::sources::Source;
use super::{Reader, guard, rules};
use crate::project::layout::{self, Role};
use crate::project::yaml::{self, Item};
use crate::project::{ColumnRef, Document, Fault, Name, Place, Rule, Semantic};

const DENIED_CODE: &str = "denied_columns_invalid";
const DEFAULTS_CODE: &str = "declared_defaults_invalid";
const SEMANTICS_CODE: &str = "semantics_invalid";

#[derive(Default)]
struct Declared {
    denied_columns: Vec<ColumnRef>,
    rules: Vec<Rule>,
    semantics: Vec<Semantic>,
    /// Which of the three keys the front matter has.
    keys: Vec<&'static str>,
}

impl Reader<'_> {
    pub(super) fn declarations(&mut self) {
        let files = [Role::Rules, Role::Instructions]
            .map(|role| self.sources.each(role, |file| self.rule_file(file)));
        let project = &mut self.scope.project;
        for (document, declared) in files.into_iter().flatten().flatten() {
            project.rule_documents.push(document);
            project.denied_columns.extend(declared.denied_columns);
            project.rules.extend(declared.rules);
            project.semantics.extend(declared.semantics);
        }
        project.denied_columns.sort_unstable();
        project.denied_columns.dedup();

        let project = &self.scope.project;
        let rules = self.unique(project.rules.iter().map(|rule| (&rule.id, &rule.place)));
        self.unique(project.semantics.iter().map(|semantic| (&semantic.id, &semantic.place)));
        for view in &project.views {
            for id in view.guarantees.iter().filter(|id| !rules.contains_key(id)) {
                let message = format!("the view guarantees `{id}`, which is not a rule");
                self.sources.findings.warn(Fault::new(view.place.clone(), message));
            }
        }
        self.check_notes();
    }

    fn unique<'p>(
        &self,
        ids: impl Iterator<Item = (&'p Name, &'p Place)>,
    ) -> HashMap<&'p Name, &'p Place> {
        let mut seen = HashMap::default();
        for (id, place) in ids {
            if let Some(first) = seen.insert(id, place) {
                self.declared_twice(id, place, Some(first));
            }
        }
        seen
    }

    /// A note is shown to callers, so it must not give a denied column away.
    fn check_notes(&self) {
        let project = &self.scope.project;
        let denied =
            project.denied_columns.iter().map(|column| project.column_name(*column).to_lowercase());
        let denied: Vec<String> = denied.collect();
        for Semantic { note, place, .. } in &project.semantics {
            let note = note.to_lowercase();
            let in_word = |c: char| c.is_alphanumeric() || c == '_';
            let named = denied.iter().find(|name| {
                let around: Vec<&str> = note.split(name.as_str()).collect();
                around.array_windows().any(|[before, after]| {
                    !before.ends_with(in_word) && !after.starts_with(in_word)
                })
            });
            if let Some(name) = named {
                let fault =
                    Fault::new(place.clone(), format!("the note names the denied column `{name}`"));
                self.sources.findings.fault(fault.with_code(SEMANTICS_CODE));
            }
        }
    }

    fn rule_file(&self, file: &Source) -> Option<(Document, Declared)> {
        let findings = &self.sources.findings;
        let text = self.sources.text(file)?;
        let Parts { front_matter, mut prose_start } = markdown::split(&text);
        let mut declared = Declared::default();
        if let Some(front_matter) = front_matter {
            match yaml::Document::parse(front_matter, &file.place) {
                Ok(document) if document.root(findings).is_map() => {
                    declared = read(document.root(findings), &self.scope)?;
                }
                Ok(document) if document.root(findings).is_null() => {}
                Err(fault) if may_declare(front_matter) => {
                    findings.fault(fault.with_code(DEFAULTS_CODE));
                    return None;
                }
                // Prose between two horizontal rules.
                Ok(_) | Err(_) => prose_start = 0,
            }
        }
        self.check_prose(file, &text, prose_start, &declared);
        Some((Document { path: layout::slashed(&file.place.file), text, prose_start }, declared))
    }

    fn check_prose(&self, file: &Source, text: &str, start: usize, declared: &Declared) {
        let is_example =
            |stray: &markdown::Stray| stray.in_code && declared.keys.contains(&stray.key);
        let stray = markdown::strays(text, start).find(|stray| !is_example(stray));
        let mention = || {
            let offset = text.get(start..)?.find("denied_columns")?;
            (!declared.keys.contains(&"denied_columns"))
                .then_some((start + offset, "denied_columns"))
        };
        let Some((offset, key)) = stray.map(|stray| (stray.offset, stray.key)).or_else(mention)
        else {
            return;
        };
        let message = "this declaration is outside the front matter, and would be ignored";
        let help = format!("put `{key}` between two `---` lines at the very top of the file");
        let fault = Fault::new(file.place.at_offset(text, offset), message).with_help(help);
        self.sources.findings.fault(fault.with_code(code(key)));
    }

    /// Refuses declarations in a file that is not a rule file. Code and comments are let be.
    pub(super) fn check_declares_nothing(&self, file: &Source, text: &str) {
        let commented = |offset| {
            let line = text.get(..offset).and_then(|before| before.rsplit('\n').next());
            line.is_some_and(|line| line.trim_start().starts_with('#'))
        };
        if let Some(stray) =
            markdown::strays(text, 0).find(|stray| !stray.in_code && !commented(stray.offset))
        {
            let fault = Fault::new(
                file.place.at_offset(text, stray.offset),
                "declarations in this file would be ignored",
            )
            .with_help(
                "move them to the front matter of a `.md` file directly in `knowledge/rules/`",
            );
            self.sources.findings.fault(fault.with_code(code(stray.key)));
        }
    }
}

fn code(key: &str) -> &'static str {
    match key {
        "denied_columns" => DENIED_CODE,
        "semantics" => SEMANTICS_CODE,
        _ => DEFAULTS_CODE,
    }
}

/// Whether front matter that does not parse may have been meant to declare something.
fn may_declare(front_matter: &str) -> bool {
    let is_key = |line: &str| {
        let line = line.trim_start().to_ascii_lowercase();
        line.contains(':') && ["den", "default", "semantic"].iter().any(|key| line.starts_with(key))
    };
    front_matter.lines().any(is_key) || markdown::strays(front_matter, 0).next().is_some()
}

fn read(root: Item, scope: &Scope) -> Option<Declared> {
    let mut fields = root.fields()?;
    let mut keys = Vec::new();
    let mut items = |key| {
        let item = fields.get_or_null(key).map(|item| item.coded(code(key)));
        keys.extend(item.map(|_| key));
        let filled = item.and_then(|item| match item.is_null() {
            true => item.must_be("a list; write `[]` for an empty one"),
            false => Some(item),
        });
        filled.into_iter().flat_map(Item::one_or_many)
    };
    let denied_columns = items("denied_columns").filter_map(|item| scope.column(item)).collect();
    let rules = items("defaults").filter_map(|item| rules::read(item, scope)).collect();
    let semantics = items("semantics").filter_map(|item| semantic(item, scope)).collect();
    guard::other_keys(&fields, &["defaults", "semantics"]);
    Some(Declared { denied_columns, rules, semantics, keys })
}

fn semantic(item: Item, scope: &Scope) -> Option<Semantic> {
    let mut fields = item.fields()?;
    let id = fields.require("id").and_then(rules::id);
    let note = fields.require("note").and_then(Item::text);
    let (mut models, mut views) = (Vec::new(), Vec::new());
    for item in fields.require("models").into_iter().flat_map(Item::at_least_one) {
        match scope.model_or_view(item) {
            Some(Object::Model(model)) => models.push(model),
            Some(Object::View(view)) => views.push(view),
            None => {}
        }
    }
    fields.refuse_others();
    Some(Semantic { id: id?, models, views, note: note?.to_owned(), place: item.place() })
}
