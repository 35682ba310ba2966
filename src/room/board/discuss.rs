//! Holding brainstorms and councils.

use super::{Board, tell_person};
use crate::board::discussion::brainstorm::Brainstorm;
use crate::board::discussion::council::Council;
use crate::board::discussion::{Discussion, DiscussionKind, DiscussionMove};
use crate::board::{BoardContext, Effects, SessionRef, store};
use crate::error::{Error, Result};
use crate::ids::DiscussionId;
use crate::notes::inbox;
use crate::room::{ActiveSession, CleanText};
use crate::store::Tx;
use crate::team::requests::BoardRequest;

impl<S> Board<'_, S> {
    /// Oldest first, ended or not.
    pub fn refresh_discussions(&self) -> Result<Vec<Discussion>> {
        self.apply_timeouts()?;
        store::all(&self.room.store)
    }
}

impl Board<'_, &ActiveSession<'_>> {
    /// With nobody named, it invites a session of another vendor where there is one.
    pub fn open_brainstorm(&self, topic: &CleanText, with: &[String]) -> Result<Discussion> {
        if self.is_for_host(None::<DiscussionId>)? {
            let (topic, with) = (topic.to_string(), self.team_names(with)?);
            return self.forward_for_discussion(BoardRequest::Brainstorm { topic, with });
        }
        let mut guests = self.guests(with)?;
        if with.len() > 1 {
            return Err(Error::misuse("a brainstorm is for two").hint("hold a council instead"));
        }
        guests.sort_by_key(|guest| guest.agent == self.session.agent);
        guests.truncate(1);
        self.open(topic, guests, |_| DiscussionKind::Brainstorm(Brainstorm::default()))
    }

    /// With nobody named, everyone is a member.
    pub fn open_council(&self, topic: &CleanText, with: &[String]) -> Result<Discussion> {
        if self.is_for_host(None::<DiscussionId>)? {
            let (topic, with) = (topic.to_string(), self.team_names(with)?);
            return self.forward_for_discussion(BoardRequest::Council { topic, with });
        }
        self.open_council_with(topic, self.guests(with)?)
    }

    pub fn open_council_with(
        &self,
        topic: &CleanText,
        guests: Vec<SessionRef>,
    ) -> Result<Discussion> {
        let earlier = self.refresh_discussions()?;
        let with_plans_written = |member: &SessionRef| {
            (member.clone(), earlier.iter().filter(|it| it.planner() == Some(member)).count())
        };
        self.open(topic, guests, |members| {
            DiscussionKind::Council(Council::of(members.iter().map(with_plans_written)))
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

    pub fn discuss(
        &self,
        id: Option<DiscussionId>,
        action: DiscussionMove<CleanText>,
    ) -> Result<Discussion> {
        let action = action.map(String::from);
        if self.is_for_host(id)? {
            return self.forward_for_discussion(BoardRequest::Discuss(id, action));
        }
        let (me, is_question) = (self.session.to_ref(), matches!(action, DiscussionMove::Ask(_)));
        self.with_discussion(id, |tx, discussion, context, effects| {
            let id = discussion.id();
            discussion.make_move(&me, action, context, effects)?;
            inbox::withdraw_calls(tx, me.id, &id.to_string())?;
            if is_question && let Some((_, question)) = &discussion.state.question {
                let note = format!("{question}\nAnswer with `huddle discuss answer {id} TEXT`.");
                tell_person(tx, &me, &note)?;
            }
            Ok(())
        })
    }

    pub fn answer_question(&self, id: DiscussionId, answer: &CleanText) -> Result<Discussion> {
        if !self.session.is_person() || answer.is_empty() {
            return Err(Error::new("this takes the user's own answer, from their own terminal"));
        }
        self.require_not_a_copy(id)?;
        self.with_discussion(Some(id), |_, discussion, context, effects| {
            Ok(discussion.answer(&self.session.to_ref(), answer, context, effects)?)
        })
    }

    /// Changes a discussion, by default the session's latest. What a refusal has changed is kept too.
    pub(super) fn with_discussion(
        &self,
        id: Option<DiscussionId>,
        change: impl FnOnce(&Tx<'_>, &mut Discussion, &BoardContext, &mut Effects) -> Result<()>,
    ) -> Result<Discussion> {
        let id = self.discussion(id)?.id();
        self.room.store.write(|tx| {
            self.with_effects(tx, self.session.id, |context, effects| {
                let mut discussion: Discussion = store::require(tx, id)?;
                let was_over = discussion.is_over();
                let outcome = change(tx, &mut discussion, context, effects);
                if was_over {
                    store::save(tx, &discussion)?;
                } else {
                    self.save_discussion(tx, &mut discussion, context, effects)?;
                }
                Ok(outcome.map(|()| discussion))
            })
        })?
    }

    fn guests(&self, names: &[String]) -> Result<Vec<SessionRef>> {
        let sessions = self.room.sessions();
        let mut guests = match names {
            [] => sessions.refresh_team()?,
            _ => names.iter().map(|name| sessions.require_in_team(name)).collect::<Result<_>>()?,
        };
        // A worker speaks only when Huddle launches it to.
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
        topic: &CleanText,
        guests: Vec<SessionRef>,
        kind: impl FnOnce(&[SessionRef]) -> DiscussionKind,
    ) -> Result<Discussion> {
        if topic.is_empty() {
            return Err(Error::misuse("there is no topic").hint("give it as `text`"));
        }
        let members: Vec<SessionRef> = [self.session.to_ref()].into_iter().chain(guests).collect();
        let kind = kind(&members);
        self.room.store.write(|tx| {
            self.with_effects(tx, self.session.id, |context, effects| {
                store::create(tx, |id| Discussion::open(id, kind, topic, members, context, effects))
            })
        })
    }
}
