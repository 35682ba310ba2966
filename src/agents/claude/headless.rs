//! `claude -p`

use std::process::Command;

use serde_json::Value;

use super::Claude;
use crate::agents::headless::{
    Approvals, Headless, LaunchArgs, StreamEvent, Tokens, Usage, items, text_event, tool_call_event,
};

const STEP_TOKENS: [&str; 4] =
    ["/input_tokens", "/cache_read_input_tokens", "/cache_creation_input_tokens", "/output_tokens"];
const MODEL_TOKENS: [&str; 4] =
    ["/inputTokens", "/cacheReadInputTokens", "/cacheCreationInputTokens", "/outputTokens"];

impl Headless for Claude {
    fn launch(&self, args: &LaunchArgs<'_>, command: &mut Command) {
        command.args(["-p", args.prompt, "--output-format", "stream-json", "--verbose"]);
        command.args(args.resumes.iter().flat_map(|id| ["--resume", id]));
        command.args(["--allowedTools", "mcp__huddle"]);
        let tests = args.test_commands.iter().map(|start| format!("Bash({start}:*)"));
        match args.approvals {
            None => command.args(["--tools", "Read,Grep,Glob", "--permission-mode", "dontAsk"]),
            Some(Approvals::Safe) => command.args(tests).args(["--permission-mode", "acceptEdits"]),
            Some(Approvals::Auto) => command.args(["Bash", "--permission-mode", "acceptEdits"]),
            Some(Approvals::Yolo) => command.args(["--permission-mode", "bypassPermissions"]),
        };
    }

    fn counts_whole_conversation(&self) -> bool {
        true
    }

    fn read(&self, line: &Value) -> Vec<StreamEvent> {
        let mut reports = Vec::new();
        match line["type"].as_str() {
            Some("system") if line["subtype"] == "init" => {
                reports.extend(text_event(&line["session_id"], StreamEvent::Conversation));
                reports.extend(text_event(&line["model"], StreamEvent::Model));
            }
            Some("assistant") => {
                let message = &line["message"];
                reports.extend(items(&message["content"]).iter().filter_map(|block| {
                    let call = block.get("name").map(|tool| tool_call_event(tool, &block["input"]));
                    call.or_else(|| {
                        text_event(&block["text"], |text| StreamEvent::Said(text + "\n"))
                    })
                }));
                let usage = Usage::new(Tokens::at(&message["usage"], STEP_TOKENS), &Value::Null);
                reports.push(StreamEvent::Step { id: message["id"].to_string(), usage });
            }
            Some("result") => {
                // `usage` leaves subagents out.
                let models = line["modelUsage"].as_object().into_iter().flat_map(|it| it.values());
                let tokens = models.map(|model| Tokens::at(model, MODEL_TOKENS)).sum();
                reports.push(StreamEvent::Total(Usage::new(tokens, &line["total_cost_usd"])));
                if line["is_error"] == true {
                    let why = [&line["result"], &line["errors"][0], &line["subtype"]];
                    reports
                        .extend(why.into_iter().find_map(|it| text_event(it, StreamEvent::Failed)));
                }
            }
            _ => {}
        }
        reports
    }
}
