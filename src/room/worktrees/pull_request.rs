//! Pushes a tested branch, and opens or updates its pull request with GitHub's `gh`.

use std::path::Path;
use std::process::{Command, Stdio};

use super::Worktrees;
use super::land_merge::Candidate;
use super::land_request::{LandProgress, LandRequest, Landed, PullRequestRoute};
use crate::error::{Error, Result};
use crate::findings::Finding;
use crate::git::{HostedRepository, RemoteBranch};
use crate::landing::PullRequestText;
use crate::text;
use crate::worktree::Worktree;

pub enum PullRequest {
    Opened {
        url: String,
    },
    /// One was open already.
    Updated {
        url: String,
    },
    /// `gh` is not installed, so the person has to run this.
    ToOpen {
        command: String,
    },
}

impl<S> Worktrees<'_, S> {
    /// Finds the remotes for a worktree's pull request, and fetches its target.
    pub fn fetch_route(&self, worktree: &Worktree) -> Result<PullRequestRoute> {
        let (history, target) = (self.room.repo.leading_checkout().history(), &worktree.target);
        let base = history.upstream_of(target)?.ok_or_else(|| {
            Error::new("there is no remote to push to")
                .hint("add one with `git remote add origin URL`, or land without `--pr`")
        })?;
        let remote =
            history.push_remote_of(&worktree.branch, target)?.unwrap_or(base.remote.clone());
        let unreachable = |error: Error| {
            error
                .detail("nothing was changed")
                .hint(format!("check that `git fetch {}` works", base.remote))
        };
        let mut branches = history.branches_on(&base.remote).map_err(unreachable)?;
        branches.retain(|branch| *branch != worktree.branch);
        if !branches.is_empty() && !branches.contains(&base.branch) {
            return Err(Error::new(format!("{} has no branch {}", base.remote, base.branch))
                .detail("a pull request needs one to be merged into; nothing was changed")
                .hint(format!("push it with `git push {} {target}`", base.remote)));
        }
        let base_tip = (!branches.is_empty())
            .then(|| history.fetch(&base))
            .transpose()
            .map_err(unreachable)?;
        Ok(PullRequestRoute {
            head: RemoteBranch { remote, branch: worktree.branch.clone() },
            base,
            base_tip,
        })
    }

    pub(super) fn push(
        &self,
        Candidate { tip, commits, .. }: &Candidate,
        request: &LandRequest<'_>,
        route @ PullRequestRoute { head, .. }: &PullRequestRoute,
    ) -> Result<()> {
        let repo = &self.room.repo;
        let checkout = self.place_for_hooks(request.worktree)?;
        let (history, replaced) =
            (checkout.history(), self.replaced_by(tip, request.worktree, route)?);
        (request.on_progress)(LandProgress::Pushing {
            to: head,
            commits,
            rewrites: replaced.is_some(),
        });
        // From the worktree if it can be, so that a `pre-push` hook sees the branch's files.
        let from = if history.has_relative_address(&head.remote)? {
            repo.leading_checkout()
        } else {
            checkout.clone()
        };
        from.history().with_variables(&self.activation(&from)).push(tip, head, replaced.as_ref()).map_err(|error| {
            error.detail("nothing was pushed").hint(format!(
                "fix what git reports; if {head} has commits that the branch lacks, run `git pull {} {}` in `{}`",
                head.remote,
                head.branch,
                checkout.root.display()
            ))
        })
    }

    /// Opens a pull request for a branch that has just been pushed, or updates the one that is open.
    pub fn open_pull_request(
        &self,
        request: &LandRequest<'_>,
        (route, pushed): (&PullRequestRoute, &Landed),
        findings: &[Finding],
        is_draft: bool,
    ) -> Result<PullRequest> {
        let summary = self.summary_of(request.worktree)?;
        let own = self.branch_state(request.worktree.clone())?.ahead;
        let findings: Vec<_> = findings.iter().map(|it| it.detail.as_str()).collect();
        let words = PullRequestText {
            summary: request.message.or(summary.as_deref()),
            commits: &pushed.commits,
            first_own: own.last().map(String::as_str),
            tests: pushed.tested.as_ref().map(|(tests, _)| tests.command.as_str()),
            base: &route.base.branch,
            base_tip: route.base_tip.as_ref(),
            findings: &findings,
        };
        let mut create = self.place_arguments(route)?;
        create.extend(["--title".into(), words.title(), "--body".into(), words.body()]);
        create.extend(is_draft.then(|| "--draft".into()));
        let create: Vec<&str> =
            ["pr", "create"].into_iter().chain(create.iter().map(String::as_str)).collect();
        let Some(gh) = self.room.environment.find_program("gh") else {
            let command = shlex::try_join(["gh"].into_iter().chain(create)).unwrap_or_default();
            return Ok(PullRequest::ToOpen { command });
        };
        let gh = |arguments: &[&str]| run(&gh, &self.room.repo.here().root, arguments);
        let failed = |what: &str, printed: String| {
            Error::new(format!("{} was tested and pushed, but `gh` {what}", route.head.branch))
                .detail(printed.trim())
                .hint("fix that, and land with `--pr` again")
        };
        match gh(&create)? {
            Ok(printed) => Ok(PullRequest::Opened {
                url: url_in(&printed).unwrap_or(printed.trim()).to_owned(),
            }),
            // `gh` fails if one is open already, and prints its URL.
            Err(printed) => {
                let url = url_in(&printed)
                    .ok_or_else(|| failed("opened no pull request", printed.clone()))?;
                let not_updated = |printed| failed(&format!("could not update {url}"), printed);
                let old = gh(&["pr", "view", url, "--json", "body", "--jq", ".body"])?
                    .map_err(not_updated)?;
                gh(&["pr", "edit", url, "--body", &words.within(&old)])?.map_err(not_updated)?;
                Ok(PullRequest::Updated { url: url.to_owned() })
            }
        }
    }

    /// From a fork, `gh` has to be told both repositories.
    fn place_arguments(
        &self,
        PullRequestRoute { head, base, .. }: &PullRequestRoute,
    ) -> Result<Vec<String>> {
        let history = self.room.repo.here().history();
        let hosted = history.hosted_at(&head.remote)?.zip(history.hosted_at(&base.remote)?);
        let mut arguments = vec!["--base".into(), base.branch.0.clone(), "--head".into()];
        match hosted.filter(|(fork, project)| fork.owner != project.owner) {
            Some((fork, HostedRepository { host, owner, name })) => {
                // A host with no dot is an alias in the person's SSH config, which `gh` does not read here.
                let host = if host.contains('.') { format!("{host}/") } else { String::new() };
                let head = format!("{}:{}", fork.owner, head.branch.0);
                arguments.extend([head, "--repo".into(), format!("{host}{owner}/{name}")]);
            }
            None => arguments.push(head.branch.0.clone()),
        }
        Ok(arguments)
    }
}

/// Its answer, or else its complaint.
fn run(gh: &Path, folder: &Path, arguments: &[&str]) -> Result<Result<String, String>> {
    let output =
        Command::new(gh).args(arguments).current_dir(folder).stdin(Stdio::null()).output()?;
    Ok(if output.status.success() {
        Ok(text::decode(&output.stdout))
    } else {
        Err(text::plain(&text::decode(&[output.stderr, output.stdout].concat())))
    })
}

fn url_in(printed: &str) -> Option<&str> {
    printed.split_whitespace().rfind(|word| word.starts_with("http") && word.contains("/pull/"))
}
