//! A real Claude and a real Codex work as a team, through the Plug alone.

use serde_json::{Value, json};

use super::agent::Agent;
use super::agent::Vendor::{Claude, Codex};
use super::home::Home;
use crate::fixture::{Project, assert_mentions};

fn act(agent: &mut Agent, tool: &str, action: &str, mut arguments: Value) -> String {
    arguments["action"] = action.into();
    agent.call(tool, arguments)
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn they_conclude_a_brainstorm_split_three_tasks_send_one_back_and_finish() {
    let project = super::connected(Project::new());
    let homes = [Home::new(), Home::new()];
    let (a, b) = (
        &mut homes[0].open(Claude, &project, &project.root),
        &mut homes[1].open(Codex, &project, &project.root),
    );
    let (discuss, task) = ("huddle_discuss", "huddle_task");
    let approval = json!({"text": "read the diff against the goal"});

    act(a, discuss, "brainstorm", json!({"text": "How should we count?"}));
    assert_mentions(&b.call("huddle_wait", json!({})), &["How should we count?", "Your turn"]);
    act(b, discuss, "say", json!({"text": "In words, a file each"}));
    assert_mentions(&a.call("huddle_wait", json!({})), &["In words, a file each"]);
    act(
        a,
        discuss,
        "conclude",
        json!({"problem": "we stop at one", "text": "words, in order", "decisions": ["no digits"]}),
    );
    assert_mentions(&act(b, discuss, "agree", json!({})), &["concluded"]);
    let tasks = [
        "say two | files: a.rs",
        "say three | files: b.rs | after: 1",
        "say four | files: src/app.rs | after: 2 | idea: codex-1",
    ];
    act(b, discuss, "tasks", json!({"tasks": tasks}));

    assert_mentions(&act(a, task, "next", json!({})), &["task-1 is taken by claude-1"]);
    assert_mentions(&act(b, task, "next", json!({})), &["task-2 waits for task-1"]);
    assert_mentions(&b.edit("a.rs", "one", "two"), &["claude-1 holds a.rs"]);
    a.edit("a.rs", "one", "2");
    act(a, task, "done", json!({"text": "counted"}));
    assert_mentions(&b.try_to_finish(), &["has finished task-1: review it"]);
    assert_mentions(&act(b, task, "show", json!({"id": "task-1"})), &["say two", "+2"]);
    act(b, task, "review", json!({"findings": ["important: that is a digit"]}));
    assert_mentions(&a.try_to_finish(), &["sent task-1 back", "that is a digit"]);
    a.edit("a.rs", "2", "two");
    act(a, task, "done", json!({"text": "in words now"}));
    act(b, task, "review", approval.clone());

    let mut both = [b, a];
    for (file, word) in [("b.rs", "three"), ("src/app.rs", "four")] {
        act(both[0], task, "next", json!({}));
        both[0].edit(file, "one", word);
        act(both[0], task, "done", json!({"text": word}));
        assert_mentions(&act(both[1], task, "review", approval.clone()), &["approved by"]);
        both.reverse();
    }
    assert_mentions(&act(both[0], task, "next", json!({})), &["No task is left"]);
    assert_eq!(
        ["a.rs", "b.rs", "src/app.rs"].map(|file| project.read(file)).concat(),
        "two\nthree\nfour\n"
    );

    let page = concat!(env!("CARGO_TARGET_TMPDIR"), "/story.html");
    project.huddle(&["story", "--html", page]).ok();
    let told = [
        "adopted claude-1's approach",
        "ended talk-1 as concluded",
        "\"say four\", an idea of codex-1",
        "was stopped at a.rs",
        "sent task-1 back to claude-1",
        "approved task-1",
        "approved task-2",
        "approved task-3",
    ];
    assert_mentions(&project.huddle(&["story"]).ok(), &told);
}
