//! `huddle commit`: commits one session's view.

use serde::Serialize;

use super::changes::{place, status_and_path};
use super::json::ChangedFileJson;
use super::terminal::{FAINT, Terminal, paint};
use crate::error::{Error, Result};
use crate::git::{CommitId, RepoPath};
use crate::room::ActiveSession;
use crate::room::recovery::{CommitOutcome, OwnedChange};
use crate::room::session_views::CommitRequest;
use crate::text;

/// Commit one session's lines, and leave everything else as it is
#[derive(clap::Args)]
pub struct CommitArgs {
    /// Whose work to commit, as `huddle changes` lists it [default: that of the agent whose shell this is]
    session: Option<String>,
    /// The commit message; several make paragraphs
    #[arg(short, long, value_name = "TEXT", required = true)]
    message: Vec<String>,
    /// Put this session's work in the same commit, as where the one rests on the other
    #[arg(long, value_name = "SESSION")]
    with: Vec<String>,
}

impl CommitArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        let caller = super::caller(&room)?;
        let name = &named_or_own(&caller, self.session, "commit")?;
        let request = CommitRequest {
            session: name,
            with: &self.with,
            message: &self.message.join("\n\n"),
            tested: None,
        };
        let CommitOutcome { commit, files, left, changed_by_hooks } =
            caller.session_views().commit(&request)?;

        let mut lines = vec![match &commit {
            None => format!("Nothing to commit: no changed file belongs to {name}"),
            Some(commit) => {
                format!("Committed {} {}", text::count(files.len(), "file"), commit.short())
            }
        }];
        let by_line = room.claims_by_line()?;
        let describe = |owned: &OwnedChange| {
            let mut others: Vec<_> = owned.also.iter().chain([&owned.owner.name]).collect();
            others.retain(|other| {
                ![name]
                    .into_iter()
                    .chain(&self.with)
                    .any(|it| it.eq_ignore_ascii_case(other.as_str()))
            });
            let others = text::list(
                others
                    .iter()
                    .map(|it| if caller.is_person() { it.as_str() } else { it.to_model() }),
                5,
            );
            let shared = match (by_line && owned.work.lines.is_some(), others.is_empty()) {
                (_, true) => None,
                (true, _) => Some(paint(FAINT, format!("without the lines by {others}"))),
                (false, _) => Some(paint(FAINT, format!("also holds work by {others}"))),
            };
            let stays_renamed = owned
                .renamed_from()
                .filter(|from| files.iter().all(|it| it.change.file.path != **from));
            let file = stays_renamed.map_or_else(
                || status_and_path(owned),
                |from| format!("  modified  {from}  now {}", owned.change.file.path),
            );
            [file]
                .into_iter()
                .chain(place(owned, &room))
                .chain(shared)
                .collect::<Vec<_>>()
                .join("  ")
        };
        lines.extend(files.iter().map(describe));
        lines.extend((!changed_by_hooks.is_empty()).then(|| {
            format!(
                "The commit hooks changed {}, and the working files have that too",
                text::list(&changed_by_hooks, 10)
            )
        }));
        lines.extend(left.iter().map(|owned| {
            let path = &owned.change.file.path;
            if owned.work.edits.iter().all(|edit| edit.suspects.is_empty()) {
                format!("Left {path}, which {} has edited since", owned.owner.name)
            } else {
                format!("Left {path}, which is unsure: if it is {name}'s, run `huddle changes --assign {name} PATH`")
            }
        }));
        let [files, left] = [&files, &left].map(|owned| owned.iter().map(Into::into).collect());
        terminal.report(&CommitJson { commit, files, left, changed_by_hooks }, lines);
        Ok(())
    }
}

/// In an agent's shell the name can be left out. The person has to say whose work they mean.
pub(super) fn named_or_own(
    caller: &ActiveSession<'_>,
    named: Option<String>,
    verb: &str,
) -> Result<String> {
    match named {
        Some(name) => Ok(name),
        None if !caller.is_person() => Ok(caller.name.to_string()),
        None => Err(Error::misuse(format!("name the session whose work to {verb}"))
            .hint(caller.recovery().who_has_work()?)),
    }
}

#[derive(Serialize)]
struct CommitJson<'a> {
    commit: Option<CommitId>,
    files: Vec<ChangedFileJson<'a>>,
    left: Vec<ChangedFileJson<'a>>,
    changed_by_hooks: Vec<RepoPath>,
}
