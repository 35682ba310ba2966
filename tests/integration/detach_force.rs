//! `huddle detach --force`, and the steps that it prints to bring the work back.

use crate::fixture::{Project, assert_mentions};

/// Everything about a worktree that is somebody's work.
const STATE: &str =
    "git rev-parse HEAD; git branch --show-current; git diff --cached; git status -s
    find . -type f ! -path '*/.git/*' ! -name .git | sort | xargs ls -lL | cut -c1-10
    find . -type f ! -path '*/.git/*' ! -name .git ! -path './.codex/*' | sort | xargs cksum";

/// Runs the steps as a person would who copies them from the terminal.
pub fn follow_steps(project: &Project, printed: &str) {
    let (_, steps) = printed.split_once("run this in the main checkout:\n").unwrap();
    project.sh(&project.root, steps);
}

fn with_secret() -> Project {
    let project = Project::new();
    project.commit_files(&[(".gitignore", ".env\nout/\n")]);
    project.write(".env", "KEY=1\n");
    project
}

#[test]
fn all_kinds_of_work_come_back_and_no_push_takes_a_secret() {
    let project = with_secret();
    let worktree = project.attach("api");
    worktree.commit("a.rs", "committed\n").sh(
        "echo staged > a.rs; git add a.rs; echo unstaged > a.rs; rm b.rs
         echo idea > idea.sh; chmod +x idea.sh; echo KEY=hunter2 > .env; chmod 600 .env
         mkdir out; touch out/empty; echo notes > out/notes
         for own in nested out/clone; do git init -q $own; git -C $own commit -qm Own --allow-empty
             git -C $own pack-refs --all; done",
    );
    let before = worktree.sh(STATE);
    assert_mentions(&project.huddle(&["detach", "api"]).refused(), &["huddle detach api --force"]);
    let detach = project.huddle(&["detach", "api", "--force"]);
    insta::assert_snapshot!(project.transcript(&detach), @"
    exit 0
    Removed api, and its branch huddle/api
    Its work is saved under refs/huddle/discarded/api-1
    Its git-ignored files are in [TMP]/repo/.git/huddle/discarded/api-1
    To bring it back, run this in the main checkout:
      git branch huddle/api refs/huddle/discarded/api-1/branch
      huddle attach codex --no-launch --name api --base main
      git -C [TMP]/home/huddle/worktrees/repo-N/api restore --worktree --source refs/huddle/discarded/api-1/files .
      git -C [TMP]/home/huddle/worktrees/repo-N/api restore --staged --source refs/huddle/discarded/api-1/staged .
      cp -RPpf [TMP]/repo/.git/huddle/discarded/api-1/. [TMP]/home/huddle/worktrees/repo-N/api
    ");
    assert!(!worktree.root.exists());
    assert_eq!(project.git(&["branch", "--list", "huddle/*"]), "");
    project.git(&["gc", "--prune=now"]);
    assert!(!project.git(&["log", "--all", "--patch"]).contains("hunter2"));

    follow_steps(&project, &detach.ok());
    assert_eq!(worktree.sh(STATE), before);
    assert_eq!(
        worktree.sh("for own in nested out/clone; do git -C $own log --format=%s; done"),
        "Own\nOwn\n"
    );
    let again = project.json(&["detach", "api", "--force"]);
    assert_eq!(again["saved"]["refs"], "refs/huddle/discarded/api-2");
}

#[test]
fn a_detached_heads_commits_and_hidden_edits_come_back_and_the_persons_branch_stays() {
    let project = with_secret();
    project.git(&["branch", "mine"]);
    let worktree = project.attach_with(&["--branch", "mine", "--yes"]);
    worktree.commit("a.rs", "on the branch\n").git(&["switch", "--detach"]);
    worktree.commit("b.rs", "on none\n").write("src/app.rs", "hidden\n");
    let before = worktree.sh(STATE);
    worktree.git(&["update-index", "--assume-unchanged", "src/app.rs"]);
    let printed = project.huddle(&["detach", "mine", "--force"]).ok();
    assert_mentions(&printed, &["kept its branch mine"]);
    project.git(&["gc", "--prune=now"]);
    follow_steps(&project, &printed);
    assert_eq!(worktree.sh(STATE), before);
}

#[test]
fn a_conflicted_rebase_keeps_its_files_and_what_it_had_set_aside() {
    let project = Project::new();
    let worktree = project.attach("api");
    project.commit_files(&[("a.rs", "theirs\n")]);
    worktree.commit("a.rs", "ours\n").write("b.rs", "set aside\n");
    worktree.sh("! git rebase --autostash main; echo half resolved > a.rs");
    follow_steps(&project, &project.huddle(&["detach", "api", "--force"]).ok());
    let found = worktree.sh("cat a.rs; git show huddle/api:a.rs stash:b.rs");
    assert_eq!(found, "half resolved\nours\nset aside\n");
}

#[test]
fn force_is_the_persons_and_gives_way_to_a_live_session() {
    let project = Project::new();
    let (worktree, elsewhere) = (project.attach("api"), project.claude());
    worktree.write("a.rs", "two\n");
    let force = ["detach", "api", "--force"];
    assert_mentions(&elsewhere.huddle(&force).refused(), &["only the user"]);
    let _inside = worktree.open("claude");
    assert_mentions(&project.huddle(&force).refused(), &["a live session"]);
    assert_eq!(worktree.sh("cat a.rs; git for-each-ref refs/huddle"), "two\n");

    project.attach("idle");
    assert_eq!(project.json(&["detach", "idle", "--force"]).get("saved"), None);
}
