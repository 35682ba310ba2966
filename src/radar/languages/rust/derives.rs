//! Finds the types beside which a derive may put more, as `Builder` puts `ConfigBuilder`.

use std::collections::BTreeSet;

use crate::radar::outline::{ParsedFile, descendants, parts};

/// These only implement a trait.
const PLAIN_DERIVES: &str = "Args Clone Copy Debug Default Deserialize Display Eq Error From Hash \
    JsonSchema Ord Parser PartialEq PartialOrd Serialize Subcommand ValueEnum";

pub fn types_with_unknown(source: &ParsedFile<'_>) -> BTreeSet<String> {
    let (mut types, mut has_unknown) = (BTreeSet::new(), false);
    for item in parts(source.root) {
        if item.kind() == "attribute_item" {
            let words = descendants(item, |_| true).filter(|node| node.kind() == "identifier");
            let mut derives = words.map(|it| source.text_of(it)).skip_while(|it| *it != "derive");
            has_unknown |= derives.any(|name| {
                name.starts_with(char::is_uppercase)
                    && !PLAIN_DERIVES.split(' ').any(|it| it == name)
            });
        } else if std::mem::take(&mut has_unknown) {
            types.extend(source.field(item, "name").map(str::to_owned));
        }
    }
    types
}
