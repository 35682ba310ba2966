//! A task, and its owner's and the person's moves on it.

pub mod delivery;
pub mod pairing;
pub mod review;

use serde::{Deserialize, Serialize};

use self::delivery::Delivery;
use self::review::{Approval, Remark, ReviewRequest};
use super::moves::{Offer, Settlement};
use super::notice::BoardNotice;
use super::refusal::Refusal;
use super::{BoardContext, Effects, SessionRef, excerpt};
use crate::events::BoardEvent;
use crate::git::CommitId;
use crate::ids::{ItemId, RunId, TaskId};
use crate::sys::time::Timestamp;

/// A buddy check comes at this progress.
const CHECK_AT: u8 = 40;
const MAX_NOTES: usize = 40;

/// One piece of work on the board.
///
/// ```text
/// Open ──take──► Taken ──submit──► InReview ──approve──► Landing ──deliver──► Done
///   ▲              │  ▲───send back───┘ └──a fourth time──► Stuck
///   └──give back, or the owner has gone or stalled
/// ```
///
/// Only a run's task has to land; any other is done once it is approved. With no reviewer to be
/// had, it passes unreviewed. [`super::delivery`] has the ways back from a failed landing, and the
/// person can accept, reopen or drop a task in any state.
///
/// The state holds what only that state has, and only the moves in this folder change it. The other
/// fields outlast a change of owner, so that the next one can go on from there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    #[serde(rename = "brief")]
    pub spec: TaskSpec,
    #[serde(flatten)]
    pub(super) state: TaskState,
    /// Those of `spec.after` that were unfinished when it was read.
    #[serde(skip)]
    pub waits_for: Vec<TaskId>,
    /// When it last came into an owner's hands. `None` if it never has.
    pub taken_at: Option<Timestamp>,
    /// The commit that its work began on.
    pub start: Option<CommitId>,
    /// Those who had it before and gave it up, whose changes may still be there.
    pub former_owners: Vec<SessionRef>,
    pub progress: u8,
    pub notes: Vec<(SessionRef, String)>,

    has_had_check: bool,
    /// How often it has been sent back, and what for the last time.
    pub rounds: u8,
    pub failures: Vec<Remark>,
    pub approval: Option<Approval>,
    #[serde(default)]
    pub delivery: Delivery,
}

/// What is asked for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TaskSpec {
    pub goal: String,
    /// Files, folders and globs, from a checkout's root.
    pub files: Vec<String>,
    pub after: Vec<TaskId>,
    pub items: Vec<ItemId>,
    pub role: Option<String>,
    pub idea: Option<SessionRef>,
    /// Not for whoever did these, while there is anyone else.
    pub apart_from: Vec<TaskId>,
    pub skips_review: bool,
    /// It is finished only with the output of a failing test.
    pub must_fail: bool,
    /// The run that it is a part of, and that lands it.
    pub run: Option<RunId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub(super) enum TaskState {
    Open,
    Taken {
        owner: SessionRef,
        /// A buddy check that has been asked for.
        #[serde(rename = "request")]
        check: Option<ReviewRequest>,
        offer: Option<Offer>,
    },
    InReview {
        owner: SessionRef,
        request: ReviewRequest,
    },
    Landing {
        owner: SessionRef,
    },
    /// It has no owner if the person accepted it while it was open. Likewise the next two.
    Done {
        owner: Option<SessionRef>,
    },
    Stuck {
        owner: Option<SessionRef>,
    },
    Dropped {
        owner: Option<SessionRef>,
    },
}

/// Which state a task is in, without what the state holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    Open,
    Taken,
    InReview,
    /// See [`super::delivery`].
    Landing,
    Done,
    /// Its reviews or its landings did not converge, and the person decides.
    Stuck,
    Dropped,
}

impl TaskStatus {
    /// Somebody has the task, and its files are claimed.
    pub const UNDER_WAY: [Self; 3] = [Self::Taken, Self::InReview, Self::Landing];
}

impl Task {
    pub fn new(id: TaskId, spec: TaskSpec, by: &SessionRef, effects: &mut Effects) -> Self {
        let idea_of = spec.idea.as_ref().map(|author| author.name.clone());
        effects.log(by, BoardEvent::TaskAdded { task: id, goal: excerpt(&spec.goal), idea_of });
        Self {
            id,
            spec,
            state: TaskState::Open,
            waits_for: Vec::new(),
            taken_at: None,
            start: None,
            former_owners: Vec::new(),
            progress: 0,
            notes: Vec::new(),

            has_had_check: false,
            rounds: 0,
            failures: Vec::new(),
            approval: None,
            delivery: Delivery::default(),
        }
    }

