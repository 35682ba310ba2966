//! The repositories of submodules. Each checkout has its own, which go when the checkout does, so
//! commits are carried between a worktree's and the main checkout's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::command::records;
use super::{CommitId, Git, History, RepoPath};
use crate::error::Result;
use crate::sys::{files, path_text};

/// Keeps git from pruning a commit that was brought from a worktree.
const KEPT: &str = "refs/huddle/kept";
/// The settings that a copy takes over.
const COPIED_SETTINGS: &str = r"^(remote|branch|user|url)\.";

/// A git directory, which may have no files checked out, or not exist yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    pub git_dir: PathBuf,
}

/// A submodule as a commit records it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gitlink {
    pub path: RepoPath,
    pub commit: CommitId,
    pub(super) name: String,
}

impl Module {
    pub fn exists(&self) -> bool {
        self.git_dir.join("HEAD").is_file()
    }

    pub fn history(&self) -> History {
        // Its `core.worktree` may name a folder that is gone.
        let variables = ["GIT_DIR", "GIT_WORK_TREE"].map(|it| (it.into(), (&self.git_dir).into()));
        History { folder: self.git_dir.clone(), variables: variables.into() }
    }

    pub fn has(&self, commit: &CommitId) -> Result<bool> {
        Ok(self.exists() && self.history().resolve(&commit.0)?.is_some())
    }

    /// As of the last fetch or push.
    pub fn has_published(&self, commit: &CommitId) -> Result<bool> {
        Ok(self.has(commit)? && self.history().is_kept_in("refs/remotes", commit)?)
    }

    /// Asks the remote whether one of its tags or branches is at this very commit.
    pub fn remote_names(&self, commit: &CommitId) -> Result<bool> {
        if !self.exists() {
            return Ok(false);
        }
        let refs =
            self.git("ls-remote").envs([("GIT_TERMINAL_PROMPT", "0".as_ref())]).ask_line()?;
        Ok(refs.is_some_and(|refs| refs.lines().any(|line| line.starts_with(&commit.0))))
    }

    /// The submodules that a commit has and that its `.gitmodules` describes.
    pub fn gitlinks(&self, commit: &CommitId) -> Result<Vec<Gitlink>> {
        let file = format!("--blob={}:.gitmodules", commit.0);
        let paths =
            self.git("config").args(["-z", &file, "--get-regexp", r"^submodule\..*\.path$"]);
        let entry = |record: String| {
            let (key, path) = record.split_once('\n')?;
            let name = key.strip_prefix("submodule.")?.strip_suffix(".path")?;
            (stays_inside(name) && stays_inside(path)).then(|| (path.to_owned(), name.to_owned()))
        };
        let names: BTreeMap<String, String> =
            records(&paths.ask()?.unwrap_or_default()).filter_map(entry).collect();
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let tree = self.git("ls-tree").args(["-z", "--full-tree", &commit.0]);
        let gitlink = |record: String| {
            let (id, path) = record.strip_prefix("160000 commit ")?.split_once('\t')?;
            let name = names.get(path)?.clone();
            Some(Gitlink { path: RepoPath::from_git(path), commit: CommitId(id.into()), name })
        };
        let listed = tree.paths(names.keys().map(String::as_str)).run()?;
        Ok(records(&listed).filter_map(gitlink).collect())
    }

    /// The commits after `base`, up to `tip`, that move one of these submodules.
    pub fn moves(&self, base: &CommitId, tip: &CommitId, of: &[Gitlink]) -> Result<Vec<CommitId>> {
        let git = self.git("rev-list").args(["--full-history", &format!("{}..{}", base.0, tip.0)]);
        let listed = git.paths(of.iter().map(|link| link.path.as_str())).line()?;
        Ok(listed.lines().map(|id| CommitId(id.to_owned())).collect())
    }

    /// Makes sure of a commit that `source` has, as a copy of `source` if there is nothing here yet.
    pub fn take(&self, commit: &CommitId, source: &Self) -> Result<()> {
        if !self.exists() {
            self.copy_from(source)?;
        }
        let refspec = format!("{0}:{KEPT}/{0}", commit.0);
        self.fetch(source, &refspec)
    }

