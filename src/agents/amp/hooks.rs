//! Reads what Amp's plugin sends, and writes its answers.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::Amp;
use crate::agents::{Answer, FileEdit, HookCall, HookEvent, Hooks, ShellSyntax, Verdict};
use crate::error::{Error, Result};
use crate::ids::CallId;

#[derive(Deserialize)]
struct Payload {
    directory: PathBuf,
    #[serde(default)]
    call: CallId,
    shell: Option<ShellCommand>,
    files: Option<Vec<PathBuf>>,
    status: Option<String>,
    prompt: Option<String>,
}

#[derive(Deserialize)]
struct ShellCommand {
    command: String,
    dir: Option<PathBuf>,
}

impl Hooks for Amp {
    fn read(&self, payload: &str, event: Option<&str>) -> Result<HookCall> {
        let Payload { directory, call, shell, files, status, prompt } =
            serde_json::from_str(payload)?;
        let name = event.unwrap_or_default();
        let cwd = directory.join(shell.as_ref().and_then(|it| it.dir.clone()).unwrap_or_default());
        let event = match (name, shell, files) {
            ("start", ..) => HookEvent::Start,
            ("prompt", ..) => HookEvent::prompt(prompt.as_deref()),
            // Amp also lists the files of `sed -i`, but the command may do more than that.
            ("before", Some(ShellCommand { command, .. }), _) => {
                HookEvent::BeforeShell { call, command, syntax: ShellSyntax::of_system() }
            }
            ("before", _, Some(files)) if !files.is_empty() => {
                let edits = files.into_iter().map(|file| FileEdit::write(file, None)).collect();
                HookEvent::BeforeEdit { call, edits }
            }
            ("after", shell, _) => {
                let run = shell.is_some() || status.as_deref() == Some("done");
                HookEvent::AfterTools { calls: vec![call], run }
            }
            // Amp would give a peer's note to the model as the user's own message, so no turn is
            // extended.
            ("idle", ..) => HookEvent::TurnEnd { extended: true, message: None },
            _ => HookEvent::Other,
        };
        Ok(HookCall {
            fingerprint: None,
            model: None,
            command_output: None,
            caller: self.caller().ok_or_else(|| Error::new("cannot tell which Amp called"))?,
            event,
            event_name: name.to_owned(),
            cwd,
            opened_in: Some(directory),
            // A plugin can only replace a tool's result, whose form is not documented.
            carries_context: matches!(name, "start" | "prompt"),
        })
    }

    fn write(&self, _: &str, answer: &Answer) -> Option<String> {
        let deny = match &answer.verdict {
            Verdict::Deny(reason) => Some(reason),
            _ => None,
        };
        let Answer { context, warning, .. } = answer;
        deny.or(context.as_ref()).or(warning.as_ref())?;
        Some(json!({"deny": deny, "context": context, "warning": warning}).to_string())
    }

    fn how_to_guard(&self) -> &'static str {
        "run `huddle connect amp`, then restart it"
    }

    fn sample_write(&self, file: &Path, cwd: &Path) -> (Option<&'static str>, Value) {
        (Some("before"), json!({"directory": cwd, "files": [file]}))
    }
}
