//! The Model Context Protocol: tools on top of the gateway, and the transport under them.

mod managed;
mod serve;
mod stdio;
mod tools;

pub use serve::serve_stdio;
pub use tools::call;
