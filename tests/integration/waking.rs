//! Notes that wake an idle session.

use std::io::Write as _;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::fixture::{Project, Session, assert_mentions, eventually};

/// Starts Claude's background hook, as it is wired.
pub fn listen(project: &Project, claude: &Session<'_>) -> Child {
    let settings: Value =
        serde_json::from_str(&project.read(".claude/settings.local.json")).unwrap();
    let hook = &settings["hooks"]["Stop"][1]["hooks"][0];
    assert_eq!(hook["asyncRewake"], true);
    let mut command = claude.hook_command("sh");
    let mut listener = command
        .args(["-c", hook["command"].as_str().unwrap()])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    listener.stdin.take().unwrap().write_all(claude.payload("Stop", json!({})).as_bytes()).unwrap();
    listener
}

fn outcome(listener: Child) -> (i32, String) {
    let output = listener.wait_with_output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

/// A sender whose `codex` only writes down how it was called.
fn sender_with_fake_codex(project: &Project) -> Session<'_> {
    project.write(
        "../bin/codex",
        format!("#!/bin/sh\necho \"$@\" >> {}/queued\n", project.outside.display()),
    );
    project.set_mode("../bin/codex", 0o755);
    project.write("../queued", "");
    let mut sender = project.claude();
    sender.inherited.push(("PATH", format!("{}/bin:/usr/bin:/bin", project.outside.display())));
    sender
}

fn wakes(project: &Project) -> u32 {
    project
        .database()
        .query_row("SELECT count(*) FROM events WHERE detail ->> 'kind' = 'woken'", [], |row| {
            row.get(0)
        })
        .unwrap()
}

#[test]
fn with_waking_off_the_sender_is_told_that_the_peer_is_idle() {
    let project = Project::new();
    assert_mentions(
        &project.huddle(&["connect", "claude", "--yes"]).ok(),
        &["--wake", "spends tokens"],
    );
    let (mut a, b) = (sender_with_fake_codex(&project), project.codex());
    b.end_turn();
    assert_mentions(&a.note("codex-1", "hello"), &["idle, so not before its next prompt"]);
    a.end_turn();
    assert_eq!((outcome(listen(&project, &a)), wakes(&project)), ((0, String::new()), 0));
}

#[test]
fn one_listener_wakes_claude_with_a_nudge_and_the_note_follows_by_the_hook() {
    let project = Project::new();
    project.huddle(&["connect", "claude", "--wake", "--yes"]).ok();
    assert_eq!(project.status(), "");
    let (a, mut b) = (project.claude(), project.codex());
    a.end_turn();
    let mut listeners = vec![listen(&project, &a), listen(&project, &a)];
    eventually("one listener gives way", || {
        listeners.retain_mut(|listener| listener.try_wait().unwrap().is_none());
        listeners.len() == 1
    });

    assert_mentions(
        &b.call("huddle_note", json!({"text": "to all"})).passed(),
        &["not before its next prompt"],
    );
    assert_mentions(&b.note("claude-1", "please release a.rs"), &["will be woken"]);
    let (code, nudge) = outcome(listeners.remove(0));
    assert!(
        code == 2 && nudge.contains("A note has come") && !nudge.contains("release"),
        "{nudge}"
    );
    assert_mentions(
        &a.prompt(&format!("<task-notification>{nudge}")).text,
        &["please release a.rs"],
    );
    assert_eq!(project.peer("claude-1")["task"], "Do the work");

    a.end_turn();
    let last = listen(&project, &a);
    a.exit();
    assert_eq!(outcome(last), (0, String::new()));
    project.huddle(&["disconnect", "--yes"]).ok();
    assert!(!project.path(".git/huddle/connect").exists());
}

#[test]
fn codex_is_woken_from_the_senders_hook_with_a_fixed_nudge_three_times_at_most() {
    let project = Project::new();
    project.write("huddle.toml", "wake = true\n");
    let (mut a, b) = (sender_with_fake_codex(&project), project.codex());
    b.end_turn();
    a.call("huddle_note", json!({"text": "to all"})).passed();
    a.news();
    assert_eq!(wakes(&project), 0);

    let mut send = |woken_before: u32| {
        for _ in 0..2 {
            a.note("codex-1", "$(the note's own words)");
        }
        assert_eq!(wakes(&project), woken_before, "the Plug starts no program");
        a.news();
        a.news();
    };
    for round in 0..5 {
        send(round.min(3));
        assert_eq!(wakes(&project), (round + 1).min(3));
        eventually("codex is called", || {
            project.read("../queued").lines().count() == wakes(&project) as usize
        });
        let call = project.read("../queued").lines().last().unwrap().to_owned();
        let nudge = call.strip_prefix(&format!("queue --thread {} --message ", b.id)).unwrap();
        assert!(!nudge.contains("own words"));
        assert_mentions(&b.prompt(nudge).text, &["own words"]);
        b.end_turn();
    }

    b.prompt("The person speaks");
    b.end_turn();
    send(3);
    assert_eq!(wakes(&project), 4);
}

#[test]
fn a_session_that_the_person_interrupted_is_not_woken() {
    let project = Project::new();
    project.write("huddle.toml", "wake = true\n");
    let (mut a, b) = (sender_with_fake_codex(&project), project.codex());
    b.hook("Interrupt", json!({}));
    a.note("codex-1", "hello");
    a.news();
    assert_eq!(wakes(&project), 0);
}
