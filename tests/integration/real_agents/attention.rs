//! Real agents in a terminal, which stop for the person and are answered.

use std::time::Duration;

use serde_json::{Value, json};

use super::agent::Vendor::{self, Claude, Codex, Copilot, Gemini, OpenCode};
use super::home::Home;
use super::model::Move;
use crate::attention::{Notifications, needs};
use crate::fixture::{Project, assert_mentions, eventually};

/// Runs until the test lets it end.
const COMMAND: &str = "touch started && python3 wait.py";
const WAIT: &str = "import os, time\nwhile not os.path.exists('end'): time.sleep(0.1)\n";
const QUESTION: &str = "Shall I round up?";

fn stops_for_the_person(vendor: Vendor) {
    let (project, home) = (Project::new(), Home::new());
    let agent = format!("{vendor:?}").to_lowercase();
    let name = &format!("{agent}-1");
    project.commit_files(&[("wait.py", WAIT)]);
    project.huddle(&["connect", &agent, "--yes"]).ok();
    let notified = Notifications::new(&project);
    home.set(&notified.setting());
    let (terminal, model) = home.open_in_terminal(vendor, &project);
    let next_turn = || model.next_turn(Duration::from_secs(90)).expect("the agent fell silent");
    let comes_to = |reason: Value| {
        eventually(&format!("its need is {reason}"), || needs(&project, name) == reason);
    };

    next_turn();
    model.play(shell(vendor));
    comes_to(json!("permission"));
    let status = project.huddle(&["status"]).ok();
    assert_mentions(status.lines().next().unwrap(), &[name, "waits for permission", COMMAND]);
    terminal.wait_for("python3 wait.py");
    terminal.press_enter();
    eventually("the command starts", || project.path("started").exists());
    comes_to(Value::Null);
    project.write("end", "");

    next_turn();
    model.play(Move::Say("The tax is in.\n\nShall I round up?"));
    comes_to(json!("question"));
    assert_eq!(project.peer(name)["last_message"], format!("The tax is in.\n\n{QUESTION}"));
    terminal.wait_for(QUESTION);
    terminal.submit("Round down");
    next_turn();
    assert_eq!(needs(&project, name), Value::Null);

    model.play(Move::Say("Done."));
    eventually("its turn ends", || project.peer(name)["last_message"] == "Done.");
    assert_eq!(needs(&project, name), Value::Null);
    let sent = notified.exactly(&["permission", "question"]);
    assert_eq!((&sent[1]["session"], &sent[1]["text"]), (&json!(name), &json!(QUESTION)));
}

fn shell(vendor: Vendor) -> Move {
    let (tool, input) = match vendor {
        Claude => ("Bash", json!({"command": COMMAND})),
        Gemini | Vendor::Qwen => ("run_shell_command", json!({"command": COMMAND})),
        OpenCode | Copilot => ("bash", json!({"command": COMMAND, "description": "run it"})),
        Codex => {
            let call = json!({"cmd": COMMAND, "sandbox_permissions": "require_escalated", "justification": "to wait", "yield_time_ms": 25_000});
            ("exec", format!("text(await tools.exec_command({call}));").into())
        }
    };
    Move::Tool(tool.to_owned(), input)
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn claude_needs_the_person_until_it_is_answered() {
    stops_for_the_person(Claude);
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn codex_needs_the_person_until_it_is_answered() {
    stops_for_the_person(Codex);
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn gemini_needs_the_person_until_it_is_answered() {
    stops_for_the_person(Gemini);
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn opencode_needs_the_person_until_it_is_answered() {
    stops_for_the_person(OpenCode);
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn copilot_needs_the_person_until_it_is_answered() {
    stops_for_the_person(Copilot);
}
