//! `huddle status --all`: a line for each connected repository, those that need the person first.

use std::borrow::Cow;

use serde::Serialize;

use super::needs::NeedJson;
use super::terminal::{BAD, CAUTION, FAINT, STRONG, Terminal, home_path, paint};
use crate::agents::shell_callers;
use crate::error::Result;
use crate::ids::{AgentName, SessionName};
use crate::repositories::{self, Visit};
use crate::room::summary::RoomSummary;
use crate::settings::Environment;
use crate::text;

const MAX_SESSIONS: usize = 6;

pub fn run(terminal: &Terminal) -> Result<()> {
    let environment = Environment::read();
    super::list_this_repository(&environment);
    let visits = repositories::summaries(&environment)?;

    let names: Vec<String> = visits.iter().map(|visit| home_path(&visit.root)).collect();
    let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    let is_for_person = shell_callers().is_empty();
    let json: Vec<_> = visits.iter().map(|it| RepositoryJson::new(it, is_for_person)).collect();
    let mut lines = Vec::new();
    for (name, repository) in names.iter().zip(&json) {
        lines.push(format!("{}  {}", paint(STRONG, format!("{name:width$}")), repository.state()));
        let needs = repository.needs_you.iter().map(|need| need.describe(is_for_person));
        lines.extend(needs.map(|need| format!("  {} {need}", paint(CAUTION, "!"))));
    }
    lines.extend(visits.is_empty().then(|| "No repository is connected".to_owned()));
    terminal.report(&AllJson { repositories: json }, lines);
    if visits.is_empty() {
        terminal.hint("run `huddle connect` in a project, or `huddle` in one that is connected");
    } else if visits.iter().any(|visit| visit.found.is_err()) {
        terminal.hint("run `huddle doctor` in a repository whose room could not be read");
    }
    Ok(())
}

#[derive(Serialize)]
struct AllJson<'a> {
    repositories: Vec<RepositoryJson<'a>>,
}

#[derive(Serialize)]
struct RepositoryJson<'a> {
    repository: Cow<'a, str>,
    needs_you: Vec<NeedJson<'a>>,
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

impl<'a> RepositoryJson<'a> {
    fn new(Visit { root, found }: &'a Visit<RoomSummary>, is_for_person: bool) -> Self {
        let needs = found.iter().flat_map(RoomSummary::needs);
        let sessions = found.iter().flat_map(|summary| &summary.sessions).map(|it| &it.session);
        let sessions = sessions.map(|it| SessionJson {
            name: &it.name,
            agent: &it.agent,
            state: it.state.word(),
            task: it.task.as_deref(),
        });
        Self {
            repository: root.to_string_lossy(),
            needs_you: needs.map(|(it, need)| NeedJson::new(it, need, is_for_person)).collect(),
            sessions: sessions.collect(),
            unread: found.as_ref().map_or(0, |summary| summary.unread),
            problem: found.as_ref().err().map(|error| error.message.as_str()),
        }
    }

    fn state(&self) -> String {
        let sessions = self.sessions.iter().map(|it| format!("{} ({})", it.name, it.state));
        let state = match self.problem {
            Some(problem) => paint(BAD, text::plain(problem)),
            None if self.sessions.is_empty() => paint(FAINT, "no sessions"),
            None => text::list(sessions, MAX_SESSIONS),
        };
        match self.unread {
            0 => state,
            unread => format!("{state}; {}", text::count(unread as usize, "unread note")),
        }
    }
}
