//! Asks git what a command would find if it were run in some folder, and commits chosen files.

use std::collections::BTreeSet;
use std::path::Path;

use super::command::records;
use super::{Checkout, CommitId, Git, Location, Repo, RepoPath, TempIndex, Variables};
use crate::error::{Error, Result};
use crate::sys::files;
use crate::text;

/// One line of `git status`.
#[derive(Clone, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "git reports them side by side")]
pub struct Change {
    pub file: Location,
    pub is_staged: bool,
    pub is_unstaged: bool,
    pub is_untracked: bool,
    /// Not in `HEAD`, whether or not it has been added.
    pub is_new: bool,
}

pub struct StashEntry {
    pub commit: CommitId,
    /// The branch that it was made on.
    pub branch: String,
}

/// Each of these takes the location to be a folder, and pathspecs to start there.
impl Location {
    pub fn changes(&self, pathspecs: &[String]) -> Result<Vec<Change>> {
        let options = ["--porcelain", "-z", "--untracked-files=all", "--no-renames", "--"];
        let status = Git::new(&self.absolute(), "status").args(options).args(pathspecs).run()?;
        let repository = self.repository();
        let change = |record: String| {
            let (&[index, worktree, _], path) =
                (record.as_bytes().first_chunk()?, record.get(3..)?);
            Some(Change {
                file: self.checkout.at(repository.join(path.trim_end_matches('/'))),
                is_staged: !b" ?".contains(&index),
                is_unstaged: !b" ?".contains(&worktree),
                is_untracked: index == b'?',
                is_new: b"A?".contains(&index) || worktree == b'A',
            })
        };
        Ok(records(&status).filter_map(change).collect())
    }

    /// What `git ls-files` lists with these arguments, and whether each is a folder.
    pub fn list(&self, arguments: &[&str]) -> Result<Vec<(Location, bool)>> {
        let listed = Git::new(&self.absolute(), "ls-files")
            .args(["-z", "--full-name"])
            .args(arguments)
            .run()?;
        let repository = self.repository();
        let entry = |path: String| {
            (self.checkout.at(repository.join(path.trim_end_matches('/'))), path.ends_with('/'))
        };
        Ok(records(&listed).map(entry).collect())
    }

    /// The files that a revision has. There are none if git knows no such revision.
    pub fn files_in(&self, revision: &str) -> Result<BTreeSet<RepoPath>> {
        let git =
            Git::new(&self.absolute(), "ls-tree").args(["-r", "-z", "--name-only", "--full-tree"]);
        let (listed, repository) =
            (git.args(["--end-of-options", revision]).ask()?, self.repository());
        Ok(records(&listed.unwrap_or_default()).map(|path| repository.join(&path)).collect())
    }

    /// The commits that `HEAD` has and a revision lacks, newest first.
    pub fn commits_after(&self, revision: &str) -> Result<Vec<CommitId>> {
        let git = Git::new(&self.absolute(), "rev-list").args(["--max-count=1000", "HEAD"]);
        let listed = git.args([&format!("^{revision}"), "--"]).ask()?.unwrap_or_default();
        Ok(text::decode(&listed).lines().map(|commit| CommitId(commit.to_owned())).collect())
    }

    /// The stash, newest first.
    pub fn stash(&self) -> Result<Vec<StashEntry>> {
        let list = Git::new(&self.absolute(), "stash").args(["list", "--format=%H %gs"]).run()?;
        let entry = |line: &str| {
            let (commit, subject) = line.split_once(' ')?;
            // `WIP on main: ...`, or `On main: ...`.
            let branch = subject.split(':').next()?.rsplit(' ').next()?.to_owned();
            Some(StashEntry { commit: CommitId(commit.to_owned()), branch })
        };
        Ok(text::decode(&list).lines().filter_map(entry).collect())
    }

    pub fn stashed_files(&self, entry: &StashEntry) -> Result<Vec<RepoPath>> {
        let show = Git::new(&self.absolute(), "stash").args([
            "show",
            "--name-only",
            "-z",
            "-u",
            &entry.commit.0,
        ]);
        Ok(records(&show.run()?).map(RepoPath::from_git).collect())
    }

    /// The root of the repository that this folder is in: the checkout's, or a submodule's.
    pub fn repository(&self) -> RepoPath {
        self.checkout.innermost_repository(&self.path.join(".")).0
    }
}

impl Checkout {
    /// A worktree that lies inside is not among them.
    pub fn changes(&self) -> Result<Vec<Change>> {
        let mut changes = self.at(RepoPath::default()).changes(&[])?;
        let common_dir = |root: &Path| Some(Repo::at(root)?.common_dir().to_owned());
        let is_worktree = |it: &Change| {
            common_dir(&it.file.absolute())
                .is_some_and(|inner| Some(inner) == common_dir(&self.root))
        };
        changes.retain(|change| !(change.is_untracked && is_worktree(change)));
        Ok(changes)
    }

