//! Finds a file's earlier contents in the journal.

use std::path::Path;

use super::Recovery;
use super::apply::Rewrite;
use crate::error::{Error, Result};
use crate::git::Location;
use crate::journal::{self, Edit, EditKind, FileVersion, Snapshot, blobs};
use crate::sessions::{self, Session};

/// One of a file's distinct contents in the journal.
pub struct StoredVersion {
    /// From 1, in the order in which they first appeared, so a restore renumbers none.
    pub number: usize,
    pub version: FileVersion,
    /// `None` if it was too large to keep.
    pub size: Option<usize>,
    /// The first edit that it figures in, and its session.
    pub edit: Edit,
    pub session: Session,
    /// Whether that edit replaced it, as opposed to making or saving it.
    pub was_replaced: bool,
}

impl<S> Recovery<'_, S> {
    /// Places a resolved path that was in a worktree which has since been removed.
    pub fn locate_in_removed_worktree(&self, path: &Path) -> Result<Option<Location>> {
        let mut removed = journal::checkout_roots(&self.room.store)?;
        removed.retain(|it| {
            self.room.repo.checkout(&it.id).is_none() && !it.root.join(".git").exists()
        });
        Ok(removed.iter().find_map(|checkout| checkout.locate(path)))
    }

    /// A file's contents, the most recently journalled first.
    pub fn versions(&self, file: &Location) -> Result<Vec<StoredVersion>> {
        self.refresh()?;
        let db = &self.room.store;
        let mut kept: Vec<StoredVersion> = Vec::new();
        let history = journal::history(db, file)?;
        for edit in history.iter().rev().filter(|edit| edit.kind != EditKind::Planned) {
            for version in [edit.before, edit.after].into_iter().flatten() {
                let latest = match kept.iter().rposition(|kept| kept.version == version) {
                    Some(known) => kept.remove(known),
                    None => StoredVersion {
                        number: kept.len() + 1,
                        version,
                        size: blobs::size_of(db, version.digest)?,
                        edit: edit.clone(),
                        session: sessions::get(db, edit.session)?,
                        was_replaced: edit.after != Some(version),
                    },
                };
                kept.push(latest);
            }
        }
        kept.reverse();
        Ok(kept)
    }

    /// Plans to bring back a file's version `number`, or the newest that it does not hold now.
    /// For a folder, it plans to bring back all that has been lost in it.
    pub fn plan_restore(&self, target: &Location, number: Option<usize>) -> Result<Vec<Rewrite>> {
        let versions = self.versions(target)?;
        let wanted = if versions.is_empty() {
            self.lost_in(target)?
        } else {
            Vec::from_iter(
                self.choose(target, versions, number)?.map(|it| (target.clone(), Some(it.version))),
            )
        };
        let mut rewrites = Vec::new();
        for (file, to) in wanted {
            let from = self.room.snapshot(&file)?;
            if from.version != to {
                let to = Snapshot::load(&self.room.store, to)?;
                rewrites.push(Rewrite { file, from, to, undoes: Vec::new() });
            }
        }
        Ok(rewrites)
    }

    fn choose(
        &self,
        file: &Location,
        versions: Vec<StoredVersion>,
        number: Option<usize>,
    ) -> Result<Option<StoredVersion>> {
        let (count, mut versions) = (versions.len(), versions.into_iter());
        let Some(number) = number else {
            let now = self.room.snapshot(file)?.version;
            return Ok(versions.find(|kept| Some(kept.version) != now));
        };
        versions.find(|kept| kept.number == number).map(Some).ok_or_else(|| {
            Error::new(format!("`{}` has no version {number}", file.path))
                .hint(format!("choose from 1 to {count}; `--list` shows them"))
        })
    }
}
