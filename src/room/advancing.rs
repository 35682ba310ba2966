//! The end of a landing: moving the target without disturbing anyone, and telling the sessions.

use std::collections::BTreeSet;

use super::landing::{Fault, some_of};
use super::queueing::Ticket;
use super::{Member, Room, notices};
use crate::claims::Target;
use crate::context::{ItemId, Reader};
use crate::error::{Error, ErrorKind, Result};
use crate::git::{Branch, Checkout, RepoPath};
use crate::landing::{Advance, Landing, Stage};
use crate::notes::{self, NewNote, Pin, inbox};
use crate::worktree::{self, Worktree};
use crate::{secrets, sessions, text};

/// How much of a failed run's output goes on the screen, and how much into the error.
const SHARED_LINES: usize = 2_000;

impl Room {
    /// Refuses if moving the target would overwrite anything in the checkout that is on it.
    pub(super) fn check_way_is_clear(&self, target: &Branch, advance: &Advance) -> Result<()> {
        let Some(checkout) = self.repo.checkout_of(target)? else { return Ok(()) };
        let place = checkout.root.display();
        if let Some(operation) = self.repo.operation_in(&checkout) {
            return Err(Error::new(format!("{operation} is unfinished on {target}, in `{place}`"))
                .detail("nothing was landed")
                .hint("finish or abort it, and land again"));
        }
        let in_the_way = in_the_way(&checkout, advance)?;
        if in_the_way.is_empty() {
            return Ok(());
        }
        Err(Error::new(format!("landing would overwrite uncommitted files in `{place}`"))
            .detail(some_of(&in_the_way))
            .detail("nothing was landed")
            .hint("commit them or move them aside, and land again"))
    }

    /// Says whether it landed. It does not if the target has moved since the merge was made.
    pub(super) fn move_target(&self, ticket: &mut Ticket, advance: &Advance) -> Result<bool> {
        let target = ticket.landing.target.clone();
        if self.require_tip(&target)? != advance.from {
            return Ok(false);
        }
        self.check_way_is_clear(&target, advance)?;
        ticket.landing.advance = Some(advance.clone());
        self.advance_to(&mut ticket.landing, Stage::Moving)?;
        let reason = format!("huddle land {}", ticket.landing.worktree);
        let ends = [&advance.from, &advance.to];
        let moved = self.repo.advance(&target, ends, &reason, ticket.lock.share()?);
        if self.conclude(&mut ticket.landing, advance)? {
            return Ok(true);
        }
        match moved {
            Err(error) if self.require_tip(&target)? == advance.from => {
                Err(error.detail("nothing was landed").hint("fix what git reports and land again"))
            }
            _ => Ok(false),
        }
    }

    /// Takes up the move of a landing that was killed. Says whether it has now landed.
    pub(super) fn finish_moving(&self, ticket: &mut Ticket) -> Result<bool> {
        let landing = &mut ticket.landing;
        let Some(advance) = landing.advance.clone().filter(|_| landing.stage == Stage::Moving)
        else {
            return Ok(false);
        };
        if self.conclude(landing, &advance)? {
            return Ok(true);
        }
        if self.require_tip(&landing.target)? != advance.from {
            return Ok(false);
        }
        // Git writes the files first and the branch last. What it has written is nobody's work.
        if let Some(checkout) = self.repo.checkout_of(&landing.target)? {
            let in_the_way = in_the_way(&checkout, &advance)?;
            let written = checkout.matching(&advance.to, in_the_way.iter().cloned().collect())?;
            if written.len() < in_the_way.len() || self.repo.operation_in(&checkout).is_some() {
                return Ok(false);
            }
            checkout.stage(written.iter())?;
        }
        let reason = format!("huddle land {}", landing.worktree);
        let ends = [&advance.from, &advance.to];
        self.repo.advance(&landing.target, ends, &reason, ticket.lock.share()?)?;
        self.conclude(landing, &advance)
    }

    /// If the target has the commit, records that and tells the sessions.
    fn conclude(&self, landing: &mut Landing, advance: &Advance) -> Result<bool> {
        let history = self.repo.here().history();
        if !history.contains(&self.require_tip(&landing.target)?, &advance.to)? {
            return Ok(false);
        }
        let differences = history.differences(&advance.from, &advance.to)?;
        let files: BTreeSet<RepoPath> = differences.into_iter().map(|each| each.path).collect();
        let mut commits = history.ahead(&advance.to, &advance.from)?;
        commits.retain(|subject| !subject.starts_with("Merge branch "));
        let source = worktree::named(&self.store, &landing.worktree)?;
        let source = source.and_then(|worktree| worktree.checkout(&self.repo));
        let mut news = Vec::new();
        for peer in self.peers()?.into_iter().filter(|peer| peer.session.id != landing.lander) {
            let Some(checkout) = self.repo.checkout(&peer.session.checkout) else { continue };
            let notice = if Some(&checkout) == source.as_ref() {
                notices::own_work_landed(landing)
            } else {
                let mut theirs = unlanded_files(&checkout, advance).unwrap_or_default();
                theirs.extend(
                    files
                        .iter()
                        .filter(|file| {
                            let file = Target::file(&checkout.at((*file).clone()));
                            peer.claims.iter().any(|claim| claim.target.overlaps(&file, self.case))
                        })
                        .cloned(),
                );
                let is_on_target = checkout.branch()?.as_ref() == Some(&landing.target);
                notices::landed(landing, &commits, &files, &(&theirs & &files), is_on_target)
            };
            news.push((peer.session.id, notice));
        }
        self.store.write(|tx| {
            news.iter().try_for_each(|(session, notice)| inbox::notify(tx, *session, notice))
        })?;
        self.close(landing, Stage::Landed, None)?;
        Ok(true)
    }
}

