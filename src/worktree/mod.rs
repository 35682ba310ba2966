//! Attached worktrees: a checkout and a branch for one line of work, outside the repository.

pub mod ports;
pub mod provision;

use std::path::{Path, PathBuf};

use rusqlite::{Row, params};

use crate::error::{Error, Result};
use crate::events::{self, Event};
use crate::git::{Branch, Checkout, Repo};
use crate::ids::{AgentName, SessionId, WorktreeName};
use crate::settings::Environment;
use crate::store::{Db, Tx};
use crate::sys::digest::Digest;
use crate::sys::files;
use crate::sys::process::Process;
use crate::sys::time::Timestamp;
use crate::text;

/// The record of an attached worktree.
///
/// `attach` creates it with the branch `huddle/NAME`, and reopens it any number of times. `land`
/// merges that branch into `target` and leaves the worktree in place. `detach` removes it, unless
/// work would be lost. Its name and root never change. The record can outlive the folder, which the
/// person may delete, so reach the files through [`Worktree::checkout`].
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
    pub is_scratch: bool,
    pub made_at: Timestamp,
}

impl Worktree {
    /// `None` if its folder has been removed.
    pub fn checkout(&self, repo: &Repo) -> Option<Checkout> {
        repo.own_checkout_at(&self.root)
    }

    /// Whether its folder is there and git has lost track of it, as after the repository is moved.
    pub fn needs_repair(&self, repo: &Repo) -> bool {
        self.root.join(".git").exists() && self.checkout(repo).is_none()
    }

    pub fn require_intact(&self, repo: &Repo) -> Result<()> {
        if !self.needs_repair(repo) {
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
            is_scratch: row.get("is_trial")?,
            made_at: row.get("made_at")?,
        })
    }
}

/// Where this repository's worktrees go.
pub fn folder(repo: &Repo, environment: &Environment) -> Result<PathBuf> {
    let project = repo.leading_checkout().root;
    let project = project.file_name().unwrap_or_default().to_string_lossy();
    let unique = Digest::of(repo.common_dir().as_os_str().as_encoded_bytes()).short();
    let name = format!("{project}-{}", text::cut(&unique, 8));
    Ok(files::resolve(&environment.data_folder()?.join("worktrees").join(name)))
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
    let Worktree { name, agent, root, target, port, is_scratch, made_at, .. } = worktree;
    tx.execute(
        "INSERT INTO worktrees (name, agent, root, target, port, is_trial, made_at)
         VALUES (?, ?, ?, ?, ?, ?, ?)",
        params![name, agent, root.to_string_lossy(), target, port, is_scratch, made_at],
    )?;
    events::record(tx, by, &Event::Attached { worktree: name.clone() })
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
    events::record(tx, by, &Event::Detached { worktree: name.clone() })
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
