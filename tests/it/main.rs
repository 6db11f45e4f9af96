//! Integration tests, in one binary so that they link once.
#![cfg(test)]
mod agent;
mod audit;
mod cli;
mod demo;
mod engine;
mod engine_values;
mod functions;
mod gateway;
mod lineage;
mod mcp;
mod mcp_documents;
mod mcp_http;
mod mcp_unmanaged;
mod policy;
mod policy_test;
mod project;
mod project_rules;
mod project_service;
mod search;
mod servers;
mod shop_cases;
mod sql;
mod support;
mod withheld;
