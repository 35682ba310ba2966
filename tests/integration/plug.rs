//! The Plug as an MCP server.

use std::io::{BufRead as _, BufReader, Write as _};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::claims::until_someone_waits;
use crate::fixture::{DEBUG_VARIABLE, HUDDLE, Handshake, Plug, Project, assert_mentions, run};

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
    assert!(tools.iter().all(|tool| tool["annotations"]["openWorldHint"] == false));
    assert!(Value::from(tools).to_string().len() <= 7_000);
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

#[test]
fn the_read_only_tool_leaves_news_queued() {
    let project = Project::new();
    let mut a = project.codex();
    project.huddle(&["note", "hello"]).ok();
    assert!(!a.call("huddle_context_read", json!({})).passed().contains("hello"));
    assert_mentions(&a.news(), &["hello"]);
}

#[test]
fn a_note_stays_queued_if_the_result_or_the_answer_that_has_it_cannot_be_written() {
    let project = Project::new();
    let a = project.codex();
    project.huddle(&["note", "--to", "codex-1", "hello"]).ok();
    let start = |args: &[&str]| {
        let mut command = project.command(HUDDLE);
        command.env_remove(DEBUG_VARIABLE).args(args);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
    };
    let mut hook = start(&["hook", "codex"]);
    drop(hook.stdout.take());
    write!(hook.stdin.take().unwrap(), "{}", a.payload("PostToolUse", json!({}))).unwrap();
    assert!(hook.wait().unwrap().success());

    let mut plug = start(&["mcp"]);
    let mut input = plug.stdin.take().unwrap();
    let client = json!({"name": "codex-mcp-client", "version": "1"});
    let offer = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    writeln!(
        input,
        "{}",
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": offer})
    )
    .unwrap();
    BufReader::new(plug.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let call =
        json!({"name": "huddle_claim", "arguments": {"paths": ["a.rs"]}, "_meta": a.plug.meta});
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))
        .unwrap();
    writeln!(
        input,
        "{}",
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call})
    )
    .unwrap();
    drop(input);
    plug.wait().unwrap();
    assert_eq!(project.claims_of("codex-1"), ["a.rs"]);

    assert_mentions(&a.news(), &["hello"]);
    assert_eq!(a.news(), "");
}

#[test]
fn no_tool_runs_a_program_that_the_repository_or_a_submodule_names() {
    let project = Project::new();
    project.git(&["clone", ".", "../library"]);
    project.git(&["-c", "protocol.file.allow=always", "submodule", "add", "../library"]);
    project.commit_files(&[(".gitattributes", "*.rs filter=a=b diff=spy\n")]);
    project.write(".git/modules/library/info/attributes", "*.rs filter=inner\n");
    let (mut a, mut b) = (project.claude(), project.codex());
    a.edit("a.rs", "two\n").silent();
    a.edit("library/a.rs", "two\n").silent();

    project.stand_in("spy", r#"echo "$0 $*" >> "$HOME/ran"; exit 1"#);
    let spy = project.outside.join("bin/spy");
    let spy = spy.to_str().unwrap();
    for key in ["filter.a=b.clean", "filter.a=b.smudge", "diff.spy.textconv", "core.fsmonitor"] {
        project.git(&["config", key, spy]);
    }
    project.git(&["-C", "library", "config", "filter.inner.clean", spy]);
    let ran = project.outside.join("home/ran");

    b.claim(&["a.rs", "library/a.rs"]).stopped(&["claude-1"]);
    b.call("huddle_check_in", json!({})).passed();
    b.call("huddle_context_add", json!({"path": "a.rs"})).passed();
    a.call("huddle_task", json!({"action": "add", "text": "count on"})).passed();
    a.call("huddle_task", json!({"action": "next"})).passed();
    a.call("huddle_task", json!({"action": "done", "text": "counted"})).passed();
    b.call("huddle_task", json!({"action": "show", "id": "task-1"})).passed();
    a.call("huddle_done", json!({"summary": "counted"})).passed();
    assert_eq!(std::fs::read_to_string(&ran).ok(), None);
    project.status();
    assert!(ran.exists(), "git itself runs them");
}
