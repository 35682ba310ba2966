//! `huddle ›` on a real terminal, with the real agents behind it.

use serde_json::json;

use super::agent::Agent;
use super::agent::Vendor::{Claude, Codex};
use super::connected;
use super::home::Home;
use crate::fixture::{HUDDLE, Project, Screen, assert_mentions};

fn plan(agent: &mut Agent, task: &str) {
    agent.call("huddle_task", json!({"action": "add", "text": task}));
    agent.say("Planned.");
}

fn approve(agent: &mut Agent) {
    agent
        .call("huddle_task", json!({"action": "review", "text": "read the diff against the goal"}));
    agent.say("Approved.");
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn a_paste_a_goal_a_question_and_a_queued_goal_outlast_an_interrupt() {
    let (project, home) = (&connected(Project::new()), Home::new());
    // Codex builds and Claude Code, as the cheaper, answers.
    project.write_own_settings(
        "verify = 'true'\nroute = 'rules'\nstrengths.codex = ['code']\nagents.claude.model = 'claude-sonnet-5-5'",
    );
    let (huddle, [mut claude, mut codex]) = home.launching(HUDDLE, [Claude, Codex], project);
    let mut screen = Screen::open(&huddle);
    let frames: Vec<_> = (1..200).map(|n| format!("    at step{n} (a.rs:{n})")).collect();
    screen
        .resize(200, 120)
        .awaits_input("huddle ›")
        .paste(&format!("Error: it says one\n{}", frames.join("\n")));
    screen.shows("(200 lines)").enter("Fix this crash");

    claude.launched(project, &["Fix this crash", "ctx-1", "Plan the work"]);
    assert_mentions(&claude.call("huddle_context_read", json!({"id": "ctx-1"})), &["at step1 "]);
    plan(&mut claude, "say two");
    codex.launched(project, &["task-1 is taken"]).edit("a.rs", "one", "two");

    screen.enter("where are we with this?");
    claude.launched(project, &["where are we with this?", "task-1", "taken by codex-1"]);
    claude.tool("Write", json!({"file_path": project.path("mine.rs"), "content": "no"}));
    claude.say("Codex is on it.");
    screen
        .shows("Codex is on it.")
        .enter("Count on in the other file")
        .shows("Queued, as number 1");

    screen.awaits_input("huddle ›").press("\x03").shows("1 queued goal will wait");
    codex.say("Nobody hears this.");
    screen.enter("resume");
    codex.launched(project, &["task-1 is taken"]).say("Fixed.");
    for (run, diff) in [(1, "+two"), (3, "+three")] {
        approve(claude.launched(project, &["Review", diff]));
        for checker in [&mut claude, &mut codex] {
            checker.launched(project, &["said to be finished"]).say("PASS 1: it does");
        }
        screen.shows(&format!("run-{run} met its goal"));
        if run == 1 {
            plan(claude.launched(project, &["in the other file", "Plan the work"]), "say three");
            codex.launched(project, &["task-2 is taken"]).edit("b.rs", "one", "three");
            codex.say("Counted.");
        }
    }
    assert_eq!(screen.enter("exit").exit_code(), 0);
    assert_eq!(
        (project.git(&["show", "main:a.rs", "main:b.rs"]), project.status()),
        ("two\nthree\n".into(), String::new())
    );
    std::fs::write(concat!(env!("CARGO_TARGET_TMPDIR"), "/prompt.txt"), screen.text()).unwrap();
}
