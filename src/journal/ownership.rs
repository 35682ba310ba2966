//! Looks up whose uncommitted work files hold.
//!
//! Huddle is not told of commits, reverts or stashes, so this is worked out when it is needed,
//! from the journal and from what git has now. It runs git as often for a thousand files as for
//! one. The rule itself is in [`super::authorship`].

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use super::authorship::{GitVersions, UncommittedWork};
use super::checkpoints::{self, KnownContent};
use super::weaving::Weaver;
use super::{Edit, EditKind, FileLines, FileStat, FileVersion, Snapshot, pending_edits};
use crate::error::Result;
use crate::git::{Checkout, ContentForm, FileSource, Location, Repo, RepoPath};
use crate::ids::SessionId;
use crate::settings::Limit;
use crate::store::Db;
use crate::sys::digest::Digest;
use crate::sys::time::Timestamp;

/// How many bytes of files one lookup of authors may weave, which keeps a hook within its time.
const WEAVING_BUDGET: usize = 4 << 20;

pub struct Ownership<'a> {
    pub db: &'a Db,
    pub repo: &'a Repo,
    pub file_limit: Limit,
}

pub type WorkByFile<'f> = BTreeMap<&'f Location, UncommittedWork>;

/// How much a lookup has to find out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Who has work in each file. It is quick enough for a hook.
    Authors,
    /// Whose each line is, in every file that is not all one author's.
    Lines,
}

