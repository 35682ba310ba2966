//! Content addresses.

use std::fmt;

use sha2::{Digest as _, Sha256};

use super::sql::sql_newtype;

/// The SHA-256 of some bytes.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
pub struct Digest([u8; 32]);
sql_newtype!(Digest);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// One of `buckets` numbers, evenly spread.
    pub fn bucket(self, buckets: usize) -> usize {
        self.0.iter().fold(0, |rest, &byte| (rest * 256 + usize::from(byte)) % buckets)
    }

    /// Enough hex digits to tell apart the handful of things in one folder.
    pub fn short(self) -> String {
        self.to_string()[..16].to_owned()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}
