//! OpenCode. It has no command hooks, so a plugin calls Huddle, and adds the Plug as well. A
//! session is its process, whose one Plug serves `/new` and subagents alike.

mod headless;
mod hooks;

use std::path::Path;

use serde_json::{Value, json};

use super::headless::Headless;
use super::health::AskAgent;
use super::{
    Agent, Caller, Config, ConnectTarget, Content, Hooks, Identity, Install, Profile, RequestMeta,
    Speaker, Wiring, user_config, variable,
};
use crate::ids::CallId;
use crate::sys::process::Process;

const PLUGIN: &str = include_str!("../../../hooks/opencode.js");
const EARLIER_PLUGIN: &str = include_str!("../../../hooks/0.1/opencode.js");
const OWN_PACKAGE: &str = "@opencode-ai/plugin";

pub struct OpenCode;

impl Agent for OpenCode {
    fn profile(&self) -> &'static Profile {
        &Profile {
            id: "opencode",
            title: "OpenCode",
            programs: &["opencode"],
            mcp_client: Some("opencode"),
            // Calls time out after 60 s.
            max_wait_seconds: Some(50),
            is_verified: true,
            install: Install::Everywhere("npm install -g opencode-ai"),
            sign_in: Some("opencode auth login"),
        }
    }

    fn wiring(&self, target: &ConnectTarget<'_>) -> Wiring {
        let config = Config::everywhere(
            ".opencode/plugins/huddle.js",
            Content::File(target.plugin(PLUGIN)),
            "OpenCode is not guarded, and has no Huddle tools",
        )
        .replacing(
            Content::File(target.plugin(EARLIER_PLUGIN)),
            "what a command changes before it fails or times out; it would also show when a \
             session needs you",
        );
        let step = "Restart any open `opencode`. Its first start here installs its plugin \
                    package, which takes over a minute if you are offline";
        Wiring {
            configs: vec![config],
            next_steps: vec![step.into()],
            generated_files: &[
                ".opencode/.gitignore",
                ".opencode/node_modules",
                ".opencode/package.json",
                ".opencode/package-lock.json",
                ".opencode/bun.lock",
            ],
            external_records: None,
        }
    }

    fn hooks(&self) -> Option<&dyn Hooks> {
        Some(self)
    }

    fn prompt_arguments(&self, prompt: &str) -> Option<Vec<String>> {
        Some(vec![format!("--prompt={prompt}")])
    }

    fn headless(&self) -> Option<&dyn Headless> {
        Some(self)
    }

    fn plug_caller(&self, _: &RequestMeta) -> Option<Caller> {
        let identity = Identity::of_process(self, own_pid()?, None);
        Some(Caller { identity, speaker: Speaker::MakerOf(CallId::unnamed()) })
    }

    fn shell_caller(&self) -> Option<Caller> {
        Some(Identity::of_process(self, pid_variable()?, None).into())
    }

    fn is_as_generated(&self, file: &Path) -> bool {
        let manifest: Value = user_config::read_json(file);
        let version = &manifest["dependencies"][OWN_PACKAGE];
        !file.ends_with("package.json")
            || manifest == json!({"dependencies": {OWN_PACKAGE: version}})
    }

    /// Never says no: without stored credentials, an API key or a free model may still work.
    fn is_signed_in(&self, ask: &AskAgent<'_>) -> Option<bool> {
        let listed = crate::text::plain(&ask(&["auth", "list"])?.output);
        let (before, _) = listed.rsplit_once(" credential")?;
        (before.split_whitespace().last()?.parse::<u32>().ok()? > 0).then_some(true)
    }
}

fn pid_variable() -> Option<u32> {
    variable("OPENCODE_PID")?.parse().ok()
}

fn own_pid() -> Option<u32> {
    pid_variable().or_else(|| Some(Process::launcher()?.pid))
}
