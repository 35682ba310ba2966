//! Two sessions take turns, until both agree on an outcome.

use serde::{Deserialize, Serialize};

use super::{DiscussionEnd, DiscussionMove, DiscussionOutcome, DiscussionState};
use crate::board::moves::{ExpectedMove, Turn};
use crate::board::notice::BoardNotice;
use crate::board::refusal::{MoveFault, Refusal};
use crate::board::{BoardContext, Effects, SessionRef, excerpt};
use crate::events::{BoardEvent, EndReason, SkipReason, TurnKind};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Brainstorm {
    /// The turns after the opening one, apart from questions and answers.
    replies: usize,
    /// From the last turn, if that was a proposal.
    proposal: Option<DiscussionOutcome>,
}

impl Brainstorm {
    pub(super) fn begin(&self, state: &mut DiscussionState, effects: &mut Effects) {
        let (by, text) = (state.members[0].clone(), state.topic.clone());
        state.turns.push(Turn { by, verb: TurnKind::Invitation, text });
        self.call_next_speaker(state, effects);
    }

    pub(super) fn next_speaker<'a>(&self, state: &'a DiscussionState) -> &'a SessionRef {
        &state.members[(self.replies + 1) % 2]
    }

    pub(super) fn expected_move(&self) -> ExpectedMove {
        match self.proposal {
            Some(_) => ExpectedMove::AgreeOrReply,
            None => ExpectedMove::ReplyOrConclude,
        }
    }

    pub(super) fn make_move(
        &mut self,
        state: &mut DiscussionState,
        by: &SessionRef,
        action: DiscussionMove,
        context: &BoardContext,
        effects: &mut Effects,
    ) -> Result<(), Refusal> {
        let next = self.next_speaker(state);
        if next != by {
            return Err(Refusal::OutOfTurn { next: next.name.clone() });
        }
        self.proposal = match (action, &self.proposal) {
            (DiscussionMove::Agree, Some(outcome)) => {
                state.add_turn(by, TurnKind::Agreement, "", context, effects);
                let (discussion, approach) = (state.id, excerpt(&outcome.approach));
                let author = state.members[self.replies % 2].name.clone();
                let reason = EndReason::Agreed { approach: approach.clone() };
                effects.log(by, BoardEvent::ApproachAdopted { discussion, author, approach });
                state.end(by, DiscussionEnd::Concluded(outcome.clone()), reason, effects);
                return Ok(());
            }
            (DiscussionMove::Say(words) | DiscussionMove::Object(words), _)
                if !words.trim().is_empty() =>
            {
                state.add_turn(by, TurnKind::Reply, &words, context, effects);
                None
            }
            (DiscussionMove::Conclude { problem, approach, decisions, questions }, _) => {
                if problem.trim().is_empty() || approach.trim().is_empty() {
                    return Err(self.refuse(state, by, MoveFault::IncompleteOutcome, effects));
                }
                let outcome = DiscussionOutcome {
                    problem,
                    approach,
                    decisions,
                    questions,
                    ..DiscussionOutcome::default()
                };
                state.add_turn(by, TurnKind::Outcome, &outcome.to_string(), context, effects);
                Some(outcome)
            }
            _ => return Err(self.refuse(state, by, MoveFault::WrongForTurn, effects)),
        };
        self.replies += 1;
        // The last turn may be a proposal, which can still be agreed to.
        let turns = context.rules.max_turns;
        if self.replies + usize::from(self.proposal.is_none()) >= turns {
            state.end(by, DiscussionEnd::Exhausted, EndReason::OutOfTurns { turns }, effects);
        } else {
            self.call_next_speaker(state, effects);
        }
        Ok(())
    }

    pub(super) fn tick(
        &self,
        state: &mut DiscussionState,
        context: &BoardContext,
        effects: &mut Effects,
    ) {
        let gone = state.members.iter().find(|member| !context.is_present(member));
        let member = gone.unwrap_or(self.next_speaker(state)).clone();
        if let Some(reason) = context.reason_to_skip(&member, state.since) {
            abandon(state, &member, reason, effects);
        }
    }

    /// Warns a member of its first off-format move. Its second ends the brainstorm.
    fn refuse(
        &self,
        state: &mut DiscussionState,
        by: &SessionRef,
        fault: MoveFault,
        effects: &mut Effects,
    ) -> Refusal {
        if state.note_off_format(by) {
            abandon(state, by, SkipReason::OffFormat, effects);
            return Refusal::BrainstormAbandoned;
        }
        Refusal::OffFormat { fault, expected: self.expected_move(), is_skipped: false }
    }

    fn call_next_speaker(&self, state: &DiscussionState, effects: &mut Effects) {
        let Some(turn) = state.turns.last().cloned() else { return };
        let (discussion, number, expected) = (state.id, state.turns.len(), self.expected_move());
        let notice = BoardNotice::BrainstormTurn { discussion, number, turn, expected };
        effects.notify(self.next_speaker(state), notice);
    }
}

fn abandon(
    state: &mut DiscussionState,
    lost: &SessionRef,
    reason: SkipReason,
    effects: &mut Effects,
) {
    let reason = EndReason::MemberLost { member: lost.name.clone(), reason };
    state.end(lost, DiscussionEnd::Abandoned, reason, effects);
}
