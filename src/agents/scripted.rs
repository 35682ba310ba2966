//! Stand-ins for a Claude Code and a Codex session, for `huddle demo`. They send the real hook
//! and the real Plug what the real agents send.

use std::io::{BufRead as _, BufReader, Write as _};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use super::{Agent, claude, codex};
use crate::error::{Error, Result};

/// The demo may itself be run from an agent's shell.
const INHERITED_IDENTITY: &[&str] = &[
    "AMP_CURRENT_THREAD_ID",
    "ANTIGRAVITY_CONVERSATION_ID",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "CODEX_SESSION_ID",
    "CODEX_THREAD_ID",
    "COPILOT_AGENT_SESSION_ID",
    "COPILOT_PROJECT_DIR",
    "CURSOR_AGENT",
    "GEMINI_CLI",
    "OPENCODE_PID",
];

/// A repository to play in, and the `huddle` to run there.
pub struct Stage {
    pub binary: PathBuf,
    pub repo: PathBuf,
    /// Stands in for the user's folders, so that their settings do not change the story.
    pub home: PathBuf,
}

pub struct StandIn<'a> {
    stage: &'a Stage,
    agent: &'static dyn Agent,
    plug: Child,
    replies: BufReader<ChildStdout>,
    calls: u32,
}

/// What came of a step.
#[derive(Default)]
pub struct Heard {
    pub was_stopped: bool,
    /// What the model was told.
    pub text: Option<String>,
}

impl Stage {
    /// `huddle`, as the person would run it.
    pub fn huddle(&self) -> Command {
        self.confine(Command::new(&self.binary))
    }

    /// Has a command act on the stage alone, as nobody's session.
    pub fn confine(&self, mut command: Command) -> Command {
        for variable in INHERITED_IDENTITY.iter().copied().chain(crate::settings::variables()) {
            command.env_remove(variable);
        }
        command.current_dir(&self.repo).env("HUDDLE_HOME", &self.home);
        command
    }

    /// Two sessions of different agents. The second is denied on a clash, where the first would
    /// ask.
    pub fn cast(&self) -> Result<[StandIn<'_>; 2]> {
        Ok([StandIn::open(self, &claude::Claude)?, StandIn::open(self, &codex::Codex)?])
    }
}

impl<'a> StandIn<'a> {
    fn open(stage: &'a Stage, agent: &'static dyn Agent) -> Result<Self> {
        let mut plug =
            stage.huddle().arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let replies = BufReader::new(plug.stdout.take().ok_or_else(plug_is_gone)?);
        let stand_in = Self { stage, agent, plug, replies, calls: 0 };
        stand_in.hook("SessionStart", json!({"source": "startup"}))?;
        Ok(stand_in)
    }

    /// The name that a new room gives it.
    pub fn name(&self) -> String {
        format!("{}-1", self.agent.id())
    }

    pub fn prompt(&self, text: &str) -> Result<Heard> {
        self.hook("UserPromptSubmit", json!({"prompt": text}))
    }

    /// Writes a file with the agent's edit tool, unless the hook stops it.
    pub fn write(&mut self, path: &str, content: &str) -> Result<Heard> {
        let file = self.stage.repo.join(path);
        let hunks = format!("*** Begin Patch\n*** Update File: {path}\n*** End Patch\n");
        let (tool, input) = if self.agent.id() == claude::Claude.id() {
            ("Write", json!({"file_path": file, "content": content}))
        } else {
            ("apply_patch", json!({"command": hunks}))
        };
        self.calls += 1;
        let call =
            json!({"tool_name": tool, "tool_input": input, "tool_use_id": self.calls.to_string()});
        let before = self.hook("PreToolUse", call.clone())?;
        if before.was_stopped {
            return Ok(before);
        }
        fs_err::write(&file, content)?;
        self.hook("PostToolUse", call)
    }

    /// Announces a shell command that the story expects to be stopped, so it is never run.
    pub fn try_shell(&self, command: &str) -> Result<Heard> {
        self.hook("PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": command}}))
    }

    pub fn call(&mut self, tool: &str, arguments: &Value) -> Result<Heard> {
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
        Ok(Heard { was_stopped: result["isError"] == true, text: Some(text.to_owned()) })
    }

    fn hook(&self, event: &str, mut payload: Value) -> Result<Heard> {
        payload["hook_event_name"] = event.into();
        payload["session_id"] = self.name().into();
        payload["cwd"] = json!(self.stage.repo);
        let mut command = self.stage.huddle();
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
        Ok(Heard {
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
