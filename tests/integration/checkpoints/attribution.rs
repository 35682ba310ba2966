//! Whose a command's changes are.

use serde_json::json;

use super::{Started, changes, script, unseen};
use crate::fixture::{Project, assert_mentions};

#[test]
fn what_a_script_changes_is_its_sessions_work() {
    let project = Project::new();
    project.commit_files(&[("package-lock.json", "{}\n")]);
    project.write("b.rs", "by hand\n");
    let (a, b) = (project.claude(), project.codex());
    let install =
        script(&project, "npm", "echo two >> a.rs; echo new > new.rs; echo x >> package-lock.json");
    a.shell(&install).silent();

    insta::assert_snapshot!(project.transcript(&project.huddle(&["changes"])), @"
    exit 0
    claude-1  working
      modified  a.rs  by a command
      modified  package-lock.json  by a command
      new       new.rs  by a command
    you
      modified  b.rs
    ");
    assert_eq!(project.claims_of("claude-1"), ["a.rs", "new.rs"]);
    b.shell("git reset --hard").stopped(&["claude-1", "a.rs, package-lock.json"]);
    b.edit("new.rs", "mine\n").stopped(&["claude-1 holds new.rs"]);

    project.huddle(&["undo", "claude-1", "--yes"]).ok();
    assert_eq!(project.status(), " M b.rs\n");
    project.huddle(&["undo", "you", "--yes"]).ok();
    project.huddle(&["commit", "claude-1", "-m", "Install"]).ok();
    assert_eq!(project.status(), " M b.rs\n");
}

#[test]
fn undo_of_a_script_keeps_the_persons_lines_in_the_same_file() {
    let project = Project::new();
    project.write("a.rs", "one\nby hand\n");
    let a = project.codex();
    a.shell(&unseen(&project, "echo script >> a.rs")).silent();
    assert_mentions(
        &project.huddle(&["changes"]).ok(),
        &["a.rs  by a command  also holds work by you"],
    );
    project.huddle(&["undo", "codex-1", "--yes"]).ok();
    assert_eq!(project.read("a.rs"), "one\nby hand\n");
}

#[test]
fn a_third_sessions_command_does_not_hide_who_overwrote_a_file() {
    let project = Project::new();
    let (a, b, c) = (project.claude(), project.codex(), project.codex());
    a.edit("a.rs", "by a\n").silent();
    let by_b = Started::new(&project, &b, &script(&project, "format", "echo by b > a.rs"));
    by_b.run();
    let by_c = Started::new(&project, &c, "make");
    assert_mentions(&by_b.end().passed(), &["a.rs, which claude-1 holds"]);
    by_c.end().silent();

    assert_mentions(&a.news(), &["a.rs, which you hold, changed while codex-1 ran"]);
    project.huddle(&["undo", "codex-1", "--yes"]).ok();
    assert_eq!(project.read("a.rs"), "by a\n");
}

#[test]
fn an_edit_does_not_hide_what_a_running_script_did_to_the_file_before_it() {
    let project = Project::new();
    let (a, b) = (project.claude(), project.codex());
    a.edit("a.rs", "by a\n").silent();
    let by_b = Started::new(&project, &b, &script(&project, "format", "echo by b > a.rs"));
    by_b.run();
    assert_mentions(&a.edit("a.rs", "by b\nand a\n").passed(), &["changed while codex-1 ran"]);
    assert_mentions(&by_b.end().passed(), &["a.rs, which claude-1 holds"]);
}

#[test]
fn a_running_scripts_work_is_guarded_before_it_ends() {
    let project = Project::new();
    let (a, b) = (project.claude(), project.codex());
    let by_a = Started::new(&project, &a, &script(&project, "generate", "echo two > a.rs"));
    by_a.run();
    b.shell("git reset --hard").stopped(&["claude-1", "a.rs"]);
    a.huddle(&["commit", "claude-1", "-m", "Generate"]).ok();
    assert_eq!(project.status(), "");
}

#[test]
fn of_commands_that_overlap_the_one_that_names_or_holds_a_file_has_changed_it() {
    let project = Project::new();
    let (a, b) = (project.claude(), project.codex());
    a.edit("a.rs", "by a\n").silent();
    let by_a = Started::new(&project, &a, &script(&project, "format", "echo tidy >> a.rs"));
    let by_b =
        Started::new(&project, &b, &format!("{} b.rs", script(&project, "bump", "echo 2 > $1")));
    by_a.run();
    by_b.run().end().silent();
    assert_mentions(&by_a.end().passed(), &["a.rs", "codex-1", "counts as your work"]);
    assert_eq!(changes(&project), ["claude-1 a.rs by command", "codex-1 b.rs by command"]);
}

#[test]
fn what_is_unsure_is_protected_and_left_alone_until_it_is_assigned() {
    let project = Project::new();
    let (a, b, c) = (project.claude(), project.codex(), project.codex());
    let by_a = Started::new(&project, &a, "make");
    let by_b = Started::new(&project, &b, &script(&project, "generate", "echo two > a.rs"));
    assert_mentions(&by_b.run().end().passed(), &["a.rs changed", "claude-1", "--assign codex-1"]);
    assert_mentions(&by_a.end().passed(), &["a.rs changed", "codex-1", "--assign claude-1"]);
    insta::assert_snapshot!(project.transcript(&project.huddle(&["changes"])), @"
    exit 0
    claude-1  working
      modified  a.rs  unsure: may be by codex-1
    hint: settle what is unsure with `huddle changes --assign SESSION PATH...`
    ");

    c.shell("git checkout .").stopped(&["claude-1", "codex-1"]);
    for name in ["claude-1", "codex-1"] {
        assert_mentions(&project.huddle(&["undo", name, "--yes"]).ok(), &["Nothing to undo"]);
        assert_mentions(
            &project.huddle(&["commit", name, "-m", "x"]).ok(),
            &["Left a.rs, which is unsure"],
        );
    }
    b.try_shell("git add a.rs").stopped(&["claude-1", "repeat"]);
    assert_mentions(
        &c.huddle(&["changes", "--assign", "codex-2", "a.rs"]).refused(),
        &["only the user"],
    );

    b.huddle(&["changes", "--assign", "codex-1", "a.rs"]).ok();
    assert_eq!(changes(&project), ["codex-1 a.rs by command"]);
    assert_eq!(project.claims_of("codex-1"), ["a.rs"]);
    project.huddle(&["undo", "codex-1", "--yes"]).ok();
    assert_eq!(project.status(), "");
}

#[test]
fn the_person_can_take_back_a_hand_edit_made_while_a_command_ran_and_give_one_away() {
    let project = Project::new();
    let a = project.codex();
    let slow = Started::new(&project, &a, "make");
    project.write("a.rs", "by hand\n");
    slow.end().silent();
    project.write("src/app.rs", "also by hand\n");

    project.huddle(&["changes", "--assign", "you", "a.rs"]).ok();
    assert_mentions(
        &project.huddle(&["changes", "--assign", "codex-1", "src"]).ok(),
        &["src/app.rs"],
    );
    assert_eq!(changes(&project), ["codex-1 src/app.rs by command", "you a.rs"]);
    assert_eq!(project.claims_of("codex-1"), ["src/app.rs"]);
    assert_mentions(
        &project.huddle(&["changes", "--assign", "you", "b.rs"]).refused(),
        &["`b.rs` has no uncommitted"],
    );
    project.huddle(&["undo", "codex-1", "--yes"]).ok();
    assert_eq!(project.status(), " M a.rs\n");
}

#[test]
fn a_command_that_may_never_have_run_is_not_sure_to_have_changed_anything() {
    let project = Project::new();
    let a = project.claude();
    a.try_shell("make").silent();
    project.write("a.rs", "by hand, while the prompt was open\n");
    a.hook("Interrupt", json!({}));
    assert_eq!(changes(&project), ["claude-1 a.rs by command unsure"]);
    assert_mentions(&project.huddle(&["undo", "claude-1", "--yes"]).ok(), &["Nothing to undo"]);

    project.write("b.rs", "by hand, later\n");
    a.prompt("Go on");
    a.shell("make").passed();
    assert_eq!(changes(&project)[1], "you b.rs");
}

#[test]
fn following_head_and_going_through_the_stash_are_nobodys_edits() {
    let project = Project::new();
    let poem = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";
    project.commit_files(&[("poem.txt", poem), ("other.txt", poem)]);
    project.git(&["switch", "-qc", "upstream"]);
    let upstream = poem.replace('9', "nine");
    project.commit_files(&[
        ("poem.txt", &upstream),
        ("other.txt", &upstream),
        ("b.rs", "upstream\n"),
    ]);
    project.git(&["switch", "-q", "main"]);
    let (a, b) = (project.claude(), project.codex());
    project.write("poem.txt", poem.replace('1', "by hand"));
    a.edit("other.txt", poem.replace('1', "by a")).silent();
    let expected = ["claude-1 other.txt", "you poem.txt"];

    b.shell(&unseen(&project, "git stash")).passed();
    assert_mentions(&a.news(), &["other.txt", "codex-1"]);
    b.shell(&unseen(&project, "git stash pop")).silent();
    assert_eq!(changes(&project), expected);
    b.shell(&unseen(&project, "git merge --autostash upstream")).passed();
    assert_eq!(project.read("poem.txt"), upstream.replace('1', "by hand"));
    assert_eq!(changes(&project), expected);
    assert_mentions(&project.huddle(&["undo", "codex-1", "--yes"]).ok(), &["Nothing to undo"]);
}

#[test]
fn a_script_that_goes_into_another_worktree_is_followed_there() {
    let project = Project::new();
    let feature = project.worktree("../feature");
    let a = project.codex();
    a.shell(&format!("cd {} && {}", feature.display(), script(&project, "bump", "echo 2 > a.rs")))
        .passed();
    assert_eq!(changes(&project), ["codex-1 a.rs by command"]);
}

#[test]
fn work_that_was_released_and_then_edited_is_still_guarded_from_being_discarded() {
    let project = Project::new();
    let (mut a, b) = (project.claude(), project.codex());
    a.edit("a.rs", "by a\n").silent();
    a.call("huddle_release", json!({})).passed();
    b.edit("a.rs", "by a\nby b\n").silent();
    b.shell("git checkout -- a.rs").stopped(&["claude-1's uncommitted work in a.rs"]);
    b.try_shell("git add a.rs").stopped(&["claude-1's uncommitted work in a.rs"]);
}

#[test]
fn work_stays_its_sessions_when_the_person_pulls_under_it() {
    let project = Project::new();
    let poem = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";
    project.commit_files(&[("poem.txt", poem)]);
    let (a, b) = (project.claude(), project.codex());
    let mut upstream = poem.to_owned();
    for (own, theirs) in [("1", "9"), ("3", "7")] {
        a.edit("poem.txt", project.read("poem.txt").replace(own, "by a")).passed();
        upstream = upstream.replace(theirs, "upstream");
        project.git(&["stash", "-q"]);
        project.commit_files(&[("poem.txt", &upstream)]);
        project.git(&["stash", "pop", "-q"]);
        assert_eq!(changes(&project), ["claude-1 poem.txt"]);
        assert!(!project.huddle(&["changes"]).ok().contains("also holds"));
        b.shell("git checkout -- .").stopped(&["claude-1's uncommitted work in poem.txt"]);
    }
    project.huddle(&["undo", "claude-1", "--yes"]).ok();
    assert_eq!(project.read("poem.txt"), upstream);
}

#[test]
fn a_file_that_a_command_only_uncovers_stays_the_persons() {
    let project = Project::new();
    project.commit_files(&[(".gitignore", ".env\n")]);
    project.write(".env", "by hand\n");
    project.write("a.rs", "stashed by hand\n");
    project.git(&["stash", "-q"]);
    let a = project.codex();
    a.shell("git stash pop").passed();
    project.advance_clock(std::time::Duration::from_mins(1));
    a.shell("true > .gitignore; ./build.sh").passed();
    assert_eq!(changes(&project), ["codex-1 .gitignore by command", "you a.rs", "you .env"]);
}

#[test]
fn a_holder_may_discard_what_a_peers_script_did_to_its_file() {
    let project = Project::new();
    let (a, b) = (project.claude(), project.codex());
    b.edit("b.rs", "two\n").silent();
    a.shell(&script(&project, "format", "echo formatted > b.rs")).passed();
    b.shell("git restore b.rs").passed();
    assert_eq!(project.status(), "");
}
