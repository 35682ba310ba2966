//! The room's things, as the protocol has them.

use agent_client_protocol::v1::schema::{
    AvailableCommand, AvailableCommandsUpdate, Cost, Diff, Plan, PlanEntry, PlanEntryPriority,
    PlanEntryStatus, SessionMode, SessionModeState, SessionUpdate, ToolCall, ToolCallContent,
    ToolKind, Usage, UsageUpdate,
};

use crate::agents::headless::Tokens;
use crate::board::task::{Task, TaskStatus};
use crate::crew::{Chat, ChatMode};
use crate::error::Result;
use crate::git::Branch;
use crate::render::board;
use crate::room::Room;
use crate::room::runs::ChangedText;
use crate::text;
use crate::usage::CostSummary;

pub(super) fn modes(current: ChatMode) -> SessionModeState {
    let mode = |mode: ChatMode| {
        SessionMode::new(mode.to_string(), mode.to_string())
            .description(format!("The crew {}", mode.meaning()))
    };
    SessionModeState::new(current.to_string(), ChatMode::ALL.map(mode).into())
}

pub(super) fn commands() -> SessionUpdate {
    let resume =
        AvailableCommand::new("resume", "Go on with the run that was stopped, or only planned");
    SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(vec![resume]))
}

pub(super) fn plan(tasks: &[Task]) -> Plan {
    let entry = |task: &Task| {
        let status = match task.status() {
            TaskStatus::Done => PlanEntryStatus::Completed,
            TaskStatus::Open | TaskStatus::Stuck => PlanEntryStatus::Pending,
            _ => PlanEntryStatus::InProgress,
        };
        let content = format!("{} {}: {}", task.id, board::title(task), board::standing(task));
        PlanEntry::new(super::editor::as_text(&content), PlanEntryPriority::Medium, status)
    };
    Plan::new(tasks.iter().filter(|task| task.status() != TaskStatus::Dropped).map(entry).collect())
}

pub(super) fn landing(id: String, task: &Task, target: &Branch) -> ToolCall {
    let title = format!("Land {} {} on {target}", task.id, board::title(task));
    ToolCall::new(id, text::plain(&title)).kind(ToolKind::Edit)
}

/// The paths are those in the person's own checkout, where the work is bound.
pub(super) fn diffs(room: &Room, texts: Vec<ChangedText>) -> Vec<ToolCallContent> {
    let diff = |ChangedText { path, before, after }| {
        let path = room.repo.here().absolute(&path).to_string_lossy().into_owned();
        Diff::new(path, after.unwrap_or_default()).old_text(before).into()
    };
    texts.into_iter().map(diff).collect()
}

/// What the whole chat has cost. A crew has no one context whose use could be given.
pub(super) fn spending(room: &Room, chat: &Chat) -> Result<SessionUpdate> {
    let launches = chat.runs(room)?.into_iter().map(|run| room.runs().launches_of(run.id));
    let cost = CostSummary::of(&launches.collect::<Result<Vec<_>>>()?.concat()).cost;
    Ok(SessionUpdate::UsageUpdate(
        UsageUpdate::new(0, 0).cost(cost.map(|it| Cost::new(it.0, "USD"))),
    ))
}

pub(super) fn usage(tokens: Tokens) -> Usage {
    let count = i64::unsigned_abs;
    Usage::new(count(tokens.total()), count(tokens.input), count(tokens.output))
        .cached_read_tokens(count(tokens.cache_read))
        .cached_write_tokens(count(tokens.cache_write))
}
