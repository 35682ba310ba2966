//! `huddle changes`: lists uncommitted files by the session that owns them.

use std::collections::BTreeMap;

use serde::Serialize;

use super::json::ChangedFileJson;
use super::terminal::{self, CAUTION, FAINT, STRONG, Terminal, paint};
use crate::error::Result;
use crate::git::RepoPath;
use crate::ids::SessionName;
use crate::room::Room;
use crate::room::recovery::OwnedChange;
use crate::text;

/// Show uncommitted work, by the session that it belongs to
#[derive(clap::Args)]
pub struct ChangesArgs {
    /// Only this session's; `you` has the changes that no session made
    session: Option<String>,
    /// Show the changes themselves
    #[arg(long)]
    diff: bool,
    /// Correct whose work these files or folders are, as in `--assign codex-1 src/tax.rs`
    #[arg(long, num_args = 2.., value_names = ["SESSION", "PATH"], conflicts_with_all = ["session", "diff"])]
    assign: Vec<String>,
}

impl ChangesArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        if let Some((name, paths)) = self.assign.split_first() {
            return assign(terminal, &room, name, paths);
        }
        let only =
            self.session.as_deref().map(|name| room.recovery().require_named(name)).transpose()?;
        let mut changes = room.recovery().changes()?;
        changes.retain(|owned| only.as_ref().is_none_or(|only| owned.concerns(only)));
        let shown = changes.iter().map(|owned| &owned.change.file).filter(|_| self.diff);
        let mut diffs = room.recovery().diffs(shown)?;
        let is_any_unsure = changes.iter().any(|owned| !owned.or_else.is_empty());
        let mut by_owner: BTreeMap<_, Vec<OwnedChange>> = BTreeMap::new();
        for owned in changes {
            by_owner.entry((owned.owner.is_person(), owned.owner.id)).or_default().push(owned);
        }

        let (mut lines, mut sessions) = (Vec::new(), Vec::new());
        for files in by_owner.values() {
            let owner = &files[0].owner;
            let about = [(!owner.is_person()).then(|| owner.state.word()), owner.task.as_deref()];
            let about = about.into_iter().flatten().map(|part| format!("  {}", paint(FAINT, part)));
            lines.push([paint(STRONG, &owner.name)].into_iter().chain(about).collect());
            let mut listed = Vec::new();
            for owned in files {
                let diff = diffs.remove(&owned.change.file);
                lines.push(describe(owned, &room));
                lines.extend(diff.iter().flat_map(|diff| terminal::diff_lines(diff)));
                listed.push(FileJson { file: owned.into(), diff });
            }
            sessions.push(OwnerJson {
                name: &owner.name,
                state: owner.state.word(),
                files: listed,
            });
        }
        lines.extend(sessions.is_empty().then(|| "No uncommitted changes".to_owned()));
        terminal.report(&ChangesJson { sessions }, lines);
        if is_any_unsure {
            terminal.hint("settle what is unsure with `huddle changes --assign SESSION PATH...`");
        }
        Ok(())
    }
}

fn assign(terminal: &Terminal, room: &Room, name: &str, paths: &[String]) -> Result<()> {
    let paths =
        paths.iter().map(|path| super::locate(room, path.as_ref())).collect::<Result<Vec<_>>>()?;
    let (session, files) = super::caller(room)?.recovery().assign(name, &paths)?;
    let files: Vec<&RepoPath> = files.iter().map(|file| &file.path).collect();
    let line = format!("Assigned {} to {}", text::list(&files, 10), session.name);
    terminal.report(&AssignJson { session: &session.name, files }, [line]);
    Ok(())
}

pub(super) fn describe(owned: &OwnedChange, room: &Room) -> String {
    let file = &owned.change.file;
    let mut line = vec![format!("  {:8}  {}", ChangedFileJson::from(owned).status, file.path)];
    line.extend(
        (file.checkout != *room.repo.here())
            .then(|| paint(FAINT, format!("in {}", file.checkout.id))),
    );
    if !owned.or_else.is_empty() {
        line.push(paint(CAUTION, format!("unsure: may be by {}", text::list(&owned.or_else, 5))));
    } else if owned.is_by_command {
        line.push(paint(FAINT, "by a command"));
    }
    line.extend(
        (!owned.also.is_empty())
            .then(|| paint(CAUTION, format!("also holds work by {}", text::list(&owned.also, 5)))),
    );
    line.join("  ")
}

#[derive(Serialize)]
struct ChangesJson<'a> {
    sessions: Vec<OwnerJson<'a>>,
}

#[derive(Serialize)]
struct AssignJson<'a> {
    session: &'a SessionName,
    files: Vec<&'a RepoPath>,
}

#[derive(Serialize)]
struct OwnerJson<'a> {
    name: &'a SessionName,
    state: &'static str,
    files: Vec<FileJson<'a>>,
}

#[derive(Serialize)]
struct FileJson<'a> {
    #[serde(flatten)]
    file: ChangedFileJson<'a>,
    diff: Option<String>,
}
