//! Keeps every seat busy with what the room is waiting for, until it waits for nothing.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::thread::{Scope, ScopedJoinHandle};
use std::time::Duration;

use super::strengths::Strengths;
use super::{Crew, Seat, outcome_of, worktree_name};
use crate::board::task::{Task, TaskStatus};
use crate::error::{Error, Result};
use crate::ids::{DiscussionId, TaskId, WorktreeName};
use crate::render::board;
use crate::room::Room;
use crate::sys::job::interruption;

const POLL: Duration = Duration::from_millis(100);

/// The approved tasks that cannot land, each with what is in its way.
pub type Held = BTreeMap<TaskId, Error>;

struct Dispatcher<'scope, 'env> {
    crew: &'env Crew<'env>,
    room: &'scope Room,
    scope: &'scope Scope<'scope, 'env>,
    threads: Vec<Thread<'scope, 'env>>,
    held: Held,
    /// What has ended the run. Launches that are under way are let finish.
    halt: Option<Error>,
    /// What the person was last told that the run is waiting for.
    awaited: String,
}

struct Thread<'scope, 'env> {
    /// `None` for a landing.
    seat: Option<&'env Seat>,
    /// Whose worktree it is using.
    task: Option<TaskId>,
    handle: ScopedJoinHandle<'scope, Result<()>>,
}

/// Returns when the council has ended.
pub(super) fn sit(crew: &Crew<'_>, room: &Room, council: DiscussionId) -> Result<()> {
    run(crew, room, Some(council)).map(drop)
}

/// Returns when no task of the run can get any further.
pub(super) fn build(crew: &Crew<'_>, room: &Room) -> Result<Held> {
    run(crew, room, None)
}

fn run(crew: &Crew<'_>, room: &Room, council: Option<DiscussionId>) -> Result<Held> {
    std::thread::scope(|scope| {
        let (threads, held, awaited) = Default::default();
        let mut dispatcher = Dispatcher { crew, room, scope, threads, held, halt: None, awaited };
        loop {
            dispatcher.collect();
            let awaited = dispatcher.step(council).unwrap_or_else(|error| {
                dispatcher.halt.get_or_insert(error);
                None
            });
            match awaited.filter(|_| dispatcher.halt.is_none()) {
                None if dispatcher.threads.is_empty() => {
                    return dispatcher.halt.map_or(Ok(dispatcher.held), Err);
                }
                Some(awaited) if dispatcher.threads.is_empty() && awaited != dispatcher.awaited => {
                    crew.tell(&awaited);
                    dispatcher.awaited = awaited;
                }
                _ => std::thread::sleep(POLL),
            }
        }
    })
}

