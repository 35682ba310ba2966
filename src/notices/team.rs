//! What a session is told of its team.

use crate::git::{Branch, CommitId};
use crate::ids::{MemberName, WorktreeName};
use crate::team::Team;
use crate::text;

pub fn branch_moved(team: &Team, subjects: &[String]) -> String {
    let subjects = subjects.iter().filter_map(|subject| text::headline(subject, 100));
    let subjects = text::list(subjects.map(|subject| text::in_quotes(&subject)), 3);
    format!(
        "{}'s {} has new commits: {subjects}. No file here has changed; `git merge {}` brings them in.",
        team.host,
        team.branch,
        team.local_branch()
    )
}

pub fn landed(team: &Team, name: &WorktreeName, commit: &CommitId) -> String {
    format!("{name} has landed on {}'s {} as {}.", team.host, team.branch, commit.short())
}

pub fn not_landed(name: &WorktreeName, problem: &str, target: &Branch) -> String {
    format!(
        "{name} did not land: {problem}. Run `git merge {target}` to get the same result, fix it, \
         commit, and run `huddle land` again."
    )
}

pub fn waits_for_a_yes(name: &WorktreeName, branch: &Branch, target: &Branch) -> String {
    format!(
        "{name} is ready. Read it with `git diff {target}...{branch}`. `huddle land {name}` runs its \
         tests on your machine, and lands it."
    )
}

pub fn cut_off(host: &MemberName) -> String {
    format!("This clone is no longer in {host}'s team. It works alone now, and keeps what it has.")
}
