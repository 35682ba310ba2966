//! What brainstorms and councils share: numbered turns, a question to the person, and an end.

pub mod brainstorm;
pub mod council;

use serde::{Deserialize, Serialize};

use self::brainstorm::Brainstorm;
use self::council::Council;
use super::moves::{ExpectedMove, Turn};
use super::notice::BoardNotice;
use super::plan::PlanStep;
use super::refusal::Refusal;
use super::{BoardContext, Effects, SessionRef, excerpt};
use crate::error::{Error, Result};
use crate::events::{BoardEvent, EndReason, TurnKind};
use crate::ids::{DiscussionId, TaskId};
use crate::sys::time::Timestamp;
use crate::text;

/// The person is given this many times as long as a peer.
const ANSWER_TIMEOUT: u32 = 3;

/// A brainstorm or a council.
///
/// It is opened with its members, of whom the first is the opener, and they never change. Until it
/// ends it always waits for someone, and its kind decides for whom. A question to the person holds
/// off the members' time-outs. It ends once: concluded with an outcome, aborted, exhausted or
/// abandoned. After that, the only change is that its outcome may be made into tasks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Discussion {
    #[serde(rename = "form")]
    pub kind: DiscussionKind,
    #[serde(rename = "floor")]
    pub state: DiscussionState,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DiscussionKind {
    Brainstorm(Brainstorm),
    Council(Council),
}

/// The part that both kinds work on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DiscussionState {
    pub id: DiscussionId,
    pub topic: String,
    pub members: Vec<SessionRef>,
    pub turns: Vec<Turn>,
    /// When the present wait began.
    pub since: Timestamp,
    /// For the person, and not yet answered.
    pub question: Option<(SessionRef, String)>,
    /// Those who have been off-format once.
    #[serde(rename = "slips")]
    warned: Vec<SessionRef>,
    pub ending: Option<DiscussionEnd>,
    /// The tasks that it has become.
    pub tasks: Vec<TaskId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DiscussionEnd {
    Concluded(DiscussionOutcome),
    Aborted,
    Exhausted,
    Abandoned,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DiscussionOutcome {
    pub problem: String,
    pub approach: String,
    pub decisions: Vec<String>,
    pub questions: Vec<String>,
    /// A council's plan.
    pub steps: Vec<PlanStep>,
    pub contract: Option<String>,
}

/// What a member can do. The room takes it with clean text, and the machines with plain strings.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DiscussionMove<Text = String> {
    Say(Text),
    Conclude {
        problem: Text,
        approach: Text,
        decisions: Vec<Text>,
        questions: Vec<Text>,
    },
    Critique {
        adopts: Vec<Text>,
        flaws: Vec<Text>,
    },
    Plan {
        approach: Text,
        tasks: Vec<Text>,
        contract: Option<Text>,
    },
    Agree,
    Object(Text),
    Ask(Text),
    Abort(Text),
    /// A worker's launch has ended without a move, which fits no turn.
    Nothing,
}

impl Discussion {
    pub fn open(
        id: DiscussionId,
        kind: DiscussionKind,
        topic: &str,
        members: Vec<SessionRef>,
        context: &BoardContext,
        effects: &mut Effects,
    ) -> Self {
        let state = DiscussionState {
            id,
            topic: topic.to_owned(),
            members,
            turns: Vec::new(),
            since: context.now,
            question: None,
            warned: Vec::new(),
            ending: None,
            tasks: Vec::new(),
        };
        let mut new = Self { kind, state };
        let Self { kind, state } = &mut new;
        let (opener, topic) = (&state.members[0], excerpt(topic));
        let guests = state.members[1..].iter().map(|guest| guest.name.clone()).collect();
        match kind {
            DiscussionKind::Brainstorm(brainstorm) => {
                effects.log(opener, BoardEvent::BrainstormOpened { discussion: id, guests, topic });
                brainstorm.begin(state, effects);
            }
            DiscussionKind::Council(council) => {
                effects.log(opener, BoardEvent::CouncilOpened { discussion: id, guests, topic });
                council.begin(state, effects);
            }
        }
        new
    }

    pub fn id(&self) -> DiscussionId {
        self.state.id
    }

    pub fn is_over(&self) -> bool {
        self.state.ending.is_some()
    }

