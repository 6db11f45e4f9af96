//! Step 6: a reply leaves the gateway only with the receipt of its record.

use std::collections::BTreeMap;
use std::time::Instant;

use serde::Serialize;

use super::{Refusal, Status};
use crate::audit::{self, Entry, Log};
use crate::project::Name;

/// What a caller receives: one JSON object.
#[derive(Debug)]
pub struct Reply {
    status: Status,
    json: String,
}

impl Reply {
    pub fn status(&self) -> Status {
        self.status
    }

    pub fn into_json(self) -> String {
        self.json
    }

    /// Records the request, and only then lets the outcome go.
    pub(super) fn record(
        log: &Log,
        mut facts: audit::Request,
        request: &str,
        outcome: Result<Answer, Refusal>,
        deadline: Instant,
    ) -> Self {
        facts.decision = decision(&outcome);
        let (status, mut json) = match outcome {
            Ok(answer) => {
                facts.row_count = answer.row_count;
                (Status::Completed, answer.with("status", &Status::Completed).into_json())
            }
            Err(refusal) => {
                facts.code = Some(refusal.code.into());
                (refusal.status, canonical(&refusal))
            }
        };
        match log.append(Entry { facts, request, reply: json.as_bytes() }, deadline) {
            Ok(receipt) => {
                json.pop();
                json.extend([",\"receipt\":", &canonical(&receipt), "}"]);
                Self { status, json }
            }
            Err(cause) => Self::unrecorded(&cause.into()),
        }
    }

    /// The one reply without a receipt: that there can be no record.
    pub(super) fn unrecorded(refusal: &Refusal) -> Self {
        Self { status: Status::Unavailable, json: canonical(refusal) }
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
#[derive(Default)]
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

    /// The engine writes rows in canonical form, so they are never parsed or written again.
    pub(super) fn with_rows(mut self, rows: crate::engine::Rows) -> Self {
        self.row_count = Some(rows.count as u64);
        self.fields.insert("rows".into(), rows.json);
        self.with("row_count", &rows.count).with("truncated", &rows.truncated)
    }

    fn into_json(self) -> String {
        let bytes: usize = self.fields.values().map(String::len).sum();
        let mut json = String::with_capacity(bytes + Self::RECEIPT_BYTES);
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
