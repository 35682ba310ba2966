//! Which of a crew's workers suits which task: by the `strengths` setting, and then as `advise` ranks.

use std::cmp::Reverse;

use super::Worker;
use crate::board::task::TaskSpec;
use crate::routing::{Merit, Router, TaskProfile};
use crate::settings::LaunchKind;

/// Words in a role, or else in the paths of all of a task's files.
const SIGNS: &[(LaunchKind, &[&str])] = &[
    (LaunchKind::Tests, &["test", "tests", "tester", "spec"]),
    (LaunchKind::Research, &["researcher", "explorer"]),
    (LaunchKind::Docs, &["md", "rst", "docs", "writer"]),
    (LaunchKind::Frontend, &["html", "css", "scss", "jsx", "tsx", "vue", "svelte", "ui"]),
];

/// The greater is the better.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fit {
    is_given: bool,
    merit: Reverse<Merit>,
    is_its_idea: bool,
}

pub(super) fn fit(router: &Router<'_>, worker: &Worker, task: &TaskSpec) -> Fit {
    let (kind, settings) = (kind_of(task), router.settings);
    let advice =
        router.assess(TaskProfile::of(&task.goal), &worker.choice.for_launch(kind, settings));
    Fit {
        is_given: settings
            .strengths
            .get(worker.choice.agent.id())
            .is_some_and(|it| it.contains(&kind)),
        merit: Reverse(advice.merit),
        is_its_idea: task.idea.as_ref() == Some(&worker.session),
    }
}

pub(super) fn kind_of(task: &TaskSpec) -> LaunchKind {
    let fits = |signs: &[&str]| {
        let has_sign = |text: &String| {
            text.to_lowercase()
                .split(|c: char| !c.is_alphanumeric())
                .any(|word| signs.contains(&word))
        };
        task.role.iter().any(has_sign) || !task.files.is_empty() && task.files.iter().all(has_sign)
    };
    SIGNS.iter().find(|(_, signs)| fits(signs)).map_or(LaunchKind::Code, |(kind, _)| *kind)
}
