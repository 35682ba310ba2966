//! Finds the branch that a person has named, here or on a remote, as of the last fetch.

use super::{Branch, CommitId, History, RemoteBranch, Repo};
use crate::error::{Error, Result};
use crate::text;

/// A local branch, which may have yet to be made.
pub struct NamedBranch {
    pub branch: Branch,
    pub home: BranchHome,
}

pub enum BranchHome {
    Local,
    OnlyOn(RemoteBranch),
    Nowhere,
}

impl Repo {
    /// For one who looks often: it runs git only where the refs are not in plain files.
    pub fn tip_of(&self, branch: &Branch) -> Option<CommitId> {
        if self.common_dir().join("reftable").exists() {
            return self.here().history().tip(branch).ok()?;
        }
        self.read_ref(&branch.reference()).filter(CommitId::is_well_formed)
    }
}

impl History {
    /// Refuses a name that `git branch` would. `origin/fix` stands for `fix` on that remote.
    pub fn find_branch(&self, named: &Branch) -> Result<NamedBranch> {
        let is_reserved = named.0.starts_with('-') || matches!(&*named.0, "HEAD" | "@");
        if is_reserved || self.git("check-ref-format").args([named.reference()]).ask()?.is_none() {
            return Err(Error::misuse(format!("`{named}` cannot be a branch's name"))
                .hint("use one such as `feat/login`; `git help check-ref-format` has the rules"));
        }
        if self.tip(named)?.is_some() {
            return Ok(NamedBranch { branch: named.clone(), home: BranchHome::Local });
        }
        let mut found = Vec::new();
        for remote in self.remotes()? {
            let short = named.0.strip_prefix(&format!("{}/", remote.0)).unwrap_or(&named.0);
            let tracking = RemoteBranch { remote, branch: Branch(short.to_owned()) };
            if self.last_known(&tracking)?.is_some() {
                found.push((tracking.branch.clone(), tracking));
            }
        }
        if let [(_, one), _, ..] = &found[..] {
            let all = text::list(found.iter().map(|(_, tracking)| tracking), usize::MAX);
            return Err(Error::new(format!("several remotes have `{named}`: {all}"))
                .hint(format!("name one, as in `{one}`")));
        }
        Ok(match found.pop() {
            Some((branch, _)) if self.tip(&branch)?.is_some() => {
                NamedBranch { branch, home: BranchHome::Local }
            }
            Some((branch, tracking)) => NamedBranch { branch, home: BranchHome::OnlyOn(tracking) },
            None => NamedBranch { branch: named.clone(), home: BranchHome::Nowhere },
        })
    }

    pub fn start_branch(&self, branch: &Branch, at: &CommitId) -> Result<()> {
        self.git("branch").args(["--no-track", &branch.0, &at.0]).run().map(drop)
    }

    /// As [`Self::start_branch`], in place of any of that name.
    pub fn restart_branch(&self, branch: &Branch, at: &CommitId) -> Result<()> {
        self.git("branch").args(["--force", "--no-track", &branch.0, &at.0]).run().map(drop)
    }

    pub fn track(&self, branch: &Branch, remote: &RemoteBranch) -> Result<()> {
        self.git("branch").args(["--track", &branch.0, &remote.reference()]).run().map(drop)
    }

    /// Deletes a branch, unless it has moved from `tip`, and then its settings.
    pub fn delete_with_settings(&self, branch: &Branch, tip: &CommitId) -> Result<()> {
        self.delete(branch, tip)?;
        let section = format!("branch.{}", branch.0);
        self.git("config").args(["--remove-section", &section]).ask().map(drop)
    }

    /// The remote-tracking branch that has commits which a branch lacks, and how many.
    pub fn lag(&self, branch: &Branch) -> Result<Option<(RemoteBranch, usize)>> {
        let Some(tracking) = self.upstream_of(branch)? else { return Ok(None) };
        let range = format!("{}..{}", branch.reference(), tracking.reference());
        let count = self.git("rev-list").args(["--count", &range, "--"]).ask_line()?;
        let count = count.and_then(|count| count.parse().ok()).filter(|count| *count > 0);
        Ok(count.map(|count| (tracking, count)))
    }

    /// The commit that a revision names, if this repository has it.
    pub(super) fn resolve(&self, revision: &str) -> Result<Option<CommitId>> {
        let commit = format!("{revision}^{{commit}}");
        Ok(self.git("rev-parse").args(["--verify", "--quiet", &commit]).ask_line()?.map(CommitId))
    }
}
