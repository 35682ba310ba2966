//! Keeping the record of launches, and holding them to the budget.

use super::Runs;
use crate::agents::headless::Usage;
use crate::board::run::Run;
use crate::error::{Error, Result};
use crate::ids::{RunId, TaskId};
use crate::room::ActiveSession;
use crate::settings::{Budget, TaskKind};
use crate::sys::time::Timestamp;
use crate::usage::{self, Launch, LaunchId, budget, prices};

impl<S> Runs<'_, S> {
    /// Oldest first.
    pub fn launches_since(&self, start: Timestamp) -> Result<Vec<Launch>> {
        usage::since(&self.room.store, start)
    }

    pub fn launches_of(&self, run: RunId) -> Result<Vec<Launch>> {
        usage::of_run(&self.room.store, run)
    }

    /// The latest launch that worked on a task, as opposed to reviewing it.
    pub fn last_build(&self, run: RunId, task: TaskId) -> Result<Option<Launch>> {
        Ok(self.launches_of(run)?.into_iter().rfind(|launch| launch.built(task)))
    }

    pub fn budget_for(&self, run: &Run) -> Budget {
        Budget {
            run: run.options.budget.or(self.room.settings.budget.run),
            ..self.room.settings.budget
        }
    }

    /// The refusal, if a budget is used up.
    pub fn exhausted_budget(&self, run: &Run) -> Result<Option<Error>> {
        budget::exhausted(&self.room.store, self.budget_for(run), run.id)
    }

    pub fn require_budget(&self, run: &Run) -> Result<()> {
        self.exhausted_budget(run)?.map_or(Ok(()), Err)
    }

    /// Saves a launch, with what it has used so far.
    pub fn record_usage(&self, launch: &mut Launch, used: Usage) -> Result<()> {
        self.room.store.write(|tx| {
            // A hook may have named it, where the stream does not.
            launch.model = launch.model.take().or(usage::get(tx, launch.id)?.model);
            let model = launch.model.as_deref();
            let estimate =
                model.and_then(|it| prices::estimate(it, used.tokens, &self.room.settings.prices));
            launch.is_estimate = used.cost.is_none() && estimate.is_some();
            (launch.tokens, launch.cost, launch.seen_at) =
                (used.tokens, used.cost.or(estimate), tx.now);
            usage::save(tx, launch)
        })
    }

    pub fn record_verdict(&self, id: LaunchId, has_passed: bool) -> Result<()> {
        self.room.store.write(|tx| usage::judge(tx, id, has_passed))
    }
}

impl Runs<'_, &ActiveSession<'_>> {
    pub fn begin_launch(&self, run: RunId, task: Option<TaskId>, kind: TaskKind) -> Result<Launch> {
        self.room.store.write(|tx| usage::begin(tx, run, task, self.session, kind))
    }

    /// Takes a hook's word for the model, since not every agent's stream names it.
    pub fn record_model(&self, model: Option<&str>) -> Result<()> {
        let model = model.filter(|_| self.session.is_worker());
        model.map_or(Ok(()), |model| {
            self.room.store.write(|tx| usage::name_model(tx, self.session.id, model))
        })
    }
}
