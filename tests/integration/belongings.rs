//! The guard on what is a peer's other than its files. No command here that ends a process is run.

use crate::fixture::{Project, assert_mentions};

#[test]
fn a_peers_commit_is_not_amended_or_reset_away_and_ones_own_is() {
    let project = Project::new();
    let (a, b) = (project.claude(), project.codex());
    b.shell("echo two > b.rs && git commit -qam B").passed();
    a.shell("echo two > a.rs && git commit -qam A").passed();
    let commit = project.git(&["rev-parse", "--short=7", "HEAD"]);
    for command in [
        "git commit --amend -m x",
        "git reset HEAD~1",
        "git reset --soft HEAD~2",
        "git reset --hard HEAD^",
    ] {
        b.try_shell(command)
            .stopped(&[&format!("claude-1's commit {}", commit.trim()), "git revert"]);
    }
    b.try_shell("git reset HEAD~1 -- b.rs").passed();
    b.shell("git commit --allow-empty -m Next && git commit --allow-empty --amend -m Better")
        .passed();
    b.shell("git reset HEAD~1").passed();

    b.edit("b.rs", "three\n").passed();
    project.huddle(&["commit", "codex-1", "-m", "For B"]).ok();
    a.try_shell("git commit --amend -m x").stopped(&["codex-1's commit"]);
}

#[test]
fn a_session_hears_of_a_new_branch_before_it_commits_there() {
    let project = Project::new();
    let (a, b) = (project.codex(), project.claude());
    a.edit("a.rs", "two\n").silent();
    b.shell("git checkout -b other").passed();
    a.shell("git commit -m Work a.rs").stopped(&["The branch changed", "to other", "repeat"]);
    a.shell("git commit -m Work a.rs").silent();
    a.shell("git switch -c mine && git commit --allow-empty -m More").silent();
}

#[test]
fn only_the_session_that_began_a_merge_gives_it_up() {
    let project = Project::new();
    project.git(&["switch", "-qc", "other"]);
    project.commit_files(&[("a.rs", "theirs\n")]);
    project.git(&["switch", "-q", "main"]);
    project.commit_files(&[("a.rs", "ours\n")]);
    let (a, b) = (project.claude(), project.codex());
    a.shell("git merge other").passed();
    b.shell("git merge --abort").stopped(&["claude-1's unfinished merge"]);
    a.shell("git merge --abort").passed();
    assert_eq!(project.status(), "");
}

#[test]
fn a_peers_worktree_and_branch_stay_while_it_is_live() {
    let project = Project::new();
    let worktree = project.worktree("trees/feature");
    let (a, b) = (project.unstarted("claude", &worktree).started(), project.codex());
    let commands = [
        "rm -rf trees",
        "git clean -ffd",
        "git worktree remove --force feature",
        "git worktree remove trees/feature",
    ];
    for command in commands {
        b.try_shell(command).stopped(&["claude-1's worktree"]);
    }
    for command in ["git branch -D feature", "git update-ref -d refs/heads/feature"] {
        b.try_shell(command).stopped(&["claude-1's branch feature"]);
    }
    b.shell("git clean -fd").passed();
    a.exit();
    b.shell("rm -rf trees").passed();
}

#[test]
fn the_journal_is_not_removed_even_by_a_lone_session() {
    let project = Project::new();
    let a = project.codex();
    for command in [
        "rm -rf .*",
        "rm -rf .git",
        "rm -rf .git",
        "mv .git ../old",
        "rm .git/huddle/room.db*",
        "rm -r ../repo",
    ] {
        a.try_shell(command).stopped(&["journal", "ask the user"]);
    }
    a.try_shell("rm -f .git/index.lock").silent();
}

#[test]
fn a_peers_port_is_not_killed_and_a_kill_by_name_is_stopped_once() {
    let project = Project::new();
    let (mut a, b) = (project.claude(), project.codex());
    b.try_shell("pkill -f vite").silent();
    a.call("huddle_claim", serde_json::json!({"resources": ["port:4310"]})).passed();
    for command in ["fuser -k 4310/tcp", "fuser -k 4310/tcp", "lsof -ti:4310 | xargs kill -9"] {
        b.try_shell(command).stopped(&["claude-1's server on port 4310"]);
    }
    b.try_shell("fuser -k 4311/tcp; lsof -i :4310").silent();
    b.try_shell("pkill -f vite").stopped(&["by name", "by their id"]);
    b.try_shell("pkill -f vite").passed();
    assert_mentions(&a.news(), &["codex-1 ran a command to end programs by name"]);
}

#[test]
fn a_peers_untracked_file_is_not_written_over_from_another_commit() {
    let project = Project::new();
    project.git(&["switch", "-qc", "other"]);
    project.commit_files(&[("new.py", "theirs\n")]);
    project.git(&["switch", "-q", "main"]);
    let (a, b) = (project.claude(), project.codex());
    a.edit("new.py", "by a\n").silent();
    for command in
        ["git reset --hard other", "git checkout other -- new.py", "git restore -s other ."]
    {
        b.try_shell(command).stopped(&["claude-1's uncommitted work in new.py"]);
    }
    b.try_shell("git reset --hard").passed();
}

#[test]
fn length_hides_nothing() {
    let project = Project::new();
    (0..1_500).for_each(|n| project.write(format!("lib/{n}.txt"), "new\n"));
    let (a, b) = (project.claude(), project.codex());
    a.edit("lib/999.txt", "by a\n").silent();
    a.edit("a.rs", "two\n").silent();
    b.try_shell(&format!("git reset --hard{}", " && true".repeat(2_000))).stopped(&["claude-1"]);
    b.try_shell("for f in lib/*; do git add $f; done").stopped(&["claude-1", "lib/999.txt"]);
}

#[test]
fn writing_over_a_file_that_is_too_large_to_save_is_stopped_once() {
    let project = Project::new();
    project.write("big.bin", vec![7; 6 << 20]);
    let a = project.codex();
    a.try_shell("echo x >> big.bin").passed();
    for command in ["cp a.rs big.bin", "echo x > big.bin"] {
        a.try_shell(command).stopped(&["big.bin is too large to journal"]);
        a.try_shell(command).passed();
    }
}
