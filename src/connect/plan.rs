//! Works out the exact next content of each config file, without writing anything.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::formats;
use super::ledger::{FileAddress, Fingerprint, Ledger, LedgerEntry};
use crate::agents::Content;
use crate::error::{Error, Result};
use crate::git::{CheckoutId, Repo};
use crate::sys::digest::Digest;
use crate::sys::files;
use crate::{settings, text};

/// The changes that one `connect` or `disconnect` will make.
///
/// A plan is worked out in full, shown, and only then applied, so the preview is the real change
/// and one unreadable config stops everything. Building it writes nothing. It has at most one
/// change for each file, and [`Plan::apply`] refuses if any of them has been edited in the
/// meantime.
pub struct Plan<'a> {
    pub(super) repo: &'a Repo,
    /// The ledger as it was loaded.
    pub(super) before: Ledger,
    /// The ledger to save once the changes are made.
    pub(super) after: Ledger,
    /// The original text of each file that is being wired.
    pub(super) backups: Vec<String>,
    pub changes: Vec<PlannedChange>,
    pub rescues: Vec<Rescue>,
    /// Checkouts with wiring that are no longer where git last saw them.
    pub lost_checkouts: BTreeSet<CheckoutId>,
}

/// A file's content from before `connect`, saved because the file has since been deleted or
/// replaced. Git silently overwrites an excluded file when a commit brings one of that name.
pub struct Rescue {
    pub of: PathBuf,
    pub kept_at: PathBuf,
    pub(super) text: String,
}

/// One file's text before and after. `None` means that the file does not exist.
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
        let mut agents = self.after.entry(&address).map(|it| it.agents.clone()).unwrap_or_default();
        agents.extend(agent.map(str::to_owned));
        // Another agent that reads the same file may have planned it already.
        self.changes.retain(|change| change.path != path);
        let current = read(&path)?;
        let earlier = self.before.entry(&address).cloned();
        let earlier = earlier.as_ref();
        let original = match earlier {
            Some(entry) => self.without_huddle(entry, &path, current.as_deref())?,
            None => current.clone(),
        };
        let base = if earlier.is_some_and(|entry| entry.content == content) {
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
                .filter(|entry| entry.original == fingerprint)
                .into_iter()
                .flat_map(|entry| entry.written.clone()),
        );
        self.after.folders.extend(
            address
                .folders_above()
                .filter(|folder| folder.path(self.repo).is_some_and(|path| !path.exists())),
        );
        self.after.files.retain(|entry| entry.address != address);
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

    pub fn enable_waking(&mut self) -> Result<()> {
        let path = settings::connect_file(self.repo);
        let current = read(&path)?;
        self.change(path, current, Some("wake = true\n".to_owned()));
        Ok(())
    }

    /// Plans for an agent to give up a file, which is unwired unless another still needs it.
    pub(super) fn withdraw(&mut self, agent: &str, entry: &LedgerEntry) -> Result<()> {
        if let Some(kept) = self.after.files.iter_mut().find(|kept| kept.address == entry.address) {
            kept.agents.remove(agent);
            if !kept.agents.is_empty() {
                return Ok(());
            }
        }
        self.unwire(entry)
    }

    /// Plans for a file to be rid of Huddle's entries.
    pub(super) fn unwire(&mut self, entry: &LedgerEntry) -> Result<()> {
        self.after.files.retain(|kept| kept.address != entry.address);
        let Some(path) = entry.address.path(self.repo) else {
            self.lost_checkouts.extend(entry.address.checkout().cloned());
            return Ok(());
        };
        // Start from any change that is planned already: several entries may share one file.
        let planned = self
            .changes
            .iter()
            .position(|change| change.path == path)
            .map(|at| self.changes.remove(at));
        let (current, so_far) = match planned {
            Some(change) => (change.before, change.after),
            None => read(&path).map(|current| (current.clone(), current))?,
        };
        let restored = self.without_huddle(entry, &path, so_far.as_deref())?;
        self.change(path, current, restored);
        Ok(())
    }

    /// The original bytes where the file is as `connect` left it, and otherwise the file with only
    /// Huddle's entries taken out.
    fn without_huddle(
        &mut self,
        entry: &LedgerEntry,
        path: &Path,
        current: Option<&str>,
    ) -> Result<Option<String>> {
        let backup = entry.original.as_ref().and_then(|original| original.backup(self.repo));
        let Some(current) = current else {
            self.rescue(path, backup);
            return Ok(None);
        };
        let is_backup_lost = entry.original.is_some() && backup.is_none();
        if entry.written.contains(&Fingerprint::of(current)) && !is_backup_lost
            || backup.as_deref() == Some(current)
        {
            return Ok(backup);
        }
        let rest =
            formats::uninstall(current, &entry.content, backup.as_deref().unwrap_or_default())
                .map_err(|fault| unreadable(path, &fault))?;
        if rest == current {
            self.rescue(path, backup);
        }
        let had_nothing_else =
            entry.original.is_none() && rest != current && formats::is_empty(&rest);
        Ok((!had_nothing_else).then_some(rest))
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
}

pub(super) fn read(path: &Path) -> Result<Option<String>> {
    let bytes = files::if_present(fs_err::read(path))
        .map_err(|error| Error::from(error).detail("no files were changed"))?;
    bytes
        .map(String::from_utf8)
        .transpose()
        .map_err(|_| unreadable(path, "it is not saved as UTF-8"))
}

fn unreadable(path: &Path, fault: &str) -> Error {
    Error::new(format!("cannot edit `{}`: {fault}", path.display()))
        .detail("no files were changed")
        .hint("fix that file and run the command again")
}