/// A file, and the changes that the journal has of it.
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
        self.work_in(files, Detail::Authors)
    }

    pub fn work_in<'f>(
        &self,
        files: impl IntoIterator<Item = &'f Location>,
        detail: Detail,
    ) -> Result<WorkByFile<'f>> {
        let files = self.histories(files)?;
        let mut work = self.look_up(&files, |git, file, last_clean| {
            git.work(&file.history, file.now, last_clean)
        })?;
        let mut budget = if detail == Detail::Lines { usize::MAX } else { WEAVING_BUDGET };
        for same in files.chunk_by(|one, other| one.file.checkout == other.file.checkout) {
            self.add_lines(same, &mut work, detail, &mut budget)?;
        }
        for (file, work) in &mut work {
            work.unjournalled_by = self.unjournalled_author(file)?;
        }
        Ok(work)
    }

    /// Whose each line is of a file that holds `now`. `None` if it is not lines of text that the
    /// journal could keep. `committed` are the sessions whose view has just become `HEAD`, if any.
    pub fn lines(
        &self,
        file: &Location,
        now: &Snapshot,
        committed: &[SessionId],
    ) -> Result<Option<FileLines>> {
        let mut weaver = self.weaver(&file.checkout);
        weaver.expect([file.path.clone()]);
        weaver.weave(file, now, committed, || self.unjournalled_author(file))
    }

    /// The work in files that git shows as clean. One has some only if its last edit made it clean
    /// by wiping out a change, as `git restore` does, or `rm` of an untracked file.
    pub fn erased_work<'f>(
        &self,
        files: impl IntoIterator<Item = &'f Location>,
    ) -> Result<WorkByFile<'f>> {
        let is_as_left = |JournalledFile { file, history, now }: &JournalledFile<'_>| {
            history.first().is_some_and(|last| {
                last.after == *now && last.head == self.repo.head(&file.checkout.id).commit
            })
        };
        let mut files = self.histories(files)?;
        files.retain(is_as_left);
        self.look_up(&files, |git, file, last_clean| {
            git.work_erased_by(&file.history[0], &file.history[1..], last_clean)
        })
    }

    /// The session whose edit left the file as it is now, with no commit since. This is the usual case, and needs no git.
    pub fn last_writer(&self, file: &Location) -> Result<Option<SessionId>> {
        let Some(edit) = super::latest(self.db, file)?.filter(|it| it.kind == EditKind::Edit)
        else {
            return Ok(None);
        };
        let is_since_commit = edit.head == self.repo.head(&file.checkout.id).commit;
        Ok((is_since_commit && edit.after == self.version_of(file)?).then_some(edit.session))
    }

    fn weaver<'w>(&'w self, checkout: &'w Checkout) -> Weaver<'w> {
        Weaver::new(self.db, checkout, self.repo.head(&checkout.id).commit, self.file_limit)
    }

    /// In the order of their checkouts.
    fn histories<'f>(
        &self,
        files: impl IntoIterator<Item = &'f Location>,
    ) -> Result<Vec<JournalledFile<'f>>> {
        let journalled = |file| {
            let history = super::changes(self.db, file)?;
            let now = if history.is_empty() { None } else { self.version_of(file)? };
            Ok(JournalledFile { file, history, now })
        };
        files.into_iter().collect::<BTreeSet<_>>().into_iter().map(journalled).collect()
    }

    /// Weaves those of one checkout's files whose edits alone leave a doubt.
    fn add_lines<'f>(
        &self,
        files: &[JournalledFile<'f>],
        work: &mut WorkByFile<'f>,
        detail: Detail,
        budget: &mut usize,
    ) -> Result<()> {
        let checkout = &files[0].file.checkout;
        let (mut weaver, head) = (self.weaver(checkout), self.repo.head(&checkout.id).commit);
        let mut doubtful = Vec::new();
        for it @ JournalledFile { file, history, .. } in files {
            let UncommittedWork { edits, is_accounted_for, .. } = &work[file];
            let is_shared = edits.iter().any(|edit| edit.session != edits[0].session);
            let has_head_moved = history.iter().take(edits.len() + 1).any(|edit| edit.head != head);
            let has_hand_edits = detail == Detail::Lines && !edits.is_empty();
            let may_be_new =
                edits.last().is_none_or(|first| first.before.is_none() || !is_accounted_for);
            if is_shared
                || !is_accounted_for && (has_head_moved || has_hand_edits)
                || may_be_new && weaver.is_renamed(file, history)?
            {
                let size = file.absolute().metadata().map_or(0, |it| it.len());
                let left = size.try_into().ok().and_then(|size| budget.checked_sub(size));
                doubtful.extend(left.map(|_| it));
                *budget = left.unwrap_or(*budget);
            }
        }
        weaver.expect(doubtful.iter().map(|it| it.file.path.clone()));
        for JournalledFile { file, history, .. } in doubtful {
            let now = Snapshot::take(file, self.file_limit)?;
            if let Some((lines, work)) = weaver
                .weave(file, &now, &[], || self.unjournalled_author(file))?
                .zip(work.get_mut(file))
            {
                work.add_lines(lines, history, head.as_ref());
                work.version = now.version;
            }
        }
        Ok(())
    }

    /// Applies `rule` to each file that has changes in the journal.
    fn look_up<'f>(
        &self,
        files: &[JournalledFile<'f>],
        rule: impl Fn(
            &GitVersions,
            &JournalledFile<'_>,
            &dyn Fn() -> Result<Timestamp>,
        ) -> Result<UncommittedWork>,
    ) -> Result<WorkByFile<'f>> {
        let mut work: WorkByFile<'f> =
            files.iter().map(|it| (it.file, UncommittedWork::default())).collect();
        let changed: Vec<&JournalledFile<'f>> =
            files.iter().filter(|it| !it.history.is_empty()).collect();
        for files in changed.chunk_by(|one, other| one.file.checkout == other.file.checkout) {
            let checkout = &files[0].file.checkout;
            let (head, committed) =
                (self.repo.head(&checkout.id).commit, self.committed(checkout, files)?);
            let oldest = files.iter().flat_map(|it| &it.history).map(|edit| edit.at).min();
            let clean_times = OnceCell::new();
            for file in files {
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
                let found = rule(&GitVersions { digests, head: head.clone() }, file, &last_clean)?;
                work.insert(file.file, UncommittedWork { version: file.now, ..found });
            }
        }
        Ok(work)
    }

    /// Each committed file's digest as it is stored, and as it is checked out.
    fn committed(
        &self,
        checkout: &Checkout,
        files: &[&JournalledFile<'_>],
    ) -> Result<BTreeMap<RepoPath, [Option<Digest>; 2]>> {
        let digest = |file| Snapshot::from_git(file).version.map(|version| version.digest);
        let (limit, mut digests) = (self.file_limit.value(), BTreeMap::new());
        let paths = files.iter().map(|it| &it.file.path);
        checkout.read_files(FileSource::Head, paths, ContentForm::Blob, limit, |path, file| {
            digests.insert(path, [digest(file); 2]);
        })?;
        // Where the journal has seen the stored form on disk, no filter changes the file.
        let may_be_filtered = |it: &&&JournalledFile<'_>| {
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
