//! The events by which Gemini CLI, Copilot and OpenCode say that they wait, as the real ones send them.

use serde_json::{Value, json};

use super::{Notifications, needs};
use crate::fixture::{HUDDLE, Project};

/// Sends each event with the `common` fields, and expects the need that follows it.
#[track_caller]
fn check(project: &Project, agent: &str, common: &Value, steps: &[(&str, Value, Option<&str>)]) {
    for (event, fields, expected) in steps {
        let mut payload = common.clone();
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        payload["hook_event_name"] = (*event).into();
        let mut hook = project.command(HUDDLE);
        hook.env("OPENCODE_PID", std::process::id().to_string()).args(["hook", agent, event]);
        project.run_hook(&mut hook, payload.to_string());
        assert_eq!(needs(project, &format!("{agent}-1")), json!(expected), "{event} {fields}");
    }
}

#[test]
fn gemini_reports_prompts_questions_and_plans() {
    let project = Project::new();
    let prompt = |details| json!({"notification_type": "ToolPermission", "details": details});
    let after = || ("AfterTool", json!({"tool_name": "any"}), None);
    let steps = [
        ("BeforeAgent", json!({"prompt": "Go"}), None),
        ("Notification", prompt(json!({"type": "exec", "command": "make"})), Some("permission")),
        after(),
        ("Notification", prompt(json!({"type": "ask_user"})), Some("question")),
        after(),
        ("Notification", prompt(json!({"type": "exit_plan_mode"})), Some("plan")),
        after(),
        ("AfterAgent", json!({"prompt_response": "Shall I?"}), Some("question")),
    ];
    check(&project, "gemini", &json!({"session_id": "s", "cwd": project.root}), &steps);
}

#[test]
fn copilot_reports_prompts_and_limits_and_leaves_its_message_to_the_transcript() {
    let project = Project::new();
    let transcript = project.outside.join("events.jsonl");
    let said = json!({"type": "assistant.message", "data": {"content": "Shall I?"}});
    let stop = json!({"type": "hook.start", "data": {"hookType": "agentStop"}});
    project
        .write(&transcript, format!("{}\n{said}\n{stop}\n{{\"type\": \"cut", "x".repeat(300_000)));
    let notice = |kind, message| json!({"notification_type": kind, "message": message});
    let error = |message| json!({"errorContext": "model_call", "error": {"message": message}});
    let steps = [
        ("userPromptSubmitted", json!({"prompt": "Go"}), None),
        ("notification", notice("shell_completed", "done"), None),
        ("notification", notice("permission_prompt", "Run command: make"), Some("permission")),
        ("postToolUse", json!({"toolName": "view"}), Some("permission")),
        ("postToolUse", json!({"toolName": "bash", "toolArgs": {"command": "make"}}), None),
        ("notification", notice("elicitation_dialog", "Information requested"), Some("question")),
        ("postToolUse", json!({"toolName": "ask_user"}), None),
        ("agentStop", json!({"transcriptPath": transcript}), Some("question")),
        ("userPromptSubmitted", json!({"prompt": "Yes"}), None),
        ("agentStop", json!({"transcriptPath": project.outside}), None),
        ("errorOccurred", error("connection reset"), None),
        ("errorOccurred", error("You exceeded your current quota"), Some("usage_limit")),
    ];
    check(&project, "copilot", &json!({"sessionId": "s", "cwd": project.root}), &steps);
}

#[test]
fn opencode_reports_answers_too_and_each_retry_of_one_limit() {
    let project = Project::new();
    let notified = Notifications::new(&project);
    let limit =
        || ("error", json!({"error": "You exceeded your current quota"}), Some("usage_limit"));
    let steps = [
        ("prompt", json!({"prompt": "Go"}), None),
        ("permission.asked", json!({"callID": "per_1", "tool": "bash"}), Some("permission")),
        ("after", json!({"callID": "beside", "tool": "read"}), Some("permission")),
        ("answered", json!({"callID": "per_1"}), None),
        ("question.asked", json!({"callID": "que_1", "message": "Which?"}), Some("question")),
        ("answered", json!({"callID": "que_1"}), None),
        limit(),
        limit(),
        ("idle", json!({}), Some("usage_limit")),
        ("idle", json!({"message": "Done."}), None),
    ];
    check(&project, "opencode", &json!({"sessionID": "s", "directory": project.root}), &steps);
    notified.exactly(&["permission", "question", "usage_limit"]);
}
