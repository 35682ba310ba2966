//! A session's life in the room: working, idling and leaving.

use super::Member;
use crate::agents::{CallId, Speaker};
use crate::error::Result;
use crate::events::{self, Event};
use crate::notes::inbox;
use crate::sessions::marks::{self, Mark};
use crate::sessions::{self, Listener, Session, State};
use crate::{claims, secrets};

/// How many turns notes may extend or start between two prompts from the person, so that sessions
/// that keep acknowledging each other come to rest.
pub(super) const MOST_EXTENSIONS: u32 = 3;
const TASK_WIDTH: usize = 160;

impl Member<'_> {
    /// A tool call shows that the session is at work.
    pub fn start_working(&mut self, speaker: &Speaker) -> Result<()> {
        match (self.session.state, speaker) {
            (State::Idle | State::Background, Speaker::Subagent(id)) => {
                self.store().write(|tx| marks::set(tx, self.id(), Mark::BackgroundWork(id)))?;
                self.change(|session| session.state = State::Background)
            }
            (State::Idle | State::Background, _) if !self.is_subagent => {
                self.change(|session| session.state = State::Working)
            }
            _ => Ok(()),
        }
    }

    /// Follows the session into the checkout that this call came from. An attached session whose
    /// shell has only wandered off stays where it belongs.
    pub fn settle_here(&mut self) -> Result<()> {
        let (room, here) = (self.room, self.room.repo.here());
        if self.session.checkout == here.id
            || room.worktree_of(&self.session)?.is_some() && room.is_spoken_for(here)?
        {
            return Ok(());
        }
        self.change(|session| session.checkout = here.id.clone())
    }

    /// Starts a turn. `prompt` is absent where the turn is not the person's doing.
    pub fn begin_turn(&mut self, prompt: Option<&str>) -> Result<()> {
        if !self.is_subagent
            && let Some(prompt) = prompt
        {
            let headline = secrets::headline(prompt, TASK_WIDTH);
            self.change(|session| (session.prompt, session.extensions) = (headline, 0))?;
        }
        self.start_working(&Speaker::Session)?;
        self.store().write(|tx| marks::clear(tx, self.id(), Mark::Nudged))
    }

    /// Ends the turn, unless a direct note is unread: then the turn goes on, with this news.
    pub fn end_turn(
        &mut self,
        already_extended: bool,
        news_bytes: usize,
    ) -> Result<Option<String>> {
        let may_extend = !already_extended && self.session.extensions < MOST_EXTENSIONS;
        if may_extend && inbox::direct_notes(self.store(), self.id())? > 0 {
            self.after_all_tools()?;
            self.change(|session| session.extensions += 1)?;
            return self.take_news(news_bytes);
        }
        self.go_idle()?;
        Ok(None)
    }

    pub fn go_idle(&mut self) -> Result<()> {
        self.after_all_tools()?;
        self.store().write(|tx| marks::forget_subagents_of(tx, self.id()))?;
        self.change(|session| session.state = State::Idle)
    }

    /// The person has pressed Esc or said no, or the turn has failed.
    pub fn interrupt(&mut self) -> Result<()> {
        self.store().write(|tx| marks::forget_stops_of(tx, self.id()))?;
        // A session that was stopped stays stopped, whatever notes come.
        self.change(|session| session.extensions = MOST_EXTENSIONS)?;
        self.go_idle()
    }

    /// A session whose turn is over goes idle with the last of its subagents.
    pub fn finish_subagent(&mut self, speaker: &Speaker) -> Result<()> {
        let (State::Background, Speaker::Subagent(id)) = (self.session.state, speaker) else {
            return Ok(());
        };
        self.store().write(|tx| marks::clear(tx, self.id(), Mark::BackgroundWork(id)))?;
        if marks::has_background_work(self.store(), self.id())? { Ok(()) } else { self.go_idle() }
    }

    /// Remembers who is making a tool call, for a Plug that is told only the call's id, or nothing.
    pub fn note_call(&self, call: &CallId) -> Result<()> {
        let mark = Mark::SubagentCall(call);
        if self.is_subagent {
            self.store().write(|tx| marks::set(tx, self.id(), mark))?;
        } else if *call == CallId::unnamed() {
            self.store().write(|tx| {
                marks::clear(tx, self.id(), mark)?;
                sessions::update(tx, self.id(), |_| ())
            })?;
        }
        Ok(())
    }

    /// Says what the session is on. What is not given stays as it was.
    pub fn check_in(&mut self, task: Option<&str>, progress: Option<&str>) -> Result<()> {
        let [task, progress] = [task, progress].map(|words| secrets::headline(words?, TASK_WIDTH));
        if task.is_none() && progress.is_none() {
            return Ok(());
        }
        self.session = self.store().write(|tx| {
            let event = Event::CheckedIn { task: task.as_deref(), progress: progress.as_deref() };
            events::record(tx, self.id(), &event)?;
            sessions::update(tx, self.id(), |session| {
                if task.is_some() && task != session.task {
                    (session.task, session.progress) = (task, None);
                }
                session.progress = progress.or(session.progress.take());
            })
        })?;
        let percent = self
            .session
            .progress
            .as_deref()
            .and_then(|it| it.split_once('%')?.0.trim().parse().ok());
        if let [task] = &self.own_tasks(self.store())?[..]
            && percent.is_some_and(|now| now != task.progress)
        {
            self.report_progress(Some(task.id), percent, "")?;
        }
        Ok(())
    }

    /// Ends the session, which frees all that it holds at once.
    pub fn leave(self) -> Result<()> {
        self.after_all_tools()?;
        self.store().write(|tx| {
            // It may have been resumed, in another process, since it was found to have vanished.
            if sessions::get(tx, self.id())?.joined_at != self.session.joined_at {
                return Ok(());
            }
            for claim in claims::held_by(tx, self.id())? {
                claims::release(tx, &claim, self.id())?;
            }
            marks::forget_all_of(tx, self.id())?;
            Listener::dismiss(&self.room.repo.room_dir(), &self.session.name);
            sessions::heads::forget(tx, self.id())?;
            inbox::drop_notices(tx, self.id())?;
            sessions::update(tx, self.id(), |session| session.state = State::Ended).map(drop)
        })
    }

    fn change(&mut self, change: impl FnOnce(&mut Session)) -> Result<()> {
        self.session = self.room.store.write(|tx| sessions::update(tx, self.session.id, change))?;
        Ok(())
    }
}
