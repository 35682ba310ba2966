//! What a seat is launched for in a `huddle join`, and what is done about how that ends.

use std::sync::atomic::Ordering;

use super::hand::{Debrief, Errand, Hand};
use super::prompts::Prompts;
use super::{Crew, Seat, strengths, worktree_name};
use crate::board::delivery::FailedAttempt;
use crate::board::discussion::{Discussion, DiscussionMove};
use crate::board::review::Remark;
use crate::board::task::{Task, TaskStatus};
use crate::error::{Error, Result};
use crate::ids::{DiscussionId, WorktreeName};
use crate::render::board;
use crate::room::Room;
use crate::settings::TaskKind;
use crate::sys::job::interruption;
use crate::text;
use crate::usage::LaunchOutcome;

pub(super) const DESK: &str = "desk";
const MAX_CRASHES: u8 = 2;

impl Crew<'_> {
    /// Has a seat make its move in the council. One that makes none is off-format.
    pub(super) fn discuss(&self, seat: &Seat, room: &Room, id: DiscussionId) -> Result<()> {
        self.visit(seat, room, worktree_name(&self.run, DESK)?, true, |hand| {
            let turns = |talk: &Discussion| {
                talk.state.turns.iter().filter(|turn| turn.by == seat.mate).count()
            };
            let before = hand.session.board().discussion(Some(id))?;
            let prompt = Prompts::new(hand)?.council(&before);
            hand.run(&Errand::ask("in council", prompt, TaskKind::Planning))?;
            let after = hand.session.board().discussion(Some(id))?;
            if turns(&after) == turns(&before) && after.awaited().contains(&&seat.mate) {
                // The refusal is the point.
                drop(hand.session.board().discuss(Some(id), DiscussionMove::Nothing));
            }
            Ok(())
        })
    }

    /// Has a seat put the tasks on the board by itself.
    pub(super) fn plan(&self, seat: &Seat, room: &Room) -> Result<()> {
        self.visit(seat, room, worktree_name(&self.run, DESK)?, true, |hand| {
            let prompt = Prompts::new(hand)?.plan(&room.board().tasks_of(self.run.id)?);
            hand.run(&Errand::ask("planning", prompt, TaskKind::Planning)).map(drop)
        })
    }

    pub(super) fn review(&self, seat: &Seat, room: &Room, task: &Task) -> Result<()> {
        let is_crews = task.owner().is_some_and(|owner| owner.is_worker);
        let (name, is_scratch) = match task.delivery.worktree.clone().filter(|_| is_crews) {
            Some(name) => (name, false),
            None => (worktree_name(&self.run, DESK)?, true),
        };
        self.visit(seat, room, name, is_scratch, |hand| {
            let (title, prompt) = (
                format!("reviewing {}", task.id),
                Prompts::new(hand)?.review(&room.board().task_details(task.id)?, is_crews),
            );
            let debrief = hand.run(&Errand {
                task: Some(task.id),
                ..Errand::ask(&title, prompt, TaskKind::Review)
            })?;
            if room.board().refresh_task(task.id)?.awaited().contains(&&seat.mate) {
                // Findings in prose count. Prose with none may be anything, and is no approval.
                if Remark::within(&debrief.words).next().is_some() {
                    drop(hand.session.board().review_task(Some(task.id), &debrief.words, &[]));
                } else {
                    self.warn(&Error::new(format!("{} gave no review of {}", seat.mate, task.id)));
                }
            }
            let task = hand.session.board().miss_review(task.id)?;
            if matches!(task.status(), TaskStatus::Taken | TaskStatus::Stuck) {
                let failures = text::list(&task.failures, 3);
                self.tell(&format!("{} failed {}'s review: {failures}", task.id, seat.mate));
                hand.session
                    .sharing()
                    .record_lesson(self.run.id, &format!("A review found {failures}"))?;
            }
            Ok(())
        })
    }

    /// Has a seat work on a task that is in its hands, and hands it in if the agent has not.
    pub(super) fn build(&self, seat: &Seat, room: &Room, task: &Task) -> Result<()> {
        let id = task.id;
        let name =
            task.delivery.worktree.clone().map_or_else(|| worktree_name(&self.run, id), Ok)?;
        self.visit(seat, room, name, false, |hand| {
            hand.set_up()?;
            let conflicts = room.runs().merge_target(
                &room.worktrees().branch_state(hand.place.worktree.clone())?,
                &hand.place.checkout,
            )?;
            let mut launches = room.runs().launches_of(self.run.id)?;
            launches.retain(|launch| launch.built(id));
            // A conversation that has crashed or hung might do so again.
            let last = launches.pop().filter(|it| {
                it.agent == seat.mate.agent
                    && !matches!(it.outcome, LaunchOutcome::Crashed | LaunchOutcome::Hung)
            });
            let verb = if task.delivery.setback.is_some() || task.rounds > 0 {
                "fixing"
            } else {
                "building"
            };
            let debrief = hand.run(&Errand {
                title: &format!("{verb} {id} {}", board::title(task)),
                prompt: Prompts::new(hand)?.build(&room.board().task_details(id)?, &conflicts),
                kind: strengths::kind_of(&task.spec),
                task: Some(id),
                may_edit: true,
                resumes: last.and_then(|launch| launch.conversation),
            })?;
            hand.conclude(&room.board().refresh_task(id)?, &debrief)
        })
    }

    /// Does something in a worktree, and then brings the seat back to the desk.
    pub(super) fn visit<T>(
        &self,
        seat: &Seat,
        room: &Room,
        name: WorktreeName,
        is_scratch: bool,
        work: impl FnOnce(&Hand<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut hand = Hand::enter(self, seat, room, name, is_scratch)?;
        let outcome = work(&hand);
        hand.session.turns().move_to(&self.desk)?;
        if seat.is_dropped.load(Ordering::Relaxed) {
            hand.session.sessions().leave()?;
        }
        outcome
    }
}

