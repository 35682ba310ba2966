//! Looks up whose uncommitted work files hold.
//!
//! Huddle is not told of commits, reverts or stashes, so this is worked out when it is needed,
//! from the journal and from what git has now. It runs git as often for a thousand files as for
//! one. The rule itself is in [`super::authorship`].

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::authorship::{GitVersions, UncommittedWork};
use super::checkpoints::{self, KnownContent};
use super::{Edit, EditKind, FileStat, FileVersion, Snapshot, carried, pending_edits};
use crate::error::Result;
use crate::git::{Checkout, ContentForm, FileSource, Location, Repo, RepoPath};
use crate::ids::SessionId;
use crate::settings::Limit;
use crate::store::Db;
use crate::sys::digest::Digest;
use crate::sys::time::Timestamp;

pub struct Ownership<'a> {
    pub db: &'a Db,
    pub repo: &'a Repo,
    pub file_limit: Limit,
}

pub type WorkByFile<'f> = BTreeMap<&'f Location, UncommittedWork>;

/// A file that the journal has changes of.
struct JournalledFile<'f> {
    file: &'f Location,
    /// Newest first.
    history: Vec<Edit>,
    now: Option<FileVersion>,
}

impl Ownership<'_> {
    /// The work in each of these files, which git shows as dirty, or ignores.
    pub fn work<'f>(
        &self,
        files: impl IntoIterator<Item = &'f Location>,
    ) -> Result<WorkByFile<'f>> {
        let mut work = self.look_up(
            files,
            |_| true,
            |git, file, last_clean| git.work(&file.history, file.now, last_clean),
        )?;
        self.add_carried_work(&mut work)?;
        for (file, work) in &mut work {
            work.unjournalled_by = self.unjournalled_author(file)?;
        }
        Ok(work)
    }

    /// The work in files that git shows as clean. One has some only if its last edit made it clean
    /// by wiping out a change, as `git restore` does, or `rm` of an untracked file.
    pub fn erased_work<'f>(
        &self,
        files: impl IntoIterator<Item = &'f Location>,
    ) -> Result<WorkByFile<'f>> {
        let is_as_left = |JournalledFile { file, history, now }: &JournalledFile<'_>| {
            history[0].after == *now && history[0].head == self.repo.head(&file.checkout.id).commit
        };
        self.look_up(files, is_as_left, |git, file, last_clean| {
            git.work_erased_by(&file.history[0], &file.history[1..], last_clean)
        })
    }

    /// The session whose edit left the file as it is now. This is the usual case, and needs no git.
    pub fn last_writer(&self, file: &Location) -> Result<Option<SessionId>> {
        let Some(edit) = super::latest(self.db, file)?.filter(|it| it.kind == EditKind::Edit)
        else {
            return Ok(None);
        };
        Ok((edit.after == self.version_of(file)?).then_some(edit.session))
    }

    /// Looks again at the files that the journal does not explain, and that were edited on top of
    /// another commit.
    fn add_carried_work(&self, work: &mut WorkByFile<'_>) -> Result<()> {
        let mut by_checkout: BTreeMap<&Checkout, BTreeMap<&RepoPath, _>> = BTreeMap::new();
        for (&file, found) in work.iter_mut().filter(|(_, found)| !found.is_accounted_for) {
            let mut history = super::history(self.db, file)?;
            history.retain(|edit| edit.kind.is_change());
            let mut recent = history.iter().take(found.edits.len() + 1);
            if recent.any(|edit| edit.head != self.repo.head(&file.checkout.id).commit) {
                by_checkout.entry(&file.checkout).or_default().insert(&file.path, (history, found));
            }
        }
        let (limit, mut budget) = (self.file_limit.value(), carried::MERGE_BUDGET);
        for (checkout, mut files) in by_checkout {
            let (mut committed, mut bytes) = (BTreeMap::new(), 0);
            let (paths, form) = (files.keys().copied(), ContentForm::CheckedOut);
            checkout.read_files(FileSource::Head, paths, form, limit, |path, file| {
                let content = Snapshot::from_git(file);
                bytes += content.bytes().len();
                committed.extend((bytes <= budget).then_some((path, content)));
            })?;
            for (path, (history, found)) in &mut files {
                let Some(committed) = committed.get(*path) else { continue };
                let now = Snapshot::take(&checkout.at((*path).clone()), self.file_limit)?;
                let (edits, is_all) =
                    carried::edits_in(self.db, history, now, committed, &mut budget)?;
                if is_all || edits.len() > found.edits.len() {
                    **found = UncommittedWork::of(edits, is_all);
                }
            }
        }
        Ok(())
    }

    /// Applies `rule` to each file that has changes in the journal and `may_have_work`.
    fn look_up<'f>(
        &self,
        files: impl IntoIterator<Item = &'f Location>,
        may_have_work: impl Fn(&JournalledFile<'_>) -> bool,
        rule: impl Fn(
            &GitVersions,
            &JournalledFile<'_>,
            &dyn Fn() -> Result<Timestamp>,
        ) -> Result<UncommittedWork>,
    ) -> Result<WorkByFile<'f>> {
        let mut work = WorkByFile::new();
        let mut by_checkout: BTreeMap<&Checkout, Vec<JournalledFile<'f>>> = BTreeMap::new();
        for file in files {
            work.insert(file, UncommittedWork::default());
            let mut history = super::history(self.db, file)?;
            history.retain(|edit| edit.kind.is_change());
            if !history.is_empty() {
                let journalled = JournalledFile { file, history, now: self.version_of(file)? };
                if may_have_work(&journalled) {
                    by_checkout.entry(&file.checkout).or_default().push(journalled);
                }
            }
        }
        for (checkout, files) in by_checkout {
            let (head, committed) =
                (self.repo.head(&checkout.id).commit, self.committed(checkout, &files)?);
            let oldest = files.iter().flat_map(|it| &it.history).map(|edit| edit.at).min();
            let clean_times = OnceCell::new();
            for file in &files {
                let path = &file.file.path;
                let last_clean = || {
                    if clean_times.get().is_none() {
                        let paths = files.iter().map(|it| &it.file.path);
                        drop(
                            clean_times
                                .set(checkout.last_clean(paths, oldest.unwrap_or_default())?),
                        );
                    }
                    Ok(clean_times
                        .get()
                        .and_then(|times| times.get(path))
                        .copied()
                        .unwrap_or_default())
                };
                let digests = committed.get(path).copied().unwrap_or_default();
                work.insert(
                    file.file,
                    rule(&GitVersions { digests, head: head.clone() }, file, &last_clean)?,
                );
            }
        }
        Ok(work)
    }

    /// Each committed file's digest as it is stored, and as it is checked out.
    fn committed(
        &self,
        checkout: &Checkout,
        files: &[JournalledFile<'_>],
    ) -> Result<BTreeMap<RepoPath, [Option<Digest>; 2]>> {
        let digest = |file| Snapshot::from_git(file).version.map(|version| version.digest);
        let (limit, mut digests) = (self.file_limit.value(), BTreeMap::new());
        let paths = files.iter().map(|it| &it.file.path);
        checkout.read_files(FileSource::Head, paths, ContentForm::Blob, limit, |path, file| {
            digests.insert(path, [digest(file); 2]);
        })?;
        // Where the journal has seen the stored form on disk, no filter changes the file.
        let may_be_filtered = |it: &&JournalledFile<'_>| {
            digests.get(&it.file.path).is_some_and(|[stored, _]| {
                it.history.iter().all(|edit| edit.before.map(|before| before.digest) != *stored)
            })
        };
        let filtered: Vec<&RepoPath> =
            files.iter().filter(may_be_filtered).map(|it| &it.file.path).collect();
        checkout.read_files(
            FileSource::Head,
            filtered,
            ContentForm::CheckedOut,
            limit,
            |path, file| {
                digests.entry(path).and_modify(|forms| forms[1] = digest(file));
            },
        )?;
        Ok(digests)
    }

    /// The session whose change to the file has yet to be journalled.
    fn unjournalled_author(&self, file: &Location) -> Result<Option<SessionId>> {
        let pending = pending_edits::on(self.db, file)?;
        if pending.is_empty() {
            let seen = checkpoints::seen_file(self.db, &file.checkout.id, &file.path)?;
            return Ok(seen.and_then(|seen| seen.unread_by).filter(|it| *it != SessionId::PERSON));
        }
        let now = self.version_of(file)?;
        let is_journalled = super::latest(self.db, file)?.is_some_and(|edit| edit.after == now);
        Ok(pending.iter().find_map(|edit| edit.author_of(now)).filter(|_| !is_journalled))
    }

    /// Reads the file only if it has changed since the last checkpoint.
    fn version_of(&self, file: &Location) -> Result<Option<FileVersion>> {
        let stat = || FileStat::with_change_time(file.absolute().symlink_metadata().ok().as_ref());
        match checkpoints::seen_file(self.db, &file.checkout.id, &file.path)?
            .and_then(|it| it.version_at(stat()))
        {
            Some(KnownContent::Journalled(version)) => Ok(version),
            _ => Ok(Snapshot::take(file, self.file_limit)?.version),
        }
    }
}
