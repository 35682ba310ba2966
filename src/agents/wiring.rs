//! What an adapter asks `huddle connect` to put in a project, and how to recognise it later.

use std::path::Path;

use serde_json::Value;

use crate::sys::digest::Digest;

/// The text that marks a whole file as written by Huddle.
pub const MARKER: &str = "Written by `huddle connect`";
/// For agents that may show the model neither the Plug's instructions nor a hook's briefing.
pub(super) const INSTRUCTION: &str = include_str!("../../hooks/instruction.md");

/// What the last release's hooks miss, being for POSIX shells alone and for fewer events.
pub(super) const PROMPTS_AND_WINDOWS: &str =
    "sessions on Windows; it would also show when one waits at a prompt";

/// The project that is being connected.
pub struct ConnectTarget<'a> {
    pub scope: WiringScope,
    /// How config should name the `huddle` binary.
    pub program: &'a str,
    /// Where [`Place::Room`] is.
    pub room_files: &'a Path,
    /// Whether `connect` may change the file at this path in every checkout.
    pub is_editable: &'a dyn Fn(&str) -> bool,
    /// Whether the person has a file at this path, other than one that `connect` made.
    pub is_persons: &'a dyn Fn(&str) -> bool,
}

/// The worktree that an agent is about to be opened in.
pub struct WorktreeLaunch<'a> {
    pub target: &'a ConnectTarget<'a>,
    /// The main checkout, if there is one, and the worktree.
    pub checkouts: &'a [&'a Path],
    /// The configs that the agent will not find there, as when git tracks the file.
    pub missing: &'a [Config],
    /// Whether its commands need the `PATH` that it is started with.
    pub needs_own_path: bool,
    pub own_arguments: &'a [std::ffi::OsString],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WiringScope {
    /// For this clone alone, and kept out of git.
    #[default]
    Local,
    /// Meant to be committed, so it holds no path of this machine.
    Shared,
}

/// All that one agent needs in a project in order to run Huddle's hooks and the Plug.
///
/// An adapter builds it afresh from a [`ConnectTarget`] whenever it is asked, and writes nothing.
/// `connect` merges it into the files and records it in the ledger; `doctor` and `disconnect` build
/// it again, to recognise what is there. For [`WiringScope::Shared`] it holds no path of this
/// machine.
#[derive(Default)]
pub struct Wiring {
    pub configs: Vec<Config>,
    /// What the person must still do.
    pub next_steps: Vec<String>,
    /// What the agent records outside the project. `disconnect` cannot remove that, so it prints
    /// this.
    pub external_records: Option<&'static str>,
    /// Files that the agent generates beside the wiring. `disconnect` deletes them if their folder
    /// holds nothing else.
    pub generated_files: &'static [&'static str],
}

/// Huddle's entries for one config file.
pub struct Config {
    pub place: Place,
    pub path: &'static str,
    pub content: Content,
    /// What sessions lack if this file cannot be written.
    pub without: &'static str,
    pub earlier: Option<EarlierContent>,
}

/// What the last release wrote in a config's place. It is in people's projects, perhaps committed,
/// and still counts as Huddle's wiring.
pub struct EarlierContent {
    pub content: Content,
    /// What it leaves unguarded.
    pub misses: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The agent reads the main checkout's copy from every worktree.
    MainCheckout,
    EveryCheckout,
    /// Huddle's own folder.
    Room,
}

/// Entries to merge into a file. They are untyped because each vendor's format is its own.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Content {
    Json(Value),
    /// Held as a JSON value, and written to the file as TOML.
    Toml(Value),
    /// A whole file of Huddle's own, which has the [`MARKER`] in it.
    File(String),
    /// Patterns for git to ignore.
    Excludes(Vec<String>),
}

impl Config {
    pub(super) fn everywhere(path: &'static str, content: Content, without: &'static str) -> Self {
        Self { place: Place::EveryCheckout, path, content, without, earlier: None }
    }

    /// Notes what the last release wrote, if that differs.
    pub(super) fn replacing(self, content: Content, misses: &'static str) -> Self {
        let earlier = (content != self.content).then_some(EarlierContent { content, misses });
        Self { earlier, ..self }
    }
}

/// The [`INSTRUCTION`] as a rule file.
pub(super) fn rule(front_matter: &str) -> Content {
    Content::File(format!("---\n{front_matter}\n---\n\n<!-- {MARKER} -->\n\n{INSTRUCTION}"))
}

impl ConnectTarget<'_> {
    pub(super) fn can_edit(&self, path: &str) -> bool {
        (self.is_editable)(path)
    }

    pub(super) fn has_own(&self, path: &str) -> bool {
        (self.is_persons)(path)
    }

    /// The Plug's entry, as most MCP clients take it.
    pub(super) fn server(&self) -> Value {
        serde_json::json!({"command": self.program, "args": ["mcp"]})
    }

    /// A plugin from `hooks/`, pointed at this binary.
    pub(super) fn plugin(&self, template: &str) -> String {
        template.replacen("\"huddle\"", &Value::from(self.program).to_string(), 1)
    }

    /// A name that no other repository on this machine gets.
    pub(super) fn unique_name(&self) -> String {
        format!("huddle-{}", Digest::of(self.room_files.as_os_str().as_encoded_bytes()).short())
    }
}

/// Whether a key or a list item in a config is one of the names that the adapters use.
pub fn is_huddle_name(name: &str) -> bool {
    let is_unique_name = |name: &str| {
        name.strip_prefix("huddle-")
            .is_some_and(|id| id.len() == 16 && id.bytes().all(|b| b.is_ascii_hexdigit()))
    };
    matches!(name, "huddle" | "mcp__huddle" | "mcp__plugin_huddle_huddle" | "Mcp(huddle:*)")
        || is_unique_name(name.strip_prefix("huddle@").unwrap_or(name))
}
