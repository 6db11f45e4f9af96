//! The walk along the chain. One thread at a time reads a batch, and any core then checks it.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use rayon::iter::{ParallelBridge, ParallelIterator};

use super::{Check, LogSummary, Problem};
use crate::audit::encoding::Hash;
use crate::audit::error::Error;
use crate::audit::event::{Erasure, KeyChange, kind};
use crate::audit::keys::PublicKey;
use crate::audit::reader::Reader;
use crate::audit::record::{Handover, Record, Statement};
use crate::audit::schema::{self, Layout, Row, sql_seq};

pub struct Chain {
    pub summary: LogSummary,
    /// The first fault.
    pub problem: Option<Problem>,
    /// The log's keys, if a trusted one is among them. Each handover bears both keys' signatures,
    /// so trust passes both ways.
    pub vouched_keys: Vec<PublicKey>,
    reader: Reader,
}

pub fn walk(path: &Path, check: Check<'_>) -> Result<Chain, Error> {
    let reader = Mutex::new(Reader::open_any(path)?);
    let mut tally = match tally(&reader, check) {
        Ok(tally) => tally,
        Err(stop) => Tally { stop: Some(stop), ..Tally::default() },
    };
    let reader = reader.into_inner();
    let mut problem = match tally.stop.take() {
        Some(Stop::Unable(error)) => return Err(error),
        Some(Stop::Bad(problem)) => Some(problem),
        None => None,
    };
    // Batches past a fault may have been checked too, but nothing in them is vouched for.
    let first_bad = problem.as_ref().and_then(|problem| problem.record).unwrap_or(u64::MAX);
    tally.keys.retain(|(seq, _)| *seq < first_bad);
    tally.keys.sort_by_key(|(seq, _)| *seq);
    let mut keys: Vec<_> = tally.keys.into_iter().map(|(_, key)| key).collect();
    let ids: Vec<String> = keys.iter().map(|key| key.id().into()).collect();
    if !keys.iter().any(|key| check.keys.contains(key)) {
        keys.clear();
        problem = problem.or_else(|| {
            let reason = format!(
                "record 1 is signed by key {}, which you do not trust: either the log is forged, or \
                 it is not the log of the key you have",
                ids.first()?
            );
            Some(Problem { record: Some(1), reason })
        });
    }
    let summary = LogSummary {
        path: reader.path().display().to_string(),
        id: tally.first.as_ref().map(|first| first.log.clone()),
        records: match &problem {
            None => tally.last.as_ref().map_or(0, |last| last.seq),
            Some(_) if keys.is_empty() => 0,
            Some(problem) => problem.record.map_or(0, |seq| seq - 1),
        },
        erased: tally.erased,
        first_time: tally.first.map(|first| first.time),
        last_time: tally.last.filter(|_| problem.is_none()).map(|last| last.time),
        keys: ids,
    };
    Ok(Chain { summary, problem, vouched_keys: keys, reader })
}

impl Chain {
    /// How this sound chain differs from a genuine statement that was kept elsewhere.
    pub fn contradiction(&self, name: &str, kept: &Statement) -> Result<Option<Problem>, Error> {
        let (seq, end) = (kept.seq, self.summary.records);
        if self.summary.id.as_ref() != Some(&kept.log) {
            let reason = format!("`{name}` is from another log: this one may have replaced it");
            return Ok(Some(Problem { record: None, reason }));
        }
        if seq > end {
            let next = end + 1;
            let reason = format!(
                "record {next} is missing: the log ends at record {end}, but `{name}` shows that it \
                 reached record {seq}"
            );
            return Ok(Some(Problem { record: Some(next), reason }));
        }
        let row = self.reader.read(|db| Row::get(db, seq))?;
        let stored = row.and_then(|row| Some(row.parse()?.statement(&row.record)));
        Ok((stored.as_ref() != Some(kept)).then(|| {
            let reason = format!(
                "record {seq} differs from `{name}`: someone with the key rewrote the log, at this \
                 record or before it"
            );
            Problem { record: Some(seq), reason }
        }))
    }
}

