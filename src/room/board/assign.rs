//! Taking a task together with its files.

use super::review::findings_of;
use super::{Board, is_copy};
use crate::board::notice::BoardNotice;
use crate::board::task::{Task, TaskStatus};
use crate::board::{BoardContext, Effects, SessionRef, store};
use crate::claims::{Origin, Target};
use crate::error::{Error, Result};
use crate::ids::TaskId;
use crate::room::ActiveSession;
use crate::room::claims::{Blocker, ClaimCheck, ClaimRequest, Wanted};
use crate::room::team_calls::unexpected;
use crate::sessions::{self, Session};
use crate::store::{Db, Tx};
use crate::team::requests::{BoardRequest, Response};
use crate::{findings, team, text};

pub enum TakeOutcome {
    Taken(TaskId),
    Held(Vec<Blocker>),
    /// For each open task, why it cannot be taken.
    NoneReady(Vec<String>),
}

/// Why a task cannot be taken now. It is an answer, and not a failure.
pub(super) enum NotReady {
    NotOpen {
        standing: String,
    },
    WaitsFor(Vec<TaskId>),
    /// The session did this task, and another is there to take the one that is apart from it.
    ApartFrom(TaskId),
    Held(Vec<Blocker>),
    SharesFilesWith(TaskId),
    /// A council's plan may name any path, even one that cannot be claimed.
    BadFiles(Error),
}

/// Whether a task may be taken while another that has some of its files is under way elsewhere.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SharedFiles {
    Allow,
    Avoid,
}

impl Board<'_, &ActiveSession<'_>> {
    /// Takes a task and claims its files, both or neither. With no id, the first that is ready and
    /// clashes with nobody.
    pub fn take(&self, id: Option<TaskId>) -> Result<TakeOutcome> {
        if self.session.is_worker() {
            return Err(Error::new("Huddle hands you your tasks")
                .hint("finish the one in your prompt, and stop"));
        }
        if self.is_for_host(id)? {
            return self.take_from_host(id);
        }
        self.apply_timeouts()?;
        let (db, me) = (&self.room.store, self.session.to_ref());
        let under_way = store::tasks_under_way(db)?;
        let sent_back = under_way.iter().find(|task| task.rounds > 0 && task.is_in_hands_of(&me));
        if let (Some(own), None) = (sent_back, id) {
            return Err(Error::new(format!("{} was sent back to you", own.id))
                .hint("fix it first; action \"show\" has what failed"));
        }
        // Whatever it edited now would land with that task.
        if let Some(own) = under_way.iter().find(|it| it.spec.run.is_some() && it.is_owned_by(&me))
        {
            let problem = format!("your {} has yet to land: it is {}", own.id, own.standing());
            return Err(Error::new(problem).hint(
                "finish it if it is in your hands, or wait with huddle_wait and edit nothing",
            ));
        }
        let Some(id) = id else { return self.take_next() };
        match self.try_to_take(&store::require(db, id)?, SharedFiles::Allow, |_| {})? {
            Ok(_) => Ok(TakeOutcome::Taken(id)),
            Err(NotReady::Held(blockers)) => Ok(TakeOutcome::Held(blockers)),
            Err(NotReady::BadFiles(error)) => Err(error),
            Err(why) => Err(Error::new(why.explain(id)).hint("take the next with action \"next\"")),
        }
    }

    /// Its files are claimed as far as nobody here holds them.
    pub fn take_from_host(&self, id: Option<TaskId>) -> Result<TakeOutcome> {
        let team = team::require(&self.room.store)?;
        match self.forward(BoardRequest::Take(id))? {
            Response::Tasks(ids) if let [id] = ids[..] => Ok(TakeOutcome::Taken(id)),
            Response::NoneReady(reasons) => {
                let reasons = reasons.iter().filter_map(|it| text::headline(it, 200));
                Ok(TakeOutcome::NoneReady(reasons.map(|it| team.reworded(&it)).collect()))
            }
            _ => Err(unexpected()),
        }
    }

    fn take_next(&self) -> Result<TakeOutcome> {
        let mut reasons = Vec::new();
        for task in store::tasks_with_status(&self.room.store, TaskStatus::Open)? {
            match self.try_to_take(&task, SharedFiles::Avoid, |_| {})? {
                Ok(_) => return Ok(TakeOutcome::Taken(task.id)),
                Err(why) => reasons.push(why.explain(task.id)),
            }
        }
        Ok(TakeOutcome::NoneReady(reasons))
    }

    /// If it takes the task, `prepare` changes that further in the same transaction.
    pub(super) fn try_to_take(
        &self,
        task: &Task,
        shared_files: SharedFiles,
        prepare: impl Fn(&mut Task),
    ) -> Result<Result<Task, NotReady>> {
        let targets = match self.targets_of(&task.spec.files) {
            Ok(targets) => targets,
            Err(error) => return Ok(Err(NotReady::BadFiles(error))),
        };
        let (me, head) =
            (self.session.to_ref(), self.room.repo.head(&self.session.checkout).commit);
        let wanted = self.claimable(&targets);
        self.session.claims().check_and_decide(Wanted::whole(&wanted), |tx, check| {
            self.with_effects(tx, me.id, |context, effects| {
                let mut task: Task = store::require(tx, task.id)?;
                let not_ready = if task.status() != TaskStatus::Open {
                    Some(NotReady::NotOpen { standing: task.standing() })
                } else if !task.is_ready() {
                    Some(NotReady::WaitsFor(task.waits_for.clone()))
                } else if let Some(own) = own_task_apart_from(tx, &task, &me, context)? {
                    Some(NotReady::ApartFrom(own))
                } else if !check.blockers().is_empty() {
                    Some(NotReady::Held(check.blockers()))
                } else if shared_files == SharedFiles::Avoid {
                    self.task_sharing_files(tx, &task, &targets)?.map(NotReady::SharesFilesWith)
                } else {
                    None
                };
                if let Some(why) = not_ready {
                    return Ok(Err(why));
                }
                task.take(&me, head.clone(), context, effects);
                prepare(&mut task);
                self.claim_task_files(tx, check, &task, &wanted)?;
                store::save(tx, &task).map(|()| Ok(task))
            })
        })
    }

