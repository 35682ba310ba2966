//! Codex. A session is its id, because all its terminals share one daemon.

mod headless;
mod hook_trust;
mod hooks;
mod transcript;

use std::path::Path;

use serde_json::{Value, json};

use super::headless::Headless;
use super::health::AskAgent;
use super::hook_command::{self, HookTemplate, WindowsShell};
use super::transcript::TranscriptFormat;
use super::wiring::PROMPTS_AND_WINDOWS;
use super::{
    Agent, Caller, Check, Config, ConnectTarget, Content, Hooks, Identity, Inspection, Install,
    NUDGE, Place, Profile, RequestMeta, SessionKey, Speaker, WakeChannel, Wiring, WiringScope,
    WorktreeLaunch, user_config, variable,
};
use crate::sys::process::{self, Process};
use crate::{settings, text};

const HOOKS: HookTemplate = HookTemplate {
    json: include_str!("../../../hooks/codex.json"),
    windows_shell: WindowsShell::CmdOrPowerShell,
    windows_key: Some(hook_command::CODEX_WINDOWS_KEY),
};
const EARLIER_HOOKS: &str = include_str!("../../../hooks/0.1/codex.json");
const HOOKS_FILE: &str = ".codex/hooks.json";
const CONFIG_FILE: &str = ".codex/config.toml";

pub struct Codex;

