//! Works out what a checkpoint journals for one file, and then writes that.

use std::collections::{BTreeMap, BTreeSet};

use super::authors::Authors;
use super::change::{ChangeEffect, Evidence, GitActivity};
use super::holders::{Encounter, Holders};
use super::scan::{ChangedFile, Scan};
use crate::claims::{self, Claim, Origin};
use crate::error::Result;
use crate::git::{CommitId, Dirtiness, RepoPath};
use crate::ids::SessionId;
use crate::journal::attribution::Attribution;
use crate::journal::checkpoints::{self, KnownContent, SeenFile};
use crate::journal::pending_edits::PendingEdit;
use crate::journal::worth::Worth;
use crate::journal::{
    self, Blob, Edit, EditId, EditKind, EditSource, FileVersion, Operation, Snapshot,
};
use crate::lines::LineRanges;
use crate::notes::inbox;
use crate::room::Room;
use crate::store::Tx;
use crate::sys::time::Timestamp;

/// What has happened in a checkout between two checkpoints, as far as it concerns every file.
pub(super) struct Interval<'a> {
    pub room: &'a Room,
    pub scan: &'a Scan,
    pub authors: &'a Authors<'a>,
    pub git: GitActivity,
    /// The files that differ between the two `HEAD`s.
    pub moved_with_head: BTreeSet<RepoPath>,
    /// The files that may need it, as the earlier `HEAD` had them.
    pub committed: BTreeMap<RepoPath, Snapshot>,
    pub at: Timestamp,
    pub holders: Holders<'a>,
}

/// All that is journalled for one file.
pub(super) struct Entry<'a> {
    pub changed: &'a ChangedFile,
    /// The journal's newest row on the file when this was worked out.
    newest: Option<EditId>,
    now: Option<FileVersion>,
    blobs: Vec<Blob>,
    rows: Vec<(Operation, Option<FileVersion>, Option<FileVersion>)>,
    /// The session that now holds the file, and the claims that protected nothing and give way.
    claim: Option<(SessionId, Vec<Claim>)>,
    /// Where the lines of each session are, if that one has joined others in the file.
    places: Vec<(SessionId, LineRanges)>,
    pub news: Vec<ChangeNews>,
}

/// What sessions should hear of a change.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ChangeNews {
    /// The work or the claim of `owner` was touched by a command of one of `by`.
    Overwritten {
        owner: SessionId,
        by: Vec<SessionId>,
    },
    Reformatted {
        owner: SessionId,
        by: SessionId,
    },
    /// It counts as the holder's work, though the commands of `others` were running too.
    CountedAsHolders {
        holder: SessionId,
        others: Vec<SessionId>,
    },
    Unsure(Vec<SessionId>),
}

/// A file's content before and after, with all else that is known of it.
struct Step<'a> {
    changed: &'a ChangedFile,
    history: Vec<Edit>,
    before: Option<FileVersion>,
    /// As the earlier `HEAD` had it, if that was looked up.
    committed: Option<Snapshot>,
    now: Snapshot,
}

