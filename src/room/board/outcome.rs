//! What comes of a discussion: a decision in memory, a contract, and tasks.

use super::tasks::add_and_announce;
use super::{Board, tell_person, withdraw_stale_calls};
use crate::board::discussion::{Discussion, DiscussionOutcome};
use crate::board::task::Task;
use crate::board::{BoardContext, Effects, plan, store};
use crate::contract::Amendment;
use crate::error::{Error, Result};
use crate::events::BoardEvent;
use crate::ids::DiscussionId;
use crate::memory::{self, NewMemory};
use crate::room::{ActiveSession, CleanText};
use crate::store::Tx;
use crate::team::requests::BoardRequest;
use crate::{notices, text};

impl Board<'_, &ActiveSession<'_>> {
    /// Turns an outcome into these tasks, or into one for each decision.
    pub fn make_tasks(&self, id: Option<DiscussionId>, lines: Vec<CleanText>) -> Result<Vec<Task>> {
        let lines: Vec<String> = lines.into_iter().map(String::from).collect();
        if self.is_for_host(id)? {
            return self.forward_for_tasks(BoardRequest::MakeTasks(id, lines));
        }
        let mut made = Vec::new();
        self.with_discussion(id, |tx, discussion, context, effects| {
            let (outcome, state) = (discussion.outcome()?, &discussion.state);
            if !state.tasks.is_empty() {
                let tasks = text::list(&state.tasks, 10);
                return Err(Error::new(format!("{} has become {tasks} already", state.id))
                    .hint("add any others one by one"));
            }
            let choices = [&lines, &outcome.decisions, std::slice::from_ref(&outcome.approach)];
            let lines = choices.into_iter().find(|it| !it.is_empty()).unwrap_or_default();
            // The last turn is the agreement.
            let proposer = state.turns.iter().rev().nth(1).map(|turn| &turn.by);
            let steps = plan::parse(lines, proposer, &state.members)?;
            made = add_and_announce(tx, &self.session.to_ref(), &steps, context, effects)?;
            discussion.state.tasks = made.iter().map(|task| task.id).collect();
            Ok(())
        })?;
        Ok(made)
    }
}

impl<S> Board<'_, S> {
    /// Saves a discussion that was open, and carries out its outcome if it has now concluded.
    pub(super) fn save_discussion(
        &self,
        tx: &Tx<'_>,
        discussion: &mut Discussion,
        context: &BoardContext,
        effects: &mut Effects,
    ) -> Result<()> {
        if let Ok(outcome) = discussion.outcome().cloned() {
            self.carry_out(tx, discussion, outcome, context, effects)?;
        }
        withdraw_stale_calls(tx, discussion.id(), &discussion.awaited(), context)?;
        store::save(tx, discussion)
    }

    /// The outcome goes to memory, and a council's plan to the contract and the board.
    fn carry_out(
        &self,
        tx: &Tx<'_>,
        discussion: &mut Discussion,
        mut outcome: DiscussionOutcome,
        context: &BoardContext,
        effects: &mut Effects,
    ) -> Result<()> {
        let (id, members) = (discussion.id(), &discussion.state.members);
        let author = discussion.planner().unwrap_or(&members[0]).clone();
        let (steps, contract) = (std::mem::take(&mut outcome.steps), outcome.contract.take());
        let decision = &outcome.to_string();
        let why = format!("the outcome of {id}, between {}", text::list(members, 10));
        let new =
            NewMemory { author: author.id, decision, why: Some(&why), paths: &[], replaces: None };
        memory::add(tx, &new, self.room.case)?;

        // Neither failure may undo the conclusion, or the council would reach it for ever.
        let mut failures = Vec::new();
        if let Some(new) = &contract {
            let amendment = Amendment { old: None, new, why: &format!("the plan of {id}") };
            failures.extend(self.room.act_as(author.id)?.sharing().amend_in(tx, &amendment).err());
        }
        if !steps.is_empty() {
            match add_and_announce(tx, &author, &steps, context, effects) {
                Ok(tasks) => discussion.state.tasks = tasks.iter().map(|task| task.id).collect(),
                Err(error) => failures.push(error),
            }
        }
        for Error { message: problem, .. } in failures {
            let note = format!("I {}", notices::board::plan_incomplete(id, &problem));
            tell_person(tx, &author, &note)?;
            effects.log(&author, BoardEvent::PlanIncomplete { discussion: id, problem });
        }
        Ok(())
    }
}
