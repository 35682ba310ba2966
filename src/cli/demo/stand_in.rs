//! Stand-ins for a Claude Code and a Codex session, for `huddle demo`. They send the real hook
//! and the real Plug what the real agents send.

use std::io::{BufRead as _, BufReader, Write as _};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::agents::isolated::IsolatedRepo;
use crate::agents::{self, Agent};
use crate::error::{Error, Result};

pub struct StandIn<'a> {
    project: &'a IsolatedRepo,
    agent: &'static dyn Agent,
    plug: Child,
    replies: BufReader<ChildStdout>,
    calls: u32,
}

/// What came of a step.
#[derive(Default)]
pub struct StepResult {
    pub was_stopped: bool,
    /// What the model was told.
    pub text: Option<String>,
}

impl<'a> StandIn<'a> {
    fn open(project: &'a IsolatedRepo, agent: &'static dyn Agent) -> Result<Self> {
        let mut plug =
            project.huddle().arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let replies = BufReader::new(plug.stdout.take().ok_or_else(plug_is_gone)?);
        let stand_in = Self { project, agent, plug, replies, calls: 0 };
        stand_in.hook("SessionStart", json!({"source": "startup"}))?;
        Ok(stand_in)
    }

    /// The name that a new room gives it.
    pub fn name(&self) -> String {
        format!("{}-1", self.agent.id())
    }

    pub fn prompt(&self, text: &str) -> Result<StepResult> {
        self.hook("UserPromptSubmit", json!({"prompt": text}))
    }

    /// Puts `lines` in the place of one line with the agent's edit tool, unless the hook stops it.
    pub fn replace(&mut self, path: &str, old: &str, lines: &[&str]) -> Result<StepResult> {
        let (file, new) = (self.project.repo.join(path), &lines.join("\n"));
        let (tool, input) = if self.agent.id() == "claude" {
            ("Edit", json!({"file_path": file, "old_string": old, "new_string": new}))
        } else {
            let hunk = format!("@@\n-{old}\n+{}", lines.join("\n+"));
            let text = format!("*** Begin Patch\n*** Update File: {path}\n{hunk}\n*** End Patch\n");
            ("apply_patch", json!({"command": text}))
        };
        self.calls += 1;
        let call =
            json!({"tool_name": tool, "tool_input": input, "tool_use_id": self.calls.to_string()});
        let before = self.hook("PreToolUse", call.clone())?;
        if before.was_stopped {
            return Ok(before);
        }
        fs_err::write(&file, fs_err::read_to_string(&file)?.replacen(old, new, 1))?;
        let after = self.hook("PostToolUse", call)?;
        Ok(StepResult { text: before.text.or(after.text), ..after })
    }

    /// Announces a shell command that the story expects to be stopped, so it is never run.
    pub fn try_shell(&self, command: &str) -> Result<StepResult> {
        self.hook("PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": command}}))
    }

    pub fn call(&mut self, tool: &str, arguments: &Value) -> Result<StepResult> {
        self.calls += 1;
        let client = json!({"name": self.agent.profile().mcp_client, "version": "demo"});
        let meta = json!({
            "sessionId": self.name(),
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": client,
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let params = json!({"name": tool, "arguments": arguments, "_meta": meta});
        let request =
            json!({"jsonrpc": "2.0", "id": self.calls, "method": "tools/call", "params": params});
        writeln!(self.plug.stdin.as_ref().ok_or_else(plug_is_gone)?, "{request}")?;
        let mut reply = String::new();
        self.replies.read_line(&mut reply)?;
        let result = &serde_json::from_str::<Value>(&reply)?["result"];
        let text = result["content"][0]["text"].as_str().ok_or_else(plug_is_gone)?;
        Ok(StepResult { was_stopped: result["isError"] == true, text: Some(text.to_owned()) })
    }

    fn hook(&self, event: &str, mut payload: Value) -> Result<StepResult> {
        payload["hook_event_name"] = event.into();
        payload["session_id"] = self.name().into();
        payload["cwd"] = json!(self.project.repo);
        let mut command = self.project.huddle();
        let mut hook = command
            .args(["hook", self.agent.id()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        hook.stdin.as_ref().map(|mut stdin| write!(stdin, "{payload}")).transpose()?;
        drop(hook.stdin.take());
        let answer: Value =
            serde_json::from_slice(&hook.wait_with_output()?.stdout).unwrap_or_default();
        let output = &answer["hookSpecificOutput"];
        let text =
            output["permissionDecisionReason"].as_str().or(output["additionalContext"].as_str());
        Ok(StepResult {
            was_stopped: output["permissionDecision"].is_string(),
            text: text.map(str::to_owned),
        })
    }
}

impl Drop for StandIn<'_> {
    fn drop(&mut self) {
        // Waiting closes its input, which is what ends it.
        drop(self.plug.wait());
    }
}

fn plug_is_gone() -> Error {
    Error::new("the Plug did not answer")
}

impl IsolatedRepo {
    /// A Claude Code and a Codex session, in that order: on a clash Codex is denied, where Claude
    /// Code would ask the person.
    pub fn stand_ins(&self) -> Result<[StandIn<'_>; 2]> {
        Ok([
            StandIn::open(self, agents::require("claude")?)?,
            StandIn::open(self, agents::require("codex")?)?,
        ])
    }
}
