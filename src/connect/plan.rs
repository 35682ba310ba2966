//! A plan is every file's exact next content. It is worked out in full, shown, and only then
//! applied, so the preview is the real change and a bad config stops everything.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::formats;
use super::ledger::{self, FileAddress, Fingerprint, Ledger, LedgerEntry};
use crate::agents::{self, Content};
use crate::error::{Error, Result};
use crate::git::{CheckoutId, Location, Repo};
use crate::sys::digest::Digest;
use crate::sys::files;
use crate::{settings, text};

pub struct Plan<'a> {
    repo: &'a Repo,
    pub(super) before: Ledger,
    pub(super) after: Ledger,
    backups: Vec<String>,
    pub changes: Vec<PlannedChange>,
    pub rescues: Vec<Rescue>,
    /// Checkouts with wiring that are no longer where git last saw them.
    pub lost_checkouts: BTreeSet<CheckoutId>,
}

/// A file's content from before `connect`, kept because the file has since been deleted or
/// replaced. Git does that to an excluded file without a word.
pub struct Rescue {
    pub of: PathBuf,
    pub kept_at: PathBuf,
    text: String,
}

/// `None` stands for no file.
pub struct PlannedChange {
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl PlannedChange {
    pub fn diff(&self) -> String {
        text::diff(
            self.before.as_deref().unwrap_or_default(),
            self.after.as_deref().unwrap_or_default(),
        )
    }
}

impl<'a> Plan<'a> {
    pub(super) fn new(repo: &'a Repo) -> Result<Self> {
        let ledger = Ledger::load(repo)?;
        Ok(Self {
            repo,
            before: ledger.clone(),
            after: ledger,
            backups: Vec::new(),
            changes: Vec::new(),
            rescues: Vec::new(),
            lost_checkouts: BTreeSet::new(),
        })
    }

    /// Plans for a file to hold Huddle's entries.
    pub(super) fn wire(
        &mut self,
        address: FileAddress,
        agent: Option<&str>,
        content: Content,
    ) -> Result<()> {
        let Some(path) = address.path(self.repo) else { return Ok(()) };
        let mut agents =
            self.after.record(&address).map(|it| it.agents.clone()).unwrap_or_default();
        agents.extend(agent.map(str::to_owned));
        // Another agent that reads the same file may have planned it already.
        self.changes.retain(|change| change.path != path);
        let current = read(&path)?;
        let earlier = self.before.record(&address).cloned();
        let earlier = earlier.as_ref();
        let original = match earlier {
            Some(record) => self.without_huddle(record, &path, current.as_deref())?,
            None => current.clone(),
        };
        let base = if earlier.is_some_and(|record| record.content == content) {
            &current
        } else {
            &original
        };
        let wired = formats::install(base.as_deref().unwrap_or_default(), &content)
            .map_err(|fault| unreadable(&path, &fault))?;

        let fingerprint = original.as_deref().map(Fingerprint::of);
        let mut written = BTreeSet::from([Fingerprint::of(&wired)]);
        written.extend(
            earlier
                .filter(|record| record.original == fingerprint)
                .into_iter()
                .flat_map(|record| record.written.clone()),
        );
        self.after.folders.extend(
            address
                .folders_above()
                .filter(|folder| folder.path(self.repo).is_some_and(|path| !path.exists())),
        );
        self.after.files.retain(|record| record.address != address);
        self.after.files.push(LedgerEntry {
            address,
            agents,
            content,
            original: fingerprint,
            written,
        });
        self.backups.extend(original);
        self.change(path, current, Some(wired));
        Ok(())
    }

    pub fn switch_on_waking(&mut self) -> Result<()> {
        let path = settings::connect_file(self.repo);
        let current = read(&path)?;
        self.change(path, current, Some("wake = true\n".to_owned()));
        Ok(())
    }

    /// Plans for an agent to give up a file, which is unwired unless another still needs it.
    pub(super) fn withdraw(&mut self, agent: &str, record: &LedgerEntry) -> Result<()> {
        if let Some(kept) = self.after.files.iter_mut().find(|kept| kept.address == record.address)
        {
            kept.agents.remove(agent);
            if !kept.agents.is_empty() {
                return Ok(());
            }
        }
        self.unwire(record)
    }

    /// Plans for a file to be rid of Huddle's entries.
    pub(super) fn unwire(&mut self, record: &LedgerEntry) -> Result<()> {
        self.after.files.retain(|kept| kept.address != record.address);
        let Some(path) = record.address.path(self.repo) else {
            self.lost_checkouts.extend(record.address.checkout().cloned());
            return Ok(());
        };
        // One file may be unwired of several things in turn.
        let planned = self
            .changes
            .iter()
            .position(|change| change.path == path)
            .map(|at| self.changes.remove(at));
        let (current, so_far) = match planned {
            Some(change) => (change.before, change.after),
            None => read(&path).map(|current| (current.clone(), current))?,
        };
        let restored = self.without_huddle(record, &path, so_far.as_deref())?;
        self.change(path, current, restored);
        Ok(())
    }

