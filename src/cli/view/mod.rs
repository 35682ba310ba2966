//! `huddle view`: a live, full-screen view of a room, or of every repository.
//!
//! `background` loads a `snapshot`, `panels` makes rows of it, and `draw` shows them where `layout`
//! says. `app` decides what a key does, and `event_loop` carries that out.

mod alerts;
mod app;
mod attachment;
mod background;
mod console;
mod document;
mod draw;
mod editor;
mod event_loop;
mod grid;
mod keys;
mod layout;
mod panels;
mod popup;
mod row;
mod snapshot;
mod theme;
mod writes;

use std::io::IsTerminal as _;

use self::event_loop::EventLoop;
use super::terminal::Terminal;
use crate::error::{Error, Result};
use crate::room::maintenance;

/// Watch live who needs you and what is happening, and act on it
#[derive(clap::Args)]
pub struct ViewArgs {
    /// Every connected repository, from any folder
    #[arg(long)]
    all: bool,
}

impl ViewArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = (!self.all).then(|| super::open_room(terminal)).transpose()?;
        if !terminal.can_ask() || !std::io::stdout().is_terminal() {
            let command = if self.all { "status --all" } else { "peers" };
            return Err(Error::new("`huddle view` needs a terminal")
                .hint(format!("for the same facts as text or JSON, use `huddle {command}`")));
        }
        let checkout = room.as_ref().map(|room| room.repo.here().root.clone());
        if let Some(room) = room {
            maintenance::spawn(room.repo.here().root.clone(), room.environment);
        }
        EventLoop::start(checkout)?.run()
    }
}
