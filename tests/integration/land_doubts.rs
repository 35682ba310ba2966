//! `huddle land`: what it asks about, since git would quietly land something that nobody meant.

use crate::fixture::{HUDDLE, Project, Screen, assert_mentions};

#[test]
fn a_soft_reset_that_would_take_a_peers_work_back_out_is_named_and_asked_about() {
    let project = Project::new();
    let (peer, own) = (project.attach("peer"), project.attach("api"));
    own.commit("a.rs", "two\n");
    peer.commit("peer.txt", "peer\n");
    project.huddle(&["land", "peer", "--no-verify"]).ok();
    own.git(&["reset", "--soft", "main"]);
    own.git(&["commit", "-m", "All in one"]);

    let arguments = ["land", "api", "--yes", "--verify", "true"];
    assert_mentions(
        &project.huddle(&arguments).refused(),
        &["peer.txt back out of main", "--anyway"],
    );
    let by_agent = own.open("codex").huddle(&[&arguments[..], &["--anyway"]].concat()).refused();
    assert_mentions(&by_agent, &["only the user"]);
    assert_eq!(project.read("peer.txt"), "peer\n");

    let mut screen = Screen::open(project.command(HUDDLE).args(arguments));
    screen.shows("peer.txt").shows("Go on anyway?").press("y\n");
    assert_eq!(screen.exit_code(), 0);
    assert!(!project.path("peer.txt").exists());
}

#[test]
fn a_hard_reset_and_later_work_on_a_peers_lines_asks_nothing() {
    let project = Project::new();
    let worktree = project.attach("api");
    project.commit_files(&[("a.rs", "peer\n")]);
    worktree.git(&["reset", "--hard", "main"]);
    worktree.commit("a.rs", "own\n");
    project.huddle(&["land", "--no-verify"]).ok();
    assert_eq!(project.read("a.rs"), "own\n");
}

#[test]
fn a_peers_work_is_missed_however_it_was_dropped_unless_by_git_revert() {
    let cases = [
        ("git merge -q main && git checkout -q HEAD^ -- . && git commit -qm Old", true),
        ("git merge -q -s ours main", true),
        ("git update-ref HEAD main && echo own >> b.rs && git commit -qam All", true),
        (
            "git reset -q --soft main && echo own >> b.rs && git commit -qam All
             for n in $(seq 12); do git commit -qm More --allow-empty; git reset -q HEAD~; done",
            true,
        ),
        ("git reset -q --hard main && git revert --no-edit HEAD", false),
        ("git rebase -q main && echo own >> b.rs && git commit -qam More", false),
    ];
    for (script, is_asked) in cases {
        let project = Project::new();
        let worktree = project.attach("api");
        worktree.commit("a.rs", "two\n");
        project.commit_files(&[("b.rs", "one\npeer\n")]);
        worktree.sh(script);
        let landing = project.huddle(&["land", "--no-verify"]);
        assert_eq!(landing.stderr.contains("b.rs back out of main"), is_asked, "{script}");
        assert_eq!(landing.stdout.contains("Landed"), !is_asked, "{script}");
    }
}

#[test]
fn an_amend_of_a_commit_that_has_landed_is_stopped_and_lands_as_meant_by_the_hint() {
    for (style, is_at_work) in [("--merge", false), ("--squash", false), ("--squash", true)] {
        let project = Project::new();
        let worktree = project.attach("api");
        let _session = is_at_work.then(|| worktree.open("codex"));
        worktree.sh("echo two > a.rs; echo oops > debug.rs; git add .; git commit -qm Work");
        project.huddle(&["land", style, "--no-verify"]).ok();
        worktree
            .sh("git rm -q debug.rs; git commit -q --amend -m Work; git commit -q --amend -m Done");

        let refusal = project.huddle(&["land", style, "--no-verify"]).refused();
        assert_mentions(&refusal, &["has amended", "which has landed"]);
        let step = refusal.split('`').find(|it| it.starts_with("git reset")).unwrap();
        worktree.sh(&format!("{step}; git commit -qm Tidy"));
        project.huddle(&["land", style, "--no-verify"]).ok();
        assert_eq!(
            (project.read("a.rs"), project.path("debug.rs").exists()),
            ("two\n".into(), false)
        );
    }
}
