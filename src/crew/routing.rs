//! Which agent suits which task. Huddle has no opinion of any vendor: it goes by the settings, and
//! by what has passed the tests in this repository.

use std::collections::BTreeMap;

use crate::board::SessionRef;
use crate::board::task::TaskSpec;
use crate::error::Result;
use crate::room::Room;
use crate::settings::TaskKind;
use crate::sys::time::Timestamp;
use crate::usage::{Launch, LaunchOutcome};

/// Words in a role, or else in the paths of all of a task's files.
const SIGNS: &[(TaskKind, &[&str])] = &[
    (TaskKind::Tests, &["test", "tests", "tester", "spec"]),
    (TaskKind::Research, &["researcher", "explorer"]),
    (TaskKind::Docs, &["md", "rst", "docs", "writer"]),
    (TaskKind::Frontend, &["html", "css", "scss", "jsx", "tsx", "vue", "svelte", "ui"]),
];

pub(super) struct Strengths<'a> {
    given: &'a BTreeMap<String, Vec<TaskKind>>,
    launches: Vec<Launch>,
}

/// The greater is the better.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fit {
    is_given: bool,
    /// Of its earlier work of this kind, with one success and one failure assumed.
    percent_passed: usize,
    is_its_idea: bool,
}

impl<'a> Strengths<'a> {
    pub fn load(room: &'a Room) -> Result<Self> {
        Ok(Self {
            given: &room.settings.strengths,
            launches: room.runs().launches_since(Timestamp::default())?,
        })
    }

    pub fn fit(&self, worker: &SessionRef, task: &TaskSpec) -> Fit {
        let kind = kind_of(task);
        let count = |outcomes: &[LaunchOutcome]| {
            let is_like = |it: &&Launch| {
                it.agent == worker.agent && it.kind == kind && outcomes.contains(&it.outcome)
            };
            self.launches.iter().filter(is_like).count() + 1
        };
        let (good, bad) = (
            count(&[LaunchOutcome::Passed]),
            count(&[LaunchOutcome::Failed, LaunchOutcome::Crashed, LaunchOutcome::Hung]),
        );
        Fit {
            is_given: self
                .given
                .get(worker.agent.as_str())
                .is_some_and(|kinds| kinds.contains(&kind)),
            percent_passed: 100 * good / (good + bad),
            is_its_idea: task.idea.as_ref() == Some(worker),
        }
    }
}

pub(super) fn kind_of(task: &TaskSpec) -> TaskKind {
    let fits = |signs: &[&str]| {
        let has_sign = |text: &String| {
            text.to_lowercase()
                .split(|c: char| !c.is_alphanumeric())
                .any(|word| signs.contains(&word))
        };
        task.role.iter().any(has_sign) || !task.files.is_empty() && task.files.iter().all(has_sign)
    };
    SIGNS.iter().find(|(_, signs)| fits(signs)).map_or(TaskKind::Code, |(kind, _)| *kind)
}
