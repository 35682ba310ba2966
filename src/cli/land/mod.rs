//! `huddle land`: lands a worktree's branch, or all of them.

mod all;
mod progress;
mod report;
mod to_host;

use std::cell::RefCell;
use std::time::Duration;

use self::report::LandOutcome;
use super::terminal::{CAUTION, Terminal, paint};
use crate::error::{Error, ErrorKind, Result};
use crate::room::worktrees::{BranchState, LandRequest, Verify};
use crate::room::{ActiveSession, Room};
use crate::settings::LandStyle;
use crate::team::Team;
use crate::text;
use crate::worktree::Worktree;

const MAX_LISTED: usize = 20;

/// Merge a worktree's branch, test the result, and move the real branch only if it passes
#[derive(clap::Args, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct LandArgs {
    /// The worktree, its branch, or a teammate's `MEMBER/NAME` [default: this one, or the only attached one with work]
    name: Option<String>,
    /// Land every branch that has work, those with the fewest findings first
    #[arg(long, conflicts_with_all = ["name", "message"])]
    all: bool,
    /// Commit leftover edits without asking
    #[arg(short, long)]
    yes: bool,
    /// The message for those, and for a squash, a merge commit or a pull request [default: the session's own summary]
    #[arg(short, long, value_name = "TEXT", value_parser = message)]
    message: Option<String>,
    /// Land as one commit
    #[arg(long, group = "style")]
    squash: bool,
    /// Land each commit anew on top of the target
    #[arg(long, group = "style")]
    rebase: bool,
    /// Land by a fast-forward or a merge commit [default, unless the settings say otherwise]
    #[arg(long, group = "style")]
    merge: bool,
    /// The test command [default: the target branch's `verify` setting, or detected]
    #[arg(long, value_name = "CMD", value_parser = command)]
    verify: Option<String>,
    /// Land without testing
    #[arg(long, conflicts_with = "verify")]
    no_verify: bool,
    /// How long the tests may take [default: 1800]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<std::num::NonZeroU32>,
    /// Test against the remote's target, push, and open or update a pull request; nothing moves here
    #[arg(long, group = "style")]
    pr: bool,
    /// Open the pull request as a draft
    #[arg(long, requires = "pr", conflicts_with_all = ["squash", "rebase", "merge"])]
    draft: bool,
    /// As a team's guest, land on this clone's own branch, and send nothing to the host
    #[arg(long)]
    local: bool,
    /// Do not ask before pushing or dropping commits that are not the branch's own, or taking back what has landed
    #[arg(long)]
    anyway: bool,
}

