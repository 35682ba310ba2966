//! Opens a pull request for a pushed branch, with GitHub's `gh`.

use std::process::{Command, Stdio};

use super::Worktrees;
use crate::error::{Error, Result};
use crate::text;
use crate::worktree::Worktree;

pub enum PullRequest {
    Open {
        url: String,
    },
    /// `gh` is not installed, so the person has to run this.
    ToOpen {
        command: String,
    },
}

impl<S> Worktrees<'_, S> {
    /// Opens a pull request from the worktree's branch to its target, or finds the one that is open.
    pub fn open_pull_request(&self, worktree: &Worktree) -> Result<PullRequest> {
        let branch = worktree.branch.clone();
        let arguments =
            ["pr", "create", "--base", &worktree.target.0, "--head", &branch.0, "--fill"];
        let command = shlex::try_join(["gh"].into_iter().chain(arguments)).unwrap_or_default();
        let Some(gh) = self.room.environment.find_program("gh") else {
            return Ok(PullRequest::ToOpen { command });
        };
        let folder = &self.room.repo.here().root;
        let output =
            Command::new(gh).args(arguments).current_dir(folder).stdin(Stdio::null()).output()?;
        let printed = text::plain(&text::decode(&[output.stderr, output.stdout].concat()));
        let url = printed.split_whitespace().rfind(|word| word.contains("/pull/"));
        // `gh` fails if one is open already, but prints its URL. The push has updated that one.
        if output.status.success() || url.is_some() {
            return Ok(PullRequest::Open { url: url.unwrap_or(printed.trim()).to_owned() });
        }
        Err(Error::new(format!("{branch} was tested and pushed, but `gh` opened no pull request"))
            .detail(printed.trim())
            .hint(format!("fix that, and run `{command}`")))
    }
}
