//! `huddle peers`: lists the sessions with their claims, and the worktrees.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;

use super::needs::{self, NeedJson};
use super::terminal::{CAUTION, FAINT, GOOD, STRONG, Terminal, paint};
use crate::agents::{self, Agent, Hooks};
use crate::error::Result;
use crate::git::{Branch, RepoPath};
use crate::hook_failures::{self, RecentFailures};
use crate::ids::{AgentName, SessionName, WorktreeName};
use crate::lines::LineRanges;
use crate::room::ActiveSession;
use crate::room::claims::Peer;
use crate::room::worktrees::BranchState;
use crate::sessions::Session;
use crate::sys::time::Timestamp;
use crate::{render, text};

const MAX_CLAIMS: usize = 12;

/// Show who is here, what they are on and what they hold, and the worktrees
#[derive(clap::Args)]
pub struct PeersArgs {}

impl PeersArgs {
    #[expect(clippy::unused_self, reason = "every command has this shape")]
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        let viewer = super::caller(&room)?;
        let peers = room.claims().peers()?;

        let width = peers.iter().map(|peer| peer.session.name.as_str().len()).max().unwrap_or(0);
        let mut lines = needs::lines(&needs::list(&peers, &viewer), &viewer);
        lines.extend((!lines.is_empty()).then(String::new));
        lines.extend(peers.iter().flat_map(|peer| describe(peer, &viewer, width)));
        if peers.is_empty() {
            lines.push("No sessions are here".to_owned());
        }
        let team = room.team().overview()?.filter(|it| !it.unreachable().is_empty());
        lines.extend(team.map(|it| format!("\nTeam: {}", super::team::in_brief(&it))));
        let branches = room.worktrees().branches()?;
        lines.extend((!branches.is_empty()).then(|| "\nWorktrees:".to_owned()));
        let width =
            branches.iter().map(|each| each.worktree.name.as_str().len()).max().unwrap_or(0);
        lines.extend(branches.iter().flat_map(|branch| describe_branch(branch, width)));
        let live: Vec<Session> = peers.iter().map(|peer| peer.session.clone()).collect();
        let failures = hook_failures::recent(&room.repo, room.now(), &live);
        lines.extend(
            (!failures.is_empty()).then(|| paint(CAUTION, "\nHooks that failed in the last day:")),
        );
        lines.extend(failures.iter().map(|failures| failures.describe(room.now())));
        let json = PeersJson {
            peers: peers.iter().map(|peer| PeerJson::new(peer, &viewer)).collect(),
            branches: branches.iter().map(Into::into).collect(),
            hook_failures: failures.iter().map(Into::into).collect(),
        };
        terminal.report(&json, lines);
        if peers.is_empty() && branches.is_empty() {
            terminal.hint(
                "run `huddle connect` if you have not, then open an agent; some show \
                up only at their first prompt",
            );
        }
        if let unread @ 1.. = viewer.sharing().unread_notes()? {
            terminal.hint(&format!(
                "{} for you: read with `huddle notes`",
                text::count(unread as usize, "unread note")
            ));
        }
        Ok(())
    }
}

/// The latest prompt of a session that has named no task. Only the person may see it.
fn prompt<'a>(peer: &'a Peer, viewer: &ActiveSession<'_>) -> Option<&'a str> {
    peer.session.prompt.as_deref().filter(|_| peer.session.task.is_none() && viewer.is_person())
}

fn describe(peer: &Peer, viewer: &ActiveSession<'_>, width: usize) -> Vec<String> {
    let session = &peer.session;
    let mut headline = vec![paint(STRONG, format!("{:width$}", session.name))];
    let mut details = Vec::new();
    if !session.is_person() {
        headline.push(if session.state.is_working() {
            paint(GOOD, format!("{:8}", "working"))
        } else {
            paint(FAINT, format!("{:8}", format!("idle {}", render::age(session.seen_at))))
        });
        headline.extend(session.task.clone());
        headline.extend(prompt(peer, viewer).map(|prompt| paint(FAINT, format!("> {prompt}"))));
        headline.extend(session.progress.as_ref().map(|progress| format!("({progress})")));
        headline.extend((session.id == viewer.id).then(|| paint(FAINT, "(this session)")));
        details.extend((!session.checkout.is_main()).then(|| format!("in {}", session.checkout)));
    }
    if !peer.claims.is_empty() {
        if session.is_person() { &mut headline } else { &mut details }.push(format!(
            "holds {}",
            text::list(peer.claims.iter().map(|claim| peer.describe(claim)), MAX_CLAIMS)
        ));
    }
    if !session.guarded && !session.is_person() {
        let hooks = agents::find(session.agent.as_str()).and_then(Agent::hooks);
        let fix = hooks
            .filter(|_| !session.is_remote())
            .map_or("it has no hooks, so only its own claims protect anyone", Hooks::how_to_guard);
        details.push(format!("{} {fix}", paint(CAUTION, "unguarded:")));
    }
    let details = details.into_iter().map(|detail| format!("{:width$}  {detail}", ""));
    [headline.join("  ").trim_end().to_owned()].into_iter().chain(details).collect()
}

