//! How a launch has ended, going by its agent's last words.

use std::path::Path;
use std::time::Duration;

use regex::RegexBuilder;

use super::rate_limit::is_rate_limit;
use crate::agents::headless::VendorRefusal;
use crate::secrets;
use crate::sys::job::FinishedJob;
use crate::usage::LaunchOutcome;

pub(super) const MAX_REASON_WIDTH: usize = 300;
const SIGNED_OUT: &str = r"not (logged|signed) in|/login|\b401\b|unauthori[sz]ed|authenticat|api[ _-]?key|auth method|sign in again|not be refreshed";

pub struct BackendExit {
    /// `None` if the agent finished.
    pub failure: Option<LaunchFailure>,
    pub took: Duration,
}

/// How a launch ended without finishing.
pub struct LaunchFailure {
    pub outcome: LaunchOutcome,
    pub why: String,
}

impl BackendExit {
    pub(super) fn not_started(program: &Path, error: &std::io::Error) -> Self {
        let why = format!("cannot start `{}`: {error}", program.display());
        let failure = Some(LaunchFailure { outcome: LaunchOutcome::Crashed, why });
        Self { failure, took: Duration::ZERO }
    }
}

impl LaunchFailure {
    pub(super) fn explained_by(
        words: Option<&str>,
        refusal: Option<VendorRefusal>,
        finished: &FinishedJob,
    ) -> Self {
        match words.and_then(|words| secrets::headline(words, MAX_REASON_WIDTH)) {
            Some(why) => Self { outcome: classify(&why, refusal), why },
            None => {
                Self { outcome: LaunchOutcome::Crashed, why: format!("it {}", finished.ending()) }
            }
        }
    }
}

fn classify(why: &str, refusal: Option<VendorRefusal>) -> LaunchOutcome {
    let signed_out = RegexBuilder::new(SIGNED_OUT).case_insensitive(true).build();
    match refusal {
        Some(VendorRefusal::Limit) => LaunchOutcome::RateLimited,
        Some(VendorRefusal::SignedOut) => LaunchOutcome::SignedOut,
        Some(VendorRefusal::Budget) => LaunchOutcome::OverBudget,
        None if is_rate_limit(why) => LaunchOutcome::RateLimited,
        None if signed_out.is_ok_and(|it| it.is_match(why)) => LaunchOutcome::SignedOut,
        None => LaunchOutcome::Crashed,
    }
}
