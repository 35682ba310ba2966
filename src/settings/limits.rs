//! The caps on what a room takes in. Each has a variable that overrides it.

use std::fmt;

use super::Environment;
use crate::error::{Error, Result};

#[derive(Clone, Debug)]
pub struct Limits {
    pub note: Limit,
    pub contract: Limit,
    pub paths_per_call: Limit,
    pub screen_text: Limit,
    pub screen_file: Limit,
    pub screen_total: Limit,
    pub journal_file: Limit,
    pub journal_total: Limit,
    pub journal_age: Limit,
    pub history_age: Limit,
    pub command_time: Limit,
    pub silence: Limit,
    pub pairing: Limit,
    pub turns: Limit,
    pub launch_time: Limit,
    pub hang: Limit,
    pub absence: Limit,
    pub bundle: Limit,
}

#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub variable: &'static str,
    amount: usize,
    unit: Unit,
    /// What it limits.
    pub of: &'static str,
}

#[derive(Clone, Copy, Debug)]
struct Unit {
    name: &'static str,
    size: usize,
}

const KB: Unit = Unit { name: "KB", size: 1 << 10 };
const MB: Unit = Unit { name: "MB", size: 1 << 20 };
const DAYS: Unit = Unit { name: "days", size: 86_400 };
const SECONDS: Unit = Unit { name: "s", size: 1 };
const TURNS: Unit = Unit { name: "turns", size: 1 };
const PATHS: Unit = Unit { name: "paths", size: 1 };

impl Default for Limits {
    fn default() -> Self {
        let limit = |variable, amount, unit, of| Limit { variable, amount, unit, of };
        Self {
            note: limit("HUDDLE_NOTE_MAX_KB", 16, KB, "One note or decision"),
            contract: limit("HUDDLE_CONTRACT_MAX_KB", 256, KB, "The contract"),
            paths_per_call: limit("HUDDLE_MAX_PATHS", 1000, PATHS, "One claim, release or add"),
            screen_text: limit("HUDDLE_CTX_MAX_TEXT_MB", 2, MB, "The text of one screen item"),
            screen_file: limit("HUDDLE_CTX_MAX_FILE_MB", 25, MB, "One image or PDF"),
            screen_total: limit("HUDDLE_CTX_MAX_TOTAL_MB", 200, MB, "The whole screen"),
            journal_file: limit("HUDDLE_JOURNAL_MAX_FILE_MB", 5, MB, "A file that is journalled"),
            journal_total: limit("HUDDLE_JOURNAL_MAX_TOTAL_MB", 500, MB, "The whole journal"),
            journal_age: limit(
                "HUDDLE_JOURNAL_MAX_DAYS",
                14,
                DAYS,
                "An edit's time in the journal",
            ),
            history_age: limit("HUDDLE_HISTORY_MAX_DAYS", 90, DAYS, "The room's history"),
            command_time: limit("HUDDLE_COMMAND_MAX_SEC", 1800, SECONDS, "Tests, or a setup"),
            silence: limit(
                "HUDDLE_SILENCE_SEC",
                600,
                SECONDS,
                "A peer's silence when it is waited for",
            ),
            pairing: limit("HUDDLE_PAIR_SEC", 60, SECONDS, "The time to decline a helper"),
            turns: limit("HUDDLE_MAX_TURNS", 20, TURNS, "A brainstorm"),
            launch_time: limit("HUDDLE_LAUNCH_MAX_SEC", 3600, SECONDS, "One launch of an agent"),
            hang: limit("HUDDLE_HANG_SEC", 900, SECONDS, "A launched agent's silence"),
            absence: limit(
                "HUDDLE_ABSENCE_SEC",
                300,
                SECONDS,
                "A teammate's link being down, before its sessions end",
            ),
            bundle: limit(
                "HUDDLE_BUNDLE_MAX_MB",
                100,
                MB,
                "The commits that a teammate sends at once",
            ),
        }
    }
}

impl Limits {
    pub(super) fn from_environment(environment: &Environment, problems: &mut Vec<Error>) -> Self {
        let mut limits = Self::default();
        for limit in limits.each() {
            let Some(value) = environment.variable(limit.variable) else { continue };
            match value.trim().parse() {
                Ok(amount) => limit.amount = amount,
                Err(_) => problems.push(
                    Error::new(format!("{} is `{value}`, not a whole number", limit.variable))
                        .hint(format!(
                            "fix or unset it; until then the limit is {limit} ({})",
                            limit.of.to_lowercase()
                        )),
                ),
            }
        }
        limits
    }

    pub(super) fn variables() -> impl Iterator<Item = &'static str> {
        Self::default().each().map(|limit| limit.variable).into_iter()
    }

    pub fn each(&mut self) -> [&mut Limit; 18] {
        [
            &mut self.note,
            &mut self.contract,
            &mut self.paths_per_call,
            &mut self.screen_text,
            &mut self.screen_file,
            &mut self.screen_total,
            &mut self.journal_file,
            &mut self.journal_total,
            &mut self.journal_age,
            &mut self.history_age,
            &mut self.command_time,
            &mut self.silence,
            &mut self.pairing,
            &mut self.turns,
            &mut self.launch_time,
            &mut self.hang,
            &mut self.absence,
            &mut self.bundle,
        ]
    }
}

impl Limit {
    /// The most that is allowed, in bytes for a size and in seconds for an age.
    pub fn value(self) -> usize {
        self.amount.saturating_mul(self.unit.size)
    }

    pub fn duration(self) -> std::time::Duration {
        std::time::Duration::from_secs(self.value() as u64)
    }

    /// Refuses `what` if `size` is over the limit, advising what to do `instead`.
    pub fn check(self, size: usize, what: &str, instead: &str) -> Result<()> {
        if size <= self.value() {
            return Ok(());
        }
        Err(Error::new(format!("{what} is over the limit of {self}"))
            .detail("nothing was changed")
            .hint(format!("{instead}, or raise {}", self.variable)))
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.amount, self.unit.name)
    }
}
