//! The main thread. It draws, and then sleeps until a message arrives or an age has to be redrawn.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use ratatui::crossterm::event::{Event, KeyEventKind};

use super::alerts::Alerts;
use super::app::{App, AppEffect};
use super::attachment::RowAttachment;
use super::background::{self, RoomUpdate, RoomWatch, ViewMessage};
use super::console::{self, Console};
use super::draw::{self, TerminalSupport};
use crate::error::{Error, Result};
use crate::{settings, text};

const TICK: Duration = Duration::from_secs(1);

pub struct EventLoop {
    app: App,
    console: Console,
    support: TerminalSupport,
    alerts: Alerts,
    owner: TerminalOwner,
    is_quitting: bool,
    /// This program, found at the start since an upgrade may replace it.
    program: PathBuf,
    watch: Option<RoomWatch>,
    /// The attachment that has been asked for since the room last changed.
    requested: Option<RowAttachment>,
    writes: Vec<JoinHandle<()>>,
    sender: Sender<ViewMessage>,
    messages: Receiver<ViewMessage>,
}

/// Rooms are watched, and alerts raised, whoever has the terminal.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TerminalOwner {
    View,
    Command,
    /// A command has ended, and its output stays until a key is pressed.
    Output,
}

impl EventLoop {
    /// Takes over the terminal, to show a checkout's room or else every repository.
    pub fn start(root: Option<PathBuf>) -> Result<Self> {
        let (sender, messages) = mpsc::channel();
        let support = TerminalSupport {
            has_colour: anstream::AutoStream::choice(&std::io::stdout())
                != anstream::ColorChoice::Never,
            is_ascii: settings::ascii_only(),
        };
        background::forward_signals(sender.clone())?;
        if root.is_none() {
            background::watch_repositories(sender.clone());
        }
        let inputs = sender.clone();
        let on_input = move |input: Option<Event>| {
            drop(inputs.send(input.map_or(ViewMessage::Quit, ViewMessage::Input)));
        };
        Ok(Self {
            app: root.map(App::of_room).unwrap_or_default(),
            program: std::env::current_exe()?,
            console: Console::open(on_input)?,
            support,
            alerts: Alerts::new(settings::clock().now(), support.is_ascii),
            owner: TerminalOwner::View,
            is_quitting: false,
            watch: None,
            requested: None,
            writes: Vec::new(),
            sender,
            messages,
        })
    }

    pub fn run(mut self) -> Result<()> {
        // A command is left to finish, or it would share the terminal with the shell.
        while !self.is_quitting || self.owner == TerminalOwner::Command {
            self.app.refresh_rows();
            if self.owner == TerminalOwner::View {
                self.console.draw(|frame| draw::draw(frame, &mut self.app, self.support))?;
                self.load_what_is_shown();
            }
            if let Ok(message) = self.messages.recv_timeout(TICK) {
                self.handle(message)?;
            }
        }
        drop(self.console);
        self.writes.into_iter().for_each(|write| drop(write.join()));
        Ok(())
    }

    fn load_what_is_shown(&mut self) {
        let root = self.app.root();
        if self.watch.as_ref().map(|watch| watch.root.as_path()) != root {
            self.watch = root.map(|root| RoomWatch::start(root, &self.sender));
        }
        let wanted = self.app.wanted_attachment();
        if self.requested.as_ref() != wanted {
            self.requested = wanted.cloned();
            if let Some((watch, attachment)) = self.watch.as_ref().zip(wanted) {
                watch.request(attachment.clone());
            }
        }
    }

    fn handle(&mut self, message: ViewMessage) -> Result<()> {
        match message {
            ViewMessage::Input(input) => self.handle_input(&input)?,
            ViewMessage::Repositories(loaded) => {
                for repository in loaded.iter().flatten() {
                    console::write(&self.alerts.announce(&repository.root, &repository.needs))?;
                }
                self.app.set_repositories(loaded);
            }
            ViewMessage::Room(root, update) if self.app.root() == Some(&root) => {
                self.handle_update(&root, update)?;
            }
            ViewMessage::Room(..) => {}
            ViewMessage::Written(write, outcome) => self.app.finish_write(write, outcome),
            ViewMessage::CommandEnded(status) => self.finish_command(status)?,
            ViewMessage::Interrupt => self.is_quitting |= self.owner == TerminalOwner::View,
            ViewMessage::Quit => self.is_quitting = true,
        }
        Ok(())
    }

    fn handle_update(&mut self, root: &Path, update: RoomUpdate) -> Result<()> {
        match update {
            RoomUpdate::Snapshot(loaded) => {
                if let Ok(snapshot) = &*loaded {
                    console::write(&self.alerts.announce(root, &snapshot.needs()))?;
                }
                self.app.set_snapshot(*loaded);
                self.requested = None;
            }
            RoomUpdate::Costs(costs) => self.app.set_costs(costs),
            RoomUpdate::Attachment(attachment, loaded) => {
                self.app.set_attachment(attachment, loaded);
            }
        }
        Ok(())
    }

    fn handle_input(&mut self, input: &Event) -> Result<()> {
        match input {
            Event::Key(key) if key.kind == KeyEventKind::Release => {}
            Event::Key(_) if self.owner == TerminalOwner::Output => {
                self.console.enter()?;
                self.owner = TerminalOwner::View;
            }
            Event::Key(key) => match (self.app.press(*key), self.app.root().map(Path::to_owned)) {
                (Some(AppEffect::Quit), _) => self.is_quitting = true,
                (Some(AppEffect::Write(write)), Some(root)) => {
                    self.writes.retain(|write| !write.is_finished());
                    self.writes.push(background::write(root, write, self.sender.clone()));
                }
                (Some(AppEffect::Run(arguments)), Some(root)) => {
                    self.start_command(&root, &arguments)?;
                }
                _ => {}
            },
            Event::Paste(pasted) => self.app.paste(pasted),
            _ => {}
        }
        if !self.is_quitting && self.owner != TerminalOwner::Command {
            self.console.read_next();
        }
        Ok(())
    }

    /// Runs `huddle` on the ordinary screen, where it can print and ask as it does from a shell.
    fn start_command(&mut self, root: &Path, arguments: &[String]) -> Result<()> {
        self.console.leave()?;
        self.owner = TerminalOwner::Command;
        let words = shlex::try_join(arguments.iter().map(String::as_str)).unwrap_or_default();
        console::write(&format!("\n$ huddle {}\n", text::plain(&words)))?;
        let (mut command, sender) = (Command::new(&self.program), self.sender.clone());
        command.args(arguments).current_dir(root);
        std::thread::spawn(move || drop(sender.send(ViewMessage::CommandEnded(command.status()))));
        Ok(())
    }

    fn finish_command(&mut self, status: std::io::Result<ExitStatus>) -> Result<()> {
        self.owner = TerminalOwner::Output;
        self.app.unfinished.take_if(|_| status.as_ref().is_ok_and(ExitStatus::success));
        // A command that ran has said for itself how it went.
        let not_run = |error| Error::new(format!("cannot run {}: {error}", self.program.display()));
        self.app.status = status.err().map(not_run).map(Err);
        if self.is_quitting {
            Ok(())
        } else {
            self.console.await_key("Press any key to go back to the view")
        }
    }
}
