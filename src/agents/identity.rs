//! Who is calling. A session's hooks, its Plug and the CLI in its shell must all agree on this.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};

use super::Agent;
use super::transcript::NamedTranscript;
use crate::ids::{AgentName, CallId};
use crate::settings::WORKER_VARIABLE;
use crate::sys::process::Process;

/// Begins the mark of a worker that is launched through ACP.
const ACP_MARK: &str = "acp/";

pub struct Caller {
    pub identity: Identity,
    pub speaker: Speaker,
}

/// What identifies the session behind a hook, a Plug call or a shell command.
///
/// An adapter derives it on every call, from the payload, the environment or the process tree. The
/// room then finds the live session with that `agent` and `key`, or admits a new one. All three
/// routes must lead to the same session, or it would be stopped by its own claims.
#[derive(Clone, Debug)]
pub struct Identity {
    pub agent: AgentName,
    pub key: SessionKey,
    /// The process whose exit ends the session, if it can be found.
    pub host: Option<Process>,
    /// The agent's own id for the conversation, which comes back when it is resumed.
    pub conversation: Option<String>,
    pub transcript: Option<NamedTranscript>,
}

impl Identity {
    pub(super) fn of_process(agent: &dyn Agent, pid: u32, conversation: Option<String>) -> Self {
        Self::new(agent, SessionKey::Pid(pid), Process::find(pid), conversation)
    }

    pub(super) fn of_id(agent: &dyn Agent, id: &str, host: Option<Process>) -> Self {
        Self::new(agent, SessionKey::Id(id.to_owned()), host, Some(id.to_owned()))
    }

    pub(super) fn latest(agent: &dyn Agent, host: Process) -> Self {
        Self::new(agent, SessionKey::Latest(host.pid), Some(host), None)
    }

    pub fn opening(agent: &dyn Agent, host: Process) -> Self {
        let (agent, key) = (AgentName::new(agent.id()), SessionKey::Opening(host.pid));
        Self { agent, key, host: Some(host), conversation: None, transcript: None }
    }

    pub fn of_worker(agent: &dyn Agent, lock: &str) -> Self {
        Self::worker(agent.id(), lock)
    }

    /// The worker that this process belongs to, if that was launched through ACP. Such an agent may
    /// be any vendor's, so every hook, Plug and shell under it counts as that worker.
    pub fn of_acp_worker() -> Option<Self> {
        let mark = super::variable(WORKER_VARIABLE)?;
        let (name, lock) = mark.strip_prefix(ACP_MARK)?.split_once(':')?;
        Some(Self::worker(name, lock))
    }

    fn worker(agent: &str, lock: &str) -> Self {
        let (agent, key) = (AgentName::new(agent), SessionKey::Worker(lock.to_owned()));
        Self { agent, key, host: None, conversation: None, transcript: None }
    }

    /// The value of [`WORKER_VARIABLE`] that makes an agent's calls count as this worker's. It
    /// includes the agent's id so that another vendor's agent, started from the worker's shell, is
    /// a separate session.
    pub fn worker_mark(agent: &dyn Agent, lock: &str) -> String {
        format!("{}{}:{lock}", if agent.speaks_acp() { ACP_MARK } else { "" }, agent.id())
    }

    fn new(
        agent: &dyn Agent,
        key: SessionKey,
        host: Option<Process>,
        conversation: Option<String>,
    ) -> Self {
        let mark = super::variable(WORKER_VARIABLE).unwrap_or_default();
        match mark.split_once(':') {
            Some((id, lock)) if id == agent.id() => Self::of_worker(agent, lock),
            _ => Self::of_acp_worker().unwrap_or_else(|| Self {
                agent: AgentName::new(agent.id()),
                key,
                host,
                conversation,
                transcript: None,
            }),
        }
    }
}

impl From<Identity> for Caller {
    fn from(identity: Identity) -> Self {
        Self { identity, speaker: Speaker::Session }
    }
}

/// Whether the session or one of its subagents is calling. A subagent acts as its session, but must
/// not consume its notes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Speaker {
    Session,
    /// With the agent's id for it.
    Subagent(String),
    /// Whoever made this tool call. The Plug cannot tell, but the hook before the call recorded it.
    MakerOf(CallId),
}

impl Speaker {
    pub(super) fn of(subagent: Option<&str>) -> Self {
        subagent.map_or(Self::Session, |id| Self::Subagent(id.to_owned()))
    }
}

/// What tells one of an agent's live sessions from another.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SessionKey {
    /// Each session is a process of its own.
    Pid(u32),
    /// Sessions share a process, and the agent gives each an id.
    Id(String),
    /// Nothing is known but the Plug's process, which holds the lock file of this name.
    Lock(String),
    /// A worker, which spans many launches of its agent. Huddle holds the lock file of this name
    /// for as long as it lives.
    Worker(String),
    /// The caller knows only this process id. It stands for the agent's most recently seen session,
    /// preferably one in that process. With no session at all, it is the same as `Pid`.
    Latest(u32),
    /// The process that is about to become an agent. That agent's first call replaces this key.
    Opening(u32),
    /// It is in a teammate's clone, under this name.
    Remote(String),
    /// The person, of whom there is only one.
    Person,
}

impl ToSql for SessionKey {
    fn to_sql(&self, column: Assign<'_>) -> rusqlite::Result<()> {
        let stored = match self {
            Self::Pid(pid) | Self::Latest(pid) => format!("pid:{pid}"),
            Self::Id(id) => format!("id:{id}"),
            Self::Lock(name) => format!("lock:{name}"),
            Self::Worker(name) => format!("seat:{name}"),
            Self::Opening(pid) => format!("opening:{pid}"),
            Self::Remote(name) => format!("remote:{name}"),
            Self::Person => String::new(),
        };
        stored.to_sql(column)
    }
}

impl FromSql for SessionKey {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        match value.as_str()?.split_once(':') {
            Some(("pid", pid)) => pid.parse().map(Self::Pid).map_err(FromSqlError::other),
            Some(("id", id)) => Ok(Self::Id(id.to_owned())),
            Some(("lock", name)) => Ok(Self::Lock(name.to_owned())),
            Some(("seat", name)) => Ok(Self::Worker(name.to_owned())),
            Some(("remote", name)) => Ok(Self::Remote(name.to_owned())),
            Some(("opening", pid)) => pid.parse().map(Self::Opening).map_err(FromSqlError::other),
            Some(_) => Err(FromSqlError::InvalidType),
            None => Ok(Self::Person),
        }
    }
}
