//! SQL: parse, bind to a plan, print.

pub mod functions;
