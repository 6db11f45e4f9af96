//! The short pipeline of `wren query` and of a server with no service file: parse, bind, refuse
//! denied columns, print and run. It has no policy, no rule proofs and no audit log.
//!
//! Nothing that a managed service is built from imports this folder, and a test keeps it so.

mod config;
mod connect;
mod error;
mod pipeline;
mod secrets;

pub use connect::ConnectionSource;
pub use error::{Code, Phase, QueryError};
pub use pipeline::{Options, Pipeline, Planned};
