//! The board: tasks, pairing, reviews and patterns.

use std::time::Duration;

use serde_json::{Value, json};

use crate::fixture::{Project, Reply, Session, assert_mentions};

const VERIFIED: &str = "ran the tests and read the diff";

pub fn task(session: &mut Session<'_>, action: &str, mut arguments: Value) -> Reply {
    arguments["action"] = action.into();
    session.call("huddle_task", arguments)
}

fn on_board(project: &Project, number: usize) -> Value {
    project.json(&["board"])["tasks"][number - 1].clone()
}

fn start<'a>(project: &'a Project, goal: &str) -> Session<'a> {
    let mut owner = project.claude();
    task(&mut owner, "add", json!({"text": goal, "files": ["a.rs", "src"]})).passed();
    task(&mut owner, "next", json!({})).passed();
    owner
}

#[test]
fn next_gives_a_ready_task_that_clashes_with_nobody_and_claims_its_files() {
    let project = Project::new();
    project.huddle(&["board", "add", "first", "--file", "a.rs"]).ok();
    project.huddle(&["board", "add", "after it", "--after", "task-1"]).ok();
    project.huddle(&["board", "add", "same file", "--file", "*.rs"]).ok();
    project.huddle(&["board", "add", "apart", "--file", "src"]).ok();
    let (mut a, mut b) = (project.claude(), project.codex());
    assert_mentions(&task(&mut a, "next", json!({})).passed(), &["task-1 is taken by claude-1"]);
    assert_mentions(&task(&mut b, "next", json!({})).passed(), &["task-4 is taken by codex-1"]);
    assert_eq!([project.claims_of("claude-1"), project.claims_of("codex-1")], [["a.rs"], ["src"]]);
    task(&mut b, "take", json!({"id": 3})).stopped(&["claude-1 holds a.rs"]);
    task(&mut b, "take", json!({"id": "task-1"})).stopped(&["taken by claude-1"]);
    insta::assert_snapshot!(task(&mut b, "next", json!({})).passed(), @r#"No task is ready: task-2 waits for task-1, task-3 needs *.rs, which claude-1 holds; task-1 is taken by claude-1, at 0%, task-4 is taken by codex-1, at 0%. You are on task-4: finish it with "done", or "return" it."#);
    let mut elsewhere = project.attach("api").open("codex");
    assert_mentions(
        &task(&mut elsewhere, "next", json!({})).passed(),
        &["task-3 shares files with task-1"],
    );

    project.huddle(&["board", "edit", "task-3", "--after", "2"]).ok();
    task(&mut a, "edit", json!({"id": 2, "after": [3]}))
        .stopped(&["task-2 after task-3 after task-2"]);
    task(&mut a, "add", json!({"text": "x", "after": "task-9"})).stopped(&["no task-9"]);
    insta::assert_snapshot!(project.transcript(&project.huddle(&["board"])), @r#"
    exit 0
    task-1   "first"
             taken by claude-1, at 0%; a.rs
    task-2   "after it"
             waits for task-1
    task-3   "same file"
             waits for task-2; *.rs
    task-4   "apart"
             taken by codex-1, at 0%; src
    "#);
}

#[test]
fn of_sessions_that_take_a_task_at_once_one_gets_it() {
    let project = Project::new();
    project.huddle(&["board", "add", "the only one"]).ok();
    let mut sessions: Vec<_> = (0..6).map(|_| project.codex()).collect();
    for session in &mut sessions {
        session.plug.begin_call("huddle_task", json!({"action": "take", "id": 1}));
    }
    let winners =
        sessions.iter_mut().map(|it| it.plug.finish_call()).filter(|it| it.stop.is_none());
    assert_eq!(winners.count(), 1);
}

#[test]
fn a_dead_sessions_task_returns_with_its_notes_and_its_changes() {
    let project = Project::new();
    let mut a = start(&project, "count higher");
    a.edit("a.rs", "two\n").passed();
    task(&mut a, "progress", json!({"progress": 20, "text": "three is next"})).passed();
    a.plug.kill();
    let handed = task(&mut project.codex(), "next", json!({})).passed();
    assert_mentions(
        &handed,
        &["taken by codex-1", "three is next", "Changes by claude-1", "> +two"],
    );
}

#[test]
fn a_free_session_takes_a_part_unless_the_owner_says_no_in_time() {
    let project = Project::new();
    let (mut owner, mut helper) = (start(&project, "count higher"), project.codex());
    task(&mut helper, "pair", json!({"id": 1, "files": ["."]})).stopped(&["separable part"]);
    let offer = json!({"id": 1, "files": ["src/tests.rs"]});
    task(&mut helper, "pair", offer.clone()).passed();
    assert_mentions(&owner.news(), &["codex-1 offers", "Write the tests for", "60 s"]);
    task(&mut owner, "decline", json!({})).passed();
    assert_mentions(&helper.news(), &["not needed"]);

    task(&mut helper, "pair", offer).passed();
    project.advance_clock(Duration::from_secs(50));
    assert_eq!(on_board(&project, 2), Value::Null);
    project.advance_clock(Duration::from_secs(10));
    assert_mentions(&helper.call("huddle_wait", json!({})).passed(), &["is now task-2"]);
    helper.edit("src/tests.rs", "").passed();
    owner.try_edit("src/tests.rs").stopped(&["codex-1"]);
    task(&mut owner, "progress", json!({"progress": "50%"})).passed();
    task(&mut project.codex(), "pair", json!({"id": 1})).stopped(&["under 50%"]);
}

#[test]
fn a_buddy_check_and_a_review_go_to_another_vendor_with_task_contract_and_diff() {
    let project = Project::new();
    let (mut owner, same_vendor, mut other) =
        (start(&project, "count higher"), project.claude(), project.codex());
    owner.call("huddle_amend_contract", json!({"new": "count in words", "why": "style"})).passed();
    owner.edit("a.rs", "two\n").passed();
    owner.shell("git commit -qm Two a.rs");
    owner.edit("src/app.rs", "three\n").passed();
    owner.call("huddle_check_in", json!({"progress": "45%"})).passed();
    assert_mentions(&other.news(), &["45% through task-1"]);
    task(&mut other, "review", json!({"findings": ["Suggestion: go on"]})).passed();
    assert_mentions(&owner.news(), &["codex-1 has checked task-1", "go on"]);

    assert_mentions(
        &task(&mut owner, "done", json!({"text": "counted"})).passed(),
        &["in review with codex-1"],
    );
    other.end_turn().stopped(&["has finished task-1: review it"]);
    assert!(!same_vendor.news().contains("review"));
    insta::assert_snapshot!(task(&mut other, "show", json!({"id": 1})).passed(), @r#"
    task-1 is in review with codex-1.
    Goal:
    > count higher
    Files: a.rs, src
    Note by codex-1: "suggestion: go on"
    Note by claude-1:
    > counted
    Contract v1:
    > # Contract
    > 
    > count in words
    Changes by claude-1:
    > diff --git a/a.rs b/a.rs
    > index 5626abf..f719efd 100644
    > --- a/a.rs
    > +++ b/a.rs
    > @@ -1 +1 @@
    > -one
    > +two
    > --- a/src/app.rs
    > +++ b/src/app.rs
    > @@ -1 +1 @@
    > -one
    > +three
    Answer with huddle_task(action: "review", id: "task-1", text: what you verified and how, findings: each `critical: ...`, `important: ...` or `suggestion: ...`). A critical or important finding sends the work back; a suggestion does not.
    "#);
    task(&mut owner, "review", json!({"id": 1, "text": VERIFIED}))
        .stopped(&["not task-1's reviewer"]);
    let approved =
        task(&mut other, "review", json!({"text": "LGTM", "findings": ["suggestion: rename"]}));
    assert_mentions(&approved.passed(), &["approved by codex-1 (shallow)"]);
    assert_eq!(project.claims_of("claude-1"), [""; 0]);
}

#[test]
fn buddy_checks_can_be_switched_off() {
    let project = Project::new();
    let other = project.codex();
    let mut command = project.command(crate::fixture::HUDDLE);
    let handshake = crate::fixture::Handshake::Classic;
    let mut owner = crate::fixture::Plug::start(
        command.env("HUDDLE_BUDDY", "off").arg("mcp"),
        "any",
        handshake,
    );
    for action in ["add", "next", "progress"] {
        owner
            .call("huddle_task", json!({"action": action, "text": "count", "progress": 40}))
            .passed();
    }
    assert!(!other.news().contains("check its direction"));
}

#[test]
fn a_task_is_sent_back_three_times_at_most_and_then_the_person_is_told() {
    let project = Project::new();
    let (mut owner, mut reviewer) = (start(&project, "count higher"), project.codex());
    for round in 1..=4 {
        task(&mut owner, "done", json!({"text": "fixed"})).passed();
        let shown = task(&mut reviewer, "show", json!({"id": 1})).passed();
        let earlier = format!("Begin with what failed before: important: \"fault {}\"", round - 1);
        assert_eq!(shown.contains(&earlier), round > 1, "{shown}");
        task(&mut reviewer, "review", json!({"findings": format!("important: fault {round}")}))
            .passed();
        let expected =
            if round < 4 { format!("round {round} of 3") } else { "the user decides".into() };
        assert_mentions(&owner.news(), &[&expected]);
    }
    assert_eq!(on_board(&project, 1)["state"], "stuck");
    assert_mentions(
        &project.huddle(&["notes"]).ok(),
        &["codex-1 to you", "fault 4", "board accept"],
    );
    owner.huddle(&["board", "accept", "1"]).refused();
    assert_eq!(project.json(&["board", "accept", "1"])["tasks"][0]["state"], "done");
    owner.call("huddle_done", json!({"summary": "over"})).passed();
}

#[test]
fn open_review_findings_refuse_huddle_done_once() {
    let project = Project::new();
    let (mut owner, mut reviewer) = (start(&project, "count higher"), project.codex());
    let done = json!({"summary": "counted"});
    assert_mentions(&owner.call("huddle_done", done.clone()).passed(), &["task-1 is in review"]);
    task(&mut reviewer, "review", json!({"findings": ["critical: skips two"]})).passed();
    assert_eq!(project.json(&["radar"])["findings"], json!([]));
    owner.call("huddle_done", done.clone()).stopped(&["1 open finding", "skips two"]);
    assert_mentions(
        &owner.call("huddle_done", done).passed(),
        &["ignored: finding-1", "in review"],
    );
    assert_mentions(&project.huddle(&["story"]).ok(), &["ignored finding-1", "1 finding ignored"]);
}

#[test]
fn a_reviewer_that_is_silent_gone_or_off_format_is_skipped_and_that_is_recorded() {
    let project = Project::new();
    let mut owner = start(&project, "count higher");
    let (_silent, gone, mut confused) = (project.codex(), project.codex(), project.codex());
    task(&mut owner, "done", json!({})).passed();
    project.advance_clock(Duration::from_mins(10));
    assert_eq!(on_board(&project, 1)["reviewer"], "codex-2");
    gone.exit();
    task(&mut confused, "review", json!({"findings": ["bad"]})).stopped(&["once more"]);
    task(&mut confused, "review", json!({"findings": ["bad"]})).stopped(&["skipped"]);
    assert_mentions(&owner.news(), &["done unreviewed"]);
    let story = project.huddle(&["story"]).ok();
    assert_mentions(&story, &["was silent", "has gone", "off-format twice", "nobody to review"]);
}

#[test]
fn tdd_needs_a_test_that_is_seen_to_fail_and_another_session_to_pass_it() {
    let project = Project::new();
    let plan = project.huddle(&["board", "plan", "--pattern", "tdd", "count higher"]);
    insta::assert_snapshot!(project.transcript(&plan), @r#"
    exit 0
    task-1   (tester) "Write a failing test for: count higher"
             ready
    task-2   (implementer) "Make the test pass for: count higher"
             waits for task-1
    task-3   (refactorer) "Tidy the code for: count higher"
             waits for task-2
    hint: tell your agents to "work through the Huddle board"
    "#);
    let (mut a, mut b) = (project.claude(), project.codex());
    task(&mut a, "next", json!({})).passed();
    a.call("huddle_done", json!({"summary": "trust me"})).stopped(&["not been seen to fail"]);
    for output in [
        "test result: ok. 1 passed; 0 failed; 0 ignored",
        "# pass 1\n# fail 0",
        "0 passed; 1 failed; 0 ignored",
    ] {
        a.call("huddle_context_add", json!({"text": output})).passed();
    }
    task(&mut a, "done", json!({"items": ["ctx-1", "ctx-2"]})).stopped(&["not been seen to fail"]);
    task(&mut a, "done", json!({"items": "ctx-3", "text": "it is red"})).passed();
    assert_mentions(
        &task(&mut a, "next", json!({})).passed(),
        &["a session that did not do task-1"],
    );
    assert_mentions(
        &task(&mut b, "next", json!({})).passed(),
        &["task-2 is taken", "ctx-3", "it is red"],
    );
}

#[test]
fn every_pattern_expands_and_is_a_prompt_and_so_are_the_persons_own() {
    let project = Project::new();
    project.write(
        ".huddle/patterns/docs.toml",
        "\u{feff}[[task]]\r\nrole = 'writer'\r\ngoal = 'Document {goal}'\r\n",
    );
    project.write(
        "../home/huddle/patterns/bad.toml",
        "[[task]]\nrole = 'a'\ngoal = 'b'\nafter = ['c']",
    );
    assert_mentions(
        &project.huddle(&["board", "plan", "--pattern", "bad", "x"]).refused(),
        &["bad.toml", "`c`"],
    );
    let mut session = project.claude();
    let prompts = session.plug.request("prompts/list", json!({}));
    let names: Vec<_> = prompts["prompts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["name"].as_str().unwrap())
        .collect();
    assert_eq!(
        names,
        ["discover", "docs", "hybrid", "red-team", "research", "review-cycle", "spike", "tdd"]
    );
    for name in names {
        let planned = project.json(&["board", "plan", "--pattern", name, "the goal"]);
        let has_goal = |it: &Value| {
            it["goal"].as_str().unwrap().contains("the goal") && it["role"].is_string()
        };
        assert!(planned["tasks"].as_array().unwrap().iter().all(has_goal), "{planned}");
    }
    let prompt =
        session.plug.request("prompts/get", json!({"name": "tdd", "arguments": {"goal": "count"}}));
    assert_mentions(
        prompt["messages"][0]["content"]["text"].as_str().unwrap(),
        &["\"tdd\"", "My goal: count"],
    );
}

#[test]
fn a_finding_in_the_wrong_argument_is_no_approval() {
    let project = Project::new();
    let (mut owner, mut reviewer) = (start(&project, "count higher"), project.codex());
    task(&mut owner, "done", json!({})).passed();
    let verdict =
        task(&mut reviewer, "review", json!({"text": "critical: it loses data"})).passed();
    // The request that it has answered unread is not delivered after all.
    assert!(verdict.contains("being fixed") && !verdict.contains("review it"), "{verdict}");
    task(&mut owner, "done", json!({})).passed();
    let text = "Important cases checked: all three of them";
    assert_mentions(&task(&mut reviewer, "review", json!({"text": text})).passed(), &["approved"]);
}

#[test]
fn an_idle_owner_keeps_its_task_only_while_nobody_else_is_there() {
    let project = Project::new();
    let owner = start(&project, "count higher");
    owner.end_turn().passed();
    project.advance_clock(Duration::from_mins(10));
    assert_eq!(on_board(&project, 1)["state"], "taken");
    assert_mentions(
        &task(&mut project.codex(), "next", json!({})).passed(),
        &["taken by codex-1", "sat idle"],
    );
    assert_mentions(&owner.news(), &["task-1 went back to the board"]);
}

#[test]
fn a_task_that_is_sent_back_gets_its_files_again_and_comes_first() {
    let project = Project::new();
    let (mut owner, mut reviewer) = (start(&project, "count higher"), project.codex());
    owner.edit("a.rs", "two\n").passed();
    owner.call("huddle_done", json!({"summary": "counted"})).passed();
    reviewer.edit("a.rs", "three\n").passed();
    assert_mentions(
        &task(&mut reviewer, "show", json!({"id": 1})).passed(),
        &["without the lines by codex-1"],
    );
    task(&mut owner, "add", json!({"text": "more", "files": "src"})).passed();
    task(&mut owner, "next", json!({})).passed();
    task(&mut reviewer, "review", json!({"findings": "critical: no"})).passed();
    assert_mentions(&owner.news(), &["codex-1 now holds task-1's a.rs"]);
    task(&mut owner, "next", json!({})).stopped(&["task-1 was sent back"]);
    task(&mut owner, "done", json!({})).stopped(&["you are on task-1, task-2"]);
    project.huddle(&["board", "drop", "task-2"]).ok();
    assert_eq!(project.claims_of("claude-1"), ["src"]);
}

#[test]
fn what_comes_after_a_task_waits_for_its_paired_part_too() {
    let project = Project::new();
    let mut owner = start(&project, "count higher");
    project.huddle(&["board", "add", "then this", "--after", "1"]).ok();
    let mut helper = project.codex();
    task(&mut helper, "pair", json!({"files": "src"})).passed();
    task(&mut owner, "accept", json!({})).passed();
    assert_eq!(on_board(&project, 2)["after"], json!(["task-1", "task-3"]));
}
