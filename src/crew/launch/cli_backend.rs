//! Launches a vendor's own program, and reads the JSON lines that it prints.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::backend::{Backend, BackendListener, BackendRequest};
use super::exit::{BackendExit, LaunchFailure, MAX_REASON_WIDTH};
use super::live_usage::LiveUsage;
use crate::agents::Agent;
use crate::agents::headless::{Headless, LaunchArgs, StreamEvent, VendorRefusal};
use crate::connect::attached;
use crate::error::Result;
use crate::git::Checkout;
use crate::settings::WORKER_VARIABLE;
use crate::sys::job::reaper::Reaper;
use crate::sys::job::{FinishedJob, RunningJob, Streams};
use crate::text;

pub struct CliBackend {
    pub agent: &'static dyn Agent,
    pub headless: &'static dyn Headless,
    pub program: PathBuf,
}

impl Backend for CliBackend {
    fn run(
        &self,
        request: &BackendRequest<'_>,
        listener: &mut dyn BackendListener,
    ) -> Result<BackendExit> {
        let scratch = tempfile::tempdir()?;
        let report_file = scratch.path().join("usage.json");
        let command = self.command(request, &report_file)?;
        let _reaper = Reaper::start(WORKER_VARIABLE, request.worker_mark)?;
        let mut live = LiveUsage::new(self.agent, request.resumes);
        let running = match RunningJob::start(command, Streams::Apart, None) {
            Ok(running) => running,
            Err(error) => return Ok(BackendExit::not_started(&self.program, &error)),
        };
        let mut reader = OutputReader::new(self.headless);
        let finished = running.follow(|line| {
            let mut events = line.map(|line| reader.read(line)).unwrap_or_default();
            events.extend(live.read_on(&events));
            if line.is_some() || !events.is_empty() {
                listener.hear(events);
            }
            if listener.should_stop() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        listener.hear(live.read_on(&[]));
        self.remove_leftovers(request.checkout)?;
        let report = std::fs::read(&report_file).unwrap_or_default();
        listener.hear(reader.read(&text::decode(&report)));
        Ok(BackendExit { failure: reader.failure_of(&finished), took: finished.took })
    }

    fn counts_whole_conversation(&self) -> bool {
        self.headless.counts_whole_conversation()
    }
}

impl CliBackend {
    fn command(&self, request: &BackendRequest<'_>, report_file: &Path) -> Result<Command> {
        let BackendRequest { repo, checkout, flags, .. } = request;
        let mut command = request.command(&self.program);
        command.args(attached::worker_arguments(repo, self.agent, checkout, flags)?);
        let args = LaunchArgs {
            prompt: request.prompt,
            approvals: request.approvals,
            resumes: request.resumes,
            model: request.model,
            budget: request.budget,
            allowed_commands: request.allowed_commands,
            project: &request.repo.leading_checkout().root,
            report_file,
        };
        self.headless.launch(&args, &mut command);
        Ok(command)
    }

    fn remove_leftovers(&self, checkout: &Checkout) -> Result<()> {
        for entry in fs_err::read_dir(&checkout.root).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if self.headless.leftovers().iter().any(|start| name.starts_with(start)) {
                fs_err::remove_dir_all(entry.path())?;
            }
        }
        Ok(())
    }
}

/// Turns lines into events, and keeps what may explain a failure.
struct OutputReader {
    headless: &'static dyn Headless,
    /// In the agent's own words.
    failure: Option<String>,
    /// The last line that was not JSON.
    stray_line: Option<String>,
    refusal: Option<VendorRefusal>,
    lines: usize,
}

impl OutputReader {
    fn new(headless: &'static dyn Headless) -> Self {
        Self { headless, failure: None, stray_line: None, refusal: None, lines: 0 }
    }

    fn read(&mut self, line: &str) -> Vec<StreamEvent> {
        self.lines += 1;
        let events = if let Ok(json) = serde_json::from_str(line) {
            self.headless.read(&json)
        } else {
            self.stray_line = text::headline(line, MAX_REASON_WIDTH).or(self.stray_line.take());
            self.headless.read_text(line, self.lines)
        };
        for event in &events {
            match event {
                StreamEvent::Failed(why) => self.failure = Some(why.clone()),
                StreamEvent::Recovered => self.failure = None,
                StreamEvent::Refused(refusal) => self.refusal = Some(*refusal),
                _ => {}
            }
        }
        events
    }

    fn failure_of(self, finished: &FinishedJob) -> Option<LaunchFailure> {
        if finished.succeeded() && self.failure.is_none() {
            return None;
        }
        // A program that was killed had no chance to say why.
        let has_exited = finished.status.is_some_and(|status| status.code().is_some());
        let why = self.failure.or(self.stray_line.filter(|_| has_exited));
        Some(LaunchFailure::explained_by(why.as_deref(), self.refusal, finished))
    }
}
