//! What a stretch of work has to show for itself.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::events::{BoardEvent, Event, LandingStage, LoggedEvent};
use crate::ids::{SessionName, TaskId};
use crate::sys::time::Timestamp;
use crate::text;

/// `huddle_done` hands in the session's task and then logs its summary, within this long.
const ONE_CALL: Duration = Duration::from_secs(5);

pub struct Achievement<'a> {
    pub at: Timestamp,
    pub who: &'a SessionName,
    /// What it was asked for, where that is known.
    pub goal: Option<String>,
    pub outcome: String,
    task: Option<TaskId>,
}

/// Finished work and landings, oldest first, less the tasks that have since been sent back.
pub fn of(events: &[LoggedEvent]) -> Vec<Achievement<'_>> {
    let mut all: Vec<Achievement<'_>> = Vec::new();
    let (mut of_session, mut of_task) = (BTreeMap::new(), BTreeMap::new());
    for LoggedEvent { at, who, event } in events {
        let achieved = |goal, outcome: &str, task| Achievement {
            at: *at,
            who,
            goal,
            outcome: text::plain(outcome),
            task,
        };
        match event {
            Event::CheckedIn { task: Some(goal), .. } => {
                of_session.insert(who, text::plain(goal));
            }
            Event::Done { summary } => {
                let goal = of_session.remove(who);
                let last = all.iter_mut().rfind(|it| it.who == who);
                match last.filter(|it| it.task.is_some() && at.since(it.at) < ONE_CALL) {
                    Some(handed_in) => handed_in.outcome = text::plain(summary),
                    None => all.push(achieved(goal, summary, None)),
                }
            }
            Event::Landing { worktree, target, stage: LandingStage::Landed, .. } => {
                all.push(achieved(None, &format!("Landed {worktree} on {target}"), None));
            }
            Event::Landing { worktree, stage: LandingStage::Pushed, .. } => {
                all.push(achieved(None, &format!("Pushed {worktree} for a pull request"), None));
            }
            Event::Board(BoardEvent::TaskTaken { task, goal }) => {
                of_task.insert(*task, format!("{task}: {}", goal.as_str()));
            }
            Event::Board(BoardEvent::TaskSubmitted { task, summary }) => {
                let goal = of_task.get(task).cloned().unwrap_or_else(|| task.to_string());
                all.retain(|it| it.task != Some(*task));
                all.push(achieved(Some(goal), summary.as_str(), Some(*task)));
            }
            Event::Board(
                BoardEvent::TaskSentBack { task, .. }
                | BoardEvent::TaskReopened { task }
                | BoardEvent::TaskDropped { task }
                | BoardEvent::AttemptRejected { task, .. }
                | BoardEvent::AttemptsExhausted { task, .. },
            ) => all.retain(|it| it.task != Some(*task)),
            _ => {}
        }
    }
    all
}
