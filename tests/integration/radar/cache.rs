//! A sweep redoes only what has changed, and finds just what one with no cache would.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::findings;
use crate::fixture::{HUDDLE, Project, files_under, run};

const CACHE: &str = ".git/huddle/radar";
const API: &str = "export function get(a) {}\n\n\n\nexport function put(a) {}\n";
const CALL: &str = "import { get } from '@/api';\nget(1);\n";
const CONFIG: &str = r#"{"compilerOptions": {"paths": {"@/*": ["./lib/*"]}}}"#;
/// What somebody does in a checkout. `$N` is different each time.
const COMMANDS: [&str; 18] = [
    "sed -i.old 's/get(a)/get(a, b)/' */api.ts; rm */*.old",
    "sed -i.old \"s/put(.*)/put(a$N)/\" */api.ts; rm */*.old",
    "sed -i.old 's/put/set/' */api.ts; rm */*.old",
    "echo \"import { get } from '@/api'; get($N);\" > get$N.ts",
    "echo \"import { put } from '@/api'; put($N);\" > ui.ts",
    "echo \"import { get } from './api'; get($N);\" > lib/new$N.ts",
    "echo 'export const {' >> lib/api.ts",
    "echo $N > notes.txt",
    "echo $N > docs",
    "mkdir docs; echo $N > docs/a.txt",
    "rm -f lib/api.ts notes.txt",
    "mv lib src; sed -i.old s/lib/src/ tsconfig.json; rm *.old",
    "echo 'notes.txt merge=union' > .gitattributes",
    "git checkout -q .",
    "git add -A; git commit -qm $N",
    "git add -A; git commit -qm $N; git merge -q --no-edit main || git merge --abort",
    "git add -A; git commit -q --amend -m $N",
    "git gc -q --prune=now",
];

fn project() -> Project {
    let project = Project::new();
    project.commit_files(&[("tsconfig.json", CONFIG), ("lib/api.ts", API), ("notes.txt", "\n")]);
    project
}

/// The findings, without their ids.
fn sweep(project: &Project) -> Vec<String> {
    let describe =
        |it: serde_json::Value| format!("{} {} {}", it["kind"], it["sessions"], it["detail"]);
    let mut found: Vec<_> = findings(project).into_iter().map(describe).collect();
    found.sort();
    found
}

/// Sweeps as if for the first time, and then puts the cache back.
fn cold_sweep(project: &Project) -> Vec<String> {
    let (cache, aside) = (project.path(CACHE), project.outside.join("aside"));
    fs::rename(&cache, &aside).unwrap();
    project.database().execute("UPDATE upkeep SET seen = NULL", []).unwrap();
    let found = sweep(project);
    fs::remove_dir_all(&cache).unwrap();
    fs::rename(aside, cache).unwrap();
    found
}

/// As if git had last written it a while ago, so that the radar makes its own copy.
fn age_index(git_dir: &Path) {
    let index = fs::File::options().write(true).open(git_dir.join("index")).unwrap();
    index.set_modified(SystemTime::now() - Duration::from_mins(1)).unwrap();
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").map_or(3, |cases| cases.parse().unwrap()),
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 20,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_findings_equal_those_of_a_cold_sweep(
        steps in prop::collection::vec((0..4_usize, prop::sample::select(&COMMANDS[..])), 6..10),
    ) {
        let project = project();
        let worktrees = ["one", "two", "three"].map(|name| project.attach(name));
        // So that there is something to find from the first step on.
        worktrees[0].write("first.ts", CALL).write("notes.txt", "one\n");
        worktrees[1].write("lib/api.ts", &API.replace("get(a)", "get()")).write("notes.txt", "two\n");
        prop_assert_eq!(sweep(&project).len(), 2);
        for (number, (checkout, command)) in steps.into_iter().enumerate() {
            let root = worktrees.get(checkout).map_or(&project.root, |it| &it.root);
            let mut shell = project.command("sh");
            run(shell.current_dir(root).env("N", number.to_string()).args(["-c", command]), b"");
            prop_assert_eq!(sweep(&project), cold_sweep(&project), "after step {}", number);
        }
    }
}

