//! Verdicts hold while the room is locked or git is slow, and cost no more git for more files.

use super::{commit_all, script, write_many};
use crate::fixture::{HUDDLE, Project, Session, assert_mentions, run};

#[test]
fn an_edit_and_a_reset_are_stopped_while_another_process_holds_the_write_lock() {
    let project = Project::new();
    let (a, b) = (project.claude(), project.codex());
    a.edit("a.rs", "two\n").silent();
    b.end_turn();
    let database = project.database();
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    project.expect_hook_failure("", || {
        b.try_edit("a.rs").stopped(&["claude-1 holds a.rs"]);
        b.try_shell("git reset --hard").stopped(&["claude-1's uncommitted work in a.rs"]);
        b.try_shell("sed -i s/a/b/ a.rs").stopped(&["claude-1 holds a.rs"]);
    });
}

#[test]
fn what_cannot_be_saved_for_a_lock_is_stopped_once() {
    let project = Project::new();
    project.write("a.rs", "by hand\n");
    let a = project.codex();
    let database = project.database();
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    project.expect_hook_failure("", || {
        a.try_shell("git checkout .").stopped(&["once"]);
        a.try_shell("git checkout .").passed();
    });
}

#[test]
fn no_repeat_skips_the_question_of_whose_work_it_is() {
    let project = Project::new();
    let (a, mut b) = (project.claude(), project.codex());
    a.edit("a.rs", "two\n").silent();
    b.inherited.push(("PATH", project.stand_in("git", "exec sleep 4")));
    project.expect_hook_failure("missed its deadline", || {
        for command in ["git add -A && git commit -m x", "git reset --hard", "git reset --hard"] {
            b.try_shell(command).stopped(&["ran out of time", "your own files"]);
        }
    });
}

#[test]
fn the_runs_of_git_do_not_grow_with_the_files() {
    let [few, many] = [30, 300].map(runs_of_git);
    assert_eq!(few, many);
}

/// How often git is run at each step, while a session has this many files, which the person reformats.
fn runs_of_git(files: usize) -> Vec<(&'static str, usize)> {
    let project = Project::new();
    write_many(&project, "lib", files, |_| "1\n2\n3\n4\n5\n".to_owned());
    commit_all(&project);
    let (log, real) = (project.outside.join("runs"), which::which("git").unwrap());
    let path = project
        .stand_in("git", &format!("echo >> {}\nexec {} \"$@\"", log.display(), real.display()));
    let (mut a, mut b) = (project.claude(), project.codex());
    for session in [&mut a, &mut b] {
        session.inherited.push(("PATH", path.clone()));
    }
    let mut runs = Vec::new();
    let mut count = |step, action: &dyn Fn()| {
        project.write(&log, "");
        action();
        runs.push((step, project.read(&log).len()));
    };
    let huddle =
        |args: &[&str]| run(project.command(HUDDLE).env("PATH", &path).args(args), b"").ok();
    let is_stopped =
        |session: &Session<'_>, command| drop(session.try_shell(command).stopped(&["claude-1"]));

    count("a script", &|| a.shell(&script(&project, "edit", "sed -i s/1/one/ lib/*")).silent());
    write_many(&project, "lib", files, |_| "one\n2\n3\n4\nfive\n".to_owned());
    count("git add", &|| is_stopped(&b, "git add -A && git commit -m x"));
    count("rm", &|| is_stopped(&b, "rm -r lib"));
    count("changes", &|| assert_mentions(&huddle(&["changes", "--diff"]), &["+five"]));
    count("peers", &|| assert_mentions(&huddle(&["peers"]), &["lib/0.txt"]));
    project.git(&["commit", "--allow-empty", "-m", "Move on"]);
    project.git(&["add", "."]);
    count("undo", &|| drop(huddle(&["undo", "claude-1", "--yes"])));
    assert_eq!(project.read("lib/7.txt"), "1\n2\n3\n4\nfive\n");
    assert!(runs.iter().all(|(_, count)| *count > 0), "{runs:?}");
    runs
}

#[test]
fn clean_files_are_not_copied_however_many_are_claimed() {
    let project = Project::new();
    write_many(&project, "data", 50, |n| format!("{n}\n"));
    commit_all(&project);
    let mut a = project.codex();
    a.claim(&["data"]).passed();
    a.shell("make").silent();
    let blobs =
        project.database().query_row("SELECT count(*) FROM blobs", [], |row| row.get::<_, u32>(0));
    assert_eq!(blobs.unwrap(), 0);
}
