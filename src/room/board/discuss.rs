//! Holding brainstorms and councils, and keeping what comes of them.

use super::tasks::add_steps;
use super::{Board, call_off, tell_person};
use crate::board::brainstorm::Brainstorm;
use crate::board::council::Council;
use crate::board::discussion::{Discussion, DiscussionKind, DiscussionMove, DiscussionOutcome};
use crate::board::store;
use crate::board::task::Task;
use crate::board::{Deed, Scene, SessionRef, plan};
use crate::contract::Amendment;
use crate::error::{Error, Result};
use crate::ids::DiscussionId;
use crate::memory::{self, NewMemory};
use crate::notes::inbox;
use crate::room::ActiveSession;
use crate::store::Tx;

impl<S> Board<'_, S> {
    /// Oldest first, ended or not.
    pub fn refresh_discussions(&self) -> Result<Vec<Discussion>> {
        self.apply_timeouts()?;
        store::all(&self.room.store)
    }

    /// Saves a discussion that was running. If it has now concluded, its outcome goes to memory,
    /// and a council's plan to the contract and the board.
    pub(super) fn save_discussion(
        &self,
        tx: &Tx<'_>,
        discussion: &mut Discussion,
        scene: &mut Scene,
    ) -> Result<()> {
        if let Ok(outcome) = discussion.outcome().cloned() {
            let (id, state) = (discussion.id(), &mut discussion.state);
            let author = match &discussion.kind {
                DiscussionKind::Council(council) => council.planner(),
                DiscussionKind::Brainstorm(_) => None,
            };
            let author = author.unwrap_or(&state.members[0]).clone();
            let summary =
                DiscussionOutcome { steps: Vec::new(), contract: None, ..outcome.clone() }
                    .to_string();
            let why =
                format!("the outcome of {id}, between {}", crate::text::list(&state.members, 10));
            let new = NewMemory {
                author: author.id,
                decision: &summary,
                why: Some(&why),
                paths: &[],
                replaces: None,
            };
            memory::add(tx, &new, self.room.case)?;
            // Neither failure may undo the conclusion, or the council would reach it for ever.
            let mut failures = Vec::new();
            if let Some(new) = outcome.contract.as_deref() {
                let amendment = Amendment { old: None, new, why: &format!("the plan of {id}") };
                failures
                    .extend(self.room.act_as(author.id)?.sharing().amend_in(tx, &amendment).err());
            }
            if !outcome.steps.is_empty() {
                match add_steps(tx, &author, &outcome.steps, scene) {
                    Ok(tasks) => state.tasks = tasks.iter().map(|task| task.id).collect(),
                    Err(error) => failures.push(error),
                }
            }
            for failure in failures {
                let text = format!("could not carry out all of {id}'s plan: {}", failure.message);
                tell_person(tx, &author, &format!("I {text}"))?;
                scene.record(&author, Deed::Skipped, text);
            }
        }
        call_off(tx, discussion.id(), &discussion.awaited(), scene)?;
        store::save(tx, discussion)
    }
}

impl Board<'_, &ActiveSession<'_>> {
    /// With nobody named, it invites a session of another vendor where there is one.
    pub fn open_brainstorm(&self, topic: &str, with: &[String]) -> Result<Discussion> {
        let mut guests = self.guests(with)?;
        if with.len() > 1 {
            return Err(Error::misuse("a brainstorm is for two").hint("hold a council instead"));
        }
        guests.sort_by_key(|guest| guest.agent == self.session.agent);
        guests.truncate(1);
        self.open(topic, guests, |_| DiscussionKind::Brainstorm(Brainstorm::default()))
    }

    /// With nobody named, everyone is a member.
    pub fn open_council(&self, topic: &str, with: &[String]) -> Result<Discussion> {
        self.open_council_with(topic, self.guests(with)?)
    }

    pub fn open_council_with(&self, topic: &str, guests: Vec<SessionRef>) -> Result<Discussion> {
        let earlier = self.refresh_discussions()?;
        let plans_by = |mate: &SessionRef| {
            let wrote = |it: &&Discussion| matches!(&it.kind, DiscussionKind::Council(council) if council.planner() == Some(mate));
            earlier.iter().filter(wrote).count()
        };
        self.open(topic, guests, |members| {
            DiscussionKind::Council(Council::of(
                members.iter().map(|mate| (mate.clone(), plans_by(mate))),
            ))
        })
    }

    /// The one with this id, or else the session's latest.
    pub fn discussion(&self, id: Option<DiscussionId>) -> Result<Discussion> {
        if let Some(id) = id {
            self.apply_timeouts()?;
            return store::require(&self.room.store, id);
        }
        let me = self.session.to_ref();
        let own =
            self.refresh_discussions()?.into_iter().filter(|it| it.state.members.contains(&me));
        own.max_by_key(|it| (it.awaited().contains(&&me), !it.is_over(), it.id()))
            .ok_or_else(|| Error::new("you are in no discussion").hint("open one, or give an `id`"))
    }

