//! Claude Code. A session is its process, which outlasts `/clear` and `/resume`.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use super::dialect::{self, Payload};
use super::{
    Agent, AgentName, Answer, CallId, Caller, Config, Content, HookCall, HookEvent, Identity,
    LISTEN, Launch, Place, RequestMeta, Scope, SessionKey, Site, Speaker, Touch, WakeChannel,
    Wiring, variable,
};
use crate::error::{Error, Result};
use crate::process::Process;

const HOOKS: &str = include_str!("../../hooks/claude.json");
const SERVERS_FILE: &str = ".mcp.json";
const WITHOUT_TOOLS: &str = "Claude Code has no Huddle tools";

pub struct Claude;

#[derive(Deserialize)]
struct EditInput {
    #[serde(alias = "notebook_path")]
    file_path: PathBuf,
}

impl Agent for Claude {
    fn id(&self) -> &'static str {
        "claude"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn read_hook(&self, payload: &str, event: Option<&str>) -> Result<HookCall> {
        let payload = Payload::read(payload, event)?;
        let event = match payload.event(|| touches(&payload))? {
            // A headless run would wait for its listener for ever, and never exit.
            _ if event == Some(LISTEN) && is_headless() => HookEvent::Other,
            _ if event == Some(LISTEN) => HookEvent::Listen,
            HookEvent::Exit if matches!(payload.reason.as_deref(), Some("clear" | "resume")) => {
                HookEvent::Other
            }
            HookEvent::Prompt(Some(text)) if text.starts_with("<task-notification>") => {
                HookEvent::Prompt(None)
            }
            event => event,
        };
        let pid = pid_variable()
            .or_else(|| Some(Process::launcher()?.pid))
            .ok_or_else(|| Error::new("cannot tell which Claude Code process called the hook"))?;
        let identity = self.identity(pid, Some(payload.session_id.clone()));
        Ok(payload.into_call(identity, event, variable("CLAUDE_PROJECT_DIR").map(PathBuf::from)))
    }

    fn write_answer(&self, call: &HookCall, answer: &Answer) -> Option<String> {
        dialect::write_answer(call, answer, answer.context.as_deref())
    }

    fn can_ask(&self) -> bool {
        true
    }

    fn mcp_client_name(&self) -> &'static str {
        "claude-code"
    }

    /// The Plug's variables are no guide: its session id is frozen at its start, and any
    /// `CLAUDE_PID` was inherited from an outer Claude.
    fn plug_caller(&self, meta: &RequestMeta) -> Option<Caller> {
        let call = meta.get("claudecode/toolUseId").and_then(Value::as_str);
        Some(Caller {
            identity: self.identity(Process::parent()?.pid, None),
            speaker: call
                .map_or(Speaker::Session, |call| Speaker::MakerOf(CallId(call.to_owned()))),
        })
    }

    fn shell_caller(&self) -> Option<Caller> {
        let identity = self.identity(pid_variable()?, variable("CLAUDE_CODE_SESSION_ID"));
        Some(Caller { identity, speaker: Speaker::Session })
    }

    fn wake_channel(&self, _: &SessionKey) -> Option<WakeChannel> {
        Some(WakeChannel::Listener)
    }

    fn wiring(&self, site: &Site<'_>) -> Wiring {
        let servers = json!({"mcpServers": {"huddle": {
            "command": site.program, "args": ["mcp"], "alwaysLoad": true,
        }}});
        let mut settings = site.hooks(HOOKS);
        let mut wiring = Wiring::default();
        if site.scope == Scope::Shared || (site.can_edit)(SERVERS_FILE) {
            settings["permissions"] = json!({"allow": ["mcp__huddle"]});
            settings["enabledMcpjsonServers"] = json!(["huddle"]);
            wiring.configs.push(config(Place::EveryCheckout, SERVERS_FILE, servers, WITHOUT_TOOLS));
        } else {
            wire_as_plugin(site, servers, &mut settings, &mut wiring);
        }
        let (place, path) = match site.scope {
            Scope::Local => (Place::MainCheckout, ".claude/settings.local.json"),
            Scope::Shared => (Place::EveryCheckout, ".claude/settings.json"),
        };
        wiring.configs.push(config(place, path, settings, "Claude Code's edits are not guarded"));
        wiring
            .next_steps
            .push("Restart any open `claude`, and say yes if it asks to trust this folder".into());
        wiring
    }

    fn launch_arguments(&self, launch: &Launch<'_>) -> Vec<String> {
        let flag = |config: &Config| match &config.content {
            // With `=`, or these would take a prompt that follows for another value.
            Content::Json(json) if json.get("hooks").is_some() => {
                Some(format!("--settings={json}"))
            }
            Content::Json(json) if config.path == SERVERS_FILE => {
                Some(format!("--mcp-config={json}"))
            }
            _ => None,
        };
        launch.missing.iter().filter_map(flag).collect()
    }

    fn how_to_guard(&self) -> &'static str {
        "run `huddle connect claude`, then restart it without `--bare` or `--safe-mode`"
    }
}

impl Claude {
    fn identity(&self, pid: u32, conversation: Option<String>) -> Identity {
        Identity {
            agent: AgentName::new(self.id()),
            key: SessionKey::Pid(pid),
            host: Process::find(pid),
            conversation,
        }
    }
}

fn pid_variable() -> Option<u32> {
    variable("CLAUDE_PID")?.parse().ok()
}

fn is_headless() -> bool {
    variable("CLAUDE_CODE_SESSION_ATTENDED").is_some_and(|attended| attended == "0")
}

fn touches(payload: &Payload<'_>) -> Result<Option<Vec<Touch>>> {
    if !matches!(payload.tool_name.as_str(), "Write" | "Edit" | "MultiEdit" | "NotebookEdit") {
        return Ok(None);
    }
    Ok(Some(vec![Touch::Write(payload.tool_input::<EditInput>()?.file_path)]))
}

/// Adds the Plug without touching `.mcp.json`, as a plugin that lives in the room.
fn wire_as_plugin(site: &Site<'_>, servers: Value, settings: &mut Value, wiring: &mut Wiring) {
    // Repositories that used one marketplace name would run each other's server.
    let marketplace = site.unique_name();
    let folder = site.room_files.join("claude");
    settings["permissions"] = json!({"allow": ["mcp__plugin_huddle_huddle"]});
    let source = json!({"source": "directory", "path": folder.to_string_lossy()});
    settings["extraKnownMarketplaces"] = json!({&marketplace: {"source": source}});
    settings["enabledPlugins"] = json!({format!("huddle@{marketplace}"): true});
    let listing = json!({
        "name": marketplace,
        "owner": {"name": "Huddle"},
        "plugins": [{"name": "huddle", "source": "./huddle"}],
    });
    let files = [
        ("claude/.claude-plugin/marketplace.json", listing),
        ("claude/huddle/.claude-plugin/plugin.json", json!({"name": "huddle"})),
        ("claude/huddle/.mcp.json", servers),
    ];
    wiring.configs.extend(files.map(|(path, json)| config(Place::Room, path, json, WITHOUT_TOOLS)));
    wiring.own_records = Some(
        "Claude Code may still list the `huddle` plugin in `plugins/known_marketplaces.json` and \
         `plugins/installed_plugins.json` in its own config folder",
    );
}

fn config(place: Place, path: &'static str, json: Value, without: &'static str) -> Config {
    Config { place, path, content: Content::Json(json), without }
}
