//! What the prompt's threads share.

use std::collections::{BTreeMap, VecDeque};
use std::sync::mpsc::Sender;
use std::sync::{Mutex, MutexGuard, OnceLock};

use reedline::RepaintSignal;

use crate::cli::terminal::Terminal;
use crate::crew::Chat;
use crate::git::Repo;
use crate::ids::SessionName;
use crate::sys::cancel::CancelToken;
use crate::sys::lock::locked;

pub(super) struct PromptState {
    /// Prints above the line that is being typed.
    pub above: Terminal,
    pub repaint: OnceLock<RepaintSignal>,
    work: Mutex<PromptWork>,
}

pub(super) struct PromptWork {
    pub chat: Chat,
    /// Is there for as long as the queue's thread is.
    pub run: Option<CancelToken>,
    /// Likewise, for a question's.
    pub answer: Option<CancelToken>,
    pub queued: VecDeque<QueuedGoal>,
    /// Those that were queued when a run stopped short. They wait for `resume`.
    pub held: Vec<QueuedGoal>,
    pub approval: Option<OpenApproval>,
    /// Whether the line answers a question of the prompt's own, and not that one.
    pub is_confirming: bool,
    pub activities: BTreeMap<SessionName, String>,
}

/// A run's question, which waits for a line of the person's.
pub(super) struct OpenApproval {
    pub question: String,
    /// Of what would land. It is empty for any other question.
    pub diff: String,
    pub answer: Sender<bool>,
}

/// It runs where it was typed, and in the mode of that moment.
pub(super) struct QueuedGoal {
    pub repo: Repo,
    pub chat: Chat,
    /// `None` resumes.
    pub goal: Option<String>,
}

impl PromptState {
    pub fn new(chat: Chat, above: Terminal) -> Self {
        let (run, answer, queued, held, approval, is_confirming, activities) = Default::default();
        let work =
            PromptWork { chat, run, answer, queued, held, approval, is_confirming, activities };
        Self { above, repaint: OnceLock::new(), work: Mutex::new(work) }
    }

    pub fn lock(&self) -> MutexGuard<'_, PromptWork> {
        locked(&self.work)
    }

    /// For a change that the footer shows.
    pub fn change<T>(&self, change: impl FnOnce(&mut PromptWork) -> T) -> T {
        let value = change(&mut self.lock());
        self.repaint.get().into_iter().for_each(RepaintSignal::request_repaint);
        value
    }

    /// Says whether a question was open.
    pub fn answer_approval(&self, is_yes: bool) -> bool {
        self.lock().approval.take().is_some_and(|it| it.answer.send(is_yes).is_ok())
    }

    /// Returns at once, while the work winds down.
    pub fn stop_work(&self) {
        let mut work = self.lock();
        work.run.iter().chain(&work.answer).for_each(CancelToken::cancel);
        work.hold_queue();
    }

    pub fn has_work(&self) -> bool {
        let work = self.lock();
        work.run.is_some() || work.answer.is_some()
    }
}

impl PromptWork {
    /// One that is being stopped does not count.
    pub fn is_running(&self) -> bool {
        self.run.as_ref().is_some_and(|cancel| !cancel.is_cancelled())
    }

    pub fn hold_queue(&mut self) {
        self.held.extend(self.queued.drain(..).filter(|it| it.goal.is_some()));
    }
}
