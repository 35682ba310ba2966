//! Several sessions' edits, commits and undos in any order, against a model that knows who wrote
//! each line. Claims are by file here; `lines/random.rs` has them by line.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::fixture::{Project, Session};

const FILES: [&str; 2] = ["x.txt", "y.txt"];
const SESSIONS: usize = 3;
/// Lines of a file that edits change, far enough apart to merge.
const SLOTS: usize = 4;

#[derive(Clone, Copy, Debug)]
enum Step {
    Edit { session: usize, file: usize, slot: usize, by_shell: bool },
    HandEdit { file: usize, slot: usize },
    Commit { session: usize },
    Undo { session: usize },
    UndoAndRegret { session: usize },
    PersonResets,
}

#[derive(Clone, Default)]
struct File {
    committed: [usize; SLOTS],
    /// Oldest first.
    changes: Vec<Change>,
}

#[derive(Clone, Copy)]
struct Change {
    /// `None` for the person.
    session: Option<usize>,
    slot: usize,
    value: usize,
}

struct World<'a> {
    project: &'a Project,
    sessions: Vec<Session<'a>>,
    files: [File; FILES.len()],
    journalled: BTreeSet<(usize, String)>,
}

#[test]
fn no_journalled_byte_is_ever_lost() {
    let (session, file, slot) = (|| 0..SESSIONS, || 0..FILES.len(), || 0..SLOTS);
    let step = prop_oneof![
        10 => (session(), file(), slot(), any::<bool>()).prop_map(|(session, file, slot, by_shell)| Step::Edit { session, file, slot, by_shell }),
        2 => (file(), slot()).prop_map(|(file, slot)| Step::HandEdit { file, slot }),
        2 => session().prop_map(|session| Step::Commit { session }),
        5 => session().prop_map(|session| Step::Undo { session }),
        1 => session().prop_map(|session| Step::UndoAndRegret { session }),
        1 => Just(Step::PersonResets),
    ];
    let defaults = Config::default();
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { defaults.cases } else { 12 };
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        max_shrink_iters: 60,
        failure_persistence: None,
        ..defaults
    };
    let outcome = TestRunner::new(config).run(&prop::collection::vec(step, 5..30), |steps| {
        play(&steps);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn work_that_was_undone_and_brought_back_is_still_its_sessions() {
    let (session, file, slot) = (0, 0, 0);
    let edit = Step::Edit { session, file, slot, by_shell: false };
    let regret = Step::UndoAndRegret { session };
    play(&[edit, regret, edit, Step::Undo { session }]);
    play(&[edit, regret, Step::HandEdit { file, slot }, Step::Commit { session }]);
}

fn play(steps: &[Step]) {
    let project = Project::new();
    let start = File::default().text();
    project.commit_files(&[
        (FILES[0], &start),
        (FILES[1], &start),
        ("huddle.toml", "on_conflict = 'warn'\nclaims = 'files'\n"),
    ]);
    let sessions = (0..SESSIONS).map(|_| project.codex()).collect();
    let mut world = World {
        project: &project,
        sessions,
        files: Default::default(),
        journalled: BTreeSet::new(),
    };
    for (step, value) in steps.iter().zip(1..) {
        world.take(*step, value);
        assert_eq!(
            FILES.map(|name| project.read(name)),
            world.files.each_ref().map(File::text),
            "after {step:?}"
        );
    }

    let mut restorable = BTreeSet::new();
    for (file, name) in FILES.into_iter().enumerate() {
        for kept in project.json(&["restore", name, "--list"])["versions"].as_array().unwrap() {
            project.huddle(&["restore", name, "--version", &kept["version"].to_string()]).ok();
            restorable.insert((file, project.read(name)));
        }
    }
    assert_eq!(world.journalled.difference(&restorable).next(), None);
}

impl World<'_> {
    fn take(&mut self, step: Step, value: usize) {
        match step {
            Step::Edit { session, file, slot, by_shell } => {
                self.journalled.insert((file, self.files[file].text()));
                self.files[file].changes.push(Change { session: Some(session), slot, value });
                let (name, text, session) =
                    (FILES[file], self.files[file].text(), &self.sessions[session]);
                if by_shell {
                    session.shell(&format!("cat > {name} <<END\n{text}END"))
                } else {
                    session.edit(name, &text)
                }
                .passed();
                self.journalled.insert((file, text));
            }
            Step::HandEdit { file, slot } => {
                self.files[file].changes.push(Change { session: None, slot, value });
                self.project.write(FILES[file], self.files[file].text());
            }
            Step::Commit { session } => {
                self.project.huddle(&["commit", &name(session), "-m", "Work"]).ok();
                for (file, name) in self.files.iter_mut().zip(FILES) {
                    if file.changes.iter().rev().find_map(|change| change.session) == Some(session)
                    {
                        *file = File { committed: file.values(), changes: Vec::new() };
                    }
                    let committed = File { changes: Vec::new(), ..file.clone() }.text();
                    assert_eq!(self.project.git(&["show", &format!("HEAD:{name}")]), committed);
                }
            }
            Step::Undo { session } => drop(self.undo(session)),
            Step::UndoAndRegret { session } => {
                let before = self.files.clone();
                if self.undo(session) {
                    self.project.huddle(&["undo", "you", "--yes"]).ok();
                    self.files = before;
                }
            }
            Step::PersonResets => {
                self.project.git(&["reset", "--hard"]);
                self.files.iter_mut().for_each(|file| file.changes.clear());
            }
        }
    }

    /// Says whether any file changed.
    fn undo(&mut self, session: usize) -> bool {
        let is_possible = self.files.iter().all(|file| file.can_undo(session));
        let run = self.project.huddle(&["undo", &name(session), "--yes"]);
        assert_eq!(run.code, i32::from(!is_possible), "{run:#?}");
        let mut has_changed = false;
        for (index, file) in self.files.iter_mut().enumerate().filter(|_| is_possible) {
            let before = file.text();
            file.changes.retain(|change| change.session != Some(session));
            if file.text() != before {
                has_changed = true;
                self.journalled.insert((index, before));
            }
        }
        has_changed
    }
}

impl File {
    fn values(&self) -> [usize; SLOTS] {
        let mut values = self.committed;
        for change in &self.changes {
            values[change.slot] = change.value;
        }
        values
    }

    fn text(&self) -> String {
        let lines = self
            .values()
            .into_iter()
            .enumerate()
            .map(|(slot, value)| format!("slot {slot} is {value}\nbelow {slot}\n"));
        lines.collect::<Vec<_>>().concat()
    }

    /// Whether nobody else has changed a line since the session did.
    fn can_undo(&self, session: usize) -> bool {
        (0..SLOTS).all(|slot| {
            let authors = self
                .changes
                .iter()
                .filter(|change| change.slot == slot)
                .map(|change| change.session);
            authors
                .skip_while(|author| *author != Some(session))
                .all(|author| author == Some(session))
        })
    }
}

fn name(session: usize) -> String {
    format!("codex-{}", session + 1)
}
