//! Codex. A session is its id, because all its terminals share one daemon.

use std::path::Path;

use serde_json::{Value, json};

use super::dialect::{self, Payload};
use super::headless::Headless;
use super::health::{self, Ask};
use super::{
    Agent, Answer, Caller, Check, Config, Content, HookCall, Hooks, Identity, Inspection, Install,
    Launch, NUDGE, Place, Profile, RequestMeta, Scope, SessionKey, Site, Speaker, Touch, Verdict,
    WakeChannel, Wiring, codex_review, patch, variable,
};
use crate::error::Result;
use crate::process::{self, Process};
use crate::{settings, text};

const HOOKS: &str = include_str!("../../hooks/codex.json");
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
            is_verified: true,
            install: Install::Everywhere("npm install -g @openai/codex"),
            sign_in: Some("codex login"),
        }
    }

    fn hooks(&self) -> Option<&dyn Hooks> {
        Some(self)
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

    fn wiring(&self, site: &Site<'_>) -> Wiring {
        // A worktree uses the main checkout's hooks, as soon as it has a `.codex` folder.
        let hooks = Config {
            place: Place::MainCheckout,
            path: HOOKS_FILE,
            content: Content::Json(site.hooks(HOOKS)),
            without: "Codex's edits are not guarded",
        };
        let config = Config {
            place: Place::EveryCheckout,
            path: CONFIG_FILE,
            content: Content::Toml(json!({"mcp_servers": {"huddle": server(site)}})),
            without: "Codex has no Huddle tools, so it cannot send notes, claim ahead or release",
        };
        let mut next_steps = vec![
            "Restart any open `codex`, trust this folder, and at \"Hooks need review\" \
             trust Huddle's hooks: until then Codex skips them in silence"
                .to_owned(),
        ];
        if site.scope == Scope::Local && !site.can_edit(CONFIG_FILE) {
            next_steps.push(format!(
                "To give Codex the tools with no file changed, start it as: {}",
                launch_with_plug(site)
            ));
        }
        let own_records = Some(
            "Codex keeps your answers to its hook review under `[hooks.state]` in its \
             own `config.toml`",
        );
        Wiring { configs: vec![hooks, config], next_steps, own_records, litter: &[] }
    }

    /// The wiring goes in flags, which hold in a folder that is not trusted yet. The daemon would
    /// run the session with another terminal's variables.
    fn launch_arguments(&self, launch: &Launch<'_>) -> Vec<String> {
        const NO_DAEMON: &str = "--no-daemon";
        let files = launch.checkouts.iter().map(|root| root.join(HOOKS_FILE));
        let mut settings = codex_review::trusted_hooks(&launch.site.hooks(HOOKS), files);
        settings.push(codex_review::setting("mcp_servers.huddle", &server(launch.site)));
        let is_given = launch.own_arguments.iter().any(|argument| argument == NO_DAEMON);
        let flags = settings.into_iter().flat_map(|setting| ["-c".to_owned(), setting]);
        (!is_given).then(|| NO_DAEMON.to_owned()).into_iter().chain(flags).collect()
    }

    /// It says no even where a key in a variable, or another provider, will do.
    fn is_signed_in(&self, ask: &Ask<'_>) -> Option<bool> {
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
        let review = match codex_review::unreviewed(&file, &config["hooks"]["state"]) {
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

/// Asked to put a question to the person, Codex reports a failed hook and lets the edit go ahead.
impl Hooks for Codex {
    fn read(&self, payload: &str, event: Option<&str>) -> Result<HookCall> {
        let payload = Payload::read(payload, event)?;
        let event = payload.event(|| touches(&payload))?;
        let identity = Identity::of_id(self, &payload.session_id, Process::launcher());
        let home = payload.workspace_cwd.clone();
        Ok(payload.into_call(identity, event, home))
    }

    /// The model's script can catch a denial and carry on, but context always reaches the model.
    fn write(&self, call: &HookCall, answer: &Answer) -> Option<String> {
        let repeated = match &answer.verdict {
            Verdict::Deny(reason) => Some(format!("NOT APPLIED. {reason}")),
            _ => None,
        };
        dialect::write_answer(call, answer, repeated.as_deref().or(answer.context.as_deref()))
    }

    fn how_to_guard(&self) -> &'static str {
        "restart it and trust Huddle's hooks at \"Hooks need review\"; if it does not \
         ask, run `huddle connect codex`"
    }

    fn rehearsal(&self, file: &Path, cwd: &Path) -> (Option<&'static str>, Value) {
        let hunks = format!("*** Begin Patch\n*** Update File: {}\n", file.display());
        (None, dialect::rehearsal("apply_patch", &json!({"command": hunks}), cwd))
    }
}

impl Codex {
    fn caller(&self, session: &str, thread: Option<&str>, host: Option<Process>) -> Caller {
        let speaker = Speaker::of(thread.filter(|thread| *thread != session));
        Caller { identity: Identity::of_id(self, session, host), speaker }
    }
}

fn touches(payload: &Payload<'_>) -> Result<Option<Vec<Touch>>> {
    if payload.tool_name != "apply_patch" {
        return Ok(None);
    }
    Ok(Some(patch::touches(&payload.command()?)))
}

/// The person's `config.toml`. Credentials are kept elsewhere.
fn own_config() -> Value {
    let file = health::own_folder("CODEX_HOME", ".codex").join("config.toml");
    let source = text::decode(&std::fs::read(file).unwrap_or_default());
    toml_edit::de::from_str(&source).unwrap_or_default()
}

fn server(site: &Site<'_>) -> Value {
    json!({
        "command": site.program,
        "args": ["mcp"],
        "default_tools_approval_mode": "approve",
        // Otherwise the model sees neither the tools' names nor most of the instructions.
        "omit_tools_from": ["deferred", "code_mode"],
        "env_vars": settings::variables().collect::<Vec<_>>(),
    })
}

fn launch_with_plug(site: &Site<'_>) -> String {
    let entry = format!(
        r#"mcp_servers.huddle={{command={},args=["mcp"],default_tools_approval_mode="approve"}}"#,
        Value::from(site.program)
    );
    shlex::try_join(["codex", "-c", &entry]).unwrap_or_default()
}
