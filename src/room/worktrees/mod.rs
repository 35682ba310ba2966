//! Worktrees: finding, attaching, landing and detaching.

mod attach;
mod attached;
mod borrowing;
mod branch_choice;
mod detach;
mod land;
mod land_checks;
mod land_doubts;
mod land_finish;
mod land_merge;
mod land_order;
mod land_queue;
mod land_received;
mod land_reject;
mod land_request;
mod land_sent;
mod land_submodules;
mod land_sync;
mod land_test;
mod lookup;
mod provision;
mod pull_request;
mod push_doubts;
mod rescue;
mod status;
mod wire;

use std::time::Duration;

pub use self::attach::require_attachable;
pub use self::attached::{Attached, Provisioned};
pub use self::borrowing::Borrowable;
pub use self::branch_choice::AttachOptions;
pub use self::land_request::{LandProgress, LandRequest, Landed, Verify};
pub use self::land_sent::SentBranch;
pub use self::pull_request::PullRequest;
pub use self::rescue::SavedWork;
pub use self::status::BranchState;
use super::Room;
use crate::error::Result;
use crate::sys::lock::Lock;

const LOCK: &str = "worktrees";
/// A checkout of a large repository can take this long.
const LOCK_TIMEOUT: Duration = Duration::from_mins(5);

/// The room's worktrees.
pub struct Worktrees<'a, S = ()> {
    pub(super) room: &'a Room,
    pub(super) session: S,
}

impl<S> Worktrees<'_, S> {
    pub(super) fn lock(&self) -> Result<Lock> {
        Lock::acquire(&self.room.repo.room_dir(), LOCK, LOCK_TIMEOUT)
    }
}
