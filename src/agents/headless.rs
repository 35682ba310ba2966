//! Launches an agent non-interactively, and reads its stream of events.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::settings::{Dollars, ModelName};
use crate::sys::time::Timestamp;

pub trait Headless: Sync {
    /// Adds to a command that has the wiring's arguments already.
    fn launch(&self, args: &LaunchArgs<'_>, command: &mut Command);

    /// Reads one line of its stream, or the content of [`LaunchArgs::report_file`].
    fn read(&self, line: &Value) -> Vec<StreamEvent>;

    /// Whether a resumed launch's [`StreamEvent::Total`] includes the conversation's earlier launches.
    fn counts_whole_conversation(&self) -> bool {
        false
    }

    /// Reads a line that is not JSON. `number` counts the lines.
    fn read_text(&self, _line: &str, _number: usize) -> Vec<StreamEvent> {
        Vec::new()
    }

    /// A conversation's transcript, for an agent whose stream gives no usage until it ends.
    fn find_transcript(&self, _conversation: &str) -> Option<PathBuf> {
        None
    }

    /// The lowest level that it can be held to.
    fn least_approvals(&self) -> Approvals {
        Approvals::Safe
    }

    /// How the names begin of what it leaves at a checkout's root for its own use.
    fn leftovers(&self) -> &'static [&'static str] {
        &[]
    }
}

pub struct LaunchArgs<'a> {
    pub prompt: &'a str,
    /// `None` if it may only read.
    pub approvals: Option<Approvals>,
    /// The conversation to go on with.
    pub resumes: Option<&'a str>,
    pub model: Option<&'a ModelName>,
    /// What is left to spend, for an agent that can hold itself to that.
    pub budget: Option<Dollars>,
    /// The starts of the commands that it may run, even with safe approvals.
    pub allowed_commands: &'a [String],
    /// The main checkout, whose trust a worktree may inherit.
    pub project: &'a Path,
    /// For an agent that will give its usage only in a file.
    pub report_file: &'a Path,
}

impl LaunchArgs<'_> {
    /// `--model` and the model, which is how most agents take it.
    pub(super) fn model_flag(&self) -> impl Iterator<Item = &str> {
        self.model.iter().flat_map(|model| ["--model", model.as_str()])
    }
}

/// What an agent may do unasked. Whatever else it tries is refused.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Approvals {
    /// Edit in its worktree, and run the tests
    #[default]
    Safe,
    /// Also run any command, in the vendor's sandbox if it has one
    Auto,
    /// Anything, with no sandbox
    Yolo,
}

/// An event in an agent's output stream, in terms that are the same for every agent.
#[derive(Debug, PartialEq)]
pub enum StreamEvent {
    Conversation(String),
    Model(String),
    /// A piece of its reply, to append to the text since its last tool call.
    Said(String),
    /// A tool call, in a few words.
    Did(String),
    /// One request to the model. A later report of the same step replaces this one.
    Step {
        id: String,
        usage: Usage,
    },
    /// The usage so far, which replaces the sum of the steps.
    Total(Usage),
    Failed(String),
    /// It has got over the last failure.
    Recovered,
    /// Why the vendor will not go on, where it says so in more than words.
    Refused(VendorRefusal),
    LimitResets(Timestamp),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VendorRefusal {
    /// A usage limit, or a throttle.
    Limit,
    SignedOut,
    /// [`LaunchArgs::budget`] is spent.
    Budget,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub tokens: Tokens,
    /// The vendor's own figure.
    pub cost: Option<Dollars>,
}

/// Token counts. The four are disjoint: `input` does not include cached tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tokens {
    pub input: i64,
    pub cache_read: i64,
    pub cache_write: i64,
    pub output: i64,
}

impl Tokens {
    pub fn total(self) -> i64 {
        self.input + self.cache_read + self.cache_write + self.output
    }

    /// Reads the four counts at these JSON pointers, given in the order of the fields.
    pub(super) fn at(value: &Value, pointers: [&str; 4]) -> Self {
        let count = |pointer| value.pointer(pointer).and_then(Value::as_i64).unwrap_or(0);
        let [input, cache_read, cache_write, output] = pointers.map(count);
        Self { input, cache_read, cache_write, output }
    }

    /// Subtracts the cached tokens from `input`, for a vendor that includes them there.
    pub(super) fn without_overlap(self) -> Self {
        Self { input: (self.input - self.cache_read - self.cache_write).max(0), ..self }
    }

    fn zip(self, other: Self, join: fn(i64, i64) -> i64) -> Self {
        Self {
            input: join(self.input, other.input),
            cache_read: join(self.cache_read, other.cache_read),
            cache_write: join(self.cache_write, other.cache_write),
            output: join(self.output, other.output),
        }
    }
}

impl Usage {
    /// Whether it has every token that `part` has.
    pub fn covers(self, part: Self) -> bool {
        self.tokens.total() >= part.tokens.total()
    }

    /// Vendors give a cost of 0 for a model whose price they do not know.
    pub(super) fn new(tokens: Tokens, cost: &Value) -> Self {
        Self { tokens, cost: cost.as_f64().filter(|cost| *cost > 0.0).map(Dollars) }
    }

    /// What has been added since it stood at `earlier`.
    pub fn since(self, earlier: Self) -> Self {
        let cost = self.cost.map(|cost| Dollars(cost.0 - earlier.cost.unwrap_or_default().0));
        let tokens = self.tokens.zip(earlier.tokens, |now, then| (now - then).max(0));
        Self { tokens, cost: cost.filter(|cost| cost.0 > 0.0) }
    }
}

impl std::iter::Sum for Tokens {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| sum.zip(part, i64::saturating_add))
    }
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            tokens: [sum.tokens, part.tokens].into_iter().sum(),
            cost: sum.cost.into_iter().chain(part.cost).reduce(|a, b| Dollars(a.0 + b.0)),
        })
    }
}

/// The event for `value`, if that is a string and not empty.
pub(super) fn text_event(value: &Value, report: fn(String) -> StreamEvent) -> Option<StreamEvent> {
    value.as_str().filter(|text| !text.is_empty()).map(|text| report(text.to_owned()))
}

/// A tool's name, and the argument that says most about the call.
pub(super) fn tool_call_event(tool: &Value, arguments: &Value) -> StreamEvent {
    let keys = ["command", "file_path", "filePath", "path", "pattern", "action"];
    let subject = keys.iter().find_map(|key| arguments[key].as_str()).unwrap_or_default();
    let tool = tool.as_str().unwrap_or_default();
    let tool = tool.rfind("huddle_").map_or(tool, |start| &tool[start..]);
    StreamEvent::Did(format!("{tool} {subject}"))
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
