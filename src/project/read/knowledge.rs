//! Saved queries, notes and dashboards. One that cannot be read is a warning, never a fault.

use foldhash::HashSet;

use super::sources::Source;
use super::{Reader, markdown};
use crate::project::fault::Findings;
use crate::project::layout::{self, Role};
use crate::project::yaml::{self, Item};
use crate::project::{Dashboard, Document, Fault, Name, Place, SavedQuery, text};

impl Reader<'_> {
    pub(super) fn knowledge(&mut self) {
        let sources = self.sources;
        let [saved, older] = [Role::SavedQuery, Role::Queries].map(|role| {
            sources
                .each(role, |file| self.saved_queries(file))
                .into_iter()
                .flatten()
                .flatten()
                .collect::<Vec<_>>()
        });
        // Upgrading a project copies the pairs of `queries.yml` and may leave the file behind.
        let moved: HashSet<&str> = saved.iter().map(|query| query.nl.as_str()).collect();
        let older: Vec<_> =
            older.into_iter().filter(|query| !moved.contains(query.nl.as_str())).collect();
        self.scope.project.saved_queries = saved.into_iter().chain(older).collect();
        self.scope.project.notes =
            sources.each(Role::Note, |file| self.note(file)).into_iter().flatten().collect();
        self.scope.project.dashboards = self.dashboards();
        for role in [Role::OtherKnowledge, Role::Bystander] {
            sources.each(role, |file| _ = self.text_without_declarations(file));
        }
    }

    /// The text of a file that may just as well be a picture. Even one in a wrong encoding is
    /// searched for declarations.
    fn text_without_declarations(&self, file: &Source) -> Result<String, Fault> {
        let bytes = self.sources.bytes(file)?;
        let text = text::decode(&bytes, &file.place);
        match &text {
            Ok(text) => self.check_declares_nothing(file, text),
            Err(_) => self.check_declares_nothing(file, &String::from_utf8_lossy(&bytes)),
        }
        text
    }

    fn optional<T>(&self, result: Result<T, Fault>) -> Option<T> {
        result.map_err(|fault| self.skip(fault)).ok()
    }

    fn skip(&self, mut fault: Fault) {
        fault.message.insert_str(0, "skipped: ");
        self.sources.findings.warn(fault);
    }

    fn note(&self, file: &Source) -> Option<Document> {
        let text = self.optional(self.text_without_declarations(file))?;
        // Notes are shown to callers, so a link must not publish a file from elsewhere.
        let root = &self.sources.root;
        let on_disk = root.is_absolute().then(|| root.join(&file.place.file).canonicalize());
        if on_disk.is_some_and(|path| !path.is_ok_and(|path| path.starts_with(root))) {
            self.skip(Fault::new(file.place.clone(), "the file is a link that leaves the project"));
            return None;
        }
        let prose_start = markdown::split(&text).prose_start;
        Some(Document { path: layout::slashed(&file.place.file), text, prose_start })
    }

    fn saved_queries(&self, file: &Source) -> Option<Vec<SavedQuery>> {
        let text = self.optional(self.text_without_declarations(file))?;
        let yaml = match file.role {
            Role::Queries => Some(text.as_str()),
            _ => markdown::split(&text).front_matter,
        };
        let missing =
            || Fault::new(file.place.clone(), "the file has no front matter with `nl` and `sql`");
        let document =
            yaml.ok_or_else(missing).and_then(|yaml| yaml::Document::parse(yaml, &file.place));
        let document = self.optional(document)?;
        let findings = Findings::default();
        let root = document.root(&findings);
        let queries = match file.role {
            Role::Queries if root.is_null() => None,
            Role::Queries => root
                .fields()
                .map(|mut fields| fields.list("pairs").filter_map(saved_query).collect()),
            _ => saved_query(root).map(|query| vec![query]),
        };
        findings
            .finish()
            .err()
            .into_iter()
            .flat_map(|faults| faults.0)
            .for_each(|fault| self.skip(fault));
        queries
    }

    fn dashboards(&self) -> Vec<Dashboard> {
        let scripts = self.sources.each(Role::Script, |file| self.sources.text(file));
        let mut dashboards: Vec<Dashboard> = Vec::new();
        for (file, script) in self.sources.with_role(Role::Script).zip(scripts) {
            let name = Name::new(file.implied_name());
            if dashboards.last().is_none_or(|last| last.name != name) {
                let place =
                    Place::file(file.place.file.iter().take(2).collect::<std::path::PathBuf>());
                dashboards.push(Dashboard { name, scripts: Vec::new(), incomplete: false, place });
            }
            if let Some(dashboard) = dashboards.last_mut() {
                dashboard.incomplete |= script.is_none();
                dashboard.scripts.extend(script);
            }
        }
        dashboards
    }
}

fn saved_query(item: Item) -> Option<SavedQuery> {
    let mut fields = item.fields()?;
    let (nl, sql) = (
        fields.require("nl").and_then(Item::text),
        fields.require("sql").and_then(|it| it.text().and(it.as_text())),
    );
    let mut optional = |key| fields.get(key).and_then(Item::as_text);
    Some(SavedQuery {
        nl: nl?.to_owned(),
        sql: sql?.to_owned(),
        source: optional("source").unwrap_or("user").into(),
        datasource: optional("datasource").map(Name::new),
        created_at: optional("created_at").map(str::to_owned),
        tags: fields.one_or_many("tags").filter_map(Item::as_text).map(Name::new).collect(),
        place: item.place(),
    })
}
