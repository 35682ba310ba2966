//! Keeps an attached session out of the checkouts that are not its own.

use super::Guard;
use crate::error::Result;
use crate::git::Location;

/// A file that an attached session has reached for in a checkout that is not its own.
#[derive(Clone)]
pub struct OutOfWorktreeEdit {
    pub file: Location,
    /// The same file in its own.
    pub own: Location,
}

impl Guard<'_> {
    pub(super) fn outside_own_worktree<'f>(
        &self,
        files: impl IntoIterator<Item = &'f Location>,
    ) -> Result<Vec<OutOfWorktreeEdit>> {
        let mut outside_worktree = Vec::new();
        for file in files.into_iter().filter(|file| file.checkout.id != self.session.checkout) {
            let attached = self.room.worktrees().worktree_of(self.session)?;
            let Some(checkout) = attached.and_then(|own| own.checkout(&self.room.repo)) else {
                break;
            };
            let own = checkout.at(file.path.clone());
            let is_linked = crate::sys::files::resolve(&own.absolute()) == file.absolute();
            if !is_linked && self.room.worktrees().is_reserved(&file.checkout)? {
                outside_worktree.push(OutOfWorktreeEdit { file: file.clone(), own });
            }
        }
        Ok(outside_worktree)
    }
}
