//! The guard on shell commands and git.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::fixture::{HUDDLE, Project, Reply, Session, assert_mentions, run, tool_call};

/// Two working sessions with uncommitted work: Claude's in `a.rs`, `src/app.rs` and `new_a.rs`,
/// and Codex's in `b.rs` and `new_b.rs`.
fn crowded(project: &Project) -> (Session<'_>, Session<'_>) {
    project.commit_files(&[
        ("c.rs", "one\n"),
        ("docs/guide.md", "one\n"),
        (".gitignore", "target/\n"),
    ]);
    project.git(&["branch", "other"]);
    project.git(&["config", "alias.wipe", "reset --hard"]);
    project.git(&["config", "alias.st", "status --short"]);
    project.write("target/debug/app", "built");
    let (a, b) = (project.claude(), project.codex());
    for (session, files) in
        [(&a, &["a.rs", "src/app.rs", "new_a.rs"][..]), (&b, &["b.rs", "new_b.rs"])]
    {
        for file in files {
            session.edit(file, format!("{file} edited\n")).silent();
        }
    }
    (a, b)
}

fn table(text: &str) -> Vec<String> {
    text.lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(|line| line.replace('⏎', "\n"))
        .collect()
}

/// The command that a stop offers in place of the one that it stopped.
fn offered(reply: &Reply) -> Option<&str> {
    reply.text.split_once("this passes: `")?.1.split('`').next()
}

#[test]
fn ordinary_commands_pass() {
    let project = Project::new();
    let (_a, b) = crowded(&project);
    let commands = table(include_str!("../commands/pass.txt"));
    assert!(commands.len() >= 150);
    let stopped: Vec<_> = commands
        .iter()
        .map(|command| (command, b.try_shell(command)))
        .filter(|(_, reply)| !reply.raw.is_null())
        .collect();
    assert!(stopped.is_empty(), "{stopped:#?}");
}

