//! The engines' dialects, and what differs between them.

use std::fmt;

use crate::project::Connection;

/// The SQL that callers and a project's definitions write, and that the engine gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dialect {
    #[default]
    DuckDb,
    Postgres,
    Trino,
}

impl Dialect {
    /// The dialect of a `data_source`, if it is one of ours.
    pub fn of(data_source: &str) -> Option<Self> {
        match data_source.to_ascii_lowercase().as_str() {
            "postgres" | "postgresql" => Some(Self::Postgres),
            "trino" => Some(Self::Trino),
            other => Connection::is_duckdb(other).then_some(Self::DuckDb),
        }
    }

    /// The schema of a table that neither the project nor the connection gives one.
    pub(super) fn default_schema(self) -> &'static str {
        match self {
            Self::DuckDb => "main",
            Self::Postgres => "public",
            Self::Trino => "default",
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::DuckDb => "DuckDB",
            Self::Postgres => "PostgreSQL",
            Self::Trino => "Trino",
        })
    }
}
