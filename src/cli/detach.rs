//! `huddle detach`: removes an attached worktree.

use std::borrow::Cow;

use serde::Serialize;

use super::terminal::Terminal;
use crate::error::Result;
use crate::git::Branch;
use crate::ids::WorktreeName;

/// Remove an attached worktree, if nothing in it would be lost
#[derive(clap::Args)]
pub struct DetachArgs {
    /// The worktree, as `huddle peers` lists it
    name: String,
}

impl DetachArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let mut room = super::open_room(terminal)?;
        let worktree = room.worktrees().require_worktree(&self.name)?;
        let was_inside = room.repo.here().root == worktree.root;
        if was_inside {
            std::env::set_current_dir(room.repo.leading_checkout().root)?;
            room = super::open_room(terminal)?;
        }
        let detached = super::caller(&room)?.worktrees().detach(&worktree)?;
        let (name, branch) = (&worktree.name, worktree.branch.clone());
        let line = if detached.has_deleted_branch {
            format!("Removed {name}, and its branch {branch}")
        } else {
            format!("Removed {name}, and kept its branch {branch}")
        };
        let json = DetachJson {
            name,
            branch,
            path: worktree.root.to_string_lossy(),
            branch_deleted: detached.has_deleted_branch,
        };
        terminal.report(&json, [line]);
        if was_inside {
            terminal
                .hint(&format!("this folder is gone; go to `{}`", room.repo.here().root.display()));
        }
        Ok(())
    }
}

#[derive(Serialize)]
struct DetachJson<'a> {
    name: &'a WorktreeName,
    branch: Branch,
    path: Cow<'a, str>,
    branch_deleted: bool,
}