impl<'a> Interval<'a> {
    pub fn entry_for(&self, changed: &'a ChangedFile) -> Result<Entry<'a>> {
        let (db, file) = (&self.room.store, &changed.file);
        let (newest, now) = (journal::newest(db, file)?, self.room.snapshot(file)?);
        let mut entry = Entry {
            changed,
            newest: newest.as_ref().map(|edit| edit.id),
            now: now.version,
            blobs: Vec::new(),
            rows: Vec::new(),
            claim: None,
            places: Vec::new(),
            news: Vec::new(),
        };
        let explains_it = |edit: &Edit| {
            edit.source == EditSource::Tool
                && edit.kind != EditKind::Saved
                && edit.after == now.version
        };
        if newest.as_ref().is_some_and(explains_it) {
            return Ok(entry);
        }
        let pending = self.authors.announced(&file.path);
        // Edits that overlap are told apart by their own hooks. Until then the content is only kept.
        let do_overlap =
            pending.iter().any(|edit| edit.is_shared && edit.session != pending[0].session);
        let announced = (pending.iter().filter(|_| !do_overlap))
            .map(|edit| (edit, edit.before(newest.as_ref())))
            .find(|(_, before)| *before != now.version);
        let author = match announced {
            None if do_overlap => Attribution::Person,
            Some((edit, _)) => Attribution::Session(edit.session),
            None => self.authors.of_file(changed)?,
        };
        let committed =
            self.committed.get(&file.path).map(|it| it.clone().with_permissions_of(&now));
        let before = match (announced, self.scan.known_content(changed, newest.as_ref())) {
            (Some((_, before)), _) | (None, KnownContent::Journalled(before)) => before,
            (None, KnownContent::Committed) => committed.as_ref().and_then(|it| it.version),
        };
        let is_edit = author != Attribution::Person && before != now.version;
        let history = if is_edit { journal::history(db, file)? } else { Vec::new() };
        let step = Step { changed, history, before, committed, now };
        match announced {
            _ if !is_edit => {}
            Some((edit, _)) if edit.source == EditSource::Tool => {
                entry.rows.push((edit.operation(), before, entry.now));
            }
            _ => self.add_commands_change(&mut entry, &step, &author, announced.map(|it| it.0))?,
        }

        let is_journalled = newest.as_ref().is_some_and(|edit| edit.after == entry.now);
        if entry.rows.is_empty()
            && changed.dirtiness.is_some()
            && entry.now.is_some()
            && !is_journalled
        {
            entry.rows.push((
                self.operation(SessionId::PERSON, EditKind::Seen),
                entry.now,
                entry.now,
            ));
        }
        entry.blobs = self.blobs_for(&entry, &step, newest.and_then(|edit| edit.after))?;
        Ok(entry)
    }

    fn add_commands_change(
        &self,
        entry: &mut Entry<'_>,
        step: &Step<'_>,
        author: &Attribution,
        announced: Option<&PendingEdit>,
    ) -> Result<()> {
        let (room, file, session) = (self.room, &step.changed.file, author.session());
        let mut evidence = self.evidence(step, announced)?;
        let claims = claims::on_file(&room.store, file, room.case)?;
        let (standing, stale): (Vec<_>, Vec<_>) =
            claims.iter().partition(|claim| evidence.had_work || claim.origin != Origin::Automatic);
        let holds = standing.iter().any(|claim| claim.session == session);
        // Whoever is in the way of an announced edit has been told by the guard.
        let others: Vec<&Claim> = standing
            .iter()
            .copied()
            .filter(|it| it.session != session && announced.is_none())
            .collect();
        let encounter = if evidence.effect() == ChangeEffect::Edited && author.suspects().is_empty()
        {
            self.holders.encounter(session, file, (step.before, &step.now), &others)?
        } else {
            Encounter {
                hurt: others.iter().map(|claim| claim.session).collect(),
                ..Encounter::default()
            }
        };
        evidence.is_anothers = !encounter.hurt.is_empty();
        let effect = evidence.effect();
        if effect == ChangeEffect::Nothing {
            return Ok(());
        }

        let last_change = step.history.iter().find(|edit| edit.kind.is_change());
        // Work that has been released may be edited, but is missed if it goes.
        let last_editor = (last_change.map(|edit| edit.session))
            .filter(|editor| effect != ChangeEffect::Edited && *editor != SessionId::PERSON);
        let mut owners = encounter.hurt;
        owners.extend(
            last_editor.filter(|it| standing.is_empty() && *it != session && announced.is_none()),
        );

        let is_hidden = step.changed.dirtiness == Some(Dirtiness::Hidden);
        let is_loss = effect != ChangeEffect::Edited || evidence.is_anothers || is_hidden;
        if is_loss && evidence.had_work && step.before.is_some() {
            let head = self.scan.reached.head.clone();
            let saved = Operation { head, ..self.operation(session, EditKind::Saved) };
            entry.rows.push((saved, step.before, step.before));
        }
        if effect != ChangeEffect::Stashed {
            let kind =
                if evidence.is_anothers && !holds { EditKind::Noticed } else { EditKind::Edit };
            let head = self.head_for(effect).cloned();
            let suspects = author.suspects().to_vec();
            let operation = Operation { suspects, head, ..self.operation(session, kind) };
            entry.rows.push((operation, step.before, entry.now));
        }
        let is_claimable = evidence.is_dirty
            && author.suspects().is_empty()
            && (standing.is_empty() || !encounter.places.is_empty());
        if is_claimable && step.changed.worth != Worth::Flood && room.claims_by_editing(file) {
            let others_stale = stale.into_iter().filter(|claim| claim.session != session);
            entry.claim = Some((session, others_stale.cloned().collect()));
            entry.places = encounter.places;
        }
        // That a command names a file is too little to keep quiet about its work being gone.
        let others = self.authors.other_than(session);
        let is_doubtful =
            effect != ChangeEffect::Edited && announced.is_none() && !others.is_empty();
        entry.news = match &owners[..] {
            [] => Vec::from_iter(ChangeNews::of(author, None).or_else(|| {
                (is_doubtful && !standing.is_empty())
                    .then_some(ChangeNews::CountedAsHolders { holder: session, others })
            })),
            owners if encounter.is_formatting => {
                owners.iter().map(|&owner| ChangeNews::Reformatted { owner, by: session }).collect()
            }
            owners => {
                owners.iter().filter_map(|owner| ChangeNews::of(author, Some(*owner))).collect()
            }
        };
        Ok(())
    }

    fn evidence(&self, step: &Step<'_>, announced: Option<&PendingEdit>) -> Result<Evidence> {
        let Step { changed, history, before, committed, now } = step;
        let digest = |version: Option<FileVersion>| version.map(|version| version.digest);
        let is_committed = |version| {
            (self.scan.needs_committed(changed) || before.is_none())
                && digest(version) == digest(committed.as_ref().and_then(|it| it.version))
        };
        let is_saved =
            |edit: &Edit| edit.kind == EditKind::Saved && edit.session != SessionId::PERSON;
        let is_rebased = match committed {
            Some(base) if self.moved_with_head.contains(&changed.file.path) => {
                journal::keeps_work(base, &Snapshot::load(&self.room.store, *before)?, now)
            }
            _ => false,
        };
        Ok(Evidence {
            had_work: !is_committed(*before),
            is_dirty: changed.dirtiness.is_some(),
            is_gone: now.version.is_none(),
            is_reverted: is_committed(now.version),
            has_returned: history.first().is_some_and(|it| is_saved(it) && it.after == now.version),
            is_rebased,
            is_anothers: false,
            git: GitActivity {
                has_unstashed: self.git.has_unstashed && announced.is_none(),
                ..self.git
            },
        })
    }

    /// An edit builds on the commit that was there before it. What is wiped out is missing from
    /// the one that is there now, and can be brought back for as long as that stays.
    fn head_for(&self, effect: ChangeEffect) -> Option<&CommitId> {
        match &self.scan.previous {
            Some(previous) if effect == ChangeEffect::Edited => previous.head.as_ref(),
            _ => self.scan.reached.head.as_ref(),
        }
    }

    fn operation(&self, session: SessionId, kind: EditKind) -> Operation {
        Operation { source: EditSource::Command, ..Operation::new(session, kind, self.at, None) }
    }

    fn blobs_for(
        &self,
        entry: &Entry<'_>,
        step: &Step<'_>,
        last: Option<FileVersion>,
    ) -> Result<Vec<Blob>> {
        let is_used = |it: &&Snapshot| {
            entry.rows.iter().any(|(_, before, after)| [*before, *after].contains(&it.version))
        };
        let contents = step.committed.iter().chain([&step.now]).filter(is_used);
        contents.map(|content| Blob::of(&self.room.store, content, || Ok(last))).collect()
    }
}

impl ChangeNews {
    fn of(author: &Attribution, owner: Option<SessionId>) -> Option<Self> {
        match (author, owner) {
            (Attribution::Unsure(suspects), Some(owner)) if !suspects.contains(&owner) => {
                Some(Self::Overwritten { owner, by: suspects.clone() })
            }
            (Attribution::Unsure(suspects), _) => Some(Self::Unsure(suspects.clone())),
            (Attribution::Holder { session, others }, None) => {
                Some(Self::CountedAsHolders { holder: *session, others: others.clone() })
            }
            (_, owner) => Some(Self::Overwritten { owner: owner?, by: vec![author.session()] }),
        }
    }
}

impl Entry<'_> {
    pub fn stored_bytes(&self) -> usize {
        self.blobs.iter().map(Blob::stored_bytes).sum()
    }

