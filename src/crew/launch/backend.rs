//! The seam between a launch and whatever carries it out.

use std::time::Duration;

use crate::agents::headless::{Approvals, StreamEvent};
use crate::error::Result;
use crate::git::{Checkout, Repo};
use crate::settings::{Dollars, ModelName};
use crate::usage::LaunchOutcome;

/// A way to have an agent work on one prompt.
///
/// Budgets, time limits and the record of launches are the listener's business, so they are the
/// same for every backend.
pub trait Backend: Send + Sync {
    /// Returns once the agent, and all that it has started, has ended. An agent that fails is a
    /// [`BackendExit`]; an error is a fault of Huddle's own, and ends the run.
    fn run(
        &self,
        request: &BackendRequest<'_>,
        listener: &mut dyn BackendListener,
    ) -> Result<BackendExit>;

    /// Whether a resumed launch's [`StreamEvent::Total`] includes the conversation's earlier ones.
    fn counts_whole_conversation(&self) -> bool;
}

pub struct BackendRequest<'a> {
    pub prompt: &'a str,
    /// `None` if the agent may only read.
    pub approvals: Option<Approvals>,
    /// The conversation to go on with.
    pub resumes: Option<&'a str>,
    pub model: Option<&'a ModelName>,
    /// What is left to spend.
    pub budget: Option<Dollars>,
    /// The starts of the commands that the agent may run unasked.
    pub allowed_commands: &'a [String],
    /// The person's own, for this agent.
    pub flags: &'a [String],
    pub repo: &'a Repo,
    pub checkout: &'a Checkout,
    /// For its servers, where it has a worktree.
    pub port: Option<u16>,
    /// What the agent's hooks and Plug must show, to be taken for the worker's session.
    pub worker_mark: &'a str,
}

pub trait BackendListener {
    /// For each sign of life, even one that brings no event.
    fn hear(&mut self, events: Vec<StreamEvent>);

    /// To be asked several times a second, whether or not the agent says anything.
    fn should_stop(&mut self) -> bool;
}

pub struct BackendExit {
    /// `None` if the agent finished.
    pub failure: Option<LaunchFailure>,
    pub took: Duration,
}

/// How a launch ended without finishing.
pub struct LaunchFailure {
    pub outcome: LaunchOutcome,
    pub why: String,
}
