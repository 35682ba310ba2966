//! The record of launches: who ran, on what, how it ended and what it cost.

pub mod budget;
pub mod prices;
mod spending;
pub mod transcripts;

use std::fmt;

use rusqlite::{Row, params};

pub use self::spending::Spending;
use crate::agents::headless::{Tokens, Usage};
use crate::error::Result;
pub use crate::events::LaunchOutcome;
use crate::events::{self, Event};
pub use crate::ids::LaunchId;
use crate::ids::{AgentName, RunId, SessionId, SessionName, TaskId};
use crate::sessions::Session;
use crate::settings::{Dollars, LaunchKind};
use crate::store::{Db, Tx};
use crate::sys::sql::sql_enum;
use crate::sys::time::Timestamp;

#[derive(Clone, Debug)]
pub struct Launch {
    pub id: LaunchId,
    pub run: RunId,
    pub task: Option<TaskId>,
    pub agent: AgentName,
    /// `None` once the room has forgotten it.
    pub worker: Option<SessionName>,
    pub kind: LaunchKind,
    pub model: Option<String>,
    pub conversation: Option<String>,
    pub tokens: Tokens,
    /// `None` is unknown.
    pub cost: Option<Dollars>,
    /// Whether the cost is from a price table, and not the vendor's own figure.
    pub is_estimate: bool,
    pub outcome: LaunchOutcome,
    pub started_at: Timestamp,
    pub seen_at: Timestamp,
    /// The local date on which it started.
    pub day: String,
}

sql_enum!(LaunchOutcome {
    Running = "running",
    Finished = "finished",
    Passed = "passed",
    Failed = "failed",
    Crashed = "crashed",
    Hung = "hung",
    SignedOut = "signed_out",
    RateLimited = "rate_limited",
    OverBudget = "over_budget",
    Stopped = "stopped",
});

/// What some launches come to.
#[derive(Default)]
pub struct CostSummary {
    pub launches: usize,
    pub tokens: Tokens,
    pub seconds: u64,
    /// Of those whose cost is known.
    pub cost: Option<Dollars>,
    pub estimated: usize,
    pub unknown: usize,
}

pub fn begin(
    tx: &Tx<'_>,
    run: RunId,
    task: Option<TaskId>,
    by: &Session,
    kind: LaunchKind,
) -> Result<Launch> {
    let id = tx.insert(
        "INSERT INTO usage (run, task, session, agent, kind, outcome, started_at, seen_at)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?7)",
        params![run, task, by.id, by.agent, kind, LaunchOutcome::Running, tx.now],
    )?;
    events::record(tx, by.id, &Event::LaunchStarted { launch: id, run, task })?;
    get(tx, id)
}

pub fn get(db: &Db, id: LaunchId) -> Result<Launch> {
    Ok(select(db, "id = ?", [id])?.remove(0))
}

pub fn save(tx: &Tx<'_>, launch: &Launch) -> Result<()> {
    let Launch { id, model, conversation, tokens, cost, is_estimate, outcome, .. } = launch;
    set_outcome(tx, *id, LaunchOutcome::Running, *outcome)?;
    let Tokens { input, cache_read, cache_write, output } = tokens;
    let sql = "UPDATE usage SET model = ?, conversation = ?, input = ?,
                   cache_read = ?, cache_write = ?, output = ?, cost = ?, is_estimate = ?,
                   outcome = ?, seen_at = ?
               WHERE id = ?";
    let values = params![
        model,
        conversation,
        input,
        cache_read,
        cache_write,
        output,
        cost,
        is_estimate,
        outcome,
        tx.now,
        id
    ];
    tx.execute(sql, values).map(drop)
}

pub fn name_model(tx: &Tx<'_>, session: SessionId, model: &str) -> Result<()> {
    let sql = "UPDATE usage SET model = coalesce(model, ?) WHERE session = ? AND outcome = ?";
    tx.execute(sql, params![model, session, LaunchOutcome::Running]).map(drop)
}

/// Records what the tests made of a launch's work.
pub fn judge(tx: &Tx<'_>, id: LaunchId, has_passed: bool) -> Result<()> {
    let outcome = if has_passed { LaunchOutcome::Passed } else { LaunchOutcome::Failed };
    set_outcome(tx, id, LaunchOutcome::Finished, outcome)
}

/// For the launches of a Huddle that was killed.
pub fn stop_all(tx: &Tx<'_>) -> Result<()> {
    let running = select(tx, "outcome = ?", [LaunchOutcome::Running])?;
    running.iter().try_for_each(|it| set_outcome(tx, it.id, it.outcome, LaunchOutcome::Stopped))
}

