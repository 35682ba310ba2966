//! Reads Codex's hook payloads, and writes its answers.

use std::path::Path;

use serde_json::{Value, json};

use super::Codex;
use crate::agents::claude_format::{self, Payload};
use crate::agents::{Answer, FileEdit, HookCall, Hooks, Identity, ShellSyntax, Verdict, patch};
use crate::error::Result;
use crate::sys::process::Process;

/// Codex cannot ask the person: it treats that answer as a failed hook, and lets the edit go ahead.
impl Hooks for Codex {
    fn read(&self, payload: &str, event: Option<&str>) -> Result<HookCall> {
        let payload = Payload::read(payload, event)?;
        let event = payload.event(ShellSyntax::of_system(), || edits(&payload))?;
        let mut identity = Identity::of_id(self, &payload.session_id, Process::launcher());
        identity.transcript =
            payload.conversation_transcript().or_else(|| payload.subagent_transcript());
        let opened_in = payload.workspace_cwd.clone();
        Ok(payload.into_call(identity, event, opened_in))
    }

    /// Repeats a denial as context. A script that the model wrote can catch the denial and hide it,
    /// but context always reaches the model.
    fn write(&self, event: &str, answer: &Answer) -> Option<String> {
        let repeated = match &answer.verdict {
            Verdict::Deny(reason) => Some(format!("NOT APPLIED. {reason}")),
            _ => None,
        };
        claude_format::write_answer(
            event,
            answer,
            repeated.as_deref().or(answer.context.as_deref()),
        )
    }

    fn caveat_on_rewiring(&self) -> Option<&'static str> {
        Some("Codex will then ask to review its hooks again, wherever their command has changed")
    }

    fn headless_arguments(&self) -> &'static [&'static str] {
        &["exec", "e", "review"]
    }

    fn how_to_guard(&self) -> &'static str {
        "restart it and trust Huddle's hooks at \"Hooks need review\"; if it does not \
         ask, run `huddle connect codex`"
    }

    fn sample_write(&self, file: &Path, cwd: &Path) -> (Option<&'static str>, Value) {
        let hunks = format!("*** Begin Patch\n*** Update File: {}\n", file.display());
        (None, claude_format::sample_write("apply_patch", &json!({"command": hunks}), cwd))
    }
}

fn edits(payload: &Payload<'_>) -> Result<Option<Vec<FileEdit>>> {
    if payload.tool_name != "apply_patch" {
        return Ok(None);
    }
    Ok(Some(patch::edits(&payload.command()?)))
}
