//! Works out whose work a command's git operations would take, and what they would destroy.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::decision::{HUDDLE_COMMIT, Objection};
use super::owners::{FileOwners, Owners};
use crate::connect;
use crate::error::Result;
use crate::git::{Change, Location, RepoPath, StashEntry};
use crate::ids::SessionId;
use crate::room::ActiveSession;
use crate::sessions::marks::{self, Mark};
use crate::sessions::{self, Session};
use crate::shell::{Clean, Effect, GitAction, Harm, Ignored, Selection, StashUse, Threat};
use crate::sys::files;

/// More files than this make a suggested command too long to be of use.
const MAX_SUGGESTED: usize = 60;

pub(super) struct GitImpact<'a> {
    session: &'a ActiveSession<'a>,
    /// Where the session's shell is.
    cwd: PathBuf,
    /// The other live sessions.
    others: Vec<Session>,
    owners: Owners<'a>,
    pub objections: Vec<Objection>,
    /// Dirty files whose changes would be gone for good.
    pub discarded: BTreeSet<Location>,
    /// Dirty files whose changes would be in the stash.
    stashed: BTreeSet<Location>,
    /// Those of the discarded whose staged content is another than that on disk.
    pub partly_staged: BTreeSet<Location>,
    /// What it would commit of the person's work and of ended sessions'.
    pub swept: BTreeMap<SessionId, BTreeSet<RepoPath>>,
    /// Files that are as likely to be the session's own as another's.
    maybe_own: BTreeSet<RepoPath>,
    /// What earlier parts of the same command will have done to the index.
    staged: BTreeSet<Location>,
    unstaged: BTreeSet<Location>,
}

impl<'a> GitImpact<'a> {
    pub fn of(
        session: &'a ActiveSession<'a>,
        others: Vec<Session>,
        owners: Owners<'a>,
        actions: &[GitAction],
        cwd: &Path,
    ) -> Result<Self> {
        let [discarded, stashed, partly_staged, staged, unstaged] = Default::default();
        let mut git_impact = Self {
            session,
            cwd: files::resolve(cwd),
            others,
            owners,
            objections: Vec::new(),
            swept: BTreeMap::new(),
            maybe_own: BTreeSet::new(),
            discarded,
            stashed,
            partly_staged,
            staged,
            unstaged,
        };
        let commits = actions.iter().any(|action| action.effect.is_commit());
        for GitAction { folder, effect } in actions {
            // A folder that is not there yet is one that the command is about to make or clone.
            let Some(folder) =
                session.room.repo.locate(&files::resolve(folder)).filter(|_| folder.is_dir())
            else {
                continue;
            };
            if effect.is_destructive() || commits || !git_impact.others.is_empty() {
                git_impact.add(&folder, effect)?;
            }
        }
        Ok(git_impact)
    }

    fn add(&mut self, folder: &Location, effect: &Effect) -> Result<()> {
        match effect {
            Effect::Files(selection) => self.take_files(folder, selection),
            Effect::Clean(clean) => self.clean(folder, clean),
            Effect::Switch { to } => self.switch(folder, to.as_deref()),
            Effect::UseStash { usage, entry } => self.use_stash(folder, *usage, entry.as_deref()),
            Effect::Unplaced
            | Effect::DropCommits { .. }
            | Effect::Abort
            | Effect::DeleteBranch(_)
            | Effect::RemoveWorktree => Ok(()),
            Effect::Unstage { pathspecs } => {
                self.unstaged
                    .extend(folder.changes(pathspecs)?.into_iter().map(|change| change.file));
                Ok(())
            }
        }
    }