    /// A clone that follows the remotes of `source`, and not `source` itself. Git links the objects
    /// where it can.
    pub(super) fn copy_from(&self, source: &Self) -> Result<()> {
        let folder = self.git_dir.parent().unwrap_or(&self.git_dir);
        fs_err::create_dir_all(folder)?;
        let draft = tempfile::tempdir_in(folder)?;
        let copy = Self { git_dir: draft.path().join("copy") };
        local(Git::new(folder, "clone"))
            .args(["--quiet", "--bare", "--origin=origin"])
            .args([&source.git_dir, &copy.git_dir])
            .run()?;
        copy.git("config").args(["--remove-section", "remote.origin"]).run()?;
        copy.git("config").args(["core.bare", "false"]).run()?;
        copy.fetch(source, "refs/remotes/*:refs/remotes/*")?;
        let settings =
            source.git("config").args(["--local", "-z", "--get-regexp", COPIED_SETTINGS]).ask()?;
        for setting in records(&settings.unwrap_or_default()) {
            let (key, value) = setting.split_once('\n').unwrap_or((&setting, "true"));
            copy.git("config").args(["--add", key, value].map(path_text::to_os)).run()?;
        }
        Ok(fs_err::rename(&copy.git_dir, &self.git_dir)?)
    }

    pub(super) fn fetch(&self, source: &Self, refspec: &str) -> Result<()> {
        let options = ["--quiet", "--no-tags", "--no-recurse-submodules", "--update-shallow"];
        local(self.git("fetch"))
            .args(options)
            .args([&source.git_dir])
            .args([refspec])
            .run()
            .map(drop)
    }

    /// The commits of its `HEAD`, branches, tags and stash that neither a remote nor `home` has,
    /// each with a name such as `heads/fix`.
    pub fn tips_missing_from(&self, home: &Self) -> Result<Vec<(String, CommitId)>> {
        let format = "--format=%(refname:lstrip=1) %(objectname)";
        let refs = self.git("for-each-ref").args([format, "refs/heads", "refs/tags"]).line()?;
        let stash = self.git("rev-list").args(["--walk-reflogs", "refs/stash", "--"]).ask_line()?;
        let (head, stash) = (self.history().resolve("HEAD")?, stash.unwrap_or_default());
        let tips: Vec<(String, &str)> = (head.iter().map(|head| ("head".to_owned(), &*head.0)))
            .chain(refs.lines().filter_map(|it| it.split_once(' ')).map(|(n, id)| (n.into(), id)))
            .chain(stash.lines().enumerate().map(|(number, id)| (format!("stash/{number}"), id)))
            .collect();
        // One question for all, since there may be thousands of tags.
        let ids = tips.iter().flat_map(|(_, id)| [*id, "\n"]).collect::<String>();
        let known = home.git("cat-file").args(["--batch-check=%(objectname)"]).input(ids);
        let known = if home.exists() { known.line()? } else { String::new() };
        let mut missing = Vec::new();
        for (name, id) in tips.into_iter().filter(|(_, id)| !known.lines().any(|it| it == *id)) {
            let commit = CommitId(id.to_owned());
            if !self.has_published(&commit)? {
                missing.push((name, commit));
            }
        }
        Ok(missing)
    }

    /// Where git keeps the repository of one of its submodules.
    pub(super) fn inner(&self, name: &str) -> Self {
        Self { git_dir: self.git_dir.join("modules").join(path_text::to_os(name)) }
    }

    /// The repositories inside this one at any depth, checked out or not, each with its like in
    /// `other`.
    pub(super) fn all_inner(&self, other: &Self) -> Vec<(Self, Self)> {
        let (mut pending, mut found) = (vec![PathBuf::from("modules")], Vec::new());
        while let Some(path) = pending.pop() {
            let [own, like] = [self, other].map(|it| Self { git_dir: it.git_dir.join(&path) });
            if own.exists() {
                pending.push(path.join("modules"));
                found.push((own, like));
            } else if files::is_folder(&own.git_dir) {
                let entries = std::fs::read_dir(own.git_dir).into_iter().flatten().flatten();
                pending.extend(entries.map(|entry| path.join(entry.file_name())));
            }
        }
        found
    }

    fn git(&self, subcommand: &'static str) -> Git {
        self.history().git(subcommand)
    }
}

/// Lets git read a repository on this disk, and any commit of it, whatever the person's settings.
fn local(git: Git) -> Git {
    git.settings(&[("protocol.file.allow".into(), "always"), ("protocol.version".into(), "2")])
        // Its `core.worktree` may name a folder that is gone.
        .args(["--upload-pack=git --work-tree=. upload-pack"])
}

/// A cloned repository chooses these names, and they become paths.
fn stays_inside(name: &str) -> bool {
    !name.is_empty() && !Path::new(name).has_root() && name.split(['/', '\\']).all(|it| it != "..")
}
