//! A run of the crew: its goal, the person's options, and how far it has come.

use serde::{Deserialize, Serialize};

use super::SessionRef;
use crate::agents::headless::Approvals;
pub use crate::events::RunPhase;
use crate::git::Branch;
use crate::ids::{DiscussionId, ItemId, RunId};
use crate::settings::Dollars;

/// One `huddle join` or `huddle race`.
///
/// A join goes through the phases in order, from its council to QA, and is saved at each. If it is
/// stopped, it stays in its phase, and `--resume` goes on from there. A race is over from the
/// start. Only the process that holds the crew's lock changes a run. Its tasks and its launches
/// name it, and it does not list them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    #[serde(rename = "terms")]
    pub options: RunOptions,
    /// The branch that its work starts from, and lands on.
    pub target: Branch,
    pub phase: RunPhase,
    /// Every session that has been launched for it.
    #[serde(rename = "seats")]
    pub workers: Vec<SessionRef>,
    pub council: Option<DiscussionId>,
}

/// What the person has asked for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunOptions {
    /// Word for word.
    pub goal: String,
    pub items: Vec<ItemId>,
    pub pattern: Option<String>,
    /// By id. None stands for all that are ready.
    pub agents: Vec<String>,
    pub approvals: Approvals,
    pub budget: Option<Dollars>,
    /// The test command, in place of the project's own.
    pub verify: Option<String>,
    pub asks_first: bool,
    /// Whether its workers take the tasks of a team's host.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub works_for_host: bool,
}

impl Run {
    pub fn is_over(&self) -> bool {
        self.phase == RunPhase::Over
    }
}
