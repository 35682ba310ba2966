//! Landings: the queue of them, and what became of each.
//!
//! A landing's row is its place in the queue, and the lock of the same number shows that it is
//! still running. It goes ahead once every earlier one has finished or lost its lock.

pub mod gate;
pub mod scratch;

use rusqlite::{Row, params};

use crate::error::Result;
use crate::events::{self, Event};
use crate::git::{Branch, CommitId};
use crate::sessions::SessionId;
use crate::store::{Db, Tx, sql_enum, sql_newtype};
use crate::time::Timestamp;
use crate::worktree::{Worktree, WorktreeName};

#[derive(Clone, Debug)]
pub struct Landing {
    pub id: LandingId,
    pub worktree: WorktreeName,
    pub target: Branch,
    pub lander: SessionId,
    pub stage: Stage,
    /// From [`Stage::Moving`] on.
    pub advance: Option<Advance>,
    pub problem: Option<String>,
    pub at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LandingId(i64);
sql_newtype!(LandingId: rowid);

/// The target's move, from where it was to the commit that passed the gate.
#[derive(Clone, Debug)]
pub struct Advance {
    pub from: CommitId,
    pub to: CommitId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Queued,
    Testing,
    Moving,
    Landed,
    /// Tested, and pushed for a pull request.
    Pushed,
    /// The branch has something to fix: a conflict, or red tests.
    Rejected,
    /// It was killed, or something other than the branch stood in the way.
    Abandoned,
}
sql_enum!(Stage {
    Queued = "queued",
    Testing = "testing",
    Moving = "moving",
    Landed = "landed",
    Pushed = "pushed",
    Rejected = "rejected",
    Abandoned = "abandoned",
});

impl Landing {
    pub fn lock_name(&self) -> String {
        format!("landing-{}", self.id.0)
    }

    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let (from, to): (Option<_>, Option<_>) = (row.get("base")?, row.get("result")?);
        Ok(Self {
            id: row.get("id")?,
            worktree: row.get("worktree")?,
            target: row.get("target")?,
            lander: row.get("lander")?,
            stage: row.get("stage")?,
            advance: from.zip(to).map(|(from, to)| Advance { from, to }),
            problem: row.get("problem")?,
            at: row.get("at")?,
        })
    }
}

impl Stage {
    pub fn is_over(self) -> bool {
        !matches!(self, Self::Queued | Self::Testing | Self::Moving)
    }
}

pub fn enqueue(tx: &Tx<'_>, worktree: &Worktree, lander: SessionId) -> Result<Landing> {
    let (stage, at) = (Stage::Queued, tx.now);
    let (worktree, target) = (worktree.name.clone(), worktree.target.clone());
    let id = tx.insert(
        "INSERT INTO landings (worktree, target, lander, stage, at) VALUES (?, ?, ?, ?, ?)",
        params![worktree, target, lander, stage, at],
    )?;
    Ok(Landing { id, worktree, target, lander, stage, advance: None, problem: None, at })
}

pub fn save(tx: &Tx<'_>, landing: &Landing) -> Result<()> {
    let Landing { id, worktree, target, stage, advance, problem, .. } = landing;
    let (from, to) = advance.as_ref().map(|advance| (&advance.from, &advance.to)).unzip();
    tx.execute(
        "UPDATE landings SET stage = ?, base = ?, result = ?, problem = ?, at = ? WHERE id = ?",
        params![stage, from, to, problem, tx.now, id],
    )?;
    let event =
        Event::Landing { worktree, target, stage: *stage, commit: to, problem: problem.as_deref() };
    events::record(tx, landing.lander, &event)
}

/// The queue, first to last.
pub fn unfinished(db: &Db) -> Result<Vec<Landing>> {
    let sql = "SELECT * FROM landings WHERE stage IN ('queued', 'testing', 'moving') ORDER BY id";
    db.rows(sql, [], Landing::from_row)
}

/// Newest first.
pub fn recent(db: &Db, most: u32) -> Result<Vec<Landing>> {
    db.rows("SELECT * FROM landings ORDER BY id DESC LIMIT ?", [most], Landing::from_row)
}

/// The last landing that gave a verdict on this worktree's branch.
pub fn last_verdict(db: &Db, worktree: &WorktreeName) -> Result<Option<Landing>> {
    let sql = "SELECT * FROM landings WHERE worktree = ?
               AND stage IN ('landed', 'pushed', 'rejected') ORDER BY id DESC LIMIT 1";
    db.row(sql, [worktree], Landing::from_row)
}

/// What the branch has yet to fix, if its last landing was rejected.
pub fn rejection(db: &Db, worktree: &WorktreeName) -> Result<Option<String>> {
    let rejected = last_verdict(db, worktree)?.filter(|last| last.stage == Stage::Rejected);
    Ok(rejected.and_then(|last| last.problem))
}
