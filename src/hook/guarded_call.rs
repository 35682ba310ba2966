//! Answers the hook before an edit or a shell command.
//!
//! The verdict comes first, since it needs no write lock. It is left as the fallback before anything
//! is written, even the session's own state.

use super::{Responder, movement};
use crate::agents::{
    Answer, Dialog, FileEdit, HookCall, Hooks, Lineage, SessionKey, ShellSyntax, Verdict,
};
use crate::error::Result;
use crate::ids::CallId;
use crate::render::stops::{self, Tool};
use crate::room::guard::{Decision, EditCall, Gate, ShellCall};
use crate::room::sessions::Channel;
use crate::room::{ActiveSession, Room};
use crate::shell::Script;
use crate::text;

pub(super) struct GuardedCall<'a> {
    pub room: &'a Room,
    pub call: &'a HookCall,
    pub agent: &'a dyn Hooks,
    pub responder: &'a Responder,
}

impl<'a> GuardedCall<'a> {
    pub fn edit(&self, id: &CallId, edits: &[FileEdit]) -> Result<Answer> {
        let proposals = &self.room.locate(edits, &self.call.cwd);
        let fallback = &|decision: &Decision| self.fall_back_on(decision, Tool::Edit);
        let edit = EditCall { id, proposals, can_ask: self.can_ask(), fallback };
        let known = self.room.sessions().recognise(&self.call.caller)?;
        let review = known.map_or_else(|| self.start_working(), Ok)?.guard().review_edit(edit)?;
        fallback(&review.decision);
        let mut session = self.start_working()?;
        let answer =
            self.answer(&session, &session.guard().before_edit(edit, review)?, Tool::Edit)?;
        self.record_question(&mut session, &answer, || {
            let files = text::list(proposals.keys().map(|file| &file.path), 3);
            Dialog::Tool(Some(format!("edit {files}")))
        })?;
        Ok(answer)
    }

    pub fn shell(&self, id: &CallId, text: &str, syntax: ShellSyntax) -> Result<Answer> {
        // Without word of a command's end, there is no telling what the person answered.
        let (cwd, can_ask) = (&self.call.cwd, self.can_ask() && !id.is_without_end());
        let script = &match syntax {
            ShellSyntax::Posix => Script::read(text, cwd),
            ShellSyntax::PowerShell => Script::read_powershell(text, cwd),
        };
        if script.is_harmless() {
            return self.start_working().map(|_| Answer::default());
        }
        let fallback = &|decision: &Decision| self.fall_back_on(decision, Tool::Shell);
        let shell = ShellCall { id, text, cwd, script, can_ask, fallback };
        let known = self.room.sessions().recognise(&self.call.caller)?;
        let review =
            known.map_or_else(|| self.start_working(), Ok)?.guard().review_command(&shell)?;
        let mut session = self.start_working()?;
        let decision = session.guard().before_command(&shell, review)?;
        let answer = self.answer(&session, &decision, Tool::Shell)?;
        self.record_question(&mut session, &answer, || Dialog::Command(text.to_owned()))?;
        Ok(answer)
    }

    /// Huddle's own question needs the person whether or not the agent's wiring reports prompts.
    fn record_question(
        &self,
        session: &mut ActiveSession<'_>,
        answer: &Answer,
        dialog: impl FnOnce() -> Dialog,
    ) -> Result<()> {
        if matches!(answer.verdict, Verdict::Ask(_)) && self.agent.is_attended(session.host) {
            session.attention().open_dialog(movement::mover(self.call), &dialog())?;
        }
        Ok(())
    }

    fn start_working(&self) -> Result<ActiveSession<'a>> {
        let caller = &self.call.caller;
        let mut session =
            self.room.sessions().admit(caller, Channel::Hook, Lineage::of_this_process)?;
        session.turns().start_working(&caller.speaker)?;
        movement::follow(self.call, &mut session)?;
        Ok(session)
    }

    fn fall_back_on(&self, decision: &Decision, tool: Tool) {
        let stop = (decision.gate != Gate::Open).then(|| stops::answer(decision, tool));
        self.responder.fall_back_on(stop.unwrap_or_default());
    }

    fn answer(
        &self,
        session: &ActiveSession<'_>,
        decision: &Decision,
        tool: Tool,
    ) -> Result<Answer> {
        let answer = stops::answer(decision, tool);
        if self.call.carries_context {
            return Ok(answer);
        }
        session.sharing().defer(&stops::remarks(decision))?;
        Ok(Answer { context: None, ..answer })
    }

    /// Nobody is at a worker's keyboard.
    fn can_ask(&self) -> bool {
        self.agent.can_ask() && !matches!(self.call.caller.identity.key, SessionKey::Worker(_))
    }
}
