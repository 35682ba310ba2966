//! The journal: who changed which file, with its content before and after.
//!
//! Each file has a history of [`Edit`]s. An edit tool's begins as a pending edit in the hook before
//! the tool, and is journalled by the hook after it. All others are found by checkpoints. Nothing
//! says here whether an edit has been committed: [`Ownership`] works that out when it is needed.

pub mod attribution;
mod authorship;
pub mod blobs;
pub mod checkpoints;
pub mod commands;
mod edit;
mod file_lines;
mod file_stat;
pub mod known_edits;
mod merge;
mod ownership;
pub mod pending_edits;
mod queries;
mod record;
pub mod retention;
mod snapshot;
mod weaving;
pub mod worth;

pub use self::authorship::UncommittedWork;
pub use self::blobs::Blob;
pub use self::edit::{Edit, EditId, EditKind, EditSource, Operation, RewriteReason};
pub use self::file_lines::{FileLines, Rename};
pub use self::file_stat::{COARSE_TICK, FileStat};
pub use self::merge::{Committed, UndoConflict, keep_committed, keeps_work, merge, take_back};
pub use self::ownership::{Detail, Ownership};
pub use self::queries::{
    by_live_sessions, by_session, changes, changes_since, checkout_roots, edited_by_tools,
    files_changed_by, history, in_folder, last_id, last_recovery, latest, newest, paths_in,
    was_edited_on,
};
pub use self::record::{complete_plan, drop_plan, hand_over, mark_undone, reassign, record, save};
pub use self::snapshot::{FileVersion, Snapshot};
pub use self::weaving::{is_far_from_others, lines_written_by};
