//! How each agent and model has done, over some verified outcomes.

use std::collections::BTreeMap;

use super::estimate::Tally;
use super::outcomes::VerifiedOutcome;
use crate::settings::Dollars;

/// For a 95% interval.
const Z: f64 = 1.96;

pub struct LeaderboardRow<'a> {
    pub agent: &'a str,
    pub model: Option<&'a str>,
    pub tally: Tally,
    pub pass_rate: f64,
    /// Wilson's, which holds for few attempts too.
    pub interval: [f64; 2],
    /// Failed attempts are paid for too. `None` if none has passed, or no cost is known.
    pub cost_per_pass: Option<Dollars>,
    pub median_seconds: f64,
}

/// In order of the interval's lower end, so that one lucky pass does not lead.
pub fn rows<'a>(outcomes: &[&'a VerifiedOutcome]) -> Vec<LeaderboardRow<'a>> {
    let mut by_pair = BTreeMap::<_, Vec<&VerifiedOutcome>>::new();
    for &outcome in outcomes {
        by_pair
            .entry((outcome.agent.as_str(), outcome.model.as_deref()))
            .or_default()
            .push(outcome);
    }
    let mut rows: Vec<_> = by_pair.into_iter().map(|(pair, own)| row(pair, own)).collect();
    rows.sort_by(|a, b| b.interval[0].total_cmp(&a.interval[0]));
    rows
}

fn row<'a>(
    (agent, model): (&'a str, Option<&'a str>),
    mut own: Vec<&VerifiedOutcome>,
) -> LeaderboardRow<'a> {
    own.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    let tally = Tally::of(own.iter().copied());
    let pass_rate = f64::from(tally.passed) / f64::from(tally.attempts);
    let costs = own.iter().filter_map(|outcome| outcome.cost);
    let (spent, priced) = costs.fold((0.0, 0.0), |(sum, count), it| (sum + it.0, count + 1.0));
    LeaderboardRow {
        agent,
        model,
        tally,
        pass_rate,
        interval: wilson(pass_rate, tally.attempts.into()),
        cost_per_pass: Dollars::try_from(spent / priced / pass_rate).ok(),
        median_seconds: f64::midpoint(own[(own.len() - 1) / 2].seconds, own[own.len() / 2].seconds),
    }
}

fn wilson(rate: f64, attempts: f64) -> [f64; 2] {
    let spread = Z * Z / attempts;
    let margin = (spread * rate * (1.0 - rate) + spread * spread / 4.0).sqrt();
    [-margin, margin].map(|it| ((rate + spread / 2.0 + it) / (1.0 + spread)).clamp(0.0, 1.0))
}

#[cfg(test)]
#[test]
fn the_interval_is_wilsons() {
    let percent = |rate, attempts| wilson(rate, attempts).map(|it| format!("{:.1}", it * 100.0));
    assert_eq!(percent(0.8, 10.0), ["49.0", "94.3"]);
    assert_eq!(percent(0.0, 5.0), ["0.0", "43.4"]);
}
