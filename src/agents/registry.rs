//! The list of known agents, and the ways to look one up.

use super::hook_command::agent_of_hook;
use super::{
    Agent, Caller, Identity, Profile, acp, aider, amp, antigravity, claude, codex, copilot, cursor,
    gemini, opencode,
};
use crate::error::{Error, Result};
use crate::ids::AgentName;
use crate::settings::Settings;
use crate::text;

pub const ALL: &[&dyn Agent] = &[
    &claude::Claude,
    &codex::Codex,
    &gemini::Gemini,
    &opencode::OpenCode,
    &copilot::Copilot,
    &cursor::Cursor,
    &antigravity::Antigravity,
    &amp::Amp,
    &aider::Aider,
];

pub fn find(id: &str) -> Option<&'static dyn Agent> {
    ALL.iter().copied().find(|agent| agent.id() == id)
}

/// As [`find`], for a name that a person typed.
pub fn require(name: &str) -> Result<&'static dyn Agent> {
    let spelled = name.trim().to_lowercase();
    let is_meant = |agent: &&dyn Agent| {
        let Profile { id, title, programs, mcp_client, .. } = agent.profile();
        let title = title.to_lowercase().replace(' ', "-");
        let mut names =
            [*id, &title].into_iter().chain(programs.iter().copied()).chain(*mcp_client);
        names.any(|name| name == spelled.replace(' ', "-"))
    };
    ALL.iter().copied().find(is_meant).ok_or_else(|| {
        Error::misuse(format!("Huddle has no agent called `{name}`")).hint(format!(
            "choose from {}; `huddle connect --print` is for any other MCP client",
            ids(ALL)
        ))
    })
}

/// As [`find`], for an id that a run has stored. Any other is an ACP agent's, whatever the settings
/// say by now.
pub fn stored(id: &str) -> &'static dyn Agent {
    find(id).unwrap_or_else(|| acp::named(id))
}

/// Those of the person's `[acp.NAME]` tables.
pub fn acp_agents(settings: &Settings) -> Result<Vec<&'static dyn Agent>> {
    let check = |name: &String| {
        let problem = if find(name).is_some() {
            "has the name of an agent that Huddle launches by itself"
        } else if AgentName::new(name).as_str() != name
            || AgentName::new(name) == AgentName::person()
        {
            "cannot name a session"
        } else {
            return Ok(acp::named(name));
        };
        Err(Error::new(format!("`[acp.{name}]` in the settings {problem}"))
            .hint("give it another name, of up to 24 letters, digits and hyphens"))
    };
    settings.acp.keys().map(check).collect()
}

/// Some agents' ids, as a list for people.
pub fn ids(agents: &[&dyn Agent]) -> String {
    text::list(agents.iter().map(|agent| agent.id()), usize::MAX)
}

/// The known agent that an MCP client is, if it is one.
pub fn of_client(client_name: &str) -> Option<&'static dyn Agent> {
    let name = client_name.to_lowercase();
    let is_it =
        |agent: &&dyn Agent| agent.profile().mcp_client.is_some_and(|it| name.starts_with(it));
    ALL.iter().copied().find(is_it)
}

/// Every session that this process's variables point to. An agent that was launched from
/// another's shell inherits that one's variables, so there can be several.
pub fn shell_callers() -> Vec<Caller> {
    let known = ALL.iter().filter_map(|agent| agent.shell_caller());
    known.chain(Identity::of_acp_worker().map(Caller::from)).collect()
}

/// Whether a hook's command is Huddle's, for any agent.
pub fn is_huddle_hook(command: &str) -> bool {
    agent_of_hook(command).is_some_and(|agent| find(&agent).is_some())
}
