//! A task's work as whole texts before and after, which is how editors want a diff.

use super::Runs;
use crate::board::task::Task;
use crate::error::Result;
use crate::git::{CommitId, History, RepoPath};
use crate::{secrets, worktree};

const MAX_FILES: usize = 50;
const MAX_TEXT_BYTES: usize = 256 << 10;

pub struct ChangedText {
    pub path: RepoPath,
    /// `None` for a file that is new.
    pub before: Option<String>,
    /// `None` for a file that is gone.
    pub after: Option<String>,
}

impl<S> Runs<'_, S> {
    /// What a task has landed, or else what its worktree has. Binary and large files are left out,
    /// and secrets are redacted.
    pub fn changed_texts(&self, task: &Task) -> Result<Vec<ChangedText>> {
        if let Some(commit) = &task.delivery.commit {
            return self.texts_of_commit(commit);
        }
        let name = task.delivery.worktree.as_ref();
        let worktree = name.map(|it| worktree::named(&self.room.store, it)).transpose()?.flatten();
        let Some((checkout, worktree)) =
            worktree.and_then(|it| Some((it.checkout(&self.room.repo)?, it)))
        else {
            return Ok(Vec::new());
        };
        let target = self.room.require_tip(&worktree.target)?;
        let tip = self.room.require_tip(&worktree.branch)?;
        let fork = checkout.history().fork_point(&target, &tip)?.unwrap_or(target);
        let now = self.baseline(&checkout)?;
        texts(&now.objects, &fork, &now.commit)
    }

    pub fn texts_of_commit(&self, commit: &CommitId) -> Result<Vec<ChangedText>> {
        let here = self.room.repo.here();
        let parent = here.find_commit(&format!("{}^", commit.0))?;
        parent.map_or(Ok(Vec::new()), |parent| texts(&here.history(), &parent, commit))
    }
}

fn texts(history: &History, from: &CommitId, to: &CommitId) -> Result<Vec<ChangedText>> {
    let (trees, mut changed) = ([history.tree_of(from)?, history.tree_of(to)?], Vec::new());
    for difference in
        history.differences(from, to)?.into_iter().filter(|it| !it.is_submodule).take(MAX_FILES)
    {
        let [before, after] =
            trees.each_ref().map(|tree| history.text_at(tree, difference.path.as_str()));
        let texts = [before?, after?];
        if texts.iter().flatten().all(|text| text.len() <= MAX_TEXT_BYTES && !text.contains('\0')) {
            let [before, after] =
                texts.map(|text| text.map(|it| secrets::redact(&it, &secrets::scan(&it))));
            changed.push(ChangedText { path: difference.path, before, after });
        }
    }
    Ok(changed)
}
