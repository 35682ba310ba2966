//! What teammates' sessions share, through the same tools as on one machine.

use serde_json::{Value, json};

use super::{hears, join, pair, prints, sees};
use crate::fixture::{
    HUDDLE, Machine, Project, Session, assert_mentions, eventually, files_under, run, samples,
};

fn act(session: &mut Session<'_>, tool: &str, action: &str, mut arguments: Value) -> String {
    arguments["action"] = action.into();
    session.call(tool, arguments).passed()
}

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn peers_notes_and_a_shared_file_reach_everyone_and_stop_nobody() {
    let machine = Machine::new();
    let ana = Project::new().on(&machine);
    let [bo, cy] = [(); 2].map(|()| ana.clone_on(&machine));
    join(&ana, &bo, "bo");
    join(&ana, &cy, "cy");
    let (host, mut one, mut two) = (ana.codex(), bo.codex(), cy.codex());
    one.call("huddle_check_in", json!({"task": "count higher"})).passed();
    one.edit("a.rs", "two\n").passed();
    prints(&cy, &["peers"], "holds a.rs");
    assert_mentions(
        &two.call("huddle_check_in", json!({})).passed(),
        &["bo/codex-1: working, on \"count higher\", in bo's clone"],
    );
    assert_mentions(&two.edit("a.rs", "three\n").passed(), &["bo/codex-1 is also working on a.rs"]);
    hears(&one, "cy/codex-1 is also working on a.rs, in cy's clone");

    two.note("bo/codex-1", "for one alone");
    assert_mentions(
        &hears(&one, "for one alone"),
        &["note-202 from cy/codex-1 to you (from another machine"],
    );
    one.call("huddle_note", json!({"reply_to": "note-202", "text": "an answer"})).passed();
    assert_mentions(&hears(&two, "an answer"), &["answering note-202"]);
    eventually("its receipt comes", || cy.json(&["notes"])["notes"][0]["state"] == "delivered");
    bo.huddle(&["note", "--to", "ana", "for the person"]).ok();
    bo.huddle(&["note", "for all"]).ok();
    assert!(!hears(&host, "for all").contains("for one alone"));
    assert_mentions(&ana.huddle(&["notes"]).ok(), &["for the person"]);
    let is_read = |note: &Value| note["to"] == "ana" && note["state"] == "delivered";
    eventually("so does hers", || {
        bo.json(&["notes"])["notes"].as_array().unwrap().iter().any(is_read)
    });
    assert_mentions(&ana.huddle(&["undo", "bo/codex-1"]).refused(), &["is in bo's clone"]);
    assert!(!hears(&two, "for all").contains("for the person"));

    one.call("huddle_done", json!({"summary": "counted"})).passed();
    hears(&two, "bo/codex-1 has finished");
    assert_mentions(&cy.huddle(&["story"]).ok(), &["bo/codex-1", "edited a.rs", "counted"]);
    one.exit();
    eventually("it has left", || !cy.names().contains(&"bo/codex-1".to_owned()));
}

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn prompts_uncommitted_work_ignored_files_secrets_and_paths_stay_where_they_are() {
    let (ana, bo) = pair();
    let (mut guest, token) = (bo.claude(), samples::github_token());
    guest.prompt("a private prompt");
    guest.write(".env", "private setting\n").passed();
    guest.edit("a.rs", "private draft\n").passed();
    let worktree = bo.attach("own");
    let apart = worktree.write(".gitignore", "private-*\n").open("claude");
    apart.write("private-file", "text\n").passed();
    let _local = bo.codex();
    guest.note("codex-1", "a private note");
    let log = format!("{token} at {}/src/app.rs\n", bo.root.display());
    run(bo.command(HUDDLE).args(["add", "-", "--no-redact"]), log.as_bytes()).ok();
    prints(&ana, &["ctx", "show", "ctx-201"], " at ./src/app.rs");
    prints(&ana, &["peers"], "holds a.rs");

    let room: String = files_under(&ana.path(".git/huddle")).into_values().collect();
    for private in ["private", ".env", &token, bo.outside.to_str().unwrap()] {
        assert!(!room.replace("private_ids", "").contains(private), "{private}");
    }
}

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn the_contract_memory_and_the_screen_are_shared_and_large_items_come_on_demand() {
    let machine = Machine::new();
    let ana = Project::new().on(&machine);
    let [bo, cy] = [(); 2].map(|()| ana.clone_on(&machine));
    join(&ana, &bo, "bo");
    join(&ana, &cy, "cy");
    let (mut host, mut guest, mut third) = (ana.claude(), bo.codex(), cy.codex());
    guest
        .call("huddle_amend_contract", json!({"new": "count in words", "why": "one style"}))
        .passed();
    assert_mentions(&hears(&third, "+count in words"), &["bo/codex-1 changed the contract to v1"]);
    host.call("huddle_amend_contract", json!({"old": "words", "new": "digits", "why": "shorter"}))
        .passed();
    let stale = json!({"old": "words", "new": "signs", "why": "mine"});
    guest.call("huddle_amend_contract", stale).stopped(&["ana's room says", "> count in digits"]);
    assert_eq!(
        (ana.read("HUDDLE_CONTRACT.md").contains("digits"), bo.status()),
        (true, String::new())
    );

    guest.call("huddle_memory", json!({"remember": "no tabs", "paths": ["b.rs"]})).passed();
    prints(&cy, &["memory"], "no tabs");
    assert_mentions(&third.edit("b.rs", "two\n").passed(), &["no tabs"]);

    let large = format!("{}error: the needle\n", "a line of a long log\n".repeat(20_000));
    let ids = [large.as_bytes(), &samples::png()].map(|content| {
        let added = run(bo.command(HUDDLE).args(["add", "-"]), content).ok();
        added.split_whitespace().find(|it| it.starts_with("ctx-")).unwrap().to_owned()
    });
    hears(&third, &ids[1]);
    let stubs = |project: &Project| -> u32 {
        project.database().query_row("SELECT sum(is_stub) FROM items", [], |it| it.get(0)).unwrap()
    };
    assert_eq!([stubs(&ana), stubs(&cy)], [2, 2]);
    assert_mentions(
        &third.call("huddle_context_read", json!({"query": "needle"})).passed(),
        &["20001"],
    );
    assert_eq!(
        third.call("huddle_context_read", json!({"id": ids[1]})).raw["content"][1]["type"],
        "image"
    );

    bo.huddle(&["ctx", "rm", &ids[1]]).ok();
    eventually("it is gone", || !cy.path(format!(".git/huddle/screen/{}.png", ids[1])).exists());
}

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn sessions_of_one_name_on_two_machines_discuss_split_a_board_and_review_each_other() {
    let (ana, bo) = pair();
    let (host, guest) = (&mut ana.codex(), &mut bo.codex());
    let (discuss, task) = ("huddle_discuss", "huddle_task");
    sees(&bo, "ana/codex-1");
    act(
        guest,
        discuss,
        "brainstorm",
        json!({"text": "How should we count?", "with": ["ana/codex-1"]}),
    );
    assert_mentions(&hears(host, "How should we count?"), &["bo/codex-1"]);
    act(
        host,
        discuss,
        "conclude",
        json!({"problem": "we stop", "text": "in words", "decisions": ["no digits"]}),
    );
    assert_mentions(&hears(guest, "in words"), &["ana/codex-1"]);
    assert_mentions(&act(guest, discuss, "agree", json!({})), &["concluded"]);
    assert_mentions(&bo.huddle(&["memory"]).ok(), &["no digits"]);
    act(
        guest,
        discuss,
        "tasks",
        json!({"tasks": ["say two | files: a.rs", "say three | files: b.rs"]}),
    );

    assert_mentions(&act(host, task, "next", json!({})), &["task-1 is taken by codex-1"]);
    guest.call(task, json!({"action": "take", "id": "task-1"})).stopped(&["taken by ana/codex-1"]);
    assert_mentions(&act(guest, task, "next", json!({})), &["task-2 is taken by codex-1"]);
    assert_eq!(bo.claims_of("codex-1"), ["b.rs"]);
    guest.edit("b.rs", "3\n").passed();
    guest.call("huddle_done", json!({"summary": "said it"})).stopped(&["sees only commits"]);
    guest.huddle(&["commit", "-m", "Say three"]).ok();
    guest.call("huddle_done", json!({"summary": "said it"})).passed();

    hears(host, "bo/codex-1 has finished task-2");
    assert_mentions(
        &act(host, task, "show", json!({"id": "task-2"})),
        &["on another machine", "On the screen: ctx-"],
    );
    assert_mentions(&host.call("huddle_context_read", json!({"query": "+3"})).passed(), &["ctx-"]);
    act(host, task, "review", json!({"id": "task-2", "findings": ["important: that is a digit"]}));
    assert_mentions(&hears(guest, "that is a digit"), &["ana/codex-1 sent task-2 back"]);
    act(guest, task, "done", json!({"text": "in words now"}));
    act(host, task, "review", json!({"id": "task-2", "text": "read the diff against the goal"}));
    assert_mentions(&hears(guest, "run `huddle land`"), &["approved"]);
    assert_eq!(bo.claims_of("codex-1"), [""; 0]);
    assert_mentions(&bo.huddle(&["board", "drop", "task-1"]).refused(), &["the board is ana's"]);
    assert_mentions(&bo.huddle(&["board", "add", "More"]).ok(), &["task-3"]);
}

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn a_note_from_another_machine_wakes_an_idle_session() {
    let (ana, bo) = pair();
    ana.huddle(&["connect", "claude", "--wake", "--yes"]).ok();
    let host = ana.claude();
    host.end_turn();
    let mut listener = crate::waking::listen(&ana, &host);
    sees(&bo, "ana/claude-1");
    bo.huddle(&["note", "--to", "ana/claude-1", "wake up"]).ok();
    eventually("it is woken", || listener.try_wait().unwrap().is_some());
    assert_eq!(listener.wait().unwrap().code(), Some(2));
}
