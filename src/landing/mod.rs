//! Landings: the queue of them, and what became of each.
//!
//! A landing's row is its place in the queue, and the lock of the same number shows that it is
//! still running. It goes ahead once every earlier one has finished or lost its lock.

mod message;
mod pull_request_text;
pub mod test_checkout;
pub mod test_command;

use rusqlite::{Row, params};

pub use self::message::CommitMessage;
pub use self::pull_request_text::PullRequestText;
use crate::error::Result;
pub use crate::events::LandingStage;
use crate::events::{self, Event};
use crate::git::{Branch, CommitId};
use crate::ids::{LandingId, SessionId, WorktreeName};
use crate::store::{Db, Tx};
use crate::sys::sql::sql_enum;
use crate::sys::time::Timestamp;
use crate::worktree::Worktree;

/// One attempt to merge a worktree's branch into its target.
///
/// It goes from `Queued` through `Testing`, unless the tests are skipped, to `Moving` and `Landed`.
/// It is tested again if the target moves meanwhile, and can also end as `Pushed`, `Rejected` or
/// `Abandoned`. Its process holds the lock of [`Landing::lock_name`] throughout, so an unfinished
/// landing whose lock is free was killed. `target_move` is saved before the target moves, which
/// lets another process finish the move.
#[derive(Clone, Debug)]
pub struct Landing {
    pub id: LandingId,
    pub worktree: WorktreeName,
    pub target: Branch,
    pub lander: SessionId,
    pub stage: LandingStage,
    /// From [`LandingStage::Moving`] on.
    pub target_move: Option<TargetMove>,
    /// The branch's commit that is landing, from then on too.
    pub tip: Option<CommitId>,
    pub problem: Option<String>,
    pub at: Timestamp,
}

/// The target's move, from where it was to the commit that passed the tests.
#[derive(Clone, Debug)]
pub struct TargetMove {
    pub from: CommitId,
    pub to: CommitId,
}

sql_enum!(LandingStage {
    Queued = "queued",
    Testing = "testing",
    Moving = "moving",
    Landed = "landed",
    Pushed = "pushed",
    Sent = "sent",
    Rejected = "rejected",
    Abandoned = "abandoned",
});

impl Landing {
    pub fn lock_name(&self) -> String {
        self.id.to_string()
    }

    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let (from, to): (Option<_>, Option<_>) = (row.get("base")?, row.get("result")?);
        Ok(Self {
            id: row.get("id")?,
            worktree: row.get("worktree")?,
            target: row.get("target")?,
            lander: row.get("lander")?,
            stage: row.get("stage")?,
            target_move: from.zip(to).map(|(from, to)| TargetMove { from, to }),
            tip: row.get("tip")?,
            problem: row.get("problem")?,
            at: row.get("at")?,
        })
    }
}

impl LandingStage {
    pub fn is_over(self) -> bool {
        !matches!(self, Self::Queued | Self::Testing | Self::Moving)
    }
}

pub fn enqueue(tx: &Tx<'_>, worktree: &Worktree, lander: SessionId) -> Result<Landing> {
    let (stage, at) = (LandingStage::Queued, tx.now);
    let (worktree, target) = (worktree.name.clone(), worktree.target.clone());
    let id = tx.insert(
        "INSERT INTO landings (worktree, target, lander, stage, at) VALUES (?, ?, ?, ?, ?)",
        params![worktree, target, lander, stage, at],
    )?;
    Ok(Landing {
        id,
        worktree,
        target,
        lander,
        stage,
        target_move: None,
        tip: None,
        problem: None,
        at,
    })
}

pub fn save(tx: &Tx<'_>, landing: &Landing) -> Result<()> {
    let Landing { id, worktree, target, stage, target_move, problem, .. } = landing;
    let (from, to) =
        target_move.as_ref().map(|target_move| (&target_move.from, &target_move.to)).unzip();
    tx.execute(
        "UPDATE landings SET stage = ?, base = ?, result = ?, tip = ?, problem = ?, at = ?
         WHERE id = ?",
        params![stage, from, to, landing.tip, problem, tx.now, id],
    )?;
    let event = Event::Landing {
        worktree: worktree.clone(),
        target: target.clone(),
        stage: *stage,
        commit: to.cloned(),
        problem: problem.clone(),
    };
    events::record(tx, landing.lander, &event)
}

/// The queue, first to last.
pub fn unfinished(db: &Db) -> Result<Vec<Landing>> {
    let sql = "SELECT * FROM landings WHERE stage IN ('queued', 'testing', 'moving') ORDER BY id";
    db.rows(sql, [], Landing::from_row)
}

/// Newest first.
pub fn recent(db: &Db, max: u32) -> Result<Vec<Landing>> {
    db.rows("SELECT * FROM landings ORDER BY id DESC LIMIT ?", [max], Landing::from_row)
}

/// The last landing that gave a verdict on this worktree's branch.
pub fn last_verdict(db: &Db, worktree: &WorktreeName) -> Result<Option<Landing>> {
    let sql = "SELECT * FROM landings WHERE worktree = ?
               AND stage IN ('landed', 'pushed', 'rejected') ORDER BY id DESC LIMIT 1";
    db.row(sql, [worktree], Landing::from_row)
}

pub fn last_landed_at(db: &Db, worktree: &WorktreeName) -> Result<Option<Timestamp>> {
    db.value("SELECT max(at) FROM landings WHERE worktree = ? AND stage = 'landed'", [worktree])
}

/// What the branch has yet to fix, if its last landing was rejected.
pub fn rejection(db: &Db, worktree: &WorktreeName) -> Result<Option<String>> {
    let rejected = last_verdict(db, worktree)?.filter(|last| last.stage == LandingStage::Rejected);
    Ok(rejected.and_then(|last| last.problem))
}

/// On a guest, the latest landing in which this commit was sent to the host.
pub fn sent(db: &Db, worktree: &WorktreeName, tip: &CommitId) -> Result<Option<Landing>> {
    let sql = "SELECT * FROM landings WHERE worktree = ? AND tip = ? ORDER BY id DESC LIMIT 1";
    db.row(sql, params![worktree, tip], Landing::from_row)
}

/// On a guest, the branches whose latest landing waits for the host.
pub fn still_sent(db: &Db) -> Result<Vec<WorktreeName>> {
    let sql = "SELECT worktree FROM landings
               WHERE id IN (SELECT max(id) FROM landings GROUP BY worktree) AND stage = 'sent'";
    db.rows(sql, [], |row| row.get(0))
}
