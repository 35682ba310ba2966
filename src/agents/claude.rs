//! Claude Code. A session is its process, which outlasts `/clear` and `/resume`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::dialect::{self, Payload};
use super::headless::Headless;
use super::health::{self, Ask};
use super::{
    Agent, Answer, CallId, Caller, Check, Config, Content, HookCall, HookEvent, Hooks, Identity,
    Inspection, Install, LISTEN, Launch, Place, Profile, RequestMeta, Scope, SessionKey, Site,
    Speaker, Touch, WakeChannel, Wiring, copilot, variable,
};
use crate::error::{Error, Result};
use crate::process::Process;

const HOOKS: &str = include_str!("../../hooks/claude.json");
pub(super) const SERVERS_FILE: &str = ".mcp.json";
const WITHOUT_TOOLS: &str = "Claude Code has no Huddle tools";

pub struct Claude;

#[derive(Deserialize)]
struct EditInput {
    #[serde(alias = "notebook_path")]
    file_path: PathBuf,
}

/// The one part of `.claude.json` that is read.
#[derive(Default, Deserialize)]
struct Trust {
    #[serde(default)]
    projects: BTreeMap<PathBuf, ProjectTrust>,
}

#[derive(Deserialize)]
struct ProjectTrust {
    #[serde(default, rename = "hasTrustDialogAccepted")]
    is_trusted: bool,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Switches {
    disable_all_hooks: Option<bool>,
}

impl Agent for Claude {
    fn profile(&self) -> &'static Profile {
        &Profile {
            id: "claude",
            title: "Claude Code",
            programs: &["claude"],
            mcp_client: Some("claude-code"),
            is_verified: true,
            install: Install::Everywhere("npm install -g @anthropic-ai/claude-code"),
            sign_in: Some("claude auth login"),
        }
    }

    fn hooks(&self) -> Option<&dyn Hooks> {
        Some(self)
    }

    fn headless(&self) -> Option<&dyn Headless> {
        Some(self)
    }

    /// The Plug's variables are no guide: its session id is frozen at its start, and any
    /// `CLAUDE_PID` was inherited from an outer Claude.
    fn plug_caller(&self, meta: &RequestMeta) -> Option<Caller> {
        let call = meta.get("claudecode/toolUseId").and_then(Value::as_str);
        Some(Caller {
            identity: Identity::of_process(self, Process::parent()?.pid, None),
            speaker: call
                .map_or(Speaker::Session, |call| Speaker::MakerOf(CallId(call.to_owned()))),
        })
    }

    fn shell_caller(&self) -> Option<Caller> {
        let identity =
            Identity::of_process(self, pid_variable()?, variable("CLAUDE_CODE_SESSION_ID"));
        Some(Caller { identity, speaker: Speaker::Session })
    }

    fn wake_channel(&self, _: &SessionKey) -> Option<WakeChannel> {
        Some(WakeChannel::Listener)
    }

    fn wiring(&self, site: &Site<'_>) -> Wiring {
        let servers = servers(site);
        let mut settings = site.hooks(HOOKS);
        let mut wiring = Wiring::default();
        let is_free = site.can_edit(SERVERS_FILE) && !copilot::uses_own_servers_file(site);
        if site.scope == Scope::Shared || is_free {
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

    fn is_signed_in(&self, ask: &Ask<'_>) -> Option<bool> {
        let status = ask(&["auth", "status"])?;
        let said = serde_json::from_str::<Value>(&status.output).unwrap_or_default();
        Some(said["loggedIn"].as_bool().unwrap_or(status.succeeded()))
    }

    fn inspect(&self, project: &Inspection<'_>) -> Vec<Check> {
        const HOME: &str = "CLAUDE_CONFIG_DIR";
        let Trust { projects } =
            health::read_json(&health::own_folder(HOME, "").join(".claude.json"));
        let mut folders = project.main.ancestors().chain(project.here.ancestors());
        let is_trusted = folders.any(|folder| projects.get(folder).is_some_and(|it| it.is_trusted));
        // From the strongest to the weakest.
        let files = [
            project.main.join(".claude/settings.local.json"),
            project.here.join(".claude/settings.json"),
            health::own_folder(HOME, ".claude").join("settings.json"),
        ];
        let switch = |file: &PathBuf| health::read_json::<Switches>(file).disable_all_hooks;
        let off = files
            .iter()
            .find(|file| switch(file).is_some())
            .filter(|file| switch(file) == Some(true));
        let off = off.map(|file| {
            let fix = format!("take `disableAllHooks` out of `{}`", file.display());
            Check::fail("hooks on", "no: all hooks are switched off", fix)
        });
        [Check::trust(is_trusted, self.id())].into_iter().chain(off).collect()
    }
}

impl Hooks for Claude {
    fn read(&self, payload: &str, event: Option<&str>) -> Result<HookCall> {
        let payload = Payload::read(payload, event)?;
        if payload.is_borrowed() {
            return Err(Error::new(
                "another agent ran Claude Code's hook, and has hooks of its own",
            ));
        }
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
        let identity = Identity::of_process(self, pid, Some(payload.session_id.clone()));
        Ok(payload.into_call(identity, event, variable("CLAUDE_PROJECT_DIR").map(PathBuf::from)))
    }

    fn write(&self, call: &HookCall, answer: &Answer) -> Option<String> {
        dialect::write_answer(call, answer, answer.context.as_deref())
    }

    fn can_ask(&self) -> bool {
        true
    }

    fn how_to_guard(&self) -> &'static str {
        "run `huddle connect claude`, then restart it without `--bare` or `--safe-mode`"
    }

    fn rehearsal(&self, file: &Path, cwd: &Path) -> (Option<&'static str>, Value) {
        (None, dialect::rehearsal("Write", &json!({"file_path": file}), cwd))
    }
}

/// The content of `.mcp.json`, which Copilot reads too.
pub(super) fn servers(site: &Site<'_>) -> Value {
    let mut server = site.server();
    server["alwaysLoad"] = true.into();
    json!({"mcpServers": {"huddle": server}})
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
