//! What the hook before an edit costs in a shared file, and how real pairs of changes fare in one.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::room::{Room, Size};
use crate::samples::Samples;

const EMPTY: Size = Size { files: 0, claims: 0, events: 0 };
const LINES: usize = 2_000;
const EDITS: [usize; 2] = [200, 2_000];
const ROUNDS: usize = 150;

/// Two changes in a row that meet in some files. Each distinct line is a number.
#[derive(Deserialize)]
struct Pair {
    files: Vec<Versions>,
}

#[derive(Deserialize)]
struct Versions {
    base: Vec<u32>,
    first: Vec<u32>,
    both: Vec<u32>,
    /// As git merges it. `None` on a conflict.
    second_alone: Option<Vec<u32>>,
}

type PairKind = (&'static str, fn(&Pair) -> bool);

/// A file that three sessions take turns to edit, each in a third of its own.
struct SharedFile {
    room: Room,
    lines: Vec<String>,
    edits: usize,
}

pub fn shared_file(binary: &Path) {
    let mut files = EDITS.map(|edits| SharedFile::after(binary, edits));
    let mut samples = [Samples::default(), Samples::default()];
    for _ in 0..ROUNDS {
        for (file, samples) in files.iter_mut().zip(&mut samples) {
            file.edit(Some(samples));
        }
    }
    let unit = Samples::unit(&samples).as_secs_f64();
    println!(
        "\n| In a shared file | After {} edits | After {} |\n|---|---|---|",
        EDITS[0], EDITS[1]
    );
    for name in samples[0].names() {
        let [few, many] = samples.each_ref().map(|it| it.percentile(name, 50).as_secs_f64());
        println!("| {name} | {:.1} T | {:.2} times that |", few / unit, many / few);
    }
}

impl SharedFile {
    fn after(binary: &Path, edits: usize) -> Self {
        let lines: Vec<_> =
            (0..LINES).map(|n| format!("    let value_{n} = compute({n}, limit);\n")).collect();
        let room = Room::fill(binary, EMPTY);
        room.write("shared.rs", &lines.concat());
        room.commit_all();
        let mut file = Self { room, lines, edits: 0 };
        file.room.keep_open();
        (0..edits).for_each(|_| file.edit(None));
        file
    }

    fn edit(&mut self, samples: Option<&mut Samples>) {
        let (who, third) = (self.edits % 3, LINES / 3);
        let at = who * third + self.edits / 3 * 37 % third;
        let new = format!("    let value_{at} = edited({});\n", self.edits);
        let patch = format!("*** Update File: shared.rs\n@@\n-{}+{new}", self.lines[at]);
        let session = self.room.codex_named(["one", "two", "three"][who]);
        let [before, after] = ["PreToolUse", "PostToolUse"]
            .map(|event| session.hook(event, "apply_patch", &json!({"command": patch})));
        (self.lines[at], self.edits) = (new, self.edits + 1);
        if let Some(samples) = samples {
            samples.time("before an edit", before);
            self.room.write("shared.rs", &self.lines.concat());
            samples.time("after an edit", after);
        } else {
            assert!(!before.answer().contains("deny"));
            self.room.write("shared.rs", &self.lines.concat());
            after.answer();
        }
    }
}

/// `data` is gzipped JSON: a list of [`Pair`]s.
pub fn pairs(binary: &Path, data: &Path) {
    let json = Command::new("gzip").arg("-dc").arg(data).output().unwrap().stdout;
    let pairs: Vec<Pair> = serde_json::from_slice(&json).unwrap();
    let kinds: [PairKind; 3] = [
        ("Git merges them", Pair::merges),
        ("The second rewrites the first's new lines", |it| !it.merges() && it.rewrites()),
        ("Git finds another conflict", |it| !it.merges() && !it.rewrites()),
    ];
    println!(
        "| Pairs in which | Count | No stop | Each commits alone | Both commits are git's, in either order |\n|---|---|---|---|---|"
    );
    for (kind, is_of_kind) in kinds {
        let (mut counts, pairs) = ([0; 3], pairs.iter().filter(|it| is_of_kind(it)));
        for pair in pairs.clone() {
            let outcomes = [0, 1].map(|first| pair.replay(binary, first));
            for (stage, count) in counts.iter_mut().enumerate() {
                *count += usize::from(outcomes.iter().all(|reached| *reached > stage));
            }
        }
        println!("| {kind} | {} | {} | {} | {} |", pairs.count(), counts[0], counts[1], counts[2]);
    }
}

impl Pair {
    fn merges(&self) -> bool {
        self.files.iter().all(|file| file.second_alone.is_some())
    }

    /// Whether the second takes out a line that the first has brought in, and that was nowhere before.
    fn rewrites(&self) -> bool {
        self.files.iter().any(|Versions { base, first, both, .. }| {
            let others: HashSet<_> = base.iter().chain(both).collect();
            first.iter().any(|line| !others.contains(line))
        })
    }

    /// How many stages it passes: no stop, two commits, and both as git would have them.
    fn replay(&self, binary: &Path, commits_first: usize) -> usize {
        let text = |lines: &[u32]| -> String {
            lines.iter().flat_map(|n| ["line ".into(), n.to_string(), "\n".into()]).collect()
        };
        let files =
            || self.files.iter().enumerate().map(|(number, file)| (format!("{number}.txt"), file));
        let room = Room::fill(binary, EMPTY);
        files().for_each(|(name, file)| drop(room.write(&name, &text(&file.base))));
        room.commit_all();
        for (who, (name, file)) in
            ["first", "second"].into_iter().flat_map(|who| files().map(move |file| (who, file)))
        {
            let content = text(if who == "first" { &file.first } else { &file.both });
            let added: String = content.lines().flat_map(|line| ["+", line, "\n"]).collect();
            let call: Value = json!({"command": format!("*** Add File: {name}\n{added}")});
            if room
                .codex_named(who)
                .hook("PreToolUse", "apply_patch", &call)
                .answer()
                .contains("\"deny\"")
            {
                return 0;
            }
            room.write(&name, &content);
            room.codex_named(who).hook("PostToolUse", "apply_patch", &call).answer();
        }
        let mut is_gits = true;
        for (turn, session) in [commits_first, 1 - commits_first].into_iter().enumerate() {
            let commit = room
                .huddle()
                .args(["commit", &format!("codex-{}", session + 1), "-m", "Work"])
                .output();
            if !commit.unwrap().status.success() {
                return 1;
            }
            for (name, file) in files() {
                let expected =
                    [[Some(&file.first), file.second_alone.as_ref()][session], Some(&file.both)]
                        [turn];
                let committed = room
                    .command("git")
                    .args(["show", &format!("HEAD:{name}")])
                    .output()
                    .unwrap()
                    .stdout;
                is_gits &= expected.is_some_and(|lines| text(lines).as_bytes() == committed);
            }
        }
        2 + usize::from(is_gits)
    }
}
