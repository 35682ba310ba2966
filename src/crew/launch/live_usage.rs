//! Follows a launch's usage in its transcript, for an agent whose stream has none until it ends.
//! Otherwise no budget could stop it.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::agents::Agent;
use crate::agents::headless::{StreamEvent, Usage};
use crate::usage::transcripts::{self, Bookmark};

/// Between searches for a transcript that is not there yet.
const SEARCH_PAUSE: Duration = Duration::from_millis(250);

pub(super) struct LiveUsage {
    agent: &'static dyn Agent,
    conversation: Option<String>,
    file: Option<PathBuf>,
    bookmark: Option<Bookmark>,
    next_search: Instant,
}

impl LiveUsage {
    /// What a resumed conversation has used already is passed over.
    pub fn new(agent: &'static dyn Agent, resumes: Option<&str>) -> Self {
        let conversation = resumes.map(str::to_owned);
        let mut live =
            Self { agent, conversation, file: None, bookmark: None, next_search: Instant::now() };
        live.read_on(&[]);
        live
    }

    /// The responses since the last call. `heard` may name the conversation.
    pub fn read_on(&mut self, heard: &[StreamEvent]) -> Vec<StreamEvent> {
        for event in heard {
            if let StreamEvent::Conversation(id) = event {
                self.conversation = Some(id.clone());
            }
        }
        if let (None, Some(id)) = (&self.file, &self.conversation)
            && (self.next_search <= Instant::now() || !heard.is_empty())
        {
            self.file = self.agent.headless().and_then(|it| it.find_transcript(id));
            self.next_search = Instant::now() + SEARCH_PAUSE;
        }
        let Some((file, format)) = self.file.as_deref().zip(self.agent.transcripts()) else {
            return Vec::new();
        };
        // The total still comes at the end, if the file cannot be read.
        let Ok(Some(reading)) = transcripts::read_on(file, format, self.bookmark.clone()) else {
            return Vec::new();
        };
        self.bookmark = Some(reading.bookmark);
        let events = reading.responses.into_iter().flat_map(|response| {
            let usage = Usage { tokens: response.tokens, cost: None };
            let step = StreamEvent::Step { id: response.id, usage };
            response.model.map(StreamEvent::Model).into_iter().chain([step])
        });
        events.collect()
    }
}
