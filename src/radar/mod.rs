//! The radar compares unfinished work, and finds what will go wrong when it is put together.
//!
//! Each checkout's files become a commit outside the repository, and each pair is merged as git
//! would merge them. Conflicts are read off the merge, and names and calls are looked up in its
//! result. Every costly step is remembered under its inputs, so a sweep redoes only what is new.

mod cache;
mod comparison;
mod languages;
mod manifests;
mod merging;
mod outline;
mod overlap;
mod sources;
#[cfg(test)]
mod testing;
mod versions;

use std::collections::BTreeSet;

pub use self::cache::RadarCache;
use self::comparison::{Comparison, Mismatch};
use self::merging::Merged;
use self::sources::Sources;
use self::versions::{Sketch, Version};
use crate::error::Result;
use crate::findings::{FindingKind, NewFinding};
use crate::git::{Branch, Checkout, CommitId, RepoPath};
use crate::ids::SessionId;
use crate::sessions::Session;
use crate::sys::digest::Digest;

/// More findings than this between two sides would only bury the first ones.
const MAX_PER_PAIR: usize = 20;

/// A checkout, and who has done what in it.
#[derive(Debug)]
pub struct CheckoutState {
    pub checkout: Checkout,
    pub head: CommitId,
    /// The branch that its work is headed for.
    pub target_branch: Option<TargetBranch>,
    pub dirty: BTreeSet<RepoPath>,
    /// Changes whenever one of the dirty files is written.
    pub dirty_stats: Digest,
    pub authors: Vec<Author>,
    /// Who is named and told when a file with no author is at fault.
    pub resident: Side,
    pub is_mid_operation: bool,
}

#[derive(Debug)]
pub struct TargetBranch {
    pub branch: Branch,
    pub tip: CommitId,
}

#[derive(Debug)]
pub struct Author {
    pub side: Side,
    /// The commit on which it began.
    pub start: CommitId,
    pub files: BTreeSet<RepoPath>,
}

/// One side of a finding: what to call it, and whom to tell.
#[derive(Clone, Debug)]
pub struct Side {
    pub name: String,
    pub sessions: Vec<SessionId>,
}

pub struct Detection {
    pub new_finding: NewFinding,
    pub sessions: BTreeSet<SessionId>,
}

/// A body of work: what it started from, what it is now, and the files that it has changed.
struct Work<'a> {
    /// Part of a finding's key. For a checkout this is its id, so that the finding stays the same
    /// while sessions come and go.
    label: String,
    base: Version,
    tip: Version,
    changed: BTreeSet<RepoPath>,
    authors: &'a [Author],
    resident: Side,
}

pub fn sweep(cache: &RadarCache, checkout_states: &[CheckoutState]) -> Result<Vec<Detection>> {
    let mut sweep = Sweep { cache, sources: Sources::new(cache), detections: Vec::new() };
    let mut unfinished: Vec<(Work<'_>, Sketch)> = Vec::new();
    for state in checkout_states.iter().filter(|state| !state.is_mid_operation) {
        let forks = match &state.target_branch {
            Some(target) => versions::merge_bases(cache, &state.head, &target.tip)?,
            None => Vec::new(),
        };
        let fork = forks.first().unwrap_or(&state.head);
        let sketch =
            Sketch::of(cache, &state.checkout, &state.head, &state.dirty, state.dirty_stats)?;
        let (label, tip) = (state.checkout.id.to_string(), sketch.since(cache, fork)?);
        let work = Work::new(label, tip, &state.authors, state.resident.clone());
        sweep.compare_sessions(state, &work)?;
        if work.changed.is_empty() {
            continue;
        }
        if let Some(TargetBranch { branch, tip }) =
            state.target_branch.as_ref().filter(|target| target.tip != *fork)
        {
            let side = Side { name: branch.to_string(), sessions: Vec::new() };
            let target = Sketch::of_commit(tip);
            let landed = Work::new(branch.to_string(), target.since(cache, fork)?, &[], side);
            sweep.compare_checkouts([&work, &landed], [&sketch, &target])?;
        }
        for (earlier, earlier_sketch) in &unfinished {
            sweep.compare_checkouts([earlier, &work], [earlier_sketch, &sketch])?;
        }
        unfinished.push((work, sketch));
    }
    Ok(sweep.detections)
}

struct Sweep<'a> {
    cache: &'a RadarCache,
    sources: Sources<'a>,
    detections: Vec<Detection>,
}

