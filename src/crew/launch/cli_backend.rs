//! Launches a vendor's own program, and reads the JSON lines that it prints.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use regex::RegexBuilder;

use super::backend::{Backend, BackendExit, BackendListener, BackendRequest, LaunchFailure};
use crate::agents::Agent;
use crate::agents::headless::{Headless, LaunchArgs, StreamEvent};
use crate::connect::attached;
use crate::error::Result;
use crate::landing::test_command;
use crate::room::worktrees::Attached;
use crate::settings::Environment;
use crate::settings::WORKER_VARIABLE;
use crate::sys::job::reaper::Reaper;
use crate::sys::job::{FinishedJob, RunningJob, Streams};
use crate::usage::LaunchOutcome;
use crate::worktree::ports;
use crate::worktree::provision::dependencies;
use crate::{secrets, text};

const SIGNED_OUT: &str =
    r"not (logged|signed) in|/login|\b401\b|unauthori[sz]ed|authenticat|api[ _-]?key|auth method";
const RATE_LIMITED: &str =
    r"\b429\b|rate[ _-]?limit|too many requests|usage limit|hit your limit|quota|credit balance";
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
        let running = match RunningJob::start(command, Streams::Apart, None) {
            Ok(running) => running,
            Err(error) => {
                let why = format!("cannot start `{}`: {error}", self.program.display());
                let failure = Some(LaunchFailure { outcome: LaunchOutcome::Crashed, why });
                return Ok(BackendExit { failure, took: Duration::ZERO });
            }
        };
        let mut reader = OutputReader { headless: self.headless, failure: None, stray_line: None };
        let finished = running.follow(|line| {
            if let Some(line) = line {
                listener.hear(reader.read(line));
            }
            if listener.should_stop() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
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
        let Attached { worktree, checkout, .. } = request.place;
        let mut command = Command::new(&self.program);
        command.args(attached::launch_arguments(request.repo, self.agent, checkout, &[])?);
        command.current_dir(&worktree.root).env("PWD", &worktree.root);
        command.env(ports::VARIABLE, worktree.port.to_string());
        command.envs(dependencies::activation(checkout, &Environment::read()));
        let args = LaunchArgs {
            prompt: request.prompt,
            approvals: request.approvals,
            resumes: request.resumes,
            test_commands: &allowed_commands(request.test_command),
            project: &request.repo.leading_checkout().root,
            report_file,
        };
        self.headless.launch(&args, &mut command);
        command.env(WORKER_VARIABLE, request.worker_mark);
        Ok(command)
    }
}

/// The parts of the project's test command. Until it has one, any that it may get.
fn allowed_commands(test_command: Option<&str>) -> Vec<String> {
    let Some(command) = test_command else {
        return test_command::detectable().map(str::to_owned).collect();
    };
    let parts = command.split(['&', ';', '|', '\n']).map(str::trim);
    // Vendors' rules have no way to quote these.
    parts.filter(|it| !it.is_empty() && !it.contains(['(', ')', ','])).map(str::to_owned).collect()
}

/// Turns lines into events, and keeps what may explain a failure.
struct OutputReader {
    headless: &'static dyn Headless,
    /// In the agent's own words.
    failure: Option<String>,
    /// The last line that was not JSON.
    stray_line: Option<String>,
}

impl OutputReader {
    fn read(&mut self, line: &str) -> Vec<StreamEvent> {
        let Ok(json) = serde_json::from_str(line) else {
            self.stray_line = text::headline(line, MAX_REASON_WIDTH).or(self.stray_line.take());
            return Vec::new();
        };
        let events = self.headless.read(&json);
        for event in &events {
            if let StreamEvent::Failed(why) = event {
                self.failure = Some(why.clone());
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
            Some(why) => LaunchFailure { outcome: classify(&why), why },
            None => LaunchFailure {
                outcome: LaunchOutcome::Crashed,
                why: format!("it {}", finished.ending()),
            },
        })
    }
}

/// Vendors tell these apart only in their words.
fn classify(why: &str) -> LaunchOutcome {
    let matches = |signs| {
        RegexBuilder::new(signs).case_insensitive(true).build().is_ok_and(|it| it.is_match(why))
    };
    if matches(RATE_LIMITED) {
        LaunchOutcome::RateLimited
    } else if matches(SIGNED_OUT) {
        LaunchOutcome::SignedOut
    } else {
        LaunchOutcome::Crashed
    }
}
