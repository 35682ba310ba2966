//! What a landing does about submodules. A worktree's are repositories of its own, so their commits
//! must reach the main checkout's copies before any branch there names them.

use super::Worktrees;
use super::land_request::{LandProgress, LandRequest};
use crate::error::{Error, Result};
use crate::git::{Change, CommitId, Gitlink, Nest, Repo, RepoPath};
use crate::landing::TargetMove;
use crate::text;

impl<S> Worktrees<'_, S> {
    /// Brings the submodules' commits that a branch names into the main checkout's copies. One that
    /// is on no remote gets a warning, or if the branch is to be pushed, a refusal.
    pub(super) fn secure_submodules(&self, request: &LandRequest<'_>) -> Result<()> {
        let (repo, worktree) = (&self.room.repo, request.worktree);
        let Some(tip) = worktree.tip(repo)? else { return Ok(()) };
        let nest = repo.nest(&worktree.checkout(repo).unwrap_or_else(|| repo.leading_checkout()));
        let base = self.room.require_tip(&worktree.target)?;
        if worktree.checkout(repo).is_none() && !worktree.root.exists() {
            repo.forget_deleted_worktree(&worktree.root)?;
        }
        for (inner, commit) in secure(&nest, Some(&base), &tip)? {
            let is_pushed =
                inner.own.has_published(&commit)? || inner.home.has_published(&commit)?;
            if is_pushed || request.pull_request.is_some() && inner.home.remote_names(&commit)? {
                continue;
            }
            let (path, id) = (&inner.path, text::cut(&commit.0, 7));
            let unpushed =
                Error::new(format!("commit {id} of the submodule `{path}` is on no remote"))
                    .detail("nobody else could check the work out");
            if request.pull_request.is_some() {
                let place = worktree.root.join(path.to_os());
                let step = format!("push it from `{}`, and land again", place.display());
                return Err(unpushed.detail("nothing was pushed").hint(step));
            }
            let step = format!("push it from `{path}` before you push {}", worktree.target);
            (request.on_progress)(LandProgress::Warning(unpushed.hint(step)));
        }
        Ok(())
    }

    /// Once the target has moved, moves the clean submodules of the checkout that is on it.
    pub(super) fn follow_submodules(&self, request: &LandRequest<'_>, moved: &TargetMove) {
        let repo = &self.room.repo;
        let followed = repo.checkout_of(&request.worktree.target).and_then(|checkout| {
            checkout.map_or(Ok(Vec::new()), |it| repo.nest(&it).follow(&moved.from, &moved.to))
        });
        // The work has landed, so nothing here is a failure.
        for warning in followed.unwrap_or_else(|error| vec![error]) {
            (request.on_progress)(LandProgress::Warning(warning));
        }
    }

    /// Refuses a commit that has a repository at `path` and does not say where to get it.
    pub(super) fn require_described(&self, path: &RepoPath, commit: &CommitId) -> Result<()> {
        let links = self.room.repo.nest(self.room.repo.here()).own.gitlinks(commit)?;
        if links.iter().any(|link| link.path == *path) {
            return Ok(());
        }
        Err(Error::new(format!("the branch commits `{path}` as a repository of its own"))
            .detail(".gitmodules does not name it, so its files would be lost; nothing was landed")
            .hint("add it with `git submodule add`, or delete its `.git` and commit its files"))
    }
}

/// Gives each submodule, at any depth, that the work from `base` to `tip` moves, with its new commit.
fn secure(nest: &Nest, base: Option<&CommitId>, tip: &CommitId) -> Result<Vec<(Nest, CommitId)>> {
    let module = if nest.own.has(tip)? { &nest.own } else { &nest.home };
    let links = if module.exists() { module.gitlinks(tip)? } else { Vec::new() };
    if links.is_empty() {
        return Ok(Vec::new());
    }
    let fork = base.map(|base| module.history().fork_point(base, tip)).transpose()?.flatten();
    let (mut before, mut named): (Vec<Gitlink>, _) = (Vec::new(), links.clone());
    if let Some((base, fork)) = base.zip(fork) {
        before = [module.gitlinks(&fork)?, module.gitlinks(base)?].concat();
        // An earlier commit of the branch may name one that was amended since.
        for commit in module.moves(&fork, tip, &links)? {
            named.extend(module.gitlinks(&commit)?);
        }
    }
    for link in named.iter().filter(|link| !before.contains(link)) {
        let inner = nest.inner(link);
        if inner.own.has(&link.commit)? {
            inner.home.take(&link.commit, &inner.own)?;
        }
    }
    let mut moved = Vec::new();
    for link in links.into_iter().filter(|link| !before.contains(link)) {
        let (inner, old) = (nest.inner(&link), before.iter().find(|old| old.path == link.path));
        moved.extend(secure(&inner, old.map(|old| &old.commit), &link.commit)?);
        moved.push((inner, link.commit));
    }
    Ok(moved)
}

/// Refuses uncommitted changes of which a commit would not hold the work, or would undo another's.
pub(super) fn require_committable(dirty: &[Change]) -> Result<()> {
    for change in dirty {
        let Some(inner) = Repo::at(&change.file.absolute()) else { continue };
        let (path, inner) = (&change.file.path, inner.here());
        let place = inner.root.display();
        if change.is_untracked {
            return Err(Error::new(format!(
                "`{path}` is a git repository of its own, and cannot be committed"
            ))
            .hint("delete its `.git`, or move it out, or ignore it"));
        }
        let files = text::list(inner.dirty_files(&RepoPath::default())?.keys(), 8);
        if !files.is_empty() {
            return Err(Error::new(format!(
                "the submodule `{path}` has uncommitted changes: {files}"
            ))
            .hint(format!("commit or discard them in `{place}`, and land again")));
        }
        if change.is_unstaged && change.file.checkout.is_ahead_of_submodule(path)? {
            return Err(Error::new(format!(
                "the submodule `{path}` is behind its recorded commit"
            ))
            .detail("a merge leaves it so, and committing it would take it back")
            .hint(format!(
                "reopen it with `huddle attach`, or if you mean it, run `git add {path}` in `{}`",
                change.file.checkout.root.display()
            )));
        }
    }
    Ok(())
}
