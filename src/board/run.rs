//! A run of the crew: its goal, the person's options, and how far it has come.

use serde::{Deserialize, Serialize};

use super::SessionRef;
use crate::agents::AgentModel;
use crate::agents::headless::Approvals;
use crate::evals::CaseName;
pub use crate::events::RunPhase;
use crate::git::{Branch, CommitId};
use crate::ids::{DiscussionId, ItemId, LaunchId, RunId};
use crate::settings::Dollars;

/// One `huddle join`, `race`, `run` or `eval`.
///
/// A join goes through the phases in order, from its council to QA, and is saved at each. If it is
/// stopped, it stays in its phase, and `--resume` goes on from there. A race is over from the
/// start, and the others build until they are over. Only the process that holds the crew's lock changes a run. Its tasks and its launches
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
    /// An eval's results so far.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trials: Vec<Trial>,
}

/// What the person has asked for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunOptions {
    /// Word for word.
    pub goal: String,
    pub items: Vec<ItemId>,
    pub pattern: Option<String>,
    /// None stands for all that are ready.
    pub agents: Vec<AgentModel>,
    pub approvals: Approvals,
    pub budget: Option<Dollars>,
    /// The test command, in place of the project's own.
    pub verify: Option<String>,
    pub asks_first: bool,
    /// Whether its workers take the tasks of a team's host.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub works_for_host: bool,
    /// Whether a join holds a council even for a goal that is not large.
    #[serde(default)]
    pub holds_council: bool,
    #[serde(default)]
    pub kind: RunKind,
}

/// Which command can resume it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunKind {
    #[default]
    Crew,
    /// `huddle run`.
    Solo(SoloOptions),
    Eval {
        cases: Vec<CaseName>,
        /// Where a case with no `base` starts, however the branch moves meanwhile.
        head: CommitId,
    },
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct SoloOptions {
    pub heals: bool,
    /// Whether it works on a branch of its own, for a pull request.
    pub has_branch: bool,
}

/// One pair's go at one eval case.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    pub case: CaseName,
    pub choice: AgentModel,
    pub launch: LaunchId,
}

impl Run {
    pub fn is_over(&self) -> bool {
        self.phase == RunPhase::Over
    }
}
