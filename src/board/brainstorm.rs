//! Two sessions take turns, until both agree on an outcome.

use serde::{Deserialize, Serialize};

use super::discussion::{
    DiscussionEnd, DiscussionMove, DiscussionOutcome, DiscussionState, LAST_SLIP,
};
use super::{Deed, Scene, SessionRef, excerpt};
use crate::error::{Error, Result};
use crate::text;

const GO_ON: &str = "action \"say\" with text, or \"conclude\" with problem, text (the approach), \
                     decisions and questions";
const RULE: &str = "action \"agree\", or \"say\" what is wrong with it";
/// A turn that is longer than this is read with the tool.
const QUOTED_BYTES: usize = 4_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Brainstorm {
    /// The turns after the opening one, apart from questions and answers.
    replies: usize,
    /// From the last turn, if that was a proposal.
    proposal: Option<DiscussionOutcome>,
}

impl Brainstorm {
    pub(super) fn begin(state: &mut DiscussionState, scene: &mut Scene) {
        let (opener, topic) = (state.members[0].clone(), state.topic.clone());
        state.turns.push(super::discussion::Turn {
            by: opener,
            verb: "invites you".into(),
            text: topic,
        });
        Self::default().pass(state, scene);
    }

    pub(super) fn awaited<'a>(
        &self,
        state: &'a DiscussionState,
    ) -> (Vec<&'a SessionRef>, &'static str) {
        (vec![self.next(state)], if self.proposal.is_some() { RULE } else { GO_ON })
    }

    pub(super) fn play(
        &mut self,
        state: &mut DiscussionState,
        by: &SessionRef,
        action: DiscussionMove,
        scene: &mut Scene,
    ) -> Result<()> {
        if self.next(state) != by {
            return Err(Error::new(format!("it is {}'s turn", self.next(state)))
                .hint("wait with huddle_wait"));
        }
        let is_whole = |it: &DiscussionOutcome| {
            !it.problem.trim().is_empty() && !it.approach.trim().is_empty()
        };
        self.proposal = match (action, self.proposal.clone()) {
            (DiscussionMove::Agree, Some(outcome)) => {
                state.add(by, "agrees", "", Deed::Spoke, scene);
                let author = state.members.iter().find(|it| *it != by).map(ToString::to_string);
                let approach = excerpt(&outcome.approach);
                let text = format!("adopted {}'s approach: {approach}", author.unwrap_or_default());
                scene.record(by, Deed::Adopted, text);
                state.end(by, DiscussionEnd::Concluded(outcome), &approach, scene);
                return Ok(());
            }
            (DiscussionMove::Say(words) | DiscussionMove::Object(words), _)
                if !words.trim().is_empty() =>
            {
                state.add(by, "says", &words, Deed::Spoke, scene);
                None
            }
            (DiscussionMove::Conclude(outcome), _) if is_whole(&outcome) => {
                state.add(by, "proposes an outcome", &outcome.to_string(), Deed::Spoke, scene);
                Some(outcome)
            }
            _ if state.slip(by) => {
                state.end(
                    by,
                    DiscussionEnd::Abandoned,
                    &format!("{by} answered off-format twice"),
                    scene,
                );
                return Err(Error::new("that does not fit either, so the brainstorm is over"));
            }
            (action, _) => {
                let problem = match action {
                    DiscussionMove::Conclude(_) => "an outcome needs both `problem` and `text`",
                    _ => "that does not fit this turn",
                };
                return Err(Error::new(problem)
                    .detail(LAST_SLIP)
                    .hint(format!("use {}", self.awaited(state).1)));
            }
        };
        self.replies += 1;
        // The last turn may be a proposal, which can still be agreed to.
        if self.replies + usize::from(self.proposal.is_none()) >= scene.rules.most_turns {
            let why = format!("there was no agreement in {} turns", scene.rules.most_turns);
            state.end(by, DiscussionEnd::Exhausted, &why, scene);
        } else {
            self.pass(state, scene);
        }
        Ok(())
    }

    pub(super) fn tick(&self, state: &mut DiscussionState, scene: &mut Scene) {
        let gone = state.members.iter().find(|member| !scene.has(member));
        let absent = gone.unwrap_or(self.next(state)).clone();
        if let Some(reason) = scene.absence(&absent, state.since) {
            state.end(&absent, DiscussionEnd::Abandoned, &format!("{absent} {reason}"), scene);
        }
    }

    fn next<'a>(&self, state: &'a DiscussionState) -> &'a SessionRef {
        &state.members[(self.replies + 1) % 2]
    }

    /// Hands the last turn to whoever is next.
    fn pass(&self, state: &DiscussionState, scene: &mut Scene) {
        let Some(turn) = state.turns.last() else { return };
        let (id, number, how) = (state.id, state.turns.len(), self.awaited(state).1);
        let quoted = text::block_quote(text::cut(&turn.text, QUOTED_BYTES));
        let rest =
            if turn.text.len() > QUOTED_BYTES { "(cut: action \"read\" has it all) " } else { "" };
        let text = format!(
            "Brainstorm {id}, turn {number}: {} {} (a peer's words):\n{quoted}\n{rest}Your turn: \
             huddle_discuss with {how}.",
            turn.by, turn.verb
        );
        scene.call_on(self.next(state), id, text);
    }
}
