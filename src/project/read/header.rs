//! `wren_project.yml`.

use super::{Reader, guard};
use crate::project::layout::Role;
use crate::project::names::NameIndex;
use crate::project::yaml::Item;
use crate::project::{AllowedFunction, FunctionKind, Name, Project};

const NEWEST_VERSION: u8 = 5;

const FUNCTION_KINDS: [(&str, FunctionKind); 4] = [
    ("scalar", FunctionKind::Scalar),
    ("aggregate", FunctionKind::Aggregate),
    ("window", FunctionKind::Window),
    ("table", FunctionKind::Table),
];

impl Reader<'_> {
    pub(super) fn header(&mut self) {
        let sources = self.sources;
        let read = sources.with_role(Role::Project).next().and_then(|file| {
            sources.yaml(file, |root| Some((header(root)?, self.as_written(root))))
        });
        let Some((project, json)) = read else { return };
        self.scope.project = project;
        if let Some(written) = &mut self.written {
            written.project = json;
        }
    }
}

fn header(root: Item) -> Option<Project> {
    let mut fields = root.fields()?;
    let mut optional = |key| fields.get(key).and_then(Item::text_unless_blank).map(Name::new);
    let project = Project {
        catalog: optional("catalog").unwrap_or(Name::new_static("wren")),
        schema: optional("schema").unwrap_or(Name::new_static("public")),
        profile: optional("profile"),
        name: fields.require("name").and_then(Item::name).unwrap_or_default(),
        data_source: fields.require("data_source").and_then(Item::name).unwrap_or_default(),
        schema_version: match fields.get("schema_version") {
            Some(version) => version.integer(1..=NEWEST_VERSION).unwrap_or(NEWEST_VERSION),
            None => 1,
        },
        allowed_functions: fields
            .get("allowed_functions")
            .map(allowed_functions)
            .unwrap_or_default(),
        ..Project::default()
    };
    guard::other_keys(&fields, &["schema_version", "profile", "allowed_functions"]);
    Some(project)
}

/// A list of `{name, kind}`, or a map from name to kind.
fn allowed_functions(item: Item) -> Vec<AllowedFunction> {
    let pairs: Vec<(Item, Item)> = match item.is_map() {
        true => item.entries().collect(),
        false => item.list().filter_map(name_and_kind).collect(),
    };
    let mut seen = NameIndex::default();
    let functions = pairs.into_iter().filter_map(|(written, kind)| {
        let (name, kind) = (written.name()?, kind.choice(&FUNCTION_KINDS)?);
        if seen.insert(&name.to_lowercase().into(), 0).is_err() {
            written.fault(format!("`{name}` is declared twice"));
        }
        Some(AllowedFunction { name, kind })
    });
    functions.collect()
}

fn name_and_kind(item: Item) -> Option<(Item, Item)> {
    if let Some(name) = item.as_text() {
        let help =
            format!("write `{{name: {name}, kind: scalar}}`, or `aggregate`, `window` or `table`");
        item.fault_with_help(format!("the kind of the function `{name}` is missing"), help);
        return None;
    }
    let mut fields = item.fields()?;
    let (name, kind) = (fields.require("name"), fields.require("kind"));
    fields.refuse_others();
    name.zip(kind)
}
