//! The hook format that Claude Code defined and Codex follows.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::dialog::{self, ToolSubject};
use super::transcript::NamedTranscript;
use super::{
    Answer, Caller, CommandOutput, Dialog, FileEdit, HookCall, HookEvent, Identity, NUDGE,
    ShellSyntax, Speaker, Verdict,
};
use crate::error::Result;
use crate::ids::CallId;

/// Comes before a command that is written into a skill. Its answer takes no context.
const SKILL_COMMAND: &str = "PreSkillShellCommand";
/// Codex's tool for a question, which raises no `PermissionRequest`.
const CODEX_QUESTION: &str = "request_user_input";

#[derive(Deserialize)]
pub(super) struct Payload<'a> {
    pub session_id: String,
    cwd: PathBuf,
    #[serde(default)]
    pub hook_event_name: String,
    /// Present when a subagent is acting.
    agent_id: Option<String>,
    #[serde(default)]
    transcript_path: Value,
    #[serde(default)]
    agent_transcript_path: Value,
    source: Option<String>,
    #[serde(default)]
    model: serde_json::Value,
    pub reason: Option<String>,
    pub prompt: Option<String>,
    last_assistant_message: Option<String>,
    #[serde(default)]
    stop_hook_active: bool,
    #[serde(default)]
    is_interrupt: bool,
    #[serde(default)]
    pub tool_name: String,
    /// Left unread until the tool is known: another server's tool may take anything.
    #[serde(borrow)]
    tool_input: Option<&'a RawValue>,
    #[serde(borrow)]
    tool_response: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
    #[serde(default)]
    tool_use_id: CallId,
    #[serde(default)]
    tool_calls: Vec<BatchedCall>,
    pub workspace_cwd: Option<PathBuf>,
}

#[derive(Deserialize)]
struct BatchedCall {
    #[serde(default)]
    tool_use_id: CallId,
}

#[derive(Deserialize)]
struct CommandInput {
    command: String,
}

impl<'a> Payload<'a> {
    pub fn read(payload: &'a str, event: Option<&str>) -> Result<Self> {
        let mut payload: Self = serde_json::from_str(payload)?;
        if payload.hook_event_name.is_empty() {
            event.unwrap_or_default().clone_into(&mut payload.hook_event_name);
        }
        Ok(payload)
    }

