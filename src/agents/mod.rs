//! One adapter per vendor. Nothing outside this module and `hooks/` knows one agent from another.

mod claude;
mod codex;
mod codex_flags;
mod dialect;
mod hook_call;
mod identity;
mod patch;
pub mod scripted;
mod wiring;

pub use self::hook_call::{Answer, CallId, HookCall, HookEvent, LISTEN, Touch, Verdict};
pub use self::identity::{AgentName, Caller, Identity, SessionKey, Speaker};
pub use self::wiring::{
    Config, Content, Launch, Place, Scope, Site, Wiring, is_huddle_hook, is_huddle_name,
};
use crate::error::{Error, Result};
use crate::text;

/// What an MCP client sent in a request's `_meta`.
pub type RequestMeta = serde_json::Map<String, serde_json::Value>;

/// All that is ever sent to wake a session. Codex shows it as the user's own words, so it carries
/// nobody else's.
pub const NUDGE: &str = "[Huddle] A note has come for you. Read it, here or with \
    huddle_check_in, and act on it if that is needed.";

pub const ALL: &[&dyn Agent] = &[&claude::Claude, &codex::Codex];

/// How an idle session is woken.
pub enum WakeChannel {
    /// A hook of its own waits in the background, and answers with the [`NUDGE`].
    Listener,
    /// This sends it the [`NUDGE`].
    Command(std::process::Command),
}

pub trait Agent: Sync {
    /// The word for it in commands and session names, which is also its program's name.
    fn id(&self) -> &'static str;

    /// The product's name.
    fn title(&self) -> &'static str;

    /// Reads a hook's payload. `event` is for payloads that do not name their own.
    fn read_hook(&self, payload: &str, event: Option<&str>) -> Result<HookCall>;

    /// What the hook prints. To have no opinion is to print nothing.
    fn write_answer(&self, call: &HookCall, answer: &Answer) -> Option<String>;

    /// Whether a hook can have the agent put a question to the person.
    fn can_ask(&self) -> bool;

    /// The `clientInfo.name` that it gives MCP servers.
    fn mcp_client_name(&self) -> &'static str;

    /// Who is calling a Plug tool.
    fn plug_caller(&self, meta: &RequestMeta) -> Option<Caller>;

    /// The session whose shell started this process, going by inherited variables.
    fn shell_caller(&self) -> Option<Caller>;

    fn wake_channel(&self, session: &SessionKey) -> Option<WakeChannel>;

    /// The config that connects it to Huddle.
    fn wiring(&self, site: &Site<'_>) -> Wiring;

    /// The arguments that open it in an attached worktree, guarded, ahead of the person's own.
    fn launch_arguments(&self, launch: &Launch<'_>) -> Vec<String>;

    /// The step that makes a session's hooks run, for one whose hooks never have.
    fn how_to_guard(&self) -> &'static str;
}

pub fn find(id: &str) -> Option<&'static dyn Agent> {
    ALL.iter().copied().find(|agent| agent.id() == id)
}

/// As [`find`], for a name that a person typed.
pub fn require(name: &str) -> Result<&'static dyn Agent> {
    let spelled = name.to_lowercase().replace('-', " ");
    let is_meant =
        |agent: &&dyn Agent| agent.id() == spelled || agent.title().to_lowercase() == spelled;
    ALL.iter().copied().find(is_meant).ok_or_else(|| {
        Error::misuse(format!("Huddle has no agent called `{name}`"))
            .hint(format!("choose from {}", ids()))
    })
}

/// The agents' ids, as a list for people.
pub fn ids() -> String {
    text::list(ALL.iter().map(|agent| agent.id()), usize::MAX)
}

/// Who is calling a Plug tool, if the client is one of the known agents.
pub fn plug_caller(client_name: &str, meta: &RequestMeta) -> Option<Caller> {
    ALL.iter().find(|agent| agent.mcp_client_name() == client_name)?.plug_caller(meta)
}

/// Every session that this process's variables point to. An agent that was launched from
/// another's shell inherits that one's variables, so there can be several.
pub fn shell_callers() -> Vec<Caller> {
    ALL.iter().filter_map(|agent| agent.shell_caller()).collect()
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
