//! Bearer tokens, of which only a digest is ever kept.

use std::hash::{Hash, Hasher};

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// A token's SHA-256. Tokens are random, so it needs neither salt nor stretching.
#[derive(Clone, Copy, Debug, Eq)]
pub struct Token(pub [u8; 32]);

impl Token {
    pub fn of(text: &str) -> Self {
        Self(Sha256::digest(text).into())
    }

    /// The text of a new token. The prefix lets secret scanners know it.
    pub fn generate() -> Result<String, getrandom::Error> {
        let mut random = [0; 32];
        getrandom::fill(&mut random)?;
        Ok(format!("wren_{}", hex::encode(random)))
    }
}

/// In constant time.
impl PartialEq for Token {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl Hash for Token {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}
