//! The operator's two changes to a log: a new key, and erasure. Both are records in the chain, and
//! both work beside running servers.

use std::path::Path;

use super::error::{At, Error};
use super::event::{Erasure, kind};
use super::keys::PublicKey;
use super::reader::Reader;
use super::record::Draft;
use super::schema::{Row, sql_seq};
use super::store::{RETRY_PAUSE, Store, patiently, tampered};

/// Bounds the size of an erasure record, and the time for which servers wait on it.
const ERASED_PER_RECORD: usize = 1000;

/// An existing log, opened with its signing key.
pub struct Upkeep(Store);

impl Upkeep {
    pub fn open(log: &Path, home: &Path) -> Result<Self, Error> {
        // A mistyped path must not begin a new log.
        Reader::open(log)?;
        Store::open(log, home, None).map(Self)
    }

    /// Makes a new signing key and signs it in. Running servers take it up at their next record.
    pub fn rotate_key(mut self) -> Result<PublicKey, Error> {
        patiently(|| self.0.begin())?;
        let key = self.0.push_new_key()?.public.clone();
        self.0.commit()?;
        Ok(key)
    }

    /// Removes the request text and salt of these records, which must be in rising order, and gives
    /// the number that still had any. If it is interrupted, running it again finishes the job.
    pub fn erase(mut self, records: &[u64], reason: &str) -> Result<u64, Error> {
        let mut erased = 0;
        for records in records.chunks(ERASED_PER_RECORD) {
            patiently(|| self.0.begin())?;
            erased += self.blank(records, reason)?;
            self.0.commit()?;
            std::thread::sleep(RETRY_PAUSE * 2);
        }
        self.scrub().map_err(|cause| Error::NotScrubbed(cause.to_string()))?;
        Ok(erased)
    }

    fn blank(&mut self, records: &[u64], reason: &str) -> Result<u64, Error> {
        let (Store { db, path, .. }, by) = (&self.0, self.0.next_seq());
        let sql = "UPDATE records SET salt = NULL, request = NULL, erased_by = ? WHERE seq = ?";
        let mut ranges: Vec<(u64, u64)> = Vec::new();
        for &seq in records {
            let row = Row::get(db, seq).at(path)?.filter(|row| row.request.is_some());
            let Some(row) = row else { continue };
            // Erasing a forged text would destroy the evidence, and make the log verify again.
            if !row.parse().is_some_and(|record| row.holds_request_of(&record)) {
                return Err(tampered(path, format!("the request of record {seq} was changed")));
            }
            db.prepare_cached(sql)
                .and_then(|mut it| it.execute([by, seq].map(sql_seq)))
                .at(path)?;
            match ranges.last_mut() {
                Some((_, last)) if *last + 1 == seq => *last = seq,
                _ => ranges.push((seq, seq)),
            }
        }
        let count = ranges.iter().map(|(first, last)| last - first + 1).sum();
        if count > 0 {
            let erasure = Erasure { records: ranges, reason: reason.into() };
            self.0.push(&[&Draft::event(kind::ERASURE, &erasure)?])?;
        }
        Ok(count)
    }

    /// `secure_delete` misses the copies that SQLite leaves when it moves rows between pages, so
    /// the file is rebuilt. Old pages also linger in the write-ahead file until that is emptied.
    fn scrub(&self) -> Result<(), Error> {
        let Store { db, path, .. } = &self.0;
        patiently(|| db.execute_batch("VACUUM").at(path))?;
        patiently(|| {
            let busy = db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
            if busy.at(path)? { Err(Error::Locked { path: path.clone() }) } else { Ok(()) }
        })
    }
}
