//! What real agents that were opened by hand have used. The scripted model reports one token of
//! output for each response.

use serde_json::{Value, json};

use super::agent::Vendor::{self, Claude, Codex};
use super::connected;
use super::home::Home;
use crate::fixture::Project;

/// Each session's name, responses and cost, at a dollar for each token of output.
fn by_session(project: &Project) -> Value {
    let models = project.json(&["cost", "--by", "model"]);
    let model = &models["hand_opened"]["groups"][0]["name"];
    project.write("huddle.toml", format!("prices.{model} = {{ input = 0, output = 1000000 }}"));
    let costs = project.json(&["cost", "--by", "session"]);
    let groups = costs["hand_opened"]["groups"].as_array().unwrap().iter();
    groups.map(|it| json!([it["name"], it["responses"], it["cost"]])).collect()
}

/// Two more responses in the conversation, and then two in a fork of it.
fn resume_and_fork(vendor: Vendor, home: &Home, project: &Project) {
    let first = "SELECT id FROM conversations ORDER BY first_seen";
    let id: String = project.database().query_row(first, [], |row| row.get(0)).unwrap();
    for forks in [false, true] {
        let mut agent = home.resume(vendor, project, &id, forks);
        agent.shell("true");
        agent.finish();
    }
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn claude_has_a_cost_with_its_subagent_and_its_fork() {
    let (project, home) = (connected(Project::new()), Home::new());
    let mut claude = home.open(Claude, &project, &project.root);
    let task = json!({"description": "help", "prompt": "Help.", "run_in_background": false});
    claude.tool("Agent", task);
    claude.shell("true");
    claude.try_to_finish();
    claude.finish();
    assert_eq!(by_session(&project), json!([["claude-1", 4, 4.0]]));

    resume_and_fork(Claude, &home, &project);
    assert_eq!(by_session(&project), json!([["claude-1", 6, 6.0], ["claude-2", 2, 2.0]]));
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn codex_has_a_cost_with_its_subagent_and_its_fork() {
    let (project, home) = (connected(Project::new()), Home::new());
    let mut codex = home.open(Codex, &project, &project.root);
    codex.tool("collaboration.spawn_agent", json!({"task_name": "helper", "message": "Help."}));
    // Either may reach the model first. The parent waits, and the subagent ends without using a tool.
    if codex.turn.heard.contains(r#"{"task_name""#) {
        codex.tool("collaboration.wait_agent", json!({"timeout_ms": 60_000}));
        codex.try_to_finish();
    } else {
        codex.try_to_finish();
        codex.shell("sleep 2");
    }
    codex.finish();
    assert_eq!(by_session(&project), json!([["codex-1", 4, 4.0]]));

    resume_and_fork(Codex, &home, &project);
    assert_eq!(by_session(&project), json!([["codex-1", 6, 6.0], ["codex-2", 2, 2.0]]));
}
