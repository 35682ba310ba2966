//! Follows a launch: meters it, and stops it if it hangs or overspends.

use std::time::{Duration, Instant};

use super::backend::{BackendExit, BackendListener, LaunchFailure};
use super::transcript::Transcript;
use super::{LaunchRequest, LaunchResult, Launcher};
use crate::agents::headless::{StreamEvent, Usage};
use crate::crew::events::RunEvent;
use crate::error::Result;
use crate::secrets;
use crate::usage::{Launch, LaunchOutcome};

/// How often a launch is written down and held to the budget, even if it has reported nothing.
const METERING_PERIOD: Duration = Duration::from_secs(1);
const MAX_CALL_WIDTH: usize = 200;

/// A launch that is under way.
///
/// [`Self::begin`] records it as running, and [`Self::end`] records how it ended. If Huddle is
/// killed in between, the next run marks it as stopped.
pub(super) struct LaunchMonitor<'a> {
    launcher: &'a Launcher<'a>,
    launch: Launch,
    transcript: Transcript,
    /// The run's launches so far, if the agent counts a conversation's earlier ones in its total.
    earlier: Vec<Launch>,
    started_at: Instant,
    heard_at: Instant,
    metered_at: Instant,
    /// Why it is being stopped. This outranks the backend's account of the ending.
    stop: Option<LaunchFailure>,
}

impl<'a> LaunchMonitor<'a> {
    pub fn begin(launcher: &'a Launcher<'a>, request: &LaunchRequest<'_>) -> Result<Self> {
        let (runs, run, now) = (launcher.session.runs(), launcher.crew.run.id, Instant::now());
        let mut earlier = Vec::new();
        if launcher.worker.backend.counts_whole_conversation() {
            earlier = runs.launches_of(run)?;
            // One that was cut short gave no total.
            earlier.retain(|it| !it.outcome.is_cut_short());
        }
        Ok(Self {
            launcher,
            launch: runs.begin_launch(run, request.task, request.kind)?,
            transcript: Transcript::default(),
            earlier,
            started_at: now,
            heard_at: now,
            metered_at: now,
            stop: None,
        })
    }

    pub fn end(mut self, exit: Result<BackendExit>) -> Result<LaunchResult> {
        let exit = exit.inspect_err(|_| {
            // The fault is not the agent's, and is the one to report.
            self.launch.outcome = LaunchOutcome::Stopped;
            drop(self.meter());
        })?;
        let (outcome, words) = match self.stop.take().or(exit.failure) {
            Some(LaunchFailure { outcome, why }) => (outcome, why),
            None => (LaunchOutcome::Finished, self.transcript.closing_words()),
        };
        self.launch.outcome = outcome;
        self.meter()?;
        Ok(LaunchResult {
            launch: self.launch,
            words: secrets::scrub(words.trim()),
            tool_calls: self.transcript.tool_calls,
            took: exit.took,
        })
    }

    fn reason_to_stop(&mut self) -> Option<LaunchFailure> {
        let (crew, room) = (self.launcher.crew, self.launcher.room());
        if crew.cancel.is_cancelled() || crew.cancel_launches.is_cancelled() {
            return Some(LaunchFailure { outcome: LaunchOutcome::Stopped, why: String::new() });
        }
        let limits = &room.settings.limits;
        for (since, limit, what) in [
            (self.heard_at, limits.hang, "was silent"),
            (self.started_at, limits.launch_time, "ran"),
        ] {
            if since.elapsed() >= limit.duration() {
                let why = format!("it {what} for {limit} ({})", limit.variable);
                return Some(LaunchFailure { outcome: LaunchOutcome::Hung, why });
            }
        }
        let has_news = self.usage().tokens != self.launch.tokens
            || self.transcript.conversation != self.launch.conversation;
        if !has_news && self.metered_at.elapsed() < METERING_PERIOD {
            return None;
        }
        // A room that is busy for a moment is no reason to stop. `end` reports a lasting failure.
        let refusal =
            self.meter().and_then(|()| room.runs().exhausted_budget(&crew.run)).ok()??;
        let over_budget =
            LaunchFailure { outcome: LaunchOutcome::OverBudget, why: refusal.message };
        (!self.transcript.has_total()).then_some(over_budget)
    }

    fn meter(&mut self) -> Result<()> {
        self.metered_at = Instant::now();
        self.launch.conversation.clone_from(&self.transcript.conversation);
        self.launch.model.clone_from(&self.transcript.model);
        let used = self.usage();
        self.launcher.room().runs().record_usage(&mut self.launch, used)
    }

    fn usage(&self) -> Usage {
        let conversation = &self.transcript.conversation;
        let is_same = |it: &&Launch| conversation.is_some() && it.conversation == *conversation;
        self.transcript.usage(self.earlier.iter().filter(is_same).map(Launch::usage).sum())
    }

    fn report_tool_call(&self, call: &str) {
        let Launcher { crew, worker, place, .. } = self.launcher;
        if let Some(call) = secrets::headline(call, MAX_CALL_WIDTH) {
            let call = &call.replace(&format!("{}/", place.worktree.root.display()), "");
            crew.notify(RunEvent::ToolCalled { worker: &worker.session, call });
        }
    }
}

impl BackendListener for LaunchMonitor<'_> {
    fn hear(&mut self, events: Vec<StreamEvent>) {
        self.heard_at = Instant::now();
        for event in events {
            if let StreamEvent::Did(call) = &event {
                self.report_tool_call(call);
            }
            self.transcript.add(event);
        }
    }

    fn should_stop(&mut self) -> bool {
        if self.stop.is_none() {
            self.stop = self.reason_to_stop();
        }
        self.stop.is_some()
    }
}
