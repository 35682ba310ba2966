//! What checkpoints cost beside git's own commands, how long the write lock is held, and how the
//! journal grows.

use std::io::{Read as _, Write as _};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::room::{Room, Size};
use crate::samples::Samples;

/// Files, and how many of them are dirty.
const SIZES: [(usize, usize); 4] = [(1_000, 100), (1_000, 1_000), (10_000, 100), (10_000, 1_000)];
const ROUNDS: usize = 15;
const LINES: usize = 60;
const JOURNAL_EDITS: usize = 700;
const PIPE_BYTES: usize = 64 << 10;

pub fn report(binary: &Path) {
    println!(
        "\n| Files, dirty | Checkpoint, less `git status` | One that saves them all, in `git status` | `changes`, in `git diff` | `peers` | `undo`'s preview | Longest write lock |"
    );
    println!("|---|---|---|---|---|---|---|");
    for (files, dirty) in SIZES {
        println!("| {files}, {dirty} | {} |", measure(binary, files, dirty).join(" | "));
    }
    journal(binary);
}

fn measure(binary: &Path, files: usize, dirty: usize) -> Vec<String> {
    let mut room = Room::fill(binary, Size { files: 0, claims: 0, events: 0 });
    room.keep_open();
    let write = |count: usize, marks: &[(usize, &str)]| {
        for n in 0..count {
            let mut lines: Vec<_> =
                (0..LINES).map(|line| format!("let value_{line} = compute({n});\n")).collect();
            for (line, text) in marks {
                lines[*line] = format!("{text} {n}\n");
            }
            room.write(&format!("lib/{}/{n}.rs", n / 100), &lines.concat());
        }
    };
    write(files, &[]);
    room.commit_all();
    let (session, script) = (room.claude(), json!({"command": "./generate.sh"}));
    let hook = |event| session.hook(event, "Bash", &script);
    let run = |mut command: Command| drop(command.stdin(Stdio::null()).output().unwrap());
    let git = |args: &[&str]| run(with_args(room.command("git"), args));
    let huddle = |args: &[&str]| run(with_args(room.huddle(), args));
    let listings: [(_, &[&str]); 3] =
        [("changes", &["changes"]), ("peers", &["peers"]), ("undo", &["undo", "claude-1"])];

    let mut samples = Samples::default();
    for round in 0..ROUNDS {
        hook("PreToolUse").run();
        write(dirty, &[(5, &format!("// generated {}", round % 3))]);
        samples.time("saving", hook("PostToolUse"));
        samples.time_call("status", || git(&["status"]));
        samples.time("checkpoint", hook("PreToolUse"));
        samples.time("checkpoint", hook("PostToolUse"));
        if round == 0 {
            write(dirty, &[(5, "// generated 0"), (50, "// formatted")]);
            for _ in 0..ROUNDS {
                samples.time_call("diff", || git(&["diff"]));
                for (name, args) in &listings {
                    samples.time_call(name, || huddle(args));
                }
            }
        }
    }
    let longest = longest_lock(&room, || {
        hook("PreToolUse").run();
        write(dirty, &[(5, "// generated again")]);
        hook("PostToolUse").run();
        for (_, args) in &listings {
            huddle(args);
        }
        huddle(&["undo", "claude-1", "--yes"]);
        huddle(&["peers"]);
    });
    let left = with_args(room.command("git"), &["diff"]).output().unwrap().stdout;
    let count = |mark| String::from_utf8_lossy(&left).matches(mark).count();
    assert_eq!((count("// generated"), count("// formatted")), (0, dirty), "after the undo");

    let median = |name| samples.percentile(name, 50).as_secs_f64();
    let unit = Samples::unit(std::slice::from_ref(&samples)).as_secs_f64();
    let checkpoints = [
        format!("{:+.1} T", (median("checkpoint") - median("status")) / unit),
        format!("{:.1}", median("saving") / median("status")),
    ];
    let ratios = listings.map(|(name, _)| format!("{:.1}", median(name) / median("diff")));
    checkpoints.into_iter().chain(ratios).chain([format!("{} ms", longest.as_millis())]).collect()
}

/// The longest that another connection finds the write lock taken, while `work` is done.
fn longest_lock(room: &Room, work: impl FnOnce()) -> Duration {
    let (database, is_done) = (room.database(), &AtomicBool::new(false));
    database.busy_timeout(Duration::ZERO).unwrap();
    std::thread::scope(|scope| {
        let probe = scope.spawn(move || {
            let (mut last_free, mut longest) = (Instant::now(), Duration::ZERO);
            while !is_done.load(Ordering::Relaxed) {
                if database.execute_batch("BEGIN IMMEDIATE; COMMIT").is_ok() {
                    last_free = Instant::now();
                } else {
                    longest = longest.max(last_free.elapsed());
                }
                std::thread::sleep(Duration::from_micros(100));
            }
            longest
        });
        work();
        is_done.store(true, Ordering::Relaxed);
        probe.join().unwrap()
    })
}

fn journal(binary: &Path) {
    let room = Room::fill(binary, Size { files: 0, claims: 0, events: 0 });
    let noise = |n: u64| n.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23).wrapping_mul(n | 1);
    let mut lines: Vec<String> = (0..20_000)
        .map(|n| format!("{:016x} {:016x} {:016x}\n", noise(n), noise(!n), noise(n << 20)))
        .collect();
    let first = lines.concat();
    let file = room.write("big.txt", &first);
    room.commit_all();
    let (session, edit) = (room.claude(), json!({"file_path": file}));
    for number in 0..JOURNAL_EDITS {
        session.hook("PreToolUse", "Write", &edit).run();
        lines[number * 28] = format!("edit {number}: {:016x}\n", noise(number as u64 + (1 << 40)));
        room.write("big.txt", &lines.concat());
        session.hook("PostToolUse", "Write", &edit).run();
    }
    room.assert_journalled(JOURNAL_EDITS);
    let sql = "SELECT page_count * page_size / 1e6 FROM pragma_page_count, pragma_page_size";
    let megabytes: f64 = room.database().query_row(sql, [], |row| row.get(0)).unwrap();
    let memory =
        peak_megabytes(with_args(room.huddle(), &["restore", "big.txt", "--version", "1"]));
    assert!(std::fs::read_to_string(file).unwrap() == first);
    println!(
        "\nAfter {JOURNAL_EDITS} one-line edits of a 1 MB file the room takes {megabytes:.1} MB, and `restore` {memory:.0} MB of memory."
    );
}

/// A command's output goes to a pipe that is full, which holds it up once its work is done.
fn peak_megabytes(mut command: Command) -> f64 {
    let (mut reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(&vec![0; PIPE_BYTES]).unwrap();
    let mut child = command.stdout(writer).stderr(Stdio::null()).spawn().unwrap();
    drop(command);
    std::thread::sleep(Duration::from_secs(2));
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
    reader.read_to_end(&mut Vec::new()).unwrap();
    assert!(child.wait().unwrap().success());
    let kilobytes = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
    kilobytes.unwrap_or(f64::NAN) / 1e3
}

fn with_args(mut command: Command, args: &[&str]) -> Command {
    command.args(args);
    command
}
