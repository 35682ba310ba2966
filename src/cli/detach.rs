//! `huddle detach`: removes an attached worktree.

use std::borrow::Cow;

use serde::Serialize;

use super::terminal::Terminal;
use crate::error::Result;
use crate::git::Branch;
use crate::ids::WorktreeName;
use crate::room::worktrees::SavedWork;

/// Remove an attached worktree, if nothing in it would be lost
#[derive(clap::Args)]
pub struct DetachArgs {
    /// The worktree, as `huddle peers` lists it
    name: String,
    /// Remove it with its work, which is saved first; prints how to bring that back
    #[arg(short, long)]
    force: bool,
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
        let session = super::caller(&room)?;
        let detached = if self.force {
            session.worktrees().detach_by_force(&worktree)?
        } else {
            session.worktrees().detach(&worktree)?
        };
        let (name, branch) = (&worktree.name, worktree.branch.clone());
        let line = if detached.has_deleted_branch {
            format!("Removed {name}, and its branch {branch}")
        } else if worktree.is_detached {
            format!("Removed {name}")
        } else {
            format!("Removed {name}, and kept its branch {branch}")
        };
        let json = DetachJson {
            name,
            branch,
            path: worktree.root.to_string_lossy(),
            branch_deleted: detached.has_deleted_branch,
            saved: detached.rescue.as_ref().map(|SavedWork { refs, folder, steps }| SavedJson {
                refs,
                folder: folder.as_ref().map(|folder| folder.to_string_lossy()),
                steps,
            }),
        };
        terminal.report(&json, [line].into_iter().chain(detached.rescue.iter().flat_map(describe)));
        if was_inside {
            terminal
                .hint(&format!("this folder is gone; go to `{}`", room.repo.here().root.display()));
        }
        Ok(())
    }
}

fn describe(SavedWork { refs, folder, steps }: &SavedWork) -> Vec<String> {
    let mut lines = vec![format!("Its work is saved under {refs}")];
    lines.extend(folder.iter().map(|it| format!("Its git-ignored files are in {}", it.display())));
    lines.push("To bring it back, run this in the main checkout:".to_owned());
    lines.extend(steps.iter().map(|step| format!("  {step}")));
    lines
}

#[derive(Serialize)]
struct DetachJson<'a> {
    name: &'a WorktreeName,
    branch: Branch,
    path: Cow<'a, str>,
    branch_deleted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    saved: Option<SavedJson<'a>>,
}

#[derive(Serialize)]
struct SavedJson<'a> {
    refs: &'a str,
    folder: Option<Cow<'a, str>>,
    steps: &'a [String],
}
