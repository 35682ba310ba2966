//! What is left to spend. Tokens whose model has no price count at a cautious one.

use std::time::Duration;

use rusqlite::ToSql;

use super::prices;
use crate::agents::headless::Tokens;
use crate::error::{Error, Result};
use crate::ids::RunId;
use crate::settings::{Budget, Dollars};
use crate::store::Db;

/// One budget, and what has been spent of it.
pub struct Balance {
    /// The setting's name.
    period: &'static str,
    limit: Dollars,
    known: Dollars,
    /// At [`prices::CAUTIOUS`].
    assumed: Dollars,
}

/// Of the budget with the least left, if any is set. With no `run`, it is for one yet to begin.
pub fn tightest(db: &Db, budget: Budget, run: Option<RunId>) -> Result<Option<Balance>> {
    let mut balances = Vec::new();
    for (period, limit, days) in
        [("month", budget.month, 30), ("week", budget.week, 7), ("day", budget.day, 1)]
    {
        let Some(limit) = limit else { continue };
        let start = db.now() - Duration::from_hours(24 * days);
        balances.push(Balance::of(db, period, limit, ("started_at >= ?", &start))?);
    }
    if let Some(limit) = budget.run {
        balances.push(Balance::of(db, "run", limit, ("run = ?", &run))?);
    }
    // Of several that are used up, the longest: it is the last to let up.
    Ok(balances.into_iter().min_by(|a, b| a.left().0.total_cmp(&b.left().0)))
}

impl Balance {
    fn of(
        db: &Db,
        period: &'static str,
        limit: Dollars,
        (condition, value): (&str, &dyn ToSql),
    ) -> Result<Self> {
        let known =
            db.value(&format!("SELECT total(cost) FROM usage WHERE {condition}"), [value])?;
        let unpriced = format!("SELECT * FROM usage WHERE cost IS NULL AND {condition}");
        let tokens: Tokens = db.rows(&unpriced, [value], super::tokens_of)?.into_iter().sum();
        Ok(Self { period, limit, known, assumed: prices::cost(prices::CAUTIOUS, tokens, 0) })
    }

    pub fn left(&self) -> Dollars {
        Dollars((self.limit.0 - self.known.0 - self.assumed.0).max(0.0))
    }

    /// If it is used up.
    pub fn refusal(&self) -> Option<Error> {
        let Self { period, limit, known, assumed } = *self;
        let (limit, spent) = (limit.in_full(), Dollars(known.0 + assumed.0).in_full());
        let mut error =
            Error::new(format!("the {period}'s budget of {limit} is used up: {spent} is spent"));
        if assumed.0 > 0.0 {
            error = error.detail(format!(
                "{} of that is at a cautious price, for a model that has none in `prices`",
                assumed.in_full()
            ));
        }
        (self.left().0 <= 0.0).then(|| match period {
            "run" => error.hint("give a larger `--budget`"),
            _ => error.hint(format!("wait, or raise `budget.{period}` in the settings")),
        })
    }
}
