//! Binary values, which the format writes as unpadded base64url, and text as people save it.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::str::FromStr;

use base64::display::Base64Display;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest, Sha256};

use super::error::{At, Error};

/// Room for the largest reply, indented and in UTF-16.
const MAX_SAVED_MIB: u64 = 256;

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
        struct Text<const N: usize>;
        impl<const N: usize> de::Visitor<'_> for Text<N> {
            type Value = Bytes<N>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{N} bytes in base64url")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Bytes<N>, E> {
                text.parse().map_err(E::custom)
            }
        }
        deserializer.deserialize_str(Text)
    }
}

/// Reads a key, receipt or checkpoint. A shell's `>` may have added a BOM, or used UTF-16.
pub fn read_saved_text(path: &Path) -> Result<String, Error> {
    let (mut bytes, limit) = (Vec::new(), MAX_SAVED_MIB << 20);
    File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)).at(path)?;
    if bytes.len() as u64 > limit {
        return Err(io::Error::other(format!("it is larger than {MAX_SAVED_MIB} MiB"))).at(path);
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
