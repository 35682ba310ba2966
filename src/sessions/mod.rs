//! Sessions: the running copies of agents, and the person, who is the session `you`.

pub mod conversations;
mod first_try;
pub mod heads;
mod liveness;
pub mod marks;
pub mod needs;
pub mod prompts;
pub mod remote;

use rusqlite::{Row, params};

pub use self::first_try::FirstTry;
pub use self::liveness::{LifeLock, Listener};
pub use self::needs::{NeedReason, NeedsYou, OpenNeeds};
use crate::agents::{Identity, SessionKey};
use crate::error::{Error, Result};
use crate::events::{self, Event};
use crate::git::CheckoutId;
use crate::ids::{AgentName, SessionId, SessionName};
use crate::store::{Db, Tx};
use crate::sys::process::Process;
use crate::sys::sql::sql_enum;
use crate::sys::time::Timestamp;

#[derive(Clone, Debug)]
pub struct Session {
    pub id: SessionId,
    pub name: SessionName,
    pub agent: AgentName,
    pub key: SessionKey,
    pub state: SessionState,
    pub checkout: CheckoutId,
    pub host: Option<Process>,
    /// The session from whose shell this one was launched.
    pub launched_by: Option<SessionId>,
    /// Whether its hooks have been seen to run.
    pub guarded: bool,
    pub task: Option<String>,
    pub progress: Option<String>,
    /// The first line of the latest prompt. It is for the person's eyes only.
    pub prompt: Option<String>,
    /// What its model said at the end of its latest turn, redacted and cut short. It outlasts the
    /// session, and is for the person's eyes only.
    pub last_message: Option<String>,
    pub needs: OpenNeeds,
    /// How many turns notes have extended or started since the person's last prompt.
    pub extensions: u32,
    pub joined_at: Timestamp,
    pub seen_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SessionState {
    Working,
    /// Its turn is over, but a subagent is still at work.
    Background,
    Idle,
    Ended,
}
sql_enum!(SessionState { Working = "working", Background = "background", Idle = "idle", Ended = "ended" });

impl SessionState {
    pub fn is_working(self) -> bool {
        matches!(self, Self::Working | Self::Background)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Working | Self::Background => "working",
            Self::Idle => "idle",
            Self::Ended => "ended",
        }
    }
}

impl Session {
    /// Whether it waits for permission. This may look at the processes under its agent.
    pub fn is_at_prompt(&self) -> bool {
        self.needs.first(self.host).is_some_and(|need| need.reason == NeedReason::Permission)
    }

    pub fn is_person(&self) -> bool {
        self.id == SessionId::PERSON
    }

    /// Whether Huddle launches its agent.
    pub fn is_worker(&self) -> bool {
        matches!(self.key, SessionKey::Worker(_))
    }

    /// Whether it is in a teammate's clone.
    pub fn is_remote(&self) -> bool {
        matches!(self.key, SessionKey::Remote(_))
    }

    /// For what needs a session's files or its process.
    pub fn require_local(&self) -> Result<()> {
        if !self.is_remote() {
            return Ok(());
        }
        Err(Error::new(format!("{} is in {}, and so is its work", self.name, self.checkout))
            .hint("name a session of this clone, or send it a note"))
    }

    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let host = match row.get("host_pid")? {
            Some(pid) => Some(Process {
                pid,
                started: row.get("host_started")?,
                namespace: row.get("host_namespace")?,
            }),
            None => None,
        };
        Ok(Self {
            id: row.get("id")?,
            name: row.get("name")?,
            agent: row.get("agent")?,
            key: row.get("key")?,
            state: row.get("state")?,
            checkout: row.get("checkout")?,
            host,
            launched_by: row.get("launched_by")?,
            guarded: row.get("guarded")?,
            task: row.get("task")?,
            progress: row.get("progress")?,
            prompt: row.get("prompt")?,
            last_message: row.get("last_message")?,
            needs: row.get("needs")?,
            extensions: row.get("extensions")?,
            joined_at: row.get("joined_at")?,
            seen_at: row.get("seen_at")?,
        })
    }
}

pub fn get(db: &Db, id: SessionId) -> Result<Session> {
    db.row("SELECT * FROM sessions WHERE id = ?", [id], Session::from_row)?
        .ok_or_else(|| Error::new(format!("the room has lost session {id}")))
}

pub fn named(db: &Db, name: &str) -> Result<Option<Session>> {
    db.row("SELECT * FROM sessions WHERE name = ?", [name.trim().to_lowercase()], Session::from_row)
}

/// The agents' sessions in this clone that are not known to have ended, oldest first.
pub fn live(db: &Db) -> Result<Vec<Session>> {
    let sql = "SELECT * FROM sessions INDEXED BY live_sessions WHERE state != 'ended' AND id != ?
               AND key NOT LIKE 'remote:%' ORDER BY id";
    db.rows(sql, [SessionId::PERSON], Session::from_row)
}

/// The live session with this identity's key.
pub fn find(db: &Db, identity: &Identity) -> Result<Option<Session>> {
    if let SessionKey::Latest(pid) = identity.key {
        let sql = "SELECT * FROM sessions WHERE agent = ?1 AND state != 'ended'
                   AND key NOT LIKE 'remote:%' AND (guarded OR host_pid = ?2)
                   ORDER BY host_pid IS ?2 DESC, seen_at DESC";
        return db.row(sql, params![identity.agent, pid], Session::from_row);
    }
    let sql = "SELECT * FROM sessions WHERE agent = ? AND key = ? AND state != 'ended'";
    db.row(sql, params![identity.agent, identity.key], Session::from_row)
}

