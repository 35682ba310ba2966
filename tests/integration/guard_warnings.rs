//! A hook that fails says so, blocks nothing, and is counted in the room.

use std::time::Duration;

use serde_json::{Value, json};

use crate::fixture::{DEBUG_VARIABLE, HUDDLE, Project, assert_mentions, files_under, run};

/// Runs a hook outside the fixture's watch, since it is meant to fail.
fn hook(project: &Project, words: &str, payload: &str) -> Value {
    let mut command = project.command(HUDDLE);
    command.env_remove(DEBUG_VARIABLE).arg("hook").args(words.split(' '));
    serde_json::from_str(&run(&mut command, payload.as_bytes()).ok()).unwrap_or_default()
}

fn failures(project: &Project) -> Value {
    project.json(&["peers"])["hook_failures"].take()
}

#[test]
fn every_event_of_every_agent_warns_by_its_own_channel_and_does_nothing_else() {
    let project = Project::new();
    project.write(".git/huddle/room.db", "not a database".repeat(100));
    let cases = [
        (
            "claude",
            "systemMessage",
            "SessionStart UserPromptSubmit PreToolUse PreSkillShellCommand \
                                     PostToolUse PostToolUseFailure PostToolBatch Stop Interrupt",
        ),
        ("codex", "systemMessage", "SessionStart UserPromptSubmit PreToolUse PostToolUse Stop"),
        ("gemini", "systemMessage", "SessionStart BeforeAgent BeforeTool AfterTool AfterAgent"),
        ("copilot", "additionalContext", "sessionStart userPromptSubmitted preToolUse postToolUse"),
        ("cursor", "additional_context", "sessionStart beforeSubmitPrompt preToolUse postToolUse"),
        ("opencode", "context", "start prompt before after failed idle"),
        ("amp", "warning", "start prompt before after idle"),
    ];
    for (agent, channel, events) in cases {
        let shell = match agent {
            "gemini" => "run_shell_command",
            "cursor" => "Shell",
            _ => "Bash",
        };
        for event in events.split(' ') {
            let (root, input) = (&project.root, json!({"command": "./generate"}));
            let payload = json!({
                "session_id": "s", "sessionId": "s", "cwd": root, "directory": root,
                "hook_event_name": event, "tool_name": shell, "toolName": "bash", "tool": "bash",
                "tool_input": input, "toolArgs": input, "args": input, "shell": input,
            });
            for (payload, cause) in [(payload.to_string(), "corrupt"), ("{".into(), "cannot read")]
            {
                let mut answer = hook(&project, &format!("{agent} {event}"), &payload);
                assert_mentions(&answer[channel].take().to_string(), &["not guarding", cause]);
                assert!(answer.as_object().unwrap().values().all(Value::is_null), "{answer}");
            }
        }
    }
    assert_mentions(
        &project.huddle(&["doctor", "aider"]).stdout,
        &["warn  hooks", "codex: 10 failed hooks"],
    );
}

#[test]
fn a_failure_neither_wakes_a_session_nor_extends_its_turn_nor_makes_a_room() {
    let project = Project::new();
    let calls = [
        ("claude listen", "{"),
        ("copilot agentStop", "{"),
        ("cursor", r#"{"hook_event_name": "stop"}"#),
    ];
    for (words, payload) in calls {
        let mut command = project.command(HUDDLE);
        command.env_remove(DEBUG_VARIABLE).arg("hook").args(words.split(' '));
        assert_eq!(run(&mut command, payload.as_bytes()).ok(), "");
    }
    assert!(!project.path(".git/huddle").exists());
}

#[test]
fn a_guarded_tool_with_an_unknown_input_is_a_failure() {
    let project = Project::new();
    let payload = json!({"sessionId": "s", "cwd": project.root, "toolName": "edit", "toolArgs": {"file": "a.rs"}});
    let answer = hook(&project, "copilot preToolUse", &payload.to_string());
    assert_mentions(&answer.to_string(), &["not guarding", "`edit` tool"]);
}

#[test]
fn failures_under_a_locked_database_are_counted_whether_or_not_the_stop_stood() {
    let project = Project::new();
    let (a, b) = (project.claude(), project.codex());
    a.edit("a.rs", "two\n").silent();
    assert_eq!(failures(&project), json!([]));
    let lock = project.database();
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    project.expect_hook_failure("codex", || b.try_edit("b.rs")).silent();
    let stop = project.expect_hook_failure("codex", || b.try_edit("a.rs")).stopped(&["claude-1"]);
    assert!(!stop.raw.to_string().contains("not guarding"), "{stop:?}");
    drop(lock);

    let counted = &failures(&project)[0];
    let facts = ["session", "count", "event", "stopped"].map(|key| &counted[key]);
    assert_eq!(json!(facts), json!(["codex-1", 2, "PreToolUse", true]));
    for command in [&["peers"][..], &["doctor", "aider"]] {
        assert_mentions(
            &project.huddle(command).stdout,
            &["codex-1: 2 failed hooks", "still stopped"],
        );
    }
}

#[test]
fn the_record_stays_small_and_ages_out_or_is_cleared() {
    let project = Project::new();
    project.huddle(&["note", "hello"]).ok();
    hook(&project, "codex", "{");
    let line = project.read(".git/huddle/hook-failures.jsonl");
    for _ in 0..3 {
        project.write(".git/huddle/hook-failures.jsonl", line.repeat(300) + "{\"torn\n");
        hook(&project, "codex", "{");
    }
    let kept = files_under(&project.path(".git/huddle"));
    assert_eq!(
        kept.keys().filter(|it| it.to_string_lossy().starts_with("hook-failures")).count(),
        2
    );
    assert_eq!(failures(&project)[0]["count"], 301);

    project.advance_clock(Duration::from_hours(25));
    assert_eq!(failures(&project), json!([]));
    hook(&project, "codex", "{");
    assert_eq!(failures(&project)[0]["count"], 1);
    assert_mentions(&project.huddle(&["doctor", "aider", "--fix"]).stdout, &["Cleared"]);
    assert_eq!(failures(&project), json!([]));
}