    fn take_files(
        &mut self,
        folder: &Location,
        Selection { harm, reach, pathspecs, narrowed, source }: &Selection,
    ) -> Result<()> {
        let changes = folder.changes(pathspecs)?;
        let in_source = match source.as_deref().filter(|_| changes.iter().any(|it| it.is_untracked))
        {
            Some(revision) => folder.files_in(revision)?,
            None => BTreeSet::new(),
        };
        let is_reached = |change: &&Change| {
            let is_staged = change.is_staged && !self.unstaged.contains(&change.file)
                || self.staged.contains(&change.file);
            reach.staged && is_staged
                || reach.unstaged && change.is_unstaged
                || change.is_untracked && (reach.untracked || in_source.contains(&change.file.path))
        };
        let taken: Vec<Location> =
            changes.iter().filter(is_reached).map(|change| change.file.clone()).collect();
        let by_owner = self.by_owner(&taken, *harm)?;
        let mut own = self.own(&taken, *harm)?;
        if own.is_empty() && *harm == Harm::Commit {
            // Naming a file commits it even if it is not staged.
            let tracked = changes.iter().filter(|change| !change.is_untracked);
            own =
                self.own(&tracked.map(|change| change.file.clone()).collect::<Vec<_>>(), *harm)?;
        }
        if *harm == Harm::Discard {
            let partly_staged = changes
                .iter()
                .filter(|change| reach.staged && change.is_staged && change.is_unstaged);
            self.partly_staged.extend(partly_staged.map(|change| change.file.clone()));
        }
        let instead = match self.huddle_command(*harm, &taken, &own)? {
            Some(command) => Some(command),
            None => self.narrower(folder, narrowed, &own),
        };
        self.object(&Threat::Work(*harm), by_owner, instead.as_deref());
        match harm {
            Harm::Discard => self.discarded.extend(taken),
            Harm::Stash => self.stashed.extend(taken),
            Harm::Stage => self.staged.extend(taken),
            Harm::Commit => self.note_swept(&taken)?,
        }
        Ok(())
    }

    fn note_swept(&mut self, committed: &[Location]) -> Result<()> {
        for (file, found) in self.owners.of(committed)? {
            let is_absent = |id: &&SessionId| {
                **id != self.session.id && self.others.iter().all(|it| it.id != **id)
            };
            for author in found.authors.iter().filter(is_absent).filter(|_| found.owners.len() == 1)
            {
                self.swept.entry(*author).or_default().insert(file.path.clone());
            }
        }
        Ok(())
    }

    /// Git cannot take just a session's lines out of a shared file. Huddle can.
    fn huddle_command(
        &mut self,
        harm: Harm,
        taken: &[Location],
        own: &[RepoPath],
    ) -> Result<Option<String>> {
        let me = self.session;
        if self.others.is_empty() || !me.room.claims_by_line()? {
            return Ok(None);
        }
        let is_shared = |(file, found): &(&Location, &FileOwners)| {
            found.authors.contains(&me.id) && !own.contains(&file.path) && found.owners.len() == 1
        };
        let shared: Vec<&Location> =
            self.owners.of(taken)?.into_iter().filter(is_shared).map(|it| it.0).collect();
        Ok(shared.first().and_then(|first| match harm {
            Harm::Stage | Harm::Commit => Some(HUDDLE_COMMIT.to_owned()),
            Harm::Discard | Harm::Stash => {
                let files = shared
                    .iter()
                    .map(|file| &file.path)
                    .chain(own)
                    .take(MAX_SUGGESTED)
                    .map(|path| {
                        let path = first.checkout.absolute(path);
                        path.strip_prefix(&self.cwd).unwrap_or(&path).to_string_lossy().into_owned()
                    });
                let files: Vec<String> = files.collect();
                shlex::try_join(
                    ["huddle", "undo", me.name.as_str(), "--yes", "--"]
                        .into_iter()
                        .chain(files.iter().map(String::as_str)),
                )
                .ok()
            }
        }))
    }

