//! A compliance gateway between AI agents and a database. `ARCHITECTURE.md` is the map.

pub mod agent;
pub mod audit;
pub mod cli;
pub mod context;
pub mod cube;
pub mod engine;
pub mod gateway;
pub mod inspect;
pub mod lineage;
pub mod mcp;
pub mod policy;
pub mod project;
pub mod rules;
pub mod scaffold;
pub mod session;
pub mod sql;
pub mod suite;
pub mod unmanaged;
