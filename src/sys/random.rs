//! Secrets from the system's random source.

use crate::error::{Error, Result};

/// No two of these are mistaken for each other when they are read aloud or typed.
const ALPHABET: &[u8; 32] = b"23456789ABCDEFGHJKLMNPQRSTUVWXYZ";

pub fn bytes<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::new(format!("the system gives no random numbers: {error}")))?;
    Ok(bytes)
}

/// `N` letters and digits, of five bits each.
pub fn word<const N: usize>() -> Result<String> {
    let letter = |byte: u8| char::from(ALPHABET[usize::from(byte) % ALPHABET.len()]);
    Ok(bytes::<N>()?.into_iter().map(letter).collect())
}
