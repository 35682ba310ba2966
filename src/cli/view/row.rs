//! One row of a panel: what it shows, what it stands for, and how it is cut to fit.

use std::path::PathBuf;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation as _;
use unicode_width::UnicodeWidthStr as _;

use super::attachment::RowAttachment;
use crate::claims::Target;
use crate::ids::{DiscussionId, SessionName, WorktreeName};
use crate::text;

const WIDEST_CELL: usize = 400;
/// A cell that would be cut shorter than this is left out.
const NARROWEST_CELL: usize = 4;

/// Rows are made anew whenever the room changes, and each second for the ages in them.
#[derive(Clone, Default)]
pub struct Row {
    /// Identifies the row across updates, so that the selection stays on it.
    pub key: String,
    pub cells: Cells,
    /// Shown at the right edge.
    pub margin: Cells,
    /// Shown on a second line where there is space, and otherwise after the cells.
    pub aside: Cells,
    /// The full text, which Enter shows above the attachment.
    pub detail: String,
    pub attachment: Option<RowAttachment>,

    // What the keys act on while this row is selected.
    pub session: Option<SessionName>,
    pub claim: Option<Target>,
    pub question: Option<DiscussionId>,
    pub worktree: Option<WorktreeName>,
    pub repository: Option<PathBuf>,
    pub is_unread: bool,
}

impl Row {
    pub fn height(&self, is_roomy: bool) -> usize {
        if is_roomy && !self.aside.0.is_empty() { 2 } else { 1 }
    }

    /// The width below which a name would be cut.
    pub fn least_width(&self) -> usize {
        let cells = self.cells.0.iter().chain(&self.margin.0);
        cells.map(|it| if it.cut == Cut::Never { it.width() } else { NARROWEST_CELL } + 1).sum()
    }

    pub fn lines(&self, width: usize, is_roomy: bool) -> Vec<Line<'static>> {
        let (mut cells, margin) = (self.cells.clone(), self.margin.fit(width));
        let second = (self.height(is_roomy) == 2).then(|| {
            let indent = cells.0.first().map_or(0, |first| first.width() + 1);
            let aside = self.aside.fit(width.saturating_sub(indent));
            [Span::raw(" ".repeat(indent))].into_iter().chain(aside).collect()
        });
        if second.is_none() {
            cells.0.extend(self.aside.0.iter().cloned());
        }
        let space = width.saturating_sub(if margin.width() == 0 { 0 } else { margin.width() + 2 });
        let mut first = cells.fit(space);
        if first.width() <= space {
            first.push_span(" ".repeat(width.saturating_sub(first.width() + margin.width())));
            first.extend(margin);
        }
        [first].into_iter().chain(second).collect()
    }
}

/// Pieces of text side by side. All of it is made plain here, so none can command the terminal.
#[derive(Clone, Default)]
pub struct Cells(Vec<Cell>);

#[derive(Clone)]
struct Cell {
    text: String,
    style: Style,
    cut: Cut,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cut {
    Never,
    End,
    Start,
}

impl Cells {
    /// Adds what is never cut, such as a name.
    pub fn whole(self, content: &str, style: Style) -> Self {
        self.add(content, style, Cut::Never)
    }

    /// As [`Self::whole`], padded to `width` even if it is empty.
    pub fn column(mut self, content: &str, width: usize, style: Style) -> Self {
        let mut text = text::headline(content, WIDEST_CELL).unwrap_or_default();
        text.push_str(&" ".repeat(width.saturating_sub(text.width())));
        self.0.extend((!text.is_empty()).then_some(Cell { text, style, cut: Cut::Never }));
        self
    }

    /// Adds what may lose its end.
    pub fn prose(self, content: &str, style: Style) -> Self {
        self.add(&content.replace('\n', " "), style, Cut::End)
    }

    /// Adds what may lose its start.
    pub fn path(self, content: &str, style: Style) -> Self {
        self.add(content, style, Cut::Start)
    }

    fn add(mut self, content: &str, style: Style, cut: Cut) -> Self {
        self.0.extend(text::headline(content, WIDEST_CELL).map(|text| Cell { text, style, cut }));
        self
    }

    /// Cuts the widest cells first. It is wider than `width` only if the whole cells are.
    pub fn fit(&self, width: usize) -> Line<'static> {
        let (whole, mut elastic): (Vec<_>, Vec<_>) =
            self.0.iter().enumerate().partition(|(_, cell)| cell.cut == Cut::Never);
        let taken: usize = whole.iter().map(|(_, cell)| cell.width() + 1).sum();
        let mut space = (width + 1).saturating_sub(taken);
        let mut widths: Vec<usize> = self.0.iter().map(Cell::width).collect();
        elastic.sort_by_key(|(_, cell)| cell.width());
        for (done, (index, cell)) in elastic.iter().enumerate() {
            let share = (space / (elastic.len() - done)).saturating_sub(1);
            widths[*index] = cell.width().min(if share < NARROWEST_CELL { 0 } else { share });
            space -= if widths[*index] == 0 { 0 } else { widths[*index] + 1 };
        }
        let shown = self.0.iter().zip(widths).filter(|(_, width)| *width > 0);
        shown.flat_map(|(cell, width)| [Span::raw(" "), cell.within(width)]).skip(1).collect()
    }
}

impl Cell {
    fn width(&self) -> usize {
        self.text.width()
    }

    fn within(&self, width: usize) -> Span<'static> {
        let mut used = "…".width();
        let fits = |grapheme: &&str| {
            used += grapheme.width();
            used <= width
        };
        let graphemes = self.text.graphemes(true);
        let text = if self.width() <= width {
            self.text.clone()
        } else if self.cut == Cut::Start {
            let kept: usize = graphemes.rev().take_while(fits).map(str::len).sum();
            format!("…{}", &self.text[self.text.len() - kept..])
        } else {
            graphemes.take_while(fits).chain(["…"]).collect()
        };
        Span::styled(text, self.style)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_and_prose_give_way_to_names() {
        let style = Style::new();
        let cells = Cells::default().path("src/billing/税金.rs", style).whole("claude-1", style);
        let cells = cells.prose("rounds the tax", style);
        for (width, expected) in [
            (43, "src/billing/税金.rs claude-1 rounds the tax"),
            (38, "…lling/税金.rs claude-1 rounds the tax"),
            (24, "…金.rs claude-1 rounds…"),
            (9, "claude-1"),
            (0, "claude-1"),
        ] {
            assert_eq!(cells.fit(width).to_string(), expected);
        }
    }
}
