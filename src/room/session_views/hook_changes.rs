//! Brings what commit hooks have changed in a view, as a formatter does, back into the shared files.

use super::SessionViews;
use super::view::View;
use crate::error::Result;
use crate::git::{CommitId, ContentForm, FileSource, PrivateCheckout, RepoPath};
use crate::journal::{RewriteReason, Snapshot};
use crate::lines;
use crate::room::recovery::Rewrite;
use crate::sessions::Session;

#[derive(Default)]
pub(super) struct HookChanges {
    /// The working files that have been changed.
    pub brought_back: Vec<RepoPath>,
    /// The files of which some change could not come back.
    pub left_out: Vec<RepoPath>,
}

impl SessionViews<'_> {
    /// Where a peer has changed the same lines, or has put its own among them, the file stays as it is.
    pub(super) fn bring_back_hook_changes(
        &self,
        session: &Session,
        view: &View,
        private: &PrivateCheckout<'_>,
        commit: Option<&CommitId>,
    ) -> Result<HookChanges> {
        let (room, checkout) = (self.room, &view.checkout);
        let (own, mut left_out) = (view.paths_in(commit)?, Vec::new());
        // What a hook has done to any other file is neither committed nor this session's work.
        let mut changed = private.changed_since(&view.tree)?;
        changed.retain(|path| own.contains(path));
        let mut before =
            checkout.contents(FileSource::Tree(&view.tree), &changed, ContentForm::CheckedOut)?;
        let parent = view
            .head
            .as_ref()
            .map(|it| checkout.contents(FileSource::Commit(it), &changed, ContentForm::CheckedOut));
        let (parent, mut rewrites) = (parent.transpose()?.unwrap_or_default(), Vec::new());
        for path in changed {
            let renamed = view.share.files.iter().find(|it| it.renamed_from() == Some(&path));
            let file =
                renamed.map_or_else(|| checkout.at(path.clone()), |it| it.change.file.clone());
            let (from, after) =
                (room.snapshot(&file)?, room.snapshot(&private.checkout.at(path.clone()))?);
            let before = from.with_content(before.remove(&path));
            let is_as_committed =
                parent.get(&path).map(Vec::as_slice) == after.version.map(|_| after.bytes());
            let to = match [&before, &from, &after].map(Snapshot::lines) {
                // A hook that has stashed or reset the work has not reformatted it.
                _ if is_as_committed || after.version.is_none() && commit.is_none() => continue,
                _ if before.version == from.version => after.with_permissions_of(&from),
                [Some(base), Some(ours), Some(theirs)]
                    if [&before, &from, &after].iter().all(|it| it.version.is_some()) =>
                {
                    let merged = lines::merge(base, ours, theirs);
                    left_out.extend(merged.is_err().then_some(path));
                    from.with_content(Some(merged.unwrap_or_else(|in_part| in_part)))
                }
                _ => continue,
            };
            if to.version != from.version && from.is_whole() && to.is_whole() {
                rewrites.push(Rewrite { file, from, to, undoes: Vec::new() });
            }
        }
        room.act_as(session.id)?
            .recovery()
            .rewrite(&rewrites, RewriteReason::CommitHooks(view.head.as_ref()))?;
        Ok(HookChanges {
            brought_back: rewrites.into_iter().map(|rewrite| rewrite.file.path).collect(),
            left_out,
        })
    }
}
