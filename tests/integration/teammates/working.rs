//! A guest's launched agents: for the host's board, and for a goal of its own.

use super::{pair, prints};
use crate::fixture::{Crew, assert_mentions, eventually};

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn workers_build_the_hosts_tasks_in_order_heal_a_red_landing_and_give_back_on_a_stop() {
    let (ana, bo) = pair();
    ana.huddle(&["team", "trust", "bo", "--yes"]).ok();
    let habits = r#"build() {
        if told "for ever"; then touch "$outside/begun"; await never
        elif told "on from there"; then cat a.rs a.rs > b.rs
        elif once red; then echo 2 > a.rs
        else echo two > a.rs; fi
    }"#;
    let crew = Crew::new(&bo, habits);
    ana.huddle(&["board", "add", "say two", "--file", "a.rs"]).ok();
    ana.huddle(&["board", "add", "go on from there", "--after", "task-1"]).ok();
    assert_mentions(&crew.run(&["join", "--work"]).refused(), &["on your accounts", "--yes"]);
    let work = crew.start(&["join", "--work", "--yes"]);

    let states = || {
        ana.json(&["board"])["tasks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["state"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    eventually("both are done", || states() == ["done", "done"]);
    assert_eq!([ana.read("a.rs"), ana.read("b.rs")], ["two\n", "two\ntwo\n"]);
    assert_eq!(
        [crew.launches("last attempt failed").len(), crew.launches("Review another").len()],
        [1, 2]
    );

    ana.huddle(&["board", "add", "work for ever"]).ok();
    eventually("it has begun", || bo.outside.join("begun").exists());
    work.signal("INT");
    assert_mentions(&work.exits_with(Some(0)), &["task-1 landed as", "Handed in 2 tasks"]);
    eventually("it is back", || states()[2] == "open");
    assert_eq!(bo.read("a.rs"), "one\n");
}

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn a_guests_budget_ends_its_work() {
    let (ana, bo) = pair();
    for goal in ["one", "two"] {
        ana.huddle(&["board", "add", goal]).ok();
    }
    let crew = Crew::new(&bo, "");
    let ended =
        crew.run(&["join", "--work", "--yes", "--agents", "claude", "--budget", "0.25"]).refused();
    assert_mentions(&ended, &["budget"]);
    assert_eq!(crew.launches("Your task").len(), 1);
    prints(&ana, &["board"], "ready");
}

#[test]
#[ignore = "needs network namespaces: run tests/agents/run teammates::"]
fn a_guests_own_goal_stays_in_its_clone() {
    let (ana, bo) = pair();
    ana.huddle(&["board", "add", "the host's"]).ok();
    let (_host, crew) = (ana.claude(), Crew::new(&bo, ""));
    assert_mentions(&crew.run(&["join", "Count on", "--yes"]).ok(), &["met its goal"]);
    assert_eq!([bo.read("a.rs"), ana.read("a.rs")], ["two\n", "one\n"]);
    assert_eq!(ana.json(&["board"])["tasks"].as_array().unwrap().len(), 1);
}
