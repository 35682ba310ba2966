//! `huddle land`: the history that it leaves, and `--all`.

use serde_json::json;

use crate::fixture::{Project, assert_mentions};

const SUMMARY: &str =
    "Round the VAT on each line of an invoice, and store the result with the invoice itself";
const SUBJECT: &str = "Round the VAT on each line of an invoice, and store the result";

/// Lands, and checks that the commit which was tested is the one that `main` is at.
fn land(project: &Project, arguments: &[&str]) -> String {
    let verify = ["--yes", "--verify", "git rev-parse HEAD > $HOME/tested"];
    let run = project.huddle(&[&["land"], arguments, &verify].concat());
    let printed = format!("{}{}", run.stdout, run.stderr);
    run.ok();
    assert_eq!(project.read("../home/tested").trim(), project.tip("main"));
    printed
}

#[test]
fn a_squash_is_one_commit_with_the_sessions_summary() {
    let project = Project::new();
    let worktree = project.attach("api");
    let mut session = worktree.commit("a.rs", "two\n").commit("new.rs", "new\n").open("codex");
    session.call("huddle_done", json!({"summary": SUMMARY})).passed();
    session.end_turn();
    project.commit_files(&[("b.rs", "main's\n")]);
    let start = project.tip("main");

    assert_mentions(&land(&project, &["--squash"]), &["2 commits squashed, 2 files"]);
    assert_eq!(
        project.git(&["log", "--format=%P%n%B", &format!("{start}..main")]).trim(),
        format!("{start}\n{SUBJECT}\n\n{SUMMARY}\n\n* Change a.rs\n* Change new.rs")
    );
    assert_eq!(project.tip("huddle/api"), project.tip("main"));
    assert_eq!(project.read(worktree.root.join("b.rs")), "main's\n");
}

#[test]
fn a_rebase_keeps_each_commits_author_and_message_and_drops_what_is_there() {
    let project = Project::new();
    let worktree = project.attach("api");
    worktree.commit("b.rs", "same\n").write("a.rs", "two\n");
    let author = ["--author=Other <other@example.com>", "--date=2020-01-02T03:04:05+09:00"];
    worktree.git(&[&["commit", "-am", "Count\n\n# Why not"], &author[..]].concat());
    let describe = |commit| project.git(&["log", "-1", "--format=%an %ae %aI %B", commit]);
    let before = describe("huddle/api");
    worktree.git(&["commit", "--allow-empty", "-m", "Run CI"]);
    project.commit_files(&[("b.rs", "same\n")]);
    let start = project.tip("main");

    land(&project, &["--rebase"]);
    assert_eq!(project.subjects(&start), ["Run CI", "Count"]);
    assert_eq!(describe("main~"), before);
}

#[test]
fn a_branch_does_not_follow_its_squash_over_ignored_files() {
    for (ignored, landed) in [("data/mine.db", "data"), ("data", "data/theirs.txt")] {
        let project = Project::new();
        let worktree = project.attach("api");
        worktree.commit(".gitignore", "data\n").write(ignored, "precious\n");
        project.commit_files(&[(landed, "theirs\n")]);
        land(&project, &["--squash"]);
        assert_eq!(project.read(worktree.root.join(ignored)), "precious\n");
    }
}

#[test]
fn in_each_style_a_worktree_goes_on_and_lands_again_whether_or_not_its_branch_could_follow() {
    for (style, is_at_work) in
        ["--merge", "--squash", "--rebase"].into_iter().flat_map(|it| [(it, false), (it, true)])
    {
        let project = Project::new();
        let worktree = project.attach("api");
        let _session = is_at_work.then(|| worktree.open("codex"));
        for round in ["two\n", "three\n", "four\n"] {
            worktree.commit("a.rs", round);
            project.commit_files(&[("b.rs", round)]);
            let printed = land(&project, &[style]);
            assert!(printed.contains(": 1 commit") && !printed.contains("finding"), "{printed}");
            assert_eq!([project.read("a.rs"), project.read("b.rs")], [round; 2], "{style}");
            assert_eq!(project.branch("api")["ahead"], 0, "{style}");
        }
        assert_eq!(project.git(&["log", "--format=%s", "main"]).matches("Change a.rs").count(), 3);
        let has_followed = project.read(worktree.root.join("b.rs")) == "four\n";
        assert_eq!(has_followed, style != "--merge" && !is_at_work, "{style}");
    }
}

#[test]
fn work_whose_squash_has_been_reset_away_is_unlanded_again() {
    let project = Project::new();
    let worktree = project.attach("api");
    let _at_work = worktree.commit("a.rs", "two\n").commit("b.rs", "two\n").open("codex");
    land(&project, &["--squash"]);
    project.git(&["reset", "--hard", "HEAD~"]);
    assert_mentions(&land(&project, &["--squash", "-m", "Again"]), &["2 commits squashed"]);
    assert_eq!(project.subjects("main~"), ["Again"]);
}

