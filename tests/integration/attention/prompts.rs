//! Permission prompts, and each way out of one.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Notifications, ask_to_run, ask_to_use, needs, request_permission, say};
use crate::fixture::{Background, Project, Session, eventually, mask_ages, tool_call};

#[test]
fn those_who_wait_come_first_with_why_and_for_how_long() {
    let project = Project::new();
    let (claude, codex, _busy) = (project.claude(), project.codex(), project.claude());
    say(&codex, "The tax is in.\n\nShall I round up?");
    project.advance_clock(Duration::from_secs(150));
    ask_to_run(&claude, "make deploy");

    let peers = project.huddle(&["peers"]).ok();
    assert!(peers.starts_with("Needs you  codex-1 asks a question (2m)"), "{peers}");
    insta::assert_snapshot!(mask_ages(&peers), @"
    Needs you  codex-1 asks a question (2m): Shall I round up?
               claude-1 waits for permission (Ns): make deploy

    claude-1  working   > Do the work
    codex-1   idle 2m   > Do the work
    claude-2  working   > Do the work
    ");
    let first_two = |text: &str| mask_ages(text).lines().take(2).collect::<Vec<_>>().join("\n");
    assert_eq!(first_two(&project.huddle(&["status"]).ok()), first_two(&peers));
    let waiting = project.peer("claude-1");
    assert_eq!(waiting["state"], "working");
    assert_eq!(project.json(&["status"])["needs_you"][1], waiting["needs_you"]);
    assert!(waiting["needs_you"]["since"].is_i64());
    assert_eq!(project.peer("claude-2")["needs_you"], Value::Null);
}

#[test]
fn every_way_out_of_a_prompt_clears_it() {
    type WayOut = fn(&Session<'_>, Value);
    let ways: [(&str, WayOut); 8] = [
        ("yes", |it, call| drop(it.hook("PostToolUse", call))),
        ("yes, and it fails", |it, call| drop(it.hook("PostToolUseFailure", call))),
        ("no, with advice", |it, call| {
            drop(it.hook("PostToolBatch", json!({"tool_calls": [call]})));
        }),
        ("no, or Esc", |it, _| drop(it.hook("Interrupt", json!({})))),
        ("the same call again", |it, call| drop(it.hook("PreToolUse", call))),
        ("a new prompt", |it, _| drop(it.prompt("Do something else"))),
        ("the turn ends", |it, _| drop(it.end_turn())),
        ("/clear", |it, _| drop(it.hook("SessionStart", json!({"source": "clear"})))),
    ];
    let project = Project::new();
    let notified = Notifications::new(&project);
    let claude = project.claude();
    for (way, take) in ways {
        let call = ask_to_run(&claude, "make deploy");
        assert_eq!(needs(&project, "claude-1"), "permission", "{way}");
        take(&claude, call);
        assert_eq!(needs(&project, "claude-1"), Value::Null, "{way}");
    }
    notified.exactly(&["permission"; 8]);
}

#[test]
fn a_session_that_exits_or_is_killed_needs_nobody_even_once_it_is_resumed() {
    let project = Project::new();
    let (mut claude, codex) = (project.claude(), project.codex());
    ask_to_run(&claude, "make");
    let call = ask_to_run(&codex, "make");
    claude.plug.process.kill().unwrap();
    claude.plug.process.wait().unwrap();
    codex.exit();
    request_permission(&codex, &call);
    assert_eq!(project.json(&["status"])["needs_you"], json!([]));
    assert_eq!(project.names(), [""; 0]);

    codex.hook("SessionStart", json!({"source": "compact"}));
    assert_eq!(needs(&project, "codex-1"), Value::Null);
}

#[test]
fn a_command_that_is_running_has_had_its_yes() {
    let project = Project::new();
    // This process is the host of the fixture's Codex.
    let codex = project.codex();
    let start = |seconds: &str| {
        Background::start(project.command("sleep").arg(seconds), project.outside.join("log"))
    };
    ask_to_run(&codex, "touch a.rs && sleep 612");
    let _another = start("613");
    assert_eq!(needs(&project, "codex-1"), "permission");
    let _allowed = start("612");
    eventually("the yes is seen", || needs(&project, "codex-1").is_null());

    // The first is still running, but it is older than this prompt.
    std::thread::sleep(Duration::from_millis(1_100));
    ask_to_run(&codex, "touch a.rs && sleep 612");
    assert_eq!(needs(&project, "codex-1"), "permission");
}

#[test]
fn a_call_beside_the_one_that_waits_is_no_answer() {
    let project = Project::new();
    let codex = project.codex();
    let beside = tool_call("Bash", json!({"command": "ls"}));
    codex.hook("PreToolUse", beside.clone());
    let (first, second) =
        (ask_to_run(&codex, "make one"), tool_call("Bash", json!({"command": "make two"})));
    codex.hook("PostToolUse", beside);
    assert_eq!(project.peer("codex-1")["needs_you"]["detail"], "make one");
    request_permission(&codex, &second);
    codex.hook("PostToolUse", first);
    assert_eq!(project.peer("codex-1")["needs_you"]["detail"], "make two");

    // Codex reports no end of a call that fails, so the model's next one has to do.
    project.advance_clock(Duration::from_secs(10));
    codex.try_shell("ls");
    assert_eq!(needs(&project, "codex-1"), Value::Null);
}

#[test]
fn a_subagents_prompt_outlasts_the_main_threads_work_and_the_other_way_round() {
    let project = Project::new();
    let mut claude = project.claude();
    claude.subagent = Some("helper");
    ask_to_run(&claude, "make");
    claude.subagent = None;
    project.advance_clock(Duration::from_secs(10));
    claude.shell("true");
    claude.hook("PostToolBatch", json!({}));
    say(&claude, "Shall I wait for it?");
    assert_eq!(needs(&project, "claude-1"), "permission");

    claude.subagent = Some("helper");
    claude.shell("true");
    assert_eq!(needs(&project, "claude-1"), "question");
    ask_to_run(&claude, "make");
    claude.hook("SubagentStop", json!({}));
    assert_eq!(needs(&project, "claude-1"), "question");
    claude.subagent = None;
    claude.prompt("<task-notification>done");
    assert_eq!(needs(&project, "claude-1"), Value::Null);
}

#[test]
fn huddles_own_question_is_one_need_with_or_without_the_agents_report() {
    let project = Project::new();
    let notified = Notifications::new(&project);
    let (claude, mut codex) = (project.claude(), project.codex());
    codex.claim(&["a.rs"]).passed();
    let call = claude.edit_call("a.rs");
    assert_eq!(claude.hook("PreToolUse", call.clone()).stop.unwrap(), "ask");
    assert_eq!(project.peer("claude-1")["needs_you"]["detail"], "edit a.rs");
    project.advance_clock(Duration::from_secs(10));
    request_permission(&claude, &call);
    notified.exactly(&["permission"]);
    claude.hook("PostToolUse", call);
    assert_eq!(needs(&project, "claude-1"), Value::Null);
}

#[test]
fn an_agents_own_tools_for_questions_and_plans_say_so() {
    let project = Project::new();
    let (claude, codex) = (project.claude(), project.codex());
    let mut input = json!({"questions": [{"question": "Which?"}]});
    let mut call = ask_to_use(&claude, "AskUserQuestion", input.clone());
    codex.hook("PreToolUse", tool_call("request_user_input", input.clone())).silent();
    for name in ["claude-1", "codex-1"] {
        let need = &project.peer(name)["needs_you"];
        assert_eq!((&need["reason"], &need["detail"]), (&json!("question"), &json!("Which?")));
    }
    input["answers"] = json!({"Which?": "a"});
    call["tool_input"] = input;
    claude.hook("PostToolUse", call);
    assert_eq!(needs(&project, "claude-1"), Value::Null);
    ask_to_use(&claude, "ExitPlanMode", json!({}));
    assert_eq!(needs(&project, "claude-1"), "plan");

    claude.prompt("Go on");
    ask_to_use(&claude, "mcp__db__query", json!({"command": ["any", "shape"]}));
    assert_eq!(project.peer("claude-1")["needs_you"]["detail"], "mcp__db__query");
}
