//! Why a session was stopped, and its way forward.

use std::collections::BTreeMap;

use super::{CONTEXT_BYTES, age, commands};
use crate::agents::{Answer, Verdict};
use crate::claims::Origin;
use crate::claims::rules::Obstacle;
use crate::git::Location;
use crate::room::claims::Blocker;
use crate::room::guard::{Decision, Gate, OutOfWorktreeEdit};
use crate::text;

const MAX_NAMED: usize = 8;

#[derive(Clone, Copy)]
pub enum Tool {
    Edit,
    Shell,
}

/// One sentence for each holder: what it holds, what it is on, and for how long.
pub fn who_holds(blockers: &[Blocker]) -> Vec<String> {
    let mut by_holder: BTreeMap<_, Vec<&Blocker>> = BTreeMap::new();
    for blocker in blockers {
        by_holder.entry((blocker.holder.id, blocker.obstacle)).or_default().push(blocker);
    }
    by_holder.values().take(MAX_NAMED).map(|held| one_holder(held)).collect()
}

fn one_holder(held: &[&Blocker]) -> String {
    let Blocker { holder, claim, .. } = held[0];
    let what = held.iter().map(|Blocker { wanted, claim, .. }| {
        if wanted.to_string() == claim.target.to_string() {
            wanted.to_string()
        } else {
            format!("{} overlapping {wanted}", claim.target)
        }
    });
    let mut facts = vec![format!("held for {}", age(claim.claimed_at))];
    if !holder.is_person() {
        facts.push(if holder.state.is_working() { "working now" } else { "idle now" }.to_owned());
    }
    facts.extend(holder.task.as_deref().map(|task| format!("on {}", text::in_quotes(task))));
    facts.extend(claim.reason.as_deref().map(|reason| format!("for {}", text::in_quotes(reason))));
    let verb = if claim.origin == Origin::Automatic && !holder.state.is_working() {
        "has uncommitted work in"
    } else {
        "holds"
    };
    format!(
        "{} {verb} {} ({})",
        holder.name.to_model(),
        text::list(what, MAX_NAMED),
        facts.join(", ")
    )
}

/// The way past the hardest of the obstacles.
fn way_forward(blockers: &[Blocker]) -> String {
    let Some(Blocker { holder, obstacle, wanted, .. }) =
        blockers.iter().max_by_key(|blocker| blocker.obstacle)
    else {
        return String::new();
    };
    let name = &holder.name;
    let wanted = serde_json::json!([wanted.to_string()]);
    match obstacle {
        Obstacle::Working if holder.is_person() => {
            "Leave it, or ask the user to run `huddle release`.".to_owned()
        }
        Obstacle::Working => format!(
            "Ask for it with huddle_note(to: \"{name}\"), then huddle_wait(paths: \
             {wanted}) or do other work."
        ),
        Obstacle::IdleClaim => {
            format!(
                "If the user wants you to have it, call huddle_claim(paths: {wanted}, \
                 take_over: true)."
            )
        }
        Obstacle::IdleWork => {
            format!(
                "If your task needs it, read it again and repeat this call: it will \
                 pass, and {name} will be told."
            )
        }
    }
}

/// The answer to an agent that is about to run an edit or a command, as `tool` says.
pub fn answer(decision: &Decision, tool: Tool) -> Answer {
    let Decision { gate, blockers, objections, halt, outside_worktree, .. } = decision;
    let reasons = reasons(decision);
    let ways = [
        (!objections.is_empty()).then(|| commands::way_forward(objections)),
        (!blockers.is_empty()).then(|| way_forward(blockers)),
    ];
    let next = ways.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let verdict = match (gate, halt, tool) {
        _ if !outside_worktree.is_empty() => Verdict::Deny(strayed(outside_worktree)),
        (_, Some(halt), _) => Verdict::Deny(commands::halt(halt)),
        (Gate::Closed, _, Tool::Edit) => Verdict::Deny(format!(
            "Huddle stopped this edit: {reasons}. {next} Don't change it through the shell."
        )),
        (Gate::Closed, _, Tool::Shell) => {
            Verdict::Deny(format!("Huddle stopped this whole command: {reasons}. {next}"))
        }
        // Where nobody can answer, the model is shown the question as a refusal.
        (Gate::Ask, ..) => {
            Verdict::Ask(format!("Huddle: {reasons}. A yes lets this go ahead. If not: {next}"))
        }
        (Gate::Open, ..) => Verdict::Neutral,
    };
    let lines: Vec<_> = remarks(decision).iter().map(|line| format!("[Huddle] {line}")).collect();
    let context =
        (!lines.is_empty()).then(|| text::cut(&lines.join("\n"), CONTEXT_BYTES).to_owned());
    Answer { verdict, context, warning: decision.warning.clone() }
}

/// What a session should hear of a call that goes ahead.
pub fn remarks(decision: &Decision) -> Vec<String> {
    let reasons = reasons(decision);
    let warning = (!reasons.is_empty())
        .then(|| format!("This goes ahead and the other session is told, but {reasons}."));
    let remarks = decision.remarks.iter().cloned().chain(warning);
    remarks.filter(|_| decision.gate == Gate::Open).collect()
}

fn reasons(decision: &Decision) -> String {
    [commands::threats(&decision.objections), who_holds(&decision.blockers)].concat().join("; ")
}

fn strayed(outside_worktree: &[OutOfWorktreeEdit]) -> String {
    let paths = |of: fn(&OutOfWorktreeEdit) -> &Location| {
        let absolute = outside_worktree.iter().map(|stray| of(stray).absolute());
        text::list(absolute.map(|path| text::plain(&path.to_string_lossy())), MAX_NAMED)
    };
    format!(
        "Huddle stopped this: it would change {} in {}, and you have a worktree of your own. Use \
         {} instead.",
        paths(|stray| &stray.file),
        outside_worktree[0].file.checkout.id,
        paths(|stray| &stray.own)
    )
}

/// For a claim that was not granted.
pub fn refusal(blockers: &[Blocker]) -> String {
    format!("Nothing was claimed: {}. {}", who_holds(blockers).join("; "), way_forward(blockers))
}