#[test]
fn the_setting_and_merge_ff_choose_the_history() {
    let cases = [
        ("", "true", "merge", 1),
        ("", "false", "merge", 1),
        ("", "only", "rebase", 0),
        ("land = 'Squash'", "only", "squash", 0),
        ("land = 'rebase'", "true", "rebase", 0),
    ];
    for (setting, fast_forward, style, merges) in cases {
        let project = Project::new();
        project.commit_files(&[("huddle.toml", setting)]);
        project.git(&["config", "merge.ff", fast_forward]);
        project.attach("api").commit("a.rs", "two\n");
        if fast_forward != "false" {
            project.commit_files(&[("b.rs", "two\n")]);
        }
        if fast_forward == "only" {
            let refusal = project.huddle(&["land", "--merge", "--no-verify"]).refused();
            assert_mentions(&refusal, &["merge.ff = only", "--rebase"]);
        }
        assert_eq!(project.json(&["land", "--no-verify"])["style"], style);
        assert_eq!(project.git(&["rev-list", "--merges", "main"]).lines().count(), merges);
    }
}

#[test]
fn a_branch_that_has_resolved_a_conflict_by_a_merge_is_squashed_unless_a_rebase_is_asked_for() {
    let project = Project::new();
    project.git(&["config", "merge.ff", "only"]);
    let worktree = project.attach("api");
    worktree.commit("a.rs", "mine\n");
    project.commit_files(&[("a.rs", "theirs\n")]);
    worktree.git(&["merge", "--no-ff", "--no-commit", "-s", "ours", "main"]);
    worktree.commit("a.rs", "both\n");

    let refusal = project.huddle(&["land", "--rebase", "--no-verify"]).refused();
    assert_mentions(&refusal, &["by itself conflicts in a.rs", "--squash"]);
    assert_mentions(&land(&project, &[]), &["squashed instead"]);
    assert_eq!(project.read("a.rs"), "both\n");
}

#[test]
fn a_squashs_message_goes_through_the_commit_msg_hook() {
    let project = Project::new();
    project.attach("api").commit("a.rs", "two\n");
    let hook = "#!/bin/sh\ngrep -q ^feat: \"$1\" || { echo no type; exit 1; }\nprintf '\\nId: 1\\n' >> \"$1\"";
    project.write(".git/hooks/commit-msg", hook);
    project.set_mode(".git/hooks/commit-msg", 0o755);

    assert_mentions(
        &project.huddle(&["land", "--squash", "--no-verify"]).refused(),
        &["no type", "-m"],
    );
    land(&project, &["--squash", "-m", "feat: two"]);
    assert_eq!(project.git(&["log", "-1", "--format=%B"]).trim(), "feat: two\n\nId: 1");
}

#[test]
fn an_agents_shell_gets_round_the_tests_only_if_the_persons_own_settings_allow_it() {
    let project = Project::new();
    project.commit_files(&[(
        "huddle.toml",
        "verify = 'echo red; false'\nagents_may_skip_tests = true",
    )]);
    let worktree = project.attach("api");
    let session = worktree.commit("a.rs", "two\n").open("codex");

    assert_mentions(
        &session.huddle(&["land", "--no-verify"]).refused(),
        &["only the user", "is ignored"],
    );
    assert_mentions(&session.huddle(&["land", "--verify", "true"]).refused(), &["red"]);
    project.write_own_settings("agents_may_skip_tests = true");
    session.huddle(&["land", "--no-verify"]).ok();
    assert_eq!(project.read("a.rs"), "two\n");
}

#[test]
fn all_lands_the_branches_with_no_findings_first_and_goes_on_past_a_failure() {
    let project = Project::new();
    project.attach("one").commit("a.rs", "first\n");
    project.attach("two").commit("a.rs", "second\n");
    project.attach("idle");
    project.attach("apart").commit("b.rs", "two\n");

    let run = project.huddle(&["land", "--all", "--squash", "--verify", "true"]);
    insta::assert_snapshot!(project.transcript(&run), @r"
    exit 1
    Landed apart on main as N: 1 commit squashed, 1 file, tests passed in Ns
    Landed one on main as N: 1 commit squashed, 1 file, tests passed in Ns
    Left two: it conflicts with main in a.rs
    1. apart: 1 commit ahead of main
    2. one: 1 commit ahead of main
    3. two: 1 commit ahead of main
    Testing apart merged with main: `true`
    warning: finding-1 is open: a.rs would conflict when merged: one changed line 1 and two changed line 1.
    Testing one merged with main: `true`
    warning: finding-2 is open: a.rs would conflict when merged: two changed line 1 and main changed line 1.
    error: two did not land: it conflicts with main in a.rs
      main has not moved; the output is ctx-1 on the screen
    hint: the work is in `[TMP]/home/huddle/worktrees/repo-N/two`, and `huddle attach codex --name two` reopens it; once it is fixed, run `huddle land two` again
    error: not every branch has landed
    ");
    project.add_worktree(&["../hand"]).commit("c.rs", "new\n");
    assert_mentions(
        &project.huddle(&["land", "--all", "--no-verify"]).refused(),
        &["did not make", "--yes"],
    );
    let by_agent = project.codex().huddle(&["land", "--all", "--yes", "--verify", "true"]);
    assert_mentions(&by_agent.stderr, &["hand is left out"]);
    let run = project.huddle(&["land", "--all", "--no-verify", "--yes", "--json"]);
    let report: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    let landings = report["landings"].as_array().unwrap().iter();
    let landings: Vec<_> =
        landings.map(|it| json!([it["name"], it["landed"], it["problem"].is_string()])).collect();
    assert_eq!(landings, [json!(["hand", true, false]), json!(["two", false, true])]);
}