/// The files in which a checkout has work, committed or not, that the target lacked.
fn unlanded_files(checkout: &Checkout, advance: &Advance) -> Result<BTreeSet<RepoPath>> {
    let history = checkout.history();
    let mut files: BTreeSet<_> = checkout.changes()?.into_iter().map(|c| c.file.path).collect();
    if let Some(head) = checkout.head_commit()?
        && let Some(fork) = history.fork_point(&head, &advance.to)?
    {
        files.extend(history.differences(&fork, &head)?.into_iter().map(|each| each.path));
    }
    Ok(files)
}

/// The uncommitted files, ignored ones too, that a move would write over.
fn in_the_way(checkout: &Checkout, advance: &Advance) -> Result<BTreeSet<RepoPath>> {
    let differences = checkout.history().differences(&advance.from, &advance.to)?;
    let mut paths = checkout.dirty(differences.iter().map(|difference| &difference.path))?;
    // A folder may be making way for a file, which git rules on.
    let is_taken = |path: &RepoPath| {
        checkout.at(path.clone()).absolute().symlink_metadata().is_ok_and(|found| !found.is_dir())
    };
    let added = differences.into_iter().filter(|each| each.is_added).map(|each| each.path);
    paths.extend(added.filter(is_taken));
    Ok(paths)
}

impl Member<'_> {
    /// Records a fault, shares its output and tells the worktree's sessions. Gives the error for
    /// whoever asked for the landing.
    pub(super) fn reject(
        &self,
        worktree: &Worktree,
        landing: &mut Landing,
        fault: &Fault,
    ) -> Result<Error> {
        let (name, target) = (&worktree.name, &worktree.target);
        let (problem, output) = match fault {
            Fault::Conflict(paths) => (
                format!("it conflicts with {target} in {}", some_of(paths)),
                paths
                    .iter()
                    .map(|path| format!("CONFLICT in {path}\n"))
                    .collect::<Vec<_>>()
                    .concat(),
            ),
            Fault::Failed { command, finished } => (
                secrets::scrub(&format!(
                    "`{command}` {} on its merge with {target}",
                    finished.ending()
                )),
                format!("$ {command}\n{}\n({})\n", finished.output.trim_end(), finished.ending()),
            ),
        };
        let shared = self.share_output(&output, &format!("{name} did not land: {problem}"));
        let item = shared.as_ref().ok().copied();
        let told =
            self.tell_to_fix(worktree, &notices::fix_landing(worktree, &problem, item), item)?;
        let summary = item.map_or_else(|| problem.clone(), |item| format!("{problem} ({item})"));
        self.room.close(landing, Stage::Rejected, Some(summary))?;

        let mut error =
            Error::new(format!("{name} did not land: {problem}")).kind(ErrorKind::Rejected);
        if let Fault::Failed { finished, .. } = fault {
            error = error.detail(text::quoted_end(&secrets::scrub(&finished.output)));
            if finished.status.is_none() {
                let variable = self.room.settings.limits.command_time.variable;
                error = error.detail(format!("`--timeout` or {variable} gives it longer"));
            }
        }
        let on_screen = match shared {
            Ok(item) => format!("the output is {item} on the screen"),
            Err(failure) => format!("the output is not on the screen: {}", failure.message),
        };
        let next = if told.is_empty() {
            format!(
                "the work is in `{}`, and `huddle attach {} --name {name}` reopens it",
                worktree.root.display(),
                worktree.agent
            )
        } else {
            format!("{} has a note about it", text::list(told, 5))
        };
        Ok(error
            .detail(format!("{target} has not moved; {on_screen}"))
            .hint(format!("{next}; once it is fixed, run `huddle land {name}` again")))
    }

    pub fn share_output(&self, output: &str, title: &str) -> Result<ItemId> {
        let reader = Reader { limits: &self.room.settings.limits, tail: Some(SHARED_LINES) };
        let item =
            reader.stream(output.replace('\0', "").as_bytes())?.into_item(Some(title), false);
        Ok(self.add_to_screen(&[item])?.remove(0).item.id)
    }

    /// A direct note, which keeps a turn going or wakes a session. Gives those who get it.
    fn tell_to_fix(
        &self,
        worktree: &Worktree,
        text: &str,
        item: Option<ItemId>,
    ) -> Result<Vec<sessions::SessionName>> {
        let Some(checkout) = worktree.checkout(&self.room.repo) else { return Ok(Vec::new()) };
        let mut recipients = self.room.sessions_in(&checkout)?;
        recipients.retain(|session| session.id != self.id());
        self.store().write(|tx| {
            for session in &recipients {
                let pin = item.map(|item| Pin { item, line: None });
                let (sender, recipient) = (self.id(), Some(session.id));
                let note =
                    notes::add(tx, &NewNote { sender, recipient, reply_to: None, pin, text })?;
                inbox::queue_note(tx, session.id, note)?;
            }
            Ok(())
        })?;
        Ok(recipients.into_iter().map(|session| session.name).collect())
    }
}
