//! Runs the radar over the room's unfinished work, and tells those whom its findings concern.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Member, Room, notices};
use crate::digest::Digest;
use crate::error::{Error, Result};
use crate::findings::{self, Finding, FindingId, Standing};
use crate::git::{Checkout, CommitId, RepoPath, Sketchpad};
use crate::journal::sightings::Stamp;
use crate::lock::Lock;
use crate::notes::inbox;
use crate::radar::{self, Author, Desk, Party, Trunk};
use crate::sessions::{self, Session, SessionName};
use crate::upkeep::{self, Chore};
use crate::{journal, secrets, text, worktree};

const LOCK: &str = "radar";
const SKETCHES: &str = "sketches";
const LOCK_PATIENCE: Duration = Duration::from_secs(20);
const ANSWER_WIDTH: usize = 500;

impl Room {
    /// Sweeps if nobody has within the period, and nobody is doing so now.
    pub(super) fn sweep_if_due(&self, period: Duration) -> Result<()> {
        if let Some(_lock) = Lock::try_acquire(&self.repo.room_dir(), LOCK, Duration::ZERO)?
            && self.store.write(|tx| upkeep::take_if_due(tx, Chore::Radar, period))?
        {
            self.sweep_locked()?;
        }
        Ok(())
    }

    pub fn sweep(&self) -> Result<()> {
        let _lock = Lock::acquire(&self.repo.room_dir(), LOCK, LOCK_PATIENCE)?;
        self.sweep_locked()
    }

    /// The radar's that are not fixed, whether or not they have been answered.
    pub fn findings(&self) -> Result<Vec<Finding>> {
        let mut unfixed = findings::unfixed(&self.store)?;
        unfixed.retain(|finding| finding.kind.is_radars());
        Ok(unfixed)
    }

    fn sweep_locked(&self) -> Result<()> {
        let live = self.live_sessions()?;
        let is_alone = live.len() < 2
            && live.iter().all(|session| session.checkout.is_main())
            && worktree::all(&self.store)?.is_empty();
        if is_alone && self.findings()?.is_empty() {
            return Ok(());
        }
        let sketches = self.repo.room_dir().join(SKETCHES);
        // A Plug can end in the middle of a sweep, and then leaves its own behind.
        drop(std::fs::remove_dir_all(&sketches));
        let sketchpad = Sketchpad::new(&self.repo, &sketches)?;
        let mut desks = Vec::new();
        for checkout in self.repo.checkouts().into_iter().filter(|_| !is_alone) {
            desks.extend(self.desk(checkout, &live, &sketchpad)?);
        }
        let files =
            desks.iter().flat_map(|desk| desk.dirty.iter().map(|p| desk.checkout.at(p.clone())));
        let stamps: Vec<Stamp> = files.map(|file| Stamp::of(&file)).collect();
        let state = Digest::of(format!("{desks:?}{stamps:?}"));
        if upkeep::has_seen(&self.store, Chore::Radar, state)? {
            return Ok(());
        }

        let blips = radar::sweep(&sketchpad, &desks)?;
        // Half-way through a merge or a rebase there is no telling what is fixed.
        let is_blind = desks.iter().any(|desk| desk.is_mid_operation);
        self.store.write(|tx| {
            for known in self.findings()?.iter().filter(|_| !is_blind) {
                if !blips.iter().any(|blip| blip.sighted.key == known.key) {
                    findings::mark_fixed(tx, known.id)?;
                }
            }
            for blip in &blips {
                let finding = findings::record(tx, &blip.sighted)?;
                for &session in &blip.sessions {
                    if findings::concern(tx, finding.id, session)? && finding.answer.is_none() {
                        inbox::notify(tx, session, &notices::found(&finding))?;
                    }
                }
            }
            upkeep::note_seen(tx, Chore::Radar, state)
        })
    }

