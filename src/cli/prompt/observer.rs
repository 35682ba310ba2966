//! Shows a run above the line that is being typed, and in the footer.

use std::sync::mpsc;

use super::state::{OpenApproval, PromptState};
use crate::cli::crew::RunDisplay;
use crate::cli::terminal::{CAUTION, paint};
use crate::crew::{Question, RunEvent, RunObserver};
use crate::error::Result;
use crate::git::Repo;
use crate::room::runs::ChangedText;
use crate::room::{BUSY_TIMEOUT, Room};
use crate::settings::Environment;
use crate::sys::cancel::CancelToken;
use crate::{narration, text};

const MAX_NAMED_FILES: usize = 8;

pub(super) struct PromptObserver<'a> {
    state: &'a PromptState,
    repo: &'a Repo,
    display: RunDisplay<'a>,
}

impl<'a> PromptObserver<'a> {
    pub fn new(state: &'a PromptState, repo: &'a Repo) -> Self {
        Self { state, repo, display: RunDisplay::new(&state.above) }
    }

    pub fn open_room(&self) -> Result<Room> {
        Room::open(self.repo.clone(), Environment::read(), BUSY_TIMEOUT)
    }
}

impl RunObserver for PromptObserver<'_> {
    fn notify(&self, event: RunEvent<'_>) {
        match event {
            RunEvent::WorkerBusy { worker, activity } => {
                let doing = narration::activity(activity);
                self.state.change(|work| work.activities.insert(worker.name.clone(), doing));
            }
            RunEvent::WorkerIdle { worker } => {
                drop(self.state.change(|work| work.activities.remove(&worker.name)));
            }
            _ => {}
        }
        self.display.notify(event);
    }

    fn can_ask(&self) -> bool {
        true
    }

    /// The person answers with a line of their own, whenever they like.
    fn ask(&self, question: Question<'_>, cancel: &CancelToken) -> Result<bool> {
        let texts = match question {
            Question::Land { task, .. } => {
                self.open_room()?.runs().changed_texts(task).unwrap_or_default()
            }
            _ => Vec::new(),
        };
        let files = text::list(texts.iter().map(|it| &it.path), MAX_NAMED_FILES);
        self.state.above.tell((!files.is_empty()).then(|| format!("  the work changes {files}")));
        let diff_of = |ChangedText { path, before, after }| {
            format!(
                "{path}\n{}",
                text::diff(&before.unwrap_or_default(), &after.unwrap_or_default())
            )
        };
        let diff = texts.into_iter().map(diff_of).collect();
        let (question, (answer, answered)) =
            (text::plain(&narration::question(question)), mpsc::channel());
        let approval = OpenApproval { question: question.clone(), diff, answer };
        self.state.change(|work| work.approval = Some(approval));
        self.state.above.tell([format!("{} {question} [y/n]", paint(CAUTION, "Needs you"))]);
        let is_yes = cancel.wait_for(move || answered.recv() == Ok(true));
        self.state.change(|work| work.approval = None);
        is_yes
    }
}
