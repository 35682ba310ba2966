//! Pairing: a free session takes a part of another's task.

use super::planning::add_steps;
use super::{Blocker, Member, Room};
use crate::claims::Target;
use crate::claims::rules::Insistence;
use crate::error::{Error, Result};
use crate::store::Tx;
use crate::team::Scene;
use crate::team::plan::Step;
use crate::team::shelf;
use crate::team::task::{Brief, Offer, State, Task, TaskId};

impl Member<'_> {
    /// Offers to take a part of another's task: by default, its tests.
    pub fn offer_help(&self, id: Option<TaskId>, goal: &str, files: &[String]) -> Result<Task> {
        let id = self.the_one(id, |task| task.state == State::Taken)?;
        let part = self.targets_of(files)?;
        self.with_task(Some(id), |tx, task, scene| {
            if let Some(own) = self.own_tasks(tx)?.first() {
                return Err(Error::new(format!("you are on {}", own.id)).hint("finish that first"));
            }
            let whole = self.targets_of(&task.brief.files)?;
            let is_covered =
                |file: &Target| part.iter().any(|it| it.includes(file, self.room.case));
            if !whole.is_empty() && whole.iter().all(is_covered) {
                return Err(Error::new(format!("that is all of {id}'s files"))
                    .hint("name a separable part"));
            }
            let goal = if goal.is_empty() {
                format!("Write the tests for: {}", task.brief.goal)
            } else {
                goal.to_owned()
            };
            task.offer_help(
                Offer { by: self.mate(), goal, files: files.to_vec(), at: scene.now },
                scene,
            )
        })
    }

    pub fn answer_offer(&self, id: Option<TaskId>, accepts: bool) -> Result<Task> {
        self.with_task(id, |tx, task, scene| {
            task.require_in_hand(&self.mate())?;
            if task.offer.is_none() {
                return Err(Error::new(format!("{} has no open offer", task.id)));
            }
            let accepted = task.answer_offer(accepts, scene);
            accepted.map_or(Ok(()), |offer| self.room.split_off(tx, task, offer, scene))
        })
    }
}

impl Room {
    /// Makes an accepted offer a task of its own, whose files pass from the owner to the helper.
    pub(super) fn split_off(
        &self,
        tx: &Tx<'_>,
        whole: &Task,
        offer: Offer,
        scene: &mut Scene,
    ) -> Result<()> {
        let (helper, told) = (self.member_with(offer.by.id)?, scene.news.len());
        let mut targets = helper.targets_of(&offer.files).unwrap_or_default();
        let blockers = helper.judge(tx, &targets, Insistence::None)?.blockers();
        let is_a_third_partys =
            |it: &Blocker| whole.owner.as_ref().is_none_or(|owner| owner.id != it.holder.id);
        targets.retain(|target| {
            !blockers.iter().any(|it| it.wanted == *target && is_a_third_partys(it))
        });

        let brief = Brief {
            goal: offer.goal,
            files: offer.files,
            items: whole.brief.items.clone(),
            run: whole.brief.run,
            ..Brief::default()
        };
        let mut part =
            add_steps(tx, &offer.by, &[Step { brief, ..Step::default() }], scene)?.remove(0);
        // It is not there for others to take.
        scene.news.truncate(told);
        part.take(&offer.by, self.repo.head(&helper.session.checkout).commit, scene);
        helper.hold(tx, &helper.judge(tx, &targets, Insistence::None)?, &part, &targets)?;
        scene.call_on(
            &offer.by,
            part.id,
            format!("Your part of {} is now {}. Go ahead.", whole.id, part.id),
        );
        if let Some(owner) = &whole.owner {
            scene.tell(
                owner,
                format!("{} has taken its part of {}, as {}.", offer.by, whole.id, part.id),
            );
        }
        for mut later in
            shelf::running::<Task>(tx)?.into_iter().filter(|it| it.brief.after.contains(&whole.id))
        {
            later.brief.after.push(part.id);
            shelf::save(tx, &later)?;
        }
        shelf::save(tx, &part)
    }
}
