//! Shows a run in the editor: the board as its plan, and launches and landings as tool calls.

use std::collections::BTreeMap;
use std::sync::Mutex;

use agent_client_protocol::v1::schema::{
    Plan, SessionUpdate, ToolCall, ToolCallContent, ToolCallId, ToolCallStatus as Status,
    ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};

use super::editor::{Editor, as_text};
use super::updates;
use crate::board::SessionRef;
use crate::board::run::Run;
use crate::board::task::Task;
use crate::crew::{Activity, Chat, Question, RunEvent, RunObserver};
use crate::error::Result;
use crate::ids::{SessionId, TaskId};
use crate::narration::{self, Wording};
use crate::room::Room;
use crate::sys::cancel::CancelToken;
use crate::sys::lock::locked;
use crate::sys::random;
use crate::text;

/// Of an agent's own tool calls, in its launch's.
const MAX_SHOWN_CALLS: usize = 8;

pub(super) struct EditorObserver<'a> {
    editor: &'a Editor,
    chat: &'a Chat,
    cancel: &'a CancelToken,
    shown: Mutex<Shown>,
}

/// What the editor has been shown so far.
struct Shown {
    /// Any of the run's threads may read it.
    room: Room,
    run: Option<Run>,
    plan: Plan,
    /// Each worker's latest, which a failure may yet be reported of.
    launches: BTreeMap<SessionId, LaunchCall>,
    /// Those that are under way.
    landings: BTreeMap<TaskId, ToolCallId>,
}

struct LaunchCall {
    id: ToolCallId,
    is_open: bool,
    builds: Option<Task>,
    calls: Vec<String>,
}

impl<'a> EditorObserver<'a> {
    pub fn new(room: Room, chat: &'a Chat, editor: &'a Editor, cancel: &'a CancelToken) -> Self {
        let (run, launches, landings) = Default::default();
        let shown =
            Mutex::new(Shown { room, run, plan: Plan::new(Vec::new()), launches, landings });
        Self { editor, chat, cancel, shown }
    }

    fn show(&self, shown: &mut Shown, event: RunEvent<'_>) -> Result<()> {
        match event {
            RunEvent::Started { run } => shown.run = Some(run.clone()),
            RunEvent::WorkerBusy { worker, activity } => {
                self.begin_launch(shown, worker, activity)?;
            }
            RunEvent::ToolCalled { worker, call } => {
                if let Some(LaunchCall { id, calls, .. }) = shown.launches.get_mut(&worker.id) {
                    calls.drain(..calls.len().saturating_sub(MAX_SHOWN_CALLS - 1));
                    calls.push(call.to_owned());
                    self.update(id, Status::InProgress, Some(words(&calls.join("\n"))));
                }
                return Ok(());
            }
            RunEvent::WorkerIdle { worker } => {
                self.end_launch(shown, worker)?;
                self.editor.send(updates::spending(&shown.room, self.chat)?);
            }
            RunEvent::LaunchFailed { worker, .. } => {
                shown
                    .launches
                    .get(&worker.id)
                    .into_iter()
                    .for_each(|it| self.update(&it.id, Status::Failed, None));
            }
            RunEvent::LandingBegan(task) => {
                let call = Self::landing(shown, task)?.status(Status::InProgress);
                match shown.landings.insert(task.id, call.tool_call_id.clone()) {
                    Some(asked_about) => self.update(&asked_about, Status::InProgress, None),
                    None => self.editor.send(SessionUpdate::ToolCall(call)),
                }
            }
            RunEvent::Landed { task, .. } => self.end_landing(shown, task, Status::Completed),
            RunEvent::LandingHeld { task, .. }
            | RunEvent::AttemptFailed { task: &Task { id: task, .. } } => {
                self.end_landing(shown, task, Status::Failed);
            }
            _ => {}
        }
        self.show_plan(shown)
    }

    fn show_plan(&self, shown: &mut Shown) -> Result<()> {
        let Some(run) = &shown.run else { return Ok(()) };
        let plan = updates::plan(&shown.room.board().tasks_of(run.id)?);
        if plan != std::mem::replace(&mut shown.plan, plan.clone()) {
            self.editor.send(SessionUpdate::Plan(plan));
        }
        Ok(())
    }

