//! The seam between a launch and whatever carries it out.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::exit::BackendExit;
use crate::agents::FileEdit;
use crate::agents::headless::{Approvals, StreamEvent};
use crate::error::{Error, Result};
use crate::git::{Checkout, Repo};
use crate::ids::CallId;
use crate::journal::pending_edits::ToolOutcome;
use crate::settings::{Dollars, Environment, ModelName, WORKER_VARIABLE};
use crate::worktree::ports;
use crate::worktree::provision::dependencies;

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

impl BackendRequest<'_> {
    /// A command that runs in the checkout, as the worker.
    pub(super) fn command(&self, program: &Path) -> Command {
        let (mut command, checkout) = (Command::new(program), self.checkout);
        command.current_dir(&checkout.root).env("PWD", &checkout.root);
        command.envs(self.port.map(|port| (ports::VARIABLE, port.to_string())));
        command.envs(dependencies::activation(checkout, &Environment::read()));
        command.env(WORKER_VARIABLE, self.worker_mark);
        command
    }
}

pub trait BackendListener {
    /// For each sign of life, even one that brings no event.
    fn hear(&mut self, events: Vec<StreamEvent>);

    /// To be asked several times a second, whether or not the agent says anything.
    fn should_stop(&mut self) -> bool;

    /// Does what a hook would before a tool, for an agent that asks instead. Gives any reason to
    /// stop it.
    fn before_tool(&mut self, tool: &ToolUse) -> Option<String>;

    fn after_tool(&mut self, call: &CallId, outcome: ToolOutcome);

    fn report_refusal(&self, reason: &str);

    fn warn(&self, problem: &Error);
}

/// A tool call that an agent asks leave for.
pub struct ToolUse {
    pub call: CallId,
    pub action: ToolAction,
}

pub enum ToolAction {
    Plug,
    Read(Vec<PathBuf>),
    Edit(Vec<FileEdit>),
    Command(String),
    /// It would stop asking.
    ChangeMode,
    Other,
}
