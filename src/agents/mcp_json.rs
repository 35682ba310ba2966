//! `.mcp.json`, which Claude Code and Copilot both read.

use serde_json::{Value, json};

use super::ConnectTarget;

pub const FILE: &str = ".mcp.json";
/// Copilot reads this only where there is no [`FILE`].
pub const COPILOT_FILE: &str = ".github/mcp.json";

/// Huddle's part of the file.
pub fn servers(target: &ConnectTarget<'_>) -> Value {
    let mut server = target.server();
    server["alwaysLoad"] = true.into();
    json!({"mcpServers": {"huddle": server}})
}

/// Whether the person keeps Copilot's servers in its own file, which a new `.mcp.json` would hide.
pub fn would_hide_copilots(target: &ConnectTarget<'_>) -> bool {
    target.has_own(COPILOT_FILE) && !target.has_own(FILE)
}
