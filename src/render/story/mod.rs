//! Retells a stretch of work from the event log.

mod achievements;
mod board;
pub mod page;
mod timeline;

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Serialize;

use crate::events::{Event, LandingStage, LoggedEvent, excerpt};
use crate::git::RepoPath;
use crate::ids::SessionName;
use crate::room::history::EventHistory;
use crate::room::stops::Stop;
use crate::sys::time::Timestamp;
use crate::text;

const MAX_NAMED: usize = 6;
/// What comes this much later is told apart from what went before.
const LONG_PAUSE: Duration = Duration::from_mins(30);

pub struct Moment {
    pub at: Timestamp,
    pub who: SessionName,
    pub kind: Theme,
    /// What was done, without its doer.
    pub text: String,
    edited: BTreeSet<RepoPath>,
    /// Who was in the way, for a collision.
    holders: Vec<SessionName>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Theme {
    Presence,
    Edit,
    Task,
    Talk,
    Collision,
    Idea,
    Contract,
    Review,
    SentBack,
    Finding,
    Answered,
    Ignored,
    Landing,
    Skipped,
}

/// Oldest first. A session's edits between its other doings are one moment.
pub fn tell(history: &EventHistory<'_>) -> Vec<Moment> {
    let mut moments: Vec<Moment> = Vec::new();
    for events in history.events.chunk_by(LoggedEvent::is_same_stop) {
        let LoggedEvent { at, who, event } = &events[0];
        let who = match event {
            Event::Found { .. } | Event::Fixed { .. } => SessionName::huddle(),
            _ => who.clone(),
        };
        if let Event::Edited { path } = event {
            add_edit(&mut moments, *at, who, path);
        } else if let Some((kind, text)) = retell(events, history) {
            let (text, edited) = (text::plain(&text), BTreeSet::new());
            let holders = history.stop(events).map(|stop| stop.holders).unwrap_or_default();
            moments.push(Moment { at: *at, who, kind, text, edited, holders });
        }
    }
    moments
}

fn add_edit(moments: &mut Vec<Moment>, at: Timestamp, who: SessionName, path: &RepoPath) {
    let words = |edited: &BTreeSet<RepoPath>| format!("edited {}", text::list(edited, MAX_NAMED));
    match moments.iter_mut().rfind(|moment| moment.who == who) {
        Some(last) if last.kind == Theme::Edit && at.since(last.at) < LONG_PAUSE => {
            last.edited.insert(path.clone());
            last.text = words(&last.edited);
        }
        _ => {
            let edited = BTreeSet::from([path.clone()]);
            let (text, holders) = (words(&edited), Vec::new());
            moments.push(Moment { at, who, kind: Theme::Edit, text, edited, holders });
        }
    }
}

/// What became of a call, without its maker.
pub fn stopped(Stop { targets, holders, .. }: &Stop) -> String {
    let (targets, holders) = (text::list(targets, MAX_NAMED), text::list(holders, MAX_NAMED));
    format!("was stopped at {targets}, which {holders} held")
}

/// Retells one event, or all those of one stop. `None` for what is not worth telling, or names
/// something that has since been removed.
fn retell(events: &[LoggedEvent], history: &EventHistory<'_>) -> Option<(Theme, String)> {
    Some(match &events.first()?.event {
        Event::Joined => (Theme::Presence, "joined".into()),
        Event::Ended => (Theme::Presence, "left".into()),
        Event::Attached { worktree } => (Theme::Presence, format!("attached {worktree}")),
        Event::CheckedIn { task, .. } => {
            (Theme::Task, format!("started on {}", excerpt(task.as_ref()?)))
        }
        Event::Done { summary } => (Theme::Task, format!("was done: {}", excerpt(summary))),
        Event::Stopped { .. } => (Theme::Collision, stopped(&history.stop(events)?)),
        Event::TookOver { target, holder } => {
            (Theme::Task, format!("took {target} over from {}", history.session_name(*holder)?))
        }
        Event::Undid { path } => (Theme::Task, format!("undid the work in {path}")),
        Event::Committed { commit } => {
            let subject = history.subject(commit).map(|it| format!(": {}", excerpt(it)));
            (Theme::Task, format!("committed {}{}", commit.short(), subject.unwrap_or_default()))
        }
        Event::Restored { path } => (Theme::Task, format!("restored {path}")),
        Event::HandedOver { from, to } => {
            let (from, to) = (history.session_name(*from)?, history.session_name(*to)?);
            (Theme::Task, format!("handed {from}'s work to {to}"))
        }
        Event::Reassigned { path, to } => {
            (Theme::Task, format!("gave the work in {path} to {}", history.session_name(*to)?))
        }
        Event::SentNote { note } => {
            let note = history.note(*note)?;
            let to = note.recipient.map_or("everyone".to_owned(), |name| name.to_string());
            (Theme::Talk, format!("told {to} {}", excerpt(&note.text)))
        }
        Event::AmendedContract { version } => {
            let reason = excerpt(&history.contract(*version)?.reason);
            (Theme::Contract, format!("made contract v{version}: {reason}"))
        }
        Event::AddedItem { item } => (Theme::Talk, format!("shared {}", history.item(*item)?)),
        Event::Landing { worktree, target, stage, problem, .. } => match stage {
            LandingStage::Landed => (Theme::Landing, format!("landed {worktree} on {target}")),
            LandingStage::Pushed => {
                (Theme::Landing, format!("pushed {worktree} for a pull request"))
            }
            LandingStage::Sent => (Theme::Task, format!("sent {worktree} to the host")),
            LandingStage::Rejected => {
                (Theme::Finding, format!("could not land {worktree}: {}", problem.as_ref()?))
            }
            LandingStage::Queued
            | LandingStage::Testing
            | LandingStage::Moving
            | LandingStage::Abandoned => return None,
        },
        Event::Found { finding } => {
            (Theme::Finding, format!("opened {finding}: {}", history.finding(*finding)?.detail))
        }
        Event::Fixed { finding } => (Theme::Review, format!("closed {finding}")),
        Event::Answered { finding } => {
            let (_, answer) = history.finding(*finding)?.answer?;
            (Theme::Answered, format!("answered {finding}: {}", excerpt(&answer)))
        }
        Event::Ignored { finding } => (Theme::Ignored, format!("ignored {finding}")),
        Event::Board(event) => board::retell(event)?,
        Event::LegacyBoard { kind, text } => (board::legacy_theme(*kind)?, text.clone()),
        // Edits are gathered by `add_edit`.
        Event::Edited { .. }
        | Event::Working
        | Event::Idle
        | Event::Woken
        | Event::WaitBegan
        | Event::WaitEnded
        | Event::NeedBegan
        | Event::NeedEnded
        | Event::Claimed { .. }
        | Event::Released { .. }
        | Event::Lapsed { .. }
        | Event::Saved { .. }
        | Event::RemovedItem { .. }
        | Event::Remembered { .. }
        | Event::Forgot { .. }
        | Event::Detached { .. }
        | Event::Verdict { .. }
        | Event::Notified { .. }
        | Event::RunStarted { .. }
        | Event::RunChanged { .. }
        | Event::LaunchStarted { .. }
        | Event::LaunchEnded { .. } => return None,
    })
}

/// `2 collisions prevented`, and so on, for each that happened.
pub fn totals(moments: &[Moment]) -> Vec<String> {
    let files: BTreeSet<_> = moments.iter().flat_map(|moment| &moment.edited).collect();
    let of = |theme| moments.iter().filter(|moment| moment.kind == theme).count();
    let totals = [
        (files.len(), "file", " edited"),
        (of(Theme::Collision), "collision", " prevented"),
        (of(Theme::Idea), "idea", " adopted"),
        (of(Theme::Contract), "contract version", ""),
        (of(Theme::SentBack), "review", " failed"),
        (of(Theme::Answered), "finding", " answered"),
        (of(Theme::Ignored), "finding", " ignored"),
        (of(Theme::Landing), "landing", ""),
    ];
    let happened = totals.into_iter().filter(|(number, ..)| *number > 0);
    happened.map(|(number, noun, rest)| text::count(number, noun) + rest).collect()
}
