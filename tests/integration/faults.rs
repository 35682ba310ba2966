//! Races and breakage. Whatever is wrong with Huddle, the agent carries on.

use std::process::Stdio;

use serde_json::json;

use crate::fixture::{
    DEBUG_VARIABLE, HUDDLE, Project, Reply, assert_mentions, eventually, files_under, run,
};

#[test]
fn twenty_processes_on_a_new_room_give_twenty_notes_and_one_winner() {
    let project = Project::new();
    let racer = |number: u32| {
        let mut command = project.command("sh");
        command.env("CODEX_SESSION_ID", number.to_string()).args([
            "-c",
            "\"$0\" note hello && \"$0\" claim a.rs",
            HUDDLE,
        ]);
        run(&mut command, b"")
    };
    let runs: Vec<_> = std::thread::scope(|scope| {
        let racers: Vec<_> = (0..20).map(|number| scope.spawn(move || racer(number))).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect()
    });

    let (winners, losers): (Vec<_>, Vec<_>) = runs.into_iter().partition(|run| run.code == 0);
    assert_eq!(winners.len(), 1);
    for loser in losers {
        assert_mentions(
            &loser.refused(),
            &["cannot claim `a.rs`", "holds a.rs", "nothing was claimed"],
        );
    }
    assert_eq!(project.json(&["notes"])["notes"].as_array().unwrap().len(), 20);
    assert_eq!(project.mode(".git/huddle"), 0o700);
}

#[test]
fn sessions_that_edit_one_file_at_once_have_one_winner() {
    let project = Project::new();
    let sessions: Vec<_> = (0..8).map(|_| project.codex()).collect();
    let replies: Vec<Reply> = std::thread::scope(|scope| {
        let racers: Vec<_> =
            sessions.iter().map(|session| scope.spawn(|| session.try_edit("a.rs"))).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect()
    });
    assert_eq!(replies.iter().filter(|reply| reply.stop.is_none()).count(), 1, "{replies:#?}");
}

#[test]
fn with_a_corrupt_database_the_edit_goes_ahead_and_disconnect_works() {
    let project = Project::new();
    let before = project.tree();
    project.huddle(&["connect", "claude", "codex", "--yes"]).ok();
    project.write(".git/huddle/room.db", "not a database".repeat(100));

    let a = project.unstarted("claude", &project.root);
    let reply = project.expect_hook_failure("RoomCorrupt", || a.try_edit("a.rs"));
    assert_mentions(reply.raw["systemMessage"].as_str().unwrap(), &["not guarding", "corrupt"]);
    reply.silent();
    assert_mentions(&project.huddle(&["peers"]).refused(), &["corrupt", "hint:"]);
    project.huddle(&["disconnect", "--yes"]).ok();
    assert_eq!(project.tree(), before);
}

#[test]
fn with_a_locked_database_the_edit_goes_ahead() {
    let project = Project::new();
    let a = project.codex();
    let lock = project.database();
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    // A slow machine may reach the hook's deadline before SQLite gives up.
    let reply = project.expect_hook_failure("codex", || a.try_edit("a.rs"));
    assert_mentions(reply.raw["systemMessage"].as_str().unwrap(), &["not guarding"]);
    reply.silent();
}

#[test]
fn a_hook_whose_input_never_closes_gives_up() {
    let project = Project::new();
    project.huddle(&["note", "hello"]).ok();
    project.expect_hook_failure("missed its deadline", || {
        let mut command = project.command(HUDDLE);
        command.args(["hook", "claude"]).stdin(Stdio::piped());
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let mut hook = command.spawn().unwrap();
        eventually("the hook exits", || hook.try_wait().unwrap().is_some());
        assert!(hook.wait().unwrap().success());
    });
}

#[test]
fn a_malformed_hook_call_blocks_nothing() {
    let project = Project::new();
    let a = project.unstarted("claude", &project.root);
    let no_path =
        a.payload("PreToolUse", json!({"tool_name": "Write", "tool_input": {"file_path": 7}}));
    let calls: [(&[&str], &[u8]); 8] = [
        (&["claude"], b""),
        (&["claude"], b"{\"session_id\": "),
        (&["codex"], b"\xff\xfe\x00"),
        (&["codex"], b"[]"),
        (&["claude"], no_path.as_bytes()),
        (&[], b"{}"),
        (&["no-such-agent"], b"{}"),
        (&["--no-such-flag", "a", "b", "c"], b"{}"),
    ];
    for (args, payload) in calls {
        let run =
            run(a.hook_command(HUDDLE).env_remove(DEBUG_VARIABLE).arg("hook").args(args), payload);
        assert_eq!((run.code, run.stderr.as_str()), (0, ""), "{args:?}");
        let has_dialect = matches!(args, ["claude" | "codex"]);
        assert_eq!(run.stdout.contains("not guarding"), has_dialect, "{args:?}");
        Reply::from_hook(&run.stdout).silent();
    }
}

#[test]
fn a_newer_room_is_refused_and_left_untouched() {
    let project = Project::new();
    project.huddle(&["note", "hello"]).ok();
    project.database().execute_batch("PRAGMA user_version = 999").unwrap();
    let before = files_under(&project.path(".git/huddle"));

    assert_mentions(
        &project.huddle(&["note", "again"]).refused(),
        &["newer Huddle", "999", "upgrade"],
    );
    let a = project.unstarted("codex", &project.root);
    project.expect_hook_failure("newer Huddle", || a.try_edit("a.rs")).silent();
    let mut after = files_under(&project.path(".git/huddle"));
    after.retain(|path, _| !path.ends_with("hook-failures.jsonl"));
    assert_eq!(after, before);
}

#[test]
fn broken_settings_are_reported_and_the_guard_stays_on() {
    let project = Project::new();
    project.write("huddle.toml", "# ours\non_conflict = \"shout\"\n");
    assert_mentions(&project.huddle(&["peers"]).stderr, &["huddle.toml", "shout", "line 2"]);

    let (a, b) = (project.claude(), project.codex());
    assert_mentions(
        a.hook("SessionStart", json!({})).raw["systemMessage"].as_str().unwrap(),
        &["huddle.toml"],
    );
    a.edit("a.rs", "two\n").silent();
    b.try_edit("a.rs").stopped(&["claude-1"]);
}

#[test]
fn each_change_is_in_the_event_log() {
    let project = Project::new();
    let (mut a, b) = (project.claude(), project.codex());
    a.edit("a.rs", "two\n");
    b.try_edit("a.rs");
    a.note("codex-1", "soon");
    a.call("huddle_done", json!({"summary": "did it"}));
    a.exit();

    let sql = "SELECT group_concat(detail ->> 'kind', ' ') FROM (SELECT * FROM events ORDER BY id)";
    let kinds: String = project.database().query_row(sql, [], |row| row.get(0)).unwrap();
    assert_eq!(
        kinds,
        "joined idle working joined idle working claimed edited stopped sent_note done released ended"
    );
}

#[test]
fn an_open_plug_follows_the_room_when_it_is_started_afresh() {
    let project = Project::new();
    let (a, mut b) = (project.claude(), project.codex());
    b.call("huddle_check_in", json!({})).passed();
    std::fs::remove_dir_all(project.path(".git/huddle")).unwrap();
    a.edit("a.rs", "two\n").silent();
    b.claim(&["a.rs"]).stopped(&["claude-1"]);
}
