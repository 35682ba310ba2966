//! Worktrees that the person or another tool has made.

use serde_json::json;

use crate::fixture::{Project, assert_mentions};

#[test]
fn one_inside_the_checkout_is_listed_is_no_new_file_and_lands_by_name_branch_or_session() {
    let project = Project::new();
    let worktree = project.add_worktree(&[".claude/worktrees/Fix.Login", "-b", "feat/JIRA-12"]);
    worktree.commit("a.rs", "two\n");
    assert_mentions(
        &project.huddle(&["peers"]).ok(),
        &["fix-login  1 commit ahead of main  (on feat/JIRA-12; "],
    );
    assert_eq!(project.json(&["changes"])["sessions"], json!([]));
    assert_mentions(
        &project.huddle(&["land", "--no-verify"]).refused(),
        &["huddle land fix-login"],
    );

    let _session = worktree.open("claude");
    for word in ["fix-login", "feat/JIRA-12", "claude-1", ".claude/worktrees/Fix.Login"] {
        worktree.commit("a.rs", word);
        let own_tip = project.tip("feat/JIRA-12");
        project.huddle(&["land", word, "--squash", "--verify", "true"]).ok();
        assert_eq!((project.read("a.rs"), project.tip("feat/JIRA-12")), (word.to_owned(), own_tip));
    }
}

#[test]
fn one_on_no_branch_lands_and_is_followed_when_it_gets_one_moves_or_goes() {
    let project = Project::new();
    let worktree = project.add_worktree(&["../task", "--detach"]);
    worktree.commit("a.rs", "two\n").write("b.rs", "two\n");
    assert_eq!(project.branch("task")["branch"], json!(null));
    project.huddle(&["land", "task", "--yes", "--verify", "true"]).ok();
    assert_eq!([project.read("a.rs"), project.read("b.rs")], ["two\n"; 2]);

    worktree.git(&["switch", "-c", "next"]);
    project.git(&["worktree", "move", "../task", "../moved"]);
    let facts = project.branch("task");
    assert_eq!(
        (&facts["branch"], &facts["path"]),
        (&json!("next"), &json!(project.outside.join("moved")))
    );
    project.git(&["worktree", "remove", "../moved"]);
    assert_eq!(project.json(&["peers"])["branches"], json!([]));
}

#[test]
fn its_target_is_the_branch_that_it_came_from_and_the_default_branch_lands_nowhere() {
    let project = Project::new();
    project.git(&["switch", "-c", "develop"]);
    project.commit_files(&[("b.rs", "two\n")]);
    project.add_worktree(&["../feature", "-b", "feature", "develop"]);
    project.add_worktree(&["../hotfix", "-b", "hotfix", "main"]);
    project.add_worktree(&["../trunk", "main"]).commit("a.rs", "two\n");

    let targets = ["feature", "hotfix", "trunk"].map(|name| project.branch(name)["target"].clone());
    assert_eq!(targets, ["develop", "main", "main"]);
    assert_mentions(
        &project.huddle(&["land", "trunk", "--no-verify"]).refused(),
        &["where work lands"],
    );
    assert_mentions(&project.huddle(&["land", "--all", "--no-verify"]).ok(), &["Nothing to land"]);
}

#[test]
fn a_finding_stays_open_when_the_session_that_made_the_worktree_has_left() {
    let project = Project::new();
    let (maker, peer) = (project.claude(), project.codex());
    maker
        .shell(
            "git worktree add -q ../own && cd ../own && echo mine > a.rs && git commit -qam Mine",
        )
        .passed();
    peer.edit("a.rs", "theirs\n").passed();
    let findings = || project.huddle(&["radar"]).stdout;
    assert_mentions(&findings(), &["finding-1", "a.rs"]);
    maker.exit();
    assert_mentions(&findings(), &["finding-1", "a.rs"]);
}

#[test]
fn it_is_wired_once_seen_as_the_main_checkout_is_and_unwired_with_the_rest() {
    let project = Project::new();
    project.huddle(&["connect", "claude", "codex", "--yes"]).ok();
    let session = project.codex();
    let worktree = project.add_worktree(&["../hand"]);
    let command = json!({"command": "git worktree add ../hand"});
    session.hook(
        "PostToolUse",
        json!({"tool_name": "Bash", "tool_input": command, "tool_response": ""}),
    );

    for file in [".mcp.json", ".codex/config.toml"] {
        assert_eq!(project.read(worktree.root.join(file)), project.read(file));
    }
    assert_eq!(worktree.git(&["status", "--porcelain"]), "");
    project.huddle(&["disconnect", "--yes"]).ok();
    assert_eq!(worktree.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn a_config_that_it_tracks_is_left_alone_and_status_says_what_is_unguarded() {
    let project = Project::new();
    project.git(&["switch", "-c", "old"]);
    project.commit_files(&[(".codex/config.toml", "model = 'theirs'\n")]);
    project.git(&["switch", "main"]);
    project.huddle(&["connect", "codex", "--yes"]).ok();
    let worktree = project.add_worktree(&["../old", "old"]);

    assert_mentions(&project.huddle(&["status"]).ok(), &["sessions of codex in old are unguarded"]);
    assert_eq!(worktree.git(&["status", "--porcelain"]), "");
}

#[test]
fn one_made_again_under_the_same_name_is_a_new_one() {
    let project = Project::new();
    project.huddle(&["connect", "codex", "--yes"]).ok();
    project.git(&["branch", "develop"]);
    project.add_worktree(&["../task", "-b", "fix", "develop"]);
    assert_eq!(project.branch("task")["target"], "develop");
    project.sh(&project.root, "git worktree remove ../task; git branch -D fix");

    let worktree = project.add_worktree(&["../task", "-b", "fix", "main"]);
    assert_eq!(project.branch("task")["target"], "main");
    assert!(worktree.root.join(".codex/config.toml").exists());
}

#[test]
fn a_session_starts_in_time_and_wired_among_many_new_ones() {
    let project = Project::new();
    project.huddle(&["connect", "claude", "codex", "--yes"]).ok();
    project.sh(&project.root, "for n in $(seq 60); do git worktree add -q ../task$n; done");
    let last = project.add_worktree(&["../zebra"]);
    let _session = last.open("codex");
    assert!(last.root.join(".mcp.json").exists());
}

#[test]
fn a_commit_that_takes_back_a_squash_keeps_a_worktree_on_no_branch() {
    let project = Project::new();
    let worktree = project.add_worktree(&["../task", "--detach"]);
    worktree.commit("new.rs", "new\n");
    project.huddle(&["land", "task", "--squash", "--no-verify"]).ok();
    worktree.sh("git rm -q new.rs; git commit -qm 'Drop it'");
    assert_mentions(&project.huddle(&["detach", "task"]).refused(), &["Drop it"]);
}

#[test]
fn one_that_is_locked_or_has_another_inside_stays_whole_even_by_force() {
    let project = Project::new();
    project.commit_files(&[(".gitignore", "inner/\n")]);
    project.add_worktree(&["../outer"]);
    let inner = project.add_worktree(&["../outer/inner"]);
    inner.write("idea.rs", "precious\n").git(&["worktree", "lock", "."]);

    let detach = |name| project.huddle(&["detach", name, "--force"]).refused();
    assert_mentions(&detach("outer"), &["other worktrees", "outer/inner"]);
    assert_mentions(&detach("inner"), &["git worktree unlock"]);
    assert_eq!(project.git(&["for-each-ref", "refs/huddle"]), "");
    assert_eq!(project.read(inner.root.join("idea.rs")), "precious\n");
}