    pub fn tool_input<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_str(self.tool_input.map_or("null", RawValue::get))?)
    }

    pub fn command(&self) -> Result<String> {
        Ok(self.tool_input::<CommandInput>()?.command)
    }

    pub fn conversation_transcript(&self) -> Option<NamedTranscript> {
        NamedTranscript::new(&self.transcript_path, None).filter(|_| self.agent_id.is_none())
    }

    /// Codex gives it as `transcript_path` in a subagent's calls, and under its own name at the end.
    pub fn subagent_transcript(&self) -> Option<NamedTranscript> {
        let subagent = self.agent_id.as_deref()?;
        let is_end = self.hook_event_name == "SubagentStop";
        let path = if is_end { &self.agent_transcript_path } else { &self.transcript_path };
        NamedTranscript::new(path, Some(subagent))
    }

    fn is_shell(&self) -> bool {
        matches!(self.tool_name.as_str(), "Bash" | "PowerShell")
    }

    /// Another server's tool may use the same names for anything, and then has no subject.
    fn subject(&self) -> ToolSubject {
        self.tool_input().unwrap_or_default()
    }

    fn dialog(&self) -> Dialog {
        match (self.tool_name.as_str(), self.subject().text()) {
            ("AskUserQuestion" | CODEX_QUESTION, text) => Dialog::Question(text.map(str::to_owned)),
            ("ExitPlanMode", _) => Dialog::Plan,
            (_, Some(command)) if self.is_shell() => Dialog::Command(command.to_owned()),
            ("apply_patch", Some(patch)) => {
                let file = patch.lines().find_map(|line| Some(line.split_once(" File: ")?.1));
                Dialog::tool(&self.tool_name, file)
            }
            (tool, subject) => Dialog::tool(tool, subject),
        }
    }

    fn error_text(&self) -> String {
        self.error.and_then(|error| serde_json::from_str(error.get()).ok()).unwrap_or_default()
    }

    /// The payload's event. `edits` gives what the tool does to files, or `None` for any other
    /// tool. `bash` is what the `Bash` tool's commands are really written in.
    pub fn event(
        &self,
        bash: ShellSyntax,
        edits: impl FnOnce() -> Result<Option<Vec<FileEdit>>>,
    ) -> Result<HookEvent> {
        let call = self.tool_use_id.clone();
        let syntax = if self.tool_name == "PowerShell" { ShellSyntax::PowerShell } else { bash };
        let is_shell = self.is_shell();
        Ok(match self.hook_event_name.as_str() {
            "SessionStart" if self.source.as_deref() == Some("compact") => HookEvent::Compacted,
            "SessionStart" => HookEvent::Start,
            "UserPromptSubmit" => HookEvent::prompt(self.prompt.as_deref()),
            "PreToolUse" if is_shell => {
                HookEvent::BeforeShell { call, command: self.command()?, syntax }
            }
            SKILL_COMMAND => HookEvent::BeforeShell {
                call: call.without_end(),
                command: self.command()?,
                syntax,
            },
            "PreToolUse" if self.tool_name == CODEX_QUESTION => {
                HookEvent::DialogOpened(self.dialog())
            }
            "PermissionRequest" => HookEvent::DialogOpened(self.dialog()),
            "PreToolUse" => match edits()? {
                Some(edits) => HookEvent::BeforeEdit { call, edits },
                None => HookEvent::BeforeOtherTool { call },
            },
            "PostToolUse" => HookEvent::AfterTools { calls: vec![call], run: true },
            // A command that fails has still run.
            "PostToolUseFailure" if !self.is_interrupt => {
                HookEvent::AfterTools { calls: vec![call], run: is_shell }
            }
            "PostToolBatch" => HookEvent::AfterTools {
                calls: self.tool_calls.iter().map(|call| call.tool_use_id.clone()).collect(),
                run: false,
            },
            "Stop" => HookEvent::TurnEnd {
                extended: self.stop_hook_active,
                message: self.last_assistant_message.clone(),
            },
            "StopFailure"
                if matches!(self.error_text().as_str(), "rate_limit" | "billing_error") =>
            {
                HookEvent::UsageLimit(self.last_assistant_message.clone())
            }
            // Codex reports a failed turn in no other way.
            "PostModelRequest"
                if self.agent_id.is_none() && dialog::is_usage_limit(&self.error_text()) =>
            {
                HookEvent::UsageLimit(Some(self.error_text()))
            }
            "Interrupt" | "StopFailure" | "PostToolUseFailure" => HookEvent::Interrupted,
            "SubagentStop" => HookEvent::SubagentEnd,
            "SessionEnd" => HookEvent::Exit,
            _ => HookEvent::Other,
        })
    }

    pub fn into_call(
        self,
        identity: Identity,
        event: HookEvent,
        opened_in: Option<PathBuf>,
    ) -> HookCall {
        let caller = Caller { identity, speaker: Speaker::of(self.agent_id.as_deref()) };
        let output = self.tool_response.or(self.error).filter(|_| self.is_shell());
        let command_output = output.and_then(|output| {
            Some(CommandOutput { command: self.command().ok()?, output: output.get().to_owned() })
        });
        let fingerprint = (!self.tool_name.is_empty())
            .then(|| dialog::fingerprint(self.subject().text().unwrap_or(&self.tool_name)));
        HookCall {
            fingerprint,
            command_output,
            model: self.model.as_str().map(str::to_owned),
            caller,
            event,
            carries_context: self.hook_event_name != SKILL_COMMAND,
            event_name: self.hook_event_name,
            cwd: self.cwd,
            opened_in,
        }
    }
}

pub(super) fn sample_write(tool: &str, input: &Value, cwd: &Path) -> Value {
    json!({
        "hook_event_name": "PreToolUse", "session_id": "rehearsal", "cwd": cwd,
        "tool_name": tool, "tool_input": input,
    })
}

/// Codex throws the whole output away, a denial included, if it has a key that Codex does not know.
#[derive(Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Output<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "hookSpecificOutput")]
    for_event: Option<EventOutput<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system_message: Option<&'a str>,
}

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct EventOutput<'a> {
    hook_event_name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    permission_decision: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    permission_decision_reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    additional_context: Option<&'a str>,
}

/// Writes `answer`, with `context` as the text for the model.
pub(super) fn write_answer(event: &str, answer: &Answer, context: Option<&str>) -> Option<String> {
    let (permission, extension) = match &answer.verdict {
        // The listener's wiring turns any output into a wake-up.
        Verdict::Wake => return Some(NUDGE.to_owned()),
        Verdict::Neutral => (None, None),
        Verdict::Deny(reason) => (Some(("deny", reason.as_str())), None),
        Verdict::Ask(question) => (Some(("ask", question.as_str())), None),
        Verdict::Extend(text) => (None, Some(("block", text.as_str()))),
    };
    let (permission_decision, permission_decision_reason) = permission.unzip();
    let (decision, reason) = extension.unzip();
    let for_event = (permission.is_some() || context.is_some()).then_some(EventOutput {
        hook_event_name: event,
        permission_decision,
        permission_decision_reason,
        additional_context: context,
    });
    let output = Output { for_event, decision, reason, system_message: answer.warning.as_deref() };
    (output != Output::default()).then(|| serde_json::to_string(&output).ok()).flatten()
}
