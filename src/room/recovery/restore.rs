//! Finds a file's earlier contents in the journal.

use std::collections::BTreeMap;

use super::Recovery;
use super::apply::Rewrite;
use crate::error::{Error, Result};
use crate::git::{Location, RepoPath};
use crate::journal::{self, Edit, EditKind, FileVersion, Snapshot};
use crate::sessions::{self, Session};

/// One of a file's distinct contents in the journal.
pub struct StoredVersion {
    /// From 1, in the order in which they first appeared, so a restore renumbers none.
    pub number: usize,
    pub content: Snapshot,
    /// The first edit that it figures in, and its session.
    pub edit: Edit,
    pub session: Session,
    /// Whether that edit replaced it, as opposed to making or saving it.
    pub was_replaced: bool,
}

impl<S> Recovery<'_, S> {
    /// A file's contents, the most recently journalled first.
    pub fn versions(&self, file: &Location) -> Result<Vec<StoredVersion>> {
        // Ending the sessions that have vanished journals their last edits.
        self.room.sessions().refresh_live()?;
        let mut kept: Vec<StoredVersion> = Vec::new();
        for edit in journal::history(&self.room.store, file)?.iter().rev() {
            for version in [edit.before, edit.after].into_iter().flatten().map(Some) {
                let latest = match kept.iter().position(|kept| kept.content.version == version) {
                    Some(known) => kept.remove(known),
                    None => StoredVersion {
                        number: kept.len() + 1,
                        content: Snapshot::load(&self.room.store, version)?,
                        edit: edit.clone(),
                        session: sessions::get(&self.room.store, edit.session)?,
                        was_replaced: edit.after != version,
                    },
                };
                kept.insert(0, latest);
            }
        }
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
                self.choose(target, versions, number)?.map(|kept| (target.clone(), kept.content)),
            )
        };
        let mut rewrites = Vec::new();
        for (file, to) in wanted {
            let from = self.room.snapshot(&file)?;
            if from.version != to.version {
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
            return Ok(versions.find(|kept| kept.content.version != now));
        };
        versions.find(|kept| kept.number == number).map(Some).ok_or_else(|| {
            Error::new(format!("`{}` has no version {number}", file.path))
                .hint(format!("choose from 1 to {count}; `--list` shows them"))
        })
    }

    /// What was saved in a folder ahead of the last destructive command, and sessions' edits that
    /// have been wiped out there since the last commit.
    fn lost_in(&self, folder: &Location) -> Result<Vec<(Location, Snapshot)>> {
        let checkout = &folder.checkout;
        let head = self.room.repo.head(&checkout.id).commit;
        let mut wiped = journal::latest_on(&self.room.store, &checkout.id, head.as_ref())?;
        wiped.retain(|edit| {
            edit.kind == EditKind::Edit && edit.after.is_some() && folder.path.contains(&edit.path)
        });
        let paths = || wiped.iter().map(|edit| &edit.path);
        let present = &checkout.dirty(paths())? | &checkout.ignored(paths())?;
        wiped.retain(|edit| !present.contains(&edit.path));

        let edits = wiped.into_iter().chain(journal::last_save(&self.room.store, folder)?);
        let lost: BTreeMap<RepoPath, Option<FileVersion>> =
            edits.map(|edit| (edit.path, edit.after)).collect();
        if lost.is_empty() {
            return Err(Error::new(format!("the journal has nothing for `{}`", folder.path))
                .detail("it keeps what sessions edited, and what their commands destroyed")
                .hint("for a committed version, use `git restore`"));
        }
        let load =
            |(path, version)| Ok((checkout.at(path), Snapshot::load(&self.room.store, version)?));
        lost.into_iter().map(load).collect()
    }
}
