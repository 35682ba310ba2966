use crate::board::task::TaskSpec;
use crate::board::task::tests::Move::{self, Report, Review, Submit, Take, Tick};
use crate::board::task::tests::check;
use crate::board::testing::Meanwhile::{Leaves, Seconds};
use crate::board::testing::SILENCE;
use crate::board::testing::Who::{Ann, Bob, Cat};

const VERIFIED: &str = "ran the tests and read the diff";
const APPROVE: Move = Review(Cat, VERIFIED, &[]);
const REJECT: Move = Review(Cat, VERIFIED, &["critical: it is wrong"]);
const OFF_FORMAT: Move = Review(Cat, VERIFIED, &["it is wrong"]);

#[test]
#[rustfmt::skip]
fn a_review_approves_a_task_sends_it_back_or_is_passed_on() {
    const APPROVED: &str = "TaskApproved ann:Approved";
    const SENT_BACK: &str = "TaskSentBack ann:SentBack";
    const PASSED_ON: &str = "ReviewerSkipped ReviewRequested cat:SkippedAsReviewer bob:ReviewWanted";
    let in_review = [Take(Ann), Submit(Ann)];
    let then = |moves: &[Move]| [&in_review[..], moves].concat();
    let rounds = |count| then(&[REJECT, Submit(Ann)].repeat(count));
    let alone = [Take(Ann), Tick(Leaves(Bob)), Tick(Leaves(Cat))];
    check(&TaskSpec::default(), &[
        (&[Take(Ann)], Submit(Ann), "in review with cat", "TaskSubmitted ReviewRequested cat:ReviewWanted"),
        (&alone, Submit(Ann), "done by ann, not reviewed", "TaskSubmitted NoReviewerFound"),
        (&in_review, APPROVE, "done by ann, approved by cat", APPROVED),
        (&in_review, Review(Cat, "looks good to me", &[]), "done by ann, approved by cat (shallow)", APPROVED),
        (&in_review, Review(Cat, VERIFIED, &["suggestion: rename it"]), "done by ann, approved by cat", APPROVED),
        (&in_review, Review(Bob, VERIFIED, &[]), "in review with cat", "!NotReviewer"),
        (&in_review, REJECT, "being fixed by ann, round 1", SENT_BACK),
        (&in_review, Review(Cat, "important: no tests", &[]), "being fixed by ann, round 1", SENT_BACK),
        (&rounds(2), REJECT, "being fixed by ann, round 3", SENT_BACK),
        (&rounds(3), REJECT, "stuck after 3 fix rounds", "RoundsExhausted ann:RoundsExhausted"),
        (&in_review, OFF_FORMAT, "in review with cat", "!UnlabelledFinding"),
        (&then(&[OFF_FORMAT]), OFF_FORMAT, "in review with bob", &format!("!UnlabelledFinding {PASSED_ON}")),
        (&in_review, Tick(Seconds(SILENCE - 1)), "in review with cat", ""),
        (&in_review, Tick(Seconds(SILENCE)), "in review with bob", PASSED_ON),
        (&then(&[Tick(Leaves(Cat))]), Tick(Leaves(Bob)), "done by ann, not reviewed",
            "ReviewerSkipped NoReviewerFound bob:SkippedAsReviewer ann:Unreviewed"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_buddy_check_comes_once_and_leaves_the_task_with_its_owner() {
    let (asked, taken) = ([Take(Ann), Report(Ann, 40)], "taken by ann, at 40%");
    let then = |next: Move| [&asked[..], &[next]].concat();
    check(&TaskSpec::default(), &[
        (&[Take(Ann)], Report(Ann, 40), taken, "TaskProgressed CheckRequested cat:CheckWanted"),
        (&[Take(Ann)], Report(Ann, 100), "taken by ann, at 100%", "TaskProgressed"),
        (&asked, REJECT, taken, "TaskChecked ann:Checked"),
        (&then(APPROVE), APPROVE, taken, "!NotReviewer"),
        (&then(APPROVE), Report(Ann, 60), "taken by ann, at 60%", "TaskProgressed"),
        (&asked, Tick(Leaves(Cat)), taken, "ReviewerSkipped CheckRequested cat:SkippedAsReviewer bob:CheckWanted"),
        (&then(Tick(Leaves(Cat))), Tick(Leaves(Bob)), taken, "ReviewerSkipped bob:SkippedAsReviewer"),
        (&asked, Submit(Ann), "in review with cat", "TaskSubmitted ReviewRequested cat:ReviewWanted"),
    ]);
}
