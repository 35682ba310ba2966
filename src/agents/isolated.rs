//! Runs `huddle` in a throw-away repository, cut off from the session and the settings of whoever
//! asked. `demo` and `doctor` both do.

use std::path::PathBuf;
use std::process::Command;

/// The variables that name a session. They are set if Huddle was run from an agent's shell.
const INHERITED_IDENTITY: &[&str] = &[
    "AMP_CURRENT_THREAD_ID",
    "ANTIGRAVITY_CONVERSATION_ID",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "CODEX_SESSION_ID",
    "CODEX_THREAD_ID",
    "COPILOT_AGENT_SESSION_ID",
    "COPILOT_PROJECT_DIR",
    "CURSOR_AGENT",
    "CURSOR_CONVERSATION_ID",
    "GEMINI_CLI",
    "OPENCODE_PID",
];

/// A throw-away repository, and the `huddle` to run there.
pub struct IsolatedRepo {
    pub binary: PathBuf,
    pub repo: PathBuf,
    /// Stands in for the user's folders, so that their settings change nothing.
    pub home: PathBuf,
}

impl IsolatedRepo {
    /// `huddle`, as the person would run it.
    pub fn huddle(&self) -> Command {
        self.confine(Command::new(&self.binary))
    }

    /// Makes a command run in this repository, without the caller's identity or settings.
    pub fn confine(&self, mut command: Command) -> Command {
        for variable in INHERITED_IDENTITY.iter().copied().chain(crate::settings::variables()) {
            command.env_remove(variable);
        }
        command.current_dir(&self.repo).env("HUDDLE_HOME", &self.home);
        command
    }
}
