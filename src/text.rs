//! Making other people's text safe to show, and the small grammar of Huddle's messages.

use std::fmt::Display;
use std::time::Duration;

/// Decodes UTF-8, or whatever a byte-order mark names. An invalid byte becomes U+FFFD.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// The text with LF line ends and nothing that a terminal would obey.
pub fn plain(text: &str) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t')) {
        return text.to_owned();
    }
    let mut plain = String::with_capacity(text.len());
    // Line by line, so that an unfinished escape sequence cannot swallow the rest.
    for line in text.replace("\r\n", "\n").split_inclusive(is_line_break) {
        let content = line.strip_suffix(is_line_break).unwrap_or(line);
        let printable = anstream::adapter::strip_str(content).flat_map(str::chars);
        plain.extend(printable.filter(|&c| !is_invisible_command(c)));
        if content.len() < line.len() {
            plain.push('\n');
        }
    }
    plain
}

fn is_line_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Control characters but for the tab, and the marks that reorder text or break its line.
pub fn is_invisible_command(c: char) -> bool {
    c != '\t' && c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A name with its invisible commands written as `\u{202e}`, so that it cannot pass for another.
pub fn spelled_out(name: &str) -> String {
    let mut spelled = String::with_capacity(name.len());
    for c in name.chars() {
        if is_invisible_command(c) { spelled.extend(c.escape_default()) } else { spelled.push(c) }
    }
    spelled
}

/// As [`spelled_out`], for a whole message on its way to a model or a terminal. It keeps its lines.
pub fn printable(message: &str) -> String {
    let lines = message.split('\n').map(|line| spelled_out(line.trim_end_matches('\r')));
    lines.collect::<Vec<_>>().join("\n")
}

/// The first line that says anything, as plain text of at most `width` characters.
pub fn headline(text: &str, width: usize) -> Option<String> {
    let line = text.lines().map(plain).find(|line| !line.trim().is_empty())?;
    let line = line.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() <= width {
        return Some(line);
    }
    Some(line.chars().take(width - 1).chain(['…']).collect())
}

/// Puts `> ` before each line, so that quoted words cannot pass for Huddle's own.
pub fn block_quote(text: &str) -> String {
    plain(text).lines().map(|line| format!("> {line}")).collect::<Vec<_>>().join("\n")
}

/// One line in double quotes, which its content cannot close.
pub fn in_quotes(line: &str) -> String {
    format!("\"{}\"", line.replace('"', "'"))
}

/// The longest start of `text` that fits in `bytes`.
pub fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The last `count` lines, less any blank ones at the end.
pub fn last_lines(text: &str, count: usize) -> String {
    let lines: Vec<&str> = text.trim_end().lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

/// As much of a failed command's output as an error shows.
pub fn quoted_end(output: &str) -> String {
    block_quote(&last_lines(output, 15))
}

/// The number of the line that holds a byte offset, counting from 1.
pub fn line_at(text: &str, offset: usize) -> usize {
    cut(text, offset).matches('\n').count() + 1
}

/// `1,058,673`.
pub fn in_thousands(number: i64) -> String {
    match number / 1_000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", in_thousands(thousands), (number % 1_000).abs()),
    }
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a, b, c`, or `a, b and 7 more` where there are more than `most`.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>, max: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(max).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// The hunks of a unified diff, without file headers.
pub fn diff(old: &str, new: &str) -> String {
    let diff =
        similar::TextDiff::configure().timeout(Duration::from_millis(300)).diff_lines(old, new);
    diff.unified_diff().missing_newline_hint(false).to_string()
}

/// As [`diff`], for files that may not be text.
pub fn diff_bytes(old: &[u8], new: &[u8]) -> String {
    let (old, new) = (decode(old), decode(new));
    if old.contains('\0') || new.contains('\0') { "(binary)".to_owned() } else { diff(&old, &new) }
}

/// How a text file was saved, so that an edit can save it the same way.
#[derive(Clone, Copy, Debug, Default)]
pub struct Encoding {
    byte_order_mark: bool,
    crlf: bool,
}

impl Encoding {
    /// Splits a file's text into how it was saved, and what it says with LF line ends.
    pub fn strip(saved: &str) -> (Self, String) {
        let text = saved.strip_prefix('\u{feff}').unwrap_or(saved);
        let count = |end: &str| memchr::memmem::find_iter(text.as_bytes(), end).count();
        let crlf = text.contains('\r') && count("\r\n") * 2 > count("\n");
        let encoding = Self { byte_order_mark: text.len() < saved.len(), crlf };
        (encoding, if crlf { text.replace("\r\n", "\n") } else { text.to_owned() })
    }

    pub fn apply(self, text: &str) -> String {
        let mark = if self.byte_order_mark { "\u{feff}" } else { "" };
        if self.crlf {
            format!("{mark}{}", text.replace('\n', "\r\n"))
        } else {
            format!("{mark}{text}")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_text_holds_nothing_that_a_terminal_obeys() {
        assert_eq!(plain("\x1b[31mred\x1b[0m\r\nbell\x07\tend\u{9b}\u{202e}"), "red\nbell\tend");
        assert_eq!(plain("title\x1b]0;never closed\nnext"), "title\nnext");
    }

    #[test]
    fn no_kind_of_line_break_escapes_a_quote() {
        assert_eq!(block_quote("a\rb\u{2028}c\r\nd"), "> a\n> b\n> c\n> d");
    }

    #[test]
    fn a_headline_is_the_first_line_with_words() {
        assert_eq!(headline("\n  \n fix  the\tbug\nmore", 40).unwrap(), "fix the bug");
        assert_eq!(headline("ééééé", 4).unwrap(), "ééé…");
        assert_eq!(headline(" \n", 4), None);
    }

    #[test]
    fn a_file_is_saved_the_way_it_was_found() {
        for saved in ["a\nb\n", "\u{feff}a\r\nb\r\n", "a\r\nb\nc\n", ""] {
            let (encoding, text) = Encoding::strip(saved);
            assert_eq!(encoding.apply(&text), saved);
        }
    }
}
