//! Offers each board pattern as an MCP prompt, which some agents show as a slash command.

use std::path::Path;

use rmcp::ErrorData;
use rmcp::model::{GetPromptRequestParams, GetPromptResult, ListPromptsResult};
use serde_json::{Value, json};

use crate::board::pattern;
use crate::git::Repo;
use crate::settings::Environment;

pub(super) fn list(cwd: &Path) -> Result<ListPromptsResult, ErrorData> {
    let patterns = pattern::all(Repo::discover(cwd).ok().as_ref(), &Environment::read());
    let goal = json!({"name": "goal", "description": "What is to be done", "required": true});
    let prompts = patterns.into_iter().filter_map(|(name, pattern)| {
        let about = crate::text::plain(&pattern.ok()?.about);
        Some(json!({"name": name, "description": about, "arguments": [goal]}))
    });
    from_wire(json!({"prompts": prompts.collect::<Vec<_>>()}))
}

/// Changes nothing, since a client may fetch a prompt just to show it. The prompt tells the model
/// which tool to call.
pub(super) fn get(
    cwd: &Path,
    request: &GetPromptRequestParams,
) -> Result<GetPromptResult, ErrorData> {
    let refuse = |error: crate::error::Error| ErrorData::invalid_params(error.to_string(), None);
    Repo::discover(cwd)
        .and_then(|repo| pattern::require(&repo, &Environment::read(), &request.name))
        .map_err(refuse)?;
    let goal = request.arguments.as_ref().and_then(|arguments| arguments.get("goal")?.as_str());
    let text = format!(
        "Call huddle_task with action \"plan\", pattern {} and my whole goal as text. Then work \
         through the board with action \"next\", alongside the other sessions.\n\nMy goal: {}",
        Value::from(request.name.as_str()),
        goal.unwrap_or("(ask me for it)")
    );
    from_wire(json!({"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}))
}

fn from_wire<T: serde::de::DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value)
        .map_err(|error| ErrorData::internal_error(error.to_string(), None))
}
