//! Submodules in attached worktrees: filling them, landing a move of one, and detaching.

use crate::detach_force::follow_steps;
use crate::fixture::{Project, assert_mentions};

/// Has the submodule `lib`, which has `deep`. Git will not clone from their remotes unless a command
/// allows it, so whatever fills them has used the main checkout's copies.
fn with_submodules() -> Project {
    let project = Project::new();
    project.sh(
        &project.outside,
        r#"add() { git -C $1 -c protocol.file.allow=always submodule -q add "$PWD/$2.git" $2; }
           for name in deep lib; do
               git init -qb main $name; echo one > $name/file; echo out > $name/.gitignore
               if [ $name = lib ]; then add lib deep; fi
               git -C $name add .; git -C $name commit -qm Start; git clone -q --bare $name $name.git
           done
           add repo lib; cd repo; git commit -qm 'Add lib'
           git -c protocol.file.allow=always submodule -q update --init --recursive
           git init -q --bare ../origin; git remote add origin "$PWD/../origin""#,
    );
    project
}

const MOVE_BOTH: &str = "for folder in lib/deep lib; do
    echo two > $folder/file; git -C $folder commit -qam Two; done";

#[test]
fn a_move_of_nested_submodules_lands_and_outlasts_its_worktree() {
    let project = with_submodules();
    let worktree = project.attach("api");
    assert_eq!(worktree.sh("cat lib/file lib/deep/file; git status -s"), "one\none\n");
    assert_mentions(&worktree.sh("git -C lib remote get-url origin"), &["/lib.git"]);
    worktree.commit("a.rs", "two\n").huddle(&["land", "--verify", "grep one lib/deep/file"]).ok();

    worktree.sh(MOVE_BOTH);
    let landed = worktree.huddle(&["land", "--yes", "--verify", "grep two lib/deep/file"]);
    assert_mentions(&landed.stderr, &["`lib` is on no remote", "`lib/deep` is on no remote"]);
    landed.ok();
    project.huddle(&["detach", "api"]).ok();
    assert_eq!(
        project.sh(&project.root, "cat lib/file lib/deep/file; git status -s"),
        "two\ntwo\n"
    );
    assert_eq!(project.attach("next").sh("cat lib/deep/file"), "two\n");
}

#[test]
fn the_main_checkouts_submodule_stays_if_it_has_work() {
    let project = with_submodules();
    project.attach("api").sh(MOVE_BOTH);
    project.write("lib/file", "mine\n");
    let landed = project.huddle(&["land", "--yes", "--no-verify"]);
    assert_mentions(
        &landed.stderr,
        &["`lib` is not at its recorded commit", "git submodule update"],
    );
    landed.ok();
    project.huddle(&["detach", "api"]).ok();
    let script =
        "cat lib/file; git -C lib gc -q --prune=now; git submodule -q update -f; cat lib/file";
    assert_eq!(project.sh(&project.root, script), "mine\ntwo\n");
}

#[test]
fn a_pull_request_needs_the_submodules_commit_on_a_remote() {
    let project = with_submodules();
    let worktree = project.attach("api");
    worktree.sh("echo two > lib/file; git -C lib commit -qam Two; git commit -qam 'Move lib'");
    let path = project.stand_in("gh", "echo https://example.com/pull/1");
    let land = format!("PATH={path} {} land --pr --no-verify 2>&1", crate::fixture::HUDDLE);
    assert_mentions(&worktree.sh(&format!("! {land}")), &["on no remote", "nothing was pushed"]);
    assert_eq!(project.git(&["ls-remote", "origin"]), "");
    worktree.sh(&format!("git -C lib push -q origin HEAD:refs/heads/two; {land}"));
    assert_mentions(&project.git(&["ls-remote", "origin"]), &["huddle/api"]);
}

