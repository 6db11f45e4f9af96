//! A view's file, or the list of `views.yml`.

use foldhash::HashSet;
use serde_json::Value as Json;

use super::sources::Source;
use super::{Reader, check_dialect, description, guard, listed, merge_sql};
use crate::project::layout::Role;
use crate::project::yaml::Item;
use crate::project::{View, ViewColumn, ViewId};

impl Reader<'_> {
    pub(super) fn views(&mut self, flat: bool) {
        let role = if flat { Role::FlatViews } else { Role::View };
        let files = self.sources.each(role, |file| self.view_file(file));
        for (file, views) in self.sources.with_role(role).zip(files) {
            if views.is_none() {
                self.scope.mark_broken(&file.implied_name());
            }
            for (view, json) in views.into_iter().flatten() {
                let project = &mut self.scope.project;
                let twin = project.view_names.insert(&view.name, project.views.len()).err();
                let project = &self.scope.project;
                let model = project
                    .model(&view.name)
                    .map(|id| &project[id])
                    .filter(|model| model.name == view.name);
                let first = twin
                    .map(|first| &project[ViewId(first)].place)
                    .or(model.map(|model| &model.place));
                if first.is_some() {
                    self.declared_twice(&view.name, &view.place, first);
                }
                self.scope.project.views.push(view);
                self.keep(|written| &mut written.views, json);
            }
        }
    }

    fn view_file(&self, file: &Source) -> Option<Vec<(View, Json)>> {
        let sibling = self.sources.beside(file, Role::ViewSql);
        let sql = sibling.and_then(|file| self.sources.yaml(file, sibling_statement));
        let read = |item: Item| {
            let mut json = self.as_written(item);
            if let Some(sql) = &sql {
                merge_sql(&mut json, &["statement"], sql);
            }
            Some((view(item, sql.as_deref())?, json))
        };
        self.sources.yaml(file, |root| match file.role {
            Role::FlatViews => Some(listed(root, "views").into_iter().filter_map(read).collect()),
            _ => Some(vec![read(root)?]),
        })
    }
}

fn sibling_statement(root: Item) -> Option<String> {
    let mut fields = (!root.is_null()).then(|| root.fields())??;
    let statement = fields.get("statement");
    guard::other_keys(&fields, &["statement"]);
    statement?.text_unless_blank().and(statement?.as_text()).map(str::to_owned)
}

fn view(item: Item, sql_file: Option<&str>) -> Option<View> {
    let mut fields = item.fields()?;
    let name = fields.require("name");
    let statement = match sql_file {
        Some(sql) => Some(sql.trim()),
        None => fields.require("statement").and_then(Item::text),
    };
    let guarantees = fields.one_or_many("guarantees").filter_map(Item::name).collect();
    let columns = fields.get("columns").map(|list| columns(list.coded("view_columns_invalid")));
    let description = description(&mut fields);
    check_dialect(&mut fields);
    guard::other_keys(&fields, &["guarantees"]);
    Some(View {
        name: name?.name()?,
        statement: statement.unwrap_or_default().to_owned(),
        guarantees,
        columns,
        description,
        place: name?.place(),
    })
}

fn columns(list: Item) -> Vec<ViewColumn> {
    let mut seen = HashSet::default();
    let columns = list.list().filter_map(|item| {
        let mut fields = item.fields()?;
        let name = fields.require("name").and_then(Item::name);
        let data_type = fields.require("type").and_then(Item::name);
        let description = description(&mut fields);
        guard::other_keys(&fields, &[]);
        let name = name?;
        if !seen.insert(name.clone()) {
            item.fault(format!("the column `{name}` is declared twice"));
        }
        Some(ViewColumn { name, data_type: data_type?, description })
    });
    columns.collect()
}