impl LandArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        let session = super::caller(&room)?;
        room.worktrees().finish_interrupted_landings()?;
        let verify = session.worktrees().allowed(match &self.verify {
            Some(command) => Verify::With(command),
            None if self.no_verify => Verify::Skip,
            None => Verify::FromTargetBranch,
        })?;
        let team = room.team().find()?.filter(|it| !it.is_host() && !self.pr && !self.local);
        let land = |worktree: &Worktree| match &team {
            Some(team) => self.land_at_host(&session, team, worktree, terminal),
            None => self.land(&session, worktree, verify, terminal),
        };
        if self.all {
            return all::land_each(&session, land, self.yes, terminal);
        }
        let worktree = &match &self.name {
            Some(name) => room.worktrees().require_worktree(name)?,
            None if team.is_some() => session.worktrees().default_to_send()?,
            None => room.worktrees().default_worktree()?,
        };
        let outcome = land(worktree)?;
        terminal.report(&outcome.json(worktree), outcome.lines(worktree));
        Ok(())
    }

    fn land(
        &self,
        session: &ActiveSession<'_>,
        worktree: &Worktree,
        verify: Verify<'_>,
        terminal: &Terminal,
    ) -> Result<LandOutcome> {
        let (room, worktrees) = (session.room, session.worktrees());
        let route = self.pr.then(|| worktrees.fetch_route(worktree)).transpose()?;
        let state = worktrees.branch_state(worktree.clone())?;
        worktrees.check_landable(&state, verify, route.as_ref())?;
        if let Some(route) = route.as_ref().filter(|route| route.base_tip.is_none()) {
            terminal.warn(&[Error::new(format!("{} is empty", route.base.remote))
                .detail(format!("all the history of {} goes with the branch", worktree.target))]);
        }
        let findings = worktrees.findings_about(&state)?;
        let open =
            findings.iter().map(|it| Error::new(format!("{} is open: {}", it.id, it.detail)));
        terminal.warn(&open.collect::<Vec<_>>());
        self.offer_to_commit(session, &state, terminal)?;

        let output = RefCell::new(None);
        let against = route.as_ref().map_or(worktree.target.to_string(), |it| it.base.to_string());
        let limit = self.timeout.map(|seconds| Duration::from_secs(seconds.get().into()));
        let request = LandRequest {
            worktree,
            verify,
            time_limit: limit.unwrap_or(room.settings.limits.command_time.duration()),
            style: self.style(),
            message: self.message.as_deref(),
            pull_request: route.as_ref(),
            is_sure: self.anyway,
            cancel: None,
            on_progress: &|it| progress::show(it, (worktree, &against), room, &output, terminal),
        };
        let land = |is_sure| worktrees.land(&LandRequest { is_sure, ..request });
        let outcome = land_or_ask(session, self.anyway, land, terminal);
        output.take();
        if session.is_person() {
            room.sharing().wake_by_command()?;
        }
        Ok(match (outcome?, &route) {
            (None, _) => LandOutcome::Nothing { against },
            (Some(landed), None) => LandOutcome::Landed(landed),
            (Some(landed), Some(route)) => LandOutcome::Pushed {
                request: worktrees.open_pull_request(
                    &request,
                    (route, &landed),
                    &findings,
                    self.draft,
                )?,
                remote: route.head.remote.clone(),
                landed,
            },
        })
    }

    fn land_at_host(
        &self,
        session: &ActiveSession<'_>,
        team: &Team,
        worktree: &Worktree,
        terminal: &Terminal,
    ) -> Result<LandOutcome> {
        if self.style().is_some()
            || self.verify.is_some()
            || self.no_verify
            || self.timeout.is_some()
        {
            return Err(Error::misuse(format!("{} chooses the tests and the history", team.host))
                .hint("leave those flags out, or give `--local` to land in this clone"));
        }
        let state = session.worktrees().branch_state(worktree.clone())?;
        session.worktrees().check_sendable(&state)?;
        if worktree.root != session.room.repo.leading_checkout().root {
            self.offer_to_commit(session, &state, terminal)?;
        } else if !state.dirty.is_empty() {
            // Several sessions may have work there, so none is committed for them.
            let files = text::count(state.dirty.len(), "uncommitted file");
            terminal.hint(&format!(
                "only commits are sent, and not the {files} here; `huddle commit` commits"
            ));
        }
        let try_to_send = |is_sure| session.worktrees().send_to_host(worktree, is_sure);
        match land_or_ask(session, self.anyway, try_to_send, terminal)? {
            Some(sent) => to_host::follow(session, team, worktree, &sent, terminal),
            None => {
                Ok(LandOutcome::Nothing { against: format!("{}'s {}", team.host, team.branch) })
            }
        }
    }

    fn style(&self) -> Option<LandStyle> {
        let flags = [
            (self.merge, LandStyle::Merge),
            (self.squash, LandStyle::Squash),
            (self.rebase, LandStyle::Rebase),
        ];
        flags.into_iter().find_map(|(is_given, style)| is_given.then_some(style))
    }

    fn offer_to_commit(
        &self,
        session: &ActiveSession<'_>,
        state: &BranchState,
        terminal: &Terminal,
    ) -> Result<()> {
        if state.dirty.is_empty() {
            return Ok(());
        }
        let paths = || state.dirty.iter().map(|change| &change.file.path);
        let files = text::count(state.dirty.len(), "uncommitted file");
        let heading = format!("{} has {files}", state.worktree.name);
        if !self.yes && !terminal.can_ask() {
            return Err(Error::new(heading)
                .detail(text::list(paths(), MAX_LISTED))
                .detail("nothing was changed")
                .hint("to commit and land them, run this again with `--yes`"));
        }
        terminal.tell([format!("{heading}: {}", text::list(paths(), MAX_LISTED))]);
        let others = state.sessions.iter().filter(|other| other.id != session.id);
        let busy = others.filter(|other| other.state.is_working());
        terminal.tell(busy.map(|busy| paint(CAUTION, format!("{} is still working", busy.name))));
        if self.yes || terminal.ask("Commit them, and land them too?")? {
            session.worktrees().commit_uncommitted(state, self.message.as_deref())
        } else if state.ahead.is_empty() {
            Err(super::terminal::cancelled())
        } else {
            terminal.confirm("Land only what is committed?", false)
        }
    }
}

/// What `huddle land` would print, for a command that reports it among other things.
pub struct LandOutput {
    pub json: serde_json::Value,
    pub lines: Vec<String>,
}

/// Does what `huddle land NAME --pr --yes` does.
pub fn as_pull_request(
    room: &Room,
    worktree: &Worktree,
    verify: Option<&str>,
    terminal: &Terminal,
) -> Result<LandOutput> {
    let session = super::caller(room)?;
    let verify =
        session.worktrees().allowed(verify.map_or(Verify::FromTargetBranch, Verify::With))?;
    let arguments = LandArgs { pr: true, yes: true, ..LandArgs::default() };
    let outcome = arguments.land(&session, worktree, verify, terminal)?;
    let json =
        serde_json::to_value(outcome.json(worktree)).map_err(|it| Error::new(it.to_string()))?;
    Ok(LandOutput { json, lines: outcome.lines(worktree).into_iter().collect() })
}

/// A doubt ends the landing, so that the queue does not wait for the answer. A yes starts it again.
fn land_or_ask<T>(
    session: &ActiveSession<'_>,
    is_sure: bool,
    land: impl Fn(bool) -> Result<T>,
    terminal: &Terminal,
) -> Result<T> {
    match land(is_sure) {
        Err(doubt)
            if doubt.kind == ErrorKind::Doubtful && session.is_person() && terminal.can_ask() =>
        {
            terminal.warn(&[doubt]);
            terminal.confirm("Go on anyway?", false)?;
            land(true)
        }
        Err(doubt) if doubt.kind == ErrorKind::Doubtful => {
            let who = if session.is_person() { "" } else { "ask the user to " };
            let mend = doubt.hint.clone().unwrap_or_default();
            Err(doubt
                .detail("nothing was landed or pushed")
                .hint(format!("{mend}; or if it is meant, {who}land it with `--anyway`")))
        }
        outcome => outcome,
    }
}

pub(super) fn command(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() {
        return Err("an empty command tests nothing; to skip the tests, give `--no-verify`");
    }
    Ok(text.to_owned())
}

fn message(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() {
        return Err("a message cannot be empty; leave out `-m` to use the session's summary");
    }
    Ok(text.to_owned())
}
