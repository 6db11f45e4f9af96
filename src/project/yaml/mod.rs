//! YAML as typed values that remember their place.
//!
//! Deserialising stops at the first fault and follows YAML 1.2. Projects are YAML 1.1 and want
//! every fault at once, so the parser's events become a small tree that readers ask questions of.

mod fields;
mod item;
mod scalar;
mod tree;

pub(crate) use fields::Fields;
pub(super) use fields::snake_case;
pub(crate) use item::Item;
pub(super) use scalar::{Resolved, decimal};
pub(crate) use tree::Document;