fn tally(reader: &Mutex<Reader>, check: Check<'_>) -> Result<Tally, Stop> {
    let whole = |reason: &str| Stop::Bad(Problem { record: None, reason: reason.into() });
    let damaged = |error| Stop::damage(error, None);
    match reader.lock().layout().map_err(damaged)? {
        Layout::Log => {}
        Layout::Blank => return Err(bad(1, "is missing: the file is empty")),
        Layout::Foreign => return Err(whole("the file's tables are not those of an audit log")),
    }
    let last = reader.lock().read(Row::last).ok().flatten();
    let total = last.map_or(0, |row| row.seq.unsigned_abs());

    let failed = AtomicBool::new(false);
    let (mut next, mut place) = (Some(i64::MIN), Place::default());
    let batches = std::iter::from_fn(|| {
        if failed.load(Ordering::Relaxed) {
            return None;
        }
        let rows = reader.lock().next_batch(&mut next).transpose()?;
        let start = place.clone();
        place.pass(rows.as_deref().unwrap_or_default());
        check.progress.inspect(|progress| progress(place.seq, total));
        Some((start, rows))
    });
    let tallies = batches.par_bridge().map(|(place, rows)| {
        let mut walker = Walker { place, reader, tally: Tally::default(), erasure: None };
        let rows = rows.map_err(|error| Stop::damage(error, Some(walker.place.seq + 1)));
        let stop = rows.and_then(|rows| walker.check_all(&rows)).err();
        failed.fetch_or(stop.is_some(), Ordering::Relaxed);
        Tally { stop, ..walker.tally }
    });
    let mut tally = tallies.reduce(Tally::default, Tally::merge);
    if tally.stop.is_none() {
        // Pages out of order could show a search rows that the walk never met.
        tally.stop = match reader.lock().read(schema::pages_are_sound) {
            Err(error) => Some(damaged(error)),
            Ok(false) => Some(whole(DAMAGED)),
            Ok(true) => tally.last.is_none().then(|| bad(1, "is missing: the log has no records")),
        };
    }
    Ok(tally)
}

const DAMAGED: &str = "the file is damaged";

/// What the next record must follow on from.
#[derive(Clone, Default)]
struct Place {
    seq: u64,
    hash: Option<Hash>,
    log: String,
    key: Option<PublicKey>,
}

impl Place {
    /// Skips ahead on the rows' own word. If they lie, their own check fails, at an earlier record.
    fn pass(&mut self, rows: &[Row]) {
        let Some(last) = rows.last() else { return };
        self.seq += rows.len() as u64;
        self.hash = Some(Hash::of(&[last.record.as_bytes()]));
        let Some(last) = last.parse() else { return };
        self.log = last.log.into();
        if self.key.as_ref().is_none_or(|key| key.id() != last.key) {
            let changes = rows.iter().filter_map(Row::parse).filter(|it| it.kind == kind::KEY);
            let mut keys = changes.filter_map(|change| Some(introduced(&change)?.0));
            self.key = keys.find(|key| key.id() == last.key);
        }
    }
}

fn introduced(record: &Record<'_>) -> Option<(PublicKey, KeyChange)> {
    let change: KeyChange = record.data()?;
    Some((PublicKey::from_bytes(&change.public_key)?, change))
}

struct Walker<'a> {
    place: Place,
    reader: &'a Mutex<Reader>,
    tally: Tally,
    /// The erasure last looked up, since neighbours are usually erased together.
    erasure: Option<(u64, Erasure)>,
}

