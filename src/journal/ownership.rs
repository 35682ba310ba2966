//! Whose uncommitted work a dirty file holds.
//!
//! Huddle is not told of commits, reverts or stashes, so this is worked out when it is needed,
//! from the journal and from what git has now.

use super::{Edit, Snapshot, Version};
use crate::digest::Digest;
use crate::error::Result;
use crate::git::Location;
use crate::sessions::SessionId;
use crate::settings::Limit;
use crate::store::Db;
use crate::time::Timestamp;

/// The edits of a dirty file that are neither committed nor reverted, newest first.
pub fn uncommitted(db: &Db, file: &Location, limit: Limit) -> Result<Vec<Edit>> {
    let mut history = super::history(db, file)?;
    if !history.is_empty() {
        let now = Snapshot::take(file, limit)?.version;
        let committed = file.committed()?.map(Digest::of);
        let count = match unbroken_run(&history, now, committed) {
            Some(count) => count,
            None => since_clean(&history, now, committed, file.last_clean()?),
        };
        history.truncate(count);
    }
    Ok(history)
}

/// The last session to have edited a dirty file, unless the changes are no session's.
pub fn last_editor(db: &Db, file: &Location, limit: Limit) -> Result<Option<SessionId>> {
    match super::latest(db, file)? {
        // The usual case, which needs no git.
        Some(edit) if edit.after == Snapshot::take(file, limit)?.version => Ok(Some(edit.session)),
        Some(_) => Ok(uncommitted(db, file, limit)?.first().map(|edit| edit.session)),
        None => Ok(None),
    }
}

/// Whether any of a dirty file's uncommitted work is this session's.
pub fn has_work_in(db: &Db, session: SessionId, file: &Location, limit: Limit) -> Result<bool> {
    Ok(match last_editor(db, file, limit)? {
        Some(last) => {
            last == session
                || uncommitted(db, file, limit)?.iter().any(|edit| edit.session == session)
        }
        None => false,
    })
}

/// How many edits lead from the committed content to the present one, if no unseen change comes
/// between. That is proof, even if the work has been stashed and popped meanwhile.
fn unbroken_run(
    history: &[Edit],
    now: Option<Version>,
    committed: Option<Digest>,
) -> Option<usize> {
    let mut content = now;
    for (older, edit) in history.iter().enumerate() {
        if edit.after != content {
            return None;
        }
        content = edit.before;
        if digest(content) == committed {
            return Some(older + 1);
        }
    }
    None
}

/// How many edits have come since the file was last clean.
fn since_clean(
    history: &[Edit],
    now: Option<Version>,
    committed: Option<Digest>,
    clean_at: Timestamp,
) -> usize {
    for (newer, edit) in history.iter().enumerate() {
        let is_the_present = newer == 0 && edit.after == now;
        if !is_the_present && (edit.at < clean_at || digest(edit.after) == committed) {
            return newer;
        }
        if digest(edit.before) == committed {
            return newer + 1;
        }
    }
    history.len()
}

fn digest(version: Option<Version>) -> Option<Digest> {
    version.map(|version| version.digest)
}
