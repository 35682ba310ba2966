//! `cargo bench`: what Huddle costs, as whole processes of the release binary.
//!
//! Each time is divided by T, the time to spawn `/bin/true`, which is sampled between the other
//! measurements so that load affects both alike. With `--against`, two binaries take turns in
//! rooms of their own, for the same reason.

#![allow(clippy::unwrap_used, clippy::print_stdout, reason = "a benchmark panics, and prints")]

mod checkpoints;
mod figure;
mod hot_functions;
mod lines;
mod overview;
mod plug;
mod radar;
mod room;
mod routing;
mod samples;
mod team;
mod transcripts;

use std::path::{Path, PathBuf};
use std::sync::Barrier;
use std::time::{Duration, Instant};

use clap::Parser;
use serde_json::json;

use self::figure::{Figure, cell};
use self::plug::{Plug, ToolList};
use self::room::{Room, Size};
use self::samples::Samples;

const ROUNDS: usize = 400;
const CLIENTS: usize = 16;
const CLAIMS_EACH: usize = 200;
/// How often each of two binaries has all its clients claim at once.
const COMPARED_BURSTS: usize = 4;
const USUAL: Size = Size { files: 2_000, claims: 1_000, events: 0 };
const LARGE: Size = Size { files: 100_000, claims: 10_000, events: 100_000 };

#[derive(Parser)]
#[expect(clippy::struct_excessive_bools, reason = "they are flags")]
struct Options {
    /// The binary to measure
    #[arg(default_value = env!("CARGO_BIN_EXE_huddle"))]
    binary: PathBuf,
    /// Also measure this binary, by turns, and print each pair of figures with their ratio
    #[arg(long, value_name = "OTHER")]
    against: Option<PathBuf>,
    /// Measure only the checkpoints and the journal
    #[arg(long, conflicts_with = "against")]
    checkpoints: bool,
    /// Measure only the hooks in a file that three sessions share
    #[arg(long, conflicts_with_all = ["against", "checkpoints"])]
    shared_file: bool,
    /// Only replay the pairs of changes in this file, each as two sessions
    #[arg(long, value_name = "FILE", conflicts_with_all = ["against", "checkpoints", "shared_file"])]
    pairs: Option<PathBuf>,
    /// Measure only `status --all`, and `cost` over this many megabytes of transcripts
    #[arg(long, value_name = "MB", num_args = 0..=1, default_missing_value = "500")]
    #[arg(conflicts_with_all = ["against", "checkpoints", "shared_file", "pairs"])]
    overview: Option<usize>,
    /// Measure only the radar's sweeps of 8 worktrees, as CPU time
    #[arg(long, conflicts_with_all = ["checkpoints", "shared_file", "pairs", "overview"])]
    radar: bool,
    /// Measure only a team's links, in a network namespace of their own
    #[arg(long, conflicts_with_all = ["against", "checkpoints", "shared_file", "pairs", "overview", "radar"])]
    team: bool,
    /// Only simulate routing among models of known skill and price
    #[arg(long, conflicts_with_all = ["against", "checkpoints", "shared_file", "pairs", "overview", "radar", "team"])]
    routing: bool,
    /// Only rewrite `benches/hot-functions.txt`, from a binary with symbols. Needs valgrind
    #[arg(long, conflicts_with_all = ["against", "checkpoints", "shared_file", "pairs", "overview", "radar", "team", "routing"])]
    hot_functions: bool,
    /// Give each room of BINARY a linked guest, in a network namespace of their own
    #[arg(long, requires = "against")]
    linked: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let Options {
        binary,
        against,
        checkpoints,
        shared_file,
        pairs,
        overview,
        radar,
        team,
        routing,
        hot_functions,
        linked,
        ..
    } = Options::parse();
    if team || linked {
        team::isolate();
    }
    if team {
        return team::report(&binary.canonicalize().unwrap());
    }
    if hot_functions {
        return hot_functions::write(&binary.canonicalize().unwrap());
    }
    if routing {
        return routing::report(&binary.canonicalize().unwrap());
    }
    if let Some(data) = pairs {
        return lines::pairs(&binary.canonicalize().unwrap(), &data);
    }
    if let Some(megabytes) = overview {
        return overview::report(&binary.canonicalize().unwrap(), megabytes);
    }
    if radar {
        let against = against.map(|other| other.canonicalize().unwrap());
        return radar::report(&binary.canonicalize().unwrap(), against.as_deref());
    }
    if shared_file {
        return lines::shared_file(&binary.canonicalize().unwrap());
    }
    if checkpoints {
        return checkpoints::report(&binary.canonicalize().unwrap());
    }
    let copies = tempfile::tempdir().unwrap();
    let binaries = match against {
        None => vec![binary.canonicalize().unwrap()],
        Some(other) => {
            println!("Each cell is `{}` / `{}` = ratio\n", binary.display(), other.display());
            vec![copy(&binary, &copies.path().join("a")), copy(&other, &copies.path().join("b"))]
        }
    };
    let fill = |size| binaries.iter().map(|binary| Room::fill(binary, size)).collect::<Vec<_>>();
    let (usual, large) = (fill(USUAL), fill(LARGE));
    let hosts = [&usual[0], &large[0]].into_iter().filter(|_| linked);
    let _guests: Vec<Room> = hosts.map(|host| team::add_guest(host, 1)).collect();
    hooks(&usual, &large);
    plug(&usual);
    if binaries.len() == 1 {
        drop((usual, large));
        lines::shared_file(&binaries[0]);
        checkpoints::report(&binaries[0]);
    }
}

