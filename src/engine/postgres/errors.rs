//! Restates PostgreSQL's errors, which quote data and hidden names, in words of our own.
//!
//! The SQLSTATE decides. The text, which may be in any language, only adds a function or a type
//! that we have listed.

use fallible_iterator::FallibleIterator;
use postgres_protocol::message::backend::ErrorResponseBody;

use crate::engine::causes::{self, *};
use crate::engine::{EngineError, ErrorClass::*};
use crate::sql::Dialect;

/// Where one name starts with another, the longer comes first.
const TYPES: &str = "boolean,smallint,integer,bigint,numeric,real,double precision,money,text,\
    character varying,character,bytea,bit,uuid,jsonb,json,xml,daterange,date,interval,\
    timestamp with time zone,timestamp,time with time zone,time,inet,cidr,record,unknown";

/// An error as the server sent it.
#[derive(Default)]
pub struct Report {
    /// The server ends the connection after it.
    pub is_fatal: bool,
    code: String,
    message: String,
    /// The detail and the hint, each on a line of its own.
    more: String,
}

impl Report {
    pub fn read(body: &ErrorResponseBody) -> Self {
        let mut report = Self::default();
        let mut fields = body.fields();
        while let Ok(Some(field)) = fields.next() {
            let text = String::from_utf8_lossy(field.value_bytes());
            match field.type_() {
                b'S' | b'V' => report.is_fatal |= matches!(&*text, "FATAL" | "PANIC"),
                b'C' => report.code = text.into(),
                b'M' => report.message = text.into(),
                b'D' | b'H' => report.more.extend(["\n", &text]),
                _ => {}
            }
        }
        report
    }

    pub fn of_login(&self) -> EngineError {
        let is_passing = ["08", "53", "57"].iter().any(|class| self.code.starts_with(class));
        (if is_passing { NOT_READY } else { BAD_LOGIN }).because(self.detail())
    }

    pub fn of_query(&self) -> EngineError {
        match self.mismatch() {
            Some(message) => EngineError::new(TypeMismatch, message).with_detail(self.detail()),
            None => self.cause().because(self.detail()),
        }
    }

    fn detail(&self) -> String {
        format!("{}: {}{}", self.code, self.message, self.more)
    }

    fn cause(&self) -> Cause {
        match (self.code.get(..2).unwrap_or_default(), self.code.as_str()) {
            _ if self.is_fatal => LOST,
            ("08", _) => LOST,
            (_, "57014" | "55P03") => STOPPED,
            (_, "53200" | "53100" | "53400") => NO_MEMORY,
            ("53" | "57" | "40", _) => {
                Cause(NoConnection, "the database had to stop the query; try again")
            }
            (_, "54001") => TOO_DEEP,
            ("54", _) => Cause(InvalidQuery, "the query or a value is too large for the database"),
            (_, "25006" | "25001") => Cause(Forbidden, "the query would change the database"),
            (_, "42501") => NO_RIGHT,
            (_, "42P01" | "42703" | "3F000" | "3D000") => MISSING,
            (_, "0A000") if self.message.starts_with("cross-database") => MISSING,
            (_, "42704") if self.message.starts_with("type ") => NO_SUCH_TYPE,
            (_, "42803") if self.message.contains("GROUP BY clause or") => UNGROUPED,
            (_, "42803") if self.message.contains("ungrouped column") => UNGROUPED,
            (_, "42803") => MISPLACED_AGGREGATE,
            (_, "42P20") if self.message.starts_with("window function") => MISPLACED_WINDOW,
            (_, "42804") if self.message.ends_with("cannot be matched") => NO_COMMON_TYPE,
            (_, "42804" | "42846" | "42883" | "42725" | "42P18" | "42809") => WRONG_TYPE,
            (_, "21000") => SEVERAL_ROWS,
            (_, "22012") => DIVISION_BY_ZERO,
            (_, "22003" | "22008" | "22015" | "22001" | "2201E" | "2201F") => OUT_OF_RANGE,
            (_, "2201W" | "2201X") => BAD_LIMIT,
            (_, "22P02" | "22007" | "22018" | "22021" | "22P05" | "22032") => {
                Cause(Conversion, "a value could not be converted to the type needed")
            }
            (_, "2201B") => Cause(InvalidQuery, "a regular expression is not valid"),
            ("22", _) => BAD_ARGUMENT,
            ("42" | "0A", _) => BAD_FORM,
            _ => UNKNOWN,
        }
    }

    fn mismatch(&self) -> Option<String> {
        let message = self.message.as_str();
        let problem = match self.code.as_str() {
            "42883" => "does not take",
            "42725" => "is ambiguous for",
            // `cannot cast type integer to date`
            "42846" => {
                let (from, to) = message.strip_prefix("cannot cast type ")?.split_once(" to ")?;
                return Some(format!(
                    "{} cannot be converted to {}",
                    type_name(from),
                    type_name(to)
                ));
            }
            _ => return None,
        };
        // `function pg_catalog.upper(integer) does not exist`
        if let Some(call) = message.strip_prefix("function ") {
            let (name, arguments) = call.split_once('(')?;
            let name = name.trim_start_matches("pg_catalog.");
            let types = Vec::from_iter(split_arguments(arguments).into_iter().map(type_name));
            return Some(causes::bad_call(
                name,
                Dialect::Postgres.function(name).is_some(),
                problem,
                &types,
            ));
        }
        // `operator does not exist: integer + text`
        let (_, operation) = message.strip_prefix("operator ")?.split_once(": ")?;
        bad_operation(&operation.replace("pg_catalog.", ""), problem, type_name)
    }
}

fn type_name(text: &str) -> &'static str {
    let text = text.trim();
    if text.ends_with("[]") { "array" } else { listed_type(TYPES, text) }
}
