//! Pairing: a free session takes a part of another's task.

use super::Board;
use super::tasks::add_steps;
use crate::board::plan::PlanStep;
use crate::board::task::{Offer, Task, TaskSpec, TaskStatus};
use crate::board::{Scene, store};
use crate::claims::Target;
use crate::claims::rules::Override;
use crate::error::{Error, Result};
use crate::ids::TaskId;
use crate::room::ActiveSession;
use crate::room::claims::Blocker;
use crate::store::Tx;

impl Board<'_, &ActiveSession<'_>> {
    /// Offers to take a part of another's task: by default, its tests.
    pub fn offer_help(&self, id: Option<TaskId>, goal: &str, files: &[String]) -> Result<Task> {
        let id = self.resolve_task_id(id, |task| task.status() == TaskStatus::Taken)?;
        let part = self.targets_of(files)?;
        self.with_task(Some(id), |tx, task, scene| {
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
            let goal = if goal.is_empty() {
                format!("Write the tests for: {}", task.spec.goal)
            } else {
                goal.to_owned()
            };
            task.offer_help(
                Offer { by: self.session.to_ref(), goal, files: files.to_vec(), at: scene.now },
                scene,
            )
        })
    }

    pub fn answer_offer(&self, id: Option<TaskId>, accepts: bool) -> Result<Task> {
        self.with_task(id, |tx, task, scene| {
            task.require_in_hand(&self.session.to_ref())?;
            if task.offer().is_none() {
                return Err(Error::new(format!("{} has no open offer", task.id)));
            }
            let accepted = task.answer_offer(accepts, scene);
            accepted.map_or(Ok(()), |offer| self.split_off(tx, task, offer, scene))
        })
    }
}

impl<S> Board<'_, S> {
    /// Makes an accepted offer a task of its own, whose files pass from the owner to the helper.
    pub(super) fn split_off(
        &self,
        tx: &Tx<'_>,
        whole: &Task,
        offer: Offer,
        scene: &mut Scene,
    ) -> Result<()> {
        let (helper, told) = (self.room.act_as(offer.by.id)?, scene.news.len());
        let mut targets = helper.board().targets_of(&offer.files).unwrap_or_default();
        let blockers = helper.claims().check(tx, &targets, Override::None)?.blockers();
        let is_a_third_partys =
            |it: &Blocker| whole.owner().is_none_or(|owner| owner.id != it.holder.id);
        targets.retain(|target| {
            !blockers.iter().any(|it| it.wanted == *target && is_a_third_partys(it))
        });

        let spec = TaskSpec {
            goal: offer.goal,
            files: offer.files,
            items: whole.spec.items.clone(),
            run: whole.spec.run,
            ..TaskSpec::default()
        };
        let mut part =
            add_steps(tx, &offer.by, &[PlanStep { spec, ..PlanStep::default() }], scene)?.remove(0);
        // It is not there for others to take.
        scene.news.truncate(told);
        part.take(&offer.by, self.room.repo.head(&helper.checkout).commit, scene);
        helper.board().claim_task_files(
            tx,
            &helper.claims().check(tx, &targets, Override::None)?,
            &part,
            &targets,
        )?;
        scene.call_on(
            &offer.by,
            part.id,
            format!("Your part of {} is now {}. Go ahead.", whole.id, part.id),
        );
        if let Some(owner) = whole.owner() {
            scene.tell(
                owner,
                format!("{} has taken its part of {}, as {}.", offer.by, whole.id, part.id),
            );
        }
        for mut later in store::unfinished::<Task>(tx)?
            .into_iter()
            .filter(|it| it.spec.after.contains(&whole.id))
        {
            later.spec.after.push(part.id);
            store::save(tx, &later)?;
        }
        store::save(tx, &part)
    }
}