/// Changes a launch's outcome and logs that, if the outcome is still what it `was`.
fn set_outcome(
    tx: &Tx<'_>,
    launch: LaunchId,
    was: LaunchOutcome,
    outcome: LaunchOutcome,
) -> Result<()> {
    let sql = "UPDATE usage SET outcome = ?1 WHERE id = ?2 AND outcome = ?3 AND outcome != ?1";
    if tx.execute(sql, params![outcome, launch, was])? == 0 {
        return Ok(());
    }
    let worker = tx.value("SELECT session FROM usage WHERE id = ?", [launch])?;
    events::record(tx, worker, &Event::LaunchEnded { launch, outcome })
}

/// Oldest first.
pub fn since(db: &Db, start: Timestamp) -> Result<Vec<Launch>> {
    select(db, "started_at >= ?", [start])
}

pub fn of_run(db: &Db, run: RunId) -> Result<Vec<Launch>> {
    select(db, "run = ?", [run])
}

fn select(db: &Db, condition: &str, params: impl rusqlite::Params) -> Result<Vec<Launch>> {
    let sql = format!(
        "SELECT *, date(started_at / 1000, 'unixepoch', 'localtime') AS day,
             (SELECT name FROM sessions WHERE sessions.id = usage.session) AS worker
         FROM usage WHERE {condition} ORDER BY id"
    );
    db.rows(&sql, params, Launch::from_row)
}

fn tokens_of(row: &Row<'_>) -> rusqlite::Result<Tokens> {
    Ok(Tokens {
        input: row.get("input")?,
        cache_read: row.get("cache_read")?,
        cache_write: row.get("cache_write")?,
        output: row.get("output")?,
    })
}

impl Launch {
    pub fn usage(&self) -> Usage {
        Usage { tokens: self.tokens, cost: self.cost }
    }

    /// Whether the agent got to the end, whatever the tests have made of it.
    pub fn has_finished(&self) -> bool {
        matches!(
            self.outcome,
            LaunchOutcome::Finished | LaunchOutcome::Passed | LaunchOutcome::Failed
        )
    }

    pub fn is_by(&self, worker: &SessionName) -> bool {
        self.worker.as_ref() == Some(worker)
    }

    /// The conversation to go on with. One that has crashed or hung might do so again, and one
    /// that has had no answer may not have been saved.
    pub fn resumable(self) -> Option<String> {
        let is_broken = matches!(self.outcome, LaunchOutcome::Crashed | LaunchOutcome::Hung);
        self.conversation.filter(|_| !is_broken && self.tokens.total() > 0)
    }

    /// Whether it was the work on this task, and not its review.
    pub fn built(&self, task: TaskId) -> bool {
        self.task == Some(task) && self.kind != LaunchKind::Review
    }

    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            run: row.get("run")?,
            task: row.get("task")?,
            agent: row.get("agent")?,
            worker: row.get("worker")?,
            kind: row.get("kind")?,
            model: row.get("model")?,
            conversation: row.get("conversation")?,
            tokens: tokens_of(row)?,
            cost: row.get("cost")?,
            is_estimate: row.get("is_estimate")?,
            outcome: row.get("outcome")?,
            started_at: row.get("started_at")?,
            seen_at: row.get("seen_at")?,
            day: row.get("day")?,
        })
    }
}

impl CostSummary {
    pub fn of<'a>(launches: impl IntoIterator<Item = &'a Launch>) -> Self {
        let launches: Vec<&Launch> = launches.into_iter().collect();
        let Usage { tokens, cost } = launches.iter().map(|it| it.usage()).sum();
        let time: std::time::Duration =
            launches.iter().map(|it| it.seen_at.since(it.started_at)).sum();
        Self {
            launches: launches.len(),
            tokens,
            seconds: time.as_secs(),
            cost,
            estimated: launches.iter().filter(|it| it.is_estimate).count(),
            unknown: launches.iter().filter(|it| it.cost.is_none()).count(),
        }
    }

    /// `3 launches`
    pub fn launch_count(&self) -> String {
        format!("{} launch{}", self.launches, if self.launches == 1 { "" } else { "es" })
    }
}

/// The cost: `$1.20`, `about $1.20`, `$1.20 + 2 unknown` or `unknown`.
impl fmt::Display for CostSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_rough = self.estimated > 0 && !self.cost.is_some_and(Dollars::is_below_a_cent);
        let about = if is_rough { "about " } else { "" };
        f.pad(&match (self.cost, self.unknown) {
            (None, 0) => "nothing".to_owned(),
            (None, _) => "unknown".to_owned(),
            (Some(cost), 0) => format!("{about}{cost}"),
            (Some(cost), unknown) => format!("{about}{cost} + {unknown} unknown"),
        })
    }
}

impl fmt::Display for LaunchOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Running => "is running",
            Self::Finished => "finished",
            Self::Passed => "passed",
            Self::Failed => "failed the tests",
            Self::Crashed => "crashed",
            Self::Hung => "hung",
            Self::SignedOut => "is signed out",
            Self::RateLimited => "is rate-limited",
            Self::OverBudget => "ran out of budget",
            Self::Stopped => "was stopped",
        })
    }
}
