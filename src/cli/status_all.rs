//! `huddle status --all`: a line for each connected repository, those that need the person first.

use std::borrow::Cow;

use serde::Serialize;

use super::terminal::{BAD, CAUTION, FAINT, STRONG, Terminal, home_path, paint};
use crate::error::Result;
use crate::git::Repo;
use crate::ids::{AgentName, SessionName};
use crate::repositories::{self, Visit};
use crate::room::summary::RoomSummary;
use crate::settings::Environment;
use crate::text;

const MAX_SESSIONS: usize = 6;

pub fn run(terminal: &Terminal) -> Result<()> {
    let environment = Environment::read();
    if let Ok(here) = super::cwd().and_then(|cwd| Repo::discover(&cwd)) {
        repositories::list::add_if_missing(&here, &environment);
    }
    let visits = repositories::summaries(&environment)?;

    let names: Vec<String> = visits.iter().map(|visit| home_path(&visit.root)).collect();
    let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    let line = |(name, visit): (&String, &Visit<RoomSummary>)| {
        let state = match &visit.found {
            Ok(summary) => describe(summary),
            Err(error) => paint(BAD, text::plain(&error.message)),
        };
        format!("{}  {state}", paint(STRONG, format!("{name:width$}")))
    };
    let mut lines: Vec<String> = names.iter().zip(&visits).map(line).collect();
    lines.extend(visits.is_empty().then(|| "No repository is connected".to_owned()));
    terminal.report(&AllJson { repositories: visits.iter().map(Into::into).collect() }, lines);
    if visits.is_empty() {
        terminal.hint("run `huddle connect` in a project, or `huddle` in one that is connected");
    } else if visits.iter().any(|visit| visit.found.is_err()) {
        terminal.hint("run `huddle doctor` in a repository whose room could not be read");
    }
    Ok(())
}

fn describe(summary: &RoomSummary) -> String {
    let sessions = summary.sessions.iter().map(|it| format!("{} ({})", it.name, it.state.word()));
    let mut parts = vec![match text::list(sessions, MAX_SESSIONS) {
        none if none.is_empty() => paint(FAINT, "no sessions"),
        sessions => sessions,
    }];
    if summary.unread > 0 {
        parts.push(paint(CAUTION, text::count(summary.unread as usize, "unread note")));
    }
    parts.join("; ")
}

#[derive(Serialize)]
struct AllJson<'a> {
    repositories: Vec<RepositoryJson<'a>>,
}

#[derive(Serialize)]
struct RepositoryJson<'a> {
    repository: Cow<'a, str>,
    sessions: Vec<SessionJson<'a>>,
    unread: u32,
    /// Why its room could not be read.
    problem: Option<&'a str>,
}

#[derive(Serialize)]
struct SessionJson<'a> {
    name: &'a SessionName,
    agent: &'a AgentName,
    state: &'static str,
    task: Option<&'a str>,
}

impl<'a> From<&'a Visit<RoomSummary>> for RepositoryJson<'a> {
    fn from(Visit { root, found }: &'a Visit<RoomSummary>) -> Self {
        let sessions = found.iter().flat_map(|summary| &summary.sessions).map(|it| SessionJson {
            name: &it.name,
            agent: &it.agent,
            state: it.state.word(),
            task: it.task.as_deref(),
        });
        Self {
            repository: root.to_string_lossy(),
            sessions: sessions.collect(),
            unread: found.as_ref().map_or(0, |summary| summary.unread),
            problem: found.as_ref().err().map(|error| error.message.as_str()),
        }
    }
}
