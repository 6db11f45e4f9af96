//! Places a card for each object in layers, from tables on the left to their last users.
//!
//! An edge that skips a layer gets a slot of its own there, so that it never passes behind a card.
//! Each layer is then ordered by where its inputs are, which keeps crossings few.

use foldhash::HashMap;
use petgraph::graph::NodeIndex;
use unicode_width::UnicodeWidthStr;

use super::{Graph, Item, Kind};

pub const HEADER: usize = 40;
pub const ROW: usize = 22;
/// Longer names are cut, in character cells.
pub const MAX_CELLS: usize = 36;
const CELL: usize = 8;
/// Room for the padding and the word that marks a denied row.
const SIDES: usize = 24;
const TAG_CELLS: usize = 7;
const SLOT: usize = 7;
const GAP_BELOW: usize = 18;
const GAP_BETWEEN: usize = 110;
const MARGIN: usize = 8;

pub struct Layout<'g> {
    pub cards: Vec<Card<'g>>,
    pub routes: Vec<Route>,
    pub width: usize,
    pub height: usize,
}

pub struct Card<'g> {
    pub kind: Kind,
    pub title: &'g str,
    pub rows: Vec<(NodeIndex, &'g Item)>,
    pub x: usize,
    pub y: usize,
    pub width: usize,
}

/// An edge, as the points that it passes. If both ends are in one layer, both are on its right.
pub struct Route {
    pub edge: [NodeIndex; 2],
    pub points: Vec<(usize, usize)>,
    pub is_loop: bool,
}

/// What takes up room in a layer.
enum Piece {
    Card(usize),
    /// Carries all the edges of this node that go further.
    Slot(NodeIndex),
}

impl<'g> Layout<'g> {
    pub fn of(graph: &'g Graph) -> Self {
        let cards = graph.objects().into_iter().map(|((kind, title), rows)| Card {
            kind,
            title,
            rows,
            x: 0,
            y: 0,
            width: 0,
        });
        let mut cards: Vec<_> = cards.collect();
        let edges: Vec<_> = graph.edges().filter(|edge| !graph.is_implied(*edge)).collect();
        let layers = layers(&cards, &edges);
        let layer = |node: &NodeIndex| layers.get(node).copied().unwrap_or_default();

        let mut pieces =
            Vec::from_iter((0..=layers.values().copied().max().unwrap_or(0)).map(|_| Vec::new()));
        let mut put = |layer: usize, piece| pieces.get_mut(layer).map(|pieces| pieces.push(piece));
        for (index, card) in cards.iter().enumerate() {
            put(card.rows.first().map_or(0, |(node, _)| layer(node)), Piece::Card(index));
        }
        let skipped =
            edges.iter().flat_map(|[from, to]| (layer(from) + 1..layer(to)).map(|at| (at, *from)));
        for (at, from) in indexmap::IndexSet::<_>::from_iter(skipped) {
            put(at, Piece::Slot(from));
        }

        // The height at which each node, or its slot, stands in each layer.
        let mut heights = HashMap::<(usize, NodeIndex), usize>::default();
        let (mut spans, mut x, mut height) = (Vec::new(), MARGIN, 0);
        for (at, pieces) in pieces.into_iter().enumerate() {
            let before = |node| heights.get(&(at.checked_sub(1)?, node)).copied();
            let mut wishes: Vec<_> =
                pieces.into_iter().map(|it| (it.wish(graph, &cards, before), it)).collect();
            wishes.sort_by_key(|(wish, _)| wish.unwrap_or(usize::MAX));
            let width = wishes.iter().map(|(_, piece)| piece.width(&cards)).max();
            let mut y = MARGIN;
            for (wish, piece) in wishes {
                y = y.max(wish.unwrap_or(0));
                match piece {
                    Piece::Slot(node) => {
                        heights.insert((at, node), y);
                        y += SLOT;
                    }
                    Piece::Card(index) => {
                        let Some(card) = cards.get_mut(index) else { continue };
                        (card.x, card.y, card.width) = (x, y, width.unwrap_or(0));
                        let rows = card.rows.iter().enumerate();
                        heights.extend(rows.map(|(row, (node, _))| ((at, *node), y + middle(row))));
                        y += card.height() + GAP_BELOW;
                    }
                }
            }
            spans.push([x, x + width.unwrap_or(0)]);
            x += width.map_or(0, |width| width + GAP_BETWEEN);
            height = height.max(y);
        }

        let point = |at: usize, side: usize, node| {
            Some((*spans.get(at)?.get(side)?, *heights.get(&(at, node))?))
        };
        let routes = edges.iter().map(|&edge @ [from, to]| {
            let (first, last) = (layer(&from), layer(&to));
            let slots = (first + 1..last).flat_map(|at| [point(at, 0, from), point(at, 1, from)]);
            let is_loop = first >= last;
            let end = point(last, usize::from(is_loop), to);
            let points = [point(first, 1, from)].into_iter().chain(slots).chain([end]);
            Route { edge, points: points.flatten().collect(), is_loop }
        });
        Self { routes: routes.collect(), cards, width: x.saturating_sub(GAP_BETWEEN / 2), height }
    }
}

