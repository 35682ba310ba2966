//! The view's styles, and the colour of each session.

use std::collections::BTreeMap;

use ratatui::style::{Color, Modifier, Style};

use crate::ids::SessionName;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = PLAIN.add_modifier(Modifier::BOLD);
pub const FAINT: Style = PLAIN.add_modifier(Modifier::DIM);
pub const GOOD: Style = PLAIN.fg(Color::Green);
pub const CAUTION: Style = PLAIN.fg(Color::Yellow);
pub const URGENT: Style = STRONG.fg(Color::Yellow);
pub const BAD: Style = PLAIN.fg(Color::Red);
pub const ACCENT: Style = PLAIN.fg(Color::Cyan);
/// It sets both colours, so that it can be read on a light terminal and on a dark one.
pub const SELECTED: Style = PLAIN.fg(Color::Indexed(255)).bg(Color::Indexed(237));

/// Red and yellow are left out, since they mean trouble.
const SESSION_COLOURS: [Color; 6] = [
    Color::Cyan,
    Color::Magenta,
    Color::LightBlue,
    Color::Green,
    Color::Indexed(173),
    Color::Indexed(141),
];

/// A session gets the least used colour when it is first listed, and keeps it while it is listed.
#[derive(Default)]
pub struct Palette(BTreeMap<SessionName, Color>);

impl Palette {
    pub fn assign(&mut self, listed: &[&SessionName]) {
        self.0.retain(|name, _| listed.contains(&name));
        for &name in listed {
            let uses = |colour: &Color| self.0.values().filter(|it| *it == colour).count();
            let least_used = SESSION_COLOURS.into_iter().min_by_key(uses).unwrap_or_default();
            self.0.entry(name.clone()).or_insert(least_used);
        }
    }

    /// For a session's lines.
    pub fn work(&self, name: &SessionName) -> Style {
        self.0.get(name).map_or(PLAIN, |colour| PLAIN.fg(*colour))
    }

    pub fn name(&self, name: &SessionName) -> Style {
        self.work(name).patch(STRONG)
    }
}
