//! The statements that a project's cubes, saved queries and dashboards stand for.

use crate::cube::member_sql;
use crate::lineage::{Node, dashboard};
use crate::project::Place;
use crate::sql::Catalog;

pub(super) struct Consumer<'a> {
    /// As the subject of a sentence.
    pub what: String,
    pub place: &'a Place,
    pub statements: Vec<String>,
    /// The cubes that a dashboard asks.
    pub cubes: Vec<String>,
}

/// `None` for a node of another kind.
pub(super) fn consumer<'a>(catalog: &'a Catalog, node: &Node) -> Option<Consumer<'a>> {
    let project = catalog.project();
    let of = |what, place, statements| Consumer { what, place, statements, cubes: Vec::new() };
    Some(match node {
        Node::CubeMember { cube, member } => {
            let cube = project.cubes.get(*cube)?;
            let member = cube.members().find(|it| it.name == *member)?;
            let what = format!("`{}` of cube `{}`", member.name, cube.name);
            of(what, &member.place, Vec::from_iter(member_sql(catalog.dialect(), cube, member)))
        }
        Node::SavedQuery(index) => {
            let saved = project.saved_queries.get(*index)?;
            of("this saved query".into(), &saved.place, vec![saved.sql.clone()])
        }
        Node::Dashboard { index, .. } => {
            let declared = project.dashboards.get(*index)?;
            let dashboard::Queries { sql, cubes, .. } = dashboard::queries(&declared.scripts);
            let what = format!("a query of dashboard `{}`", declared.name);
            Consumer { cubes, ..of(what, &declared.place, sql) }
        }
        _ => return None,
    })
}
