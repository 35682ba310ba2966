//! Talking to the crew, which is the same at the prompt and in an editor.

use std::fmt;

use super::events::{RunEvent, RunObserver};
use super::join::{self, Join, JoinGoal, JoinReport, JoinRequest};
use super::question::{self, Reply};
use super::setup::{RunChoices, RunRequest};
use crate::board::run::Run;
use crate::context::Intake;
use crate::error::{Error, Result};
use crate::ids::{ChatId, ItemId};
use crate::room::Room;
use crate::room::sharing::AddedItem;
use crate::room::worktrees::require_attachable;
use crate::secrets;
use crate::sys::cancel::CancelToken;
use crate::sys::random;

/// One visit to the prompt, or one thread in an editor. What was said in it is kept in its runs.
#[derive(Clone)]
pub struct Chat {
    pub id: ChatId,
    /// `None` until the person has chosen one.
    chosen_mode: Option<ChatMode>,
    pub choices: RunChoices,
    /// What has been shared since the last goal.
    pub items: Vec<ItemId>,
}

/// How far a goal goes without the person.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChatMode {
    Manual,
    Auto,
    Plan,
}

impl Chat {
    pub fn new(choices: RunChoices) -> Result<Self> {
        Ok(Self {
            id: ChatId(random::word::<12>()?),
            chosen_mode: None,
            choices,
            items: Vec::new(),
        })
    }

    pub fn mode(&self) -> ChatMode {
        self.chosen_mode.unwrap_or(ChatMode::Auto)
    }

    pub fn set_mode(&mut self, mode: ChatMode) {
        self.chosen_mode = Some(mode);
    }

    /// Goes on with an earlier chat, in manual mode if its last join was.
    pub fn reopen(&mut self, id: ChatId, room: Option<&Room>) -> Result<()> {
        self.id = id;
        let runs = room.map(|room| self.runs(room)).transpose()?.unwrap_or_default();
        let last = runs.iter().rfind(|run| run.options.kind.has_tasks());
        self.chosen_mode = last.filter(|run| run.options.asks_first).map(|_| ChatMode::Manual);
        Ok(())
    }

    /// Puts these on the screen with their secrets redacted, to go with the next goal. Each may have
    /// a title.
    pub fn share(
        &mut self,
        room: &Room,
        intakes: Vec<(Intake, Option<String>)>,
    ) -> Result<Vec<AddedItem>> {
        let items: Vec<_> =
            intakes.into_iter().map(|(it, title)| it.into_item(title.as_deref(), false)).collect();
        let added = room.person()?.sharing().add_to_screen(&items)?;
        self.items.extend(added.iter().map(|it| it.item.id));
        Ok(added)
    }

    /// The chat as it is now, for a goal to be pursued in. That takes the shared items with it.
    pub fn for_goal(&mut self) -> Self {
        Self { items: std::mem::take(&mut self.items), ..self.clone() }
    }

    /// With no `goal`, it resumes.
    pub fn pursue(
        &self,
        room: &Room,
        goal: Option<String>,
        observer: &dyn RunObserver,
        cancel: &CancelToken,
    ) -> Result<JoinReport> {
        require_attachable(&room.repo)?;
        goal.as_deref().map_or(Ok(()), |goal| check_length(room, goal))?;
        if goal.as_deref().is_some_and(|goal| !secrets::scan(goal).is_empty()) {
            let problem = Error::new(
                "the goal seems to have a secret in it, and the agents get it word for word",
            );
            observer
                .notify(RunEvent::Warning(&problem.hint("stop the run now, if they should not")));
        }
        let only_plans = self.mode() == ChatMode::Plan && goal.is_some();
        let request = JoinRequest {
            goal: goal.map_or(JoinGoal::Resume, |goal| JoinGoal::New { goal, pattern: None }),
            // A resumed run keeps its own mode unless another was chosen. In plan mode, it asks.
            asks_first: self.chosen_mode.map(|mode| mode != ChatMode::Auto && !only_plans),
            holds_council: false,
            only_plans,
            chat: Some(self.id.clone()),
            run: RunRequest {
                choices: self.choices.clone(),
                assumes_yes: false,
                share_items: &|| Ok(self.items.clone()),
            },
        };
        Join::prepare(room, request, observer, cancel.clone())?.run()
    }

    pub fn can_resume(&self, room: &Room) -> bool {
        join::resumable(room, Some(&self.id)).is_ok()
    }

    pub fn answer(
        &self,
        room: &Room,
        question: &str,
        observer: &dyn RunObserver,
        cancel: &CancelToken,
    ) -> Result<Reply> {
        check_length(room, question)?;
        let request = question::QuestionRequest {
            question,
            chat: &self.id,
            choices: &self.choices,
            items: &self.items,
        };
        question::answer(room, &request, observer, cancel)
    }

    /// Oldest first, with its questions.
    pub fn runs(&self, room: &Room) -> Result<Vec<Run>> {
        Ok(room.runs().runs()?.into_iter().filter(|run| run.is_of(&self.id)).collect())
    }
}

fn check_length(room: &Room, said: &str) -> Result<()> {
    let advice = "share the long part as a file, and then say what to do with it";
    room.settings.limits.note.check(said.len(), "that", advice)
}

impl ChatMode {
    pub const ALL: [Self; 3] = [Self::Manual, Self::Auto, Self::Plan];

    pub fn next(self) -> Self {
        match self {
            Self::Manual => Self::Auto,
            Self::Auto => Self::Plan,
            Self::Plan => Self::Manual,
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Manual => "asks before the build and each landing",
            Self::Auto => "builds and lands by itself",
            Self::Plan => "stops after the plan",
        }
    }
}

impl fmt::Display for ChatMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Manual => "manual",
            Self::Auto => "auto",
            Self::Plan => "plan",
        })
    }
}
