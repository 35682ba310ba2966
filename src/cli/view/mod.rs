//! `huddle view`: a live, full-screen view of the room.
//!
//! The main thread sleeps until a key, a signal or a new dashboard arrives.

mod app;
mod draw;
mod panels;

use std::io::IsTerminal as _;
use std::ops::ControlFlow;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyEventKind};
use ratatui::crossterm::execute;

use self::app::{App, Flow};
use self::draw::TerminalSupport;
use super::terminal::Terminal;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::room::dashboard::Dashboard;
use crate::room::{self, Revision, Room, maintenance};
use crate::settings::{self, Environment};

/// How often the room is asked whether it has changed, which takes microseconds.
const POLL: Duration = Duration::from_millis(250);
/// The dashboard is reloaded this often anyway, since a crash or a commit does not write to the
/// room.
const QUIET_PERIOD: Duration = Duration::from_secs(5);
/// Loading the dashboard runs git, which is slow in a large repository. So the next load waits a
/// multiple of the time that the last one took: the first ratio if the room has changed, else the
/// second.
const WAIT_RATIOS: [u32; 2] = [5, 100];

/// Watch the room live, send notes, release claims and read diffs
#[derive(clap::Args)]
pub struct ViewArgs {}

enum Message {
    Input(Event),
    Room(Box<Result<Dashboard>>),
    Quit,
}

impl ViewArgs {
    #[expect(clippy::unused_self, reason = "every command has this shape")]
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        if !terminal.can_ask() || !std::io::stdout().is_terminal() {
            return Err(Error::new("`huddle view` needs a terminal")
                .hint("for the same facts as text or JSON, use `huddle peers`"));
        }
        let app = App::new(room.repo.clone(), &room.person()?.dashboard()?);
        let (send, messages) = mpsc::channel();
        forward_signals(send.clone())?;
        maintenance::spawn(room.repo.here().root.clone(), room.environment);
        watch_room(room.repo, send.clone());

        // This also restores the terminal on a panic.
        let mut screen = ratatui::try_init()?;
        drop(execute!(std::io::stdout(), event::EnableBracketedPaste));
        std::thread::spawn(move || {
            while event::read().is_ok_and(|input| send.send(Message::Input(input)).is_ok()) {}
            drop(send.send(Message::Quit));
        });
        let outcome = event_loop(app, &mut screen, &messages);
        drop(execute!(std::io::stdout(), event::DisableBracketedPaste));
        drop((screen.show_cursor(), ratatui::try_restore()));
        outcome
    }
}

fn event_loop(
    mut app: App,
    screen: &mut DefaultTerminal,
    messages: &Receiver<Message>,
) -> Result<()> {
    let support = TerminalSupport {
        has_colour: anstream::AutoStream::choice(&std::io::stdout())
            != anstream::ColorChoice::Never,
        is_ascii: settings::ascii_only(),
    };
    loop {
        screen.draw(|frame| draw::draw(frame, &mut app, support))?;
        match messages.recv().unwrap_or(Message::Quit) {
            Message::Input(Event::Key(key)) if key.kind != KeyEventKind::Release => {
                if app.press(key) == Flow::Quit {
                    return Ok(());
                }
            }
            Message::Input(Event::Paste(text)) => app.paste(&text),
            Message::Input(_) => {}
            Message::Room(dashboard) => app.update(*dashboard),
            Message::Quit => return Ok(()),
        }
    }
}

fn watch_room(repo: Repo, send: Sender<Message>) {
    let load = move |kept: Option<Room>| -> Result<(Dashboard, (Room, Revision))> {
        let reopen = || Room::open(repo.clone(), Environment::read(), room::BUSY_TIMEOUT);
        let room = kept.and_then(Room::refreshed).map_or_else(reopen, Ok)?;
        let (seen, dashboard) = (room.revision()?, room.person()?.dashboard()?);
        Ok((dashboard, (room, seen)))
    };
    let pause = || {
        std::thread::sleep(POLL);
        ControlFlow::Continue(())
    };
    std::thread::spawn(move || {
        let mut kept = None;
        loop {
            let started = Instant::now();
            let (dashboard, watched) = match load(kept.take()) {
                Ok((dashboard, watched)) => (Ok(dashboard), Some(watched)),
                Err(error) => (Err(error), None),
            };
            let [busy, quiet] = WAIT_RATIOS.map(|ratio| started.elapsed() * ratio);
            if send.send(Message::Room(Box::new(dashboard))).is_err() {
                return;
            }
            std::thread::sleep(busy);
            let rest = quiet.max(QUIET_PERIOD).saturating_sub(started.elapsed());
            match watched {
                // A room that fails is opened anew for the next load.
                Some((room, seen)) => {
                    kept = room.wait_for_change(seen, rest, pause).is_ok().then_some(room);
                }
                None => std::thread::sleep(rest),
            }
        }
    });
}

#[cfg_attr(not(unix), expect(clippy::unnecessary_wraps))]
fn forward_signals(send: Sender<Message>) -> Result<()> {
    cfg_select! {
        unix => {
            use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
            let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
            std::thread::spawn(move || signals.forever().try_for_each(|_| send.send(Message::Quit)));
        }
        _ => drop(send),
    }
    Ok(())
}
