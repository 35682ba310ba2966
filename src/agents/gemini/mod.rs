//! Gemini CLI. A session is its process, which outlasts `/clear`.

mod headless;
mod hooks;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use super::headless::Headless;
use super::hook_command::{self, HookTemplate, WindowsShell};
use super::wiring::PROMPTS_AND_WINDOWS;
use super::{
    Agent, Caller, Check, Config, ConnectTarget, Content, Hooks, Identity, Inspection, Install,
    Profile, RequestMeta, Wiring, user_config, variable,
};
use crate::sys::process::{self, Process};

const HOOKS: HookTemplate = HookTemplate {
    json: include_str!("../../../hooks/gemini.json"),
    windows_shell: WindowsShell::PowerShell,
    windows_key: None,
};
const EARLIER_HOOKS: &str = include_str!("../../../hooks/0.1/gemini.json");

pub struct Gemini;

impl Agent for Gemini {
    fn profile(&self) -> &'static Profile {
        &Profile {
            id: "gemini",
            title: "Gemini CLI",
            programs: &["gemini"],
            mcp_client: Some("gemini-cli"),
            // Calls time out after 600 s.
            max_wait_seconds: Some(590),
            is_verified: true,
            install: Install::Everywhere("npm install -g @google/gemini-cli"),
            sign_in: None,
        }
    }

    fn wiring(&self, target: &ConnectTarget<'_>) -> Wiring {
        let with_plug = |mut settings: Value| {
            settings["mcpServers"]["huddle"] = target.server();
            settings["mcpServers"]["huddle"]["trust"] = true.into();
            Content::Json(settings)
        };
        let config = Config::everywhere(
            ".gemini/settings.json",
            with_plug(HOOKS.fill(target)),
            "Gemini CLI is not guarded, and has no Huddle tools",
        )
        .replacing(with_plug(hook_command::posix_only(EARLIER_HOOKS, target)), PROMPTS_AND_WINDOWS);
        let step = "Restart any open `gemini` and trust this folder. Start it at the repository's \
                    root: from a folder below, it loads none of this";
        Wiring { configs: vec![config], next_steps: vec![step.into()], ..Wiring::default() }
    }

    fn hooks(&self) -> Option<&dyn Hooks> {
        Some(self)
    }

    fn prompt_arguments(&self, prompt: &str) -> Option<Vec<String>> {
        Some(vec![format!("--prompt-interactive={prompt}")])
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
        let folder = user_config::folder("GEMINI_CLI_HOME", "").join(".gemini");
        let rules: BTreeMap<PathBuf, String> =
            user_config::read_json(&folder.join("trustedFolders.json"));
        let covering = rules.iter().filter_map(|(path, rule)| {
            let folder = if rule == "TRUST_PARENT" { path.parent()? } else { path };
            project.here.starts_with(folder).then_some((path.as_os_str().len(), rule))
        });
        let settings: Value = user_config::read_json(&folder.join("settings.json"));
        let is_trusted = covering.max().is_some_and(|(_, rule)| rule != "DO_NOT_TRUST")
            || settings["security"]["folderTrust"]["enabled"] == false
            || variable("GEMINI_CLI_TRUST_WORKSPACE").is_some_and(|value| value == "true");
        vec![Check::trust(is_trusted, self.id())]
    }
}