#[test]
fn commands_that_take_anothers_work_stop_and_what_is_offered_passes() {
    let project = Project::new();
    let (_a, b) = crowded(&project);
    let commands = table(include_str!("../commands/stop.txt"));
    assert!(commands.len() >= 80);
    let mut missed = Vec::new();
    for command in &commands {
        let reply = b.try_shell(command);
        if reply.stop.is_none()
            || !reply.text.contains("claude-1")
            || offered(&reply).is_some_and(|narrower| b.try_shell(narrower).stop.is_some())
        {
            missed.push((command, reply.text));
        }
    }
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn a_stop_names_the_files_the_owner_and_a_narrower_command_that_works() {
    let project = Project::new();
    let (mut a, mut b) = crowded(&project);
    a.call("huddle_check_in", json!({"task": "round VAT"}));
    let reply = b.shell("git reset --hard");
    insta::assert_snapshot!(reply.raw["hookSpecificOutput"]["permissionDecisionReason"].as_str().unwrap(), @r#"Huddle stopped this whole command: it would discard claude-1's uncommitted work in a.rs, src/app.rs (working now, on "round VAT"). In its place, this passes: `git restore --staged --worktree -- b.rs`. For more, ask with huddle_note(to: "claude-1")."#);

    b.cwd = project.path("docs");
    let reply = b.shell("git commit -am 'Change b' -m Because");
    b.shell(offered(&reply).unwrap()).passed();
    assert_eq!(
        project.git(&["show", "--name-only", "--format=%s %b"]),
        "Change b Because\n\n\nb.rs\n"
    );
}

#[test]
fn released_work_is_still_guarded_from_git_until_its_session_ends() {
    let project = Project::new();
    let (mut a, b) = crowded(&project);
    a.call("huddle_done", json!({"summary": "done"})).passed();
    for command in [
        "git restore a.rs",
        "git checkout .",
        "git reset --hard",
        "git clean -fd",
        "git stash",
        "git switch other",
    ] {
        b.shell(command).stopped(&["claude-1", "a.rs"]);
    }
    for command in ["git restore b.rs", "git stash list", "git switch -c new"] {
        b.shell(command).passed();
    }
    a.exit();
    b.shell("git add -A").passed();
}

#[test]
fn where_claims_are_by_file_a_file_belongs_to_its_last_editor() {
    let project = Project::new();
    project.commit_files(&[("huddle.toml", "claims = 'files'\n")]);
    let (mut a, b) = crowded(&project);
    a.call("huddle_release", json!({})).passed();
    b.shell("echo more >> a.rs").passed();
    b.try_shell("git add a.rs").passed();
    a.try_shell("git add a.rs").stopped(&["codex-1"]);

    project.write("c.rs", "by hand\n");
    b.try_shell("git add c.rs").passed();
}

#[test]
fn committing_an_idle_sessions_work_is_stopped_once_in_all() {
    let project = Project::new();
    let (a, b) = crowded(&project);
    a.end_turn();
    b.shell("git add -A").stopped(&["claude-1", "idle", "repeat"]);
    b.shell("git reset --hard").stopped(&["claude-1"]);
    b.shell("git add -A").passed();
    b.shell("git commit -m Everything").passed();
    assert_eq!(project.status(), "");
    assert_mentions(
        &a.prompt("Go on").text,
        &["codex-1 ran a git command to commit", "HEAD moved"],
    );
}

#[test]
fn claude_asks_and_a_yes_is_saved_first_and_told() {
    let project = Project::new();
    let (a, b) = crowded(&project);
    let call = tool_call("Bash", json!({"command": "git restore b.rs"}));
    assert_eq!(a.use_tool(call.clone(), false, || {}).stop.unwrap(), "ask");
    a.hook("Interrupt", json!({}));
    assert_eq!(b.news(), "");

    a.use_tool(call, true, || drop(project.git(&["restore", "b.rs"])));
    assert_mentions(&b.news(), &["claude-1 ran a git command to discard", "b.rs"]);
    project.huddle(&["restore", "b.rs"]).ok();
    assert_eq!(project.read("b.rs"), "b.rs edited\n");
}

#[test]
fn a_staged_deletion_is_not_committed_by_another_session() {
    let project = Project::new();
    let (a, b) = (project.claude(), project.codex());
    a.shell("git rm a.rs && echo two > src/app.rs").passed();
    b.edit("b.rs", "two\n").silent();
    for command in
        ["git add .", "git commit -am x", "git commit -m x", "git add b.rs && git commit -m x"]
    {
        b.shell(command).stopped(&["claude-1"]);
    }
    b.try_shell("git reset && git add b.rs && git commit -m x").passed();
    b.shell("git commit -m x -- b.rs").passed();
    assert_eq!(project.status(), "D  a.rs\n M src/app.rs\n");
}

#[test]
fn the_stash_that_all_worktrees_share_is_guarded() {
    for is_seen in [true, false] {
        let project = Project::new();
        let (a, b) = (
            project.claude(),
            project.unstarted("codex", &project.worktree("../feature")).started(),
        );
        b.shell("echo two > b.rs && git stash").passed();
        a.edit("a.rs", "two\n").silent();
        if is_seen {
            a.shell("git stash").passed()
        } else {
            project.git(&["stash"])
        };

        for command in [
            "git stash pop",
            "git stash apply",
            "git stash drop",
            "git stash clear",
            "git stash && git stash pop",
        ] {
            b.shell(command).stopped(&["claude-1's stash of a.rs", "'stash@{1}'"]);
        }
        b.shell("git stash pop 'stash@{1}'").passed();
        a.shell("git stash pop").passed();
        assert_eq!(
            project.json(&["changes", "claude-1"])["sessions"][0]["files"][0]["path"],
            "a.rs"
        );
    }
}

#[test]
fn cleaning_away_the_wiring_is_stopped_among_peers_and_reported_afterwards() {
    let project = Project::new();
    project.commit_files(&[(".gitignore", "target/\n")]);
    project.write("target/app", "built");
    project.huddle(&["connect", "claude", "codex", "--yes"]).ok();
    let (_a, b) = (project.claude(), project.codex());
    for command in ["git clean -fdx", "git clean -fdX", "git stash --all"] {
        let reply = b.shell(command).stopped(&["wiring", ".mcp.json", ".codex/hooks.json"]);
        assert_eq!(offered(&reply), Some("git clean -fdx -- target"));
    }
    b.shell("git clean -fd").passed();
    assert_eq!(project.huddle(&["peers"]).stderr, "");

    project.git(&["clean", "-fdx"]);
    assert_mentions(&project.huddle(&["peers"]).stderr, &["wiring is missing", "huddle connect"]);
    project.huddle(&["connect", "claude", "codex", "--yes"]).ok();
    assert_eq!(project.huddle(&["peers"]).stderr, "");
}

#[test]
fn a_lone_sessions_destruction_passes_and_is_saved_first_but_for_ignored_files() {
    let project = Project::new();
    project.commit_files(&[(".gitignore", ".env\n")]);
    for (path, content) in
        [("a.rs", "the person's\n"), ("drafts/plan.md", "plan\n"), (".env", "ignored content\n")]
    {
        project.write(path, content);
    }
    let (a, before) = (project.codex(), project.status());
    a.shell("git reset --hard && git clean -fdx").silent();
    assert_eq!(project.status(), "");

    project.huddle(&["restore", ".", "--yes"]).ok();
    assert_eq!((project.status(), project.read("a.rs")), (before, "the person's\n".to_owned()));
    assert_mentions(&project.huddle(&["restore", ".env"]).refused(), &["journal has nothing"]);
}

#[test]
fn what_cannot_be_saved_stops_the_command_once() {
    let project = Project::new();
    project.write("big.bin", vec![7; 6 << 20]);
    let a = project.codex();
    a.shell("rm big.bin").stopped(&["big.bin is too large to journal"]);
    a.shell("git clean -f").stopped(&["big.bin is too large to journal"]);
    a.shell("git clean -f").passed();
    assert_mentions(&project.huddle(&["restore", "big.bin"]).refused(), &["too large to journal"]);

    // A git that outlasts the hook.
    project.write("../slow/git", "#!/bin/sh\nexec sleep 4\n");
    project.set_mode("../slow/git", 0o755);
    let mut slow = a;
    slow.inherited.push(("PATH", format!("{}/slow:/usr/bin:/bin", project.outside.display())));
    let reset = || {
        project.expect_hook_failure("missed its deadline", || slow.try_shell("git reset --hard"))
    };
    reset().stopped(&["could not finish in time"]);
    reset().passed();
}

#[test]
fn a_script_that_rewrites_a_held_file_is_noticed_and_can_be_taken_back() {
    let project = Project::new();
    project
        .commit_files(&[("format.sh", "for f in *.rs src/*.rs; do echo formatted > $f; done\n")]);
    let (mut a, b) = (project.claude(), project.codex());
    a.edit("a.rs", "two\n").silent();
    project.write("a.rs", "two\nand a line by hand\n");
    a.claim(&["src"]).passed();

    assert_mentions(
        &b.shell("sh format.sh").passed(),
        &["a.rs, src/app.rs, which claude-1 holds", "huddle restore"],
    );
    assert_mentions(&a.news(), &["a.rs, src/app.rs, which you hold", "codex-1"]);
    b.shell("sh -c ./nothing.sh").silent();
    b.try_shell("git add a.rs").stopped(&["claude-1"]);

    project.huddle(&["restore", "a.rs"]).ok();
    project.huddle(&["restore", "src/app.rs"]).ok();
    assert_eq!(
        project.read("a.rs") + &project.read("src/app.rs"),
        "two\nand a line by hand\none\n"
    );
}

#[test]
fn a_script_is_not_blamed_for_the_holders_edits_or_for_committed_files() {
    let project = Project::new();
    let (a, b) = (project.claude(), project.codex());
    a.edit("a.rs", "two\n").silent();
    b.use_tool(tool_call("Bash", json!({"command": "make"})), false, || {
        a.edit("a.rs", "three\n").silent();
    })
    .silent();

    a.shell("sh -c \"$UNSEEN echo four > a.rs\"").silent();
    assert_eq!(project.json(&["changes"])["sessions"][0]["files"][0]["also"], json!([]));

    a.shell("git commit -m Work -- a.rs").silent();
    b.news();
    b.use_tool(tool_call("Bash", json!({"command": "make"})), false, || {
        project.write("a.rs", "five\n");
    })
    .silent();
    assert_eq!(a.news(), "");
}

#[test]
fn a_move_of_head_is_announced_once_and_not_to_its_maker() {
    let project = Project::new();
    let (a, b) = (project.claude(), project.codex());
    b.shell("git commit --allow-empty -m Nothing").silent();
    assert_mentions(&a.news(), &["HEAD moved", "from main ("]);
    assert_eq!(a.news() + &b.news(), "");

    project.git(&["switch", "-c", "other"]);
    assert_mentions(&b.news(), &["The branch changed", "to other ("]);
    project.git(&["pack-refs", "--all"]);
    assert_eq!(b.news(), "");
}

#[test]
fn hooks_on_harmless_commands_and_free_files_run_no_git() {
    let project = Project::new();
    let (_a, mut b) = crowded(&project);
    let spy = project.outside.join("spy");
    project.write(spy.join("git"), format!("#!/bin/sh\necho \"$@\" >> {}/calls\n", spy.display()));
    project.set_mode("../spy/git", 0o755);
    b.inherited.push(("PATH", spy.display().to_string()));
    let announce =
        |command: &str| b.use_tool(tool_call("Bash", json!({"command": command})), false, || {});

    for command in ["ls -la | grep a.rs", "git status && git diff", "cargo test 2>&1 | tail"] {
        announce(command).silent();
    }
    b.edit("c.rs", "two\n").silent();
    assert!(!spy.join("calls").exists(), "{}", project.read(spy.join("calls")));
    announce("git add .");
    assert!(spy.join("calls").exists());
}

#[test]
fn huddles_reads_never_fail_a_commit() {
    let project = Project::new();
    let (a, b) = (project.claude(), project.codex());
    a.edit("a.rs", "two\n").silent();
    let is_over = AtomicBool::new(false);
    let commits =
        "for i in $(seq 200); do echo $i > b.rs; git commit -qm $i -- b.rs || exit 1; done";
    let committed = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                run(project.command(HUDDLE).arg("peers"), b"").ok();
                b.try_edit("a.rs");
                b.try_shell("git add -A");
            }
        });
        let committed = run(project.command("sh").args(["-c", commits]), b"");
        is_over.store(true, Ordering::Relaxed);
        committed
    });
    committed.ok();
}

#[test]
fn absurd_commands_block_nothing() {
    let project = Project::new();
    let a = project.codex();
    let absurd = [
        "$(".repeat(5_000),
        "a && ".repeat(1_000) + "b",
        "f() { f; }; f".to_owned(),
        format!("rm {}", "{a,b}".repeat(40)),
        "echo \"é".to_owned(),
    ];
    for command in absurd {
        a.try_shell(&command).silent();
    }
}

#[test]
fn what_is_staged_and_what_an_unplaced_command_may_destroy_are_saved_too() {
    let project = Project::new();
    let a = project.codex();
    project.write("a.rs", "staged\n");
    project.git(&["add", "a.rs"]);
    project.write("a.rs", "later\n");
    a.shell("git reset --hard").silent();
    project.huddle(&["restore", "a.rs", "--version", "1"]).ok();
    assert_eq!(project.read("a.rs"), "staged\n");

    project.write("b.rs", "by hand\n");
    a.shell("cd \"$(dirname src/app.rs)\" && git reset --hard").silent();
    project.huddle(&["restore", "b.rs"]).ok();
    assert_eq!(project.read("b.rs"), "by hand\n");
}
