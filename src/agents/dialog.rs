//! What an agent shows the person when it cannot go on without them.

use serde::Deserialize;

use crate::ids::CallId;
use crate::sys::digest::Digest;
use crate::text;

/// Enough of a command or a patch to tell it from the others in its batch.
const FINGERPRINT_BYTES: usize = 512;

/// A prompt that the agent has opened. Its texts are as the agent gave them, secrets and all.
#[derive(Debug, PartialEq, Eq)]
pub enum Dialog {
    /// May this shell command run?
    Command(String),
    /// May another tool run? The text says which, and on what.
    Tool(Option<String>),
    Question(Option<String>),
    Plan,
}

impl Dialog {
    /// For a tool that the agent names, and what that would act on.
    pub(super) fn tool(name: &str, subject: Option<&str>) -> Self {
        Self::Tool(Some(subject.map_or_else(|| name.to_owned(), |it| format!("{name} {it}"))))
    }
}

/// The fields of a tool's input that say what it acts on.
#[derive(Default, Deserialize)]
pub(super) struct ToolSubject {
    command: Option<String>,
    #[serde(alias = "notebook_path", alias = "path")]
    file_path: Option<String>,
    url: Option<String>,
    #[serde(default)]
    questions: Vec<AskedQuestion>,
}

#[derive(Deserialize)]
struct AskedQuestion {
    question: String,
}

impl ToolSubject {
    pub fn text(&self) -> Option<&str> {
        let question = self.questions.first().map(|it| &it.question);
        let given = self.command.as_ref().or(self.file_path.as_ref()).or(self.url.as_ref());
        given.or(question).map(String::as_str)
    }
}

/// Stands for a tool call by what it acts on, since agents leave its id out of a prompt's event.
pub(super) fn fingerprint(subject: &str) -> CallId {
    CallId(Digest::of(text::cut(subject, FINGERPRINT_BYTES)).short())
}

/// Whether a model's error says that an allowance is spent. A plain rate limit is not one: the
/// agent retries by itself.
pub(super) fn is_usage_limit(error: &str) -> bool {
    let error = error.to_lowercase();
    ["usage limit", "quota", "out of credits"].iter().any(|words| error.contains(words))
}
