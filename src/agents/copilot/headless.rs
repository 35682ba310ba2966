//! `copilot -p`

use std::process::Command;

use serde_json::Value;

use super::Copilot;
use crate::agents::copilot;
use crate::agents::headless::{
    Approvals, Headless, LaunchArgs, StreamEvent, Tokens, Usage, text_event, tool_call_event,
};

const TOKENS: [&str; 4] =
    ["/inputTokens", "/cacheReadTokens", "/cacheWriteTokens", "/outputTokens"];

impl Headless for Copilot {
    fn launch(&self, args: &LaunchArgs<'_>, command: &mut Command) {
        command.args(["-p", args.prompt, "--output-format", "json", "--no-ask-user"]);
        command.args(["--no-auto-update", "--usage-output-file"]).arg(args.report_file);
        command.args(args.model_flag());
        // Copilot refuses `--resume` with `--trust-folder`, and runs no hooks in an untrusted
        // folder. So it resumes only where the project is trusted already.
        command.arg(match args.resumes.filter(|_| copilot::trusts(args.project)) {
            Some(id) => format!("--resume={id}"),
            None => "--trust-folder".to_owned(),
        });
        // Copilot's permission rules match only a command's first word.
        let programs = args.allowed_commands.iter().filter_map(|start| start.split(' ').next());
        let tests = programs.map(|program| format!("--allow-tool=shell({program}:*)"));
        match args.approvals {
            None => command.args(["--deny-tool=write", "--deny-tool=shell"]),
            Some(Approvals::Safe) => command.arg("--allow-tool=write").args(tests),
            Some(Approvals::Auto) => command.args(["--allow-tool=write", "--allow-tool=shell"]),
            Some(Approvals::Yolo) => command.arg("--yolo"),
        };
    }

    fn counts_whole_conversation(&self) -> bool {
        true
    }

    fn read(&self, line: &Value) -> Vec<StreamEvent> {
        let data = &line["data"];
        let reports = match (line["type"].as_str(), line["modelMetrics"].as_object()) {
            (Some("assistant.message"), _) => {
                vec![
                    text_event(&data["model"], StreamEvent::Model),
                    text_event(&data["content"], |text| StreamEvent::Said(text + "\n")),
                ]
            }
            (Some("tool.execution_start"), _) => {
                vec![Some(tool_call_event(&data["toolName"], &data["arguments"]))]
            }
            (Some("session.error"), _) => vec![text_event(&data["message"], StreamEvent::Failed)],
            (Some("result"), _) => vec![text_event(&line["sessionId"], StreamEvent::Conversation)],
            (_, Some(models)) => {
                let tokens: Tokens =
                    models.values().map(|it| Tokens::at(&it["usage"], TOKENS)).sum();
                vec![Some(StreamEvent::Total(Usage {
                    tokens: tokens.without_overlap(),
                    cost: None,
                }))]
            }
            _ => Vec::new(),
        };
        reports.into_iter().flatten().collect()
    }
}
