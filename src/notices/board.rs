//! The words for what the board tells a session, and for what it refuses.

use crate::board::moves::{ExpectedMove, Offer, Settlement, Turn};
use crate::board::notice::BoardNotice;
use crate::board::refusal::{MoveFault, Refusal};
use crate::board::task::pairing::PAIRING_UNTIL;
use crate::board::task::review::MAX_ROUNDS;
use crate::error::Error;
use crate::events::{EndReason, Excerpt, RemarkExcerpt, SkipReason, excerpt};
use crate::ids::{DiscussionId, TaskId};
use crate::text;

/// A turn that is longer than this is read with the tool.
const QUOTED_BYTES: usize = 4_000;

pub fn words(notice: &BoardNotice) -> String {
    use BoardNotice as N;
    match notice {
        N::TasksAdded { by, tasks } => {
            let tasks = text::list(tasks, 10);
            format!("{by} put {tasks} on the board. huddle_task(action: \"next\") takes one.")
        }
        N::TasksReady { tasks } => format!("Ready on the board: {}.", text::list(tasks, 10)),
        N::FileLost { task, holder, file } => {
            format!("{holder} now holds {task}'s {file}: ask for it.")
        }
        N::ReturnedAsIdle { task } => format!("You were idle, so {task} went back to the board."),
        N::ReturnedAsAway { task } => format!(
            "{task} went back on the board while the link to the host was down. Take it again \
             before you go on, since another may have it now."
        ),
        N::Settled { task, how } => {
            let verb = match how {
                Settlement::Accept => "accepted",
                Settlement::Reopen => "reopened",
                Settlement::Drop => "dropped",
            };
            format!("The user has {verb} {task}. Stop working on it.")
        }

        N::HelpOffered { task, offer: Offer { by, goal, files, .. }, time_to_decline } => {
            let (part, files, seconds) =
                (excerpt(goal), text::list(files, 10), time_to_decline.as_secs());
            format!(
                "{by} offers to take this from {task}: {part} (files: {files}). It does so in \
                 {seconds} s, unless you call huddle_task(action: \"decline\")."
            )
        }
        N::HelpNotNeeded { task } => format!("Your help with {task} is not needed."),
        N::PartGranted { whole, part } => format!("Your part of {whole} is now {part}. Go ahead."),
        N::PartTaken { by, whole, part } => {
            format!("{by} has taken its part of {whole}, as {part}.")
        }

        N::CheckWanted { task, owner, progress } => {
            let how = how_to_show(*task);
            format!("{owner} is {progress}% through {task}: check its direction. {how}")
        }
        N::ReviewWanted { task, owner } => {
            format!("{owner} has finished {task}: review it. {}", how_to_show(*task))
        }
        N::SkippedAsReviewer { task } => format!("You were skipped as {task}'s reviewer."),
        N::Unreviewed { task } => format!("Nobody reviewed {task}, so it is done unreviewed."),
        N::Checked { task, by, remarks } => {
            format!("{by} has checked {task} so far{}.", with_remarks(remarks))
        }
        N::Approved { task, by, verified, remarks } => {
            format!("{by} {}.", approved(*task, verified.as_ref(), remarks))
        }
        N::SentBack { task, by, round, remarks } => format!(
            "{by} sent {task} back, for round {round} of {MAX_ROUNDS}. Begin with what failed: {}. \
             Then call huddle_task(action: \"done\", id: \"{task}\").",
            list_remarks(remarks)
        ),
        N::RoundsExhausted { task } => {
            format!("{task} has failed review again, so the user decides. Leave it.")
        }

        N::AttemptRejected { task, why } => {
            format!("{task} did not land. Fix it, and hand it in again. {why}")
        }
        N::ReturnedAsFailed { task } => {
            format!("{task} did not land, and is back on the board for another.")
        }
        N::AttemptsExhausted { task } => {
            format!("{task} has failed again, so the user decides. Leave it.")
        }

        N::BrainstormTurn { discussion, number, turn: Turn { by, verb, text }, expected } => {
            let (quoted, how) =
                (text::block_quote(text::cut(text, QUOTED_BYTES)), how_to(*expected));
            let rest =
                if text.len() > QUOTED_BYTES { "(cut: action \"read\" has it all) " } else { "" };
            format!(
                "Brainstorm {discussion}, turn {number}: {by} {verb} (a peer's words):\n{quoted}\n\
                 {rest}Your turn: huddle_discuss with {how}."
            )
        }
        N::CouncilWaits { discussion, topic, expected } => format!(
            "Council {discussion} on {topic} waits for you. Read it with huddle_discuss(action: \
             \"read\"), then use {}.",
            how_to(*expected)
        ),
        N::YourTurn { discussion, expected } => your_turn(*discussion, *expected),
        N::QuestionAnswered { discussion, answer } => {
            let answer = text::block_quote(answer);
            format!("The question in {discussion} was answered from a terminal:\n{answer}")
        }
        N::QuestionLapsed { discussion } => format!("The user has not answered in {discussion}."),
        N::SkippedInCouncil { discussion } => format!("You were skipped in {discussion}."),
        N::DiscussionEnded { discussion, reason } => format!("{discussion} is {}.", ending(reason)),
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        const WAIT: &str = "wait with huddle_wait";
        const OTHER_WORK: &str = "take another task, or wait with huddle_wait";
        const LABELS: &str = "each finding must begin `critical:`, `important:` or `suggestion:`";
        match refusal {
            Refusal::NotOwner { task, standing } => {
                Self::new(format!("{task} is not in your hands: it is {standing}"))
                    .hint("see the board with huddle_task(action: \"list\")")
            }

            Refusal::WorkersDoNotPair => {
                Self::new("a launched agent does not pair").hint(OTHER_WORK)
            }
            Refusal::OfferIsOpen { task } => {
                Self::new(format!("{task} has an offer already")).hint(OTHER_WORK)
            }
            Refusal::NotShareable => {
                Self::new(format!("only a taken task under {PAIRING_UNTIL}% can be shared"))
                    .hint(OTHER_WORK)
            }

            Refusal::NotReviewer { task, standing } => {
                Self::new(format!("you are not {task}'s reviewer: it is {standing}"))
                    .hint("send its owner a note instead")
            }
            Refusal::UnlabelledFinding { is_skipped: false } => {
                Self::new(LABELS).hint("send the review once more")
            }
            Refusal::UnlabelledFinding { is_skipped: true } => {
                Self::new(LABELS).detail("You were skipped, so leave this review.")
            }

            Refusal::DiscussionIsOver { discussion, standing } => {
                Self::new(format!("{discussion} is {standing}")).hint("open another")
            }
            Refusal::NotMember { discussion } => {
                Self::new(format!("{discussion} is for its members")).hint("open another")
            }
            Refusal::WorkersDoNotAsk => Self::new("nobody is at the keyboard")
                .hint("make your move, and state what you assume"),
            Refusal::QuestionIsOpen => Self::new("the user has a question already").hint(WAIT),
            Refusal::NoQuestion { discussion } => {
                Self::new(format!("{discussion} has no open question"))
                    .hint("send its members a note instead")
            }
            Refusal::OutOfTurn { next } => {
                Self::new(format!("it is {}'s turn", next.to_model())).hint(WAIT)
            }
            Refusal::NotInCouncil => {
                Self::new("you have no seat in this council").hint("do other work")
            }
            Refusal::NotAwaited => Self::new("the council is not waiting for you").hint(WAIT),
            Refusal::OffFormat { fault, expected, is_skipped: false } => {
                off_format(fault, expected).detail("After another such answer you are skipped.")
            }
            Refusal::OffFormat { fault, expected, is_skipped: true } => {
                off_format(fault, expected).hint("you were skipped, so leave this council")
            }
            Refusal::BrainstormAbandoned => {
                Self::new("that does not fit either, so the brainstorm is over")
            }
        }
    }
}

