//! Decisions that outlive sessions.

use serde_json::json;

use crate::fixture::{Project, assert_mentions};

fn with_a_decision() -> Project {
    let project = Project::new();
    let mut a = project.claude();
    let decision = json!({"remember": "Renamed getItems to listItems", "why": "it returns a page", "paths": ["src/*.rs"]});
    assert_eq!(a.call("huddle_memory", decision).passed(), "Remembered as mem-1.");
    a.try_edit("src/app.rs").silent();
    a.exit();
    drop(a);
    project
}

#[test]
fn a_session_is_told_of_a_decision_once_when_it_first_edits_its_paths() {
    let project = with_a_decision();
    let b = project.unstarted("codex", &project.worktree("../feature")).started();
    b.edit("a.rs", "two\n").silent();
    insta::assert_snapshot!(b.edit("src/app.rs", "two\n").passed(), @r#"[Huddle] claude-1 recorded a decision that concerns src/app.rs (mem-1): "Renamed getItems to listItems", because "it returns a page""#);
    b.edit("src/app.rs", "three\n").silent();
    b.edit("src/other.rs", "new\n").silent();
    assert_mentions(&project.codex().shell("echo x >> src/new.rs").passed(), &["listItems"]);
}

#[test]
fn decisions_are_recalled_by_any_words_or_by_path() {
    let project = with_a_decision();
    project.huddle(&["memory", "--remember", "Money is in cents", "--path", "a.rs"]).ok();
    let mut b = project.codex();
    for arguments in [
        json!({"query": "why was it renaming?"}),
        json!({"query": "getItem"}),
        json!({"paths": ["src"]}),
    ] {
        let recalled = b.call("huddle_memory", arguments).passed();
        assert!(
            recalled.contains("Why: it returns a page") && !recalled.contains("cents"),
            "{recalled}"
        );
    }
    insta::assert_snapshot!(project.transcript(&project.huddle(&["memory"])), @"
    exit 0
    mem-2  you Ns ago; on a.rs
    > Money is in cents
    mem-1  claude-1 Ns ago; on src/*.rs
    > Renamed getItems to listItems
    > Why: it returns a page
    ");

    for query in [
        "\"",
        "NOT",
        "x AND (",
        "*",
        "why:",
        "x NEAR/2 ^y",
        "'; DROP TABLE memories; --",
        "\0",
        "日本語",
        "\u{345}",
    ] {
        assert_eq!(
            b.call("huddle_memory", json!({"query": query})).passed(),
            "No decision matches.",
            "{query}"
        );
    }
}

#[test]
fn a_decision_can_be_superseded_or_removed() {
    let project = with_a_decision();
    let mut b = project.codex();
    let replace = json!({"remember": "It is fetchItems now", "replaces": "mem-1"});
    b.call("huddle_memory", replace.clone()).passed();
    b.call("huddle_memory", replace).stopped(&["superseded already", "mem-2"]);
    let told = project.codex().try_edit("src/app.rs").passed();
    assert!(told.contains("fetchItems") && !told.contains("listItems"), "{told}");
    assert_eq!(project.json(&["memory", "listItems"])["memories"], json!([]));
    assert_eq!(
        project.json(&["memory", "listItems", "--all"])["memories"][0]["superseded_by"],
        "mem-2"
    );

    project.huddle(&["memory", "--forget", "mem-2"]).ok();
    assert_eq!(project.json(&["memory", "fetchItems", "--all"])["memories"], json!([]));
    project.codex().try_edit("src/other.rs").silent();
}
