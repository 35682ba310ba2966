//! What a row can show beyond its own text. It takes git or a file to load, so it is loaded only
//! while it is on screen.

use crate::error::Result;
use crate::git::RepoPath;
use crate::ids::{ItemId, SessionName};
use crate::journal::Detail;
use crate::room::Room;
use crate::room::recovery::OwnedChange;
use crate::sessions::Session;
use crate::text;

#[derive(Clone, PartialEq, Eq)]
pub enum RowAttachment {
    /// A session's uncommitted lines, and its attached branch.
    SessionDiff(SessionName),
    /// Everybody's uncommitted lines in a file or a folder.
    PathDiff(RepoPath),
    WholeDiff,
    Item(ItemId),
}

/// A part of a loaded attachment.
#[derive(PartialEq, Eq)]
pub enum Section {
    Heading(String),
    Text(String),
    Patch { author: SessionName, patch: String },
}

impl RowAttachment {
    pub fn load(&self, room: &Room) -> Result<Vec<Section>> {
        let sections = match self {
            Self::SessionDiff(name) => {
                let session = room.recovery().require_named(name.as_str())?;
                let patch = room.recovery().diff_of(&session, None)?;
                let author = session.name;
                Vec::from_iter((!patch.is_empty()).then_some(Section::Patch { author, patch }))
            }
            Self::PathDiff(path) => diff_by_author(room, Some(path))?,
            Self::WholeDiff => diff_by_author(room, None)?,
            Self::Item(id) => {
                let shown = room.sharing().read_item(*id)?;
                let file = shown.path.map(|path| format!("File: {}\n", path.display()));
                let text = Section::Text(file.unwrap_or_default() + &shown.text);
                vec![Section::Heading(shown.item.to_string()), text]
            }
        };
        let nothing = || vec![Section::Text("No unfinished work".to_owned())];
        Ok(if sections.is_empty() { nothing() } else { sections })
    }
}

/// Each dirty file, with the hunks that each of its authors would commit.
fn diff_by_author(room: &Room, within: Option<&RepoPath>) -> Result<Vec<Section>> {
    let mut changes = room.recovery().changes_in(Detail::Lines)?;
    changes.retain(|it| within.is_none_or(|path| path.contains(&it.change.file.path)));
    let parts = changes.iter().flat_map(|it| authors(it).into_iter().map(move |by| (it, by.id)));
    let mut patches = room.recovery().diffs(&parts.collect::<Vec<_>>())?.into_iter();
    let mut sections = Vec::new();
    for owned in &changes {
        sections.push(Section::Heading(heading(owned)));
        for (author, patch) in authors(owned).into_iter().zip(&mut patches) {
            sections.push(Section::Patch { author: author.name.clone(), patch });
        }
    }
    Ok(sections)
}

fn authors(owned: &OwnedChange) -> Vec<&Session> {
    let by_line = owned.lines.iter().map(|(author, _)| author);
    if owned.lines.is_empty() { vec![&owned.owner] } else { by_line.collect() }
}

/// `src/tax.rs  claude-1: lines 3-5; codex-1: line 9`
fn heading(owned: &OwnedChange) -> String {
    let file = &owned.change.file;
    let with_lines = owned.lines.iter().filter(|(_, lines)| !lines.is_empty());
    let mut facts: Vec<String> =
        with_lines.map(|(author, lines)| format!("{}: {lines}", author.name)).collect();
    if !owned.or_else.is_empty() {
        facts.push(format!("unsure: may be by {}", text::list(&owned.or_else, 5)));
    } else if owned.lines.is_empty() && !owned.also.is_empty() {
        facts.push(format!("also holds work by {}", text::list(&owned.also, 5)));
    }
    facts.extend((!file.checkout.id.is_main()).then(|| format!("in {}", file.checkout.id)));
    format!("{}  {}", file.path, facts.join("; "))
}