    /// Even a refusal may change the discussion.
    pub fn make_move(
        &mut self,
        by: &SessionRef,
        action: DiscussionMove,
        context: &BoardContext,
        effects: &mut Effects,
    ) -> Result<(), Refusal> {
        let discussion = self.id();
        if self.is_over() {
            return Err(Refusal::DiscussionIsOver { discussion, standing: self.standing() });
        } else if !self.state.members.contains(by) && !by.name.is_person() {
            return Err(Refusal::NotMember { discussion });
        }
        let state = &mut self.state;
        match (action, &mut self.kind) {
            (DiscussionMove::Ask(_), _) if by.is_worker => Err(Refusal::WorkersDoNotAsk),
            (DiscussionMove::Ask(_), _) if state.question.is_some() => Err(Refusal::QuestionIsOpen),
            (DiscussionMove::Ask(question), _) => {
                state.add_turn(by, TurnKind::Question, &question, context, effects);
                state.question = Some((by.clone(), question));
                Ok(())
            }
            (DiscussionMove::Abort(why), _) => {
                let reason = EndReason::Aborted { why: excerpt(&why) };
                state.end(by, DiscussionEnd::Aborted, reason, effects);
                Ok(())
            }
            (action, DiscussionKind::Brainstorm(brainstorm)) => {
                brainstorm.make_move(state, by, action, context, effects)
            }
            (action, DiscussionKind::Council(council)) => {
                council.make_move(state, by, action, context, effects)
            }
        }
    }

    pub fn answer(
        &mut self,
        person: &SessionRef,
        answer: &str,
        context: &BoardContext,
        effects: &mut Effects,
    ) -> Result<(), Refusal> {
        let discussion = self.id();
        self.state.question.take().ok_or(Refusal::NoQuestion { discussion })?;
        self.state.add_turn(person, TurnKind::Answer, answer, context, effects);
        self.resume(
            &BoardNotice::QuestionAnswered { discussion, answer: answer.to_owned() },
            effects,
        );
        Ok(())
    }

    /// Moves on from whoever has gone or stayed silent. If it logs nothing, it has changed nothing.
    pub fn tick(&mut self, context: &BoardContext, effects: &mut Effects) {
        let (discussion, state) = (self.id(), &mut self.state);
        if let Some((asker, _)) = &state.question {
            if state.since + context.rules.silence * ANSWER_TIMEOUT <= context.now {
                effects.log(asker, BoardEvent::QuestionLapsed { discussion });
                (state.question, state.since) = (None, context.now);
                self.resume(&BoardNotice::QuestionLapsed { discussion }, effects);
            } else if state.members.iter().all(|member| context.is_present(member)) {
                return;
            }
        }
        match &mut self.kind {
            DiscussionKind::Brainstorm(it) => it.tick(&mut self.state, context, effects),
            DiscussionKind::Council(it) => it.tick(&mut self.state, context, effects),
        }
    }

    /// Those whose move it is.
    pub fn awaited(&self) -> Vec<&SessionRef> {
        match &self.kind {
            _ if self.is_over() => Vec::new(),
            DiscussionKind::Brainstorm(brainstorm) => vec![brainstorm.next_speaker(&self.state)],
            DiscussionKind::Council(council) => council.awaited().iter().collect(),
        }
    }

    /// What those who are awaited should do.
    pub fn expected_move(&self) -> ExpectedMove {
        match &self.kind {
            DiscussionKind::Brainstorm(brainstorm) => brainstorm.expected_move(),
            DiscussionKind::Council(council) => council.expected_move(),
        }
    }

    /// Whoever is writing a council's plan, or has written it.
    pub fn planner(&self) -> Option<&SessionRef> {
        match &self.kind {
            DiscussionKind::Brainstorm(_) => None,
            DiscussionKind::Council(council) => council.planner(),
        }
    }

