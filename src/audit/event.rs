//! What a record says happened. These types are the `data` of `audit/FORMAT.md`: a field may be
//! added, but never renamed, removed or given another meaning.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::encoding::{Bytes, Signature};

/// One request, ready to be recorded.
#[derive(Clone, Debug)]
pub struct Entry<'a> {
    /// Stays in the chain for ever, so it must hold none of the caller's free text.
    pub facts: Request,
    /// Canonical JSON. Stored beside the chain, where it can be erased.
    pub request: &'a str,
    /// Canonical JSON without `receipt`. Only its digest is stored.
    pub reply: &'a [u8],
}

/// Column names by model.
pub type Columns = BTreeMap<String, BTreeSet<String>>;

/// Who asked, what was decided, and why.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    pub caller: Caller,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// Shared by the record of a question and those of the worker's steps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    pub tool: String,
    pub decision: Decision,
    /// Why the request did not complete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// The ids of the policies that decided.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub policies: Vec<String>,
    /// Verdicts by rule id.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub rules: BTreeMap<String, Verdict>,
    /// What the statement reads, or would have read had it run.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub columns_read: Columns,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub columns_denied: Columns,
    /// Whether a rule's fix ran in place of the caller's statement.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub rewritten: bool,
    /// Rows delivered; `None` where nothing ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row_count: Option<u64>,
    /// The digest of the loaded project and policy, as in [`Event::Loaded`].
    pub version: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub model_calls: Vec<ModelCall>,
}

impl Request {
    /// Whether the statement ran and its result was released. A dry run completes without that.
    pub fn delivered(&self) -> bool {
        self.decision == Decision::Completed && self.row_count.is_some()
    }

    /// The rules that the statement, as the caller wrote it, did not keep or set aside.
    pub fn rules_broken(&self) -> impl Iterator<Item = &str> {
        let kept = |verdict| matches!(verdict, Verdict::Satisfied | Verdict::NotApplicable);
        self.rules.iter().filter(move |(_, verdict)| !kept(**verdict)).map(|(id, _)| id.as_str())
    }

    /// The models that it read or was denied, each with those columns.
    pub fn touched(&self) -> impl Iterator<Item = <&Columns as IntoIterator>::Item> {
        self.columns_read.iter().chain(&self.columns_denied)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Caller {
    pub id: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    /// Its own, which stands in place of the one in [`Event::Loaded`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preset: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    /// Canonical JSON rounds numbers to doubles, so give a longer one as a string.
    pub properties: BTreeMap<String, serde_json::Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Completed,
    Rejected,
    Denied,
    #[default]
    Failed,
    Unavailable,
    Cancelled,
}

impl Decision {
    pub const ALL: [Self; 6] = [
        Self::Completed,
        Self::Rejected,
        Self::Denied,
        Self::Failed,
        Self::Unavailable,
        Self::Cancelled,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Rejected => "rejected",
            Self::Denied => "denied",
            Self::Failed => "failed",
            Self::Unavailable => "unavailable",
            Self::Cancelled => "cancelled",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Satisfied,
    Violated,
    /// Could not be proved, which counts as broken.
    Undetermined,
    NotApplicable,
    /// Set aside by the caller, as the rule allows.
    Overridden,
    /// Broken as written, and kept by running the rule's fix.
    Applied,
}

/// One call to a language model, made to serve a request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelCall {
    pub model: String,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Why there was no usable reply, such as `http_429`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

/// Something that happened to the service.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Event {
    /// `service` is `mcp` or `agent`; `software` is the program's name and version.
    Started { service: String, software: String },
    /// A version of the project and policy came into force. `sources` holds digests of its parts,
    /// by name.
    Loaded { version: String, preset: String, sources: BTreeMap<String, String> },
    /// Files differ from the loaded `version`.
    SourcesChanged { version: String, files: Vec<String> },
}

impl Event {
    pub fn started(service: &str) -> Self {
        let software = concat!("wren ", env!("CARGO_PKG_VERSION")).into();
        Self::Started { service: service.into(), software }
    }

    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Started { .. } => kind::STARTED,
            Self::Loaded { .. } => kind::LOADED,
            Self::SourcesChanged { .. } => kind::SOURCES_CHANGED,
        }
    }
}

/// Introduces the key that signs this record and those after it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeyChange {
    pub public_key: Bytes<32>,
    /// The outgoing key's signature. Only the first record has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endorsement: Option<Signature>,
}

/// Says that the request text and salt of earlier records were removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Erasure {
    /// Inclusive ranges of sequence numbers, in rising order.
    pub records: Vec<(u64, u64)>,
    pub reason: String,
}

/// The values of a record's `kind`.
pub mod kind {
    pub const REQUEST: &str = "request";
    pub const STARTED: &str = "started";
    pub const LOADED: &str = "loaded";
    pub const SOURCES_CHANGED: &str = "sources_changed";
    pub const KEY: &str = "key";
    pub const ERASURE: &str = "erasure";

    pub const ALL: [&str; 6] = [REQUEST, STARTED, LOADED, SOURCES_CHANGED, KEY, ERASURE];
}
