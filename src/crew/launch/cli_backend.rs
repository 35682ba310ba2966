//! Launches a vendor's own program, and reads the JSON lines that it prints.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use regex::RegexBuilder;

use super::backend::{Backend, BackendExit, BackendListener, BackendRequest, LaunchFailure};
use super::live_usage::LiveUsage;
use super::rate_limit::is_rate_limit;
use crate::agents::Agent;
use crate::agents::headless::{Headless, LaunchArgs, StreamEvent, VendorRefusal};
use crate::connect::attached;
use crate::error::Result;
use crate::git::Checkout;
use crate::settings::{Environment, WORKER_VARIABLE};
use crate::sys::job::reaper::Reaper;
use crate::sys::job::{FinishedJob, RunningJob, Streams};
use crate::usage::LaunchOutcome;
use crate::worktree::ports;
use crate::worktree::provision::dependencies;
use crate::{secrets, text};

const SIGNED_OUT: &str = r"not (logged|signed) in|/login|\b401\b|unauthori[sz]ed|authenticat|api[ _-]?key|auth method|sign in again|not be refreshed";
const MAX_REASON_WIDTH: usize = 300;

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
            Err(error) => {
                let why = format!("cannot start `{}`: {error}", self.program.display());
                let failure = Some(LaunchFailure { outcome: LaunchOutcome::Crashed, why });
                return Ok(BackendExit { failure, took: Duration::ZERO });
            }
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
        let checkout = request.checkout;
        let mut command = Command::new(&self.program);
        command.args(attached::worker_arguments(
            request.repo,
            self.agent,
            checkout,
            request.flags,
        )?);
        command.current_dir(&checkout.root).env("PWD", &checkout.root);
        command.envs(request.port.map(|port| (ports::VARIABLE, port.to_string())));
        command.envs(dependencies::activation(checkout, &Environment::read()));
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
        command.env(WORKER_VARIABLE, request.worker_mark);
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
        Some(match why.and_then(|why| secrets::headline(&why, MAX_REASON_WIDTH)) {
            Some(why) => LaunchFailure { outcome: classify(&why, self.refusal), why },
            None => LaunchFailure {
                outcome: LaunchOutcome::Crashed,
                why: format!("it {}", finished.ending()),
            },
        })
    }
}

fn classify(why: &str, refusal: Option<VendorRefusal>) -> LaunchOutcome {
    let signed_out = RegexBuilder::new(SIGNED_OUT).case_insensitive(true).build();
    match refusal {
        Some(VendorRefusal::Limit) => LaunchOutcome::RateLimited,
        Some(VendorRefusal::SignedOut) => LaunchOutcome::SignedOut,
        Some(VendorRefusal::Budget) => LaunchOutcome::OverBudget,
        None if is_rate_limit(why) => LaunchOutcome::RateLimited,
        None if signed_out.is_ok_and(|it| it.is_match(why)) => LaunchOutcome::SignedOut,
        None => LaunchOutcome::Crashed,
    }
}