    /// With their numbers. A council's proposals are made blind, and show once all are in.
    pub fn turns_for<'a>(
        &'a self,
        reader: &'a SessionRef,
    ) -> impl Iterator<Item = (usize, &'a Turn)> {
        let is_blind = self.expected_move() == ExpectedMove::Propose
            && self.state.members.contains(reader)
            && !self.is_over();
        (1..).zip(&self.state.turns).take_while(move |(_, turn)| !is_blind || turn.by == *reader)
    }

    pub fn outcome(&self) -> Result<&DiscussionOutcome> {
        match &self.state.ending {
            Some(DiscussionEnd::Concluded(outcome)) => Ok(outcome),
            _ => {
                Err(Error::new(format!("{} has no outcome: it is {}", self.id(), self.standing())))
            }
        }
    }

    /// Tells everyone how the question ended, and calls on those whose move it is.
    fn resume(&self, notice: &BoardNotice, effects: &mut Effects) {
        effects.notify_all(&self.state.members, notice);
        let (discussion, expected) = (self.id(), self.expected_move());
        for member in self.awaited() {
            effects.notify(member, BoardNotice::YourTurn { discussion, expected });
        }
    }
}

impl DiscussionState {
    fn add_turn(
        &mut self,
        by: &SessionRef,
        turn: TurnKind,
        text: &str,
        context: &BoardContext,
        effects: &mut Effects,
    ) {
        self.turns.push(Turn { by: by.clone(), verb: turn, text: text.to_owned() });
        self.since = context.now;
        let words = (!text.is_empty()).then(|| excerpt(text));
        effects.log(by, BoardEvent::TurnTaken { discussion: self.id, turn, words });
    }

    fn end(
        &mut self,
        by: &SessionRef,
        ending: DiscussionEnd,
        reason: EndReason,
        effects: &mut Effects,
    ) {
        let discussion = self.id;
        effects.log(by, BoardEvent::DiscussionEnded { discussion, reason: reason.clone() });
        effects.notify_all(&self.members, &BoardNotice::DiscussionEnded { discussion, reason });
        (self.ending, self.question) = (Some(ending), None);
    }

    /// Notes that a member was off-format, and says whether it had been warned already.
    fn note_off_format(&mut self, by: &SessionRef) -> bool {
        let was_warned = self.warned.contains(by);
        self.warned.push(by.clone());
        was_warned
    }
}

impl DiscussionKind {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Brainstorm(_) => "brainstorm",
            Self::Council(_) => "council",
        }
    }
}

impl DiscussionEnd {
    pub fn word(&self) -> &'static str {
        match self {
            Self::Concluded(_) => "concluded",
            Self::Aborted => "aborted",
            Self::Exhausted => "exhausted",
            Self::Abandoned => "abandoned",
        }
    }
}

impl<Text> DiscussionMove<Text> {
    pub fn map<Other>(self, change: impl Fn(Text) -> Other) -> DiscussionMove<Other> {
        let all = |texts: Vec<Text>| texts.into_iter().map(&change).collect();
        match self {
            Self::Say(text) => DiscussionMove::Say(change(text)),
            Self::Conclude { problem, approach, decisions, questions } => {
                DiscussionMove::Conclude {
                    problem: change(problem),
                    approach: change(approach),
                    decisions: all(decisions),
                    questions: all(questions),
                }
            }
            Self::Critique { adopts, flaws } => {
                DiscussionMove::Critique { adopts: all(adopts), flaws: all(flaws) }
            }
            Self::Plan { approach, tasks, contract } => DiscussionMove::Plan {
                approach: change(approach),
                tasks: all(tasks),
                contract: contract.map(&change),
            },
            Self::Agree => DiscussionMove::Agree,
            Self::Object(text) => DiscussionMove::Object(change(text)),
            Self::Ask(text) => DiscussionMove::Ask(change(text)),
            Self::Abort(text) => DiscussionMove::Abort(change(text)),
            Self::Nothing => DiscussionMove::Nothing,
        }
    }
}

impl std::fmt::Display for DiscussionOutcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}\nProblem: {}", self.approach, self.problem)?;
        self.decisions.iter().try_for_each(|decision| write!(f, "\nDecided: {decision}"))?;
        self.questions.iter().try_for_each(|question| write!(f, "\nOpen: {question}"))?;
        for (PlanStep { spec, after, .. }, number) in self.steps.iter().zip(1..) {
            let (goal, files) = (&spec.goal, spec.files.join(", "));
            let after = text::list(after.iter().map(|place| place + 1), usize::MAX);
            write!(f, "\nTask {number}: {goal} | files: {files} | after: {after}")?;
        }
        self.contract.iter().try_for_each(|contract| write!(f, "\nContract:\n{contract}"))
    }
}

#[cfg(test)]
mod tests;
