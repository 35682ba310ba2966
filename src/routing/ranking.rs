//! Puts agents and models in order for a task. `advise`, `run` and `join` all go by this.

use super::catalogue::{Catalogue, CatalogueEntry};
use super::estimate::{self, Belief, Confidence, Tally, TrackRecord};
use super::outcomes::VerifiedOutcome;
use super::scores::ScoreTable;
use super::task::{TaskKind, TaskProfile, TaskSize};
use crate::agents::AgentModel;
use crate::settings::{Dollars, RoutingMethod, Settings, Tier};
use crate::usage::prices;

/// What a minute of waiting counts as. Without it, a model that is nearly free would come first
/// however seldom it passed.
const DOLLARS_A_MINUTE: f64 = 0.02;
/// A pair that is less likely than this comes after all that are not: its retries would fail alike.
const LEAST_CHANCE: f64 = 0.25;

pub struct Router<'a> {
    pub settings: &'a Settings,
    pub scores: Option<ScoreTable>,
    pub outcomes: Vec<VerifiedOutcome>,
    /// What may still be spent, if there is a budget.
    pub budget: Option<Dollars>,
    /// Ranks by a draw from each chance's distribution, which gives little-known pairs a turn.
    pub explores: bool,
}

/// What to expect of one pair on one task.
#[derive(Clone)]
pub struct Advice {
    pub entry: CatalogueEntry,
    pub pass_chance: f64,
    pub confidence: Confidence,
    pub attempt_cost: Dollars,
    /// Until an attempt passes. Likewise the seconds.
    pub expected_cost: Dollars,
    pub expected_seconds: f64,
    pub fits_budget: bool,
    pub reasons: Vec<String>,
    /// The lower is the better. Pairs that nothing tells apart have the same.
    pub merit: Merit,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Merit {
    is_over_budget: bool,
    /// Whether it is unlikely to pass; or under the rules, how many tiers too low it is.
    shortfall: u8,
    millionths: u64,
}

impl Router<'_> {
    /// The best first.
    pub fn rank(&self, task: TaskProfile, choices: &[AgentModel]) -> Vec<Advice> {
        let mut ranking: Vec<_> = choices.iter().map(|choice| self.assess(task, choice)).collect();
        ranking.sort_by_key(|advice| advice.merit);
        ranking
    }

    pub fn assess(&self, task: TaskProfile, choice: &AgentModel) -> Advice {
        let entry = Catalogue(self.settings).entry(choice);
        let by_rules = self.settings.route == RoutingMethod::Rules;
        let all = if by_rules { &[] } else { &self.outcomes[..] };
        let own: Vec<_> = all.iter().filter(|outcome| outcome.is_of(choice)).collect();
        let score =
            self.scores.as_ref().zip(choice.model.as_ref()).and_then(|(it, model)| it.of(model));
        let evidence = TrackRecord::of(&own, task);
        let belief = Belief::prior(entry.tier, score, task.size).given(&evidence);
        let scale = estimate::token_scale(all, |model| prices::of(model, &self.settings.prices));
        let cost = estimate::cost(&entry, &own, scale, task.size);
        let seconds = estimate::seconds(all, &own, task.size);
        let fits_budget = self.budget.is_none_or(|left| cost <= left);

        let mut reasons = vec![self.prior_reason(entry.tier, score)];
        let (shortfall, dollars) = if by_rules {
            let needed = tier_for(task);
            reasons.push(format!("by the rules, a {task} needs a {needed} model"));
            ((needed as u8).saturating_sub(entry.tier as u8), cost.0)
        } else {
            reasons.extend(evidence_reasons(&evidence, task.kind));
            let chance = if self.explores { belief.sample() } else { belief.mean };
            reasons.extend(
                self.explores.then(|| format!("ranked by a draw of {:.0}%", chance * 100.0)),
            );
            (u8::from(chance < LEAST_CHANCE), (cost.0 + seconds / 60.0 * DOLLARS_A_MINUTE) / chance)
        };
        if entry.price.is_none() && own.iter().all(|outcome| outcome.cost.is_none()) {
            reasons.push("it has no price, so its cost is at a cautious one".to_owned());
        }
        let left = self.budget.filter(|_| !fits_budget);
        reasons.extend(
            left.map(|it| format!("one attempt may cost more than the {} left", it.in_full())),
        );
        #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it saturates")]
        let millionths = (dollars * 1e6) as u64;
        Advice {
            entry,
            pass_chance: belief.mean,
            confidence: belief.confidence(),
            attempt_cost: cost,
            expected_cost: Dollars(cost.0 / belief.mean),
            expected_seconds: seconds / belief.mean,
            fits_budget,
            reasons,
            merit: Merit { is_over_budget: !fits_budget, shortfall, millionths },
        }
    }

    fn prior_reason(&self, tier: Tier, score: Option<f64>) -> String {
        match self.scores.as_ref().zip(score) {
            Some((ScoreTable { credit, .. }, score)) => {
                format!("it scores {:.0}% in {} of {}", score * 100.0, credit.source, credit.date)
            }
            None => format!("a {tier} model"),
        }
    }
}

fn evidence_reasons(evidence: &TrackRecord, kind: TaskKind) -> Vec<String> {
    let tallies = [
        (evidence.here, format!("{kind} attempts here")),
        (evidence.elsewhere, format!("{kind} attempts in your other repositories")),
        (evidence.other_kinds, "attempts of other kinds".to_owned()),
    ];
    let told = tallies.into_iter().filter(|(tally, _)| tally.attempts > 0);
    let reasons: Vec<String> = told
        .map(|(Tally { passed, attempts }, what)| format!("passed {passed} of {attempts} {what}"))
        .collect();
    if reasons.is_empty() { vec!["no verified outcome yet".to_owned()] } else { reasons }
}

fn tier_for(task: TaskProfile) -> Tier {
    match (task.size, task.kind) {
        (TaskSize::Large, _) | (_, TaskKind::Security) => Tier::Strong,
        (TaskSize::Small, _) | (_, TaskKind::Docs) => Tier::Light,
        (TaskSize::Medium, _) => Tier::Standard,
    }
}
