//! Finds the file that a new one was renamed from. As git does, it goes by their contents.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::error::Result;
use crate::git::{Checkout, CommitId, Location, RepoPath};
use crate::ids::SessionId;
use crate::journal::{self, Edit, FileVersion, Rename, Snapshot, blobs};
use crate::settings::Limit;
use crate::store::Db;

/// After this many, only files of the same size are compared.
const MAX_COMPARISONS: usize = 400;
const MAX_RENAMES_IN_A_ROW: usize = 4;

#[derive(Clone)]
pub(super) struct RenameOrigin {
    pub rename: Rename,
    last_content: FileVersion,
}

/// The files that sessions have changed, and that are no longer there.
pub(super) struct GoneFiles<'a> {
    db: &'a Db,
    checkout: &'a Checkout,
    /// The last change to each, once they have been looked up.
    last_changes: Option<Vec<Edit>>,
    in_commit: BTreeMap<Option<CommitId>, BTreeSet<RepoPath>>,
    /// By new name.
    origins: BTreeMap<RepoPath, RenameOrigin>,
    comparisons: usize,
}

impl<'a> GoneFiles<'a> {
    pub fn new(db: &'a Db, checkout: &'a Checkout) -> Self {
        Self {
            db,
            checkout,
            last_changes: None,
            in_commit: BTreeMap::new(),
            origins: BTreeMap::new(),
            comparisons: 0,
        }
    }

    /// A file's changes, newest first, as if it had always had its name. And its renames.
    pub fn history_through_renames(
        &mut self,
        file: &Location,
        head: Option<&CommitId>,
        limit: Limit,
    ) -> Result<(Vec<Edit>, Vec<Rename>)> {
        let (mut history, mut renames, mut file) = (Vec::new(), Vec::<Rename>::new(), file.clone());
        let mut own = journal::changes(self.db, &file)?;
        while renames.len() < MAX_RENAMES_IN_A_ROW
            && let Some(RenameOrigin { rename, last_content }) =
                self.origin_of(&file, &own, head, limit)?
        {
            if let Some(creation) = own.iter().position(|edit| edit.before.is_none()) {
                own[creation].before = Some(last_content);
                own.truncate(creation + 1);
            }
            history.append(&mut own);
            file = self.checkout.at(rename.from.clone());
            own = journal::changes(self.db, &file)?;
            // Its removal is where the rename began.
            if let Some(removal) = own.first_mut().filter(|edit| edit.after.is_none()) {
                removal.after = removal.before;
            }
            renames.push(rename);
        }
        history.append(&mut own);
        Ok((history, renames))
    }

    /// `history` is the file's changes, newest first.
    pub fn origin_of(
        &mut self,
        file: &Location,
        history: &[Edit],
        head: Option<&CommitId>,
        limit: Limit,
    ) -> Result<Option<RenameOrigin>> {
        if let Some(known) = self.origins.get(&file.path) {
            return Ok(Some(known.clone()));
        }
        let creation = history.iter().find(|edit| edit.before.is_none());
        let first = creation.or(history.last());
        let head = first.map_or(head, |edit| edit.head.as_ref());
        let candidates = self.present_on(head)?;
        if candidates.is_empty() {
            return Ok(None);
        }
        let first_content = first.and_then(|edit| edit.before.or(edit.after));
        let size = match first_content {
            Some(version) => blobs::size_of(self.db, version.digest)?,
            None => file.absolute().metadata().ok().and_then(|it| it.len().try_into().ok()),
        };
        let mut best = None;
        let by = creation.map_or(SessionId::PERSON, |edit| edit.session);
        let remover =
            |last: &Edit| if last.after.is_none() { last.session } else { SessionId::PERSON };
        for last in candidates.iter().filter(|last| last.path != file.path && remover(last) == by) {
            let Some(last_content) = last.after.or(last.before) else { continue };
            let is_taken = self.origins.values().any(|it| it.rename.from == last.path);
            if is_taken
                || self.comparisons >= MAX_COMPARISONS
                    && blobs::size_of(self.db, last_content.digest)? != size
            {
                continue;
            }
            self.comparisons += 1;
            let new = match first_content {
                Some(_) => Snapshot::load(self.db, first_content)?,
                None => Snapshot::take(file, limit)?,
            };
            let likeness =
                likeness(Snapshot::load(self.db, Some(last_content))?.bytes(), new.bytes());
            if likeness > best.as_ref().map_or(50, |(best, _)| *best) {
                best = Some((
                    likeness,
                    RenameOrigin { rename: Rename { from: last.path.clone(), by }, last_content },
                ));
            }
        }
        let Some((_, origin)) = best else { return Ok(None) };
        if creation.is_none() && !self.checkout.files_among(head.into(), [&file.path])?.is_empty() {
            return Ok(None);
        }
        self.origins.insert(file.path.clone(), origin.clone());
        Ok(Some(origin))
    }

    /// The last change to each gone file that was still there while this commit was checked out.
    fn present_on(&mut self, head: Option<&CommitId>) -> Result<Vec<Edit>> {
        if self.last_changes.is_none() {
            let mut last_changes = Vec::new();
            for path in journal::paths_in(self.db, &self.checkout.id)? {
                if self.checkout.absolute(&path).symlink_metadata().is_err() {
                    last_changes.extend(journal::latest(self.db, &self.checkout.at(path))?);
                }
            }
            self.last_changes = Some(last_changes);
        }
        let last_changes = self.last_changes.iter().flatten();
        if !self.in_commit.contains_key(&head.cloned()) {
            let earlier = last_changes.clone().filter(|last| last.head.as_ref() != head);
            let found = self.checkout.files_among(head.into(), earlier.map(|last| &last.path))?;
            self.in_commit.insert(head.cloned(), found);
        }
        let committed = &self.in_commit[&head.cloned()];
        Ok(last_changes
            .filter(|last| last.head.as_ref() == head || committed.contains(&last.path))
            .cloned()
            .collect())
    }
}

/// How many in a hundred of the longer file's distinct lines the other has too.
fn likeness(one: &[u8], other: &[u8]) -> usize {
    let [one, other] = [one, other].map(|content| {
        content
            .split(|byte| *byte == b'\n')
            .map(<[u8]>::trim_ascii)
            .filter(|it| !it.is_empty())
            .collect::<HashSet<_>>()
    });
    (100 * one.intersection(&other).count()).checked_div(one.len().max(other.len())).unwrap_or(0)
}
