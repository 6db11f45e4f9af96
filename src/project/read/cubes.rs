//! A cube's file.

use foldhash::HashSet;

use super::scope::{Object, Scope};
use super::{Reader, description, guard};
use crate::project::layout::Role;
use crate::project::names::{self, NameIndex};
use crate::project::yaml::{Fields, Item};
use crate::project::{Cube, Hierarchy, Member};

impl Reader<'_> {
    pub(super) fn cubes(&mut self, flat: bool) {
        let role = if flat { Role::FlatCube } else { Role::Cube };
        let cubes = self.sources.each(role, |file| {
            self.sources.yaml(file, |root| Some((cube(root, &self.scope)?, self.as_written(root))))
        });
        let mut names = NameIndex::default();
        for (cube, json) in cubes.into_iter().flatten() {
            let known = &self.scope.project.cubes;
            if let Err(first) = names.insert(&cube.name, known.len()) {
                self.declared_twice(
                    &cube.name,
                    &cube.place,
                    known.get(first).map(|first| &first.place),
                );
            }
            self.scope.project.cubes.push(cube);
            self.keep(|written| &mut written.cubes, json);
        }
    }
}

fn cube(item: Item, scope: &Scope) -> Option<Cube> {
    let mut fields = item.fields()?;
    let name = fields.require("name");
    let base = fields.require("base_object").and_then(|item| scope.model_or_view(item));
    let measures = members(&mut fields, "measures");
    let dimensions = members(&mut fields, "dimensions");
    let time_dimensions = members(&mut fields, "time_dimensions");
    let levels = dimensions.iter().chain(&time_dimensions).map(|member| member.name.as_str());
    let levels: Vec<&str> = levels.collect();
    let hierarchies = fields.get("hierarchies").filter(|item| !item.says_nothing());
    let hierarchies = hierarchies.into_iter().flat_map(Item::entries);
    let hierarchies =
        hierarchies.filter_map(|(name, list)| hierarchy(name, list, &levels)).collect();
    let description = description(&mut fields);
    guard::other_keys(&fields, &[]);
    Some(Cube {
        name: name?.name()?,
        base_object: match base? {
            Object::Model(model) => scope.project[model].name.clone(),
            Object::View(view) => scope.project[view].name.clone(),
        },
        measures,
        dimensions,
        time_dimensions,
        hierarchies,
        description,
        place: name?.place(),
    })
}

fn members(cube: &mut Fields, key: &'static str) -> Vec<Member> {
    let mut seen = HashSet::default();
    let members = cube.list(key).filter_map(|item| {
        let mut fields = item.fields()?;
        let name = fields.require("name").and_then(Item::name);
        let expression = fields.require("expression").and_then(Item::text).unwrap_or_default();
        let data_type = fields.require("type").and_then(Item::name).unwrap_or_default();
        let description = description(&mut fields);
        guard::other_keys(&fields, &[]);
        let name = name?;
        if !seen.insert(name.clone()) {
            item.fault(format!("`{name}` is declared twice in `{key}`"));
        }
        Some(Member {
            name,
            expression: expression.to_owned(),
            data_type,
            description,
            place: item.place(),
        })
    });
    members.collect()
}

fn hierarchy(name: Item, list: Item, dimensions: &[&str]) -> Option<Hierarchy> {
    let levels = list.list().filter_map(|item| {
        let typed = item.text()?;
        let found =
            names::position(dimensions.iter().copied(), typed).and_then(|at| dimensions.get(at));
        if found.is_none() {
            item.unknown(typed, "a dimension of this cube", dimensions.iter().copied());
        }
        found.map(|level| (*level).into())
    });
    Some(Hierarchy { levels: levels.collect(), name: name.name()? })
}
