//! Gives one session's task and unfinished work to another, on the person's word.

use super::recovery::OwnedChange;
use super::sharing::Arrival;
use super::{ActiveSession, Room};
use crate::agents::{Agent, Identity};
use crate::context::IntakeReader;
use crate::error::{Error, Result};
use crate::events::{self, Event};
use crate::findings::{self, Finding};
use crate::git::Checkout;
use crate::ids::{ItemId, SessionId};
use crate::journal::{self, Detail};
use crate::notes::{self, Note, inbox};
use crate::notices::handoff::{self as wording, HandoffFacts};
use crate::sessions::marks::{self, Mark};
use crate::sessions::prompts::{self, Prompt};
use crate::sessions::{self, NeedReason, Session, SessionState};
use crate::store::Tx;
use crate::sys::process::Process;
use crate::worktree::Worktree;
use crate::{claims, secrets};

const MAX_NOTES: u32 = 8;

/// What a session would hand over, for the person to look at first.
///
/// Making it changes nothing. The files and the diff are looked up again when it is carried out,
/// since the session may have gone on while the person read.
pub struct Handoff {
    pub from: Session,
    pub checkout: Checkout,
    pub worktree: Option<Worktree>,
    /// The person may empty this.
    pub prompts: Vec<Prompt>,
    pub files: Vec<OwnedChange>,
    pub notes: Vec<Note>,
    pub findings: Vec<Finding>,
}

/// Who takes the work over.
pub enum Successor {
    Live(Box<Session>),
    /// An agent that this process is about to become.
    New(&'static dyn Agent, Process),
}

impl ActiveSession<'_> {
    /// `name` is a session's, or an attached worktree's.
    pub fn plan_handoff(&self, name: &str) -> Result<Handoff> {
        if !self.is_person() {
            return Err(Error::new("only the user can hand a session's work over")
                .hint("ask them to run this in their own terminal"));
        }
        let (room, db) = (self.room, &self.room.store);
        let from = room.require_predecessor(name)?;
        from.require_local()?;
        let checkout = room.repo.checkout(&from.checkout).ok_or_else(|| {
            Error::new(format!("the worktree that {} was in is gone", from.name))
                .hint("`huddle restore PATH --list` shows what the journal has kept of a file")
        })?;
        let owed = findings::owed_by(db, from.id)?;
        let handoff = Handoff {
            checkout,
            worktree: room.worktrees().worktree_of(&from)?,
            prompts: prompts::of(db, from.id)?,
            files: room.files_of(&from)?,
            notes: notes::unanswered_by(db, from.id, events::task_start(db, from.id)?, MAX_NOTES)?,
            findings: owed.into_iter().map(|(finding, _)| finding).collect(),
            from,
        };
        if handoff.is_empty() && claims::held_by(db, handoff.from.id)?.is_empty() {
            return Err(Error::new(format!("{} has nothing to hand over", handoff.from.name))
                .hint(room.recovery().who_has_work()?));
        }
        Ok(handoff)
    }

    /// The live session of this name, if it can take the work over.
    pub fn require_successor(&self, handoff: &Handoff, name: &str) -> Result<Successor> {
        let (from, present) = (&handoff.from, self.room.sessions().require_present(name));
        let to = present.map_err(|it| it.hint("or name an agent to open, such as `codex`"))?;
        let open_one = format!("open one for it with `huddle handoff {} {}`", from.name, to.agent);
        if to.is_person() || to.id == from.id {
            Err(Error::new(format!("cannot hand {}'s work to {}", from.name, to.name))
                .hint("name another session, or an agent to open"))
        } else if to.is_worker() {
            Err(Error::new(format!("{} takes its tasks from its run", to.name)).hint(open_one))
        } else if to.checkout != from.checkout {
            Err(Error::new(format!("{} is in another checkout than the work", to.name))
                .hint(open_one))
        } else {
            Ok(Successor::Live(Box::new(to)))
        }
    }

