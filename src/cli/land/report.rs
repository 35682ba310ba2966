//! What has come of a landing, as text and as JSON.

use serde::Serialize;

use crate::cli::terminal::{CAUTION, GOOD, paint};
use crate::git::{Branch, CommitId, Remote, RepoPath};
use crate::ids::{MemberName, WorktreeName};
use crate::room::worktrees::{Landed, PullRequest};
use crate::settings::LandStyle;
use crate::team::Team;
use crate::text;
use crate::worktree::Worktree;

pub(super) enum LandOutcome {
    Nothing {
        against: String,
    },
    Landed(Landed),
    Pushed {
        landed: Landed,
        remote: Remote,
        request: PullRequest,
    },
    /// With no commit, it waits there for the host's yes.
    AtHost {
        team: Box<Team>,
        commit: Option<CommitId>,
        is_tested: bool,
    },
}

/// After a push it also has `remote`, and either `pull_request` or the `command` that opens one.
#[derive(Serialize)]
pub(super) struct LandJson<'a> {
    name: &'a WorktreeName,
    branch: &'a Branch,
    target: &'a Branch,
    landed: bool,
    commit: Option<&'a CommitId>,
    style: Option<LandStyle>,
    files: &'a [RepoPath],
    tested: bool,
    verify: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    remote: Option<&'a Remote>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pull_request: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<&'a str>,
    /// The host, if a guest has sent it there.
    #[serde(skip_serializing_if = "Option::is_none")]
    sent_to: Option<&'a MemberName>,
    /// Only under `--all`, for one that has failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<&'a str>,
}

impl LandOutcome {
    pub fn lines(&self, Worktree { name, branch, target, .. }: &Worktree) -> Vec<String> {
        match self {
            Self::Nothing { against } => {
                vec![format!("Nothing to land: {against} has all of {name}")]
            }
            Self::Landed(landed) => {
                let (verb, commit) = (paint(GOOD, "Landed"), landed.commit.short());
                vec![format!("{verb} {name} on {target} as {commit}: {}", summary(landed))]
            }
            Self::AtHost { team, commit: Some(commit), is_tested } => {
                let tests = if *is_tested { "tests passed there" } else { "not tested there" };
                let (verb, commit) = (paint(GOOD, "Landed"), commit.short());
                vec![format!(
                    "{verb} {name} on {}'s {} as {commit}: {tests}",
                    team.host, team.branch
                )]
            }
            Self::AtHost { team, commit: None, .. } => vec![format!(
                "{name} waits for {} to run `huddle land {}`; the verdict comes as a note",
                team.host,
                name.of_member(&team.name)
            )],
            Self::Pushed { landed, remote, request } => vec![
                format!("{} {branch} to {remote}: {}", paint(GOOD, "Pushed"), summary(landed)),
                match request {
                    PullRequest::Opened { url } => format!("Pull request: {}", text::plain(url)),
                    PullRequest::Updated { url } => format!("Updated the pull request: {url}"),
                    PullRequest::ToOpen { command } => {
                        format!("`gh` is not on PATH. To open the pull request, run:\n  {command}")
                    }
                },
            ],
        }
    }

    pub fn json<'a>(&'a self, worktree: &'a Worktree) -> LandJson<'a> {
        match self {
            Self::Nothing { .. } => LandJson::of(worktree, None),
            Self::Landed(landed) => LandJson {
                landed: true,
                style: Some(landed.style),
                ..LandJson::of(worktree, Some(landed))
            },
            Self::AtHost { team, commit, is_tested } => LandJson {
                target: &team.branch,
                landed: commit.is_some(),
                tested: *is_tested,
                commit: commit.as_ref(),
                sent_to: Some(&team.host),
                ..LandJson::of(worktree, None)
            },
            Self::Pushed { landed, remote, request } => {
                let (pull_request, command) = match request {
                    PullRequest::Opened { url } | PullRequest::Updated { url } => {
                        (Some(&**url), None)
                    }
                    PullRequest::ToOpen { command } => (None, Some(&**command)),
                };
                LandJson {
                    remote: Some(remote),
                    pull_request,
                    command,
                    ..LandJson::of(worktree, Some(landed))
                }
            }
        }
    }
}

impl<'a> LandJson<'a> {
    pub fn of(
        Worktree { name, branch, target, .. }: &'a Worktree,
        landed: Option<&'a Landed>,
    ) -> Self {
        let tests = landed.and_then(|landed| landed.tested.as_ref());
        Self {
            name,
            branch,
            target,
            landed: false,
            commit: landed.map(|landed| &landed.commit),
            style: None,
            files: landed.map_or(&[], |landed| &landed.files),
            tested: tests.is_some(),
            verify: tests.map(|(tests, _)| tests.command.as_str()),
            remote: None,
            pull_request: None,
            command: None,
            sent_to: None,
            problem: None,
        }
    }
}

/// `2 commits squashed, 3 files, tests passed in 4s`
fn summary(Landed { commits, style, files, tested, .. }: &Landed) -> String {
    let how = match style {
        LandStyle::Merge => "",
        LandStyle::Squash => " squashed",
        LandStyle::Rebase => " rebased",
    };
    let tests = match tested {
        Some((_, took)) => format!("tests passed in {}s", took.as_secs()),
        None => paint(CAUTION, "not tested"),
    };
    format!(
        "{}{how}, {}, {tests}",
        text::count(commits.len(), "commit"),
        text::count(files.len(), "file")
    )
}