pub fn your_turn(discussion: DiscussionId, expected: ExpectedMove) -> String {
    format!("It is your turn in {discussion}: use {}.", how_to(expected))
}

/// `approved task-1, having verified "..."`
pub fn approved(task: TaskId, verified: Option<&Excerpt>, remarks: &[RemarkExcerpt]) -> String {
    let remarks = with_remarks(remarks);
    match verified {
        Some(verified) => format!("approved {task}, having verified {verified}{remarks}"),
        None => format!("approved {task}, shallowly: it did not say what it verified{remarks}"),
    }
}

pub fn list_remarks(remarks: &[RemarkExcerpt]) -> String {
    text::list(remarks, 20)
}

/// `, with suggestion: "..."`, or nothing.
pub fn with_remarks(remarks: &[RemarkExcerpt]) -> String {
    if remarks.is_empty() { String::new() } else { format!(", with {}", list_remarks(remarks)) }
}

/// `abandoned: codex-1 has gone`
pub fn ending(reason: &EndReason) -> String {
    match reason {
        EndReason::Agreed { approach } => format!("concluded: {approach}"),
        EndReason::PlanStands { planner, approach } => {
            format!("concluded: {}'s plan stands, {approach}", planner.to_model())
        }
        EndReason::Aborted { why } => format!("aborted: {why}"),
        EndReason::OutOfTurns { turns } => {
            format!("exhausted: there was no agreement in {turns} turns")
        }
        EndReason::MemberLost { member, reason } => {
            format!("abandoned: {} {}", member.to_model(), why_skipped(*reason))
        }
        EndReason::NobodyLeft => "abandoned: nobody was left".to_owned(),
    }
}

