//! A task's life on the board.
//!
//! ```text
//! Open ──take──► Taken ──submit──► InReview ──approve──► Done
//!   ▲              │  ▲───send back───┘ └──a fourth time──► Stuck
//!   └──give back, or the owner has gone or stalled
//! ```

use serde::{Deserialize, Serialize};

use super::delivery::{Delivery, MAX_ATTEMPTS};
use super::review::{Approval, Remark, ReviewPurpose, ReviewRequest};
use super::{Deed, Scene, SessionRef, excerpt};
use crate::error::{Error, Result};
use crate::git::CommitId;
use crate::ids::{ItemId, RunId, TaskId};
use crate::sys::time::Timestamp;

/// A buddy check comes at this progress, and help can be offered until the next.
const BUDDY_AT: u8 = 40;
const PAIRING_UNTIL: u8 = 50;
const MAX_NOTES: usize = 40;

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
    /// When it last came into its owner's hands.
    pub taken_at: Option<Timestamp>,
    /// The commit that its work began on.
    pub start: Option<CommitId>,
    /// Those who had it before and gave it up, whose changes may still be there.
    pub former_owners: Vec<SessionRef>,
    pub progress: u8,
    pub notes: Vec<(SessionRef, String)>,

    pub has_had_check: bool,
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

/// The person's last word on a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Settlement {
    Accept,
    Reopen,
    Drop,
}

/// A free session's offer to take a part.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offer {
    pub by: SessionRef,
    pub goal: String,
    pub files: Vec<String>,
    pub at: Timestamp,
}

impl TaskState {
    pub(super) fn taken_by(owner: &SessionRef) -> Self {
        Self::Taken { owner: owner.clone(), check: None, offer: None }
    }
}

