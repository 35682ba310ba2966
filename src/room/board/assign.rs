//! Working through the board: taking a task with its files, and finishing or returning it.

use super::Board;
use super::review::findings_of;
use crate::board::task::{Task, TaskStatus};
use crate::board::{Scene, store};
use crate::claims::rules::Override;
use crate::claims::{Origin, Target};
use crate::error::{Error, Result};
use crate::ids::TaskId;
use crate::room::ActiveSession;
use crate::room::claims::{Blocker, ClaimCheck, ClaimRequest};
use crate::store::{Db, Tx};
use crate::{findings, sessions, text};

pub enum TakeOutcome {
    Taken(TaskId),
    Held(Vec<Blocker>),
    /// Each open task, with why it cannot be taken.
    NoneReady(Vec<String>),
}

impl Board<'_, &ActiveSession<'_>> {
    /// Takes a task and claims its files, both or neither. With no id, the first that is ready and
    /// clashes with nobody.
    pub fn take(&self, id: Option<TaskId>) -> Result<TakeOutcome> {
        if self.session.is_worker() {
            return Err(Error::new("Huddle hands you your tasks")
                .hint("finish the one in your prompt, and stop"));
        }
        let board = self.refresh_tasks()?;
        let is_being_fixed =
            |task: &&Task| task.rounds > 0 && task.is_in_hands_of(&self.session.to_ref());
        if let Some(own) = board.iter().find(is_being_fixed).filter(|_| id.is_none()) {
            return Err(Error::new(format!("{} was sent back to you", own.id))
                .hint("fix it first; action \"show\" has what failed"));
        }
        // Whatever it edited now would land with that task.
        let is_to_land = |task: &&Task| {
            task.spec.run.is_some()
                && task.is_under_way()
                && task.is_owned_by(&self.session.to_ref())
        };
        if let Some(own) = board.iter().find(is_to_land) {
            return Err(Error::new(format!(
                "your {} has yet to land: it is {}",
                own.id,
                own.standing()
            ))
            .hint("finish it if it is in your hands, or wait with huddle_wait and edit nothing"));
        }
        let wanted = match id {
            Some(id) => vec![store::require::<Task>(&self.room.store, id)?],
            None => board.into_iter().filter(|task| task.status() == TaskStatus::Open).collect(),
        };
        let mut reasons = Vec::new();
        for task in &wanted {
            match (self.try_to_take(task, id.is_none()), id) {
                (Ok(TakeOutcome::Held(blockers)), None) => {
                    let Blocker { holder, wanted, .. } = &blockers[0];
                    reasons.push(format!(
                        "{} needs {wanted}, which {} holds",
                        task.id,
                        holder.name.to_model()
                    ));
                }
                (Err(error), None) => reasons.push(error.message),
                (outcome, _) => return outcome,
            }
        }
        Ok(TakeOutcome::NoneReady(reasons))
    }

    pub(super) fn try_to_take(
        &self,
        task: &Task,
        avoids_other_checkouts: bool,
    ) -> Result<TakeOutcome> {
        let (targets, me) = (self.targets_of(&task.spec.files)?, self.session.to_ref());
        let head = self.room.repo.head(&self.session.checkout).commit;
        self.session.claims().check_and_decide(&targets, Override::None, |tx, check| {
            self.in_scene(tx, me.id, |scene| {
                let (board, mut task) =
                    (store::tasks_under_way(tx)?, store::require::<Task>(tx, task.id)?);
                let (id, waits) = (task.id, task.waits_for.clone());
                let refuse = |why: String| {
                    Err(Error::new(format!("{id} {why}"))
                        .hint("take the next with action \"next\""))
                };
                let owned = store::task_ids_owned_by(tx, me.id)?;
                let did = |other: &&TaskId| task.spec.apart_from.contains(other);
                let is_beside = |other: &&Task| {
                    let theirs = self.targets_of(&other.spec.files).unwrap_or_default();
                    // Each of a seat's own tasks has a worktree of its own.
                    let counts = if me.is_worker {
                        other.spec.run == task.spec.run
                    } else {
                        !other.is_owned_by(&me)
                    };
                    other.is_under_way()
                        && counts
                        && theirs
                            .iter()
                            .any(|it| targets.iter().any(|own| own.overlaps(it, self.room.case)))
                };
                if task.status() != TaskStatus::Open {
                    return refuse(format!("is {}", task.standing()));
                } else if !waits.is_empty() {
                    return refuse(format!("waits for {}", text::list(waits, 8)));
                } else if let Some(own) = owned.iter().find(did).filter(|_| {
                    scene.present.iter().any(|it| *it != me && (it.is_worker || !me.is_worker))
                }) {
                    return refuse(format!("is for a session that did not do {own}"));
                } else if !check.blockers().is_empty() {
                    return Ok(TakeOutcome::Held(check.blockers()));
                } else if let Some(other) =
                    board.iter().find(is_beside).filter(|_| avoids_other_checkouts)
                {
                    return refuse(format!("shares files with {}", other.id));
                }
                task.take(&me, head.clone(), scene);
                self.claim_task_files(tx, check, &task, &targets)?;
                store::save(tx, &task).map(|()| TakeOutcome::Taken(id))
            })
        })
    }

    pub(super) fn claim_task_files(
        &self,
        tx: &Tx<'_>,
        check: &ClaimCheck<'_>,
        task: &Task,
        targets: &[Target],
    ) -> Result<()> {
        let request =
            ClaimRequest { targets, reason: Some(&task.id.to_string()), take_over: false };
        self.session.claims().grant(tx, check, &request, Origin::Explicit)?;
        let headline = text::headline(&format!("{}: {}", task.id, task.spec.goal), 160);
        sessions::update(tx, self.session.id, |it| (it.task, it.progress) = (headline, None))?;
        // Whoever takes it over owes what its reviewer found.
        findings_of(tx, task.id)?
            .iter()
            .try_for_each(|it| findings::concern(tx, it.id, self.session.id).map(drop))
    }

    pub(in crate::room) fn own_tasks(&self, db: &Db) -> Result<Vec<Task>> {
        store::tasks_in_hands_of(db, self.session.id)
    }

    /// For a session that has moved to another checkout, and left its claims behind.
    pub(in crate::room) fn reclaim_files(&self) -> Result<()> {
        self.room.store.write(|tx| {
            self.in_scene(tx, self.session.id, |scene| self.reclaim_task_files(tx, scene))
        })
    }

    /// Claims again the files of the tasks in its hands, and tells it of any that another holds now.
    pub(in crate::room) fn reclaim_task_files(&self, tx: &Tx<'_>, scene: &mut Scene) -> Result<()> {
        for task in self.own_tasks(tx)? {
            let mut targets = self.targets_of(&task.spec.files).unwrap_or_default();
            for Blocker { holder, wanted, .. } in
                self.session.claims().check(tx, &targets, Override::None)?.blockers()
            {
                targets.retain(|target| *target != wanted);
                let (id, holder) = (task.id, holder.name.to_model());
                scene.tell(
                    &self.session.to_ref(),
                    format!("{holder} now holds {id}'s {wanted}: ask for it."),
                );
            }
            self.claim_task_files(
                tx,
                &self.session.claims().check(tx, &targets, Override::None)?,
                &task,
                &targets,
            )?;
        }
        Ok(())
    }

    pub(super) fn targets_of(&self, files: &[String]) -> Result<Vec<Target>> {
        let repo = &self.room.repo;
        let checkout = repo.checkout(&self.session.checkout).unwrap_or_else(|| repo.here().clone());
        self.room.claims().targets(files, &[], &checkout.root)
    }
}
