//! Several sessions settle on one plan.
//!
//! ```text
//! Proposing ─► Critiquing ─► Planning ─► Ratifying ─► concluded
//!                               ▲──one revision──┘
//! ```
//!
//! Each move of a worker costs a launch, so a council of workers skips what would add nothing. One
//! that finds the proposals in agreement writes the plan at once, and where no flaw was found the
//! plan needs no ratifying.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::{DiscussionEnd, DiscussionMove, DiscussionOutcome, DiscussionState};
use crate::board::moves::ExpectedMove;
use crate::board::notice::BoardNotice;
use crate::board::refusal::{MoveFault, Refusal};
use crate::board::{BoardContext, Effects, SessionRef, excerpt, plan};
use crate::events::{BoardEvent, EndReason, SkipReason, TurnKind};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Council {
    phase: Phase,
    /// Those who have not been skipped. From [`Phase::Planning`] on, the best placed is first.
    #[serde(rename = "seats")]
    members: Vec<Member>,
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
struct Member {
    #[serde(rename = "mate")]
    session: SessionRef,
    plans_written: usize,
    /// What the others made of its proposal.
    adopters: usize,
    adoptions: usize,
    flaws: usize,
}

impl Council {
    /// Each member comes with the number of plans that it has written before.
    pub fn of(members: impl Iterator<Item = (SessionRef, usize)>) -> Self {
        let member = |(session, plans_written)| Member {
            session,
            plans_written,
            adopters: 0,
            adoptions: 0,
            flaws: 0,
        };
        Self {
            phase: Phase::Proposing,
            members: members.map(member).collect(),
            due: Vec::new(),
            draft: None,
            objections: Vec::new(),
            is_revised: false,
        }
    }

    pub(super) fn planner(&self) -> Option<&SessionRef> {
        let is_chosen = matches!(self.phase, Phase::Planning | Phase::Ratifying);
        self.sessions().next().filter(|_| is_chosen)
    }

    pub(super) fn begin(&mut self, state: &DiscussionState, effects: &mut Effects) {
        self.enter(Phase::Proposing, state, effects);
    }

    pub(super) fn awaited(&self) -> &[SessionRef] {
        &self.due
    }

    pub(super) fn expected_move(&self) -> ExpectedMove {
        match self.phase {
            Phase::Proposing => ExpectedMove::Propose,
            Phase::Critiquing => ExpectedMove::Critique,
            Phase::Planning => ExpectedMove::Plan,
            Phase::Ratifying => ExpectedMove::AgreeOrObject,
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
        if self.sessions().all(|member| member != by) {
            return Err(Refusal::NotInCouncil);
        } else if !self.due.contains(by) {
            return Err(Refusal::NotAwaited);
        }
        let since = state.since;
        let acted = self.act(state, by, action, context, effects);
        // All have the same time for a phase, however soon the others act.
        state.since = since;
        let outcome = match acted {
            Ok(()) => {
                self.due.retain(|member| member != by);
                Ok(())
            }
            Err(fault) => {
                let is_skipped = state.note_off_format(by);
                if is_skipped {
                    self.skip(state, by, SkipReason::OffFormat, effects);
                }
                Err(Refusal::OffFormat { fault, expected: self.expected_move(), is_skipped })
            }
        };
        self.advance(state, context, effects);
        outcome
    }

    pub(super) fn tick(
        &mut self,
        state: &mut DiscussionState,
        context: &BoardContext,
        effects: &mut Effects,
    ) {
        for member in self.due.clone() {
            if let Some(reason) = context.reason_to_skip(&member, state.since) {
                self.skip(state, &member, reason, effects);
            }
        }
        self.advance(state, context, effects);
    }

    fn sessions(&self) -> impl Iterator<Item = &SessionRef> {
        self.members.iter().map(|member| &member.session)
    }

    fn is_of_workers(&self) -> bool {
        self.sessions().all(|session| session.is_worker)
    }

    fn is_of_one_mind(&self) -> bool {
        self.members.iter().all(|member| member.flaws == 0)
    }

    fn act(
        &mut self,
        state: &mut DiscussionState,
        by: &SessionRef,
        action: DiscussionMove,
        context: &BoardContext,
        effects: &mut Effects,
    ) -> Result<(), MoveFault> {
        let (turn, text) = match (self.phase, action) {
            (Phase::Proposing, DiscussionMove::Say(words)) if !words.trim().is_empty() => {
                (TurnKind::Proposal, words)
            }
            (Phase::Critiquing, DiscussionMove::Critique { adopts, flaws }) => {
                self.count_critique(state, by, [&adopts, &flaws], effects)?;
                let adopts = adopts.iter().map(|point| format!("Adopts from {point}"));
                let flaws = flaws.iter().map(|point| format!("Flaw in {point}"));
                (TurnKind::Critique, adopts.chain(flaws).collect::<Vec<_>>().join("\n"))
            }
            (Phase::Critiquing, DiscussionMove::Agree) if self.is_of_workers() => {
                if self.is_of_one_mind() {
                    self.members.sort_by_key(|member| member.session != *by);
                    self.members
                        .iter_mut()
                        .for_each(|it| (it.adopters, it.adoptions, it.plans_written) = (0, 0, 0));
                    self.due.clear();
                }
                (TurnKind::Critique, "The proposals agree.".to_owned())
            }
            (Phase::Planning, DiscussionMove::Plan { approach, tasks, contract })
                if !approach.trim().is_empty() =>
            {
                let steps = plan::parse(&tasks, Some(by), &state.members)
                    .map_err(|error| MoveFault::BadPlan(Box::new(error)))?;
                let problem = state.topic.clone();
                let draft = DiscussionOutcome {
                    problem,
                    approach,
                    steps,
                    contract,
                    ..DiscussionOutcome::default()
                };
                self.objections.clear();
                (TurnKind::Plan, self.draft.insert(draft).to_string())
            }
            (Phase::Ratifying, DiscussionMove::Agree) => (TurnKind::Ratification, String::new()),
            (Phase::Ratifying, DiscussionMove::Object(why)) if !why.trim().is_empty() => {
                self.objections.push(format!("{by} objects: {why}"));
                (TurnKind::Objection, why)
            }
            _ => return Err(MoveFault::WrongForPhase),
        };
        state.add_turn(by, turn, &text, context, effects);
        Ok(())
    }

    /// Adds what was adopted, and the flaws, to the other members' scores. Each is `NAME: what`.
    fn count_critique(
        &mut self,
        state: &DiscussionState,
        by: &SessionRef,
        lists: [&[String]; 2],
        effects: &mut Effects,
    ) -> Result<(), MoveFault> {
        let about = |list: &[String], member: &SessionRef| -> Vec<String> {
            let points = list.iter().filter_map(|line| line.split_once(':'));
            let points = points.filter(|(name, what)| {
                name.trim() == member.name.as_str() && !what.trim().is_empty()
            });
            points.map(|(_, what)| what.trim().to_owned()).collect()
        };
        let is_left_out = |member: &&SessionRef| {
            *member != by && lists.iter().all(|list| about(list, member).is_empty())
        };
        if let Some(member) = self.sessions().find(is_left_out) {
            return Err(MoveFault::LeftOut(member.name.clone()));
        }
        for member in self.members.iter_mut().filter(|member| member.session != *by) {
            let [adopted, flaws] = lists.map(|list| about(list, &member.session));
            member.adopters += usize::from(!adopted.is_empty());
            member.adoptions += adopted.len();
            member.flaws += flaws.len();
            for idea in adopted {
                let (author, idea) = (member.session.name.clone(), excerpt(&idea));
                effects.log(by, BoardEvent::IdeaAdopted { discussion: state.id, author, idea });
            }
        }
        Ok(())
    }

    fn skip(
        &mut self,
        state: &DiscussionState,
        member: &SessionRef,
        reason: SkipReason,
        effects: &mut Effects,
    ) {
        self.due.retain(|due| due != member);
        self.members.retain(|it| it.session != *member);
        effects.log(member, BoardEvent::MemberSkipped { discussion: state.id, reason });
        effects.notify(member, BoardNotice::SkippedInCouncil { discussion: state.id });
        if self.phase == Phase::Planning {
            // So that the next in line writes one.
            self.draft = None;
        }
    }

    /// Goes through the phases for as long as nobody is waited for.
    fn advance(
        &mut self,
        state: &mut DiscussionState,
        context: &BoardContext,
        effects: &mut Effects,
    ) {
        while self.due.is_empty() && state.ending.is_none() {
            let Some(first) = self.sessions().next().cloned() else {
                let opener = state.members[0].clone();
                return state.end(
                    &opener,
                    DiscussionEnd::Abandoned,
                    EndReason::NobodyLeft,
                    effects,
                );
            };
            let next = match (self.phase, self.draft.clone()) {
                (Phase::Proposing, _) => Phase::Critiquing,
                (Phase::Critiquing, _) => {
                    self.members.sort_by_key(|it| {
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
                    let (planner, approach) = (first.name.clone(), excerpt(&draft.approach));
                    let reason = EndReason::PlanStands { planner, approach };
                    let outcome = DiscussionOutcome { questions: self.objections.clone(), ..draft };
                    return state.end(&first, DiscussionEnd::Concluded(outcome), reason, effects);
                }
            };
            state.since = context.now;
            self.enter(next, state, effects);
        }
    }

    fn enter(&mut self, phase: Phase, state: &DiscussionState, effects: &mut Effects) {
        self.phase = phase;
        let members = self.members.iter().map(|member| member.session.clone());
        self.due = match phase {
            Phase::Critiquing if self.members.len() < 2 => Vec::new(),
            Phase::Ratifying if self.is_of_workers() && self.is_of_one_mind() => Vec::new(),
            Phase::Proposing | Phase::Critiquing => members.collect(),
            Phase::Planning => members.take(1).collect(),
            Phase::Ratifying => members.skip(1).collect(),
        };
        let (discussion, topic, expected) = (state.id, excerpt(&state.topic), self.expected_move());
        effects.notify_all(&self.due, &BoardNotice::CouncilWaits { discussion, topic, expected });
    }
}
