//! How undo, restore and a race change files: all or none, and with what they replace journalled first,
//! so that each can itself be undone.

use std::collections::{BTreeMap, BTreeSet};

use super::Recovery;
use crate::claims::rules::Override;
use crate::claims::{self, Target};
use crate::error::{Error, Result};
use crate::git::{ContentForm, Location, RepoPath};
use crate::ids::SessionId;
use crate::journal::{self, EditId, EditKind, Operation, RewriteReason, Snapshot};
use crate::notes::inbox;
use crate::room::ActiveSession;
use crate::store::Tx;
use crate::sys::files;
use crate::sys::time::Timestamp;
use crate::{notices, text};

/// One file's next content.
pub struct Rewrite {
    pub file: Location,
    pub from: Snapshot,
    pub to: Snapshot,
    pub(super) undoes: Vec<EditId>,
}

impl Recovery<'_, &ActiveSession<'_>> {
    pub fn rewrite(&self, rewrites: &[Rewrite], reason: RewriteReason<'_>) -> Result<()> {
        self.refuse_losses(rewrites)?;
        if matches!(reason, RewriteReason::Restore) && !self.session.is_person() {
            self.refuse_held(rewrites)?;
        }
        let at = self.room.now();
        // A transaction of its own, so that what is replaced is safe before any file changes.
        self.room.store.write(|tx| {
            for Rewrite { file, from, .. } in rewrites {
                journal::save(tx, SessionId::PERSON, at, file, from)?;
            }
            Ok(())
        })?;
        self.room.store.write(|tx| {
            for rewrite in rewrites {
                self.record_rewrite(tx, rewrite, reason, at)?;
            }
            self.announce_rewrites(tx, rewrites, reason)?;
            write_all(rewrites)
        })
    }

    /// Writes work that was done elsewhere into this checkout, as this session's edits.
    pub fn adopt(&self, work: &BTreeMap<RepoPath, Snapshot>) -> Result<()> {
        let rewrite = |(path, content): (&RepoPath, &Snapshot)| {
            let file = self.room.repo.here().at(path.clone());
            let from = self.room.snapshot(&file)?;
            let to = content.clone().with_permissions_of(&from);
            Ok(Rewrite { file, from, to, undoes: Vec::new() })
        };
        self.rewrite(&work.iter().map(rewrite).collect::<Result<Vec<_>>>()?, RewriteReason::Adopt)
    }

    pub(super) fn too_large(&self, file: &Location) -> String {
        let limit = self.room.settings.limits.journal_file;
        let (path, variable) = (&file.path, limit.variable);
        format!("`{path}` is or was too large to journal (over the {limit} of {variable})")
    }

    fn refuse_losses(&self, rewrites: &[Rewrite]) -> Result<()> {
        match rewrites.iter().find(|Rewrite { from, to, .. }| !from.is_whole() || !to.is_whole()) {
            Some(Rewrite { file, .. }) => {
                Err(Error::new(self.too_large(file)).detail("nothing was changed").hint(
                    "if the present file is the large one, move it aside; `--list` shows the rest",
                ))
            }
            None => Ok(()),
        }
    }

    fn refuse_held(&self, rewrites: &[Rewrite]) -> Result<()> {
        let wanted: Vec<_> = rewrites.iter().map(|rewrite| Target::file(&rewrite.file)).collect();
        let blockers =
            self.session
                .claims()
                .check_and_decide(&wanted, Override::None, |_, check| Ok(check.blockers()))?;
        let Some(blocker) = blockers.first() else { return Ok(()) };
        Err(Error::new(format!("{} holds `{}`", blocker.holder.name.to_model(), blocker.wanted))
            .hint("ask the holder or the user to restore it"))
    }