    fn clean(&mut self, folder: &Location, clean: &Clean) -> Result<()> {
        let doomed = doomed_by(folder, clean)?;
        let is_doomed = |file: &Location| doomed.iter().any(|entry| entry.contains(file));
        let untracked =
            folder.changes(&clean.pathspecs)?.into_iter().filter(|change| change.is_untracked);
        let taken: Vec<Location> = untracked.map(|change| change.file).filter(is_doomed).collect();
        let mut wiring = connect::excluded_files(&self.session.room.repo);
        wiring.retain(|file| clean.ignored != Ignored::Kept && is_doomed(file));

        let by_owner = self.by_owner(&taken, Harm::Discard)?;
        let mut safe = self.own(&taken, Harm::Discard)?;
        let holds_any =
            |entry: &Location| taken.iter().chain(&wiring).any(|file| entry.contains(file));
        safe.extend(
            doomed.iter().filter(|entry| !holds_any(entry)).map(|entry| entry.path.clone()),
        );
        let options = if clean.ignored == Ignored::Kept { "-fd" } else { "-fdx" };
        let instead = self.narrower(folder, &["clean", options].map(str::to_owned), &safe);

        self.object(&Threat::Work(Harm::Discard), by_owner, instead.as_deref());
        if let Some(peer) = self
            .others
            .iter()
            .max_by_key(|peer| peer.state.is_working())
            .filter(|_| !wiring.is_empty())
        {
            let files = wiring.into_iter().map(|file| file.path).collect();
            self.object(&Threat::Wiring, BTreeMap::from([(peer.id, files)]), instead.as_deref());
        }
        self.discarded.extend(taken);
        Ok(())
    }

    fn switch(&mut self, folder: &Location, to: Option<&str>) -> Result<()> {
        let stays = folder.repository().is_root()
            && self.session.room.repo.head(&folder.checkout.id).branch.as_deref() == to;
        if to.is_some() && stays {
            return Ok(());
        }
        let dirty: Vec<Location> =
            folder.changes(&[])?.into_iter().map(|change| change.file).collect();
        let instead = to.filter(|branch| *branch != "-").and_then(|branch| {
            let beside = format!("{}-{}", folder.checkout.root.display(), branch.replace('/', "-"));
            shlex::try_join(["git", "worktree", "add", &beside, branch]).ok()
        });
        let by_owner = self.by_owner(&dirty, Harm::Stash)?;
        self.object(&Threat::Switch, by_owner, instead.as_deref());
        Ok(())
    }

    fn use_stash(&mut self, folder: &Location, usage: StashUse, named: Option<&str>) -> Result<()> {
        // The newest entry will be the command's own, or else it chose one and only copies it.
        if named.is_none() && usage != StashUse::Clear && !self.stashed.is_empty()
            || named.is_some() && usage == StashUse::Apply
        {
            return Ok(());
        }
        let stash = folder.stash()?;
        let owners =
            stash.iter().map(|entry| self.stasher(folder, entry)).collect::<Result<Vec<_>>>()?;
        let position = named.map_or(Some(0), |name| {
            name.trim_start_matches("stash@{").trim_end_matches('}').parse().ok()
        });
        let verb = match usage {
            StashUse::Apply => "apply",
            StashUse::Pop => "pop",
            StashUse::Drop | StashUse::Clear => "drop",
        };
        let own = owners.iter().position(|owner| *owner == self.session.id);
        let instead = own.map(|own| format!("git stash {verb} 'stash@{{{own}}}'"));

        let mut by_owner: BTreeMap<SessionId, Vec<RepoPath>> = BTreeMap::new();
        for (at, (entry, owner)) in stash.iter().zip(owners).enumerate() {
            if usage == StashUse::Clear || position == Some(at) {
                by_owner.entry(owner).or_default().extend(folder.stashed_files(entry)?);
            }
        }
        self.object(&Threat::Stash(usage), by_owner, instead.as_deref());
        Ok(())
    }

    /// Who made a stash entry: the session that was seen to, or else one that is at work on its
    /// branch in another checkout.
    fn stasher(&self, folder: &Location, entry: &StashEntry) -> Result<SessionId> {
        let is_on_its_branch = |session: &&Session| {
            session.checkout != folder.checkout.id
                && self.session.room.repo.head(&session.checkout).branch.as_ref()
                    == Some(&entry.branch)
        };
        let seen = marks::holder_of(&self.session.room.store, Mark::Stashed(&entry.commit))?;
        Ok(seen
            .or_else(|| self.others.iter().find(is_on_its_branch).map(|session| session.id))
            .unwrap_or(SessionId::PERSON))
    }

