//! Gathers what a launched agent reports.

use std::collections::BTreeMap;

use crate::agents::headless::{StreamEvent, Usage};
use crate::sys::time::Timestamp;
use crate::text;

const MAX_EARLIER_PARAGRAPHS: usize = 2;
const MAX_PARAGRAPH_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Transcript {
    pub conversation: Option<String>,
    pub model: Option<String>,
    pub tool_calls: usize,
    pub limit_resets: Option<Timestamp>,
    /// The last that it has said, a paragraph for each stretch between two tool calls.
    paragraphs: Vec<String>,
    is_speaking: bool,
    total: Option<Usage>,
    steps: BTreeMap<String, Usage>,
}

impl Transcript {
    pub fn add(&mut self, event: StreamEvent) {
        match event {
            StreamEvent::Conversation(id) => self.conversation = Some(id),
            StreamEvent::Model(model) => self.model = text::headline(&model, 80),
            StreamEvent::Said(words) => self.add_words(&words),
            StreamEvent::Did(_) => {
                self.is_speaking = false;
                self.tool_calls += 1;
            }
            StreamEvent::Step { id, usage } => drop(self.steps.insert(id, usage)),
            StreamEvent::Total(usage) => self.total = Some(usage),
            StreamEvent::LimitResets(at) => self.limit_resets = Some(at),
            // The backend reports those when it exits.
            StreamEvent::Failed(_) | StreamEvent::Recovered | StreamEvent::Refused(_) => {}
        }
    }

    pub fn closing_words(&self) -> String {
        self.paragraphs.join("\n")
    }

    /// An agent that has given its total is about to exit, and will spend no more.
    pub fn has_total(&self) -> bool {
        self.total.is_some()
    }

    /// `earlier` is the part of the total that is not this launch's. An agent that was killed may
    /// not have saved that part, and then the steps are nearer the truth.
    pub fn usage(&self, earlier: Usage) -> Usage {
        let steps: Usage = self.steps.values().copied().sum();
        let is_first = earlier.tokens.total() == 0;
        let total = self.total.filter(|total| total.tokens.total() > 0 || total.cost.is_some());
        total
            .map(|it| it.since(earlier))
            .filter(|own| is_first || own.covers(steps))
            .unwrap_or(steps)
    }

    fn add_words(&mut self, words: &str) {
        let paragraphs = &mut self.paragraphs;
        if !std::mem::replace(&mut self.is_speaking, true) {
            paragraphs.drain(..paragraphs.len().saturating_sub(MAX_EARLIER_PARAGRAPHS));
            paragraphs.push(String::new());
        }
        if let Some(paragraph) = paragraphs.last_mut().filter(|it| it.len() < MAX_PARAGRAPH_BYTES) {
            *paragraph += text::cut(words, MAX_PARAGRAPH_BYTES);
        }
    }
}
