//! `huddle attach --base` and `--branch`, and a checkout that fails.

use serde_json::json;

use crate::fixture::{Project, assert_mentions};

/// `release` and `feat/theirs` are only on the remote, each a commit ahead of `main`.
fn with_remote() -> Project {
    let project = Project::new();
    project.sh(
        &project.root,
        "git init -q --bare ../origin; git remote add origin ../origin; git push -qu origin main
         for branch in release feat/theirs; do
             git switch -qc $branch; echo $branch > b.rs; git commit -qam $branch
             git push -q origin $branch; git switch -q main; git branch -qD $branch
         done",
    );
    project
}

fn branches(project: &Project) -> String {
    project.git(&["branch", "--format=%(refname:short)"]).replace('\n', " ")
}

#[test]
fn work_starts_from_a_base_that_is_only_on_the_remote_and_lands_there() {
    for base in ["release", "origin/release"] {
        let project = with_remote();
        project.git(&["switch", "--detach"]);
        let worktree = project.attach_with(&["--base", base]);
        assert_eq!(worktree.sh("cat b.rs"), "release\n");
        worktree.commit("a.rs", "two\n").huddle(&["land", "--no-verify"]).ok();
        assert_eq!(project.git(&["show", "release:a.rs", "main:a.rs"]), "two\none\n");
        assert_eq!(project.tip("release@{upstream}"), project.tip("origin/release"));
    }
}

#[test]
fn reopening_with_a_base_changes_the_target_and_says_what_would_come_along() {
    let project = with_remote();
    project.attach_with(&["--name", "api", "--base", "release"]);
    let reopen = ["attach", "codex", "--no-launch", "--name", "api"];
    assert_eq!(project.json(&reopen)["target"], "release");
    let changed = project.huddle(&[&reopen[..], &["--base", "main"]].concat());
    assert_mentions(&changed.stderr, &["would also bring 1 commit of release onto main"]);
    assert_eq!(project.json(&reopen)["target"], "main");
}

#[test]
fn a_base_that_is_behind_its_remote_gets_a_warning() {
    let project = with_remote();
    let attach = || project.huddle(&["attach", "codex", "--no-launch"]).stderr;
    assert!(!attach().contains("behind"));
    project.git(&["push", "origin", "origin/release:main"]);
    assert_mentions(&attach(), &["main is 1 commit behind origin/main"]);
}

#[test]
fn a_branch_names_its_worktree_and_is_deleted_only_if_huddle_made_it() {
    let project = with_remote();
    project.git(&["branch", "feat-jira-12"]);
    let attach = |branch| project.json(&["attach", "codex", "--no-launch", "--branch", branch]);
    let new = attach("feat/JIRA-12");
    assert_eq!((&new["name"], &new["branch"]), (&json!("feat-jira-12"), &json!("feat/JIRA-12")));
    assert_eq!(attach("feat/JIRA-12"), new, "it is reopened");
    assert_eq!(attach("feat-jira-12")["name"], "feat-jira-12-2");
    let theirs = project.attach_with(&["--branch", "feat/theirs"]);
    assert_eq!(theirs.sh("cat b.rs"), "feat/theirs\n");
    theirs.huddle(&["land", "--no-verify"]).ok();

    for name in ["feat-jira-12", "feat-jira-12-2", "feat-theirs"] {
        project.huddle(&["detach", name]).ok();
    }
    assert_eq!(branches(&project), "feat-jira-12 main ");
    assert!(!project.read(".git/config").contains("feat/theirs"));
}

#[test]
fn a_bad_branch_or_base_is_refused_and_nothing_is_made() {
    let project = with_remote();
    project.attach_with(&["--name", "api", "--branch", "feat/api"]);
    let before = branches(&project);
    for (flags, cause) in [
        (&["--branch", "a..b"][..], "cannot be a branch's name"),
        (&["--branch=-x"], "cannot be a branch's name"),
        (&["--branch", "@{-1}"], "cannot be a branch's name"),
        (&["--branch", "HEAD"], "cannot be a branch's name"),
        (&["--base", ""], "cannot be a branch's name"),
        (&["--base", "nope"], "no branch `nope`"),
        (&["--branch", "main"], "cannot land on itself"),
        (&["--branch", "main", "--base", "release"], "main is checked out in"),
        (&["--branch", "feat/api/v2", "--base", "release"], "'refs/heads/feat/api' exists"),
        (&["--branch", "other", "--name", "api"], "is on feat/api already"),
        (&["--branch", "feat/api", "--name", "other"], "belongs to `api`"),
    ] {
        let refused = project.huddle(&[&["attach", "codex", "--no-launch"], flags].concat());
        assert_ne!(refused.code, 0);
        assert_mentions(&refused.stderr, &[cause]);
        assert_eq!(branches(&project), before);
    }
}

/// A filter that keeps its key where git-crypt does, and looks for it as git-crypt does.
#[test]
fn an_encrypted_checkout_works_with_the_key_and_leaves_nothing_without() {
    let project = Project::new();
    let filter = r#"cat "$(git rev-parse --git-dir)/git-crypt/key" >&2 && tr a-z n-za-m"#;
    project.write(".git/git-crypt/key", "");
    for (key, value) in [("smudge", filter), ("clean", "tr a-z n-za-m"), ("required", "true")] {
        project.git(&["config", &format!("filter.crypt.{key}"), value]);
    }
    project.commit_files(&[(".gitattributes", "secret filter=crypt\n"), ("secret", "plain\n")]);
    project.attach("api").commit("a.rs", "two\n");
    project.huddle(&["land", "--verify", "grep plain secret"]).ok();
    project.huddle(&["detach", "api"]).ok();

    std::fs::remove_file(project.path(".git/git-crypt/key")).unwrap();
    let failed = project.huddle(&["attach", "codex", "--no-launch"]).refused();
    assert_mentions(&failed, &["git-crypt/key", "smudge filter crypt failed"]);
    assert_eq!(branches(&project), "main ");
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
}
