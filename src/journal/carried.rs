//! Finds the edits that are still in a file after git has merged them onto another commit, as
//! `git pull --autostash` does. No digest in the journal matches such a file, so it takes contents.

use super::merge::take_back;
use super::{Edit, Snapshot};
use crate::error::{Error, Result};
use crate::store::Db;

/// How many bytes one lookup may merge, which keeps a hook within its time.
pub(super) const MERGE_BUDGET: usize = 4 << 20;

/// The edits of `history`, newest first, that are in `content` and not in `committed`, and whether
/// they are all that separates the two.
pub(super) fn edits_in<'h>(
    db: &Db,
    history: &'h [Edit],
    mut content: Snapshot,
    committed: &Snapshot,
    budget: &mut usize,
) -> Result<(Vec<&'h Edit>, bool)> {
    let without = |edit, content: &Snapshot| {
        let rest = take_back(db, edit, content)?.ok();
        Ok::<_, Error>(rest.filter(|rest| rest.bytes() != content.bytes()))
    };
    let mut found = Vec::new();
    for edit in history {
        let Some(left) = budget.checked_sub(content.bytes().len()) else { break };
        *budget = left;
        let Some(rest) = without(edit, &content)? else { continue };
        if rest.bytes() == committed.bytes() {
            found.push(edit);
            return Ok((found, true));
        }
        if without(edit, committed)?.is_some() {
            break;
        }
        found.push(edit);
        content = rest;
    }
    Ok((found, false))
}