    fn begin_launch(
        &self,
        shown: &mut Shown,
        worker: &SessionRef,
        activity: Activity<'_>,
    ) -> Result<()> {
        self.end_launch(shown, worker)?;
        let (kind, builds) = match activity {
            Activity::Building(task) | Activity::Fixing(task) => {
                (ToolKind::Edit, Some(task.clone()))
            }
            Activity::SettingUp | Activity::RunningTests => (ToolKind::Execute, None),
            _ => (ToolKind::Think, None),
        };
        let title = text::plain(&format!("{worker} is {}", narration::activity(activity)));
        let call = ToolCall::new(new_id()?, title).kind(kind).status(Status::InProgress);
        let id = call.tool_call_id.clone();
        shown
            .launches
            .insert(worker.id, LaunchCall { id, is_open: true, builds, calls: Vec::new() });
        self.editor.send(SessionUpdate::ToolCall(call));
        Ok(())
    }

    fn end_launch(
        &self,
        Shown { room, launches, .. }: &mut Shown,
        worker: &SessionRef,
    ) -> Result<()> {
        let Some(launch) = launches.get_mut(&worker.id).filter(|it| it.is_open) else {
            return Ok(());
        };
        let texts =
            launch.builds.as_ref().map(|task| room.runs().changed_texts(task)).transpose()?;
        let status = if self.cancel.is_cancelled() { Status::Failed } else { Status::Completed };
        self.update(&launch.id, status, texts.map(|it| updates::diffs(room, it)));
        launch.is_open = false;
        Ok(())
    }

    /// With the id of the call that has asked about it, if one has.
    fn landing(Shown { room, run, landings, .. }: &Shown, task: &Task) -> Result<ToolCall> {
        let id = landings.get(&task.id).map_or_else(new_id, |id| Ok(id.to_string()))?;
        let target = run
            .as_ref()
            .map_or_else(|| room.worktrees().starting_branch(), |it| Ok(it.target.clone()))?;
        Ok(updates::landing(id, task, &target)
            .content(updates::diffs(room, room.runs().changed_texts(task)?)))
    }

    fn end_landing(&self, shown: &mut Shown, task: TaskId, status: Status) {
        shown.landings.remove(&task).iter().for_each(|id| self.update(id, status, None));
    }

    fn update(&self, id: &ToolCallId, status: Status, content: Option<Vec<ToolCallContent>>) {
        let fields = ToolCallUpdateFields::new().status(status).content(content);
        self.editor.send(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id.clone(), fields)));
    }

    /// So that no tool call spins for ever, and the plan is as the run has left it.
    pub fn finish(&self) -> Result<()> {
        let shown = &mut *locked(&self.shown);
        let launches = shown.launches.values().filter(|it| it.is_open).map(|it| &it.id);
        launches
            .chain(shown.landings.values())
            .for_each(|id| self.update(id, Status::Failed, None));
        self.show_plan(shown)
    }
}

impl RunObserver for EditorObserver<'_> {
    fn notify(&self, event: RunEvent<'_>) {
        match narration::event(event) {
            Wording::Heading(words)
            | Wording::News(words)
            | Wording::NewsLines(words)
            | Wording::Hint(words) => {
                self.editor.say(&words);
            }
            Wording::Warning(warning) => self.editor.warn(&warning),
            Wording::Relayed(warning) => self.editor.warn(warning),
            _ => {}
        }
        if let Err(error) = self.show(&mut locked(&self.shown), event) {
            self.editor.warn(&error);
        }
    }

    fn can_ask(&self) -> bool {
        true
    }

    fn ask(&self, question: Question<'_>, cancel: &CancelToken) -> Result<bool> {
        let call = match question {
            Question::Land { task, .. } => Self::landing(&locked(&self.shown), task)?,
            _ => ToolCall::new(new_id()?, narration::question(question)),
        };
        let id = call.tool_call_id.clone();
        self.editor.send(SessionUpdate::ToolCall(call.clone()));
        let answer = self.editor.allows(call, cancel);
        match (&answer, question) {
            (Ok(true), Question::Land { task, .. }) => {
                drop(locked(&self.shown).landings.insert(task.id, id));
            }
            (Ok(true), _) => self.update(&id, Status::Completed, None),
            _ => self.update(&id, Status::Failed, None),
        }
        answer
    }
}

/// An id has to be new to a session, which may have been loaded from an earlier process.
fn new_id() -> Result<String> {
    random::word::<12>()
}

fn words(lines: &str) -> Vec<ToolCallContent> {
    vec![as_text(lines).replace('\n', "  \n").into()]
}
