//! Bearer tokens, of which only a digest is ever kept.

use sha2::{Digest, Sha256};
use subtle::{Choice, ConstantTimeEq};

/// A token's SHA-256. Tokens are random, so it needs neither salt nor stretching.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

    fn halves(&self) -> [u128; 2] {
        let mut halves = self.0.as_chunks().0.iter().map(|half| u128::from_ne_bytes(*half));
        std::array::from_fn(|_| halves.next().unwrap_or_default())
    }
}

impl ConstantTimeEq for Token {
    /// By halves, since each request is compared with every caller's token.
    fn ct_eq(&self, other: &Self) -> Choice {
        self.halves().ct_eq(&other.halves())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_counts() {
        let token = Token::of("a");
        assert!(bool::from(token.ct_eq(&Token::of("a"))));
        for index in 0..32 {
            let mut other = token;
            other.0[index] ^= 1;
            assert!(!bool::from(token.ct_eq(&other)), "{index}");
        }
    }
}
