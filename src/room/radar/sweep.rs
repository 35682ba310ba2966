//! Runs the radar over the room's unfinished work, and tells those whom its findings concern.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::Radar;
use crate::error::Result;
use crate::git::{Branch, Checkout, CommitId, RepoPath, TempObjectStore};
use crate::journal::{self, FileStat};
use crate::notes::inbox;
use crate::radar::{self, Author, CheckoutState, RadarCache, Side, TargetBranch};
use crate::sessions::Session;
use crate::store::upkeep::{self, Chore};
use crate::sys::digest::Digest;
use crate::sys::lock::Lock;
use crate::worktree::{self, Worktree};
use crate::{findings, notices};

const LOCK: &str = "radar";
const LOCK_TIMEOUT: Duration = Duration::from_secs(20);

impl<S> Radar<'_, S> {
    /// Sweeps if nobody has within the period, and nobody is doing so now.
    pub fn sweep_if_due(&self, period: Duration) -> Result<()> {
        if let Some(_lock) = Lock::try_acquire(&self.room.repo.room_dir(), LOCK, Duration::ZERO)?
            && self.room.store.write(|tx| upkeep::take_if_due(tx, Chore::Radar, period))?
        {
            self.sweep_locked()?;
        }
        Ok(())
    }

    pub fn sweep(&self) -> Result<()> {
        let _lock = Lock::acquire(&self.room.repo.room_dir(), LOCK, LOCK_TIMEOUT)?;
        self.sweep_locked()
    }

    fn sweep_locked(&self) -> Result<()> {
        self.room.discover_worktrees()?;
        let live = self.room.sessions().refresh_live()?;
        let is_alone = live.len() < 2
            && live.iter().all(|session| session.checkout.is_main())
            && worktree::all(&self.room.store)?.is_empty();
        if is_alone && self.unfixed_findings()?.is_empty() {
            return Ok(());
        }
        let mut cache = RadarCache::open(&self.room.repo, &self.room.environment.clock)?;
        let checkout_states =
            if is_alone { Vec::new() } else { self.checkout_states(&live, cache.objects())? };
        let fingerprint = cache.digest_of(&format!("{checkout_states:?}"))?;
        if upkeep::has_seen(&self.room.store, Chore::Radar, fingerprint)? {
            return Ok(());
        }

        let detections = cache.run(|cache| radar::sweep(cache, &checkout_states))?;
        // Half-way through a merge or a rebase there is no telling what is fixed.
        let is_blind = checkout_states.iter().any(|checkout_state| checkout_state.is_mid_operation);
        self.room.store.write(|tx| {
            for known in self.unfixed_findings()?.iter().filter(|_| !is_blind) {
                if !detections.iter().any(|detection| detection.new_finding.key == known.key) {
                    findings::mark_fixed(tx, known.id)?;
                }
            }
            for detection in &detections {
                let finding = findings::record(tx, &detection.new_finding)?;
                for &session in &detection.sessions {
                    if findings::concern(tx, finding.id, session)? && finding.answer.is_none() {
                        inbox::notify(tx, session, &notices::found(&finding))?;
                    }
                }
            }
            upkeep::note_seen(tx, Chore::Radar, fingerprint)
        })
    }

    fn checkout_states(
        &self,
        live: &[Session],
        objects: &TempObjectStore,
    ) -> Result<Vec<CheckoutState>> {
        let leading_branch = self.room.repo.leading_checkout().branch()?;
        // Most checkouts share their target, and git is asked once for each.
        let mut tips = BTreeMap::new();
        let mut target_branch = |own: Option<&Branch>| {
            let Some(branch) = own.or(leading_branch.as_ref()).cloned() else { return Ok(None) };
            if !tips.contains_key(&branch) {
                tips.insert(branch.clone(), objects.tip(&branch)?);
            }
            Ok(tips[&branch].clone().map(|tip| TargetBranch { branch, tip }))
        };
        let mut states = Vec::new();
        for checkout in self.room.repo.checkouts() {
            states.extend(self.checkout_state(checkout, live, objects, &mut target_branch)?);
        }
        Ok(states)
    }

    /// `None` for a checkout that is no session's business.
    fn checkout_state(
        &self,
        checkout: Checkout,
        live: &[Session],
        objects: &TempObjectStore,
        target_branch: impl FnOnce(Option<&Branch>) -> Result<Option<TargetBranch>>,
    ) -> Result<Option<CheckoutState>> {
        let leading = self.room.repo.leading_checkout();
        let attached = worktree::at(&self.room.store, &checkout.root)?;
        let present: Vec<&Session> = live.iter().filter(|s| s.checkout == checkout.id).collect();
        let is_nobodys = present.is_empty() && attached.is_none() && checkout != leading;
        if is_nobodys || attached.as_ref().is_some_and(|worktree| worktree.is_scratch) {
            return Ok(None);
        }
        let head = self.room.repo.head(&checkout.id).commit;
        // A branch may itself be a symbolic ref, or be kept in a reftable.
        let head = head.filter(|head| head.0.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let Some(head) = head.map_or_else(|| checkout.head_commit(), |head| Ok(Some(head)))? else {
            return Ok(None);
        };
        let target_branch = target_branch(attached.as_ref().map(|worktree| &worktree.target))?;
        let head = match attached.as_ref().zip(target_branch.as_ref()) {
            Some((worktree, target)) => {
                self.past_any_squash(worktree, head, &target.tip, objects)?
            }
            None => head,
        };
        let (dirty, dirty_stats) = self.dirty_files(&checkout, objects)?;
        // What no session edited is the person's in the main checkout, and theirs elsewhere.
        let resident = match (&attached, present.as_slice()) {
            _ if checkout == leading => Side::of(&*self.room.person()?),
            (Some(worktree), []) => Side { name: worktree.name.to_string(), sessions: Vec::new() },
            (_, [.., newest]) => Side {
                sessions: present.iter().map(|session| session.id).collect(),
                ..Side::of(newest)
            },
            (None, []) => return Ok(None),
        };
        Ok(Some(CheckoutState {
            authors: self.authors(&checkout, &head, &present)?,
            is_mid_operation: self.room.repo.operation_in(&checkout).is_some(),
            checkout,
            head,
            target_branch,
            dirty,
            dirty_stats,
            resident,
        }))
    }

    /// Work that has landed under other commits would seem to conflict with itself.
    fn past_any_squash(
        &self,
        worktree: &Worktree,
        head: CommitId,
        target: &CommitId,
        objects: &TempObjectStore,
    ) -> Result<CommitId> {
        let squashed =
            worktree::squashed(&self.room.store, objects, &worktree.name, [&head, target])?;
        let moved = squashed.map(|it| objects.as_if_on(&it.result, &it.tip, &head)).transpose()?;
        Ok(moved.flatten().unwrap_or(head))
    }

    /// The dirty files that are not too large, and a digest that changes when one is written.
    fn dirty_files(
        &self,
        checkout: &Checkout,
        objects: &TempObjectStore,
    ) -> Result<(BTreeSet<RepoPath>, Digest)> {
        let largest = self.room.settings.limits.journal_file.value() as u64;
        let mut stats = BTreeMap::new();
        for path in objects.dirty(checkout)? {
            let found = checkout.absolute(&path).symlink_metadata().ok();
            if found.as_ref().is_none_or(|found| found.len() <= largest) {
                stats.insert(path, FileStat::with_change_time(found.as_ref()));
            }
        }
        let digest = Digest::of(format!("{stats:?}"));
        Ok((stats.into_keys().collect(), digest))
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
        for edit in journal::by_live_sessions(&self.room.store, &checkout.id)? {
            starts.entry(edit.session).or_insert(edit.head);
            last_editors.insert(edit.path, edit.session);
        }
        let author = |session: &&Session| {
            let own = last_editors.iter().filter(|(_, editor)| **editor == session.id);
            let files: BTreeSet<RepoPath> = own.map(|(path, _)| path.clone()).collect();
            let start = starts.get(&session.id).cloned().flatten().unwrap_or_else(|| head.clone());
            Author { side: Side::of(session), start, files }
        };
        Ok(present.iter().map(author).collect())
    }
}
