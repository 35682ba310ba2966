//! Gathers the evidence for who changed a file between two checkpoints.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::Checkpoints;
use super::scan::{ChangedFile, Scan};
use crate::error::Result;
use crate::git::{Location, RepoPath};
use crate::ids::SessionId;
use crate::journal::attribution::{self, Attribution, Suspect};
use crate::journal::commands::RunningCommand;
use crate::journal::pending_edits::{self, EditApproval, PendingEdit};
use crate::journal::{self, COARSE_TICK};
use crate::room::Room;
use crate::sys::time::Timestamp;
use crate::{claims, sessions};

/// The commands that a checkpoint comes after.
#[derive(Clone, Copy, Default)]
pub(super) struct Ending<'a> {
    pub commands: &'a [RunningCommand],
    /// False if they may have been refused.
    pub have_run: bool,
}

/// Who may have been changing a checkout since its last checkpoint.
pub(super) struct Authors<'a> {
    room: &'a Room,
    commands: Vec<(&'a RunningCommand, Suspect)>,
    announced: BTreeMap<RepoPath, Vec<PendingEdit>>,
    /// The names of the files that have gone, and so may have moved with their folder.
    gone: HashSet<&'a str>,
}

impl<'a> Authors<'a> {
    pub fn of(room: &'a Room, scan: &'a Scan, ending: Ending<'_>) -> Result<Self> {
        let db = &room.store;
        let has_ended = |command: &RunningCommand| ending.commands.iter().any(|it| it.is(command));
        let writers = || scan.running.iter().filter(|command| command.after.may_write_anything);
        let mut launchers = Vec::new();
        for command in writers() {
            launchers.extend(sessions::launchers(db, command.session)?);
        }
        let mut commands = Vec::new();
        for command in writers() {
            let (session, has_ended) = (command.session, has_ended(command));
            let surely_ran = if has_ended {
                ending.have_run
            } else {
                sessions::get(db, session)?.is_live(&room.repo.room_dir())
            };
            let is_waiting = launchers.contains(&session)
                || command.after.is_asked && !(has_ended && ending.have_run);
            let suspect =
                Suspect { session, names_file: false, holds_file: false, is_waiting, surely_ran };
            commands.push((command, suspect));
        }

        let mut announced: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for edit in pending_edits::in_checkout(db, &scan.checkout.id)? {
            let has_run = |it: &RunningCommand| it.session == edit.session && it.call == edit.call;
            if edit.approval == EditApproval::Cleared
                || ending.have_run && ending.commands.iter().any(has_run)
            {
                announced.entry(edit.path.clone()).or_default().push(edit);
            }
        }
        let gone = scan.changed.iter().filter(|changed| changed.size.is_none());
        let gone = gone.map(|changed| changed.file.path.file_name()).collect();
        Ok(Self { room, commands, announced, gone })
    }

    /// The edits of a file that hooks have announced and let pass, oldest first.
    pub fn announced(&self, path: &RepoPath) -> &[PendingEdit] {
        self.announced.get(path).map_or(&[], Vec::as_slice)
    }

    /// The other sessions that had a command running.
    pub fn other_than(&self, session: SessionId) -> Vec<SessionId> {
        let sessions: BTreeSet<_> =
            self.commands.iter().map(|(command, _)| command.session).collect();
        sessions.into_iter().filter(|other| *other != session).collect()
    }

    /// Whose command changed the file, if no edit was announced.
    pub fn of_file(&self, changed: &ChangedFile) -> Result<Attribution> {
        let is_unchanged = changed.seen.is_some_and(|seen| seen.stat == changed.stat);
        match changed.seen.and_then(|seen| seen.unread_by) {
            // If it has gone unread, there is nothing to journal.
            Some(SessionId::PERSON) if is_unchanged || changed.size.is_none() => {
                return Ok(Attribution::Person);
            }
            Some(session) if is_unchanged => return Ok(Attribution::Session(session)),
            None if self.was_there_before(changed) => return Ok(Attribution::Person),
            _ => {}
        }
        let mut holders = match self.commands.len() {
            0 | 1 => Vec::new(),
            _ => claims::on_file(&self.room.store, &changed.file, self.room.case)?,
        };
        holders.retain(|claim| self.commands.iter().any(|(it, _)| it.session == claim.session));
        let suspect = |(command, suspect): &(&RunningCommand, Suspect)| Suspect {
            names_file: self.commands.len() > 1 && command.after.names.includes(&changed.file.path),
            holds_file: matches!(&holders[..], [only] if only.session == suspect.session),
            ..*suspect
        };
        Ok(attribution::attribute(self.commands.iter().map(suspect).collect()))
    }

    /// Whether git has only now been made to list the file, as by a change to `.gitignore`.
    fn was_there_before(&self, changed: &ChangedFile) -> bool {
        let is_older = |at: Timestamp| {
            self.commands.iter().all(|(command, _)| at + COARSE_TICK < command.began_at)
        };
        changed.seen.is_none()
            && changed.dirtiness.is_some()
            && changed.changed_at.is_some_and(is_older)
            && !self.gone.contains(changed.file.path.file_name())
    }
}

impl Checkpoints<'_> {
    /// Whose running commands the changes that are not yet in the journal would go to. It is for a
    /// verdict, which cannot wait for them to be saved.
    pub(in crate::room) fn authors_in(&self, scan: &Scan) -> Result<Vec<(Location, Attribution)>> {
        let authors = Authors::of(self.room, scan, Ending::default())?;
        let mut found = Vec::new();
        for changed in scan.changed.iter().filter(|changed| changed.dirtiness.is_some()) {
            let newest = journal::newest(&self.room.store, &changed.file)?;
            if authors.announced(&changed.file.path).is_empty()
                && !newest.is_some_and(|edit| scan.is_tools_since_previous(&edit))
            {
                found.push((changed.file.clone(), authors.of_file(changed)?));
            }
        }
        found.retain(|(_, author)| *author != Attribution::Person);
        Ok(found)
    }
}
