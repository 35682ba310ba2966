//! Numbers a text's lines and cuts it into pages that any agent takes whole.

use crate::text;

const PAGE_LINES: usize = 400;
/// Agents truncate a tool's result at 40,000 characters or more, and this leaves space for news.
const PAGE_BYTES: usize = 26_000;
/// A longer line counts as several, so that any part of any text has a number to ask for.
const LINE_BYTES: usize = 4_000;
/// A line's number and separator.
const MARGIN_BYTES: usize = 9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line<'a> {
    /// Counting from 1.
    pub number: usize,
    /// Its byte offset in the whole text.
    pub(super) start: usize,
    pub text: &'a str,
    /// Whether this carries on from the line before, which was too long.
    pub continues: bool,
}

pub fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut start = 0;
    (1..).map_while(move |number| {
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let piece = text::cut(rest, LINE_BYTES).split('\n').next()?;
        let line = Line {
            number,
            start,
            text: piece,
            continues: start > 0 && !text[..start].ends_with('\n'),
        };
        start += piece.len() + usize::from(rest[piece.len()..].starts_with('\n'));
        Some(line)
    })
}

pub struct Page<'a> {
    pub lines: Vec<Line<'a>>,
    /// How many lines the whole text has.
    pub total: usize,
}

impl<'a> Page<'a> {
    /// The page that starts at line `first`.
    pub fn of(text: &'a str, first: usize) -> Self {
        let mut room = PAGE_BYTES;
        let fits = |line: &Line<'_>| {
            room.checked_sub(line.text.len() + MARGIN_BYTES).inspect(|left| room = *left).is_some()
        };
        let shown =
            lines(text).skip(first.saturating_sub(1)).take(PAGE_LINES).take_while(fits).collect();
        Self { lines: shown, total: lines(text).count() }
    }

    /// Where the next page starts, unless this is the last.
    pub fn next(&self) -> Option<usize> {
        self.lines.last().map(|last| last.number + 1).filter(|&next| next <= self.total)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_of_one_enormous_line_add_up_to_it() {
        let text = "é-".repeat(100_000);
        let (mut read, mut next) = (String::new(), Some(1));
        while let Some(first) = next {
            let page = Page::of(&text, first);
            assert!(page.lines.iter().map(|line| line.text.len()).sum::<usize>() <= PAGE_BYTES);
            assert!(page.lines.iter().all(|line| line.continues == (line.number > 1)));
            read.extend(page.lines.iter().map(|line| line.text));
            next = page.next();
        }
        assert_eq!(read, text);
    }
}
