//! A run of the crew: its goal, the person's options, and how far it has come.

use serde::{Deserialize, Serialize};

use super::SessionRef;
use crate::agents::AgentModel;
use crate::agents::headless::Approvals;
use crate::evals::CaseName;
pub use crate::events::RunPhase;
use crate::git::{Branch, CommitId};
use crate::ids::{ChatId, DiscussionId, ItemId, LaunchId, RunId};
use crate::settings::Dollars;

/// One `huddle join`, `race`, `run` or `eval`, one round of `evolve`, or one question.
///
/// A join goes through the phases in order, from its council to QA, and is saved at each. If it is
/// stopped, it stays in its phase, and `--resume` goes on from there. A race is over from the
/// start, and the others build until they are over. Only the process that has started or resumed a
/// run changes it. Its tasks and its launches name it, and it does not list them.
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
    /// Where it was asked for, unless that was a command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chat: Option<ChatId>,
}

/// What it is for, and so which command can resume it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunKind {
    #[default]
    Crew,
    Race,
    /// `huddle run`.
    Solo(SoloOptions),
    Eval {
        cases: Vec<CaseName>,
        /// Where a case with no `base` starts, however the branch moves meanwhile.
        head: CommitId,
    },
    /// One round of `huddle evolve`. It has no QA, since the scorer judges it.
    Round {
        scorer: String,
        /// Whether it was kept, and why.
        fate: Option<String>,
    },
    /// The goal is a question, which one agent answers by reading.
    Question {
        answer: Option<String>,
    },
}

impl RunKind {
    /// Whether its work goes by tasks on the board.
    pub fn has_tasks(&self) -> bool {
        matches!(self, Self::Crew | Self::Round { .. })
    }

    pub fn scorer(&self) -> Option<&str> {
        match self {
            Self::Round { scorer, .. } => Some(scorer),
            _ => None,
        }
    }

    pub fn is_question(&self) -> bool {
        matches!(self, Self::Question { .. })
    }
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

    /// A run that a command has started makes a chat of its own name.
    pub fn chat(&self) -> ChatId {
        self.options.chat.clone().unwrap_or_else(|| ChatId(self.id.to_string()))
    }

    pub fn is_of(&self, chat: &ChatId) -> bool {
        self.chat() == *chat || self.id.to_string() == chat.0
    }
}
