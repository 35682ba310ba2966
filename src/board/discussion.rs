//! What brainstorms and councils share: numbered turns, a question to the person, and an end.

use serde::{Deserialize, Serialize};

use super::brainstorm::Brainstorm;
use super::council::Council;
use super::plan::PlanStep;
use super::store::Record;
use super::{Deed, Scene, SessionRef, brief};
use crate::error::{Error, Result};
use crate::ids::{DiscussionId, TaskId};
use crate::sys::time::Timestamp;

/// The person is given this many times as long as a peer.
const ANSWER_TIMEOUT: u32 = 3;
pub(super) const LAST_SLIP: &str = "After another such answer you are skipped.";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Discussion {
    pub id: DiscussionId,
    pub form: DiscussionKind,
    pub floor: DiscussionState,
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

impl Record for Discussion {
    type Id = DiscussionId;
    const TABLE: &str = "discussions";

    fn id(&self) -> DiscussionId {
        self.id
    }

    fn is_over(&self) -> bool {
        self.floor.ending.is_some()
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
        let floor = DiscussionState {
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
        let mut discussion = Self { id, form, floor };
        let DiscussionState { members, topic, .. } = &discussion.floor;
        let (kind, guests) = (discussion.kind(), crate::text::list(&members[1..], 10));
        scene.record(
            &members[0],
            Deed::Spoke,
            format!("opened {id}, a {kind} with {guests} on {}", brief(topic)),
        );
        match &mut discussion.form {
            DiscussionKind::Brainstorm(_) => Brainstorm::begin(&mut discussion.floor, scene),
            DiscussionKind::Council(council) => council.begin(&discussion.floor, scene),
        }
        discussion
    }

    pub fn kind(&self) -> &'static str {
        match self.form {
            DiscussionKind::Brainstorm(_) => "brainstorm",
            DiscussionKind::Council(_) => "council",
        }
    }

    /// Even a refusal may change the discussion.
    pub fn play(
        &mut self,
        by: &SessionRef,
        action: DiscussionMove,
        scene: &mut Scene,
    ) -> Result<()> {
        let floor = &mut self.floor;
        if floor.ending.is_some() || !floor.members.contains(by) && !by.name.is_person() {
            let problem =
                if floor.ending.is_some() { self.standing() } else { "for its members".into() };
            return Err(Error::new(format!("{} is {problem}", self.id)).hint("open another"));
        }
        match (action, &mut self.form) {
            (DiscussionMove::Ask(_), _) if by.is_seat => {
                return Err(Error::new("nobody is at the keyboard")
                    .hint("make your move, and state what you assume"));
            }
            (DiscussionMove::Ask(_), _) if floor.question.is_some() => {
                return Err(
                    Error::new("the user has a question already").hint("wait with huddle_wait")
                );
            }
            (DiscussionMove::Ask(question), _) => {
                floor.add(by, "asks the user", &question, Deed::Asked, scene);
                floor.question = Some((by.clone(), question));
            }
            (DiscussionMove::Abort(why), _) => {
                floor.end(by, DiscussionEnd::Aborted, &brief(&why), scene);
            }
            (action, DiscussionKind::Brainstorm(brainstorm)) => {
                brainstorm.play(floor, by, action, scene)?;
            }
            (action, DiscussionKind::Council(council)) => council.play(floor, by, action, scene)?,
        }
        Ok(())
    }

    pub fn answer(&mut self, person: &SessionRef, answer: &str, scene: &mut Scene) -> Result<()> {
        let id = self.id;
        self.floor.question.take().ok_or_else(|| {
            Error::new(format!("{id} has no open question")).hint("send its members a note instead")
        })?;
        self.floor.add(person, "answered", answer, Deed::Asked, scene);
        let quoted = crate::text::block_quote(answer);
        self.resume(
            &format!("The question in {id} was answered from a terminal:\n{quoted}"),
            scene,
        );
        Ok(())
    }

    /// Tells everyone how the question ended, and calls on those whose move it is.
    fn resume(&self, news: &str, scene: &mut Scene) {
        for member in &self.floor.members {
            scene.tell(member, news.to_owned());
        }
        let (awaited, how) = self.awaited();
        for member in awaited {
            scene.call_on(member, self.id, format!("It is your turn in {}: use {how}.", self.id));
        }
    }

    /// Moves on from whoever has gone or stayed silent.
    pub fn tick(&mut self, scene: &mut Scene) {
        let floor = &mut self.floor;
        if let Some((asker, _)) = floor.question.clone() {
            let deadline = floor.since + scene.rules.silence * ANSWER_TIMEOUT;
            if deadline > scene.now && floor.members.iter().all(|member| scene.has(member)) {
                return;
            }
            if deadline <= scene.now {
                (floor.question, floor.since) = (None, scene.now);
                scene.record(
                    &asker,
                    Deed::Skipped,
                    format!("had no answer from the user in {}", floor.id),
                );
                self.resume(&format!("The user has not answered in {}.", self.id), scene);
            }
        }
        let floor = &mut self.floor;
        match &mut self.form {
            DiscussionKind::Brainstorm(brainstorm) => brainstorm.tick(floor, scene),
            DiscussionKind::Council(council) => council.tick(floor, scene),
        }
    }

    /// Those whose move it is, and how to make it.
    pub fn awaited(&self) -> (Vec<&SessionRef>, &'static str) {
        match &self.form {
            _ if self.is_over() => (Vec::new(), ""),
            DiscussionKind::Brainstorm(brainstorm) => brainstorm.awaited(&self.floor),
            DiscussionKind::Council(council) => council.awaited(),
        }
    }

    /// With their numbers. A council's proposals are made blind, and show once all are in.
    pub fn turns_for<'a>(
        &'a self,
        reader: &'a SessionRef,
    ) -> impl Iterator<Item = (usize, &'a Turn)> {
        let is_blind = matches!(&self.form, DiscussionKind::Council(it) if it.is_proposing())
            && self.floor.members.contains(reader)
            && !self.is_over();
        (1..).zip(&self.floor.turns).take_while(move |(_, turn)| !is_blind || turn.by == *reader)
    }

    pub fn standing(&self) -> String {
        match &self.floor.ending {
            Some(ending) => ending.word().to_owned(),
            None if self.floor.question.is_some() => "waiting for the user's answer".to_owned(),
            None => format!("waiting for {}", crate::text::list(self.awaited().0, 8)),
        }
    }

    pub fn outcome(&self) -> Result<&DiscussionOutcome> {
        match &self.floor.ending {
            Some(DiscussionEnd::Concluded(outcome)) => Ok(outcome),
            _ => Err(Error::new(format!("{} has no outcome: it is {}", self.id, self.standing()))),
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
        let words = if text.is_empty() { String::new() } else { format!(": {}", brief(text)) };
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
        for (PlanStep { brief, after, .. }, number) in self.steps.iter().zip(1..) {
            let after = crate::text::list(after.iter().map(|place| place + 1), usize::MAX);
            write!(
                f,
                "\nTask {number}: {} | files: {} | after: {after}",
                brief.goal,
                brief.files.join(", ")
            )?;
        }
        self.contract.iter().try_for_each(|contract| write!(f, "\nContract:\n{contract}"))
    }
}
