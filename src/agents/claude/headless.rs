//! `claude -p`

use std::process::Command;

use serde_json::Value;

use super::Claude;
use crate::agents::claude_stream;
use crate::agents::headless::{Approvals, Headless, LaunchArgs, StreamEvent};

impl Headless for Claude {
    fn launch(&self, args: &LaunchArgs<'_>, command: &mut Command) {
        command.args(["-p", args.prompt, "--output-format", "stream-json", "--verbose"]);
        command.args(args.model_flag());
        // It counts only this launch, even of a resumed conversation.
        command
            .args(args.budget.iter().flat_map(|it| ["--max-budget-usd".into(), it.0.to_string()]));
        command.args(args.resumes.iter().flat_map(|id| ["--resume", id]));
        command.args(["--allowedTools", "mcp__huddle"]);
        let tests = args.allowed_commands.iter().map(|start| format!("Bash({start}:*)"));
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
        claude_stream::read(line)
    }
}
