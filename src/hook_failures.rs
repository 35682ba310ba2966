//! The record of hooks that could not do their job.
//!
//! It is a file of JSON lines beside the database, because a locked or corrupt database is the
//! likeliest cause. Each failure is one append, which needs no lock. A full file becomes the older
//! of two, so the record never grows past twice [`MAX_FILE_BYTES`] and a few lines.

use std::fs::File;
use std::io::Write as _;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::agents::SessionKey;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::ids::{AgentName, SessionName};
use crate::sessions::Session;
use crate::sys::files;
use crate::sys::time::Timestamp;
use crate::{secrets, text};

const FILE: &str = "hook-failures.jsonl";
const OLDER_FILE: &str = "hook-failures.older.jsonl";
const MAX_FILE_BYTES: u64 = 32 << 10;
const SHOWN_FOR: Duration = Duration::from_hours(24);
const CAUSE_WIDTH: usize = 200;
const EVENT_WIDTH: usize = 40;

/// Stored as JSON, so the names here are part of the room's format.
#[derive(Serialize, Deserialize)]
pub struct HookFailure {
    pub at: Timestamp,
    pub agent: AgentName,
    /// Absent if the payload could not be read.
    pub session: Option<SessionKey>,
    /// The agent's own name for the event, if it is known.
    pub event: Option<String>,
    pub cause: String,
    /// Whether the call was stopped all the same.
    pub stopped: bool,
}

/// The recent failures of one live session, or the rest of one agent's.
pub struct RecentFailures {
    pub session: Option<SessionName>,
    pub count: usize,
    pub latest: HookFailure,
}

impl HookFailure {
    /// A failure of which only the agent is known so far.
    pub fn new(at: Timestamp, agent: AgentName, event: &str, error: &Error) -> Self {
        // An error may quote the payload.
        let cause = [&error.message].into_iter().chain(error.details.first()).cloned();
        let cause = secrets::headline(&cause.collect::<Vec<_>>().join(": "), CAUSE_WIDTH);
        let (event, cause) = (text::headline(event, EVENT_WIDTH), cause.unwrap_or_default());
        Self { at, agent, session: None, event, cause, stopped: false }
    }

    /// Fails where there is no room, and makes none.
    pub fn record(&self, repo: &Repo) -> Result<()> {
        let path = repo.room_dir().join(FILE);
        if path.metadata().is_ok_and(|file| file.len() > MAX_FILE_BYTES) {
            // Another hook may have just done so.
            drop(std::fs::rename(&path, repo.room_dir().join(OLDER_FILE)));
        }
        let line = serde_json::to_string(self)? + "\n";
        Ok(File::options().create(true).append(true).open(path)?.write_all(line.as_bytes())?)
    }
}

/// The last day's failures, by who had them. A line that cannot be read is skipped.
pub fn recent(repo: &Repo, now: Timestamp, live: &[Session]) -> Vec<RecentFailures> {
    let read = |name| text::decode(&std::fs::read(repo.room_dir().join(name)).unwrap_or_default());
    let lines = [OLDER_FILE, FILE].map(read).join("\n");
    let failures =
        lines.lines().rev().filter_map(|it| serde_json::from_str::<HookFailure>(it).ok());
    let mut all: Vec<RecentFailures> = Vec::new();
    for failure in failures.filter(|failure| now.since(failure.at) < SHOWN_FOR) {
        let had_it =
            |it: &&Session| it.agent == failure.agent && Some(&it.key) == failure.session.as_ref();
        let session = live.iter().find(had_it).map(|session| session.name.clone());
        match all.iter_mut().find(|it| it.session == session && it.latest.agent == failure.agent) {
            Some(same) => same.count += 1,
            None => all.push(RecentFailures { session, count: 1, latest: failure }),
        }
    }
    all
}

/// Says whether there was anything to clear.
pub fn clear(repo: &Repo) -> Result<bool> {
    let remove = |name| files::if_present(fs_err::remove_file(repo.room_dir().join(name)));
    Ok(remove(OLDER_FILE)?.or(remove(FILE)?).is_some())
}

impl RecentFailures {
    /// `codex-1: 3 failed hooks, the last 40s ago at PreToolUse: it took too long`
    pub fn describe(&self, now: Timestamp) -> String {
        let HookFailure { at, agent, event, cause, stopped, .. } = &self.latest;
        let who = self.session.as_ref().map_or(agent.as_str(), SessionName::as_str);
        let (count, age) = (text::count(self.count, "failed hook"), at.age_at(now));
        let event = event.as_ref().map(|event| format!(" at {event}")).unwrap_or_default();
        let outcome = if *stopped { " (the call was still stopped)" } else { "" };
        text::plain(&format!("{who}: {count}, the last {age} ago{event}{outcome}: {cause}"))
    }
}
