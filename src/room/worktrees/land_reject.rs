//! Records why a branch did not land, and tells those who can fix it.

use std::collections::BTreeSet;

use super::Worktrees;
use crate::error::{Error, ErrorKind, Result};
use crate::git::RepoPath;
use crate::ids::{ItemId, SessionName};
use crate::landing::{Landing, LandingStage};
use crate::notes::{self, NewNote, Pin, inbox};
use crate::room::ActiveSession;
use crate::sys::job::FinishedJob;
use crate::worktree::Worktree;
use crate::worktree::provision::dependencies::explain_if_missing;
use crate::{notices, secrets, text};

impl Worktrees<'_, &ActiveSession<'_>> {
    /// Records the failure, puts its output on the screen and tells the worktree's sessions.
    /// Returns the error to show to whoever asked for the landing.
    pub(super) fn reject(
        &self,
        worktree: &Worktree,
        landing: &mut Landing,
        failure: &LandingFailure,
    ) -> Result<Error> {
        let (name, target) = (&worktree.name, &worktree.target);
        let (problem, output) = match failure {
            LandingFailure::Conflict(paths) => (
                format!("it conflicts with {target} in {}", list_paths(paths)),
                paths
                    .iter()
                    .map(|path| format!("CONFLICT in {path}\n"))
                    .collect::<Vec<_>>()
                    .concat(),
            ),
            LandingFailure::Failed { command, finished } => (
                secrets::scrub(&format!(
                    "`{command}` {} on its merge with {target}",
                    finished.ending()
                )),
                format!("$ {command}\n{}\n({})\n", finished.output.trim_end(), finished.ending()),
            ),
        };
        let shared = self
            .session
            .sharing()
            .share_output(&output, &format!("{name} did not land: {problem}"));
        let item = shared.as_ref().ok().copied();
        let told =
            self.tell_to_fix(worktree, &notices::fix_landing(worktree, &problem, item), item)?;
        let summary = item.map_or_else(|| problem.clone(), |item| format!("{problem} ({item})"));
        self.close_landing(landing, LandingStage::Rejected, Some(summary))?;

        let mut error =
            Error::new(format!("{name} did not land: {problem}")).kind(ErrorKind::Rejected);
        if let LandingFailure::Failed { finished, .. } = failure {
            error = error.detail(text::quoted_end(&secrets::scrub(&finished.output)));
            error = explain_if_missing(error, Some(finished));
            if finished.status.is_none() {
                let variable = self.room.settings.limits.command_time.variable;
                error = error.detail(format!("`--timeout` or {variable} gives it longer"));
            }
        }
        let on_screen = match shared {
            Ok(item) => format!("the output is {item} on the screen"),
            Err(error) => format!("the output is not on the screen: {}", error.message),
        };
        let next = if let Some(sender) = worktree.sender() {
            format!("{sender} is told")
        } else if told.is_empty() {
            format!(
                "the work is in `{}`, and `{}` reopens it",
                worktree.root.display(),
                worktree.reopening()
            )
        } else {
            format!("{} has a note about it", text::list(told, 5))
        };
        Ok(error
            .detail(format!("{target} has not moved; {on_screen}"))
            .hint(format!("{next}; once it is fixed, run `huddle land {name}` again")))
    }

    /// Sends the worktree's sessions a direct note, because only that extends a turn or wakes a
    /// session. Returns their names.
    fn tell_to_fix(
        &self,
        worktree: &Worktree,
        text: &str,
        item: Option<ItemId>,
    ) -> Result<Vec<SessionName>> {
        let Some(checkout) = worktree.checkout(&self.room.repo) else { return Ok(Vec::new()) };
        let mut recipients = self.room.sessions().in_checkout(&checkout)?;
        recipients.retain(|session| session.id != self.session.id);
        self.room.store.write(|tx| {
            for session in &recipients {
                let pin = item.map(|item| Pin { item, line: None });
                let (sender, recipient) = (self.session.id, Some(session.id));
                let note =
                    notes::add(tx, &NewNote { sender, recipient, reply_to: None, pin, text })?;
                inbox::queue_note(tx, session.id, note)?;
            }
            Ok(())
        })?;
        Ok(recipients.into_iter().map(|session| session.name).collect())
    }
}

const MAX_NAMED: usize = 10;

/// Something that the branch must fix.
pub(super) enum LandingFailure {
    Conflict(BTreeSet<RepoPath>),
    Failed { command: String, finished: FinishedJob },
}

pub(super) fn list_paths<'p>(paths: impl IntoIterator<Item = &'p RepoPath>) -> String {
    text::list(paths, MAX_NAMED)
}