/// How a file came to be cached changes the cost of running it, so two binaries start out alike.
fn copy(binary: &Path, folder: &Path) -> PathBuf {
    let copy = folder.join("huddle");
    fs_err::create_dir(folder).unwrap();
    fs_err::copy(binary, &copy).unwrap();
    copy
}

/// The order in which the binaries run in a round. Neither always goes first.
fn turns(round: usize, binaries: usize) -> impl Iterator<Item = usize> {
    (0..binaries).map(move |turn| (round + turn) % binaries)
}

/// Each slice has one room for each binary.
fn hooks(usual_rooms: &[Room], large_rooms: &[Room]) {
    let no_samples = || vec![Samples::default(); usual_rooms.len()];
    let (mut usual, mut large) = (no_samples(), no_samples());
    for round in 0..ROUNDS {
        for (rooms, samples) in [(usual_rooms, &mut usual), (large_rooms, &mut large)] {
            for binary in turns(round, rooms.len()) {
                time_hooks(&rooms[binary], round, &mut samples[binary]);
            }
        }
    }
    for room in usual_rooms.iter().chain(large_rooms) {
        room.assert_journalled(ROUNDS);
    }

    let unit = Samples::unit(&usual);
    println!("T = {:.2} ms\n", unit.as_secs_f64() * 1e3);
    println!("| Hook | Median | p99 | In the large room, times the median |\n|---|---|---|---|");
    for name in usual[0].names() {
        let [median, p99] = [50, 99].map(|percent| {
            cell(&usual, |it| Figure::ratio(it.percentile(name, percent), unit, 1, " T"))
        });
        let growth = cell(large.iter().zip(&usual), |(large, usual)| {
            Figure::ratio(large.percentile(name, 50), usual.percentile(name, 50), 2, "")
        });
        println!("| {name} | {median} | {p99} | {growth} |");
    }
}

fn time_hooks(room: &Room, round: usize, samples: &mut Samples) {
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
    if round.is_multiple_of(10) {
        let script = json!({"command": "./build.sh"});
        samples.time("before an unknown script", claude.hook("PreToolUse", "Bash", &script));
        samples.time("after an unknown script", claude.hook("PostToolUse", "Bash", &script));
    }
}

fn plug(rooms: &[Room]) {
    let binaries = rooms.len();
    let mut samples = vec![Samples::default(); binaries];
    let mut lists = vec![ToolList::default(); binaries];
    for binary in (0..ROUNDS / 4).flat_map(|round| turns(round, binaries)) {
        let mut started = None;
        samples[binary].time_call("start", || {
            let mut plug = Plug::start(rooms[binary].huddle(), "benchmark");
            lists[binary] = plug.tool_list();
            started = Some(plug);
        });
    }

    let connect =
        |room: &Room| (0..CLIENTS).map(|n| room.codex_plug(&format!("client-{n}"))).collect();
    let mut clients: Vec<Vec<Plug>> = rooms.iter().map(connect).collect();
    for round in 0..ROUNDS {
        for binary in turns(round, binaries) {
            let client = &mut clients[binary][0];
            samples[binary].time_call("claim", || client.claim(&[format!("alone/{round}.rs")]));
        }
    }
    let resident = cell(&clients, |clients| Figure::new(clients[0].resident_megabytes(), 1, " MB"));

    let bursts = if binaries == 1 { 1 } else { COMPARED_BURSTS };
    let mut together = vec![Duration::ZERO; binaries];
    for burst in 0..bursts {
        for binary in turns(burst, binaries) {
            together[binary] += claim_together(&mut clients[binary], burst);
        }
    }
    let claims = u32::try_from(bursts * CLIENTS * CLAIMS_EACH).unwrap();

    let unit = Samples::unit(&samples);
    let median = |name, decimals| {
        cell(&samples, |it| Figure::ratio(it.percentile(name, 50), unit, decimals, " T"))
    };
    let rate = cell(together, |took| Figure::ratio(unit, took / claims, 1, " claims per T"));
    let per_tool = cell(&lists, |list| {
        let suffix = format!(" bytes a tool, for {} tools", list.tools);
        Figure::new((list.bytes / list.tools).into(), 0, suffix)
    });
    let in_all =
        cell(&lists, |list| Figure::new((list.bytes + list.instruction_bytes).into(), 0, " bytes"));
    println!("\n| Plug | |\n|---|---|");
    println!("| Spawn to tool list | {} |", median("start", 1));
    println!("| Resident memory, after {ROUNDS} claims | {resident} |");
    println!("| Claim round trip | {} |", median("claim", 2));
    println!("| {CLIENTS} clients together | {rate} |");
    println!("| Tool list | {per_tool} |");
    println!("| Tool list and instructions | {in_all} |");
}

/// How long the clients take to make [`CLAIMS_EACH`] claims each, all at once.
fn claim_together(clients: &mut [Plug], burst: usize) -> Duration {
    let go = &Barrier::new(clients.len() + 1);
    let began = std::thread::scope(|scope| {
        for (client, plug) in clients.iter_mut().enumerate() {
            scope.spawn(move || {
                go.wait();
                for n in burst * CLAIMS_EACH..(burst + 1) * CLAIMS_EACH {
                    plug.claim(&[format!("crowd/{client}/{n}.rs")]);
                }
            });
        }
        go.wait();
        Instant::now()
    });
    began.elapsed()
}