    /// The commits of the stash's entries.
    pub fn stashed_commits(&self) -> Result<Vec<CommitId>> {
        Ok(self.at(RepoPath::default()).stash()?.into_iter().map(|entry| entry.commit).collect())
    }

    /// Commits these files as they are on disk, through the user's hooks. Whatever else is staged
    /// stays staged. The hooks get the `variables`.
    pub fn commit(&self, changes: &[&Change], message: &str, variables: &Variables) -> Result<()> {
        let paths: BTreeSet<&RepoPath> = changes.iter().map(|change| &change.file.path).collect();
        if paths.iter().any(|path| path.folders_above().any(|folder| paths.contains(&folder))) {
            return self.commit_through_own_index(&paths, message, variables);
        }
        // `--only` takes just the files that git has heard of.
        let new =
            || changes.iter().filter(|change| change.is_untracked).map(|change| &change.file.path);
        self.run_on(new(), "add", &["--intent-to-add"])?;
        let commit = Git::new(&self.root, "commit").variables(variables);
        if let Err(error) =
            run_with_paths(commit.args(["--only", "--message", message]), paths.iter().copied())
        {
            self.run_on(new(), "rm", &["--cached", "--force", "--quiet"])?;
            return Err(error);
        }
        // With `--only`, what a hook has reformatted is committed, and the index keeps the old text.
        self.run_on(paths.into_iter(), "reset", &["--quiet"])
    }

    /// Does what `git commit --only` does, which cannot swap a file and a folder of one name.
    fn commit_through_own_index(
        &self,
        paths: &BTreeSet<&RepoPath>,
        message: &str,
        variables: &Variables,
    ) -> Result<()> {
        self.require_no_merge()?;
        let index = TempIndex::of(self, self.head_commit()?.as_ref())?;
        index.add_from_disk(paths.iter().copied())?;
        index.git("commit").variables(variables).args(["--message", message]).run()?;
        self.stage(paths.iter().copied())
    }

    pub fn require_no_merge(&self) -> Result<()> {
        for unfinished in ["MERGE_HEAD", "CHERRY_PICK_HEAD"] {
            if Git::new(&self.root, "rev-parse")
                .args(["-q", "--verify", unfinished])
                .ask()?
                .is_some()
            {
                return Err(Error::new(
                    "cannot commit only some files during a merge or a cherry-pick",
                )
                .hint("finish it with `git commit`, or give it up, and try again"));
            }
        }
        Ok(())
    }

    /// Makes the index match these files as they are on disk.
    pub fn stage<'a>(&self, paths: impl Iterator<Item = &'a RepoPath>) -> Result<()> {
        self.stage_with(|| Git::new(&self.root, "update-index"), paths)
    }

    pub(super) fn stage_with<'a>(
        &self,
        update_index: impl Fn() -> Git,
        paths: impl Iterator<Item = &'a RepoPath>,
    ) -> Result<()> {
        // Git does not take a file for deleted when a folder has its name.
        let (folders, others): (Vec<_>, Vec<_>) = paths.partition(|path| {
            let path = self.absolute(path);
            files::is_folder(&path) && !path.join(".git").exists()
        });
        let runs =
            [(folders, &["--force-remove"][..]), (others, &["--add", "--remove", "--replace"])];
        for (paths, options) in runs.into_iter().filter(|(paths, _)| !paths.is_empty()) {
            let paths: Vec<&str> = paths.into_iter().map(RepoPath::as_str).collect();
            update_index()
                .args(options)
                .args(["-z", "--stdin"])
                .input_paths(&paths.join("\0"))
                .run()?;
        }
        Ok(())
    }

    pub(super) fn run_on<'a>(
        &self,
        paths: impl Iterator<Item = &'a RepoPath>,
        subcommand: &'static str,
        options: &[&str],
    ) -> Result<()> {
        run_with_paths(Git::new(&self.root, subcommand).args(options), paths)
    }
}

/// With no paths, it runs nothing.
fn run_with_paths<'a>(git: Git, paths: impl Iterator<Item = &'a RepoPath>) -> Result<()> {
    let pathspecs: Vec<String> = paths.map(|path| format!(":(literal){}", path.as_str())).collect();
    if pathspecs.is_empty() {
        return Ok(());
    }
    let git = git.args(["--pathspec-from-file=-", "--pathspec-file-nul"]);
    git.input_paths(&pathspecs.join("\0")).run().map(drop)
}
