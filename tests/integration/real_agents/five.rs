//! Gemini CLI, OpenCode and Copilot, and all five real agents together. Everything is connected
//! in each test, so Copilot runs Claude's hooks too.

use std::sync::Barrier;

use serde_json::{Value, json};

use super::agent::Vendor::{self, Claude, Codex, Copilot, Gemini, OpenCode};
use super::home::Home;
use crate::fixture::{HUDDLE, Project, assert_mentions, run};

const FIVE: [(Vendor, &str); 5] = [
    (Claude, "claude"),
    (Codex, "codex"),
    (Gemini, "gemini"),
    (OpenCode, "opencode"),
    (Copilot, "copilot"),
];

fn connect_all(project: &Project, binary: &str) {
    let mut connect = project.command(binary);
    connect.args(["connect", "--yes", "cursor", "antigravity", "amp"]).args(FIVE.map(|it| it.1));
    run(&mut connect, b"").ok();
}

fn joins_the_room(vendor: Vendor, name: &str) {
    let project = Project::new();
    let mut expected_tree = project.tree();
    connect_all(&project, HUDDLE);
    project.huddle(&["memory", "--remember", "count in words", "--path", "b.rs"]).ok();
    let mut peer = project.codex();
    peer.edit("a.rs", "two\n").silent();
    let home = Home::new();
    let mut agent = home.open(vendor, &project, &project.root);
    assert_eq!(
        agent.turn.heard.matches(&format!("You are {name}")).count(),
        1,
        "{}",
        agent.turn.heard
    );

    assert_mentions(&agent.edit("a.rs", "two", "three"), &["codex-1 holds line 1 of a.rs"]);
    assert_mentions(&agent.shell("git reset --hard"), &["codex-1's uncommitted work"]);
    assert_eq!(project.read("a.rs"), "two\n");
    assert_mentions(&agent.edit("b.rs", "one", "two"), &["count in words"]);
    assert!(!agent.edit("b.rs", "two", "three").contains("Huddle"));
    peer.try_edit("b.rs").stopped(&[&format!("{name} holds b.rs")]);

    peer.note(name, "may I have it?");
    let heard = agent.shell("false") + &agent.shell("true") + &agent.shell("true");
    assert_eq!(heard.matches("may I have it?").count(), 1, "{heard}");
    let check_in = agent.call("huddle_check_in", json!({"task": "count"}));
    assert_mentions(&check_in, &[&format!("You are {name}"), "You hold b.rs"]);
    assert_mentions(&agent.shell(&format!("{HUDDLE} claim c.rs")), &["Claimed"]);
    assert_eq!(project.claims_of(name), ["b.rs", "c.rs"]);
    assert_eq!(project.names(), ["codex-1", name]);
    assert_eq!(
        (&project.peer(name)["guarded"], project.status()),
        (&json!(true), " M a.rs\n M b.rs\n".into())
    );

    if vendor != Gemini {
        agent.delegate();
        peer.note(name, "for the parent");
        let subagents =
            agent.edit("b.rs", "three", "four") + &agent.call("huddle_check_in", json!({}));
        assert!(
            subagents.contains("You hold b.rs") && !subagents.contains("for the parent"),
            "{subagents}"
        );
        assert_mentions(&agent.try_to_finish(), &["for the parent"]);
        assert_eq!(project.names(), ["codex-1", name]);
    }
    if vendor != OpenCode {
        peer.note(name, "before you go");
        assert_mentions(&agent.try_to_finish(), &["before you go"]);
    }
    agent.finish();
    assert_eq!(project.names(), ["codex-1"]);
    project.huddle(&["undo", name, "--yes"]).ok();
    project.huddle(&["disconnect", "--yes"]).ok();
    expected_tree.insert("a.rs".into(), "two\\n".to_owned());
    assert_eq!(project.tree(), expected_tree);
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn gemini_joins_the_room() {
    joins_the_room(Gemini, "gemini-1");
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn opencode_joins_the_room() {
    joins_the_room(OpenCode, "opencode-1");
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn copilot_joins_the_room() {
    joins_the_room(Copilot, "copilot-1");
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn five_agents_go_for_one_file_and_exactly_one_gets_it() {
    let project = Project::new();
    connect_all(&project, HUDDLE);
    let homes = FIVE.map(|_| Home::new());
    let mut agents: Vec<_> = homes
        .iter()
        .zip(FIVE)
        .map(|(home, (vendor, _))| home.open(vendor, &project, &project.root))
        .collect();
    assert_eq!(project.names(), FIVE.map(|(_, id)| format!("{id}-1")));

    let start = Barrier::new(FIVE.len());
    let heard: Vec<String> = std::thread::scope(|scope| {
        let racers = agents.iter_mut().zip(FIVE).map(|(agent, (_, id))| {
            let start = &start;
            scope.spawn(move || {
                start.wait();
                agent.create("prize.txt", &format!("{id}-1\n"))
            })
        });
        racers.collect::<Vec<_>>().into_iter().map(|racer| racer.join().unwrap()).collect()
    });
    let winner = project.read("prize.txt").trim().to_owned();
    let holders: Vec<Value> =
        project.peers().into_iter().filter(|it| it["claims"] != json!([])).collect();
    assert_eq!((holders.len(), &holders[0]["name"]), (1, &json!(winner)));
    let stopped = heard
        .iter()
        .filter(|it| it.contains(&format!("{winner} holds ")) && it.contains("prize.txt"));
    assert_eq!(stopped.count(), 4, "{heard:#?}");
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn with_the_binary_deleted_each_carries_on() {
    let project = Project::new();
    let binary = project.outside.join("huddle");
    run(project.command("cp").arg(HUDDLE).arg(&binary), b"").ok();
    connect_all(&project, binary.to_str().unwrap());
    std::fs::remove_file(binary).unwrap();
    for (vendor, id) in FIVE {
        let home = Home::new();
        let mut agent = home.open(vendor, &project, &project.root);
        let said = agent.create(id, "written\n") + &agent.log();
        assert_eq!(project.read(id), "written\n");
        assert!(!said.contains("hook error") && !said.contains("Failed"), "{said}");
        agent.finish();
    }
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn each_is_guarded_under_attach_and_its_worktree_can_be_detached() {
    let project = Project::new();
    for (vendor, id) in &FIVE[2..] {
        let home = Home::new();
        let mut agent = home.attach(*vendor, &project, id);
        agent.create(id, "written\n");
        assert_mentions(&agent.call("huddle_check_in", json!({})), &[&format!("You hold {id}")]);
        agent.finish();
        assert_eq!(project.json(&["land", id, "--yes", "--no-verify"])["files"], json!([id]));
        project.huddle(&["detach", id]).ok();
    }
}

#[test]
#[ignore = "needs the real agents: run tests/agents/run"]
fn the_doctor_agrees_with_each_real_agent() {
    let project = Project::new();
    connect_all(&project, HUDDLE);
    for (vendor, id) in FIVE {
        let report = Home::new().huddle(vendor, &project, &["doctor", id]).ok();
        assert_mentions(&report, &["stopped an edit", "answered a check-in"]);
    }
    let mut home = Home::new();
    home.reviews_hooks = false;
    assert_mentions(
        &home.huddle(Codex, &project, &["doctor", "codex"]).stdout,
        &["FAIL  reviewed"],
    );
    let signed_out = home.huddle(Gemini, &project, &["doctor", "claude"]).stdout;
    assert_mentions(&signed_out, &["FAIL  signed in", "claude auth login", "FAIL  trusted"]);
}
