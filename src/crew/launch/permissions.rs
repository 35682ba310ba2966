//! Whether an agent that asks may use a tool: by the approval level, and then by the claims.

use std::path::Path;

use super::backend::{BackendRequest, ToolAction, ToolUse};
use crate::agents::Verdict;
use crate::agents::headless::Approvals;
use crate::error::Result;
use crate::git::Checkout;
use crate::render::stops::{self, Tool};
use crate::room::ActiveSession;
use crate::room::guard::{EditCall, ShellCall};
use crate::shell::Script;
use crate::sys::files;
use crate::text;

/// Why the level does not allow it, for the model to read.
pub(super) fn refusal_by_level(
    action: &ToolAction,
    request: &BackendRequest<'_>,
) -> Option<String> {
    use Approvals::{Auto, Safe, Yolo};
    let root = &request.checkout.root;
    let is_inside = |path: &Path| {
        path.strip_prefix(root)
            .is_ok_and(|it| it.iter().all(|name| !name.eq_ignore_ascii_case(".git")))
    };
    match (action, request.approvals) {
        (ToolAction::ChangeMode, _) => Some("Stay in the mode that you are in.".to_owned()),
        (ToolAction::Plug, _)
        | (_, Some(Yolo))
        | (ToolAction::Read(_) | ToolAction::Command(_) | ToolAction::Other, Some(Auto)) => None,
        (ToolAction::Read(paths), _) => {
            let is_allowed = paths.iter().all(|it| is_inside(&files::resolve(&root.join(it))));
            (!is_allowed).then(|| format!("Read only what is in {}.", root.display()))
        }
        (_, None) => Some("You may only read in this step.".to_owned()),
        (ToolAction::Edit(edits), _) => {
            let is_allowed =
                !edits.is_empty() && edits.iter().all(|it| is_inside(&it.path.resolve(root)));
            (!is_allowed).then(|| format!("Edit only the files in {}.", root.display()))
        }
        (ToolAction::Command(command), Some(Safe)) => {
            let allowed = request.allowed_commands;
            let list = || text::list(allowed.iter().map(|it| format!("`{it}`")), usize::MAX);
            (!is_allowed(command, allowed))
                .then(|| format!("You may run only commands that begin with {}.", list()))
        }
        (ToolAction::Other, Some(Safe)) => Some("You may only edit, and run the tests.".to_owned()),
    }
}

/// Each of its parts has to begin with an allowed command, and none may redirect or hide another.
fn is_allowed(command: &str, allowed: &[String]) -> bool {
    let command = command.replace("2>&1", "");
    let begins_well = |part: &str| {
        let mut rests = allowed.iter().filter_map(|start| part.strip_prefix(start.as_str()));
        rests.any(|rest| {
            (rest.is_empty() || rest.starts_with(' ')) && !rest.contains(['`', '$', '(', '<', '>'])
        })
    };
    let mut parts =
        command.split(['&', ';', '|', '\n']).map(str::trim).filter(|it| !it.is_empty()).peekable();
    parts.peek().is_some() && parts.all(begins_well)
}

/// Puts it to the guard, which claims and journals it if it passes.
pub(super) fn refusal_by_claims(
    ToolUse { call: id, action }: &ToolUse,
    session: &ActiveSession<'_>,
    Checkout { root: cwd, .. }: &Checkout,
) -> Result<Option<String>> {
    let (guard, can_ask, fallback) = (session.guard(), false, &|_: &_| ());
    let (decision, tool) = match action {
        ToolAction::Edit(edits) => {
            let edit =
                EditCall { id, proposals: &session.room.locate(edits, cwd), can_ask, fallback };
            (guard.before_edit(edit, guard.review_edit(edit)?)?, Tool::Edit)
        }
        ToolAction::Command(text) => {
            let script = &Script::read(text, cwd);
            if script.is_harmless() {
                return Ok(None);
            }
            let shell = &ShellCall { id, text, cwd, script, can_ask, fallback };
            (guard.before_command(shell, guard.review_command(shell)?)?, Tool::Shell)
        }
        _ => return Ok(None),
    };
    // They reach it with its next call of the Plug.
    session.sharing().defer(&stops::remarks(&decision))?;
    Ok(match stops::answer(&decision, tool).verdict {
        Verdict::Deny(reason) => Some(reason),
        _ => None,
    })
}

#[cfg(test)]
#[test]
fn a_safe_command_is_made_only_of_allowed_ones() {
    let allowed = ["npm test".to_owned(), "sh check.sh".to_owned()];
    for command in ["npm test", " npm test -- tax 2>&1", "npm test && sh check.sh;"] {
        assert!(is_allowed(command, &allowed), "{command}");
    }
    let refused = [
        "",
        "npm testing",
        "npm test; rm a",
        "npm test\nrm a",
        "npm test $(rm a)",
        "npm test > a.rs",
        "npm test & rm a",
        "X=1 npm test",
    ];
    for command in refused {
        assert!(!is_allowed(command, &allowed), "{command}");
    }
}
