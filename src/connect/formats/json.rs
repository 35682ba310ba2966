//! Merges entries into JSON, keeping its comments, order and spacing.
//!
//! Objects are merged key by key, and lists gain what they lack at their end. A key with one of
//! Huddle's names is Huddle's as a whole.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use super::{FormatError, is_foreign_server};
use crate::agents::{is_huddle_hook, is_huddle_name};

/// JSON with comments. The parser's defaults would also pass what no agent can read.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub fn install(text: &str, entries: &Value) -> Result<String, FormatError> {
    let root = parse(text)?;
    let object = root.object_value_or_create().ok_or("it should hold a JSON object")?;
    let is_one_line = !object.properties().is_empty() && !text.trim().contains('\n');
    merge(&object, entries)?;
    let merged = root.to_string();
    if !is_one_line {
        return Ok(merged);
    }
    // The editor puts each new member on a line of its own.
    let joined: String = merged.trim_end().lines().map(str::trim_start).collect();
    Ok(joined + &text[text.trim_end().len()..])
}

pub fn uninstall(text: &str, entries: &Value, original: &str) -> Result<String, FormatError> {
    let root = parse(text)?;
    let original = parse(original).ok().and_then(|root| root.to_serde_value()).unwrap_or_default();
    if let Some(object) = root.object_value() {
        unmerge(&object, entries, &original);
    }
    Ok(root.to_string())
}

fn parse(text: &str) -> Result<CstRootNode, FormatError> {
    CstRootNode::parse(text, &SYNTAX).map_err(|error| error.to_string())
}

fn merge(object: &CstObject, entries: &Value) -> Result<(), FormatError> {
    for (key, wanted) in entries.as_object().into_iter().flatten() {
        let Some(member) = object.get(key) else {
            object.append(key, input(wanted));
            continue;
        };
        match wanted {
            Value::Object(_) if !is_huddle_name(key) => {
                merge(
                    &member.object_value().ok_or(format!("`{key}` should be an object"))?,
                    wanted,
                )?;
            }
            Value::Array(items) => {
                let list = member.array_value().ok_or(format!("`{key}` should be a list"))?;
                remove_huddles(&list, &[], items);
                let present: Vec<Value> = list.elements().iter().map(value).collect();
                for item in items.iter().filter(|item| !present.contains(item)) {
                    list.append(input(item));
                }
            }
            _ if member.to_serde_value().as_ref() != Some(wanted) => {
                member.set_value(input(wanted));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Takes Huddle's entries out, and says whether there were any.
fn unmerge(object: &CstObject, entries: &Value, original: &Value) -> bool {
    let mut had_any = false;
    for (key, installed) in entries.as_object().into_iter().flatten() {
        let Some(member) = object.get(key) else { continue };
        let (was, now) = (&original[key], member.to_serde_value().unwrap_or_default());
        let is_spent = match (installed, member.object_value(), member.array_value()) {
            _ if is_huddle_name(key) && is_foreign_server(&now) => false,
            _ if is_huddle_name(key) && is_foreign_server(was) => {
                member.set_value(input(was));
                false
            }
            _ if is_huddle_name(key) => true,
            (Value::Object(_), Some(inner), _) => {
                let had_some = unmerge(&inner, installed, was);
                had_any |= had_some;
                had_some && was.is_null() && inner.properties().is_empty()
            }
            (Value::Array(items), _, Some(list)) => {
                let length = list.elements().len();
                remove_huddles(&list, items, was.as_array().map_or(&[], Vec::as_slice));
                had_any |= list.elements().len() < length;
                length > 0 && was.is_null() && list.elements().is_empty()
            }
            _ => now.as_str().is_some_and(|name| is_huddle_name(&name.to_lowercase())),
        };
        if is_spent {
            member.remove();
            had_any = true;
        }
    }
    // An entry that the format requires, such as `"version": 1`, is removed only when the user has
    // nothing else in the object.
    let rest = object.to_serde_value().unwrap_or_default();
    let ours =
        || entries.as_object().into_iter().flatten().filter(|(key, _)| rest.get(key).is_some());
    if had_any && ours().all(|(key, installed)| rest[key] == *installed && original[key].is_null())
    {
        ours().filter_map(|(key, _)| object.get(key)).for_each(CstObjectProp::remove);
    }
    had_any
}

/// Removes the `known` items from a list, and any others that are Huddle's, except those `kept`.
fn remove_huddles(list: &CstArray, known: &[Value], kept: &[Value]) {
    for element in list.elements() {
        let item = value(&element);
        if !kept.contains(&item)
            && (known.contains(&item)
                || item.as_str().is_some_and(is_huddle_name)
                || item["command"].as_str().is_some_and(is_huddle_hook)
                || remove_hooks(&element))
        {
            element.remove();
        }
    }
}

/// Removes Huddle's handlers from a group of hooks, and says whether they were all that it had.
fn remove_hooks(group: &CstNode) -> bool {
    let Some(handlers) = group.as_object().and_then(|group| group.array_value("hooks")) else {
        return false;
    };
    let mut ours = handlers.elements();
    ours.retain(|handler| value(handler)["command"].as_str().is_some_and(is_huddle_hook));
    let was_all_ours = !ours.is_empty() && ours.len() == handlers.elements().len();
    ours.into_iter().for_each(CstNode::remove);
    was_all_ours
}

fn value(node: &CstNode) -> Value {
    node.to_serde_value().unwrap_or_default()
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => CstInputValue::Object(
            members.iter().map(|(key, value)| (key.clone(), input(value))).collect(),
        ),
    }
}
