//! The settings for launched agents: what they cost, what they may spend and what they are good at.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::sys::sql::{sql_enum, sql_newtype};

/// US dollars. Never negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Dollars(pub f64);
sql_newtype!(Dollars);

/// Each period ends now: a day is the last 24 hours, and a month the last 30 days.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    pub run: Option<Dollars>,
    pub day: Option<Dollars>,
    pub week: Option<Dollars>,
    pub month: Option<Dollars>,
}

/// For a million tokens. Cached tokens cost as other input does, unless they are given.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: Dollars,
    pub cache_read: Option<Dollars>,
    pub cache_write: Option<Dollars>,
    pub output: Dollars,
}

/// What an agent is launched for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LaunchKind {
    Code,
    Frontend,
    Tests,
    Docs,
    Research,
    Planning,
    Review,
    Qa,
}
sql_enum!(LaunchKind {
    Code = "code",
    Frontend = "frontend",
    Tests = "tests",
    Docs = "docs",
    Research = "research",
    Planning = "planning",
    Review = "review",
    Qa = "qa",
});

impl LaunchKind {
    /// The others are a run's own steps, such as planning, for which `strengths` does not count.
    pub fn is_of_the_board(self) -> bool {
        !matches!(self, Self::Planning | Self::Review | Self::Qa)
    }
}

impl Budget {
    /// The lower of each pair, so that a cloned repository cannot raise the person's own.
    pub(super) fn within(self, other: Self) -> Self {
        let lower = |one: Option<Dollars>, other| one.into_iter().chain(other).reduce(Dollars::min);
        Self {
            run: lower(self.run, other.run),
            day: lower(self.day, other.day),
            week: lower(self.week, other.week),
            month: lower(self.month, other.month),
        }
    }
}

impl Dollars {
    pub fn min(self, other: Self) -> Self {
        Self(self.0.min(other.0))
    }
}

impl TryFrom<f64> for Dollars {
    type Error = &'static str;

    fn try_from(amount: f64) -> Result<Self, Self::Error> {
        let is_sound = amount.is_finite() && amount >= 0.0;
        is_sound.then_some(Self(amount)).ok_or("write an amount of US dollars, such as `2.50`")
    }
}

impl FromStr for Dollars {
    type Err = &'static str;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        word.trim().trim_start_matches('$').parse().unwrap_or(f64::NAN).try_into()
    }
}

impl Dollars {
    pub fn is_below_a_cent(self) -> bool {
        self.0 > 0.0 && self.0 < 0.005
    }

    /// As it is displayed, but with the digits of an amount below a cent.
    pub fn in_full(self) -> String {
        if self.0 > 0.0 && self.0 < 0.01 { format!("${:.4}", self.0) } else { self.to_string() }
    }
}

impl fmt::Display for Dollars {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // What costs anything must not look free.
        f.pad(&if self.is_below_a_cent() { "<$0.01".to_owned() } else { format!("${:.2}", self.0) })
    }
}
