//! The shared screen.

use serde_json::json;

use crate::fixture::{HUDDLE, Project, assert_mentions, run};

fn numbered_log(lines: usize) -> String {
    (1..=lines).map(|number| format!("step {number}\n")).collect::<Vec<_>>().concat()
}

#[test]
fn sessions_hear_one_line_and_read_400_lines_a_call() {
    let project = Project::new();
    let mut a = project.codex();
    project.write("err.log", numbered_log(500));
    assert_eq!(project.json(&["add", "err.log"])["items"][0]["id"], "ctx-1");
    insta::assert_snapshot!(a.news(), @r#"[Huddle] the user put ctx-1 "err.log" (500 lines) on the screen. Read with huddle_context_read."#);

    let first = a.call("huddle_context_read", json!({"id": "ctx-1"})).passed();
    assert_mentions(&first, &["lines 1-400 of 500", "\n400\tstep 400\n", "offset: 401"]);
    assert!(!first.contains("step 401"));
    let second = a.call("huddle_context_read", json!({"id": "ctx-1", "offset": 401})).passed();
    assert!(second.contains("\n401\tstep 401\n") && second.ends_with("500\tstep 500"), "{second}");
    a.call("huddle_context_read", json!({"id": "ctx-9"})).stopped(&["ctx-9", "ctx-1"]);
}

#[test]
fn piped_text_is_listed_and_searched() {
    let project = Project::new();
    run(project.command(HUDDLE).args(["add", "-"]), b"building\nERROR: no such column (a.b)\n")
        .ok();
    insta::assert_snapshot!(project.transcript(&project.huddle(&["ctx"])), @"
    exit 0
    ctx-1  building  2 lines, from you Ns ago
    ");
    let found =
        project.codex().call("huddle_context_read", json!({"query": "Column (a.b"})).passed();
    assert_mentions(&found, &["ctx-1:2\tERROR: no such column"]);
}

#[test]
fn one_bad_source_adds_nothing() {
    let project = Project::new();
    project.write("big.log", "x".repeat(3 << 20));
    project.write("empty.log", "");
    project.write("program", b"\x7fELF\0\0\x01");
    for (source, cause) in [
        ("missing.log", "No such file"),
        ("big.log", "2 MB"),
        ("empty.log", "empty"),
        ("program", "not text"),
    ] {
        assert_mentions(
            &project.huddle(&["add", "a.rs", source]).refused(),
            &[source, cause, "hint:"],
        );
    }
    assert_eq!(project.json(&["ctx"])["items"], json!([]));
}
