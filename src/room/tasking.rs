//! Working through the board: taking a task with its files, and finishing or returning it.

use super::reviewing::findings_of;
use super::teamwork::{call_off, tell_person};
use super::{Blocker, ClaimRequest, Member, Room};
use crate::claims::rules::Insistence;
use crate::claims::{self, Origin, Target};
use crate::context::{self, ItemId};
use crate::error::{Error, Result};
use crate::findings::{self};
use crate::notes::inbox;
use crate::store::{Db, Tx};
use crate::team::Scene;
use crate::team::shelf::{self, Machine as _};
use crate::team::task::{State, Task, TaskId};
use crate::{sessions, text};

pub enum Taking {
    Taken(TaskId),
    Held(Vec<Blocker>),
    /// Each open task, with why it cannot be taken.
    NoneReady(Vec<String>),
}

impl Member<'_> {
    /// Takes a task and claims its files, both or neither. With no id, the first that is ready and
    /// clashes with nobody.
    pub fn take_task(&self, id: Option<TaskId>) -> Result<Taking> {
        if self.session.is_seat() {
            return Err(Error::new("Huddle hands you your tasks")
                .hint("finish the one in your prompt, and stop"));
        }
        let board = self.room.board()?;
        let is_being_fixed = |task: &&Task| task.rounds > 0 && task.is_in_hands_of(&self.mate());
        if let Some(own) = board.iter().find(is_being_fixed).filter(|_| id.is_none()) {
            return Err(Error::new(format!("{} was sent back to you", own.id))
                .hint("fix it first; action \"show\" has what failed"));
        }
        // Whatever it edited now would land with that task.
        let is_to_land = |task: &&Task| {
            task.brief.run.is_some() && task.is_under_way() && task.is_owned_by(&self.mate())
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
            Some(id) => vec![shelf::require::<Task>(self.store(), id)?],
            None => board.into_iter().filter(|task| task.state == State::Open).collect(),
        };
        let mut reasons = Vec::new();
        for task in &wanted {
            match (self.try_to_take(task, id.is_none()), id) {
                (Ok(Taking::Held(blockers)), None) => {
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
        Ok(Taking::NoneReady(reasons))
    }

    pub(super) fn try_to_take(&self, task: &Task, avoids_other_checkouts: bool) -> Result<Taking> {
        let (targets, me) = (self.targets_of(&task.brief.files)?, self.mate());
        let head = self.room.repo.head(&self.session.checkout).commit;
        self.contest(&targets, Insistence::None, |tx, contest| {
            self.room.in_scene(tx, me.id, |scene| {
                let (board, mut task) =
                    (shelf::all::<Task>(tx)?, shelf::require::<Task>(tx, task.id)?);
                let (id, waits) = (task.id, task.waits_for(&board));
                let refuse = |why: String| {
                    Err(Error::new(format!("{id} {why}"))
                        .hint("take the next with action \"next\""))
                };
                let did = |other: &&Task| {
                    task.brief.apart_from.contains(&other.id) && other.is_owned_by(&me)
                };
                let is_beside = |other: &&Task| {
                    let theirs = self.targets_of(&other.brief.files).unwrap_or_default();
                    // Each of a seat's own tasks has a worktree of its own.
                    let counts = if me.is_seat {
                        other.brief.run == task.brief.run
                    } else {
                        !other.is_owned_by(&me)
                    };
                    other.is_under_way()
                        && counts
                        && theirs
                            .iter()
                            .any(|it| targets.iter().any(|own| own.overlaps(it, self.room.case)))
                };
                if task.state != State::Open {
                    return refuse(format!("is {}", task.standing()));
                } else if !waits.is_empty() {
                    return refuse(format!("waits for {}", text::list(waits, 8)));
                } else if let Some(own) = board.iter().find(did).filter(|_| {
                    scene.present.iter().any(|it| *it != me && (it.is_seat || !me.is_seat))
                }) {
                    return refuse(format!("is for a session that did not do {}", own.id));
                } else if !contest.blockers().is_empty() {
                    return Ok(Taking::Held(contest.blockers()));
                } else if let Some(other) =
                    board.iter().find(is_beside).filter(|_| avoids_other_checkouts)
                {
                    return refuse(format!("shares files with {}", other.id));
                }
                task.take(&me, head.clone(), scene);
                self.hold(tx, contest, &task, &targets)?;
                shelf::save(tx, &task).map(|()| Taking::Taken(id))
            })
        })
    }

    pub(super) fn hold(
        &self,
        tx: &Tx<'_>,
        contest: &super::contest::Contest<'_>,
        task: &Task,
        targets: &[Target],
    ) -> Result<()> {
        let request =
            ClaimRequest { targets, reason: Some(&task.id.to_string()), take_over: false };
        self.grant(tx, contest, &request, Origin::Explicit)?;
        let headline = text::headline(&format!("{}: {}", task.id, task.brief.goal), 160);
        sessions::update(tx, self.id(), |it| (it.task, it.progress) = (headline, None))?;
        // Whoever takes it over owes what its reviewer found.
        findings_of(tx, task.id)?
            .iter()
            .try_for_each(|it| findings::concern(tx, it.id, self.id()).map(drop))
    }

    pub fn report_progress(
        &self,
        id: Option<TaskId>,
        percent: Option<u8>,
        note: &str,
    ) -> Result<Task> {
        self.with_task(id, |tx, task, scene| {
            task.report(&self.mate(), percent, note, scene)?;
            sessions::update(tx, self.id(), |it| it.progress = Some(format!("{}%", task.progress)))
                .map(drop)
        })
    }

    /// Hands a task in. What its last review found counts as fixed, until the next says otherwise.
    pub fn finish_task(&self, id: Option<TaskId>, summary: &str, items: &[ItemId]) -> Result<Task> {
        self.with_task(id, |tx, task, scene| {
            self.submit(tx, task, summary, items, scene)?;
            findings_of(tx, task.id)?.iter().try_for_each(|it| findings::mark_fixed(tx, it.id))
        })
    }

    /// Hands in the task that the session is on, if it is on one.
    pub(super) fn finish_own_task(&self, summary: &str) -> Result<Option<Task>> {
        // A seat may have been launched for something else, and Huddle hands its task in.
        if self.session.is_seat() || self.own_tasks(self.store())?.is_empty() {
            return Ok(None);
        }
        self.with_task(None, |tx, task, scene| self.submit(tx, task, summary, &[], scene)).map(Some)
    }

    fn submit(
        &self,
        tx: &Tx<'_>,
        task: &mut Task,
        summary: &str,
        items: &[ItemId],
        scene: &mut Scene,
    ) -> Result<()> {
        task.require_in_hand(&self.mate())?;
        let mut has_failed = false;
        for &id in items {
            let item = context::require(tx, id)?;
            has_failed |= Some(item.added_at) >= task.taken_at
                && context::shows_failure(&context::text_of(tx, &item)?);
        }
        if task.brief.must_fail && !has_failed {
            return Err(Error::new(format!("{}'s test has not been seen to fail", task.id)).hint(
                "run it, add its output with huddle_context_add, and give that item in `items` of \
                 huddle_task(action: \"done\")",
            ));
        }
        task.brief.items.extend(items);
        task.submit(&self.mate(), summary, scene)
    }

    pub fn give_back_task(&self, id: Option<TaskId>, why: &str) -> Result<Task> {
        self.with_task(id, |_, task, scene| {
            task.require_in_hand(&self.mate())?;
            task.give_back(&self.mate(), why, scene);
            Ok(())
        })
    }

    /// Changes a task, by default the session's own. What a refusal has changed is kept too.
    pub(super) fn with_task(
        &self,
        id: Option<TaskId>,
        change: impl FnOnce(&Tx<'_>, &mut Task, &mut Scene) -> Result<()>,
    ) -> Result<Task> {
        self.room.move_things_on()?;
        self.store().write(|tx| {
            self.room.in_scene(tx, self.id(), |scene| {
                let mut task = match (id, &self.own_tasks(tx)?[..]) {
                    (Some(id), _) => shelf::require(tx, id)?,
                    (None, [only]) => only.clone(),
                    (None, []) => {
                        return Err(Error::new("you are on no task")
                            .hint("take one with action \"next\", or give an `id`"));
                    }
                    (None, several) => {
                        let ids = text::list(several.iter().map(|task| task.id), 8);
                        return Err(Error::new(format!("you are on {ids}"))
                            .hint("say which: call huddle_task with an `id`"));
                    }
                };
                let was = task.state;
                let outcome = change(tx, &mut task, scene);
                if outcome.is_ok() && task.offer.is_none() {
                    inbox::withdraw_calls(tx, self.id(), &task.id.to_string())?;
                }
                self.room.put_back(tx, &task, was, scene)?;
                Ok(outcome.map(|()| task))
            })
        })?
    }

    pub(super) fn own_tasks(&self, db: &Db) -> Result<Vec<Task>> {
        let mut tasks = shelf::running::<Task>(db)?;
        tasks.retain(|task| task.is_in_hands_of(&self.mate()));
        Ok(tasks)
    }

    /// The task that is named, or else the only one that `fits`.
    pub(super) fn the_one(
        &self,
        named: Option<TaskId>,
        fits: impl FnMut(&Task) -> bool,
    ) -> Result<TaskId> {
        if let Some(id) = named {
            return Ok(id);
        }
        match &self.room.board()?.into_iter().filter(fits).collect::<Vec<_>>()[..] {
            [only] => Ok(only.id),
            _ => Err(Error::misuse("it is not clear which task").hint("give its `id`")),
        }
    }

    /// Claims again the files of the tasks in its hands, and tells it of any that another holds now.
    pub(super) fn reclaim(&self, tx: &Tx<'_>, scene: &mut Scene) -> Result<()> {
        for task in self.own_tasks(tx)? {
            let mut targets = self.targets_of(&task.brief.files).unwrap_or_default();
            for Blocker { holder, wanted, .. } in
                self.judge(tx, &targets, Insistence::None)?.blockers()
            {
                targets.retain(|target| *target != wanted);
                let (id, holder) = (task.id, holder.name.to_model());
                scene
                    .tell(&self.mate(), format!("{holder} now holds {id}'s {wanted}: ask for it."));
            }
            self.hold(tx, &self.judge(tx, &targets, Insistence::None)?, &task, &targets)?;
        }
        Ok(())
    }

    pub(super) fn targets_of(&self, files: &[String]) -> Result<Vec<Target>> {
        let repo = &self.room.repo;
        let checkout = repo.checkout(&self.session.checkout).unwrap_or_else(|| repo.here().clone());
        self.room.targets(files, &[], &checkout.root)
    }
}

impl Room {
    /// Saves a task. If it has just left its owner's hands for good, its files are freed, and the
    /// others hear what can now be taken.
    pub(super) fn put_back(
        &self,
        tx: &Tx<'_>,
        task: &Task,
        was: State,
        scene: &mut Scene,
    ) -> Result<()> {
        shelf::save(tx, task)?;
        call_off(tx, task.id, &task.awaited(), scene)?;
        if let (State::InReview | State::Landing, State::Taken, Some(owner)) =
            (was, task.state, &task.owner)
            && scene.has(owner)
        {
            // `huddle_done` has released them, if that is how it was handed in.
            self.member_with(owner.id)?.reclaim(tx, scene)?;
        }
        if let (State::Landing, Some(owner)) = (task.state, &task.owner)
            && was != State::Landing
            && !owner.is_seat
            && !scene.has_seats()
        {
            let id = task.id;
            tell_person(
                tx,
                owner,
                &format!(
                    "{id} is ready. `huddle join --resume` lands it; if you see to that yourself, run `huddle board accept {id}`."
                ),
            )?;
        }
        if task.state == was || task.is_under_way() {
            return Ok(());
        }
        let label = task.id.to_string();
        for claim in claims::all(tx)?.iter().filter(|claim| claim.reason.as_ref() == Some(&label)) {
            claims::release(tx, claim, claim.session)?;
        }
        if let Some(owner) =
            task.owner.as_ref().or(task.former_owners.last()).filter(|it| scene.has(it))
        {
            let member = self.member_with(owner.id)?;
            // Its edits from before it took the task hold those files too.
            let files = member.targets_of(&task.brief.files).unwrap_or_default();
            for claim in
                claims::held_by(tx, owner.id)?.iter().filter(|it| it.origin == Origin::Automatic)
            {
                if files.iter().any(|file| file.includes(&claim.target, self.case)) {
                    claims::release(tx, claim, owner.id)?;
                }
            }
            if member.session.task.as_ref().is_some_and(|it| it.starts_with(&format!("{label}:"))) {
                sessions::update(tx, owner.id, |it| (it.task, it.progress) = (None, None))?;
            }
            member.reclaim(tx, scene)?;
        }
        if task.is_over() {
            findings_of(tx, task.id)?.iter().try_for_each(|it| findings::mark_fixed(tx, it.id))?;
        }
        let running = shelf::running::<Task>(tx)?;
        let is_freed = |it: &&Task| {
            (it.id == task.id || it.brief.after.contains(&task.id)) && it.is_ready(&running)
        };
        let ready = text::list(running.iter().filter(is_freed).map(|it| it.id), 10);
        for mate in scene.present.clone().iter().filter(|_| !ready.is_empty()) {
            scene.tell(mate, format!("Ready on the board: {ready}."));
        }
        Ok(())
    }
}
