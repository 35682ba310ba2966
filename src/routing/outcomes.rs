//! Verified outcomes: the launches whose work the tests have judged, in all of a person's repositories.
//!
//! A launch that crashed, or met a limit or a budget, says nothing of its model, and is not one.

use std::time::Duration;

use rusqlite::params;

use super::task::{TaskKind, TaskProfile, TaskSize};
use crate::agents::AgentModel;
use crate::error::Result;
use crate::git::Repo;
use crate::ids::AgentName;
use crate::settings::{Dollars, Environment, LaunchKind, ModelName};
use crate::store::{self, Db, Store, Tx};
use crate::sys::time::Timestamp;
use crate::usage::{Launch, LaunchOutcome};

const TIMEOUT: Duration = Duration::from_secs(10);

pub struct VerifiedOutcome {
    /// Whether it is of the repository that was asked about.
    pub is_here: bool,
    pub at: Timestamp,
    pub agent: AgentName,
    /// The one that was asked for, or else the one that the agent reported.
    pub model: Option<String>,
    /// Whether the vendor chose the model.
    pub is_default: bool,
    pub task: TaskProfile,
    pub has_passed: bool,
    pub cost: Option<Dollars>,
    pub seconds: f64,
}

/// What the tests have made of a launch.
pub struct TestVerdict<'a> {
    pub launch: &'a Launch,
    pub asked_for: Option<&'a ModelName>,
    pub task: TaskProfile,
    pub has_passed: bool,
}

impl VerifiedOutcome {
    pub fn is_of(&self, choice: &AgentModel) -> bool {
        let is_its = |model: &ModelName| self.model.as_deref() == Some(model.as_str());
        self.agent.as_str() == choice.agent.id()
            && choice.model.as_ref().map_or(self.is_default, is_its)
    }
}

impl<'a> TestVerdict<'a> {
    /// Of a launch that was judged before outcomes were kept, from what its room knows.
    pub fn of_earlier(launch: &'a Launch) -> Option<Self> {
        let kind = match launch.kind {
            LaunchKind::Tests => TaskKind::Test,
            LaunchKind::Docs => TaskKind::Docs,
            _ => TaskKind::General,
        };
        let has_passed = launch.outcome == LaunchOutcome::Passed;
        let task = TaskProfile { kind, size: TaskSize::Medium };
        (has_passed || launch.outcome == LaunchOutcome::Failed).then_some(Self {
            launch,
            asked_for: None,
            task,
            has_passed,
        })
    }
}

pub fn exist(environment: &Environment) -> bool {
    environment.data_folder().is_ok_and(|folder| store::OUTCOMES.exists_in(folder))
}

pub fn open(environment: &Environment) -> Result<Store> {
    let folder = environment.data_folder()?;
    Store::open(&store::OUTCOMES, folder, &environment.clock, TIMEOUT).map_err(|error| {
        let file = folder.join(store::OUTCOMES.file_name);
        crate::error::Error::new(format!("cannot open the outcomes in `{}`", file.display()))
            .detail(error.message)
            .hint("move that file away to start afresh")
    })
}

/// A launch's first verdict stands.
pub fn add(tx: &Tx<'_>, repo: &Repo, verdict: &TestVerdict<'_>) -> Result<()> {
    let TestVerdict { launch, asked_for, task, has_passed } = verdict;
    let values = params![
        repo.key(),
        launch.id,
        launch.started_at,
        launch.agent,
        asked_for.map(ModelName::as_str).or(launch.model.as_deref()),
        asked_for.is_none(),
        task.kind,
        task.size,
        has_passed,
        launch.cost,
        launch.seen_at.since(launch.started_at).as_secs_f64(),
    ];
    tx.execute("INSERT OR IGNORE INTO outcomes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)
        .map(drop)
}

/// Oldest first.
pub fn all(db: &Db, here: Option<&Repo>) -> Result<Vec<VerifiedOutcome>> {
    let sql = "SELECT *, repository IS ? AS is_here FROM outcomes ORDER BY at";
    db.rows(sql, [here.map(Repo::key)], |row| {
        Ok(VerifiedOutcome {
            is_here: row.get("is_here")?,
            at: row.get("at")?,
            agent: row.get("agent")?,
            model: row.get("model")?,
            is_default: row.get("is_default")?,
            task: TaskProfile { kind: row.get("kind")?, size: row.get("size")? },
            has_passed: row.get("has_passed")?,
            cost: row.get("cost")?,
            seconds: row.get("seconds")?,
        })
    })
}
