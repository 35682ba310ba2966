//! What kind of task some words ask for, and how large it is. No model is asked.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::sys::sql::sql_enum;

/// The words that point to each kind. One that ends in `*` is the start of a word. The first kind
/// that fits wins.
const SIGNS: &[(TaskKind, &str)] = &[
    (
        TaskKind::Security,
        "secur* vulnerab* cve xss csrf ssrf injection exploit* sanitiz* sanitis* traversal",
    ),
    (TaskKind::Perf, "perf performance slow* faster speed* latency optimi* throughput"),
    (
        TaskKind::Refactor,
        "refactor* rename* extract restructur* simplif* dedup* reorgani* cleanup clean rewrite migrate",
    ),
    (
        TaskKind::Docs,
        "doc docs docstring* document documentation readme changelog typo* tutorial comments",
    ),
    (TaskKind::Test, "test tests testing coverage fuzz* flaky"),
    (
        TaskKind::Bugfix,
        "fix fixe* bug* crash* broken regression fail* wrong* error* panic* repair incorrect*",
    ),
    (
        TaskKind::Feature,
        "add implement* feat feature* support create build introduce new make allow",
    ),
];
const SMALL_SIGNS: &str = "typo* rename bump tweak trivial small tiny";
const LARGE_SIGNS: &str =
    "rewrite redesign migrate architect* rearchitect* overhaul entire codebase across";
const MOST_WORDS_OF_SMALL: usize = 10;
const LEAST_WORDS_OF_LARGE: usize = 120;
/// Only the opening of a task says what it is. The rest is detail, such as "and test it".
const OPENING_WORDS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TaskProfile {
    pub kind: TaskKind,
    pub size: TaskSize,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum TaskKind {
    Bugfix,
    Feature,
    Refactor,
    Test,
    Docs,
    Security,
    Perf,
    General,
}
sql_enum!(TaskKind {
    Bugfix = "bugfix",
    Feature = "feature",
    Refactor = "refactor",
    Test = "test",
    Docs = "docs",
    Security = "security",
    Perf = "perf",
    General = "general",
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TaskSize {
    Small,
    Medium,
    Large,
}
sql_enum!(TaskSize { Small = "small", Medium = "medium", Large = "large" });

impl TaskProfile {
    pub fn of(task: &str) -> Self {
        let task = task.to_lowercase();
        let words: Vec<&str> =
            task.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
        let opening = &words[..words.len().min(OPENING_WORDS)];
        let size = if words.len() >= LEAST_WORDS_OF_LARGE || has_sign(opening, LARGE_SIGNS) {
            TaskSize::Large
        } else if words.len() <= MOST_WORDS_OF_SMALL || has_sign(opening, SMALL_SIGNS) {
            TaskSize::Small
        } else {
            TaskSize::Medium
        };
        Self {
            kind: kind_of(opening).or_else(|| kind_of(&words)).unwrap_or(TaskKind::General),
            size,
        }
    }
}

/// "Add" and "fix" begin tasks of every kind, so what they are done to decides, where it can.
fn kind_of(words: &[&str]) -> Option<TaskKind> {
    let verb_and_object = &words[..words.len().min(4)];
    let fits = |(kind, signs): &&(TaskKind, &str)| match kind {
        // "Fix the failing test" is a bugfix, and "Add refunds, with tests" a feature.
        TaskKind::Test => {
            let before = verb_and_object.split(|it| ["with", "and", "failing"].contains(it)).next();
            has_sign(before.unwrap_or_default(), signs)
        }
        TaskKind::Docs if !has_sign(words, "typo* readme") => has_sign(verb_and_object, signs),
        TaskKind::Bugfix if has_sign(&words[..words.len().min(1)], "add implement feat create") => {
            false
        }
        _ => has_sign(words, signs),
    };
    SIGNS.iter().find(fits).map(|(kind, _)| *kind)
}

fn has_sign(words: &[&str], signs: &str) -> bool {
    signs.split(' ').any(|sign| {
        let is_it =
            |word: &&str| sign.strip_suffix('*').map_or(*word == sign, |it| word.starts_with(it));
        words.iter().any(is_it)
    })
}

impl fmt::Display for TaskKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// `small bugfix`
impl fmt::Display for TaskProfile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", format!("{:?}", self.size).to_lowercase(), self.kind)
    }
}

#[cfg(test)]
#[test]
fn a_tasks_words_give_its_kind_and_size() {
    for (task, expected) in [
        ("Fix the crash when the cart is empty", "small bugfix"),
        ("fix the failing test in tax.rs", "small bugfix"),
        ("Fix a typo in the README", "small docs"),
        ("Add unit tests for the parser", "small test"),
        (
            "Add refunds, with tests and docs, and show an error if the order is too old",
            "medium feature",
        ),
        ("Fix the SQL injection in the search form", "small security"),
        ("Make the parser faster", "small perf"),
        ("Migrate the entire API to axum", "large refactor"),
        ("Document the settings", "small docs"),
        ("Count on", "small general"),
        ("修复", "small general"),
    ] {
        assert_eq!(TaskProfile::of(task).to_string(), expected, "{task}");
    }
}
