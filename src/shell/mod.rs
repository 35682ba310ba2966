//! Reads what a shell command will do to files and to git, without running it.
//!
//! The command is parsed, never searched, so text that only mentions `git reset --hard` is just
//! text. What cannot be foreseen, such as a script, is marked as such and not guessed at.

mod arguments;
mod git;
mod kills;
mod launchers;
mod output;
mod powershell;
mod programs;
mod readers;
#[cfg(test)]
#[cfg(unix)]
mod testing;
mod walk;
mod words;
mod writers;

use std::path::{Path, PathBuf};

pub use self::git::{Clean, Effect, GitAction, Harm, Ignored, Selection, StashUse, Threat};
use crate::agents::FileEdit;

/// Enough for the deepest command that is followed.
const STACK_BYTES: usize = 16 << 20;
/// A command with fewer brackets and separators than this, and fewer bytes, fits any stack.
const SHALLOW_NESTING: usize = 20;
const SHALLOW_BYTES: usize = 320;

/// What a command will do, as far as can be seen. All paths are absolute.
#[derive(Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub struct Script {
    pub edits: Vec<FileEdit>,
    /// Those of the touched files that are removed outright, and not moved or rewritten.
    pub removed: Vec<PathBuf>,
    /// Those of the touched files whose content is replaced, and not added to.
    pub overwritten: Vec<PathBuf>,
    pub trees: Vec<FolderChange>,
    /// In the order in which they would run.
    pub git: Vec<GitAction>,
    /// It runs something that may write files that cannot be told in advance.
    pub is_opaque: bool,
    pub may_move_head: bool,
    pub commits: bool,
    pub runs_commit_hooks: bool,
    /// Where it runs a hook manager by itself, which sets unstaged work aside.
    pub hook_runner_folder: Option<PathBuf>,
    pub builds_or_tests: bool,
    pub kills: Vec<Kill>,
    /// The folders in which it has git change files, the index or `HEAD`.
    pub git_folders: Vec<PathBuf>,
}

/// Something done to all the files in a folder.
#[derive(Debug)]
pub struct FolderChange {
    pub folder: PathBuf,
    pub is_removed: bool,
    pub copied_to: Option<PathBuf>,
}

/// What a command would end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kill {
    /// Whatever listens on this port.
    Port(u16),
    /// Every process of some name, whoever started it.
    ByName,
}

impl Script {
    pub fn read(command: &str, cwd: &Path) -> Self {
        // Starting a thread adds a tenth to a hook's time, so only a command that may nest deeply gets one.
        if command.matches(['(', '{', '`', ';', '&', '|', '\n']).count() < SHALLOW_NESTING
            && command.len() < SHALLOW_BYTES
        {
            return walk::read(command, cwd);
        }
        std::thread::scope(|scope| {
            let reader = std::thread::Builder::new().stack_size(STACK_BYTES);
            let read = reader.spawn_scoped(scope, || walk::read(command, cwd)).ok();
            read.and_then(|it| it.join().ok())
                .unwrap_or(Self { is_opaque: true, ..Self::default() })
        })
    }

    pub fn is_harmless(&self) -> bool {
        self.edits.is_empty()
            && self.trees.is_empty()
            && self.git.is_empty()
            && self.kills.is_empty()
            && !self.is_opaque
            && !self.may_move_head
    }

    /// Whether it may wipe out uncommitted files or changes.
    pub fn is_destructive(&self) -> bool {
        !self.removed.is_empty()
            || self.trees.iter().any(|tree| tree.is_removed)
            || self.git.iter().any(|action| action.effect.is_destructive())
    }

    /// Whether it may sweep up or destroy work that is not the session's own.
    pub fn takes_work(&self) -> bool {
        !self.git.is_empty()
            || !self.kills.is_empty()
            || self.is_destructive()
            || self.hook_runner_folder.is_some()
    }

    /// Whether it may change files other than those that it is seen to touch.
    pub fn may_write_unnamed_files(&self) -> bool {
        let writes_files = |action: &GitAction| {
            !matches!(
                action.effect,
                Effect::Unstage { .. } | Effect::Files(Selection { harm: Harm::Stage, .. })
            )
        };
        self.is_opaque || !self.trees.is_empty() || self.git.iter().any(writes_files)
    }

    pub fn pushes_stash(&self) -> bool {
        self.git.iter().any(|action| {
            matches!(action.effect, Effect::Files(Selection { harm: Harm::Stash, .. }))
        })
    }
}

/// One argument as the program gets it, or `None` if only running the command would tell.
type Word = Option<String>;
