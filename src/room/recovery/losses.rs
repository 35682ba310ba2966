//! Finds all the uncommitted work that has been lost in a folder, for `huddle restore FOLDER`.

use std::collections::{BTreeMap, BTreeSet};

use super::Recovery;
use crate::error::{Error, Result};
use crate::git::{Location, RepoPath};
use crate::ids::SessionId;
use crate::journal::{self, Edit, EditKind, FileVersion, blobs};

type Losses = BTreeMap<RepoPath, Option<FileVersion>>;

impl<S> Recovery<'_, S> {
    /// Each file that has lost its work, with the version to bring back.
    pub(super) fn lost_in(
        &self,
        folder: &Location,
    ) -> Result<Vec<(Location, Option<FileVersion>)>> {
        let (db, checkout) = (&self.room.store, &folder.checkout);
        let rows = journal::in_folder(db, folder)?;
        let mut lost = if self.room.repo.checkout(&checkout.id).is_none() {
            // All that a removed worktree held is lost.
            let kept = rows.iter().filter(|it| it.after.is_some() && it.kind != EditKind::Planned);
            kept.map(|edit| (edit.path.clone(), edit.after)).collect()
        } else {
            self.lost_since_last_commit(folder, &rows)?
        };
        if lost.is_empty() {
            let latest = rows.iter().rfind(|edit| is_loss(edit)).map(|edit| edit.at);
            let together = rows.iter().filter(|edit| is_loss(edit) && Some(edit.at) == latest);
            lost = together.map(|edit| (edit.path.clone(), edit.after)).collect();
        }
        // One file that was too large to keep must not hold up the others.
        let mut kept = Vec::new();
        for (path, version) in lost {
            let size = version.map(|version| blobs::size_of(db, version.digest)).transpose()?;
            kept.extend(size.flatten().map(|_| (checkout.at(path), version)));
        }
        if kept.is_empty() {
            return Err(Error::new(format!("the journal has nothing for `{}`", folder.path))
                .detail("it keeps what sessions edited, and what their commands destroyed")
                .hint("for a committed version, use `git restore`"));
        }
        Ok(kept)
    }

    /// What sessions' commands have destroyed, and sessions' edits that anything else has.
    /// `rows` is the folder's journal, oldest first.
    fn lost_since_last_commit(&self, folder: &Location, rows: &[Edit]) -> Result<Losses> {
        let checkout = &folder.checkout;
        let head = self.room.repo.head(&checkout.id).commit;
        let (mut last_losses, mut last_changes) = (BTreeMap::new(), BTreeMap::new());
        for edit in rows {
            if edit.kind.is_change() {
                last_changes.insert(&edit.path, edit);
            } else if is_loss(edit) && edit.head == head {
                last_losses.insert(&edit.path, edit);
            }
        }
        let mut candidates: BTreeMap<&RepoPath, &Edit> = last_losses.clone();
        for (&path, &change) in &last_changes {
            let caused_the_loss =
                last_losses.get(path).is_some_and(|loss| loss.after == change.before);
            if !caused_the_loss && change.after.is_some() && change.head == head {
                let newest = candidates.entry(path).or_insert(change);
                *newest = std::cmp::max_by_key(*newest, change, |edit| edit.id);
            }
        }
        let paths = || candidates.keys().copied();
        let present = &checkout.dirty(paths())? | &checkout.ignored(paths())?;
        let renamed: BTreeSet<_> = (last_changes.values())
            .filter(|it| it.before.is_none())
            .filter_map(|it| Some((it.at, it.after?.digest)))
            .collect();

        let mut lost = Losses::new();
        for (path, edit) in candidates {
            // A file that has been worked on since is left alone.
            let is_as_it_was_left = || match last_changes.get(path) {
                Some(change) if is_loss(edit) && change.before == edit.after => self
                    .room
                    .snapshot(&checkout.at(path.clone()))
                    .map(|now| now.version == change.after),
                _ => Ok(false),
            };
            let has_moved = is_loss(edit)
                && edit.after.is_some_and(|it| renamed.contains(&(edit.at, it.digest)));
            let is_back = self.room.snapshot(&checkout.at(path.clone()))?.version == edit.after;
            if !has_moved && !is_back && (!present.contains(path) || is_as_it_was_left()?) {
                lost.insert(path.clone(), edit.after);
            }
        }
        Ok(lost)
    }
}

/// Whether it is content that a session's command did away with.
fn is_loss(edit: &Edit) -> bool {
    edit.kind == EditKind::Saved && edit.session != SessionId::PERSON
}