fn describe_branch(branch: &BranchState, width: usize) -> Vec<String> {
    let BranchState { worktree, checkout, sessions, rejection, .. } = branch;
    let who = match sessions.as_slice() {
        _ if let Some(sender) = worktree.sender() => format!("sent by {sender}"),
        _ if checkout.is_none() && branch.trouble.is_none() => "its folder is gone".to_owned(),
        [] if branch.has_agent => format!("{} is open", worktree.agent),
        [] => "no agent is open".to_owned(),
        _ => text::list(sessions.iter().map(|session| &session.name), 4),
    };
    let name = paint(STRONG, format!("{:width$}", worktree.name));
    let place = match (worktree.is_detached, worktree.branch == worktree.name.branch()) {
        (true, _) => "detached; ".to_owned(),
        (false, true) => String::new(),
        (false, false) => format!("on {}; ", worktree.branch),
    };
    let headline =
        format!("{name}  {}  {}", branch.work(), paint(FAINT, format!("({place}{who})")));
    let rejection = rejection.iter().map(|problem| {
        format!("{:width$}  {} {}", "", paint(CAUTION, "did not land:"), text::plain(problem))
    });
    [headline].into_iter().chain(rejection).collect()
}

#[derive(Serialize)]
struct PeersJson<'a> {
    peers: Vec<PeerJson<'a>>,
    branches: Vec<BranchJson<'a>>,
    hook_failures: Vec<FailuresJson<'a>>,
}

/// All but `count` is of the latest failure.
#[derive(Serialize)]
struct FailuresJson<'a> {
    session: Option<&'a SessionName>,
    agent: &'a AgentName,
    count: usize,
    at: Timestamp,
    event: Option<&'a str>,
    cause: &'a str,
    stopped: bool,
}

impl<'a> From<&'a RecentFailures> for FailuresJson<'a> {
    fn from(RecentFailures { session, count, latest }: &'a RecentFailures) -> Self {
        Self {
            session: session.as_ref(),
            agent: &latest.agent,
            count: *count,
            at: latest.at,
            event: latest.event.as_deref(),
            cause: &latest.cause,
            stopped: latest.stopped,
        }
    }
}

#[derive(Serialize)]
struct PeerJson<'a> {
    name: &'a SessionName,
    agent: &'a AgentName,
    state: &'static str,
    needs_you: Option<NeedJson<'a>>,
    last_message: Option<&'a str>,
    task: Option<&'a str>,
    progress: Option<&'a str>,
    checkout: Option<String>,
    guarded: bool,
    claims: Vec<String>,
    /// For each file that it shares, the first and last line of each stretch that it holds.
    lines: BTreeMap<String, &'a LineRanges>,
}

impl<'a> PeerJson<'a> {
    fn new(peer: &'a Peer, viewer: &ActiveSession<'_>) -> Self {
        let session = &peer.session;
        let checkout = viewer.room.repo.checkout(&session.checkout);
        Self {
            name: &session.name,
            agent: &session.agent,
            state: session.state.word(),
            needs_you: NeedJson::of(peer, viewer),
            last_message: session.last_message.as_deref().filter(|_| viewer.is_person()),
            task: session.task.as_deref().or(prompt(peer, viewer)),
            progress: session.progress.as_deref(),
            checkout: checkout.map(|checkout| checkout.root.to_string_lossy().into_owned()),
            guarded: session.guarded,
            claims: peer.claims.iter().map(|claim| claim.target.to_string()).collect(),
            lines: peer.lines.iter().map(|(file, lines)| (file.to_string(), lines)).collect(),
        }
    }
}

#[derive(Serialize)]
struct BranchJson<'a> {
    name: &'a WorktreeName,
    agent: &'a AgentName,
    /// False for one that somebody else has made.
    attached: bool,
    branch: Option<&'a Branch>,
    target: &'a Branch,
    path: Option<Cow<'a, str>>,
    port: u16,
    ahead: usize,
    dirty: Vec<&'a RepoPath>,
    sessions: Vec<&'a SessionName>,
    rejection: Option<&'a str>,
    trouble: Option<&'static str>,
}

impl<'a> From<&'a BranchState> for BranchJson<'a> {
    fn from(branch: &'a BranchState) -> Self {
        let worktree = &branch.worktree;
        Self {
            name: &worktree.name,
            agent: &worktree.agent,
            attached: worktree.is_attached(),
            branch: (!worktree.is_detached).then_some(&worktree.branch),
            target: &worktree.target,
            path: branch.checkout.as_ref().map(|checkout| checkout.root.to_string_lossy()),
            port: worktree.port,
            ahead: branch.ahead.len(),
            dirty: branch.dirty.iter().map(|change| &change.file.path).collect(),
            sessions: branch.sessions.iter().map(|session| &session.name).collect(),
            rejection: branch.rejection.as_deref(),
            trouble: branch.trouble,
        }
    }
}