    /// Whether the successor has a task or files, from which the work could not be told apart again.
    pub fn has_own_work(&self, successor: &Successor) -> Result<bool> {
        let Successor::Live(to) = successor else { return Ok(false) };
        Ok(to.task.is_some() || !self.room.files_of(to)?.is_empty())
    }

    /// Moves all of it in one transaction, and gives the session that has it now, and when that will
    /// hear of it.
    pub fn hand_over(
        &self,
        handoff: &mut Handoff,
        successor: &Successor,
    ) -> Result<(Session, Arrival)> {
        let room = self.room;
        handoff.from = sessions::get(&room.store, handoff.from.id)?;
        handoff.files = room.files_of(&handoff.from)?;
        let (handoff, from) = (&*handoff, &handoff.from);
        let diff = secrets::scrub(&room.recovery().diff_of(from, None)?);
        let facts = HandoffFacts {
            from,
            branch: handoff.worktree.as_ref().map(|it| it.branch.clone()),
            files: handoff.files.iter().map(|it| &it.change.file.path).collect(),
            prompts: &handoff.prompts,
            findings: &handoff.findings,
            has_notes: !handoff.notes.is_empty(),
            whole_diff: self.put_on_screen(from, &diff),
            diff: &diff,
        };
        let handed = room.store.write(|tx| {
            let to = successor.enter(tx, &handoff.checkout)?;
            self.move_ownership(tx, handoff, &to)?;
            // Neither may have heard yet of an earlier hand-off, which this one outdates.
            inbox::withdraw_calls(tx, from.id, wording::CALLER)?;
            inbox::withdraw(tx, to.id, &wording::to_predecessor(from))?;
            for notice in wording::to_successor(&facts) {
                inbox::call_on(tx, to.id, wording::CALLER, &notice)?;
            }
            for note in handoff.notes.iter().filter(|note| note.sender != to.name) {
                inbox::queue_note(tx, to.id, note.id)?;
            }
            // If it has ended, it hears when it is resumed.
            inbox::notify(tx, from.id, &wording::to_predecessor(&to))?;
            events::record(tx, self.id, &Event::HandedOver { from: from.id, to: to.id })?;
            let to = sessions::get(tx, to.id)?;
            let arrival = room.sharing().arrival(&to, true);
            Ok((to, arrival))
        })?;
        room.sharing().wake_by_command()?;
        Ok(handed)
    }

    fn move_ownership(&self, tx: &Tx<'_>, handoff: &Handoff, to: &Session) -> Result<()> {
        let (from, successor) = (&handoff.from, self.room.act_as(to.id)?);
        claims::hand_over(tx, from.id, to.id)?;
        marks::hand_over(tx, from.id, to.id)?;
        successor.board().take_tasks_of(tx, from)?;
        journal::hand_over(tx, from.id, to.id)?;
        if super::recorder::has_open_calls(tx, from.id)? {
            marks::set(tx, from.id, Mark::HandedOverMidCall { to: to.id })?;
        }
        for OwnedChange { change, .. } in &handoff.files {
            // A session that has ended, or has said that it is done, has no claims to pass on.
            self.recovery().move_claim(tx, &change.file, &[], Some(to.id))?;
        }
        for finding in &handoff.findings {
            findings::hand_over(tx, finding.id, from.id, to.id)?;
        }
        prompts::forget(tx, from.id)?;
        handoff.prompts.iter().try_for_each(|prompt| prompts::add(tx, to.id, prompt))?;
        sessions::update(tx, to.id, |it| {
            if from.task.is_some() {
                (it.task, it.progress) = (from.task.clone(), from.progress.clone());
            }
            if !handoff.prompts.is_empty() {
                it.prompt.clone_from(&from.prompt);
            }
            // Until it has its own, so that the work can be handed on again.
            it.last_message = it.last_message.take().or(from.last_message.clone());
            // As after a prompt, it may be woken again.
            it.extensions = 0;
        })?;
        sessions::update(tx, from.id, |it| {
            (it.task, it.progress, it.prompt) = (None, None, None);
            // A dialog that is open in its terminal still waits for an answer.
            it.needs.0.retain(|need| need.shown.reason == NeedReason::Permission);
        })
        .map(drop)
    }

