//! How a wait ended: what came with the files, or who still has them and what is left to try.

use serde_json::json;

use super::stops;
use crate::claims::rules::Obstacle;
use crate::claims::{Claim, Target};
use crate::error::Error;
use crate::room::claims::Blocker;
use crate::room::turns::{Freed, FreedBy, Holdup, NoteState};
use crate::text;

const MAX_NAMED: usize = 20;
const MAX_HOLDERS: usize = 8;

/// What a holder did with the things that the wait has gained.
pub fn freed(Freed { holder, targets, by }: &Freed) -> String {
    let (holder, targets) = (holder.to_model(), text::list(targets, MAX_NAMED));
    match by {
        FreedBy::Done { summary } => {
            format!(
                "{holder} has finished with {targets}. In its words: {}",
                text::in_quotes(summary)
            )
        }
        FreedBy::Commit { id, subject } => format!(
            "{holder} had {targets}, committed since in {}: {}",
            id.short(),
            text::in_quotes(subject)
        ),
    }
}

/// For a wait that news or the time limit has ended.
pub fn unfinished(wanted: &[Target], holdups: &[Holdup], has_news: bool) -> String {
    if holdups.is_empty() {
        let outcome =
            if has_news { "There is news." } else { "No news yet. Wait again, or carry on." };
        return outcome.to_owned();
    }
    let blockers: Vec<Blocker> = holdups.iter().flat_map(|it| it.blockers.clone()).collect();
    let mut sentences =
        vec![format!("Nothing was claimed: {}.", stops::who_holds(&blockers).join("; "))];
    sentences.extend(holdups.iter().take(MAX_HOLDERS).flat_map(advice));
    if blockers.iter().any(|blocker| blocker.obstacle == Obstacle::Working) {
        sentences.push(format!("Call huddle_wait({}) again, or do other work.", arguments(wanted)));
    }
    sentences.join(" ")
}

pub fn deadlock(blockers: &[Blocker], awaited: &[Claim]) -> Error {
    let holders = stops::who_holds(blockers).join("; ");
    let yours = json!(awaited.iter().map(|claim| claim.target.to_string()).collect::<Vec<_>>());
    Error::new(format!(
        "This wait would never end: {holders}, and is itself waiting on what you hold."
    ))
    .hint(format!("huddle_release(paths: {yours}), then wait again"))
}

/// What has become of the session's note to one holder, and what else would move that holder.
fn advice(Holdup { holder, blockers, note }: &Holdup) -> Vec<String> {
    let name = holder.name.to_model();
    let behind = |obstacle| -> Vec<Target> {
        let blockers = blockers.iter().filter(|blocker| blocker.obstacle == obstacle);
        blockers.map(|blocker| blocker.wanted.clone()).collect()
    };
    let mut sentences = Vec::new();
    match note {
        Some(NoteState::Queued(id)) => {
            sentences.push(format!("Your {id} is still queued for {name}."));
        }
        Some(NoteState::HandedOver(id)) => {
            sentences.push(format!("Your {id} has been handed to {name}."));
        }
        None if holder.is_person() || behind(Obstacle::Working).is_empty() => {}
        None => sentences.push(format!("Ask {name} with huddle_note(to: \"{name}\").")),
    }
    if holder.is_person() {
        sentences.push("The user can let go with `huddle release`.".to_owned());
    }
    let reserved = behind(Obstacle::IdleClaim);
    if !reserved.is_empty() {
        sentences.push(format!(
            "If the user wants you to have {name}'s, call huddle_claim({}, take_over: true).",
            arguments(&reserved)
        ));
    }
    sentences
}

/// The targets as a tool's arguments, unless they are too many to repeat.
fn arguments(targets: &[Target]) -> String {
    if targets.len() > MAX_NAMED {
        return format!("the same {} paths", targets.len());
    }
    let (paths, resources): (Vec<_>, Vec<_>) =
        targets.iter().partition(|target| matches!(target, Target::Paths { .. }));
    let argument = |(name, targets): (&str, Vec<&Target>)| {
        let words: Vec<String> = targets.iter().map(ToString::to_string).collect();
        (!words.is_empty()).then(|| format!("{name}: {}", json!(words)))
    };
    let arguments = [("paths", paths), ("resources", resources)].into_iter().filter_map(argument);
    arguments.collect::<Vec<_>>().join(", ")
}
