//! Integration tests, in one binary so that they link once.
#![cfg(test)]
mod audit;
mod engine;
mod engine_values;
mod functions;
mod project;
mod project_rules;
mod project_service;
mod support;
