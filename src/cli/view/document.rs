//! Text for the reader and the preview: styled, and wrapped to the width that it is shown at.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation as _;
use unicode_width::UnicodeWidthStr as _;

use super::attachment::Section;
use super::theme::{BAD, FAINT, PLAIN, Palette, STRONG};
use crate::ids::SessionName;
use crate::text;

/// All its text has been made plain. It is wrapped when it is first drawn, and again only when the
/// width changes, so scrolling a long diff costs nothing.
#[derive(Default)]
pub struct Document {
    passages: Vec<Passage>,
    wrapped: Option<(usize, Vec<Line<'static>>)>,
}

/// One line of the text, which may take several on screen.
struct Passage {
    /// Starts each of its lines on screen.
    gutter: Span<'static>,
    text: String,
    style: Style,
}

impl Document {
    pub fn of_text(content: &str) -> Self {
        let mut document = Self::default();
        document.add_text(content, PLAIN);
        document
    }

    pub fn of_sections(sections: &[Section], palette: &Palette) -> Self {
        let name_width = |section: &Section| match section {
            Section::Patch { author, .. } => author.as_str().len(),
            Section::Heading(_) | Section::Text(_) => 0,
        };
        let name_width = sections.iter().map(name_width).max().unwrap_or(0);
        let mut document = Self::default();
        for section in sections {
            match section {
                Section::Heading(heading) => document.add_heading(heading),
                Section::Text(content) => document.add_text(content, PLAIN),
                Section::Patch { author, patch } => {
                    document.add_patch(patch, author, name_width, palette);
                }
            }
        }
        document
    }

    pub fn lines(&mut self, width: usize) -> &[Line<'static>] {
        self.wrapped.take_if(|(wrapped_at, _)| *wrapped_at != width);
        let wrap = || (width, self.passages.iter().flat_map(|it| it.wrap(width)).collect());
        &self.wrapped.get_or_insert_with(wrap).1
    }

    fn add_heading(&mut self, heading: &str) {
        if !self.passages.is_empty() {
            self.add_text("\n", PLAIN);
        }
        self.add_text(heading, STRONG);
    }

    fn add_text(&mut self, content: &str, style: Style) {
        for line in text::plain(content).lines() {
            self.add_line(Span::default(), line, style);
        }
    }

    /// The author's name is beside each changed line, so that colour is never needed.
    fn add_patch(&mut self, patch: &str, author: &SessionName, width: usize, palette: &Palette) {
        let named = Span::styled(format!("{:width$} │", author.as_str()), palette.work(author));
        let unnamed = Span::styled(format!("{:width$} │", ""), FAINT);
        let patch = text::plain(patch);
        let mut lines = patch.lines().peekable();
        while let Some(line) = lines.next() {
            let new_name =
                lines.next_if(|next| line.starts_with("--- ") && next.starts_with("+++ "));
            if let Some(new_name) = new_name {
                self.add_heading(line);
                self.add_text(new_name, STRONG);
                continue;
            }
            match line.chars().next() {
                Some('+') => self.add_line(named.clone(), line, palette.work(author)),
                Some('-') => self.add_line(named.clone(), line, BAD),
                Some(' ') | None => self.add_line(unnamed.clone(), line, PLAIN),
                Some(_) => self.add_line(unnamed.clone(), line, FAINT),
            }
        }
    }

    fn add_line(&mut self, gutter: Span<'static>, line: &str, style: Style) {
        self.passages.push(Passage { gutter, text: line.replace('\t', "    "), style });
    }
}

impl Passage {
    /// Breaks after a space if there is one in the line's second half, and otherwise at the edge.
    fn wrap(&self, width: usize) -> Vec<Line<'static>> {
        let width = width.saturating_sub(self.gutter.width()).max(1);
        let (mut lines, mut rest) = (Vec::new(), self.text.as_str());
        loop {
            let mut used = 0;
            let overflow = rest.grapheme_indices(true).find(|(at, grapheme)| {
                used += grapheme.width();
                used > width && *at > 0
            });
            let end = overflow.map_or(rest.len(), |(edge, _)| {
                rest[..edge].rfind(' ').filter(|at| *at > edge / 2).map_or(edge, |at| at + 1)
            });
            let piece = Span::styled(rest[..end].to_owned(), self.style);
            lines.push(Line::from(vec![self.gutter.clone(), piece]));
            rest = &rest[end..];
            if rest.is_empty() {
                return lines;
            }
        }
    }
}
