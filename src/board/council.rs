//! Several sessions settle on one plan.
//!
//! ```text
//! Proposing ─► Critiquing ─► Planning ─► Ratifying ─► concluded
//!                               ▲──one revision──┘
//! ```

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::discussion::{
    DiscussionEnd, DiscussionMove, DiscussionOutcome, DiscussionState, LAST_SLIP,
};
use super::{Deed, Scene, SessionRef, excerpt, plan};
use crate::error::{Error, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Council {
    phase: Phase,
    /// Those who have not been skipped. From [`Phase::Planning`] on, the best placed is first.
    seats: Vec<Seat>,
    /// Who has yet to act in this phase.
    due: Vec<SessionRef>,
    draft: Option<DiscussionOutcome>,
    objections: Vec<String>,
    is_revised: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Phase {
    Proposing,
    Critiquing,
    Planning,
    Ratifying,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Seat {
    mate: SessionRef,
    plans_written: usize,
    /// What its teammates made of its proposal.
    adopters: usize,
    adoptions: usize,
    flaws: usize,
}

impl Council {
    /// Each member comes with the number of plans that it has written before.
    pub fn of(members: impl Iterator<Item = (SessionRef, usize)>) -> Self {
        let seat = |(mate, plans_written)| Seat {
            mate,
            plans_written,
            adopters: 0,
            adoptions: 0,
            flaws: 0,
        };
        let (due, objections) = Default::default();
        let seats = members.map(seat).collect();
        Self { phase: Phase::Proposing, seats, due, draft: None, objections, is_revised: false }
    }

    /// Whoever is writing the plan, or has written it.
    pub fn planner(&self) -> Option<&SessionRef> {
        let is_chosen = matches!(self.phase, Phase::Planning | Phase::Ratifying);
        self.seats.first().map(|seat| &seat.mate).filter(|_| is_chosen)
    }

    pub(super) fn begin(&mut self, state: &DiscussionState, scene: &mut Scene) {
        self.enter(Phase::Proposing, state, scene);
    }

    pub(super) fn is_proposing(&self) -> bool {
        self.phase == Phase::Proposing
    }

    pub(super) fn awaited(&self) -> (Vec<&SessionRef>, &'static str) {
        let how = match self.phase {
            Phase::Proposing => "action \"say\", with your own proposal as text",
            Phase::Critiquing => {
                "action \"critique\": for each teammate, `NAME: what` in adopt, in flaws or in both"
            }
            Phase::Planning => {
                "action \"plan\", with text (the approach), contract (names and interfaces) and \
                 tasks, each `goal | files: a, b | after: 1, 2 | idea: NAME`"
            }
            Phase::Ratifying => "action \"agree\", or \"object\" with text",
        };
        (self.due.iter().collect(), how)
    }

    pub(super) fn play(
        &mut self,
        state: &mut DiscussionState,
        by: &SessionRef,
        action: DiscussionMove,
        scene: &mut Scene,
    ) -> Result<()> {
        if self.seats.iter().all(|seat| seat.mate != *by) {
            return Err(Error::new("you have no seat in this council").hint("do other work"));
        } else if !self.due.contains(by) {
            return Err(
                Error::new("the council is not waiting for you").hint("wait with huddle_wait")
            );
        }
        let since = state.since;
        let acted = self.act(state, by, action, scene);
        // All have the same time for a phase, however soon the others act.
        state.since = since;
        let outcome = match acted {
            Ok(()) => {
                self.due.retain(|mate| mate != by);
                Ok(())
            }
            Err(error) if state.slip(by) => {
                self.skip(state, by, "answered off-format twice", scene);
                Err(error.hint("you were skipped, so leave this council"))
            }
            Err(error) => Err(error.detail(LAST_SLIP)),
        };
        self.advance(state, scene);
        outcome
    }

    pub(super) fn tick(&mut self, state: &mut DiscussionState, scene: &mut Scene) {
        for mate in self.due.clone() {
            if let Some(reason) = scene.absence(&mate, state.since) {
                self.skip(state, &mate, reason, scene);
            }
        }
        self.advance(state, scene);
    }

    fn act(
        &mut self,
        state: &mut DiscussionState,
        by: &SessionRef,
        action: DiscussionMove,
        scene: &mut Scene,
    ) -> Result<()> {
        match (self.phase, action) {
            (Phase::Proposing, DiscussionMove::Say(words)) if !words.trim().is_empty() => {
                state.add(by, "proposes", &words, Deed::Spoke, scene);
            }
            (Phase::Critiquing, DiscussionMove::Critique { adopts, flaws }) => {
                self.critique(state, by, [&adopts, &flaws], scene)?;
            }
            (Phase::Planning, DiscussionMove::Plan { approach, tasks, contract })
                if !approach.trim().is_empty() =>
            {
                let steps = plan::parse(&tasks, Some(by), &state.members)?;
                let problem = state.topic.clone();
                let draft = DiscussionOutcome {
                    problem,
                    approach,
                    steps,
                    contract,
                    ..DiscussionOutcome::default()
                };
                state.add(by, "writes the plan", &draft.to_string(), Deed::Spoke, scene);
                (self.draft, self.objections) = (Some(draft), Vec::new());
            }
            (Phase::Ratifying, DiscussionMove::Agree) => {
                state.add(by, "ratifies the plan", "", Deed::Spoke, scene);
            }
            (Phase::Ratifying, DiscussionMove::Object(why)) if !why.trim().is_empty() => {
                state.add(by, "objects", &why, Deed::Spoke, scene);
                self.objections.push(format!("{by} objects: {why}"));
            }
            _ => return Err(self.misfit("that does not fit this phase")),
        }
        Ok(())
    }

    fn critique(
        &mut self,
        state: &mut DiscussionState,
        by: &SessionRef,
        lists: [&[String]; 2],
        scene: &mut Scene,
    ) -> Result<()> {
        let about = |list: &[String], mate: &SessionRef| -> Vec<String> {
            let points = list.iter().filter_map(|line| line.split_once(':'));
            let points = points.filter(|(name, what)| {
                name.trim() == mate.name.as_str() && !what.trim().is_empty()
            });
            points.map(|(_, what)| what.trim().to_owned()).collect()
        };
        let teammates = || self.seats.iter().map(|seat| &seat.mate).filter(|mate| *mate != by);
        if let Some(left_out) =
            teammates().find(|mate| lists.iter().all(|it| about(it, mate).is_empty()))
        {
            return Err(self.misfit(&format!("you have said nothing of {left_out}'s proposal")));
        }
        for seat in self.seats.iter_mut().filter(|seat| seat.mate != *by) {
            let [adopted, flaws] = lists.map(|list| about(list, &seat.mate));
            seat.adopters += usize::from(!adopted.is_empty());
            seat.adoptions += adopted.len();
            seat.flaws += flaws.len();
            for idea in adopted {
                scene.record(
                    by,
                    Deed::Adopted,
                    format!("adopted {}'s idea: {}", seat.mate, excerpt(&idea)),
                );
            }
        }
        let lines = ["Adopts from", "Flaw in"].iter().zip(lists);
        let lines =
            lines.flat_map(|(label, list)| list.iter().map(move |it| format!("{label} {it}")));
        state.add(by, "critiques", &lines.collect::<Vec<_>>().join("\n"), Deed::Spoke, scene);
        Ok(())
    }

    fn misfit(&self, problem: &str) -> Error {
        Error::new(problem).hint(format!("use {}", self.awaited().1))
    }

    fn skip(
        &mut self,
        state: &DiscussionState,
        mate: &SessionRef,
        reason: &str,
        scene: &mut Scene,
    ) {
        self.due.retain(|due| due != mate);
        self.seats.retain(|seat| seat.mate != *mate);
        scene.record(mate, Deed::Skipped, format!("{reason}, and was skipped in {}", state.id));
        scene.tell(mate, format!("You were skipped in {}.", state.id));
        if self.phase == Phase::Planning {
            // So that the next in line writes one.
            self.draft = None;
        }
    }

    /// Goes through the phases for as long as nobody is waited for.
    fn advance(&mut self, state: &mut DiscussionState, scene: &mut Scene) {
        while self.due.is_empty() && state.ending.is_none() {
            let Some(first) = self.seats.first().map(|seat| seat.mate.clone()) else {
                return state.end(
                    &state.members[0].clone(),
                    DiscussionEnd::Abandoned,
                    "nobody was left",
                    scene,
                );
            };
            let next = match (self.phase, self.draft.clone()) {
                (Phase::Proposing, _) => Phase::Critiquing,
                (Phase::Critiquing, _) => {
                    self.seats.sort_by_key(|it| {
                        (Reverse(it.adopters), Reverse(it.adoptions), it.flaws, it.plans_written)
                    });
                    Phase::Planning
                }
                (_, None) => Phase::Planning,
                (Phase::Planning, Some(_)) => Phase::Ratifying,
                (Phase::Ratifying, _) if !self.objections.is_empty() && !self.is_revised => {
                    self.is_revised = true;
                    Phase::Planning
                }
                (Phase::Ratifying, Some(draft)) => {
                    let why = format!("{first}'s plan stands, {}", excerpt(&draft.approach));
                    let outcome = DiscussionOutcome { questions: self.objections.clone(), ..draft };
                    return state.end(&first, DiscussionEnd::Concluded(outcome), &why, scene);
                }
            };
            state.since = scene.now;
            self.enter(next, state, scene);
        }
    }

    fn enter(&mut self, phase: Phase, state: &DiscussionState, scene: &mut Scene) {
        let mates = self.seats.iter().map(|seat| seat.mate.clone());
        self.phase = phase;
        self.due = match phase {
            Phase::Critiquing if self.seats.len() < 2 => Vec::new(),
            Phase::Proposing | Phase::Critiquing => mates.collect(),
            Phase::Planning => mates.take(1).collect(),
            Phase::Ratifying => mates.skip(1).collect(),
        };
        let (id, topic, how) = (state.id, excerpt(&state.topic), self.awaited().1);
        for mate in &self.due {
            let text = format!(
                "Council {id} on {topic} waits for you. Read it with huddle_discuss(action: \
                 \"read\"), then use {how}."
            );
            scene.call_on(mate, id, text);
        }
    }
}
