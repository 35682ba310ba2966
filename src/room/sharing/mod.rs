//! What sessions tell each other: notes, the contract, memory and the screen.

mod contract;
mod fetch;
mod memory;
mod news;
mod notes;
mod screen;
mod wake;

pub use self::memory::{MemoryQuery, NewDecision};
pub use self::news::Handover;
pub use self::notes::{NoteDraft, SentNote};
pub use self::screen::{AddedItem, ItemContent};
pub use self::wake::Arrival;
use super::Room;

/// The handle for notes, the contract, memory and the screen. With a session as `S`, it can also
/// act as that session.
pub struct Sharing<'a, S = ()> {
    pub(super) room: &'a Room,
    pub(super) session: S,
}
