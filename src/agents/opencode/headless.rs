//! `opencode run`

use std::process::Command;

use serde_json::{Value, json};

use super::OpenCode;
use crate::agents::headless::{
    Approvals, Headless, LaunchArgs, StreamEvent, Tokens, Usage, text_event, tool_call_event,
};

const TOKENS: [&str; 4] = ["/input", "/cache/read", "/cache/write", "/output"];

impl Headless for OpenCode {
    fn launch(&self, args: &LaunchArgs<'_>, command: &mut Command) {
        command.args(["run", "--format", "json"]).args(args.model_flag());
        command.args(args.resumes.iter().flat_map(|id| ["--session", id]));
        // OpenCode allows everything by default, and a permission question ends the run, so what is
        // not allowed is denied outright. The last rule that matches wins.
        let tests = args.allowed_commands.iter().map(|start| (format!("{start}*"), "allow"));
        let tests: Value = [("*".to_owned(), "deny")].into_iter().chain(tests).collect();
        let rules = match args.approvals {
            None => json!({"edit": "deny", "bash": "deny", "external_directory": "deny"}),
            Some(Approvals::Safe) => json!({"bash": tests, "external_directory": "deny"}),
            Some(Approvals::Auto) => json!({"external_directory": "deny"}),
            Some(Approvals::Yolo) => {
                command.arg("--auto");
                json!({})
            }
        };
        command.env("OPENCODE_PERMISSION", rules.to_string()).arg(args.prompt);
    }

    fn read(&self, line: &Value) -> Vec<StreamEvent> {
        let part = &line["part"];
        let report = match line["type"].as_str() {
            Some("step_start") => text_event(&line["sessionID"], StreamEvent::Conversation),
            Some("text") => text_event(&part["text"], |text| StreamEvent::Said(text + "\n")),
            Some("tool_use") => Some(tool_call_event(&part["tool"], &part["state"]["input"])),
            Some("step_finish") => {
                let mut tokens = Tokens::at(&part["tokens"], TOKENS);
                tokens.output += part["tokens"]["reasoning"].as_i64().unwrap_or(0);
                let usage = Usage::new(tokens, &part["cost"]);
                Some(StreamEvent::Step { id: part["id"].to_string(), usage })
            }
            Some("error") => {
                let why = [&line["error"]["data"]["message"], &line["error"]["name"]];
                why.into_iter().find_map(|it| text_event(it, StreamEvent::Failed))
            }
            _ => None,
        };
        Vec::from_iter(report)
    }
}
