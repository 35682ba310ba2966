//! Which agent and model a `huddle run` has: at first, after failures, and at a limit.

use super::SoloProgress;

use crate::agents::AgentModel;
use crate::crew::events::{RunEvent, WorkerFate};
use crate::crew::launch::LaunchResult;
use crate::crew::no_agent_left;
use crate::error::Result;
use crate::room::handoff::Successor;
use crate::routing::{Advice, Catalogue};
use crate::settings::LaunchKind;
use crate::usage::Launch;

impl SoloProgress<'_> {
    /// Of the agents that are not away, the best first.
    fn ranking(&self) -> Result<Vec<Advice>> {
        let (runs, catalogue) = (self.room.runs(), Catalogue(&self.room.settings));
        let agents = self.agents.iter().map(|it| it.choice.agent);
        let usable = agents.filter(|agent| !self.away.contains_key(agent.id()));
        let choices: Vec<_> = usable.flat_map(|it| catalogue.of(it)).map(|it| it.choice).collect();
        let mut router = runs.router(runs.balance_of(&self.crew.run)?.as_ref())?;
        router.explores = self.explores;
        Ok(router.rank(self.task, &choices))
    }

    /// The one that was named, or that the run had before, or else the best.
    pub(super) fn first_choice(&self, last: Option<&Launch>) -> Result<AgentModel> {
        let ranking = self.ranking()?;
        self.crew.notify(RunEvent::Routed { task: self.task, ranking: &ranking });
        let had_last = |choice: &&AgentModel| {
            let model = choice.model.as_ref().map(ToString::to_string);
            last.is_some_and(|it| it.agent.as_str() == choice.agent.id() && it.model == model)
        };
        let mut choices = ranking.iter().map(|advice| &advice.entry.choice);
        let named = self.crew.run.options.agents.first();
        named
            .or_else(|| choices.clone().find(had_last))
            .or(choices.next())
            .cloned()
            .ok_or_else(no_agent_left)
    }

    /// Says whether there is a stronger model that the budget allows.
    pub(super) fn escalate(&mut self) -> Result<bool> {
        let tier = Catalogue(&self.room.settings).entry(&self.worker().choice).tier;
        let stronger =
            self.ranking()?.into_iter().find(|it| it.entry.tier > tier && it.fits_budget);
        stronger.map_or(Ok(false), |advice| self.seat(&advice.entry.choice, true).map(|()| true))
    }

    /// At a limit or a sign-out, changes to another agent. With none left, it waits for the first reset.
    pub(super) fn move_on(&mut self, result: &LaunchResult) -> Result<()> {
        let (room, choice) = (self.room, self.worker().choice.clone());
        let fate = match result.resets() {
            Some(at) => WorkerFate::AwayUntil(room.local_time(at)?),
            None => WorkerFate::Dropped,
        };
        let (worker, outcome, why) = (&self.worker().session, result.launch.outcome, &result.words);
        self.crew.notify(RunEvent::LaunchFailed { worker, outcome, why, fate });
        self.away.insert(choice.agent.id(), result.resets());
        if self.away.len() == self.agents.len() {
            let first = self.away.values().flatten().min().ok_or_else(no_agent_left)?;
            self.crew.wait_for_reset(room, *first)?;
        }
        self.away.retain(|_, until| until.is_none_or(|until| room.now() < until));
        if !self.away.contains_key(choice.agent.id()) {
            return Ok(());
        }
        // The work has needed this tier so far.
        let (tier, ranking) = (Catalogue(&room.settings).entry(&choice).tier, self.ranking()?);
        let next =
            ranking.iter().find(|it| it.entry.tier >= tier && it.fits_budget).or(ranking.first());
        self.seat(&next.ok_or_else(no_agent_left)?.entry.choice, false)
    }

    /// Makes `choice` the worker. Another agent needs another session, to which the work is handed over.
    pub(super) fn seat(&mut self, choice: &AgentModel, is_stronger: bool) -> Result<()> {
        let (room, id) = (self.room, choice.agent.id());
        if self.crew.workers.first().is_none_or(|it| it.choice.agent.id() != id) {
            self.crew.dismiss(room)?;
            self.crew.workers.clear();
            let available = self.agents.iter().find(|it| it.choice.agent.id() == id);
            self.crew.add_worker(room, available.ok_or_else(no_agent_left)?)?;
            self.take_over_work()?;
        }
        let choice = choice.for_launch(LaunchKind::Code, &room.settings);
        self.crew.notify(RunEvent::Chosen {
            worker: &self.worker().session,
            choice: &choice,
            is_stronger,
        });
        self.crew.workers[0].choice = choice;
        Ok(())
    }

    /// So that one `undo` takes back all of the run's work.
    fn take_over_work(&self) -> Result<()> {
        let (person, me) = (self.room.person()?, &self.worker().session);
        let changes = self.room.recovery().changes()?;
        for earlier in self.crew.run.workers.iter().filter(|it| *it != me && self.branch.is_none())
        {
            if changes.iter().any(|it| it.owner.id == earlier.id || it.also.contains(&earlier.name))
            {
                let to = Successor::Live(Box::new((*self.room.act_as(me.id)?).clone()));
                person.hand_over(&mut person.plan_handoff(earlier.name.as_str())?, &to)?;
            }
        }
        Ok(())
    }
}
