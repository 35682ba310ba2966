//! Keeping the record of launches, and holding them to the budget.

use super::Runs;
use crate::agents::headless::Usage;
use crate::board::run::Run;
use crate::error::{Error, Result};
use crate::ids::{RunId, TaskId};
use crate::room::ActiveSession;
use crate::settings::{Budget, Dollars, LaunchKind};
use crate::usage::budget::{self, Balance};
use crate::usage::{self, Launch, prices};

impl<S> Runs<'_, S> {
    pub fn launches_of(&self, run: RunId) -> Result<Vec<Launch>> {
        usage::of_run(&self.room.store, run)
    }

    /// The latest launch that worked on a task, as opposed to reviewing it.
    pub fn last_build(&self, run: RunId, task: TaskId) -> Result<Option<Launch>> {
        Ok(self.launches_of(run)?.into_iter().rfind(|launch| launch.built(task)))
    }

    /// Of the budget with the least left, if any is set. With no `run`, it is for one yet to begin.
    pub fn balance(&self, run: Option<RunId>, given: Option<Dollars>) -> Result<Option<Balance>> {
        let set = self.room.settings.budget;
        budget::tightest(&self.room.store, Budget { run: given.or(set.run), ..set }, run)
    }

    pub fn balance_of(&self, run: &Run) -> Result<Option<Balance>> {
        self.balance(Some(run.id), run.options.budget)
    }

    /// The refusal, if a budget is used up.
    pub fn exhausted_budget(&self, run: &Run) -> Result<Option<Error>> {
        Ok(self.balance_of(run)?.and_then(|balance| balance.refusal()))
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
}

impl Runs<'_, &ActiveSession<'_>> {
    pub fn begin_launch(
        &self,
        run: RunId,
        task: Option<TaskId>,
        kind: LaunchKind,
    ) -> Result<Launch> {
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
