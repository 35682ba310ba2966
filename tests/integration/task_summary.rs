//! The files and the stops that `huddle_done`, `story` and `view` report.

use std::time::Duration;

use serde_json::json;

use crate::fixture::{HUDDLE, Project, Screen, Session, assert_mentions};

fn done(session: &mut Session<'_>) -> String {
    let result = session.call("huddle_done", json!({"summary": "Counted"})).passed();
    result.lines().next().unwrap().to_owned()
}

#[test]
fn done_names_the_tasks_files_whether_held_or_committed_and_no_scratch() {
    let project = Project::new();
    project.commit_files(&[(".gitignore", "*.log\n")]);
    let mut a = project.claude();
    a.edit("a.rs", "two\n").passed();
    a.shell("git commit -m Two a.rs").passed();
    a.edit("b.rs", "two\n").passed();
    a.edit("scratch.log", "noise\n").passed();
    a.claim(&["reserved.log", "port:3000"]).passed();
    a.edit("probe.rs", "probe\n").passed();
    a.shell("rm probe.rs").passed();
    assert_eq!(done(&mut a), "Done. Released b.rs, port:3000. You also changed a.rs.");
    assert!(project.claims_of("claude-1").is_empty());
    assert_eq!(done(&mut a), "Done. There was nothing to release.");

    let story = project.huddle(&["story"]).ok();
    assert_mentions(&story, &["edited a.rs\n", "edited b.rs, probe.rs", "3 files edited"]);
    assert!(!story.contains("scratch.log"), "{story}");
}

#[test]
fn done_leaves_out_the_committed_files_of_an_earlier_task() {
    let project = Project::new();
    let mut a = project.claude();
    for (task, file) in [("First", "a.rs"), ("Second", "b.rs")] {
        project.advance_clock(Duration::from_secs(1));
        a.call("huddle_check_in", json!({"task": task})).passed();
        a.edit(file, "two\n").passed();
        a.shell("git commit -am Two").passed();
        a.call("huddle_check_in", json!({"task": task, "progress": "90%"})).passed();
    }
    assert_eq!(done(&mut a), "Done. You changed b.rs.");
}

#[test]
fn a_stopped_call_is_one_collision_however_many_files_and_holders_it_met() {
    let project = Project::new();
    let (mut a, mut b, mut c) = (project.claude(), project.codex(), project.codex());
    a.claim(&["a.rs", "b.rs"]).passed();
    b.claim(&["src/app.rs"]).passed();
    for _ in 0..2 {
        c.claim(&["a.rs", "b.rs", "src/app.rs"]).stopped(&[]);
        project.advance_clock(Duration::from_secs(1));
    }
    c.try_shell("rm a.rs b.rs").stopped(&[]);

    assert_mentions(
        &project.huddle(&["story"]).ok(),
        &[
            "was stopped at a.rs, b.rs, src/app.rs, which claude-1, codex-1 held",
            "was stopped at a.rs, b.rs, which claude-1 held",
            "3 collisions prevented",
        ],
    );
    Screen::open(project.command(HUDDLE).arg("view")).shows("Stopped 3");
}
