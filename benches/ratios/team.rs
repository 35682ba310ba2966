//! Teams: a note's time from one clone's Plug to another's hook, and what an idle link costs.

use std::net::UdpSocket;
use std::os::unix::process::CommandExt as _;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::room::{Room, Size};

/// Is set once the benchmark has a network of its own.
const IS_ISOLATED: &str = "HUDDLE_BENCH_ISOLATED";
const SESSIONS: [&str; 5] = ["one", "two", "three", "four", "five"];
const NOTES: usize = 100;
const IDLE_TIME: Duration = Duration::from_secs(40);

/// Starts the benchmark again where there is only loopback, so that a link can reach nothing else.
pub fn isolate() {
    if std::env::var_os(IS_ISOLATED).is_none() {
        let mut again = Command::new("unshare");
        again.args([
            "--net",
            "--map-root-user",
            "sh",
            "-ec",
            "ip link set lo up; exec \"$@\"",
            "sh",
        ]);
        panic!("{}", again.args(std::env::args_os()).env(IS_ISOLATED, "1").exec());
    }
}

pub fn report(binary: &Path) {
    println!("A round trip on this network takes {:.2} ms\n", milliseconds(round_trip()));
    println!(
        "| Clones, of 5 sessions | Guest to host, median and p99 | Guest to guest | Idle link of the host | Of a guest |\n|---|---|---|---|---|"
    );
    for clones in [3, 20] {
        let host = Room::fill(binary, Size { files: 200, claims: 0, events: 0 });
        let guests: Vec<Room> = (1..clones).map(|number| add_guest(&host, number)).collect();
        for (number, room) in guests.iter().chain([&host]).enumerate() {
            for (file, id) in (number * SESSIONS.len()..).zip(SESSIONS) {
                room.codex_named(id).hook("PostToolUse", "Read", &json!({})).answer();
                room.codex_plug(id).claim(&[format!("src/0/{file}.rs")]);
            }
        }
        let sees_all = |room: &Room| {
            printed(room, &["peers"])["peers"].as_array().unwrap().len() == clones * SESSIONS.len()
        };
        while !guests.iter().all(sees_all) {
            std::thread::sleep(Duration::from_millis(100));
        }
        let [near, far] = [(&host, "host"), (&guests[1], "guest2")].map(|to| notes(&guests[0], to));
        let [hosts, guests_own] = idle([&host, &guests[0]]);
        println!("| {clones} | {near} | {far} | {hosts} | {guests_own} |");
    }
}

/// Its link ends when its folder is deleted.
pub fn add_guest(host: &Room, number: usize) -> Room {
    let guest = host.clone_it();
    let invite = printed(host, &["invite", &format!("guest{number}"), "--as", "host", "--yes"]);
    let [address, code] = ["address", "code"].map(|it| invite[it].as_str().unwrap());
    printed(&guest, &["join", address, code, "--yes"]);
    guest
}

fn printed(room: &Room, arguments: &[&str]) -> Value {
    let output = room.huddle().args(arguments).arg("--json").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

/// From the start of the Plug's call to the end of the first hook that tells of it.
fn notes(from: &Room, (to, member): (&Room, &str)) -> String {
    let mut plug = from.codex_plug(SESSIONS[0]);
    let hook = || to.codex_named(SESSIONS[0]).hook("PostToolUse", "Read", &json!({})).answer();
    let mut times: Vec<Duration> = (0..NOTES)
        .map(|number| {
            // Or each note would meet the link at the same point of its poll.
            std::thread::sleep(Duration::from_millis(40 + number as u64 % 23));
            let (text, started) = (format!("number {number}."), Instant::now());
            plug.note(&format!("{member}/codex-1"), &text);
            while !hook().contains(&text) {
                assert!(started.elapsed() < Duration::from_secs(10), "a note is lost");
            }
            started.elapsed()
        })
        .collect();
    times.sort();
    format!(
        "{:.0} ms, {:.0} ms",
        milliseconds(times[NOTES / 2]),
        milliseconds(times[NOTES * 99 / 100])
    )
}

/// Each link's share of a core, with the git that it runs, and its resident memory.
fn idle(rooms: [&Room; 2]) -> [String; 2] {
    let mut system = System::new().unwrap();
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_memory();
    let wanted = wanted.with_cwd(UpdateKind::Always).with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let links = rooms.map(|room| {
        let mut all = system.processes().values();
        all.find(|it| {
            it.cwd() == Some(room.root()) && it.cmd().last().is_some_and(|it| it == "run-link")
        })
        .unwrap()
    });
    let before = links.map(|link| (link, hundredths_used(link.pid())));
    std::thread::sleep(IDLE_TIME);
    before.map(|(link, before)| {
        let percent = f64::from(hundredths_used(link.pid()) - before) / IDLE_TIME.as_secs_f64();
        format!("{percent:.2}% of a core, {} MB", link.memory() >> 20)
    })
}

/// Of a second, by a process and the children that it has waited for.
fn hundredths_used(pid: sysinfo::Pid) -> u32 {
    let stat = fs_err::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ');
    fields.skip(11).take(4).map(|it| it.parse::<u32>().unwrap()).sum()
}

fn round_trip() -> Duration {
    let [near, far] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
    let started = Instant::now();
    for (from, to) in [(&near, &far), (&far, &near)] {
        from.send_to(&[0], to.local_addr().unwrap()).unwrap();
        to.recv(&mut [0]).unwrap();
    }
    started.elapsed()
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
