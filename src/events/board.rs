//! What happens to tasks and discussions.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Excerpt;
use crate::git::CommitId;
use crate::ids::{DiscussionId, SessionName, TaskId};

/// The board's part of [`super::Event`], and like it, part of the room's format.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub enum BoardEvent {
    TaskAdded {
        task: TaskId,
        goal: Excerpt,
        idea_of: Option<SessionName>,
    },
    TaskEdited {
        task: TaskId,
    },
    TaskTaken {
        task: TaskId,
        goal: Excerpt,
    },
    TaskProgressed {
        task: TaskId,
        percent: u8,
    },
    TaskSubmitted {
        task: TaskId,
        summary: Excerpt,
    },
    TaskReturned {
        task: TaskId,
        why: Excerpt,
    },
    TaskAccepted {
        task: TaskId,
    },
    TaskReopened {
        task: TaskId,
    },
    TaskDropped {
        task: TaskId,
    },

    HelpOffered {
        task: TaskId,
        part: Excerpt,
    },
    HelpDeclined {
        task: TaskId,
        helper: SessionName,
    },
    /// The helper has gone.
    OfferLapsed {
        task: TaskId,
    },

    CheckRequested {
        task: TaskId,
        reviewer: SessionName,
    },
    ReviewRequested {
        task: TaskId,
        reviewer: SessionName,
    },
    NoReviewerFound {
        task: TaskId,
    },
    ReviewerSkipped {
        task: TaskId,
        reason: SkipReason,
    },
    TaskChecked {
        task: TaskId,
        remarks: Vec<RemarkExcerpt>,
    },
    /// A shallow approval has nothing `verified`.
    TaskApproved {
        task: TaskId,
        verified: Option<Excerpt>,
        remarks: Vec<RemarkExcerpt>,
    },
    TaskSentBack {
        task: TaskId,
        owner: SessionName,
        remarks: Vec<RemarkExcerpt>,
    },
    RoundsExhausted {
        task: TaskId,
        rounds: u8,
        remarks: Vec<RemarkExcerpt>,
    },

    TaskDelivered {
        task: TaskId,
        commit: Option<CommitId>,
    },
    AttemptRejected {
        task: TaskId,
        why: Excerpt,
    },
    AttemptsExhausted {
        task: TaskId,
        why: Excerpt,
    },

    BrainstormOpened {
        discussion: DiscussionId,
        guests: Vec<SessionName>,
        topic: Excerpt,
    },
    CouncilOpened {
        discussion: DiscussionId,
        guests: Vec<SessionName>,
        topic: Excerpt,
    },
    TurnTaken {
        discussion: DiscussionId,
        turn: TurnKind,
        words: Option<Excerpt>,
    },
    QuestionLapsed {
        discussion: DiscussionId,
    },
    IdeaAdopted {
        discussion: DiscussionId,
        author: SessionName,
        idea: Excerpt,
    },
    ApproachAdopted {
        discussion: DiscussionId,
        author: SessionName,
        approach: Excerpt,
    },
    MemberSkipped {
        discussion: DiscussionId,
        reason: SkipReason,
    },
    DiscussionEnded {
        discussion: DiscussionId,
        reason: EndReason,
    },
    /// A council's contract or tasks were refused, with this error.
    PlanIncomplete {
        discussion: DiscussionId,
        problem: String,
    },
}

impl BoardEvent {
    /// The sessions that it names, which each room of a team calls something else.
    pub fn names_mut(&mut self) -> &mut [SessionName] {
        match self {
            Self::TaskAdded { idea_of, .. } => idea_of.as_mut_slice(),
            Self::BrainstormOpened { guests, .. } | Self::CouncilOpened { guests, .. } => guests,
            Self::HelpDeclined { helper: name, .. }
            | Self::CheckRequested { reviewer: name, .. }
            | Self::ReviewRequested { reviewer: name, .. }
            | Self::TaskSentBack { owner: name, .. }
            | Self::IdeaAdopted { author: name, .. }
            | Self::ApproachAdopted { author: name, .. } => std::slice::from_mut(name),
            Self::DiscussionEnded { reason, .. } => reason.names_mut(),
            _ => &mut [],
        }
    }
}

impl EndReason {
    pub fn names_mut(&mut self) -> &mut [SessionName] {
        match self {
            Self::PlanStands { planner: name, .. } | Self::MemberLost { member: name, .. } => {
                std::slice::from_mut(name)
            }
            _ => &mut [],
        }
    }
}

/// Why a reviewer or a member is waited for no longer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SkipReason {
    Gone,
    Silent,
    OffFormat,
    /// A worker's launch ended without one.
    NoReview,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EndReason {
    Agreed { approach: Excerpt },
    PlanStands { planner: SessionName, approach: Excerpt },
    Aborted { why: Excerpt },
    OutOfTurns { turns: usize },
    MemberLost { member: SessionName, reason: SkipReason },
    NobodyLeft,
}

/// It is stored, and shown, as the verb that follows the speaker's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TurnKind {
    #[serde(rename = "invites you")]
    Invitation,
    #[serde(rename = "says")]
    Reply,
    #[serde(rename = "proposes an outcome")]
    Outcome,
    #[serde(rename = "agrees")]
    Agreement,
    #[serde(rename = "proposes")]
    Proposal,
    #[serde(rename = "critiques")]
    Critique,
    #[serde(rename = "writes the plan")]
    Plan,
    #[serde(rename = "ratifies the plan")]
    Ratification,
    #[serde(rename = "objects")]
    Objection,
    #[serde(rename = "asks the user")]
    Question,
    #[serde(rename = "answered")]
    Answer,
}

/// The start of one of a reviewer's remarks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemarkExcerpt {
    pub severity: Severity,
    pub text: Excerpt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Critical,
    Important,
    Suggestion,
}

/// What the sentence of an [`super::Event::LegacyBoard`] is about.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LegacyKind {
    Planned,
    Took,
    Progressed,
    Paired,
    Finished,
    Reviewed,
    SentBack,
    Returned,
    Skipped,
    Spoke,
    Adopted,
    Asked,
    Concluded,
    Ended,
}

impl fmt::Display for TurnKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// `critical: "what is wrong"`
impl fmt::Display for RemarkExcerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.severity.serialize(&mut *f)?;
        write!(f, ": {}", self.text)
    }
}