impl Task {
    pub fn new(id: TaskId, wanted: TaskSpec, by: &SessionRef, scene: &mut Scene) -> Self {
        let idea =
            wanted.idea.as_ref().map(|idea| format!(", an idea of {idea}")).unwrap_or_default();
        scene.record(by, Deed::Planned, format!("added {id} {}{idea}", excerpt(&wanted.goal)));
        Self {
            id,
            spec: wanted,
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

    pub fn is_owned_by(&self, mate: &SessionRef) -> bool {
        self.owner().is_some_and(|owner| owner.id == mate.id)
    }

    pub fn is_in_hands_of(&self, mate: &SessionRef) -> bool {
        self.status() == TaskStatus::Taken && self.is_owned_by(mate)
    }

    pub fn is_under_way(&self) -> bool {
        matches!(self.status(), TaskStatus::Taken | TaskStatus::InReview | TaskStatus::Landing)
    }

    /// Those who have something to do for it.
    pub fn awaited(&self) -> Vec<&SessionRef> {
        let owner = self.owner().into_iter().filter(|_| self.status() == TaskStatus::Taken);
        owner.chain(self.request().map(|request| &request.reviewer)).collect()
    }

    pub fn take(&mut self, by: &SessionRef, head: Option<CommitId>, scene: &mut Scene) {
        (self.state, self.taken_at) = (TaskState::taken_by(by), Some(scene.now));
        self.start = self.start.take().or(head);
        scene.record(by, Deed::Took, format!("took {} {}", self.id, excerpt(&self.spec.goal)));
    }

    pub fn report(
        &mut self,
        by: &SessionRef,
        percent: Option<u8>,
        note: &str,
        scene: &mut Scene,
    ) -> Result<()> {
        self.require_in_hand(by)?;
        self.progress = percent.unwrap_or(self.progress).min(100);
        self.add_note(by, note);
        scene.record(by, Deed::Progressed, format!("is {}% through {}", self.progress, self.id));
        let is_due =
            (BUDDY_AT..100).contains(&self.progress) && !self.has_had_check && !by.is_worker;
        if is_due && scene.rules.has_buddy_checks && !self.spec.skips_review {
            self.has_had_check = true;
            self.ask_for(ReviewPurpose::Check, Vec::new(), scene);
        }
        Ok(())
    }

    pub fn submit(&mut self, by: &SessionRef, summary: &str, scene: &mut Scene) -> Result<()> {
        self.require_in_hand(by)?;
        self.add_note(by, summary);
        self.answer_offer(false, scene);
        self.progress = 100;
        scene.record(by, Deed::Finished, format!("finished {}: {}", self.id, excerpt(summary)));
        if self.spec.skips_review {
            self.pass();
        } else {
            self.ask_for(ReviewPurpose::Review, Vec::new(), scene);
        }
        Ok(())
    }

    /// Puts it back on the board, with its notes.
    pub fn give_back(&mut self, by: &SessionRef, why: &str, scene: &mut Scene) {
        self.answer_offer(false, scene);
        self.add_note(by, why);
        self.former_owners.extend(self.owner().cloned());
        self.state = TaskState::Open;
        scene.record(
            by,
            Deed::Returned,
            format!("returned {} to the board: {}", self.id, excerpt(why)),
        );
    }

    /// The person's last word on it, whatever state it is in.
    pub fn settle(&mut self, by: &SessionRef, how: Settlement, scene: &mut Scene) {
        let verb = match how {
            Settlement::Drop => "dropped",
            Settlement::Accept => "accepted",
            Settlement::Reopen => "reopened",
        };
        if let Some(owner) = self.owner().cloned().filter(|_| !self.is_over()) {
            scene.tell(&owner, format!("The user has {verb} {}. Stop working on it.", self.id));
        }
        self.answer_offer(false, scene);
        let owner = self.owner().cloned();
        match how {
            Settlement::Reopen => {
                self.former_owners.extend(owner);
                (self.rounds, self.approval, self.delivery.failed_attempts) = (0, None, 0);
                self.state = TaskState::Open;
            }
            Settlement::Accept if self.is_over() || self.status() == TaskStatus::Landing => {
                self.state = TaskState::Done { owner };
            }
            Settlement::Accept => self.pass(),
            Settlement::Drop => self.state = TaskState::Dropped { owner },
        }
        scene.record(by, Deed::Ended, format!("{verb} {}", self.id));
    }

    pub fn offer_help(&mut self, offer: Offer, scene: &mut Scene) -> Result<()> {
        let (id, next) = (self.id, "take another task, or wait with huddle_wait");
        let owner = match (self.owner(), self.status()) {
            (Some(owner), _) if owner.is_worker || offer.by.is_worker => {
                return Err(Error::new("a launched agent does not pair").hint(next));
            }
            (Some(owner), TaskStatus::Taken)
                if self.progress < PAIRING_UNTIL && self.offer().is_none() =>
            {
                owner
            }
            _ if self.offer().is_some() => {
                return Err(Error::new(format!("{id} has an offer already")).hint(next));
            }
            _ => {
                return Err(Error::new(format!(
                    "only a taken task under {PAIRING_UNTIL}% can be shared"
                ))
                .hint(next));
            }
        };
        let (by, part, seconds) = (&offer.by, excerpt(&offer.goal), scene.rules.pairing.as_secs());
        let files = crate::text::list(&offer.files, 10);
        scene.call_on(
            owner,
            id,
            format!(
                "{by} offers to take this from {id}: {part} (files: {files}). It does so in \
                 {seconds} s, unless you call huddle_task(action: \"decline\")."
            ),
        );
        scene.record(by, Deed::Paired, format!("offered to take {part} from {id}"));
        if let TaskState::Taken { offer: open, .. } = &mut self.state {
            *open = Some(offer);
        }
        Ok(())
    }

    /// Gives the offer, if it is accepted.
    pub fn answer_offer(&mut self, accepts: bool, scene: &mut Scene) -> Option<Offer> {
        let TaskState::Taken { offer, .. } = &mut self.state else { return None };
        let offer = offer.take()?;
        if let Some(owner) = self.owner().filter(|_| !accepts) {
            scene.record(
                owner,
                Deed::Paired,
                format!("declined {}'s help with {}", offer.by, self.id),
            );
            scene.tell(&offer.by, format!("Your help with {} is not needed.", self.id));
        }
        accepts.then_some(offer)
    }

    /// Moves on from whoever has gone or stayed silent. Gives an offer that now stands.
    pub fn tick(&mut self, scene: &mut Scene) -> Option<Offer> {
        let is_a_seats = self.owner().is_some_and(|owner| owner.is_worker);
        if is_a_seats && self.status() == TaskStatus::InReview && !scene.has_seats() {
            // Its review waits for its run to be resumed.
            return None;
        }
        if let Some(owner) = self.owner().cloned().filter(|_| self.status() == TaskStatus::Taken) {
            if !scene.has(&owner) {
                self.give_back(&owner, "its session ended", scene);
            } else if self.taken_at.is_some_and(|since| scene.has_stalled(&owner, since)) {
                self.give_back(&owner, "its session sat idle", scene);
                let id = self.id;
                scene.tell(&owner, format!("You were idle, so {id} went back to the board."));
            }
        }
        if let Some(request) = self.request()
            && let Some(reason) = scene.absence(&request.reviewer, request.at)
        {
            self.skip_reviewer(reason, scene);
        }
        let pairing = scene.rules.pairing;
        let TaskState::Taken { offer, .. } = &mut self.state else { return None };
        offer.take_if(|offer| !scene.has(&offer.by));
        offer.take_if(|offer| offer.at + pairing <= scene.now)
    }

    pub fn require_in_hand(&self, by: &SessionRef) -> Result<()> {
        if self.is_in_hands_of(by) {
            return Ok(());
        }
        Err(Error::new(format!("{} is not in your hands: it is {}", self.id, self.standing()))
            .hint("see the board with huddle_task(action: \"list\")"))
    }

    /// `taken by codex-1, at 40%`
    pub fn standing(&self) -> String {
        let owner = self.owner().map(|owner| format!(" by {}", owner.name)).unwrap_or_default();
        match (self.status(), self.request(), &self.approval) {
            (TaskStatus::Open, ..) => "open".to_owned(),
            (TaskStatus::Taken, ..) if self.rounds > 0 => {
                format!("being fixed{owner}, round {}", self.rounds)
            }
            (TaskStatus::Taken, ..) => format!("taken{owner}, at {}%", self.progress),
            (TaskStatus::InReview, request, _) => {
                let reviewer = request.map(|it| format!(" with {}", it.reviewer.name));
                format!("in review{}", reviewer.unwrap_or_default())
            }
            (TaskStatus::Done, _, Some(Approval { by, is_shallow })) => {
                format!(
                    "done{owner}, approved by {}{}",
                    by.name,
                    if *is_shallow { " (shallow)" } else { "" }
                )
            }
            (TaskStatus::Done, ..) if self.spec.skips_review => format!("done{owner}"),
            (TaskStatus::Done, ..) => format!("done{owner}, not reviewed"),
            (TaskStatus::Landing, ..) => "waiting to land".to_owned(),
            (TaskStatus::Stuck, ..) if self.delivery.failed_attempts >= MAX_ATTEMPTS => {
                format!("stuck after {MAX_ATTEMPTS} attempts")
            }
            (TaskStatus::Stuck, ..) => format!("stuck after {} fix rounds", self.rounds),
            (TaskStatus::Dropped, ..) => "dropped".to_owned(),
        }
    }

    pub(super) fn add_note(&mut self, by: &SessionRef, note: &str) {
        self.notes.extend((!note.trim().is_empty()).then(|| (by.clone(), note.trim().to_owned())));
        self.notes.drain(..self.notes.len().saturating_sub(MAX_NOTES));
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
