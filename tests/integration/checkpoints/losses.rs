//! Whatever a command destroys comes back.

use std::time::Duration;

use serde_json::json;

use super::{commit_all, script, unseen, write_many};
use crate::fixture::{Project, assert_mentions, eventually};

#[test]
fn the_persons_edit_comes_back_whatever_wrote_over_it() {
    for command in [
        "git diff | git apply -R",
        "sed -n w\\ a.rs b.rs",
        "uniq b.rs a.rs",
        "git diff --output=a.rs",
        "git reset --hard",
        "git stash && git stash drop",
        "find . -name a.rs -delete",
    ] {
        let project = Project::new();
        project.write("a.rs", "by hand\n");
        let a = project.codex();
        a.shell(&unseen(&project, command)).silent();
        assert_ne!(
            project.tree().get(std::path::Path::new("a.rs")).map(String::as_str),
            Some("by hand\\n")
        );
        project.huddle(&["restore", "a.rs"]).ok();
        assert_eq!(project.read("a.rs"), "by hand\n", "{command}");
    }
}

#[test]
fn all_the_losses_in_a_folder_come_back_whatever_the_clock_does() {
    let project = Project::new();
    project.write("a.rs", "by hand\n");
    project.write("drafts/plan.md", "plan\n");
    project.write("old.txt", "lost before the last commit\n");
    let a = project.codex();
    a.shell(&unseen(&project, "rm old.txt")).passed();
    a.shell("git commit --allow-empty -m later").passed();
    let before = project.tree();
    project.advance_clock(Duration::from_hours(1));
    a.shell("git reset --hard").silent();
    project.reset_clock();
    a.shell("git clean -fd").silent();
    project.huddle(&["restore", ".", "--yes"]).ok();
    assert_eq!(project.tree(), before);
}

#[test]
fn a_file_that_was_only_renamed_or_has_been_rewritten_since_is_not_a_loss() {
    let project = Project::new();
    for (path, content) in
        [("old.txt", "moved\n"), ("a.rs", "by hand\n"), ("b.rs", "by hand too\n")]
    {
        project.write(path, content);
    }
    let a = project.codex();
    a.shell(&unseen(&project, "mv old.txt new.txt && git checkout .")).silent();
    project.write("b.rs", "better\n");
    project.huddle(&["restore", ".", "--yes"]).ok();
    assert_eq!(project.status(), " M a.rs\n M b.rs\n?? new.txt\n");
    assert_eq!(project.read("b.rs"), "better\n");
}

#[test]
fn an_untracked_file_that_another_commit_writes_over_comes_back() {
    for command in ["git reset --hard other", "git checkout other -- new.py"] {
        let project = Project::new();
        project.git(&["switch", "-qc", "other"]);
        project.commit_files(&[("new.py", "theirs\n")]);
        project.git(&["switch", "-q", "main"]);
        project.write("new.py", "by hand\n");
        project.codex().shell(command).passed();
        assert_eq!(project.read("new.py"), "theirs\n");
        project.huddle(&["restore", "new.py"]).ok();
        assert_eq!(project.read("new.py"), "by hand\n", "{command}");
    }
}

#[test]
fn edits_in_a_submodule_and_in_a_nested_repository_come_back() {
    for command in ["rm -rf vendor", "git reset --hard --recurse-submodules && rm vendor/nested/f"]
    {
        let project = Project::new();
        for folder in ["../library", "vendor/nested"] {
            project.write(format!("{folder}/f"), "one\n");
            for step in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "Start"]] {
                project.git(&[&["-C", folder], step].concat());
            }
        }
        project.git(&[
            "-c",
            "protocol.file.allow=always",
            "submodule",
            "add",
            "../library",
            "vendor/sub",
        ]);
        project.git(&["commit", "-qm", "Add a submodule"]);
        for file in ["vendor/sub/f", "vendor/nested/f"] {
            project.write(file, "by hand\n");
        }
        project.codex().shell(command).passed();
        project.huddle(&["restore", "vendor", "--yes"]).ok();
        assert_eq!(
            project.read("vendor/sub/f") + &project.read("vendor/nested/f"),
            "by hand\nby hand\n",
            "{command}"
        );
    }
}

