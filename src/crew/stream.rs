//! Gathers what a launched agent reports, and tells from it how the launch ended.

use std::collections::BTreeMap;

use regex::RegexBuilder;

use crate::agents::headless::{Headless, StreamEvent, Usage};
use crate::sys::job::FinishedJob;
use crate::usage::LaunchOutcome;
use crate::{secrets, text};

const SIGNED_OUT: &str =
    r"not (logged|signed) in|/login|\b401\b|unauthori[sz]ed|authenticat|api[ _-]?key|auth method";
const RATE_LIMITED: &str =
    r"\b429\b|rate[ _-]?limit|too many requests|usage limit|hit your limit|quota|credit balance";
const MAX_PARAGRAPHS: usize = 2;
const PARAGRAPH_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Stream {
    pub conversation: Option<String>,
    pub model: Option<String>,
    /// The last that it has said, a paragraph for each stretch between two tool calls.
    pub words: Vec<String>,
    is_speaking: bool,
    pub tool_calls: usize,
    /// Once this is there, the agent is about to exit.
    pub total: Option<Usage>,
    steps: BTreeMap<String, Usage>,
    failure: Option<String>,
    /// The last line that was not part of the stream.
    complaint: Option<String>,
}

impl Stream {
    /// Gives the tool call that the line tells of, if it does.
    pub fn hear(&mut self, agent: &dyn Headless, line: &str) -> Option<String> {
        let Ok(json) = serde_json::from_str(line) else {
            self.complaint = text::headline(line, 300).or(self.complaint.take());
            return None;
        };
        let mut call = None;
        for report in agent.read(&json) {
            match report {
                StreamEvent::Conversation(id) => self.conversation = Some(id),
                StreamEvent::Model(model) => self.model = text::headline(&model, 80),
                StreamEvent::Said(words) => self.add_words(&words),
                StreamEvent::Did(what) => {
                    self.is_speaking = false;
                    self.tool_calls += 1;
                    call = secrets::headline(&what, 200);
                }
                StreamEvent::Step { id, usage } => drop(self.steps.insert(id, usage)),
                StreamEvent::Total(usage) => self.total = Some(usage),
                StreamEvent::Failed(why) => self.failure = Some(why),
            }
        }
        call
    }

    fn add_words(&mut self, words: &str) {
        if !std::mem::replace(&mut self.is_speaking, true) {
            self.words.drain(..self.words.len().saturating_sub(MAX_PARAGRAPHS));
            self.words.push(String::new());
        }
        if let Some(paragraph) = self.words.last_mut().filter(|it| it.len() < PARAGRAPH_BYTES) {
            *paragraph += words;
        }
    }

    /// `earlier` is the part of the total that is not this launch's.
    pub fn usage(&self, earlier: Usage) -> Usage {
        self.total.map_or_else(|| self.steps.values().copied().sum(), |total| total.since(earlier))
    }

    /// How a launch that ended by itself went, and why if not well.
    pub fn verdict(&self, finished: &FinishedJob) -> (LaunchOutcome, String) {
        if finished.succeeded() && self.failure.is_none() {
            return (LaunchOutcome::Finished, String::new());
        }
        // What it printed before it was killed is not why.
        let has_exited = finished.status.is_some_and(|status| status.code().is_some());
        let last_words = self.complaint.as_ref().filter(|_| has_exited);
        let why = self.failure.as_ref().or(last_words).and_then(|why| secrets::headline(why, 300));
        let says = |signs| {
            let signs = RegexBuilder::new(signs).case_insensitive(true).build();
            signs.is_ok_and(|signs| why.as_ref().is_some_and(|why| signs.is_match(why)))
        };
        let outcome = match (says(RATE_LIMITED), says(SIGNED_OUT)) {
            (true, _) => LaunchOutcome::RateLimited,
            (_, true) => LaunchOutcome::SignedOut,
            _ => LaunchOutcome::Crashed,
        };
        (outcome, why.unwrap_or_else(|| format!("it {}", finished.ending())))
    }
}
