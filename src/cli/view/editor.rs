//! The box that a note or a commit message is typed in.

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use tui_input::backend::crossterm::to_input_request;
use tui_input::{Input, InputRequest};
use unicode_segmentation::UnicodeSegmentation as _;
use unicode_width::UnicodeWidthStr;

use crate::text;

#[derive(Default)]
pub struct TextEditor(Input);

/// The text as lines of one width, with the cursor's place among them.
pub struct WrappedInput {
    pub lines: Vec<String>,
    pub row: usize,
    pub column: usize,
}

impl TextEditor {
    pub fn text(&self) -> &str {
        self.0.value()
    }

    pub fn press(&mut self, key: KeyEvent) {
        // The crate looks for these with Meta, which terminals report as Alt.
        let request = match (key.modifiers, key.code) {
            (KeyModifiers::ALT, KeyCode::Left | KeyCode::Char('b')) => InputRequest::GoToPrevWord,
            (KeyModifiers::ALT, KeyCode::Right | KeyCode::Char('f')) => InputRequest::GoToNextWord,
            (KeyModifiers::ALT, KeyCode::Char('d')) => InputRequest::DeleteNextWord,
            (KeyModifiers::ALT, KeyCode::Enter) => InputRequest::InsertChar('\n'),
            (KeyModifiers::CONTROL, KeyCode::Char('d')) => InputRequest::DeleteNextChar,
            (_, KeyCode::Up) => InputRequest::SetCursor(self.cursor_on_line(-1)),
            (_, KeyCode::Down) => InputRequest::SetCursor(self.cursor_on_line(1)),
            (_, KeyCode::Char(c)) if text::is_invisible_command(c) => return,
            _ => match to_input_request(&Event::Key(key)) {
                Some(request) => request,
                None => return,
            },
        };
        self.0.handle(request);
    }

    pub fn paste(&mut self, pasted: &str) {
        let (before, after) = self.text().split_at(self.cursor_offset());
        let before = format!("{before}{}", text::plain(pasted));
        self.0 = Input::new(format!("{before}{after}")).with_cursor(before.chars().count());
    }

    pub fn wrap(&self, width: usize) -> WrappedInput {
        let (mut lines, mut line, mut used) = (Vec::new(), String::new(), 0);
        let (cursor, mut place) = (self.cursor_offset(), (0, 0));
        // The cursor can also stand on a blank after the text.
        for (at, grapheme) in self.text().grapheme_indices(true).chain([(self.text().len(), " ")]) {
            let shown = if matches!(grapheme, "\n" | "\t") { " " } else { grapheme };
            let starts_word = line.ends_with(' ') && shown != " ";
            let word = starts_word.then(|| self.text()[at..].split_whitespace().next()).flatten();
            // A word moves whole to the next line, if it fits there.
            let needed =
                word.map(UnicodeWidthStr::width).filter(|it| *it <= width).unwrap_or(shown.width());
            if used > 0 && used + needed > width {
                lines.push(std::mem::take(&mut line));
                used = 0;
            }
            if at <= cursor {
                place = (lines.len(), used);
            }
            line.push_str(shown);
            used = if grapheme == "\n" { width.max(1) } else { used + shown.width() };
        }
        lines.push(line);
        WrappedInput { lines, row: place.0, column: place.1 }
    }

    /// The same column of the line above or below, or else the text's start or end.
    fn cursor_on_line(&self, step: isize) -> usize {
        let before = &self.text()[..self.cursor_offset()];
        let column = before.chars().rev().take_while(|c| *c != '\n').count();
        let Some(line) = before.matches('\n').count().checked_add_signed(step) else { return 0 };
        let mut lengths = self.text().split('\n').map(|line| line.chars().count());
        let start: usize = lengths.by_ref().take(line).map(|length| length + 1).sum();
        start + column.min(lengths.next().unwrap_or_default())
    }

    fn cursor_offset(&self) -> usize {
        self.text().char_indices().nth(self.0.cursor()).map_or(self.text().len(), |(at, _)| at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cursor_follows_wide_and_combining_characters_across_lines() {
        let mut editor = TextEditor::default();
        editor.paste("a日本e\u{301}\nx");
        assert_eq!(editor.wrap(4).lines, ["a日", "本e\u{301} ", "x "]);
        for expected in [(2, 1), (2, 0), (1, 3), (1, 2), (1, 0), (0, 1), (0, 0), (0, 0)] {
            let WrappedInput { row, column, .. } = editor.wrap(4);
            assert_eq!((row, column), expected);
            editor.press(KeyCode::Left.into());
        }
    }

    #[test]
    fn up_and_down_keep_the_column_where_they_can() {
        let mut editor = TextEditor::default();
        editor.paste("first\nab\nlast");
        for (key, expected) in
            [(KeyCode::Up, 8), (KeyCode::Up, 2), (KeyCode::Up, 0), (KeyCode::Down, 6)]
        {
            editor.press(key.into());
            assert_eq!(editor.cursor_offset(), expected);
        }
    }

    #[test]
    fn only_a_word_longer_than_a_line_is_broken() {
        let mut editor = TextEditor::default();
        editor.paste("one three a tremendous");
        assert_eq!(editor.wrap(7).lines, ["one ", "three a", " tremen", "dous "]);
    }
}
