//! Signed statements that travel outside the log.

use serde::{Deserialize, Serialize};

use super::encoding::{Salt, Signature};
use super::keys::PublicKey;
use super::record::Statement;

/// Proof that a request's record is on disk. Only a successful commit makes one.
#[derive(Clone, Debug, Serialize)]
pub struct Receipt(pub(super) Signed);

impl Receipt {
    pub fn seq(&self) -> u64 {
        self.0.statement.seq
    }
}

/// A record's statement and signature: a checkpoint, or with the salt, a receipt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signed {
    #[serde(flatten)]
    pub(super) statement: Statement,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) salt: Option<Salt>,
    pub(super) signature: Signature,
}

impl Signed {
    pub(super) fn is_by(&self, key: &PublicKey) -> bool {
        key.signed(&self.statement, &self.signature)
    }
}
