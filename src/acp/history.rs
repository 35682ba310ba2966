//! Lists earlier runs for an editor, and tells one again.

use std::path::Path;

use agent_client_protocol::v1::schema::{ContentChunk, SessionInfo, SessionUpdate, ToolCallStatus};

use super::editor::Editor;
use super::{turn, updates};
use crate::board::run::{Run, RunKind};
use crate::crew::{Chat, JoinOutcome, JoinReport};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::ids::RunId;
use crate::room::{BUSY_TIMEOUT, Room};
use crate::settings::Environment;
use crate::sys::files;
use crate::{secrets, text};

const TITLE_WIDTH: usize = 80;

/// A session for each chat, newest first, under the first thing that was said in it.
pub(super) fn list(folder: &Path) -> Result<Vec<SessionInfo>> {
    let Some(room) = Repo::discover(folder).ok().map(|repo| open(&repo)).transpose()?.flatten()
    else {
        return Ok(Vec::new());
    };
    let mut sessions: Vec<SessionInfo> = Vec::new();
    for run in room.runs().runs()?.into_iter().filter(is_told) {
        if sessions.iter().all(|it| *it.session_id.0 != run.chat().0) {
            let title = secrets::headline(&run.options.goal, TITLE_WIDTH);
            sessions.insert(0, SessionInfo::new(run.chat().0, files::resolve(folder)).title(title));
        }
    }
    Ok(sessions)
}

/// A chat in which nothing was started has nothing to tell, but a run that is named has to exist.
pub(super) fn replay(room: Option<Room>, chat: &Chat, editor: &Editor) -> Result<()> {
    let runs = room.as_ref().map(|room| chat.runs(room)).transpose()?.unwrap_or_default();
    let Some(room) = room.filter(|_| !runs.is_empty()) else {
        if chat.id.0.starts_with(RunId::PREFIX) {
            return Err(Error::new(format!("this repository has no {}", text::plain(&chat.id.0)))
                .hint("`huddle cost --by run` lists them"));
        }
        return Ok(());
    };
    for run in runs.into_iter().filter(is_told) {
        editor.send(SessionUpdate::UserMessageChunk(ContentChunk::new(
            secrets::scrub(&run.options.goal).into(),
        )));
        match &run.options.kind {
            RunKind::Question { answer } => {
                editor.relay(answer.as_deref().unwrap_or("Nobody answered."));
            }
            _ => replay_join(&room, run, editor)?,
        }
    }
    editor.send(updates::spending(&room, chat)?);
    Ok(())
}

fn replay_join(room: &Room, run: Run, editor: &Editor) -> Result<()> {
    let outcome = if run.is_over() {
        JoinOutcome::Met
    } else {
        JoinOutcome::Unmet(Error::new("it is not finished"))
    };
    let report = JoinReport::of(room, run, outcome)?;
    editor.send(SessionUpdate::Plan(updates::plan(&report.tasks)));
    for task in report.tasks.iter().filter(|task| task.delivery.commit.is_some()) {
        // Git may have dropped the commit since.
        let diffs = updates::diffs(room, room.runs().changed_texts(task).unwrap_or_default());
        let landing = updates::landing(format!("landed-{}", task.id), task, &report.run.target);
        editor.send(SessionUpdate::ToolCall(
            landing.status(ToolCallStatus::Completed).content(diffs),
        ));
    }
    turn::tell_result(&report, editor);
    Ok(())
}

fn is_told(run: &Run) -> bool {
    matches!(run.options.kind, RunKind::Crew | RunKind::Question { .. })
        && !run.options.works_for_host
}

/// `None` if the repository has no room, since looking must not make one.
pub(super) fn open(repo: &Repo) -> Result<Option<Room>> {
    Room::exists(repo)
        .then(|| Room::open(repo.clone(), Environment::read(), BUSY_TIMEOUT))
        .transpose()
}
