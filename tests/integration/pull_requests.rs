//! `huddle land --pr`, with bare repositories as remotes. The real `gh` is in `real_agents`.

use crate::fixture::{HUDDLE, Project, Run, assert_mentions, run};

/// Runs `land --pr` with no `gh` on PATH.
fn push(project: &Project, arguments: &[&str]) -> Run {
    let tools = project.outside.join("tools");
    if std::fs::create_dir(&tools).is_ok() {
        for tool in ["git", "sh"] {
            std::os::unix::fs::symlink(which::which(tool).unwrap(), tools.join(tool)).unwrap();
        }
    }
    run(
        project.command(HUDDLE).env("PATH", tools).args(["land", "--pr", "--yes"]).args(arguments),
        b"",
    )
}

fn pushed(project: &Project, remote: &str) -> Option<String> {
    let listed = project.git(&["ls-remote", remote, "huddle/api"]);
    listed.split_whitespace().next().map(str::to_owned)
}

#[test]
fn it_pushes_only_what_has_passed_says_what_that_is_and_moves_nothing() {
    let project = Project::new();
    project.attach("api").commit("a.rs", "two\n");
    assert_mentions(&push(&project, &["--no-verify"]).refused(), &["no remote"]);
    project.add_remote("origin");
    assert_mentions(&push(&project, &["--verify", "false"]).refused(), &["merge with origin/main"]);
    assert_eq!(pushed(&project, "origin"), None);

    let (tip, run) = (project.tip("huddle/api"), push(&project, &["--verify", "true", "--draft"]));
    assert_mentions(
        &run.stderr,
        &[&format!("Pushing 1 commit to origin/huddle/api:\n  {} Change a.rs", &tip[..7])],
    );
    let command = "gh pr create --base main --head huddle/api --title 'Change a.rs' --body";
    assert_mentions(&run.ok(), &[command, "--draft"]);
    assert_eq!((pushed(&project, "origin"), project.read("a.rs")), (Some(tip), "one\n".into()));
    assert_mentions(&project.huddle(&["detach", "api"]).ok(), &["kept its branch"]);
}

#[test]
fn it_is_tested_against_the_remotes_branch_when_the_local_one_is_behind() {
    let project = Project::new();
    project.commit_files(&[("theirs.rs", "new\n")]);
    project.add_remote("origin");
    project.git(&["reset", "--hard", "HEAD~"]);
    project.attach("api").commit("a.rs", "two\n");
    project.commit_files(&[("unpushed.rs", "mine\n")]);

    push(&project, &["--verify", "test -f theirs.rs && test ! -f unpushed.rs"]).ok();
    assert_eq!(pushed(&project, "origin"), Some(project.tip("huddle/api")));
    assert!(!project.path("theirs.rs").exists());
}

#[test]
fn the_persons_unpushed_commit_is_named_and_goes_only_on_a_yes_of_its_own() {
    let project = Project::new();
    project.add_remote("origin");
    project.git(&["commit", "--allow-empty", "-m", "Private draft"]);
    project.attach("api").commit("a.rs", "two\n");

    assert_mentions(
        &push(&project, &["--verify", "true"]).refused(),
        &["Private draft", "--anyway"],
    );
    assert_eq!(pushed(&project, "origin"), None);
    assert_mentions(
        &push(&project, &["--verify", "true", "--anyway"]).ok(),
        &["2 commits", "--title 'Change a.rs'"],
    );
}

#[test]
fn an_unpushed_commit_is_named_after_either_side_is_rebased_and_from_any_branch() {
    let cases = [
        ("git commit -q --amend -m Reworded", "true"),
        ("git reset -q --hard HEAD~", "true"),
        ("true", "git rebase -q --force-rebase --ignore-date --signoff HEAD~2"),
    ];
    for (in_main, in_worktree) in cases {
        let project = Project::new();
        project.add_remote("origin");
        project.sh(&project.root, "echo mine > b.rs; git commit -qam 'Private draft'");
        project.attach("api").commit("a.rs", "two\n").sh(in_worktree);
        project.sh(&project.root, in_main);
        assert_mentions(
            &push(&project, &["--no-verify"]).refused(),
            &["1 commit", "Private draft"],
        );
    }
}