impl Card<'_> {
    pub fn height(&self) -> usize {
        HEADER + self.rows.len() * ROW + 4
    }
}

impl Piece {
    /// The top that would put it level with its inputs, on average.
    fn wish(
        &self,
        graph: &Graph,
        cards: &[Card<'_>],
        before: impl Fn(NodeIndex) -> Option<usize>,
    ) -> Option<usize> {
        let card = match self {
            Self::Slot(node) => return before(*node),
            Self::Card(index) => cards.get(*index)?,
        };
        let tops = card.rows.iter().enumerate().flat_map(|(row, (node, _))| {
            let inputs = graph.items.neighbors_directed(*node, petgraph::Incoming);
            inputs.filter_map(&before).map(move |height| height.saturating_sub(middle(row)))
        });
        let (sum, count) = tops.fold((0, 0), |(sum, count), top| (sum + top, count + 1));
        usize::checked_div(sum, count)
    }

    fn width(&self, cards: &[Card<'_>]) -> usize {
        let Self::Card(index) = self else { return 0 };
        let cells = cards.get(*index).into_iter().flat_map(|card| {
            let rows = card.rows.iter().map(|(_, item)| {
                item.label().width().min(MAX_CELLS) + if item.denied { TAG_CELLS } else { 0 }
            });
            rows.chain([card.title.width().clamp(TAG_CELLS * 2, MAX_CELLS)])
        });
        cells.max().unwrap_or(0) * CELL + SIDES
    }
}

/// From a card's top to the middle of one of its rows.
fn middle(row: usize) -> usize {
    HEADER + row * ROW + ROW / 2
}

/// Tables and models have one layer each. Anything else stands right after its last input.
fn layers(cards: &[Card<'_>], edges: &[[NodeIndex; 2]]) -> HashMap<NodeIndex, usize> {
    let rows = || {
        cards
            .iter()
            .enumerate()
            .flat_map(|(index, card)| card.rows.iter().map(move |row| (row.0, index)))
    };
    let card_of: HashMap<_, _> = rows().collect();
    let first = |card: &Card<'_>| match card.kind {
        Kind::Table | Kind::RefSql => 0,
        Kind::Model => 1,
        _ => 2,
    };
    let mut layers: Vec<_> = cards.iter().map(first).collect();
    let links =
        edges.iter().filter_map(|[from, to]| Some((*card_of.get(from)?, *card_of.get(to)?)));
    let links = links.filter(|(_, to)| cards.get(*to).is_some_and(|card| card.kind > Kind::Model));
    let links = petgraph::graph::DiGraph::<(), (), usize>::from_edges(links);
    // Only views that bind have edges, and those cannot form a cycle.
    for card in petgraph::algo::toposort(&links, None).unwrap_or_default() {
        let inputs = links.neighbors_directed(card, petgraph::Incoming);
        let after = inputs.filter_map(|input| Some(layers.get(input.index())? + 1)).max();
        if let Some((own, after)) = layers.get_mut(card.index()).zip(after) {
            *own = after.max(*own);
        }
    }
    rows().filter_map(|(node, card)| Some((node, *layers.get(card)?))).collect()
}
