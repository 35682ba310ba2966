//! What the end of a turn needs, and who may read what was said.

use serde_json::{Value, json};

use super::{Notifications, ask_to_run, needs, say};
use crate::fixture::{Crew, Project, assert_mentions};

#[test]
fn a_question_waits_for_the_next_prompt_and_a_statement_for_nothing() {
    let project = Project::new();
    let notified = Notifications::new(&project);
    let codex = project.codex();
    say(&codex, "Why did it fail?\n\nSee https://example.com/?q=1\n\n```\nread()?\n```");
    assert_eq!(needs(&project, "codex-1"), Value::Null);
    codex.prompt("Go on");
    say(&codex, "It is in. Shall I commit?");
    codex.hook("SubagentStop", json!({}));
    assert_eq!(project.peer("codex-1")["needs_you"]["detail"], "Shall I commit?");
    assert_eq!(project.peer("codex-1")["state"], "idle");
    codex.prompt("Yes");
    assert_eq!(needs(&project, "codex-1"), Value::Null);
    notified.exactly(&["question"]);
}

#[test]
fn a_turn_that_a_note_extends_has_not_ended_on_its_question() {
    let project = Project::new();
    let (claude, mut codex) = (project.claude(), project.codex());
    codex.note("claude-1", "one more thing");
    claude.hook("Stop", json!({"last_assistant_message": "Shall I?"})).stopped(&["one more"]);
    assert_eq!(needs(&project, "claude-1"), Value::Null);
}

#[test]
fn a_usage_limit_is_one_need_until_the_next_prompt_and_other_failures_are_none() {
    let project = Project::new();
    let notified = Notifications::new(&project);
    let (claude, codex) = (project.claude(), project.codex());
    say(&claude, "Half done.");
    claude.prompt("Go on");
    claude.hook("StopFailure", json!({"error": "server_error"}));
    codex.hook("PostModelRequest", json!({"status": "completed", "error": null}));
    codex.hook("PostModelRequest", json!({"status": "failed", "error": "stream closed"}));
    assert_eq!(project.json(&["status"])["needs_you"], json!([]));

    let limit = "You’ve hit your usage limit. Try again later.";
    for _ in 0..2 {
        claude.hook("StopFailure", json!({"error": "rate_limit", "last_assistant_message": limit}));
        codex.hook("PostModelRequest", json!({"status": "failed", "error": limit}));
    }
    project.huddle(&["connect", "claude", "codex", "--yes"]).ok();
    assert_eq!(project.json(&["status"])["next"], "huddle handoff claude-1 codex");
    for (name, session) in [("claude-1", &claude), ("codex-1", &codex)] {
        let peer = project.peer(name);
        assert_eq!((&peer["state"], &peer["needs_you"]["detail"]), (&json!("idle"), &json!(limit)));
        session.prompt("Try again");
        assert_eq!(needs(&project, name), Value::Null);
    }
    assert_eq!(project.peer("claude-1")["last_message"], "Half done.");
    notified.exactly(&["usage_limit"; 2]);
}

#[test]
fn a_note_needs_the_person_until_it_is_read_and_a_prompt_comes_before_it() {
    let project = Project::new();
    let notified = Notifications::new(&project);
    let mut claude = project.claude();
    claude.note("all", "for the others");
    assert_eq!(needs(&project, "claude-1"), Value::Null);
    claude.note("you", "which rounding mode?");
    assert_eq!(notified.exactly(&["note"])[0]["text"], "which rounding mode?");
    claude.huddle(&["note", "--to", "you", "and which currency?"]).ok();
    claude.call("huddle_check_in", json!({})).passed();
    ask_to_run(&claude, "make");
    assert_eq!(needs(&project, "claude-1"), "permission");
    claude.end_turn();
    assert_eq!(needs(&project, "claude-1"), "note");
    project.huddle(&["notes"]).ok();
    assert_eq!(needs(&project, "claude-1"), Value::Null);
    notified.exactly(&["note", "note", "permission"]);
}

