//! The board's stored records and the event log: old ones, damaged ones, and what is written when.

use serde_json::json;

use crate::fixture::{Crew, Project, assert_mentions};

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");
const DAMAGE: &str = "{\"id\": 1, \"brie";

fn sql<T: rusqlite::types::FromSql>(project: &Project, query: &str) -> T {
    project.database().query_row(query, [], |row| row.get(0)).unwrap()
}

fn damage_first(project: &Project, table: &str) {
    let update = format!("UPDATE {table} SET body = ? WHERE id = 1");
    assert_eq!(project.database().execute(&update, [DAMAGE]).unwrap(), 1);
}

fn with_stored_room(version: u32) -> Project {
    let project = Project::new();
    let stored = std::fs::read(format!("{TESTS}/rooms/version-{version}/room.db")).unwrap();
    project.write(".git/huddle/room.db", stored);
    project
}

fn story(project: &Project) -> Vec<String> {
    let story = project.json(&["story", "--since", "36500d"]);
    let line = |moment: &serde_json::Value| {
        let [who, kind, text] = ["who", "kind", "text"].map(|key| moment[key].as_str().unwrap());
        format!("{who} [{kind}] {text}")
    };
    story["moments"].as_array().unwrap().iter().map(line).collect()
}

fn task_ids(project: &Project) -> Vec<String> {
    let board = project.json(&["board"]);
    board["tasks"].as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap().into()).collect()
}

#[test]
fn a_damaged_task_is_left_alone_and_still_holds_up_those_after_it() {
    let project = Project::new();
    project.huddle(&["board", "add", "first"]).ok();
    project.huddle(&["board", "add", "second", "--after", "1"]).ok();
    project.huddle(&["board", "add", "apart"]).ok();
    damage_first(&project, "tasks");

    assert_eq!(task_ids(&project), ["task-2", "task-3"]);
    let mut session = project.claude();
    let mut next = || session.call("huddle_task", json!({"action": "next"})).passed();
    assert_mentions(&next(), &["task-3 is taken"]);
    assert_mentions(&next(), &["No task is ready", "task-2 waits for task-1"]);
    assert_mentions(&project.huddle(&["board", "show", "2"]).ok(), &["waits for task-1"]);
    for action in ["show", "accept", "reopen", "drop", "edit"] {
        let refusal = project.huddle(&["board", action, "1"]).refused();
        assert_mentions(&refusal, &["task-1 is damaged", "huddle doctor --fix"]);
    }
    assert_mentions(&project.huddle(&["board", "add", "more"]).ok(), &["task-4"]);
    assert_mentions(&project.huddle(&["doctor"]).stdout, &["task-1 is damaged", "doctor --fix"]);

    assert_mentions(&project.huddle(&["doctor", "--fix"]).stdout, &["Gave up task-1"]);
    assert_mentions(&next(), &["task-2 is taken"]);
    assert_eq!(sql::<String>(&project, "SELECT body FROM tasks WHERE id = 1"), DAMAGE);
}

#[test]
fn a_task_that_claims_anothers_id_is_not_saved_over_it() {
    let project = Project::new();
    project.huddle(&["board", "add", "first"]).ok();
    project.huddle(&["board", "add", "second"]).ok();
    project.database().execute_batch("UPDATE tasks SET body = json_set(body, '$.id', 2)").unwrap();
    assert_mentions(&project.huddle(&["board", "drop", "1"]).refused(), &["calls itself task-2"]);
    assert_mentions(&project.huddle(&["board", "show", "2"]).ok(), &["ready", "second"]);
}

