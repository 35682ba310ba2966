//! Which remotes a branch comes from and goes to, and fetching and pushing it.

use std::fmt;

use serde::Serialize;

use super::{Branch, CommitId, History, RefMove};
use crate::error::Result;
use crate::text;

/// The name of a remote, such as `origin`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Remote(pub(super) String);

/// A branch on a remote, such as `origin/main`.
#[derive(Clone, Debug)]
pub struct RemoteBranch {
    pub remote: Remote,
    pub branch: Branch,
}

/// A repository on a site such as GitHub.
#[derive(Debug, PartialEq, Eq)]
pub struct HostedRepository {
    pub host: String,
    pub owner: String,
    pub name: String,
}

impl History {
    /// Where pull requests for a local branch go. As with `gh`, a remote called `upstream` is the
    /// project that the others are forks of.
    pub fn upstream_of(&self, branch: &Branch) -> Result<Option<RemoteBranch>> {
        let followed = self.setting(&format!("branch.{}.remote", branch.0))?;
        let chosen = self.remotes()?.into_iter().find(|remote| {
            self.setting(&format!("remote.{}.gh-resolved", remote.0))
                .is_ok_and(|it| it.as_deref() == Some("base"))
        });
        let names = [chosen.as_ref().map(|it| &*it.0), Some("upstream"), followed.as_deref()];
        let Some(remote) = self.first_remote(&names)? else { return Ok(None) };
        let merged = self.setting(&format!("branch.{}.merge", branch.0))?;
        let merged = merged.filter(|_| followed.as_ref() == Some(&remote.0));
        let renamed =
            merged.and_then(|it| Some(Branch(it.strip_prefix("refs/heads/")?.to_owned())));
        Ok(Some(RemoteBranch { remote, branch: renamed.unwrap_or_else(|| branch.clone()) }))
    }

    /// The remote that `git push` would take a branch to, if that is set or obvious.
    pub fn push_remote_of(&self, branch: &Branch, target: &Branch) -> Result<Option<Remote>> {
        let keys = [
            format!("branch.{}.pushRemote", branch.0),
            "remote.pushDefault".to_owned(),
            format!("branch.{}.pushRemote", target.0),
        ];
        let names = keys.iter().map(|key| self.setting(key)).collect::<Result<Vec<_>>>()?;
        self.first_remote(&names.iter().map(Option::as_deref).collect::<Vec<_>>())
    }

    /// The local branch of the same name as a remote's `HEAD`, or else `main` or `master`.
    pub fn default_branch(&self) -> Result<Option<Branch>> {
        let head =
            self.git("symbolic-ref").args(["--quiet", "refs/remotes/origin/HEAD"]).ask_line()?;
        let named = head.as_deref().and_then(|it| it.strip_prefix("refs/remotes/origin/"));
        for branch in named.into_iter().chain(["main", "master"]).map(|it| Branch(it.to_owned())) {
            if self.tip(&branch)?.is_some() {
                return Ok(Some(branch));
            }
        }
        Ok(None)
    }

    /// The other local branch that a branch was made from, or from the remote's copy of, if its
    /// reflog says.
    pub fn made_from(&self, branch: &Branch) -> Result<Option<Branch>> {
        let moves = self.moves_of(Some(branch))?;
        let Some(start) = moves.last().and_then(RefMove::created_from) else { return Ok(None) };
        let start = start.trim_start_matches("refs/heads/").trim_start_matches("refs/remotes/");
        for name in [start].into_iter().chain(start.split_once('/').map(|(_, name)| name)) {
            let source = Branch(name.to_owned());
            if source != *branch && !name.contains(['~', '^', '@']) && self.tip(&source)?.is_some()
            {
                return Ok(Some(source));
            }
        }
        Ok(None)
    }

    /// Whether a remote's address is a path that means another place from each checkout.
    pub fn has_relative_address(&self, remote: &Remote) -> Result<bool> {
        let url = self.setting(&format!("remote.{}.url", remote.0))?;
        Ok(url.is_some_and(|url| !url.contains(':') && std::path::Path::new(&url).is_relative()))
    }

    pub fn branches_on(&self, remote: &Remote) -> Result<Vec<Branch>> {
        let listed = self.git("ls-remote").args(["--heads", "--", &remote.0]).line()?;
        let branch = |line: &str| Some(Branch(line.split_once("\trefs/heads/")?.1.to_owned()));
        Ok(listed.lines().filter_map(branch).collect())
    }

