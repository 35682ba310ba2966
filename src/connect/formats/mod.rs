//! Adds Huddle's entries to a file's text and takes them out again, leaving the rest as it was.

mod excludes;
mod json;
mod toml;

use crate::agents::{Content, MARKER};
use crate::text::Encoding;

/// Why a file could not be edited, with the line where there is one.
pub type FormatError = String;

/// The text with the entries in it. If they are there already, it comes back unchanged.
pub fn install(saved: &str, content: &Content) -> Result<String, FormatError> {
    edit(saved, |text| match content {
        Content::Json(entries) => json::install(text, entries),
        Content::Toml(entries) => toml::install(text, entries),
        Content::File(own) if text.trim().is_empty() || text.contains(MARKER) => Ok(own.clone()),
        Content::File(_) => Err("it has Huddle's name, and Huddle did not write it".to_owned()),
        Content::Excludes(patterns) => Ok(excludes::install(text, patterns)),
    })
}

/// The text without the entries, or any container that only they needed. `original` is the file
/// from before they were installed.
pub fn uninstall(saved: &str, content: &Content, original: &str) -> Result<String, FormatError> {
    let (_, original) = Encoding::strip(original);
    edit(saved, |text| match content {
        Content::Json(entries) => json::uninstall(text, entries, &original),
        Content::Toml(entries) => toml::uninstall(text, entries, &original),
        Content::File(_) => Ok(if text.contains(MARKER) { String::new() } else { text.to_owned() }),
        Content::Excludes(_) => Ok(excludes::uninstall(text)),
    })
}

/// Whether a config holds nothing but white space and empty braces.
pub fn is_empty(saved: &str) -> bool {
    saved.chars().all(|c| c.is_whitespace() || "{}\u{feff}".contains(c))
}

/// Whether an entry under one of Huddle's names starts some other program.
fn is_foreign_server(entry: &serde_json::Value) -> bool {
    entry.get("url").is_some() || entry.get("command").is_some() && entry["args"][0] != "mcp"
}

/// Applies `change` to the text without its byte-order mark and CRLFs, and then puts them back: the
/// parsers reject the first and lose the second.
fn edit(
    saved: &str,
    change: impl FnOnce(&str) -> Result<String, FormatError>,
) -> Result<String, FormatError> {
    let (encoding, text) = Encoding::strip(saved);
    let changed = change(&text)?;
    Ok(if changed == text { saved.to_owned() } else { encoding.apply(&changed) })
}