#[test]
fn what_a_removed_worktree_held_comes_back() {
    for place in ["trees/feature", "../feature"] {
        let project = Project::new();
        let worktree = project.worktree(place);
        let a = project.unstarted("claude", &worktree).started();
        a.edit("a.rs", "by a\n").silent();
        a.exit();
        project.write(worktree.join("notes.md"), "by hand\n");
        project.codex().shell(&format!("git worktree remove --force {place}")).passed();
        assert!(!worktree.exists());
        project.huddle(&["restore", place, "--yes"]).ok();
        assert_eq!(
            project.read(worktree.join("a.rs")) + &project.read(worktree.join("notes.md")),
            "by a\nby hand\n"
        );
    }
}

#[test]
fn a_file_that_git_is_told_not_to_look_at_comes_back() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let project = Project::new();
        let a = project.codex();
        a.shell("make").silent();
        project.git(&["update-index", flag, "a.rs"]);
        project.write("a.rs", "by hand\n");
        a.shell(&unseen(&project, "git show HEAD:a.rs > a.rs")).silent();
        project.huddle(&["restore", ".", "--yes"]).ok();
        assert_eq!(project.read("a.rs"), "by hand\n", "{flag}");
    }
}

#[test]
fn a_write_that_keeps_the_size_and_the_time_is_seen() {
    let project = Project::new();
    project.write("a.rs", "111\n");
    let a = project.codex();
    a.shell("make").silent();
    let forge = "touch -r a.rs ../time && echo 222 > a.rs && touch -r ../time a.rs";
    crate::fixture::run(project.command("sh").args(["-c", forge]), b"").ok();
    a.shell("git checkout .").silent();
    project.huddle(&["restore", "a.rs"]).ok();
    assert_eq!(project.read("a.rs"), "222\n");
}

#[test]
fn filtered_files_and_odd_names_are_undone_to_what_git_would_check_out() {
    let project = Project::new();
    project.commit_files(&[
        (".gitattributes", "*.txt eol=crlf\n"),
        ("a b\n[c].txt", "1\r\n2\r\n"),
        ("empty", ""),
    ]);
    std::os::unix::fs::symlink("a.rs", project.path("link.txt")).unwrap();
    commit_all(&project);
    let (a, before) = (project.codex(), project.tree());
    a.shell(&script(
        &project,
        "mangle",
        "for f in *.txt empty; do rm \"$f\"; echo x > \"$f\"; done",
    ))
    .silent();
    project.huddle(&["undo", "codex-1", "--yes"]).ok();
    assert_eq!(project.tree(), before);
}

#[test]
fn hundreds_of_overwritten_files_are_announced_and_all_come_back() {
    let project = Project::new();
    write_many(&project, "lib", 800, |_| "one\n".to_owned());
    commit_all(&project);
    let (a, b) = (project.claude(), project.codex());
    a.shell(&script(&project, "write", "for f in lib/*; do echo \"by a: $f\" > $f; done")).silent();
    project.huddle(&["changes"]).ok();
    let before = project.tree();
    let told =
        b.shell(&script(&project, "wreck", "for f in lib/*; do echo by b > $f; done")).passed();
    assert_mentions(&told, &["lib/0.txt", "which claude-1 holds"]);
    assert_mentions(&a.news(), &["lib/0.txt", "codex-1"]);
    project.huddle(&["restore", "lib", "--yes"]).ok();
    assert_eq!(project.tree(), before);
}

