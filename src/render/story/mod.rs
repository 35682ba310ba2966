//! Retells a stretch of work from the event log.

pub mod page;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::board::{Deed, excerpt};
use crate::error::Result;
use crate::git::RepoPath;
use crate::ids::{FindingId, NoteId, SessionId, SessionName};
use crate::landing::LandingStage;
use crate::store::Db;
use crate::sys::time::Timestamp;
use crate::{context, contract, findings, notes, sessions, text};

/// Only the newest of a longer stretch are told.
const MAX_EVENTS: u32 = 50_000;

#[derive(Serialize)]
pub struct Moment {
    pub at: Timestamp,
    pub who: SessionName,
    pub kind: Theme,
    /// What was done, without its doer.
    pub text: String,
    #[serde(skip)]
    edited: BTreeSet<RepoPath>,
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

/// The parts of [`crate::events::Event`] that a story has use for.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Logged {
    Joined,
    Ended,
    CheckedIn {
        task: Option<String>,
    },
    Done {
        summary: String,
    },
    Stopped {
        target: String,
        holder: SessionId,
    },
    TookOver {
        target: String,
        holder: SessionId,
    },
    Edited {
        path: RepoPath,
    },
    Undid {
        path: RepoPath,
    },
    Restored {
        path: RepoPath,
    },
    SentNote {
        note: NoteId,
    },
    AmendedContract {
        version: u32,
    },
    AddedItem {
        item: crate::ids::ItemId,
    },
    Attached {
        worktree: String,
    },
    Landing {
        worktree: String,
        target: String,
        stage: LandingStage,
        problem: Option<String>,
    },
    Found {
        finding: FindingId,
    },
    Fixed {
        finding: FindingId,
    },
    Answered {
        finding: FindingId,
    },
    Ignored {
        finding: FindingId,
    },
    Team {
        deed: Deed,
        text: String,
    },
    #[serde(other)]
    Other,
}

/// Oldest first. A session's edits between its other doings are one moment.
pub fn since(db: &Db, start: Timestamp) -> Result<Vec<Moment>> {
    let sql = "SELECT at, name, detail FROM events JOIN sessions ON sessions.id = session
               WHERE at >= ? ORDER BY events.id DESC LIMIT ?";
    let events: Vec<(Timestamp, SessionName, String)> =
        db.rows(sql, rusqlite::params![start, MAX_EVENTS], |row| row.try_into())?;
    let mut moments: Vec<Moment> = Vec::new();
    for (at, mut who, detail) in events.into_iter().rev() {
        let event = serde_json::from_str(&detail).unwrap_or(Logged::Other);
        if matches!(event, Logged::Found { .. } | Logged::Fixed { .. }) {
            who = SessionName::huddle();
        }
        if let Logged::Edited { path } = event {
            let last = moments
                .iter()
                .rposition(|it| it.who == who)
                .filter(|&it| moments[it].kind == Theme::Edit);
            let place = last.unwrap_or_else(|| {
                moments.push(Moment {
                    at,
                    who,
                    kind: Theme::Edit,
                    text: String::new(),
                    edited: BTreeSet::new(),
                });
                moments.len() - 1
            });
            moments[place].edited.insert(path);
            moments[place].text = format!("edited {}", text::list(&moments[place].edited, 6));
        } else if let Some((kind, text)) = retell(db, event) {
            moments.push(Moment {
                at,
                who,
                kind,
                text: text::plain(&text),
                edited: BTreeSet::new(),
            });
        }
    }
    Ok(moments)
}

/// `None` for what is not worth telling, or refers to something that has since been removed.
fn retell(db: &Db, event: Logged) -> Option<(Theme, String)> {
    let name = |id| sessions::get(db, id).ok().map(|session| session.name);
    let finding = |id| findings::require(db, id).ok();
    Some(match event {
        Logged::Joined => (Theme::Presence, "joined".into()),
        Logged::Ended => (Theme::Presence, "left".into()),
        Logged::Attached { worktree } => (Theme::Presence, format!("attached {worktree}")),
        Logged::CheckedIn { task } => (Theme::Task, format!("started on {}", excerpt(&task?))),
        Logged::Done { summary } => (Theme::Task, format!("was done: {}", excerpt(&summary))),
        Logged::Stopped { target, holder } => {
            (Theme::Collision, format!("was stopped at {target}, which {} held", name(holder)?))
        }
        Logged::TookOver { target, holder } => {
            (Theme::Task, format!("took {target} over from {}", name(holder)?))
        }
        Logged::Undid { path } => (Theme::Task, format!("undid the work in {path}")),
        Logged::Restored { path } => (Theme::Task, format!("restored {path}")),
        Logged::SentNote { note } => {
            let note = notes::require(db, note).ok()?;
            let to = note.recipient.map_or("everyone".to_owned(), |name| name.to_string());
            (Theme::Talk, format!("told {to} {}", excerpt(&note.text)))
        }
        Logged::AmendedContract { version } => {
            let reason = contract::require(db, version).ok()?.reason;
            (Theme::Contract, format!("made contract v{version}: {}", excerpt(&reason)))
        }
        Logged::AddedItem { item } => {
            (Theme::Talk, format!("shared {}", context::require(db, item).ok()?))
        }
        Logged::Landing { worktree, target, stage, problem } => match stage {
            LandingStage::Landed => (Theme::Landing, format!("landed {worktree} on {target}")),
            LandingStage::Pushed => {
                (Theme::Landing, format!("pushed {worktree} for a pull request"))
            }
            LandingStage::Rejected => {
                (Theme::Finding, format!("could not land {worktree}: {}", problem?))
            }
            _ => return None,
        },
        Logged::Found { finding: id } => {
            (Theme::Finding, format!("opened {id}: {}", finding(id)?.detail))
        }
        Logged::Fixed { finding: id } => (Theme::Review, format!("closed {id}")),
        Logged::Answered { finding: id } => {
            (Theme::Answered, format!("answered {id}: {}", excerpt(&finding(id)?.answer?.1)))
        }
        Logged::Ignored { finding: id } => (Theme::Ignored, format!("ignored {id}")),
        Logged::Team { deed, text } => (theme_of(deed)?, text),
        Logged::Edited { .. } | Logged::Other => return None,
    })
}

fn theme_of(deed: Deed) -> Option<Theme> {
    Some(match deed {
        Deed::Progressed => return None,
        Deed::Planned | Deed::Took | Deed::Paired | Deed::Finished | Deed::Returned => Theme::Task,
        Deed::Spoke | Deed::Asked | Deed::Concluded | Deed::Ended => Theme::Talk,
        Deed::Reviewed => Theme::Review,
        Deed::SentBack => Theme::SentBack,
        Deed::Adopted => Theme::Idea,
        Deed::Skipped => Theme::Skipped,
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
