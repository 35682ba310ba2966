//! Follows a launch: meters it, and stops it if it hangs or overspends.

use std::time::{Duration, Instant};

use super::backend::{BackendListener, ToolUse};
use super::exit::{BackendExit, LaunchFailure};
use super::rate_limit::RateLimit;
use super::transcript::Transcript;
use super::{LaunchRequest, LaunchResult, Launcher, permissions};
use crate::agents::headless::{StreamEvent, Usage};
use crate::crew::events::RunEvent;
use crate::error::{Error, Result};
use crate::ids::CallId;
use crate::journal::pending_edits::ToolOutcome;
use crate::secrets;
use crate::settings::ModelName;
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
    /// The person's own for this agent, in place of the usual one.
    time_limit: Option<Duration>,
    started_at: Instant,
    heard_at: Instant,
    metered_at: Instant,
    /// Why it is being stopped. This outranks the backend's account of the ending.
    stop: Option<LaunchFailure>,
}

impl<'a> LaunchMonitor<'a> {
    pub fn begin(
        launcher: &'a Launcher<'a>,
        request: &LaunchRequest<'_>,
        model: Option<&ModelName>,
    ) -> Result<Self> {
        let (runs, run, now) = (launcher.session.runs(), launcher.crew.run.id, Instant::now());
        let mut earlier = Vec::new();
        if launcher.worker.backend.counts_whole_conversation() {
            earlier = runs.launches_of(run)?;
        }
        let mut transcript = Transcript::default();
        transcript.model = model.map(ToString::to_string);
        Ok(Self {
            launcher,
            launch: runs.begin_launch(run, request.task, request.kind)?,
            transcript,
            time_limit: launcher.settings().time_limit.map(|it| it.0),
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
        let (room, resets) = (self.launcher.room(), self.transcript.limit_resets);
        let (now, local) = (room.now(), room.local_time(room.now())?);
        let is_limited = outcome == LaunchOutcome::RateLimited;
        Ok(LaunchResult {
            rate_limit: is_limited.then(|| RateLimit::of(&words, resets, now, local)),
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
        let hung = |why| Some(LaunchFailure { outcome: LaunchOutcome::Hung, why });
        let (silence, usual, ran) = (limits.hang, limits.launch_time, self.started_at.elapsed());
        match self.time_limit {
            _ if self.heard_at.elapsed() >= silence.duration() => {
                return hung(format!("it was silent for {silence} ({})", silence.variable));
            }
            Some(own) if ran >= own => {
                return hung(format!("it ran for {} s (its `time_limit`)", own.as_secs()));
            }
            None if ran >= usual.duration() => {
                return hung(format!("it ran for {usual} ({})", usual.variable));
            }
            _ => {}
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
        let Launcher { crew, worker, checkout, .. } = self.launcher;
        if let Some(call) = secrets::headline(call, MAX_CALL_WIDTH) {
            let call = &call.replace(&format!("{}/", checkout.root.display()), "");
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

    /// Like a hook, it stops nothing if it fails.
    fn before_tool(&mut self, tool: &ToolUse) -> Option<String> {
        let Launcher { session, checkout, .. } = self.launcher;
        permissions::refusal_by_claims(tool, session, checkout).unwrap_or_else(|error| {
            self.warn(&error);
            None
        })
    }

    fn report_refusal(&self, reason: &str) {
        let Launcher { crew, worker, .. } = self.launcher;
        crew.notify(RunEvent::ToolRefused { worker: &worker.session, reason });
    }

    fn warn(&self, problem: &Error) {
        self.launcher.crew.notify(RunEvent::Warning(problem));
    }

    fn after_tool(&mut self, call: &CallId, outcome: ToolOutcome) {
        let Launcher { crew, session, .. } = self.launcher;
        crew.warn_if_failed(session.guard().after_tools(std::slice::from_ref(call), outcome));
    }
}