#[test]
fn damaged_records_stop_neither_the_migration_nor_any_listing() {
    let project = with_stored_room(4);
    let tables = ["tasks", "discussions", "runs"];
    for table in tables {
        damage_first(&project, table);
    }
    assert_eq!(task_ids(&project), ["task-2", "task-3"]);
    assert_mentions(&project.huddle(&["discuss"]).ok(), &["No discussions yet"]);
    assert_mentions(&project.huddle(&["discuss", "abort", "1"]).refused(), &["talk-1 is damaged"]);
    let costs = project.huddle(&["cost", "--since", "36500d", "--by", "run"]).ok();
    assert_mentions(&costs, &["run-1", "\"Count on\""]);
    project.claude().call("huddle_check_in", json!({})).passed();
    let report = project.huddle(&["doctor"]).stdout;
    assert_mentions(&report, &["task-1 is damaged", "talk-1 is damaged", "run-1 is damaged"]);
    for table in tables {
        let body: String = sql(&project, &format!("SELECT body FROM {table} WHERE id = 1"));
        assert_eq!(body, DAMAGE);
    }
}

#[test]
fn the_migration_fills_in_each_tasks_columns() {
    let project = with_stored_room(4);
    let ownerless = "UPDATE tasks SET body = json_set(body, '$.state', 'taken') WHERE id = 3";
    project.database().execute_batch(ownerless).unwrap();
    project.huddle(&["memory"]).ok();
    let columns = "SELECT group_concat(json_array(id, state, owner, run), ' ') FROM tasks";
    let expected = r#"[1,"taken",1,null] [2,"done",4,1] [3,"open",null,2]"#;
    assert_eq!(sql::<String>(&project, columns), expected);
    assert_eq!(task_ids(&project), ["task-1", "task-2", "task-3"]);
}

/// `tests/stories` has what a Huddle of schema 4 told of each room.
#[test]
fn an_old_rooms_story_is_told_word_for_word() {
    for version in 2..=4 {
        let told = std::fs::read_to_string(format!("{TESTS}/stories/version-{version}.txt"));
        let told: Vec<_> = told.as_ref().unwrap().lines().collect();
        // What follows depends on how long ago the room was stored.
        assert_eq!(story(&with_stored_room(version))[..told.len()], told);
    }
}

#[test]
fn an_event_that_cannot_be_read_is_left_out_of_the_story() {
    let project = Project::new();
    for goal in ["first", "second", "third"] {
        project.huddle(&["board", "add", goal]).ok();
    }
    let damage = r#"UPDATE events SET detail = '{"kind' WHERE detail LIKE '%first%';
                    UPDATE events SET detail = '{"kind":"unheard_of"}' WHERE detail LIKE '%third%'"#;
    project.database().execute_batch(damage).unwrap();
    assert_eq!(story(&project), ["you [task] added task-2 \"second\""]);
}

#[test]
fn a_run_and_its_launches_are_logged() {
    let project = Project::new();
    let crew = Crew::new(&project, "build() { touch c.rs; }");
    crew.run(&["join", "Add a file", "--agents", "codex"]).ok();
    let logged = |kind: &str, key: &str| -> String {
        let of_kind = format!("FROM events WHERE detail ->> 'kind' = '{kind}'");
        sql(&project, &format!("SELECT group_concat(DISTINCT detail ->> '{key}') {of_kind}"))
    };
    let launches: String =
        sql(&project, "SELECT group_concat(id) FROM (SELECT id FROM usage ORDER BY id)");
    assert_eq!(logged("run_started", "run"), "1");
    assert_eq!(logged("run_changed", "phase"), "council,plan,build,qa,over");
    assert_eq!(logged("launch_started", "launch"), launches);
    assert_eq!(logged("launch_ended", "launch"), launches);
    assert_eq!(logged("launch_ended", "outcome"), "finished,passed");
}

#[test]
fn the_board_can_be_read_while_another_process_writes() {
    let project = Project::new();
    let (mut owner, _peer) = (project.claude(), project.codex());
    owner.call("huddle_task", json!({"action": "add", "text": "count"})).passed();
    owner.call("huddle_task", json!({"action": "next"})).passed();
    owner.call("huddle_discuss", json!({"action": "brainstorm", "text": "how far?"})).passed();
    let writer = project.database();
    writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_mentions(&project.huddle(&["board"]).ok(), &["taken by claude-1"]);
}
