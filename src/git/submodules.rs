//! Checks out submodules, from the main checkout's copies where they have the commit.

use std::path::PathBuf;

use super::modules::{Gitlink, Module};
use super::{Checkout, CommitId, Git, Repo, RepoPath};
use crate::error::{Error, Result};
use crate::sys::{files, path_text};

/// A checkout, or the place of a submodule in one at any depth, beside its like in the main checkout.
#[derive(Clone)]
pub struct Nest {
    /// From the outermost checkout's root.
    pub path: RepoPath,
    pub own: Module,
    /// The main checkout's copy, which outlasts the worktree.
    pub home: Module,
    root: PathBuf,
    home_root: PathBuf,
}

/// What becomes of a submodule that is checked out already.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Refill {
    /// Its work stays.
    Leave,
    /// Only for a checkout in which nobody works.
    Overwrite,
}

impl Repo {
    pub fn nest(&self, checkout: &Checkout) -> Nest {
        let main = self.leading_checkout();
        let [own, home] = [checkout, &main].map(|it| Module { git_dir: self.git_dir(&it.id) });
        let (root, home_root) = (checkout.root.clone(), main.root);
        Nest { path: RepoPath::default(), own, home, root, home_root }
    }
}

impl Checkout {
    /// Whether the index records a later commit of a submodule than the one that is checked out.
    pub fn is_ahead_of_submodule(&self, path: &RepoPath) -> Result<bool> {
        let Some(inner) = Repo::at(&self.absolute(path)) else { return Ok(false) };
        let entry = path_text::to_os(&format!(":0:{}", path.as_str()));
        let recorded = Git::new(&self.root, "rev-parse").args([entry]).ask_line()?.map(CommitId);
        let Some((recorded, head)) = recorded.zip(inner.here().head_commit()?) else {
            return Ok(false);
        };
        let history = inner.here().history();
        // One that it has not even fetched came with a merge.
        Ok(recorded != head
            && (history.resolve(&recorded.0)?.is_none() || history.contains(&recorded, &head)?))
    }
}

impl Nest {
    pub fn inner(&self, link: &Gitlink) -> Self {
        self.at(&link.path, &link.name)
    }

    fn at(&self, path: &RepoPath, name: &str) -> Self {
        let [root, home_root] = [&self.root, &self.home_root].map(|it| it.join(path.to_os()));
        let [own, home] = [(&root, &self.own), (&home_root, &self.home)].map(|(root, outer)| {
            let filled = Repo::at(root).map(|repo| repo.git_dir(&repo.here().id));
            filled.map_or_else(|| outer.inner(name), |git_dir| Module { git_dir })
        });
        Self { path: self.path.join(path.as_str()), own, home, root, home_root }
    }

    /// `None` if it is empty.
    pub fn checkout(&self) -> Option<Checkout> {
        Repo::at(&self.root).map(|repo| repo.here().clone())
    }

    /// The submodules that are checked out at any depth, each before those inside it.
    pub fn filled(&self) -> Result<Vec<Self>> {
        let Some(checkout) = self.checkout().filter(|it| it.root.join(".gitmodules").exists())
        else {
            return Ok(Vec::new());
        };
        let links = checkout.head_commit()?.map_or(Ok(Vec::new()), |it| self.own.gitlinks(&it))?;
        let mut found = Vec::new();
        for path in checkout.populated_submodules()? {
            let name = links.iter().find(|link| link.path == path).map(|link| &*link.name);
            let inner = self.at(&path, name.unwrap_or(path.as_str()));
            if inner.checkout().is_some() && !inner.root.is_symlink() {
                found.push(inner.clone());
                found.extend(inner.filled()?);
            }
        }
        Ok(found)
    }

    /// The repositories of submodules that were checked out once, each with its home.
    pub fn emptied(&self) -> Result<Vec<(Module, Module)>> {
        let (filled, mut all) = (self.filled()?, self.own.all_inner(&self.home));
        all.retain(|(module, _)| !filled.iter().any(|nest| nest.own == *module));
        Ok(all)
    }

    /// Whether the main checkout has this submodule's files.
    pub fn is_filled_at_home(&self) -> bool {
        Repo::at(&self.home_root).is_some()
    }

    /// Checks out the submodules of `HEAD` at any depth. Gives a warning for each that it cannot.
    pub fn fill(&self, refill: Refill) -> Result<Vec<Error>> {
        let checkout = self.checkout().filter(|it| it.root.join(".gitmodules").exists());
        let Some(head) = checkout.map(|it| it.head_commit()).transpose()?.flatten() else {
            return Ok(Vec::new());
        };
        let mut warnings = Vec::new();
        for link in self.own.gitlinks(&head)? {
            let inner = self.inner(&link);
            // A sparse checkout has no folder for it.
            if !files::is_folder(&inner.root) {
                continue;
            }
            if (inner.checkout().is_none() || refill == Refill::Overwrite)
                && let Err(error) = self.check_out(&link, refill)
            {
                warnings.push(inner.not_checked_out(error));
                continue;
            }
            if refill == Refill::Leave {
                warnings.extend(self.catch_up(&link)?);
            }
            warnings.extend(inner.fill(refill)?);
        }
        Ok(warnings)
    }

