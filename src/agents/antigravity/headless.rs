//! `agy -p`, written from reports of Antigravity's flags and never run.

use std::process::Command;

use serde_json::Value;

use super::Antigravity;
use crate::agents::headless::{
    Approvals, Headless, LaunchArgs, StreamEvent, Tokens, Usage, text_event, tool_call_event,
};

const TOKENS: [&str; 4] = ["/input_tokens", "/cache_read_tokens", "", "/output_tokens"];

impl Headless for Antigravity {
    fn launch(&self, args: &LaunchArgs<'_>, command: &mut Command) {
        command.args(["-p", args.prompt, "--output-format", "stream-json"]).args(args.model_flag());
        command.args(args.resumes.iter().flat_map(|id| ["--conversation", id]));
        match args.approvals {
            // Not `plan`, which has been seen to edit files.
            None => command.args(["--mode", "default"]),
            Some(Approvals::Safe) => command.args(["--mode", "accept-edits"]),
            Some(Approvals::Auto) => command.args(["--mode", "auto"]),
            Some(Approvals::Yolo) => command.arg("--dangerously-skip-permissions"),
        };
    }

    fn counts_whole_conversation(&self) -> bool {
        true
    }

    fn read(&self, line: &Value) -> Vec<StreamEvent> {
        let (step, result) = (&line["step_update"], &line["result"]);
        let events = match line["event"].as_str() {
            Some("init") => vec![text_event(&line["conversation_id"], StreamEvent::Conversation)],
            Some("step_update") => {
                vec![step.get("tool_name").map(|tool| tool_call_event(tool, &step["tool_info"]))]
            }
            Some("result") => {
                let mut tokens = Tokens::at(&result["usage"], TOKENS);
                tokens.output += result["usage"]["thinking_tokens"].as_i64().unwrap_or(0);
                vec![
                    text_event(&result["response"], StreamEvent::Said),
                    Some(StreamEvent::Total(Usage { tokens, cost: None })),
                    text_event(&result["error"], StreamEvent::Failed),
                ]
            }
            _ => Vec::new(),
        };
        events.into_iter().flatten().collect()
    }
}
