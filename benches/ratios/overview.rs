//! What it costs the person to look: at every repository, and at what the sessions have used.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::room::{Room, Size};
use crate::samples::Samples;
use crate::transcripts;

const EMPTY: Size = Size { files: 0, claims: 0, events: 0 };
const REPOSITORIES: usize = 20;
const STATUS_ROUNDS: usize = 100;
const TRANSCRIPTS: usize = 100;
const COST_ROUNDS: usize = 5;

pub fn report(binary: &Path, megabytes: usize) {
    status_all(binary);
    cost(binary, megabytes);
}

/// Each repository has two live sessions. A database that no Plug keeps open costs more to open.
fn status_all(binary: &Path) {
    let home = tempfile::tempdir().unwrap();
    let huddle = |room: &Room, args: &[&str]| {
        json_of(room.huddle().env("HUDDLE_HOME", home.path()).args(args))
    };
    let mut rooms: Vec<Room> = (0..REPOSITORIES).map(|_| Room::fill(binary, EMPTY)).collect();
    for room in &rooms {
        huddle(room, &["connect", "claude", "codex", "--yes"]);
        for session in [room.claude(), room.codex()] {
            session.hook("UserPromptSubmit", "", &Value::Null).run();
        }
    }
    let mut samples = [Samples::default()];
    for name in ["with no Plug running", "with a Plug in each"] {
        for _ in 0..STATUS_ROUNDS {
            samples[0].time_call(name, || {
                let all = huddle(&rooms[0], &["status", "--all"]);
                assert_eq!(all["repositories"][REPOSITORIES - 1]["sessions"][1]["name"], "codex-1");
            });
        }
        rooms.iter_mut().for_each(Room::keep_open);
    }
    let unit = Samples::unit(&samples);
    println!("T = {:.2} ms\n", unit.as_secs_f64() * 1e3);
    println!("| `status --all` over {REPOSITORIES} repositories | Median |\n|---|---|");
    for name in samples[0].names() {
        println!("| {name} | {:.1} T |", samples[0].percentile(name, 50).div_duration_f64(unit));
    }
}

/// The transcripts are in the page cache, so the first run is as quick as it can be.
fn cost(binary: &Path, megabytes: usize) {
    let (room, folder) = (Room::fill(binary, EMPTY), tempfile::tempdir().unwrap());
    let (mut files, mut output) = (Vec::new(), 0);
    for (number, hours) in (0..TRANSCRIPTS).zip((12..).step_by(6)) {
        let (agent, id) = (["claude", "codex"][number % 2], format!("conversation-{number}"));
        let file = folder.path().join(format!("{agent}/{id}.jsonl"));
        let (bytes, age) = (megabytes * 1_000_000 / TRANSCRIPTS, Duration::from_hours(hours));
        output += transcripts::write(&file, agent, &id, bytes, age);
        let session = if agent == "claude" { room.claude() } else { room.codex() };
        let fields = json!({"session_id": id, "transcript_path": file});
        session.hook("UserPromptSubmit", "", &Value::Null).with(&fields).run();
        files.push(file);
    }
    assert!(Command::new("sync").status().unwrap().success());

    let cost = || {
        let total = &json_of(room.huddle().arg("cost"))["hand_opened"]["total"];
        assert_eq!(total["tokens"]["output"], output);
    };
    let mut samples = Samples::default();
    for round in 0..COST_ROUNDS {
        if round > 0 {
            fs_err::remove_file(room.root().join(".git/huddle/costs.db")).unwrap();
        }
        samples.time_call("first", cost);
        samples.time_call("second", cost);
        let mut grown = fs_err::OpenOptions::new().append(true).open(&files[0]).unwrap();
        std::io::Write::write_all(&mut grown, b"{\"type\":\"user\"}\n").unwrap();
        samples.time_call("after one has grown", cost);
    }
    let first = samples.percentile("first", 50);
    println!("\n| `cost` over {megabytes} MB | Median | Of the first |\n|---|---|---|");
    for name in samples.names() {
        let took = samples.percentile(name, 50);
        let (milliseconds, share) = (took.as_secs_f64() * 1e3, first.div_duration_f64(took));
        println!("| {name} | {milliseconds:.1} ms | 1/{share:.0} |");
    }
}

fn json_of(huddle: &mut Command) -> Value {
    let output = huddle.arg("--json").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}
