//! On a guest, takes in what only the host has to tell: the board, the contract, the roster and
//! what has landed.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::presence::end_sessions_of;
use super::{Teams, not_allowed, session_named, tell_person};
use crate::board::SessionRef;
use crate::board::discussion::Discussion;
use crate::board::notice::BoardNotice;
use crate::board::task::Task;
use crate::error::Result;
use crate::events::{self, Event, LandingStage};
use crate::git::{CommitId, RepoPath};
use crate::ids::{SessionId, SessionName, TeamName, WorktreeName};
use crate::notes::inbox;
use crate::room::board::Board;
use crate::room::team_calls::unexpected;
use crate::sessions::{self, Session};
use crate::store::{Tx, numbering};
use crate::sys::json;
use crate::team::members::{self, Member};
use crate::team::protocol::{Happening, RosterEntry};
use crate::team::requests::{Request, Response};
use crate::team::{Slot, Team};
use crate::{contract, notices, text};

const REASON_WIDTH: usize = 200;

impl<S> Teams<'_, S> {
    pub fn take_task(&self, team: &Team, task: &Task) -> Result<()> {
        require_hosts_id(task.id)?;
        self.room.store.write(|tx| {
            let mut task = translated(tx, team, task)?;
            task.spec.files.retain(|file| RepoPath::is_well_formed_word(file));
            self.room.board().save_task_copy(tx, task)
        })
    }

    pub fn take_discussion(&self, team: &Team, discussion: &Discussion) -> Result<()> {
        require_hosts_id(discussion.id())?;
        self.room.store.write(|tx| {
            self.room.board().save_discussion_copy(tx, &translated(tx, team, discussion)?)
        })
    }

    pub fn take_roster(&self, team: &Team, roster: &[RosterEntry]) -> Result<()> {
        self.room.store.write(|tx| {
            for known in members::all(tx)?.iter().filter(|it| it.slot != Slot::HOST) {
                if roster.iter().all(|entry| entry.name != known.name) {
                    end_sessions_of(tx, &known.name)?;
                    members::remove(tx, &known.name)?;
                }
            }
            let is_other = |it: &&RosterEntry| {
                ![&team.name, &team.host].contains(&&it.name) && it.slot != Slot::HOST
            };
            for &RosterEntry { ref name, slot, is_linked, is_trusted } in
                roster.iter().filter(is_other).take(Slot::of_guests().count())
            {
                let known = members::find(tx, name)?.filter(|it| it.is_linked == is_linked);
                let since = known.map_or(tx.now, |it| it.since);
                members::save(
                    tx,
                    &Member { is_trusted, is_linked, ..Member::new(name.clone(), slot, since) },
                )?;
                sessions::remote::find_or_add(tx, &TeamName::person_of(name))?;
            }
            Ok(())
        })
    }

    /// Brings this clone's copy of the host's branch up to `tip`, or to what is newer. It may wait
    /// for the link.
    pub fn follow_branch(&self, team: &Team, tip: &CommitId) -> Result<()> {
        let (history, branch) = (self.room.repo.leading_checkout().history(), team.local_branch());
        let old = history.tip(&branch)?;
        if old.as_ref() == Some(tip) {
            return Ok(());
        }
        let new = if let Some(here) = history.known_among(std::slice::from_ref(tip))?.pop() {
            here
        } else {
            let known = old.iter().cloned().chain(history.landmarks()?).collect();
            match self.room.ask(&team.host, Request::Branch { known }, None)? {
                (Response::Branch, Some(bundle)) => history.unbundle(&bundle)?,
                _ => return Err(unexpected()),
            }
        };
        if let Some(kept) = history.set_branch(&branch, &new)? {
            let note = notices::team::kept(&branch, &kept);
            self.room.store.write(|tx| tell_person(tx, &team.host, &note))?;
        }
        let mut subjects = old.map_or(Ok(Vec::new()), |old| history.ahead(&new, &old))?;
        subjects.retain(|subject| !subject.starts_with("Merge "));
        let notice = (!subjects.is_empty()).then(|| notices::team::branch_moved(team, &subjects));
        self.room.store.write(|tx| {
            notice.iter().try_for_each(|it| inbox::notify_all_but(tx, SessionId::PERSON, it))
        })
    }

    pub(super) fn take_hosts_fact(
        &self,
        tx: &Tx<'_>,
        team: &Team,
        (by, is_news): (&Session, bool),
        what: Happening,
    ) -> Result<()> {
        match what {
            Happening::Contract { number, reason, text } => {
                require_hosts_id(number)?;
                if contract::require(tx, number).is_ok() {
                    return Ok(());
                }
                let reason = text::headline(&reason, REASON_WIDTH).unwrap_or_default();
                let version = contract::add_version(tx, Some(number), by.id, &reason, &text)?;
                let notice = notices::amended(&version, &version.diff(tx)?);
                if is_news { inbox::notify_all_but(tx, by.id, &notice) } else { Ok(()) }
            }
            Happening::Board(mut event) => {
                rename(team, event.names_mut())?;
                events::record(tx, by.id, &Event::Board(event))
            }
            Happening::Notice(notice) if !by.is_remote() => {
                let mut notice = translated(tx, team, &notice)?;
                if let BoardNotice::DiscussionEnded { reason, .. } = &mut notice {
                    rename(team, reason.names_mut())?;
                }
                Board::<()>::pass_on_notice(tx, by, &notice)
            }
            Happening::Landed(name) => {
                let worktree = match name.split_member() {
                    Some((member, name)) => name.of_member(&member),
                    None => name.as_str().parse::<WorktreeName>()?.of_member(&team.host),
                };
                let (target, stage) = (team.branch.clone(), LandingStage::Landed);
                events::record(
                    tx,
                    by.id,
                    &Event::Landing { worktree, target, stage, commit: None, problem: None },
                )
            }
            Happening::Verdict { name, tip, outcome }
                if let Some((_, name)) = name.split_member() =>
            {
                self.room.worktrees().take_verdict(tx, team, (&name, &tip), outcome)
            }
            _ => Err(not_allowed()),
        }
    }
}

fn require_hosts_id(id: impl Into<i64>) -> Result<()> {
    (1..numbering::FIRST_PRIVATE_RECORD).contains(&id.into()).then_some(()).ok_or_else(not_allowed)
}

/// A record of the host's, with each session in it as this room knows it.
fn translated<T: Serialize + DeserializeOwned>(tx: &Tx<'_>, team: &Team, record: &T) -> Result<T> {
    json::map_parts(record, |theirs: SessionRef| {
        let session = match session_named(tx, team, &TeamName::of(&theirs.name, &team.host)?)? {
            Some(session) => session,
            // An earlier clone had this member's name.
            None => sessions::remote::find_or_add(tx, &TeamName::person_of(&team.host))?,
        };
        Ok(SessionRef::from(&session))
    })
}

fn rename(team: &Team, names: &mut [SessionName]) -> Result<()> {
    for name in names {
        *name = TeamName::of(name, &team.host)?.as_seen_by(&team.name);
    }
    Ok(())
}
