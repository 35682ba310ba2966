//! `huddle restore`: lists a file's versions in the journal, or brings one back.

use std::path::PathBuf;

use serde::Serialize;

use super::json::RewriteJson;
use super::terminal::{FAINT, GOOD, Terminal, paint};
use crate::error::Result;
use crate::git::{Location, RepoPath};
use crate::ids::SessionName;
use crate::journal::{EditKind, RewriteReason};
use crate::room::Room;
use crate::room::recovery::StoredVersion;
use crate::sys::files;
use crate::sys::time::Timestamp;
use crate::{render, text};

/// Bring back a file's content from the journal
#[derive(clap::Args)]
pub struct RestoreArgs {
    /// A file; or a folder, for all that has been wiped out in it
    path: PathBuf,
    /// List the file's versions
    #[arg(long, conflicts_with = "version")]
    list: bool,
    /// Bring back this version [default: the newest that the file does not hold now]
    #[arg(long, value_name = "N")]
    version: Option<usize>,
    /// Restore a folder's files without asking
    #[arg(short, long)]
    yes: bool,
}

impl RestoreArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        let resolved = files::resolve_entry(&super::cwd()?.join(&self.path));
        let target = match room.recovery().locate_in_removed_worktree(&resolved)? {
            Some(target) => target,
            None => super::locate(&room, &self.path)?,
        };
        if self.list {
            return list(terminal, &room, &target);
        }
        let rewrites = room.recovery().plan_restore(&target, self.version)?;
        if rewrites.iter().any(|rewrite| rewrite.file != target) {
            super::undo::preview(terminal, &rewrites);
            terminal
                .confirm(&format!("Restore {}?", text::count(rewrites.len(), "file")), self.yes)?;
        }
        super::caller(&room)?.recovery().rewrite(&rewrites, RewriteReason::Restore)?;

        let mut lines: Vec<String> =
            rewrites.iter().map(|rewrite| format!("Restored {}", rewrite.file.path)).collect();
        lines.extend(rewrites.is_empty().then(|| format!("`{}` holds that already", target.path)));
        terminal.report(&RestoreJson { files: rewrites.iter().map(Into::into).collect() }, lines);
        if !rewrites.is_empty() {
            terminal
                .hint("what it replaced is in the journal too: see `huddle restore PATH --list`");
        }
        Ok(())
    }
}

fn list(terminal: &Terminal, room: &Room, file: &Location) -> Result<()> {
    let (now, mut versions) = (room.snapshot(file)?.version, room.recovery().versions(file)?);
    versions.sort_by_key(|stored| std::cmp::Reverse(stored.number));
    let (mut lines, mut listed) = (Vec::new(), Vec::new());
    for stored in &versions {
        let is_current = Some(stored.version) == now;
        let size = stored
            .size
            .map_or_else(|| "too large to journal".to_owned(), |size| text::count(size, "byte"));
        let current = if is_current { paint(GOOD, "  (current)") } else { String::new() };
        lines.push(format!(
            "{:>3}  {}  {}{current}",
            stored.number,
            origin(stored),
            paint(FAINT, format!("{} ago, {size}", render::age(stored.edit.at)))
        ));
        listed.push(VersionJson {
            version: stored.number,
            origin: origin(stored),
            session: &stored.session.name,
            at: stored.edit.at,
            bytes: stored.size,
            current: is_current,
        });
    }
    lines.extend(
        versions.is_empty().then(|| format!("The journal has nothing for `{}`", file.path)),
    );
    terminal.report(&VersionsJson { path: &file.path, versions: listed }, lines);
    Ok(())
}

fn origin(stored: &StoredVersion) -> String {
    let name = &stored.session.name;
    match (stored.edit.kind, stored.was_replaced) {
        (EditKind::Edit, false) => format!("written by {name}"),
        (EditKind::Edit, true) => format!("before {name} changed it"),
        (EditKind::Noticed, false) => format!("after a command of {name}'s"),
        (EditKind::Noticed, true) => format!("before a command of {name}'s"),
        (EditKind::Saved, _) if stored.session.is_person() => {
            "before an undo or a restore".to_owned()
        }
        (EditKind::Saved, _) => format!("saved ahead of a command by {name}"),
        (EditKind::Seen | EditKind::Planned, _) => "as you left it".to_owned(),
        (EditKind::Undo, false) => "after an undo".to_owned(),
        (EditKind::Undo, true) => "before an undo".to_owned(),
        (EditKind::Restore, false) => "restored".to_owned(),
        (EditKind::Restore, true) => "before a restore".to_owned(),
    }
}

#[derive(Serialize)]
struct RestoreJson<'a> {
    files: Vec<RewriteJson<'a>>,
}

#[derive(Serialize)]
struct VersionsJson<'a> {
    path: &'a RepoPath,
    versions: Vec<VersionJson<'a>>,
}

#[derive(Serialize)]
struct VersionJson<'a> {
    version: usize,
    origin: String,
    session: &'a SessionName,
    at: Timestamp,
    bytes: Option<usize>,
    current: bool,
}
