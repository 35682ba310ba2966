//! Runs the radar, and keeps what it finds.

mod findings;
mod sweep;

use super::Room;

/// The room's radar.
pub struct Radar<'a, S = ()> {
    pub(super) room: &'a Room,
    pub(super) session: S,
}
