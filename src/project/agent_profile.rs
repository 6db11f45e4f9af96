//! An agent profile's `capabilities.yml`: what a service offers. Policies grant or withhold each
//! capability by its id.

use std::fs;
use std::path::Path;

use serde::Serialize;

use super::fault::Findings;
use super::yaml::{Document, Item};
use super::{Faults, Fingerprint, Name, Place, read_text};

const INVALID: &str = "invalid_capabilities";
const VERSION: &str = "wren-agent-capabilities/1";
const WORKER: Name = Name::new_static("data_worker");
const CONTEXT_PAGE_BYTES: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AgentProfile {
    /// The capability of a call that names none.
    pub first: Capability,
    pub others: Vec<Capability>,
    /// The component that policies know the worker as.
    pub worker: Name,
    /// `context_budget_bytes`.
    pub context_page_bytes: usize,
}

/// Its JSON form is what callers are told.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Capability {
    pub id: Name,
    pub description: String,
    pub rules: bool,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub limits: Vec<String>,
    /// Whether it includes running SQL.
    #[serde(skip)]
    pub sql: bool,
}

impl Default for AgentProfile {
    fn default() -> Self {
        let first = Capability {
            id: Name::new_static("query"),
            description: "Answers read-only requests about the project's data.".into(),
            rules: true,
            inputs: vec!["request".into()],
            outputs: vec!["table".into()],
            limits: Vec::new(),
            sql: true,
        };
        Self { first, others: Vec::new(), worker: WORKER, context_page_bytes: CONTEXT_PAGE_BYTES }
    }
}

impl AgentProfile {
    pub fn load(folder: &Path) -> Result<(Self, Fingerprint), Faults> {
        let path = folder.join("capabilities.yml");
        let (text, file) = read_text(&path).map_err(|fault| fault.with_code(INVALID))?;
        let document = Document::parse(&text, &Place::file(&path))
            .map_err(|fault| fault.with_code(INVALID))?;
        Ok((Findings::gather(|findings| Self::read(document.root(findings), folder))?, file))
    }

    pub fn version(&self) -> &'static str {
        VERSION
    }

    pub fn capabilities(&self) -> impl Iterator<Item = &Capability> {
        [&self.first].into_iter().chain(&self.others)
    }

    fn read(root: Item, folder: &Path) -> Option<Self> {
        let mut fields = root.coded(INVALID).fields()?;
        fields.get("version").and_then(|item| item.choice(&[(VERSION, ())]));
        let entry = fields.get("entry").and_then(Item::text);
        let page = fields.get("context_budget_bytes").and_then(|item| item.integer(512..=8192_u32));
        let mut all: Vec<Capability> = Vec::new();
        for item in fields.require("capabilities").into_iter().flat_map(Item::at_least_one) {
            match capability(item) {
                Some(next) if all.iter().any(|known| known.id == next.id) => {
                    item.fault(format!("the capability `{}` is given twice", next.id));
                }
                next => all.extend(next),
            }
        }
        fields.refuse_others();
        let mut all = all.into_iter();
        Some(Self {
            first: all.next()?,
            others: all.collect(),
            worker: entry.and_then(|entry| delegate_of(entry, folder)).unwrap_or(WORKER),
            context_page_bytes: page.map_or(CONTEXT_PAGE_BYTES, |bytes| bytes as usize),
        })
    }
}

fn capability(item: Item) -> Option<Capability> {
    let mut fields = item.fields()?;
    let id = fields.require("id").and_then(|item| {
        // Cedar is asked in lower case, so two ids must not differ in case alone.
        item.name().and_then(|id| match id.chars().any(char::is_uppercase) {
            true => item.must_be("in lower case"),
            false => Some(id),
        })
    });
    let description = fields.get("description").and_then(Item::text).unwrap_or_default().into();
    let [inputs, outputs, limits] = ["inputs", "outputs", "limits"]
        .map(|key| fields.list(key).filter_map(Item::text).map(String::from).collect());
    let (rules, sql) = (fields.flag("rules"), fields.flag("sql"));
    fields.refuse_others();
    Some(Capability { id: id?, description, rules, inputs, outputs, limits, sql })
}

/// The profile's one component besides its entry.
fn delegate_of(entry: &str, folder: &Path) -> Option<Name> {
    let components = fs::read_dir(folder.join("components")).ok()?.flatten();
    let mut others = components.filter(|it| it.path().is_dir() && it.file_name() != entry);
    let only = others.next().filter(|_| others.next().is_none())?;
    Some(only.file_name().to_str()?.into())
}
