//! Who is calling. A session's hooks, its Plug and the CLI in its shell must all agree on this.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};

use super::Agent;
use crate::ids::{AgentName, CallId};
use crate::settings::WORKER_VARIABLE;
use crate::sys::process::{self, Process};

pub struct Caller {
    pub identity: Identity,
    pub speaker: Speaker,
}

/// Where a caller was started from. It tells which session, if any, launched a new one.
pub struct Lineage {
    /// The sessions that its inherited variables point to.
    pub shells: Vec<Caller>,
    /// The processes above it, nearest first.
    pub ancestors: Vec<Process>,
}

impl Lineage {
    pub fn of_this_process() -> Self {
        let ancestors = process::ancestors().map(|ancestor| ancestor.process).collect();
        Self { shells: super::shell_callers(), ancestors }
    }
}

#[derive(Clone, Debug)]
pub struct Identity {
    pub agent: AgentName,
    pub key: SessionKey,
    /// The process whose end is the session's end, where it can be seen.
    pub host: Option<Process>,
    /// The agent's own id for the conversation, which comes back when it is resumed.
    pub conversation: Option<String>,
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

    pub fn of_worker(agent: &dyn Agent, lock: &str) -> Self {
        let (agent, key) = (AgentName::new(agent.id()), SessionKey::Worker(lock.to_owned()));
        Self { agent, key, host: None, conversation: None }
    }

    /// The value of [`WORKER_VARIABLE`] with which an agent's calls come from this worker. It names the
    /// agent, because one of another vendor that is started from its shell is a peer of its own.
    pub fn worker_mark(agent: &dyn Agent, lock: &str) -> String {
        format!("{}:{lock}", agent.id())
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
            _ => Self { agent: AgentName::new(agent.id()), key, host, conversation },
        }
    }
}

impl From<Identity> for Caller {
    fn from(identity: Identity) -> Self {
        Self { identity, speaker: Speaker::Session }
    }
}

/// Subagents act as their session, but must not consume its notes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Speaker {
    Session,
    /// With the agent's id for it.
    Subagent(String),
    /// Whichever of the two made this tool call, as a hook will have recorded.
    MakerOf(CallId),
}

impl Speaker {
    pub(super) fn of(subagent: Option<&str>) -> Self {
        subagent.map_or(Self::Session, |id| Self::Subagent(id.to_owned()))
    }
}

/// What tells one of an agent's live sessions from another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SessionKey {
    /// Each session is a process of its own.
    Pid(u32),
    /// Sessions share a process, and the agent gives each an id.
    Id(String),
    /// Nothing is known but the Plug's process, which holds the lock file of this name.
    Lock(String),
    /// Huddle launches the agent, many times over, and holds the lock file of this name meanwhile.
    Worker(String),
    /// The caller does not know its session's id. It is the session that was heard from last, in
    /// this process if there is one; and with none at all, the process itself.
    Latest(u32),
    /// The person, who needs no telling apart.
    Person,
}

impl ToSql for SessionKey {
    fn to_sql(&self, column: Assign<'_>) -> rusqlite::Result<()> {
        let stored = match self {
            Self::Pid(pid) | Self::Latest(pid) => format!("pid:{pid}"),
            Self::Id(id) => format!("id:{id}"),
            Self::Lock(name) => format!("lock:{name}"),
            Self::Worker(name) => format!("seat:{name}"),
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
            Some(_) => Err(FromSqlError::InvalidType),
            None => Ok(Self::Person),
        }
    }
}
