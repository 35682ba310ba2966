//! `huddle changes`, `commit`, `undo` and `restore`.

use std::os::unix::fs::symlink;
use std::time::Duration;

use serde_json::json;

use crate::fixture::{Project, Session, assert_mentions};

const POEM: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

/// Two sessions that have each changed `poem.txt`, Codex last, and each a file of their own.
fn co_authors(project: &Project) -> (Session<'_>, Session<'_>) {
    project.commit_files(&[("poem.txt", POEM)]);
    let (mut a, b) = (project.claude(), project.codex());
    a.edit("poem.txt", POEM.replace('1', "one")).silent();
    a.edit("new/a.txt", "by a\n").silent();
    a.call("huddle_release", json!({})).passed();
    b.edit("poem.txt", project.read("poem.txt").replace('9', "nine")).silent();
    b.edit("b.rs", "by b\n").silent();
    (a, b)
}

#[test]
fn changes_are_listed_by_session_even_after_it_has_ended() {
    let project = Project::new();
    let (a, _b) = co_authors(&project);
    a.exit();
    project.write("notes.md", "by hand\n");
    project.write("b.rs", "by b\nand by hand\n");
    insta::assert_snapshot!(project.transcript(&project.huddle(&["changes"])), @"
    exit 0
    claude-1  ended
      modified  poem.txt  line 1  also holds work by codex-1
      new       new/a.txt
    codex-1  working
      modified  b.rs  also holds work by you
      modified  poem.txt  line 9  also holds work by claude-1
    you
      new       notes.md
    ");
    insta::assert_snapshot!(project.transcript(&project.huddle(&["changes", "claude-1", "--diff"])), @"
    exit 0
    claude-1  ended
      modified  poem.txt  line 1  also holds work by codex-1
    @@ -1,4 +1,4 @@
    -1
    +one
     2
     3
     4
      new       new/a.txt
    @@ -0,0 +1 @@
    +by a
    ");
    assert_mentions(
        &project.huddle(&["changes", "claude-9"]).refused(),
        &["claude-9", "claude-1, codex-1, you"],
    );
}

#[test]
fn where_claims_are_by_file_commit_takes_one_sessions_files_and_leaves_the_index_alone() {
    let project = Project::new();
    project.commit_files(&[("huddle.toml", "claims = 'files'\n")]);
    let (a, _b) = co_authors(&project);
    a.shell("git mv src/app.rs 'src/my [app].rs' && rm a.rs").passed();
    project.write("staged.txt", "by hand\n");
    project.git(&["add", "staged.txt"]);

    assert_mentions(
        &project.huddle(&["commit", "claude-1", "-m", "A's"]).ok(),
        &["Committed 4 files", "Left poem.txt"],
    );
    let committed = project.git(&["show", "--name-status", "--no-renames", "--format=%s"]);
    assert_eq!(committed, "A's\n\nD\ta.rs\nA\tnew/a.txt\nD\tsrc/app.rs\nA\tsrc/my [app].rs\n");
    assert_eq!(project.status(), " M b.rs\n M poem.txt\nA  staged.txt\n");
    assert_mentions(
        &project.huddle(&["commit", "codex-1", "-m", "B's"]).ok(),
        &["poem.txt  also holds work by claude-1"],
    );
    assert_mentions(
        &project.huddle(&["commit", "codex-1", "-m", "B's"]).ok(),
        &["Nothing to commit"],
    );
}

#[test]
fn a_git_hook_that_refuses_the_commit_leaves_all_as_it_was() {
    let project = Project::new();
    let _sessions = co_authors(&project);
    project.write(".git/hooks/pre-commit", "#!/bin/sh\necho lint failed\nexit 1\n");
    project.set_mode(".git/hooks/pre-commit", 0o755);
    let before = project.status();
    assert_mentions(
        &project.huddle(&["commit", "claude-1", "-m", "A's"]).refused(),
        &["lint failed", "nothing was committed"],
    );
    assert_eq!(project.status(), before);
}

#[test]
fn undo_previews_asks_keeps_later_edits_and_can_be_undone() {
    let project = Project::new();
    let (a, _b) = co_authors(&project);
    let before = project.tree();
    insta::assert_snapshot!(project.transcript(&project.huddle(&["undo", "claude-1"])), @"
    exit 1
    delete new/a.txt
    @@ -1 +0,0 @@
    -by a
    change poem.txt
    @@ -1,4 +1,4 @@
    -one
    +1
     2
     3
     4
    error: there is no terminal to ask on
      nothing was changed
    hint: run it again with `--yes`
    ");
    assert_eq!(project.tree(), before);

    project.huddle(&["undo", "claude-1", "--yes"]).ok();
    assert_eq!(project.read("poem.txt"), POEM.replace('9', "nine"));
    assert!(!project.path("new").exists());
    assert_mentions(&a.news(), &["took back claude-1's edits in new/a.txt, poem.txt"]);
    assert_mentions(&project.huddle(&["undo", "claude-1"]).ok(), &["Nothing to undo"]);
    assert_eq!(project.json(&["changes", "claude-1"])["sessions"], json!([]));

    project.huddle(&["undo", "you", "--yes"]).ok();
    assert_eq!(project.tree(), before);
    a.edit("new/a.txt", "by a, again\n").passed();
    project.huddle(&["undo", "claude-1", "new", "--yes"]).ok();
    assert_eq!(project.status(), " M b.rs\n M poem.txt\n");
}

#[test]
fn a_conflict_refuses_the_whole_undo() {
    let project = Project::new();
    let (_a, b) = co_authors(&project);
    b.edit("poem.txt", project.read("poem.txt").replace("one", "uno")).silent();
    let before = project.tree();
    insta::assert_snapshot!(project.transcript(&project.huddle(&["undo", "claude-1", "--yes"])), @"
    exit 1
    error: cannot undo claude-1's edits
      `poem.txt`: a later change at line 1 conflicts
      nothing was changed
    hint: name just the other files, or pick a version with `huddle restore PATH --list`
    ");
    assert_eq!(project.tree(), before);
}

#[test]
fn undo_leaves_committed_edits_and_the_persons_own_and_follows_in_the_index() {
    let project = Project::new();
    project.commit_files(&[("poem.txt", POEM)]);
    let a = project.codex();
    a.edit("poem.txt", POEM.replace('1', "one")).silent();
    project.git(&["commit", "-am", "Work"]);
    project.write("poem.txt", project.read("poem.txt").replace('5', "five"));
    a.edit("poem.txt", project.read("poem.txt").replace('9', "nine")).passed();
    a.edit("new.txt", "new\n").silent();
    project.git(&["add", "."]);

    project.huddle(&["undo", "codex-1", "--yes"]).ok();
    assert_eq!(project.read("poem.txt"), POEM.replace('1', "one").replace('5', "five"));
    assert_eq!(project.status(), "M  poem.txt\n");
}

#[test]
fn undo_brings_back_what_a_session_wiped_out() {
    let project = Project::new();
    project.write("a.rs", "the person's\n");
    project.write("drafts/plan.md", "plan\n");
    let (a, before) = (project.codex(), project.tree());
    a.shell("git checkout . && rm -r drafts").silent();
    project.huddle(&["undo", "codex-1", "--yes"]).ok();
    assert_eq!(project.tree(), before);
}

#[test]
fn binaries_modes_links_deletions_and_renames_survive_the_round_trip() {
    let project = Project::new();
    project.write("logo.png", b"\x89PNG\0\xff\r\n");
    project.write("run.sh", "#!/bin/sh\r\n");
    project.set_mode("run.sh", 0o750);
    symlink("a.rs", project.path("link")).unwrap();
    project.git(&["add", "."]);
    project.git(&["commit", "-m", "Odd files"]);
    let state = || {
        (
            project.tree(),
            ["b.rs", "run.sh"].map(|file| project.path(file).exists().then(|| project.mode(file))),
        )
    };
    let (a, before) = (project.codex(), state());

    a.shell("printf 'x\\0y' > logo.png; chmod +x b.rs; ln -sf b.rs link; rm run.sh; mv src lib")
        .passed();
    let after = state();
    assert!(project.path("lib/app.rs").exists());
    project.huddle(&["undo", "codex-1", "--yes"]).ok();
    assert_eq!((state(), project.status()), (before, String::new()));
    project.huddle(&["undo", "you", "--yes"]).ok();
    assert_eq!(state(), after);
}

#[test]
fn restore_brings_back_what_the_persons_own_git_destroyed() {
    let project = Project::new();
    let a = project.claude();
    a.edit("a.rs", "two\n").silent();
    a.edit("a.rs", "three\n").silent();
    a.edit("new/file.rs", "new\n").silent();
    project.git(&["reset", "--hard"]);
    project.git(&["clean", "-fdx"]);

    project.huddle(&["restore", "a.rs"]).ok();
    project.huddle(&["restore", "new/file.rs"]).ok();
    assert_eq!(project.read("a.rs") + &project.read("new/file.rs"), "three\nnew\n");
    assert_eq!(project.json(&["changes"])["sessions"][0]["name"], "claude-1");

    project.write("a.rs", "by hand\n");
    project.huddle(&["restore", "a.rs", "--version", "2"]).ok();
    assert_eq!(project.read("a.rs"), "two\n");
    insta::assert_snapshot!(project.transcript(&project.huddle(&["restore", "a.rs", "--list"])), @"
    exit 0
      4  before an undo or a restore  Ns ago, 8 bytes
      3  written by claude-1  Ns ago, 6 bytes
      2  written by claude-1  Ns ago, 4 bytes  (current)
      1  before claude-1 changed it  Ns ago, 4 bytes
    ");
    assert_mentions(
        &project.huddle(&["restore", "a.rs", "--version", "9"]).refused(),
        &["no version 9", "1 to 4"],
    );
}

#[test]
fn a_file_too_large_to_journal_is_named_as_such_and_never_replaced() {
    let project = Project::new();
    let a = project.codex();
    a.edit("a.rs", "x".repeat(6 << 20)).silent();
    for command in [&["undo", "codex-1", "--yes"][..], &["restore", "a.rs"]] {
        assert_mentions(
            &project.huddle(command).refused(),
            &["`a.rs`", "too large to journal", "5 MB"],
        );
    }
    assert_eq!(project.read("a.rs").len(), 6 << 20);
}

#[test]
fn an_agents_shell_cannot_use_these_to_get_round_the_guard() {
    let project = Project::new();
    let (a, _b) = co_authors(&project);
    assert_mentions(&a.huddle(&["undo", "codex-1", "--yes"]).refused(), &["only the user"]);
    assert_mentions(&a.huddle(&["commit", "codex-1", "-m", "x"]).refused(), &["only the user"]);
    assert_mentions(&a.huddle(&["restore", "b.rs"]).refused(), &["codex-1 holds"]);
}

#[test]
fn the_journal_stores_content_once_and_drops_the_oldest_but_spares_uncommitted_work() {
    for (limit, days) in [("HUDDLE_JOURNAL_MAX_TOTAL_MB", 0), ("UNUSED", 15)] {
        let project = Project::new();
        let mut a = project.codex();
        a.inherited.push((limit, "0".to_owned()));
        for file in ["a.rs", "b.rs"] {
            a.edit(file, "two\n").silent();
        }
        a.edit("b.rs", "three\n").silent();
        project.git(&["commit", "-m", "Work", "b.rs"]);
        let database = project.database();
        let blobs = || {
            database
                .query_row("SELECT count(*) FROM blobs", [], |row| row.get::<_, u32>(0))
                .unwrap()
        };
        assert_eq!(blobs(), 3);

        project.advance_clock(Duration::from_hours(days * 24));
        a.end_turn();
        assert_eq!(blobs(), 2);
        project.huddle(&["undo", "codex-1", "--yes"]).ok();
        assert_eq!(project.read("a.rs"), "one\n");
    }
}

#[test]
fn work_that_comes_back_from_the_stash_is_whose_it_was() {
    for pop in ["git stash pop", "git stash pop && ./unknown"] {
        let project = Project::new();
        project.commit_files(&[("poem.txt", POEM)]);
        project.write("poem.txt", POEM.replace('9', "by hand"));
        let a = project.codex();
        a.edit("poem.txt", project.read("poem.txt").replace('1', "one")).silent();
        a.shell("git stash").silent();
        a.shell(pop).silent();
        project.huddle(&["undo", "codex-1", "--yes"]).ok();
        assert_eq!(project.read("poem.txt"), POEM.replace('9', "by hand"));
    }
}

#[test]
fn undo_never_takes_back_committed_lines() {
    let project = Project::new();
    let a = project.codex();
    a.shell("echo two >> a.rs && git commit -qam Two && echo three >> a.rs").passed();
    project.huddle(&["undo", "codex-1", "--yes"]).ok();
    assert_eq!(project.read("a.rs"), "one\ntwo\n");

    project.huddle(&["undo", "you", "--yes"]).ok();
    project.git(&["commit", "-am", "Three"]);
    assert_mentions(&project.huddle(&["undo", "you", "--yes"]).ok(), &["Nothing to undo"]);

    project.git(&["config", "core.autocrlf", "true"]);
    a.edit("b.rs", "one\ntwo\n").passed();
    project.git(&["commit", "-am", "Two"]);
    a.edit("b.rs", "one\ntwo\nthree\n").passed();
    project.git(&["add", "b.rs"]);
    project.huddle(&["undo", "codex-1", "--yes"]).ok();
    assert_eq!((project.read("b.rs"), project.status()), ("one\ntwo\n".to_owned(), String::new()));
}

#[test]
fn restoring_a_folder_asks_and_brings_back_all_that_was_wiped_out() {
    let project = Project::new();
    let a = project.codex();
    project.write("mine.txt", "by hand\n");
    a.edit("a.rs", "two\n").silent();
    a.edit("new.rs", "new\n").silent();
    let before = project.tree();
    a.shell("rm mine.txt").silent();
    project.git(&["reset", "--hard"]);
    project.git(&["clean", "-fd"]);

    assert_mentions(&project.huddle(&["restore", "."]).refused(), &["--yes"]);
    project.huddle(&["restore", ".", "--yes"]).ok();
    assert_eq!(project.tree(), before);
}
