//! The files in which an agent records a conversation, of which Huddle reads only the usage.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::headless::Tokens;
use crate::sys::time::Timestamp;

/// An agent's format for transcripts, which have one record on each line.
pub trait TranscriptFormat: Sync {
    /// The responses that a line reports. Most lines have none, and nor has one that is damaged.
    fn responses(&self, line: &[u8], context: &mut TranscriptContext) -> Vec<ModelResponse>;

    /// The transcripts of a conversation's subagents, where no hook has to name them.
    fn subagent_transcripts(&self, _conversation: &Path) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// The transcript that a hook names.
#[derive(Clone, Debug)]
pub struct NamedTranscript {
    pub path: String,
    /// The subagent whose own it is, or `None` for the conversation's.
    pub subagent: Option<String>,
}

/// What one answer from a model used. Any number of lines, in any number of transcripts, may report
/// it: those with the same `id` and `request` are one response, and the largest is complete.
#[derive(Debug)]
pub struct ModelResponse {
    pub id: String,
    pub request: Option<String>,
    /// Whether it may be an earlier response, repeated under another `request`.
    pub may_be_replay: bool,
    pub model: Option<String>,
    pub at: Timestamp,
    pub tokens: Tokens,
    /// The part of `tokens.cache_write` that is kept for an hour, which costs more.
    pub long_cache_write: i64,
}

/// What earlier lines have said that later ones depend on. It is stored with the place where reading
/// stopped, so the names here are part of a format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TranscriptContext {
    pub(super) model: Option<String>,
    /// The conversation that this one descends from, or else itself.
    pub(super) origin: Option<String>,
    /// Whether responses have come with ids, which makes the running counts redundant.
    pub(super) has_response_ids: bool,
}

impl NamedTranscript {
    /// `None` unless the payload's field is an absolute path.
    pub(super) fn new(path: &Value, subagent: Option<&str>) -> Option<Self> {
        let path = path.as_str().filter(|path| Path::new(path).is_absolute())?;
        Some(Self { path: path.to_owned(), subagent: subagent.map(str::to_owned) })
    }
}

/// A number of tokens. Null is none, and the type's bounds keep any sum from overflowing.
#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct TokenCount(Option<u32>);

impl From<TokenCount> for i64 {
    fn from(count: TokenCount) -> Self {
        count.0.unwrap_or(0).into()
    }
}
