//! From the pipeline's graph to the one that people read.

use foldhash::HashMap;
use indexmap::IndexSet;
use petgraph::Direction::Incoming;
use petgraph::graph::NodeIndex;

use super::{Graph, Item, Kind};
use crate::inspect::consumers::consumer;
use crate::inspect::uses::uses;
use crate::lineage::{Lineage, Node};
use crate::project::{ColumnKind, ColumnRef, ModelId, Name, Project, ViewId};
use crate::sql::plan::{Col, RelId, Source};
use crate::sql::{self, Catalog, PhysicalTable, Plan, Properties};

struct Builder<'a> {
    catalog: &'a Catalog,
    project: &'a Project,
    lineage: &'a Lineage,
    graph: Graph,
    /// By the node of the pipeline's graph.
    shown: HashMap<NodeIndex, NodeIndex>,
    /// A view's rows, then its columns in order.
    views: HashMap<ViewId, Vec<NodeIndex>>,
    members: HashMap<Name, Vec<NodeIndex>>,
    model_rows: HashMap<ModelId, NodeIndex>,
    edges: IndexSet<[NodeIndex; 2]>,
}

impl Graph {
    pub fn of(catalog: &Catalog, lineage: &Lineage) -> Self {
        let mut builder = Builder {
            catalog,
            project: catalog.project(),
            lineage,
            graph: Self::default(),
            shown: HashMap::default(),
            views: HashMap::default(),
            members: HashMap::default(),
            model_rows: HashMap::default(),
            edges: IndexSet::new(),
        };
        let nodes = || lineage.graph().node_indices().zip(lineage.graph().node_weights());
        nodes().for_each(|(index, node)| _ = builder.add(index, node));
        nodes().for_each(|(index, node)| builder.connect(index, node));
        let Builder { mut graph, edges, .. } = builder;
        for [from, to] in edges {
            graph.items.add_edge(from, to, ());
        }
        graph
    }
}