    /// Says whether it was written. It is not if the file has been journalled meanwhile.
    pub fn write(&self, tx: &Tx<'_>, room: &Room) -> Result<bool> {
        let ChangedFile { file, stat, dirtiness, seen, .. } = self.changed;
        if journal::newest(tx, file)?.map(|edit| edit.id) != self.newest
            || checkpoints::seen_file(tx, &file.checkout.id, &file.path)? != *seen
        {
            return Ok(false);
        }
        self.blobs.iter().try_for_each(|blob| blob.store(tx))?;
        for (operation, before, after) in &self.rows {
            journal::record(tx, operation, file, *before, *after)?;
        }
        if let Some((session, stale)) = &self.claim {
            stale.iter().try_for_each(|claim| claims::lapse(tx, claim))?;
            let held = claims::on_file(tx, file, room.case)?;
            let is_neighbours = |claim: &Claim| {
                claim.session != *session && self.places.iter().any(|it| it.0 == claim.session)
            };
            if held.iter().all(is_neighbours) {
                claims::add_automatic(tx, *session, file, room.case)?;
            }
            for remark in room.introduce(tx, *session, file, &self.places)? {
                inbox::notify(tx, *session, &remark)?;
            }
        }
        let content = KnownContent::Journalled(self.now);
        let seen = dirtiness.map(|_| SeenFile { stat: *stat, content, unread_by: None });
        checkpoints::set_seen(tx, &file.checkout.id, &file.path, seen).map(|()| true)
    }
}
