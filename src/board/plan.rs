//! Several tasks at once, which depend on each other by their place in the list.

use serde::{Deserialize, Serialize};

use super::SessionRef;
use super::task::TaskSpec;
use crate::error::{Error, Result};

pub const FORMAT: &str = "goal | files: a, b | after: 1, 2 | idea: NAME";
const MAX_STEPS: usize = 50;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PlanStep {
    #[serde(rename = "brief")]
    pub spec: TaskSpec,
    /// Earlier steps, counted from 0.
    pub after: Vec<usize>,
    pub apart_from: Vec<usize>,
}

/// Reads lines in the [`FORMAT`]. An idea is the `author`'s unless one of the `members` is named.
pub fn parse(
    lines: &[String],
    author: Option<&SessionRef>,
    members: &[SessionRef],
) -> Result<Vec<PlanStep>> {
    let refuse =
        |problem: String| Error::new(problem).hint(format!("write each task as `{FORMAT}`"));
    if !(1..=MAX_STEPS).contains(&lines.len()) {
        return Err(refuse(format!("a plan has from 1 to {MAX_STEPS} tasks")));
    }
    let step = |(place, line): (usize, &String)| {
        let mut step = PlanStep::default();
        step.spec.idea = author.cloned();
        let mut goal = Vec::new();
        for part in line.split('|') {
            let (key, values) = part.trim().split_once(':').unwrap_or_default();
            let mut values = values.split(',').map(str::trim).filter(|value| !value.is_empty());
            match key {
                "files" => step.spec.files.extend(values.map(str::to_owned)),
                "after" => {
                    let earlier = |word: &str| {
                        word.parse::<usize>().ok()?.checked_sub(1).filter(|it| *it < place)
                    };
                    step.after = values.map(earlier).collect::<Option<_>>().ok_or_else(|| {
                        refuse(format!(
                            "task {} can only come after those above it, by number",
                            place + 1
                        ))
                    })?;
                }
                "idea" => {
                    let name = values.next().unwrap_or_default();
                    let member =
                        members.iter().find(|member| member.name.as_str() == name).cloned();
                    step.spec.idea =
                        Some(member.ok_or_else(|| {
                            refuse(format!("`{name}` is not in this discussion"))
                        })?);
                }
                _ => goal.push(part),
            }
        }
        goal.join("|").trim().clone_into(&mut step.spec.goal);
        if step.spec.goal.is_empty() {
            Err(refuse(format!("task {} has no goal", place + 1)))
        } else {
            Ok(step)
        }
    };
    lines.iter().enumerate().map(step).collect()
}
