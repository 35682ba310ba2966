//! Inviting, joining, removing and leaving, and a link that comes back by itself.

use std::time::Duration;

use serde_json::json;

use super::{hears, invite, is_linked, join, pair, prints, sees};
use crate::fixture::{HUDDLE, Machine, Project, Screen, assert_mentions, eventually, run, samples};

#[test]
fn what_cannot_work_is_refused_before_anything_is_started() {
    let project = Project::new();
    assert_mentions(&project.huddle(&["invite"]).refused(), &["every commit on main", "--yes"]);
    assert_mentions(&project.codex().huddle(&["invite", "--yes"]).refused(), &["only the user"]);
    assert_mentions(&project.huddle(&["join", "--work"]).refused(), &["this clone is none"]);
    assert_mentions(&project.huddle(&["team", "remove", "bo"]).refused(), &["in no team"]);
    let cut_short = format!("endpoint{}", "a".repeat(40));
    for arguments in
        [&["join", &cut_short][..], &["join", &cut_short, "CODE"], &["invite", "codex-1"]]
    {
        assert_eq!(project.huddle(arguments).code, 2, "{arguments:?}");
    }
    assert_eq!(project.json(&["team"])["members"], json!([]));
    assert_eq!(project.json(&["leave"]), json!({"left": false}));
    assert!(project.links().is_empty());
}

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn both_are_told_and_asked_and_the_line_is_good_for_ten_minutes() {
    let machine = Machine::new();
    let ana = Project::new().on(&machine);
    let bo = ana.clone_on(&machine);
    ana.git(&["config", "user.name", "Ana María"]);
    bo.git(&["config", "user.name", "Bo Li"]);
    let mut screen = Screen::open(ana.command(HUDDLE).arg("invite"));
    screen
        .shows("the contract, memory")
        .shows("Share this room?")
        .press("y\n")
        .shows("huddle join endpoint");
    assert_eq!(screen.exit_code(), 0);

    let [address, code] = invite(&ana, "late");
    ana.advance_clock(Duration::from_mins(11));
    assert_mentions(&bo.huddle(&["join", &address, &code, "--yes"]).refused(), &["out of date"]);

    let line = ana.huddle(&["invite", "--yes"]).ok();
    let words: Vec<&str> = line.split_whitespace().skip(1).collect();
    assert_mentions(&bo.huddle(&words).refused(), &["the commits that you land", "--yes"]);
    assert_mentions(
        &bo.huddle(&[&words[..], &["--yes"]].concat()).ok(),
        &["Joined ana's team as bo"],
    );
    insta::assert_snapshot!(bo.transcript(&bo.huddle(&["team"])), @r"
    exit 0
    bo   guest  this clone
    ana  host   linked for Ns
    Work lands on ana's main, which is huddle-team/main here
    ");
    assert_mentions(&bo.huddle(&["invite", "--yes"]).refused(), &["only the host"]);
}

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn what_a_guest_had_stays_its_own_and_its_board_and_contract_come_back_when_it_leaves() {
    let machine = Machine::new();
    let ana = Project::new().on(&machine);
    let bo = ana.clone_on(&machine);
    for (project, whose) in [(&ana, "hosts"), (&bo, "guests")] {
        project.huddle(&["board", "add", whose]).ok();
        project.huddle(&["memory", "--remember", whose, "--path", "a.rs"]).ok();
        project.write("HUDDLE_CONTRACT.md", whose);
        project.huddle(&["contract"]).ok();
        run(project.command(HUDDLE).args(["add", "-"]), whose.as_bytes()).ok();
    }
    run(bo.command(HUDDLE).args(["add", "-"]), &samples::png()).ok();
    let [address, code] = invite(&ana, "bo");
    assert_mentions(&bo.huddle(&["join", &address, &code, "--yes"]).refused(), &["not finished"]);
    bo.huddle(&["board", "accept", "task-1"]).ok();
    bo.huddle(&["join", &address, &code, "--yes"]).ok();

    let shown = |project: &Project, command| {
        let printed = project.huddle(&[command]).ok();
        [printed.contains("hosts"), printed.contains("guests")]
    };
    let commands = ["board", "contract", "memory", "ctx"];
    assert_eq!(
        commands.map(|it| shown(&bo, it)),
        [[true, false], [true, false], [true; 2], [true; 2]]
    );
    assert_eq!(commands.map(|it| shown(&ana, it)), [[true, false]; 4]);
    assert_mentions(&bo.huddle(&["memory", "guests", "--path", "a.rs"]).ok(), &["mem-201"]);
    assert_mentions(&bo.huddle(&["story"]).ok(), &["shared ctx-201 \"guests\""]);
    assert!(bo.path(".git/huddle/screen/ctx-301.png").exists());

    bo.huddle(&["leave"]).ok();
    assert_eq!(
        commands.map(|it| shown(&bo, it)),
        [[false, true], [false, true], [true; 2], [true; 2]]
    );
    assert!(bo.links().is_empty());
    eventually("the host knows", || ana.json(&["team"])["members"] == json!([]));
    join(&ana, &bo, "bo");
    prints(&bo, &["board"], "hosts");
    for command in ["memory", "ctx"] {
        assert_eq!(bo.huddle(&[command]).ok().matches("hosts").count(), 1, "{command}");
    }
    bo.huddle(&["note", "my last words"]).ok();
    bo.huddle(&["leave"]).ok();
    prints(&ana, &["notes"], "my last words");
}

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn a_member_that_is_removed_is_cut_off_and_its_task_goes_back() {
    let (ana, bo) = pair();
    ana.huddle(&["board", "add", "Count"]).ok();
    let mut session = bo.codex();
    session.call("huddle_task", json!({"action": "next"})).passed();

    ana.huddle(&["team", "remove", "bo"]).ok();
    assert_eq!(
        (ana.names(), ana.json(&["board"])["tasks"][0]["state"].clone()),
        (vec![], json!("open"))
    );
    ana.huddle(&["note", "after the end"]).ok();
    prints(&bo, &["notes"], "no longer in ana's team");
    hears(&session, "that board's tasks are not yours");
    assert_eq!(bo.peer("codex-1")["task"], "Do the work", "its prompt stands for its task again");
    eventually("its link ends", || bo.links().is_empty());
    assert!(!bo.huddle(&["notes"]).ok().contains("after the end"));
}

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn disconnect_on_the_host_ends_the_team_for_all() {
    let (ana, bo) = pair();
    assert_mentions(&ana.huddle(&["disconnect"]).refused(), &["--yes"]);
    assert_mentions(&ana.huddle(&["disconnect", "--yes"]).ok(), &["Ended the team"]);
    eventually("both links end", || ana.links().is_empty() && bo.links().is_empty());
    assert_eq!(bo.json(&["team"])["host"], json!(null));
}

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn links_that_are_killed_come_back_at_the_next_use_and_notes_wait_whatever_the_clocks_say() {
    let (ana, bo) = pair();
    bo.advance_clock(Duration::from_hours(24 * 400));
    let (host, mut guest) = (ana.claude(), bo.codex());
    sees(&bo, "ana/claude-1");
    ana.kill_link();
    eventually("the guest notices", || !is_linked(&bo));
    assert_mentions(&guest.note("ana/claude-1", "while away"), &["the link is down"]);
    assert_mentions(
        &guest.call("huddle_check_in", json!({})).passed(),
        &["The link to ana is down"],
    );
    assert_mentions(&bo.huddle(&["status"]).ok(), &["this room works alone"]);
    bo.kill_link();

    let first = host.prompt("Go on").text;
    guest.prompt("Go on");
    let heard = first + &hears(&host, "while away");
    assert_eq!((heard + &host.news()).matches("while away").count(), 1);
    assert_eq!(ana.json(&["notes"])["notes"].as_array().unwrap().len(), 1);
    assert_eq!([ana.links().len(), bo.links().len()], [1, 1]);
}

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn a_member_that_stays_away_gives_its_task_back_and_is_told_on_its_return() {
    let (ana, bo) = pair();
    ana.huddle(&["board", "add", "Count", "--file", "a.rs"]).ok();
    let mut guest = bo.codex();
    guest.call("huddle_task", json!({"action": "next"})).passed();
    bo.kill_link();
    eventually("the host notices", || !is_linked(&ana));
    assert_mentions(&ana.huddle(&["board"]).ok(), &["taken by bo/codex-1"]);

    ana.advance_clock(Duration::from_mins(6));
    prints(&ana, &["board"], "ready");
    guest.prompt("Go on");
    hears(&guest, "task-1 went back on the board");
    assert_eq!(bo.claims_of("codex-1"), [""; 0]);
    sees(&ana, "bo/codex-1");
}

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn a_copy_of_a_clone_gets_no_link_and_leaves_by_itself() {
    let (ana, bo) = pair();
    bo.sh(&bo.outside, "cp -a repo copy");
    let copy = bo.outside.join("copy");
    assert_mentions(&bo.sh(&copy, "huddle team 2>&1"), &["this is a copy"]);
    assert_mentions(
        &bo.sh(&copy, "! huddle leave 2>&1 && huddle leave --yes"),
        &["never will be", "Left ana's"],
    );
    bo.huddle(&["note", "still here"]).ok();
    prints(&ana, &["notes"], "still here");
}

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn a_room_that_is_put_back_from_a_backup_ends_its_link_and_both_are_told() {
    for is_host in [false, true] {
        let (ana, bo) = pair();
        let (restored, other) = if is_host { (&ana, &bo) } else { (&bo, &ana) };
        restored.kill_link();
        restored.sh(&restored.root, "cp -a .git/huddle ../backup; huddle note before");
        prints(other, &["notes"], "before");
        restored.kill_link();
        restored.sh(
            &restored.root,
            "rm -r .git/huddle; mv ../backup .git/huddle; huddle note one; huddle note two",
        );
        for project in [&ana, &bo] {
            prints(project, &["notes"], "put back from a backup");
        }
        join(&ana, &bo, "bo");
    }
}
