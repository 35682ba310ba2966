//! Holds any file name in a `String`, and gives the same bytes back.
//!
//! UTF-8 stays as it is. Each other byte becomes one of the last 128 private-use characters. A name
//! that has one of those itself is taken byte by byte, so no two names get the same text.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};

/// A byte `b`, which is never ASCII, is held as the character `FIRST_ESCAPE + b`.
const FIRST_ESCAPE: u32 = 0x10_FF00;

pub fn from_bytes(bytes: &[u8]) -> String {
    let escape = |byte: u8| char::from_u32(FIRST_ESCAPE + u32::from(byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        if has_escapes(chunk.valid()) {
            text.extend(chunk.valid().chars().flat_map(|c| match escaped_byte(c) {
                Some(_) => c.to_string().bytes().filter_map(escape).collect(),
                None => vec![c],
            }));
        } else {
            text.push_str(chunk.valid());
        }
        text.extend(chunk.invalid().iter().copied().filter_map(escape));
    }
    text
}

pub fn to_bytes(text: &str) -> Cow<'_, [u8]> {
    if !has_escapes(text) {
        return text.as_bytes().into();
    }
    let bytes =
        |c: char| escaped_byte(c).map_or_else(|| c.to_string().into_bytes(), |byte| vec![byte]);
    text.chars().flat_map(bytes).collect::<Vec<u8>>().into()
}

pub fn from_os(name: impl AsRef<OsStr>) -> String {
    from_bytes(name.as_ref().as_encoded_bytes())
}

pub fn to_os(text: &str) -> OsString {
    cfg_select! {
        unix => std::os::unix::ffi::OsStringExt::from_vec(to_bytes(text).into_owned()),
        // Git has only Unicode names there.
        _ => String::from_utf8_lossy(&to_bytes(text)).into_owned().into(),
    }
}

/// The byte that a character stands for, if it does not stand for itself.
pub fn escaped_byte(c: char) -> Option<u8> {
    let byte = u8::try_from(u32::from(c).checked_sub(FIRST_ESCAPE)?).ok()?;
    (!byte.is_ascii()).then_some(byte)
}

fn has_escapes(text: &str) -> bool {
    !text.is_ascii() && text.chars().any(|c| escaped_byte(c).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn utf8_stays_as_it_is_and_an_escape_in_a_name_is_not_taken_for_one() {
        assert_eq!(from_bytes("src/café 🦀.rs".as_bytes()), "src/café 🦀.rs");
        let latin1 = from_bytes(b"caf\xe9");
        assert_eq!(to_bytes(&from_bytes(latin1.as_bytes())), latin1.as_bytes());
    }

    proptest::proptest! {
        #[test]
        fn any_name_comes_back(name: Vec<u8>) {
            proptest::prop_assert_eq!(to_bytes(&from_bytes(&name)).into_owned(), name);
        }
    }
}
