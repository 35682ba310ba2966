//! GitHub Copilot CLI. A session is its id, which its Plug has in a variable.

mod headless;
mod hooks;
mod last_message;

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::headless::Headless;
use super::hook_command::{self, HookTemplate, WindowsShell};
use super::wiring::PROMPTS_AND_WINDOWS;
use super::{
    Agent, Caller, Check, Config, ConnectTarget, Content, Hooks, Identity, Inspection, Install,
    Profile, RequestMeta, Speaker, Wiring, WorktreeLaunch, mcp_json, user_config, variable,
};
use crate::ids::CallId;
use crate::sys::process::{self, Process};

/// Copilot's `exec` needs no shell, but with it a missing binary would refuse every tool.
const HOOKS: HookTemplate = HookTemplate {
    json: include_str!("../../../hooks/copilot.json"),
    windows_shell: WindowsShell::PowerShell,
    windows_key: Some(hook_command::COPILOT_WINDOWS_KEY),
};
const EARLIER_HOOKS: &str = include_str!("../../../hooks/0.1/copilot.json");

const SESSION_VARIABLE: &str = "COPILOT_AGENT_SESSION_ID";

pub struct Copilot;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Trust {
    #[serde(default, alias = "trusted_folders")]
    trusted_folders: Vec<PathBuf>,
}

pub(super) fn trusts(folder: &Path) -> bool {
    let config = user_config::folder("COPILOT_HOME", ".copilot").join("config.json");
    let Trust { trusted_folders } = user_config::read_json(&config);
    trusted_folders.iter().any(|trusted| folder.starts_with(trusted))
}

impl Agent for Copilot {
    fn profile(&self) -> &'static Profile {
        &Profile {
            id: "copilot",
            title: "GitHub Copilot CLI",
            programs: &["copilot"],
            mcp_client: Some("copilot-cli"),
            // Calls time out after 180 s.
            max_wait_seconds: Some(170),
            is_verified: true,
            install: Install::Everywhere("npm install -g @github/copilot"),
            sign_in: Some("copilot login"),
        }
    }

    fn wiring(&self, target: &ConnectTarget<'_>) -> Wiring {
        let configs = vec![
            Config::everywhere(
                ".github/hooks/huddle.json",
                Content::Json(HOOKS.fill(target)),
                "Copilot's edits are not guarded",
            )
            .replacing(
                Content::Json(hook_command::posix_only(EARLIER_HOOKS, target)),
                PROMPTS_AND_WINDOWS,
            ),
            Config::everywhere(
                if mcp_json::would_hide_copilots(target) {
                    mcp_json::COPILOT_FILE
                } else {
                    mcp_json::FILE
                },
                Content::Json(mcp_json::servers(target)),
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

    fn prompt_arguments(&self, prompt: &str) -> Option<Vec<String>> {
        Some(vec![format!("--interactive={prompt}")])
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

    fn launch_arguments(&self, launch: &WorktreeLaunch<'_>) -> Vec<String> {
        let lacks_plug = launch.missing.iter().any(|config| config.path.ends_with("mcp.json"));
        let plug = format!("--additional-mcp-config={}", mcp_json::servers(launch.target));
        ["--allow-tool=huddle".to_owned()].into_iter().chain(lacks_plug.then_some(plug)).collect()
    }

    fn inspect(&self, project: &Inspection<'_>) -> Vec<Check> {
        let mut checks =
            vec![Check::trust(trusts(project.main) || trusts(project.here), self.id())];
        let servers = [mcp_json::FILE, mcp_json::COPILOT_FILE]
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
