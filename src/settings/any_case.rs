//! Reads a choice however it is capitalised.

use serde::de::IntoDeserializer as _;
use serde::{Deserialize, Deserializer, Serialize};

/// An enum whose names are in lower case, read from `deny`, `Deny` or `DENY` alike.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(transparent)]
pub struct AnyCase<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for AnyCase<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let word = String::deserialize(deserializer)?.trim().to_lowercase();
        T::deserialize(word.into_deserializer()).map(Self)
    }
}
