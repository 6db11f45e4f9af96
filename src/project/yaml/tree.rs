//! Parser events to a tree, with aliases and merge keys expanded within limits.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use serde_saphyr::granit_parser::{
    ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, Span, StrInput,
};

use super::Item;
use super::fields::snake_case;
use super::scalar::Resolved;
use crate::project::fault::Findings;
use crate::project::{Fault, Place};

const MAX_DEPTH: usize = 64;
/// How much anchors and aliases may copy in one file, counted in values.
const MAX_COPIED: usize = 500_000;
const BYTES_PER_VALUE: usize = 32;

/// One parsed file.
pub struct Document<'a> {
    file: Place,
    root: Node<'a>,
}

#[derive(Clone)]
pub(super) struct Node<'a> {
    pub line: u32,
    pub column: u32,
    pub value: Value<'a>,
}

#[derive(Clone)]
pub(super) enum Value<'a> {
    /// Unquoted, so it may be null, a truth value or a number.
    Plain(Cow<'a, str>),
    Text(Cow<'a, str>),
    List(Vec<Node<'a>>),
    Map(Vec<(Node<'a>, Node<'a>)>),
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str, file: &Place) -> Result<Self, Fault> {
        let options = serde_saphyr::granit_parser::options! { emit_comments: false };
        let mut builder = Builder {
            events: Parser::new_from_str_with_options(text, options),
            text,
            file,
            anchors: HashMap::default(),
            copied: 0,
        };
        let mut root = Node { line: 1, column: 1, value: Value::Plain("".into()) };
        while let Some(next) = builder.events.next() {
            let (event, span) = next.map_err(|error| syntax_fault(text, file, &error))?;
            let Some(node) = builder.node(event, span, 0)? else { continue };
            if root.is_null() {
                root = node;
            } else if !node.is_null() {
                let fault = Fault::new(node.place(file), "the file holds a second YAML document");
                return Err(fault.with_help("remove the `---` line above, or split the file"));
            }
        }
        Ok(Self { file: file.clone(), root })
    }

    /// The top value. What is wrong with it, or with any value inside it, goes to `findings`.
    pub fn root<'d>(&'d self, findings: &'d Findings) -> Item<'d> {
        Item { node: &self.root, key: "", file: &self.file, findings, code: None }
    }
}

impl Node<'_> {
    pub fn place(&self, file: &Place) -> Place {
        Place { file: file.file.clone(), line: self.line, column: self.column }
    }

    pub fn scalar(&self) -> Option<&str> {
        match &self.value {
            Value::Plain(text) | Value::Text(text) => Some(text),
            Value::List(_) | Value::Map(_) => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.value, Value::Plain(text) if Resolved::is_null(text))
    }

    /// The size in values, and the depth.
    fn measure(&self) -> (usize, usize) {
        let add = |(size, depth): (usize, usize), child: &Self| {
            let (child_size, child_depth) = child.measure();
            (size + child_size, depth.max(child_depth + 1))
        };
        match &self.value {
            Value::Plain(text) | Value::Text(text) => (1 + text.len() / BYTES_PER_VALUE, 0),
            Value::List(items) => items.iter().fold((1, 0), add),
            Value::Map(entries) => {
                entries.iter().flat_map(|(key, value)| [key, value]).fold((1, 0), add)
            }
        }
    }
}

struct Builder<'a, 'f> {
    events: Parser<'a, StrInput<'a>>,
    text: &'a str,
    file: &'f Place,
    anchors: HashMap<usize, Node<'a>>,
    copied: usize,
}