    /// The original bytes where the file is as `connect` left it, and otherwise the file with only
    /// Huddle's entries taken out.
    fn without_huddle(
        &mut self,
        record: &LedgerEntry,
        path: &Path,
        current: Option<&str>,
    ) -> Result<Option<String>> {
        let backup = record.original.as_ref().and_then(|original| original.backup(self.repo));
        let Some(current) = current else {
            self.rescue(path, backup);
            return Ok(None);
        };
        let is_backup_lost = record.original.is_some() && backup.is_none();
        if record.written.contains(&Fingerprint::of(current)) && !is_backup_lost
            || backup.as_deref() == Some(current)
        {
            return Ok(backup);
        }
        let rest =
            formats::uninstall(current, &record.content, backup.as_deref().unwrap_or_default())
                .map_err(|fault| unreadable(path, &fault))?;
        if rest == current {
            self.rescue(path, backup);
        }
        let was_only_huddles =
            record.original.is_none() && rest != current && formats::is_empty(&rest);
        Ok((!was_only_huddles).then_some(rest))
    }

    fn rescue(&mut self, path: &Path, backup: Option<String>) {
        if let Some(text) = backup.filter(|text| !formats::is_empty(text)) {
            let name = format!(
                "{}-{}",
                Digest::of(&text).short(),
                path.file_name().unwrap_or_default().display()
            );
            self.rescues.push(Rescue {
                of: path.to_owned(),
                kept_at: self.repo.room_dir().join("rescued").join(name),
                text,
            });
        }
    }

    fn change(&mut self, path: PathBuf, before: Option<String>, after: Option<String>) {
        if before != after {
            self.changes.push(PlannedChange { path, before, after });
        }
    }

    /// Changes all of the files or none.
    pub fn apply(&self) -> Result<()> {
        for change in &self.changes {
            if read(&change.path)? != change.before {
                return Err(Error::new(format!(
                    "`{}` changed while you were deciding",
                    change.path.display()
                ))
                .detail("no files were changed")
                .hint("run the command again"));
            }
        }
        // Until the last file is written, the ledger covers both states, so `disconnect` can
        // finish after a crash at any step.
        let mut during = self.after.clone();
        during.files.extend(
            self.before
                .files
                .iter()
                .filter(|old| self.after.record(&old.address).is_none())
                .cloned(),
        );
        self.backups.iter().try_for_each(|text| ledger::back_up(self.repo, text))?;
        self.rescues.iter().try_for_each(|rescue| {
            files::replace_private(&rescue.kept_at, rescue.text.as_bytes())
        })?;
        during.save(self.repo)?;

        for (done, change) in self.changes.iter().enumerate() {
            if let Err(error) = write(&change.path, change.after.as_deref()) {
                return Err(match self.roll_back(&self.changes[..done], &during) {
                    Ok(()) => error.detail("no files were changed"),
                    Err(_) => {
                        error.detail("some files were changed; `huddle disconnect` restores them")
                    }
                });
            }
        }
        self.tidy(&during, self.after.clone())
    }

    fn roll_back(&self, done: &[PlannedChange], during: &Ledger) -> Result<()> {
        done.iter().rev().try_for_each(|change| write(&change.path, change.before.as_deref()))?;
        self.tidy(during, self.before.clone())
    }

    /// Empties a folder that `connect` made, if all that is left is what an agent put there for
    /// the wiring's sake.
    fn sweep_litter(&self, folder: &Location) {
        let entries = std::fs::read_dir(folder.absolute()).into_iter().flatten().flatten();
        let entries: Vec<_> = entries.collect();
        let is_litter = |entry: &std::fs::DirEntry| {
            let file = folder.checkout.at(folder.path.join(&entry.file_name().to_string_lossy()));
            let mut listing =
                self.before.agents.iter().filter(|(_, it)| it.litter.contains(&file.path));
            listing
                .any(|(id, _)| agents::find(id).is_some_and(|it| it.is_own_litter(&entry.path())))
                && file.is_tracked().is_ok_and(|is_tracked| !is_tracked)
        };
        if entries.iter().all(is_litter) {
            for path in entries.iter().map(std::fs::DirEntry::path) {
                drop(std::fs::remove_file(&path).or_else(|_| std::fs::remove_dir_all(&path)));
            }
        }
    }

    /// Removes what is left over of all that was `touched`, and saves the `outcome`.
    fn tidy(&self, touched: &Ledger, mut outcome: Ledger) -> Result<()> {
        for path in touched.files.iter().filter_map(|record| record.address.path(self.repo)) {
            files::sweep_scratch(path.parent().unwrap_or(&path));
        }
        // Innermost first. One that still holds anything stays.
        for folder in touched.folders.iter().rev() {
            if let Some(location) = folder.location(self.repo) {
                self.sweep_litter(&location);
            }
            if folder.path(self.repo).is_none_or(|path| std::fs::remove_dir(path).is_ok()) {
                outcome.folders.remove(folder);
            }
        }
        outcome.save(self.repo)
    }
}

pub(super) fn read(path: &Path) -> Result<Option<String>> {
    let bytes = files::if_present(fs_err::read(path))
        .map_err(|error| Error::from(error).detail("no files were changed"))?;
    bytes
        .map(String::from_utf8)
        .transpose()
        .map_err(|_| unreadable(path, "it is not saved as UTF-8"))
}

fn write(path: &Path, text: Option<&str>) -> Result<()> {
    match text {
        Some(text) => files::replace(path, text.as_bytes()),
        None => Ok(fs_err::remove_file(path)?),
    }
}

fn unreadable(path: &Path, fault: &str) -> Error {
    Error::new(format!("cannot edit `{}`: {fault}", path.display()))
        .detail("no files were changed")
        .hint("fix that file and run the command again")
}
