//! `agent -p`, written from Cursor's documentation and never run.

use std::process::Command;

use serde_json::Value;

use super::Cursor;
use crate::agents::claude_stream;
use crate::agents::headless::{
    Approvals, Headless, LaunchArgs, StreamEvent, Tokens, Usage, tool_call_event,
};

const TOKENS: [&str; 4] =
    ["/inputTokens", "/cacheReadTokens", "/cacheWriteTokens", "/outputTokens"];

impl Headless for Cursor {
    fn launch(&self, args: &LaunchArgs<'_>, command: &mut Command) {
        command.args(["-p", "--output-format", "stream-json", "--trust", "--approve-mcps"]);
        command.args(args.model_flag()).args(args.resumes.iter().flat_map(|id| ["--resume", id]));
        match args.approvals {
            None => command.args(["--mode", "ask"]),
            Some(_) => command.arg("--force"),
        };
        command.arg(args.prompt);
    }

    /// Without `--force` it only proposes edits, and with it runs any command.
    fn least_approvals(&self) -> Approvals {
        Approvals::Auto
    }

    fn read(&self, line: &Value) -> Vec<StreamEvent> {
        let mut events = claude_stream::read(line);
        match line["type"].as_str() {
            Some("tool_call") if line["subtype"] == "started" => {
                let calls = line["tool_call"].as_object().into_iter().flatten();
                events.extend(calls.map(|(kind, call)| {
                    tool_call_event(&kind.trim_end_matches("ToolCall").into(), &call["args"])
                }));
            }
            Some("result") => {
                let tokens = Tokens::at(&line["usage"], TOKENS);
                events.push(StreamEvent::Total(Usage { tokens, cost: None }));
            }
            _ => {}
        }
        events
    }
}
