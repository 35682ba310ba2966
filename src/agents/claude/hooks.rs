//! Reads Claude Code's hook payloads, and writes its answers.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{Claude, pid_variable};
use crate::agents::claude_format::{self, Payload};
use crate::agents::{
    Answer, FileEdit, HookCall, HookEvent, HookProcess, Hooks, Identity, LISTEN, ShellSyntax,
    hook_call, variable,
};
use crate::error::{Error, Result};
use crate::sys::process::Process;

#[derive(Deserialize)]
struct EditInput {
    #[serde(alias = "notebook_path")]
    file_path: PathBuf,
    #[serde(flatten)]
    rest: Value,
}

/// The fields by which Cursor's and Copilot's payloads differ from Claude Code's.
#[derive(Deserialize)]
struct SenderSigns {
    transcript_path: Option<IgnoredAny>,
    timestamp: Option<IgnoredAny>,
    stop_reason: Option<IgnoredAny>,
    cursor_version: Option<IgnoredAny>,
}

impl Hooks for Claude {
    fn is_from_another_agent(&self, payload: &str) -> bool {
        let Ok(signs) = serde_json::from_str::<SenderSigns>(payload) else {
            // Cursor's here-document goes to the last command of the line, which is not Huddle.
            return variable("CURSOR_PROJECT_DIR").is_some();
        };
        let is_copilots = signs.timestamp.is_some()
            && (signs.transcript_path.is_none() || signs.stop_reason.is_some());
        is_copilots || signs.cursor_version.is_some()
    }

    fn read(&self, payload: &str, event: Option<&str>) -> Result<HookCall> {
        let payload = Payload::read(payload, event)?;
        let event = match payload.event(ShellSyntax::Posix, || edits(&payload))? {
            // A headless run would wait for its listener for ever, and never exit.
            _ if event == Some(LISTEN) && is_headless() => HookEvent::Other,
            _ if event == Some(LISTEN) => HookEvent::Listen,
            HookEvent::Exit if matches!(payload.reason.as_deref(), Some("clear" | "resume")) => {
                HookEvent::Cleared
            }
            HookEvent::Prompt(Some(text)) if text.starts_with("<task-notification>") => {
                HookEvent::Prompt(None)
            }
            event => event,
        };
        let pid = pid_variable()
            .or_else(|| Some(Process::launcher()?.pid))
            .ok_or_else(|| Error::new("cannot tell which Claude Code process called the hook"))?;
        let mut identity = Identity::of_process(self, pid, Some(payload.session_id.clone()));
        identity.transcript = payload.conversation_transcript();
        Ok(payload.into_call(identity, event, variable("CLAUDE_PROJECT_DIR").map(PathBuf::from)))
    }

    fn write(&self, event: &str, answer: &Answer) -> Option<String> {
        claude_format::write_answer(event, answer, answer.context.as_deref())
    }

    fn process(&self, command: &str, payload: &str) -> HookProcess {
        HookProcess::in_shell("sh", command, payload)
    }

    /// With nobody to answer, the model would be shown the person's question as its refusal.
    fn can_ask(&self) -> bool {
        !is_headless()
    }

    fn is_attended(&self, _: Option<Process>) -> bool {
        !is_headless()
    }

    fn how_to_guard(&self) -> &'static str {
        "run `huddle connect claude`, then restart it without `--bare` or `--safe-mode`"
    }

    fn sample_write(&self, file: &Path, cwd: &Path) -> (Option<&'static str>, Value) {
        (None, claude_format::sample_write("Write", &json!({"file_path": file}), cwd))
    }
}

fn is_headless() -> bool {
    variable("CLAUDE_CODE_SESSION_ATTENDED").is_some_and(|attended| attended == "0")
}

fn edits(payload: &Payload<'_>) -> Result<Option<Vec<FileEdit>>> {
    let tool = payload.tool_name.as_str();
    if !matches!(tool, "Write" | "Edit" | "MultiEdit" | "NotebookEdit") {
        return Ok(None);
    }
    let EditInput { file_path, rest } = payload.tool_input()?;
    let replacement =
        |input| hook_call::replacement(input, ["old_string", "new_string", "replace_all"]);
    Ok(Some(vec![match (tool, rest["edits"].as_array()) {
        ("Write", _) => FileEdit::write(file_path, rest["content"].as_str()),
        (_, Some(several)) => FileEdit::replace(file_path, several.iter().map(replacement)),
        _ => FileEdit::replace(file_path, [replacement(&rest)]),
    }]))
}
