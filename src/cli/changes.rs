//! `huddle changes`: lists uncommitted files by the session that owns them.

use std::collections::BTreeMap;

use serde::Serialize;

use super::json::ChangedFileJson;
use super::terminal::{self, CAUTION, FAINT, STRONG, Terminal, paint};
use crate::error::Result;
use crate::git::RepoPath;
use crate::ids::SessionName;
use crate::journal::Detail;
use crate::room::Room;
use crate::room::recovery::OwnedChange;
use crate::sessions::Session;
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
        // Finding the person's own lines takes reading every file that they have touched.
        let shows_person = self.diff || only.is_some();
        let mut changes = room.recovery().changes_in(if shows_person {
            Detail::Lines
        } else {
            Detail::Authors
        })?;
        changes.retain(|owned| only.as_ref().is_none_or(|only| owned.concerns(only)));
        let is_any_unsure = changes.iter().any(|owned| !owned.or_else.is_empty());
        let is_shown = |author: &&Session| match &only {
            Some(only) => only.id == author.id,
            None => shows_person || !author.is_person(),
        };
        let mut by_author: BTreeMap<_, (&Session, Vec<_>)> = BTreeMap::new();
        for owned in &changes {
            let authors = owned.lines.iter().map(|(author, _)| author).filter(is_shown);
            let mut authors: Vec<&Session> = authors.filter(|_| owned.or_else.is_empty()).collect();
            authors.extend(authors.is_empty().then_some(&owned.owner));
            for author in authors {
                by_author
                    .entry((author.is_person(), author.id))
                    .or_insert((author, Vec::new()))
                    .1
                    .push((owned, author.id));
            }
        }

        let (mut lines, mut sessions) = (Vec::new(), Vec::new());
        for (author, files) in by_author.values() {
            let about =
                [(!author.is_person()).then(|| author.state.word()), author.task.as_deref()];
            let about = about.into_iter().flatten().map(|part| format!("  {}", paint(FAINT, part)));
            lines.push([paint(STRONG, &author.name)].into_iter().chain(about).collect());
            let mut diffs = room.recovery().diffs(if self.diff { files } else { &[] })?.into_iter();
            let mut listed = Vec::new();
            for &(owned, _) in files {
                let (mut file, diff) = (ChangedFileJson::from(owned), diffs.next());
                file.also.push(&owned.owner.name);
                file.also.retain(|other| **other != author.name);
                lines.push(describe(owned, author, &file.also, &room));
                lines.extend(diff.iter().flat_map(|diff| terminal::diff_lines(diff)));
                listed.push(FileJson { file, diff });
            }
            sessions.push(OwnerJson {
                name: &author.name,
                state: author.state.word(),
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

pub(super) fn status_and_path(owned: &OwnedChange) -> String {
    format!("  {:8}  {}", ChangedFileJson::from(owned).status, owned.change.file.path)
}

pub(super) fn place(owned: &OwnedChange, room: &Room) -> Option<String> {
    let checkout = &owned.change.file.checkout;
    (checkout != room.repo.here()).then(|| paint(FAINT, format!("in {}", checkout.id)))
}

fn describe(owned: &OwnedChange, author: &Session, others: &[&SessionName], room: &Room) -> String {
    let own = owned.lines.iter().find(|(it, lines)| it.id == author.id && !lines.is_empty());
    let mut line = vec![status_and_path(owned)];
    line.extend(own.map(|(_, lines)| lines.to_string()).into_iter().chain(place(owned, room)));
    if !owned.or_else.is_empty() {
        line.push(paint(CAUTION, format!("unsure: may be by {}", text::list(&owned.or_else, 5))));
    } else if owned.is_by_command {
        line.push(paint(FAINT, "by a command"));
    }
    line.extend(
        (!others.is_empty())
            .then(|| paint(CAUTION, format!("also holds work by {}", text::list(others, 5)))),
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
