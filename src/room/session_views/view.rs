//! Works out what a view holds, and makes a tree of it.

use std::collections::{BTreeMap, BTreeSet};

use super::SessionViews;
use crate::error::{Error, Result};
use crate::git::{
    Checkout, CommitId, ContentForm, FileSource, IndexFile, RepoPath, TempIndex, TreeId,
};
use crate::ids::SessionId;
use crate::journal::{Detail, FileLines, Rename};
use crate::room::recovery::OwnedChange;
use crate::sessions::Session;

/// How often a view is worked out again because others have changed its files meanwhile.
const MAX_TRIES: usize = 5;

/// Some sessions' work on top of one commit, as the files were at one moment.
pub(super) struct View {
    pub checkout: Checkout,
    pub head: Option<CommitId>,
    pub tree: TreeId,
    pub share: Share,
}

/// Some sessions' part in a checkout's uncommitted work.
#[derive(Default)]
pub(super) struct Share {
    pub files: Vec<OwnedChange>,
    /// Files that may hold some of their work, and cannot be told apart.
    pub left: Vec<OwnedChange>,
    /// The others whose lines theirs rest on, and in which files.
    pub foundations: BTreeMap<SessionId, BTreeSet<RepoPath>>,
    /// The files that hold only their work.
    pub whole: BTreeSet<RepoPath>,
    /// The rest, each with only their lines.
    pub partial: Vec<IndexFile>,
}

/// Whose work a view has.
#[derive(Clone)]
pub(super) struct Viewers<'a> {
    pub session: &'a Session,
    /// Where the person is among them, only their lines in the others' files count.
    pub with: Vec<SessionId>,
}

