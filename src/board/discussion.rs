//! What brainstorms and councils share: numbered turns, a question to the person, and an end.

use serde::{Deserialize, Serialize};

use super::brainstorm::Brainstorm;
use super::council::Council;
use super::plan::PlanStep;
use super::{Deed, Scene, SessionRef, excerpt};
use crate::error::{Error, Result};
use crate::ids::{DiscussionId, TaskId};
use crate::sys::time::Timestamp;

/// The person is given this many times as long as a peer.
const ANSWER_TIMEOUT: u32 = 3;
pub(super) const LAST_SLIP: &str = "After another such answer you are skipped.";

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

/// The part that both forms work on.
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
    slips: Vec<SessionRef>,
    pub ending: Option<DiscussionEnd>,
    /// The tasks that it has become.
    pub tasks: Vec<TaskId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Turn {
    pub by: SessionRef,
    /// What kind of turn it is: `says`, `proposes`.
    pub verb: String,
    pub text: String,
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

/// What a member can do.
#[derive(Clone)]
pub enum DiscussionMove {
    Say(String),
    Conclude(DiscussionOutcome),
    Critique {
        adopts: Vec<String>,
        flaws: Vec<String>,
    },
    Plan {
        approach: String,
        tasks: Vec<String>,
        contract: Option<String>,
    },
    Agree,
    Object(String),
    Ask(String),
    Abort(String),
    /// A launched agent has exited without a move, which fits no turn.
    Nothing,
}

impl DiscussionKind {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Brainstorm(_) => "brainstorm",
            Self::Council(_) => "council",
        }
    }
}

impl Discussion {
    /// The first member is the one who opens it.
    pub fn open(
        id: DiscussionId,
        form: DiscussionKind,
        topic: &str,
        members: Vec<SessionRef>,
        scene: &mut Scene,
    ) -> Self {
        let (turns, slips, tasks) = Default::default();
        let (topic, since) = (topic.to_owned(), scene.now);
        let state = DiscussionState {
            id,
            topic,
            members,
            turns,
            since,
            question: None,
            slips,
            ending: None,
            tasks,
        };
        let mut discussion = Self { kind: form, state };
        let DiscussionState { members, topic, .. } = &discussion.state;
        let (kind, guests) = (discussion.kind.name(), crate::text::list(&members[1..], 10));
        scene.record(
            &members[0],
            Deed::Spoke,
            format!("opened {id}, a {kind} with {guests} on {}", excerpt(topic)),
        );
        match &mut discussion.kind {
            DiscussionKind::Brainstorm(_) => Brainstorm::begin(&mut discussion.state, scene),
            DiscussionKind::Council(council) => council.begin(&discussion.state, scene),
        }
        discussion
    }

    pub fn id(&self) -> DiscussionId {
        self.state.id
    }

    pub fn is_over(&self) -> bool {
        self.state.ending.is_some()
    }

    /// Even a refusal may change the discussion.
    pub fn play(
        &mut self,
        by: &SessionRef,
        action: DiscussionMove,
        scene: &mut Scene,
    ) -> Result<()> {
        let state = &mut self.state;
        if state.ending.is_some() || !state.members.contains(by) && !by.name.is_person() {
            let problem =
                if state.ending.is_some() { self.standing() } else { "for its members".into() };
            return Err(Error::new(format!("{} is {problem}", self.id())).hint("open another"));
        }
        match (action, &mut self.kind) {
            (DiscussionMove::Ask(_), _) if by.is_worker => {
                return Err(Error::new("nobody is at the keyboard")
                    .hint("make your move, and state what you assume"));
            }
            (DiscussionMove::Ask(_), _) if state.question.is_some() => {
                return Err(
                    Error::new("the user has a question already").hint("wait with huddle_wait")
                );
            }
            (DiscussionMove::Ask(question), _) => {
                state.add(by, "asks the user", &question, Deed::Asked, scene);
                state.question = Some((by.clone(), question));
            }
            (DiscussionMove::Abort(why), _) => {
                state.end(by, DiscussionEnd::Aborted, &excerpt(&why), scene);
            }
            (action, DiscussionKind::Brainstorm(brainstorm)) => {
                brainstorm.play(state, by, action, scene)?;
            }
            (action, DiscussionKind::Council(council)) => council.play(state, by, action, scene)?,
        }
        Ok(())
    }

    pub fn answer(&mut self, person: &SessionRef, answer: &str, scene: &mut Scene) -> Result<()> {
        let id = self.id();
        self.state.question.take().ok_or_else(|| {
            Error::new(format!("{id} has no open question")).hint("send its members a note instead")
        })?;
        self.state.add(person, "answered", answer, Deed::Asked, scene);
        let quoted = crate::text::block_quote(answer);
        self.resume(
            &format!("The question in {id} was answered from a terminal:\n{quoted}"),
            scene,
        );
        Ok(())
    }

