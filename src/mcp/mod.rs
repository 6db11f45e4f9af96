//! The Model Context Protocol.

pub mod stdio;
