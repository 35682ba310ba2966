//! Attached worktrees: a checkout and a branch for one line of work, outside the repository.

pub mod furnishing;
pub mod ports;

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use rusqlite::{Row, params};
use serde::Serialize;

use crate::agents::AgentName;
use crate::digest::Digest;
use crate::error::{Error, Result};
use crate::events::{self, Event};
use crate::git::{self, Branch, Checkout, Repo};
use crate::process::Process;
use crate::sessions::SessionId;
use crate::store::{Db, Tx, sql_newtype};
use crate::time::Timestamp;
use crate::{files, settings, text};

const BRANCH_PREFIX: &str = "huddle/";
const LONGEST_NAME: usize = 60;

#[derive(Clone, Debug)]
pub struct Worktree {
    pub name: WorktreeName,
    /// The agent that it was last opened with.
    pub agent: AgentName,
    pub root: PathBuf,
    /// The branch that it started from, and lands on.
    pub target: Branch,
    pub port: u16,
    pub is_set_up: bool,
    /// Whether its work never lands, as with a race's.
    pub is_trial: bool,
    pub made_at: Timestamp,
}

/// Safe as a folder's name, in a branch's name and in a command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
pub struct WorktreeName(String);
sql_newtype!(WorktreeName);

impl Worktree {
    /// `None` if its folder has been removed.
    pub fn checkout(&self, repo: &Repo) -> Option<Checkout> {
        repo.own_checkout_at(&self.root)
    }

    /// Whether its folder is there and git has lost track of it, as after the repository is moved.
    pub fn is_adrift(&self, repo: &Repo) -> bool {
        self.root.join(".git").exists() && self.checkout(repo).is_none()
    }

    pub fn require_intact(&self, repo: &Repo) -> Result<()> {
        if !self.is_adrift(repo) {
            return Ok(());
        }
        Err(Error::new(format!("git has lost track of `{}`", self.root.display()))
            .detail("the repository may have been moved; nothing was changed")
            .hint("run `git worktree repair` in the main checkout"))
    }

    pub fn branch(&self) -> Branch {
        self.name.branch()
    }

    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            name: row.get("name")?,
            agent: row.get("agent")?,
            root: row.get::<_, String>("root")?.into(),
            target: row.get("target")?,
            port: row.get("port")?,
            is_set_up: row.get("is_set_up")?,
            is_trial: row.get("is_trial")?,
            made_at: row.get("made_at")?,
        })
    }
}

impl WorktreeName {
    /// `codex-a`, `codex-b` and so on: letters, because sessions have the numbers.
    pub fn defaults(agent: &AgentName) -> impl Iterator<Item = Self> {
        let rounds = std::iter::once(String::new()).chain((2..=u16::MAX).map(|n| n.to_string()));
        rounds.flat_map(move |round| {
            ('a'..='z').map(move |letter| Self(format!("{agent}-{letter}{round}")))
        })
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
        if is_plain && name.len() <= LONGEST_NAME && !name.starts_with(git::SCRATCH_NAME) {
            return Ok(Self(name));
        }
        let word = text::headline(word, LONGEST_NAME).unwrap_or_default();
        Err(Error::misuse(format!("`{word}` cannot be a worktree's name")).hint(format!(
            "use up to {LONGEST_NAME} letters, digits, `-` and `_`, as in `fix-login`"
        )))
    }
}

impl fmt::Display for WorktreeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Where this repository's worktrees go.
pub fn folder(repo: &Repo) -> Result<PathBuf> {
    let project = repo.leading_checkout().root;
    let project = project.file_name().unwrap_or_default().to_string_lossy();
    let unique = Digest::of(repo.common_dir().as_os_str().as_encoded_bytes()).short();
    let name = format!("{project}-{}", text::cut(&unique, 8));
    Ok(files::resolve(&settings::data_folder()?.join("worktrees").join(name)))
}

/// Oldest first.
pub fn all(db: &Db) -> Result<Vec<Worktree>> {
    db.rows("SELECT * FROM worktrees ORDER BY rowid", [], Worktree::from_row)
}

pub fn named(db: &Db, name: &WorktreeName) -> Result<Option<Worktree>> {
    db.row("SELECT * FROM worktrees WHERE name = ?", [name], Worktree::from_row)
}

pub fn at(db: &Db, root: &Path) -> Result<Option<Worktree>> {
    db.row("SELECT * FROM worktrees WHERE root = ?", [root.to_string_lossy()], Worktree::from_row)
}

pub fn add(tx: &Tx<'_>, worktree: &Worktree, by: SessionId) -> Result<()> {
    let Worktree { name, agent, root, target, port, is_trial, made_at, .. } = worktree;
    tx.execute(
        "INSERT INTO worktrees (name, agent, root, target, port, is_trial, made_at)
         VALUES (?, ?, ?, ?, ?, ?, ?)",
        params![name, agent, root.to_string_lossy(), target, port, is_trial, made_at],
    )?;
    events::record(tx, by, &Event::Attached { worktree: name })
}

pub fn update(tx: &Tx<'_>, worktree: &Worktree) -> Result<()> {
    let Worktree { name, agent, target, is_set_up, .. } = worktree;
    let sql = "UPDATE worktrees SET agent = ?, target = ?, is_set_up = ? WHERE name = ?";
    tx.execute(sql, params![agent, target, is_set_up, name]).map(drop)
}

pub fn remove(tx: &Tx<'_>, name: &WorktreeName, by: SessionId) -> Result<()> {
    tx.execute("DELETE FROM launches WHERE worktree = ?", [name])?;
    tx.execute("DELETE FROM furnishings WHERE worktree = ?", [name])?;
    tx.execute("DELETE FROM landings WHERE worktree = ? AND stage != 'landed'", [name])?;
    tx.execute("DELETE FROM worktrees WHERE name = ?", [name])?;
    events::record(tx, by, &Event::Detached { worktree: name })
}

pub fn record_launch(tx: &Tx<'_>, name: &WorktreeName, process: Process) -> Result<()> {
    let running = running_agents(tx, name)?;
    tx.execute("DELETE FROM launches WHERE worktree = ?", [name])?;
    for Process { pid, started, namespace } in running.into_iter().chain([process]) {
        let sql = "INSERT INTO launches (worktree, pid, started, namespace) VALUES (?, ?, ?, ?)";
        tx.execute(sql, params![name, pid, started, namespace])?;
    }
    Ok(())
}

/// The agents that `attach` started there, and that have not exited.
pub fn running_agents(db: &Db, name: &WorktreeName) -> Result<Vec<Process>> {
    let sql = "SELECT pid, started, namespace FROM launches WHERE worktree = ?";
    let mut launched = db.rows(sql, [name], |row| {
        Ok(Process { pid: row.get(0)?, started: row.get(1)?, namespace: row.get(2)? })
    })?;
    launched.retain(|process| !process.is_gone());
    Ok(launched)
}

pub fn is_trusted(db: &Db, command: &str) -> Result<bool> {
    db.value("SELECT count(*) FROM trusted_commands WHERE digest = ?", [Digest::of(command)])
}

pub fn trust(tx: &Tx<'_>, command: &str) -> Result<()> {
    tx.execute("INSERT OR IGNORE INTO trusted_commands VALUES (?)", [Digest::of(command)]).map(drop)
}
