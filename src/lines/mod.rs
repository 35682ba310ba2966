//! Whose each line of a file is. It reads neither git nor the database.
//!
//! A [`Weave`] starts as a committed file, and is handed each later content with its author. It can
//! then give the file as it would be with only some authors' work, which is their *view*.

mod align;
mod change;
mod layout;
mod merge;
mod proposal;
mod ranges;
mod rebase;
mod split;
mod stored;
#[cfg(test)]
mod tests;
mod weave;

pub use self::change::{TouchedLine, Writer};
pub use self::merge::{changed_by_both, merge};
pub use self::proposal::{PatchHunk, PatchLine, Proposal, Replacement};
pub use self::ranges::LineRanges;
pub use self::split::{is_text, is_within, same_lines};
pub use self::stored::StoredWeave;
pub use self::weave::Weave;
