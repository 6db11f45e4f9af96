//! The project's YAML, unknown keys and all, cut down to what a caller may see.

use serde_json::{Map, Value as Json};

use super::{Column, Context, Cube, Table, TableKind};
use crate::project::{ModelId, Written, is_key};

type Object = Map<String, Json>;

/// Keys whose values are names or SQL. They are kept or dropped whole, never redacted.
const STRUCTURE: &str = "name type expression relationship ref_sql table_reference primary_key \
    columns statement models join_type condition base_object measures dimensions time_dimensions \
    hierarchies";

impl Context {
    /// `written`, which must be of this project, without what is withheld. Each list is in the
    /// order of the [`Schema`](super::Schema)'s. It names the database's own tables, so it is for
    /// unmanaged callers only.
    pub fn filter_written(&self, written: &Written) -> Written {
        let object = |list: &[Json], at: usize| list.get(at)?.as_object().cloned();
        let mut shown = Written { project: written.project.clone(), ..Written::default() };
        for table in &self.schema.tables {
            match table.kind {
                TableKind::Model(id) => shown
                    .models
                    .extend(object(&written.models, id.0).map(|it| self.model(it, table, id))),
                TableKind::View(id) => shown
                    .views
                    .extend(object(&written.views, id.0).map(|it| self.table(it, table, None))),
            }
        }
        let links = self.schema.relationships.iter();
        let links = links.filter_map(|link| object(&written.relationships, link.id.0));
        shown.relationships = links.map(|link| self.without_names(link, None)).collect();
        let cubes = self.schema.cubes.iter();
        let cubes =
            cubes.filter_map(|it| Some(self.cube(object(&written.cubes, it.position)?, it)));
        shown.cubes = cubes.collect();
        shown
    }

    fn model(&self, mut model: Object, table: &Table, id: ModelId) -> Json {
        let is_secret = |rule: &Json| self.withheld.sql(&texts(rule).join("\n"), &[id]).is_none();
        model.retain(|key, value| match value {
            _ if is_key(key, "primary_key") => {
                !table.primary_key.is_empty() || texts(value).is_empty()
            }
            _ if !is_key(key, "row_level_access_controls") => true,
            Json::Array(rules) => {
                rules.retain(|rule| !is_secret(rule));
                true
            }
            rule => !is_secret(rule),
        });
        self.table(model, table, Some(id))
    }

    fn table(&self, mut object: Object, table: &Table, about: Option<ModelId>) -> Json {
        if table.sql.is_none() {
            object.retain(|key, value| {
                !(is_key(key, "ref_sql") || key == "statement") || texts(value).is_empty()
            });
        }
        self.keep(&mut object, "columns", &table.columns, about);
        self.without_names(object, about)
    }

    fn cube(&self, mut object: Object, cube: &Cube) -> Json {
        self.keep(&mut object, "measures", &cube.measures, None);
        self.keep(&mut object, "dimensions", &cube.dimensions, None);
        self.keep(&mut object, "time_dimensions", &cube.time_dimensions, None);
        if let Some(Json::Object(written)) = object.get_mut("hierarchies") {
            let shown = cube.hierarchies.iter().map(|hierarchy| {
                (
                    hierarchy.name.to_string(),
                    hierarchy.levels.iter().map(|it| it.as_str()).collect(),
                )
            });
            *written = shown.collect();
        }
        self.without_names(object, None)
    }

    /// Keeps the items of a list that are among `shown`.
    fn keep(&self, object: &mut Object, list: &str, shown: &[Column], about: Option<ModelId>) {
        let Some((_, Json::Array(items))) = object.iter_mut().find(|(key, _)| is_key(key, list))
        else {
            return;
        };
        let shown: foldhash::HashMap<_, _> =
            shown.iter().map(|it| (it.name.as_str(), it)).collect();
        let kept = items.drain(..).filter_map(|item| {
            let Json::Object(mut item) = item else { return None };
            let column = shown.get(item.get("name")?.as_str()?.trim())?;
            if column.expression.is_none() {
                item.retain(|key, value| key != "expression" || texts(value).is_empty());
            }
            Some(self.without_names(item, about))
        });
        *items = kept.collect();
    }

    fn without_names(&self, object: Object, about: Option<ModelId>) -> Json {
        let entries = object.into_iter().map(|(key, value)| {
            match STRUCTURE.split_whitespace().any(|known| is_key(&key, known)) {
                true => (key, value),
                false => (key, self.redacted(value, about)),
            }
        });
        entries.collect()
    }

    fn redacted(&self, value: Json, about: Option<ModelId>) -> Json {
        match value {
            Json::String(text) => self.withheld.redact(&text, about).into(),
            Json::Array(items) => items.into_iter().map(|it| self.redacted(it, about)).collect(),
            Json::Object(entries) => entries
                .into_iter()
                .map(|(key, value)| (self.withheld.redact(&key, None), self.redacted(value, about)))
                .collect(),
            other => other,
        }
    }
}

/// Every text in a value that is not blank.
fn texts(value: &Json) -> Vec<&str> {
    match value {
        Json::String(text) if !text.trim().is_empty() => vec![text],
        Json::Array(items) => items.iter().flat_map(texts).collect(),
        Json::Object(entries) => entries.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}