impl Agent for Codex {
    fn profile(&self) -> &'static Profile {
        &Profile {
            id: "codex",
            title: "Codex",
            programs: &["codex"],
            mcp_client: Some("codex-mcp-client"),
            // Calls time out after 300 s.
            max_wait_seconds: Some(290),
            is_verified: true,
            install: Install::Everywhere("npm install -g @openai/codex"),
            sign_in: Some("codex login"),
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

    fn plug_caller(&self, meta: &RequestMeta) -> Option<Caller> {
        let field = |name| meta.get(name).and_then(Value::as_str);
        Some(self.caller(field("sessionId")?, field("threadId"), Process::parent()))
    }

    fn shell_caller(&self) -> Option<Caller> {
        let session = variable("CODEX_SESSION_ID")?;
        let host = process::ancestors().find(|ancestor| ancestor.name.starts_with(self.id()));
        Some(self.caller(
            &session,
            variable("CODEX_THREAD_ID").as_deref(),
            host.map(|host| host.process),
        ))
    }

    fn wake_channel(&self, session: &SessionKey) -> Option<WakeChannel> {
        let SessionKey::Id(id) = session else { return None };
        let mut command = std::process::Command::new(self.id());
        command.args(["queue", "--thread", id, "--message", NUDGE]);
        Some(WakeChannel::Command(command))
    }

    fn wiring(&self, target: &ConnectTarget<'_>) -> Wiring {
        // A worktree uses the main checkout's hooks, as soon as it has a `.codex` folder.
        let hooks = Content::Json(HOOKS.fill(target));
        let hooks = Config::everywhere(HOOKS_FILE, hooks, "Codex's edits are not guarded")
            .replacing(
                Content::Json(hook_command::posix_only(EARLIER_HOOKS, target)),
                PROMPTS_AND_WINDOWS,
            );
        let hooks = Config { place: Place::MainCheckout, ..hooks };
        let config = Config::everywhere(
            CONFIG_FILE,
            Content::Toml(json!({"mcp_servers": {"huddle": server(target)}})),
            "Codex has no Huddle tools, so it cannot send notes, claim ahead or release",
        );
        let mut next_steps = vec![
            "Restart any open `codex`, trust this folder, and at \"Hooks need review\" \
             trust Huddle's hooks: until then Codex skips them in silence"
                .to_owned(),
        ];
        if target.scope == WiringScope::Local && !target.can_edit(CONFIG_FILE) {
            next_steps.push(format!(
                "To give Codex the tools with no file changed, start it as: {}",
                launch_with_plug(target)
            ));
        }
        let external_records = Some(
            "Codex keeps your answers to its hook review under `[hooks.state]` in its \
             own `config.toml`",
        );
        Wiring { configs: vec![hooks, config], next_steps, external_records, generated_files: &[] }
    }

    /// Passes the wiring as flags, which apply even in a folder that is not trusted yet. The shared
    /// daemon is bypassed, because it would run the session with another terminal's variables.
    fn launch_arguments(&self, launch: &WorktreeLaunch<'_>) -> Vec<String> {
        const NO_DAEMON: &str = "--no-daemon";
        let files = launch.checkouts.iter().map(|root| root.join(HOOKS_FILE));
        let mut settings = hook_trust::trusted_hooks(&HOOKS.fill(launch.target), files);
        settings.push(hook_trust::setting("mcp_servers.huddle", &server(launch.target)));
        // A login shell's profile may set `PATH` afresh, as Debian's does.
        settings.extend(launch.needs_own_path.then(|| "allow_login_shell=false".to_owned()));
        let is_given = launch.own_arguments.iter().any(|argument| argument == NO_DAEMON);
        let flags = settings.into_iter().flat_map(|setting| ["-c".to_owned(), setting]);
        (!is_given).then(|| NO_DAEMON.to_owned()).into_iter().chain(flags).collect()
    }

    /// Codex reports that it is signed out even when an API key or another provider would work.
    fn is_signed_in(&self, ask: &AskAgent<'_>) -> Option<bool> {
        let has_key =
            ["OPENAI_API_KEY", "CODEX_API_KEY"].iter().any(|key| std::env::var_os(key).is_some());
        let has_another_way = has_key || own_config().get("model_provider").is_some();
        Some(ask(&["login", "status"])?.succeeded()).filter(|&yes| yes || !has_another_way)
    }

    fn inspect(&self, project: &Inspection<'_>) -> Vec<Check> {
        let config = own_config();
        let trust = |folder: &Path| &config["projects"][&*folder.to_string_lossy()]["trust_level"];
        let is_trusted = [project.main, project.here].into_iter().any(|it| trust(it) == "trusted");
        let file = project.main.join(HOOKS_FILE);
        let review = match hook_trust::unreviewed(&file, &config["hooks"]["state"]) {
            0 => Check::ok("reviewed", "yes"),
            count => Check::fail(
                "reviewed",
                format!("no: it skips {count} of Huddle's hooks in silence"),
                "open `codex` here, and trust them at \"Hooks need review\"",
            ),
        };
        vec![Check::trust(is_trusted, self.id()), review]
    }
}

impl Codex {
    fn caller(&self, session: &str, thread: Option<&str>, host: Option<Process>) -> Caller {
        let speaker = Speaker::of(thread.filter(|thread| *thread != session));
        Caller { identity: Identity::of_id(self, session, host), speaker }
    }
}

/// The person's `config.toml`. Credentials are kept elsewhere.
fn own_config() -> Value {
    let file = user_config::folder("CODEX_HOME", ".codex").join("config.toml");
    let source = text::decode(&std::fs::read(file).unwrap_or_default());
    toml_edit::de::from_str(&source).unwrap_or_default()
}

fn server(target: &ConnectTarget<'_>) -> Value {
    json!({
        "command": target.program,
        "args": ["mcp"],
        "default_tools_approval_mode": "approve",
        // Otherwise the model sees neither the tools' names nor most of the instructions.
        "omit_tools_from": ["deferred", "code_mode"],
        "env_vars": settings::variables().collect::<Vec<_>>(),
    })
}

fn launch_with_plug(target: &ConnectTarget<'_>) -> String {
    let entry = format!(
        r#"mcp_servers.huddle={{command={},args=["mcp"],default_tools_approval_mode="approve"}}"#,
        Value::from(target.program)
    );
    shlex::try_join(["codex", "-c", &entry]).unwrap_or_default()
}
