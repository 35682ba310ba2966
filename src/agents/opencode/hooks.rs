//! Reads OpenCode's hook payloads, and writes its answers.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{OpenCode, own_pid};
use crate::agents::{
    Answer, Caller, Dialog, FileEdit, HookCall, HookEvent, Hooks, Identity, ShellSyntax, Speaker,
    Verdict, dialog, hook_call, patch,
};
use crate::error::{Error, Result};
use crate::ids::CallId;

/// OpenCode replaces a larger tool result with a file's path, which loses any context added to it.
const MAX_RESULT_BYTES: usize = 40_000;

/// What the plugin sends.
#[derive(Deserialize)]
struct Payload {
    directory: PathBuf,
    #[serde(rename = "sessionID")]
    session: Option<String>,
    #[serde(default)]
    subagent: bool,
    #[serde(default, rename = "callID")]
    call: CallId,
    #[serde(default)]
    tool: String,
    #[serde(default)]
    args: Value,
    prompt: Option<String>,
    /// What the model said last, or what a prompt is about.
    message: Option<String>,
    #[serde(default)]
    size: usize,
    /// Why a tool or the model failed.
    #[serde(default)]
    error: String,
}

impl Hooks for OpenCode {
    fn read(&self, payload: &str, event: Option<&str>) -> Result<HookCall> {
        let payload: Payload = serde_json::from_str(payload)?;
        let name = event.unwrap_or_default();
        let event = match name {
            "start" => HookEvent::Start,
            "prompt" => HookEvent::prompt(payload.prompt.as_deref()),
            "before" => before_tool(&payload)?,
            "after" => HookEvent::AfterTools { calls: vec![payload.call.clone()], run: true },
            "failed" => {
                // OpenCode asks its own permission after the hook, and a refusal ends up here too.
                let run = payload.tool == "bash" && !payload.error.contains("permission");
                HookEvent::AfterTools { calls: vec![payload.call.clone()], run }
            }
            // A plugin cannot extend a turn, so say that this one has been extended already.
            "idle" => HookEvent::TurnEnd { extended: true, message: payload.message.clone() },
            "permission.asked" => {
                HookEvent::DialogOpened(Dialog::tool(&payload.tool, payload.message.as_deref()))
            }
            "question.asked" => HookEvent::DialogOpened(Dialog::Question(payload.message.clone())),
            "answered" => HookEvent::DialogClosed,
            "error" if !payload.subagent && dialog::is_usage_limit(&payload.error) => {
                HookEvent::UsageLimit(Some(payload.error.clone()))
            }
            "exit" => HookEvent::Exit,
            _ => HookEvent::Other,
        };
        let pid = own_pid().ok_or_else(|| Error::new("cannot tell which OpenCode called"))?;
        let (subagent, conversation) =
            if payload.subagent { (payload.session, None) } else { (None, payload.session) };
        let workdir = payload.args["workdir"].as_str().filter(|_| payload.tool == "bash");
        Ok(HookCall {
            // A prompt has an id of its own, which its answer repeats.
            fingerprint: Some(payload.call),
            model: None,
            command_output: None,
            caller: Caller {
                identity: Identity::of_process(self, pid, conversation),
                speaker: Speaker::of(subagent.as_deref()),
            },
            event,
            event_name: name.to_owned(),
            cwd: payload.directory.join(workdir.unwrap_or_default()),
            opened_in: Some(payload.directory),
            carries_context: !matches!(name, "before" | "failed")
                && payload.size < MAX_RESULT_BYTES,
        })
    }

    fn write(&self, _: &str, answer: &Answer) -> Option<String> {
        let output = match &answer.verdict {
            Verdict::Deny(reason) => json!({"deny": reason}),
            _ => json!({"context": answer.context_and_warning()?}),
        };
        Some(output.to_string())
    }

    fn headless_arguments(&self) -> &'static [&'static str] {
        &["run"]
    }

    fn how_to_guard(&self) -> &'static str {
        "run `huddle connect opencode`, then restart it without `--pure`"
    }

    fn sample_write(&self, file: &Path, cwd: &Path) -> (Option<&'static str>, Value) {
        (Some("before"), json!({"directory": cwd, "tool": "write", "args": {"filePath": file}}))
    }
}

fn before_tool(payload: &Payload) -> Result<HookEvent> {
    let (call, field) = (payload.call.clone(), |name| payload.args[name].as_str());
    Ok(match (payload.tool.as_str(), field("filePath"), field("command")) {
        ("write", Some(path), _) => {
            HookEvent::BeforeEdit { call, edits: vec![FileEdit::write(path, field("content"))] }
        }
        ("edit" | "multiedit", Some(path), _) => {
            let inputs = payload.args["edits"]
                .as_array()
                .map_or(std::slice::from_ref(&payload.args), Vec::as_slice);
            let replacement =
                |input| hook_call::replacement(input, ["oldString", "newString", "replaceAll"]);
            HookEvent::BeforeEdit {
                call,
                edits: vec![FileEdit::replace(path, inputs.iter().map(replacement))],
            }
        }
        ("apply_patch", ..) => HookEvent::BeforeEdit {
            call,
            edits: patch::edits(field("patchText").unwrap_or_default()),
        },
        ("bash", _, Some(command)) => HookEvent::BeforeShell {
            call,
            command: command.into(),
            syntax: ShellSyntax::of_system(),
        },
        (tool @ ("write" | "edit" | "multiedit" | "bash"), ..) => {
            return Err(hook_call::unreadable_input(tool));
        }
        (tool, ..) => hook_call::before_other(tool),
    })
}