    /// A merge leaves a submodule where it was. One that is clean and merely behind is moved on.
    fn catch_up(&self, link: &Gitlink) -> Result<Vec<Error>> {
        let inner = self.inner(link);
        let Some((outer, checkout)) = self.checkout().zip(inner.checkout()) else {
            return Ok(Vec::new());
        };
        let is_at_home = |head: &CommitId| inner.home.has(head).unwrap_or(false);
        let head = checkout.head_commit()?.filter(|head| *head != link.commit && is_at_home(head));
        if head.is_none() || !outer.is_ahead_of_submodule(&link.path)? {
            return Ok(Vec::new());
        }
        let moved = inner.move_if_clean(&checkout, head.as_ref(), &link.commit);
        Ok(moved.unwrap_or_else(|error| vec![inner.not_checked_out(error)]))
    }

    fn check_out(&self, link: &Gitlink, refill: Refill) -> Result<()> {
        let inner = self.inner(link);
        if !inner.own.exists() && inner.home.exists() {
            inner.own.copy_from(&inner.home)?;
        }
        if !inner.own.has(&link.commit)? && inner.home.has(&link.commit)? {
            inner.own.take(&link.commit, &inner.home)?;
        }
        // `--init` writes to settings that all checkouts share, so it follows the main one's lead.
        let is_registered = inner.is_filled_at_home() || inner.root == inner.home_root;
        let is_local = inner.own.has(&link.commit)?;
        let options = [
            (is_registered, "--init"),
            // These two override `update = none`, which is heeded for what would be downloaded.
            (is_local, "--checkout"),
            (is_local, "--no-fetch"),
            (refill == Refill::Overwrite, "--force"),
        ];
        let active = (!is_registered).then(|| (format!("submodule.{}.active", link.name), "true"));
        Git::new(&self.root, "submodule")
            .settings(active.as_slice())
            .envs([("GIT_TERMINAL_PROMPT", "0".as_ref())])
            .args(["--quiet", "update"])
            .args(options.iter().filter(|(applies, _)| *applies).map(|(_, option)| option))
            .paths([link.path.as_str()])
            .run()?;
        if refill == Refill::Overwrite && inner.checkout().is_some() {
            Git::new(&inner.root, "clean").args(["-ffdq"]).run()?;
        }
        Ok(())
    }

    /// After the checkout has moved between these commits, moves each submodule that was clean.
    /// Gives a warning for each other.
    pub fn follow(&self, from: &CommitId, to: &CommitId) -> Result<Vec<Error>> {
        let (before, mut warnings) = (self.own.gitlinks(from)?, Vec::new());
        for link in self.own.gitlinks(to)?.into_iter().filter(|link| !before.contains(link)) {
            let (inner, old) = (self.inner(&link), before.iter().find(|it| it.path == link.path));
            let followed = match (inner.checkout(), old) {
                (Some(checkout), _) if checkout.head_commit()?.as_ref() == Some(&link.commit) => {
                    continue;
                }
                (Some(checkout), old) => {
                    inner.move_if_clean(&checkout, old.map(|it| &it.commit), &link.commit)
                }
                (None, None) => {
                    self.check_out(&link, Refill::Leave).and_then(|()| inner.fill(Refill::Leave))
                }
                (None, Some(_)) => continue,
            };
            warnings.extend(followed.unwrap_or_else(|error| vec![inner.not_checked_out(error)]));
        }
        Ok(warnings)
    }

    fn move_if_clean(
        &self,
        checkout: &Checkout,
        from: Option<&CommitId>,
        to: &CommitId,
    ) -> Result<Vec<Error>> {
        let head = checkout.head_commit()?.filter(|head| from == Some(head));
        let is_clean = checkout.dirty_files(&RepoPath::default())?.is_empty();
        let Some(from) = head.filter(|_| is_clean) else {
            return Err(Error::new("it has changes or commits of its own, which stay as they are"));
        };
        if !self.own.has(to)? && self.home.has(to)? {
            self.own.take(to, &self.home)?;
        }
        let options = ["--quiet", "--detach", "--no-recurse-submodules", "--no-overwrite-ignore"];
        Git::new(&self.root, "checkout").args(options).args([&to.0]).run()?;
        self.follow(&from, to)
    }

    fn not_checked_out(&self, cause: Error) -> Error {
        let (path, folder) = (&self.path, self.root.parent().unwrap_or(&self.root).display());
        let name = self.path.file_name();
        let warning = Error::new(format!("the submodule `{path}` is not at its recorded commit"))
            .hint(format!("when you can, run `git submodule update --init {name}` in `{folder}`"));
        std::iter::once(cause.message).chain(cause.details).fold(warning, Error::detail)
    }
}
