//! One peer's connection, as the room's thread and the network's each see it.

use std::fs::File;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use tokio::io::AsyncRead;
use tokio::sync::{self, OwnedSemaphorePermit, Semaphore};

use super::address::HostAddress;
use super::frames::{self, Encoded, Frame, FrameLimits, MAX_MESSAGE_BYTES};
use crate::error::{Error, Result};
use crate::room::Room;
use crate::sys::lock::locked;
use crate::team::members::MemberKey;
use crate::team::protocol::Message;
use crate::team::{Team, link_process};

/// All that a peer can send until it is known to be a member.
const STRANGERS_LIMITS: FrameLimits = FrameLimits { message_bytes: 32 << 10, parcel_bytes: 0 };
/// A peer that falls this far behind is dropped, and catches up when it is back.
const MAX_QUEUED: usize = 50_000;
/// More of the log is read only while fewer than this are queued.
const BUSY_AT: usize = 400;
/// Frames that have been read from one peer, and that the room has yet to see to.
const MAX_UNHANDLED: usize = 8;
/// A guest's frames are read at 100 a second or 2 MB a second, after a burst of 10 s of that.
const TIME_PER_FRAME: Duration = Duration::from_millis(10);
const TIME_PER_KB: Duration = Duration::from_micros(500);
const BURST: Duration = Duration::from_secs(10);
/// The host passes on what all the guests say.
const HOSTS_SHARE: u32 = 50;

/// What the network has to tell the room.
pub(super) enum Input {
    Opened(LinkConnection),
    /// More is read from that peer once the permit is dropped.
    Received(ConnectionId, Box<Frame>, OwnedSemaphorePermit),
    Closed(ConnectionId),
    Bound(Bound),
    Trouble(String),
}

/// Where the host listens.
pub(super) struct Bound {
    pub address: HostAddress,
    pub port: u16,
    pub problem: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ConnectionId(u64);

/// The room's end. When it is dropped, what is queued is sent, and the connection closed.
pub(super) struct LinkConnection {
    pub id: ConnectionId,
    pub key: MemberKey,
    outbox: sync::mpsc::Sender<(Encoded, Option<File>)>,
    is_admitted: Arc<AtomicBool>,
}

/// For an answer that takes long, and is sent only if the connection is still there.
pub(super) struct WeakConnection(sync::mpsc::WeakSender<(Encoded, Option<File>)>);

/// Makes connections for one room.
#[derive(Clone)]
pub(super) struct Switchboard {
    inputs: mpsc::Sender<Input>,
    parcel_folder: PathBuf,
    parcel_bytes: u64,
    /// How many guests' worth a peer may send.
    share: u32,
    opened: Arc<AtomicU64>,
}

/// The network's end, for what comes in. Dropping it tells the room that the connection has closed.
pub(super) struct Inlet {
    id: ConnectionId,
    switchboard: Switchboard,
    is_admitted: Arc<AtomicBool>,
    unhandled: Arc<Semaphore>,
    /// When the peer will have been silent for long enough to make up for what it has sent.
    even_at: Mutex<Instant>,
}

pub(super) type Outbox = sync::mpsc::Receiver<(Encoded, Option<File>)>;

impl LinkConnection {
    pub fn send(&self, message: &Encoded, parcel: Option<File>) -> Result<()> {
        let queued = self.outbox.try_send((message.clone(), parcel));
        queued.map_err(|_| Error::new("the connection takes no more"))
    }

    /// For the handshake, in which there is nothing to redact.
    pub fn say(&self, message: &Message) -> Result<()> {
        self.send(&Encoded::of(message)?, None)
    }

    pub fn is_busy(&self) -> bool {
        MAX_QUEUED - self.outbox.capacity() >= BUSY_AT
    }

    pub fn admit(&self) {
        self.is_admitted.store(true, Ordering::Release);
    }

    pub fn downgrade(&self) -> WeakConnection {
        WeakConnection(self.outbox.downgrade())
    }
}

impl WeakConnection {
    pub fn send(&self, message: Encoded, parcel: Option<File>) {
        drop(self.0.upgrade().map(|outbox| outbox.try_send((message, parcel))));
    }
}

impl Switchboard {
    pub fn new(room: &Room, team: &Team, inputs: mpsc::Sender<Input>) -> Result<Self> {
        let limits = &room.settings.limits;
        Ok(Self {
            inputs,
            parcel_folder: link_process::parcel_folder(&room.repo)?,
            parcel_bytes: limits.bundle.value().max(limits.screen_file.value()) as u64,
            share: if team.is_host() { 1 } else { HOSTS_SHARE },
            opened: Arc::default(),
        })
    }

    /// `key` is the one that the peer has proved.
    pub fn open(&self, key: MemberKey) -> (Inlet, Outbox) {
        let id = ConnectionId(self.opened.fetch_add(1, Ordering::Relaxed));
        let ((outbox, queued), is_admitted) = (sync::mpsc::channel(MAX_QUEUED), Arc::default());
        self.tell(Input::Opened(LinkConnection {
            id,
            key,
            outbox,
            is_admitted: Arc::clone(&is_admitted),
        }));
        let (unhandled, even_at) = (Arc::new(Semaphore::new(MAX_UNHANDLED)), Instant::now().into());
        (Inlet { id, switchboard: self.clone(), is_admitted, unhandled, even_at }, queued)
    }

    /// If the room's thread has ended, so does the process.
    pub fn tell(&self, input: Input) {
        drop(self.inputs.send(input));
    }
}

impl Inlet {
    pub fn is_admitted(&self) -> bool {
        self.is_admitted.load(Ordering::Acquire)
    }

    /// Reads one frame, and hands it to the room.
    pub async fn receive(&self, stream: &mut (impl AsyncRead + Unpin)) -> Result<()> {
        let permit = Arc::clone(&self.unhandled).acquire_owned().await;
        let permit = permit.map_err(|_| Error::new("the connection has closed"))?;
        let members = FrameLimits {
            message_bytes: MAX_MESSAGE_BYTES,
            parcel_bytes: self.switchboard.parcel_bytes,
        };
        let limits = || if self.is_admitted() { members } else { STRANGERS_LIMITS };
        let frame = frames::read(stream, &self.switchboard.parcel_folder, limits).await?;
        let pause = self.charge(frame.bytes);
        self.switchboard.tell(Input::Received(self.id, Box::new(frame), permit));
        if !pause.is_zero() {
            tokio::time::sleep(pause).await;
        }
        Ok(())
    }

    pub async fn receive_all(&self, mut stream: impl AsyncRead + Unpin) -> Result<()> {
        loop {
            self.receive(&mut stream).await?;
        }
    }

    /// How long to wait before reading on.
    fn charge(&self, bytes: u32) -> Duration {
        let (now, mut even_at) = (Instant::now(), locked(&self.even_at));
        *even_at = now.max(*even_at)
            + (TIME_PER_FRAME + TIME_PER_KB * (bytes >> 10)) / self.switchboard.share;
        even_at.saturating_duration_since(now + BURST)
    }
}

impl Drop for Inlet {
    fn drop(&mut self) {
        self.switchboard.tell(Input::Closed(self.id));
    }
}