    pub fn status(&self) -> TaskStatus {
        match self.state {
            TaskState::Open => TaskStatus::Open,
            TaskState::Taken { .. } => TaskStatus::Taken,
            TaskState::InReview { .. } => TaskStatus::InReview,
            TaskState::Landing { .. } => TaskStatus::Landing,
            TaskState::Done { .. } => TaskStatus::Done,
            TaskState::Stuck { .. } => TaskStatus::Stuck,
            TaskState::Dropped { .. } => TaskStatus::Dropped,
        }
    }

    /// Whoever has it, or had it when it was finished.
    pub fn owner(&self) -> Option<&SessionRef> {
        match &self.state {
            TaskState::Open => None,
            TaskState::Taken { owner, .. }
            | TaskState::InReview { owner, .. }
            | TaskState::Landing { owner } => Some(owner),
            TaskState::Done { owner }
            | TaskState::Stuck { owner }
            | TaskState::Dropped { owner } => owner.as_ref(),
        }
    }

    /// The buddy check or the review that it waits for.
    pub fn request(&self) -> Option<&ReviewRequest> {
        match &self.state {
            TaskState::Taken { check, .. } => check.as_ref(),
            TaskState::InReview { request, .. } => Some(request),
            _ => None,
        }
    }

    pub fn offer(&self) -> Option<&Offer> {
        match &self.state {
            TaskState::Taken { offer, .. } => offer.as_ref(),
            _ => None,
        }
    }

    pub fn is_over(&self) -> bool {
        matches!(self.status(), TaskStatus::Done | TaskStatus::Dropped)
    }

    pub fn is_ready(&self) -> bool {
        self.status() == TaskStatus::Open && self.waits_for.is_empty()
    }

    pub fn is_owned_by(&self, session: &SessionRef) -> bool {
        self.owner().is_some_and(|owner| owner.id == session.id)
    }

    pub fn is_in_hands_of(&self, session: &SessionRef) -> bool {
        self.status() == TaskStatus::Taken && self.is_owned_by(session)
    }

    pub fn is_under_way(&self) -> bool {
        TaskStatus::UNDER_WAY.contains(&self.status())
    }

    /// Those who have something to do for it.
    pub fn awaited(&self) -> Vec<&SessionRef> {
        let owner = self.owner().filter(|_| self.status() == TaskStatus::Taken);
        owner.into_iter().chain(self.request().map(|request| &request.reviewer)).collect()
    }

    /// For a task that is ready. The room sees to that, and to its files.
    pub fn take(
        &mut self,
        by: &SessionRef,
        head: Option<CommitId>,
        context: &BoardContext,
        effects: &mut Effects,
    ) {
        self.hand_to(by, context);
        self.start = self.start.take().or(head);
        effects.log(by, BoardEvent::TaskTaken { task: self.id, goal: excerpt(&self.spec.goal) });
    }

    pub fn report(
        &mut self,
        by: &SessionRef,
        percent: Option<u8>,
        note: &str,
        context: &BoardContext,
        effects: &mut Effects,
    ) -> Result<(), Refusal> {
        self.require_in_hands_of(by)?;
        self.progress = percent.unwrap_or(self.progress).min(100);
        self.add_note(by, note);
        effects.log(by, BoardEvent::TaskProgressed { task: self.id, percent: self.progress });
        let is_due = (CHECK_AT..100).contains(&self.progress) && !self.has_had_check;
        if is_due && context.rules.has_buddy_checks && !self.spec.skips_review && !by.is_worker {
            self.has_had_check = true;
            self.request_check(Vec::new(), context, effects);
        }
        Ok(())
    }

    pub fn submit(
        &mut self,
        by: &SessionRef,
        summary: &str,
        context: &BoardContext,
        effects: &mut Effects,
    ) -> Result<(), Refusal> {
        self.require_in_hands_of(by)?;
        self.add_note(by, summary);
        self.decline_offer(effects);
        self.progress = 100;
        effects.log(by, BoardEvent::TaskSubmitted { task: self.id, summary: excerpt(summary) });
        if self.spec.skips_review {
            self.pass();
        } else {
            self.request_review(Vec::new(), context, effects);
        }
        Ok(())
    }

