//! `huddle land --all`: lands each branch in turn, and goes on past those that fail.

use serde::Serialize;

use super::report::{LandJson, LandOutcome};
use crate::cli::terminal::{BAD, Terminal, paint};
use crate::error::{Error, ErrorKind, Result};
use crate::room::ActiveSession;
use crate::text;
use crate::worktree::Worktree;

#[derive(Serialize)]
struct LandingsJson<'a> {
    landings: Vec<LandJson<'a>>,
}

pub(super) fn land_each(
    session: &ActiveSession<'_>,
    land: impl Fn(&Worktree) -> Result<LandOutcome>,
    yes: bool,
    terminal: &Terminal,
) -> Result<()> {
    let (repo, mut order) = (&session.room.repo, session.worktrees().landing_order()?);
    if !session.is_person() {
        let is_others = |it: &Worktree| !it.is_attached() && it.root != repo.here().root;
        let left = order.extract_if(.., |state| is_others(&state.worktree)).map(|state| {
            Error::new(format!("{} is left out, since Huddle did not make it", state.worktree.name))
                .hint("land it by name, if the user wants that")
        });
        terminal.warn(&left.collect::<Vec<_>>());
    }
    terminal.tell(order.iter().zip(1..).map(|(state, place)| {
        let maker = if state.worktree.is_attached() { "" } else { " (Huddle did not make it)" };
        format!("{place}. {}: {}{maker}", state.worktree.name, state.work())
    }));
    if order.iter().any(|state| !state.worktree.is_attached()) {
        terminal.confirm("Land all of these?", yes)?;
    }

    let mut outcomes = Vec::new();
    for worktree in order.iter().map(|state| &state.worktree) {
        outcomes
            .push((worktree, land(worktree).inspect_err(|error| terminal.error_on_the_way(error))));
    }
    let (mut landings, mut lines) = (Vec::new(), Vec::new());
    for (worktree, outcome) in &outcomes {
        match outcome {
            Ok(outcome) => {
                landings.push(outcome.json(worktree));
                lines.extend(outcome.lines(worktree));
            }
            Err(error) => {
                let mut json = LandJson::of(worktree, None);
                json.problem = Some(&error.message);
                landings.push(json);
                let why = error.message.strip_prefix(&format!("{} did not land: ", worktree.name));
                let why = text::plain(why.unwrap_or(&error.message));
                lines.push(format!("{} {}: {why}", paint(BAD, "Left"), worktree.name));
            }
        }
    }
    lines.extend(order.is_empty().then(|| "Nothing to land: no branch has work".to_owned()));
    terminal.report(&LandingsJson { landings }, lines);
    for (name, ..) in session.worktrees().waiting_branches()? {
        terminal.hint(&format!("a teammate's branch lands only by name: `huddle land {name}`"));
    }
    if outcomes.iter().any(|(_, outcome)| outcome.is_err()) {
        return Err(Error::new("not every branch has landed").kind(ErrorKind::Reported));
    }
    Ok(())
}
