//! What a run ends with.

use crate::board::task::{Task, TaskStatus};
use crate::crew::{JoinOutcome, JoinReport, QaVerdict, Reply};
use crate::error::Error;
use crate::render::board;
use crate::style::{BAD, CAUTION, FAINT, GOOD, STRONG, paint};
use crate::usage::CostSummary;
use crate::{secrets, text};

/// What has landed, how to try it, what has not, and the cost.
pub fn result(report: &JoinReport) -> Vec<String> {
    let JoinReport { run, outcome, tasks, verdicts, kept, to_try, .. } = report;
    let mut lines = vec![paint(STRONG, "Result")];
    for task in tasks.iter().filter(|_| !matches!(outcome, JoinOutcome::Planned)) {
        lines.push(format!("  {} {}: {}", task.id, board::title(task), fate(task, report)));
    }
    for QaVerdict { item, passed, evidence, .. } in verdicts {
        let mark = if *passed { paint(GOOD, "pass") } else { paint(BAD, "FAIL") };
        let item = text::headline(&item.replace('\n', " "), 70).unwrap_or_default();
        lines.push(format!("  {mark} {item} {}", paint(FAINT, format!("({evidence})"))));
    }
    for state in kept {
        let place = text::plain(&state.worktree.root.to_string_lossy());
        let why = if state.has_work() {
            state.work()
        } else {
            format!(
                "`huddle detach {}` removes it, or says what would be lost",
                state.worktree.name
            )
        };
        lines.push(format!("  kept `{place}`: {why}"));
    }
    if !to_try.is_empty() {
        let commands =
            to_try.iter().map(|it| format!("`{}`", secrets::scrub(it))).collect::<Vec<_>>();
        lines.push(format!("  try it on {}: {}", run.target, commands.join(", ")));
    }
    let ending = match outcome {
        JoinOutcome::Met => paint(GOOD, "met its goal"),
        JoinOutcome::Planned => format!("has planned {}", text::count(tasks.len(), "task")),
        JoinOutcome::Unmet(_) => paint(BAD, "has not met its goal"),
    };
    lines.push(format!("{} {ending}. {}", run.id, cost(&report.cost)));
    lines
}

fn fate(task: &Task, report: &JoinReport) -> String {
    let standing = board::standing(task);
    match (&task.delivery.commit, task.status()) {
        (Some(commit), TaskStatus::Done) => {
            format!("{} as {}, {standing}", paint(GOOD, "landed"), commit.short())
        }
        (None, TaskStatus::Done) if task.spec.must_fail => {
            format!("{standing}, and goes on in the next")
        }
        (None, TaskStatus::Done) => format!("{standing}, with nothing to land"),
        _ => {
            let held = report.held.get(&task.id).map(in_one_line);
            let why = held.or_else(|| text::headline(task.delivery.setback.as_ref()?, 200));
            let why = why.map(|why| format!(": {}", text::plain(&why))).unwrap_or_default();
            format!("{}, {standing}{why}", paint(CAUTION, "not landed"))
        }
    }
}

fn in_one_line(error: &Error) -> String {
    let parts = [&error.message].into_iter().chain(error.details.first()).chain(&error.hint);
    parts.map(String::as_str).collect::<Vec<_>>().join("; ")
}

/// `Cost: $1.20, in 3 launches`
pub fn cost(summary: &CostSummary) -> String {
    format!("Cost: {summary}, in {}", summary.launch_count())
}

/// What goes under an answer.
pub fn signature(reply: &Reply) -> String {
    format!("{} answered. {}", reply.by, cost(&reply.cost))
}
