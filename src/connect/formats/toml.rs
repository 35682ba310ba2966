//! Merges entries into TOML, keeping its comments, order and spacing.
//!
//! The entries are one table with one of Huddle's names, inside any number of the user's.

use serde::Serialize as _;
use serde_json::{Value, json};
use toml_edit::{DocumentMut, Item, Table};

use super::{FormatError, is_foreign_server};
use crate::agents::is_huddle_name;
use crate::text;

pub fn install(text: &str, entries: &Value) -> Result<String, FormatError> {
    let mut document = parse(text)?;
    let (parents, name, wanted) = unnest(entries)?;
    if entry(text, &parents, name) == *wanted {
        return Ok(text.to_owned());
    }
    let value = wanted
        .serialize(toml_edit::ser::ValueSerializer::new())
        .map_err(|error| error.to_string())?;
    let closing_comments = document.trailing().as_str().unwrap_or_default().to_owned();

    let mut parent = document.as_item_mut();
    for key in parents {
        let mut headless = Table::new();
        headless.set_implicit(true);
        let table = parent.as_table_like_mut().ok_or(format!("`{key}` should be in a table"))?;
        parent = table.entry(key).or_insert(Item::Table(headless));
    }
    match parent {
        Item::Value(toml_edit::Value::InlineTable(inline)) => drop(inline.insert(name, value)),
        Item::Table(table) => {
            let mut ours = Item::Value(value)
                .into_table()
                .map_err(|_| format!("`{name}` should be a table"))?;
            // At the very end, below the closing comments, so that the user's text stays in one
            // piece.
            let gap = if text.trim().is_empty() { "" } else { "\n" };
            let end_of_line = if closing_comments.is_empty() || closing_comments.ends_with('\n') {
                ""
            } else {
                "\n"
            };
            ours.decor_mut().set_prefix(format!("{closing_comments}{end_of_line}{gap}"));
            ours.set_position(Some(isize::MAX));
            table.insert(name, Item::Table(ours));
            document.set_trailing("");
        }
        _ => return Err(format!("the place for `{name}` should be a table")),
    }
    Ok(document.to_string())
}

pub fn uninstall(text: &str, entries: &Value, original: &str) -> Result<String, FormatError> {
    let mut document = parse(text)?;
    let (parents, name, _) = unnest(entries)?;
    if is_foreign_server(&entry(text, &parents, name)) {
        return Ok(text.to_owned());
    }
    let displaced = entry(original, &parents, name);
    if is_foreign_server(&displaced) {
        return install(
            text,
            &parents.iter().rfold(json!({name: displaced}), |inner, key| json!({*key: inner})),
        );
    }
    let parent = parents
        .iter()
        .try_fold(document.as_item_mut(), |item, key| item.as_table_like_mut()?.get_mut(key));
    let Some(removed) = parent.and_then(|parent| parent.as_table_like_mut()?.remove(name)) else {
        return Ok(text.to_owned());
    };
    // Comments above Huddle's table are the user's.
    let above = removed
        .as_table()
        .and_then(|ours| ours.decor().prefix()?.as_str())
        .unwrap_or_default()
        .trim_end();
    if !above.is_empty() {
        let closing = format!("{above}\n{}", document.trailing().as_str().unwrap_or_default());
        document.set_trailing(closing);
    }
    Ok(document.to_string())
}

fn parse(text: &str) -> Result<DocumentMut, FormatError> {
    text.parse().map_err(|error: toml_edit::TomlError| {
        format!(
            "{} on line {}",
            error.message().trim(),
            text::line_at(text, error.span().map_or(0, |span| span.start))
        )
    })
}

fn entry(text: &str, parents: &[&str], name: &str) -> Value {
    let whole: Value = toml_edit::de::from_str(text).unwrap_or_default();
    parents.iter().fold(&whole, |table, key| &table[key])[name].clone()
}

/// The keys that lead to Huddle's table, its name and its content.
fn unnest(mut entries: &Value) -> Result<(Vec<&str>, &str, &Value), FormatError> {
    let mut parents = Vec::new();
    while let Some((key, inner)) = entries.as_object().and_then(|table| table.iter().next()) {
        if is_huddle_name(key) {
            return Ok((parents, key, inner));
        }
        parents.push(key.as_str());
        entries = inner;
    }
    Err("the entries to merge hold no table of Huddle's".to_owned())
}
