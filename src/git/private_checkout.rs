//! A checkout that shares a repository's objects and branches, and that git does not list.
//!
//! Its `.git` is a folder with a `HEAD` and an index of its own, and a `commondir` file that leads to
//! the rest. Unlike a linked worktree it can be on a branch that another has checked out, and it
//! leaves nothing in the repository if it is deleted.

use std::collections::HashSet;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::command::records;
use super::{Checkout, CheckoutId, CommitId, Git, Repo, RepoPath, TreeId};
use crate::error::{Error, Result};
use crate::sys::{files, path_text};
use crate::text;

const POLL: Duration = Duration::from_millis(5);
const UNBORN: &str = "refs/heads/huddle-view";
/// These say where a checkout's own files are, or how they are watched.
const OWN_SETTINGS: [(&str, &str); 2] =
    [("core.sparsecheckout", "false"), ("core.fsmonitor", "false")];

pub struct PrivateCheckout<'a> {
    repo: &'a Repo,
    /// The checkout that it stands in for.
    real: &'a Checkout,
    pub checkout: Checkout,
    /// The settings that git has for the real one only, as by `includeIf`.
    settings: Vec<(String, String)>,
}

impl<'a> PrivateCheckout<'a> {
    /// Whatever is at `root` from an earlier use stays. Only one process may use it at a time.
    pub fn at(root: &Path, repo: &'a Repo, real: &'a Checkout) -> Result<Self> {
        let git_dir = root.join(".git");
        files::create_private_folder(&git_dir.join("logs"))?;
        fs_err::write(git_dir.join("commondir"), repo.common_dir().as_os_str().as_encoded_bytes())?;
        fs_err::write(git_dir.join("HEAD"), format!("ref: {UNBORN}\n"))?;
        if repo.common_dir().join("reftable").exists() {
            fs_err::create_dir_all(git_dir.join("reftable"))?;
        }
        for left_by_a_kill in ["index.lock", "HEAD.lock"] {
            files::if_present(fs_err::remove_file(git_dir.join(left_by_a_kill)))?;
        }
        let checkout = Checkout { id: CheckoutId::default(), root: root.to_owned() };
        Ok(Self { settings: missing_settings(real, &checkout)?, repo, real, checkout })
    }

    pub fn git_dir(&self) -> PathBuf {
        self.checkout.root.join(".git")
    }

    /// What its index held when it was last used.
    pub fn tree(&self) -> Result<Option<TreeId>> {
        Ok(self.git("write-tree").ask_line()?.map(TreeId))
    }

    /// Detaches `HEAD` at a commit, and stages a tree.
    pub fn stage(&self, head: Option<&CommitId>, tree: &TreeId) -> Result<()> {
        self.detach(head)?;
        self.git("read-tree").args([&tree.0]).run().map(drop)
    }

    /// As [`Self::stage`], and makes the files exactly the tree's, but for those that git ignores.
    pub fn check_out(&self, head: Option<&CommitId>, tree: &TreeId) -> Result<()> {
        self.detach(head)?;
        self.git("read-tree").args(["--reset", "-u", "--no-recurse-submodules", &tree.0]).run()?;
        self.git("clean").args(["-ffdq"]).run().map(drop)
    }

    /// Commits what is staged as the real checkout's next commit after `parent`, with the user's hooks
    /// and signing. The inner error is git's refusal. It gives `None`, having done nothing, if another
    /// commit has come first.
    ///
    /// `on_commit` is called as soon as the branch has moved, since a post-commit hook may take long
    /// and be interrupted.
    pub fn commit(
        &self,
        parent: Option<&CommitId>,
        message: &str,
        on_commit: impl Fn(&CommitId) -> Result<()>,
    ) -> Result<Result<Option<CommitId>>> {
        // On the branch itself, since hooks ask for its name, and some push it.
        let branch = self.real.branch()?;
        if let Some(branch) = &branch {
            self.git("symbolic-ref").args(["HEAD", &branch.reference()]).run()?;
        }
        fs_err::write(self.log(), "")?;
        if self.real.head_commit()?.as_ref() != parent {
            return Ok(Ok(None));
        }
        let git = self.git("commit").args(["--quiet", "--message", message]);
        let (ran, announced) = std::thread::scope(|scope| {
            let (running, mut announced) = (scope.spawn(|| git.run()), None);
            while !running.is_finished() {
                std::thread::sleep(POLL);
                if announced.is_none()
                    && let Some((_, commit)) =
                        self.logged_commit().filter(|it| Some(&it.0) == parent)
                    && self.repo.head(&self.real.id).commit.as_ref() == Some(&commit)
                {
                    announced = on_commit(&commit).is_ok().then_some(commit);
                }
            }
            (
                running.join().unwrap_or_else(|_| Err(Error::new("running `git commit` crashed"))),
                announced,
            )
        });
        if let Err(refusal) =
            ran.map(drop).or_else(|error| announced.as_ref().map(drop).ok_or(error))
        {
            return Ok(if self.real.head_commit()?.as_ref() == parent {
                Err(refusal)
            } else {
                Ok(None)
            });
        }
        let commit = CommitId(self.git("rev-parse").args(["HEAD"]).line()?);
        if !self.pass_on(&commit, parent, branch.is_some(), message)? {
            return Ok(Ok(None));
        }
        (announced.as_ref() != Some(&commit)).then(|| on_commit(&commit)).transpose()?;
        Ok(Ok(Some(commit)))
    }

