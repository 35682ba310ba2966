//! Runs the goals one after the other, on a thread of their own.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use super::observer::PromptObserver;
use super::state::{PromptState, QueuedGoal};
use crate::cli::crew::{unfinished, warn_of_unknown_cost};
use crate::cli::terminal::Terminal;
use crate::crew::JoinOutcome;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::sys::cancel::CancelToken;
use crate::{narration, text};

pub(super) fn add(state: &Arc<PromptState>, goal: String) -> Result<()> {
    let repo = Repo::discover(&crate::cli::cwd()?)?;
    let mut work = state.lock();
    let chat = work.chat.for_goal();
    work.queued.push_back(QueuedGoal { repo, chat, goal: Some(goal) });
    if work.is_running() {
        state.above.tell([format!("Queued, as number {}", work.queued.len())]);
    }
    drop(work);
    start(state);
    Ok(())
}

/// Goes on with the last unfinished run, if there is one, and then with the goals that were held.
pub(super) fn resume(state: &Arc<PromptState>) -> Result<()> {
    let room = crate::cli::open_room(&state.above)?;
    let mut work = state.lock();
    let can_resume = !work.is_running() && work.chat.can_resume(&room);
    if !can_resume && work.held.is_empty() {
        let problem = if work.is_running() {
            "a run is under way already"
        } else {
            "there is no run to resume"
        };
        return Err(Error::new(problem).hint("type a goal to start another"));
    }
    let first =
        can_resume.then(|| QueuedGoal { repo: room.repo, chat: work.chat.for_goal(), goal: None });
    let held = std::mem::take(&mut work.held);
    work.queued.extend(first.into_iter().chain(held));
    drop(work);
    start(state);
    Ok(())
}

pub(super) fn list(state: &PromptState, clears: bool, terminal: &Terminal) {
    let mut work = state.lock();
    let goals =
        work.queued.iter().chain(&work.held).filter_map(|it| text::headline(it.goal.as_ref()?, 70));
    let label = if clears { "Dropped" } else { "Queued" };
    let mut lines: Vec<_> =
        goals.map(|goal| format!("{label} {}", text::in_quotes(&goal))).collect();
    lines.extend(lines.is_empty().then(|| "No goal is queued".to_owned()));
    if clears {
        work.queued.clear();
        work.held.clear();
    }
    terminal.tell(lines);
}

fn start(state: &Arc<PromptState>) {
    let mut work = state.lock();
    if work.run.is_none() {
        work.run = Some(CancelToken::default());
        let state = Arc::clone(state);
        std::thread::spawn(move || work_through(&state));
    }
}

fn work_through(state: &PromptState) {
    while let Some((goal, cancel)) = take_next(state) {
        // After a panic too, the prompt has to be able to go on and to leave.
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| pursue(state, &goal, &cancel)));
        let Err(error) =
            outcome.unwrap_or_else(|_| Err(Error::new("Huddle has crashed in this run")))
        else {
            continue;
        };
        state.above.error(&error);
        let mut work = state.lock();
        // The next goal may build on this one. One that was typed after a Ctrl-C does not.
        if !cancel.is_cancelled() {
            work.hold_queue();
        }
        if !work.held.is_empty() {
            let goals = text::count(work.held.len(), "queued goal");
            state.above.hint(&format!("{goals} will wait for `resume`; `queue clear` drops that"));
        }
    }
}

fn take_next(state: &PromptState) -> Option<(QueuedGoal, CancelToken)> {
    state.change(|work| {
        let next = work.queued.pop_front();
        work.run = next.as_ref().map(|_| CancelToken::default());
        work.activities.clear();
        next.zip(work.run.clone())
    })
}

fn pursue(
    state: &PromptState,
    QueuedGoal { repo, chat, goal }: &QueuedGoal,
    cancel: &CancelToken,
) -> Result<()> {
    let (observer, terminal) = (PromptObserver::new(state, repo), &state.above);
    let room = observer.open_room()?;
    terminal.warn(&room.settings.problems);
    let report = chat.pursue(&room, goal.clone(), &observer, cancel).inspect_err(|_| {
        // No run has taken them, so they go with the next try.
        let mut work = state.lock();
        if crate::cli::cwd()
            .and_then(|it| Repo::discover(&it))
            .is_ok_and(|it| it.key() == repo.key())
        {
            work.chat.items.extend(&chat.items);
        }
    })?;
    terminal.show(narration::result(&report));
    warn_of_unknown_cost(&room, &report.run, &report.cost, terminal);
    match report.outcome {
        JoinOutcome::Met => {}
        JoinOutcome::Planned => terminal.hint("change it with `board`; `resume` builds it"),
        JoinOutcome::Unmet(cause) => {
            return Err(unfinished("the goal is not met", cause, "`resume` goes on"));
        }
    }
    Ok(())
}
