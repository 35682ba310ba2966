//! Claude Code. A session is its process, which outlasts `/clear` and `/resume`.

mod headless;
mod hooks;
mod transcript;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use super::headless::Headless;
use super::health::AskAgent;
use super::hook_command::{self, HookTemplate, WindowsShell};
use super::transcript::TranscriptFormat;
use super::{
    Agent, Caller, Check, Config, ConnectTarget, Content, Hooks, Identity, Inspection, Install,
    Place, Profile, RequestMeta, SessionKey, Speaker, WakeChannel, Wiring, WiringScope,
    WorktreeLaunch, mcp_json, user_config, variable,
};
use crate::ids::CallId;
use crate::sys::process::Process;

/// Claude Code could start the binary with no shell, but Copilot runs these hooks too, and refuses
/// every tool once one fails. Only a shell can turn a missing binary into success.
const HOOKS: HookTemplate = HookTemplate {
    json: include_str!("../../../hooks/claude.json"),
    windows_shell: WindowsShell::BashOrPowerShell,
    windows_key: None,
};
const EARLIER_HOOKS: &str = include_str!("../../../hooks/0.1/claude.json");
const EARLIER_MISSES: &str =
    "PowerShell commands, and those in skills; it would also show when a session waits at a prompt";

const WITHOUT_TOOLS: &str = "Claude Code has no Huddle tools";

pub struct Claude;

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
            // In a terminal, a call moves to the background after 120 s.
            max_wait_seconds: Some(110),
            is_verified: true,
            install: Install::Everywhere("npm install -g @anthropic-ai/claude-code"),
            sign_in: Some("claude auth login"),
        }
    }

    fn hooks(&self) -> Option<&dyn Hooks> {
        Some(self)
    }

    fn transcripts(&self) -> Option<&dyn TranscriptFormat> {
        Some(self)
    }

    fn prompt_arguments(&self, prompt: &str) -> Option<Vec<String>> {
        Some(vec!["--".to_owned(), prompt.to_owned()])
    }

    fn headless(&self) -> Option<&dyn Headless> {
        Some(self)
    }

    /// Goes by the parent process, since the Plug's variables mislead: the session id dates from
    /// the Plug's start, and any `CLAUDE_PID` is that of an outer Claude Code.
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

    fn wiring(&self, target: &ConnectTarget<'_>) -> Wiring {
        let servers = mcp_json::servers(target);
        let mut settings = HOOKS.fill(target);
        let mut wiring = Wiring::default();
        let is_free = target.can_edit(mcp_json::FILE) && !mcp_json::would_hide_copilots(target);
        if target.scope == WiringScope::Shared || is_free {
            settings["permissions"] = json!({"allow": ["mcp__huddle"]});
            settings["enabledMcpjsonServers"] = json!(["huddle"]);
            wiring.configs.push(config(
                Place::EveryCheckout,
                mcp_json::FILE,
                servers,
                WITHOUT_TOOLS,
            ));
        } else {
            wire_as_plugin(target, servers, &mut settings, &mut wiring);
        }
        let (place, path) = match target.scope {
            WiringScope::Local => (Place::MainCheckout, ".claude/settings.local.json"),
            WiringScope::Shared => (Place::EveryCheckout, ".claude/settings.json"),
        };
        let mut earlier = settings.clone();
        earlier["hooks"] = hook_command::posix_only(EARLIER_HOOKS, target)["hooks"].take();
        wiring.configs.push(
            config(place, path, settings, "Claude Code's edits are not guarded")
                .replacing(Content::Json(earlier), EARLIER_MISSES),
        );
        wiring
            .next_steps
            .push("Restart any open `claude`, and say yes if it asks to trust this folder".into());
        wiring
    }

    fn launch_arguments(&self, launch: &WorktreeLaunch<'_>) -> Vec<String> {
        let flag = |config: &Config| match &config.content {
            // Joined with `=`: these flags take several values, and would swallow a prompt after
            // them.
            Content::Json(json) if json.get("hooks").is_some() => {
                Some(format!("--settings={json}"))
            }
            Content::Json(json) if config.path == mcp_json::FILE => {
                Some(format!("--mcp-config={json}"))
            }
            _ => None,
        };
        launch.missing.iter().filter_map(flag).collect()
    }

    fn is_signed_in(&self, ask: &AskAgent<'_>) -> Option<bool> {
        let status = ask(&["auth", "status"])?;
        let said = serde_json::from_str::<Value>(&status.output).unwrap_or_default();
        Some(said["loggedIn"].as_bool().unwrap_or(status.succeeded()))
    }

    fn inspect(&self, project: &Inspection<'_>) -> Vec<Check> {
        const HOME: &str = "CLAUDE_CONFIG_DIR";
        let Trust { projects } =
            user_config::read_json(&user_config::folder(HOME, "").join(".claude.json"));
        let mut folders = project.main.ancestors().chain(project.here.ancestors());
        let is_trusted = folders.any(|folder| projects.get(folder).is_some_and(|it| it.is_trusted));
        // In order of precedence.
        let files = [
            project.main.join(".claude/settings.local.json"),
            project.here.join(".claude/settings.json"),
            user_config::folder(HOME, ".claude").join("settings.json"),
        ];
        let switch = |file: &PathBuf| user_config::read_json::<Switches>(file).disable_all_hooks;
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

fn pid_variable() -> Option<u32> {
    variable("CLAUDE_PID")?.parse().ok()
}

/// Adds the Plug without touching `.mcp.json`, as a plugin that lives in the room.
fn wire_as_plugin(
    target: &ConnectTarget<'_>,
    servers: Value,
    settings: &mut Value,
    wiring: &mut Wiring,
) {
    // Repositories that used one marketplace name would run each other's server.
    let marketplace = target.unique_name();
    let folder = target.room_files.join("claude");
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
    wiring.external_records = Some(
        "Claude Code may still list the `huddle` plugin in `plugins/known_marketplaces.json` and \
         `plugins/installed_plugins.json` in its own config folder",
    );
}

fn config(place: Place, path: &'static str, json: Value, without: &'static str) -> Config {
    Config { place, ..Config::everywhere(path, Content::Json(json), without) }
}