/// The session that a hand-off has made ready for the agent which one of these processes started.
pub fn awaiting_agent(
    db: &Db,
    agent: &AgentName,
    ancestors: &[Process],
) -> Result<Option<Session>> {
    Ok(live(db)?.into_iter().find(|session| {
        matches!(session.key, SessionKey::Opening(_))
            && session.agent == *agent
            && session.host.is_some_and(|host| ancestors.contains(&host))
    }))
}

/// The agents' sessions that are in a checkout, or were when they ended. Oldest first.
pub fn ever_in(db: &Db, checkout: &CheckoutId) -> Result<Vec<Session>> {
    let sql = "SELECT * FROM sessions WHERE checkout = ? AND id != ? ORDER BY id";
    db.rows(sql, params![checkout, SessionId::PERSON], Session::from_row)
}

/// The session that last ran this identity's conversation.
pub fn of_conversation(db: &Db, identity: &Identity) -> Result<Option<Session>> {
    let sql = "SELECT s.* FROM conversations c JOIN sessions s ON s.id = c.session
               WHERE c.agent = ? AND c.id = ?";
    db.row(sql, params![identity.agent, identity.conversation], Session::from_row)
}

/// Gives a newcomer the agent's next name. It stays ended until it is [`revive`]d.
pub fn create(tx: &Tx<'_>, identity: &Identity) -> Result<Session> {
    let id = tx.insert(
        "INSERT INTO sessions (name, agent, key, state, checkout, joined_at, seen_at)
         SELECT ?1 || '-' || (coalesce(max(substr(name, length(?1) + 2) + 0), 0) + 1),
                ?1, ?2, 'ended', '', ?3, ?3
         FROM sessions WHERE agent = ?1 AND id != 0 AND key NOT LIKE 'remote:%'",
        params![identity.agent, identity.key, tx.now],
    )?;
    get(tx, id)
}

/// Makes an ended session live again under a caller's key.
pub fn revive(
    tx: &Tx<'_>,
    session: &mut Session,
    identity: &Identity,
    checkout: &CheckoutId,
) -> Result<()> {
    session.key = identity.key.clone();
    session.checkout = checkout.clone();
    // A late call from a dead host keeps that host, and so cannot make its session immortal.
    session.host = identity.host.or(session.host);
    session.state = SessionState::Working;
    session.guarded = false;
    session.joined_at = tx.now;
    save(tx, session)?;
    begin_turn(tx, session.id)?;
    events::record(tx, session.id, &Event::Joined)
}

/// Applies `change` to the session as it is in this transaction, and gives the result.
pub fn update(tx: &Tx<'_>, id: SessionId, change: impl FnOnce(&mut Session)) -> Result<Session> {
    let mut session = get(tx, id)?;
    let was = session.state;
    change(&mut session);
    if session.state == SessionState::Ended {
        session.needs = OpenNeeds::default();
    }
    save(tx, &mut session)?;
    if session.state.word() != was.word() {
        let event = match session.state {
            SessionState::Working | SessionState::Background => Event::Working,
            SessionState::Idle => Event::Idle,
            SessionState::Ended => Event::Ended,
        };
        events::record(tx, id, &event)?;
        marks::forget_stops_by(tx, id)?;
        session.state.is_working().then(|| begin_turn(tx, id)).transpose()?;
    }
    Ok(session)
}

/// Notes how far the journal has come. The session may not have seen what others write from now on.
fn begin_turn(tx: &Tx<'_>, id: SessionId) -> Result<()> {
    let sql =
        "UPDATE sessions SET turn_edit = (SELECT coalesce(max(id), 0) FROM edits) WHERE id = ?";
    tx.execute(sql, [id]).map(drop)
}

fn save(tx: &Tx<'_>, session: &mut Session) -> Result<()> {
    session.seen_at = tx.now;
    let host = session.host;
    tx.execute(
        "UPDATE sessions SET key = ?, state = ?, checkout = ?,
             host_pid = ?, host_started = ?, host_namespace = ?, launched_by = ?, guarded = ?,
             task = ?, progress = ?, prompt = ?, last_message = ?, needs = ?,
             extensions = ?, joined_at = ?, seen_at = ?
         WHERE id = ?",
        params![
            session.key,
            session.state,
            session.checkout,
            host.map(|host| host.pid),
            host.map(|host| host.started),
            host.map(|host| host.namespace),
            session.launched_by,
            session.guarded,
            session.task,
            session.progress,
            session.prompt,
            session.last_message,
            session.needs,
            session.extensions,
            session.joined_at,
            session.seen_at,
            session.id,
        ],
    )?;
    Ok(())
}

/// The sessions that launched this one, directly or not, and so are waiting for it.
pub fn launchers(db: &Db, session: SessionId) -> Result<Vec<SessionId>> {
    let (mut outer, mut inner) = (Vec::new(), session);
    // A recursive query would make two temporary tables, in every hook on a shared file.
    while let Some(Some(launcher)) =
        db.row("SELECT launched_by FROM sessions WHERE id = ?", [inner], |row| row.get(0))?
        && !outer.contains(&launcher)
    {
        outer.push(launcher);
        inner = launcher;
    }
    Ok(outer)
}

/// How many turns notes may extend or start between two prompts from the person, so that sessions
/// that keep acknowledging each other come to rest.
pub const MAX_EXTENSIONS: u32 = 3;
