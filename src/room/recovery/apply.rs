//! How undo, restore and a race change files: all or none, and with what they replace journalled first,
//! so that each can itself be undone.

use std::collections::{BTreeMap, BTreeSet};

use super::Recovery;
use crate::claims::{self, Target};
use crate::error::{Error, Result};
use crate::git::{ContentForm, FileSource, Location, RepoPath};
use crate::ids::SessionId;
use crate::journal::{self, EditId, EditKind, Operation, RewriteReason, Snapshot};
use crate::lines::Writer;
use crate::notes::inbox;
use crate::room::ActiveSession;
use crate::room::claims::{Overlap, Overlaps, Wanted};
use crate::sys::files;
use crate::{notices, text};

const BATCH_FILES: usize = 100;

/// One file's next content.
pub struct Rewrite {
    pub file: Location,
    pub from: Snapshot,
    pub to: Snapshot,
    pub(in crate::room) undoes: Vec<EditId>,
}

impl Recovery<'_, &ActiveSession<'_>> {
    pub fn rewrite(&self, rewrites: &[Rewrite], reason: RewriteReason<'_>) -> Result<()> {
        self.refuse_losses(rewrites)?;
        if matches!(reason, RewriteReason::Restore) && !self.session.is_person() {
            self.refuse_held(rewrites)?;
        }
        // No file is written under the write lock. So that no checkpoint meanwhile takes these
        // changes for a command's, and so that what they replace is safe, the plan is journalled first.
        let planned = self.journal_plan(rewrites, reason)?;
        let written = self.write_all(rewrites);
        let kind = match reason {
            RewriteReason::Undo(_) => EditKind::Undo,
            RewriteReason::Restore => EditKind::Restore,
            RewriteReason::Adopt => EditKind::Edit,
            RewriteReason::CommitHooks(_) => EditKind::Noticed,
        };
        for (batch, ids) in rewrites.chunks(BATCH_FILES).zip(planned.chunks(BATCH_FILES)) {
            self.room.store.write(|tx| {
                for (Rewrite { file, undoes, .. }, &id) in batch.iter().zip(ids) {
                    if written.is_err() {
                        journal::drop_plan(tx, id)?;
                        continue;
                    }
                    journal::complete_plan(tx, id, self.session.id, kind, &file.path)?;
                    undoes.iter().try_for_each(|edit| journal::mark_undone(tx, *edit, id))?;
                }
                Ok(())
            })?;
        }
        written.and_then(|()| self.announce_rewrites(rewrites, reason))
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
        let (claims, mut apart) = (self.session.claims(), Overlaps::new());
        for (target, holder) in
            claims.check(&self.room.store, Wanted::whole(&wanted))?.line_holders()
        {
            let Some(Rewrite { file, from, to, .. }) =
                rewrites.iter().find(|it| Target::file(&it.file) == *target)
            else {
                continue;
            };
            if let Some((mut lines, content)) =
                self.room.ownership().lines(file, from, &[])?.zip(to.lines())
                && lines
                    .weave
                    .change(Writer::Tool(self.session.id), content)
                    .iter()
                    .all(|it| it.author != holder.id)
            {
                apart.insert((target.clone(), holder.id), Overlap::None);
            }
        }
        let blockers = claims.blockers(Wanted::lines(&wanted, &apart))?;
        let Some(blocker) = blockers.first() else { return Ok(()) };
        Err(Error::new(format!("{} holds `{}`", blocker.holder.name.to_model(), blocker.wanted))
            .hint("ask the holder or the user to restore it"))
    }

