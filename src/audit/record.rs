//! A link of the chain, and the short statements that signatures cover.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Error;
use super::encoding::{Bytes, Hash, Salt};
use super::event::{Entry, kind};

/// A record as stored. The fields are in sorted order and need no escapes, so plain serialisation
/// is canonical, and the costly part, `data`, can be made before the lock is taken.
#[derive(Debug, Serialize, Deserialize)]
pub struct Record<'a> {
    #[serde(borrow)]
    pub data: &'a RawValue,
    pub key: &'a str,
    pub kind: &'a str,
    pub log: &'a str,
    /// A receipt shows the record's hash. Without this, its holder could test guesses at the
    /// policies and columns in `data`.
    pub nonce: Bytes<16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prev: Option<Hash>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<Hash>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<Hash>,
    pub seq: u64,
    pub time: &'a str,
}

impl<'a> Record<'a> {
    pub fn data<T: Deserialize<'a>>(&self) -> Option<T> {
        serde_json::from_str(self.data.get()).ok()
    }

    /// `text` is this record's stored form.
    pub fn statement(&self, text: &str) -> Statement {
        Statement {
            hash: Hash::of(&[text.as_bytes()]),
            log: self.log.into(),
            reply: self.reply,
            request: self.request,
            seq: self.seq,
        }
    }
}

/// What a record's signature covers. The fields are in sorted order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statement {
    pub hash: Hash,
    pub log: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<Hash>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<Hash>,
    pub seq: u64,
}

/// What an outgoing key signs to name its successor. The fields are in sorted order.
#[derive(Serialize)]
pub struct Handover<'a> {
    pub log: &'a str,
    pub prev: Hash,
    pub public_key: Bytes<32>,
    pub seq: u64,
}

/// Something that a key signs.
pub trait Signable: Serialize {
    /// Keeps a signature made for one purpose from serving another.
    const TYPE: &'static str;

    /// DSSE's pre-authentication encoding.
    fn message(&self) -> serde_json::Result<Vec<u8>> {
        let payload = serde_json::to_string(self)?;
        Ok(format!("DSSEv1 {} {} {} {payload}", Self::TYPE.len(), Self::TYPE, payload.len()).into())
    }
}

impl Signable for Statement {
    const TYPE: &'static str = "application/vnd.wren.audit.statement.v1+json";
}

impl Signable for Handover<'_> {
    const TYPE: &'static str = "application/vnd.wren.audit.handover.v1+json";
}

/// The part of a record that does not depend on its place in the chain.
pub struct Draft {
    pub kind: &'static str,
    pub data: Box<RawValue>,
    pub nonce: Bytes<16>,
    pub exchange: Option<Exchange>,
}

/// What is kept of a request and its reply.
pub struct Exchange {
    pub salt: Salt,
    pub text: String,
    pub request: Hash,
    pub reply: Hash,
}

impl Draft {
    pub fn event(kind: &'static str, data: &impl Serialize) -> Result<Self, Error> {
        let data = RawValue::from_string(serde_json_canonicalizer::to_string(data)?)?;
        Ok(Self { kind, data, nonce: Bytes::random()?, exchange: None })
    }

    pub fn request(entry: &Entry<'_>) -> Result<Self, Error> {
        let salt = Salt::random()?;
        let exchange = Exchange {
            salt,
            text: entry.request.into(),
            request: salt.request_digest(entry.request.as_bytes()),
            reply: salt.reply_digest(entry.reply),
        };
        Ok(Self { exchange: Some(exchange), ..Self::event(kind::REQUEST, &entry.facts)? })
    }
}