    /// Taking a file's changes away takes everyone's lines in it.
    fn by_owner(
        &mut self,
        dirty: &[Location],
        harm: Harm,
    ) -> Result<BTreeMap<SessionId, Vec<RepoPath>>> {
        let mut by_owner: BTreeMap<SessionId, Vec<RepoPath>> = BTreeMap::new();
        // Alone, a session has nobody to be stopped for.
        let dirty = if self.others.is_empty() { &[] } else { dirty };
        for (file, found) in self.owners.of(dirty)? {
            let concerned = match harm {
                Harm::Discard | Harm::Stash => &found.authors,
                Harm::Stage | Harm::Commit => &found.committers,
            };
            for session in concerned {
                by_owner.entry(*session).or_default().push(file.path.clone());
            }
            if found.owners.len() > 1 && found.owners.contains(&self.session.id) {
                self.maybe_own.insert(file.path.clone());
            }
        }
        Ok(by_owner)
    }

    /// The files to which the session can do this without touching anybody else's work.
    fn own(&mut self, dirty: &[Location], harm: Harm) -> Result<Vec<RepoPath>> {
        let alone = BTreeSet::from([self.session.id]);
        let dirty = if self.others.is_empty() { &[] } else { dirty };
        let mut found = self.owners.of(dirty)?;
        found.retain(|(_, it)| match harm {
            Harm::Discard => it.authors == alone,
            Harm::Stash => {
                it.owners == alone
                    && self.others.iter().all(|other| !it.authors.contains(&other.id))
            }
            Harm::Stage | Harm::Commit => {
                it.owners == alone
                    && self.others.iter().all(|other| !it.committers.contains(&other.id))
            }
        });
        Ok(found.into_iter().map(|(file, _)| file.path.clone()).collect())
    }

    fn object(
        &mut self,
        threat: &Threat,
        mut by_owner: BTreeMap<SessionId, Vec<RepoPath>>,
        instead: Option<&str>,
    ) {
        // A session that launched this one cannot act until this one is done.
        let launchers =
            sessions::launchers(&self.session.room.store, self.session.id).unwrap_or_default();
        for owner in &self.others {
            if let Some(files) = by_owner.remove(&owner.id) {
                let yields = !owner.state.is_working()
                    || launchers.contains(&owner.id)
                    || !files.is_empty() && files.iter().all(|file| self.maybe_own.contains(file));
                self.objections.push(Objection {
                    threat: threat.clone(),
                    owner: owner.clone(),
                    files,
                    yields,
                    instead: instead.map(str::to_owned),
                });
            }
        }
    }

    /// A git command on just these files, which works from wherever the session's shell is.
    fn narrower(
        &self,
        folder: &Location,
        arguments: &[String],
        files: &[RepoPath],
    ) -> Option<String> {
        let repository = folder.repository();
        let root = folder.checkout.at(repository.clone()).absolute();
        let elsewhere = (root != self.cwd).then(|| root.to_string_lossy());
        let place = ["git"].into_iter().chain(elsewhere.iter().flat_map(|root| ["-C", root]));
        let literal = |path: &str| {
            if path.contains(['*', '?', '[', ':', '\\']) {
                format!(":(literal){path}")
            } else {
                path.to_owned()
            }
        };
        let paths: Vec<String> = files
            .iter()
            .take(MAX_SUGGESTED)
            .filter_map(|file| file.below(&repository))
            .map(literal)
            .collect();
        let words = place
            .chain(arguments.iter().map(String::as_str))
            .chain(["--"])
            .chain(paths.iter().map(String::as_str));
        shlex::try_join(words).ok().filter(|_| !files.is_empty() && !arguments.is_empty())
    }
}

/// The files and folders that `git clean` would remove.
pub(super) fn doomed_by(folder: &Location, clean: &Clean) -> Result<Vec<Location>> {
    let mut arguments = vec!["--others", "--directory", "--no-empty-directory"];
    arguments.extend(match clean.ignored {
        Ignored::Kept => &["--exclude-standard"][..],
        Ignored::AlsoTaken => &[],
        Ignored::OnlyTaken => &["--exclude-standard", "--ignored"],
    });
    arguments.extend(clean.excludes.iter().flat_map(|pattern| ["--exclude", pattern]));
    arguments.extend(["--"].into_iter().chain(clean.pathspecs.iter().map(String::as_str)));
    let listed = folder.list(&arguments)?.into_iter();
    Ok(listed
        .filter(|(_, is_folder)| clean.takes_folders || !is_folder)
        .map(|(entry, _)| entry)
        .collect())
}