    fn journal_plan(&self, rewrites: &[Rewrite], reason: RewriteReason<'_>) -> Result<Vec<EditId>> {
        let (room, at, mut planned) = (self.room, self.room.now(), Vec::new());
        for batch in rewrites.chunks(BATCH_FILES) {
            let (mut blobs, mut operations) = (Vec::new(), Vec::new());
            for Rewrite { file, from, to, .. } in batch {
                blobs.extend([room.blob_of(file, from)?, room.blob_of(file, to)?]);
                let head = match reason {
                    RewriteReason::CommitHooks(head) => head.cloned(),
                    _ => room.repo.head(&file.checkout.id).commit,
                };
                operations.push(Operation::new(self.session.id, EditKind::Planned, at, head));
            }
            room.write_with_blobs(&blobs, |tx| {
                for (Rewrite { file, from, to, .. }, operation) in batch.iter().zip(&operations) {
                    journal::save(tx, SessionId::PERSON, at, file, from.version)?;
                    planned.push(journal::record(tx, operation, file, from.version, to.version)?);
                }
                Ok(())
            })?;
        }
        Ok(planned)
    }

    fn write_all(&self, rewrites: &[Rewrite]) -> Result<()> {
        // A run that was killed may have left its temporary file.
        let folders: BTreeSet<_> =
            rewrites.iter().map(|it| it.file.checkout.at(it.file.path.parent())).collect();
        for folder in folders {
            files::sweep_scratch(&folder.absolute());
        }
        // Removals first, in case a file is to take a folder's place, or the reverse.
        let mut ordered: Vec<&Rewrite> = rewrites.iter().collect();
        ordered.sort_by_key(|rewrite| rewrite.to.version.is_some());
        for (done, Rewrite { file, from, to, .. }) in ordered.iter().enumerate() {
            self.require_unchanged(file, from)
                .and_then(|()| to.write_to(file))
                .map_err(|error| error.detail(self.roll_back(&ordered[..done])))?;
        }
        Ok(())
    }

    fn require_unchanged(&self, file: &Location, expected: &Snapshot) -> Result<()> {
        if self.room.snapshot(file)?.version == expected.version {
            return Ok(());
        }
        Err(Error::new(format!("`{}` changed meanwhile", file.path)).hint("run the command again"))
    }

    /// Says what state that leaves. A file that somebody has edited since it was written stays.
    fn roll_back(&self, done: &[&Rewrite]) -> String {
        let put_back = |Rewrite { file, from, to, .. }: &Rewrite| {
            self.require_unchanged(file, to).and_then(|()| from.write_to(file))
        };
        let failed = done.iter().rev().filter(|rewrite| put_back(rewrite).is_err());
        match text::list(failed.map(|rewrite| &rewrite.file.path), 10) {
            stuck if stuck.is_empty() => "nothing was changed".to_owned(),
            stuck => format!("`huddle restore` brings back {stuck}"),
        }
    }

    /// Tells the files' holders, and the session whose edits are gone.
    fn announce_rewrites(&self, rewrites: &[Rewrite], reason: RewriteReason<'_>) -> Result<()> {
        let undone = match reason {
            RewriteReason::Undo(session) => Some(session),
            RewriteReason::Restore | RewriteReason::Adopt | RewriteReason::CommitHooks(_) => None,
        };
        let mut concerned: BTreeMap<SessionId, BTreeSet<&RepoPath>> = BTreeMap::new();
        for Rewrite { file, .. } in rewrites {
            let claims = claims::on_file(&self.room.store, file, self.room.case)?;
            for session in
                claims.iter().map(|claim| claim.session).chain(undone.map(|session| session.id))
            {
                concerned.entry(session).or_default().insert(&file.path);
            }
        }
        concerned.remove(&self.session.id);
        self.room.store.write(|tx| {
            for (session, paths) in concerned {
                inbox::notify(tx, session, &notices::rewritten(self.session, reason, &paths))?;
            }
            Ok(())
        })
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
        let concerned = || rewrites.iter().filter(|rewrite| staged.contains(&rewrite.file));
        let in_index =
            |form| checkout.contents(FileSource::Index, concerned().map(|it| &it.file.path), form);
        let forms = [in_index(ContentForm::Blob)?, in_index(ContentForm::CheckedOut)?];
        let mut following = Vec::new();
        for rewrite in concerned() {
            let replaced = rewrite.from.version.map(|_| rewrite.from.bytes());
            if forms.iter().any(|form| form.get(&rewrite.file.path).map(Vec::as_slice) == replaced)
            {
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
