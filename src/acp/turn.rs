//! One prompt of an editor's, from what was said to its result.

use std::sync::{Arc, Mutex};

use agent_client_protocol::v1::schema::{ContentBlock, PromptResponse, StopReason};

use super::attachments::{self, PromptParts};
use super::editor::Editor;
use super::observer::EditorObserver;
use super::updates;
use crate::crew::{Chat, Intent, JoinOutcome, JoinReport, Question, RunObserver as _};
use crate::error::Result;
use crate::git::Repo;
use crate::narration;
use crate::room::{BUSY_TIMEOUT, Room};
use crate::settings::Environment;
use crate::sys::cancel::CancelToken;
use crate::sys::lock::locked;
use crate::usage::CostSummary;

pub(super) struct EditorTurn {
    pub repo: Repo,
    pub chat: Arc<Mutex<Chat>>,
    pub editor: Editor,
    pub cancel: CancelToken,
}

impl EditorTurn {
    /// What goes wrong is said in the thread, where the person can read it with its next step.
    pub fn take(&self, prompt: Vec<ContentBlock>) -> PromptResponse {
        let cost = self.respond(prompt).unwrap_or_else(|error| {
            self.editor.warn(&error);
            None
        });
        let reason =
            if self.cancel.is_cancelled() { StopReason::Cancelled } else { StopReason::EndTurn };
        PromptResponse::new(reason).usage(cost.map(|it| updates::usage(it.tokens)))
    }

    fn respond(&self, prompt: Vec<ContentBlock>) -> Result<Option<CostSummary>> {
        let room = &self.open_room()?;
        let PromptParts { said, has_words, attachments, problems } =
            attachments::read(prompt, room);
        for problem in room.settings.problems.iter().chain(&problems) {
            self.editor.warn(problem);
        }
        if !attachments.is_empty() {
            for added in locked(&self.chat).share(room, attachments)? {
                self.editor.say(&format!("Added {added}"));
            }
        }
        let intent = if has_words { Intent::of(&said) } else { Intent::Stray };
        let chat = &locked(&self.chat).clone();
        let observer = &EditorObserver::new(self.open_room()?, chat, &self.editor, &self.cancel);
        let goal = match intent {
            Intent::Question => {
                let reply = chat.answer(room, said.trim(), observer, &self.cancel);
                observer.finish()?;
                let reply = reply?;
                self.editor.relay(&reply.answer);
                self.editor.say(&narration::signature(&reply));
                return Ok(Some(reply.cost));
            }
            Intent::Resume => None,
            Intent::Goal => Some(said.trim()),
            Intent::PerhapsGoal
                if observer.ask(Question::StartRun(said.trim()), &self.cancel)? =>
            {
                Some(said.trim())
            }
            Intent::PerhapsGoal | Intent::Stray => {
                self.editor.say(
                    "Nothing was started. Say what you want in a sentence, or ask a question.",
                );
                return Ok(None);
            }
        };
        let report = chat.pursue(room, goal.map(str::to_owned), observer, &self.cancel);
        observer.finish()?;
        let report = report?;
        locked(&self.chat).items.clear();
        tell_result(&report, &self.editor);
        Ok(Some(report.cost))
    }

    fn open_room(&self) -> Result<Room> {
        Room::open(self.repo.clone(), Environment::read(), BUSY_TIMEOUT)
    }
}

pub(super) fn tell_result(report: &JoinReport, editor: &Editor) {
    editor.say(&narration::result(report).join("\n"));
    match &report.outcome {
        JoinOutcome::Met => {}
        JoinOutcome::Planned => editor.say("`/resume` builds it."),
        JoinOutcome::Unmet(cause) => {
            editor.say(&format!("It has stopped: {cause}\n`/resume` goes on."));
        }
    }
}