impl Walker<'_> {
    fn check_all(&mut self, rows: &[Row]) -> Result<(), Stop> {
        rows.iter().try_for_each(|row| self.check(row))?;
        self.tally.last = rows.last().and_then(Row::parse).as_ref().map(End::of);
        Ok(())
    }

    fn check(&mut self, row: &Row) -> Result<(), Stop> {
        let seq = self.place.seq + 1;
        let require = |holds: bool, fault: &str| if holds { Ok(()) } else { Err(bad(seq, fault)) };
        require(row.seq <= sql_seq(seq), "is missing")?;
        require(row.seq == sql_seq(seq), "has a row before it that does not belong there")?;
        let record = row.parse().ok_or_else(|| bad(seq, "was changed: it is malformed"))?;
        if record.kind == kind::KEY {
            self.change_key(&record)?;
        }
        let key = self.place.key.as_ref().filter(|key| key.id() == record.key);
        let key = key.ok_or_else(|| bad(seq, "names a key that was not the log's at the time"))?;
        let signed = row.signed(&record).filter(|signed| signed.is_by(key));
        let signed = signed.ok_or_else(|| bad(seq, "was changed: its signature does not match"))?;
        if seq == 1 {
            self.place.log = record.log.into();
            self.tally.first = Some(End::of(&record));
        }
        require(record.log == self.place.log, "belongs to another log")?;
        require(record.prev == self.place.hash, "does not follow from the record before it")?;
        self.check_side_cells(row, &record)?;
        if record.kind == kind::ERASURE {
            self.check_erasure(&record)?;
        }
        (self.place.seq, self.place.hash) = (seq, Some(signed.statement.hash));
        Ok(())
    }

    fn change_key(&mut self, record: &Record<'_>) -> Result<(), Stop> {
        let seq = record.seq;
        let (key, change) = introduced(record).ok_or_else(|| bad(seq, "holds no valid key"))?;
        let endorsed = match (&self.place.key, self.place.hash, change.endorsement) {
            (None, None, None) => true,
            (Some(old), Some(prev), Some(endorsement)) => {
                let handover = Handover { log: record.log, prev, public_key: key.bytes(), seq };
                old.signed(&handover, &endorsement)
            }
            _ => false,
        };
        if !endorsed {
            return Err(bad(seq, "brings in a key that the key before it did not sign in"));
        }
        self.tally.keys.push((seq, key.clone()));
        self.place.key = Some(key);
        Ok(())
    }

    fn check_side_cells(&mut self, row: &Row, record: &Record<'_>) -> Result<(), Stop> {
        let seq = record.seq;
        let bare = row.salt.is_none() && row.request.is_none();
        let fault = match (record.request, row.erased_by) {
            (None, None) if bare => return Ok(()),
            (None, _) => "was changed: it is not a request, yet has the cells of one",
            (Some(_), None) if row.holds_request_of(record) => return Ok(()),
            (Some(_), Some(by)) if bare && self.erased(seq, by)? => {
                self.tally.erased += 1;
                return Ok(());
            }
            (Some(_), _) if bare => "has lost its request text, and no erasure accounts for that",
            (Some(_), _) => "was changed: its request text or salt is not what was signed",
        };
        Err(bad(seq, fault))
    }

    /// Whether record `by` lists `seq`. Its signature is checked when the walk gets there.
    fn erased(&mut self, seq: u64, by: i64) -> Result<bool, Stop> {
        let Some(by) = u64::try_from(by).ok().filter(|&by| by > seq) else { return Ok(false) };
        if self.erasure.as_ref().is_none_or(|(known, _)| *known != by) {
            let row = self.reader.lock().read(|db| Row::get(db, by));
            let row = row.map_err(|error| Stop::damage(error, Some(by)))?;
            let record = row.as_ref().and_then(Row::parse).filter(|it| it.kind == kind::ERASURE);
            self.erasure = record.and_then(|record| Some((by, record.data()?)));
        }
        let mut ranges = self.erasure.iter().flat_map(|(_, erasure)| &erasure.records);
        Ok(ranges.any(|&(first, last)| (first..=last).contains(&seq)))
    }

    fn check_erasure(&self, record: &Record<'_>) -> Result<(), Stop> {
        let by = record.seq;
        let erasure: Erasure = record.data().ok_or_else(|| bad(by, "is a malformed erasure"))?;
        for (first, last) in erasure.records {
            let sql =
                "SELECT min(seq) FROM records WHERE seq BETWEEN ? AND ? AND erased_by IS NOT ?";
            let kept: Result<Option<i64>, _> = self.reader.lock().read(|db| {
                db.prepare_cached(sql)?.query_row([first, last, by].map(sql_seq), |row| row.get(0))
            });
            if let Some(seq) = kept.map_err(|error| Stop::damage(error, Some(by)))? {
                let fault = format!("was changed: record {by} says that its request was erased");
                return Err(bad(seq.unsigned_abs().max(1), &fault));
            }
        }
        Ok(())
    }
}

/// What some batches came to.
#[derive(Default)]
struct Tally {
    stop: Option<Stop>,
    keys: Vec<(u64, PublicKey)>,
    erased: u64,
    first: Option<End>,
    last: Option<End>,
}

impl Tally {
    fn merge(mut self, other: Self) -> Self {
        self.keys.extend(other.keys);
        Self {
            stop: self.stop.into_iter().chain(other.stop).min_by_key(Stop::rank),
            keys: self.keys,
            erased: self.erased + other.erased,
            first: self.first.or(other.first),
            last: self.last.into_iter().chain(other.last).max_by_key(|end| end.seq),
        }
    }
}

struct End {
    seq: u64,
    log: String,
    time: String,
}

impl End {
    fn of(record: &Record<'_>) -> Self {
        Self { seq: record.seq, log: record.log.into(), time: record.time.into() }
    }
}

enum Stop {
    Bad(Problem),
    Unable(Error),
}

impl Stop {
    /// A corrupt file fails the check. Any other error prevents it.
    fn damage(error: Error, record: Option<u64>) -> Self {
        match record {
            _ if !error.is_corruption() => Self::Unable(error),
            Some(seq) => bad(seq, &format!("cannot be read: {DAMAGED}")),
            None => Self::Bad(Problem { record, reason: DAMAGED.into() }),
        }
    }

    fn rank(&self) -> Option<u64> {
        match self {
            Self::Bad(problem) => problem.record,
            Self::Unable(_) => None,
        }
    }
}

fn bad(seq: u64, fault: &str) -> Stop {
    Stop::Bad(Problem { record: Some(seq), reason: format!("record {seq} {fault}") })
}
