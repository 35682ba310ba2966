//! Reads Gemini's hook payloads, and writes its answers.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::Gemini;
use crate::agents::{
    Answer, CommandOutput, Dialog, FileEdit, HookCall, HookEvent, Hooks, Identity, ShellSyntax,
    Verdict, hook_call,
};
use crate::error::{Error, Result};
use crate::ids::CallId;
use crate::sys::files;
use crate::sys::process::Process;

/// Gemini truncates a long tool result, and the context that a hook appended is lost with it.
const MAX_RESULT_BYTES: usize = 30_000;
const NO_RESPONSE: &str = "[no response text]";

#[derive(Deserialize)]
struct Payload {
    session_id: String,
    cwd: PathBuf,
    hook_event_name: String,
    reason: Option<String>,
    prompt: Option<String>,
    prompt_response: Option<String>,
    notification_type: Option<String>,
    /// Of a notification.
    #[serde(default)]
    details: Value,
    #[serde(default)]
    stop_hook_active: bool,
    #[serde(default)]
    tool_name: String,
    #[serde(default)]
    tool_input: Value,
    #[serde(default)]
    tool_response: Value,
}

/// Never asks the person. Gemini could, but a headless run would hang on the question, and a hook
/// cannot tell whether the run is headless.
impl Hooks for Gemini {
    fn read(&self, payload: &str, _: Option<&str>) -> Result<HookCall> {
        let payload: Payload = serde_json::from_str(payload)?;
        let call = || CallId::of(&payload.tool_name, &payload.tool_input);
        let has_failed = !payload.tool_response["error"].is_null();
        let is_shell = payload.tool_name == "run_shell_command";
        let event = match payload.hook_event_name.as_str() {
            "SessionStart" => HookEvent::Start,
            // Gemini prepends earlier hooks' context to the prompt.
            "BeforeAgent" => HookEvent::prompt(
                payload.prompt.as_deref().and_then(|all| all.rsplit("</hook_context>").next()),
            ),
            "BeforeTool" => before_tool(&payload, call())?,
            "AfterTool" => {
                HookEvent::AfterTools { calls: vec![call()], run: is_shell || !has_failed }
            }
            "AfterAgent" => HookEvent::TurnEnd {
                extended: payload.stop_hook_active,
                message: payload.prompt_response.clone().filter(|it| it != NO_RESPONSE),
            },
            "Notification" if payload.notification_type.as_deref() == Some("ToolPermission") => {
                HookEvent::DialogOpened(dialog(&payload.details))
            }
            "SessionEnd" if payload.reason.as_deref() == Some("clear") => HookEvent::Cleared,
            "SessionEnd" => HookEvent::Exit,
            _ => HookEvent::Other,
        };
        let host =
            Process::launcher().ok_or_else(|| Error::new("cannot tell which Gemini called"))?;
        let is_cut = payload.tool_response["llmContent"].to_string().len() > MAX_RESULT_BYTES;
        let workdir = payload.tool_input["dir_path"].as_str().filter(|_| is_shell);
        Ok(HookCall {
            // Its prompts name a call differently from its other events.
            fingerprint: None,
            model: None,
            command_output: CommandOutput::of(
                &payload.tool_input["command"],
                [&payload.tool_response["llmContent"], &payload.tool_response["error"]],
            ),
            caller: Identity::of_process(self, host.pid, Some(payload.session_id)).into(),
            event,
            carries_context: payload.hook_event_name != "BeforeTool" && !has_failed && !is_cut,
            event_name: payload.hook_event_name,
            cwd: payload.cwd.join(workdir.unwrap_or_default()),
            opened_in: Some(payload.cwd),
        })
    }

    fn write(&self, event: &str, answer: &Answer) -> Option<String> {
        let mut output = match &answer.verdict {
            Verdict::Deny(reason) => json!({"decision": "deny", "reason": reason}),
            Verdict::Extend(text) => json!({"decision": "block", "reason": text}),
            _ => Value::Null,
        };
        if let Some(context) = &answer.context {
            output["hookSpecificOutput"] =
                json!({"hookEventName": event, "additionalContext": context});
        }
        if let Some(warning) = &answer.warning {
            output["systemMessage"] = warning.as_str().into();
        }
        (!output.is_null()).then(|| output.to_string())
    }

    fn headless_arguments(&self) -> &'static [&'static str] {
        &["-p", "--prompt"]
    }

    fn how_to_guard(&self) -> &'static str {
        "run `huddle connect gemini`, then restart it at the repository's root and trust the folder"
    }

    fn sample_write(&self, file: &Path, cwd: &Path) -> (Option<&'static str>, Value) {
        let payload = json!({
            "hook_event_name": "BeforeTool", "session_id": "rehearsal", "cwd": cwd,
            "tool_name": "write_file", "tool_input": {"file_path": file},
        });
        (None, payload)
    }
}

fn dialog(details: &Value) -> Dialog {
    let field = |name| details[name].as_str().map(str::to_owned);
    match (details["type"].as_str(), field("command")) {
        (Some("ask_user"), _) => Dialog::Question(None),
        (Some("exit_plan_mode"), _) => Dialog::Plan,
        (_, Some(command)) => Dialog::Command(command),
        _ => Dialog::Tool(field("toolName").or_else(|| field("title"))),
    }
}

fn before_tool(payload: &Payload, call: CallId) -> Result<HookEvent> {
    let field = |name| payload.tool_input[name].as_str();
    let edit = |edit| HookEvent::BeforeEdit { call: call.clone(), edits: vec![edit] };
    let names = ["old_string", "new_string", "allow_multiple"];
    let replace =
        |path| edit(FileEdit::replace(path, [hook_call::replacement(&payload.tool_input, names)]));
    Ok(match (payload.tool_name.as_str(), field("file_path"), field("command")) {
        // With nothing to replace, it makes a new file.
        ("replace", Some(path), _) if field("old_string") != Some("") => {
            replace(resolve_by_suffix(Path::new(path), &payload.cwd))
        }
        ("replace", Some(path), _) => replace(path.into()),
        ("write_file", Some(path), _) => edit(FileEdit::write(path, field("content"))),
        ("run_shell_command", _, Some(command)) => HookEvent::BeforeShell {
            call,
            command: command.into(),
            syntax: ShellSyntax::of_system(),
        },
        (tool @ ("write_file" | "replace" | "run_shell_command"), ..) => {
            return Err(hook_call::unreadable_input(tool));
        }
        (tool, ..) => hook_call::before_other(tool),
    })
}

/// Given a relative path that is not there, `replace` edits the one file whose path ends that way.
fn resolve_by_suffix(path: &Path, cwd: &Path) -> PathBuf {
    if path.is_absolute() || cwd.join(path).exists() {
        return path.to_owned();
    }
    files::walk(cwd).find(|file| file.ends_with(path)).unwrap_or_else(|| path.to_owned())
}
