//! What other programs and later versions rely on: the JSON shapes, and the stored rooms.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use crate::fixture::{Crew, HUDDLE, Project, Session, assert_mentions, files_under, run, samples};

const ROOMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rooms");
const OWN_CONFIG: &str = "{\n  // mine\n  \"mcpServers\": {}\n}\n";

/// Uses every part of a room. The sessions are still open.
fn live_a_little(project: &Project) -> [Session<'_>; 3] {
    project.write(".mcp.json", OWN_CONFIG);
    // A bare name, so that the stored wiring has no path of the machine that wrote it.
    project.huddle(&["connect", "claude", "codex", "--shared", "--yes"]).ok();
    let (mut a, b) = (project.claude(), project.codex());
    a.call("huddle_check_in", json!({"task": "count higher", "progress": "40%"})).passed();
    a.edit("a.rs", "two\n").silent();
    b.try_edit("a.rs").stopped(&[]);
    a.note("codex-1", "in a minute");
    a.call("huddle_amend_contract", json!({"new": "count in words", "why": "one style"})).passed();
    a.call("huddle_memory", json!({"remember": "no zero", "why": "Rome", "paths": "*.rs"}))
        .passed();
    project.write("../build.log", "error: off by one\n");
    run(
        project.command(HUDDLE).current_dir(&project.root).args(["add", "-"]),
        b"error: off by one\n",
    )
    .ok();
    run(project.command(HUDDLE).args(["add", "-", "--title", "shot"]), &samples::png()).ok();
    project.huddle(&["ctx", "note", "ctx-1", "see this"]).ok();
    project.huddle(&["claim", "src/**", "port:3000"]).ok();
    let worktree = project.attach("api");
    worktree.commit("b.rs", "two\n").huddle(&["land", "--verify", "true"]).ok();
    let c = worktree.open("codex");
    c.edit("a.rs", "three\n").passed();
    project.huddle(&["radar"]).ok();
    a.call("huddle_task", json!({"action": "add", "text": "count on", "items": "ctx-1"})).passed();
    a.call("huddle_task", json!({"action": "next"})).passed();
    a.call("huddle_discuss", json!({"action": "brainstorm", "text": "how far?"})).passed();
    a.call("huddle_discuss", json!({"action": "ask", "text": "to ten?"})).passed();
    let crew = Crew::new(project, "build() { once red && touch red || rm red; touch c.rs; }");
    crew.run(&["join", "Add a file", "--agents", "codex", "--verify", "test ! -e red"]).ok();
    crew.run(&["join", "Count on", "--agents", "codex", "--plan"]).ok();
    [a, b, c]
}

/// Each path into a JSON value, with its type.
fn shape(path: &str, value: &Value, lines: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Object(members) => {
            return members.iter().for_each(|(key, it)| shape(&format!("{path}.{key}"), it, lines));
        }
        Value::Array(items) if !items.is_empty() => {
            return items.iter().for_each(|item| shape(&format!("{path}[]"), item, lines));
        }
        Value::Array(_) => "[]",
        Value::String(_) => "string",
        Value::Number(_) => "number",
        Value::Bool(_) => "boolean",
        Value::Null => "null",
    };
    lines.insert(format!("  {path}: {kind}"));
}

#[test]
fn the_json_of_every_command_keeps_its_shape() {
    let project = Project::new();
    let _sessions = live_a_little(&project);
    let crew = Crew::new(&project, "build() { echo more >>b.rs; }");
    let commands = "|peers|claim b.rs|claim a.rs|release b.rs|note hello|notes|contract|contract log|\
        contract diff|add ../build.log|ctx|ctx show ctx-1|ctx search error|ctx rm ctx-1|memory|\
        memory --remember so|changes --diff|restore a.rs --list|undo claude-1 --yes|restore a.rs --yes|\
        board|board add more --file b.rs --after 1|board patterns|discuss|discuss show 1|story|\
        handoff claude-1 codex-1 --yes|test you -- true|status|commit you -m Work|join --resume|race more --keep|cost|lessons|radar|\
        attach codex --name ui --no-launch|land ui|detach ui|agents|\
        evolve --score=echo${IFS}1 --agents claude --rounds 1|run more --agent claude --heal|advise more|models|bench|connect gemini --yes|connect --print|disconnect --yes|doctor aider";
    let shapes = commands.split('|').map(|command| {
        let output = run(crew.command(&["--json"]).args(command.split_whitespace()), b"");
        let mut lines = BTreeSet::new();
        shape("", &serde_json::from_str(&output.stdout).expect(command), &mut lines);
        format!("huddle {command}\n{}", Vec::from_iter(lines).join("\n"))
    });
    insta::assert_snapshot!(shapes.collect::<Vec<_>>().join("\n"));
}

