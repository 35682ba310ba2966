//! The radar compares unfinished work, and finds what will go wrong when it is put together.
//!
//! Each checkout's files are sketched as a commit, and each pair of commits is merged as git would
//! merge them. Conflicts are read off the merge, and names are looked up in its result.

mod languages;
mod library;
mod names;
mod outline;
mod overlap;

use std::collections::BTreeSet;

use self::library::Library;
use self::names::Mismatch;
use crate::error::Result;
use crate::findings::{Kind, Sighted};
use crate::git::{Branch, Checkout, CommitId, RepoPath, Sketchpad, TreeId};
use crate::sessions::{Session, SessionId};

/// More than this between two sides would only bury the first ones.
const MOST_PER_PAIR: usize = 20;

/// A checkout, and who has done what in it.
#[derive(Debug)]
pub struct Desk {
    pub checkout: Checkout,
    pub head: CommitId,
    /// The branch that its work is headed for.
    pub trunk: Option<Trunk>,
    pub dirty: BTreeSet<RepoPath>,
    pub authors: Vec<Author>,
    /// Answers for the files that have no author.
    pub resident: Party,
    pub is_mid_operation: bool,
}

#[derive(Debug)]
pub struct Trunk {
    pub branch: Branch,
    pub tip: CommitId,
}

#[derive(Debug)]
pub struct Author {
    pub party: Party,
    /// The commit on which it began.
    pub start: CommitId,
    pub files: BTreeSet<RepoPath>,
}

/// One side of a finding: what to call it, and whom to tell.
#[derive(Clone, Debug)]
pub struct Party {
    pub name: String,
    pub sessions: Vec<SessionId>,
}

pub struct Blip {
    pub sighted: Sighted,
    pub sessions: BTreeSet<SessionId>,
}

/// A body of work: what it started from, what it is now, and the files that it has changed.
struct Work<'a> {
    /// Names it in a finding's key, and outlasts its sessions where it can.
    label: String,
    base: TreeId,
    tip: CommitId,
    tree: TreeId,
    changed: BTreeSet<RepoPath>,
    authors: &'a [Author],
    resident: Party,
}

pub fn sweep(pad: &Sketchpad, desks: &[Desk]) -> Result<Vec<Blip>> {
    let mut sweep = Sweep { pad, library: Library::new(pad), blips: Vec::new() };
    let mut unfinished: Vec<Work<'_>> = Vec::new();
    for desk in desks.iter().filter(|desk| !desk.is_mid_operation) {
        let fork = desk.trunk.as_ref().map(|trunk| pad.fork_point(&desk.head, &trunk.tip));
        let fork = fork.transpose()?.flatten().unwrap_or_else(|| desk.head.clone());
        let tip = pad.sketch(&desk.checkout, &desk.head, &desk.dirty)?;
        let label = desk.checkout.id.to_string();
        let work = Work::between(pad, label, [&fork, &tip], &desk.authors, desk.resident.clone())?;
        sweep.within(desk, &work)?;
        if work.changed.is_empty() {
            continue;
        }
        if let Some(Trunk { branch, tip }) = desk.trunk.as_ref().filter(|trunk| trunk.tip != fork) {
            let party = Party { name: branch.to_string(), sessions: Vec::new() };
            let landed = Work::between(pad, branch.to_string(), [&fork, tip], &[], party)?;
            sweep.across(&work, &landed)?;
        }
        unfinished.iter().try_for_each(|earlier| sweep.across(earlier, &work))?;
        unfinished.push(work);
    }
    Ok(sweep.blips)
}

struct Sweep<'a> {
    pad: &'a Sketchpad,
    library: Library<'a>,
    blips: Vec<Blip>,
}

