//! What one attempt at a task is likely to come to: its chance of passing, its cost and its time.

use serde::Serialize;

use super::catalogue::CatalogueEntry;
use super::outcomes::VerifiedOutcome;
use super::task::{TaskProfile, TaskSize};
use crate::agents::headless::Tokens;
use crate::settings::{Dollars, Price, Tier};
use crate::usage::prices;

/// The prior counts as this many outcomes.
const PRIOR_WEIGHT: f64 = 2.0;
/// The most that the prior and outcomes of other kinds count as together, and then with those of
/// this kind in other repositories. So a few outcomes here outweigh any number elsewhere.
const WEIGHT_WITH_OTHER_KINDS: f64 = 2.5;
const WEIGHT_WITH_OTHER_REPOSITORIES: f64 = 4.0;
/// A guess at a medium task, which the first outcomes replace.
const USUAL_TOKENS: Tokens =
    Tokens { input: 20_000, cache_read: 600_000, cache_write: 50_000, output: 12_000 };
const USUAL_SECONDS: f64 = 240.0;
/// What a guess at a cost or a time counts as, in outcomes.
const GUESS_WEIGHT: f64 = 0.25;

/// A beta distribution over the chance of passing.
#[derive(Clone, Copy)]
pub(super) struct Belief {
    pub mean: f64,
    /// In outcomes.
    pub weight: f64,
}

/// Some outcomes, counted.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub passed: u32,
    pub attempts: u32,
}

/// A pair's outcomes, by how near they are to the task.
pub(super) struct TrackRecord {
    pub other_kinds: Tally,
    pub elsewhere: Tally,
    pub here: Tally,
}

/// How much a chance rests on outcomes.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    Guess,
    Low,
    Fair,
    High,
}

impl Belief {
    /// A published `score` is taken to be for a medium task.
    pub fn prior(tier: Tier, score: Option<f64>, size: TaskSize) -> Self {
        let by_tier = match tier {
            Tier::Light => 0.45,
            Tier::Standard => 0.65,
            Tier::Strong => 0.75,
        };
        let medium = score.unwrap_or(by_tier).clamp(0.05, 0.95);
        // A power keeps it a chance, and lets size tell more on a weaker model.
        let difficulty = match size {
            TaskSize::Small => 0.6,
            TaskSize::Medium => 1.0,
            TaskSize::Large => 2.5,
        };
        Self { mean: medium.powf(difficulty), weight: PRIOR_WEIGHT }
    }

    pub fn given(self, evidence: &TrackRecord) -> Self {
        self.updated(evidence.other_kinds, WEIGHT_WITH_OTHER_KINDS)
            .updated(evidence.elsewhere, WEIGHT_WITH_OTHER_REPOSITORIES)
            .updated(evidence.here, f64::INFINITY)
    }

    fn updated(self, tally: Tally, most_weight: f64) -> Self {
        let weight = self.weight + f64::from(tally.attempts);
        let mean = (self.mean * self.weight + f64::from(tally.passed)) / weight;
        Self { mean, weight: weight.min(most_weight) }
    }

    pub fn sample(self) -> f64 {
        let beta = rand_distr::Beta::new(self.mean * self.weight, (1.0 - self.mean) * self.weight);
        beta.map_or(self.mean, |beta| rand_distr::Distribution::sample(&beta, &mut rand::rng()))
    }

    pub fn confidence(self) -> Confidence {
        match self.weight - PRIOR_WEIGHT {
            ..=0.0 => Confidence::Guess,
            ..5.0 => Confidence::Low,
            ..20.0 => Confidence::Fair,
            _ => Confidence::High,
        }
    }
}

impl Tally {
    pub fn of<'a>(outcomes: impl Iterator<Item = &'a VerifiedOutcome>) -> Self {
        outcomes.fold(Self::default(), |sum, outcome| Self {
            passed: sum.passed + u32::from(outcome.has_passed),
            attempts: sum.attempts + 1,
        })
    }
}

impl TrackRecord {
    pub fn of(own: &[&VerifiedOutcome], task: TaskProfile) -> Self {
        let tally = |is_counted: &dyn Fn(&VerifiedOutcome) -> bool| {
            Tally::of(own.iter().copied().filter(|it| is_counted(it)))
        };
        Self {
            other_kinds: tally(&|it| it.task.kind != task.kind),
            elsewhere: tally(&|it| it.task.kind == task.kind && !it.is_here),
            here: tally(&|it| it.task.kind == task.kind && it.is_here),
        }
    }
}

/// How many times the usual tokens this person's tasks take, going by the outcomes with a price.
pub(super) fn token_scale(
    all: &[VerifiedOutcome],
    price_of: impl Fn(&str) -> Option<Price>,
) -> f64 {
    let scale = |it: &VerifiedOutcome| {
        let usual = prices::cost(price_of(it.model.as_deref()?)?, USUAL_TOKENS, 0).0;
        (usual > 0.0).then_some(it.cost?.0 / usual / effort(it.task.size))
    };
    blend(1.0, all.iter().filter_map(scale))
}

pub(super) fn cost(
    entry: &CatalogueEntry,
    own: &[&VerifiedOutcome],
    token_scale: f64,
    size: TaskSize,
) -> Dollars {
    let listed = prices::cost(entry.price.unwrap_or(prices::CAUTIOUS), USUAL_TOKENS, 0).0;
    let seen = own.iter().filter_map(|it| Some(it.cost?.0 / effort(it.task.size)));
    Dollars(blend(listed * token_scale, seen) * effort(size))
}

pub(super) fn seconds(all: &[VerifiedOutcome], own: &[&VerifiedOutcome], size: TaskSize) -> f64 {
    let as_medium = |it: &VerifiedOutcome| it.seconds / effort(it.task.size);
    let usual = blend(USUAL_SECONDS, all.iter().map(as_medium));
    blend(usual, own.iter().copied().map(as_medium)) * effort(size)
}

/// As a multiple of a medium task's.
fn effort(size: TaskSize) -> f64 {
    match size {
        TaskSize::Small => 0.4,
        TaskSize::Medium => 1.0,
        TaskSize::Large => 3.0,
    }
}

fn blend(guess: f64, seen: impl Iterator<Item = f64>) -> f64 {
    let start = (guess * GUESS_WEIGHT, GUESS_WEIGHT);
    let (sum, weight) = seen.fold(start, |(sum, weight), value| (sum + value, weight + 1.0));
    sum / weight
}