#[test]
fn a_new_submodule_lands_and_a_repository_that_is_none_does_not() {
    let project = with_submodules();
    let worktree = project.attach("api");
    let url = project.outside.join("deep.git");
    worktree.sh(&format!("git -c protocol.file.allow=always submodule add {} new", url.display()));
    let landed = worktree.huddle(&["land", "--yes", "--verify", "grep one new/file"]);
    assert!(!landed.stderr.contains("warning"), "{}", landed.stderr);
    landed.ok();
    assert_eq!((project.read("new/file"), project.status()), ("one\n".into(), String::new()));

    worktree.sh(
        "git init -q own; git -C own commit -qm Own --allow-empty; git add own; git commit -qm Own",
    );
    assert_mentions(&worktree.huddle(&["land", "--no-verify"]).refused(), &["git submodule add"]);
}

#[test]
fn a_landing_neither_drops_a_submodules_edits_nor_takes_it_back() {
    let project = with_submodules();
    let (mover, stale) = (project.attach("mover"), project.attach("stale"));
    let land = ["land", "--yes", "--no-verify"];
    mover.write("lib/file", "two\n");
    assert_mentions(&mover.huddle(&land).refused(), &["`lib` has uncommitted changes: file"]);
    mover.sh("git -C lib commit -qam Two");
    mover.huddle(&land).ok();

    stale.git(&["merge", "main"]);
    assert_mentions(&stale.huddle(&land).refused(), &["behind its recorded commit"]);
    project.attach("stale").commit("a.rs", "two\n").huddle(&land).ok();
    assert_eq!(project.read("lib/file") + &project.read("a.rs"), "two\ntwo\n");
}

#[test]
fn a_submodules_commit_outlasts_a_deleted_folder() {
    let project = with_submodules();
    let worktree = project.attach("api");
    worktree.sh(&format!("{MOVE_BOTH}; git commit -qam Move"));
    std::fs::remove_dir_all(&worktree.root).unwrap();
    assert_eq!(project.attach("api").sh("cat lib/deep/file"), "two\n");
}

#[test]
fn a_submodule_that_the_main_checkout_lacks_is_cloned_or_gets_a_warning() {
    let project = with_submodules();
    project.sh(&project.root, "git submodule -q deinit --all; rm -r .git/modules");
    let attach = project.huddle(&["attach", "codex", "--no-launch", "--name", "api"]);
    assert_mentions(&attach.stderr, &["`lib` is not at its recorded commit", "not allowed"]);
    project.git(&["config", "--global", "protocol.file.allow", "always"]);
    assert_eq!(project.attach("api").sh("cat lib/deep/file"), "one\n");
    assert!(!project.read(".git/config").contains("submodule \"lib\""));
    project.huddle(&["detach", "api"]).ok();
}

#[test]
fn work_in_a_submodule_keeps_the_worktree_and_comes_back_after_force() {
    let project = with_submodules();
    project.git(&["config", "submodule.lib.ignore", "all"]);
    let state = "for folder in lib lib/deep; do (cd $folder; git rev-parse HEAD; git status -s
        git log --branches --format=%H; git stash list --format=%H; cat file out || :); done";
    for (name, work, reason) in [
        ("edit", "echo two > lib/deep/file", "nowhere else: lib"),
        ("commit", MOVE_BOTH, "nowhere else: lib"),
        ("stash", "echo two > lib/file; git -C lib stash -q", "nowhere else: lib"),
        ("ignored", "echo notes > lib/out", "lib/out"),
        (
            "branch",
            "cd lib; git switch -qc side; git commit -qm Side --allow-empty; git switch -qd main",
            "nowhere else: lib",
        ),
    ] {
        let worktree = project.attach(name);
        worktree.sh(work);
        let before = worktree.sh(state);
        assert_mentions(&project.huddle(&["detach", name]).refused(), &[reason]);
        follow_steps(&project, &project.huddle(&["detach", name, "--force"]).ok());
        assert_eq!(worktree.sh(state), before, "{name}");
    }
}
