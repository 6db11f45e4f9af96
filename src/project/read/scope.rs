//! Names in one file that refer to what another declares.

use foldhash::HashSet;

use crate::project::names::NameIndex;
use crate::project::yaml::Item;
use crate::project::{ColumnKind, ColumnRef, ModelId, Project, RelationshipId, ViewId};

/// What has been read so far.
#[derive(Default)]
pub(super) struct Scope {
    pub project: Project,
    pub relationship_names: NameIndex,
    /// Lower-case names of what could not be read. That is reported once, not at every mention.
    broken: HashSet<String>,
}

pub(super) enum Object {
    Model(ModelId),
    View(ViewId),
}

impl Scope {
    pub fn mark_broken(&mut self, name: &str) {
        self.broken.insert(name.to_lowercase());
    }

    pub fn is_broken(&self, name: &str) -> bool {
        self.broken.contains(&name.to_lowercase())
    }

    fn unknown<'k, T>(
        &self,
        item: Item,
        name: &str,
        what: &str,
        known: impl Iterator<Item = &'k str>,
    ) -> Option<T> {
        if !self.is_broken(name) {
            item.unknown(name, what, known);
        }
        None
    }

    fn model_names(&self) -> impl Iterator<Item = &str> {
        self.project.models.iter().map(|model| model.name.as_str())
    }

    pub fn model(&self, item: Item) -> Option<ModelId> {
        let name = item.text()?;
        self.project.model(name).or_else(|| self.unknown(item, name, "a model", self.model_names()))
    }

    pub fn model_or_view(&self, item: Item) -> Option<Object> {
        let (name, project) = (item.text()?, &self.project);
        match (project.model(name), project.view(name)) {
            (_, Some(view)) if project[view].name == name => Some(Object::View(view)),
            (Some(model), _) => Some(Object::Model(model)),
            (None, Some(view)) => Some(Object::View(view)),
            (None, None) => {
                let views = project.views.iter().map(|view| view.name.as_str());
                self.unknown(item, name, "a model or a view", self.model_names().chain(views))
            }
        }
    }

    pub fn relationship(&self, item: Item) -> Option<RelationshipId> {
        let name = item.text()?;
        let known = self.project.relationships.iter().map(|known| known.name.as_str());
        let found = self.relationship_names.get(name).map(RelationshipId);
        found.or_else(|| self.unknown(item, name, "a relationship", known))
    }

    /// A column that holds values, written `model.column`. Either part may itself hold a dot.
    pub fn column(&self, item: Item) -> Option<ColumnRef> {
        const MOST_DOTS: usize = 16;
        let (written, project) = (item.text()?, &self.project);
        let dots = written.match_indices('.').take(MOST_DOTS);
        let splits =
            dots.filter_map(|(dot, _)| Some((written.get(..dot)?, written.get(dot + 1..)?)));
        let in_models = splits.filter_map(|(model, column)| Some((project.model(model)?, column)));
        let in_models: Vec<_> = in_models.collect();
        let found = in_models.iter().find_map(|&(model, column)| {
            Some(ColumnRef { model, column: project[model].column(column)? })
        });
        match (found, in_models.first(), written.split_once('.')) {
            (Some(found), ..) if matches!(project[found].kind, ColumnKind::Relationship { .. }) => {
                item.fault(format!("`{written}` is a relationship, and holds no values"));
            }
            (Some(found), ..) => return Some(found),
            (None, Some(&(model, column)), _) => {
                let known = project[model].columns.iter().map(|known| known.name.as_str());
                item.unknown(column, &format!("a column of `{}`", project[model].name), known);
            }
            (None, None, Some((model, _))) => {
                return self.unknown(item, model, "a model", self.model_names());
            }
            (None, None, None) => item.fault(format!("`{written}` must be written `model.column`")),
        }
        None
    }
}
