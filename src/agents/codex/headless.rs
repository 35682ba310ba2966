//! `codex exec`. Its stream names no model, but its hooks do.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use super::Codex;
use crate::agents::headless::{
    Approvals, Headless, LaunchArgs, StreamEvent, Tokens, Usage, text_event, tool_call_event,
};
use crate::agents::user_config;
use crate::sys::files;

const TOKENS: [&str; 4] =
    ["/input_tokens", "/cached_input_tokens", "/cache_write_input_tokens", "/output_tokens"];

impl Headless for Codex {
    fn launch(&self, args: &LaunchArgs<'_>, command: &mut Command) {
        let network = "sandbox_workspace_write.network_access=true";
        command.args(["exec", "--json"]).args(args.model_flag()).args(match args.approvals {
            None => vec!["-s", "read-only"],
            Some(Approvals::Safe) => vec!["-s", "workspace-write"],
            Some(Approvals::Auto) => vec!["-s", "workspace-write", "-c", network],
            Some(Approvals::Yolo) => vec!["--dangerously-bypass-approvals-and-sandbox"],
        });
        command.args(args.resumes.iter().flat_map(|id| ["resume", id])).args(["--", args.prompt]);
    }

    fn counts_whole_conversation(&self) -> bool {
        true
    }

    fn find_transcript(&self, conversation: &str) -> Option<PathBuf> {
        let (folder, ending) =
            (user_config::folder("CODEX_HOME", ".codex"), format!("-{conversation}.jsonl"));
        files::walk_all(&folder.join("sessions"), Some(4))
            .find(|file| file.to_string_lossy().ends_with(&ending))
    }

    fn read(&self, line: &Value) -> Vec<StreamEvent> {
        let item = &line["item"];
        let report = match (line["type"].as_str(), item["type"].as_str()) {
            (Some("thread.started"), _) => {
                text_event(&line["thread_id"], StreamEvent::Conversation)
            }
            (Some("item.completed"), Some("agent_message")) => {
                text_event(&item["text"], |text| StreamEvent::Said(text + "\n"))
            }
            (Some("item.started"), Some("command_execution")) => {
                Some(tool_call_event(&"run".into(), item))
            }
            (Some("item.started"), Some("file_change")) => {
                Some(tool_call_event(&"edit".into(), &item["changes"][0]))
            }
            (Some("item.started"), Some("mcp_tool_call")) => {
                Some(tool_call_event(&item["tool"], &item["arguments"]))
            }
            (Some("turn.completed"), _) => {
                let tokens = Tokens::at(&line["usage"], TOKENS).without_overlap();
                Some(StreamEvent::Total(Usage { tokens, cost: None }))
            }
            (Some("turn.failed"), _) => text_event(&line["error"]["message"], StreamEvent::Failed),
            _ => None,
        };
        Vec::from_iter(report)
    }
}
