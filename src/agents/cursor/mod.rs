//! Cursor's editor and CLI, from their documentation. A session is its conversation. The Plug is
//! not told which, so it goes by the hook that comes just before each call.

mod headless;
mod hooks;

use serde_json::{Value, json};

use super::headless::Headless;
use super::health::AskAgent;
use super::hook_command::{self, HookTemplate, WindowsShell};
use super::{
    Agent, Caller, Check, Config, ConnectTarget, Content, Hooks, Identity, Inspection, Install,
    Profile, RequestMeta, Wiring, variable, wiring,
};
use crate::sys::process::{self, Process};

const HOOKS: HookTemplate = HookTemplate {
    json: include_str!("../../../hooks/cursor.json"),
    windows_shell: WindowsShell::PowerShellCall,
    windows_key: None,
};
const EARLIER_HOOKS: &str = include_str!("../../../hooks/0.1/cursor.json");
const PROGRAM: &str = "cursor-agent";

pub struct Cursor;

impl Agent for Cursor {
    fn profile(&self) -> &'static Profile {
        &Profile {
            id: "cursor",
            title: "Cursor",
            programs: &[PROGRAM, "cursor"],
            mcp_client: Some("cursor"),
            max_wait_seconds: None,
            is_verified: false,
            install: Install::BySystem {
                unix: "curl https://cursor.com/install -fsS | bash",
                windows: "powershell -c \"irm 'https://cursor.com/install?win32=true' | iex\"",
            },
            sign_in: Some("cursor-agent login"),
        }
    }

    fn wiring(&self, target: &ConnectTarget<'_>) -> Wiring {
        // The editor may start a server outside the project.
        let args = ["mcp", "--project", "${workspaceFolder}"];
        let servers = json!({"mcpServers": {"huddle": {"command": target.program, "args": args}}});
        let approval = json!({"permissions": {"allow": ["Mcp(huddle:*)"], "deny": []}});
        let hooks = Content::Json(HOOKS.fill(target));
        let hooks = Config::everywhere(".cursor/hooks.json", hooks, "Cursor is not guarded")
            .replacing(
                Content::Json(hook_command::posix_only(EARLIER_HOOKS, target)),
                "every call whose payload Cursor sends as a here-document",
            );
        let others = [
            (".cursor/mcp.json", Content::Json(servers), "Cursor has no Huddle tools"),
            (".cursor/cli.json", Content::Json(approval), "Cursor asks before each Huddle tool"),
            (
                ".cursor/rules/huddle.mdc",
                wiring::rule("alwaysApply: true"),
                "Cursor may not be told of Huddle's tools",
            ),
        ];
        let step = "Restart Cursor at the repository's root, and switch on the `huddle` MCP \
                    server: in its settings, or with `cursor-agent mcp enable huddle`";
        let others = others.map(|(path, it, without)| Config::everywhere(path, it, without));
        Wiring {
            configs: [hooks].into_iter().chain(others).collect(),
            next_steps: vec![step.into()],
            ..Wiring::default()
        }
    }

    fn hooks(&self) -> Option<&dyn Hooks> {
        Some(self)
    }

    fn headless(&self) -> Option<&dyn Headless> {
        Some(self)
    }

    fn plug_caller(&self, _: &RequestMeta) -> Option<Caller> {
        Some(Identity::latest(self, Process::launcher()?).into())
    }

    fn shell_caller(&self) -> Option<Caller> {
        if let Some(conversation) = variable("CURSOR_CONVERSATION_ID") {
            let host = process::ancestor_running(PROGRAM);
            return Some(Identity::of_id(self, &conversation, host).into());
        }
        variable("CURSOR_AGENT")?;
        let host = process::ancestor_running(PROGRAM).or_else(Process::launcher)?;
        Some(Identity::latest(self, host).into())
    }

    fn is_signed_in(&self, ask: &AskAgent<'_>) -> Option<bool> {
        let status = ask(&["status", "--format", "json"])?;
        serde_json::from_str::<Value>(&status.output).ok()?["isAuthenticated"].as_bool()
    }

    fn inspect(&self, _: &Inspection<'_>) -> Vec<Check> {
        vec![Check::unknown("trusted", "`cursor-agent mcp list` shows whether the Plug is loaded")]
    }
}
