//! `huddle status`: the room's state, and the next useful command.

use std::borrow::Cow;

use serde::Serialize;

use super::needs::{self, NeedJson};
use super::terminal::{ACCENT, Terminal, paint};
use crate::agents::roster::Roster;
use crate::agents::{self, Agent};
use crate::connect::installed::Installed;
use crate::error::{ErrorKind, Result};
use crate::git::Repo;
use crate::ids::{SessionName, WorktreeName};
use crate::room::Room;
use crate::room::dashboard::Dashboard;
use crate::sessions::NeedReason;
use crate::settings::Environment;
use crate::{connect, repositories, text};

const BY_FILE: &str = "on whole files, as before the upgrade; `huddle connect` switches to lines, so that agents can share a file";

/// A command, and what it is for.
type Step = (String, &'static str);

/// Show the room's state and the next useful command
#[derive(clap::Args)]
pub struct StatusArgs {
    /// Show every connected repository, from any folder, with those that need you first
    #[arg(long)]
    all: bool,
}

impl StatusArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        if self.all { super::status_all::run(terminal) } else { run(terminal) }
    }
}

pub fn run(terminal: &Terminal) -> Result<()> {
    let repo = match Repo::discover(&super::cwd()?) {
        Err(error) if error.kind == ErrorKind::NoRepository => {
            let step = match repositories::list::read(&Environment::read()) {
                Ok(all) if !all.is_empty() => step("status --all", "see your repositories"),
                _ => step("demo", "see what it does"),
            };
            let json = NoRepositoryJson { repository: None, next: &step.0 };
            let about =
                "Huddle lets coding agents share one repository. This folder is not in one.";
            terminal.report(&json, [about.to_owned(), next(&step)]);
            terminal.hint("`huddle --help` lists the commands");
            return Ok(());
        }
        found => found?,
    };
    let connected = connect::connected(&repo)?;
    repositories::list::add_if_missing(&repo, &Environment::read());
    let has_worktrees = !connected.is_empty() && repo.checkouts().len() > 1;
    let room =
        (has_worktrees || Room::exists(&repo)).then(|| super::open_room(terminal)).transpose()?;
    let viewer = room.as_ref().map(super::caller).transpose()?;
    let state =
        viewer.as_ref().map(crate::room::ActiveSession::dashboard).transpose()?.unwrap_or_default();

    let sessions = state.peers.iter().map(|peer| &peer.session).filter(|it| !it.is_person());
    let sessions: Vec<_> = sessions.collect();
    let names = sessions.iter().map(|it| format!("{} ({})", it.name, it.state.word()));
    let branches = state.branches.iter().map(|it| format!("{} ({})", it.worktree.name, it.work()));
    let claims: usize = state.peers.iter().map(|peer| peer.claims.len()).sum();
    let counts = [
        (claims, "claim"),
        (state.unread as usize, "unread note"),
        (state.screen.len(), "screen item"),
        (state.findings.len(), "open finding"),
        (state.tasks.iter().filter(|task| !task.is_over()).count(), "unfinished task"),
    ];
    let counts = counts.iter().filter(|(n, _)| *n > 0).map(|(n, noun)| text::count(*n, noun));
    let by_line = room.as_ref().map(Room::claims_by_line).transpose()?.unwrap_or(true);
    let is_held_back = !by_line && room.as_ref().is_some_and(|room| room.settings.claims.is_none());
    let unguarded = unguarded(&repo, &state)?;
    let team = room.as_ref().map(|room| room.team().overview()).transpose()?.flatten();
    let or_none = |list: String| if list.is_empty() { "none".to_owned() } else { list };
    let rows = [
        ("Connected", or_none(agents::ids(&connected))),
        ("Sessions", or_none(text::list(names, 8))),
        ("Team", team.as_ref().map(super::team::in_brief).unwrap_or_default()),
        ("Branches", text::list(branches, 4)),
        ("Not wired", text::list(&unguarded, 4)),
        ("Not ready", room.as_ref().map(|room| unready(room, &state)).unwrap_or_default()),
        ("Room", text::list(counts, 4)),
        ("Claims", if is_held_back { BY_FILE.to_owned() } else { String::new() }),
    ];
    let rows = rows.iter().filter(|(_, value)| !value.is_empty());
    let is_intact =
        |agent: &&dyn Agent| Installed::read(&repo, *agent).is_ok_and(|it| it.is_intact());
    let step = if connected.iter().all(is_intact) {
        next_step(&connected, &state)?
    } else {
        step("doctor --fix", "repair the wiring")
    };
    let needs_you = viewer.as_ref().map(|it| needs::list(&state.peers, it)).unwrap_or_default();
    let first = viewer.iter().flat_map(|it| needs::lines(&needs_you, it)).collect::<Vec<_>>();
    let json = StatusJson {
        needs_you,
        repository: repo.here().root.to_string_lossy(),
        connected: connected.iter().map(|agent| agent.id()).collect(),
        sessions: sessions.iter().map(|session| &session.name).collect(),
        branches: state.branches.iter().map(|it| &it.worktree.name).collect(),
        claims,
        unread: state.unread,
        findings: state.findings.len(),
        next: &step.0,
        claims_by: if by_line { "lines" } else { "files" },
    };
    let rows = rows.map(|(label, value)| format!("{label:10} {value}"));
    terminal.report(&json, first.into_iter().chain(rows).chain([next(&step)]));
    Ok(())
}