    fn record_rewrite(
        &self,
        tx: &Tx<'_>,
        rewrite: &Rewrite,
        reason: RewriteReason<'_>,
        at: Timestamp,
    ) -> Result<()> {
        let Rewrite { file, from, to, undoes } = rewrite;
        if self.room.snapshot(file)?.version != from.version {
            return Err(Error::new(format!("`{}` changed meanwhile", file.path))
                .detail("nothing was changed")
                .hint("run the command again"));
        }
        let kind = match reason {
            RewriteReason::Undo(_) => EditKind::Undo,
            RewriteReason::Restore => EditKind::Restore,
            RewriteReason::Adopt => EditKind::Edit,
        };
        let head = self.room.repo.head(&file.checkout.id).commit;
        let operation = Operation { session: self.session.id, kind, at, head };
        let id = journal::record(tx, &operation, file, from.version, to)?;
        undoes.iter().try_for_each(|edit| journal::mark_undone(tx, *edit, id))
    }

    /// Tells the files' holders, and the session whose edits are gone.
    fn announce_rewrites(
        &self,
        tx: &Tx<'_>,
        rewrites: &[Rewrite],
        reason: RewriteReason<'_>,
    ) -> Result<()> {
        let undone = match reason {
            RewriteReason::Undo(session) => Some(session),
            RewriteReason::Restore | RewriteReason::Adopt => None,
        };
        let mut concerned: BTreeMap<SessionId, BTreeSet<&RepoPath>> = BTreeMap::new();
        for Rewrite { file, .. } in rewrites {
            let holder = claims::on_file(tx, file, self.room.case)?.map(|claim| claim.session);
            for session in holder.into_iter().chain(undone.map(|session| session.id)) {
                concerned.entry(session).or_default().insert(&file.path);
            }
        }
        concerned.remove(&self.session.id);
        for (session, paths) in concerned {
            inbox::notify(tx, session, &notices::rewritten(self.session, reason, &paths))?;
        }
        Ok(())
    }
}

/// Brings the index along where it held just what was replaced, so that the next commit does
/// not bring that back. Gives the files of which something else is staged.
pub fn restage(rewrites: &[Rewrite]) -> Result<Vec<&RepoPath>> {
    let checkouts: BTreeSet<_> = rewrites.iter().map(|rewrite| &rewrite.file.checkout).collect();
    let mut still_staged = Vec::new();
    for checkout in checkouts {
        let staged = checkout.changes()?.into_iter().filter(|change| change.is_staged);
        let staged: BTreeSet<Location> = staged.map(|change| change.file).collect();
        let mut following = Vec::new();
        for rewrite in rewrites.iter().filter(|rewrite| staged.contains(&rewrite.file)) {
            if rewrite.replaces_what_is_staged()? {
                following.push(&rewrite.file.path);
            } else {
                still_staged.push(&rewrite.file.path);
            }
        }
        if !following.is_empty() && checkout.stage(following.iter().copied()).is_err() {
            still_staged.extend(following);
        }
    }
    Ok(still_staged)
}

impl Rewrite {
    fn replaces_what_is_staged(&self) -> Result<bool> {
        let replaced = self.from.version.map(|_| self.from.bytes());
        Ok(self.file.staged(ContentForm::Blob)?.as_deref() == replaced
            || self.file.staged(ContentForm::CheckedOut)?.as_deref() == replaced)
    }
}

fn write_all(rewrites: &[Rewrite]) -> Result<()> {
    // A run that was killed may have left its scratch file.
    let folders: BTreeSet<_> =
        rewrites.iter().map(|it| it.file.checkout.at(it.file.path.parent())).collect();
    for folder in folders {
        files::sweep_scratch(&folder.absolute());
    }
    // Removals first, in case a file is to take a folder's place, or the reverse.
    let mut ordered: Vec<&Rewrite> = rewrites.iter().collect();
    ordered.sort_by_key(|rewrite| rewrite.to.version.is_some());
    for (done, rewrite) in ordered.iter().enumerate() {
        if let Err(error) = rewrite.to.write_to(&rewrite.file) {
            return Err(error.detail(roll_back(&ordered[..done])));
        }
    }
    Ok(())
}

/// Says what state that leaves.
fn roll_back(done: &[&Rewrite]) -> String {
    let failed = done.iter().rev().filter(|rewrite| rewrite.from.write_to(&rewrite.file).is_err());
    match text::list(failed.map(|rewrite| &rewrite.file.path), 10) {
        stuck if stuck.is_empty() => "nothing was changed".to_owned(),
        stuck => format!("`huddle restore` brings back {stuck}"),
    }
}
