//! Names that people type and models read.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use crate::error::{Error, Result};
use crate::git::{self, Branch};
use crate::sys::sql::sql_newtype;
use crate::text;

/// The first part of a session's name: a known agent's id, or what an MCP client calls itself.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct AgentName(String);
sql_newtype!(AgentName);

impl AgentName {
    /// That of the session `you`.
    pub fn person() -> Self {
        Self::new("person")
    }

    /// Keeps only what is safe in a name that people type and models read.
    pub fn new(name: &str) -> Self {
        let name = name.to_ascii_lowercase();
        let words =
            name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        match crate::text::cut(&words.collect::<Vec<_>>().join("-"), 24).trim_end_matches('-') {
            "" => Self("client".to_owned()),
            slug => Self(slug.to_owned()),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for AgentName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// `claude-1`, `codex-2` or `you`, and in a team also `ana/codex-1` or `ana`. A name is never given to a second session.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, serde::Deserialize)]
pub struct SessionName(pub(super) String);
sql_newtype!(SessionName);

impl SessionName {
    /// Stands in a story for the doer of what no session did.
    pub fn huddle() -> Self {
        Self("huddle".to_owned())
    }

    /// The name for a model to read, to which "you" would mean itself.
    pub fn to_model(&self) -> &str {
        if self.is_person() { "the user" } else { &self.0 }
    }

    pub fn is_person(&self) -> bool {
        self.0 == "you"
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for SessionName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

const BRANCH_PREFIX: &str = "huddle/";

const MAX_NAME_LENGTH: usize = 60;

/// Safe as a folder's name, in a branch's name and in a command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
pub struct WorktreeName(pub(super) String);
sql_newtype!(WorktreeName);

impl WorktreeName {
    /// `codex-a`, `codex-b` and so on: letters, because sessions have the numbers.
    pub fn defaults(agent: &AgentName) -> impl Iterator<Item = Self> {
        let rounds = std::iter::once(String::new()).chain((2..=u16::MAX).map(|n| n.to_string()));
        rounds.flat_map(move |round| {
            ('a'..='z').map(move |letter| Self(format!("{agent}-{letter}{round}")))
        })
    }

    /// `feat-jira-12` for the branch or folder `feat/JIRA-12`, and then `feat-jira-12-2` and so on.
    pub fn after(source: &str) -> impl Iterator<Item = Self> + use<> {
        let words = source.trim_start_matches(BRANCH_PREFIX).split(|c: char| !c.is_alphanumeric());
        let plain = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        let stem =
            text::cut(&plain, MAX_NAME_LENGTH - "-99".len()).trim_end_matches('-').to_owned();
        let endings = std::iter::once(String::new()).chain((2..=99).map(|n| format!("-{n}")));
        endings.filter_map(move |ending| format!("{stem}{ending}").parse().ok())
    }

    pub fn branch(&self) -> Branch {
        Branch(format!("{BRANCH_PREFIX}{self}"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Takes the branch's name too.
impl FromStr for WorktreeName {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        // In lower case, because some volumes would take `API` and `api` for one folder.
        let name = word.trim().trim_start_matches(BRANCH_PREFIX).to_lowercase();
        let is_plain = name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        if is_plain && name.len() <= MAX_NAME_LENGTH && !name.starts_with(git::SCRATCH_NAME) {
            return Ok(Self(name));
        }
        let word = text::headline(word, MAX_NAME_LENGTH).unwrap_or_default();
        Err(Error::misuse(format!("`{word}` cannot be a worktree's name")).hint(format!(
            "use up to {MAX_NAME_LENGTH} letters, digits, `-` and `_`, as in `fix-login`"
        )))
    }
}

impl fmt::Display for WorktreeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