impl Hand<'_> {
    /// Launches, and drops an agent that is of no more use. An error ends the run.
    pub fn run(&self, errand: &Errand<'_>) -> Result<Debrief> {
        let (crew, seat) = (self.crew, self.seat);
        let debrief = self.launch(errand)?;
        interruption::check()?;
        let (mate, outcome, why) = (&seat.mate, debrief.launch.outcome, &debrief.words);
        let is_dropped = match outcome {
            LaunchOutcome::OverBudget => {
                return Err(self
                    .session
                    .room
                    .runs()
                    .exhausted_budget(&crew.run)?
                    .unwrap_or_else(|| Error::new(why)));
            }
            LaunchOutcome::SignedOut | LaunchOutcome::RateLimited => true,
            LaunchOutcome::Crashed | LaunchOutcome::Hung => {
                seat.crashes_in_a_row.fetch_add(1, Ordering::Relaxed) + 1 >= MAX_CRASHES
                    && crew.able().count() > 1
            }
            _ => {
                seat.crashes_in_a_row.store(0, Ordering::Relaxed);
                return Ok(debrief);
            }
        };
        seat.is_dropped.store(is_dropped, Ordering::Relaxed);
        let fate = if is_dropped { ", and is dropped from this run" } else { "" };
        crew.warn(&Error::new(format!("{mate} {outcome}{fate}")).detail(why));
        Ok(debrief)
    }

    /// Moves a task on from a launch that was to do it.
    fn conclude(&self, task: &Task, debrief: &Debrief) -> Result<()> {
        let (id, mate, outcome) = (task.id, &self.seat.mate, debrief.launch.outcome);
        let is_in_hand = task.is_in_hands_of(mate);
        let (setback, why) = match outcome {
            LaunchOutcome::Finished if task.status() == TaskStatus::Open => {
                (FailedAttempt::Abandoned, format!("{mate} gave it up"))
            }
            LaunchOutcome::Crashed | LaunchOutcome::Hung if is_in_hand => {
                let why = format!(
                    "{mate} {outcome}: {}\nWhat it had done is still in the worktree.",
                    debrief.words
                );
                (FailedAttempt::Abandoned, why)
            }
            LaunchOutcome::Finished if is_in_hand => match self.hand_in(task, &debrief.words)? {
                Some(why) => (FailedAttempt::Rejected, why.to_owned()),
                None => return Ok(()),
            },
            _ => return Ok(()),
        };
        let task = self.session.board().record_failed_attempt(id, setback, &why)?;
        self.crew.tell_of_setback(&task);
        let title = board::title(&task);
        self.session.sharing().record_lesson(
            self.crew.run.id,
            &format!("On {title}, {}", why.replace(mate.name.as_str(), mate.agent.as_str())),
        )
    }

    /// Gives what is wrong, if it cannot be handed in.
    fn hand_in(&self, task: &Task, summary: &str) -> Result<Option<&'static str>> {
        let (room, mut items) = (self.session.room, Vec::new());
        if task.spec.must_fail {
            let Some(command) = self.crew.test_command_in(room, &self.place.checkout)? else {
                return Ok(Some("the project has no test command"));
            };
            let finished = room.runs().run_tests(&command, &self.place.checkout)?;
            if finished.succeeded() {
                return Ok(Some("the tests pass, and the new one has to fail"));
            }
            let output =
                format!("$ {command}\n{}\n(failed: it {})", finished.output, finished.ending());
            items.push(
                self.session
                    .sharing()
                    .share_output(&output, &format!("{}'s failing test", task.id))?,
            );
        }
        let summary = room.sanitize(text::cut(summary, room.settings.limits.note.value()))?;
        self.session.board().finish_task(Some(task.id), &summary, &items).map(|_| None)
    }
}
