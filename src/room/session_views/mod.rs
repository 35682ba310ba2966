//! A session's view is `HEAD` plus that session's lines, and nobody else's. This commits and tests it.

mod checkout;
mod commit;
mod hook_changes;
mod index;
mod test;
mod view;

pub use self::commit::CommitRequest;
pub use self::test::{TestOutcome, TestProgress, TestRequest};
use super::{ActiveSession, Room};

/// Commits and tests views, on one caller's word.
pub struct SessionViews<'a> {
    pub(super) room: &'a Room,
    pub(super) session: &'a ActiveSession<'a>,
}
