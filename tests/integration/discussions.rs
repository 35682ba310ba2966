//! Brainstorms, councils and the story.

use std::time::Duration;

use serde_json::{Value, json};

use crate::fixture::{HUDDLE, Project, Reply, Screen, Session, assert_mentions};

fn talk(session: &mut Session<'_>, action: &str, mut arguments: Value) -> Reply {
    arguments["action"] = action.into();
    session.call("huddle_discuss", arguments)
}

fn say(session: &mut Session<'_>, action: &str, text: &str) -> Reply {
    talk(session, action, json!({"text": text}))
}

fn latest(project: &Project) -> Value {
    project.json(&["discuss"])["discussions"].as_array().unwrap().last().unwrap().clone()
}

#[test]
fn a_brainstorm_concludes_only_when_both_agree_and_its_outcome_can_be_used() {
    let project = Project::new();
    let (mut a, mut b) = (project.claude(), project.codex());
    assert_mentions(
        &say(&mut a, "brainstorm", "How to round VAT?").passed(),
        &["waiting for codex-1"],
    );
    say(&mut a, "say", "me again").stopped(&["codex-1's turn"]);
    insta::assert_snapshot!(b.call("huddle_wait", json!({})).passed(), @r#"
    There is news.

    [Huddle] Brainstorm talk-1, turn 1: claude-1 invites you (a peer's words):
    > How to round VAT?
    Your turn: huddle_discuss with action "say" with text, or "conclude" with problem, text (the approach), decisions and questions.
    "#);
    let outcome = |approach| json!({"problem": "totals are off", "text": approach, "decisions": ["use cents", "round half up"], "questions": "refunds?"});
    talk(&mut b, "conclude", outcome("per invoice")).passed();
    say(&mut a, "say", "per line is the law").passed();
    talk(&mut b, "agree", json!({})).stopped(&["does not fit"]);
    talk(&mut b, "conclude", outcome("per line")).passed();
    let unread = talk(&mut a, "read", json!({"after": 3})).passed();
    assert!(unread.contains("\n4. codex-1 proposes") && !unread.contains("\n3. "), "{unread}");
    assert_mentions(&talk(&mut a, "agree", json!({})).passed(), &["talk-1 is concluded"]);

    assert_mentions(
        &project.huddle(&["memory", "cents"]).ok(),
        &["per line", "refunds?", "talk-1"],
    );
    let tasks = project.json(&["discuss", "tasks", "talk-1"]);
    assert_eq!(
        [&tasks["tasks"][1]["goal"], &tasks["tasks"][1]["idea"]],
        ["round half up", "codex-1"]
    );
    talk(&mut a, "tasks", json!({})).stopped(&["task-1, task-2 already"]);
    project.huddle(&["discuss", "export", "talk-1"]).ok();
    let read = |file| project.read(format!("openspec/changes/how-to-round-vat/{file}"));
    assert_mentions(&read("proposal.md"), &["## Why\n\ntotals are off"]);
    assert_mentions(&read("tasks.md"), &["- [ ] 1.2 round half up"]);
    assert_mentions(
        &read("specs/how-to-round-vat/spec.md"),
        &["## Purpose\n\nThis records", "totals are off"],
    );
    assert_mentions(&project.huddle(&["discuss", "export", "1"]).refused(), &["there already"]);
}

#[test]
fn otherwise_it_ends_as_aborted_exhausted_or_abandoned() {
    let project = Project::new();
    let mut sessions = [project.claude(), project.codex()];
    let mut ends_as = |state: &str, cause: &dyn Fn(&mut [Session<'_>; 2])| {
        say(&mut sessions[0], "brainstorm", "a topic").passed();
        assert_eq!(latest(&project)["state"], "open");
        cause(&mut sessions);
        assert_eq!(latest(&project)["state"], state);
    };
    ends_as("aborted", &|[_, b]| drop(say(b, "abort", "no time").passed()));
    ends_as("exhausted", &|both| {
        (1..20).for_each(|turn| drop(say(&mut both[turn % 2], "say", "no").passed()));
    });
    ends_as("abandoned", &|_| project.advance_clock(Duration::from_mins(10)));
    ends_as("abandoned", &|[_, b]| {
        (0..2).for_each(|_| drop(say(b, "conclude", "no problem given").stopped(&[])));
    });
    ends_as("abandoned", &|[_, b]| b.exit());
    say(&mut sessions[0], "brainstorm", "alone").stopped(&["no other session"]);
    assert_eq!(project.json(&["memory"]).to_string().matches("a topic").count(), 0);
}

#[test]
fn the_person_answers_a_question_from_the_command_line_or_the_view() {
    let project = Project::new();
    let (mut a, mut b) = (project.claude(), project.codex());
    say(&mut a, "brainstorm", "How to round?").passed();
    say(&mut b, "ask", "Which country?").passed();
    project.advance_clock(Duration::from_secs(700));
    assert_mentions(&project.huddle(&["discuss"]).ok(), &["codex-1 asks", "Which country?"]);
    a.huddle(&["discuss", "answer", "1", "Mine"]).refused();
    project.huddle(&["discuss", "answer", "talk-1", "Denmark"]).ok();
    assert_mentions(&(a.news() + &b.news()), &["> Denmark"]);

    say(&mut a, "ask", "Which year?").passed();
    let mut screen = Screen::open(project.command(HUDDLE).arg("view"));
    screen.shows("Which year?").press("n").shows("To talk-1").press("This one\r").shows("Answered");
    assert_mentions(&b.news(), &["> This one"]);
    say(&mut a, "ask", "Still there?").passed();
    project.advance_clock(Duration::from_mins(30));
    assert_mentions(&a.call("huddle_wait", json!({})).passed(), &["has not answered"]);
}

#[test]
fn a_councils_most_adopted_member_writes_the_plan_which_is_revised_once() {
    let project = Project::new();
    let (mut a, mut b, mut c, _silent) =
        (project.claude(), project.codex(), project.codex(), project.claude());
    say(&mut a, "council", "Build a shop").passed();
    say(&mut a, "say", "use files").passed();
    assert!(!talk(&mut b, "read", json!({})).passed().contains("use files"), "proposals are blind");
    say(&mut b, "say", "use SQLite").passed();
    say(&mut c, "say", "use memory").passed();
    project.advance_clock(Duration::from_mins(10));
    assert_mentions(&talk(&mut b, "read", json!({})).passed(), &["use files", "\"critique\""]);

    talk(&mut a, "critique", json!({"adopt": "codex-1: SQLite"})).stopped(&["nothing of codex-2"]);
    talk(&mut a, "critique", json!({"adopt": "codex-1: SQLite", "flaws": "codex-2: forgets"}))
        .passed();
    let many = ["claude-1: plain", "claude-1: small", "claude-1: quick"];
    talk(&mut b, "critique", json!({"adopt": many, "flaws": "codex-2: forgets"})).passed();
    talk(&mut c, "critique", json!({"adopt": "codex-1: queries", "flaws": "claude-1: races"}))
        .passed();
    let plan = |contract| json!({"text": "SQLite", "contract": contract, "tasks": ["store | files: src", "export | after: 1 | idea: claude-1"]});
    talk(&mut a, "plan", plan("mine")).stopped(&["not waiting for you"]);
    for contract in ["getItems()", "listItems()"] {
        talk(&mut b, "plan", plan(contract)).passed();
        say(&mut a, "object", "bad name").passed();
        talk(&mut c, "agree", json!({})).passed();
    }
    assert_eq!(latest(&project)["outcome"]["questions"], json!(["claude-1 objects: bad name"]));
    assert_eq!(project.read("HUDDLE_CONTRACT.md"), "# Contract\n\nlistItems()\n");
    let board = &project.json(&["board"])["tasks"];
    assert_eq!(
        [&board[0]["idea"], &board[1]["idea"], &board[1]["after"][0]],
        ["codex-1", "claude-1", "task-1"]
    );
    let story = project.transcript(&project.huddle(&["story"]));
    assert_mentions(&story, &["From 10m ago"]);
    let clocks = regex::Regex::new(r" +\d+:\d\d").unwrap();
    insta::assert_snapshot!(clocks.replace_all(&story.replace("10m ago", "Ns ago"), "   0:00"));
}

#[test]
fn a_tie_goes_to_most_adoptions_then_fewest_flaws_then_fewest_plans() {
    let project = Project::new();
    let mut sessions = [project.claude(), project.codex()];
    // How many ideas and flaws each sees in the other, and who then writes the plan.
    for (seen, planner) in [
        ([(2, 3), (1, 0)], 1),
        ([(1, 0), (1, 1)], 1),
        ([(1, 1), (1, 1)], 0),
        ([(1, 1), (1, 1)], 0),
        ([(1, 0), (1, 0)], 0),
        ([(1, 0), (1, 0)], 1),
    ] {
        say(&mut sessions[0], "council", "a topic").passed();
        for session in &mut sessions {
            say(session, "say", "my way").passed();
        }
        for ((session, other), (ideas, flaws)) in
            sessions.iter_mut().zip(["codex-1: x", "claude-1: x"]).zip(seen)
        {
            talk(
                session,
                "critique",
                json!({"adopt": vec![other; ideas], "flaws": vec![other; flaws]}),
            )
            .passed();
        }
        talk(&mut sessions[planner], "plan", json!({"text": "so", "tasks": "do it"})).passed();
        talk(&mut sessions[1 - planner], "agree", json!({})).passed();
    }
}
