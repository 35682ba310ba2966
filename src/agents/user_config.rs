//! Reads the settings that an agent keeps for its user, outside the project.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::text;

/// An agent's config folder: the value of `variable`, or else `name` in the home folder.
pub(super) fn folder(variable: &str, name: &str) -> PathBuf {
    let default = || dirs::home_dir().unwrap_or_default().join(name);
    super::variable(variable).map_or_else(default, PathBuf::from)
}

/// Reads the fields of `T` from a JSON file. A missing or broken file gives the default.
pub(super) fn read_json<T: DeserializeOwned + Default>(path: &Path) -> T {
    let source = text::decode(&std::fs::read(path).unwrap_or_default());
    let parsed =
        jsonc_parser::parse_to_serde_value(&source, &jsonc_parser::ParseOptions::default());
    parsed.unwrap_or_default()
}
