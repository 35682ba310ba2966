//! What the view knows of a room, and of every repository, at one moment.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::agents::Agent;
use crate::connect;
use crate::error::Result;
use crate::events::LoggedEvent;
use crate::ids::SessionName;
use crate::render::story::{self, Moment};
use crate::repositories::{self, Visit};
use crate::room::Room;
use crate::room::claims::Peer;
use crate::room::dashboard::{Dashboard, WorkAuthor};
use crate::room::summary::RoomSummary;
use crate::sessions::{NeedReason, NeedsYou, Session};
use crate::settings::Environment;
use crate::sys::time::Timestamp;
use crate::usage::Spending;

pub struct RoomSnapshot {
    pub dashboard: Dashboard,
    pub connected: Vec<&'static dyn Agent>,
    pub authors: Vec<WorkAuthor>,
    /// Newest first.
    pub activity: Vec<Moment>,
}

pub type SessionCosts = BTreeMap<SessionName, Spending>;

pub struct RepositoryGlance {
    pub root: PathBuf,
    pub sessions: Result<Vec<Session>>,
    pub needs: Vec<SessionNeed>,
}

pub struct SessionNeed {
    pub session: SessionName,
    pub need: NeedsYou,
}

impl RoomSnapshot {
    pub fn load(room: &Room) -> Result<Self> {
        let dashboard = room.person()?.dashboard()?;
        let connected = connect::connected(&room.repo).unwrap_or_default();
        Ok(Self {
            dashboard,
            connected,
            authors: room.refresh_work_authors()?,
            activity: activity(room)?,
        })
    }

    /// The agents' live sessions, and then those that have ended and left work.
    pub fn sessions(&self) -> impl Iterator<Item = &Session> {
        let live = self.dashboard.peers.iter().map(|peer| &peer.session);
        let gone = self.authors.iter().filter(|author| author.has_left());
        live.filter(|session| !session.is_person()).chain(gone.map(|author| &author.session))
    }

    pub fn at_prompts(&self) -> Vec<Session> {
        let waits = |peer: &&Peer| {
            peer.needs_you.as_ref().is_some_and(|need| need.reason == NeedReason::Permission)
        };
        self.dashboard.peers.iter().filter(waits).map(|peer| peer.session.clone()).collect()
    }

    pub fn needs(&self) -> Vec<SessionNeed> {
        let peers = self.dashboard.peers.iter();
        peers.filter_map(|peer| SessionNeed::of(&peer.session, peer.needs_you.as_ref())).collect()
    }
}

/// A story makes one moment of a session's run of edits, dated by the first. Told a minute at a
/// time, it has the latest edit at the top.
fn activity(room: &Room) -> Result<Vec<Moment>> {
    let minute = |event: &LoggedEvent| event.at.since(Timestamp::default()).as_secs() / 60;
    let mut history = room.refresh_recent_history()?;
    let mut events = std::mem::take(&mut history.events).into_iter().peekable();
    let mut moments = Vec::new();
    while let Some(current) = events.peek().map(minute) {
        history.events =
            std::iter::from_fn(|| events.next_if(|it| minute(it) == current)).collect();
        moments.extend(story::tell(&history));
    }
    moments.reverse();
    Ok(moments)
}

impl RepositoryGlance {
    /// Those that need the person come first.
    pub fn load_all(environment: &Environment) -> Result<Vec<Self>> {
        let glance = |Visit { root, found }: Visit<RoomSummary>| {
            let sessions = found.iter().flat_map(|summary| &summary.sessions);
            let needs =
                sessions.filter_map(|it| SessionNeed::of(&it.session, it.needs_you.as_ref()));
            Self {
                root,
                needs: needs.collect(),
                sessions: found.map(|all| all.sessions.into_iter().map(|it| it.session).collect()),
            }
        };
        Ok(repositories::summaries(environment)?.into_iter().map(glance).collect())
    }
}

impl SessionNeed {
    fn of(session: &Session, need: Option<&NeedsYou>) -> Option<Self> {
        Some(Self { session: session.name.clone(), need: need?.clone() })
    }
}
