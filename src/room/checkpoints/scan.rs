//! The first half of a checkpoint: which files may have changed since the last. It writes nothing.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::Metadata;

use super::Checkpoints;
use crate::error::{Error, Result};
use crate::git::{Checkout, Dirtiness, Location, RepoPath};
use crate::ids::SessionId;
use crate::journal::checkpoints::{self, Checkpoint, KnownContent, SeenFile};
use crate::journal::commands::{self, RunningCommand};
use crate::journal::worth::{Floods, Worth};
use crate::journal::{self, Edit, EditSource, FileStat, FileVersion};
use crate::sys::files;
use crate::sys::time::Timestamp;

/// How a checkout differs from its last checkpoint.
pub(in crate::room) struct Scan {
    pub checkout: Checkout,
    /// The dirty files that are too large for the journal.
    pub too_large: Vec<Location>,
    pub(super) previous: Option<Checkpoint>,
    pub(super) reached: Checkpoint,
    /// The commands that were running at any time during the scan.
    pub(super) running: Vec<RunningCommand>,
    /// The most worth saving first.
    pub(super) changed: Vec<ChangedFile>,
}

/// A file that may have changed. Only reading it tells.
pub(super) struct ChangedFile {
    pub file: Location,
    /// From before its content is read, or a change in between would be missed.
    pub stat: FileStat,
    /// `None` if it is not there.
    pub size: Option<u64>,
    /// When the system says that it last changed.
    pub changed_at: Option<Timestamp>,
    /// `None` if it is clean now.
    pub dirtiness: Option<Dirtiness>,
    pub seen: Option<SeenFile>,
    pub worth: Worth,
}

type MetadataByPath = HashMap<RepoPath, Option<Metadata>>;

impl Checkpoints<'_> {
    pub(in crate::room) fn scan(&self, checkout: &Checkout) -> Result<Scan> {
        let (db, id) = (&self.room.store, &checkout.id);
        let (previous, mut running) = (checkpoints::last(db, id)?, commands::running_in(db, id)?);
        let mut reached = self.position(checkout)?;
        // Git takes the longest, so all that does not need its answer is done meanwhile.
        let (mut dirty, seen, mut metadata) = std::thread::scope(|scope| {
            let status = scope.spawn(|| checkout.dirty_files(&RepoPath::default()));
            reached.hidden = match &previous {
                Some(previous) if previous.index == reached.index => previous.hidden.clone(),
                _ => checkout.hidden_files()?,
            };
            let seen = checkpoints::seen_files(db, id)?;
            let metadata: MetadataByPath =
                seen.keys().map(|it| (it.clone(), stat(checkout, it))).collect();
            let dirty = status.join().map_err(|_| Error::new("reading git's status crashed"))??;
            Ok::<_, Error>((dirty, seen, metadata))
        })?;
        self.add_inner_repositories(checkout, &mut dirty, &mut metadata);
        dirty.extend(reached.hidden.iter().map(|path| (path.clone(), Dirtiness::Hidden)));

        // An edit tool's work that a command has since wiped out is in neither list.
        let since = previous.as_ref().map_or(reached.last_edit, |previous| previous.last_edit);
        for path in reached.hidden.iter().cloned().chain(journal::edited_by_tools(db, id, since)?) {
            metadata.entry(path).or_insert_with_key(|path| stat(checkout, path));
        }
        forget_what_is_below_links(&mut metadata);
        merge_commands(&mut running, commands::running_in(db, id)?);

        let limit = self.room.settings.limits.journal_file.value() as u64;
        let is_too_large = |path: &&RepoPath| size(metadata[*path].as_ref()) > Some(limit);
        Ok(Scan {
            too_large: dirty
                .keys()
                .filter(is_too_large)
                .map(|it| checkout.at(it.clone()))
                .collect(),
            changed: changed_files(checkout, &dirty, &seen, metadata),
            checkout: checkout.clone(),
            previous,
            reached,
            running,
        })
    }

    /// For a checkpoint that is not finished, and so still answers for the earlier scan's commands.
    pub(super) fn scan_again(&self, earlier: Scan) -> Result<Scan> {
        let mut scan = self.scan(&earlier.checkout)?;
        merge_commands(&mut scan.running, earlier.running);
        Ok(scan)
    }

    fn position(&self, checkout: &Checkout) -> Result<Checkpoint> {
        let repo = &self.room.repo;
        let index = repo.git_dir(&checkout.id).join("index").metadata().ok();
        Ok(Checkpoint {
            head: repo.head(&checkout.id).commit,
            last_edit: journal::last_id(&self.room.store)?,
            stash_entries: repo.stash_entries(),
            index: FileStat::with_change_time(index.as_ref()),
            hidden: Vec::new(),
        })
    }

    /// Git lists a submodule or a nested repository as one entry, which gives way to its own dirty
    /// files. A worktree that lies inside has a timeline of its own.
    fn add_inner_repositories(
        &self,
        checkout: &Checkout,
        dirty: &mut BTreeMap<RepoPath, Dirtiness>,
        metadata: &mut MetadataByPath,
    ) {
        let mut unvisited: Vec<RepoPath> =
            dirty.keys().filter(|path| !metadata.contains_key(*path)).cloned().collect();
        while let Some(path) = unvisited.pop() {
            let (found, place) = (stat(checkout, &path), checkout.at(path.clone()).absolute());
            if !(found.as_ref().is_some_and(Metadata::is_dir) && place.join(".git").exists()) {
                metadata.entry(path).or_insert(found);
                continue;
            }
            dirty.remove(&path);
            if self.room.repo.own_checkout_at(&place).is_none() {
                // One that git cannot read must not keep the rest from being saved.
                let inner = checkout.dirty_files(&path).unwrap_or_default();
                unvisited.extend(inner.keys().filter(|inner| **inner != path).cloned());
                dirty.extend(inner);
            }
        }
    }
}

