//! Gemini CLI. A session is its process, which outlasts `/clear`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::headless::Headless;
use super::{
    Agent, Answer, CallId, Caller, Check, Config, Content, HookCall, HookEvent, Hooks, Identity,
    Inspection, Install, Profile, RequestMeta, Site, Touch, Verdict, Wiring, health, hook_call,
    variable,
};
use crate::error::{Error, Result};
use crate::files;
use crate::process::{self, Process};

const HOOKS: &str = include_str!("../../hooks/gemini.json");
/// Gemini drops a hook's context along with the end of a result that it cuts short.
const LARGEST_RESULT: usize = 30_000;

pub struct Gemini;

#[derive(Deserialize)]
struct Payload {
    session_id: String,
    cwd: PathBuf,
    hook_event_name: String,
    reason: Option<String>,
    prompt: Option<String>,
    #[serde(default)]
    stop_hook_active: bool,
    #[serde(default)]
    tool_name: String,
    #[serde(default)]
    tool_input: Value,
    #[serde(default)]
    tool_response: Value,
}

impl Agent for Gemini {
    fn profile(&self) -> &'static Profile {
        &Profile {
            id: "gemini",
            title: "Gemini CLI",
            programs: &["gemini"],
            mcp_client: Some("gemini-cli"),
            is_verified: true,
            install: Install::Everywhere("npm install -g @google/gemini-cli"),
            sign_in: None,
        }
    }

    fn wiring(&self, site: &Site<'_>) -> Wiring {
        let mut settings = site.hooks(HOOKS);
        settings["mcpServers"]["huddle"] = site.server();
        settings["mcpServers"]["huddle"]["trust"] = true.into();
        let config = Config::everywhere(
            ".gemini/settings.json",
            Content::Json(settings),
            "Gemini CLI is not guarded, and has no Huddle tools",
        );
        let step = "Restart any open `gemini` and trust this folder. Start it at the repository's \
                    root: from a folder below, it loads none of this";
        Wiring { configs: vec![config], next_steps: vec![step.into()], ..Wiring::default() }
    }

    fn hooks(&self) -> Option<&dyn Hooks> {
        Some(self)
    }

    fn headless(&self) -> Option<&dyn Headless> {
        Some(self)
    }

    fn plug_caller(&self, _: &RequestMeta) -> Option<Caller> {
        Some(Identity::of_process(self, Process::launcher()?.pid, None).into())
    }

    fn shell_caller(&self) -> Option<Caller> {
        variable("GEMINI_CLI")?;
        let host = process::ancestor_running(self.id()).or_else(Process::launcher)?;
        Some(Identity::of_process(self, host.pid, None).into())
    }

    fn inspect(&self, project: &Inspection<'_>) -> Vec<Check> {
        let folder = health::own_folder("GEMINI_CLI_HOME", "").join(".gemini");
        let rules: BTreeMap<PathBuf, String> =
            health::read_json(&folder.join("trustedFolders.json"));
        let covering = rules.iter().filter_map(|(path, rule)| {
            let folder = if rule == "TRUST_PARENT" { path.parent()? } else { path };
            project.here.starts_with(folder).then_some((path.as_os_str().len(), rule))
        });
        let settings: Value = health::read_json(&folder.join("settings.json"));
        let is_trusted = covering.max().is_some_and(|(_, rule)| rule != "DO_NOT_TRUST")
            || settings["security"]["folderTrust"]["enabled"] == false
            || variable("GEMINI_CLI_TRUST_WORKSPACE").is_some_and(|value| value == "true");
        vec![Check::trust(is_trusted, self.id())]
    }
}

