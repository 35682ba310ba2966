use self::Move::{Abandon, Deliver, GiveBack, Help, Reject, Report, Settle, Submit, Take, Tick};
use super::delivery::FailedAttempt;
use super::*;
use crate::board::moves::Settlement::{Accept, Drop, Reopen};
use crate::board::testing::Meanwhile::{self, Idles, Leaves, Seconds};
use crate::board::testing::Who::{self, Ann, Bob, Cat, Person};
use crate::board::testing::{self, PAIRING, SILENCE};

#[derive(Clone, Copy, Debug)]
pub enum Move {
    Take(Who),
    Report(Who, u8),
    Submit(Who),
    GiveBack(Who),
    Help(Who),
    /// With what it verified, and its findings.
    Review(Who, &'static str, &'static [&'static str]),
    Reject,
    Abandon,
    Deliver,
    Settle(Settlement),
    Tick(Meanwhile),
}

/// The moves that lead to a state, the move to try, and then the task's standing and the
/// [`testing::summary`] of that move.
pub type Row<'a> = (&'a [Move], Move, &'a str, &'a str);

pub fn check(spec: &TaskSpec, rows: &[Row<'_>]) {
    for &(before, last, standing, summary) in rows {
        let (task, did) = run(spec, &[before, &[last]].concat());
        assert_eq!((&*task.standing(), &*did), (standing, summary), "{last:?} after {before:?}");
    }
}

/// Gives the task, and what the last move did.
fn run(spec: &TaskSpec, moves: &[Move]) -> (Task, String) {
    let (mut context, person) = (testing::context(), Person.session());
    let mut task = Task::new(TaskId::from(1), spec.clone(), &person, &mut Effects::default());
    let mut did = String::new();
    for &next in moves {
        let (effects, mut outcome) = (&mut Effects::default(), Ok(()));
        match next {
            Take(who) => task.take(&who.session(), None, &context, effects),
            Report(who, at) => {
                outcome = task.report(&who.session(), Some(at), "", &context, effects);
            }
            Submit(who) => outcome = task.submit(&who.session(), "did it", &context, effects),
            GiveBack(who) => task.give_back(&who.session(), "too hard", effects),
            Help(who) => {
                let (by, goal) = (who.session(), "the tests".to_owned());
                let offer = Offer { by, goal, files: Vec::new(), at: context.now };
                outcome = task.offer_help(offer, &context, effects);
            }
            Move::Review(who, verified, findings) => {
                outcome =
                    task.review(&who.session(), verified, findings, &context, effects).map(drop);
            }
            Reject => task.fail_attempt(&person, FailedAttempt::Rejected, "red", &context, effects),
            Abandon => {
                task.fail_attempt(&person, FailedAttempt::Abandoned, "hung", &context, effects);
            }
            Deliver => task.deliver(&person, None, effects),
            Settle(how) => task.settle(&person, how, effects),
            Tick(meanwhile) => {
                meanwhile.change(&mut context);
                if let Some(offer) = task.tick(&context, effects) {
                    return (task, format!("{}'s offer stands", offer.by));
                }
            }
        }
        (task, did) = (testing::reloaded(&task), testing::summary(&outcome, effects));
    }
    (task, did)
}

#[test]
#[rustfmt::skip]
fn a_task_moves_between_the_board_its_owner_and_the_person() {
    let taken = &[Take(Ann)];
    let idle = &[Take(Ann), Tick(Idles(Ann))];
    let idle_alone = &[Take(Ann), Tick(Idles(Ann)), Tick(Leaves(Bob)), Tick(Leaves(Cat))];
    check(&TaskSpec::default(), &[
        (&[], Take(Ann), "taken by ann, at 0%", "TaskTaken"),
        (&[], Submit(Ann), "open", "!NotOwner"),
        (taken, Report(Ann, 39), "taken by ann, at 39%", "TaskProgressed"),
        (taken, Report(Bob, 39), "taken by ann, at 0%", "!NotOwner"),
        (taken, GiveBack(Ann), "open", "TaskReturned"),
        (taken, Tick(Leaves(Ann)), "open", "TaskReturned"),
        (taken, Tick(Seconds(SILENCE)), "taken by ann, at 0%", ""),
        (idle, Tick(Seconds(SILENCE - 1)), "taken by ann, at 0%", ""),
        (idle, Tick(Seconds(SILENCE)), "open", "TaskReturned ann:ReturnedAsIdle"),
        (idle_alone, Tick(Seconds(SILENCE)), "taken by ann, at 0%", ""),
        (&[], Settle(Accept), "done, not reviewed", "TaskAccepted"),
        (taken, Settle(Accept), "done by ann, not reviewed", "TaskAccepted ann:Settled"),
        (taken, Settle(Drop), "dropped", "TaskDropped ann:Settled"),
        (&[Take(Ann), Settle(Drop)], Settle(Reopen), "open", "TaskReopened"),
    ]);
}

#[test]
#[rustfmt::skip]
fn an_offer_of_help_stands_unless_something_ends_it() {
    let (offered, taken) = (&[Take(Ann), Help(Bob)], "taken by ann, at 0%");
    check(&TaskSpec::default(), &[
        (&[], Help(Bob), "open", "!NotShareable"),
        (&[Take(Ann)], Help(Bob), taken, "HelpOffered ann:HelpOffered"),
        (&[Take(Ann), Report(Ann, 50)], Help(Bob), "taken by ann, at 50%", "!NotShareable"),
        (offered, Help(Cat), taken, "!OfferIsOpen"),
        (offered, Tick(Seconds(PAIRING - 1)), taken, ""),
        (offered, Tick(Seconds(PAIRING)), taken, "bob's offer stands"),
        (offered, Tick(Leaves(Bob)), taken, "OfferLapsed"),
        (offered, GiveBack(Ann), "open", "HelpDeclined TaskReturned bob:HelpNotNeeded"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_runs_task_is_done_only_once_it_has_landed() {
    let spec = TaskSpec { run: Some(RunId::from(1)), skips_review: true, ..TaskSpec::default() };
    let landing = [Take(Ann), Submit(Ann)];
    let second = [&landing[..], &[Reject, Submit(Ann)]].concat();
    let third = [&second[..], &[Reject, Take(Bob), Submit(Bob)]].concat();
    let reopened = [&landing[..], &[Settle(Reopen)]].concat();
    check(&spec, &[
        (&[Take(Ann)], Submit(Ann), "waiting to land", "TaskSubmitted"),
        (&[Take(Ann)], Settle(Accept), "waiting to land", "TaskAccepted ann:Settled"),
        (&landing, Settle(Accept), "done by ann", "TaskAccepted ann:Settled"),
        (&landing, Deliver, "done by ann", "TaskDelivered"),
        (&landing, Reject, "taken by ann, at 100%", "AttemptRejected ann:AttemptRejected"),
        (&[Take(Ann)], Abandon, "open", "TaskReturned ann:ReturnedAsFailed"),
        (&second, Reject, "open", "TaskReturned ann:ReturnedAsFailed"),
        (&third, Reject, "stuck after 3 attempts", "AttemptsExhausted bob:AttemptsExhausted"),
        (&reopened, Reject, "open", "TaskReturned you:ReturnedAsFailed"),
        (&[Take(Ann), Settle(Drop)], Reject, "dropped", ""),
    ]);
}

#[test]
fn a_task_that_is_given_back_remembers_who_had_it_and_when() {
    let (task, _) = run(&TaskSpec::default(), &[Take(Ann), GiveBack(Ann)]);
    assert_eq!((task.owner(), task.taken_at), (None, Some(Timestamp::default())));
    assert_eq!(task.former_owners, [Ann.session()]);
}