impl Builder<'_> {
    fn add(&mut self, index: NodeIndex, node: &Node) -> Option<()> {
        let (kind, object, member) = self.names(index, node)?;
        let denied = self.lineage.is_node_denied(index);
        let incomplete = matches!(node, Node::Dashboard { incomplete: true, .. });
        let item = Item { kind, object: object.clone(), member, denied, incomplete };
        let added = self.graph.items.add_node(item);
        self.shown.insert(index, added);
        match node {
            Node::View(view) | Node::ViewColumn(view, _) => {
                self.views.entry(*view).or_default().push(added);
            }
            Node::CubeMember { .. } => self.members.entry(object).or_default().push(added),
            _ => {}
        }
        Some(())
    }

    /// `None` for what is not shown: a join handle, or a `ref_sql` between a table and its model.
    fn names(&self, index: NodeIndex, node: &Node) -> Option<(Kind, Name, Option<Name>)> {
        let project = self.project;
        Some(match node {
            Node::Physical { table, column } => {
                let name = match self.lineage.tables().get(*table)? {
                    // A picture is passed around, and the operator's folders are no part of it.
                    PhysicalTable::File(path) => {
                        let path = pathdiff::diff_paths(path, &project.root).unwrap_or(path.into());
                        path.to_string_lossy().into()
                    }
                    table => table.to_string().into(),
                };
                (Kind::Table, name, Some(column.clone()))
            }
            Node::SqlOutput(..) if self.inputs(index).next().is_some() => return None,
            Node::SqlOutput(model, name) => {
                (Kind::RefSql, project[*model].name.clone(), Some(name.clone()))
            }
            Node::Column(column) => match project[*column].kind {
                ColumnKind::Relationship { .. } => return None,
                _ => (
                    Kind::Model,
                    project[column.model].name.clone(),
                    Some(project[*column].name.clone()),
                ),
            },
            Node::View(view) => (Kind::View, project[*view].name.clone(), None),
            Node::ViewColumn(view, name) => {
                (Kind::View, project[*view].name.clone(), Some(name.clone()))
            }
            Node::CubeMember { cube, member } => {
                (Kind::Cube, project.cubes.get(*cube)?.name.clone(), Some(member.clone()))
            }
            Node::SavedQuery(saved) => {
                (Kind::SavedQuery, project.saved_queries.get(*saved)?.nl.as_str().into(), None)
            }
            Node::Dashboard { index, .. } => {
                (Kind::Dashboard, project.dashboards.get(*index)?.name.clone(), None)
            }
        })
    }

    fn connect(&mut self, index: NodeIndex, node: &Node) {
        let Some(&shown) = self.shown.get(&index) else { return };
        if let Some(consumer) = consumer(self.catalog, node) {
            for text in &consumer.statements {
                let bind = |it| sql::bind(self.catalog, &it, &Properties::unrestricted());
                if let Ok(plan) = self.catalog.parse(text).and_then(bind) {
                    self.link_named(&plan, shown);
                }
            }
            let members = consumer.cubes.iter().filter_map(|cube| self.members.get(cube.as_str()));
            self.edges.extend(members.flatten().map(|&member| [member, shown]));
        } else if let Node::View(view) = node {
            self.connect_view(*view, shown);
        } else if let Node::Column(_) = node {
            let inputs =
                self.inputs(index).flat_map(|input| match self.shown.contains_key(&input) {
                    true => vec![input],
                    false => self.inputs(input).collect(),
                });
            let inputs: Vec<_> =
                inputs.filter_map(|input| self.shown.get(&input).copied()).collect();
            self.link(inputs, shown);
        }
    }

    fn connect_view(&mut self, view: ViewId, rows: NodeIndex) {
        let bind = |outputs| sql::bind_view(self.catalog, view, outputs);
        let (Ok(whole), Ok(bare)) = (bind(None), bind(Some(&[]))) else { return };
        self.link_named(&bare, rows);
        let named = named(&whole);
        let columns = self.views.get(&view).cloned().unwrap_or_default();
        for (output, column) in columns.into_iter().skip(1).enumerate() {
            let inputs = whole.nearest_inputs(whole.root(), output).into_iter();
            let inputs = inputs.filter(|col| named.contains(&col.rel));
            let inputs: Vec<_> = inputs.filter_map(|col| self.column(&whole, col)).collect();
            self.link(inputs.into_iter().chain([rows]), column);
        }
    }

    /// Links `user` to each model column, view and view column that the plan's own text reads.
    fn link_named(&mut self, plan: &Plan, user: NodeIndex) {
        let named = named(plan);
        let mut columns = IndexSet::<Col>::new();
        plan.walk_query(plan.root(), &mut |part| columns.extend(part.as_column()));
        columns.retain(|col| named.contains(&col.rel));
        let inputs: Vec<_> = columns.iter().filter_map(|col| self.column(plan, *col)).collect();
        self.link(inputs, user);
        for rel in named {
            let rows = match &plan[rel].source {
                Source::View(view, _) => self.views.get(view).and_then(|it| it.first()).copied(),
                Source::Model(read) if read.used.is_empty() => Some(self.rows_of(read.model)),
                _ => None,
            };
            self.link(rows, user);
        }
    }

    fn column(&self, plan: &Plan, col: Col) -> Option<NodeIndex> {
        match &plan[col.rel].source {
            Source::Model(read) if col.index < read.width => {
                let column = ColumnRef { model: read.model, column: col.index };
                self.shown.get(&self.lineage.node(column)).copied()
            }
            Source::View(view, _) => self.views.get(view)?.get(col.index + 1).copied(),
            _ => None,
        }
    }

    fn rows_of(&mut self, model: ModelId) -> NodeIndex {
        let object = self.project[model].name.clone();
        let rows =
            Item { kind: Kind::Model, object, member: None, denied: false, incomplete: false };
        *self.model_rows.entry(model).or_insert_with(|| self.graph.items.add_node(rows))
    }

    fn inputs(&self, index: NodeIndex) -> impl Iterator<Item = NodeIndex> {
        self.lineage.graph().neighbors_directed(index, Incoming)
    }

    fn link(&mut self, sources: impl IntoIterator<Item = NodeIndex>, user: NodeIndex) {
        self.edges.extend(sources.into_iter().map(|source| [source, user]));
    }
}

/// The models and views that a plan's own text names.
fn named(plan: &Plan) -> IndexSet<RelId> {
    uses(plan).into_iter().filter(|it| it.via.is_empty()).map(|it| it.rel).collect()
}