    /// A task under way, in any checkout, whose files overlap `targets`.
    fn task_sharing_files(
        &self,
        db: &Db,
        task: &Task,
        targets: &[Target],
    ) -> Result<Option<TaskId>> {
        let me = self.session.to_ref();
        // A worker's own tasks count too, since each has a worktree of its own.
        let counts = |other: &Task| {
            if me.is_worker { other.spec.run == task.spec.run } else { !other.is_owned_by(&me) }
        };
        let overlaps = |other: &Task| {
            let theirs = self.targets_of(&other.spec.files).unwrap_or_default();
            theirs.iter().any(|it| targets.iter().any(|own| own.overlaps(it, self.room.case)))
        };
        Ok(store::tasks_under_way(db)?.iter().find(|it| counts(it) && overlaps(it)).map(|it| it.id))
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

    /// Takes the tasks that are in another session's hands. Their claims have to move with them.
    pub(in crate::room) fn take_tasks_of(&self, tx: &Tx<'_>, from: &Session) -> Result<()> {
        let (me, former) = (self.session.to_ref(), SessionRef::from(from));
        self.with_effects(tx, me.id, |context, effects| {
            for mut task in store::tasks_in_hands_of(tx, from.id)? {
                if is_copy(tx, task.id)? {
                    continue;
                }
                task.give_back(&former, &format!("the user handed it to {}", me.name), effects);
                task.take(&me, None, context, effects);
                store::save(tx, &task)?;
            }
            Ok(())
        })
    }

    /// For a session that has moved to another checkout, and left its claims behind.
    pub(in crate::room) fn reclaim_files(&self) -> Result<()> {
        self.room.store.write(|tx| {
            self.with_effects(tx, self.session.id, |_, effects| {
                self.reclaim_task_files(tx, effects)
            })
        })
    }

    /// Claims again the files of the tasks in its hands, and tells it of any that another holds.
    pub(super) fn reclaim_task_files(&self, tx: &Tx<'_>, effects: &mut Effects) -> Result<()> {
        let (claims, me) = (self.session.claims(), self.session.to_ref());
        for task in self.own_tasks(tx)? {
            let mut targets =
                self.claimable(&self.targets_of(&task.spec.files).unwrap_or_default());
            for Blocker { holder, wanted, .. } in
                claims.check(tx, Wanted::whole(&targets))?.blockers()
            {
                targets.retain(|target| *target != wanted);
                let (holder, file) = (SessionRef::from(&holder), wanted.to_string());
                effects.notify(&me, BoardNotice::FileLost { task: task.id, holder, file });
            }
            let check = claims.check(tx, Wanted::whole(&targets))?;
            self.claim_task_files(tx, &check, &task, &targets)?;
        }
        Ok(())
    }

    /// A teammate's session claims its files in its own room.
    pub(super) fn claimable(&self, targets: &[Target]) -> Vec<Target> {
        if self.session.is_remote() { Vec::new() } else { targets.to_vec() }
    }

    pub(super) fn targets_of(&self, files: &[String]) -> Result<Vec<Target>> {
        let repo = &self.room.repo;
        let checkout = repo.checkout(&self.session.checkout).unwrap_or_else(|| repo.here().clone());
        self.room.claims().targets(files, &[], &checkout.root)
    }
}

/// A task of the session's that this one is to be apart from, if anyone else could take this one.
fn own_task_apart_from(
    db: &Db,
    task: &Task,
    me: &SessionRef,
    context: &BoardContext,
) -> Result<Option<TaskId>> {
    let could_take = |other: &SessionRef| other != me && (other.is_worker || !me.is_worker);
    if !context.present.iter().any(could_take) {
        return Ok(None);
    }
    Ok(store::task_ids_owned_by(db, me.id)?
        .into_iter()
        .find(|id| task.spec.apart_from.contains(id)))
}

impl NotReady {
    fn explain(self, task: TaskId) -> String {
        match self {
            Self::NotOpen { standing } => format!("{task} is {standing}"),
            Self::WaitsFor(earlier) => format!("{task} waits for {}", text::list(earlier, 8)),
            Self::ApartFrom(own) => format!("{task} is for a session that did not do {own}"),
            Self::Held(blockers) => {
                let Blocker { holder, wanted, .. } = &blockers[0];
                format!("{task} needs {wanted}, which {} holds", holder.name.to_model())
            }
            Self::SharesFilesWith(other) => format!("{task} shares files with {other}"),
            Self::BadFiles(error) => error.message,
        }
    }
}
