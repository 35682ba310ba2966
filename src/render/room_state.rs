//! The whole room in words, for an agent that is to answer the person's question.

use super::{age, board, story};
use crate::board::run::{Run, RunKind, RunPhase};
use crate::error::Result;
use crate::room::Room;
use crate::room::claims::Peer;
use crate::usage::CostSummary;
use crate::{secrets, text};

const MAX_RUNS: usize = 3;
const MAX_LISTED: usize = 20;

/// `runs` are oldest first.
pub fn describe(room: &Room, runs: &[Run]) -> Result<String> {
    let state = room.person()?.dashboard()?;
    let latest = runs.iter().rev().filter(|run| !run.options.kind.is_question()).take(MAX_RUNS);
    let moments = story::tell(&room.refresh_recent_history()?);
    let recent = &moments[moments.len().saturating_sub(MAX_LISTED)..];
    let changes = room.recovery().changes()?;
    let sections: [(&str, Vec<String>); 7] = [
        ("Runs, newest first", latest.map(|run| run_line(room, run)).collect::<Result<_>>()?),
        (
            "The board",
            state.tasks.first().map(|_| board::board(&state.tasks)).into_iter().collect(),
        ),
        (
            "Sessions",
            state.peers.iter().filter(|it| !it.session.is_person()).map(session_line).collect(),
        ),
        (
            "Uncommitted files",
            changes
                .iter()
                .map(|it| format!("{}, by {}", it.change.file.path, it.owner.name.to_model()))
                .collect(),
        ),
        (
            "Branches with work to land",
            state
                .branches
                .iter()
                .filter(|it| it.has_work())
                .map(|it| {
                    format!(
                        "{}: {}; `huddle land {}` lands it",
                        it.worktree.branch,
                        it.work(),
                        it.worktree.name
                    )
                })
                .collect(),
        ),
        (
            "Open findings",
            state.findings.iter().map(|it| format!("{}: {}", it.id, it.detail)).collect(),
        ),
        (
            "Lately",
            recent
                .iter()
                .map(|it| {
                    format!(
                        "{} ago, {} {}",
                        age(it.at),
                        it.who.to_model(),
                        text::headline(&it.text, 200).unwrap_or_default()
                    )
                })
                .collect(),
        ),
    ];
    let told =
        sections.iter().map(|(heading, lines)| match &lines[..lines.len().min(MAX_LISTED)] {
            [] => format!("{heading}: none."),
            lines => format!("{heading}:\n{}", text::block_quote(&lines.join("\n"))),
        });
    Ok(secrets::scrub(&told.collect::<Vec<_>>().join("\n")))
}

fn run_line(room: &Room, run: &Run) -> Result<String> {
    let launches = room.runs().launches_of(run.id)?;
    let stage = match run.phase {
        RunPhase::Over => match &run.options.kind {
            RunKind::Round { fate: Some(fate), .. } => fate,
            _ => "is over",
        },
        RunPhase::Council | RunPhase::Plan => "has got as far as planning",
        RunPhase::Build => "has got as far as building",
        RunPhase::Qa => "has got as far as QA",
    };
    let goal = text::in_quotes(&text::headline(&run.options.goal, 300).unwrap_or_default());
    Ok(format!(
        "{} {goal}, on {}, {stage}. Cost: {}",
        run.id,
        run.target,
        CostSummary::of(&launches)
    ))
}

fn session_line(Peer { session, needs_you, claims, .. }: &Peer) -> String {
    let task = session.task.as_deref().map(|task| format!(", on {}", text::in_quotes(task)));
    let need = needs_you.as_ref().map(|need| format!("; it {}", need.reason.words()));
    let held = text::list(claims.iter().map(|claim| &claim.target), 5);
    let held = (!held.is_empty()).then(|| format!("; it holds {held}"));
    let more: String = [task, need, held].into_iter().flatten().collect();
    format!("{} is {}{more}", session.name, session.state.word())
}
