//! `projects/PROJECT/SESSION.jsonl`. A response has a line for each block of its content, and a
//! fork starts with a copy of its conversation's lines.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::Deserialize;

use super::Claude;
use crate::agents::headless::Tokens;
use crate::agents::transcript::{ModelResponse, TokenCount, TranscriptContext, TranscriptFormat};
use crate::sys::files;
use crate::sys::time::Timestamp;

/// Spares parsing the lines that cannot have usage, which hold most of the bytes.
static USAGE_KEY: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(r#""usage""#));

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    timestamp: String,
    message: Message,
    request_id: Option<String>,
    #[serde(default)]
    is_sidechain: bool,
}

#[derive(Deserialize)]
struct Message {
    id: String,
    model: Option<String>,
    usage: ReportedUsage,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ReportedUsage {
    input_tokens: TokenCount,
    cache_read_input_tokens: TokenCount,
    cache_creation_input_tokens: TokenCount,
    output_tokens: TokenCount,
    cache_creation: Option<CacheCreation>,
    /// The steps of the response. The counts above leave out an advisor's, which is another model.
    iterations: Option<Vec<ReportedUsage>>,
    /// These two are only in a step.
    r#type: Option<String>,
    model: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CacheCreation {
    ephemeral_1h_input_tokens: TokenCount,
}

impl TranscriptFormat for Claude {
    fn responses(&self, line: &[u8], _: &mut TranscriptContext) -> Vec<ModelResponse> {
        let line = USAGE_KEY.find(line).and_then(|_| serde_json::from_slice::<Line>(line).ok());
        line.and_then(|line| line.responses()).unwrap_or_default()
    }

    fn subagent_transcripts(&self, conversation: &Path) -> Vec<PathBuf> {
        let folder = conversation.with_extension("").join("subagents");
        if !folder.is_dir() {
            return Vec::new();
        }
        let is_transcript = |file: &PathBuf| file.extension().is_some_and(|it| it == "jsonl");
        files::walk_all(&folder, None).filter(is_transcript).collect()
    }
}

impl Line {
    fn responses(&self) -> Option<Vec<ModelResponse>> {
        let (at, Message { id, model, usage }) =
            (Timestamp::parse(&self.timestamp)?, &self.message);
        let response = |id: String, model: Option<&str>, usage: &ReportedUsage| {
            let tokens = Tokens {
                input: usage.input_tokens.into(),
                cache_read: usage.cache_read_input_tokens.into(),
                cache_write: usage.cache_creation_input_tokens.into(),
                output: usage.output_tokens.into(),
            };
            let long = usage.cache_creation.as_ref().map(|it| it.ephemeral_1h_input_tokens);
            ModelResponse {
                id,
                request: self.request_id.clone(),
                may_be_replay: self.is_sidechain,
                model: model.map(str::to_owned),
                at,
                tokens,
                long_cache_write: tokens.cache_write.min(long.unwrap_or_default().into()),
            }
        };
        let steps = usage.iterations.iter().flatten();
        let advice = steps.filter(|step| step.r#type.as_deref() == Some("advisor_message"));
        let advice = advice.enumerate().map(|(number, step)| {
            response(format!("{id} advisor {number}"), step.model.as_deref(), step)
        });
        Some(advice.chain([response(id.clone(), model.as_deref(), usage)]).collect())
    }
}
