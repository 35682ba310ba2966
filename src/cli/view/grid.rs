//! The panels on screen, and which row of which one is selected.

use super::row::Row;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PanelKind {
    NeedsYou,
    Repositories,
    Sessions,
    Board,
    Claims,
    Stopped,
    Notes,
    Screen,
    Radar,
    Landings,
    Activity,
}

impl PanelKind {
    pub fn title(self) -> &'static str {
        match self {
            Self::NeedsYou => "Needs you",
            Self::Repositories => "Repositories",
            Self::Sessions => "Sessions",
            Self::Board => "Board",
            Self::Claims => "Claims",
            Self::Stopped => "Stopped",
            Self::Notes => "Notes",
            Self::Screen => "Screen",
            Self::Radar => "Radar",
            Self::Landings => "Landings",
            Self::Activity => "Activity",
        }
    }

    /// What it says when it has no rows. A panel with nothing to say is not shown.
    pub fn when_empty(self) -> Option<&'static str> {
        match self {
            Self::Repositories => Some("None is connected. Run `huddle connect` in a project."),
            Self::Sessions => Some("Nobody is here. Open an agent in this repository."),
            Self::Activity => {
                Some("Edits, notes, collisions and landings show here as they happen.")
            }
            _ => None,
        }
    }

    /// Whether it goes at the top, across the screen, and is given its lines first.
    pub fn leads(self) -> bool {
        matches!(self, Self::NeedsYou | Self::Repositories | Self::Sessions)
    }
}

pub struct Panel {
    pub kind: PanelKind,
    pub rows: Vec<Row>,
}

/// Panels come and go as the room changes. The selection stays on its row for as long as that is
/// there, so news never moves it just before a key. There are no panels until the first load.
#[derive(Default)]
pub struct Grid {
    pub panels: Vec<Panel>,
    pub focus: usize,
    pub position: usize,
    /// The first row shown in the panel in focus. The others show their first rows.
    pub top: usize,
}

impl Grid {
    pub fn update(&mut self, mut panels: Vec<Panel>) {
        panels.retain(|panel| !panel.rows.is_empty() || panel.kind.when_empty().is_some());
        let Some(focus) = panels.iter().position(|panel| Some(panel.kind) == self.focused()) else {
            return *self = Self { panels, ..Self::default() };
        };
        let key = self.selected().map(|row| &row.key);
        let moved = panels[focus].rows.iter().position(|row| Some(&row.key) == key);
        (self.panels, self.focus) = (panels, focus);
        self.position = moved.unwrap_or(self.position);
        self.move_selection(0);
    }

    pub fn focused(&self) -> Option<PanelKind> {
        self.panels.get(self.focus).map(|panel| panel.kind)
    }

    pub fn selected(&self) -> Option<&Row> {
        self.panels.get(self.focus)?.rows.get(self.position)
    }

    pub fn select_first(&mut self, is_wanted: impl Fn(&Row) -> bool) {
        let find = |(focus, panel): (usize, &Panel)| {
            Some((focus, panel.rows.iter().position(&is_wanted)?))
        };
        if let Some(place) = self.panels.iter().enumerate().find_map(find) {
            (self.focus, self.position) = place;
        }
    }

    /// Goes one panel on or back, and round at the ends.
    pub fn move_focus(&mut self, is_forward: bool) {
        let count = self.panels.len().max(1);
        self.focus = (self.focus + if is_forward { 1 } else { count - 1 }) % count;
        (self.position, self.top) = (0, 0);
    }

    pub fn move_selection(&mut self, rows: isize) {
        let count = self.panels.get(self.focus).map_or(0, |panel| panel.rows.len());
        self.position = self.position.saturating_add_signed(rows).min(count.saturating_sub(1));
    }
}
