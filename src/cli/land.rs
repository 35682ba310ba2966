//! `huddle land`: lands an attached branch, showing the progress of its tests.

use std::cell::RefCell;
use std::time::Duration;

use serde::Serialize;

use super::terminal::{CAUTION, GOOD, LiveOutput, Terminal, paint};
use crate::error::{Error, Result};
use crate::findings::Finding;
use crate::git::{Branch, CommitId, RepoPath};
use crate::ids::WorktreeName;
use crate::landing::test_command::TestCommandSource;
use crate::room::worktrees::{BranchState, LandProgress, LandRequest, Landed, PullRequest, Verify};
use crate::room::{ActiveSession, Room};
use crate::text;
use crate::worktree::Worktree;

const MAX_LISTED: usize = 20;

/// Merge an attached branch, test the result, and move the real branch only if it passes
#[derive(clap::Args)]
pub struct LandArgs {
    /// The worktree [default: this one, or the only one with work]
    name: Option<String>,
    /// Commit leftover edits without asking
    #[arg(short, long)]
    yes: bool,
    /// The message for that commit [default: the session's own summary]
    #[arg(short, long, value_name = "TEXT")]
    message: Option<String>,
    /// The test command [default: the target branch's `verify` setting, or detected]
    #[arg(long, value_name = "CMD", value_parser = command)]
    verify: Option<String>,
    /// Land without testing
    #[arg(long, conflicts_with = "verify")]
    no_verify: bool,
    /// How long the tests may take [default: 1800]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<std::num::NonZeroU32>,
    /// Push the tested branch and open a pull request, and move nothing here
    #[arg(long)]
    pr: bool,
}

impl LandArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        let session = super::caller(&room)?;
        room.worktrees().finish_interrupted_landings()?;
        let worktree = &match &self.name {
            Some(name) => room.worktrees().require_worktree(name)?,
            None => room.worktrees().default_worktree()?,
        };
        let verify = match &self.verify {
            Some(command) => Verify::With(command),
            None if self.no_verify => Verify::Skip,
            None => Verify::FromTargetBranch,
        };
        let remote = self.pr.then(|| room.worktrees().remote_for(&worktree.target)).transpose()?;
        let state = room.worktrees().branch_state(worktree.clone())?;
        session.worktrees().check_landable(&state, verify)?;
        let findings = session.worktrees().findings_about(&state)?.into_iter();
        let open =
            |finding: Finding| Error::new(format!("{} is open: {}", finding.id, finding.detail));
        terminal.warn(&findings.map(open).collect::<Vec<_>>());
        self.offer_to_commit(&session, &state, terminal)?;

        let output = RefCell::new(None);
        let limit = self.timeout.map(|seconds| Duration::from_secs(seconds.get().into()));
        let outcome = session.worktrees().land(&LandRequest {
            worktree,
            verify,
            time_limit: limit.unwrap_or(room.settings.limits.command_time.duration()),
            push_to: remote.as_deref(),
            cancel: None,
            on_progress: &|progress| show_progress(progress, worktree, &room, &output, terminal),
        });
        drop(output);
        if session.is_person() {
            room.sharing().wake_by_command()?;
        }
        let landed = outcome?;
        let request = remote.as_ref().filter(|_| landed.is_some());
        let request = request.map(|_| room.worktrees().open_pull_request(worktree)).transpose()?;
        report(worktree, landed.as_ref(), remote.as_deref().zip(request.as_ref()), terminal);
        Ok(())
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

pub(super) fn command(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() {
        return Err("an empty command tests nothing; to skip the tests, give `--no-verify`");
    }
    Ok(text.to_owned())
}

fn show_progress(
    progress: LandProgress<'_>,
    Worktree { name, target, .. }: &Worktree,
    room: &Room,
    output: &RefCell<Option<LiveOutput>>,
    terminal: &Terminal,
) {
    if let LandProgress::Output(line) = progress {
        return output.borrow().iter().for_each(|output| output.line(line));
    }
    output.take();
    let line = match progress {
        LandProgress::Waiting { behind } => {
            format!("Waiting for {} to land", text::list(behind, 8))
        }
        LandProgress::SettingUp { command } => format!("Setting up with `{command}`"),
        LandProgress::Testing { tests } => {
            if let Some(own) = &room.settings.verify
                && *own != tests.command
                && tests.source != TestCommandSource::Flag
            {
                terminal
                    .hint(&format!("`verify = {own:?}` counts once it is committed on {target}"));
            }
            format!("Testing {name} merged with {target}: {tests}")
        }
        LandProgress::TargetMoved => {
            format!("{target} has moved meanwhile, so the merge is made again")
        }
        LandProgress::Warning(warning) => return terminal.warn(&[warning]),
        LandProgress::Output(_) => return,
    };
    terminal.tell([text::plain(&line)]);
    output.replace(Some(terminal.live_output()));
}

fn report(
    worktree: &Worktree,
    landed: Option<&Landed>,
    pushed: Option<(&str, &PullRequest)>,
    terminal: &Terminal,
) {
    let Worktree { name, target, .. } = worktree;
    let tests = landed.and_then(|landed| landed.tested.as_ref());
    let mut json = LandJson {
        name,
        branch: worktree.branch.clone(),
        target,
        landed: landed.is_some() && pushed.is_none(),
        commit: landed.map(|landed| &landed.commit),
        files: landed.map_or(&[], |landed| &landed.files),
        tested: tests.is_some(),
        verify: tests.map(|(tests, _)| tests.command.as_str()),
        remote: None,
        pull_request: None,
        command: None,
    };
    let Some(Landed { commit, commits, files, .. }) = landed else {
        return terminal.report(&json, [format!("Nothing to land: {target} has all of {name}")]);
    };
    let size =
        [(commits.len(), "commit"), (files.len(), "file")].map(|(n, noun)| text::count(n, noun));
    let tests = match tests {
        Some((_, took)) => format!("tests passed in {}s", took.as_secs()),
        None => paint(CAUTION, "not tested"),
    };
    let summary = format!("{}, {tests}", size.join(", "));
    let lines = match pushed {
        None => vec![format!(
            "{} {name} on {target} as {}: {summary}",
            paint(GOOD, "Landed"),
            CommitId::short(commit)
        )],
        Some((remote, request)) => {
            json.remote = Some(remote);
            let next = match request {
                PullRequest::Open { url } => {
                    json.pull_request = Some(url);
                    format!("Pull request: {url}")
                }
                PullRequest::ToOpen { command } => {
                    json.command = Some(command);
                    format!("`gh` is not on PATH. To open the pull request, run:\n  {command}")
                }
            };
            let branch = worktree.branch.clone();
            vec![format!("{} {branch} to {remote}: {summary}", paint(GOOD, "Pushed")), next]
        }
    };
    terminal.report(&json, lines);
}

/// After a push it also has `remote`, and either `pull_request` or the `command` that opens one.
#[derive(Serialize)]
struct LandJson<'a> {
    name: &'a WorktreeName,
    branch: Branch,
    target: &'a Branch,
    landed: bool,
    commit: Option<&'a CommitId>,
    files: &'a [RepoPath],
    tested: bool,
    verify: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    remote: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pull_request: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<&'a str>,
}
