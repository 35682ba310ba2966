//! `sessions/YEAR/MONTH/DAY/rollout-*.jsonl`, one for each thread.
//!
//! Each response has a `token_usage_record` with its id, and then a `token_count`. Older versions
//! write only the count, repeat it, and replay a parent's counts at the start of a fork or a subagent.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::Deserialize;

use super::Codex;
use crate::agents::headless::Tokens;
use crate::agents::transcript::{ModelResponse, TokenCount, TranscriptContext, TranscriptFormat};
use crate::sys::time::Timestamp;

/// Spares parsing the lines of other types, which hold most of the bytes.
static TYPES_READ: LazyLock<[Finder<'static>; 3]> =
    LazyLock::new(|| [r#""token_"#, r#""turn_context""#, r#""session_meta""#].map(Finder::new));

#[derive(Deserialize)]
struct Line {
    timestamp: String,
    r#type: String,
    payload: Payload,
}

/// The fields of all the types of line that are read.
#[derive(Deserialize)]
struct Payload {
    r#type: Option<String>,
    id: Option<String>,
    forked_from_id: Option<String>,
    model: Option<String>,
    response_id: Option<String>,
    usage: Option<ReportedUsage>,
    info: Option<RunningCount>,
}

#[derive(Deserialize)]
struct RunningCount {
    total_token_usage: RunningTotal,
    last_token_usage: ReportedUsage,
}

#[derive(Deserialize)]
struct RunningTotal {
    input_tokens: u64,
    output_tokens: u64,
}

/// The input includes what was cached, and the output includes reasoning.
#[derive(Default, Deserialize)]
#[serde(default)]
#[expect(clippy::struct_field_names, reason = "they are Codex's")]
struct ReportedUsage {
    input_tokens: TokenCount,
    cached_input_tokens: TokenCount,
    cache_write_input_tokens: TokenCount,
    output_tokens: TokenCount,
}

impl TranscriptFormat for Codex {
    fn responses(&self, line: &[u8], context: &mut TranscriptContext) -> Vec<ModelResponse> {
        let may_be_read = TYPES_READ.iter().any(|name| name.find(line).is_some());
        let line = may_be_read.then(|| serde_json::from_slice(line).ok()).flatten();
        Vec::from_iter(line.and_then(|line| response(line, context)))
    }
}

fn response(line: Line, context: &mut TranscriptContext) -> Option<ModelResponse> {
    let payload = line.payload;
    let (id, usage) = match (line.r#type.as_str(), payload.r#type.as_deref()) {
        // A replay has its ancestors' too, the oldest last.
        ("session_meta", _) => {
            context.origin = payload.forked_from_id.or(payload.id);
            return None;
        }
        ("turn_context", _) => {
            context.model = payload.model;
            return None;
        }
        ("token_usage_record", _) => {
            let record = payload.response_id.zip(payload.usage)?;
            context.has_response_ids = true;
            record
        }
        // A replay has new times, so a count is known by how far its conversation had come.
        ("event_msg", Some("token_count")) if !context.has_response_ids => {
            let RunningCount { total_token_usage: total, last_token_usage } = payload.info?;
            let origin = context.origin.as_deref().unwrap_or_default();
            (format!("{origin} {} {}", total.input_tokens, total.output_tokens), last_token_usage)
        }
        _ => return None,
    };
    let tokens = Tokens {
        input: usage.input_tokens.into(),
        cache_read: usage.cached_input_tokens.into(),
        cache_write: usage.cache_write_input_tokens.into(),
        output: usage.output_tokens.into(),
    };
    Some(ModelResponse {
        id,
        request: None,
        may_be_replay: false,
        model: payload.model.or_else(|| context.model.clone()),
        at: Timestamp::parse(&line.timestamp)?,
        tokens: tokens.without_overlap(),
        long_cache_write: 0,
    })
}
