//! The radar compares unfinished work, and finds what will go wrong when it is put together.
//!
//! Each checkout's files become a temporary commit, and each pair of commits is merged as git would
//! merge them. Conflicts are read off the merge, and names are looked up in its result.

mod languages;
mod names;
mod outline;
mod overlap;
mod sources;
#[cfg(test)]
mod testing;

use std::collections::BTreeSet;

use self::names::Mismatch;
use self::sources::SourceCache;
use crate::error::Result;
use crate::findings::{FindingKind, NewFinding};
use crate::git::{Branch, Checkout, CommitId, RepoPath, TempObjectStore, TreeId};
use crate::ids::SessionId;
use crate::sessions::Session;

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
    base: TreeId,
    tip: CommitId,
    tree: TreeId,
    changed: BTreeSet<RepoPath>,
    authors: &'a [Author],
    resident: Side,
}

pub fn sweep(
    objects: &TempObjectStore,
    checkout_states: &[CheckoutState],
) -> Result<Vec<Detection>> {
    let mut sweep = Sweep { objects, cache: SourceCache::new(objects), detections: Vec::new() };
    let mut unfinished: Vec<Work<'_>> = Vec::new();
    for checkout_state in
        checkout_states.iter().filter(|checkout_state| !checkout_state.is_mid_operation)
    {
        let fork = checkout_state
            .target_branch
            .as_ref()
            .map(|target_branch| objects.fork_point(&checkout_state.head, &target_branch.tip));
        let fork = fork.transpose()?.flatten().unwrap_or_else(|| checkout_state.head.clone());
        let tip = objects.snapshot_commit(
            &checkout_state.checkout,
            &checkout_state.head,
            &checkout_state.dirty,
        )?;
        let label = checkout_state.checkout.id.to_string();
        let work = Work::between(
            objects,
            label,
            [&fork, &tip],
            &checkout_state.authors,
            checkout_state.resident.clone(),
        )?;
        sweep.compare_sessions(checkout_state, &work)?;
        if work.changed.is_empty() {
            continue;
        }
        if let Some(TargetBranch { branch, tip }) =
            checkout_state.target_branch.as_ref().filter(|target_branch| target_branch.tip != fork)
        {
            let side = Side { name: branch.to_string(), sessions: Vec::new() };
            let landed = Work::between(objects, branch.to_string(), [&fork, tip], &[], side)?;
            sweep.compare_checkouts(&work, &landed)?;
        }
        unfinished.iter().try_for_each(|earlier| sweep.compare_checkouts(earlier, &work))?;
        unfinished.push(work);
    }
    Ok(sweep.detections)
}

struct Sweep<'a> {
    objects: &'a TempObjectStore,
    cache: SourceCache<'a>,
    detections: Vec<Detection>,
}

impl Sweep<'_> {
    /// Compares the work in two checkouts, or in a checkout and on its trunk.
    fn compare_checkouts(&mut self, one: &Work<'_>, other: &Work<'_>) -> Result<()> {
        if self.objects.fork_point(&one.tip, &other.tip)?.is_none() {
            return Ok(());
        }
        let merge = self.objects.merge(&one.tip, &other.tip)?;
        // Only files that both have changed count. Any other conflict is between one side and the
        // target branch, and that comparison reports it.
        // A file that one has moved conflicts under its new name, which the other does not have.
        let share_a_file = !one.changed.is_disjoint(&other.changed);
        let is_theirs = |path: &&RepoPath| {
            let lacks = |work: &Work<'_>| {
                matches!(self.objects.text_at(&work.base, path.as_str()), Ok(None))
            };
            [one, other]
                .iter()
                .all(|work| work.changed.contains(*path) || share_a_file && lacks(work))
        };
        let conflicts: Vec<_> =
            merge.conflicts.iter().filter(is_theirs).take(MAX_PER_PAIR).collect();
        let key = |path: &RepoPath| format!("overlap\n{}\n{}\n{path}", one.label, other.label);
        for path in conflicts {
            let parties = [one.side_for(path), other.side_for(path)];
            let trees = [&one.tree, &other.tree];
            let detail = overlap::describe(self.objects, path, &merge.tree, trees, parties)?;
            self.add(key(path), FindingKind::Overlap, path, parties, detail);
        }
        // Git sets aside, as `path~side`, a file that is in the way of a folder.
        let displaced = merge.conflicts.iter().filter_map(|path| path.as_str().rsplit_once('~'));
        for path in displaced.map(|(path, _)| RepoPath::from_git(path)) {
            let inside =
                |work: &Work<'_>| work.changed.iter().find(|it| path.contains(it)).cloned();
            if let Some((ours, theirs)) = inside(one).zip(inside(other)) {
                let parties = [one.side_for(&ours), other.side_for(&theirs)];
                let [first, second] = parties.map(Side::title);
                let detail = format!(
                    "{path} would conflict when merged: {first} has {ours}, and {second} has {theirs}."
                );
                self.add(key(&path), FindingKind::Overlap, &path, parties, detail);
            }
        }
        self.compare_names(one, other, &merge.tree)?;
        self.compare_names(other, one, &merge.tree)
    }

    /// Compares the sessions that share a checkout, whose files are merged already.
    fn compare_sessions(&mut self, checkout_state: &CheckoutState, whole: &Work<'_>) -> Result<()> {
        let share = |side: &Side, base: TreeId, changed| Work {
            label: side.name.clone(),
            base,
            tip: whole.tip.clone(),
            tree: whole.tree.clone(),
            changed,
            authors: &[],
            resident: side.clone(),
        };
        let mut shares = Vec::new();
        let mut unowned = checkout_state.dirty.clone();
        for Author { side, start, files } in &checkout_state.authors {
            unowned.retain(|path| !files.contains(path));
            // A rebase may have done away with the commit.
            let base = self.objects.tree_of(start).unwrap_or_else(|_| whole.base.clone());
            shares.push(share(side, base, files.clone()));
        }
        if checkout_state.resident.sessions == [SessionId::PERSON] {
            shares.push(share(
                &checkout_state.resident,
                self.objects.tree_of(&checkout_state.head)?,
                unowned,
            ));
        }
        for user in &shares {
            for provider in shares.iter().filter(|provider| provider.label != user.label) {
                self.compare_names(user, provider, &whole.tree)?;
            }
        }
        Ok(())
    }

    fn compare_names(
        &mut self,
        user: &Work<'_>,
        provider: &Work<'_>,
        merged: &TreeId,
    ) -> Result<()> {
        let mismatches = names::mismatches(&self.cache, user, provider, merged)?;
        for mismatch in mismatches.iter().take(MAX_PER_PAIR) {
            let Mismatch { file, name, module, .. } = mismatch;
            let parties = [user.side_for(file), provider.side_for(module)];
            // Without the sides, so that it stays the same finding when one of them lands.
            let key = format!("name\n{file}\n{name}");
            self.add(key, FindingKind::Name, file, parties, mismatch.describe(parties));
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
    fn between(
        objects: &TempObjectStore,
        label: String,
        [base, tip]: [&CommitId; 2],
        authors: &'a [Author],
        resident: Side,
    ) -> Result<Self> {
        let changed = objects.differences(base, tip)?.into_iter().map(|each| each.path).collect();
        let (base, tree) = (objects.tree_of(base)?, objects.tree_of(tip)?);
        Ok(Self { label, base, tip: tip.clone(), tree, changed, authors, resident })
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
