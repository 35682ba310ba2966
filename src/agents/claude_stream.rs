//! The `stream-json` lines of Claude Code, whose form Amp and Cursor follow.

use std::time::Duration;

use serde_json::Value;

use super::headless::{
    StreamEvent, Tokens, Usage, VendorRefusal, items, text_event, tool_call_event,
};
use crate::sys::time::Timestamp;

const STEP_TOKENS: [&str; 4] =
    ["/input_tokens", "/cache_read_input_tokens", "/cache_creation_input_tokens", "/output_tokens"];
const MODEL_TOKENS: [&str; 4] =
    ["/inputTokens", "/cacheReadInputTokens", "/cacheCreationInputTokens", "/outputTokens"];

pub(super) fn read(line: &Value) -> Vec<StreamEvent> {
    let events = match line["type"].as_str() {
        Some("system") if line["subtype"] == "init" => vec![
            text_event(&line["session_id"], StreamEvent::Conversation),
            text_event(&line["model"], StreamEvent::Model),
        ],
        Some("assistant") => reply(line),
        Some("rate_limit_event") if line["rate_limit_info"]["status"] == "rejected" => {
            let since_epoch = line["rate_limit_info"]["resetsAt"].as_u64().map(Duration::from_secs);
            vec![since_epoch.map(|it| StreamEvent::LimitResets(Timestamp::from_epoch(it)))]
        }
        Some("result") => result(line),
        _ => Vec::new(),
    };
    events.into_iter().flatten().collect()
}

fn reply(line: &Value) -> Vec<Option<StreamEvent>> {
    let message = &line["message"];
    let blocks = items(&message["content"]).iter().map(|block| {
        let call = block.get("name").map(|tool| tool_call_event(tool, &block["input"]));
        call.or_else(|| text_event(&block["text"], |text| StreamEvent::Said(text + "\n")))
    });
    let usage = Usage::new(Tokens::at(&message["usage"], STEP_TOKENS), &Value::Null);
    let id = message.get("id").map_or_else(|| message.to_string(), Value::to_string);
    // A subagent's failure is not the launch's.
    let refusal = match line["error"].as_str().filter(|_| line["parent_tool_use_id"].is_null()) {
        Some("rate_limit" | "billing_error") => Some(VendorRefusal::Limit),
        Some("authentication_failed") => Some(VendorRefusal::SignedOut),
        _ => None,
    };
    blocks
        .chain([Some(StreamEvent::Step { id, usage }), refusal.map(StreamEvent::Refused)])
        .collect()
}

fn result(line: &Value) -> Vec<Option<StreamEvent>> {
    // `usage` leaves subagents out.
    let models = line["modelUsage"].as_object().into_iter().flat_map(|it| it.values());
    let tokens = models.map(|model| Tokens::at(model, MODEL_TOKENS)).sum();
    let refusal = match line["api_error_status"].as_u64() {
        Some(429 | 529) => Some(VendorRefusal::Limit),
        Some(401) => Some(VendorRefusal::SignedOut),
        _ => (line["subtype"] == "error_max_budget_usd").then_some(VendorRefusal::Budget),
    };
    let whys = [&line["result"], &line["errors"][0], &line["error"], &line["subtype"]];
    let failure = whys.into_iter().find_map(|it| text_event(it, StreamEvent::Failed));
    vec![
        Some(StreamEvent::Total(Usage::new(tokens, &line["total_cost_usd"]))),
        refusal.map(StreamEvent::Refused),
        failure.filter(|_| line["is_error"] == true),
    ]
}
