//! Notices that a file in use was deleted or replaced. A commit succeeds on a deleted file.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::error::{At, Error};

/// Compares by `stat` alone: closing any descriptor of a database drops SQLite's locks on it.
pub struct Watched {
    path: PathBuf,
    identity: (u64, u64),
}

impl Watched {
    pub fn new(path: PathBuf) -> Result<Self, Error> {
        let found = fs::metadata(&path).at(&path)?;
        Ok(Self { path, identity: (found.dev(), found.ino()) })
    }

    pub fn check(&self) -> Result<(), Error> {
        match fs::metadata(&self.path) {
            Ok(found) if (found.dev(), found.ino()) == self.identity => Ok(()),
            _ => Err(Error::Replaced { path: self.path.clone() }),
        }
    }
}

/// Changes whenever a file is written to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub bytes: u64,
    modified: (i64, i64),
}

impl Stamp {
    pub fn of(path: &Path) -> Result<Self, Error> {
        let found = fs::metadata(path).at(path)?;
        Ok(Self { bytes: found.len(), modified: (found.mtime(), found.mtime_nsec()) })
    }
}

/// SQLite's `-wal` or `-shm` file.
pub fn companion(database: &Path, suffix: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
