//! Reads tool arguments leniently, since models often send a near miss of the declared type.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::settings::AnyCase;

/// Takes a number where text is meant, as models write `progress: 40` and `reply_to: 12`.
pub(super) fn text_or_number<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Number(number) => Ok(Some(number.to_string())),
        other => Option::deserialize(other).map_err(serde::de::Error::custom),
    }
}

/// Takes `Next` for `next`.
pub(super) fn choice<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    AnyCase::deserialize(deserializer).map(|choice| choice.0)
}

/// Takes null for an empty list, and one item for a list of one.
pub(super) fn list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Null => Ok(Vec::new()),
        Value::String(only) => Ok(vec![only]),
        other => Vec::deserialize(other).map_err(serde::de::Error::custom),
    }
}

/// As [`list`], where an item may be a bare number.
pub(super) fn ids<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let word = |value: Value| text_or_number(value).map_err(serde::de::Error::custom);
    match Value::deserialize(deserializer)? {
        Value::Array(items) => items.into_iter().filter_map(|it| word(it).transpose()).collect(),
        only => word(only).map(Vec::from_iter),
    }
}

/// Models often send `""` for an argument that they mean to leave out.
pub(super) fn given(argument: Option<&String>) -> Option<&str> {
    argument.map(|text| text.trim()).filter(|text| !text.is_empty())
}
