//! A story's words for what happens to tasks and discussions.

use super::Theme;
use crate::events::{BoardEvent, LegacyKind};
use crate::ids::SessionName;
use crate::notices::board::{
    approved, ending, list_remarks, plan_incomplete, why_skipped, with_remarks,
};
use crate::text;

/// `None` for what is not worth telling.
pub(super) fn retell(event: &BoardEvent) -> Option<(Theme, String)> {
    use BoardEvent as E;
    let names = |guests: &[SessionName]| text::list(guests.iter().map(SessionName::to_model), 10);
    Some(match event {
        E::TaskAdded { task, goal, idea_of: None } => (Theme::Task, format!("added {task} {goal}")),
        E::TaskAdded { task, goal, idea_of: Some(author) } => {
            (Theme::Task, format!("added {task} {goal}, an idea of {}", author.to_model()))
        }
        E::TaskEdited { task } => (Theme::Task, format!("changed {task}")),
        E::TaskTaken { task, goal } => (Theme::Task, format!("took {task} {goal}")),
        E::TaskSubmitted { task, summary } => (Theme::Task, format!("finished {task}: {summary}")),
        E::TaskReturned { task, why } => {
            (Theme::Task, format!("returned {task} to the board: {why}"))
        }
        E::TaskAccepted { task } => (Theme::Talk, format!("accepted {task}")),
        E::TaskReopened { task } => (Theme::Talk, format!("reopened {task}")),
        E::TaskDropped { task } => (Theme::Talk, format!("dropped {task}")),

        E::HelpOffered { task, part } => {
            (Theme::Task, format!("offered to take {part} from {task}"))
        }
        E::HelpDeclined { task, helper } => {
            (Theme::Task, format!("declined {}'s help with {task}", helper.to_model()))
        }

        E::CheckRequested { task, reviewer } => {
            (Theme::Talk, format!("asked {} to check {task}", reviewer.to_model()))
        }
        E::ReviewRequested { task, reviewer } => {
            (Theme::Talk, format!("asked {} to review {task}", reviewer.to_model()))
        }
        E::NoReviewerFound { task } => (Theme::Skipped, format!("found nobody to review {task}")),
        E::ReviewerSkipped { task, reason } => {
            let why = why_skipped(*reason);
            (Theme::Skipped, format!("{why}, and was skipped as {task}'s reviewer"))
        }
        E::TaskChecked { task, remarks } => {
            (Theme::Review, format!("checked {task} along the way{}", with_remarks(remarks)))
        }
        E::TaskApproved { task, verified, remarks } => {
            (Theme::Review, approved(*task, verified.as_ref(), remarks))
        }
        E::TaskSentBack { task, owner, remarks } => {
            let (owner, remarks) = (owner.to_model(), list_remarks(remarks));
            (Theme::SentBack, format!("sent {task} back to {owner}: {remarks}"))
        }
        E::RoundsExhausted { task, rounds, remarks } => {
            let remarks = list_remarks(remarks);
            (
                Theme::SentBack,
                format!("left {task} to the user after {rounds} fix rounds: {remarks}"),
            )
        }

        E::AttemptRejected { task, why } => {
            (Theme::SentBack, format!("got {task} back to fix: {why}"))
        }
        E::AttemptsExhausted { task, why } => {
            (Theme::SentBack, format!("failed {task}'s last attempt: {why}"))
        }

        E::BrainstormOpened { discussion, guests, topic } => {
            let guests = names(guests);
            (Theme::Talk, format!("opened {discussion}, a brainstorm with {guests} on {topic}"))
        }
        E::CouncilOpened { discussion, guests, topic } => {
            let guests = names(guests);
            (Theme::Talk, format!("opened {discussion}, a council with {guests} on {topic}"))
        }
        E::TurnTaken { discussion, turn, words: None } => {
            (Theme::Talk, format!("{turn} in {discussion}"))
        }
        E::TurnTaken { discussion, turn, words: Some(words) } => {
            (Theme::Talk, format!("{turn} in {discussion}: {words}"))
        }
        E::QuestionLapsed { discussion } => {
            (Theme::Skipped, format!("had no answer from the user in {discussion}"))
        }
        E::IdeaAdopted { author, idea, .. } => {
            (Theme::Idea, format!("adopted {}'s idea: {idea}", author.to_model()))
        }
        E::ApproachAdopted { author, approach, .. } => {
            (Theme::Idea, format!("adopted {}'s approach: {approach}", author.to_model()))
        }
        E::MemberSkipped { discussion, reason } => {
            (Theme::Skipped, format!("{}, and was skipped in {discussion}", why_skipped(*reason)))
        }
        E::DiscussionEnded { discussion, reason } => {
            (Theme::Talk, format!("ended {discussion} as {}", ending(reason)))
        }
        E::PlanIncomplete { discussion, problem } => {
            (Theme::Skipped, plan_incomplete(*discussion, problem))
        }

        E::TaskProgressed { .. } | E::OfferLapsed { .. } | E::TaskDelivered { .. } => return None,
    })
}

pub(super) fn legacy_theme(kind: LegacyKind) -> Option<Theme> {
    use LegacyKind as K;
    Some(match kind {
        K::Progressed => return None,
        K::Planned | K::Took | K::Paired | K::Finished | K::Returned => Theme::Task,
        K::Spoke | K::Asked | K::Concluded | K::Ended => Theme::Talk,
        K::Reviewed => Theme::Review,
        K::SentBack => Theme::SentBack,
        K::Adopted => Theme::Idea,
        K::Skipped => Theme::Skipped,
    })
}
