//! Which files a command will change, and saving those that it would destroy.

use std::collections::BTreeSet;
use std::path::Path;

use super::Guard;
use super::git::GitImpact;
use crate::error::Result;
use crate::git::{ContentForm, Location, RepoPath};
use crate::journal;
use crate::room::Room;
use crate::shell::{FolderChange, Script};
use crate::sys::files;

/// Files are saved this many to a transaction, so that others get a turn, and so that a run that
/// is cut short keeps what it has saved.
const SAVED_AT_ONCE: usize = 50;

/// What a command is seen to do to files, apart from what it has git do.
pub(super) struct FileImpact {
    pub changed: BTreeSet<Location>,
    /// The dirty ones that it removes.
    removed: BTreeSet<Location>,
}

impl FileImpact {
    pub fn of(script: &Script, room: &Room) -> Result<Self> {
        let changed = room.locate(&script.touches, Path::new("")).into_iter().collect();
        let mut file_impact = Self { changed, removed: BTreeSet::new() };
        let locate = |path: &Path| room.repo.locate(&files::resolve_entry(path));
        let named: Vec<Location> = script.removed.iter().filter_map(|file| locate(file)).collect();
        for checkout in named.iter().map(|file| &file.checkout).collect::<BTreeSet<_>>() {
            let in_it = named.iter().filter(|file| file.checkout == *checkout);
            let dirty = checkout.dirty(in_it.map(|file| &file.path))?;
            file_impact.removed.extend(dirty.into_iter().map(|path| checkout.at(path)));
        }
        for tree in &script.trees {
            file_impact.add_tree(tree, room)?;
        }
        Ok(file_impact)
    }

    fn add_tree(&mut self, tree: &FolderChange, room: &Room) -> Result<()> {
        let Some(folder) = room.repo.locate(&files::resolve(&tree.folder)) else { return Ok(()) };
        let dirty = folder.changes(&[".".to_owned()])?.into_iter().map(|change| change.file);
        let dirty: Vec<Location> = dirty.collect();
        let listed = folder.list(&["--cached", "--others", "--exclude-standard"])?;
        // In a very large folder only the dirty files are followed. Git has the others.
        let is_large = listed.len() > room.settings.limits.paths_per_call.value();
        let inside = if is_large {
            dirty.clone()
        } else {
            listed.into_iter().map(|(file, _)| file).collect()
        };

        match &tree.copied_to {
            Some(copy) => {
                let below = inside.iter().filter_map(|file| file.path.below(&folder.path));
                let copies = below.map(|rest| files::resolve_entry(&copy.join(rest)));
                self.changed.extend(copies.filter_map(|copy| room.repo.locate(&copy)));
            }
            None if tree.is_removed => self.removed.extend(dirty),
            None => {}
        }
        if tree.is_removed {
            // The folder stands in for files that are not listed, in case it is claimed whole.
            self.changed.extend((is_large || inside.is_empty()).then_some(folder));
            self.changed.extend(inside);
        }
        Ok(())
    }
}

impl Guard<'_> {
    /// Journals all that a command puts at risk. Gives the files that it would destroy and that
    /// are too large for that.
    pub(super) fn back_up(
        &self,
        git_impact: &GitImpact<'_>,
        file_impact: &FileImpact,
    ) -> Result<Vec<RepoPath>> {
        let destroyed = &git_impact.discarded | &file_impact.removed;
        let at_risk: Vec<&Location> = destroyed.union(&git_impact.stashed).collect();
        let (at, mut too_large) = (self.room.now(), Vec::new());
        for batch in at_risk.chunks(SAVED_AT_ONCE) {
            let mut contents = Vec::new();
            for &file in batch {
                let on_disk = self.room.snapshot(file)?;
                if !on_disk.is_whole() && destroyed.contains(file) {
                    too_large.push(file.path.clone());
                }
                if git_impact.partly_staged.contains(file) {
                    contents
                        .push((file, on_disk.with_content(file.staged(ContentForm::CheckedOut)?)));
                }
                contents.push((file, on_disk));
            }
            self.room.store.write(|tx| {
                for (file, content) in &contents {
                    journal::save(tx, self.session.id, at, file, content)?;
                }
                Ok(())
            })?;
        }
        Ok(too_large)
    }
}
