//! `huddle land` on a guest, once the host has the branch.

use super::report::LandOutcome;
use crate::cli::terminal::Terminal;
use crate::error::{Error, ErrorKind, Result};
use crate::events::HostVerdict;
use crate::room::ActiveSession;
use crate::room::worktrees::SentBranch;
use crate::sys::cancel::CancelToken;
use crate::team::Team;
use crate::worktree::Worktree;
use crate::{notices, text};

/// Waits for the verdict, unless that needs a yes from the host's person.
pub(super) fn follow(
    session: &ActiveSession<'_>,
    team: &Team,
    Worktree { name, .. }: &Worktree,
    sent: &SentBranch,
    terminal: &Terminal,
) -> Result<LandOutcome> {
    let (host, count) = (&team.host, text::count(sent.commits.len(), "commit"));
    terminal.tell([format!("Sent {count} to {host}:")]);
    terminal
        .tell(sent.commits.iter().rev().map(|it| format!("  {} {}", it.id.short(), it.subject)));
    let (team, there) = (Box::new(team.clone()), name.of_member(&team.name));
    if !sent.lands_unasked {
        return Ok(LandOutcome::AtHost { team, commit: None, is_tested: false });
    }
    terminal.tell([format!(
        "{host} is testing {there}; if you stop waiting, the verdict comes as a note"
    )]);
    match session.worktrees().wait_for_verdict(sent, &CancelToken::default())? {
        HostVerdict::Landed { commit, is_tested, is_rewritten } => {
            if is_rewritten {
                terminal.hint(&notices::team::after_rewrite(&team.local_branch(), &sent.tip));
            }
            Ok(LandOutcome::AtHost { team, commit: Some(commit), is_tested })
        }
        HostVerdict::NotLanded { problem } => Err(Error::new(format!(
            "{name} did not land at {host}: {problem}"
        ))
        .kind(ErrorKind::Rejected)
        .hint(format!(
            "`huddle ctx show` prints the output; `git merge {}` gives the same result here",
            team.local_branch()
        ))),
    }
}
