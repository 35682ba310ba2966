//! Turns what is known into the header and the rows of each panel.

mod repositories;
mod room;
mod sessions;

pub use self::repositories::of_repositories;
pub use self::room::of_room;
pub use self::sessions::task_of;