#[test]
fn a_flood_of_untracked_files_does_not_keep_a_note_from_being_saved() {
    let project = Project::new();
    write_many(&project, "deps/all", 5_000, |n| format!("{n}\n"));
    project.write("notes.txt", "by hand\n");
    let a = project.codex();
    eventually("the command passes", || a.shell("git clean -fd").stop.is_none());
    assert_eq!(project.status(), "");
    project.huddle(&["restore", "notes.txt"]).ok();
    assert_eq!(project.read("notes.txt"), "by hand\n");
}

#[test]
fn files_that_are_not_saved_are_reported_once_and_never_taken_for_a_sessions() {
    let project = Project::new();
    project.write("data.csv", "x".repeat(1 << 20));
    let mut a = project.codex();
    a.inherited.push(("HUDDLE_JOURNAL_MAX_TOTAL_MB", "0".to_owned()));
    let first = a.shell("make");
    assert_mentions(
        first.raw["systemMessage"].as_str().unwrap(),
        &["1 uncommitted file", "data.csv"],
    );
    assert!(a.shell(&unseen(&project, "echo more >> data.csv")).raw.is_null());
    assert_mentions(&project.huddle(&["undo", "codex-1", "--yes"]).refused(), &["data.csv"]);
    assert_eq!(project.read("data.csv").len(), (1 << 20) + 5);
}

#[test]
fn the_persons_work_outlasts_the_journals_age_limit() {
    let project = Project::new();
    project.write("a.rs", "by hand\n");
    let a = project.codex();
    a.shell(&unseen(&project, "true")).silent();
    project.advance_clock(Duration::from_hours(24 * 15));
    a.prompt("go on");
    a.hook("Stop", json!({}));
    a.shell(&unseen(&project, "echo generated > a.rs && git commit -qam gen")).passed();
    project.huddle(&["restore", "a.rs"]).ok();
    assert_eq!(project.read("a.rs"), "by hand\n");
}

#[test]
fn a_worktree_that_a_script_reaches_by_a_relative_path_is_saved_first() {
    let project = Project::new();
    project.worktree("../feature");
    project.write("../feature/a.rs", "by hand\n");
    project.codex().shell(&unseen(&project, "echo 2 > ../feature/a.rs")).passed();
    project.huddle(&["undo", "codex-1", "--yes"]).ok();
    assert_eq!(project.read("../feature/a.rs"), "by hand\n");
}

#[test]
fn work_that_a_peer_writes_over_is_announced_even_if_head_moves_too() {
    for then in ["echo b > a.rs && git commit -qam b", "git checkout -qf other && echo b > a.rs"] {
        let project = Project::new();
        project.git(&["switch", "-qc", "other"]);
        project.commit_files(&[("a.rs", "other\n")]);
        project.git(&["switch", "-q", "main"]);
        let (a, b) = (project.claude(), project.codex());
        a.edit("a.rs", "by a\n").silent();
        b.shell(&unseen(&project, then)).passed();
        assert_mentions(&a.news(), &["a.rs, which you hold", "codex-1"]);
        project.huddle(&["restore", "a.rs"]).ok();
        assert_eq!(project.read("a.rs"), "by a\n", "{then}");
    }
}

#[cfg(unix)]
#[test]
fn a_folder_that_was_moved_and_linked_is_put_back() {
    let project = Project::new();
    project.write("src/app.rs", "by hand\n");
    project.write("src/notes.txt", "notes\n");
    let before = project.tree();
    project.codex().shell(&unseen(&project, "mv src lib && ln -s lib src")).passed();
    project.huddle(&["undo", "codex-1", "--yes"]).ok();
    assert_eq!(project.tree(), before);
}

#[test]
fn what_an_undo_of_an_undo_brought_back_is_restored_with_its_folder() {
    let project = Project::new();
    project.codex().edit("a.rs", "two\n").silent();
    project.huddle(&["undo", "codex-1", "--yes"]).ok();
    project.huddle(&["undo", "you", "--yes"]).ok();
    project.git(&["checkout", "."]);
    project.huddle(&["restore", ".", "--yes"]).ok();
    assert_eq!(project.read("a.rs"), "two\n");
}
