//! What the hooks and the Plug say to a model, who pays by the token: the outcome first, then who
//! and why, then the next call.

pub mod board;
pub mod briefing;
mod commands;
mod meetings;
pub mod reading;
pub mod room_state;
pub mod stops;
pub mod story;
pub mod waits;

use crate::settings;
use crate::sys::time::Timestamp;

/// Both agents take this much added context whole.
pub const CONTEXT_BYTES: usize = 8_800;

/// How long ago something was: `40s`, `3m`, `2h` or `5d`.
pub fn age(at: Timestamp) -> String {
    at.age_at(settings::clock().now())
}
