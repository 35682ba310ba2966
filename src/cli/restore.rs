//! `huddle restore`

use std::path::PathBuf;

use serde_json::json;

use super::terminal::{FAINT, GOOD, Terminal, paint};
use crate::error::Result;
use crate::git::Location;
use crate::journal::Kind;
use crate::room::{Kept, Purpose, Room};
use crate::text;

/// Bring back a file's content from the journal
#[derive(clap::Args)]
pub struct Restore {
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

impl Restore {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        let target = super::locate(&room, &self.path)?;
        if self.list {
            return list(terminal, &room, &target);
        }
        let rewrites = room.plan_restore(&target, self.version)?;
        if rewrites.iter().any(|rewrite| rewrite.file != target) {
            super::undo::preview(terminal, &rewrites);
            terminal
                .confirm(&format!("Restore {}?", text::count(rewrites.len(), "file")), self.yes)?;
        }
        room.admit_from_shell()?.rewrite(&rewrites, Purpose::Restore)?;

        let mut lines: Vec<String> =
            rewrites.iter().map(|rewrite| format!("Restored {}", rewrite.file.path)).collect();
        lines.extend(rewrites.is_empty().then(|| format!("`{}` holds that already", target.path)));
        terminal.report(
            &json!({"files": rewrites.iter().map(super::undo::facts).collect::<Vec<_>>()}),
            lines,
        );
        if !rewrites.is_empty() {
            terminal
                .hint("what it replaced is in the journal too: see `huddle restore PATH --list`");
        }
        Ok(())
    }
}

fn list(terminal: &Terminal, room: &Room, file: &Location) -> Result<()> {
    let (now, mut versions) = (room.snapshot(file)?.version, room.versions(file)?);
    versions.sort_by_key(|kept| std::cmp::Reverse(kept.number));
    let (mut lines, mut facts) = (Vec::new(), Vec::new());
    for kept in &versions {
        let (content, is_current) = (&kept.content, kept.content.version == now);
        let size = if content.is_whole() {
            text::count(content.bytes().len(), "byte")
        } else {
            "too large to journal".to_owned()
        };
        let current = if is_current { paint(GOOD, "  (current)") } else { String::new() };
        lines.push(format!(
            "{:>3}  {}  {}{current}",
            kept.number,
            origin(kept),
            paint(FAINT, format!("{} ago, {size}", kept.edit.at.age()))
        ));
        facts.push(json!({
            "version": kept.number,
            "origin": origin(kept),
            "session": kept.session.name,
            "at": kept.edit.at,
            "bytes": content.is_whole().then(|| content.bytes().len()),
            "current": is_current,
        }));
    }
    lines.extend(
        versions.is_empty().then(|| format!("The journal has nothing for `{}`", file.path)),
    );
    terminal.report(&json!({"path": file.path, "versions": facts}), lines);
    Ok(())
}

fn origin(kept: &Kept) -> String {
    let name = &kept.session.name;
    match (kept.edit.kind, kept.was_replaced) {
        (Kind::Edit, false) => format!("written by {name}"),
        (Kind::Edit, true) => format!("before {name} changed it"),
        (Kind::Noticed, false) => format!("after a command of {name}'s"),
        (Kind::Noticed, true) => format!("before a command of {name}'s"),
        (Kind::Saved, _) if kept.session.is_person() => "before an undo or a restore".to_owned(),
        (Kind::Saved, _) => format!("saved ahead of a command by {name}"),
        (Kind::Undo, false) => "after an undo".to_owned(),
        (Kind::Undo, true) => "before an undo".to_owned(),
        (Kind::Restore, false) => "restored".to_owned(),
        (Kind::Restore, true) => "before a restore".to_owned(),
    }
}