impl Sweep<'_> {
    /// Compares the work in two checkouts, or in a checkout and on its trunk.
    fn compare_checkouts(&mut self, works: [&Work<'_>; 2], sketches: [&Sketch; 2]) -> Result<()> {
        let Some(merged) = merging::merge(self.cache, &self.sources, sketches)? else {
            return Ok(());
        };
        let [one, other] = works;
        let key = |path: &RepoPath| format!("overlap\n{}\n{}\n{path}", one.label, other.label);
        for path in self.conflicts_between(works, &merged)? {
            let parties = [one.side_for(path), other.side_for(path)];
            let [marked, ours, theirs] =
                [&merged.version, &one.tip, &other.tip].map(|it| self.sources.blob(it, path));
            let blobs = [marked?, ours?, theirs?];
            let titles = parties.map(Side::title);
            let detail = self.cache.remember(&("overlap", path, &blobs, titles), || {
                overlap::describe(self.cache.objects(), path, &blobs, titles)
            })?;
            self.add(key(path), FindingKind::Overlap, path, parties, detail);
        }
        for path in &merged.displaced {
            let inside =
                |work: &Work<'_>| work.changed.iter().find(|it| path.contains(it)).cloned();
            if let Some((ours, theirs)) = inside(one).zip(inside(other)) {
                let parties = [one.side_for(&ours), other.side_for(&theirs)];
                let [first, second] = parties.map(Side::title);
                let detail = format!(
                    "{path} would conflict when merged: {first} has {ours}, and {second} has {theirs}."
                );
                self.add(key(path), FindingKind::Overlap, path, parties, detail);
            }
        }
        self.compare_code(one, other, Some(&merged.version))?;
        self.compare_code(other, one, Some(&merged.version))
    }

    /// Only files that both have changed count. Any other conflict is between one side and the
    /// target branch, and that comparison reports it.
    fn conflicts_between<'m>(
        &self,
        works: [&Work<'_>; 2],
        merged: &'m Merged,
    ) -> Result<Vec<&'m RepoPath>> {
        let share_a_file = !works[0].changed.is_disjoint(&works[1].changed);
        // A file that one has moved conflicts under its new name, which the other does not have.
        let is_party = |work: &Work<'_>, path| -> Result<bool> {
            Ok(work.changed.contains(path)
                || share_a_file && self.sources.blob(&work.base, path)?.is_none())
        };
        let mut conflicts = Vec::new();
        for path in &merged.conflicts {
            if conflicts.len() < MAX_PER_PAIR
                && is_party(works[0], path)?
                && is_party(works[1], path)?
            {
                conflicts.push(path);
            }
        }
        Ok(conflicts)
    }

    /// Compares the sessions that share a checkout, whose files are merged already.
    fn compare_sessions(&mut self, state: &CheckoutState, whole: &Work<'_>) -> Result<()> {
        let share = |side: &Side, base, changed| Work {
            label: side.name.clone(),
            base,
            tip: whole.tip.clone(),
            changed,
            authors: &[],
            resident: side.clone(),
        };
        let mut shares = Vec::new();
        let mut unowned = state.dirty.clone();
        for Author { side, start, files } in &state.authors {
            unowned.retain(|path| !files.contains(path));
            // A rebase may have done away with the commit.
            let is_kept = *start == state.head || versions::exists(self.cache, start)?;
            let base = if is_kept { Version::of(start) } else { whole.base.clone() };
            shares.push(share(side, base, files.clone()));
        }
        if state.resident.sessions == [SessionId::PERSON] {
            shares.push(share(&state.resident, Version::of(&state.head), unowned));
        }
        for user in &shares {
            for provider in shares.iter().filter(|provider| provider.label != user.label) {
                self.compare_code(user, provider, None)?;
            }
        }
        Ok(())
    }

    /// Looks for names and calls of the user's that the provider's code will not meet. Nothing is
    /// `merged` for two who share a checkout.
    fn compare_code(
        &mut self,
        user: &Work<'_>,
        provider: &Work<'_>,
        merged: Option<&Version>,
    ) -> Result<()> {
        let has_code =
            |work: &Work<'_>| work.changed.iter().any(|path| languages::of(path).is_some());
        if !has_code(user) || !has_code(provider) {
            return Ok(());
        }
        let sides = [user, provider].map(|work| (&work.base, &work.tip, &work.changed));
        let mismatches: Vec<Mismatch> = self.cache.remember(&("code", sides, merged), || {
            let comparison = Comparison {
                changed_by_user: &user.changed,
                changed_by_provider: &provider.changed,
                users_base: &self.sources.tree(&user.base)?,
                users_tip: &self.sources.tree(&user.tip)?,
                before: &self.sources.tree(&provider.base)?,
                providers_tip: &self.sources.tree(&provider.tip)?,
                merged: &self.sources.tree(merged.unwrap_or(&user.tip))?,
                shares_checkout: merged.is_none(),
            };
            Ok(comparison.mismatches().into_iter().take(MAX_PER_PAIR).collect())
        })?;
        for mismatch in mismatches {
            let parties = [user.side_for(&mismatch.file), provider.side_for(&mismatch.module)];
            let detail = mismatch.describe(parties.map(Side::title));
            self.add(mismatch.key(), FindingKind::Name, &mismatch.file, parties, detail);
        }
        Ok(())
    }

    fn add(
        &mut self,
        key: String,
        kind: FindingKind,
        path: &RepoPath,
        parties: [&Side; 2],
        detail: String,
    ) {
        let sides = parties.map(|side| side.name.clone()).into();
        let sessions = parties.iter().flat_map(|side| side.sessions.iter().copied());
        self.detections.push(Detection {
            new_finding: NewFinding { key, kind, path: path.clone(), sides, detail },
            sessions: sessions.collect(),
        });
    }
}

impl<'a> Work<'a> {
    fn new(label: String, tip: Version, authors: &'a [Author], resident: Side) -> Self {
        let (base, changed) = (Version::of(&tip.commit), tip.delta.keys().cloned().collect());
        Self { label, base, tip, changed, authors, resident }
    }

    fn side_for(&self, path: &RepoPath) -> &Side {
        let author = self.authors.iter().find(|author| author.files.contains(path));
        author.map_or(&self.resident, |author| &author.side)
    }
}

impl Side {
    pub fn of(session: &Session) -> Self {
        Self { name: session.name.to_string(), sessions: vec![session.id] }
    }

    /// Findings are read by people and by models, and to a model "you" would mean itself.
    fn title(&self) -> &str {
        if self.sessions == [SessionId::PERSON] { "the user" } else { &self.name }
    }
}
