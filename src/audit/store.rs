//! The writing end of the SQLite file: one connection, the key, and the head of the chain.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::Connection;

use super::Options;
use super::encoding::{Bytes, Hash};
use super::error::{At, Error};
use super::event::{KeyChange, kind};
use super::keys::{KeyFolder, PrivateKey, create_private_folder};
use super::mirror::Mirror;
use super::receipt::Signed;
use super::record::{Draft, Record, Statement};
use super::schema::{self, FILE_NAME, Layout, Row, sql_seq};
use super::watch::{Watched, companion};

/// How long to sleep before asking again for a lock that another process holds.
pub const RETRY_PAUSE: Duration = Duration::from_micros(250);
const OPEN_PATIENCE: Duration = Duration::from_secs(30);

pub struct Store {
    db: Connection,
    path: PathBuf,
    keys: KeyFolder,
    key: PrivateKey,
    log: String,
    /// The last record that this process wrote or verified. `None` only while creating a log.
    head: Option<Statement>,
    files: Vec<Watched>,
    mirror: Option<Mirror>,
}

impl Store {
    pub fn open(options: &Options) -> Result<Self, Error> {
        let deadline = Instant::now() + OPEN_PATIENCE;
        loop {
            match Self::try_open(options) {
                Err(Error::Locked { .. }) if Instant::now() < deadline => {
                    std::thread::sleep(
                        RETRY_PAUSE * (1 + u32::from(Bytes::<1>::random()?.0[0] % 16)),
                    );
                }
                result => return result,
            }
        }
    }

