//! The threads that read and write rooms, so that the screen never waits for git or a lock.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use ratatui::crossterm::event::Event;

use super::attachment::{RowAttachment, Section};
use super::snapshot::{RepositoryGlance, RoomSnapshot, SessionCosts};
use super::writes::RoomWrite;
use crate::error::Result;
use crate::git::Repo;
use crate::room::{self, Revision, Room};
use crate::sessions::Session;
use crate::settings::Environment;
use crate::sys::cancel::CancelToken;

/// How often the room is asked whether it has changed, which takes microseconds.
const POLL: Duration = Duration::from_millis(250);
/// The room is reloaded this often anyway, since a crash or a commit does not write to it.
const QUIET_PERIOD: Duration = Duration::from_secs(5);
/// Loading a room runs git, which is slow in a large repository. So the next load waits a multiple
/// of the time that the last one took: the first ratio if the room has changed, else the second.
const WAIT_RATIOS: [u32; 2] = [3, 100];
const REPOSITORIES_PERIOD: Duration = Duration::from_secs(1);
/// Longer than `POLL`, since it reads the table of processes.
const PROMPTS_PERIOD: Duration = Duration::from_secs(1);
const COSTS_PERIOD: Duration = Duration::from_secs(10);

/// Whatever wakes the main thread.
pub enum ViewMessage {
    Input(Event),
    Repositories(Result<Vec<RepositoryGlance>>),
    /// It names its checkout, since the view may have left that by the time it arrives.
    Room(PathBuf, RoomUpdate),
    Written(RoomWrite, Result<String>),
    CommandEnded(std::io::Result<ExitStatus>),
    /// Ctrl-C or its like, which is meant for the command if one is running.
    Interrupt,
    Quit,
}

pub enum RoomUpdate {
    Snapshot(Box<Result<RoomSnapshot>>),
    Costs(SessionCosts),
    Attachment(RowAttachment, Result<Vec<Section>>),
}

/// Keeps the view informed of one room, until it is dropped.
pub struct RoomWatch {
    pub root: PathBuf,
    cancel: CancelToken,
    requests: Sender<RowAttachment>,
}

impl RoomWatch {
    pub fn start(root: &Path, messages: &Sender<ViewMessage>) -> Self {
        let cancel = CancelToken::default();
        let link = || RoomLink {
            root: root.to_owned(),
            messages: messages.clone(),
            cancel: cancel.clone(),
        };
        let (snapshots, costs, attachments) = (link(), link(), link());
        let (requests, requested) = mpsc::channel();
        thread::spawn(move || snapshots.send_snapshots());
        thread::spawn(move || costs.send_costs());
        thread::spawn(move || {
            while let Ok(oldest) = requested.recv() {
                // The selection has moved on from all but the last.
                let attachment: RowAttachment = requested.try_iter().last().unwrap_or(oldest);
                let loaded = open_room(&attachments.root).and_then(|room| attachment.load(&room));
                attachments.send(RoomUpdate::Attachment(attachment, loaded));
            }
        });
        Self { root: root.to_owned(), cancel, requests }
    }

    pub fn request(&self, attachment: RowAttachment) {
        drop(self.requests.send(attachment));
    }
}

impl Drop for RoomWatch {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}

/// One thread's end of a [`RoomWatch`].
struct RoomLink {
    root: PathBuf,
    messages: Sender<ViewMessage>,
    cancel: CancelToken,
}

impl RoomLink {
    fn send(&self, update: RoomUpdate) {
        drop(self.messages.send(ViewMessage::Room(self.root.clone(), update)));
    }

    fn send_snapshots(&self) {
        let load = |kept: Option<Room>| -> Result<(RoomSnapshot, (Room, Revision))> {
            let room = kept.and_then(Room::refreshed).map_or_else(|| open_room(&self.root), Ok)?;
            let (seen, snapshot) = (room.revision()?, RoomSnapshot::load(&room)?);
            Ok((snapshot, (room, seen)))
        };
        let mut kept = None;
        while !self.cancel.is_cancelled() {
            let started = Instant::now();
            let (snapshot, watched) = match load(kept.take()) {
                Ok((snapshot, watched)) => (Ok(snapshot), Some(watched)),
                Err(error) => (Err(error), None),
            };
            let [busy, quiet] = WAIT_RATIOS.map(|ratio| started.elapsed() * ratio);
            let prompts = snapshot.iter().flat_map(RoomSnapshot::at_prompts).collect();
            self.send(RoomUpdate::Snapshot(Box::new(snapshot)));
            thread::sleep(busy);
            match watched {
                Some((room, seen)) => {
                    let rest = quiet.max(QUIET_PERIOD).saturating_sub(started.elapsed());
                    kept = room
                        .wait_for_change(seen, rest, self.pause(prompts))
                        .is_ok()
                        .then_some(room);
                }
                // A room that fails is opened anew for the next load.
                None => thread::sleep(QUIET_PERIOD),
            }
        }
    }

    /// A yes writes nothing to the room, so the sessions `at_prompts` are watched for it.
    fn pause(&self, at_prompts: Vec<Session>) -> impl FnMut() -> ControlFlow<()> {
        let mut checked = Instant::now();
        move || {
            thread::sleep(POLL);
            let mut is_answered = false;
            if checked.elapsed() >= PROMPTS_PERIOD {
                is_answered = at_prompts.iter().any(|it| !it.is_at_prompt());
                checked = Instant::now();
            }
            if is_answered || self.cancel.is_cancelled() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        }
    }

    /// Apart from the snapshots, since the first reading of long transcripts takes a while.
    fn send_costs(&self) {
        while !self.cancel.is_cancelled() {
            // `huddle cost` is where a failure is shown.
            if let Ok(costs) = open_room(&self.root).and_then(|it| it.costs().refresh_by_session())
            {
                self.send(RoomUpdate::Costs(costs));
            }
            thread::sleep(COSTS_PERIOD);
        }
    }
}

pub fn watch_repositories(messages: Sender<ViewMessage>) {
    let load = || ViewMessage::Repositories(RepositoryGlance::load_all(&Environment::read()));
    thread::spawn(move || {
        while messages.send(load()).is_ok() {
            thread::sleep(REPOSITORIES_PERIOD);
        }
    });
}

/// Join the thread before exiting, or a note that was sent just before `q` is lost.
pub fn write(root: PathBuf, write: RoomWrite, messages: Sender<ViewMessage>) -> JoinHandle<()> {
    thread::spawn(move || {
        let outcome = open_room(&root).and_then(|room| write.apply(&room));
        drop(messages.send(ViewMessage::Written(write, outcome)));
    })
}

#[cfg_attr(not(unix), expect(clippy::unnecessary_wraps))]
pub fn forward_signals(messages: Sender<ViewMessage>) -> Result<()> {
    cfg_select! {
        unix => {
            use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
            let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
            let meaning = |signal| match signal {
                SIGINT | SIGQUIT => ViewMessage::Interrupt,
                _ => ViewMessage::Quit,
            };
            thread::spawn(move || signals.forever().map(meaning).all(|it| messages.send(it).is_ok()));
        }
        _ => drop(messages),
    }
    Ok(())
}

fn open_room(root: &Path) -> Result<Room> {
    Room::open(Repo::discover(root)?, Environment::read(), room::BUSY_TIMEOUT)
}
