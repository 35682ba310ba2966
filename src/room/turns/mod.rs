//! A session's turns: starting, reporting, waiting, going idle and exiting.

mod holders;
mod meetings;
mod progress;
mod wait;

pub use self::holders::{Freed, FreedBy, Holdup, NoteState};
pub use self::meetings::Meeting;
pub use self::wait::WaitOutcome;
use super::sharing::Handover;
use super::{ActiveSession, Room};
use crate::agents::Speaker;
use crate::error::Result;
use crate::git::Checkout;
use crate::ids::CallId;
use crate::notes::inbox;
use crate::sessions::marks::{self, Mark};
use crate::sessions::prompts::{self, Prompt};
use crate::sessions::{self, MAX_EXTENSIONS, Session, SessionState};
use crate::{claims, text};

const TASK_WIDTH: usize = 160;

/// Moves one session through its turns.
pub struct Turns<'a, 'r> {
    pub(super) room: &'r Room,
    pub(super) session: &'a mut ActiveSession<'r>,
}

impl Turns<'_, '_> {
    /// A tool call shows that the session is at work.
    pub fn start_working(&mut self, speaker: &Speaker) -> Result<()> {
        match (self.session.state, speaker) {
            (SessionState::Idle | SessionState::Background, Speaker::Subagent(id)) => {
                self.room
                    .store
                    .write(|tx| marks::set(tx, self.session.id, Mark::BackgroundWork(id)))?;
                self.update(|session| session.state = SessionState::Background)
            }
            (SessionState::Idle | SessionState::Background, _) if !self.session.is_subagent => {
                self.update(|session| session.state = SessionState::Working)
            }
            _ => Ok(()),
        }
    }

    /// Follows the session into the checkout that this call came from. An attached session whose
    /// shell has only wandered off stays where it belongs.
    pub fn follow_checkout(&mut self) -> Result<()> {
        let (room, here) = (self.room, self.room.repo.here());
        if self.session.checkout == here.id
            || room.worktrees().worktree_of(self.session)?.is_some()
                && room.worktrees().is_reserved(here)?
        {
            return Ok(());
        }
        self.update(|session| session.checkout = here.id.clone())
    }

    /// Starts a turn. `prompt` is absent where the turn is not the person's doing.
    pub fn begin_turn(&mut self, prompt: Option<&str>) -> Result<()> {
        if !self.session.is_subagent
            && let Some(prompt) = prompt
        {
            let (id, prompt) = (self.session.id, Prompt::new(prompt));
            let headline = prompt.as_ref().and_then(|it| text::headline(it.as_str(), TASK_WIDTH));
            self.session.inner = self.room.store.write(|tx| {
                prompt.iter().try_for_each(|prompt| prompts::add(tx, id, prompt))?;
                sessions::update(tx, id, |it| (it.prompt, it.extensions) = (headline, 0))
            })?;
        }
        self.start_working(&Speaker::Session)?;
        self.room.store.write(|tx| marks::clear(tx, self.session.id, Mark::Nudged))
    }

    /// What was said before a `/clear` is no part of the next task.
    pub fn forget_conversation(&mut self) -> Result<()> {
        self.room.store.write(|tx| prompts::forget(tx, self.session.id))?;
        self.update(|session| session.last_message = None)
    }

    /// Ends the turn, unless a direct note is unread: then the turn goes on, with this news.
    pub fn end_turn(
        &mut self,
        already_extended: bool,
        news_bytes: usize,
    ) -> Result<Option<Handover>> {
        let may_extend = !already_extended && self.session.extensions < MAX_EXTENSIONS;
        if may_extend && inbox::direct_notes(&self.room.store, self.session.id)? > 0 {
            self.session.recorder().finish_open_calls()?;
            self.update(|session| session.extensions += 1)?;
            return self.session.sharing().take_news(news_bytes);
        }
        self.go_idle()?;
        Ok(None)
    }

    pub fn go_idle(&mut self) -> Result<()> {
        self.session.recorder().finish_open_calls()?;
        self.room.store.write(|tx| marks::forget_subagents_of(tx, self.session.id))?;
        self.update(|session| session.state = SessionState::Idle)
    }

    /// The person has pressed Esc or said no, or the turn has failed.
    pub fn interrupt(&mut self) -> Result<()> {
        self.room.store.write(|tx| marks::forget_stops_of(tx, self.session.id))?;
        // A session that was stopped stays stopped, whatever notes come.
        self.update(|session| session.extensions = MAX_EXTENSIONS)?;
        self.go_idle()
    }

    /// A session whose turn is over goes idle with the last of its subagents.
    pub fn finish_subagent(&mut self, speaker: &Speaker) -> Result<()> {
        let (SessionState::Background, Speaker::Subagent(id)) = (self.session.state, speaker)
        else {
            return Ok(());
        };
        self.room.store.write(|tx| marks::clear(tx, self.session.id, Mark::BackgroundWork(id)))?;
        if marks::has_background_work(&self.room.store, self.session.id)? {
            Ok(())
        } else {
            self.go_idle()
        }
    }

    /// Remembers who is making a tool call, for a Plug that is told only the call's id, or nothing.
    pub fn remember_call(&self, call: &CallId) -> Result<()> {
        let mark = Mark::SubagentCall(call);
        if self.session.is_subagent {
            self.room.store.write(|tx| marks::set(tx, self.session.id, mark))?;
        } else if *call == CallId::unnamed() {
            self.room.store.write(|tx| {
                marks::clear(tx, self.session.id, mark)?;
                sessions::update(tx, self.session.id, |_| ())
            })?;
        }
        Ok(())
    }

    /// The agent's process is ending. A worker only goes idle, since it will be launched again.
    pub fn exit(mut self) -> Result<()> {
        if self.session.is_worker() { self.go_idle() } else { self.session.sessions().leave() }
    }

    /// Takes a worker to another checkout, where it holds the files of its tasks and nothing else.
    pub fn move_to(&mut self, checkout: &Checkout) -> Result<()> {
        self.go_idle()?;
        self.session.inner = self.room.store.write(|tx| {
            for claim in claims::held_by(tx, self.session.id)? {
                claims::release(tx, &claim, self.session.id)?;
            }
            sessions::update(tx, self.session.id, |it| it.checkout = checkout.id.clone())
        })?;
        self.session.board().reclaim_files()
    }

    fn update(&mut self, change: impl FnOnce(&mut Session)) -> Result<()> {
        self.session.inner =
            self.room.store.write(|tx| sessions::update(tx, self.session.id, change))?;
        Ok(())
    }
}