    /// Makes the real `HEAD` and its log show a commit. Says no if another has come first.
    fn pass_on(
        &self,
        commit: &CommitId,
        parent: Option<&CommitId>,
        is_on_branch: bool,
        message: &str,
    ) -> Result<bool> {
        let update_ref = Git::new(&self.real.root, "update-ref");
        if !is_on_branch {
            let reason = format!("commit: {}", message.lines().next().unwrap_or_default());
            let git =
                update_ref.args(["-m", &reason, "HEAD", &commit.0]).args(parent.map(|it| &it.0));
            return Ok(git.ask()?.is_some());
        }
        // One that slipped in as git was starting would have been reverted by this one.
        if let Some((other, _)) = self.logged_commit().filter(|it| Some(&it.0) != parent) {
            return update_ref.args(["HEAD", &other.0, &commit.0]).run().map(|_| false);
        }
        let real_log = self.repo.git_dir(&self.real.id).join("logs/HEAD");
        if let Ok(mut real_log) = std::fs::File::options().append(true).open(real_log) {
            real_log.write_all(&fs_err::read(self.log())?)?;
        }
        Ok(true)
    }

    /// The parent and the id of the commit that git has logged. A first commit is left out.
    fn logged_commit(&self) -> Option<(CommitId, CommitId)> {
        let entries = text::decode(&std::fs::read(self.log()).ok()?);
        let mut ids = entries
            .lines()
            .find(|it| it.contains("\tcommit: "))?
            .split(' ')
            .map(|id| CommitId(id.to_owned()));
        ids.next().zip(ids.next())
    }

    fn log(&self) -> PathBuf {
        self.git_dir().join("logs/HEAD")
    }

    /// The files that are here otherwise than in a tree. One that git does not know is left out.
    pub fn changed_since(&self, tree: &TreeId) -> Result<Vec<RepoPath>> {
        let listed =
            self.git("diff").args(["--name-only", "-z", "--no-renames", &tree.0, "--"]).run()?;
        Ok(records(&listed).map(RepoPath::from_git).collect())
    }

    fn detach(&self, head: Option<&CommitId>) -> Result<()> {
        match head {
            Some(commit) => self.git("update-ref").args(["--no-deref", "HEAD", &commit.0]),
            None => self.git("symbolic-ref").args(["HEAD", UNBORN]),
        }
        .run()
        .map(drop)
    }

    fn git(&self, subcommand: &'static str) -> Git {
        Git::new(&self.checkout.root, subcommand).settings(&self.settings)
    }
}

fn missing_settings(real: &Checkout, private: &Checkout) -> Result<Vec<(String, String)>> {
    let list = |checkout: &Checkout| -> Result<Vec<String>> {
        Ok(records(&Git::new(&checkout.root, "config").args(["--list", "-z"]).run()?).collect())
    };
    let (all, has) = (list(real)?, list(private)?);
    let key = |setting: &String| setting.split('\n').next().unwrap_or_default().to_owned();
    // All of a key's values go together, since the last one counts.
    let missing: HashSet<String> = all.iter().filter(|it| !has.contains(it)).map(key).collect();
    let mut settings: Vec<(String, String)> = Vec::new();
    for setting in &all {
        match setting.split_once('\n').unwrap_or((setting, "true")) {
            ("core.worktree" | "core.bare", _) => {}
            (key, _) if key.starts_with("include") => {}
            // The hooks may be in a folder that is git-ignored, as husky's are.
            (key @ "core.hookspath", _) => {
                settings.push((key.into(), path_text::from_os(real.hooks_folder()?.as_os_str())));
            }
            (key, _) if let Some((_, own)) = OWN_SETTINGS.iter().find(|it| it.0 == key) => {
                settings.push((key.into(), (*own).into()));
            }
            (key, value) => {
                settings.extend(missing.contains(key).then(|| (key.into(), value.into())));
            }
        }
    }
    Ok(settings)
}
