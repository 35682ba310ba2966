//! A real Claude and a real Codex on two machines, each behind a NAT, while all between them fails.

use serde_json::json;

use super::agent::Agent;
use super::agent::Vendor::{Claude, Codex};
use super::connected;
use super::home::Home;
use crate::fixture::{HUDDLE, Internet, Project, assert_mentions, eventually};
use crate::teammates::relay::start_relay;
use crate::teammates::{is_linked, join, prints, sees};

const TASK: &str = "huddle_task";

/// All that it is told until it has been told that.
#[track_caller]
fn waits_for(agent: &mut Agent, part: &str) -> String {
    let mut heard = agent.turn.heard.clone();
    for _ in 0..20 {
        if heard.contains(part) {
            return heard;
        }
        heard += &agent.call("huddle_wait", json!({"seconds": 5}));
    }
    panic!("no {part:?} in:\n{heard}");
}

#[test]
#[ignore = "needs the real agents and network namespaces: run tests/agents/run"]
fn they_split_a_board_and_both_land_though_the_relay_both_links_and_the_network_fail() {
    let internet = Internet::new();
    let (server, ana) =
        (Project::without_git().on(&internet.server), Project::new().on(&internet.homes[0]));
    let tested = ana.outside.join("tested");
    let verify =
        &format!("verify = 'git rev-parse HEAD >> {}; ! grep [0-9] a.rs b.rs'", tested.display());
    ana.commit_files(&[("huddle.toml", verify), ("list.txt", "first\n-\n-\n-\n-\nlast\n")]);
    let (bo, ana) = (connected(ana.clone_on(&internet.homes[1])), connected(ana));
    let (relay, setting) = start_relay(&server, &[]);
    ana.write_own_settings(&setting);
    join(&ana, &bo, "bo");
    ana.huddle(&["team", "trust", "bo", "--yes"]).ok();
    ana.huddle(&["board", "add", "say two", "--file", "a.rs"]).ok();
    bo.huddle(&["board", "add", "say three", "--file", "b.rs"]).ok();

    let mut homes = [Home::new(), Home::new()];
    homes[0].has_huddle_on_path = true;
    homes[1].codex_sandbox = "danger-full-access";
    ana.attach("two");
    let claude = &mut homes[0].attach(Claude, &ana, "two");
    internet.homes[1].enter();
    let codex = &mut homes[1].open(Codex, &bo, &bo.root);
    assert_mentions(&codex.turn.heard, &["This clone is in ana's team"]);
    assert_mentions(
        &claude.call(TASK, json!({"action": "next"})),
        &["task-1 is taken by claude-1"],
    );
    assert_mentions(&codex.call(TASK, json!({"action": "next"})), &["task-2 is taken by codex-1"]);

    // The relay is killed: each goes on, and a note waits.
    drop(relay);
    claude.edit("a.rs", "one", "two");
    claude.edit("list.txt", "first", "first, two");
    codex.edit("b.rs", "one", "three");
    codex
        .call("huddle_note", json!({"to": "ana/claude-1", "text": "I add to the end of the list"}));
    eventually("the link is down", || !is_linked(&bo));
    let (_relay, _) = start_relay(&server, &[]);
    assert_mentions(
        &waits_for(claude, "I add to the end"),
        &["from bo/codex-1", "from another machine"],
    );

    // The host's link is killed, and its agent's next call starts it again.
    prints(&bo, &["peers"], "list.txt");
    ana.kill_link();
    assert_mentions(
        &codex.edit("list.txt", "last", "last, three"),
        &["ana/claude-1 is also working on list.txt"],
    );
    waits_for(claude, "bo/codex-1 is also working on list.txt");

    // The network is cut: the board is refused, and the host lands its own.
    internet.cut(1);
    eventually("the link is down", || !is_linked(&bo));
    let hand_in = json!({"action": "done", "text": "three"});
    assert_mentions(&codex.call(TASK, hand_in.clone()), &["its reviewer", "sees only commits"]);
    assert_mentions(&codex.call(TASK, hand_in), &["the link to ana is down"]);
    assert_mentions(&claude.shell("huddle land --yes"), &["Landed two on main", "tests passed"]);
    internet.mend(1);

    // The guest's link is killed, and its agent's next call starts it again.
    bo.kill_link();
    waits_for(codex, "ana's main has new commits");
    sees(&bo, "ana/claude-1");
    assert_mentions(
        &codex.shell(&format!("{HUDDLE} commit -m 'Say three' && {HUDDLE} land")),
        &["Landed main on ana's main"],
    );

    let approval = json!({"action": "review", "text": "read the commits against the goal"});
    for (owner, reviewer, task) in [(0, 1, "task-1"), (1, 0, "task-2")] {
        let both = [&mut *claude, &mut *codex];
        both[owner].call(TASK, json!({"action": "done", "text": "landed"}));
        waits_for(both[reviewer], &format!("has finished {task}"));
        assert_mentions(&both[reviewer].call(TASK, approval.clone()), &["approved by"]);
    }
    let landed = ["a.rs", "b.rs", "list.txt"].map(|file| ana.read(file)).concat();
    assert_eq!(landed, "two\nthree\nfirst, two\n-\n-\n-\n-\nlast, three\n");
    assert!(ana.read("../tested").contains(&ana.tip("main")));
    eventually("the guest has it", || bo.tip("huddle-team/main") == ana.tip("main"));
    for project in [&ana, &bo] {
        assert_eq!(project.huddle(&["notes"]).ok().matches("I add to the end").count(), 1);
    }
}
