//! Saves what `detach --force` is about to discard, and words the commands that bring it back.
//!
//! What git can see goes under refs that are no branches. Git-ignored files go into a folder of the
//! room: they may be secret, large or repositories themselves, and no push of any kind reaches them.

use std::path::{Path, PathBuf};

use super::Worktrees;
use super::status::BranchState;
use crate::error::Result;
use crate::git::{CapturedWork, Checkout, CommitId, Nest, RepoPath, SAVED_REFS};
use crate::sys::files;
use crate::worktree::{self, Worktree};

/// Where a worktree's work has been saved.
pub struct SavedWork {
    /// The refs under this, in the repository and in each submodule that had work.
    pub refs: String,
    pub folder: Option<PathBuf>,
    /// Shell commands that bring it back, when run in order in the main checkout.
    pub steps: Vec<String>,
}

impl<S> Worktrees<'_, S> {
    /// `ignored` are the git-ignored files to save.
    pub(super) fn rescue(
        &self,
        state: &BranchState,
        ignored: &[RepoPath],
        deletes_branch: bool,
    ) -> Result<SavedWork> {
        let (repo, worktree) = (&self.room.repo, &state.worktree);
        let history = repo.leading_checkout().history();
        let (refs, folder) = self.unused_place(worktree)?;
        let mut rescue = SavedWork { refs, folder: None, steps: Vec::new() };
        let tip = history.tip(&worktree.branch)?.filter(|_| !worktree.is_detached);
        if let Some(tip) = &tip {
            history.keep_as(&rescue.reference("branch"), tip)?;
        }
        if deletes_branch {
            rescue.step(&["git", "branch", &worktree.branch.0, &rescue.reference("branch")]);
        }
        let root = self.add_reopening(&mut rescue, worktree, tip.is_some())?;
        let Some(checkout) = &state.checkout else { return Ok(rescue) };

        let nest = repo.nest(checkout);
        let visible = state.dirty.iter().map(|change| change.file.path.clone());
        let (saved, mut whole) = capture(&nest, checkout, visible.collect())?;
        saved.named().try_for_each(|(name, it)| history.keep_as(&rescue.reference(&name), &it))?;
        match checkout.branch()? {
            Some(branch) if branch == worktree.branch => {}
            Some(other) => rescue.git_step(&root, &["switch", &other.0]),
            None => rescue.git_step(&root, &["switch", "--detach", &rescue.reference("head")]),
        }
        rescue.add_files(&root, &saved);
        for inner in nest.filled()? {
            whole.extend(rescue.add_submodule(&root, &inner, worktree)?);
        }
        for (module, home) in nest.emptied()? {
            home.save(&module, &rescue.refs, &module.tips_missing_from(&home)?)?;
        }
        whole.extend(ignored.iter().map(repository_or_file));
        whole.sort();
        whole.dedup_by(|later, earlier| earlier.contains(later));
        if !whole.is_empty() {
            whole
                .iter()
                .try_for_each(|it| keep(&checkout.absolute(it), &folder.join(it.to_os())))?;
            let [from, to] = [folder.join("."), root].map(|it| it.to_string_lossy().into_owned());
            rescue.step(&["cp", "-RPpf", &from, &to]);
            rescue.folder = Some(folder);
        }
        Ok(rescue)
    }

    fn unused_place(&self, worktree: &Worktree) -> Result<(String, PathBuf)> {
        let (history, mut number) = (self.room.repo.leading_checkout().history(), 0);
        loop {
            number += 1;
            let name = format!("{}-{number}", worktree.name);
            let refs = format!("{SAVED_REFS}/{name}");
            let folder = self.room.repo.room_dir().join("discarded").join(name);
            if !history.has_refs_under(&refs)? && !folder.exists() {
                return Ok((refs, folder));
            }
        }
    }

    /// Adds the step that makes the worktree again, and gives the place where it will be.
    fn add_reopening(
        &self,
        rescue: &mut SavedWork,
        worktree: &Worktree,
        has_branch: bool,
    ) -> Result<PathBuf> {
        let Worktree { name, agent, branch, target, root, .. } = worktree;
        if !worktree.is_attached() {
            let (place, head) = (root.to_string_lossy(), rescue.reference("head"));
            let start = if has_branch { &[&*branch.0][..] } else { &["--detach", &head] };
            rescue.step(&[&["git", "worktree", "add", &place], start].concat());
            return Ok(root.clone());
        }
        let agent = agent.to_string();
        let mut words = vec!["huddle", "attach", &agent, "--no-launch", "--name", name.as_str()];
        if *branch != name.branch() {
            words.extend(["--branch", &branch.0]);
        }
        if self.room.repo.here().history().tip(target)?.is_some() {
            words.extend(["--base", &target.0]);
        }
        rescue.step(&words);
        Ok(worktree::folder(&self.room.repo, &self.room.environment)?.join(name.as_str()))
    }
}

