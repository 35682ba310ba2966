//! Worktrees: a checkout and a branch for one line of work.

pub mod made_branch;
pub mod ports;
pub mod provision;
pub mod received;

use std::path::{Path, PathBuf};

use rusqlite::{Row, params};

use crate::error::{Error, Result};
use crate::events::{self, Event};
use crate::git::{Branch, Checkout, CheckoutId, CommitId, History, Repo};
use crate::ids::{AgentName, MemberName, SessionId, WorktreeName};
use crate::settings::Environment;
use crate::store::{Db, Tx};
use crate::sys::digest::Digest;
use crate::sys::files;
use crate::sys::process::Process;
use crate::sys::time::Timestamp;
use crate::text;

/// The record of a worktree: one that `attach` has made, or one that Huddle has found.
///
/// `attach` reopens it any number of times. `land` brings its work onto `target` and leaves it in
/// place. `detach` removes it, unless work would be lost. Its name never changes. An attached one's
/// record can outlive the folder, which the person may delete, so reach the files through
/// [`Worktree::checkout`]. A found one's record follows its checkout, and goes with it.
#[derive(Clone, Debug)]
pub struct Worktree {
    pub name: WorktreeName,
    /// The agent that it was last opened with, or else the person's.
    pub agent: AgentName,
    pub root: PathBuf,
    /// If it `is_detached`, only the name that its work would be pushed under.
    pub branch: Branch,
    pub is_detached: bool,
    /// Git's id for it, if somebody else made it.
    pub found_as: Option<CheckoutId>,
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

    pub fn is_attached(&self) -> bool {
        self.found_as.is_none()
    }

    /// The teammate that has sent it, if it is such a branch.
    pub fn sender(&self) -> Option<MemberName> {
        self.name.split_member().map(|(member, _)| member)
    }

    /// The command that opens an agent in it.
    pub fn reopening(&self) -> String {
        let agent = if self.agent == AgentName::person() { "AGENT" } else { self.agent.as_str() };
        format!("huddle attach {agent} --name {}", self.name)
    }

    /// Its newest commit. `None` if its branch has been deleted.
    pub fn tip(&self, repo: &Repo) -> Result<Option<CommitId>> {
        if self.is_detached {
            self.checkout(repo).map_or(Ok(None), |checkout| checkout.head_commit())
        } else {
            repo.here().history().tip(&self.branch)
        }
    }

    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            name: row.get("name")?,
            agent: row.get("agent")?,
            root: row.get::<_, String>("root")?.into(),
            branch: row.get("branch")?,
            is_detached: row.get("is_detached")?,
            found_as: row.get("found_as")?,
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
    let unique = repo.key();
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
    let Worktree { name, agent, root, branch, is_detached, found_as, target, .. } = worktree;
    tx.execute(
        "INSERT INTO worktrees (name, agent, root, branch, is_detached, found_as, is_wired, target,
             port, is_trial, made_at)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6 IS NULL, ?7, ?8, ?9, ?10)",
        params![
            name,
            agent,
            root.to_string_lossy(),
            branch,
            is_detached,
            found_as,
            target,
            worktree.port,
            worktree.is_scratch,
            worktree.made_at
        ],
    )?;
    if worktree.is_attached() && worktree.sender().is_none() {
        events::record(tx, by, &Event::Attached { worktree: name.clone() })?;
    }
    Ok(())
}

pub fn update(tx: &Tx<'_>, worktree: &Worktree) -> Result<()> {
    let Worktree { name, agent, root, branch, is_detached, target, is_set_up, .. } = worktree;
    let sql = "UPDATE worktrees SET agent = ?, root = ?, branch = ?, is_detached = ?, target = ?,
               is_set_up = ? WHERE name = ?";
    let root = root.to_string_lossy();
    tx.execute(sql, params![agent, root, branch, is_detached, target, is_set_up, name]).map(drop)
}

pub fn remove(tx: &Tx<'_>, name: &WorktreeName, by: SessionId) -> Result<()> {
    forget(tx, name)?;
    events::record(tx, by, &Event::Detached { worktree: name.clone() })
}

/// As [`remove`], for one that somebody has removed with git.
pub fn forget(tx: &Tx<'_>, name: &WorktreeName) -> Result<()> {
    tx.execute("DELETE FROM launches WHERE worktree = ?", [name])?;
    tx.execute("DELETE FROM furnishings WHERE worktree = ?", [name])?;
    tx.execute("DELETE FROM landings WHERE worktree = ? AND stage != 'landed'", [name])?;
    tx.execute("DELETE FROM worktrees WHERE name = ?", [name]).map(drop)
}

/// The found ones that have yet to be wired.
pub fn unwired(db: &Db) -> Result<Vec<Worktree>> {
    db.rows("SELECT * FROM worktrees WHERE NOT is_wired", [], Worktree::from_row)
}

pub fn mark_wired(tx: &Tx<'_>, name: &WorktreeName) -> Result<()> {
    tx.execute("UPDATE worktrees SET is_wired = 1 WHERE name = ?", [name]).map(drop)
}

/// Notes that the branch's commit `tip` has landed as the target's commit `result`.
pub fn record_landed(
    tx: &Tx<'_>,
    name: &WorktreeName,
    tip: &CommitId,
    result: &CommitId,
) -> Result<()> {
    let sql = "UPDATE worktrees SET landed_tip = ?, landed_as = ? WHERE name = ?";
    tx.execute(sql, params![tip, result, name]).map(drop)
}

/// A commit of a worktree's branch that has landed.
pub struct LandedTip {
    pub tip: CommitId,
    /// The target's commit that it became.
    pub result: CommitId,
}

/// A guest's main checkout lands too, and has no row but its landings'.
pub fn last_landed(db: &Db, name: &WorktreeName) -> Result<Option<LandedTip>> {
    let sql = if named(db, name)?.is_some() {
        "SELECT landed_tip, landed_as FROM worktrees WHERE name = ? AND landed_as NOT NULL"
    } else {
        "SELECT tip, result FROM landings WHERE worktree = ? AND stage = 'landed' AND tip NOT NULL
         ORDER BY id DESC"
    };
    db.row(sql, [name], |row| Ok(LandedTip { tip: row.get(0)?, result: row.get(1)? }))
}

/// The commit of a branch at `tip` whose work a target at `base` has only by a squash or a rebase.
/// Git cannot tell that, and would count that work as new.
pub fn squashed(
    db: &Db,
    history: &History,
    name: &WorktreeName,
    [tip, base]: [&CommitId; 2],
) -> Result<Option<LandedTip>> {
    let Some(landed) = last_landed(db, name)? else { return Ok(None) };
    let still_holds = landed.tip != landed.result
        && history.contains(tip, &landed.tip)?
        && !history.contains(base, &landed.tip)?
        && history.contains(base, &landed.result)?;
    Ok(still_holds.then_some(landed))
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