/// The first worktree that lacks its dependencies, and the command that brings them.
fn unready(room: &Room, state: &Dashboard) -> String {
    let mut worktrees =
        state.branches.iter().filter(|it| it.checkout.is_some()).map(|it| &it.worktree);
    let line = worktrees.find_map(|worktree| {
        let (name, lacking) =
            (&worktree.name, text::list(room.worktrees().lacking_in(worktree), 4));
        (!lacking.is_empty())
            .then(|| format!("{name} lacks {lacking}: run `{} --no-launch`", worktree.reopening()))
    });
    line.unwrap_or_default()
}

/// A line for each worktree that could not be wired.
fn unguarded(repo: &Repo, state: &Dashboard) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for branch in state.branches.iter().filter(|it| !it.worktree.is_attached()) {
        let Some(checkout) = &branch.checkout else { continue };
        let agents = agents::ids(&connect::attached::unwired_agents(repo, checkout)?);
        let name = &branch.worktree.name;
        lines.extend(
            (!agents.is_empty()).then(|| format!("sessions of {agents} in {name} are unguarded")),
        );
    }
    Ok(lines)
}

fn next_step(connected: &[&dyn Agent], state: &Dashboard) -> Result<Step> {
    let sessions = || {
        state.peers.iter().map(|peer| &peer.session).filter(|it| !it.is_person() && !it.is_remote())
    };
    let should_be_guarded = |id: &str| agents::find(id).and_then(Agent::hooks).is_some();
    let ready = state.branches.iter().find(|branch| {
        branch.has_work()
            && branch.worktree.is_attached()
            && branch.rejection.is_none()
            && !branch.sessions.iter().any(|session| session.state.is_working())
    });
    let limited = state.peers.iter().find_map(|peer| {
        peer.needs_you.as_ref().filter(|need| need.reason == NeedReason::UsageLimit)?;
        let other = connected.iter().find(|it| it.id() != peer.session.agent.as_str())?;
        Some(format!("handoff {} {}", peer.session.name, other.id()))
    });
    Ok(if let Some(handoff) = limited {
        step(&handoff, "have another agent carry on")
    } else if state.unread > 0 {
        step("notes", "read what is waiting for you")
    } else if sessions().any(|it| !it.guarded && should_be_guarded(it.agent.as_str())) {
        step("doctor", "find out why a session is unguarded")
    } else if !state.findings.is_empty() {
        step("radar", "see what will not merge")
    } else if let Some(branch) = ready {
        step(&format!("land {}", branch.worktree.name), "test its work and merge it")
    } else if sessions().next().is_some() {
        step("view", "watch them work")
    } else if let Some(agent) = connected.iter().find(|it| it.profile().find_cli().is_some()) {
        (
            agent.profile().programs[0].to_owned(),
            "open your agents as usual, in as many terminals as you like",
        )
    } else if !connected.is_empty() {
        step("doctor", "see which agent is not installed")
    } else if Roster::load()?.wanted().is_empty() {
        step("setup", "install an agent and connect it")
    } else {
        step("connect", "wire your agents into this project")
    })
}

fn step(command: &str, purpose: &'static str) -> Step {
    (format!("huddle {command}"), purpose)
}

fn next((command, purpose): &Step) -> String {
    format!("{:10} {}  to {purpose}", "Next", paint(ACCENT, command))
}

#[derive(Serialize)]
struct StatusJson<'a> {
    needs_you: Vec<NeedJson<'a>>,
    repository: Cow<'a, str>,
    connected: Vec<&'static str>,
    sessions: Vec<&'a SessionName>,
    branches: Vec<&'a WorktreeName>,
    claims: usize,
    unread: u32,
    findings: usize,
    next: &'a str,
    claims_by: &'static str,
}

#[derive(Serialize)]
struct NoRepositoryJson<'a> {
    repository: Option<&'static str>,
    next: &'a str,
}