impl SavedWork {
    /// Saves a submodule in the main checkout's copy. Gives the repositories inside it that it
    /// does not track.
    fn add_submodule(&mut self, root: &Path, nest: &Nest, of: &Worktree) -> Result<Vec<RepoPath>> {
        let Some(checkout) = nest.checkout() else { return Ok(Vec::new()) };
        let dirty = checkout.dirty_files(&RepoPath::default())?.into_keys().collect();
        let (saved, repositories) = capture(nest, &checkout, dirty)?;
        let missing = nest.own.tips_missing_from(&nest.home)?;
        let tips: Vec<(String, CommitId)> = saved.named().chain(missing.clone()).collect();
        nest.home.save(&nest.own, &self.refs, &tips)?;

        let (place, all) = (root.join(nest.path.to_os()), format!("{0}/*:{0}/*", self.refs));
        if !(of.is_attached() && nest.is_filled_at_home()) {
            self.step(&["git", "init", "--quiet", &place.to_string_lossy()]);
        }
        self.git_step(&place, &["fetch", "--quiet", &nest.home.git_dir.to_string_lossy(), &all]);
        self.git_step(&place, &["switch", "--detach", &self.reference("head")]);
        for (name, _) in missing.iter().rev().filter(|(name, _)| name != "head") {
            let saved = self.reference(name);
            if name.starts_with("stash/") {
                self.git_step(&place, &["stash", "store", &saved]);
            } else {
                self.git_step(&place, &["update-ref", &format!("refs/{name}"), &saved]);
            }
        }
        self.add_files(&place, &saved);
        Ok(repositories.iter().map(|path| nest.path.join(path.as_str())).collect())
    }

    fn add_files(&mut self, root: &Path, saved: &CapturedWork) {
        for (commit, name, place) in
            [(&saved.files, "files", "--worktree"), (&saved.staged, "staged", "--staged")]
        {
            if commit.is_some() {
                self.git_step(root, &["restore", place, "--source", &self.reference(name), "."]);
            }
        }
        if saved.autostash.is_some() {
            self.git_step(root, &["stash", "store", &self.reference("autostash")]);
        }
    }

    fn reference(&self, name: &str) -> String {
        format!("{}/{name}", self.refs)
    }

    fn git_step(&mut self, folder: &Path, words: &[&str]) {
        self.step(&[&["git", "-C", &folder.to_string_lossy()], words].concat());
    }

    fn step(&mut self, words: &[&str]) {
        self.steps.push(shlex::try_join(words.iter().copied()).unwrap_or_default());
    }
}

/// A checkout's state, and the repositories in it that are no submodules, which no commit can hold.
fn capture(
    nest: &Nest,
    checkout: &Checkout,
    mut dirty: Vec<RepoPath>,
) -> Result<(CapturedWork, Vec<RepoPath>)> {
    dirty.extend(checkout.hidden_edits()?);
    dirty.extend(checkout.populated_submodules()?);
    let submodules = nest.filled()?;
    let (mut repositories, files): (Vec<_>, Vec<_>) =
        dirty.into_iter().partition(|path| checkout.absolute(path).join(".git").exists());
    repositories.retain(|it| submodules.iter().all(|sub| sub.path != nest.path.join(it.as_str())));
    Ok((checkout.capture(&files, &nest.own)?, repositories))
}

/// A repository needs its empty folders too, so it is kept whole.
fn repository_or_file(path: &RepoPath) -> RepoPath {
    path.as_str().split_once("/.git/").map_or_else(|| path.clone(), |it| RepoPath::from_git(it.0))
}

/// The original is about to go, so a hard link is as good as a copy.
fn keep(from: &Path, to: &Path) -> Result<()> {
    if to.symlink_metadata().is_ok() && !to.is_dir() {
        return Ok(());
    }
    to.parent().map(fs_err::create_dir_all).transpose()?;
    if let Ok(target) = std::fs::read_link(from) {
        files::replace_with_link(to, target.as_os_str().as_encoded_bytes())?;
    } else if from.is_dir() {
        fs_err::create_dir_all(to)?;
        for entry in fs_err::read_dir(from)? {
            let name = entry?.file_name();
            keep(&from.join(&name), &to.join(name))?;
        }
    } else if from.is_file() && std::fs::hard_link(from, to).is_err() {
        fs_err::copy(from, to)?;
    }
    Ok(())
}
