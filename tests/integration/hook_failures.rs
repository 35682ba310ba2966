//! The fixture notices a hook that fails, though the agent carries on.

use crate::fixture::{Crew, HUDDLE, Project, run};

fn drop_table(project: &Project, table: &str) {
    let sql = format!("PRAGMA foreign_keys = OFF; DROP TABLE {table}");
    project.database().execute_batch(&sql).unwrap();
}

#[test]
#[should_panic(expected = "no such table: claims")]
fn an_edit_that_passes_unguarded_fails_the_test() {
    let project = Project::new();
    let a = project.claude();
    drop_table(&project, "claims");
    a.try_edit("a.rs").silent();
}

#[test]
#[should_panic(expected = "a hook failed")]
fn a_command_that_passes_unguarded_fails_the_test() {
    let project = Project::new();
    let a = project.codex();
    drop_table(&project, "sessions");
    a.try_shell("rm a.rs").silent();
}

#[test]
#[should_panic(expected = "gemini: Err")]
fn an_unreadable_payload_fails_the_test_even_with_no_room() {
    let project = Project::new();
    project.run_hook(project.command(HUDDLE).args(["hook", "gemini"]), "{");
}

#[test]
#[should_panic(expected = "cursor: Err")]
fn a_hook_whose_wiring_discards_its_errors_fails_the_test() {
    let project = Project::new();
    project.huddle(&["note", "hello"]).ok();
    let wiring = "\"$0\" hook cursor 2>/dev/null; exit 0";
    run(project.command("sh").args(["-c", wiring, HUDDLE]), b"{").ok();
}

#[test]
#[should_panic(expected = "missed its deadline")]
fn a_missed_deadline_fails_the_test() {
    let project = Project::new();
    let mut a = project.codex();
    a.inherited.push(("PATH", project.stand_in("git", "exec sleep 4")));
    a.try_shell("git reset --hard");
}

#[test]
#[should_panic(expected = "codex: Err")]
fn a_failed_hook_of_a_launched_agent_fails_the_test() {
    let project = Project::new();
    let habits = r#"build() { echo two >a.rs; echo { | "$HUDDLE" hook codex 2>/dev/null; }"#;
    Crew::new(&project, habits).run(&["race", "Count on", "--agents", "codex"]).ok();
}

#[test]
#[should_panic(expected = "expected a hook to fail")]
fn a_failure_that_is_asked_for_must_happen() {
    let project = Project::new();
    let a = project.claude();
    project.expect_hook_failure("corrupt", || a.try_edit("a.rs"));
}