    /// `None` if the diff fits in a notice, or does not fit on the screen.
    fn put_on_screen(&self, from: &Session, diff: &str) -> Option<ItemId> {
        if diff.len() <= wording::DIFF_BYTES {
            return None;
        }
        let reader = IntakeReader::new(&self.room.settings.limits);
        let title = format!("{}'s unfinished work", from.name);
        let item = reader.stream(diff.as_bytes()).ok()?.into_item(Some(&title), false);
        Some(self.sharing().add_to_screen(&[item]).ok()?.pop()?.item.id)
    }
}

impl Room {
    fn require_predecessor(&self, name: &str) -> Result<Session> {
        let session = match self.recovery().require_named(name) {
            Ok(session) => session,
            Err(unknown) => {
                let worktree = self.worktrees().require_worktree(name).map_err(|_| unknown)?;
                let checkout = worktree.checkout(&self.repo);
                let last = checkout.map(|it| self.last_at_work_in(&it)).transpose()?;
                last.flatten().ok_or_else(|| {
                    Error::new(format!("no session has worked in {name}"))
                        .hint(format!("open one with `huddle attach AGENT --name {name}`"))
                })?
            }
        };
        let is_live = self.sessions().confirm_live(&session)?;
        if session.id == SessionId::PERSON {
            return Err(Error::new("a hand-off is from an agent's session")
                .hint("give your own files away with `huddle changes --assign SESSION PATH`"));
        }
        if session.is_worker() && is_live {
            return Err(Error::new(format!("{} belongs to a run that is under way", session.name))
                .hint("the run moves a task that fails by itself; to step in, stop it first"));
        }
        sessions::get(&self.store, session.id)
    }

    /// Passes over a later session that has only looked in.
    fn last_at_work_in(&self, checkout: &Checkout) -> Result<Option<Session>> {
        let changes = self.recovery().changes_in(Detail::Lines)?;
        let share = |session: &Session| {
            let has_files = changes.iter().any(|it| it.concerns(session));
            (has_files, session.task.is_some() || session.last_message.is_some(), session.seen_at)
        };
        Ok(sessions::ever_in(&self.store, &checkout.id)?.into_iter().max_by_key(share))
    }

    fn files_of(&self, session: &Session) -> Result<Vec<OwnedChange>> {
        let mut files = self.recovery().changes_in(Detail::Lines)?;
        files.retain(|it| it.concerns(session));
        Ok(files)
    }
}

impl Handoff {
    fn is_empty(&self) -> bool {
        let has_words = self.from.task.is_some() || self.from.last_message.is_some();
        !has_words && self.worktree.is_none() && self.prompts.is_empty() && self.files.is_empty()
    }
}

impl Successor {
    /// A new agent's session is made now, so that the work is never without a live holder.
    fn enter(&self, tx: &Tx<'_>, checkout: &Checkout) -> Result<Session> {
        match self {
            Self::Live(session) => match sessions::get(tx, session.id)? {
                ended if ended.state == SessionState::Ended => {
                    Err(Error::new(format!("{} has just ended", ended.name))
                        .detail("nothing was changed")
                        .hint("name another session, or an agent to open"))
                }
                live => Ok(live),
            },
            Self::New(agent, process) => {
                let id = sessions::create(tx, &Identity::opening(*agent, *process))?.id;
                sessions::update(tx, id, |it| {
                    (it.state, it.host) = (SessionState::Idle, Some(*process));
                    it.checkout = checkout.id.clone();
                })
            }
        }
    }
}
