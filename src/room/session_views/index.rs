//! Makes git's index follow the commit of a view, and keeps whatever else was staged.

use std::collections::{BTreeMap, BTreeSet};

use super::SessionViews;
use super::view::View;
use crate::error::Result;
use crate::git::{CommitId, ContentForm, FileSource, IndexFile, RepoPath};
use crate::ids::SessionId;
use crate::journal::{self, Snapshot};
use crate::{lines, text};

impl SessionViews<'_> {
    pub(super) fn update_index(&self, view: &View, commit: &CommitId) -> Result<()> {
        let (checkout, mut paths) = (&view.checkout, view.paths_in(Some(commit))?);
        let staged = match &view.head {
            Some(parent) => self.still_staged(view, [parent, commit], &mut paths)?,
            None => Vec::new(),
        };
        checkout.reset_index(&paths, &staged).map_err(|error| {
            let (commit, files) = (commit.short(), text::list(&paths, 10));
            error
                .detail(format!(
                    "the commit {commit} is made, but git's index still has the old {files}"
                ))
                .hint("run `git reset -- PATH...` on those files")
        })
    }

    /// What the index should have of the committed `paths`, where that is more than the commit has.
    /// A path that is staged under a new name is taken out of them.
    fn still_staged(
        &self,
        view: &View,
        [parent, commit]: [&CommitId; 2],
        paths: &mut BTreeSet<RepoPath>,
    ) -> Result<Vec<IndexFile>> {
        let checkout = &view.checkout;
        let staged = checkout.staged_since(parent)?;
        let mut names: BTreeMap<&RepoPath, &RepoPath> =
            staged.iter().filter(|it| paths.contains(*it)).map(|it| (it, it)).collect();
        for owned in &view.share.files {
            let new_name = &owned.change.file.path;
            if let Some(old_name) = owned.renamed_from().filter(|it| {
                names.contains_key(it) && staged.contains(new_name) && !paths.contains(new_name)
            }) {
                paths.remove(old_name);
                names.insert(old_name, new_name);
            }
        }
        let read = |source, paths: Vec<&RepoPath>| -> Result<_> {
            let (mut files, limit) =
                (BTreeMap::new(), self.room.settings.limits.journal_file.value());
            checkout.read_files(source, paths, ContentForm::Blob, limit, |path, file| {
                drop(files.insert(path, Snapshot::from_git(file)));
            })?;
            Ok(files)
        };
        let [old, new] = [parent, commit]
            .map(|it| read(FileSource::Commit(it), names.keys().copied().collect()));
        let (old, new, index) =
            (old?, new?, read(FileSource::Index, names.values().copied().collect())?);

        let mut kept = Vec::new();
        for (committed_as, path) in names {
            let (Some(old), Some(index), Some(new)) =
                (old.get(committed_as), index.get(path), new.get(committed_as))
            else {
                continue;
            };
            let file = checkout.at(path.clone());
            let mut edits = view
                .share
                .files
                .iter()
                .filter(|it| it.change.file == file)
                .flat_map(|it| &it.work.edits);
            let is_own_draft = view.share.whole.contains(path)
                && edits.any(|edit| {
                    edit.after.map(|it| it.digest) == index.version.map(|it| it.digest)
                });
            match merge_staged([old, index, new], &self.room.snapshot(&file)?) {
                _ if is_own_draft => {}
                Some(merged) => {
                    let is_executable = merged.version.is_some_and(|it| it.mode.is_executable());
                    kept.push(IndexFile {
                        path: path.clone(),
                        content: merged.bytes().to_vec(),
                        is_executable,
                    });
                }
                // It may be nowhere else.
                None => self.room.write_with_blobs(&[self.room.blob_of(&file, index)?], |tx| {
                    journal::save(tx, SessionId::PERSON, tx.now, &file, index.version)
                })?,
            }
        }
        Ok(kept)
    }
}

/// The staged changes, on top of the new commit. Where they lie right beside its own, that is only
/// right if it stages no line that the working file lacks.
fn merge_staged([old, index, new]: [&Snapshot; 3], working: &Snapshot) -> Option<Snapshot> {
    journal::merge(old, index, new).ok().or_else(|| {
        let merged = lines::merge(old.lines()?, index.lines()?, new.lines()?).ok()?;
        lines::is_within(&merged, working.bytes()).then(|| index.with_content(Some(merged)))
    })
}
