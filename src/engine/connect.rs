//! From a connection to its engine, and to what the binder must know of it.

use super::{Engine, Limits, Source, duckdb};
use crate::project::{Connection, Name};
use crate::sql::{Catalog, Storage};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no driver for the data source `{0}`")]
pub struct NoDriver(pub Name);

impl NoDriver {
    pub const HELP: &str = "connect to `duckdb`, `local_file`, `postgres` or `trino`";
}

/// What the connection makes of a table's name. Nothing is opened.
pub fn storage(connection: &Connection) -> Storage {
    match connection {
        Connection::DuckDb { folder } => {
            Storage { databases: duckdb::database_names(folder), ..Storage::default() }
        }
        Connection::Files { .. } => Storage { reads_files: true, ..Storage::default() },
        Connection::Postgres(server) => Storage {
            databases: vec![Name::new(&server.database)],
            schema: server.schema.as_ref().map(Name::new),
            ..Storage::of(connection.datasource())
        },
        Connection::Trino(server) => Storage {
            databases: vec![Name::new(&server.catalog)],
            schema: server.schema.as_ref().map(Name::new),
            ..Storage::of(connection.datasource())
        },
        Connection::Other { datasource } => Storage::of(datasource),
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
            Connection::Postgres(server) => return Ok(Self::postgres(*server.clone(), limits)),
            Connection::Trino(server) => return Ok(Self::trino(*server.clone(), limits)),
            Connection::Other { datasource } => return Err(NoDriver(datasource.clone())),
        };
        Ok(Self::duckdb(Source { databases, files: catalog.files() }, limits))
    }
}
