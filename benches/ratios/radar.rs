//! What a sweep of the radar costs after one edit, beside a full one. Each is a new process, and is
//! measured by the CPU time of that and of every git that it runs.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use crate::room::{Room, Size};

const EMPTY: Size = Size { files: 0, claims: 0, events: 0 };
const WORKTREES: usize = 8;
/// How many files the project has, and how many each worktree has changed.
const SIZES: [(usize, usize); 4] = [(500, 5), (500, 25), (5_000, 5), (5_000, 25)];
const FUNCTIONS: usize = 12;
const ROUNDS: usize = 7;

struct Project {
    room: Room,
    worktrees: Vec<PathBuf>,
    files: usize,
    changed: usize,
    edits: usize,
}

/// With another binary, such as one that has no cache, its sweep after the same edit is shown too.
pub fn report(binary: &Path, against: Option<&Path>) {
    let (heading, rule) = against.map_or(("", ""), |_| (" The other, after one edit |", "---|"));
    println!("| Files | Changed in each | Full sweep | After one edit | After none |{heading}");
    println!("|---|---|---|---|---|{rule}");
    for (files, changed) in SIZES {
        let mut project = Project::new(binary, files, changed);
        let mut other_project = against.map(|other| Project::new(other, files, changed));
        let mut samples = [const { Vec::new() }; 4];
        for _ in 0..ROUNDS {
            drop(std::fs::remove_dir_all(project.room.root().join(".git/huddle/radar")));
            samples[0].push(project.edit().sweep());
            samples[1].push(project.edit().sweep());
            samples[2].push(project.sweep());
            samples[3].extend(other_project.as_mut().map(|other| other.edit().sweep()));
        }
        let [full, edited, unchanged, other] = samples.map(|mut times| {
            times.sort();
            times.get(times.len() / 2).copied().unwrap_or_default()
        });
        let share = |time: Duration| {
            format!("{} ms, 1/{:.1}", time.as_millis(), full.div_duration_f64(time))
        };
        let other = against.map(|_| {
            format!(" {} ms, {:.1} times ours |", other.as_millis(), other.div_duration_f64(edited))
        });
        println!(
            "| {files} | {changed} | {} ms | {} | {} |{}",
            full.as_millis(),
            share(edited),
            share(unchanged),
            other.unwrap_or_default()
        );
    }
}

impl Project {
    /// Each worktree adds imports and calls to files of its own, and two of them change one line.
    fn new(binary: &Path, files: usize, changed: usize) -> Self {
        let room = Room::fill(binary, EMPTY);
        room.write("tsconfig.json", r#"{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}"#);
        for number in 0..files {
            room.write(&format!("src/{}.ts", module(number)), &source(number));
        }
        room.commit_all();
        let attach = |number| {
            let name = format!("w{number}");
            let arguments = ["attach", "codex", "--no-launch", "--yes", "--json", "--name", &name];
            let facts: Value =
                serde_json::from_slice(&room.huddle().args(arguments).output().unwrap().stdout)
                    .unwrap();
            PathBuf::from(facts["path"].as_str().unwrap())
        };
        let worktrees: Vec<_> = (0..WORKTREES).map(attach).collect();
        for (number, worktree) in worktrees[..2].iter().enumerate() {
            fs_err::write(worktree.join("NOTES.md"), number.to_string()).unwrap();
        }
        let mut project = Self { room, worktrees, files, changed, edits: 0 };
        for _ in 0..WORKTREES * changed {
            project.edit();
        }
        // The radar makes no copy of an index that is only a second old.
        std::thread::sleep(Duration::from_secs(2));
        project
    }

    /// The worktrees take turns.
    fn edit(&mut self) -> &Self {
        let number = self.edits % (WORKTREES * self.changed);
        let (used, edit) = ((number * 7 + self.files / 2) % self.files, self.edits);
        let addition = format!(
            "import {{ f0 as more }} from '@/{}';\nexport const edit{edit} = more({edit}, 2);\n",
            module(used)
        );
        let file = self.worktrees[number % WORKTREES].join(format!("src/{}.ts", module(number)));
        fs_err::write(file, source(number) + &addition).unwrap();
        self.edits += 1;
        self
    }

    /// Bash's `times` gives what its children have used, to the millisecond.
    fn sweep(&self) -> Duration {
        let mut shell = self.room.command("bash");
        let output = shell
            .args(["-c", r#""$0" radar && times"#])
            .arg(self.room.huddle().get_program())
            .output()
            .unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        assert_eq!(printed.matches("finding-").count(), 1, "{printed}");
        let seconds = |time: &str| {
            let (minutes, seconds) = time.trim_end_matches('s').split_once('m').unwrap();
            minutes.parse::<f64>().unwrap() * 60.0 + seconds.parse::<f64>().unwrap()
        };
        Duration::from_secs_f64(printed.lines().last().unwrap().split(' ').map(seconds).sum())
    }
}

fn module(number: usize) -> String {
    format!("part{}/file{number}", number / 50)
}

/// About 60 lines.
fn source(number: usize) -> String {
    let mut text = format!("import {{ f1 as other }} from '@/{}';\n", module(number / 2));
    for function in 0..FUNCTIONS {
        let body = format!("  const sum = other(a, {number}) + b;\n  return sum > 0 ? sum : -sum;");
        writeln!(text, "\nexport function f{function}(a: number, b: number) {{\n{body}\n}}")
            .unwrap();
    }
    text
}
