//! What `huddle_wait` says when it ends, and how long it lasts.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::json;

use crate::claims::until_someone_waits;
use crate::fixture::{HUDDLE, Handshake, Plug, Project, Session, assert_mentions, mask_ages};

fn wait_briefly(session: &mut Session<'_>, paths: &[&str]) -> String {
    session.call("huddle_wait", json!({"paths": paths, "seconds": 0})).passed()
}

#[test]
fn a_wait_that_times_out_names_every_path_and_says_what_became_of_the_note() {
    let project = Project::new();
    let (mut a, mut b) = (project.claude(), project.codex());
    b.note("claude-1", "about something else");
    a.news();
    project.advance_clock(Duration::from_secs(1));
    let paths = ["a.rs", "b.rs", "src/app.rs"];
    a.claim(&paths).passed();
    insta::assert_snapshot!(mask_ages(&wait_briefly(&mut b, &paths)), @r#"Nothing was claimed: claude-1 holds a.rs, b.rs, src/app.rs (held for Ns, working now). Ask claude-1 with huddle_note(to: "claude-1"). Call huddle_wait(paths: ["a.rs","b.rs","src/app.rs"]) again, or do other work."#);

    b.note("claude-1", "may I have them?");
    let queued = wait_briefly(&mut b, &paths);
    assert_mentions(&queued, &["Your note-2 is still queued for claude-1."]);
    a.news();
    let read = wait_briefly(&mut b, &paths);
    assert_mentions(&read, &["Your note-2 has been handed to claude-1."]);
    assert!(!queued.contains("huddle_note") && !read.contains("huddle_note"), "{queued}\n{read}");
}

#[test]
fn each_holder_gets_the_advice_that_fits_it() {
    let project = Project::new();
    let (mut idle, mut waiter) = (project.claude(), project.codex());
    idle.claim(&["a.rs"]).passed();
    idle.end_turn();
    project.huddle(&["claim", "port:3000"]).ok();
    let wanted = json!({"paths": ["a.rs"], "resources": ["port:3000"], "seconds": 0});
    let heard = waiter.call("huddle_wait", wanted).passed();
    assert_mentions(
        &heard,
        &[
            "`huddle release`",
            r#"huddle_claim(paths: ["a.rs"], take_over: true)"#,
            r#"huddle_wait(paths: ["a.rs"], resources: ["port:3000"])"#,
        ],
    );
    assert!(!heard.contains("huddle_note"), "{heard}");
}

#[test]
fn a_wait_lasts_as_long_as_its_client_allows() {
    let project = Project::new();
    project.huddle(&["claim", "a.rs"]).ok();
    let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
    let cases = [
        ("gemini-cli-mcp-client", json!(null), 590),
        ("opencode", json!(3_600), 50),
        ("opencode", json!(40), 40),
        ("a-new-editor", json!(3_600), 25),
    ];
    for (client, asked, seconds) in cases {
        let mut plug = Plug::start(project.command(HUDDLE).arg("mcp"), client, Handshake::Classic);
        let (limit, before) = (Duration::from_secs(seconds), now());
        plug.begin_call("huddle_wait", json!({"paths": ["a.rs"], "seconds": asked}));
        until_someone_waits(&project);
        let until: i64 =
            project.database().query_row("SELECT until FROM waits", [], |row| row.get(0)).unwrap();
        let expected = (before + limit).as_millis()..=(now() + limit).as_millis();
        assert!(expected.contains(&until.try_into().unwrap()), "{client}: {until} {expected:?}");

        project.advance_clock(limit);
        assert_mentions(&plug.finish_call().passed(), &["Nothing was claimed"]);
        project.reset_clock();
    }
}

#[test]
fn the_files_come_with_their_holders_summary_once() {
    let project = Project::new();
    let (mut a, mut b) = (project.claude(), project.codex());
    a.claim(&["a.rs", "b.rs"]).passed();
    b.plug.begin_call("huddle_wait", json!({"paths": ["a.rs", "b.rs"]}));
    until_someone_waits(&project);
    a.call("huddle_done", json!({"summary": "Rounded VAT per line"})).passed();
    insta::assert_snapshot!(b.plug.finish_call().passed(), @r#"
    Claimed a.rs, b.rs.
    claude-1 has finished with a.rs, b.rs. In its words: "Rounded VAT per line"
    "#);
}

#[test]
fn files_that_a_commit_freed_come_with_its_subject() {
    let project = Project::new();
    let (mut a, mut b) = (project.claude(), project.codex());
    a.call("huddle_done", json!({"summary": "An earlier task"})).passed();
    b.news();
    project.advance_clock(Duration::from_secs(1));
    a.edit("a.rs", "two\n").silent();
    a.edit("b.rs", "two\n").silent();
    project.git(&["commit", "-am", "Count to two"]);
    let commit = project.git(&["rev-parse", "--short=7", "HEAD"]);
    project.commit_files(&[("other.rs", "one\n")]);

    let freed =
        format!(r#"claude-1 had a.rs, b.rs, committed since in {}: "Count to two""#, commit.trim());
    assert_mentions(&wait_briefly(&mut b, &["a.rs", "b.rs"]), &["Claimed a.rs, b.rs.", &freed]);
}
