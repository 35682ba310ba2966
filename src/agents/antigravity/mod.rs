//! Antigravity, written from its documentation. A session is its conversation. It gets no hooks,
//! because it treats a hook that is slow or prints nothing as a denial.

mod headless;

use serde_json::json;

use super::headless::Headless;
use super::{
    Agent, Caller, Check, Config, ConnectTarget, Content, Identity, Inspection, Install, Profile,
    RequestMeta, Wiring, variable, wiring,
};
use crate::sys::process::{self, Process};

pub struct Antigravity;

impl Agent for Antigravity {
    fn profile(&self) -> &'static Profile {
        &Profile {
            id: "antigravity",
            title: "Antigravity",
            programs: &["agy", "antigravity"],
            mcp_client: Some("antigravity"),
            // Calls are reported to time out after 180 s.
            max_wait_seconds: Some(170),
            is_verified: false,
            install: Install::BySystem {
                unix: "curl -fsSL https://antigravity.google/cli/install.sh | bash",
                windows: "powershell -c \"irm https://antigravity.google/cli/install.ps1 | iex\"",
            },
            sign_in: None,
        }
    }

    fn wiring(&self, target: &ConnectTarget<'_>) -> Wiring {
        let configs = vec![
            Config::everywhere(
                ".agents/mcp_config.json",
                Content::Json(json!({"mcpServers": {"huddle": target.server()}})),
                "Antigravity has no Huddle tools",
            ),
            Config::everywhere(
                ".agents/rules/huddle.md",
                wiring::rule("trigger: always_on"),
                "Antigravity is not told to claim files",
            ),
        ];
        let step =
            "Restart Antigravity, trust this workspace, and allow Huddle's tools when it asks";
        Wiring { configs, next_steps: vec![step.into()], ..Wiring::default() }
    }

    fn inspect(&self, _: &Inspection<'_>) -> Vec<Check> {
        vec![Check::unknown("trusted", "it asks when the workspace is first opened")]
    }

    fn headless(&self) -> Option<&dyn Headless> {
        Some(self)
    }

    fn plug_caller(&self, meta: &RequestMeta) -> Option<Caller> {
        let conversation = meta.get("antigravity.google/conversation_id")?.as_str()?;
        Some(Identity::of_id(self, conversation, Process::launcher()).into())
    }

    fn shell_caller(&self) -> Option<Caller> {
        let conversation = variable("ANTIGRAVITY_CONVERSATION_ID")?;
        let host = process::ancestor_running("agy").or_else(Process::launcher);
        Some(Identity::of_id(self, &conversation, host).into())
    }
}
