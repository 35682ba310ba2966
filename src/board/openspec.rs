//! An outcome as the files of an OpenSpec change.

use super::discussion::DiscussionOutcome;
use crate::text;

/// The change's folder name.
pub fn name(topic: &str) -> String {
    let topic = topic.to_lowercase();
    let words = topic.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.take(6).collect::<Vec<_>>().join("-");
    if name.is_empty() { "change".to_owned() } else { text::cut(&name, 60).to_owned() }
}

/// Each file's path in that folder, and its content.
pub fn files(name: &str, outcome: &DiscussionOutcome) -> Vec<(String, String)> {
    let DiscussionOutcome { problem, approach, questions, steps, .. } = outcome;
    let goals: Vec<String> = steps.iter().map(|step| step.spec.goal.clone()).collect();
    let points = [&outcome.decisions, &goals].into_iter().find(|it| !it.is_empty());
    let points = points.map_or(std::slice::from_ref(approach), Vec::as_slice);
    let each = |items: &[String], line: &dyn Fn(usize, &str) -> String| {
        let lines =
            items.iter().zip(1..).map(|(item, number)| line(number, &item.replace('\n', " ")));
        lines.collect::<Vec<_>>().concat()
    };
    let bullets = |items| each(items, &|_, item| format!("- {item}\n"));
    let requirement = |number, point: &str| {
        format!(
            "\n### Requirement: Decision {number}\nThe system SHALL keep to this: {point}\n\n\
             #### Scenario: Decision {number} holds\n- **WHEN** the change is complete\n- **THEN** {point}\n"
        )
    };
    let tasks = each(points, &|number, point| format!("- [ ] 1.{number} {point}\n"));
    let design =
        format!("## Context\n\n{problem}\n\n## Decisions\n\n{approach}\n\n{}", bullets(points));
    // One paragraph, since a heading in it would end the section. A strict check wants 50 characters.
    let purpose =
        format!("This records what was decided about this problem, and how: {problem} {approach}");
    let purpose = purpose.split_whitespace().collect::<Vec<_>>().join(" ");
    vec![
        ("proposal.md".into(), format!("## Why\n\n{problem}\n\n## What Changes\n\n{approach}\n")),
        ("design.md".into(), format!("{design}\n## Open Questions\n\n{}", bullets(questions))),
        ("tasks.md".into(), format!("## 1. Implementation\n\n{tasks}")),
        (
            format!("specs/{name}/spec.md"),
            format!(
                "## Purpose\n\n{purpose}\n\n## ADDED Requirements\n{}",
                each(points, &requirement)
            ),
        ),
    ]
}
