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
    /// Nothing is selected until the next move, or a key would act on a row that nobody chose.
    has_lost_row: bool,
}

impl Grid {
    pub fn update(&mut self, mut panels: Vec<Panel>) {
        panels.retain(|panel| !panel.rows.is_empty() || panel.kind.when_empty().is_some());
        let (kind, was) = (self.focused(), self.selected().cloned());
        let focus = panels.iter().position(|panel| Some(panel.kind) == kind);
        (self.panels, self.focus) = (panels, focus.unwrap_or_default());
        if let Some(was) = was {
            let is_same = |row: &Row| row.key == was.key;
            let moved = focus.and_then(|it| self.panels[it].rows.iter().position(is_same));
            match moved {
                Some(position) => self.position = position,
                None => self.follow(&was),
            }
        }
        self.position = self.position.min(self.rows().len().saturating_sub(1));
    }

    /// Goes from a row that has gone to its session's, or else to none.
    fn follow(&mut self, gone: &Row) {
        let sessions = self.panels.iter().position(|panel| panel.kind == PanelKind::Sessions);
        let place = sessions.filter(|_| gone.session.is_some()).and_then(|focus| {
            Some((focus, self.panels[focus].rows.iter().position(|it| it.session == gone.session)?))
        });
        self.has_lost_row = place.is_none();
        (self.focus, self.position) = place.unwrap_or((self.focus, self.position));
    }

    fn rows(&self) -> &[Row] {
        self.panels.get(self.focus).map_or(&[], |panel| &panel.rows)
    }

    pub fn focused(&self) -> Option<PanelKind> {
        self.panels.get(self.focus).map(|panel| panel.kind)
    }

    pub fn selected(&self) -> Option<&Row> {
        self.rows().get(self.position).filter(|_| !self.has_lost_row)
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
        (self.position, self.top, self.has_lost_row) = (0, 0, false);
    }

    pub fn move_selection(&mut self, rows: isize) {
        let last = self.rows().len().saturating_sub(1);
        (self.position, self.has_lost_row) =
            (self.position.saturating_add_signed(rows).min(last), false);
    }
}
