//! Integration tests, in one binary so that they link once.
#![cfg(test)]
mod engine;
mod engine_values;
mod functions;
mod support;
