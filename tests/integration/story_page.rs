//! `huddle story --html`.

use std::time::Duration;

use serde_json::json;

use crate::fixture::{HUDDLE, Project, assert_mentions, eventually, run};

fn page(project: &Project) -> String {
    project.huddle(&["story", "--since", "30d", "--html", "../story.html"]).ok();
    project.read("../story.html")
}

/// The words that each match of a pattern has as its first group.
fn found(pattern: &str, text: &str) -> Vec<String> {
    regex::Regex::new(pattern).unwrap().captures_iter(text).map(|it| it[1].to_owned()).collect()
}

#[test]
fn it_opens_with_what_was_achieved_and_everybodys_text_stays_text() {
    let project = Project::new();
    let (mut a, b) = (project.claude(), project.codex());
    let markup = "\"><script>alert(1)</script> & <img src=x>";
    a.call("huddle_check_in", json!({"task": markup})).passed();
    a.edit("\"><b>.rs", "two\n").passed();
    b.try_edit("\"><b>.rs").stopped(&[]);
    let summary = format!("Rounded VAT {markup} {}the end", "and so on ".repeat(50));
    a.call("huddle_done", json!({"summary": summary})).passed();
    project.huddle(&["commit", "claude-1", "-m", "Add <i>VAT\u{202e}"]).ok();
    project.attach("api").commit("b.rs", "two\n").huddle(&["land", "--no-verify"]).ok();

    let page = page(&project);
    let (opening, timeline) = page.split_once("<h2>Timeline").unwrap();
    assert_mentions(opening, &["1 collision prevented", "Landed api on main", "Add &lt;i&gt;VAT<"]);
    let folded = found(r#"<details class="fold"><summary><span>([^<]*)"#, opening);
    assert!(folded[0].starts_with("Rounded VAT") && !folded[0].contains("the end"), "{folded:?}");
    assert_mentions(opening, &["&lt;script&gt;", "the end"]);
    assert_eq!(
        found(r#"class="mark (stopped|held|finished)" style"#, timeline)[..3],
        ["held", "finished", "stopped"]
    );
    for markup in ["<script", "<img", "<b>", "<i>", "://", "url(", "href", "\u{202e}"] {
        assert!(!page.contains(markup), "{markup} in {page}");
    }
    assert_eq!(project.huddle(&["story", "--since", "soon"]).code, 2);
}

#[test]
fn a_wait_is_drawn_apart_from_work() {
    let project = Project::new();
    let (mut a, mut b) = (project.claude(), project.codex());
    a.claim(&["a.rs"]).passed();
    project.advance_clock(Duration::from_mins(5));
    std::thread::scope(|scope| {
        scope.spawn(|| b.call("huddle_wait", json!({"paths": ["a.rs"], "seconds": 60})));
        eventually("it waits", || page(&project).contains("codex-1: waiting"));
        project.advance_clock(Duration::from_mins(3));
    });
    project.advance_clock(Duration::from_mins(2));
    b.end_turn();
    assert_eq!(
        found(r#"title="codex-1: (w\w+ for \d+m)""#, &page(&project)),
        ["working for 5m", "waiting for 3m", "working for 2m"]
    );
}

#[test]
fn time_spent_waiting_for_the_person_is_drawn_too() {
    let project = Project::new();
    let claude = project.claude();
    claude.hook("Stop", json!({"last_assistant_message": "Round up?"}));
    project.advance_clock(Duration::from_mins(6));
    claude.prompt("Yes");
    assert_mentions(&page(&project), &["claude-1: asking for 6m", "waited 6m"]);
}

#[test]
fn a_long_pause_takes_no_room_and_each_chapter_has_only_its_own_sessions() {
    let project = Project::new();
    let a = project.claude();
    project.advance_clock(Duration::from_mins(20));
    // It never ends its turn, as if it had crashed.
    a.edit("a.rs", "two\n").passed();
    project.advance_clock(Duration::from_hours(50));
    let b = project.codex();
    project.advance_clock(Duration::from_mins(4));
    b.end_turn();
    a.exit();

    let page = page(&project);
    assert_eq!(
        found(r#"<span class="who">([^<]*)</span>\s*<div class="track""#, &page),
        ["claude-1", "codex-1"]
    );
    assert_eq!(found(r#"class="spent">([^<]*)"#, &page), ["worked 20m", "worked 4m"]);
    assert_eq!(found(r#"class="pause">([^<]*)"#, &page), ["2d 2h later"]);
}

#[test]
fn times_are_the_persons_own() {
    let project = Project::new();
    project.huddle(&["note", "hello"]).ok();
    project.database().execute("UPDATE events SET at = 1700000000000", []).unwrap();
    let story = ["story", "--since", "36500d", "--html", "../story.html"];
    run(project.command(HUDDLE).env("TZ", "IST-5:30").args(story), b"").ok();
    assert_mentions(&project.read("../story.html"), &["Wed 15 Nov 2023, 03:43"]);
}