/// Gemini can ask, but a headless run then hangs, and a hook cannot tell which kind it is in.
impl Hooks for Gemini {
    fn read(&self, payload: &str, _: Option<&str>) -> Result<HookCall> {
        let payload: Payload = serde_json::from_str(payload)?;
        let call = || CallId::of(&payload.tool_name, &payload.tool_input);
        let has_failed = !payload.tool_response["error"].is_null();
        let is_shell = payload.tool_name == "run_shell_command";
        let event = match payload.hook_event_name.as_str() {
            "SessionStart" => HookEvent::Start,
            // Hooks' context comes back at the start of the prompt.
            "BeforeAgent" => HookEvent::prompt(
                payload.prompt.as_deref().and_then(|all| all.rsplit("</hook_context>").next()),
            ),
            "BeforeTool" => before_tool(&payload, call()),
            "AfterTool" => {
                HookEvent::AfterTools { calls: vec![call()], run: is_shell || !has_failed }
            }
            "AfterAgent" => HookEvent::TurnEnd { extended: payload.stop_hook_active },
            "SessionEnd" if payload.reason.as_deref() != Some("clear") => HookEvent::Exit,
            _ => HookEvent::Other,
        };
        let host =
            Process::launcher().ok_or_else(|| Error::new("cannot tell which Gemini called"))?;
        let is_cut = payload.tool_response["llmContent"].to_string().len() > LARGEST_RESULT;
        let workdir = payload.tool_input["dir_path"].as_str().filter(|_| is_shell);
        Ok(HookCall {
            model: None,
            caller: Identity::of_process(self, host.pid, Some(payload.session_id)).into(),
            event,
            carries_context: payload.hook_event_name != "BeforeTool" && !has_failed && !is_cut,
            event_name: payload.hook_event_name,
            cwd: payload.cwd.join(workdir.unwrap_or_default()),
            home: Some(payload.cwd),
        })
    }

    fn write(&self, call: &HookCall, answer: &Answer) -> Option<String> {
        let mut output = match &answer.verdict {
            Verdict::Deny(reason) => json!({"decision": "deny", "reason": reason}),
            Verdict::Extend(text) => json!({"decision": "block", "reason": text}),
            _ => Value::Null,
        };
        if let Some(context) = &answer.context {
            output["hookSpecificOutput"] =
                json!({"hookEventName": call.event_name, "additionalContext": context});
        }
        if let Some(warning) = &answer.warning {
            output["systemMessage"] = warning.as_str().into();
        }
        (!output.is_null()).then(|| output.to_string())
    }

    fn how_to_guard(&self) -> &'static str {
        "run `huddle connect gemini`, then restart it at the repository's root and trust the folder"
    }

    fn rehearsal(&self, file: &Path, cwd: &Path) -> (Option<&'static str>, Value) {
        let payload = json!({
            "hook_event_name": "BeforeTool", "session_id": "rehearsal", "cwd": cwd,
            "tool_name": "write_file", "tool_input": {"file_path": file},
        });
        (None, payload)
    }
}

fn before_tool(payload: &Payload, call: CallId) -> HookEvent {
    let field = |name| payload.tool_input[name].as_str();
    let edit =
        |path| HookEvent::BeforeEdit { call: call.clone(), touches: vec![Touch::Write(path)] };
    match (payload.tool_name.as_str(), field("file_path"), field("command")) {
        // With nothing to replace, it makes a new file.
        ("replace", Some(path), _) if field("old_string") != Some("") => {
            edit(search(Path::new(path), &payload.cwd))
        }
        ("write_file" | "replace", Some(path), _) => edit(path.into()),
        ("run_shell_command", _, Some(command)) => {
            HookEvent::BeforeShell { call, command: command.into() }
        }
        (tool, ..) => hook_call::before_other(tool),
    }
}

/// Given a relative path that is not there, `replace` edits the one file whose path ends that way.
fn search(path: &Path, cwd: &Path) -> PathBuf {
    if path.is_absolute() || cwd.join(path).exists() {
        return path.to_owned();
    }
    files::walk(cwd).find(|file| file.ends_with(path)).unwrap_or_else(|| path.to_owned())
}
