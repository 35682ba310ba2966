//! What a person reads of a run, in a terminal or in an editor.

mod events;
mod report;

pub use self::events::{Wording, activity, event, question, round};
pub use self::report::{cost, result, signature};
