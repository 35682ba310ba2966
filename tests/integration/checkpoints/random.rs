//! Real commands from three sessions and the person, with their hooks overlapping in any order.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::{Started, script, unseen};
use crate::fixture::{Project, Session, run};

/// The first two are tracked.
const FILES: [&str; 4] = ["a.rs", "src/app.rs", "new.txt", "docs/new.md"];
const SESSIONS: usize = 3;
/// `FILE` and `TEXT` are filled in.
const COMMANDS: [&str; 14] = [
    "mkdir -p docs src; echo TEXT > FILE",
    "mkdir -p docs src; echo TEXT >> FILE",
    "mkdir -p docs src; echo TEXT | tee FILE",
    "mkdir -p docs src; for f in a.rs src/*; do echo TEXT >> $f; done",
    "rm -f FILE",
    "rm -rf docs",
    "mv FILE b.rs",
    "git reset --hard",
    "git checkout -- FILE",
    "git clean -fd",
    "git stash -u",
    "git stash pop",
    "git stash -u && git stash drop",
    "git add FILE && git commit -m TEXT FILE",
];

#[derive(Clone, Copy, Debug)]
enum Disguise {
    None,
    Wrapper,
    Script,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    /// The session's next move: its hook before this command, or else running the one that it has
    /// started, or else the hook after that.
    Advance {
        session: usize,
        command: usize,
        file: usize,
        disguise: Disguise,
    },
    Edit {
        session: usize,
        file: usize,
    },
    HandEdit {
        file: usize,
    },
    HandReset,
}

