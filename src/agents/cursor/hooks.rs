//! Reads Cursor's hook payloads, and writes its answers.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::Cursor;
use crate::agents::{
    Answer, CommandOutput, FileEdit, HookCall, HookEvent, HookProcess, Hooks, Identity,
    ShellSyntax, Verdict, hook_call,
};
use crate::error::{Error, Result};
use crate::ids::CallId;
use crate::settings;
use crate::sys::files::TouchedPath;
use crate::sys::process::Process;

#[derive(Deserialize)]
struct Payload {
    conversation_id: Option<String>,
    session_id: Option<String>,
    hook_event_name: Option<String>,
    #[serde(default)]
    workspace_roots: Vec<PathBuf>,
    prompt: Option<String>,
    status: Option<String>,
    #[serde(default)]
    loop_count: u32,
    #[serde(default)]
    tool_name: String,
    #[serde(default)]
    tool_input: Value,
    #[serde(default)]
    tool_output: Value,
    #[serde(default)]
    error_message: Value,
    tool_use_id: Option<CallId>,
}

impl Hooks for Cursor {
    fn read(&self, payload: &str, event: Option<&str>) -> Result<HookCall> {
        let payload: Payload = serde_json::from_str(payload)?;
        let name = payload.hook_event_name.as_deref().or(event).unwrap_or_default();
        let id = payload.conversation_id.as_ref().or(payload.session_id.as_ref());
        let id = id.ok_or_else(|| Error::new("the payload names no conversation"))?;
        let call = || {
            let derived = || CallId::of(&payload.tool_name, &payload.tool_input);
            payload.tool_use_id.clone().unwrap_or_else(derived)
        };
        let is_shell = payload.tool_name == "Shell";
        let event = match name {
            "sessionStart" => HookEvent::Start,
            "beforeSubmitPrompt" => HookEvent::prompt(payload.prompt.as_deref()),
            "preToolUse" => before_tool(&payload, call())?,
            "postToolUse" => HookEvent::AfterTools { calls: vec![call()], run: true },
            "postToolUseFailure" => HookEvent::AfterTools { calls: vec![call()], run: is_shell },
            "stop" if payload.status.as_deref().is_none_or(|status| status == "completed") => {
                HookEvent::TurnEnd { extended: payload.loop_count > 0, message: None }
            }
            "stop" => HookEvent::Interrupted,
            "sessionEnd" => HookEvent::Exit,
            _ => HookEvent::Other,
        };
        let root = payload.workspace_roots.first().cloned();
        let root = root.map_or_else(std::env::current_dir, Ok)?;
        let workdir = payload.tool_input["cwd"].as_str().filter(|_| is_shell);
        Ok(HookCall {
            fingerprint: None,
            model: None,
            command_output: CommandOutput::of(
                &payload.tool_input["command"],
                [&payload.tool_output, &payload.error_message],
            ),
            caller: Identity::of_id(self, id, Process::launcher()).into(),
            event,
            event_name: name.to_owned(),
            cwd: root.join(workdir.unwrap_or_default()),
            opened_in: Some(root),
            carries_context: takes_context(name),
        })
    }

    /// Cursor blocks the tool on an answer of the wrong shape, so each verdict sends only its own
    /// keys.
    fn write(&self, event: &str, answer: &Answer) -> Option<String> {
        let output = match &answer.verdict {
            // The CLI shows the model `user_message`, and the editor shows it `agent_message`.
            Verdict::Deny(reason) => {
                json!({"permission": "deny", "user_message": reason, "agent_message": reason})
            }
            Verdict::Extend(text) => json!({"followup_message": text}),
            _ if !takes_context(event) => return None,
            _ => json!({"additional_context": answer.context_and_warning()?}),
        };
        Some(output.to_string())
    }

    /// Cursor builds the payload into the command line, unless a feature gate has it use a pipe.
    fn process(&self, command: &str, payload: &str) -> HookProcess {
        let script = if settings::is_windows() {
            format!("@'\n{payload}\n'@ | & {command}")
        } else {
            format!("{command} <<'CURSOR_HOOK_EOF'\n{payload}\nCURSOR_HOOK_EOF")
        };
        HookProcess::in_shell("bash", &script, "")
    }

    fn how_to_guard(&self) -> &'static str {
        "run `huddle connect cursor`, then restart it at the repository's root"
    }

    fn sample_write(&self, file: &Path, cwd: &Path) -> (Option<&'static str>, Value) {
        let payload = json!({
            "hook_event_name": "preToolUse", "conversation_id": "rehearsal",
            "workspace_roots": [cwd], "tool_name": "Write", "tool_input": {"file_path": file},
        });
        (None, payload)
    }
}

fn takes_context(event: &str) -> bool {
    !matches!(event, "stop" | "sessionEnd")
}

fn before_tool(payload: &Payload, call: CallId) -> Result<HookEvent> {
    let input = &payload.tool_input;
    let path = ["file_path", "path", "target_file"].iter().find_map(|key| input[key].as_str());
    let edit = |edit| HookEvent::BeforeEdit { call: call.clone(), edits: vec![edit] };
    Ok(match (payload.tool_name.as_str(), path, input["command"].as_str()) {
        ("Write", Some(path), _) => edit(FileEdit::write(path, input["content"].as_str())),
        ("Delete", Some(path), _) => edit(TouchedPath::Unlink(path.into()).into()),
        ("Shell", _, Some(command)) => HookEvent::BeforeShell {
            call,
            command: command.into(),
            syntax: ShellSyntax::of_system(),
        },
        (tool @ ("Write" | "Delete" | "Shell"), ..) => {
            return Err(hook_call::unreadable_input(tool));
        }
        (tool, ..) => hook_call::before_other(tool),
    })
}