    /// Brings its remote-tracking branch up to date, and gives that commit.
    pub fn fetch(&self, from: &RemoteBranch) -> Result<CommitId> {
        let refspec = format!("+{}:{}", from.branch.reference(), from.reference());
        let options = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
        self.git("fetch").args(options).args(["--", &from.remote.0, &refspec]).run()?;
        self.git("rev-parse").args([from.reference()]).line().map(CommitId)
    }

    /// Where it was at the last fetch or push.
    pub fn last_known(&self, branch: &RemoteBranch) -> Result<Option<CommitId>> {
        let git = self.git("rev-parse").args(["--verify", "--quiet", &branch.reference()]);
        Ok(git.ask_line()?.map(CommitId))
    }

    /// Whether any remote is known to have a branch of this name.
    pub fn is_published(&self, branch: &Branch) -> Result<bool> {
        let pattern = format!("refs/remotes/*/{}", branch.0);
        Ok(!self.git("for-each-ref").args(["--count=1", &pattern]).run()?.is_empty())
    }

    /// It drops no commit from the remote's branch, unless that is still at `replaces`.
    pub fn push(
        &self,
        commit: &CommitId,
        to: &RemoteBranch,
        replaces: Option<&CommitId>,
    ) -> Result<()> {
        let reference = to.branch.reference();
        let lease = replaces.map(|old| format!("--force-with-lease={reference}:{}", old.0));
        let refspec = format!("{}:{reference}", commit.0);
        let push = self.git("push").args(["--no-follow-tags"]).args(lease);
        push.args(["--", &to.remote.0, &refspec]).run().map(drop)
    }

    pub fn hosted_at(&self, remote: &Remote) -> Result<Option<HostedRepository>> {
        let url = self.setting(&format!("remote.{}.url", remote.0))?;
        Ok(url.as_deref().and_then(HostedRepository::at))
    }

    /// The first of `names` that is a remote, or else `origin`, or else the only one.
    fn first_remote(&self, names: &[Option<&str>]) -> Result<Option<Remote>> {
        let mut remotes = self.remotes()?;
        let mut names = names.iter().flatten().chain(&["origin"]);
        let first = names.find_map(|name| remotes.iter().find(|it| it.0 == *name)).cloned();
        Ok(first.or_else(|| remotes.pop().filter(|_| remotes.is_empty())))
    }

    pub(super) fn remotes(&self) -> Result<Vec<Remote>> {
        Ok(self.git("remote").line()?.lines().map(|name| Remote(name.to_owned())).collect())
    }

    fn setting(&self, key: &str) -> Result<Option<String>> {
        self.git("config").args([key]).ask_line()
    }
}

impl RemoteBranch {
    pub(super) fn reference(&self) -> String {
        format!("refs/remotes/{}/{}", self.remote.0, self.branch.0)
    }
}

impl HostedRepository {
    /// `None` for a path.
    fn at(url: &str) -> Option<Self> {
        let (host, path) = match url.split_once("://") {
            Some((_, rest)) => rest.split_once('/')?,
            None => url.split_once(':').filter(|(host, _)| !host.contains('/'))?,
        };
        let host = host.rsplit('@').next()?.split(':').next().filter(|it| !it.is_empty())?;
        let (owner, name) = path.trim_matches('/').split_once('/')?;
        let name = name.strip_suffix(".git").unwrap_or(name);
        Some(Self { host: host.to_owned(), owner: owner.to_owned(), name: name.to_owned() })
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&text::spelled_out(&self.0))
    }
}

impl fmt::Display for RemoteBranch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.remote, self.branch)
    }
}

#[cfg(test)]
#[test]
fn each_form_of_url_names_the_same_repository() {
    let shop =
        HostedRepository { host: "example.com".into(), owner: "acme".into(), name: "shop".into() };
    for url in [
        "https://example.com/acme/shop",
        "https://me:word@example.com/acme/shop.git/",
        "git@example.com:acme/shop.git",
        "ssh://git@example.com:22/acme/shop.git",
    ] {
        assert_eq!(HostedRepository::at(url).as_ref(), Some(&shop), "{url}");
    }
    for path in ["../acme/shop.git", "file:///acme/shop", "/srv/a:b/shop"] {
        assert_eq!(HostedRepository::at(path), None, "{path}");
    }
}
