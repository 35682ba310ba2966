//! The `--json` of the states that the tour of every command in `compatibility` does not reach.

use std::process::Command;

use serde_json::{Value, json};

use crate::fixture::{HUDDLE, Project, run};

/// A command's JSON on one line, with its fields in order and what varies masked.
fn printed(project: &Project, command: &mut Command) -> String {
    let output = run(command.arg("--json"), b"").stdout;
    let line = serde_json::from_str::<Value>(&output).expect(&output).to_string();
    let varying = regex::Regex::new(r"\b([0-9a-f]{40}|\d{13})\b").unwrap();
    varying.replace_all(&line.replace(project.outside.to_str().unwrap(), "[TMP]"), "N").into_owned()
}

fn json_of(project: &Project, command: &str) -> String {
    printed(project, project.command(HUDDLE).args(command.split_whitespace()))
}

#[test]
fn what_is_missing_is_null_or_empty() {
    insta::assert_snapshot!(json_of(&Project::without_git(), ""), @r#"{"repository":null,"next":"huddle demo"}"#);
    let project = Project::new();
    insta::assert_snapshot!(json_of(&project, "contract"), @r#"{"version":null}"#);
    insta::assert_snapshot!(json_of(&project, "contract log"), @r#"{"versions":[]}"#);
    insta::assert_snapshot!(json_of(&project, "commit you -m Work"), @r#"{"commit":null,"files":[],"left":[],"changed_by_hooks":[]}"#);
    insta::assert_snapshot!(json_of(&project, "story --html ../story.html"), @r#"{"totals":[],"moments":[],"path":"[TMP]/repo/../story.html"}"#);
}

#[test]
fn a_landing_has_its_commit_and_a_push_also_has_its_pull_request() {
    let project = Project::new();
    project.attach("api").commit("a.rs", "two\n");
    project.git(&["init", "--bare", "../origin.git"]);
    project.git(&["remote", "add", "origin", "../origin.git"]);
    let push = |path: &str| {
        let mut huddle = project.command(HUDDLE);
        printed(&project, huddle.env("PATH", path).args(["land", "--pr", "--no-verify"]))
    };

    let only_git = project.outside.join("only-git");
    std::fs::create_dir(&only_git).unwrap();
    std::os::unix::fs::symlink(which::which("git").unwrap(), only_git.join("git")).unwrap();
    insta::assert_snapshot!(push(only_git.to_str().unwrap()), @r#"{"name":"api","branch":"huddle/api","target":"main","landed":false,"commit":"N","style":null,"files":["a.rs"],"tested":false,"verify":null,"remote":"origin","command":"gh pr create --base main --head huddle/api --title 'Change a.rs' --body '<!-- huddle -->\n### Commits\n\n- Change a.rs\n\n### Tests\n\nNot run.\n<!-- /huddle -->'"}"#);
    insta::assert_snapshot!(push(&project.stand_in("gh", "echo https://example.com/pull/1")), @r#"{"name":"api","branch":"huddle/api","target":"main","landed":false,"commit":"N","style":null,"files":["a.rs"],"tested":false,"verify":null,"remote":"origin","pull_request":"https://example.com/pull/1"}"#);
    insta::assert_snapshot!(push(&project.stand_in("gh", "echo signed out; exit 1")), @r#"{"error":{"message":"huddle/api was tested and pushed, but `gh` opened no pull request","details":["signed out"],"hint":"fix that, and land with `--pr` again"}}"#);
    insta::assert_snapshot!(json_of(&project, "land --verify true"), @r#"{"name":"api","branch":"huddle/api","target":"main","landed":true,"commit":"N","style":"merge","files":["a.rs"],"tested":true,"verify":"true"}"#);
}

#[test]
fn an_answered_finding_has_its_answer() {
    let project = Project::new();
    project.attach("api").commit("a.rs", "two\n");
    project.attach("ui").commit("a.rs", "three\n");
    project.huddle(&["radar"]).ok();
    insta::assert_snapshot!(json_of(&project, "note --reply-to finding-1 intended"), @r#"{"answered":"finding-1","queued_for":[]}"#);
    insta::assert_snapshot!(json_of(&project, "radar"), @r#"{"findings":[],"answered":[{"id":"finding-1","kind":"overlap","sessions":["api","ui"],"path":"a.rs","detail":"a.rs would conflict when merged: api changed line 1 and ui changed line 1.","ignored_by":[],"answer":"intended","answered_by":"you"}]}"#);
}

#[test]
fn a_concluded_discussion_has_its_outcome() {
    let project = Project::new();
    let (mut a, mut b) = (project.claude(), project.codex());
    a.call("huddle_discuss", json!({"action": "brainstorm", "text": "Rounding"})).passed();
    let outcome = json!({"action": "conclude", "problem": "totals are off", "text": "per line", "decisions": ["use cents"], "questions": ["refunds?"]});
    b.call("huddle_discuss", outcome).passed();
    a.call("huddle_discuss", json!({"action": "agree"})).passed();
    insta::assert_snapshot!(json_of(&project, "discuss"), @r#"{"discussions":[{"id":"talk-1","kind":"brainstorm","topic":"Rounding","members":["claude-1","codex-1"],"state":"concluded","question":null,"outcome":{"problem":"totals are off","approach":"per line","decisions":["use cents"],"questions":["refunds?"]},"tasks":[]}]}"#);
    insta::assert_snapshot!(json_of(&project, "discuss export 1"), @r#"{"path":"[TMP]/repo/openspec/changes/rounding"}"#);
}

#[test]
fn the_demo_lists_its_steps() {
    let steps = Project::without_git().json(&["demo"]);
    insta::assert_snapshot!(steps["steps"][0], @r#"{"who":"claude-1","what":"adds a /tax route to src/routes.rs","stopped":false,"heard":null}"#);
}
