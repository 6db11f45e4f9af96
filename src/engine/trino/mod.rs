//! Trino, through its client protocol: a statement is posted, and its result fetched page by page.

mod catalogue;
mod client;
mod errors;
mod statement;
mod values;

pub(super) use statement::Coordinator;
