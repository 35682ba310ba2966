//! `gemini -p`

use std::process::Command;

use serde_json::Value;

use super::Gemini;
use crate::agents::headless::{
    Approvals, Headless, LaunchArgs, StreamEvent, Tokens, Usage, text_event, tool_call_event,
};

impl Headless for Gemini {
    fn launch(&self, args: &LaunchArgs<'_>, command: &mut Command) {
        // `--skip-trust` would run it without hooks or the Plug.
        command.env("GEMINI_CLI_TRUST_WORKSPACE", "true");
        command.args(["-p", args.prompt, "-o", "stream-json"]).args(args.model_flag());
        command.args(args.resumes.iter().flat_map(|id| ["--resume", id]));
        let shell = "--allowed-tools=run_shell_command";
        let tests = args.allowed_commands.iter().map(|start| format!("{shell}({start})"));
        command.arg("--approval-mode");
        match args.approvals {
            // Not the read-only `plan` mode, which hides the Plug.
            None => command.arg("default"),
            Some(Approvals::Safe) => command.arg("auto_edit").args(tests),
            Some(Approvals::Auto) => command.args(["auto_edit", shell]),
            Some(Approvals::Yolo) => command.arg("yolo"),
        };
    }

    fn read(&self, line: &Value) -> Vec<StreamEvent> {
        let reports = match line["type"].as_str() {
            Some("init") => {
                vec![
                    text_event(&line["session_id"], StreamEvent::Conversation),
                    text_event(&line["model"], StreamEvent::Model),
                ]
            }
            Some("message") if line["role"] == "assistant" => {
                vec![text_event(&line["content"], StreamEvent::Said)]
            }
            Some("tool_use") => {
                vec![Some(tool_call_event(&line["tool_name"], &line["parameters"]))]
            }
            Some("result") => {
                let stats = &line["stats"];
                let mut tokens =
                    Tokens::at(stats, ["/input_tokens", "/cached", "", "/output_tokens"]);
                // Thinking is paid for as output, and is only in the total.
                let total = stats["total_tokens"].as_i64().unwrap_or(0);
                tokens.output = tokens.output.max(total.saturating_sub(tokens.input));
                // The first event may name the model only as `auto`, so take the one that was used
                // most.
                let models = stats["models"].as_object().into_iter().flatten();
                let busiest = models.max_by_key(|(_, used)| used["total_tokens"].as_i64());
                vec![
                    busiest.map(|(model, _)| StreamEvent::Model(model.clone())),
                    Some(StreamEvent::Total(Usage {
                        tokens: tokens.without_overlap(),
                        cost: None,
                    })),
                    text_event(&line["error"]["message"], StreamEvent::Failed),
                ]
            }
            _ => Vec::new(),
        };
        reports.into_iter().flatten().collect()
    }
}
