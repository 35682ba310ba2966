//! Tests the work of a `huddle run`.

use super::SoloProgress;
use std::ops::ControlFlow;

use crate::crew::events::{Activity, RunEvent};
use crate::crew::prompts::{self};
use crate::error::{Error, Result};
use crate::git::RepoPath;
use crate::landing::CommitMessage;
use crate::room::session_views::TestRequest;
use crate::sys::job::FinishedJob;
use crate::usage::Launch;
use crate::{secrets, text};

impl SoloProgress<'_> {
    /// Tests a finished launch's work, if there is a test command, and commits a branch's. It
    /// continues with what is wrong.
    pub(super) fn check(
        &self,
        launch: &Launch,
        has_changed: bool,
    ) -> Result<ControlFlow<(), Error>> {
        let (crew, room) = (&self.crew, self.room);
        let Some(command) = &crew.run.options.verify else { return Ok(ControlFlow::Break(())) };
        crew.notify(RunEvent::WorkerBusy {
            worker: &self.worker().session,
            activity: Activity::BeingTested,
        });
        let tests = self.test(command)?;
        crew.cancel.check()?;
        // Tests that pass on no change say nothing of the model.
        if launch.is_by(&self.worker().session.name) && (has_changed || !tests.succeeded()) {
            crew.warn_if_failed(self.worker().record_verdict(
                room,
                launch,
                self.task,
                tests.succeeded(),
            ));
        }
        if !tests.succeeded() {
            let error = Error::new(secrets::scrub(&format!("`{command}` {}", tests.ending())));
            return Ok(ControlFlow::Continue(
                error.detail(text::quoted_end(&secrets::scrub(&tests.output))),
            ));
        }
        let Some((worktree, _)) = &self.branch else { return Ok(ControlFlow::Break(())) };
        let state = room.worktrees().branch_state(worktree.clone())?;
        let subject = CommitMessage::of_work(&crew.run.options.goal, &self.summary).subject;
        let session = room.act_as(self.worker().session.id)?;
        let commit = || session.worktrees().commit_uncommitted(&state, Some(&subject));
        Ok(match (!state.dirty.is_empty()).then(commit) {
            Some(Err(error)) => ControlFlow::Continue(Error {
                hint: None,
                ..error.detail(prompts::about_subject(&subject))
            }),
            _ => ControlFlow::Break(()),
        })
    }

    /// On the files as they are; or where other agents have unfinished work in them, on the worker's view.
    fn test(&self, command: &str) -> Result<FinishedJob> {
        let (room, me, cancel) = (self.room, &self.worker().session, &self.crew.cancel);
        let checkout = self.branch.as_ref().map_or(room.repo.here(), |(_, checkout)| checkout);
        let is_crowded = || -> Result<bool> {
            let mut changes = room.recovery().changes()?;
            changes.retain(|it| it.change.file.checkout.id == checkout.id);
            let mut authors = changes.iter().flat_map(|it| it.also.iter().chain([&it.owner.name]));
            Ok(authors.any(|name| !name.is_person() && *name != me.name))
        };
        if self.branch.is_some() || !is_crowded()? || self.files()?.is_empty() {
            return room.runs().run_tests(command, checkout, cancel);
        }
        let request = TestRequest {
            session: me.name.as_str(),
            command: Some((command, &RepoPath::default())),
            cancel: Some(cancel),
            on_progress: &|_| (),
        };
        Ok(room.person()?.session_views().test(&request)?.finished)
    }
}
