//! What a waiter learns of the holders: whether its note has reached them, and why they let go.

use std::collections::{BTreeMap, HashSet};

use super::Turns;
use crate::claims::{self, Claim, Origin, Target};
use crate::error::Result;
use crate::git::CommitId;
use crate::ids::{NoteId, SessionId, SessionName};
use crate::notes::{self, inbox};
use crate::room::claims::Blocker;
use crate::sessions::{self, Session};
use crate::store::Db;
use crate::{events, journal, notices, secrets};

const WORDS_WIDTH: usize = 300;
/// Each costs a run of git.
const MAX_COMMIT_LOOKUPS: usize = 20;

/// One session that is still in a waiter's way.
pub struct Holdup {
    pub holder: Session,
    pub blockers: Vec<Blocker>,
    /// The waiter's latest direct note to it since it made these claims.
    pub note: Option<NoteState>,
}

pub enum NoteState {
    Queued(NoteId),
    HandedOver(NoteId),
}

/// Claims that one holder has let go of, with what says most about its work in them.
pub struct Freed {
    pub holder: SessionName,
    pub targets: Vec<Target>,
    pub by: FreedBy,
}

#[derive(PartialEq, Eq)]
pub enum FreedBy {
    Done { summary: String },
    Commit { id: CommitId, subject: String },
}

impl Turns<'_, '_> {
    pub(super) fn holdups(&self, db: &Db, blockers: Vec<Blocker>) -> Result<Vec<Holdup>> {
        let mut by_holder: BTreeMap<SessionId, Vec<Blocker>> = BTreeMap::new();
        for blocker in blockers {
            by_holder.entry(blocker.holder.id).or_default().push(blocker);
        }
        let holdup = |blockers: Vec<Blocker>| {
            let holder = blockers[0].holder.clone();
            let since = blockers.iter().map(|it| it.claim.claimed_at).min().unwrap_or_default();
            let note = match notes::last_sent(db, self.session.id, holder.id, since)? {
                Some(id) if inbox::receipts(db, id)?.iter().any(|receipt| receipt.delivered) => {
                    Some(NoteState::HandedOver(id))
                }
                queued => queued.map(NoteState::Queued),
            };
            Ok(Holdup { holder, blockers, note })
        };
        by_holder.into_values().map(holdup).collect()
    }

    /// In the targets' own checkouts, whether or not the claims still count.
    pub(super) fn others_claims_on(&self, targets: &[Target]) -> Result<Vec<Claim>> {
        let mut found = Vec::new();
        for target in targets {
            let claims = claims::overlapping(&self.room.store, target, self.room.case)?;
            found.extend(claims.into_iter().filter(|claim| {
                claim.session != self.session.id && claim.target.checkout() == target.checkout()
            }));
        }
        Ok(found)
    }

    /// Those of the claims that `huddle_done` or a commit has ended. A plain release says nothing.
    pub(super) fn explain_freed(&self, met: impl Iterator<Item = Claim>) -> Result<Vec<Freed>> {
        let db = &self.room.store;
        let standing: HashSet<_> = claims::all(db)?.iter().map(|claim| claim.id).collect();
        let mut by_holder: BTreeMap<SessionId, Vec<Claim>> = BTreeMap::new();
        for claim in met.filter(|claim| !standing.contains(&claim.id)) {
            by_holder.entry(claim.session).or_default().push(claim);
        }
        let mut freed = Vec::new();
        for (holder, claims) in by_holder {
            let holder = sessions::get(db, holder)?;
            match self.freed_by_done(&holder, &claims)? {
                Some(done) => freed.push(done),
                None => freed.extend(self.freed_by_commits(&holder, &claims)?),
            }
        }
        Ok(freed)
    }

    fn freed_by_done(&self, holder: &Session, claims: &[Claim]) -> Result<Option<Freed>> {
        let since = claims.iter().map(|claim| claim.claimed_at).min().unwrap_or_default();
        let said = events::last_summary(&self.room.store, holder.id, since)?.unwrap_or_default();
        let Some(summary) = secrets::headline(&said, WORDS_WIDTH) else { return Ok(None) };
        // A subagent's result is not read by its session, which still needs the notice.
        if !self.session.is_subagent {
            let notice = notices::finished(holder, &said);
            self.room.store.write(|tx| inbox::withdraw(tx, self.session.id, &notice))?;
        }
        let targets = claims.iter().map(|claim| claim.target.clone()).collect();
        Ok(Some(Freed { holder: holder.name.clone(), targets, by: FreedBy::Done { summary } }))
    }

    fn freed_by_commits(&self, holder: &Session, claims: &[Claim]) -> Result<Vec<Freed>> {
        let mut freed: Vec<Freed> = Vec::new();
        for claim in claims.iter().take(MAX_COMMIT_LOOKUPS) {
            let Some(by) = self.commit_after_last_edit(claim)? else { continue };
            let target = claim.target.clone();
            match freed.iter_mut().find(|other| other.by == by) {
                Some(same) => same.targets.push(target),
                None => {
                    freed.push(Freed { holder: holder.name.clone(), targets: vec![target], by });
                }
            }
        }
        Ok(freed)
    }

    fn commit_after_last_edit(&self, claim: &Claim) -> Result<Option<FreedBy>> {
        let (Origin::Automatic, Target::Paths { checkout, pattern }) =
            (claim.origin, &claim.target)
        else {
            return Ok(None);
        };
        let Some(checkout) = self.room.repo.checkout(checkout) else { return Ok(None) };
        let edits = journal::history(&self.room.store, &checkout.at(pattern.base().clone()))?;
        let last_edit = edits
            .into_iter()
            .find(|edit| edit.session == claim.session && edit.kind == journal::EditKind::Edit);
        let Some(base) = last_edit.and_then(|edit| edit.head) else { return Ok(None) };
        Ok(checkout.last_commit_to(pattern.base(), &base)?.map(|(id, subject)| {
            let subject = secrets::headline(&subject, WORDS_WIDTH).unwrap_or_default();
            FreedBy::Commit { id, subject }
        }))
    }
}
