//! Whom a session is told, at check-in, that it is likely to meet.

use serde_json::json;

use crate::fixture::{Project, Session};

/// The line that follows the greeting, unless the room's state does at once.
fn forecast(session: &mut Session<'_>, task: &str) -> Option<String> {
    let result = session.call("huddle_check_in", json!({"task": task})).passed();
    let line = result.lines().nth(1).unwrap();
    (!["Peers:", "No other session is here now."].contains(&line)).then(|| line.to_owned())
}

fn with_a_changelog() -> Project {
    let project = Project::new();
    for file in ["src/tax.rs", "src/login.rs", "src/routes.rs"] {
        project.commit_files(&[(file, "one\n"), ("CHANGELOG.md", file)]);
    }
    project
}

#[test]
fn a_new_task_is_told_once_of_peers_in_the_files_that_it_names_or_most_commits_touch() {
    let project = with_a_changelog();
    let (mut a, b, mut c) = (project.claude(), project.codex(), project.codex());
    assert_eq!(forecast(&mut a, "Add login to the routes"), None);
    b.edit("src/rates.rs", "new\n").passed();
    b.edit("b.rs", "two\n").passed();

    let task = "Round tax by the rates, in src/routes.rs";
    insta::assert_snapshot!(forecast(&mut c, task).unwrap(), @"You are likely to meet claude-1 in CHANGELOG.md, src/routes.rs; codex-1 in src/rates.rs. You need not wait for them: only their own lines are protected.");
    assert_eq!(forecast(&mut c, task), None);
}

#[test]
fn a_reserved_file_is_not_said_to_be_open() {
    let project = Project::new();
    let (mut a, mut b) = (project.claude(), project.codex());
    a.claim(&["src"]).passed();
    insta::assert_snapshot!(forecast(&mut b, "Speed up app.rs").unwrap(), @"Ask before you edit where claude-1 has reserved src/app.rs.");
}

#[test]
fn nothing_is_said_of_peers_in_other_files() {
    let project = Project::new();
    let (mut a, mut b) = (project.claude(), project.codex());
    forecast(&mut a, "Mend a.rs");
    a.edit("a.rs", "two\n").passed();
    assert_eq!(forecast(&mut b, "Mend b.rs"), None);
}

#[test]
fn nothing_is_said_of_peers_that_have_left_or_are_in_another_checkout() {
    let project = with_a_changelog();
    let mut gone = project.claude();
    forecast(&mut gone, "Round tax");
    gone.exit();
    let mut elsewhere = project.unstarted("codex", &project.worktree("../other")).started();
    forecast(&mut elsewhere, "Round tax");
    elsewhere.edit("src/tax.rs", "two\n").passed();
    assert_eq!(forecast(&mut project.codex(), "Round tax"), None);
}