impl<'env> Dispatcher<'_, 'env> {
    fn collect(&mut self) {
        for Thread { seat, task, handle } in
            self.threads.extract_if(.., |it| it.handle.is_finished())
        {
            match (outcome_of(handle), seat, task) {
                (Err(error), None, Some(task)) if interruption::check().is_ok() => {
                    self.crew.tell(&format!("{task} cannot land yet: {}", error.message));
                    self.held.insert(task, error);
                }
                (Err(error), ..) => drop(self.halt.get_or_insert(error)),
                (Ok(()), ..) => {}
            }
        }
    }

    /// Starts what can be started, and gives what is being waited for beyond the crew.
    fn step(&mut self, council: Option<DiscussionId>) -> Result<Option<String>> {
        interruption::check()?;
        match council {
            Some(id) => self.step_council(id),
            None => self.step_board(),
        }
    }

    fn step_council(&mut self, id: DiscussionId) -> Result<Option<String>> {
        let council = self.room.person()?.board().discussion(Some(id))?;
        for seat in self.free_seats().into_iter().filter(|it| council.awaited().contains(&&it.mate))
        {
            self.start(Some(seat), None, move |crew, room| crew.discuss(seat, room, id));
        }
        Ok((!council.is_over()).then(|| format!("{id} is {}", council.standing())))
    }

    fn step_board(&mut self) -> Result<Option<String>> {
        let (board, run) = (self.room.board().refresh_tasks()?, self.crew.run.id);
        for task in board.iter().filter(|task| task.spec.run != Some(run)) {
            // That is left from another run, which this one does not spend on.
            if let Some(request) = task.request().filter(|it| it.reviewer.is_worker) {
                self.room.act_as(request.reviewer.id)?.board().miss_review(task.id)?;
            }
        }
        let is_free = |task: &&Task| self.threads.iter().all(|it| it.task != Some(task.id));
        let tasks: Vec<&Task> =
            board.iter().filter(|it| it.spec.run == Some(run)).filter(is_free).collect();
        for task in tasks.iter().filter(|task| task.status() == TaskStatus::Landing) {
            self.land(task)?;
        }
        for seat in self.free_seats() {
            let is_awaited = |task: &&&Task| task.awaited().contains(&&seat.mate);
            // Reviews first, since others wait for those.
            let duty = tasks.iter().filter(is_awaited).min_by_key(|it| it.request().is_none());
            if let Some(task) = duty.map(|task| (*task).clone()) {
                self.start(Some(seat), Some(task.id), move |crew, room| {
                    if task.is_in_hands_of(&seat.mate) {
                        crew.build(seat, room, &task)
                    } else {
                        crew.review(seat, room, &task)
                    }
                });
            }
        }
        let ready = tasks.iter().filter(|it| it.is_ready());
        self.hand_out(&ready.copied().collect::<Vec<_>>(), &board)?;
        if self.crew.able().next().is_none()
            && self.threads.is_empty()
            && tasks.iter().any(|it| !it.is_over())
        {
            return Err(super::nobody_left());
        }
        let others = tasks.iter().find(|task| task.awaited().iter().any(|mate| !mate.is_worker));
        Ok(others
            .map(|task| format!("waiting for {}, which is {}", task.id, board::standing(task))))
    }

    /// The best fit first, so a seat gets what it is not good at only if no better one is free.
    fn hand_out(&mut self, ready: &[&Task], board: &[Task]) -> Result<()> {
        let seats = self.free_seats();
        if ready.is_empty() || seats.is_empty() {
            return Ok(());
        }
        self.room.runs().require_budget(&self.crew.run)?;
        let strengths = Strengths::load(self.room)?;
        let has_failed = |seat: &Seat, task: &Task| {
            task.delivery.setback.is_some() && task.former_owners.last() == Some(&seat.mate)
        };
        let mut pairs: Vec<(&Seat, &Task)> =
            ready.iter().flat_map(|task| seats.iter().map(move |seat| (*seat, *task))).collect();
        pairs.sort_by_key(|(seat, task)| {
            (has_failed(seat, task), Reverse(strengths.fit(&seat.mate, &task.spec)))
        });
        for (seat, task) in pairs {
            let is_busy = self.threads.iter().any(|it| it.task == Some(task.id) || it.has(seat));
            // It tries again itself only when there is nobody else to wait for.
            let gives_way =
                has_failed(seat, task) && self.threads.iter().any(|it| it.seat.is_some());
            if is_busy || gives_way {
                continue;
            }
            let session = self.room.act_as(seat.mate.id)?;
            if let Some(task) =
                session.board().assign_task(task, &self.worktree_for(task, board)?)?
            {
                // A landing may be moving that checkout.
                if !self.is_landing() {
                    self.room.runs().commit_contract(&self.crew.run.target)?;
                }
                self.start(Some(seat), Some(task.id), move |crew, room| {
                    crew.build(seat, room, &task)
                });
            }
        }
        Ok(())
    }

    /// Its own, unless it goes on from a failing test that no other task has taken up.
    fn worktree_for(&self, task: &Task, board: &[Task]) -> Result<WorktreeName> {
        let tests = board.iter().filter(|it| it.spec.must_fail && task.spec.after.contains(&it.id));
        let is_unshared = |name: &WorktreeName| {
            board.iter().filter(|it| it.delivery.worktree.as_ref() == Some(name)).count() == 1
        };
        let inherited = tests.filter_map(|test| test.delivery.worktree.clone()).find(is_unshared);
        inherited.map_or_else(|| worktree_name(&self.crew.run, task.id), Ok)
    }

    fn land(&mut self, task: &Task) -> Result<()> {
        let (run, id) = (&self.crew.run, task.id);
        if self.held.contains_key(&id) || self.is_landing() {
            return Ok(());
        }
        let question =
            format!("Land {id} {} on {}, if the tests pass?", board::title(task), run.target);
        if run.options.asks_first
            && !task.spec.must_fail
            && !self.crew.audience.agrees(&question)?
        {
            self.held.insert(id, Error::new("you said no"));
            return Ok(());
        }
        let task = task.clone();
        self.start(None, Some(id), move |crew, room| crew.deliver(room, &task));
        Ok(())
    }

    fn is_landing(&self) -> bool {
        self.threads.iter().any(|thread| thread.seat.is_none())
    }

    fn free_seats(&self) -> Vec<&'env Seat> {
        let is_free =
            |seat: &&Seat| self.halt.is_none() && !self.threads.iter().any(|it| it.has(seat));
        self.crew.able().filter(is_free).collect()
    }

    fn start(
        &mut self,
        seat: Option<&'env Seat>,
        task: Option<TaskId>,
        work: impl FnOnce(&Crew<'_>, &Room) -> Result<()> + Send + 'env,
    ) {
        let crew = self.crew;
        let handle = self.scope.spawn(move || work(crew, &crew.open_room()?));
        self.threads.push(Thread { seat, task, handle });
    }
}

impl Thread<'_, '_> {
    fn has(&self, seat: &Seat) -> bool {
        self.seat.is_some_and(|own| own.mate == seat.mate)
    }
}