struct World<'a> {
    project: &'a Project,
    sessions: &'a [Session<'a>],
    /// Each session's command, and whether it has run.
    open: [Option<(Started<'a>, bool)>; SESSIONS],
    /// What was on disk when a command began.
    promised: BTreeSet<(&'static str, String)>,
    /// The session whose content each file is sure to hold.
    written_by: BTreeMap<&'static str, usize>,
    /// Each session's contents that another's command has taken since the last hook. One that is
    /// back before the next, as from the stash, was never seen to go.
    taken: Vec<(usize, (&'static str, String))>,
    /// Each session's files that another's command has changed, with all that it has heard since.
    owed: Vec<(usize, &'static str, String)>,
}

#[test]
fn nothing_is_lost_and_no_sessions_file_changes_unannounced() {
    let (session, file) = (0..SESSIONS, 0..FILES.len());
    let disguise =
        prop_oneof![Just(Disguise::None), Just(Disguise::Wrapper), Just(Disguise::Script)];
    let step = prop_oneof![
        12 => (session.clone(), 0..COMMANDS.len(), file.clone(), disguise)
            .prop_map(|(session, command, file, disguise)| Step::Advance { session, command, file, disguise }),
        4 => (session, file.clone()).prop_map(|(session, file)| Step::Edit { session, file }),
        3 => file.prop_map(|file| Step::HandEdit { file }),
        1 => Just(Step::HandReset),
    ];
    let cases = std::env::var("PROPTEST_CASES").map_or(6, |cases| cases.parse().unwrap());
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(14),
        failure_persistence: None,
        max_shrink_iters: 60,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&prop::collection::vec(step, 20..50), |steps| {
        play(&steps);
        Ok(())
    });
    outcome.unwrap();
}

fn play(steps: &[Step]) {
    let project = &Project::new();
    let sessions = &[project.claude(), project.codex(), project.codex()];
    let (open, promised, written_by, taken, owed) = Default::default();
    let mut world = World { project, sessions, open, promised, written_by, taken, owed };
    for (number, step) in steps.iter().enumerate() {
        world.take(*step, &format!("text-{number}"));
    }
    for session in 0..SESSIONS {
        while world.open[session].is_some() {
            world.go_on(session);
        }
    }
    (0..SESSIONS).for_each(|session| world.hear(session, &sessions[session].news()));

    for (session, file, heard) in &world.owed {
        assert!(heard.contains(file), "session {session} did not hear of {file}, only: {heard}");
    }
    let mut found = world.on_disk();
    found.extend(FILES.into_iter().flat_map(|file| restorable(project, file)));
    for (file, content) in world.promised.difference(&found) {
        let id =
            run(project.command("git").args(["hash-object", "--stdin"]), content.as_bytes()).ok();
        let log = project.git(&["rev-list", "--objects", "--all", "--reflog"]);
        assert!(log.contains(id.trim()), "{file} has lost {content:?}");
    }
}

impl World<'_> {
    fn take(&mut self, step: Step, text: &str) {
        let project = self.project;
        match step {
            Step::Advance { session, .. } if self.open[session].is_some() => self.go_on(session),
            Step::Advance { session, command, file, disguise } => {
                let command = COMMANDS[command].replace("FILE", FILES[file]).replace("TEXT", text);
                let command = match disguise {
                    Disguise::None => command,
                    Disguise::Wrapper => unseen(project, &command),
                    Disguise::Script => script(project, text, &command),
                };
                let (started, told) = Started::try_new(project, &self.sessions[session], &command);
                self.hear(session, &told);
                self.promised.extend(started.iter().flat_map(|_| on_disk(project)));
                self.open[session] = started.map(|started| (started, false));
            }
            Step::Edit { session, file } => {
                let reply = self.sessions[session].edit(FILES[file], format!("{text}\n"));
                self.written_by.extend(reply.stop.is_none().then_some((FILES[file], session)));
                self.hear(session, &reply.text);
            }
            Step::HandEdit { file } => {
                project.write(FILES[file], format!("{text}\n"));
                self.written_by.remove(FILES[file]);
            }
            Step::HandReset => {
                project.git(&["reset", "--hard"]);
                self.written_by.clear();
            }
        }
    }

    fn go_on(&mut self, session: usize) {
        match self.open[session].take() {
            Some((started, false)) => {
                let before = self.on_disk();
                started.run();
                let (after, dirty) = (self.on_disk(), self.project.status());
                self.taken.retain(|(_, content)| !after.contains(content));
                for (file, content) in before.difference(&after) {
                    let owner = self.written_by.remove(file).filter(|owner| *owner != session);
                    // A command of its own that names the file is taken to have written it.
                    let names_it = |owner: &usize| {
                        self.open[*owner]
                            .as_ref()
                            .is_some_and(|(own, _)| own.command().contains(file))
                    };
                    self.taken.extend(
                        owner.filter(|it| !names_it(it)).map(|it| (it, (*file, content.clone()))),
                    );
                }
                self.written_by.retain(|file, _| dirty.contains(file));
                self.open[session] = Some((started, true));
            }
            Some((started, true)) => self.hear(session, &started.end().text),
            None => {}
        }
    }

    fn hear(&mut self, session: usize, text: &str) {
        self.owed
            .extend(self.taken.drain(..).map(|(owner, (file, _))| (owner, file, String::new())));
        for (_, _, heard) in self.owed.iter_mut().filter(|(owner, ..)| *owner == session) {
            *heard += text;
        }
    }

    fn on_disk(&self) -> BTreeSet<(&'static str, String)> {
        on_disk(self.project)
    }
}

fn on_disk(project: &Project) -> BTreeSet<(&'static str, String)> {
    let read = |file| Some((file, std::fs::read_to_string(project.path(file)).ok()?));
    FILES.into_iter().filter_map(read).collect()
}

/// Every content that `huddle restore` really brings back.
fn restorable(project: &Project, file: &'static str) -> Vec<(&'static str, String)> {
    let count = project.json(&["restore", file, "--list"])["versions"].as_array().unwrap().len();
    let restore = |number: usize| {
        project.huddle(&["restore", file, "--version", &number.to_string()]).ok();
        (file, project.read(file))
    };
    (1..=count).map(restore).collect()
}