    /// Puts it back on the board, with its notes.
    pub fn give_back(&mut self, by: &SessionRef, why: &str, effects: &mut Effects) {
        self.decline_offer(effects);
        self.add_note(by, why);
        self.open();
        effects.log(by, BoardEvent::TaskReturned { task: self.id, why: excerpt(why) });
    }

    /// The person's last word on it, whatever state it is in.
    pub fn settle(&mut self, by: &SessionRef, how: Settlement, effects: &mut Effects) {
        let (task, owner) = (self.id, self.owner().cloned());
        if let Some(owner) = owner.as_ref().filter(|_| !self.is_over()) {
            effects.notify(owner, BoardNotice::Settled { task, how });
        }
        self.decline_offer(effects);
        let event = match how {
            Settlement::Accept => {
                // To accept a task that is already waiting to land is to say that it need not.
                if self.is_over() || self.status() == TaskStatus::Landing {
                    self.state = TaskState::Done { owner };
                } else {
                    self.pass();
                }
                BoardEvent::TaskAccepted { task }
            }
            Settlement::Reopen => {
                self.open();
                (self.rounds, self.approval, self.delivery.failed_attempts) = (0, None, 0);
                BoardEvent::TaskReopened { task }
            }
            Settlement::Drop => {
                self.state = TaskState::Dropped { owner };
                BoardEvent::TaskDropped { task }
            }
        };
        effects.log(by, event);
    }

    /// Moves on from whoever has gone or stayed silent, and gives an offer that now stands. If it
    /// logs nothing and gives nothing, it has changed nothing.
    pub fn tick(&mut self, context: &BoardContext, effects: &mut Effects) -> Option<Offer> {
        match &self.state {
            // Its review waits for its run to be resumed.
            TaskState::InReview { owner, .. } if owner.is_worker && !context.has_workers() => {
                return None;
            }
            TaskState::Taken { owner, .. } => {
                let owner = owner.clone();
                if !context.is_present(&owner) {
                    self.give_back(&owner, "its session ended", effects);
                    if owner.name.member().is_some() {
                        effects.notify(&owner, BoardNotice::ReturnedAsAway { task: self.id });
                    }
                } else if self.taken_at.is_some_and(|at| context.has_stalled(&owner, at)) {
                    self.give_back(&owner, "its session sat idle", effects);
                    effects.notify(&owner, BoardNotice::ReturnedAsIdle { task: self.id });
                }
            }
            _ => {}
        }
        if let Some(request) = self.request()
            && let Some(reason) = context.reason_to_skip(&request.reviewer, request.at)
        {
            self.skip_reviewer(reason, context, effects);
        }
        self.tick_offer(context, effects)
    }

    pub fn require_in_hands_of(&self, session: &SessionRef) -> Result<(), Refusal> {
        if self.is_in_hands_of(session) {
            return Ok(());
        }
        Err(Refusal::NotOwner { task: self.id, standing: self.standing() })
    }

    fn hand_to(&mut self, owner: &SessionRef, context: &BoardContext) {
        self.state = TaskState::Taken { owner: owner.clone(), check: None, offer: None };
        self.taken_at = Some(context.now);
    }

    /// Nobody has anything more against it. A run's work has still to land.
    fn pass(&mut self) {
        self.state = match self.owner().cloned() {
            Some(owner) if self.spec.run.is_some() => TaskState::Landing { owner },
            owner => TaskState::Done { owner },
        };
    }

    fn add_note(&mut self, by: &SessionRef, note: &str) {
        self.notes.extend((!note.trim().is_empty()).then(|| (by.clone(), note.trim().to_owned())));
        self.notes.drain(..self.notes.len().saturating_sub(MAX_NOTES));
    }

    fn open(&mut self) {
        self.former_owners.extend(self.owner().cloned());
        self.state = TaskState::Open;
    }
}

/// A way from `task` back to itself, if it were to wait for `after`.
pub fn cycle(task: TaskId, after: &[TaskId], board: &[Task]) -> Option<Vec<TaskId>> {
    let mut seen = std::collections::BTreeSet::new();
    let mut ways: Vec<Vec<TaskId>> = after.iter().map(|next| vec![task, *next]).collect();
    while let Some(way) = ways.pop() {
        let last = *way.last()?;
        if last == task {
            return Some(way);
        }
        let onward = board.iter().filter(|it| it.id == last && seen.insert(last));
        ways.extend(onward.flat_map(|it| &it.spec.after).map(|next| [&way[..], &[*next]].concat()));
    }
    None
}

#[cfg(test)]
mod tests;