#[test]
fn a_headless_run_waits_for_nobody() {
    let project = Project::new();
    let notified = Notifications::new(&project);
    let mut claude = project.claude();
    claude.inherited.push(("CLAUDE_CODE_SESSION_ATTENDED", "0".to_owned()));
    ask_to_run(&claude, "make");
    assert_eq!(needs(&project, "claude-1"), Value::Null);
    say(&claude, "Shall I?");
    claude.hook("StopFailure", json!({"error": "rate_limit"}));
    assert_eq!(needs(&project, "claude-1"), Value::Null);
    assert_eq!(project.peer("claude-1")["last_message"], "Shall I?");

    // A program that is no shell stands for `codex exec`, and has that word among its arguments.
    let stop = json!({"session_id": "s", "cwd": project.root, "hook_event_name": "Stop", "last_assistant_message": "Shall I?"});
    let mut host = project.command("find");
    host.args([".", "-maxdepth", "0", "-exec", crate::fixture::HUDDLE, "hook", "codex", ";"]);
    project.run_hook(&mut host, stop.to_string());
    notified.exactly(&["question"]);
    project.run_hook(host.args(["-name", "exec"]), stop.to_string());
    notified.exactly(&["question"]);
}

#[test]
fn a_worker_waits_for_nobody() {
    let project = Project::new();
    let habits = r#"build() {
        echo two >a.rs
        echo '{"session_id":"s","cwd":"'"$PWD"'","hook_event_name":"Stop","last_assistant_message":"Shall I?"}' |
            "$HUDDLE" hook codex >/dev/null 2>>"$outside/hooks.log"
    }"#;
    let crew = Crew::new(&project, habits);
    let verify = project.read("../home/huddle/config.toml");
    let notified = Notifications::new(&project);
    project.write("../home/huddle/config.toml", format!("{verify}\n{}", notified.setting()));
    crew.run(&["join", "Count on", "--agents", "codex"]).ok();
    let asked = "SELECT count(*) FROM sessions WHERE last_message = 'Shall I?'";
    assert_eq!(project.database().query_row(asked, [], |row| row.get(0)), Ok(1));
    notified.exactly(&[]);
}

#[test]
fn the_last_message_is_redacted_plain_and_bounded_and_outlasts_the_session() {
    let project = Project::new();
    let codex = project.codex();
    let token = format!("ghp_{}", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6");
    let middle = "é and more. ".repeat(5_000);
    say(&codex, &format!("\x1b]0;title\x07First {token}\n{middle}\n\nIs {token} yours?"));
    let peer = project.peer("codex-1");
    let kept = peer["last_message"].as_str().unwrap();
    assert!(kept.starts_with("First [REDACTED") && kept.ends_with("] yours?"), "{kept}");
    assert!(kept.len() <= 2_000, "{}", kept.len());
    codex.prompt("Go on");
    ask_to_run(&codex, &format!("deploy {token}"));
    let stored = |column: &str| -> Option<String> {
        let sql = format!("SELECT {column} FROM sessions WHERE name = 'codex-1'");
        project.database().query_row(&sql, [], |row| row.get(0)).unwrap()
    };
    assert!(!format!("{peer}{}", stored("needs").unwrap()).contains(&token[4..]));
    codex.exit();
    assert_eq!((stored("last_message").as_deref(), stored("needs")), (Some(kept), None));
}

#[test]
fn no_model_is_shown_what_another_said_or_asked() {
    let project = Project::new();
    let (asker, runner) = (project.codex(), project.codex());
    say(&asker, "Is it a zebra?");
    ask_to_run(&runner, "feed zebra");
    let mut claude = project.unstarted("claude", &project.root);
    let mut heard = claude.hook("SessionStart", json!({"source": "startup"})).text;
    heard += &claude.call("huddle_check_in", json!({})).passed();
    for command in ["peers", "status", "story"] {
        heard += &claude.huddle(&[command]).ok();
        heard += &claude.huddle(&[command, "--json"]).ok();
    }
    assert_mentions(&heard, &["Needs user codex-1 asks a question"]);
    assert!(!heard.contains("zebra"), "{heard}");
}

#[test]
fn an_enormous_last_message_is_read_within_the_deadline() {
    let project = Project::new();
    let claude = project.claude();
    for filler in [".".repeat(50_000), "word ".repeat(1_000_000)] {
        claude.prompt("Go on");
        claude.hook("Stop", json!({"last_assistant_message": format!("{filler}x. Round up?")}));
        assert_eq!(project.peer("claude-1")["needs_you"]["detail"], "Round up?");
    }
}
