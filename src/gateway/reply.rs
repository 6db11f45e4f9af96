//! Step 6: a reply leaves the gateway only with the receipt of its record.

use std::collections::BTreeMap;
use std::time::Instant;

use serde::Serialize;

use super::{Refusal, Shape, Status};
use crate::audit::{self, Entry, Log, Receipt};
use crate::project::Name;

/// What a caller receives: one JSON object.
#[derive(Debug)]
pub struct Reply {
    refusal: Option<Refusal>,
    shape: Shape,
    /// Without the receipt.
    json: String,
    /// Only the refusal which says that there can be no record lacks one.
    receipt: Option<Receipt>,
}

impl Reply {
    pub fn status(&self) -> Status {
        self.refusal.as_ref().map_or(Status::Completed, |refusal| refusal.status)
    }

    pub fn refusal(&self) -> Option<&Refusal> {
        self.refusal.as_ref()
    }

    /// MCP's `isError`.
    pub fn is_error(&self) -> bool {
        self.refusal.as_ref().is_some_and(|refusal| self.shape.flags(refusal))
    }

    /// For a reader that has no use for the receipt.
    pub fn without_receipt(&self) -> &str {
        &self.json
    }

    pub fn into_json(self) -> String {
        let Self { mut json, receipt, .. } = self;
        if let Some(receipt) = receipt {
            json.pop();
            json.extend([",\"receipt\":", &canonical(&receipt), "}"]);
        }
        json
    }

    /// Records the request, and only then lets the outcome go.
    pub(super) fn record(
        log: &Log,
        mut facts: audit::Request,
        request: &str,
        outcome: Result<Answer, Refusal>,
        shape: Shape,
        deadline: Instant,
    ) -> Self {
        facts.decision = decision(&outcome);
        let reply = match outcome {
            Ok(mut answer) => {
                facts.row_count = answer.row_count;
                if shape == Shape::Plain {
                    answer
                        .fields
                        .entry("status".into())
                        .or_insert_with(|| canonical(&Status::Completed));
                }
                Self { refusal: None, shape, json: answer.into_json(), receipt: None }
            }
            Err(refusal) => {
                facts.code = Some(refusal.code.into());
                Self::refusing(refusal, shape)
            }
        };
        match log.append(Entry { facts, request, reply: reply.json.as_bytes() }, deadline) {
            Ok(receipt) => Self { receipt: Some(receipt), ..reply },
            Err(cause) => Self::refusing(cause.into(), shape),
        }
    }

    fn refusing(refusal: Refusal, shape: Shape) -> Self {
        Self { json: shape.word(&refusal), refusal: Some(refusal), shape, receipt: None }
    }
}

fn decision(outcome: &Result<Answer, Refusal>) -> audit::Decision {
    let refusal = outcome.as_ref().err();
    if refusal.is_some_and(|refusal| refusal.code == Refusal::CANCELLED) {
        return audit::Decision::Cancelled;
    }
    match refusal.map_or(Status::Completed, |refusal| refusal.status) {
        Status::Completed => audit::Decision::Completed,
        Status::Rejected => audit::Decision::Rejected,
        Status::Denied => audit::Decision::Denied,
        Status::Failed => audit::Decision::Failed,
        Status::Unavailable => audit::Decision::Unavailable,
    }
}

/// The fields of a completed reply. Nothing can be read back from it, so the rows in it reach a
/// caller only through a [`Reply`].
#[derive(Clone, Default)]
pub struct Answer {
    /// Values in canonical JSON. The keys are plain ASCII, so this is their canonical order.
    fields: BTreeMap<Name, String>,
    row_count: Option<u64>,
}

impl Answer {
    /// Room for the receipt, so that adding it does not move the rows.
    const RECEIPT_BYTES: usize = 1024;

    #[must_use]
    pub fn with(mut self, key: &str, value: &impl Serialize) -> Self {
        self.fields.insert(key.into(), canonical(value));
        self
    }

    /// A copy with none but these fields.
    #[must_use]
    pub fn only(&self, keys: &[&str]) -> Self {
        let kept = self.fields.iter().filter(|(key, _)| keys.contains(&key.as_str()));
        let fields = kept.map(|(key, value)| (key.clone(), value.clone())).collect();
        Self { fields, row_count: self.row_count }
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        self.fields.values().map(String::len).sum()
    }

    pub(super) fn with_part(mut self, key: &'static str, part: Self) -> Self {
        self.row_count = part.row_count;
        self.fields.insert(key.into(), part.into_json());
        self
    }

    /// The engine writes rows in canonical form, so they are never parsed or written again.
    pub(super) fn with_rows(mut self, rows: crate::engine::Rows) -> Self {
        self.row_count = Some(rows.count as u64);
        self.fields.insert("rows".into(), rows.json);
        self.with("row_count", &rows.count).with("truncated", &rows.truncated)
    }

    fn into_json(self) -> String {
        let mut json = String::with_capacity(self.bytes() + Self::RECEIPT_BYTES);
        for (key, value) in &self.fields {
            json.extend([if json.is_empty() { "{\"" } else { ",\"" }, key, "\":", value]);
        }
        json + "}"
    }
}

/// RFC 8785 text. Only a float that is not finite has none, and JSON writes that as `null`.
pub(super) fn canonical(value: &impl Serialize) -> String {
    serde_json_canonicalizer::to_string(value).unwrap_or_else(|_| "null".into())
}
