//! Why a machine refuses a move. `notices::board` makes an [`Error`] of it, with the next step.

use super::moves::ExpectedMove;
use crate::error::Error;
use crate::ids::{DiscussionId, SessionName, TaskId};

#[derive(Debug)]
pub enum Refusal {
    NotOwner {
        task: TaskId,
        standing: String,
    },

    WorkersDoNotPair,
    OfferIsOpen {
        task: TaskId,
    },
    NotShareable,

    NotReviewer {
        task: TaskId,
        standing: String,
    },
    UnlabelledFinding {
        is_skipped: bool,
    },

    DiscussionIsOver {
        discussion: DiscussionId,
        standing: String,
    },
    NotMember {
        discussion: DiscussionId,
    },
    WorkersDoNotAsk,
    QuestionIsOpen,
    NoQuestion {
        discussion: DiscussionId,
    },
    OutOfTurn {
        next: SessionName,
    },
    NotInCouncil,
    NotAwaited,
    /// The first time is a warning. The second time, a council skips the member.
    OffFormat {
        fault: MoveFault,
        expected: ExpectedMove,
        is_skipped: bool,
    },
    /// A second off-format answer has ended the brainstorm.
    BrainstormAbandoned,
}

/// What is wrong with a move that was made in turn.
#[derive(Debug)]
pub enum MoveFault {
    WrongForTurn,
    WrongForPhase,
    IncompleteOutcome,
    /// A critique says nothing of this member's proposal.
    LeftOut(SessionName),
    BadPlan(Box<Error>),
}
