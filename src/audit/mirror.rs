//! The JSON-lines copy of the chain, for log shippers. It leaves out the request text, which could
//! never be erased from their stores.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::error::{At, Error};
use super::record::{Record, Statement};
use super::schema::{Row, sql_seq};

const LINE_START: &[u8] = br#"{"record":"#;

pub struct Mirror {
    path: PathBuf,
    /// Where a new or rotated file takes up the chain.
    next: u64,
}

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(borrow)]
    record: &'a RawValue,
}

impl Mirror {
    pub fn new(path: PathBuf, next: u64) -> Self {
        Self { path, next }
    }

    /// Copies the records up to `head` that the file lacks, whoever wrote them. The file is opened
    /// each time, so a shipper may rotate it, and never synced, since the log can refill it.
    pub fn catch_up(&mut self, db: &Connection, log: &Path, head: &Statement) -> Result<(), Error> {
        let path = &self.path;
        let file = File::options().read(true).append(true).create(true).mode(0o600).open(path);
        let file = file.at(path)?;
        file.lock().at(path)?;
        let tail = tail(&file).at(path)?;
        let mut lines = tail.rsplit(|&byte| byte == b'\n');
        let (torn, whole) = (lines.next().unwrap_or_default(), lines.next().unwrap_or_default());
        let ours = |line: &[u8]| line.iter().zip(LINE_START).all(|(found, ours)| found == ours);
        if !ours(torn) || !ours(whole) {
            return Err(Error::NotAMirror { path: path.clone() });
        }
        if !torn.is_empty() {
            // A crash or a full disk cut a line short. It is written again in full below.
            let length = file.metadata().at(path)?.len();
            file.set_len(length.saturating_sub(torn.len() as u64)).at(path)?;
        }
        let first = match copied(whole, &head.log) {
            Some((seq, copied)) => {
                // A line is written only after its commit, so the log must have it.
                if Row::get(db, seq).at(log)?.is_none_or(|row| row.record != copied) {
                    return Err(Error::AheadOfLog { path: path.clone(), seq });
                }
                seq + 1
            }
            None => self.next,
        };

        let sql = "SELECT record, signature FROM records WHERE seq BETWEEN ? AND ? ORDER BY seq";
        let mut query = db.prepare_cached(sql).at(log)?;
        let mut rows = query.query([sql_seq(first), sql_seq(head.seq)]).at(log)?;
        let mut out = BufWriter::new(&file);
        while let Some(row) = rows.next().at(log)? {
            let (record, signature) = <(String, String)>::try_from(row).at(log)?;
            let line = format!("{{\"record\":{record},\"signature\":\"{signature}\"}}\n");
            out.write_all(line.as_bytes()).at(path)?;
        }
        out.flush().at(path)?;
        self.next = head.seq + 1;
        Ok(())
    }
}

/// The number and text of the record on a line, if it is from this `log`.
fn copied<'a>(line: &'a [u8], log: &str) -> Option<(u64, &'a str)> {
    let text = serde_json::from_slice::<Line<'_>>(line).ok()?.record.get();
    let record: Record<'_> = serde_json::from_str(text).ok()?;
    (record.log == log).then_some((record.seq, text))
}

/// The end of the file: enough to hold its last whole line, and whatever follows that.
fn tail(file: &File) -> io::Result<Vec<u8>> {
    let length = file.metadata()?.len();
    let mut size = 4096;
    loop {
        let start = length.saturating_sub(size);
        let mut tail = vec![0; (length - start) as usize];
        file.read_exact_at(&mut tail, start)?;
        if start == 0 || tail.iter().filter(|&&byte| byte == b'\n').nth(1).is_some() {
            return Ok(tail);
        }
        size *= 2;
    }
}
