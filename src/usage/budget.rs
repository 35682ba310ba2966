//! Whether there is anything left to spend. What is of unknown cost cannot be counted.

use std::time::Duration;

use crate::error::{Error, Result};
use crate::ids::RunId;
use crate::settings::{Budget, Dollars};
use crate::store::Db;

/// The refusal, if a budget is used up.
pub fn exhausted(db: &Db, budget: Budget, run: RunId) -> Result<Option<Error>> {
    let refusal = |what: &str, limit: Dollars, spent: Dollars, next: &str| {
        let problem = format!("the {what}'s budget of {limit} is used up: {spent} is spent");
        (spent >= limit).then(|| Error::new(problem).hint(next))
    };
    let mut refusals = Vec::new();
    if let Some(limit) = budget.run {
        let spent = db.value("SELECT total(cost) FROM usage WHERE run = ?", [run])?;
        refusals.extend(refusal("run", limit, spent, "give a larger `--budget`"));
    }
    for (what, limit, days) in
        [("day", budget.day, 1), ("week", budget.week, 7), ("month", budget.month, 30)]
    {
        let Some(limit) = limit else { continue };
        let start = db.now() - Duration::from_hours(24 * days);
        let spent = db.value("SELECT total(cost) FROM usage WHERE started_at >= ?", [start])?;
        refusals.extend(refusal(
            what,
            limit,
            spent,
            &format!("wait, or raise `budget.{what}` in the settings"),
        ));
    }
    Ok(refusals.pop())
}