impl SessionViews<'_> {
    pub(super) fn view_of(&self, viewers: &Viewers<'_>) -> Result<View> {
        for _ in 0..MAX_TRIES {
            let heads: BTreeMap<Checkout, _> = (self.room.repo.checkouts().into_iter())
                .map(|checkout| {
                    Ok((checkout.head_commit()?, checkout)).map(|(head, checkout)| (checkout, head))
                })
                .collect::<Result<_>>()?;
            let mut changes = self.room.recovery().changes_in(Detail::Lines)?;
            let checkout = self.checkout_with_work_of(viewers.session, &changes)?;
            let head = heads.get(&checkout).cloned().flatten();
            changes.retain(|it| it.change.file.checkout == checkout);
            let share = share_of(viewers, &checkout, changes)?;
            let index = TempIndex::of(&checkout, head.as_ref())?;
            index.add_from_disk(share.whole.iter())?;
            index.add(&share.partial)?;
            let tree = index.tree()?;
            if self.is_as_looked_up(&share)? && checkout.head_commit()? == head {
                return Ok(View { checkout, head, tree, share });
            }
        }
        Err(Error::new(format!("{}'s files keep changing", viewers.session.name)).hint("try again"))
    }

    /// This one, unless all the session's work is in one other.
    fn checkout_with_work_of(
        &self,
        session: &Session,
        changes: &[OwnedChange],
    ) -> Result<Checkout> {
        let own = changes.iter().filter(|it| it.concerns(session));
        let mut checkouts: BTreeSet<&Checkout> = own.map(|it| &it.change.file.checkout).collect();
        let here = self.room.repo.here();
        if checkouts.len() > 1 && !checkouts.contains(here) {
            return Err(Error::new(format!(
                "{} has changes in several other checkouts",
                session.name
            ))
            .hint("run this in the one that you mean; `huddle changes` lists them"));
        }
        Ok(checkouts.take(here).or(checkouts.pop_first()).unwrap_or(here).clone())
    }

    /// Whether the files that were taken from disk still hold what their authors were looked up for.
    fn is_as_looked_up(&self, share: &Share) -> Result<bool> {
        for OwnedChange { change, work, .. } in &share.files {
            let is_checked = share.whole.contains(&change.file.path) && !work.edits.is_empty();
            if is_checked && self.room.snapshot(&change.file)?.version != work.version {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl View {
    /// The files that it changes, and any others that hooks have put in its `commit`.
    pub fn paths_in(&self, commit: Option<&CommitId>) -> Result<BTreeSet<RepoPath>> {
        let Share { whole, partial, .. } = &self.share;
        let mut paths: BTreeSet<RepoPath> =
            whole.iter().chain(partial.iter().map(|it| &it.path)).cloned().collect();
        if let Some((parent, commit)) = self.head.as_ref().zip(commit) {
            paths.extend(
                self.checkout.history().differences(parent, commit)?.into_iter().map(|it| it.path),
            );
        }
        Ok(paths)
    }
}

impl Viewers<'_> {
    pub fn all(&self) -> Vec<SessionId> {
        [self.session.id].into_iter().chain(self.with.iter().copied()).collect()
    }

    /// Those of them who are among a file's authors.
    fn among(&self, authors: &BTreeSet<SessionId>, is_renamed_away: bool) -> Vec<SessionId> {
        let mut among = self.all();
        among.retain(|it| authors.contains(it));
        if among == [SessionId::PERSON] && !self.session.is_person() && !is_renamed_away {
            among.clear();
        }
        among
    }
}

fn share_of(
    viewers: &Viewers<'_>,
    checkout: &Checkout,
    changes: Vec<OwnedChange>,
) -> Result<Share> {
    let renamed_away: BTreeSet<RepoPath> =
        changes.iter().filter_map(|it| it.renamed_from().cloned()).collect();
    let mut share = Share::default();
    for owned in changes {
        let (path, work) = (&owned.change.file.path, &owned.work);
        let mut authors = &work.authors() | &work.possible_owners();
        if owned.change.file.absolute().symlink_metadata().is_err() {
            authors = work.possible_owners();
            authors.retain(|_| !owned.or_else.is_empty());
            authors.insert(owned.owner.id);
        }
        let sessions = viewers.among(&authors, renamed_away.contains(path));
        let is_unsure =
            work.edits.iter().flat_map(|it| &it.suspects).any(|it| sessions.contains(it));
        let others = || authors.iter().copied().filter(|it| !sessions.contains(it));
        let mut foundations = BTreeSet::new();
        match &work.lines {
            _ if sessions.is_empty() => continue,
            _ if is_unsure => {
                share.left.push(owned);
                continue;
            }
            _ if others().next().is_none() => drop(share.whole.insert(path.clone())),
            Some(lines) => {
                foundations = lines.weave.foundations_of(&sessions);
                share.partial.push(part_of(&owned, lines, &sessions));
            }
            // Where lines cannot be told apart, the file is its last editor's, and rests on the rest.
            None if sessions.contains(&work.owner()) => {
                foundations.extend(others().filter(|it| work.rightful_authors().contains(it)));
                share.whole.insert(path.clone());
            }
            None => {
                share.left.push(owned);
                continue;
            }
        }
        for other in foundations {
            share.foundations.entry(other).or_default().insert(path.clone());
        }
        share.files.push(owned);
    }
    keep_committed_modes(checkout, &mut share, viewers)?;
    Ok(share)
}

/// Under the name that it is committed with, unless the rename is their work too.
fn part_of(
    owned: &OwnedChange,
    FileLines { weave, renamed, .. }: &FileLines,
    sessions: &[SessionId],
) -> IndexFile {
    let path = match renamed {
        Some(Rename { from, by }) if !sessions.contains(by) => from,
        _ => &owned.change.file.path,
    };
    let is_executable = owned.work.version.is_some_and(|it| it.mode.is_executable());
    IndexFile { path: path.clone(), content: weave.view(sessions), is_executable }
}

/// A shared file's mode is the one on disk only where it is these sessions that have changed it.
fn keep_committed_modes(
    checkout: &Checkout,
    share: &mut Share,
    viewers: &Viewers<'_>,
) -> Result<()> {
    let mut committed = BTreeMap::new();
    checkout.read_files(
        FileSource::Head,
        share.partial.iter().map(|it| &it.path),
        ContentForm::Blob,
        0,
        |path, file| {
            committed.insert(path, file.mode & 0o100 != 0);
        },
    )?;
    let edits = share.files.iter().flat_map(|it| &it.work.edits);
    for edit in edits.filter(|edit| edit.changes_mode() && viewers.all().contains(&edit.session)) {
        committed.remove(&edit.path);
    }
    for file in &mut share.partial {
        file.is_executable = committed.get(&file.path).copied().unwrap_or(file.is_executable);
    }
    Ok(())
}
