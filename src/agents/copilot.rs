//! GitHub Copilot CLI. A session is its id, which its Plug has in a variable.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::headless::Headless;
use super::{
    Agent, Answer, CallId, Caller, Check, Config, Content, HookCall, HookEvent, Hooks, Identity,
    Inspection, Install, Launch, Profile, RequestMeta, Site, Speaker, Touch, Verdict, Wiring,
    claude, health, hook_call, patch, variable,
};
use crate::error::Result;
use crate::process::{self, Process};

const HOOKS: &str = include_str!("../../hooks/copilot.json");
const SERVERS_FILE: &str = ".github/mcp.json";
const SESSION_VARIABLE: &str = "COPILOT_AGENT_SESSION_ID";

pub struct Copilot;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Payload {
    session_id: String,
    cwd: PathBuf,
    /// Present when a subagent is acting, whose `session_id` is then its own.
    agent_id: Option<String>,
    prompt: Option<String>,
    #[serde(default, rename = "stop_hook_active")]
    is_extended: bool,
    #[serde(default)]
    tool_name: String,
    #[serde(default)]
    tool_args: Value,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Trust {
    #[serde(default, alias = "trusted_folders")]
    trusted_folders: Vec<PathBuf>,
}

/// Whether the person keeps Copilot's servers in its own file, which a `.mcp.json` would hide.
pub(super) fn uses_own_servers_file(site: &Site<'_>) -> bool {
    site.has_own(SERVERS_FILE) && !site.has_own(claude::SERVERS_FILE)
}

pub(super) fn trusts(folder: &Path) -> bool {
    let config = health::own_folder("COPILOT_HOME", ".copilot").join("config.json");
    let Trust { trusted_folders } = health::read_json(&config);
    trusted_folders.iter().any(|trusted| folder.starts_with(trusted))
}

impl Agent for Copilot {
    fn profile(&self) -> &'static Profile {
        &Profile {
            id: "copilot",
            title: "GitHub Copilot CLI",
            programs: &["copilot"],
            mcp_client: Some("copilot-cli"),
            is_verified: true,
            install: Install::Everywhere("npm install -g @github/copilot"),
            sign_in: Some("copilot login"),
        }
    }

    fn wiring(&self, site: &Site<'_>) -> Wiring {
        let configs = vec![
            Config::everywhere(
                ".github/hooks/huddle.json",
                Content::Json(site.hooks(HOOKS)),
                "Copilot's edits are not guarded",
            ),
            Config::everywhere(
                if uses_own_servers_file(site) { SERVERS_FILE } else { claude::SERVERS_FILE },
                Content::Json(claude::servers(site)),
                "Copilot has no Huddle tools, except under `huddle attach`",
            ),
        ];
        let step = "Restart any open `copilot`, trust this folder, and approve Huddle's tools \
                    when it asks, or start it with `--allow-tool=huddle`";
        Wiring { configs, next_steps: vec![step.into()], ..Wiring::default() }
    }

    fn hooks(&self) -> Option<&dyn Hooks> {
        Some(self)
    }

    fn headless(&self) -> Option<&dyn Headless> {
        Some(self)
    }

    fn plug_caller(&self, _: &RequestMeta) -> Option<Caller> {
        let identity = Identity::of_id(self, &variable(SESSION_VARIABLE)?, Process::launcher());
        Some(Caller { identity, speaker: Speaker::MakerOf(CallId::unnamed()) })
    }

    fn shell_caller(&self) -> Option<Caller> {
        let session = variable(SESSION_VARIABLE)?;
        Some(Identity::of_id(self, &session, process::ancestor_running(self.id())).into())
    }

    fn launch_arguments(&self, launch: &Launch<'_>) -> Vec<String> {
        let lacks_plug = launch.missing.iter().any(|config| config.path.ends_with("mcp.json"));
        let plug = format!("--additional-mcp-config={}", claude::servers(launch.site));
        ["--allow-tool=huddle".to_owned()].into_iter().chain(lacks_plug.then_some(plug)).collect()
    }

