//! Says who will work on a goal, and guesses what that will cost.

use super::availability::AvailableAgent;
use super::events::{RunEvent, RunObserver};
use super::planning;
use crate::board::run::Run;
use crate::error::Result;
use crate::room::Room;
use crate::routing::{TaskProfile, TaskSize};
use crate::settings::{Dollars, LaunchKind};

/// Counts the building as one task of the goal's size, and each other launch as a small one.
pub(super) fn report(
    room: &Room,
    run: &Run,
    agents: &[AvailableAgent],
    only_plans: bool,
    observer: &dyn RunObserver,
) -> Result<()> {
    let (router, goal) = (room.runs().router(None)?, TaskProfile::of(&run.options.goal));
    let agents: Vec<_> =
        agents.iter().map(|it| it.choice.for_launch(LaunchKind::Code, &room.settings)).collect();
    let best = |task| router.rank(task, &agents).into_iter().next();
    let step =
        best(TaskProfile { size: TaskSize::Small, ..goal }).map_or(0.0, |it| it.attempt_cost.0);
    let has_council = agents.len() > 1 && planning::is_worth_a_council(&run.options);
    let planning = if has_council { agents.iter().map(|_| 2.0 * step).sum() } else { step };
    let review = if agents.len() > 1 { step } else { 0.0 };
    let qa = if run.options.kind.scorer().is_none() { step } else { 0.0 };
    let rest = best(goal).map_or(0.0, |it| it.expected_cost.0) + review + qa;
    let cost = Dollars(planning + if only_plans { 0.0 } else { rest });
    let budget = room.runs().balance_of(run)?.map(|balance| balance.left());
    observer.notify(RunEvent::Estimated { agents: &agents, cost, budget });
    Ok(())
}