#[test]
fn a_reviewers_commit_that_was_pulled_is_replaced_only_by_its_copy_or_on_a_yes() {
    let project = Project::new();
    project.add_remote("origin");
    let worktree = project.attach("api");
    worktree.commit("a.rs", "two\n");
    push(&project, &["--no-verify"]).ok();
    let review = |text: &str| {
        let script = format!(
            "rm -rf other; git clone -q -b huddle/api origin.git other; cd other
             echo {text} > b.rs; git -c user.name=R -c user.email=r@example.com commit -qam {text}; git push -q"
        );
        project.sh(&project.outside, &script);
        worktree.git(&["pull", "origin", "huddle/api"]);
    };
    review("Kept");
    worktree.git(&["rebase", "--force-rebase", "--signoff", "main"]);
    push(&project, &["--no-verify"]).ok();

    review("Dropped");
    worktree.git(&["reset", "--hard", "HEAD~"]);
    worktree.commit("a.rs", "three\n");
    assert_mentions(&push(&project, &["--no-verify"]).refused(), &["would remove 1", "Dropped"]);
    push(&project, &["--no-verify", "--anyway"]).ok();
    assert_eq!(pushed(&project, "origin"), Some(project.tip("huddle/api")));
}

#[test]
fn an_amended_branch_replaces_its_own_commits_and_never_a_reviewers() {
    let project = Project::new();
    project.add_remote("origin");
    let worktree = project.attach("api");
    worktree.commit("a.rs", "two\n");
    push(&project, &["--no-verify"]).ok();
    worktree.git(&["commit", "--amend", "-m", "Better"]);
    assert_mentions(&push(&project, &["--no-verify"]).stderr, &["in place of those that it had"]);
    assert_eq!(pushed(&project, "origin"), Some(project.tip("huddle/api")));

    let review = project.git(&["commit-tree", "-p", "huddle/api", "-m", "Review", "main^{tree}"]);
    project.git(&["push", "origin", &format!("{}:refs/heads/huddle/api", review.trim())]);
    worktree.git(&["commit", "--amend", "-m", "Best"]);
    assert_mentions(&push(&project, &["--no-verify"]).refused(), &["git pull origin huddle/api"]);
    assert_eq!(pushed(&project, "origin").unwrap(), review.trim());
}

#[test]
fn a_fork_gets_the_branch_and_the_project_is_the_base() {
    for (fork, upstream) in [("origin", "upstream"), ("mine", "origin")] {
        let project = Project::new();
        project.add_remote(fork);
        project.commit_files(&[("theirs.rs", "new\n")]);
        project.add_remote(upstream);
        project.git(&["reset", "--hard", "HEAD~"]);
        if fork == "mine" {
            project.git(&["config", "remote.pushDefault", fork]);
        }
        project.attach("api").commit("a.rs", "two\n");

        push(&project, &["--verify", "test -f theirs.rs"]).ok();
        assert!(pushed(&project, fork).is_some() && pushed(&project, upstream).is_none());
    }
}

#[test]
fn a_remote_that_is_empty_unreachable_or_without_the_target_is_told_apart() {
    let project = Project::new();
    project.attach("api").commit("a.rs", "two\n");
    project.git(&["remote", "add", "origin", project.outside.join("origin.git").to_str().unwrap()]);
    assert_mentions(&push(&project, &["--no-verify"]).refused(), &["git fetch origin"]);
    project.git(&["init", "--bare", "../origin.git"]);
    assert_mentions(&push(&project, &["--no-verify"]).stderr, &["origin is empty", "Pushing"]);
    project.git(&["push", "origin", "main:trunk"]);
    assert_mentions(&push(&project, &["--no-verify"]).refused(), &["git push origin main"]);
}
