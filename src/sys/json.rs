//! Changes JSON in passing: what JavaScript writes and `serde_json` refuses, and a value's parts.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::Result;

const ESCAPE_BYTES: usize = 6;

/// Turns each escaped half of a surrogate pair that stands alone into U+FFFD. An agent leaves one
/// wherever it cuts a string in the middle of an emoji.
pub fn replace_lone_surrogates(json: &mut [u8]) {
    let mut at = 0;
    while let Some(offset) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += offset;
        at += match (code_unit(json, at), code_unit(json, at + ESCAPE_BYTES)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => 2 * ESCAPE_BYTES,
            (Some(0xD800..0xE000), _) => {
                json[at..at + ESCAPE_BYTES].copy_from_slice(br"\ufffd");
                ESCAPE_BYTES
            }
            // What is escaped may be a backslash.
            _ => 2,
        };
    }
}

/// A copy of `whole` in which `change` has replaced every part of one type, however deep it lies.
pub fn map_parts<T, Part>(whole: &T, mut change: impl FnMut(Part) -> Result<Part>) -> Result<T>
where
    T: Serialize + DeserializeOwned,
    Part: Serialize + DeserializeOwned,
{
    let mut tree = serde_json::to_value(whole)?;
    let mut unseen = vec![&mut tree];
    while let Some(value) = unseen.pop() {
        // Serde would read a list as a struct, field by field.
        if let Some(part) = Part::deserialize(&*value).ok().filter(|_| !value.is_array()) {
            *value = serde_json::to_value(change(part)?)?;
            continue;
        }
        match value {
            Value::Array(parts) => unseen.extend(parts),
            Value::Object(fields) => unseen.extend(fields.values_mut()),
            _ => {}
        }
    }
    Ok(serde_json::from_value(tree)?)
}

fn code_unit(json: &[u8], at: usize) -> Option<u16> {
    let digits = json.get(at..at + ESCAPE_BYTES)?.strip_prefix(br"\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_half_that_stands_alone_is_replaced() {
        let cases = [
            (r"a\ud83d", r"a\ufffd"),
            (r"\uDE00\ud83d\ud83d\ude00\n", r"\ufffd\ufffd\ud83d\ude00\n"),
            (r"\\ud83d \u00e9 \ud8", r"\\ud83d \u00e9 \ud8"),
            (r"\\\ud83d\", r"\\\ufffd\"),
        ];
        for (given, expected) in cases {
            let mut json = given.as_bytes().to_owned();
            replace_lone_surrogates(&mut json);
            assert_eq!(str::from_utf8(&json).unwrap(), expected);
        }
    }
}
