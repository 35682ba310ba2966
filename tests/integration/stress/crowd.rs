//! 64 sessions claim, edit, release and send, while their Plugs and hooks are killed at random.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write as _;
use std::process::{Child, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use proptest::prelude::Rng as _;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::fixture::{HUDDLE, Project, Reply, Session};

const SESSIONS: u8 = 64;
const FILES: u32 = 24;
/// One step in this many has its process killed.
const KILL_ODDS: u32 = 10;

/// What the sessions have been told, which is all that they may rely on.
#[derive(Default)]
struct Acknowledged {
    holders: BTreeMap<String, u8>,
    notes: BTreeSet<String>,
    grants: u32,
    refusals: u32,
    kills: u32,
}

struct Worker<'a> {
    project: &'a Project,
    number: u8,
    session: Session<'a>,
    random: TestRng,
    told: &'a Mutex<Acknowledged>,
}

#[test]
#[ignore = "part of the stress suite"]
fn a_crowd_that_is_being_killed_never_shares_a_file_or_loses_a_note() {
    let seconds = std::env::var("STRESS_SECONDS").map_or(8, |it| it.parse().unwrap());
    let (project, told) = (Project::new(), Mutex::default());
    let worker = |number| Worker {
        project: &project,
        number,
        session: project.codex(),
        random: TestRng::from_seed(RngAlgorithm::ChaCha, &[number; 32]),
        told: &told,
    };
    let mut workers: Vec<_> = (0..SESSIONS).map(worker).collect();
    let until = Instant::now() + Duration::from_secs(seconds);
    std::thread::scope(|scope| {
        for worker in &mut workers {
            scope.spawn(move || {
                (0..u32::MAX)
                    .take_while(|_| Instant::now() < until)
                    .for_each(|step| worker.step(step));
            });
        }
    });

    let Acknowledged { notes, grants, refusals, kills, .. } = &*told.lock().unwrap();
    let summary =
        format!("{grants} grants, {refusals} refusals, {} notes, {kills} kills", notes.len());
    writeln!(std::io::stderr(), "{summary}").unwrap();
    assert!(*grants > 0 && *refusals > 0 && *kills > 0 && !notes.is_empty());
    let stored = project.json(&["notes", "-n", "1000000"]);
    let is_addressed = |note: &&Value| note["had_by"] != note["awaited_by"];
    let stored = stored["notes"].as_array().unwrap().iter().filter(is_addressed);
    let stored: BTreeSet<String> =
        stored.map(|note| note["text"].as_str().unwrap().into()).collect();
    assert_eq!(notes.difference(&stored).next(), None);
    super::assert_room_is_sound(&project);
}

impl Worker<'_> {
    fn step(&mut self, step: u32) {
        let file = format!("file-{}.rs", self.below(FILES));
        let (choice, edit) = (self.below(3), self.session.edit_call(&file));
        let is_edit = choice == 1;
        let is_granted = match choice {
            0 => self.call("huddle_claim", &json!({"paths": [file]})),
            1 => self.announce(&edit),
            _ => {
                let (to, text) =
                    (self.below(SESSIONS.into()) + 1, format!("{}/{step}", self.number));
                let note = json!({"to": format!("codex-{to}"), "text": text});
                if self.call("huddle_note", &note) == Some(true) {
                    self.told.lock().unwrap().notes.insert(text);
                }
                return;
            }
        };
        if is_granted == Some(false) {
            self.told.lock().unwrap().refusals += 1;
            return;
        }
        if is_granted == Some(true) {
            let rival = self.told.lock().unwrap().holders.insert(file.clone(), self.number);
            assert_eq!(rival, None, "{file} was given to {} too", self.number);
            self.project.write(&file, format!("{} {step}\n", self.number));
            std::thread::sleep(Duration::from_millis(self.below(30).into()));
            let told = &mut *self.told.lock().unwrap();
            told.holders.remove(&file);
            told.grants += 1;
        }
        if is_edit {
            self.session.hook("PostToolUse", edit);
        }
        while self.call("huddle_release", &json!({})).is_none() {}
    }

    /// Whether the tool succeeded, or `None` if the Plug was killed first.
    fn call(&mut self, tool: &str, arguments: &Value) -> Option<bool> {
        let killer = self.perhaps_kill(Pid::from_child(&self.session.plug.process));
        let result = self.session.plug.try_call(tool, arguments);
        if killer.map(|killer| killer.join().unwrap()).is_some() {
            let (id, meta) = (self.session.id.clone(), self.session.plug.meta.clone());
            self.session = self.project.unstarted("codex", &self.project.root);
            (self.session.id, self.session.plug.meta) = (id, meta);
        }
        let result = result?;
        assert!(!result.to_string().contains("database"), "{result}");
        Some(result["isError"] != true)
    }

    fn announce(&mut self, edit: &Value) -> Option<bool> {
        let mut command = self.session.hook_command(HUDDLE);
        let piped = command.args(["hook", "codex"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut hook: Child = piped.stderr(Stdio::null()).spawn().unwrap();
        let payload = self.session.payload("PreToolUse", edit.clone());
        hook.stdin.take().unwrap().write_all(payload.as_bytes()).unwrap();
        // Joined before the hook is waited for, so that its pid cannot have been reused.
        if let Some(killer) = self.perhaps_kill(Pid::from_child(&hook)) {
            killer.join().unwrap();
        }
        let output = hook.wait_with_output().unwrap();
        let reply = output
            .status
            .success()
            .then(|| Reply::from_hook(&String::from_utf8_lossy(&output.stdout)))?;
        Some(reply.stop.is_none())
    }

    fn perhaps_kill(&mut self, process: Pid) -> Option<std::thread::JoinHandle<()>> {
        let delay = Duration::from_micros(self.below(40_000).into());
        (self.below(KILL_ODDS) == 0).then(|| {
            self.told.lock().unwrap().kills += 1;
            std::thread::spawn(move || {
                std::thread::sleep(delay);
                kill_process(process, Signal::KILL).unwrap();
            })
        })
    }

    fn below(&mut self, bound: u32) -> u32 {
        self.random.next_u32() % bound
    }
}
