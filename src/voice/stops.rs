//! Why a session was stopped, and its way forward.

use std::collections::BTreeMap;

use crate::claims::Origin;
use crate::claims::rules::Obstacle;
use crate::room::Blocker;
use crate::text;

const MOST_NAMED: usize = 8;

/// One sentence for each holder: what it holds, what it is on, and for how long.
pub fn who_holds(blockers: &[Blocker]) -> Vec<String> {
    let mut by_holder: BTreeMap<_, Vec<&Blocker>> = BTreeMap::new();
    for blocker in blockers {
        by_holder.entry((blocker.holder.id, blocker.obstacle)).or_default().push(blocker);
    }
    by_holder.values().take(MOST_NAMED).map(|held| one_holder(held)).collect()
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
    let mut facts = vec![format!("held for {}", claim.claimed_at.age())];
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
        text::list(what, MOST_NAMED),
        facts.join(", ")
    )
}

/// The way past the hardest of the obstacles.
pub fn way_forward(blockers: &[Blocker]) -> String {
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
            "Ask for it with huddle_note(to: \"{name}\"), then huddle_wait(paths: {wanted}) or do other work."
        ),
        Obstacle::IdleClaim => {
            format!(
                "If the user wants you to have it, call huddle_claim(paths: {wanted}, take_over: true)."
            )
        }
        Obstacle::IdleWork => {
            format!(
                "If your task needs it, read it again and repeat this call: it will pass, and {name} will be told."
            )
        }
    }
}

/// For a tool call that will not run.
pub fn denial(blockers: &[Blocker]) -> String {
    let (holders, next) = (who_holds(blockers).join("; "), way_forward(blockers));
    format!("Huddle stopped this edit: {holders}. {next} Don't change it through the shell.")
}

/// For the person at a prompt. Where nobody can answer, the model is shown it instead.
pub fn question(blockers: &[Blocker]) -> String {
    format!("Huddle: {}. Saying yes hands it to this session.", who_holds(blockers).join("; "))
}

/// For the model, beside the question.
pub fn if_declined(blockers: &[Blocker]) -> String {
    let (holders, next) = (who_holds(blockers).join("; "), way_forward(blockers));
    format!("[Huddle] {holders}, so this edit needs the user's yes. If it was refused: {next}")
}

/// For an edit that the `warn` setting lets through.
pub fn warning(blockers: &[Blocker]) -> String {
    format!(
        "{}. This edit goes ahead and the holder is told; keep its work intact.",
        who_holds(blockers).join("; ")
    )
}

/// For a claim that was not granted.
pub fn refusal(blockers: &[Blocker]) -> String {
    format!("Nothing was claimed: {}. {}", who_holds(blockers).join("; "), way_forward(blockers))
}
