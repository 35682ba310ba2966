//! Aider. It can only be given a worktree of its own.

mod headless;

use super::headless::Headless;
use super::{Agent, ConnectTarget, Install, Profile, Wiring};

pub struct Aider;

impl Agent for Aider {
    fn profile(&self) -> &'static Profile {
        &Profile {
            id: "aider",
            title: "Aider",
            programs: &["aider"],
            mcp_client: None,
            max_wait_seconds: None,
            is_verified: true,
            install: Install::BySystem {
                unix: "curl -LsSf https://aider.chat/install.sh | sh",
                windows: "powershell -c \"irm https://aider.chat/install.ps1 | iex\"",
            },
            sign_in: None,
        }
    }

    fn wiring(&self, _: &ConnectTarget<'_>) -> Wiring {
        Wiring::default()
    }

    fn headless(&self) -> Option<&dyn Headless> {
        Some(self)
    }

    fn obstacle(&self) -> Option<&'static str> {
        Some(
            "it has no hooks and no MCP client, and before it edits a file it commits whatever \
             changes are there, other sessions' too",
        )
    }
}
