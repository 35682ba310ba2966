//! What a session is told of its team.

use crate::git::{Branch, CommitId};
use crate::ids::{MemberName, TaskId, WorktreeName};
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

/// `rewritten` is the branch's own commit, if the host has its work under another.
pub fn landed(
    team: &Team,
    name: &WorktreeName,
    commit: &CommitId,
    rewritten: Option<&CommitId>,
) -> String {
    let next = rewritten.map(|tip| format!("; {}", after_rewrite(&team.local_branch(), tip)));
    format!(
        "{name} has landed on {}'s {} as {}{}.",
        team.host,
        team.branch,
        commit.short(),
        next.unwrap_or_default()
    )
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

pub fn left(host: &MemberName) -> String {
    format!(
        "This clone is no longer in {host}'s team, so that board's tasks are not yours, and `huddle \
         land` sends nothing there. Your files are as they were. Ask the user how to go on."
    )
}

pub fn restored(guest: &MemberName) -> String {
    format!(
        "{guest}'s room or the host's has been put back from a backup, so their link has ended, and \
         what was written since may not have crossed it. A new invite starts it afresh."
    )
}

pub fn still_to_land(task: TaskId) -> String {
    format!(
        "The host has the work of {task} only once it has landed. If it has not, commit it and run `huddle land`."
    )
}

pub fn kept(branch: &Branch, kept: &Branch) -> String {
    format!(
        "{branch} is Huddle's to move, and has moved. The commits that were made on it here are on {kept}."
    )
}

/// For work that the host has under other commits than its own.
pub fn after_rewrite(target: &Branch, tip: &CommitId) -> String {
    format!(
        "it was squashed or rebased there, so go on with `git rebase --onto {target} {}`, and not a merge",
        tip.short()
    )
}
