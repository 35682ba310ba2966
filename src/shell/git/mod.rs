//! What a git command would do to uncommitted work.

mod invocation;
mod queries;
mod subcommands;

use std::path::PathBuf;

use crate::git::CommitId;

#[derive(Clone, Debug, PartialEq)]
pub struct GitAction {
    /// Where git runs, which is where its pathspecs start.
    pub folder: PathBuf,
    pub effect: Effect,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Files(Selection),
    Clean(Clean),
    /// Harms nothing, but spares what it unstages from a later commit in the same command.
    Unstage {
        pathspecs: Vec<String>,
    },
    /// Something destructive in an unknown folder, which may be in the session's own checkout.
    Unplaced,
    /// Checks out another commit.
    Switch {
        to: Option<String>,
    },
    /// Acts on a stash entry, or the newest, which any worktree may have made.
    UseStash {
        usage: StashUse,
        entry: Option<String>,
    },
    /// Takes commits off the branch: those after this revision, or with none, the last.
    DropCommits {
        after: Option<String>,
    },
    /// Gives up an unfinished merge, rebase or the like.
    Abort,
    DeleteBranch(String),
    /// Removes the worktree that the action's folder is.
    RemoveWorktree,
}

/// Which dirty files a command takes, and what it does with them.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    pub harm: Harm,
    pub reach: Reach,
    /// Empty for the whole checkout, which is also what unknown paths are taken for.
    pub pathspecs: Vec<String>,
    /// The start of a command to suggest instead, `git NARROWED -- FILES`, which does the same to
    /// only some files. Empty if there is none, as for a command that also moves `HEAD`.
    pub narrowed: Vec<String>,
    /// The revision that it writes files from. Untracked files that this has are written over too.
    pub source: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harm {
    Discard,
    Stash,
    Stage,
    Commit,
}

/// The kinds of change that a command takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reach {
    pub staged: bool,
    pub unstaged: bool,
    pub untracked: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Clean {
    pub takes_folders: bool,
    /// With `-ff`, which takes worktrees too.
    pub takes_repositories: bool,
    pub ignored: Ignored,
    pub excludes: Vec<String>,
    pub pathspecs: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ignored {
    Kept,
    AlsoTaken,
    OnlyTaken,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StashUse {
    Apply,
    Pop,
    Drop,
    Clear,
}

impl Reach {
    const STAGED: Self = Self { staged: true, unstaged: false, untracked: false };
    const UNSTAGED: Self = Self { staged: false, unstaged: true, untracked: false };
    const TRACKED: Self = Self { staged: true, unstaged: true, untracked: false };
    const EVERYTHING: Self = Self { staged: true, unstaged: true, untracked: true };
}

impl Harm {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Discard => "discard",
            Self::Stash => "stash",
            Self::Stage => "stage",
            Self::Commit => "commit",
        }
    }
}

impl Effect {
    pub fn is_commit(&self) -> bool {
        matches!(self, Self::Files(Selection { harm: Harm::Commit, .. }))
    }

    pub fn is_destructive(&self) -> bool {
        matches!(
            self,
            Self::Files(Selection { harm: Harm::Discard | Harm::Stash, .. })
                | Self::Clean(_)
                | Self::Unplaced
        )
    }
}

/// What a command would do to another session.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Threat {
    Work(Harm),
    Switch,
    Stash(StashUse),
    /// Running commit hooks that take its unstaged work out of the files for a while.
    CommitHooks,
    /// Deleting the config that guards it.
    Wiring,
    Commit(CommitId),
    /// Giving up its unfinished operation, such as `a merge`.
    Operation(&'static str),
    Worktree,
    Branch(String),
    /// Ending its server on this port.
    Port(u16),
    /// Ending processes by name, which may take its server on this port.
    Programs(u16),
}
