//! `huddle race`: gives one task to several agents, and applies the work of one that passes.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::hand::{Errand, Hand};
use super::prompts::Prompts;
use super::{Audience, Crew, Recruit, Seat, Update, outcome_of, worktree_name};
use crate::board::SessionRef;
use crate::board::run::Run;
use crate::error::{Error, Result};
use crate::git::Branch;
use crate::room::Room;
use crate::room::runs::{Baseline, ScratchWork};
use crate::room::worktrees::Attached;
use crate::settings::TaskKind;
use crate::sys::job::interruption;
use crate::usage::{Launch, LaunchOutcome};
use crate::{secrets, text};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Select {
    /// The lowest known cost, or else the fastest
    Cheapest,
    /// The agent that took the least time
    Fastest,
    /// The first to pass, which stops the others
    FirstPass,
}

pub struct Rules<'a> {
    /// The person's checkout when the race began.
    pub start: &'a Baseline,
    pub test_command: &'a str,
    pub select: Select,
    pub keeps_worktrees: bool,
}

pub struct Racer {
    pub mate: SessionRef,
    /// Its outcome is `Finished` only if it changed nothing, since other work is tested.
    pub launch: Launch,
    /// Why it did not pass.
    pub detail: String,
    /// As it was before the tests ran.
    pub files: ScratchWork,
    pub took: Duration,
    pub place: Attached,
    pub is_kept: bool,
    judged_at: Instant,
}

pub struct Standings {
    pub racers: Vec<Racer>,
    /// The place in `racers` of the one whose work was applied, or why none was.
    pub winner: Result<usize>,
}

pub fn race(
    room: &Room,
    run: Run,
    recruits: Vec<Recruit>,
    rules: &Rules<'_>,
    audience: &dyn Audience,
) -> Result<Standings> {
    room.runs().require_budget(&run)?;
    let crew = &Crew::muster(room, run, recruits, room.repo.here().clone(), audience)?;
    let (test_command, select) = (rules.test_command, rules.select);
    audience.show(Update::Heading("Race"));
    let finishers: Vec<Result<Racer>> = std::thread::scope(|scope| {
        let start = |seat| {
            scope.spawn(move || crew.compete(seat, &crew.open_room()?, test_command, select))
        };
        crew.seats.iter().map(start).collect::<Vec<_>>().into_iter().map(outcome_of).collect()
    });
    let mut racers = Vec::new();
    for (finisher, seat) in finishers.into_iter().zip(&crew.seats) {
        match finisher {
            Ok(racer) => racers.push(racer),
            Err(error) => crew.warn(&Error {
                message: format!("{} is out: {}", seat.mate, error.message),
                ..error
            }),
        }
    }
    let winner = interruption::check().and_then(|()| choose(&racers, select)).and_then(|place| {
        apply(room, &racers[place], rules.start, &crew.run.target).map(|()| place)
    });
    crew.dismiss(room)?;
    for racer in &mut racers {
        // With no winner, any work may still be worth a look.
        racer.is_kept = rules.keeps_worktrees || winner.is_err() && !racer.files.is_empty();
        if !racer.is_kept {
            room.person()?
                .runs()
                .discard(&racer.place.worktree)
                .err()
                .inspect(|error| crew.warn(error));
        }
    }
    Ok(Standings { racers, winner })
}

impl Crew<'_> {
    fn compete(
        &self,
        seat: &Seat,
        room: &Room,
        test_command: &str,
        select: Select,
    ) -> Result<Racer> {
        let hand =
            Hand::enter(self, seat, room, worktree_name(&self.run, &seat.mate.agent)?, true)?;
        let checkout = &hand.place.checkout;
        let prepare = || {
            room.runs().copy_changes_to(checkout)?;
            hand.set_up()?;
            room.runs().baseline(checkout)
        };
        let start = prepare()
            .inspect_err(|_: &Error| drop(hand.session.runs().discard(&hand.place.worktree)))?;
        let prompt = Prompts::new(&hand)?.race();
        let debrief = hand
            .launch(&Errand { may_edit: true, ..Errand::ask("racing", prompt, TaskKind::Code) })?;
        let (mut launch, mut detail, files) =
            (debrief.launch, debrief.words, room.runs().work_since(&start)?);
        if launch.outcome == LaunchOutcome::Finished && !files.is_empty() {
            self.audience.show(Update::Errand(&seat.mate, Some("being tested")));
            (launch.outcome, detail) = match room.runs().run_tests(test_command, checkout) {
                Ok(tests) if tests.succeeded() => (LaunchOutcome::Passed, String::new()),
                Ok(tests) => {
                    let output = format!("{}\n({})", tests.output.trim_end(), tests.ending());
                    (
                        LaunchOutcome::Failed,
                        secrets::scrub(&text::last_lines(output.trim_start(), 5)),
                    )
                }
                Err(error) => (LaunchOutcome::Stopped, error.message),
            };
            if launch.outcome != LaunchOutcome::Stopped {
                room.runs().record_verdict(launch.id, launch.outcome == LaunchOutcome::Passed)?;
            }
            self.audience.show(Update::Errand(&seat.mate, None));
        }
        if launch.outcome == LaunchOutcome::Passed && select == Select::FirstPass {
            self.is_called_off.store(true, Ordering::Relaxed);
        }
        let (mate, took, judged_at) = (seat.mate.clone(), debrief.took, Instant::now());
        Ok(Racer { mate, launch, detail, files, took, place: hand.place, is_kept: true, judged_at })
    }
}

fn choose(racers: &[Racer], select: Select) -> Result<usize> {
    let cost = |racer: &Racer| racer.launch.cost.map_or(f64::INFINITY, |cost| cost.0);
    let passing =
        racers.iter().enumerate().filter(|(_, it)| it.launch.outcome == LaunchOutcome::Passed);
    let best = passing.min_by(|(_, a), (_, b)| match select {
        Select::Cheapest => cost(a).total_cmp(&cost(b)).then(a.took.cmp(&b.took)),
        Select::Fastest => a.took.cmp(&b.took),
        Select::FirstPass => a.judged_at.cmp(&b.judged_at),
    });
    best.map(|(place, _)| place).ok_or_else(|| {
        Error::new("no agent made a change that passes the tests").detail("nothing was changed")
    })
}

fn apply(room: &Room, winner: &Racer, start: &Baseline, branch: &Branch) -> Result<()> {
    let place = winner.place.worktree.root.display();
    let clashes = start.in_the_way_of(&winner.files)?;
    let adopted = if room.repo.here().branch()?.as_ref() != Some(branch) {
        Err(Error::new(format!("this checkout is no longer on {branch}")))
    } else if clashes.is_empty() {
        room.act_as(winner.mate.id)?.recovery().adopt(&winner.files)
    } else {
        let files = text::list(clashes, 8);
        Err(Error::new(format!(
            "it would overwrite what is changed here, or hidden from git: {files}"
        )))
    };
    adopted.map_err(|error| {
        Error::new(format!("{}'s work passed, but was not applied", winner.mate))
            .detail(error.message)
            .hint(format!("copy what you want from `{place}`"))
    })
}
