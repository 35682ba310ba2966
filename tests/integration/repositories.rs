//! The list of connected repositories, and `status --all`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::fixture::{HUDDLE, Project, Run, assert_mentions, files_under, run};

fn huddle_in(project: &Project, folder: &Path, args: &[&str]) -> Run {
    let mut huddle = project.command(HUDDLE);
    run(huddle.env_remove(crate::fixture::DEBUG_VARIABLE).current_dir(folder).args(args), b"")
}

/// Connects another repository of the same person.
pub fn connect_another(project: &Project, name: &str) -> PathBuf {
    let root = project.outside.join(name);
    project.git(&["init", root.to_str().unwrap()]);
    huddle_in(project, &root, &["connect", "claude", "--yes"]).ok();
    root
}

fn all(project: &Project) -> Vec<Value> {
    let printed = huddle_in(project, &project.outside, &["status", "--all", "--json"]).ok();
    serde_json::from_str::<Value>(&printed).unwrap()["repositories"].as_array().unwrap().clone()
}

fn listed(project: &Project) -> Vec<String> {
    let name = |it: &Value| it["repository"].as_str()?.rsplit('/').next().map(str::to_owned);
    all(project).iter().filter_map(name).collect()
}

#[test]
fn connect_lists_a_repository_and_the_last_disconnect_leaves_no_trace() {
    let project = Project::new();
    let home = files_under(&project.outside.join("home"));
    project.huddle(&["connect", "claude", "--dry-run"]).ok();
    assert_mentions(&project.huddle(&["status", "--all"]).ok(), &["No repository is connected"]);

    project.huddle(&["connect", "claude", "codex", "--yes"]).ok();
    huddle_in(&project, &project.worktree("../linked"), &["connect", "claude", "--yes"]).ok();
    assert_eq!(listed(&project), ["repo"]);
    assert!(!project.path(".git/huddle/room.db").exists());

    project.huddle(&["disconnect", "codex", "--yes"]).ok();
    assert_eq!(listed(&project), ["repo"]);
    project.huddle(&["peers"]).ok();
    project.huddle(&["disconnect", "claude", "--yes"]).ok();
    // Its room stays, and using that is not connecting.
    project.huddle(&["peers"]).ok();
    assert_eq!(listed(&project), [""; 0]);
    assert_eq!(files_under(&project.outside.join("home")), home);
}

#[test]
fn repositories_that_connect_at_once_are_all_listed() {
    let (project, names) = (Project::new(), ["a", "b", "c", "d", "e", "f"]);
    std::thread::scope(|scope| {
        for name in names {
            let project = &project;
            scope.spawn(move || connect_another(project, name));
        }
    });
    assert_eq!(listed(&project), names);
}

#[test]
fn a_moved_repository_is_left_out_until_it_is_used_and_a_deleted_one_for_good() {
    let project = Project::new();
    let [old, deleted] = ["old", "deleted"].map(|name| connect_another(&project, name));
    let new = project.outside.join("new");
    fs::rename(old, &new).unwrap();
    fs::remove_dir_all(&deleted).unwrap();
    project.git(&["init", deleted.to_str().unwrap()]);
    project.write("../home/huddle/repositories/junk", b"\xff\0");
    assert_eq!(listed(&project), [""; 0]);

    huddle_in(&project, &new, &[]).ok();
    assert_eq!(listed(&project), ["new"]);
    assert_eq!(files_under(&project.outside.join("home/huddle/repositories")).len(), 1);
}

#[test]
fn one_that_the_last_release_connected_is_listed_by_a_command_or_a_start_but_not_by_an_edit() {
    let project = Project::new();
    project.huddle(&["connect", "claude", "--yes"]).ok();
    let forget = || fs::remove_dir_all(project.outside.join("home/huddle/repositories")).unwrap();
    forget();
    let claude = project.claude();
    assert_eq!(listed(&project), ["repo"]);
    forget();
    claude.edit("a.rs", "two\n").passed();
    assert_eq!(listed(&project), [""; 0]);
    project.huddle(&["changes"]).ok();
    assert_eq!(listed(&project), ["repo"]);
}

#[test]
fn a_list_that_cannot_be_written_does_not_fail_connect() {
    let project = Project::new();
    project.write("../home/huddle/repositories", "a file");
    let connected = project.huddle(&["connect", "claude", "--yes"]);
    assert_mentions(&connected.stderr, &["will not show this repository"]);
    connected.ok();
    project.huddle(&["peers"]).ok();
    project.huddle(&["disconnect", "--yes"]).ok();
}

#[test]
fn those_that_need_the_person_come_first_and_no_git_is_run() {
    let project = Project::new();
    let [_, busy, waiting] = ["a", "busy", "waiting"].map(|name| connect_another(&project, name));
    let _working = project.unstarted("claude", &busy).started();
    let mut asker = project.unstarted("codex", &waiting).started();
    asker.note("you", "Which rounding?");
    drop(project.unstarted("claude", &waiting).started());

    let path = project.stand_in("git", &format!("touch {}/ran-git", project.outside.display()));
    let mut huddle = project.command(HUDDLE);
    let shown = run(huddle.env("PATH", path).current_dir(&busy).args(["status", "--all"]), b"");
    insta::assert_snapshot!(project.transcript(&shown), @"
    exit 0
    [TMP]/waiting  codex-1 (working); 1 unread note
      ! codex-1 has written to you (Ns): Which rounding?
    [TMP]/busy     claude-1 (working)
    [TMP]/a        no sessions
    ");
    assert!(!project.outside.join("ran-git").exists());
    assert_eq!(all(&project)[1]["sessions"][0]["state"], json!("working"));
    let to_an_agent = asker.huddle(&["status", "--all"]).ok();
    assert!(to_an_agent.contains("written to the user") && !to_an_agent.contains("rounding"));
}

#[test]
fn a_room_that_cannot_be_read_spoils_no_other_and_is_left_as_it_is() {
    let project = Project::new();
    let [corrupt, locked, newer, older, _sound, writing] =
        ["corrupt", "locked", "newer", "older", "sound", "writing"].map(|name| {
            let root = connect_another(&project, name);
            huddle_in(&project, &root, &["peers"]).ok();
            root.join(".git/huddle/room.db")
        });
    let run_sql = |room: &Path, sql| {
        let connection = rusqlite::Connection::open(room).unwrap();
        connection.execute_batch(sql).unwrap();
        connection
    };
    fs::write(&corrupt, "not a database ".repeat(100)).unwrap();
    run_sql(&newer, "PRAGMA user_version = 999");
    run_sql(&older, "PRAGMA user_version = 3");
    let _locks = [
        run_sql(&locked, "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE"),
        run_sql(&writing, "BEGIN IMMEDIATE"),
    ];
    let contents = || [&corrupt, &newer, &older].map(|room| fs::read(room).unwrap());
    let before = contents();

    insta::assert_snapshot!(project.transcript(&project.huddle(&["status", "--all"])), @"
    exit 0
    [TMP]/sound    no sessions
    [TMP]/writing  no sessions
    [TMP]/corrupt  the room's database is corrupt
    [TMP]/locked   the room's database is locked by another process
    [TMP]/newer    this room was written by a newer Huddle
    [TMP]/older    this room has not been used since Huddle was upgraded
    hint: run `huddle doctor` in a repository whose room could not be read
    ");
    assert_eq!(all(&project)[2]["problem"], "the room's database is corrupt");
    assert!(contents() == before);
}
