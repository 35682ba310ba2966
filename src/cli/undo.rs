//! `huddle undo`: takes back a session's uncommitted edits.

use std::path::PathBuf;

use serde::Serialize;

use super::json::RewriteJson;
use super::terminal::{self, STRONG, Terminal, paint};
use crate::error::Result;
use crate::ids::SessionName;
use crate::journal::RewriteReason;
use crate::room::recovery::{Rewrite, restage};
use crate::text;

/// Take back a session's uncommitted edits, and keep everyone else's
#[derive(clap::Args)]
pub struct UndoArgs {
    /// Whose edits to take back; `you` takes back your last undo or restore
    session: String,
    /// Only in these files or folders
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Do it without asking
    #[arg(short, long)]
    yes: bool,
}

impl UndoArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        let within =
            self.paths.iter().map(|path| super::locate(&room, path)).collect::<Result<Vec<_>>>()?;
        let caller = super::caller(&room)?;
        let (session, rewrites) = caller.recovery().plan_undo(&self.session, &within)?;
        let whose = if session.is_person() {
            "your last undo or restore".to_owned()
        } else {
            format!("{}'s edits", session.name)
        };
        let json =
            UndoJson { session: &session.name, files: rewrites.iter().map(Into::into).collect() };
        if rewrites.is_empty() {
            let place = if within.is_empty() {
                String::new()
            } else {
                format!(" in {}", text::list(within.iter().map(|file| &file.path), 5))
            };
            terminal.report(&json, [format!("Nothing to undo of {whose}{place}")]);
            return Ok(());
        }

        preview(terminal, &rewrites);
        let files = text::count(rewrites.len(), "file");
        terminal.confirm(&format!("Take back {whose} in {files}?"), self.yes)?;
        caller.recovery().rewrite(&rewrites, RewriteReason::Undo(&session))?;
        let still_staged = restage(&rewrites)?;

        let staged = (!still_staged.is_empty())
            .then(|| format!("Left as it was: what is staged of {}", text::list(still_staged, 10)));
        terminal.report(&json, [format!("Took back {whose} in {files}")].into_iter().chain(staged));
        terminal.hint(if caller.is_person() {
            "`huddle undo you` reverses this"
        } else {
            "`huddle restore PATH` reverses this"
        });
        Ok(())
    }
}

pub(super) fn preview(terminal: &Terminal, rewrites: &[Rewrite]) {
    for rewrite in rewrites {
        let RewriteJson { path, action, diff } = rewrite.into();
        let heading = paint(STRONG, format!("{action} {path}"));
        let is_mode_only = rewrite
            .from
            .version
            .zip(rewrite.to.version)
            .is_some_and(|(from, to)| from.digest == to.digest);
        let detail = if is_mode_only {
            vec!["(only its mode)".to_owned()]
        } else {
            terminal::diff_lines(&diff)
        };
        terminal.show([heading].into_iter().chain(detail));
    }
}

#[derive(Serialize)]
struct UndoJson<'a> {
    session: &'a SessionName,
    files: Vec<RewriteJson<'a>>,
}
