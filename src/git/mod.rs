//! What Huddle knows of git: where things are, read from its files, and what has changed, asked
//! of the `git` program.

mod changes;
mod command;
mod head;
mod layout;
mod path;
mod status;

pub use self::changes::{Change, StashEntry};
pub use self::command::Git;
pub use self::head::{CommitId, Head};
pub use self::layout::{Checkout, CheckoutId, Location, Repo};
pub use self::path::{Case, RepoPath};
pub use self::status::Form;
