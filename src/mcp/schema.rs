//! Keeps tool schemas flat and small.

use std::sync::Arc;

use rmcp::model::Tool;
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