fn changed_files(
    checkout: &Checkout,
    dirty: &BTreeMap<RepoPath, Dirtiness>,
    seen: &HashMap<RepoPath, SeenFile>,
    metadata: MetadataByPath,
) -> Vec<ChangedFile> {
    let untracked = dirty.iter().filter(|(_, dirtiness)| **dirtiness == Dirtiness::Untracked);
    let floods = std::cell::LazyCell::new(|| {
        Floods::among(&untracked.map(|(path, _)| path).collect::<Vec<_>>())
    });
    let mut changed = Vec::new();
    for (path, found) in metadata {
        let (dirtiness, seen) = (dirty.get(&path).copied(), seen.get(&path).copied());
        let (stat, size) = (FileStat::with_change_time(found.as_ref()), size(found.as_ref()));
        if dirtiness.is_none() || seen.and_then(|seen| seen.version_at(stat)).is_none() {
            let worth = match (dirtiness, size) {
                (Some(Dirtiness::Untracked), size) => {
                    floods.worth_of_untracked(&path, size.unwrap_or(0))
                }
                (None, None) => Worth::SmallUntracked,
                _ => Worth::Tracked,
            };
            changed.push(ChangedFile {
                file: checkout.at(path),
                stat,
                size,
                changed_at: found.as_ref().and_then(files::change_time).map(Timestamp::from_epoch),
                dirtiness,
                seen,
                worth,
            });
        }
    }
    let depth = |it: &ChangedFile| it.file.path.as_str().matches('/').count();
    changed.sort_by_cached_key(|it| (it.worth, depth(it), it.file.path.clone()));
    changed
}

/// A file in a folder that has become a link is gone, though a stat follows the link to it.
fn forget_what_is_below_links(metadata: &mut MetadataByPath) {
    let links =
        metadata.iter().filter(|(_, found)| found.as_ref().is_some_and(Metadata::is_symlink));
    let links: HashSet<RepoPath> = links.map(|(path, _)| path.clone()).collect();
    for (path, found) in metadata.iter_mut().filter(|_| !links.is_empty()) {
        found.take_if(|_| path.folders_above().any(|folder| links.contains(&folder)));
    }
}

fn stat(checkout: &Checkout, path: &RepoPath) -> Option<Metadata> {
    checkout.absolute(path).symlink_metadata().ok()
}

fn size(found: Option<&Metadata>) -> Option<u64> {
    found.filter(|found| !found.is_dir()).map(Metadata::len)
}

fn merge_commands(running: &mut Vec<RunningCommand>, mut more: Vec<RunningCommand>) {
    more.retain(|command| !running.iter().any(|known| known.is(command)));
    running.extend(more);
}

impl Scan {
    pub(super) fn has_head_moved(&self) -> bool {
        self.previous.as_ref().is_some_and(|previous| previous.head != self.reached.head)
    }

    /// Whether an edit tool, an undo or a restore has made this change since the last checkpoint.
    pub(super) fn is_tools_since_previous(&self, edit: &Edit) -> bool {
        let is_since = self.previous.as_ref().is_none_or(|previous| edit.id > previous.last_edit);
        is_since && edit.source == EditSource::Tool && edit.kind.is_change()
    }

    /// What a file last held, before the change that this scan has found. `newest` is the journal's
    /// last row on it.
    pub(super) fn known_content(
        &self,
        changed: &ChangedFile,
        newest: Option<&Edit>,
    ) -> KnownContent {
        match (newest.filter(|edit| self.is_tools_since_previous(edit)), changed.seen) {
            (Some(edit), _) => KnownContent::Journalled(edit.after),
            // The person's content was never read, so no undo may take the file for a session's.
            (None, Some(SeenFile { stat, unread_by: Some(SessionId::PERSON), .. }))
                if stat != changed.stat =>
            {
                KnownContent::Journalled(Some(FileVersion::unread(stat)))
            }
            (None, seen) => seen.map_or(KnownContent::Committed, |seen| seen.content),
        }
    }

    /// Whether it takes the committed content to tell what a command's change to a file amounts to.
    pub(super) fn needs_committed(&self, changed: &ChangedFile) -> bool {
        let was_dirty = changed.seen.is_some_and(|seen| seen.content != KnownContent::Committed);
        match changed.dirtiness {
            Some(Dirtiness::Untracked) => self.has_head_moved(),
            Some(_) => !was_dirty,
            None => true,
        }
    }
}