    fn inspect(&self, project: &Inspection<'_>) -> Vec<Check> {
        let mut checks =
            vec![Check::trust(trusts(project.main) || trusts(project.here), self.id())];
        let servers = [claude::SERVERS_FILE, SERVERS_FILE]
            .into_iter()
            .find_map(|name| Some((name, std::fs::read(project.here.join(name)).ok()?)));
        if let Some((name, bytes)) = servers
            && let Err(fault) = serde_json::from_str::<Value>(&crate::text::decode(&bytes))
        {
            let detail = format!("Copilot skips `{name}`, which is not plain JSON: {fault}");
            checks.push(Check::fail("config", detail, "take its comments and trailing commas out"));
        }
        checks
    }
}

impl Hooks for Copilot {
    fn read(&self, payload: &str, event: Option<&str>) -> Result<HookCall> {
        let payload: Payload = serde_json::from_str(payload)?;
        let name = event.unwrap_or_default();
        let call = || CallId::of(&payload.tool_name, &payload.tool_args);
        let event = match name {
            "sessionStart" => HookEvent::Start,
            "userPromptSubmitted" => HookEvent::prompt(payload.prompt.as_deref()),
            "preToolUse" => before_tool(&payload, call()),
            "postToolUse" => HookEvent::AfterTools { calls: vec![call()], run: true },
            "postToolUseFailure" => {
                HookEvent::AfterTools { calls: vec![call()], run: payload.tool_name == "bash" }
            }
            "agentStop" => HookEvent::TurnEnd { extended: payload.is_extended },
            "sessionEnd" if payload.agent_id.is_none() => HookEvent::Exit,
            _ => HookEvent::Other,
        };
        let identity = match (&payload.agent_id, Process::launcher()) {
            (Some(_), Some(host)) => Identity::latest(self, host),
            (_, host) => Identity::of_id(self, &payload.session_id, host),
        };
        Ok(HookCall {
            model: None,
            caller: Caller { identity, speaker: Speaker::of(payload.agent_id.as_deref()) },
            event,
            event_name: name.to_owned(),
            cwd: payload.cwd,
            home: variable("COPILOT_PROJECT_DIR").map(PathBuf::from),
            carries_context: true,
        })
    }

    fn write(&self, _: &HookCall, answer: &Answer) -> Option<String> {
        let decide = |decision, why| json!({"permissionDecision": decision, "permissionDecisionReason": why});
        let output = match &answer.verdict {
            Verdict::Deny(reason) => decide("deny", reason),
            Verdict::Ask(question) => decide("ask", question),
            Verdict::Extend(text) => json!({"decision": "block", "reason": text}),
            _ => json!({"additionalContext": answer.context.as_ref()?}),
        };
        Some(output.to_string())
    }

    fn can_ask(&self) -> bool {
        true
    }

    fn how_to_guard(&self) -> &'static str {
        "run `huddle connect copilot`, then restart it and trust the folder"
    }

    fn rehearsal(&self, file: &Path, cwd: &Path) -> (Option<&'static str>, Value) {
        let payload = json!({
            "sessionId": "rehearsal", "cwd": cwd, "toolName": "create", "toolArgs": {"path": file},
        });
        (Some("preToolUse"), payload)
    }
}

fn before_tool(payload: &Payload, call: CallId) -> HookEvent {
    let arguments = &payload.tool_args;
    let field = |name| arguments[name].as_str();
    match (payload.tool_name.as_str(), field("path"), field("command")) {
        ("create" | "edit", Some(path), _) => {
            HookEvent::BeforeEdit { call, touches: vec![Touch::Write(path.into())] }
        }
        ("apply_patch", ..) => {
            let text = arguments.as_str().or(field("input")).unwrap_or_default();
            HookEvent::BeforeEdit { call, touches: patch::touches(text) }
        }
        ("bash", _, Some(command)) => HookEvent::BeforeShell { call, command: command.into() },
        (tool, ..) => hook_call::before_other(tool),
    }
}
