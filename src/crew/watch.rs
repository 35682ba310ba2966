//! Follows a launch: meters it, and stops it if it hangs or overspends.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::Update;
use super::hand::{Debrief, Errand, Hand};
use super::stream::Stream;
use crate::agents::headless::{Headless, Usage};
use crate::error::Result;
use crate::secrets;
use crate::sys::job::{FinishedJob, interruption};
use crate::usage::{Launch, LaunchOutcome};

/// How often a launch is written down and held to the budget, even if it has reported nothing.
const METERING_PERIOD: Duration = Duration::from_secs(1);

/// A launch that is under way.
pub(super) struct Watch<'a> {
    hand: &'a Hand<'a>,
    agent: &'a dyn Headless,
    launch: Launch,
    stream: Stream,
    /// The run's launches so far, if the agent counts a conversation's earlier ones in its total.
    earlier: Vec<Launch>,
    started: Instant,
    heard: Instant,
    metered: Instant,
    /// Why it is being stopped.
    stop: Option<(LaunchOutcome, String)>,
}

impl<'a> Watch<'a> {
    pub fn begin(hand: &'a Hand<'a>, agent: &'a dyn Headless, errand: &Errand<'_>) -> Result<Self> {
        let (run, now) = (hand.crew.run.id, Instant::now());
        let mut earlier = hand.session.room.runs().launches_of(run)?;
        // One that was cut short gave no total.
        earlier.retain(|it| agent.counts_whole_conversation() && !it.outcome.is_cut_short());
        Ok(Self {
            hand,
            agent,
            launch: hand.session.runs().begin_launch(run, errand.task, errand.kind)?,
            stream: Stream::default(),
            earlier,
            started: now,
            heard: now,
            metered: now,
            stop: None,
        })
    }

    pub fn hear(&mut self, line: Option<&str>) -> ControlFlow<()> {
        if let Some(line) = line {
            self.heard = Instant::now();
            if let Some(call) = self.stream.hear(self.agent, line) {
                let root = format!("{}/", self.hand.place.worktree.root.display());
                self.hand
                    .crew
                    .audience
                    .show(Update::Activity(&self.hand.seat.mate, &call.replace(&root, "")));
            }
        }
        if self.stop.is_none() {
            self.stop = self.reason_to_stop();
        }
        if self.stop.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    pub fn fail_to_start(&mut self, error: &std::io::Error) -> FinishedJob {
        let program = self.hand.seat.recruit.program.display();
        self.stop = Some((LaunchOutcome::Crashed, format!("cannot start `{program}`: {error}")));
        FinishedJob { status: None, output: String::new(), took: Duration::ZERO }
    }

    /// `report` is what the agent has left in its report file.
    pub fn end(mut self, finished: &FinishedJob, report: &str) -> Result<Debrief> {
        self.stream.hear(self.agent, report);
        let (outcome, why) = self.stop.take().unwrap_or_else(|| self.stream.verdict(finished));
        self.launch.outcome = outcome;
        self.meter()?;
        let Self { launch, stream, .. } = self;
        let words = if outcome == LaunchOutcome::Finished { stream.words.join("\n") } else { why };
        Ok(Debrief {
            launch,
            words: secrets::scrub(words.trim()),
            tool_calls: stream.tool_calls,
            took: finished.took,
        })
    }

    fn usage(&self) -> Usage {
        let is_same =
            |it: &&Launch| it.conversation.is_some() && it.conversation == self.stream.conversation;
        self.stream.usage(self.earlier.iter().filter(is_same).map(Launch::usage).sum())
    }

    fn reason_to_stop(&mut self) -> Option<(LaunchOutcome, String)> {
        let (crew, room) = (self.hand.crew, self.hand.session.room);
        let limits = &room.settings.limits;
        if interruption::check().is_err() || crew.is_called_off.load(Ordering::Relaxed) {
            return Some((LaunchOutcome::Stopped, String::new()));
        }
        for (since, limit, what) in
            [(self.heard, limits.hang, "was silent"), (self.started, limits.launch_time, "ran")]
        {
            if since.elapsed() >= limit.duration() {
                return Some((
                    LaunchOutcome::Hung,
                    format!("it {what} for {limit} ({})", limit.variable),
                ));
            }
        }
        let has_news = self.usage().tokens != self.launch.tokens
            || self.stream.conversation != self.launch.conversation;
        if !has_news && self.metered.elapsed() < METERING_PERIOD {
            return None;
        }
        // A room that is busy for a moment is no reason to stop. The last metering reports a failure.
        let refusal =
            self.meter().and_then(|()| room.runs().exhausted_budget(&crew.run)).ok()??;
        // An agent that has given its total will spend no more.
        self.stream.total.is_none().then_some((LaunchOutcome::OverBudget, refusal.message))
    }

    fn meter(&mut self) -> Result<()> {
        self.metered = Instant::now();
        self.launch.conversation.clone_from(&self.stream.conversation);
        self.launch.model.clone_from(&self.stream.model);
        let used = self.usage();
        self.hand.session.room.runs().record_usage(&mut self.launch, used)
    }
}
