//! The one table of a log, and its rows.

use std::path::Path;

use rusqlite::config::DbConfig;
use rusqlite::types::{FromSql, ValueRef};
use rusqlite::{Connection, OptionalExtension};

use super::encoding::{Salt, Signature};
use super::error::Error;
use super::receipt::Signed;
use super::record::Record;

/// The log's name within its folder.
pub const FILE_NAME: &str = "audit.sqlite";

const FORMAT: i64 = 1;

/// One table and no index, so that a commit usually writes one page.
const TABLE: &str = "CREATE TABLE records (seq INTEGER PRIMARY KEY, record TEXT NOT NULL, \
                     signature TEXT NOT NULL, salt TEXT, request TEXT, erased_by INTEGER)";

#[derive(PartialEq, Eq)]
pub enum Layout {
    /// A database with nothing in it yet.
    Blank,
    Log,
    /// Anything else: a view or a trigger could show one thing to us and another to an auditor.
    Foreign,
}

/// A database's layout, if its format version is known.
pub struct Found(Layout, i64);

impl Found {
    pub fn is_blank(&self) -> bool {
        self.0 == Layout::Blank
    }

    pub fn supported(self, path: &Path) -> Result<Layout, Error> {
        match self {
            Self(_, version) if version > FORMAT => {
                Err(Error::NewerFormat { path: path.into(), version })
            }
            Self(layout, _) => Ok(layout),
        }
    }
}

pub fn layout(db: &Connection) -> rusqlite::Result<Found> {
    let sql = "SELECT count(*), coalesce(sum(sql = ?), 0), (SELECT * FROM pragma_user_version()) \
               FROM sqlite_schema";
    let found: (i64, i64, i64) = db.query_row(sql, [TABLE], |row| row.try_into())?;
    let layout = match found {
        (0, 0, 0) => Layout::Blank,
        (1, 1, FORMAT) => Layout::Log,
        _ => Layout::Foreign,
    };
    Ok(Found(layout, found.2))
}

pub fn create(db: &Connection) -> rusqlite::Result<()> {
    db.execute(TABLE, [])?;
    db.pragma_update(None, "user_version", FORMAT)
}

/// Switches off whatever a file could bring with it: a planted trigger could swallow an insert.
pub fn distrust(db: &Connection) -> rusqlite::Result<()> {
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false).map(drop)
}

/// SQLite's own check of the file's pages.
pub fn pages_are_sound(db: &Connection) -> rusqlite::Result<bool> {
    db.query_row("PRAGMA quick_check(1)", [], |row| Ok(row.get_ref(0)? == ValueRef::Text(b"ok")))
}

/// A sequence number as SQLite holds it. No log reaches the limit.
pub fn sql_seq(seq: u64) -> i64 {
    i64::try_from(seq).unwrap_or(i64::MAX)
}

/// A row as found, not yet verified.
#[derive(Clone, Default)]
pub struct Row {
    pub seq: i64,
    /// Empty if any cell has the wrong type, so that such a row never parses.
    pub record: String,
    pub signature: String,
    pub salt: Option<String>,
    pub request: Option<String>,
    pub erased_by: Option<i64>,
}

impl Row {
    pub fn read(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self> {
        fn cell<T: FromSql>(row: &rusqlite::Row<'_>, index: usize) -> Option<T> {
            T::column_result(row.get_ref(index).ok()?).ok()
        }
        let seq = row.get(0)?;
        let typed = || {
            Some(Self {
                seq,
                record: cell(row, 1)?,
                signature: cell(row, 2)?,
                salt: cell(row, 3)?,
                request: cell(row, 4)?,
                erased_by: cell(row, 5)?,
            })
        };
        Ok(typed().unwrap_or_else(|| Self { seq, ..Self::default() }))
    }

    pub fn get(db: &Connection, seq: u64) -> rusqlite::Result<Option<Self>> {
        let mut query = db.prepare_cached("SELECT * FROM records WHERE seq = ?")?;
        query.query_row([sql_seq(seq)], Self::read).optional()
    }

    pub fn last(db: &Connection) -> rusqlite::Result<Option<Self>> {
        let mut query = db.prepare_cached("SELECT * FROM records ORDER BY seq DESC LIMIT 1")?;
        query.query_row([], Self::read).optional()
    }

    pub fn bytes(&self) -> usize {
        self.record.len() + self.request.as_ref().map_or(0, String::len)
    }

    /// `None` if the record is malformed, or is not the one that belongs in this row.
    pub fn parse(&self) -> Option<Record<'_>> {
        let record: Record<'_> = serde_json::from_str(&self.record).ok()?;
        (i64::try_from(record.seq) == Ok(self.seq)).then_some(record)
    }

    pub fn signed(&self, record: &Record<'_>) -> Option<Signed> {
        let signature: Signature = self.signature.parse().ok()?;
        Some(Signed { statement: record.statement(&self.record), salt: None, signature })
    }

    /// Whether the salt and text beside the chain are those that `record` has a digest of.
    pub fn holds_request_of(&self, record: &Record<'_>) -> bool {
        let digest = || {
            let salt: Salt = self.salt.as_ref()?.parse().ok()?;
            Some(salt.request_digest(self.request.as_ref()?.as_bytes()))
        };
        self.erased_by.is_none() && record.request.is_some() && digest() == record.request
    }
}
