//! `huddle commit`: commits one session's files.

use serde::Serialize;

use super::changes::describe;
use super::json::ChangedFileJson;
use super::terminal::Terminal;
use crate::error::Result;
use crate::git::CommitId;
use crate::room::recovery::CommitOutcome;
use crate::text;

/// Commit one session's files, and leave everything else as it is
#[derive(clap::Args)]
pub struct CommitArgs {
    /// Whose files to commit, as `huddle changes` lists them
    session: String,
    /// The commit message; several make paragraphs
    #[arg(short, long, value_name = "TEXT", required = true)]
    message: Vec<String>,
}

impl CommitArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        let CommitOutcome { commit, files, left } =
            super::caller(&room)?.recovery().commit(&self.session, &self.message.join("\n\n"))?;

        let mut lines = vec![match files.len() {
            0 => format!("Nothing to commit: no changed file belongs to {}", self.session),
            count => format!(
                "Committed {} {}",
                text::count(count, "file"),
                commit.as_ref().map_or("", CommitId::short)
            ),
        }];
        lines.extend(files.iter().map(|owned| describe(owned, &room)));
        lines.extend(left.iter().map(|owned| {
            let (path, name) = (&owned.change.file.path, &self.session);
            if owned.or_else.is_empty() {
                format!("Left {path}, which {} has edited since", owned.owner.name)
            } else {
                format!("Left {path}, which is unsure: if it is {name}'s, run `huddle changes --assign {name} PATH`")
            }
        }));
        let [files, left] = [&files, &left].map(|owned| owned.iter().map(Into::into).collect());
        terminal.report(&CommitJson { commit, files, left }, lines);
        Ok(())
    }
}

#[derive(Serialize)]
struct CommitJson<'a> {
    commit: Option<CommitId>,
    files: Vec<ChangedFileJson<'a>>,
    left: Vec<ChangedFileJson<'a>>,
}