    fn try_open(Options { dir, home, mirror }: &Options) -> Result<Self, Error> {
        create_private_folder(dir)?;
        create_private_folder(home)?;
        let dir = fs::canonicalize(dir).at(dir)?;
        let keys = KeyFolder::under(&fs::canonicalize(home).at(home)?);
        if keys.path.starts_with(&dir) {
            return Err(Error::KeyBesideLog { keys: keys.path, dir });
        }
        let path = dir.join(FILE_NAME);
        // SQLite gives its companion files the mode of this one.
        match File::options().write(true).create_new(true).mode(0o600).open(&path) {
            Err(cause) if cause.kind() != ErrorKind::AlreadyExists => return Err(cause).at(&path),
            _ => {}
        }
        let mut files = vec![Watched::new(path.clone())?];
        let db = connect(&path).at(&path)?;
        if schema::layout(&db).at(&path)?.supported(&path)? == Layout::Blank {
            db.execute_batch("PRAGMA journal_mode = WAL; BEGIN IMMEDIATE").at(&path)?;
        }
        let (key, head) = match schema::layout(&db).at(&path)?.supported(&path)? {
            Layout::Blank => (keys.newest()?, None),
            Layout::Log => {
                // A copy made for an auditor has no write-ahead log, and may be restored from.
                db.execute_batch("PRAGMA journal_mode = WAL").at(&path)?;
                let (id, head) = last_record(&db, &path)?;
                (signer(&keys, &id, &head, &path)?, Some(head.statement))
            }
            Layout::Foreign => return Err(tampered(&path, "its tables are not an audit log's")),
        };
        for suffix in ["-wal", "-shm"] {
            files.push(Watched::new(companion(&path, suffix))?);
        }
        let (log, next) = match &head {
            Some(head) => (head.log.clone(), head.seq + 1),
            None => (hex::encode(Bytes::<16>::random()?.0), 1),
        };
        let mirror = mirror.clone().map(|path| Mirror::new(path, next));
        let mut store = Self { db, path, keys, key, log, head, files, mirror };
        if store.head.is_none() {
            schema::create(&store.db).at(&store.path)?;
            let first = KeyChange { public_key: store.key.public.bytes(), endorsement: None };
            store.push(&Draft::event(kind::KEY, &first)?)?;
        }
        store.commit()?;
        Ok(store)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Takes the write lock, or fails at once with [`Error::Locked`].
    pub fn begin(&mut self) -> Result<(), Error> {
        self.run("BEGIN IMMEDIATE")?;
        self.follow_head()
    }

    /// Moves to the stored head. One that this process did not write must bear our signature and
    /// stand on our last record, or the next signature would vouch for a forged history.
    fn follow_head(&mut self) -> Result<(), Error> {
        let (id, found) = last_record(&self.db, &self.path)?;
        let Some(ours) = self.head.as_ref().filter(|ours| **ours != found.statement) else {
            return Ok(());
        };
        let stored = Row::get(&self.db, ours.seq).at(&self.path)?;
        let stands = stored.is_some_and(|row| Hash::of(&[row.record.as_bytes()]) == ours.hash);
        if !stands || found.statement.log != self.log {
            return Err(tampered(
                &self.path,
                format!("record {} was changed or removed", ours.seq),
            ));
        }
        if id == self.key.public.id() {
            check_signature(&self.key, &found, &self.path)?;
        } else {
            let key = signer(&self.keys, &id, &found, &self.path)?;
            if key.generation < self.key.generation {
                return Err(tampered(&self.path, "its last record is signed by a retired key"));
            }
            self.key = key;
        }
        self.head = Some(found.statement);
        Ok(())
    }

    /// Chains, signs and inserts a record. It counts only once [`Self::commit`] has succeeded.
    pub fn push(&mut self, draft: &Draft) -> Result<Signed, Error> {
        let exchange = draft.exchange.as_ref();
        let record = Record {
            data: &draft.data,
            key: self.key.public.id(),
            kind: draft.kind,
            log: &self.log,
            nonce: draft.nonce,
            prev: self.head.as_ref().map(|head| head.hash),
            reply: exchange.map(|exchange| exchange.reply),
            request: exchange.map(|exchange| exchange.request),
            seq: self.head.as_ref().map_or(1, |head| head.seq + 1),
            time: &format!("{:.6}", jiff::Timestamp::now()),
        };
        let text = serde_json::to_string(&record)?;
        let statement = record.statement(&text);
        let signature = self.key.sign(&statement)?;
        let salt = exchange.map(|exchange| exchange.salt);
        let row = (
            sql_seq(statement.seq),
            text,
            signature.to_string(),
            salt.map(|salt| salt.to_string()),
            exchange.map(|exchange| &exchange.text),
        );
        self.db
            .prepare_cached("INSERT INTO records VALUES (?, ?, ?, ?, ?, NULL)")
            .and_then(|mut insert| insert.execute(row))
            .at(&self.path)?;
        self.head = Some(statement.clone());
        Ok(Signed { statement, salt, signature })
    }

    /// Makes the pushed records durable, and checks that they can still be found and verified.
    pub fn commit(&mut self) -> Result<(), Error> {
        if !self.db.is_autocommit() {
            self.run("COMMIT")?;
        }
        self.files.iter().try_for_each(Watched::check)?;
        if !self.key.path.exists() {
            let (id, folder) = (self.key.public.id().into(), self.keys.path.clone());
            return Err(Error::MissingKey { id, folder });
        }
        match (&mut self.mirror, &self.head) {
            (Some(mirror), Some(head)) => mirror.catch_up(&self.db, &self.path, head),
            _ => Ok(()),
        }
    }

    fn run(&self, sql: &str) -> Result<(), Error> {
        self.db.prepare_cached(sql).and_then(|mut sql| sql.execute([])).map(drop).at(&self.path)
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let db = Connection::open(path)?;
    db.busy_timeout(Duration::ZERO)?;
    schema::distrust(&db)?;
    db.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON",
    )?;
    Ok(db)
}

/// The last record's key id and statement, not yet verified.
fn last_record(db: &Connection, path: &Path) -> Result<(String, Signed), Error> {
    let head = Row::last(db).at(path)?.and_then(|row| {
        let record = row.parse()?;
        Some((record.key.to_owned(), row.signed(&record)?))
    });
    head.ok_or_else(|| tampered(path, "its last record is missing or malformed"))
}

fn signer(keys: &KeyFolder, id: &str, head: &Signed, path: &Path) -> Result<PrivateKey, Error> {
    let key = keys.find(id)?;
    check_signature(&key, head, path)?;
    Ok(key)
}

fn check_signature(key: &PrivateKey, head: &Signed, path: &Path) -> Result<(), Error> {
    if head.is_by(&key.public) {
        return Ok(());
    }
    Err(tampered(path, format!("its last record, {}, has a false signature", head.statement.seq)))
}

fn tampered(path: &Path, reason: impl Into<String>) -> Error {
    Error::Tampered { path: path.into(), reason: reason.into() }
}
