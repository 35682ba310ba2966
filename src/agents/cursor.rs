//! Cursor's editor and CLI, from their documentation. A session is its conversation. The Plug is
//! not told which, so it goes by the hook that comes just before each call.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::health::Ask;
use super::{
    Agent, Answer, CallId, Caller, Check, Config, Content, HookCall, HookEvent, Hooks, Identity,
    Inspection, Install, Profile, RequestMeta, Site, Touch, Verdict, Wiring, hook_call, variable,
    wiring,
};
use crate::error::{Error, Result};
use crate::process::{self, Process};

const HOOKS: &str = include_str!("../../hooks/cursor.json");
const PROGRAM: &str = "cursor-agent";

pub struct Cursor;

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
    tool_use_id: Option<CallId>,
}

impl Agent for Cursor {
    fn profile(&self) -> &'static Profile {
        &Profile {
            id: "cursor",
            title: "Cursor",
            programs: &[PROGRAM, "cursor"],
            mcp_client: Some("cursor"),
            is_verified: false,
            install: Install::BySystem {
                unix: "curl https://cursor.com/install -fsS | bash",
                windows: "powershell -c \"irm 'https://cursor.com/install?win32=true' | iex\"",
            },
            sign_in: Some("cursor-agent login"),
        }
    }

    fn wiring(&self, site: &Site<'_>) -> Wiring {
        // The editor may start a server outside the project.
        let args = ["mcp", "--project", "${workspaceFolder}"];
        let servers = json!({"mcpServers": {"huddle": {"command": site.program, "args": args}}});
        let approval = json!({"permissions": {"allow": ["Mcp(huddle:*)"], "deny": []}});
        let configs = [
            (".cursor/hooks.json", Content::Json(site.hooks(HOOKS)), "Cursor is not guarded"),
            (".cursor/mcp.json", Content::Json(servers), "Cursor has no Huddle tools"),
            (".cursor/cli.json", Content::Json(approval), "Cursor asks before each Huddle tool"),
            (
                ".cursor/rules/huddle.mdc",
                wiring::rule("alwaysApply: true"),
                "Cursor may not be told of Huddle's tools",
            ),
        ];
        let step = "Restart Cursor at the repository's root, and switch on the `huddle` MCP \
                    server: in its settings, or with `cursor-agent mcp enable huddle`";
        Wiring {
            configs: configs
                .map(|(path, it, without)| Config::everywhere(path, it, without))
                .into(),
            next_steps: vec![step.into()],
            ..Wiring::default()
        }
    }

    fn hooks(&self) -> Option<&dyn Hooks> {
        Some(self)
    }

    fn plug_caller(&self, _: &RequestMeta) -> Option<Caller> {
        Some(Identity::latest(self, Process::launcher()?).into())
    }

    fn shell_caller(&self) -> Option<Caller> {
        variable("CURSOR_AGENT")?;
        let host = process::ancestor_running(PROGRAM).or_else(Process::launcher)?;
        Some(Identity::latest(self, host).into())
    }

    fn is_signed_in(&self, ask: &Ask<'_>) -> Option<bool> {
        let status = ask(&["status", "--format", "json"])?;
        serde_json::from_str::<Value>(&status.output).ok()?["isAuthenticated"].as_bool()
    }

    fn inspect(&self, _: &Inspection<'_>) -> Vec<Check> {
        vec![Check::unknown("trusted", "`cursor-agent mcp list` shows whether the Plug is loaded")]
    }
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
            "preToolUse" => before_tool(&payload, call()),
            "postToolUse" => HookEvent::AfterTools { calls: vec![call()], run: true },
            "postToolUseFailure" => HookEvent::AfterTools { calls: vec![call()], run: is_shell },
            "stop" if payload.status.as_deref().is_none_or(|status| status == "completed") => {
                HookEvent::TurnEnd { extended: payload.loop_count > 0 }
            }
            "stop" => HookEvent::Interrupted,
            "sessionEnd" => HookEvent::Exit,
            _ => HookEvent::Other,
        };
        let root = payload.workspace_roots.first().cloned();
        let root = root.map_or_else(std::env::current_dir, Ok)?;
        let workdir = payload.tool_input["cwd"].as_str().filter(|_| is_shell);
        Ok(HookCall {
            model: None,
            caller: Identity::of_id(self, id, Process::launcher()).into(),
            event,
            event_name: name.to_owned(),
            cwd: root.join(workdir.unwrap_or_default()),
            home: Some(root),
            carries_context: matches!(name, "sessionStart" | "postToolUse"),
        })
    }

    /// An answer of the wrong shape blocks the tool, so each has only its own keys.
    fn write(&self, _: &HookCall, answer: &Answer) -> Option<String> {
        let output = match &answer.verdict {
            // The CLI gives the model the first message, and the editor the second.
            Verdict::Deny(reason) => {
                json!({"permission": "deny", "user_message": reason, "agent_message": reason})
            }
            Verdict::Extend(text) => json!({"followup_message": text}),
            _ => json!({"additional_context": answer.context.as_ref()?}),
        };
        Some(output.to_string())
    }

    fn how_to_guard(&self) -> &'static str {
        "run `huddle connect cursor`, then restart it at the repository's root"
    }

    fn rehearsal(&self, file: &Path, cwd: &Path) -> (Option<&'static str>, Value) {
        let payload = json!({
            "hook_event_name": "preToolUse", "conversation_id": "rehearsal",
            "workspace_roots": [cwd], "tool_name": "Write", "tool_input": {"file_path": file},
        });
        (None, payload)
    }
}

fn before_tool(payload: &Payload, call: CallId) -> HookEvent {
    let input = &payload.tool_input;
    let path = ["file_path", "path", "target_file"].iter().find_map(|key| input[key].as_str());
    let edit = |touch| HookEvent::BeforeEdit { call: call.clone(), touches: vec![touch] };
    match (payload.tool_name.as_str(), path, input["command"].as_str()) {
        ("Write", Some(path), _) => edit(Touch::Write(path.into())),
        ("Delete", Some(path), _) => edit(Touch::Unlink(path.into())),
        ("Shell", _, Some(command)) => HookEvent::BeforeShell { call, command: command.into() },
        (tool, ..) => hook_call::before_other(tool),
    }
}