    /// `None` for a checkout that is no session's business.
    fn desk(&self, checkout: Checkout, live: &[Session], pad: &Sketchpad) -> Result<Option<Desk>> {
        let leading = self.repo.leading_checkout();
        let attached = worktree::at(&self.store, &checkout.root)?;
        let present: Vec<&Session> = live.iter().filter(|s| s.checkout == checkout.id).collect();
        let Some(head) = checkout.head_commit()? else { return Ok(None) };
        let is_nobodys = present.is_empty() && attached.is_none() && checkout != leading;
        if is_nobodys || attached.as_ref().is_some_and(|worktree| worktree.is_trial) {
            return Ok(None);
        }
        let target = match &attached {
            Some(worktree) => Some(worktree.target.clone()),
            None => leading.branch()?,
        };
        let trunk = match target {
            Some(branch) => pad.tip(&branch)?.map(|tip| Trunk { branch, tip }),
            None => None,
        };
        let mut dirty = pad.dirty(&checkout)?;
        let largest = self.settings.limits.journal_file.most() as u64;
        dirty.retain(|path| {
            let found = checkout.at(path.clone()).absolute().symlink_metadata();
            !found.is_ok_and(|found| found.len() > largest)
        });
        // What no session edited is the person's in the main checkout, and theirs elsewhere.
        let resident = match (&attached, present.as_slice()) {
            _ if checkout == leading => Party::of(&self.person()?.session),
            (Some(worktree), []) => Party { name: worktree.name.to_string(), sessions: Vec::new() },
            (_, [.., newest]) => Party {
                sessions: present.iter().map(|session| session.id).collect(),
                ..Party::of(newest)
            },
            (None, []) => return Ok(None),
        };
        Ok(Some(Desk {
            authors: self.authors(&checkout, &head, &present)?,
            is_mid_operation: self.repo.operation_in(&checkout).is_some(),
            checkout,
            head,
            trunk,
            dirty,
            resident,
        }))
    }

    /// For each live session, the files that it was the last to edit since it joined.
    fn authors(
        &self,
        checkout: &Checkout,
        head: &CommitId,
        present: &[&Session],
    ) -> Result<Vec<Author>> {
        let mut last_editors: BTreeMap<RepoPath, _> = BTreeMap::new();
        let mut starts = BTreeMap::new();
        for edit in journal::by_live_sessions(&self.store, &checkout.id)? {
            starts.entry(edit.session).or_insert(edit.head);
            last_editors.insert(edit.path, edit.session);
        }
        let author = |session: &&Session| {
            let own = last_editors.iter().filter(|(_, editor)| **editor == session.id);
            let files: BTreeSet<RepoPath> = own.map(|(path, _)| path.clone()).collect();
            let start = starts.get(&session.id).cloned().flatten().unwrap_or_else(|| head.clone());
            Author { party: Party::of(session), start, files }
        };
        Ok(present.iter().map(author).collect())
    }
}

impl Member<'_> {
    /// Closes a finding unfixed. Gives the others whom it concerned, who hear the reason.
    pub fn answer_finding(&self, id: FindingId, reason: &str) -> Result<Vec<SessionName>> {
        let reason =
            secrets::headline(&reason.replace('\n', " "), ANSWER_WIDTH).ok_or_else(|| {
                Error::misuse("the answer is empty").hint("say why it stays as it is")
            })?;
        self.store().write(|tx| {
            let concerned = findings::concerned(tx, id)?;
            if findings::require(tx, id)?.is_fixed {
                return Err(Error::new(format!("{id} is fixed, so it needs no answer")));
            }
            if !self.session.is_person() && !concerned.contains(&self.id()) {
                return Err(Error::new(format!("{id} is about other sessions' work"))
                    .hint("send them a note instead"));
            }
            findings::answer(tx, id, self.id(), &reason)?;
            let mut others = sessions::live(tx)?;
            others.retain(|other| other.id != self.id() && concerned.contains(&other.id));
            for other in &others {
                inbox::notify(tx, other.id, &notices::answered(&self.session, id, &reason))?;
            }
            Ok(others.into_iter().map(|other| other.name).collect())
        })
    }

    /// Refuses once for each open finding. After that they count as ignored, and are returned.
    pub(super) fn account_for_findings(&self) -> Result<Vec<Finding>> {
        let is_on = self.room.settings.radar_period.is_some();
        if is_on || !findings::owed_by(self.store(), self.id())?.is_empty() {
            // A radar that fails must not keep anyone from finishing.
            drop(self.room.sweep());
        }
        let (owed, standing) = self.store().write(|tx| {
            let owed = findings::owed_by(tx, self.id())?;
            let is_warned = owed.iter().all(|(_, standing)| *standing == Standing::Warned);
            let standing = if is_warned { Standing::Ignored } else { Standing::Warned };
            for (finding, _) in &owed {
                findings::set_standing(tx, finding.id, self.id(), standing)?;
                inbox::withdraw(tx, self.id(), &notices::found(finding))?;
            }
            Ok((owed.into_iter().map(|(finding, _)| finding).collect::<Vec<_>>(), standing))
        })?;
        if standing == Standing::Ignored {
            return Ok(owed);
        }
        let refusal = Error::new(format!("Not done: {}.", text::count(owed.len(), "open finding")));
        let listed = owed.iter().take(20).map(|each| format!("- {}: {}", each.id, each.detail));
        Err(listed.fold(refusal, Error::detail).hint(format!(
            "fix each, or answer it with huddle_note(reply_to: \"{}\", text: \"won't fix: why\"). \
             Calling huddle_done again passes, and records them as ignored",
            owed[0].id
        )))
    }
}
