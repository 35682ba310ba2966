//! Tokens and their cost, whether a launch reported them or a transcript has them.

use std::fmt;

use super::Launch;
use crate::agents::headless::{Tokens, Usage};
use crate::settings::Dollars;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spending {
    pub tokens: Tokens,
    /// Of the part whose cost is known.
    pub cost: Option<Dollars>,
    /// Whether any of the cost is from a price table, and not a vendor's own figure.
    pub is_estimate: bool,
    /// Whether the cost leaves something out, such as a model that has no price.
    pub is_partial: bool,
}

impl From<&Launch> for Spending {
    fn from(&Launch { tokens, cost, is_estimate, .. }: &Launch) -> Self {
        Self { tokens, cost, is_estimate, is_partial: cost.is_none() }
    }
}

impl std::ops::AddAssign for Spending {
    fn add_assign(&mut self, other: Self) {
        let both = [*self, other].map(|it| Usage { tokens: it.tokens, cost: it.cost });
        Usage { tokens: self.tokens, cost: self.cost } = both.into_iter().sum();
        self.is_estimate |= other.is_estimate;
        self.is_partial |= other.is_partial;
    }
}

impl std::iter::Sum for Spending {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        parts.for_each(|part| sum += part);
        sum
    }
}

/// The cost: `$1.20`, `about $1.20`, `about $1.20 + unknown` or `unknown`.
impl fmt::Display for Spending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_tiny = self.cost.is_some_and(Dollars::is_below_a_cent);
        let about = if self.is_estimate && !is_tiny { "about " } else { "" };
        f.pad(&match (self.cost, self.is_partial) {
            (None, false) => "nothing".to_owned(),
            (None, true) => "unknown".to_owned(),
            (Some(cost), false) => format!("{about}{cost}"),
            (Some(cost), true) => format!("{about}{cost} + unknown"),
        })
    }
}
