//! `huddle land`.

use std::process::{Child, Stdio};

use serde_json::json;

use crate::fixture::{HUDDLE, Project, assert_mentions, eventually, run};

fn spawn_land(project: &Project, arguments: &[&str]) -> Child {
    let mut land = project.command(HUDDLE);
    land.arg("land").args(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn is_running(project: &Project, pid_file: &str) -> bool {
    let pid = project.read(project.outside.join(pid_file));
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).unwrap_or_default();
    run(project.command("sh").args(["-c", &format!("kill -0 {pid}")]), b"").code == 0
        && !stat.contains(") Z ")
}

#[test]
fn the_target_moves_to_exactly_the_commit_that_was_tested() {
    let project = Project::new();
    project.attach("api").commit("a.rs", "two\n");
    project.commit_files(&[("b.rs", "two\n")]);
    let verify = "grep two a.rs b.rs && git rev-parse HEAD > $HOME/tested";
    insta::assert_snapshot!(project.transcript(&project.huddle(&["land", "--verify", verify])), @"
    exit 0
    Landed api on main as N: 1 commit, 1 file, tests passed in Ns
    Testing api merged with main: `grep two a.rs b.rs && git rev-parse HEAD > $HOME/tested`
      a.rs:two
      b.rs:two
    ");
    assert_eq!(project.read("../home/tested").trim(), project.tip("main"));
    assert_eq!((project.read("a.rs"), project.status()), ("two\n".to_owned(), String::new()));
    assert_mentions(&project.huddle(&["land", "api"]).ok(), &["Nothing to land"]);
}

#[test]
fn with_no_name_it_takes_this_worktree_or_the_only_one_with_work() {
    let project = Project::new();
    assert_mentions(&project.huddle(&["land"]).refused(), &["huddle attach"]);
    let (api, ui) = (project.attach("api"), project.attach("ui"));
    assert_mentions(&project.huddle(&["land"]).refused(), &["api: nothing to land"]);
    api.commit("a.rs", "two\n");
    ui.write("b.rs", "two\n");
    insta::assert_snapshot!(project.transcript(&project.huddle(&["land"])), @r"
    exit 1
    error: several attached branches have work
      api: 1 commit ahead of main
      ui: 1 uncommitted file
    hint: name one, as in `huddle land api`, or give `--all`
    ");
    assert_mentions(&api.huddle(&["land", "--no-verify"]).ok(), &["Landed api", "not tested"]);
    assert_eq!(project.json(&["land", "--no-verify", "--yes"])["name"], "ui");
}

#[test]
fn uncommitted_work_and_the_stash_in_the_main_checkout_are_left_as_they_were() {
    let project = Project::new();
    project.commit_files(&[(".gitignore", "*.local\n"), ("c.rs", "one\n"), ("d.rs", "one\n")]);
    project.git(&["config", "merge.autoStash", "true"]);
    project.write("d.rs", "stashed\n");
    project.git(&["stash"]);
    project.write("a.rs", "staged\n");
    project.git(&["add", "a.rs"]);
    project.write("b.rs", "unstaged\n");
    std::fs::remove_file(project.path("d.rs")).unwrap();
    project.write("untracked.rs", "untracked\n");
    project.write("ignored.local", "ignored\n");
    project.attach("apart").commit("c.rs", "two\n");
    let state = || {
        let mut files = project.tree();
        files.remove(std::path::Path::new("c.rs"));
        (files, project.status(), project.git(&["diff", "--cached"]), project.tip("stash"))
    };
    let (before, start) = (state(), project.tip("main"));

    for (number, path) in
        ["a.rs", "b.rs", "d.rs", "untracked.rs", "ignored.local"].iter().enumerate()
    {
        let name = &format!("clash-{number}");
        project.attach(name).commit(path, "the branch's\n");
        let refusal = project.huddle(&["land", name, "--verify", "true"]).refused();
        assert_mentions(&refusal, &["would overwrite uncommitted files", path]);
        assert_eq!((state(), project.tip("main")), (before.clone(), start.clone()));
    }
    project.huddle(&["land", "apart", "--verify", "true"]).ok();
    assert_eq!((state(), project.read("c.rs")), (before, "two\n".to_owned()));
}

#[test]
fn an_operation_in_progress_is_not_disturbed() {
    let project = Project::new();
    project.attach("api").commit("a.rs", "two\n");
    project.commit_files(&[("b.rs", "two\n")]);
    let start = project.tip("main");
    project.git(&["-c", "sequence.editor=sed -i.bak s/^pick/edit/", "rebase", "-i", "--root"]);
    assert_mentions(
        &project.huddle(&["land", "--no-verify"]).refused(),
        &["a rebase is unfinished on main"],
    );
    project.git(&["rebase", "--abort"]);
    assert_eq!(project.tip("main"), start);

    project.git(&["switch", "-c", "elsewhere"]);
    project.huddle(&["land", "--no-verify"]).ok();
    assert_eq!(project.git(&["show", "main:a.rs"]) + &project.read("a.rs"), "two\none\n");
}

#[test]
fn of_two_branches_that_pass_alone_and_fail_together_the_second_is_refused() {
    let project = Project::new();
    let check = "verify = 'if [ -f x -a -f y ]; then echo error: x and y clash; exit 3; fi'";
    project.commit_files(&[("huddle.toml", check)]);
    let (first, second) = (project.attach("first"), project.attach("second"));
    first.commit("x", "");
    second.commit("y", "");
    let mut session = second.open("claude");
    project.huddle(&["land", "first"]).ok();
    assert_mentions(
        &session.news(),
        &["first landed on main (\"Change x\")", "none of your files"],
    );

    let start = project.tip("main");
    insta::assert_snapshot!(project.transcript(&project.huddle(&["land", "second"])), @"
    exit 1
    Testing second merged with main: `if [ -f x -a -f y ]; then echo error: x and y clash; exit 3; fi` (the `verify` setting)
      error: x and y clash
    error: second did not land: `if [ -f x -a -f y ]; then echo error: x and y clash; exit 3; fi` exited with 3 on its merge with main
      > error: x and y clash
      main has not moved; the output is ctx-1 on the screen
    hint: claude-1 has a note about it; once it is fixed, run `huddle land second` again
    ");
    assert_eq!(project.tip("main"), start);
    session.end_turn().stopped(&["Your branch did not land", "exited with 3", "ctx-1"]);
    let output = session.call("huddle_context_read", json!({"id": "ctx-1"})).passed();
    assert_mentions(&output, &["error: x and y clash"]);
    let mut later = second.open("codex");
    assert_mentions(&later.call("huddle_check_in", json!({})).passed(), &["last landing failed"]);
}

#[test]
fn a_conflict_moves_nothing_and_those_whose_files_a_landing_touches_hear_of_it() {
    let project = Project::new();
    let (first, second) = (project.attach("first"), project.attach("second"));
    first.commit("a.rs", "first\n");
    let session = second.commit("a.rs", "second\n").open("codex");
    project.huddle(&["land", "first", "--no-verify"]).ok();
    assert_mentions(&session.news(), &["It touches your files: a.rs", "Merge main"]);

    let start = project.tip("main");
    let refusal = project.huddle(&["land", "codex-1", "--no-verify"]).refused();
    assert_mentions(&refusal, &["conflicts with main in a.rs", "codex-1 has a note"]);
    assert_mentions(&session.news(), &["conflicts with main in a.rs", "git merge main"]);
    assert_eq!(
        (project.tip("main"), second.git(&["status", "--porcelain"])),
        (start, String::new())
    );
}

#[test]
fn a_target_that_moves_during_the_tests_is_merged_and_tested_again() {
    let project = Project::new();
    project.attach("api").commit("a.rs", "two\n");
    let main = project.root.display();
    let verify = format!(
        "git rev-parse HEAD >> $HOME/tested; test -f late || \
         (cd {main} && touch late && git add late && git commit -qm Late)"
    );
    assert_mentions(&project.huddle(&["land", "--verify", &verify]).stderr, &["main has moved"]);
    let tested = project.read("../home/tested");
    assert_eq!(
        tested.lines().collect::<Vec<_>>(),
        [project.tip("huddle/api"), project.tip("main")]
    );
    assert!(project.path("late").exists() && project.read("a.rs") == "two\n");
}

#[test]
fn leftover_edits_are_listed_and_committed_on_a_yes() {
    let project = Project::new();
    let worktree = project.attach("api");
    let mut session = worktree.open("codex");
    session.edit("a.rs", "two\n").silent();
    session.edit("new.rs", "new\n").silent();
    session.call("huddle_done", json!({"summary": "Count to two"})).passed();
    let refusal = project.huddle(&["land", "--verify", "true"]).refused();
    assert_mentions(&refusal, &["2 uncommitted files", "a.rs, new.rs", "--yes"]);
    assert_mentions(&project.huddle(&["land", "--yes"]).refused(), &["no test command"]);
    assert_eq!(project.tip("huddle/api"), project.tip("main"));

    let landed = project.json(&["land", "--yes", "--verify", "test -f new.rs"]);
    assert_eq!((&landed["tested"], &landed["files"]), (&json!(true), &json!(["a.rs", "new.rs"])));
    assert_eq!(project.git(&["log", "-1", "--format=%s"]), "Count to two\n");
    assert_mentions(&session.news(), &["has landed on main"]);
}

#[test]
fn a_branch_cannot_weaken_its_own_gate() {
    let project = Project::new();
    project.commit_files(&[("huddle.toml", "\u{feff}verify = 'grep one a.rs'\r\n")]);
    let worktree = project.attach("api");
    worktree.commit("a.rs", "two\n").commit("huddle.toml", "verify = 'true'\n");
    assert_mentions(&worktree.huddle(&["land"]).refused(), &["`grep one a.rs` exited with 1"]);
}

#[test]
fn a_first_test_command_is_detected_and_the_build_cache_is_kept() {
    let project = Project::new();
    project.commit_files(&[(".gitignore", "cache\n")]);
    let path = project.stand_in(
        "make",
        "test ! -f litter && touch litter && echo run >> cache && cp cache $HOME",
    );
    let worktree = project.attach("api");
    for file in ["Makefile", "second"] {
        worktree.write(file, "test:\n");
        let land = run(project.command(HUDDLE).env("PATH", &path).args(["land", "--yes"]), b"");
        assert_mentions(&land.stderr, &["`make test` (going by Makefile)"]);
        land.ok();
    }
    assert_eq!(project.read("../home/cache"), "run\nrun\n");
}

#[test]
fn huddles_wiring_never_lands() {
    let project = Project::new();
    project.commit_files(&[(".gitignore", "!.codex/config.toml\n")]);
    let worktree = project.attach("api");
    worktree.write("a.rs", "two\n");
    assert_eq!(project.json(&["land", "--yes", "--no-verify"])["files"], json!(["a.rs"]));
    worktree.git(&["add", "--all"]);
    worktree.git(&["commit", "-m", "Everything"]);
    let refusal = project.huddle(&["land", "--no-verify"]).refused();
    assert_mentions(&refusal, &["git rm --cached .codex/config.toml"]);
}

#[test]
fn tests_that_run_out_of_time_die_with_all_that_they_started() {
    let project = Project::new();
    project.attach("api").commit("a.rs", "two\n");
    let verify = "(trap '' TERM; exec sleep 600) & echo $! > $HOME/pid; echo started; sleep 600";
    let refusal = project.huddle(&["land", "--timeout", "1", "--verify", verify]).refused();
    assert_mentions(&refusal, &["timed out", "started"]);
    eventually("the tests' child is gone", || !is_running(&project, "home/pid"));
    assert_eq!(project.read("a.rs"), "one\n");
}

#[test]
fn killed_during_the_tests_it_leaves_the_old_state_and_the_next_run_recovers() {
    let project = Project::new();
    project.attach("api").commit("a.rs", "two\n");
    let start = project.tip("main");
    let verify = "echo broken > b.rs; sleep 600 & echo $! > $HOME/p; mv $HOME/p $HOME/pid; wait";
    let mut land = spawn_land(&project, &["--verify", verify]);
    eventually("the tests run", || project.outside.join("home/pid").exists());
    land.kill().unwrap();
    land.wait().unwrap();
    eventually("the tests are gone", || !is_running(&project, "home/pid"));
    assert_eq!(project.tip("main"), start);
    project.huddle(&["land", "--verify", "grep one b.rs"]).ok();
    assert_eq!(project.read("a.rs"), "two\n");
}

#[test]
fn killed_at_any_run_of_git_it_leaves_the_old_state_or_the_new() {
    let project = Project::new();
    let worktree = project.attach("api");
    let git = which::which("git").unwrap();
    let killer = format!(
        "echo >> $HOME/runs; [ $(wc -l < $HOME/runs) -eq $FATAL ] && kill -9 $PPID; exec {} \"$@\"",
        git.display()
    );
    let path = project.stand_in("git", &killer);
    for fatal in 1.. {
        let (old, new) = (project.read("a.rs"), format!("{fatal}\n"));
        worktree.commit("a.rs", &new);
        project.write("../home/runs", "");
        let mut land = project.command(HUDDLE);
        land.env("PATH", &path).env("FATAL", fatal.to_string());
        let attempt = run(land.args(["land", "api", "--verify", "true"]), b"");
        assert!([old, new.clone()].contains(&project.git(&["show", "main:a.rs"])));
        project.huddle(&["land", "api", "--verify", "true"]).ok();
        assert_eq!((project.read("a.rs"), project.status()), (new, String::new()));
        if attempt.code == 0 {
            assert!(fatal > 10, "git ran only {fatal} times");
            break;
        }
    }
}

#[test]
fn a_move_that_died_with_only_some_files_written_is_finished() {
    let project = Project::new();
    project.attach("api").commit("a.rs", "two\n").commit("b.rs", "two\n");
    let session = project.claude();
    let git = which::which("git").unwrap();
    let half = "case \"$*\" in *--ff-only*) echo two > a.rs; kill -9 $PPID; exit;; esac";
    let path = project.stand_in("git", &format!("{half}; exec {} \"$@\"", git.display()));
    run(project.command(HUDDLE).env("PATH", path).args(["land", "--verify", "true"]), b"");
    assert_eq!(project.status(), " M a.rs\n");

    project.huddle(&["land", "api", "--verify", "false"]).ok();
    assert_eq!((project.tip("main"), project.status()), (project.tip("huddle/api"), String::new()));
    assert_mentions(&session.news(), &["api landed on main"]);
}

#[test]
fn eight_concurrent_landings_all_end_tested_and_in_order() {
    let project = Project::new();
    let verify = "mkdir $HOME/alone && until [ -f $HOME/go ]; do sleep 0.01; done && \
                  echo $(git rev-parse HEAD) $(ls part-*) >> $HOME/tested && rmdir $HOME/alone";
    let names: Vec<String> = (1..=8).map(|number| format!("part-{number}")).collect();
    for name in &names {
        project.attach(name).commit(name, "");
    }
    let mut landings = Vec::new();
    for name in &names {
        landings.push(spawn_land(&project, &[name, "--verify", verify]));
        eventually("it has joined the queue", || {
            let count = |row: &rusqlite::Row<'_>| row.get::<_, u32>(0);
            let queued = project.database().query_row("SELECT count(*) FROM landings", [], count);
            queued.unwrap() as usize == landings.len()
        });
    }
    project.write("../home/go", "");
    assert!(landings.iter_mut().all(|landing| landing.wait().unwrap().success()));

    let moves = project.git(&["reflog", "-8", "--format=%H", "main"]);
    let expected = moves
        .lines()
        .rev()
        .zip(1..)
        .map(|(commit, n)| format!("{commit} {}", names[..n].join(" ")));
    assert_eq!(
        project.read("../home/tested").lines().collect::<Vec<_>>(),
        expected.collect::<Vec<_>>()
    );
}

#[test]
fn output_built_from_a_deleted_file_does_not_pass_the_tests() {
    let project = Project::new();
    project.commit_files(&[(".gitignore", "dist/\n")]);
    let land = ["land", "--yes", "--verify", "mkdir -p dist && cp *.rs dist && cat dist/b.rs"];
    let worktree = project.attach("api");
    worktree.write("a.rs", "two\n").huddle(&land).ok();
    worktree.git(&["rm", "b.rs"]);
    assert_mentions(&worktree.huddle(&land).refused(), &["dist/b.rs"]);
}

#[test]
fn tests_that_rewrite_what_they_test_draw_a_warning() {
    let project = Project::new();
    project.attach("api").commit("a.rs", "two\n");
    let land = project.huddle(&["land", "--verify", "echo fixed > a.rs"]);
    assert_mentions(&land.stderr, &["the tests changed a.rs"]);
}
