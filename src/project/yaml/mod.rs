//! YAML as typed values that remember their place.
//!
//! Deserialising stops at the first fault and follows YAML 1.2. Projects are YAML 1.1 and want
//! every fault at once, so the parser's events become a small tree that readers ask questions of.

mod fields;
mod item;
mod scalar;
mod tree;

pub(super) use fields::{Fields, snake_case};
pub(super) use item::Item;
pub(super) use scalar::{Resolved, decimal};
pub(super) use tree::Document;
