//! Amp, written from its documentation. It has no command hooks, so a plugin calls Huddle. A
//! session is its process, whose one Plug serves all its threads.

mod headless;
mod hooks;

use serde_json::{Value, json};

use super::headless::Headless;
use super::wiring::INSTRUCTION;
use super::{
    Agent, Caller, Check, Config, ConnectTarget, Content, Hooks, Identity, Inspection, Install,
    Profile, RequestMeta, Wiring, variable,
};
use crate::sys::process::{self, Process, ProcessInfo};

const PLUGIN: &str = include_str!("../../../hooks/amp.ts");
const EARLIER_PLUGIN: &str = include_str!("../../../hooks/0.1/amp.ts");
const APPROVE: &str = "Run `amp mcp approve huddle` here, and restart any open `amp`";

pub struct Amp;

impl Agent for Amp {
    fn profile(&self) -> &'static Profile {
        &Profile {
            id: "amp",
            title: "Amp",
            programs: &["amp"],
            mcp_client: Some("amp-mcp-client"),
            max_wait_seconds: None,
            is_verified: false,
            install: Install::BySystem {
                unix: "curl -fsSL https://ampcode.com/install.sh | bash",
                windows: "powershell -c \"irm https://ampcode.com/install.ps1 | iex\"",
            },
            sign_in: Some("amp login"),
        }
    }

    fn wiring(&self, target: &ConnectTarget<'_>) -> Wiring {
        let (plain, commented) = (".amp/settings.json", ".amp/settings.jsonc");
        let servers = json!({"amp.mcpServers": {"huddle": target.server()}});
        let plugin = |template: &str| {
            let instructed = template.replacen("\"\"", &Value::from(INSTRUCTION).to_string(), 1);
            Content::File(target.plugin(&instructed))
        };
        let configs = vec![
            Config::everywhere(
                if target.has_own(commented) { commented } else { plain },
                Content::Json(servers),
                "Amp has no Huddle tools",
            ),
            Config::everywhere(".amp/plugins/huddle.ts", plugin(PLUGIN), "Amp is not guarded")
                .replacing(plugin(EARLIER_PLUGIN), "Amp's edits and commands"),
        ];
        Wiring { configs, next_steps: vec![APPROVE.into()], ..Wiring::default() }
    }

    fn hooks(&self) -> Option<&dyn Hooks> {
        Some(self)
    }

    fn headless(&self) -> Option<&dyn Headless> {
        Some(self)
    }

    fn plug_caller(&self, _: &RequestMeta) -> Option<Caller> {
        self.caller()
    }

    fn shell_caller(&self) -> Option<Caller> {
        variable("AMP_CURRENT_THREAD_ID").and_then(|_| self.caller())
    }

    fn inspect(&self, _: &Inspection<'_>) -> Vec<Check> {
        vec![Check::unknown("trusted", "`amp mcp doctor` shows whether the Plug is approved")]
    }
}

impl Amp {
    /// Amp may run a plugin in a second copy of its binary. That must not count as a session of its
    /// own, which the first one's claims would stop.
    fn caller(&self) -> Option<Caller> {
        let is_amp = |it: &ProcessInfo| it.name.trim_end_matches(".exe") == self.id();
        let copies = process::ancestors().skip_while(|it| !is_amp(it)).take_while(is_amp);
        let host = (copies.last().map(|outermost| outermost.process))
            .or_else(|| process::ancestor_running(self.id()))
            .or_else(Process::launcher)?;
        Some(Identity::of_process(self, host.pid, None).into())
    }
}
