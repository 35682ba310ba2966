//! The two kinds of pattern in JavaScript's configuration: specifiers with one `*`, and globs.

use std::collections::BTreeMap;

use globset::GlobBuilder;

/// The entry that a specifier selects, and what its `*` stands for. An exact key wins, and then the
/// one with the most before its `*`, in TypeScript and in Node alike.
pub fn best_match<'m, 's, T>(
    entries: &'m BTreeMap<String, T>,
    specifier: &'s str,
) -> Option<(&'m T, &'s str)> {
    if let Some(exact) = entries.get(specifier) {
        return Some((exact, ""));
    }
    let matches = entries.iter().filter_map(|(pattern, value)| {
        let (prefix, suffix) = pattern.split_once('*')?;
        let middle = specifier.strip_prefix(prefix)?.strip_suffix(suffix)?;
        Some(((prefix.len(), suffix.len()), (value, middle)))
    });
    matches.max_by_key(|(lengths, _)| *lengths).map(|(_, found)| found)
}

/// Name by name, since compiling a glob costs more than all else in finding a module, and most
/// patterns have only plain names and stars.
pub fn glob_matches(pattern: &str, path: &str) -> bool {
    let names = |path| -> Vec<&str> {
        str::split(path, '/').filter(|name| !matches!(*name, "" | ".")).collect()
    };
    names_match(&names(pattern), &names(path))
}

fn names_match(patterns: &[&str], names: &[&str]) -> bool {
    match (patterns, names) {
        (["**", rest @ ..], _) => (0..=names.len()).any(|skip| names_match(rest, &names[skip..])),
        ([pattern, patterns @ ..], [name, names @ ..]) => {
            name_matches(pattern, name) && names_match(patterns, names)
        }
        _ => patterns.is_empty() && names.is_empty(),
    }
}

fn name_matches(pattern: &str, name: &str) -> bool {
    let is_plain = |text: &str| !text.contains(['*', '?', '[', '{']);
    match pattern.strip_prefix('*') {
        Some(end) if is_plain(end) => name.ends_with(end),
        _ if pattern == name || is_plain(pattern) => pattern == name,
        _ => GlobBuilder::new(pattern).build().is_ok_and(|it| it.compile_matcher().is_match(name)),
    }
}
