//! From a connection to its engine, and to what the binder must know of it.

use super::{Engine, Limits, Source, duckdb};
use crate::project::{Connection, Name};
use crate::sql::{Catalog, Storage};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no driver for the data source `{0}`")]
pub struct NoDriver(pub Name);

impl NoDriver {
    pub const HELP: &str = "connect to `duckdb` or `local_file`";
}

/// What the connection makes of a table's name. Nothing is opened.
pub fn storage(connection: &Connection) -> Storage {
    match connection {
        Connection::DuckDb { folder } => {
            Storage { databases: duckdb::database_names(folder), ..Storage::default() }
        }
        Connection::Files { .. } => Storage { reads_files: true, ..Storage::default() },
        Connection::Other { datasource, fields } => Storage {
            databases: fields.text("catalog").map(Name::from).into_iter().collect(),
            schema: fields.text("schema").or_else(|| fields.text("trino_schema")).map(Name::from),
            ..Storage::of(datasource)
        },
    }
}

impl Engine {
    /// The engine that reads what the models of `catalog` read. Its first query opens it.
    pub fn connect(
        connection: &Connection,
        catalog: &Catalog,
        limits: Limits,
    ) -> Result<Self, NoDriver> {
        let databases = match connection {
            Connection::DuckDb { folder } => Some(folder.clone()),
            Connection::Files { .. } => None,
            Connection::Other { datasource, .. } => return Err(NoDriver(datasource.clone())),
        };
        Ok(Self::duckdb(Source { databases, files: catalog.files() }, limits))
    }
}