impl Sweep<'_> {
    /// Compares the work in two checkouts, or in a checkout and on its trunk.
    fn across(&mut self, one: &Work<'_>, other: &Work<'_>) -> Result<()> {
        if self.pad.fork_point(&one.tip, &other.tip)?.is_none() {
            return Ok(());
        }
        let merge = self.pad.merge(&one.tip, &other.tip)?;
        // Any other conflict is between one of them and what has landed, and is found there.
        // A file that one has moved conflicts under its new name, which the other does not have.
        let share_a_file = !one.changed.is_disjoint(&other.changed);
        let is_theirs = |path: &&RepoPath| {
            let lacks =
                |work: &Work<'_>| matches!(self.pad.text_at(&work.base, path.as_str()), Ok(None));
            [one, other]
                .iter()
                .all(|work| work.changed.contains(*path) || share_a_file && lacks(work))
        };
        let conflicts: Vec<_> =
            merge.conflicts.iter().filter(is_theirs).take(MOST_PER_PAIR).collect();
        let key = |path: &RepoPath| format!("overlap\n{}\n{}\n{path}", one.label, other.label);
        for path in conflicts {
            let parties = [one.party_for(path), other.party_for(path)];
            let trees = [&one.tree, &other.tree];
            let detail = overlap::describe(self.pad, path, &merge.tree, trees, parties)?;
            self.add(key(path), Kind::Overlap, path, parties, detail);
        }
        // Git sets aside, as `path~side`, a file that is in the way of a folder.
        let displaced = merge.conflicts.iter().filter_map(|path| path.as_str().rsplit_once('~'));
        for path in displaced.map(|(path, _)| RepoPath::from_git(path)) {
            let inside =
                |work: &Work<'_>| work.changed.iter().find(|it| path.contains(it)).cloned();
            if let Some((ours, theirs)) = inside(one).zip(inside(other)) {
                let parties = [one.party_for(&ours), other.party_for(&theirs)];
                let [first, second] = parties.map(Party::title);
                let detail = format!(
                    "{path} would conflict when merged: {first} has {ours}, and {second} has {theirs}."
                );
                self.add(key(&path), Kind::Overlap, &path, parties, detail);
            }
        }
        self.names(one, other, &merge.tree)?;
        self.names(other, one, &merge.tree)
    }

    /// Compares the sessions that share a checkout, whose files are merged already.
    fn within(&mut self, desk: &Desk, whole: &Work<'_>) -> Result<()> {
        let share = |party: &Party, base: TreeId, changed| Work {
            label: party.name.clone(),
            base,
            tip: whole.tip.clone(),
            tree: whole.tree.clone(),
            changed,
            authors: &[],
            resident: party.clone(),
        };
        let mut shares = Vec::new();
        let mut unowned = desk.dirty.clone();
        for Author { party, start, files } in &desk.authors {
            unowned.retain(|path| !files.contains(path));
            // A rebase may have done away with the commit.
            let base = self.pad.tree_of(start).unwrap_or_else(|_| whole.base.clone());
            shares.push(share(party, base, files.clone()));
        }
        if desk.resident.sessions == [SessionId::PERSON] {
            shares.push(share(&desk.resident, self.pad.tree_of(&desk.head)?, unowned));
        }
        for user in &shares {
            for provider in shares.iter().filter(|provider| provider.label != user.label) {
                self.names(user, provider, &whole.tree)?;
            }
        }
        Ok(())
    }

    fn names(&mut self, user: &Work<'_>, provider: &Work<'_>, merged: &TreeId) -> Result<()> {
        let mismatches = names::mismatches(&self.library, user, provider, merged)?;
        for mismatch in mismatches.iter().take(MOST_PER_PAIR) {
            let Mismatch { file, name, module, .. } = mismatch;
            let parties = [user.party_for(file), provider.party_for(module)];
            // Without the sides, so that it stays the same finding when one of them lands.
            let key = format!("name\n{file}\n{name}");
            self.add(key, Kind::Name, file, parties, mismatch.describe(parties));
        }
        Ok(())
    }

    fn add(
        &mut self,
        key: String,
        kind: Kind,
        path: &RepoPath,
        parties: [&Party; 2],
        detail: String,
    ) {
        let sides = parties.map(|party| party.name.clone()).into();
        let sessions = parties.iter().flat_map(|party| party.sessions.iter().copied());
        self.blips.push(Blip {
            sighted: Sighted { key, kind, path: path.clone(), sides, detail },
            sessions: sessions.collect(),
        });
    }
}

impl<'a> Work<'a> {
    fn between(
        pad: &Sketchpad,
        label: String,
        [base, tip]: [&CommitId; 2],
        authors: &'a [Author],
        resident: Party,
    ) -> Result<Self> {
        let changed = pad.differences(base, tip)?.into_iter().map(|each| each.path).collect();
        let (base, tree) = (pad.tree_of(base)?, pad.tree_of(tip)?);
        Ok(Self { label, base, tip: tip.clone(), tree, changed, authors, resident })
    }

    fn party_for(&self, path: &RepoPath) -> &Party {
        let author = self.authors.iter().find(|author| author.files.contains(path));
        author.map_or(&self.resident, |author| &author.party)
    }
}

impl Party {
    pub fn of(session: &Session) -> Self {
        Self { name: session.name.to_string(), sessions: vec![session.id] }
    }

    /// Findings are read by people and by models, and to a model "you" would mean itself.
    fn title(&self) -> &str {
        if self.sessions == [SessionId::PERSON] { "the user" } else { &self.name }
    }
}
