//! `cargo bench`: what Huddle costs, as whole processes of the release binary.
//!
//! Each time is divided by T, the time to spawn `/bin/true`, which is sampled between the other
//! measurements so that load affects both alike. `cargo bench -- PATH` measures another binary.

#![allow(clippy::unwrap_used, clippy::print_stdout, reason = "a benchmark panics, and prints")]

mod plug;
mod room;
mod samples;

use std::path::PathBuf;
use std::sync::Barrier;
use std::time::Instant;

use serde_json::json;

use self::plug::Plug;
use self::room::{Room, Size};
use self::samples::Samples;

const ROUNDS: usize = 400;
const CLAIMS_EACH: usize = 200;

fn main() {
    let named = std::env::args_os().skip(1).map(PathBuf::from).find(|path| path.is_file());
    let binary =
        named.map_or(env!("CARGO_BIN_EXE_huddle").into(), |path| path.canonicalize().unwrap());
    let usual = Room::fill(&binary, Size { files: 2_000, claims: 1_000, events: 0 });
    let large = Room::fill(&binary, Size { files: 100_000, claims: 10_000, events: 100_000 });
    hooks([&usual, &large]);
    plug(&usual);
}

fn hooks(rooms: [&Room; 2]) {
    let mut samples = [Samples::default(), Samples::default()];
    for round in 0..ROUNDS {
        for (room, samples) in rooms.iter().zip(&mut samples) {
            let (claude, codex) = (room.claude(), room.codex());
            let files = [0, 1, 2].map(|turn| room.unclaimed_file(round * 3 + turn));
            let write = |file| json!({"file_path": file, "content": "x".repeat(2_000)});
            let patch = json!({"command": format!("*** Update File: {}", files[1].display())});
            let ls = json!({"command": "ls -la src | head"});

            samples.time("before an edit", claude.hook("PreToolUse", "Write", &write(&files[0])));
            std::fs::write(&files[0], "edited").unwrap();
            samples.time("after an edit", claude.hook("PostToolUse", "Write", &write(&files[0])));
            samples.time("before an edit, Codex", codex.hook("PreToolUse", "apply_patch", &patch));
            samples.time("after an edit, Codex", codex.hook("PostToolUse", "apply_patch", &patch));
            let wrapped = claude.hook("PreToolUse", "Write", &write(&files[2])).through_shell();
            samples.time("before an edit, through the installed `sh -c`", wrapped);
            claude.hook("PostToolUse", "Write", &write(&files[2])).run();
            samples.time("before a harmless command", claude.hook("PreToolUse", "Bash", &ls));
            samples.time("after a tool, with no news", claude.hook("PostToolUse", "Bash", &ls));
            if round % 10 == 0 {
                let script = json!({"command": "./build.sh"});
                samples
                    .time("before an unknown script", claude.hook("PreToolUse", "Bash", &script));
                samples
                    .time("after an unknown script", claude.hook("PostToolUse", "Bash", &script));
            }
        }
    }
    for room in rooms {
        room.assert_journalled(ROUNDS);
    }
    let [usual, large] = &samples;
    println!("T = {:.2} ms\n", usual.unit().as_secs_f64() * 1e3);
    println!("| Hook | Median | p99 | In the large room, times the median |\n|---|---|---|---|");
    for name in usual.names() {
        let [median, p99] = [50, 99].map(|percent| usual.in_units(name, percent));
        let growth = large.in_units(name, 50) / median;
        println!("| {name} | {median:.1} T | {p99:.1} T | {growth:.2} |");
    }
}

fn plug(room: &Room) {
    let mut samples = Samples::default();
    let mut list_bytes = (0, 0, 0);
    for _ in 0..ROUNDS / 4 {
        let mut started = None;
        samples.time_call("start", || {
            let mut plug = Plug::start(room.huddle(), "benchmark");
            list_bytes = plug.list_bytes();
            started = Some(plug);
        });
    }
    let mut clients: Vec<Plug> = (0..16).map(|n| room.codex_plug(&format!("client-{n}"))).collect();
    for number in 0..ROUNDS {
        samples.time_call("claim", || clients[0].claim(&[format!("alone/{number}.rs")]));
    }
    let resident = clients[0].resident_megabytes();

    let go = Barrier::new(clients.len() + 1);
    let began = std::thread::scope(|scope| {
        for (client, plug) in clients.iter_mut().enumerate() {
            let go = &go;
            scope.spawn(move || {
                go.wait();
                (0..CLAIMS_EACH).for_each(|n| plug.claim(&[format!("crowd/{client}/{n}.rs")]));
            });
        }
        go.wait();
        Instant::now()
    });
    let claims = u32::try_from(clients.len() * CLAIMS_EACH).unwrap();
    let rate = samples.unit().div_duration_f64(began.elapsed() / claims);

    let (tools, list, instructions) = list_bytes;
    println!("\n| Plug | |\n|---|---|");
    println!("| Spawn to tool list | {:.1} T |", samples.in_units("start", 50));
    println!("| Resident memory, after {ROUNDS} claims | {resident:.1} MB |");
    println!("| Claim round trip | {:.2} T |", samples.in_units("claim", 50));
    println!("| 16 clients together | {rate:.1} claims per T |");
    println!("| Tool list | {} bytes a tool, for {tools} tools |", list / tools);
    println!("| Tool list and instructions | {} bytes |", list + instructions);
}
