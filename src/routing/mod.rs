//! Which agent and model suit a task. Huddle has no opinion of any vendor: it goes by tiers and
//! prices, and by what has passed this person's tests.

mod catalogue;
mod estimate;
pub mod leaderboard;
pub mod outcomes;
mod ranking;
pub mod scores;
mod task;

pub use self::catalogue::{Catalogue, CatalogueEntry, require_known_agents};
pub use self::estimate::Confidence;
pub use self::ranking::{Advice, Merit, Router};
pub use self::task::{TaskKind, TaskProfile, TaskSize};
