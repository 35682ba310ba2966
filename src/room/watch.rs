//! Waiting for another process to change the room.
//!
//! There is no daemon to send word, so a waiter asks SQLite whether anyone has committed. That
//! takes microseconds, reads no table and holds up no writer.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use super::Room;
use crate::error::Result;

/// How far others' writes had got when a [`Room`] looked. It means nothing to another `Room`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Revision(i64);

impl Room {
    /// Take this before reading the room, so that a write during the reading is not missed.
    pub fn revision(&self) -> Result<Revision> {
        self.store.data_version().map(Revision)
    }

    /// Returns when another connection has written since `seen`, `limit` has passed, or `pause`
    /// breaks. `pause` does the sleeping between two looks, so the caller sets the pace, and can
    /// sleep on a channel of its own.
    ///
    /// A crash, a commit or a time-out changes things without a write, so `limit` is how late the
    /// caller may learn of those. Waiters wake each other, so one that finds nothing to do must
    /// change no row.
    pub fn wait_for_change(
        &self,
        seen: Revision,
        limit: Duration,
        mut pause: impl FnMut() -> ControlFlow<()>,
    ) -> Result<()> {
        let started = Instant::now();
        while pause().is_continue() && started.elapsed() < limit && self.revision()? == seen {}
        Ok(())
    }
}
