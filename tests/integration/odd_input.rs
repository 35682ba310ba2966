//! Names, variables and payloads that are rare, and must work like any other.

use std::ffi::OsStr;
use std::io::Write as _;
use std::os::unix::ffi::OsStrExt as _;

use serde_json::json;

use crate::fixture::{HUDDLE, Project, Reply, Screen, assert_mentions, run};

#[test]
#[cfg_attr(target_os = "macos", ignore = "its file system takes only UTF-8")]
fn a_name_that_is_not_utf8_is_claimed_guarded_undone_restored_and_committed() {
    let project = Project::new();
    let (name, twin) = (OsStr::from_bytes(b"caf\xe9.txt"), OsStr::from_bytes(b"caf\xe8.txt"));
    let huddle = |args: &[&str], name| run(project.command(HUDDLE).args(args).arg(name), b"").ok();
    project.write(twin, "the person's\n");
    let (a, b) = (project.claude(), project.codex());
    let write = |text| a.shell(&format!(r#"echo {text} > "$(printf 'caf\351.txt')""#)).passed();
    write("one");
    assert_eq!(project.claims_of("claude-1"), [r"caf\xe9.txt"]);
    b.try_shell("git clean -fd").stopped(&["claude-1", r"caf\xe9.txt"]);

    project.huddle(&["commit", "claude-1", "-m", "Add it"]).ok();
    assert_eq!(project.status(), "?? \"caf\\350.txt\"\n");
    write("two");
    huddle(&["undo", "claude-1", "--yes"], name);
    assert_eq!(project.read(name), "one\n");

    b.shell(r#"rm "$(printf 'caf\350.txt')""#).passed();
    huddle(&["restore", "--yes"], twin);
    assert_eq!(project.read(twin), "the person's\n");
    assert_mentions(
        &huddle(&["claim", "--take-over"], OsStr::from_bytes(b"\xff.txt")),
        &[r"\xff.txt"],
    );
}

#[test]
fn gits_pathspec_variables_change_nothing() {
    for kind in ["LITERAL", "GLOB", "NOGLOB", "ICASE"] {
        let project = Project::new();
        let variable = format!("GIT_{kind}_PATHSPECS").leak();
        let (a, mut b) = (project.claude(), project.codex());
        b.inherited.push((variable, "1".to_owned()));
        a.edit("a.rs", "two\n").silent();
        b.edit("A.rs", "new\n").silent();
        b.try_edit("a.rs").stopped(&["claude-1"]);
        b.try_shell("git checkout -- a.rs").stopped(&["claude-1"]);
        b.huddle(&["commit", "codex-1", "-m", "Add it"]).ok();
        assert_eq!(project.status(), " M a.rs\n", "{kind}");
    }
}

/// Makes the file `a.rs` a folder, and the folder `src` a file.
const SWAP: &str =
    "rm a.rs && mkdir -p a.rs/empty && echo in > a.rs/in.rs && rm -r src && echo file > src";

#[test]
fn a_file_and_a_folder_that_swap_are_undone() {
    let project = Project::new();
    let (before, a) = (project.tree(), project.codex());
    a.shell(SWAP).passed();
    project.huddle(&["undo", "codex-1", "--yes"]).ok();
    assert_eq!(project.tree(), before);
}

#[test]
fn a_file_and_a_folder_that_swap_are_committed_without_what_else_is_staged() {
    for swap in [SWAP.to_owned(), format!("{SWAP} && git add a.rs src")] {
        let project = Project::new();
        project.write("b.rs", "the person's\n");
        project.git(&["add", "b.rs"]);
        let a = project.codex();
        a.shell(&swap).passed();
        project.huddle(&["commit", "codex-1", "-m", "Swap"]).ok();
        assert_eq!(project.status(), "M  b.rs\n");
        assert_eq!(
            project.git(&["ls-tree", "-r", "--name-only", "HEAD"]),
            "a.rs/in.rs\nb.rs\nsrc\n"
        );
    }
}

#[test]
fn a_file_and_a_folder_that_swap_are_landed() {
    let project = Project::new();
    let worktree = project.attach("api");
    run(project.command("sh").current_dir(&worktree.root).args(["-c", SWAP]), b"").ok();
    project.huddle(&["radar"]).ok();
    project.huddle(&["land", "api", "--verify", "true", "--message", "Swap", "--yes"]).ok();
    assert_eq!(
        [project.read("a.rs/in.rs"), project.read("src"), project.status()],
        ["in\n", "file\n", ""]
    );
}

#[test]
fn with_half_an_emoji_the_hook_still_rules_and_the_plug_still_answers() {
    let project = Project::new();
    let (a, mut b) = (project.claude(), project.codex());
    a.edit("a.rs", "two\n").silent();
    let payload =
        b.payload("PreToolUse", b.edit_call("a.rs")).replace("End Patch", r"End Patch\ud83d");
    let answer = project.run_hook(project.command(HUDDLE).args(["hook", "codex"]), payload);
    Reply::from_hook(&answer).stopped(&["claude-1"]);

    let arguments = json!({"to": "claude-1", "text": "cut HALF"});
    let params = json!({"name": "huddle_note", "arguments": arguments, "_meta": b.plug.meta});
    let request = json!({"jsonrpc": "2.0", "id": 99, "method": "tools/call", "params": params});
    let request = request.to_string().replace("HALF", r"\ud83d");
    writeln!(b.plug.process.stdin.as_ref().unwrap(), "{request}").unwrap();
    b.plug.finish_call().passed();
    assert_mentions(&a.news(), &["cut \u{fffd}"]);
}

#[test]
fn a_claim_whose_reason_names_a_task_outlasts_the_tasks_return() {
    let project = Project::new();
    let (mut a, mut b) = (project.claude(), project.codex());
    project.huddle(&["board", "add", "count on", "--file", "a.rs"]).ok();
    a.call("huddle_task", json!({"action": "next"})).passed();
    b.call("huddle_claim", json!({"paths": ["b.rs"], "reason": "task-1"})).passed();
    a.call("huddle_task", json!({"action": "return", "text": "too hard"})).passed();
    assert_eq!(
        [project.claims_of("claude-1"), project.claims_of("codex-1")],
        [vec![], vec!["b.rs"]]
    );
}

#[test]
fn a_choice_is_read_in_any_letter_case() {
    let project = Project::new();
    let settings = "on_conflict = 'Deny'\nclaims = 'FILES'\nstrengths.Codex = ['Frontend']\n";
    project.commit_files(&[("huddle.toml", settings)]);
    project.write("../home/huddle/agents.toml", "Codex = 'Skip'\n");
    let (mut a, b) = (project.claude(), project.codex());
    b.edit("a.rs", "two\n").passed();
    assert_eq!(a.try_edit("a.rs").stop.as_deref(), Some("deny"));
    assert_eq!(project.json(&["status"])["claims_by"], "files");
    a.call("huddle_task", json!({"action": "List"})).passed();
    for command in ["agents", "cost --by Agent", "completions ZSH", "board plan --pattern TDD go"] {
        let ran = project.huddle(&command.split(' ').collect::<Vec<_>>());
        assert!(ran.code == 0 && !ran.stderr.contains("warning"), "{ran:#?}");
    }
    let failure =
        |debug| run(project.command(HUDDLE).env("HUDDLE_DEBUG", debug).args(["add", "no"]), b"");
    assert_eq!(["On", "OFF"].map(|it| failure(it).stderr.contains("caused by")), [true, false]);
}

#[test]
fn no_name_reaches_a_model_or_a_terminal_with_its_controls_raw() {
    const ODD: &str = "x\u{9b}2J\u{202e}\u{200f}\u{2028}y";
    let project = Project::new();
    let (mut a, b) = (project.claude(), project.codex());
    a.edit(ODD, "one\n").passed();
    project.git(&["checkout", "-b", ODD]);
    project.git(&["commit", "--allow-empty", "-m", ODD]);
    let elsewhere = project.unstarted("codex", &project.worktree(&format!("../w{ODD}"))).started();
    elsewhere.edit("a.rs", "two\n").passed();
    project.attach("api").commit(&format!("{ODD}.txt"), "two\n");

    let mut heard = vec![a.news(), b.try_edit(ODD).text, b.try_shell("git clean -fd").text];
    assert_mentions(&heard[0], &[r"x\u{9b}2J\u{202e}"]);
    heard.push(a.edit("a.rs", "three\n").text);
    heard.push(a.call("huddle_check_in", json!({})).text);
    heard.push(a.claim(&[&format!("../{ODD}")]).text);
    let commands = "status|peers|peers --json|changes --diff|radar|restore . --list|\
        attach codex --name ui --no-launch|land api --no-verify|commit claude-1 -m Work|story";
    for command in commands.split('|') {
        let ran = project.huddle(&command.split(' ').collect::<Vec<_>>());
        assert_eq!(ran.code, 0, "{ran:#?}");
        heard.push(ran.stdout + &ran.stderr);
    }
    heard.push(Screen::open(project.command(HUDDLE).arg("view")).shows("codex-2").bytes());
    for text in heard {
        assert!(!text.contains(['\u{9b}', '\u{202e}', '\u{200f}', '\u{2028}']), "{text:?}");
    }
}
