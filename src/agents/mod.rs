//! One adapter per vendor. Nothing outside this module and `hooks/` knows one agent from another.

mod aider;
mod amp;
mod antigravity;
mod claude;
mod claude_format;
mod codex;
mod copilot;
mod cursor;
mod gemini;
pub mod headless;
mod health;
mod hook_call;
mod identity;
pub mod isolated;
mod mcp_json;
mod opencode;
pub mod patch;
pub mod roster;
mod wiring;

use std::path::{Path, PathBuf};

pub use self::health::{Check, CheckStatus, Inspection};
pub use self::hook_call::{Answer, HookCall, HookEvent, LISTEN, Verdict};
pub use self::identity::{Caller, Identity, Lineage, SessionKey, Speaker};
pub use self::wiring::{
    Config, ConnectTarget, Content, MARKER, Place, Wiring, WiringScope, WorktreeLaunch,
    is_huddle_hook, is_huddle_name,
};
use crate::error::{Error, Result};
use crate::text;

/// What an MCP client sent in a request's `_meta`.
pub type RequestMeta = serde_json::Map<String, serde_json::Value>;

/// All that is ever sent to wake a session. Codex shows it as the user's own words, so it carries
/// nobody else's.
pub const NUDGE: &str = "[Huddle] A note has come for you. Read it, here or with \
                         huddle_check_in, and act on it if that is needed.";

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

/// The plain facts about an agent.
pub struct Profile {
    /// The word for it in commands and session names.
    pub id: &'static str,
    pub title: &'static str,
    /// The first opens it in a terminal. Any other only shows that it is installed.
    pub programs: &'static [&'static str],
    /// How the `clientInfo.name` that it gives MCP servers begins, if it has a client.
    pub mcp_client: Option<&'static str>,
    /// Whether the adapter has been run against the real program.
    pub is_verified: bool,
    /// The vendor's own commands.
    pub install: Install,
    pub sign_in: Option<&'static str>,
}

pub enum Install {
    Everywhere(&'static str),
    BySystem { unix: &'static str, windows: &'static str },
}

/// How an idle session is woken.
pub enum WakeChannel {
    /// A hook of its own waits in the background, and answers with the [`NUDGE`].
    Listener,
    /// This sends it the [`NUDGE`].
    Command(std::process::Command),
}

pub trait Agent: Sync {
    fn profile(&self) -> &'static Profile;

    /// The config that connects it to Huddle.
    fn wiring(&self, target: &ConnectTarget<'_>) -> Wiring;

    /// Why it cannot be connected, if it cannot.
    fn obstacle(&self) -> Option<&'static str> {
        None
    }

    /// `None` for an agent whose edits Huddle cannot guard.
    fn hooks(&self) -> Option<&dyn Hooks> {
        None
    }

    /// `None` for an agent that Huddle cannot launch by itself.
    fn headless(&self) -> Option<&dyn headless::Headless> {
        None
    }

    /// Who is calling a Plug tool.
    fn plug_caller(&self, _meta: &RequestMeta) -> Option<Caller> {
        None
    }

    /// The session whose shell started this process, going by inherited variables.
    fn shell_caller(&self) -> Option<Caller> {
        None
    }

    fn wake_channel(&self, _session: &SessionKey) -> Option<WakeChannel> {
        None
    }

    /// The arguments that open it in an attached worktree, guarded, ahead of the person's own.
    fn launch_arguments(&self, _launch: &WorktreeLaunch<'_>) -> Vec<String> {
        Vec::new()
    }

    /// Whether a file of [`Wiring::litter`] is still only what the agent put there.
    fn is_own_litter(&self, _file: &Path) -> bool {
        true
    }

    /// Asks its program, through `ask`. `None` if there is no telling.
    fn is_signed_in(&self, _ask: &health::AskAgent<'_>) -> Option<bool> {
        None
    }

    /// What it must have been told by its user before it loads the wiring, such as folder trust.
    fn inspect(&self, _project: &Inspection<'_>) -> Vec<Check> {
        Vec::new()
    }

    fn id(&self) -> &'static str {
        self.profile().id
    }

    fn title(&self) -> &'static str {
        self.profile().title
    }
}

/// An agent's hook dialect.
pub trait Hooks {
    /// Reads a hook's payload. `event` is for payloads that do not name their own.
    fn read(&self, payload: &str, event: Option<&str>) -> Result<HookCall>;

    /// What the hook prints. To have no opinion is to print nothing.
    fn write(&self, call: &HookCall, answer: &Answer) -> Option<String>;

    /// Whether a hook can have the agent put a question to the person.
    fn can_ask(&self) -> bool {
        false
    }

    /// The step that makes a session's hooks run, for one whose hooks never have.
    fn how_to_guard(&self) -> &'static str;

    /// The event, where the command names it, and the payload that announce a write of `file`.
    fn sample_write(&self, file: &Path, cwd: &Path) -> (Option<&'static str>, serde_json::Value);
}

impl Profile {
    /// Where it is installed, if it is on PATH.
    pub fn find(&self) -> Option<PathBuf> {
        self.programs.iter().find_map(|program| which::which(program).ok())
    }

    /// The program that opens it in a terminal.
    pub fn find_cli(&self) -> Option<PathBuf> {
        std::path::absolute(which::which(self.programs[0]).ok()?).ok()
    }

    pub fn install_command(&self) -> &'static str {
        match self.install {
            Install::BySystem { windows, .. } if cfg!(windows) => windows,
            Install::Everywhere(command) | Install::BySystem { unix: command, .. } => command,
        }
    }
}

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
    ALL.iter().filter_map(|agent| agent.shell_caller()).collect()
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