    pub fn discuss(&self, id: Option<DiscussionId>, action: DiscussionMove) -> Result<Discussion> {
        let question =
            if let DiscussionMove::Ask(question) = &action { Some(question.clone()) } else { None };
        self.with_discussion(id, |tx, discussion, scene| {
            discussion.play(&self.session.to_ref(), action, scene)?;
            inbox::withdraw_calls(tx, self.session.id, &discussion.id().to_string())?;
            question.map_or(Ok(()), |question| {
                let how = format!("Answer with `huddle discuss answer {} TEXT`.", discussion.id());
                tell_person(tx, &self.session.to_ref(), &format!("{question}\n{how}"))
            })
        })
    }

    pub fn answer_question(&self, id: DiscussionId, answer: &str) -> Result<Discussion> {
        if !self.session.is_person() || answer.trim().is_empty() {
            return Err(Error::new("this takes the user's own answer, from their own terminal"));
        }
        let answer = self.room.sanitize(answer)?;
        self.with_discussion(Some(id), |_, it, scene| {
            it.answer(&self.session.to_ref(), &answer, scene)
        })
    }

    /// Turns an outcome into these tasks, or into one for each decision.
    pub fn make_tasks(&self, id: Option<DiscussionId>, lines: &[String]) -> Result<Vec<Task>> {
        let mut made = Vec::new();
        self.with_discussion(id, |tx, discussion, scene| {
            let (outcome, state) = (discussion.outcome()?, &discussion.state);
            if !state.tasks.is_empty() {
                let tasks = crate::text::list(&state.tasks, 10);
                return Err(Error::new(format!("{} has become {tasks} already", state.id))
                    .hint("add any others one by one"));
            }
            let given = [lines, &outcome.decisions, std::slice::from_ref(&outcome.approach)];
            let lines = given.into_iter().find(|it| !it.is_empty()).unwrap_or_default();
            let proposer = state.turns.iter().rev().nth(1).map(|turn| &turn.by);
            made = add_steps(
                tx,
                &self.session.to_ref(),
                &plan::parse(lines, proposer, &state.members)?,
                scene,
            )?;
            discussion.state.tasks = made.iter().map(|task| task.id).collect();
            Ok(())
        })?;
        Ok(made)
    }

    fn guests(&self, names: &[String]) -> Result<Vec<SessionRef>> {
        let invited = names.iter().map(|name| self.room.sessions().require_present(name));
        let mut guests = if names.is_empty() {
            self.room.sessions().refresh_live()?
        } else {
            invited.collect::<Result<_>>()?
        };
        // A seat speaks only when Huddle launches it to.
        guests.retain(|guest| {
            guest.id != self.session.id
                && !guest.is_person()
                && !guest.is_worker()
                && !self.session.is_worker()
        });
        guests.sort_by_key(|guest| guest.id);
        guests.dedup_by_key(|guest| guest.id);
        if guests.is_empty() {
            return Err(Error::new("there is no other session to discuss it with")
                .hint("decide alone, and record it with huddle_memory"));
        }
        Ok(guests.iter().map(SessionRef::from).collect())
    }

    fn open(
        &self,
        topic: &str,
        guests: Vec<SessionRef>,
        form: impl FnOnce(&[SessionRef]) -> DiscussionKind,
    ) -> Result<Discussion> {
        if topic.is_empty() {
            return Err(Error::misuse("there is no topic").hint("give it as `text`"));
        }
        let members: Vec<SessionRef> = [self.session.to_ref()].into_iter().chain(guests).collect();
        self.room.store.write(|tx| {
            self.in_scene(tx, self.session.id, |scene| {
                store::create(tx, |id| Discussion::open(id, form(&members), topic, members, scene))
            })
        })
    }

    /// What a refusal has changed is kept too.
    fn with_discussion(
        &self,
        id: Option<DiscussionId>,
        change: impl FnOnce(&Tx<'_>, &mut Discussion, &mut Scene) -> Result<()>,
    ) -> Result<Discussion> {
        let id = self.discussion(id)?.id();
        self.room.store.write(|tx| {
            self.in_scene(tx, self.session.id, |scene| {
                let mut discussion: Discussion = store::require(tx, id)?;
                let was_over = discussion.is_over();
                let outcome = change(tx, &mut discussion, scene);
                if was_over {
                    store::save(tx, &discussion)
                } else {
                    self.save_discussion(tx, &mut discussion, scene)
                }?;
                Ok(outcome.map(|()| discussion))
            })
        })?
    }
}