#[test]
fn after_an_edit_git_reads_that_file_alone_and_merges_nothing() {
    let project = project();
    let worktrees = ["one", "two", "three"].map(|name| project.attach(name));
    for (number, worktree) in worktrees.iter().enumerate() {
        worktree.write(&format!("{number}.ts"), CALL).write("notes.txt", &number.to_string());
    }
    assert_eq!(sweep(&project).len(), 3);
    worktrees[0].write("lib/api.ts", &API.replace("get(a)", "get()"));
    let log = project.outside.join("trace");
    run(project.command(HUDDLE).arg("radar").env("GIT_TRACE", &log), b"").ok();
    let trace = fs::read_to_string(log).unwrap();
    let runs = |subcommand| trace.matches(&format!("built-in: git {subcommand}")).count();
    assert_eq!(["write-tree", "cat-file", "merge-tree"].map(runs), [1, 1, 0], "{trace}");
    assert_eq!(findings(&project).len(), 5);
}

#[test]
fn a_cache_that_is_lost_or_damaged_changes_no_finding() {
    let project = project();
    let (one, other) = (project.attach("one"), project.attach("other"));
    one.write("ui.ts", CALL).write("notes.txt", "one\n");
    other.write("lib/api.ts", "");
    age_index(&project.path(".git"));
    let damage = [
        "echo garbage > cache.db",
        "dd if=/dev/zero of=cache.db bs=4096 seek=1 count=2 conv=notrunc",
        "rm cache.db",
        "rm -rf objects",
        "for file in objects/??/*; do rm -f $file; echo garbage > $file; done",
        "for file in indexes/*/*; do echo garbage > $file; done",
        "touch index.lock",
        "cd ..; rm -rf radar; touch radar",
    ];
    other.write("notes.txt", "other\n");
    let expected = sweep(&project);
    assert_eq!(expected.len(), 2);
    for (number, command) in damage.into_iter().enumerate() {
        assert!(!files_under(&project.path(CACHE).join("indexes")).is_empty());
        run(project.command("sh").current_dir(project.path(CACHE)).args(["-c", command]), b"").ok();
        other.write("notes.txt", &format!("other {number}\n"));
        assert_eq!(sweep(&project), expected, "{command}");
        assert_eq!(sweep(&project), expected, "again after {command}");
    }
}

#[test]
fn a_cache_that_has_grown_too_large_is_dropped() {
    let project = project();
    let one = project.attach("one");
    sweep(&project);
    let ballast = project.path(CACHE).join("objects/ballast");
    fs::File::create(&ballast).unwrap().set_len(200 << 20).unwrap();
    one.write("notes.txt", "one\n");
    sweep(&project);
    assert!(!ballast.exists());
}

#[test]
fn a_copy_of_the_index_follows_the_real_one_and_leaves_it_alone() {
    let project = project();
    project.attach("one").write("notes.txt", "one\n");
    project.write(".gitattributes", "*.txt filter=own\n");
    project.git(&["config", "filter.own.clean", "touch $HOME/ran; cat"]);
    // The first command in a repository lists it in the user's home.
    project.huddle(&["peers"]).ok();
    let sweep_unseen = || {
        age_index(&project.path(".git"));
        let everything = || {
            let mut files = files_under(&project.outside);
            files.retain(|path, _| !path.starts_with("repo/.git/huddle"));
            files
        };
        let before = everything();
        let found = sweep(&project).len();
        assert_eq!(everything(), before);
        found
    };
    assert_eq!(sweep_unseen(), 0);
    assert!(!files_under(&project.path(CACHE).join("indexes")).is_empty());
    project.write("notes.txt", "main\n");
    assert_eq!(sweep_unseen(), 1);
    project.git(&["update-index", "--assume-unchanged", "notes.txt"]);
    assert_eq!(sweep_unseen(), 0);
}
