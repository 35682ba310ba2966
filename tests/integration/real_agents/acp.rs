//! Both ends of the Agent Client Protocol: its official client, and an agent that has no adapter.

use serde_json::json;

use super::agent::Vendor::{Claude, Qwen};
use super::home::Home;
use crate::fixture::{Background, HUDDLE, Project, assert_mentions, eventually, processes_in};

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn the_official_client_cancels_refuses_a_landing_and_then_sees_it_land() {
    let (project, home) = (&Project::new(), Home::new());
    let (mut node, [mut claude]) = home.launching("node", [Claude], project);
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/agents/editor.mjs"));
    node.args([HUDDLE, "--verify", "grep -q two a.rs"]);
    let editor = Background::start(&mut node, project.outside.join("huddle.log"));

    claude.launched(project, &["Count on to two.", "ctx-1 \"build.log\"", "Plan the work"]);
    claude.call("huddle_task", json!({"action": "add", "text": "say two"}));
    claude.say("Planned.");
    claude.launched(project, &["task-1 is taken"]).edit("a.rs", "one", "two");
    project.write("../cancel", "");
    eventually("it is stopped", || project.json(&["cost"])["launches"][1]["outcome"] == "stopped");
    claude.say("Nobody hears this.");

    claude.launched(project, &["task-1 is taken"]).say("Counted.");
    for _ in 0..2 {
        claude.launched(project, &["1. Count on"]).say("PASS 1: it counts");
    }
    editor.exits_with(Some(0));
    assert_eq!(project.git(&["show", "main:a.rs"]), "two\n");
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn qwen_code_plans_builds_and_lands_a_task_within_its_approvals() {
    let (project, home) = (&Project::new(), Home::new());
    project.commit_files(&[("check.sh", "echo checking; grep -q two a.rs\n")]);
    project.write_own_settings("[acp.qwen]\ncommand = ['qwen', '--acp']");
    let (join, [mut qwen]) =
        home.crew([Qwen], project, &["join", "Count on", "--verify", "sh check.sh"]);

    assert_mentions(
        &qwen.launched(project, &["Plan the work"]).create("mine.rs", "no\n"),
        &["only read"],
    );
    assert!(!qwen.cwd.join("mine.rs").exists());
    // It offers an MCP server's tools only to a model that searches for them.
    assert_mentions(
        &qwen.tool("tool_search", json!({"query": "huddle_task"})),
        &["mcp__huddle__huddle_task"],
    );
    let added = qwen.tool("mcp__huddle__huddle_task", json!({"action": "add", "text": "say two"}));
    assert_mentions(&added, &["task-1"]);
    qwen.say("Planned.");

    qwen.launched(project, &["say two"]).edit("a.rs", "one", "two");
    assert_eq!(
        (project.names(), project.claims_of("qwen-1")),
        (vec!["qwen-1".to_owned()], vec!["a.rs".to_owned()])
    );
    assert_mentions(&qwen.shell("sh check.sh"), &["checking"]);
    assert_mentions(&qwen.shell("touch made.rs"), &["Huddle refused", "`sh check.sh`"]);
    qwen.say("Counted.");
    for _ in 0..2 {
        qwen.launched(project, &["1. Count on"]).say("PASS 1: it counts");
    }
    assert_mentions(&join.exits_with(Some(0)), &["task-1 landed as"]);
    assert_eq!((project.read("a.rs"), project.path("made.rs").exists()), ("two\n".into(), false));
    assert!(project.json(&["cost"])["total"]["tokens"]["output"].as_u64() > Some(5));
    assert_eq!(processes_in(&project.outside), []);
}
