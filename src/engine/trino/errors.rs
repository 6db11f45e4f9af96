//! Restates Trino's errors, which quote data, SQL and hidden names, in words of our own.
//!
//! The error's name decides. Its text only adds a function or a type that we have listed.

use serde::Deserialize;

use crate::engine::causes::{self, *};
use crate::engine::{EngineError, ErrorClass::*};
use crate::sql::Dialect;

/// Where one name starts with another, the longer comes first.
const TYPES: &str = "boolean,tinyint,smallint,integer,bigint,decimal,real,double,varchar,char,\
    varbinary,uuid,json,date,interval,timestamp,time,ipaddress,array,map,row,unknown";

/// An error as the server sent it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Report {
    error_name: String,
    error_type: String,
    message: Option<String>,
}

impl Report {
    pub fn translate(&self) -> EngineError {
        let message = self.message.as_deref().unwrap_or_default();
        // The place is one in SQL that the caller has never seen.
        let place = message.split_once(": ").filter(|(place, _)| place.starts_with("line "));
        let message = place.map_or(message, |(_, message)| message);
        let detail = format!("{}: {message}", self.error_name);
        match self.mismatch(message) {
            Some(ours) => EngineError::new(TypeMismatch, ours).with_detail(detail),
            None => self.cause(message).because(detail),
        }
    }

    fn cause(&self, message: &str) -> Cause {
        match self.error_name.as_str() {
            "EXCEEDED_TIME_LIMIT"
            | "EXCEEDED_CPU_LIMIT"
            | "EXCEEDED_SCAN_LIMIT"
            | "USER_CANCELED"
            | "ADMINISTRATIVELY_KILLED"
            | "ADMINISTRATIVELY_PREEMPTED"
            | "ABANDONED_QUERY" => STOPPED,
            "SERVER_STARTING_UP"
            | "SERVER_SHUTTING_DOWN"
            | "NO_NODES_AVAILABLE"
            | "QUERY_QUEUE_FULL"
            | "GENERIC_INSUFFICIENT_RESOURCES" => NOT_READY,
            "REMOTE_HOST_GONE"
            | "REMOTE_TASK_ERROR"
            | "REMOTE_TASK_MISMATCH"
            | "TOO_MANY_REQUESTS_FAILED"
            | "PAGE_TRANSPORT_TIMEOUT"
            | "PAGE_TRANSPORT_ERROR" => LOST,
            "PERMISSION_DENIED" => NO_RIGHT,
            "CATALOG_NOT_FOUND"
            | "SCHEMA_NOT_FOUND"
            | "TABLE_NOT_FOUND"
            | "COLUMN_NOT_FOUND"
            | "NOT_FOUND"
            | "MISSING_SCHEMA_NAME" => MISSING,
            "TYPE_NOT_FOUND" => NO_SUCH_TYPE,
            "TYPE_MISMATCH" if message.starts_with("Unknown type") => NO_SUCH_TYPE,
            "TYPE_MISMATCH" if message.contains("same type") => NO_COMMON_TYPE,
            "TYPE_MISMATCH" if message.contains("incompatible types") => NO_COMMON_TYPE,
            "TYPE_MISMATCH" | "OPERATOR_NOT_FOUND" | "AMBIGUOUS_FUNCTION_CALL" => WRONG_TYPE,
            "FUNCTION_NOT_FOUND" => {
                Cause(InvalidQuery, "the database lacks a function that the query calls")
            }
            "EXPRESSION_NOT_AGGREGATE" | "MISSING_GROUP_BY" => UNGROUPED,
            "NESTED_AGGREGATION" => MISPLACED_AGGREGATE,
            "EXPRESSION_NOT_SCALAR" => Cause(
                Grouping,
                "an aggregate or a window function is in a clause that takes none; use `HAVING` or a subquery",
            ),
            "NESTED_WINDOW" => MISPLACED_WINDOW,
            "SUBQUERY_MULTIPLE_ROWS" => SEVERAL_ROWS,
            "DIVISION_BY_ZERO" => DIVISION_BY_ZERO,
            "NUMERIC_VALUE_OUT_OF_RANGE" => OUT_OF_RANGE,
            "INVALID_CAST_ARGUMENT" | "INVALID_LITERAL" => BAD_CAST,
            "INVALID_FUNCTION_ARGUMENT" => BAD_ARGUMENT,
            "NOT_SUPPORTED" if message.contains("correlated subquery") => {
                Cause(InvalidQuery, "the database cannot run this correlated subquery; use a join")
            }
            _ if self.error_type == "INSUFFICIENT_RESOURCES" => NO_MEMORY,
            _ if self.error_type == "USER_ERROR" => BAD_FORM,
            _ => UNKNOWN,
        }
    }

    fn mismatch(&self, message: &str) -> Option<String> {
        match self.error_name.as_str() {
            // `Unexpected parameters (integer) for function upper. Expected: …`
            "FUNCTION_NOT_FOUND" => {
                let arguments = message.strip_prefix("Unexpected parameters (")?;
                let (name, _) = arguments.split_once(") for function ")?.1.split_once(". ")?;
                let types = Vec::from_iter(split_arguments(arguments).into_iter().map(type_name));
                Some(causes::bad_call(
                    name,
                    Dialect::Trino.function(name).is_some(),
                    "does not take",
                    &types,
                ))
            }
            // `Cannot cast integer to date`
            "TYPE_MISMATCH" if message.starts_with("Cannot cast ") => {
                let (from, to) = message.strip_prefix("Cannot cast ")?.split_once(" to ")?;
                Some(format!("{} cannot be converted to {}", type_name(from), type_name(to)))
            }
            // `Cannot apply operator: integer + varchar(1)`
            "TYPE_MISMATCH" => bad_operation(
                message.strip_prefix("Cannot apply operator: ")?,
                "does not take",
                type_name,
            ),
            _ => None,
        }
    }
}

fn type_name(text: &str) -> &'static str {
    listed_type(TYPES, text.trim())
}
