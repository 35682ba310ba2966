//! Keeps tool schemas flat and small, and tool arguments forgiving.

use std::sync::Arc;

use rmcp::model::Tool;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Removes the parts of a generated schema that some clients reject, and that only cost tokens.
pub(super) fn simplify(tool: &mut Tool) {
    let schema = Arc::make_mut(&mut tool.input_schema);
    schema.shift_remove("$schema");
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for property in
        properties.into_iter().flat_map(|all| all.values_mut()).filter_map(Value::as_object_mut)
    {
        property.retain(|key, _| !matches!(key.as_str(), "format" | "minimum" | "default"));
        // An optional argument is one that is not required, not one whose type includes null.
        if let Some(Value::Array(types)) = property.get("type") {
            let only = types.iter().find(|kind| *kind != "null").cloned().unwrap_or_default();
            property.insert("type".to_owned(), only);
        }
    }
}

/// Takes a number where text is meant, as models write `progress: 40` and `reply_to: 12`.
pub(super) fn text_or_number<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Number(number) => Ok(Some(number.to_string())),
        other => Option::deserialize(other).map_err(serde::de::Error::custom),
    }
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
