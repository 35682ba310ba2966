//! Codex. A session is its id, because all its terminals share one daemon.

use serde_json::{Value, json};

use super::dialect::{self, Payload};
use super::{
    Agent, AgentName, Answer, Caller, Config, Content, HookCall, Identity, Launch, NUDGE, Place,
    RequestMeta, Scope, SessionKey, Site, Speaker, Touch, Verdict, WakeChannel, Wiring,
    codex_flags, patch, variable,
};
use crate::error::Result;
use crate::process::{self, Process};
use crate::settings;

const HOOKS: &str = include_str!("../../hooks/codex.json");
const HOOKS_FILE: &str = ".codex/hooks.json";
const CONFIG_FILE: &str = ".codex/config.toml";

pub struct Codex;

impl Agent for Codex {
    fn id(&self) -> &'static str {
        "codex"
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn read_hook(&self, payload: &str, event: Option<&str>) -> Result<HookCall> {
        let payload = Payload::read(payload, event)?;
        let event = payload.event(|| touches(&payload))?;
        let identity = self.identity(&payload.session_id, Process::launcher());
        let home = payload.workspace_cwd.clone();
        Ok(payload.into_call(identity, event, home))
    }

    /// The model's script can catch a denial and carry on, but context always reaches the model.
    fn write_answer(&self, call: &HookCall, answer: &Answer) -> Option<String> {
        let repeated = match &answer.verdict {
            Verdict::Deny(reason) => Some(format!("NOT APPLIED. {reason}")),
            _ => None,
        };
        dialect::write_answer(call, answer, repeated.as_deref().or(answer.context.as_deref()))
    }

    /// Asked to, Codex reports a failed hook and lets the edit go ahead.
    fn can_ask(&self) -> bool {
        false
    }

    fn mcp_client_name(&self) -> &'static str {
        "codex-mcp-client"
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
        if site.scope == Scope::Local && !(site.can_edit)(CONFIG_FILE) {
            next_steps.push(format!(
                "To give Codex the tools with no file changed, start it as: {}",
                launch_with_plug(site)
            ));
        }
        let own_records = Some(
            "Codex keeps your answers to its hook review under `[hooks.state]` in its \
             own `config.toml`",
        );
        Wiring { configs: vec![hooks, config], next_steps, own_records }
    }

    /// The wiring goes in flags, which hold in a folder that is not trusted yet. The daemon would
    /// run the session with another terminal's variables.
    fn launch_arguments(&self, launch: &Launch<'_>) -> Vec<String> {
        const NO_DAEMON: &str = "--no-daemon";
        let files = launch.checkouts.iter().map(|root| root.join(HOOKS_FILE));
        let mut settings = codex_flags::trusted_hooks(&launch.site.hooks(HOOKS), files);
        settings.push(codex_flags::setting("mcp_servers.huddle", &server(launch.site)));
        let is_given = launch.own_arguments.iter().any(|argument| argument == NO_DAEMON);
        let flags = settings.into_iter().flat_map(|setting| ["-c".to_owned(), setting]);
        (!is_given).then(|| NO_DAEMON.to_owned()).into_iter().chain(flags).collect()
    }

    fn how_to_guard(&self) -> &'static str {
        "restart it and trust Huddle's hooks at \"Hooks need review\"; if it does not \
         ask, run `huddle connect codex`"
    }
}

impl Codex {
    fn identity(&self, session: &str, host: Option<Process>) -> Identity {
        Identity {
            agent: AgentName::new(self.id()),
            key: SessionKey::Id(session.to_owned()),
            host,
            conversation: Some(session.to_owned()),
        }
    }

    fn caller(&self, session: &str, thread: Option<&str>, host: Option<Process>) -> Caller {
        let speaker = Speaker::of(thread.filter(|thread| *thread != session));
        Caller { identity: self.identity(session, host), speaker }
    }
}

fn touches(payload: &Payload<'_>) -> Result<Option<Vec<Touch>>> {
    if payload.tool_name != "apply_patch" {
        return Ok(None);
    }
    Ok(Some(patch::touches(&payload.command()?)))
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
