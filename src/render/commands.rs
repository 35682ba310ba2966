//! Why a git command was stopped, and what passes in its place.

use crate::room::guard::{Halt, Objection};
use crate::shell::{StashUse, Threat};
use crate::{notices, text};

const MAX_NAMED: usize = 10;

/// What the command would do, and to whom.
pub fn threats(objections: &[Objection]) -> Vec<String> {
    objections.iter().take(MAX_NAMED).map(threat).collect()
}

fn threat(objection: &Objection) -> String {
    let Objection { threat, owner, files, .. } = objection;
    let (name, files) = (&owner.name, text::list(files, MAX_NAMED));
    let deed = match threat {
        Threat::Work(harm) => format!("{} {name}'s uncommitted work in {files}", harm.verb()),
        Threat::Switch => format!("switch the branch under {name}'s uncommitted work in {files}"),
        Threat::Stash(StashUse::Apply | StashUse::Pop) => {
            format!("take {name}'s stash of {files}, as all worktrees share one stash")
        }
        Threat::Stash(StashUse::Drop | StashUse::Clear) => {
            format!("drop {name}'s stash of {files}")
        }
        Threat::Wiring => format!("delete the Huddle wiring that guards {name}: {files}"),
        other => notices::threat(other, &format!("{name}'s"), &objection.files),
    };
    let task = owner
        .task
        .as_deref()
        .map(|task| format!(", on {}", text::in_quotes(task)))
        .unwrap_or_default();
    format!("it would {deed} ({} now{task})", owner.state.word())
}

pub fn way_forward(objections: &[Objection]) -> String {
    let mut narrower: Vec<String> = objections
        .iter()
        .filter_map(|objection| Some(format!("`{}`", objection.instead.as_ref()?)))
        .collect();
    narrower.dedup();
    let mut steps = Vec::new();
    if !narrower.is_empty() {
        steps.push(format!("In its place, this passes: {}.", narrower.join(" and ")));
    } else if objections.iter().all(|objection| matches!(objection.threat, Threat::Work(_))) {
        steps.push("Only a command that leaves those files alone passes.".to_owned());
    }
    let suggests = |command| {
        objections.iter().filter_map(|it| it.instead.as_ref()).any(|it| it.starts_with(command))
    };
    if suggests("huddle commit") {
        steps.push("It commits your own lines and nobody else's, with the project's hooks, and needs no `git add`.".to_owned());
    }
    if suggests("huddle undo") {
        steps.push(
            "It takes back only your own lines. To test without others' work, run `huddle test`."
                .to_owned(),
        );
    }
    if objections.iter().any(|objection| matches!(objection.threat, Threat::Commit(_))) {
        steps.push("Make a new commit on top, or use `git revert`.".to_owned());
    }
    if objections.iter().any(|objection| matches!(objection.threat, Threat::Programs(_))) {
        steps.push("End your own processes by their id.".to_owned());
    }
    steps.push(match objections.iter().find(|objection| !objection.yields) {
        Some(Objection { owner, .. }) => {
            format!("For more, ask with huddle_note(to: \"{}\").", owner.name)
        }
        None => {
            "If the user did ask for all of it, repeat the command and it will pass.".to_owned()
        }
    });
    steps.join(" ")
}

pub fn halt(halt: &Halt) -> String {
    let reason = match halt {
        Halt::TakesJournal => {
            return "Huddle stopped this command: it would delete `.git`'s journal of everyone's \
                    uncommitted work, and nothing could bring that back. Leave `.git` out, or ask \
                    the user to run it."
                .to_owned();
        }
        Halt::BranchChanged { from, to } => {
            let news = notices::head_moved(from, to);
            return format!(
                "Huddle stopped this commit once. {news} To commit there, repeat the command."
            );
        }
        Halt::Unchecked => {
            return "Huddle stopped this command: other sessions are at work here, and it ran out \
                    of time to check whose files the command would take. Try it again, or limit it \
                    to your own files by name."
                .to_owned();
        }
        Halt::TooLarge(files) => {
            format!("{} is too large to journal", text::list(files, MAX_NAMED))
        }
        Halt::TooSlow => "that could not finish in time".to_owned(),
        Halt::Failed(cause) => cause.clone(),
    };
    format!(
        "Huddle stopped this command once. It first saves the uncommitted files that a \
         command would destroy, but {reason}. Check what would be lost; repeating the command \
         runs it anyway."
    )
}
