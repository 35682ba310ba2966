//! What every run does before anything is launched.

use super::availability::{AvailableAgent, Teamwork, find_available};
use super::events::{Question, RunEvent, RunObserver};
use super::{PLANNING_WORKTREE, no_agent_left, worktree_name};
use crate::agents::AgentModel;
use crate::agents::headless::Approvals;
use crate::board::run::{Run, RunKind, RunOptions};
use crate::error::{Error, Result};
use crate::ids::ItemId;
use crate::room::Room;
use crate::room::board::require_goal;
use crate::room::worktrees::{AttachOptions, Attached};
use crate::settings::Dollars;
use crate::sys::cancel::CancelToken;
use crate::sys::lock::Lock;
use crate::{contract, routing};

/// What the person can choose for any run. What is not given keeps its default, or its value from
/// before a resume.
#[derive(Clone, Default)]
pub struct RunChoices {
    pub agents: Vec<AgentModel>,
    pub approvals: Option<Approvals>,
    pub budget: Option<Dollars>,
    /// The test command, in place of the project's own.
    pub verify: Option<String>,
}

pub struct RunRequest<'a> {
    pub choices: RunChoices,
    /// Takes every question as answered with a yes.
    pub assumes_yes: bool,
    /// Puts what comes with the goal on the screen. It is called only once there are agents to
    /// read that.
    pub share_items: &'a dyn Fn() -> Result<Vec<ItemId>>,
}

/// A run that is in the room, has passed every check, and has launched nothing yet.
pub(super) struct PreparedRun<'a> {
    pub room: &'a Room,
    pub run: Run,
    /// Never empty.
    pub agents: Vec<AvailableAgent>,
    pub observer: &'a dyn RunObserver,
    pub cancel: CancelToken,
    /// From [`lock_room`].
    pub lock: Lock,
}

/// Takes the room's one place for a run.
pub(super) fn lock_room(room: &Room) -> Result<Lock> {
    require_sound_settings(room)?;
    room.runs().lock_crew()
}

pub(super) fn require_sound_settings(room: &Room) -> Result<()> {
    if !room.settings.problems.is_empty() {
        return Err(Error::new(
            "nothing is launched while the settings have a fault, since that may hide a budget",
        )
        .hint("fix what the warning names"));
    }
    routing::require_known_agents(&room.settings)
}

/// The latest run of a kind that is not over. `command` starts one.
pub(super) fn last_unfinished(
    room: &Room,
    is_of_kind: fn(&RunKind) -> bool,
    command: &str,
) -> Result<Run> {
    let is_it = |run: &Run| !run.is_over() && is_of_kind(&run.options.kind);
    room.runs().runs()?.into_iter().rfind(is_it).ok_or_else(|| {
        Error::new("there is no run to resume").hint(format!("start one with `{command}`"))
    })
}

/// For a run that starts from the last commit.
pub(super) fn report_uncommitted(room: &Room, observer: &dyn RunObserver) -> Result<()> {
    let changes = room.repo.here().changes()?;
    let count = changes.iter().filter(|it| it.file.path.as_str() != contract::FILE_NAME).count();
    if count > 0 {
        observer.notify(RunEvent::UncommittedFilesLeftOut { count });
    }
    Ok(())
}

pub(super) fn check_goal(room: &Room, goal: &str) -> Result<()> {
    require_goal(goal)?;
    let advice = "put the long part in a file, and give it with `--with`";
    room.settings.limits.note.check(goal.len(), "the goal", advice)
}

impl RunRequest<'_> {
    /// Replaces the options that the request gives.
    pub(super) fn apply_to(&self, options: &mut RunOptions) {
        let RunChoices { agents, approvals, budget, verify } = &self.choices;
        if !agents.is_empty() {
            options.agents.clone_from(agents);
        }
        options.approvals = approvals.unwrap_or(options.approvals);
        options.asks_first &= !self.assumes_yes;
        options.budget = budget.or(options.budget);
        options.verify = verify.clone().or(options.verify.take());
    }

    /// Finds the agents, and readies what they will need: the shared items and the setup command.
    pub(super) fn ready_agents(
        &self,
        room: &Room,
        options: &mut RunOptions,
        teamwork: Teamwork,
        observer: &dyn RunObserver,
        cancel: &CancelToken,
    ) -> Result<Vec<AvailableAgent>> {
        let agents = find_available(&room.settings, options, teamwork, observer)?;
        options.items.extend((self.share_items)()?);
        // A cloned repository can set this command, so it is never run unseen.
        if let Some(command) = room.worktrees().untrusted_setup()? {
            observer.notify(RunEvent::SetupCommandFound { command });
            if self.assumes_yes || observer.ask(Question::RunSetup, cancel)? {
                room.worktrees().trust_setup(command)?;
            } else if !observer.can_ask() {
                observer.notify(RunEvent::SetupNotOffered);
            }
        }
        Ok(agents)
    }
}

/// Attaches the planning worktree for every agent, which connects those that were not connected.
pub(super) fn attach_planning_worktree(prepared: &PreparedRun<'_>) -> Result<Attached> {
    let PreparedRun { room, run, agents, observer, .. } = prepared;
    let options = AttachOptions {
        name: Some(worktree_name(run, PLANNING_WORKTREE)?),
        branch: None,
        target: Some(run.target.clone()),
        is_scratch: true,
    };
    let mut attached = None;
    for agent in agents.iter().map(|it| it.choice.agent) {
        if attached.insert(room.person()?.worktrees().attach(agent, &options)?).has_connected {
            observer.notify(RunEvent::AgentConnected { agent });
        }
    }
    attached.ok_or_else(no_agent_left)
}
