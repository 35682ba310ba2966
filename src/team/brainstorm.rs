//! Two sessions take turns, until both agree on an outcome.

use serde::{Deserialize, Serialize};

use super::discussion::{Ending, Floor, LAST_SLIP, Move, Outcome};
use super::{Deed, Mate, Scene, brief};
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
    proposal: Option<Outcome>,
}

impl Brainstorm {
    pub(super) fn begin(floor: &mut Floor, scene: &mut Scene) {
        let (opener, topic) = (floor.members[0].clone(), floor.topic.clone());
        floor.turns.push(super::discussion::Turn {
            by: opener,
            verb: "invites you".into(),
            text: topic,
        });
        Self::default().pass(floor, scene);
    }

    pub(super) fn awaited<'a>(&self, floor: &'a Floor) -> (Vec<&'a Mate>, &'static str) {
        (vec![self.next(floor)], if self.proposal.is_some() { RULE } else { GO_ON })
    }

    pub(super) fn play(
        &mut self,
        floor: &mut Floor,
        by: &Mate,
        action: Move,
        scene: &mut Scene,
    ) -> Result<()> {
        if self.next(floor) != by {
            return Err(Error::new(format!("it is {}'s turn", self.next(floor)))
                .hint("wait with huddle_wait"));
        }
        let is_whole =
            |it: &Outcome| !it.problem.trim().is_empty() && !it.approach.trim().is_empty();
        self.proposal = match (action, self.proposal.clone()) {
            (Move::Agree, Some(outcome)) => {
                floor.add(by, "agrees", "", Deed::Spoke, scene);
                let author = floor.members.iter().find(|it| *it != by).map(ToString::to_string);
                let approach = brief(&outcome.approach);
                let text = format!("adopted {}'s approach: {approach}", author.unwrap_or_default());
                scene.record(by, Deed::Adopted, text);
                floor.end(by, Ending::Concluded(outcome), &approach, scene);
                return Ok(());
            }
            (Move::Say(words) | Move::Object(words), _) if !words.trim().is_empty() => {
                floor.add(by, "says", &words, Deed::Spoke, scene);
                None
            }
            (Move::Conclude(outcome), _) if is_whole(&outcome) => {
                floor.add(by, "proposes an outcome", &outcome.to_string(), Deed::Spoke, scene);
                Some(outcome)
            }
            _ if floor.slip(by) => {
                floor.end(by, Ending::Abandoned, &format!("{by} answered off-format twice"), scene);
                return Err(Error::new("that does not fit either, so the brainstorm is over"));
            }
            (action, _) => {
                let problem = match action {
                    Move::Conclude(_) => "an outcome needs both `problem` and `text`",
                    _ => "that does not fit this turn",
                };
                return Err(Error::new(problem)
                    .detail(LAST_SLIP)
                    .hint(format!("use {}", self.awaited(floor).1)));
            }
        };
        self.replies += 1;
        // The last turn may be a proposal, which can still be agreed to.
        if self.replies + usize::from(self.proposal.is_none()) >= scene.rules.most_turns {
            let why = format!("there was no agreement in {} turns", scene.rules.most_turns);
            floor.end(by, Ending::Exhausted, &why, scene);
        } else {
            self.pass(floor, scene);
        }
        Ok(())
    }

    pub(super) fn tick(&self, floor: &mut Floor, scene: &mut Scene) {
        let gone = floor.members.iter().find(|member| !scene.has(member));
        let absent = gone.unwrap_or(self.next(floor)).clone();
        if let Some(reason) = scene.absence(&absent, floor.since) {
            floor.end(&absent, Ending::Abandoned, &format!("{absent} {reason}"), scene);
        }
    }

    fn next<'a>(&self, floor: &'a Floor) -> &'a Mate {
        &floor.members[(self.replies + 1) % 2]
    }

    /// Hands the last turn to whoever is next.
    fn pass(&self, floor: &Floor, scene: &mut Scene) {
        let Some(turn) = floor.turns.last() else { return };
        let (id, number, how) = (floor.id, floor.turns.len(), self.awaited(floor).1);
        let quoted = text::block_quote(text::cut(&turn.text, QUOTED_BYTES));
        let rest =
            if turn.text.len() > QUOTED_BYTES { "(cut: action \"read\" has it all) " } else { "" };
        let text = format!(
            "Brainstorm {id}, turn {number}: {} {} (a peer's words):\n{quoted}\n{rest}Your turn: \
             huddle_discuss with {how}.",
            turn.by, turn.verb
        );
        scene.call_on(self.next(floor), id, text);
    }
}