    /// Tells everyone how the question ended, and calls on those whose move it is.
    fn resume(&self, news: &str, scene: &mut Scene) {
        for member in &self.state.members {
            scene.tell(member, news.to_owned());
        }
        let (awaited, how) = self.next_move();
        for member in awaited {
            scene.call_on(
                member,
                self.id(),
                format!("It is your turn in {}: use {how}.", self.id()),
            );
        }
    }

    /// Moves on from whoever has gone or stayed silent.
    pub fn tick(&mut self, scene: &mut Scene) {
        let state = &mut self.state;
        if let Some((asker, _)) = state.question.clone() {
            let deadline = state.since + scene.rules.silence * ANSWER_TIMEOUT;
            if deadline > scene.now && state.members.iter().all(|member| scene.has(member)) {
                return;
            }
            if deadline <= scene.now {
                (state.question, state.since) = (None, scene.now);
                scene.record(
                    &asker,
                    Deed::Skipped,
                    format!("had no answer from the user in {}", state.id),
                );
                self.resume(&format!("The user has not answered in {}.", self.id()), scene);
            }
        }
        let state = &mut self.state;
        match &mut self.kind {
            DiscussionKind::Brainstorm(brainstorm) => brainstorm.tick(state, scene),
            DiscussionKind::Council(council) => council.tick(state, scene),
        }
    }

    /// Those whose move it is, and how to make it.
    pub fn awaited(&self) -> Vec<&SessionRef> {
        self.next_move().0
    }

    pub fn next_move(&self) -> (Vec<&SessionRef>, &'static str) {
        match &self.kind {
            _ if self.is_over() => (Vec::new(), ""),
            DiscussionKind::Brainstorm(brainstorm) => brainstorm.awaited(&self.state),
            DiscussionKind::Council(council) => council.awaited(),
        }
    }

    /// With their numbers. A council's proposals are made blind, and show once all are in.
    pub fn turns_for<'a>(
        &'a self,
        reader: &'a SessionRef,
    ) -> impl Iterator<Item = (usize, &'a Turn)> {
        let is_blind = matches!(&self.kind, DiscussionKind::Council(it) if it.is_proposing())
            && self.state.members.contains(reader)
            && !self.is_over();
        (1..).zip(&self.state.turns).take_while(move |(_, turn)| !is_blind || turn.by == *reader)
    }

    pub fn standing(&self) -> String {
        match &self.state.ending {
            Some(ending) => ending.word().to_owned(),
            None if self.state.question.is_some() => "waiting for the user's answer".to_owned(),
            None => format!("waiting for {}", crate::text::list(self.awaited(), 8)),
        }
    }

    pub fn outcome(&self) -> Result<&DiscussionOutcome> {
        match &self.state.ending {
            Some(DiscussionEnd::Concluded(outcome)) => Ok(outcome),
            _ => {
                Err(Error::new(format!("{} has no outcome: it is {}", self.id(), self.standing())))
            }
        }
    }
}

impl DiscussionState {
    pub(super) fn add(
        &mut self,
        by: &SessionRef,
        verb: &str,
        text: &str,
        deed: Deed,
        scene: &mut Scene,
    ) {
        self.turns.push(Turn { by: by.clone(), verb: verb.to_owned(), text: text.to_owned() });
        self.since = scene.now;
        let words = if text.is_empty() { String::new() } else { format!(": {}", excerpt(text)) };
        scene.record(by, deed, format!("{verb} in {}{words}", self.id));
    }

    pub(super) fn end(
        &mut self,
        by: &SessionRef,
        ending: DiscussionEnd,
        why: &str,
        scene: &mut Scene,
    ) {
        let (id, word) = (self.id, ending.word());
        let deed = if matches!(ending, DiscussionEnd::Concluded(_)) {
            Deed::Concluded
        } else {
            Deed::Ended
        };
        scene.record(by, deed, format!("ended {id} as {word}: {why}"));
        for member in &self.members {
            scene.tell(member, format!("{id} is {word}: {why}."));
        }
        (self.ending, self.question) = (Some(ending), None);
    }

    /// Notes that a member was off-format, and says whether that is the second time.
    pub(super) fn slip(&mut self, by: &SessionRef) -> bool {
        let is_second = self.slips.contains(by);
        self.slips.push(by.clone());
        is_second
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

impl std::fmt::Display for DiscussionOutcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}\nProblem: {}", self.approach, self.problem)?;
        self.decisions.iter().try_for_each(|decision| write!(f, "\nDecided: {decision}"))?;
        self.questions.iter().try_for_each(|question| write!(f, "\nOpen: {question}"))?;
        for (PlanStep { spec, after, .. }, number) in self.steps.iter().zip(1..) {
            let after = crate::text::list(after.iter().map(|place| place + 1), usize::MAX);
            write!(
                f,
                "\nTask {number}: {} | files: {} | after: {after}",
                spec.goal,
                spec.files.join(", ")
            )?;
        }
        self.contract.iter().try_for_each(|contract| write!(f, "\nContract:\n{contract}"))
    }
}
