//! Each launched agent's settings: its models, its time limit and its flags.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{AnyCase, LaunchKind};
use crate::error::{Error, Result};
use crate::sys::sql::sql_newtype;
use crate::sys::time;
use crate::text;

const MAX_MODEL_LENGTH: usize = 200;

/// One `[agents.NAME]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentSettings {
    /// In place of the vendor's default. The next three come before it, each in its role.
    model: Option<ModelName>,
    plan: Option<ModelName>,
    build: Option<ModelName>,
    review: Option<ModelName>,
    /// Added to the catalogue.
    #[serde(default)]
    pub models: BTreeMap<ModelName, AnyCase<Tier>>,
    /// No other model may be launched.
    pub only: Option<Vec<ModelName>>,
    /// For one launch. Only the person's own file can set it, or `flags`.
    pub time_limit: Option<TimeLimit>,
    #[serde(default)]
    pub flags: Vec<String>,
}

/// A model, as its agent's flag takes it. It cannot pass for a flag itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ModelName(String);
sql_newtype!(ModelName);

/// A model's place in its vendor's range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    Light,
    Standard,
    Strong,
}

/// What routing goes by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RoutingMethod {
    #[default]
    Outcomes,
    /// The cheapest model whose tier fits the task.
    Rules,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct TimeLimit(pub Duration);

impl AgentSettings {
    /// `None` leaves it to the vendor, whose default may be any model, so `only` never does.
    pub fn model_for(&self, kind: LaunchKind) -> Option<&ModelName> {
        let of_role = match kind {
            LaunchKind::Planning => &self.plan,
            LaunchKind::Review | LaunchKind::Qa => &self.review,
            _ => &self.build,
        };
        let choices = of_role.iter().chain(&self.model).chain(self.only.iter().flatten());
        choices.into_iter().find(|model| self.allows(model))
    }

    pub fn allows(&self, model: &ModelName) -> bool {
        self.only.as_ref().is_none_or(|only| only.contains(model))
    }

    pub fn allows_none(&self) -> bool {
        self.only.as_ref().is_some_and(Vec::is_empty)
    }

    /// Drops what only the person may set, and names it.
    pub(super) fn take_persons_own(&mut self) -> [Option<&'static str>; 2] {
        let had_flags = !std::mem::take(&mut self.flags).is_empty();
        [self.time_limit.take().map(|_| "time_limit"), had_flags.then_some("flags")]
    }

    /// A later file can narrow `only`, and never widen it.
    pub(super) fn overlay(&mut self, later: Self) {
        let only = later.only.map(|only| only.into_iter().filter(|it| self.allows(it)).collect());
        self.only = only.or(self.only.take());
        self.model = later.model.or(self.model.take());
        self.plan = later.plan.or(self.plan.take());
        self.build = later.build.or(self.build.take());
        self.review = later.review.or(self.review.take());
        self.models.extend(later.models);
        self.time_limit = later.time_limit.or(self.time_limit);
        self.flags.extend(later.flags);
    }
}

impl ModelName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for ModelName {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        let name = word.trim();
        let is_plain = name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_alphanumeric() || "-_./:@[]+~".contains(c))
            && name.len() <= MAX_MODEL_LENGTH;
        is_plain.then(|| Self(name.to_owned())).ok_or_else(|| {
            let word = text::headline(word, 60).unwrap_or_default();
            Error::misuse(format!("`{word}` cannot be a model's name"))
                .hint("`huddle models` lists some")
        })
    }
}

impl TryFrom<String> for ModelName {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        word.parse().map_err(|error: Error| error.message)
    }
}

impl TryFrom<String> for TimeLimit {
    type Error = &'static str;

    fn try_from(word: String) -> Result<Self, Self::Error> {
        time::parse_span(&word).map(Self)
    }
}

impl fmt::Display for ModelName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Light => "light",
            Self::Standard => "standard",
            Self::Strong => "strong",
        })
    }
}
