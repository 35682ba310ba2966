use self::Move::{Abort, Agree, Answer, Ask, Conclude, Critique, Object, Plan, Say, Tick};
use super::*;
use crate::board::testing::Meanwhile::{self, Leaves, Seconds};
use crate::board::testing::Who::{self, Ann, Bob, Cat, Person};
use crate::board::testing::{self, SILENCE};

const ENDED: &str = "DiscussionEnded ann:DiscussionEnded bob:DiscussionEnded";

#[derive(Clone, Copy, Debug)]
enum Move {
    Say(Who),
    Conclude(Who),
    /// With what it adopts, and the flaws.
    Critique(Who, &'static [&'static str], &'static [&'static str]),
    Plan(Who, &'static str),
    Agree(Who),
    Object(Who),
    Ask(Who),
    Abort(Who),
    Answer,
    Tick(Meanwhile),
}

/// Each row has the moves that lead to a state, the move to try, and then the discussion's standing
/// and the [`testing::summary`] of that move. Ann has opened it with Bob.
fn check(kind: &DiscussionKind, rows: &[(&[Move], Move, &str, &str)]) {
    for &(before, last, standing, summary) in rows {
        let (mut context, effects) = (testing::context(), &mut Effects::default());
        let (id, members) = (DiscussionId::from(1), vec![Ann.session(), Bob.session()]);
        let mut talk = Discussion::open(id, kind.clone(), "how?", members, &context, effects);
        let mut did = String::new();
        for &next in before.iter().chain([&last]) {
            let effects = &mut Effects::default();
            let outcome = apply(&mut talk, next, &mut context, effects);
            (talk, did) = (testing::reloaded(&talk), testing::summary(&outcome, effects));
        }
        assert_eq!((&*talk.standing(), &*did), (standing, summary), "{last:?} after {before:?}");
    }
}

fn apply(
    talk: &mut Discussion,
    next: Move,
    context: &mut BoardContext,
    effects: &mut Effects,
) -> Result<(), Refusal> {
    let (who, action) = match next {
        Say(who) => (who, DiscussionMove::Say("so")),
        Conclude(who) => {
            let (decisions, questions) = (Vec::new(), Vec::new());
            (who, DiscussionMove::Conclude { problem: "it", approach: "so", decisions, questions })
        }
        Critique(who, adopts, flaws) => {
            (who, DiscussionMove::Critique { adopts: adopts.into(), flaws: flaws.into() })
        }
        Plan(who, line) => {
            (who, DiscussionMove::Plan { approach: "so", tasks: vec![line], contract: None })
        }
        Agree(who) => (who, DiscussionMove::Agree),
        Object(who) => (who, DiscussionMove::Object("no")),
        Ask(who) => (who, DiscussionMove::Ask("why?")),
        Abort(who) => (who, DiscussionMove::Abort("enough")),
        Answer => return talk.answer(&Person.session(), "because", context, effects),
        Tick(meanwhile) => {
            meanwhile.change(context);
            talk.tick(context, effects);
            return Ok(());
        }
    };
    talk.make_move(&who.session(), action.map(String::from), context, effects)
}

#[test]
#[rustfmt::skip]
fn a_brainstorm_goes_by_turns_until_it_is_agreed_or_given_up() {
    let (asked, for_user) = (&[Ask(Bob)], "waiting for the user's answer");
    let long = [Say(Bob), Say(Ann)];
    check(&DiscussionKind::Brainstorm(Brainstorm::default()), &[
        (&[], Say(Bob), "waiting for ann", "TurnTaken ann:BrainstormTurn"),
        (&[], Say(Ann), "waiting for bob", "!OutOfTurn"),
        (&[], Say(Cat), "waiting for bob", "!NotMember"),
        (&[], Agree(Bob), "waiting for bob", "!OffFormat"),
        (&[Agree(Bob)], Agree(Bob), "abandoned", &format!("!BrainstormAbandoned {ENDED}")),
        (&[Conclude(Bob)], Agree(Ann), "concluded", &format!("TurnTaken ApproachAdopted {ENDED}")),
        (&[Conclude(Bob), Object(Ann)], Agree(Bob), "waiting for bob", "!OffFormat"),
        (&long, Say(Bob), "exhausted", &format!("TurnTaken {ENDED}")),
        (&long, Conclude(Bob), "waiting for ann", "TurnTaken ann:BrainstormTurn"),
        (&[], Abort(Person), "aborted", ENDED),
        (&[Abort(Ann)], Say(Bob), "aborted", "!DiscussionIsOver"),
        (&[], Tick(Seconds(SILENCE - 1)), "waiting for bob", ""),
        (&[], Tick(Seconds(SILENCE)), "abandoned", ENDED),
        (&[], Answer, "waiting for bob", "!NoQuestion"),
        (asked, Ask(Ann), for_user, "!QuestionIsOpen"),
        (asked, Answer, "waiting for bob", "TurnTaken ann:QuestionAnswered bob:QuestionAnswered bob:YourTurn"),
        (asked, Tick(Seconds(3 * SILENCE - 1)), for_user, ""),
        (asked, Tick(Seconds(3 * SILENCE)), "waiting for bob", "QuestionLapsed ann:QuestionLapsed bob:QuestionLapsed bob:YourTurn"),
        (asked, Tick(Leaves(Ann)), "abandoned", ENDED),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_council_goes_through_its_phases_and_skips_whoever_holds_it_up() {
    let all = [
        Say(Ann), Say(Bob),
        Critique(Ann, &["bob: its name"], &[]), Critique(Bob, &[], &["ann: slow"]),
        Plan(Bob, "do it"), Object(Ann), Plan(Bob, "do it well"),
    ];
    let members = [Ann, Bob].map(|who| (who.session(), 0));
    check(&DiscussionKind::Council(Council::of(members.into_iter())), &[
        (&[], Say(Ann), "waiting for bob", "TurnTaken"),
        (&[], Say(Person), "waiting for ann, bob", "!NotInCouncil"),
        (&all[..1], Say(Ann), "waiting for bob", "!NotAwaited"),
        (&all[..1], Say(Bob), "waiting for ann, bob", "TurnTaken ann:CouncilWaits bob:CouncilWaits"),
        (&all[..2], Critique(Ann, &["cat: its name"], &[]), "waiting for ann, bob", "!OffFormat"),
        (&all[..2], all[2], "waiting for bob", "IdeaAdopted TurnTaken"),
        (&all[..3], all[3], "waiting for bob", "TurnTaken bob:CouncilWaits"),
        (&all[..4], Plan(Bob, "do it | after: 1"), "waiting for bob", "!OffFormat"),
        (&all[..4], Tick(Leaves(Bob)), "waiting for ann", "MemberSkipped bob:SkippedInCouncil ann:CouncilWaits"),
        (&all[..5], Agree(Ann), "concluded", &format!("TurnTaken {ENDED}")),
        (&all[..5], Object(Ann), "waiting for bob", "TurnTaken bob:CouncilWaits"),
        (&all, Object(Ann), "concluded", &format!("TurnTaken {ENDED}")),
        (&[Agree(Ann)], Agree(Ann), "waiting for bob", "!OffFormat MemberSkipped ann:SkippedInCouncil"),
        (&[Tick(Leaves(Ann))], Tick(Seconds(SILENCE)), "abandoned",
            "MemberSkipped DiscussionEnded bob:SkippedInCouncil ann:DiscussionEnded bob:DiscussionEnded"),
    ]);
}
