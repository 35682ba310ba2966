//! What Huddle knows of git: where things are, read from its files, and what has changed, asked
//! of the `git` program.

mod branches;
mod changes;
mod command;
mod commit_hooks;
mod contents;
mod delta;
mod head;
mod history;
mod index_copies;
mod last_clean;
mod layout;
mod merging;
mod modules;
mod path;
mod private_checkout;
mod recent_commits;
mod reflog;
mod remotes;
mod replay;
mod saved_work;
mod staging;
mod status;
mod submodules;
mod temp_objects;
mod worktrees;

pub use self::branches::{BranchHome, NamedBranch};
pub use self::changes::{Change, StashEntry};
pub use self::command::{Git, forbid_repository_programs};
pub use self::contents::{ContentForm, FileSource, GitFile};
pub use self::delta::{Delta, FileChange};
pub use self::head::{CommitId, Head};
pub use self::history::{BlobId, Branch, History, Merge, TreeId};
pub use self::layout::{Checkout, CheckoutId, Location, Repo, SCRATCH_NAME};
pub use self::modules::Gitlink;
pub use self::path::{Case, RepoPath};
pub use self::private_checkout::PrivateCheckout;
pub use self::reflog::RefMove;
pub use self::remotes::{HostedRepository, Remote, RemoteBranch};
pub use self::replay::{FastForward, ListedCommit, ReplayConflict};
pub use self::saved_work::{CapturedWork, SAVED_REFS};
pub use self::staging::{IndexFile, TempIndex};
pub use self::status::Dirtiness;
pub use self::submodules::{Nest, Refill};
pub use self::temp_objects::TempObjectStore;
pub use self::worktrees::WorktreeStart;
