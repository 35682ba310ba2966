//! Amp, written from its documentation. A session is its process. It gets no hooks, because how Amp
//! treats a hook's answers has not been tested.

use serde_json::{Value, json};

use super::wiring::INSTRUCTION;
use super::{
    Agent, Caller, Check, Config, ConnectTarget, Content, Identity, Inspection, Install, Profile,
    RequestMeta, Wiring, variable,
};
use crate::sys::process::{self, Process};

const PLUGIN: &str = include_str!("../../hooks/amp.ts");
const APPROVE: &str = "Run `amp mcp approve huddle` here, and restart any open `amp`";

pub struct Amp;

impl Agent for Amp {
    fn profile(&self) -> &'static Profile {
        &Profile {
            id: "amp",
            title: "Amp",
            programs: &["amp"],
            mcp_client: Some("amp-mcp-client"),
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
        let plugin = PLUGIN.replacen("\"\"", &Value::from(INSTRUCTION).to_string(), 1);
        let configs = vec![
            Config::everywhere(
                if target.has_own(commented) { commented } else { plain },
                Content::Json(servers),
                "Amp has no Huddle tools",
            ),
            Config::everywhere(
                ".amp/plugins/huddle.ts",
                Content::File(plugin),
                "Amp is not told to claim files",
            ),
        ];
        Wiring { configs, next_steps: vec![APPROVE.into()], ..Wiring::default() }
    }

    fn plug_caller(&self, _: &RequestMeta) -> Option<Caller> {
        Some(Identity::of_process(self, Process::launcher()?.pid, None).into())
    }

    fn shell_caller(&self) -> Option<Caller> {
        variable("AMP_CURRENT_THREAD_ID")?;
        let host = process::ancestor_running(self.id()).or_else(Process::launcher)?;
        Some(Identity::of_process(self, host.pid, None).into())
    }

    fn inspect(&self, _: &Inspection<'_>) -> Vec<Check> {
        vec![Check::unknown("trusted", "`amp mcp doctor` shows whether the Plug is approved")]
    }
}
