//! The person's `notify` command.

use serde_json::json;

use super::{Notifications, ask_to_run, needs, say, wait_for_notify};
use crate::fixture::{Project, assert_mentions, eventually, processes_in};

fn set(project: &Project, command: &str) {
    project.write("../home/huddle/config.toml", format!("notify = {}", json!(command)));
}

#[test]
fn it_reads_the_need_as_json_and_an_agents_words_are_never_run() {
    let project = Project::new();
    let notified = Notifications::new(&project);
    let question = "Is $(touch made) or '; touch made; ' right?";
    let codex = project.codex();
    say(&codex, question);
    let expected = json!({
        "repository": project.root, "session": "codex-1", "agent": "codex", "reason": "question",
        "since": project.peer("codex-1")["needs_you"]["since"],
        "title": "codex-1 asks a question", "text": question,
    });
    assert_eq!(notified.exactly(&["question"]), [expected]);
    assert!(!project.path("made").exists() && !project.path("../home/huddle/made").exists());
}

#[test]
fn a_repository_can_neither_set_it_nor_supply_its_program() {
    let project = Project::new();
    let made = project.outside.join("made");
    let script = format!("touch {}", made.display());
    project.write("huddle.toml", format!("notify = '{script}'\non_conflict = 'deny'"));
    let (claude, mut codex) = (project.claude(), project.codex());
    say(&claude, "Shall I?");
    assert_mentions(&project.huddle(&["peers"]).stderr, &["`notify` in", "is ignored"]);
    codex.claim(&["a.rs"]).passed();
    assert_eq!(claude.try_edit("a.rs").stop.unwrap(), "deny");

    project.write("tell.sh", script);
    set(&project, "sh tell.sh");
    ask_to_run(&codex, "make");
    wait_for_notify(&project);
    assert!(!made.exists());
}

#[test]
fn a_failure_harms_nothing_and_doctor_reports_it_until_a_run_succeeds() {
    let project = Project::new();
    let codex = project.codex();
    let doctor_after = |command: &str| {
        set(&project, command);
        codex.prompt("Go on");
        say(&codex, "Shall I?");
        assert_eq!(needs(&project, "codex-1"), "question");
        wait_for_notify(&project);
        project.huddle(&["doctor", "aider"]).stdout
    };
    assert_mentions(&doctor_after("no-such-program"), &["your command failed", "exited with 127"]);
    assert_mentions(&doctor_after("echo no display >&2; exit 3"), &["exited with 3: no display"]);
    assert!(!doctor_after("true").contains("notify"));
}

#[test]
fn one_that_hangs_holds_up_no_hook_and_is_ended() {
    let project = Project::new();
    set(&project, "touch started; sleep 600");
    let codex = project.codex();
    // This reads the hook's output to its end.
    say(&codex, "Shall I?");
    let folder = project.outside.join("home/huddle");
    eventually("it starts", || folder.join("started").exists());
    assert_ne!(processes_in(&folder), []);
    wait_for_notify(&project);
    assert_eq!(processes_in(&folder), []);
    assert_mentions(&project.huddle(&["doctor", "aider"]).stdout, &["timed out"]);
}
