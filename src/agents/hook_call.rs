//! A hook's input and Huddle's answer, in terms that are the same for every agent.

use std::path::PathBuf;

use serde_json::Value;

use super::{Caller, Dialog, NUDGE};
use crate::error::Error;
use crate::ids::CallId;
use crate::lines::{Proposal, Replacement};
use crate::settings;
use crate::sys::files::TouchedPath;

/// The event named in the wiring of a hook that waits in the background to wake its session.
pub const LISTEN: &str = "listen";

/// One run of a hook, in the same terms for every agent.
///
/// [`super::Hooks::read`] makes it from the vendor's payload, the room works out an [`Answer`], and
/// [`super::Hooks::write`] turns that into the vendor's output. It lasts for that one process, and
/// is never stored.
pub struct HookCall {
    pub caller: Caller,
    pub event: HookEvent,
    /// The agent's own name for the event, which its answer must repeat.
    pub event_name: String,
    /// Where relative paths start.
    pub cwd: PathBuf,
    /// The folder in which the session was opened, if the agent says. `cwd` follows its shell.
    pub opened_in: Option<PathBuf>,
    /// Whether context in the answer will reach the model. If not, it is kept for a later hook.
    pub carries_context: bool,
    pub model: Option<String>,
    /// Of the shell command that has just ended, if the agent says.
    pub command_output: Option<CommandOutput>,
    /// The same for a tool call's start, its [`Dialog`] and its end, so that a call beside it is not
    /// taken for the answer. Absent where the event is about no one call.
    pub fingerprint: Option<CallId>,
}

/// What a tool call is about to do to one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileEdit {
    pub path: TouchedPath,
    pub proposal: Proposal,
}

pub struct CommandOutput {
    pub command: String,
    /// Only for searching: it may still be in the agent's own JSON.
    pub output: String,
}

impl FileEdit {
    pub fn write(path: impl Into<PathBuf>, content: Option<&str>) -> Self {
        let proposal = content.map(|content| Proposal::Write(content.to_owned()));
        Self { path: TouchedPath::Write(path.into()), proposal: proposal.unwrap_or_default() }
    }

    /// If any of the `replacements` could not be read, the edit is unknown.
    pub(super) fn replace(
        path: impl Into<PathBuf>,
        replacements: impl IntoIterator<Item = Option<Replacement>>,
    ) -> Self {
        let all: Option<Vec<_>> = replacements.into_iter().collect();
        let proposal = all.filter(|all| !all.is_empty()).map(Proposal::Replace);
        Self { path: TouchedPath::Write(path.into()), proposal: proposal.unwrap_or_default() }
    }
}

impl From<TouchedPath> for FileEdit {
    fn from(path: TouchedPath) -> Self {
        Self { path, proposal: Proposal::Unknown }
    }
}

impl CommandOutput {
    /// `results` are the fields in which the agent puts what a command printed.
    pub(super) fn of(command: &Value, results: [&Value; 2]) -> Option<Self> {
        let output = results.into_iter().find(|it| !it.is_null())?.to_string();
        Some(Self { command: command.as_str()?.to_owned(), output })
    }
}

/// Reads a replacement from a tool's input, given the agent's names for its three fields.
pub(super) fn replacement(input: &Value, [old, new, everywhere]: [&str; 3]) -> Option<Replacement> {
    Some(Replacement {
        old: input[old].as_str()?.to_owned(),
        new: input[new].as_str()?.to_owned(),
        everywhere: input[everywhere] == true,
    })
}

#[derive(Debug, PartialEq, Eq)]
pub enum HookEvent {
    /// The model's context is new: the session has started, or was cleared or resumed.
    Start,
    /// The person has left this conversation for another, in the same session.
    Cleared,
    /// The model's context was summarised, perhaps in the middle of a turn.
    Compacted,
    /// A turn begins. The text is absent where the prompt is not the person's.
    Prompt(Option<String>),
    BeforeEdit {
        call: CallId,
        edits: Vec<FileEdit>,
    },
    BeforeShell {
        call: CallId,
        command: String,
        syntax: ShellSyntax,
    },
    BeforeOtherTool {
        call: CallId,
    },
    /// Tool calls have ended. If `run` is false, they may have been refused and not run.
    AfterTools {
        calls: Vec<CallId>,
        run: bool,
    },
    /// The model has finished. `extended` if a hook has already made this turn go on.
    TurnEnd {
        extended: bool,
        /// What the model said last, if the agent says.
        message: Option<String>,
    },
    /// The agent waits for the person to answer.
    DialogOpened(Dialog),
    /// Only from an agent that reports the answer itself.
    DialogClosed,
    /// The turn cannot go on until an allowance is renewed. The text is the agent's error.
    UsageLimit(Option<String>),
    /// The turn was cut short, by the person or by a failure.
    Interrupted,
    /// See [`LISTEN`].
    Listen,
    SubagentEnd,
    Exit,
    /// Nothing that concerns Huddle.
    Other,
}

/// The language that a shell command is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShellSyntax {
    Posix,
    PowerShell,
}

impl ShellSyntax {
    /// For an agent whose one shell tool runs the system's own shell.
    pub(super) fn of_system() -> Self {
        if settings::is_windows() { Self::PowerShell } else { Self::Posix }
    }
}

impl HookEvent {
    /// A prompt event. Text that Huddle itself sent, such as the [`NUDGE`], is left out.
    pub(super) fn prompt(text: Option<&str>) -> Self {
        let is_persons =
            |text: &&str| !text.contains(NUDGE) && !text.trim().starts_with("[Huddle]");
        Self::Prompt(text.filter(is_persons).map(str::to_owned))
    }
}

/// The event before a tool that neither edits nor runs a command, for an agent that sends the Plug
/// no call id. Only calls of Huddle's own tools need recording.
pub(super) fn before_other(tool: &str) -> HookEvent {
    if tool.contains("huddle_") {
        HookEvent::BeforeOtherTool { call: CallId::unnamed() }
    } else {
        HookEvent::Other
    }
}

/// The error for a guarded tool whose input does not say what it is about to do.
pub(super) fn unreadable_input(tool: &str) -> Error {
    Error::new(format!("the input of the `{tool}` tool has a form that Huddle does not know"))
}

#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub verdict: Verdict,
    /// Text for the model.
    pub context: Option<String>,
    /// Text for the person, or for the model where a hook cannot reach the person.
    pub warning: Option<String>,
}

impl Answer {
    /// All the text, for an agent whose hooks reach only the model.
    pub(super) fn context_and_warning(&self) -> Option<String> {
        let warning = self.warning.iter().map(|it| format!("[Huddle] Tell the user: {it}"));
        self.context.iter().cloned().chain(warning).reduce(|all, next| format!("{all}\n{next}"))
    }
}

/// There is no "allow": that would skip the agent's own permission prompt.
#[derive(Clone, Debug, Default)]
pub enum Verdict {
    #[default]
    Neutral,
    /// The tool does not run, and the model is given this reason.
    Deny(String),
    /// The person decides, and is shown this question.
    Ask(String),
    /// The turn goes on with this text.
    Extend(String),
    /// The idle session starts a turn.
    Wake,
}
