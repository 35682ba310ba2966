//! Why a session was stopped, and its way forward.

use std::collections::BTreeMap;

use super::{CONTEXT_BYTES, age, commands};
use crate::agents::{Answer, Verdict};
use crate::claims::Origin;
use crate::claims::rules::Obstacle;
use crate::git::Location;
use crate::lines::TouchedLine;
use crate::room::claims::{Blocker, Overlap};
use crate::room::guard::{Decision, Gate, OutOfWorktreeEdit, StaleWrite};
use crate::{secrets, text};

const MAX_NAMED: usize = 8;
const MAX_LINES: usize = 12;
const MAX_STALE_WRITES: usize = 3;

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
    let what = held.iter().map(|Blocker { wanted, claim, overlap, .. }| match overlap {
        Some(Overlap::Lines(lines) | Overlap::Misfit(lines)) => format!("{lines} of {wanted}"),
        _ if wanted.to_string() == claim.target.to_string() => wanted.to_string(),
        _ => format!("{} overlapping {wanted}", claim.target),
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

/// How the edit could be made without anybody's leave, where only lines are held.
fn way_round(blockers: &[Blocker]) -> Option<&'static str> {
    let overlaps: Vec<&Overlap> =
        blockers.iter().map(|it| it.overlap.as_ref()).collect::<Option<_>>()?;
    Some(if overlaps.contains(&&Overlap::WholeFile) {
        "Only its own lines are held, but Huddle cannot tell which lines this call changes. An edit of other lines with your edit tool passes."
    } else if overlaps.iter().any(|it| matches!(it, Overlap::Misfit(_))) {
        "The text that you would replace is not in the file as it is now, so read it again. An edit that leaves those lines as they are passes."
    } else {
        overlaps.first()?;
        "An edit that leaves those lines as they are passes, even right beside them."
    })
}

fn stale_write(StaleWrite { path, author, lines, .. }: &StaleWrite) -> String {
    let show = |line: &TouchedLine| {
        let text = text::headline(&secrets::scrub(&line.text()), 160).unwrap_or_default();
        format!("{} {text}", if line.is_brought_back { '-' } else { '+' })
    };
    let mut shown: Vec<String> = lines.iter().take(MAX_LINES).map(show).collect();
    shown
        .extend((lines.len() > MAX_LINES).then(|| format!("and {} more", lines.len() - MAX_LINES)));
    format!(
        "{author} has changed {path} during your turn, and this write would undo that:\n{}",
        text::block_quote(&shown.join("\n"))
    )
}

/// The way past the hardest of the obstacles.
fn way_forward(blockers: &[Blocker]) -> String {
    let Some(Blocker { holder, obstacle, .. }) =
        blockers.iter().max_by_key(|blocker| blocker.obstacle)
    else {
        return String::new();
    };
    let name = &holder.name;
    let held = blockers.iter().filter(|it| it.holder.id == holder.id && it.obstacle == *obstacle);
    let wanted =
        serde_json::json!(held.take(MAX_NAMED).map(|it| it.wanted.to_string()).collect::<Vec<_>>());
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
        way_round(blockers).map(str::to_owned),
        (!blockers.is_empty()).then(|| way_forward(blockers)),
    ];
    let stale = stale_writes(decision);
    let next = ways.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let verdict = match (gate, halt, tool) {
        _ if !outside_worktree.is_empty() => Verdict::Deny(strayed(outside_worktree)),
        (_, Some(halt), _) => Verdict::Deny(commands::halt(halt)),
        (Gate::Closed, ..) if reasons.is_empty() => Verdict::Deny(format!(
            "Huddle stopped this once.{stale}\nRead the file again, and keep those changes. If your task is to undo them, repeat this call."
        )),
        (Gate::Closed, _, Tool::Edit) => Verdict::Deny(format!(
            "Huddle stopped this edit: {reasons}. {next} Don't change it through the shell.{stale}"
        )),
        (Gate::Closed, _, Tool::Shell) => {
            Verdict::Deny(format!("Huddle stopped this whole command: {reasons}. {next}{stale}"))
        }
        (Gate::Ask, _, Tool::Edit) => {
            Verdict::Ask(format!("Huddle: {reasons}, and this edit would change that work."))
        }
        (Gate::Ask, _, Tool::Shell) => {
            Verdict::Ask(format!("Huddle: this command is in another session's way: {reasons}."))
        }
        (Gate::Open, ..) => Verdict::Neutral,
    };
    // The question is for the person, and the model gets the steps that are open to it.
    let if_refused = matches!(verdict, Verdict::Ask(_)).then(|| {
        format!("The user was asked whether to allow this call. If it did not run, these are your options. {next}{stale}")
    });
    let lines: Vec<_> = remarks(decision)
        .into_iter()
        .chain(if_refused)
        .map(|line| format!("[Huddle] {line}"))
        .collect();
    let context =
        (!lines.is_empty()).then(|| text::cut(&lines.join("\n"), CONTEXT_BYTES).to_owned());
    Answer { verdict, context, warning: decision.warning.clone() }
}

/// What a session should hear of a call that goes ahead.
pub fn remarks(decision: &Decision) -> Vec<String> {
    let reasons = reasons(decision);
    let warning = (!reasons.is_empty())
        .then(|| format!("This goes ahead and the other session is told, but {reasons}."));
    let stale = decision
        .stale_writes
        .iter()
        .take(MAX_STALE_WRITES)
        .filter(|_| reasons.is_empty())
        .map(stale_write);
    let remarks = decision.remarks.iter().cloned().chain(warning).chain(stale);
    remarks.filter(|_| decision.gate == Gate::Open).collect()
}

fn stale_writes(decision: &Decision) -> String {
    decision
        .stale_writes
        .iter()
        .take(MAX_STALE_WRITES)
        .flat_map(|it| ["\n".to_owned(), stale_write(it)])
        .collect()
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
    let no_need = if blockers.iter().all(|it| it.overlap.is_some()) {
        " You need no claim to edit there: only its own lines are held. If you need the whole file:"
    } else {
        ""
    };
    format!(
        "Nothing was claimed: {}.{no_need} {}",
        who_holds(blockers).join("; "),
        way_forward(blockers)
    )
}
