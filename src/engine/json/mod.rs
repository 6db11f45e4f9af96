//! The JSON form of SQL values, written straight into one buffer. `docs/duckdb.md` has the table.

mod number;
mod text;
mod time;

pub use number::Numbers;
pub(super) use text::{Scalar, malformed, span_nanos};
pub(super) use time::NANOS_PER_DAY;

use super::{EngineError, ErrorClass};

/// A JSON text of bounded size.
pub(super) struct Json {
    bytes: Vec<u8>,
    numbers: Numbers,
    max_bytes: usize,
}

/// The keys of an object, in the order in which they are written, each with its original position.
pub(super) struct Keys(Vec<(usize, String)>);

impl Keys {
    pub fn new(names: &[impl AsRef<str>], numbers: Numbers) -> Self {
        let mut names: Vec<_> = names.iter().map(AsRef::as_ref).enumerate().collect();
        if numbers == Numbers::Portable {
            // RFC 8785 §3.2.3 sorts by UTF-16 code unit, not by code point.
            names.sort_by(|(_, a), (_, b)| a.encode_utf16().cmp(b.encode_utf16()));
        }
        let keys = names.into_iter().enumerate().map(|(written, (position, name))| {
            let comma = if written == 0 { "" } else { "," };
            (position, format!("{comma}{}:", serde_json::Value::from(name)))
        });
        Self(keys.collect())
    }
}

impl Json {
    pub fn new(numbers: Numbers, max_bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(1024), numbers, max_bytes }
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn truncate(&mut self, len: usize) {
        self.bytes.truncate(len);
    }

    pub fn take(&mut self) -> Result<String, EngineError> {
        String::from_utf8(std::mem::take(&mut self.bytes)).map_err(EngineError::other)
    }

    #[inline]
    pub fn raw(&mut self, json: &str) {
        self.bytes.extend_from_slice(json.as_bytes());
    }

    pub fn string(&mut self, text: &str) -> Result<(), EngineError> {
        self.check_room(text.len())?;
        serde_json::to_writer(&mut self.bytes, text).map_err(EngineError::other)
    }

    /// Calls `member` with the position of each key.
    pub fn object(
        &mut self,
        keys: &Keys,
        mut member: impl FnMut(&mut Self, usize) -> Result<(), EngineError>,
    ) -> Result<(), EngineError> {
        self.raw("{");
        for (position, key) in &keys.0 {
            self.raw(key);
            member(self, *position)?;
        }
        self.raw("}");
        self.check_room(0)
    }

    pub fn array<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut element: impl FnMut(&mut Self, T) -> Result<(), EngineError>,
    ) -> Result<(), EngineError> {
        self.raw("[");
        for (position, item) in items.into_iter().enumerate() {
            if position > 0 {
                self.raw(",");
            }
            element(self, item)?;
            self.check_room(0)?;
        }
        self.raw("]");
        Ok(())
    }

    fn check_room(&self, more: usize) -> Result<(), EngineError> {
        if self.bytes.len().saturating_add(more) <= self.max_bytes {
            return Ok(());
        }
        Err(too_large(self.max_bytes))
    }
}

pub(super) fn too_large(max_bytes: usize) -> EngineError {
    let mebibytes = max_bytes.div_ceil(1 << 20);
    let message = format!(
        "one row alone is over the limit of {mebibytes} MiB; select fewer or shorter values"
    );
    EngineError::new(ErrorClass::TooLarge, message)
}
