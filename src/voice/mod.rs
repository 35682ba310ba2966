//! What the hooks and the Plug say to a model, who pays by the token: the outcome first, then who
//! and why, then the next call.

pub mod briefing;
mod commands;
pub mod reading;
pub mod stops;
pub mod teamwork;

/// Both agents take this much added context whole.
pub const CONTEXT_BYTES: usize = 8_800;