/// Run once for each schema version, with `--ignored`, and commit what it writes.
#[test]
#[ignore = "writes tests/rooms"]
fn write_this_versions_room() {
    let project = Project::new();
    let _sessions = live_a_little(&project);
    let room = project.database();
    let version: u32 = room.query_row("PRAGMA user_version", [], |row| row.get(0)).unwrap();
    let folder = Path::new(ROOMS).join(format!("version-{version}"));
    assert!(!folder.exists(), "a stored room never changes");
    for name in ["connect", "screen"] {
        copy(&project.path(".git/huddle").join(name), &folder.join(name));
    }
    copy(&project.path(".mcp.json"), &folder.join("wired.json"));
    let neutral = "UPDATE worktrees SET root = '/worktrees/' || name;
                   UPDATE sessions SET host_pid = NULL; DELETE FROM upkeep";
    room.execute_batch(neutral).unwrap();
    room.execute("VACUUM INTO ?", [folder.join("room.db").to_str()]).unwrap();
}

#[test]
fn every_stored_room_opens_whole() {
    let rooms: Vec<_> = std::fs::read_dir(ROOMS).unwrap().map(|it| it.unwrap().path()).collect();
    assert!(!rooms.is_empty());
    for stored in rooms {
        let project = Project::new();
        copy(&stored, &project.path(".git/huddle"));
        copy(&stored.join("wired.json"), &project.path(".mcp.json"));
        project.write("a.rs", "two\n");
        project.write("HUDDLE_CONTRACT.md", "# Contract\n\ncount in words\n");
        let says = |command: &str, parts: &[&str]| {
            assert_mentions(&project.huddle(&command.split(' ').collect::<Vec<_>>()).ok(), parts);
        };
        says("peers", &["claude-1", "count", "port:3000, src/**", "api"]);
        says("notes", &["claude-1 to codex-1", "queued for codex-1", "> in a minute"]);
        says("story --since 36500d", &["was stopped at a.rs", "landed api on main"]);
        if stored.ends_with("version-2") {
            says("peers", &["count higher", "(40%)"]);
        } else {
            says("peers", &["task-1: count on"]);
            says("board show 1", &["count on", "ctx-1"]);
            says("discuss show 1", &["how far?", "to ten?"]);
        }
        if !["version-2", "version-3"].iter().any(|older| stored.ends_with(older)) {
            says("cost --since 36500d --by run", &["run-2", "\"Add a file\""]);
            says("lessons", &["did not land"]);
            says("board show 3", &["outranks it", "Count on"]);
        }
        says("board add more", &["more"]);
        says("contract log", &["v1", "claude-1", "one style"]);
        says("memory zero", &["no zero", "Rome", "*.rs"]);
        says("ctx show ctx-1", &["error: off by one", "see this"]);
        says("ctx show ctx-2", &["ctx-2.png"]);
        assert_eq!(
            std::fs::read(project.path(".git/huddle/screen/ctx-2.png")).unwrap(),
            samples::png()
        );
        says("restore a.rs --list", &["claude-1"]);
        says("restore a.rs --yes", &["a.rs"]);
        assert_eq!(project.read("a.rs"), "one\n");
        says("disconnect --yes", &[".mcp.json"]);
        assert_eq!(project.read(".mcp.json"), OWN_CONFIG);

        let (old, new) = (open_copy(&stored, &project), project.database());
        for table in ["events", "landings", "findings", "concerns", "worktrees", "blobs"] {
            let count = |room: &rusqlite::Connection| -> u32 {
                room.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0))
                    .unwrap()
            };
            assert!((1..=count(&new)).contains(&count(&old)), "{table} of {}", stored.display());
        }
    }
}

#[test]
fn a_released_room_claims_whole_files_until_it_is_connected_again() {
    let (project, stored) = (Project::new(), Path::new(ROOMS).join("version-4"));
    copy(&stored, &project.path(".git/huddle"));
    copy(&stored.join("wired.json"), &project.path(".mcp.json"));
    project.write("poem.txt", "one\ntwo\nthree\nfour\nfive\n");
    project.git(&["add", "poem.txt"]);
    project.git(&["commit", "-m", "Add a poem"]);
    let (a, b) = (project.claude(), project.codex());
    a.replace("poem.txt", "one\n", "ONE\n").passed();

    b.replace("poem.txt", "five\n", "FIVE\n").stopped(&["holds poem.txt"]);
    assert_mentions(&project.huddle(&["status"]).ok(), &["on whole files", "`huddle connect`"]);

    project.huddle(&["connect", "claude", "codex", "--shared", "--yes"]).ok();
    assert_eq!(project.json(&["status"])["claims_by"], "lines");
    b.replace("poem.txt", "five\n", "FIVE\n").passed();
    assert_eq!(project.read("poem.txt"), "ONE\ntwo\nthree\nfour\nFIVE\n");
}

fn open_copy(stored: &Path, project: &Project) -> rusqlite::Connection {
    copy(&stored.join("room.db"), &project.outside.join("as-stored.db"));
    rusqlite::Connection::open(project.outside.join("as-stored.db")).unwrap()
}

fn copy(from: &Path, to: &Path) {
    if from.is_dir() {
        let files = files_under(from).into_keys().filter(|path| from.join(path).is_file());
        return files.for_each(|path| copy(&from.join(&path), &to.join(path)));
    }
    std::fs::create_dir_all(to.parent().unwrap()).unwrap();
    std::fs::copy(from, to).unwrap();
}