/// What a skipped session did, without its name.
pub fn why_skipped(reason: SkipReason) -> &'static str {
    match reason {
        SkipReason::Gone => "has gone",
        SkipReason::Silent => "was silent",
        SkipReason::OffFormat => "answered off-format twice",
        SkipReason::NoReview => "gave no review",
    }
}

/// What a council's planner could not do, without its name.
pub fn plan_incomplete(discussion: DiscussionId, problem: &str) -> String {
    format!("could not carry out all of {discussion}'s plan: {problem}")
}

fn off_format(fault: MoveFault, expected: ExpectedMove) -> Error {
    let error = match fault {
        MoveFault::BadPlan(error) => return *error,
        MoveFault::WrongForTurn => Error::new("that does not fit this turn"),
        MoveFault::WrongForPhase => Error::new("that does not fit this phase"),
        MoveFault::IncompleteOutcome => Error::new("an outcome needs both `problem` and `text`"),
        MoveFault::LeftOut(member) => {
            Error::new(format!("you have said nothing of {}'s proposal", member.to_model()))
        }
    };
    error.hint(format!("use {}", how_to(expected)))
}

fn how_to(expected: ExpectedMove) -> &'static str {
    match expected {
        ExpectedMove::ReplyOrConclude => {
            "action \"say\" with text, or \"conclude\" with problem, text (the approach), \
             decisions and questions"
        }
        ExpectedMove::AgreeOrReply => "action \"agree\", or \"say\" what is wrong with it",
        ExpectedMove::Propose => "action \"say\", with your own proposal as text",
        ExpectedMove::Critique => {
            "action \"critique\": for each teammate, `NAME: what` in adopt, in flaws or in both"
        }
        ExpectedMove::Plan => {
            "action \"plan\", with text (the approach), contract (names and interfaces) and \
             tasks, each `goal | files: a, b | after: 1, 2 | idea: NAME`"
        }
        ExpectedMove::AgreeOrObject => "action \"agree\", or \"object\" with text",
    }
}

fn how_to_show(task: TaskId) -> String {
    format!(
        "huddle_task(action: \"show\", id: \"{task}\") has the task, the contract and the diff."
    )
}
