//! Each limit refuses in bounded memory, and a room stays bounded over a year.

use std::time::Duration;

use serde_json::json;

use crate::fixture::{HUDDLE, Project, Run, assert_mentions, run, samples};

/// Runs a script, in which `$0` is `huddle`, with far less memory than its input has bytes.
fn in_little_memory(project: &Project, script: &str) -> Run {
    run(project.command("sh").args(["-c", &format!("ulimit -d 250000; {script}"), HUDDLE]), b"")
}

/// A file of 100 GB that takes no room on disk.
fn huge(project: &Project, path: &str, start: &[u8]) {
    project.write(path, start);
    std::fs::File::options()
        .write(true)
        .open(project.path(path))
        .unwrap()
        .set_len(100 << 30)
        .unwrap();
}

#[test]
fn endless_and_huge_input_is_refused_by_the_name_of_its_limit() {
    let project = Project::new();
    huge(&project, "../shot.png", &samples::png());
    huge(&project, "../build.log", "a line\n".repeat(10_000).as_bytes());
    huge(&project, "HUDDLE_CONTRACT.md", b"# Contract\n");
    let cases = [
        ("yes | $0 note -", "HUDDLE_NOTE_MAX_KB"),
        ("yes | $0 add -", "HUDDLE_CTX_MAX_TEXT_MB"),
        ("$0 add ../build.log", "HUDDLE_CTX_MAX_TEXT_MB"),
        ("$0 add ../shot.png", "HUDDLE_CTX_MAX_FILE_MB"),
        ("(cat ../shot.png) | $0 add -", "HUDDLE_CTX_MAX_FILE_MB"),
        ("echo text | HUDDLE_CTX_MAX_TOTAL_MB=0 $0 add -", "HUDDLE_CTX_MAX_TOTAL_MB"),
        ("$0 contract", "HUDDLE_CONTRACT_MAX_KB"),
        ("$0 claim $(seq 20000)", "HUDDLE_MAX_PATHS"),
    ];
    for (script, limit) in cases {
        assert_mentions(&in_little_memory(&project, script).refused(), &[limit]);
    }
}

#[test]
fn a_hook_survives_an_endless_payload_and_a_huge_file() {
    let project = Project::new();
    let session = project.codex();
    let endless = || in_little_memory(&project, "yes | $0 hook codex");
    assert_mentions(&project.expect_hook_failure("cannot read", endless).ok(), &["not guarding"]);
    huge(&project, "data.bin", b"");
    project.write("../payload", session.payload("PreToolUse", session.edit_call("data.bin")));
    assert_eq!(in_little_memory(&project, "$0 hook codex < ../payload").ok(), "");
    project.claude().try_edit("data.bin").stopped(&["codex-1"]);
}

#[test]
fn a_room_in_use_for_a_year_stops_growing_and_keeps_what_is_still_needed() {
    let project = Project::new();
    project.codex().call("huddle_memory", json!({"remember": "an old decision"})).passed();
    let mut sizes = Vec::new();
    for month in 1..=12 {
        let (mut a, b) = (project.claude(), project.codex());
        a.edit("a.rs", format!("{month:02}\n").repeat(50_000)).passed();
        a.note(&format!("codex-{}", month + 1), &"a long note ".repeat(1_000));
        project.git(&["commit", "-qam", "Work"]);
        b.exit();
        let room = project.database();
        let busy_month = "WITH RECURSIVE n (i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 5000)
                          INSERT INTO events (at, session, detail)
                          SELECT at, session, detail FROM n, (SELECT * FROM events ORDER BY id DESC LIMIT 1)";
        room.execute_batch(busy_month).unwrap();
        project.advance_clock(Duration::from_hours(31 * 24));
        a.end_turn();
        a.exit();
        let count = |sql: &str| room.query_row(sql, [], |row| row.get::<_, u32>(0)).unwrap();
        let rows = ["events", "edits", "blobs", "notes", "inbox", "sessions", "conversations"]
            .map(|table| count(&format!("SELECT count(*) FROM {table}")));
        sizes.push((rows, count("PRAGMA page_count")));
    }
    let ((halfway, pages_then), (now, pages_now)) = (sizes[5], sizes[11]);
    assert_eq!(now, halfway);
    assert!(pages_now <= pages_then + pages_then / 20, "{sizes:?}");
    assert_mentions(&project.huddle(&["memory"]).ok(), &["an old decision", "codex-1"]);
    let _newcomer = project.claude();
    assert!(project.names().contains(&"claude-13".to_owned()));
}
