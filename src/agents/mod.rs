//! One adapter per vendor. Nothing outside this module and `hooks/` knows one agent from another.

mod acp;
mod aider;
mod amp;
mod antigravity;
mod choice;
mod claude;
mod claude_format;
mod claude_stream;
mod codex;
mod copilot;
mod cursor;
mod dialog;
mod gemini;
pub mod headless;
mod health;
mod hook_call;
mod hook_command;
mod identity;
pub mod isolated;
mod lineage;
mod mcp_json;
mod opencode;
pub mod patch;
mod registry;
pub mod roster;
pub mod transcript;
mod user_config;
mod wiring;

use std::path::{Path, PathBuf};

pub use self::choice::AgentModel;
pub use self::dialog::Dialog;
pub use self::health::{Check, CheckStatus, Inspection};
pub use self::hook_call::{
    Answer, CommandOutput, FileEdit, HookCall, HookEvent, LISTEN, ShellSyntax, Verdict,
};
pub use self::hook_command::{HookProcess, command_of};
pub use self::identity::{Caller, Identity, SessionKey, Speaker};
pub use self::lineage::Lineage;
pub use self::registry::{
    ALL, acp_agents, find, ids, is_huddle_hook, of_client, require, shell_callers, stored,
};
pub use self::wiring::{
    Config, ConnectTarget, Content, EarlierContent, MARKER, Place, Wiring, WiringScope,
    WorktreeLaunch, is_huddle_name,
};
use crate::error::Result;
use crate::sys::process::Process;

/// What an MCP client sent in a request's `_meta`.
pub type RequestMeta = serde_json::Map<String, serde_json::Value>;

/// The only text that is ever sent to wake a session. Codex shows it as if the user had typed it,
/// so it must not quote a peer's note.
pub const NUDGE: &str = "[Huddle] A note has come for you. Read it, here or with \
                         huddle_check_in, and act on it if that is needed.";

/// An agent's names, and the commands that install it and sign in to it.
pub struct Profile {
    /// The word for it in commands and session names.
    pub id: &'static str,
    pub title: &'static str,
    /// Its executables. The first opens it in a terminal; the others only show that it is
    /// installed.
    pub programs: &'static [&'static str],
    /// The start of the `clientInfo.name` that it sends to MCP servers, if it is an MCP client.
    pub mcp_client: Option<&'static str>,
    /// How long a Plug tool may wait, which is a little less than the agent allows an MCP call.
    /// `None` if that is not known.
    pub max_wait_seconds: Option<u64>,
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

/// The adapter for one vendor's program. By default it has no hooks and cannot be launched or
/// woken.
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

    /// Whether it is launched through the Agent Client Protocol, in place of [`Self::headless`].
    fn speaks_acp(&self) -> bool {
        false
    }

    /// Whether it has to be connected before it can take part.
    fn needs_wiring(&self) -> bool {
        self.obstacle().is_none() && !self.speaks_acp()
    }

    /// `None` for an agent whose usage Huddle learns only by launching it.
    fn transcripts(&self) -> Option<&dyn transcript::TranscriptFormat> {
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

    /// The last arguments for opening it with a first prompt. `None` if it has no way to take one.
    fn prompt_arguments(&self, _prompt: &str) -> Option<Vec<String>> {
        None
    }

    /// Whether one of its [`Wiring::generated_files`] is still as generated, and so safe to delete.
    fn is_as_generated(&self, _file: &Path) -> bool {
        true
    }

    /// Asks the agent's program, through `ask`. `None` if its answer does not settle the question.
    fn is_signed_in(&self, _ask: &health::AskAgent<'_>) -> Option<bool> {
        None
    }

    /// Checks the settings without which it does not load the wiring, such as trust in the folder.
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
pub trait Hooks: Sync {
    /// Whether another vendor's agent has run this one's hook, beside hooks of its own.
    fn is_from_another_agent(&self, _payload: &str) -> bool {
        false
    }

    /// Reads a hook's payload. `event` is for payloads that do not name their own.
    fn read(&self, payload: &str, event: Option<&str>) -> Result<HookCall>;

    /// What the hook prints. `None` leaves the agent to do as it would without Huddle. `event` is
    /// the agent's own name for it, or empty if the payload could not be read that far.
    fn write(&self, event: &str, answer: &Answer) -> Option<String>;

    /// Hands a hook's command its payload in the way that the agent does, for `huddle doctor`.
    fn process(&self, command: &str, payload: &str) -> HookProcess {
        HookProcess::in_shell("bash", command, payload)
    }

    /// What the person must know before its hooks are written anew.
    fn caveat_on_rewiring(&self) -> Option<&'static str> {
        None
    }

    /// Whether a hook can have the agent put a question to the person.
    fn can_ask(&self) -> bool {
        false
    }

    /// The arguments, any one of which has the agent run with nobody at a terminal.
    fn headless_arguments(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether somebody could answer the agent that runs as `host`.
    fn is_attended(&self, host: Option<Process>) -> bool {
        let arguments = host.map(Process::arguments).unwrap_or_default();
        let mut names = arguments.iter().filter_map(|word| word.split('=').next());
        !names.any(|name| self.headless_arguments().contains(&name))
    }

    /// What the person must do to make the hooks run, shown for a session in which they never have.
    fn how_to_guard(&self) -> &'static str;

    /// A hook call that announces a write of `file`, for `huddle doctor`: the event argument, if
    /// the hook command takes one, and the payload.
    fn sample_write(&self, file: &Path, cwd: &Path) -> (Option<&'static str>, serde_json::Value);
}

impl Profile {
    /// Where it is installed, if it is on PATH.
    pub fn find(&self) -> Option<PathBuf> {
        self.programs.iter().find_map(|program| which::which(program).ok())
    }

    /// The program that opens it in a terminal.
    pub fn find_cli(&self) -> Option<PathBuf> {
        std::path::absolute(which::which(self.programs.first()?).ok()?).ok()
    }

    pub fn install_command(&self) -> &'static str {
        match self.install {
            Install::BySystem { windows, .. } if cfg!(windows) => windows,
            Install::Everywhere(command) | Install::BySystem { unix: command, .. } => command,
        }
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
