//! Shell commands that are running, with what to do when each is over.

use std::collections::BTreeSet;
use std::path::Path;

use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use crate::error::Result;
use crate::git::{CheckoutId, CommitId, RepoPath};
use crate::ids::{CallId, SessionId};
use crate::store::{Db, Tx};
use crate::sys::time::Timestamp;

/// Enough for the paths in a script that comes as a here-document.
const MAX_WORDS: usize = 2_000;

/// A command, from the hook before it until the hook after it, or else the end of its turn.
#[derive(Clone)]
pub struct RunningCommand {
    pub session: SessionId,
    pub call: CallId,
    pub began_at: Timestamp,
    pub after: AfterCommand,
}

/// Stored as JSON, so the names here are part of the room's format.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub struct AfterCommand {
    /// The session's own checkout.
    pub checkout: CheckoutId,
    /// Its `HEAD`, and whether a merge or the like was unfinished there, before the command.
    pub head: Option<CommitId>,
    pub was_mid_operation: bool,
    /// The checkouts that had a checkpoint before it, and get one after it.
    pub checkpointed: Vec<CheckoutId>,
    /// Whether it may change files that it has not announced.
    pub may_write_anything: bool,
    pub names: NamedPaths,
    /// Whether it waits for the person's yes.
    pub is_asked: bool,
    /// A move of `HEAD` is the session's own doing.
    pub may_move_head: bool,
    /// The stash as it was, if the command may add to it.
    pub stash: Option<Vec<CommitId>>,
    /// What to tell whom if it runs, which depends on the person's answer.
    pub notices: Vec<(SessionId, String)>,
    /// What to tell its own session if it makes a commit.
    pub if_committed: Option<String>,
}

/// The words of a command that could be paths. Only short hashes are kept, since one may be a secret.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct NamedPaths(BTreeSet<u32>);

impl NamedPaths {
    pub fn of(command: &str, root: &Path) -> Self {
        let root = format!("{}/", root.display());
        let command = command.replace(&root, "");
        let words = command.split(|c: char| !c.is_alphanumeric() && !"/._-+@~".contains(c));
        let paths = words.map(|word| word.trim_start_matches("./")).filter(|word| !word.is_empty());
        Self(paths.take(MAX_WORDS).map(short_hash).collect())
    }

    /// Whether a word is the file's path, from the root or from any folder above the file.
    pub fn includes(&self, path: &RepoPath) -> bool {
        let mut tails =
            path.folders_above().filter_map(|folder| path.below(&folder).map(short_hash));
        tails.any(|tail| self.0.contains(&tail))
    }
}

#[expect(clippy::cast_possible_truncation, reason = "the hash is meant to be short")]
fn short_hash(word: &str) -> u32 {
    SipHasher13::new().hash(word.as_bytes()) as u32
}

pub fn begin(tx: &Tx<'_>, session: SessionId, call: &CallId, after: &AfterCommand) -> Result<()> {
    tx.execute(
        "INSERT OR REPLACE INTO commands (session, call, at, sequel, last_edit)
         SELECT ?, ?, ?, ?, coalesce(max(id), 0) FROM edits",
        params![session, call, tx.now, serde_json::to_string(after)?],
    )
    .map(drop)
}

pub fn of(db: &Db, session: SessionId) -> Result<Vec<RunningCommand>> {
    db.rows("SELECT * FROM commands WHERE session = ?", [session], RunningCommand::from_row)
}

/// The commands whose changes a checkpoint of this checkout may find.
pub fn running_in(db: &Db, checkout: &CheckoutId) -> Result<Vec<RunningCommand>> {
    let mut running = db.rows("SELECT * FROM commands", [], RunningCommand::from_row)?;
    running.retain(|command| command.after.checkpointed.contains(checkout));
    Ok(running)
}

/// Says whether the command was still running, so that only one process follows it up.
pub fn end(tx: &Tx<'_>, session: SessionId, call: &CallId) -> Result<bool> {
    let sql = "DELETE FROM commands WHERE session = ? AND call = ?";
    Ok(tx.execute(sql, params![session, call])? > 0)
}

impl RunningCommand {
    pub fn is(&self, other: &Self) -> bool {
        self.session == other.session && self.call == other.call
    }

    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let after = serde_json::from_str(row.get_ref("sequel")?.as_str()?).unwrap_or_default();
        Ok(Self {
            session: row.get("session")?,
            call: row.get("call")?,
            began_at: row.get("at")?,
            after,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_names_a_file_by_any_tail_of_its_path() {
        let cases = [
            ("python3 -c \"open('src/tax/mod.rs', 'w')\"", true),
            ("fmt ./src/tax/mod.rs", true),
            ("cd src && fmt tax/mod.rs", true),
            ("fmt /repo/src/tax/mod.rs", true),
            ("fmt src/other/mod.rs", false),
            ("fmt src/tax", false),
        ];
        for (command, expected) in cases {
            let names = NamedPaths::of(command, Path::new("/repo"));
            assert_eq!(
                names.includes(&RepoPath::from_git("src/tax/mod.rs")),
                expected,
                "{command}"
            );
        }
    }
}
