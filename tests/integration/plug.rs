//! The Plug as an MCP server.

use serde_json::{Value, json};

use crate::claims::until_someone_waits;
use crate::fixture::{HUDDLE, Handshake, Plug, Project, assert_mentions, run};

fn start(project: &Project, handshake: Handshake) -> Plug {
    Plug::start(project.command(HUDDLE).arg("mcp"), "probe", handshake)
}

#[test]
fn both_handshakes_give_the_instructions_and_working_tools() {
    let project = Project::new();
    for (handshake, name) in [(Handshake::Classic, "probe-1"), (Handshake::Stateless, "probe-2")] {
        let mut plug = start(&project, handshake);
        assert_mentions(&plug.greeting.to_string(), &["\"name\":\"huddle\"", "huddle_check_in"]);
        assert_mentions(
            &plug.call("huddle_check_in", json!({"unknown": true, "task": null})).passed(),
            &[name],
        );
    }
}

#[test]
fn the_tool_list_is_flat_and_small() {
    let project = Project::new();
    let mut plug = start(&project, Handshake::Classic);
    let tools = plug.request("tools/list", json!({}))["tools"].as_array().unwrap().clone();
    insta::assert_snapshot!("tools", format!("{:#}", Value::from(tools.clone())));

    for property in tools
        .iter()
        .flat_map(|tool| tool["inputSchema"]["properties"].as_object().unwrap().values())
    {
        let keys = property.as_object().unwrap().keys();
        assert!(
            keys.into_iter()
                .all(|key| ["type", "items", "description", "enum"].contains(&key.as_str())),
            "{property}"
        );
        assert!(property["type"].is_string(), "{property}");
    }
    assert!(Value::from(tools.clone()).to_string().len() <= 500 * tools.len());
}

#[test]
fn relative_paths_start_where_the_session_is_or_else_at_the_root() {
    let project = Project::new();
    let mut a = project.unstarted("codex", &project.path("src")).started();
    assert_eq!(a.claim(&["app.rs", "new.rs"]).passed(), "Claimed src/app.rs, src/new.rs.");
    assert_eq!(
        a.call("huddle_release", json!({"paths": ["src/app.rs"]})).passed(),
        "Released src/app.rs."
    );
}

#[test]
fn bad_arguments_are_results_that_say_what_to_do() {
    let project = Project::new();
    let mut a = project.codex();
    a.claim(&[]).stopped(&["nothing to claim", "Next:"]);
    a.claim(&["src/[z-a]"]).stopped(&["not a valid glob"]);
    a.claim(&[".git/config"]).stopped(&["outside"]);
    a.claim(&["a.rs"; 1001]).stopped(&["1000 paths", "HUDDLE_MAX_PATHS"]);
    a.call("huddle_claim", json!({"paths": 7})).stopped(&["expected a sequence"]);
    assert_eq!(project.claims_of("codex-1"), [""; 0]);
}

#[test]
fn outside_a_repository_the_plug_starts_and_each_call_says_why_it_cannot_work() {
    let project = Project::without_git();
    start(&project, Handshake::Classic)
        .call("huddle_check_in", json!({}))
        .stopped(&["not in a git repository", "git init"]);
}

#[test]
fn closing_its_input_ends_the_plug_and_any_wait() {
    let project = Project::new();
    assert_eq!(run(project.command(HUDDLE).arg("mcp"), b"").ok(), "");

    project.huddle(&["claim", "a.rs"]).ok();
    let mut plug = start(&project, Handshake::Classic);
    plug.begin_call("huddle_wait", json!({"paths": ["a.rs"]}));
    until_someone_waits(&project);
    drop(plug.process.stdin.take());
    // A wait that was not cut short would be dropped with no answer.
    assert_eq!(plug.finish_call().stop, None);
    assert!(plug.process.wait().unwrap().success());
}
