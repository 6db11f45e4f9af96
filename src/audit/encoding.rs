//! Fixed-size binary values, which the format always writes as unpadded base64url.

use std::fmt;
use std::str::FromStr;

use base64::display::Base64Display;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest, Sha256};

use super::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bytes<const N: usize>(pub [u8; N]);

pub type Hash = Bytes<32>;
pub type Salt = Bytes<16>;
pub type Signature = Bytes<64>;

impl<const N: usize> Bytes<N> {
    pub fn random() -> Result<Self, Error> {
        let mut bytes = [0; N];
        getrandom::fill(&mut bytes).map_err(|cause| Error::Internal(cause.to_string()))?;
        Ok(Self(bytes))
    }
}

impl Hash {
    pub fn of(parts: &[&[u8]]) -> Self {
        Self(parts.iter().fold(Sha256::new(), Sha256::chain_update).finalize().into())
    }
}

impl Salt {
    pub fn request_digest(&self, request: &[u8]) -> Hash {
        Hash::of(&[&self.0, b"request", request])
    }

    pub fn reply_digest(&self, reply: &[u8]) -> Hash {
        Hash::of(&[&self.0, b"reply", reply])
    }
}

impl<const N: usize> fmt::Display for Bytes<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Base64Display::new(&self.0, &BASE64_URL_SAFE_NO_PAD).fmt(f)
    }
}

impl<const N: usize> FromStr for Bytes<N> {
    type Err = &'static str;

    /// The decoder refuses padding and stray trailing bits, so a value has one spelling.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut bytes = [0; N];
        match BASE64_URL_SAFE_NO_PAD.decode_slice(text, &mut bytes) {
            Ok(length) if length == N => Ok(Self(bytes)),
            _ => Err("not base64url of the right length"),
        }
    }
}

impl<const N: usize> Serialize for Bytes<N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de, const N: usize> Deserialize<'de> for Bytes<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