impl<'a> Builder<'a, '_> {
    /// The next child of the open collection, or `None` at its end.
    fn child(&mut self, depth: usize) -> Result<Option<Node<'a>>, Fault> {
        match self.events.next() {
            Some(Ok((event, span))) => self.node(event, span, depth + 1),
            Some(Err(error)) => Err(syntax_fault(self.text, self.file, &error)),
            None => Ok(None),
        }
    }

    fn node(
        &mut self,
        event: Event<'a>,
        span: Span,
        depth: usize,
    ) -> Result<Option<Node<'a>>, Fault> {
        let start = span.start;
        self.check_limits(start, depth)?;
        let (value, anchor) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let typed = match tag {
                    Some(tag) => tag.is_yaml_core_schema() && !tag.is_yaml_core_schema_tag("str"),
                    None => matches!(style, ScalarStyle::Plain { .. }),
                };
                (if typed { Value::Plain(value) } else { Value::Text(value) }, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => {
                let mut items = Vec::new();
                while let Some(item) = self.child(depth)? {
                    items.push(item);
                }
                (Value::List(items), anchor_id)
            }
            Event::MappingStart { anchor_id, .. } => (self.map(depth)?, anchor_id),
            Event::Alias { anchor_id, .. } => {
                let Some(anchored) = self.anchors.get(&anchor_id) else {
                    return Err(Fault::new(
                        place(self.file, start),
                        "the alias is inside its own anchor",
                    ));
                };
                let (size, height) = anchored.measure();
                self.copied += size;
                self.check_limits(start, depth + height)?;
                return Ok(Some(anchored.clone()));
            }
            _ => return Ok(None),
        };
        let small = |number| u32::try_from(number).unwrap_or(u32::MAX);
        let node = Node { line: small(start.line()), column: small(start.col() + 1), value };
        if anchor != 0 {
            self.copied += node.measure().0;
            self.check_limits(start, depth)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(Some(node))
    }

    fn map(&mut self, depth: usize) -> Result<Value<'a>, Fault> {
        let (mut entries, mut merged) = (Vec::new(), Vec::new());
        while let Some(key) = self.child(depth)? {
            let Some(value) = self.child(depth)? else { break };
            match (&key.value, value) {
                (Value::Plain(name), Node { value: Value::List(maps), .. }) if name == "<<" => {
                    merged.extend(maps)
                }
                (Value::Plain(name), map) if name == "<<" => merged.push(map),
                (_, value) => entries.push((key, value)),
            }
        }
        if merged.is_empty() {
            return Ok(Value::Map(entries));
        }
        let name = |key: &Node| snake_case(key.scalar().unwrap_or_default()).into_owned();
        let mut taken: HashSet<String> = entries.iter().map(|(key, _)| name(key)).collect();
        for map in merged {
            let Value::Map(inherited) = map.value else {
                return Err(Fault::new(map.place(self.file), "`<<` can only merge a map"));
            };
            let first_new = entries.len();
            entries.extend(inherited.into_iter().filter(|(key, _)| !taken.contains(&name(key))));
            taken.extend(entries.iter().skip(first_new).map(|(key, _)| name(key)));
        }
        Ok(Value::Map(entries))
    }

    fn check_limits(&self, at: Marker, depth: usize) -> Result<(), Fault> {
        let message = if depth > MAX_DEPTH {
            too_deep()
        } else if self.copied > MAX_COPIED {
            format!("anchors and aliases copy more than the limit of {MAX_COPIED} values")
        } else {
            return Ok(());
        };
        Err(Fault::new(place(self.file, at), message))
    }
}

fn place(file: &Place, marker: Marker) -> Place {
    file.at(marker.line(), marker.col() + 1)
}

fn too_deep() -> String {
    format!("the YAML is nested deeper than the limit of {MAX_DEPTH} levels")
}

fn syntax_fault(text: &str, file: &Place, error: &ScanError) -> Fault {
    let place = place(file, *error.marker());
    let fault = match error.kind() {
        // The parser's own words quote the character, which may be part of a password.
        ErrorKind::UnexpectedCharacter { .. } => {
            Fault::new(place, "invalid YAML: a value cannot start with this character")
                .with_help("put the value in quotes")
        }
        ErrorKind::RecursionLimitExceeded => Fault::new(place, too_deep()),
        _ => Fault::new(place, format!("invalid YAML: {}", error.info())),
    };
    // What is pasted from a web page or a chat trips the parser on that line or on the next.
    let mut nearby = (1..).zip(text.lines()).skip(error.marker().line().saturating_sub(2)).take(2);
    let pasted = nearby.find_map(|(number, line): (usize, &str)| match line {
        _ if line.starts_with("```") => Some(format!("remove the Markdown fence on line {number}")),
        _ if line.contains('\u{a0}') => {
            Some(format!("line {number} has a no-break space; use a plain one"))
        }
        _ => None,
    });
    Fault { help: pasted.or(fault.help), ..fault }
}
