//! Reads a person's goal for what must not get lost on the way: its items and its exact strings.

use std::sync::LazyLock;

use regex::Regex;

const MAX_ITEMS: usize = 40;

/// Text in backticks or in quotes. An apostrophe within a word opens and closes nothing.
static QUOTED: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?s)```.*?```|`([^`\n]+)`|"([^"\n]+)"|“([^”\n]+)”|\B'([^\n]+?)'\B"#).ok()
});
/// A blank line, the start of a list's entry, or the gap between two sentences.
static BREAK: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"((?:^|\n)\s*(?:[-*•]|\d+[.)])\s+|\n\s*\n)|[.!?](\s+)\p{Lu}").ok()
});

/// What the goal puts in quotes or backticks.
pub fn exact_strings(goal: &str) -> Vec<&str> {
    let mut strings = Vec::new();
    for found in QUOTED.iter().flat_map(|quoted| quoted.captures_iter(goal)) {
        let inner = found.iter().skip(1).flatten().next().map(|inner| inner.as_str());
        strings.extend(inner.filter(|it| !it.trim().is_empty() && !strings.contains(it)));
    }
    strings
}

/// Its sentences and list entries. Nothing that is quoted is split.
pub fn items(goal: &str) -> Vec<&str> {
    let quotes: Vec<_> =
        QUOTED.iter().flat_map(|it| it.find_iter(goal)).map(|it| it.range()).collect();
    let gaps =
        BREAK.iter().flat_map(|it| it.captures_iter(goal)).filter_map(|it| it.get(1).or(it.get(2)));
    let gaps = gaps.filter(|gap| !quotes.iter().any(|quote| quote.contains(&gap.start())));
    let (mut items, mut start) = (Vec::new(), 0);
    for gap in gaps.take(MAX_ITEMS - 1) {
        items.push(goal[start..gap.start()].trim());
        start = gap.end();
    }
    items.push(goal[start..].trim());
    items.retain(|item| !item.is_empty());
    items
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exact_strings_are_those_in_any_kind_of_quotes() {
        let goal = "Don't print 'it's on', but \"Hi. There\" or “Hej” from `a | b`, `a | b`. The users' say.\n```\nx\n```";
        assert_eq!(exact_strings(goal), ["it's on", "Hi. There", "Hej", "a | b"]);
    }

    #[test]
    fn items_are_sentences_and_entries_however_the_lines_are_wrapped() {
        let goal = "Make a v1.2 tool that\r\nsays \"Hi. There\". Test it!\r\n\r\n- one\r\n  more\r\n2) two";
        assert_eq!(
            items(goal),
            ["Make a v1.2 tool that\r\nsays \"Hi. There\".", "Test it!", "one\r\n  more", "two"]
        );
        assert_eq!(items(&"- x\n".repeat(99)).len(), MAX_ITEMS - 1);
    }
}
