//! The one table of a log, and its rows.

use std::path::Path;

use rusqlite::{Connection, Row};

use super::encoding::Signature;
use super::error::{At, Error};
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

pub fn layout(db: &Connection, path: &Path) -> Result<Layout, Error> {
    let sql = "SELECT count(*), coalesce(sum(sql = ?), 0), (SELECT * FROM pragma_user_version) \
               FROM sqlite_schema";
    let found: (i64, i64, i64) = db.query_row(sql, [TABLE], |row| row.try_into()).at(path)?;
    match found {
        (0, 0, 0) => Ok(Layout::Blank),
        (1, 1, FORMAT) => Ok(Layout::Log),
        (.., version) if version > FORMAT => Err(Error::NewerFormat { path: path.into(), version }),
        _ => Ok(Layout::Foreign),
    }
}

pub fn create(db: &Connection) -> rusqlite::Result<()> {
    db.execute(TABLE, [])?;
    db.pragma_update(None, "user_version", FORMAT)
}

/// The chained cells of a row, parsed but not verified.
pub struct Link<'a> {
    pub text: &'a str,
    pub record: Record<'a>,
    pub signature: Signature,
}

impl<'a> Link<'a> {
    /// Reads a row that begins `seq, record, signature`. `None` if a cell is malformed.
    pub fn read(row: &'a Row<'_>) -> Option<Self> {
        let text = row.get_ref(1).ok()?.as_str().ok()?;
        let signature = row.get_ref(2).ok()?.as_str().ok()?.parse().ok()?;
        let record: Record<'_> = serde_json::from_str(text).ok()?;
        (row.get(0) == Ok(sql_seq(record.seq))).then_some(Self { text, record, signature })
    }

    pub fn signed(&self) -> Signed {
        Signed {
            statement: self.record.statement(self.text),
            salt: None,
            signature: self.signature,
        }
    }
}

/// A sequence number as SQLite holds it. No log reaches the limit.
pub fn sql_seq(seq: u64) -> i64 {
    i64::try_from(seq).unwrap_or(i64::MAX)
}
