//! Reads Copilot's hook payloads, and writes its answers.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Copilot, last_message};
use crate::agents::{
    Answer, Caller, CommandOutput, Dialog, FileEdit, HookCall, HookEvent, Hooks, Identity,
    ShellSyntax, Speaker, Verdict, dialog, hook_call, patch, variable,
};
use crate::error::Result;
use crate::ids::CallId;
use crate::sys::process::Process;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Payload {
    session_id: String,
    cwd: PathBuf,
    /// Present when a subagent is acting, whose `session_id` is then its own.
    agent_id: Option<String>,
    prompt: Option<String>,
    transcript_path: Option<PathBuf>,
    #[serde(default, rename = "notification_type")]
    notification_type: String,
    /// Of a notification.
    message: Option<String>,
    #[serde(default, rename = "stop_hook_active")]
    is_extended: bool,
    #[serde(default)]
    tool_name: String,
    #[serde(default)]
    tool_args: Value,
    #[serde(default)]
    tool_result: Value,
    #[serde(default)]
    error: Value,
    error_context: Option<String>,
}

impl Hooks for Copilot {
    fn read(&self, payload: &str, event: Option<&str>) -> Result<HookCall> {
        let payload: Payload = serde_json::from_str(payload)?;
        let name = event.unwrap_or_default();
        let call = || CallId::of(&payload.tool_name, &payload.tool_args);
        let is_shell = matches!(payload.tool_name.as_str(), "bash" | "powershell");
        let asked_command =
            payload.message.as_deref().and_then(|it| it.strip_prefix("Run command: "));
        let event = match name {
            "sessionStart" => HookEvent::Start,
            "userPromptSubmitted" => HookEvent::prompt(payload.prompt.as_deref()),
            "preToolUse" => before_tool(&payload, call())?,
            "postToolUse" => HookEvent::AfterTools { calls: vec![call()], run: true },
            "postToolUseFailure" => HookEvent::AfterTools { calls: vec![call()], run: is_shell },
            "agentStop" => HookEvent::TurnEnd {
                extended: payload.is_extended,
                message: payload.transcript_path.as_deref().and_then(last_message::read),
            },
            "notification" => match (payload.notification_type.as_str(), asked_command) {
                ("permission_prompt", Some(command)) => {
                    HookEvent::DialogOpened(Dialog::Command(command.to_owned()))
                }
                ("permission_prompt", None) => {
                    HookEvent::DialogOpened(Dialog::Tool(payload.message.clone()))
                }
                ("elicitation_dialog", _) => HookEvent::DialogOpened(Dialog::Question(None)),
                _ => HookEvent::Other,
            },
            "errorOccurred" if is_usage_limit(&payload) => HookEvent::UsageLimit(None),
            "sessionEnd" if payload.agent_id.is_none() => HookEvent::Exit,
            _ => HookEvent::Other,
        };
        let identity = match (&payload.agent_id, Process::launcher()) {
            (Some(_), Some(host)) => Identity::latest(self, host),
            (_, host) => Identity::of_id(self, &payload.session_id, host),
        };
        let tool = Some(payload.tool_name.as_str()).filter(|tool| !tool.is_empty());
        let subject = asked_command.or(payload.tool_args["command"].as_str()).or(tool);
        Ok(HookCall {
            fingerprint: subject.map(dialog::fingerprint),
            model: None,
            command_output: CommandOutput::of(
                &payload.tool_args["command"],
                [&payload.tool_result, &payload.error],
            ),
            caller: Caller { identity, speaker: Speaker::of(payload.agent_id.as_deref()) },
            event,
            event_name: name.to_owned(),
            cwd: payload.cwd,
            opened_in: variable("COPILOT_PROJECT_DIR").map(PathBuf::from),
            carries_context: true,
        })
    }

    fn write(&self, event: &str, answer: &Answer) -> Option<String> {
        let decide = |decision, why| json!({"permissionDecision": decision, "permissionDecisionReason": why});
        let output = match &answer.verdict {
            Verdict::Deny(reason) => decide("deny", reason),
            Verdict::Ask(question) => decide("ask", question),
            Verdict::Extend(text) => json!({"decision": "block", "reason": text}),
            _ if matches!(event, "agentStop" | "sessionEnd" | "notification" | "errorOccurred") => {
                return None;
            }
            _ => json!({"additionalContext": answer.context_and_warning()?}),
        };
        Some(output.to_string())
    }

    fn can_ask(&self) -> bool {
        true
    }

    fn headless_arguments(&self) -> &'static [&'static str] {
        &["-p", "--prompt"]
    }

    fn how_to_guard(&self) -> &'static str {
        "run `huddle connect copilot`, then restart it and trust the folder"
    }

    fn sample_write(&self, file: &Path, cwd: &Path) -> (Option<&'static str>, Value) {
        let payload = json!({
            "sessionId": "rehearsal", "cwd": cwd, "toolName": "create", "toolArgs": {"path": file},
        });
        (Some("preToolUse"), payload)
    }
}

fn is_usage_limit(payload: &Payload) -> bool {
    payload.agent_id.is_none()
        && payload.error_context.as_deref() == Some("model_call")
        && payload.error["message"].as_str().is_some_and(dialog::is_usage_limit)
}

fn before_tool(payload: &Payload, call: CallId) -> Result<HookEvent> {
    let arguments = &payload.tool_args;
    let field = |name| arguments[name].as_str();
    Ok(match (payload.tool_name.as_str(), field("path"), field("command")) {
        ("create", Some(path), _) => {
            HookEvent::BeforeEdit { call, edits: vec![FileEdit::write(path, field("file_text"))] }
        }
        ("edit", Some(path), _) => {
            let replacement =
                hook_call::replacement(arguments, ["old_str", "new_str", "replace_all"]);
            HookEvent::BeforeEdit { call, edits: vec![FileEdit::replace(path, [replacement])] }
        }
        ("apply_patch", ..) => {
            let text = arguments.as_str().or(field("input")).unwrap_or_default();
            HookEvent::BeforeEdit { call, edits: patch::edits(text) }
        }
        ("bash", _, Some(command)) => {
            HookEvent::BeforeShell { call, command: command.into(), syntax: ShellSyntax::Posix }
        }
        ("powershell", _, Some(command)) => HookEvent::BeforeShell {
            call,
            command: command.into(),
            syntax: ShellSyntax::PowerShell,
        },
        (tool @ ("create" | "edit" | "bash" | "powershell"), ..) => {
            return Err(hook_call::unreadable_input(tool));
        }
        (tool, ..) => hook_call::before_other(tool),
    })
}
