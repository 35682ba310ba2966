//! Pairing: a free session takes a part of another's task.

use super::Board;
use super::tasks::add_steps;
use crate::board::moves::Offer;
use crate::board::notice::BoardNotice;
use crate::board::plan::PlanStep;
use crate::board::task::{Task, TaskSpec, TaskStatus};
use crate::board::{BoardContext, Effects, store};
use crate::claims::Target;
use crate::error::{Error, Result};
use crate::ids::TaskId;
use crate::room::claims::Wanted;
use crate::room::{ActiveSession, CleanText};
use crate::store::Tx;
use crate::team::requests::BoardRequest;

impl Board<'_, &ActiveSession<'_>> {
    /// Offers to take a part of another's task: by default, its tests.
    pub fn offer_help(
        &self,
        id: Option<TaskId>,
        goal: &CleanText,
        files: &[String],
    ) -> Result<Task> {
        if self.is_for_host(id)? {
            let (goal, files) = (goal.to_string(), files.to_vec());
            return self.forward_for_task(BoardRequest::Offer { id, goal, files });
        }
        let id = self.resolve_task_id(id, |task| task.status() == TaskStatus::Taken)?;
        let part = self.targets_of(files)?;
        self.with_task(Some(id), |tx, task, context, effects| {
            if let Some(own) = self.own_tasks(tx)?.first() {
                return Err(Error::new(format!("you are on {}", own.id)).hint("finish that first"));
            }
            let whole = self.targets_of(&task.spec.files)?;
            let is_covered =
                |file: &Target| part.iter().any(|it| it.includes(file, self.room.case));
            if !whole.is_empty() && whole.iter().all(is_covered) {
                return Err(Error::new(format!("that is all of {id}'s files"))
                    .hint("name a separable part"));
            }
            let goal = match goal.as_ref() {
                "" => format!("Write the tests for: {}", task.spec.goal),
                given => given.to_owned(),
            };
            let offer =
                Offer { by: self.session.to_ref(), goal, files: files.to_vec(), at: context.now };
            Ok(task.offer_help(offer, context, effects)?)
        })
    }

    pub fn answer_offer(&self, id: Option<TaskId>, accepts: bool) -> Result<Task> {
        if self.is_for_host(id)? {
            return self.forward_for_task(BoardRequest::AnswerOffer { id, accepts });
        }
        self.with_task(id, |tx, task, context, effects| {
            task.require_in_hands_of(&self.session.to_ref())?;
            if task.offer().is_none() {
                return Err(Error::new(format!("{} has no open offer", task.id)));
            }
            if !accepts {
                task.decline_offer(effects);
            } else if let Some(offer) = task.accept_offer() {
                self.split_off(tx, task, offer, context, effects)?;
            }
            Ok(())
        })
    }
}

impl<S> Board<'_, S> {
    /// Makes an accepted offer a task of its own, whose files pass from the owner to the helper.
    pub(super) fn split_off(
        &self,
        tx: &Tx<'_>,
        whole: &Task,
        Offer { by, goal, files, .. }: Offer,
        context: &BoardContext,
        effects: &mut Effects,
    ) -> Result<()> {
        let (helper, owner) = (self.room.act_as(by.id)?, whole.owner());
        let mut targets =
            helper.board().claimable(&helper.board().targets_of(&files).unwrap_or_default());
        // What a third session holds stays with it.
        for blocker in helper.claims().check(tx, Wanted::whole(&targets))?.blockers() {
            if owner.is_none_or(|owner| owner.id != blocker.holder.id) {
                targets.retain(|target| *target != blocker.wanted);
            }
        }

        let (items, run) = (whole.spec.items.clone(), whole.spec.run);
        let spec = TaskSpec { goal, files, items, run, ..TaskSpec::default() };
        let mut part =
            add_steps(tx, &by, &[PlanStep { spec, ..PlanStep::default() }], effects)?.remove(0);
        part.take(&by, self.room.repo.head(&helper.checkout).commit, context, effects);
        let check = helper.claims().check(tx, Wanted::whole(&targets))?;
        helper.board().claim_task_files(tx, &check, &part, &targets)?;
        store::save(tx, &part)?;

        let (whole, part) = (whole.id, part.id);
        effects.notify(&by, BoardNotice::PartGranted { whole, part });
        if let Some(owner) = owner {
            effects.notify(owner, BoardNotice::PartTaken { by, whole, part });
        }
        for mut later in store::unfinished::<Task>(tx)? {
            if later.spec.after.contains(&whole) {
                later.spec.after.push(part);
                store::save(tx, &later)?;
            }
        }
        Ok(())
    }
}
