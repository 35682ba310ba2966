//! Kills a command at each step, or fails its system calls, by way of `strace`.

use super::assert_room_is_sound;
use crate::fixture::{HUDDLE, Project, Run, assert_mentions, run};

/// The calls by which Huddle changes anything on disk.
const STEPS: &[&str] = &[
    "mkdir,mkdirat",
    "rename,renameat,renameat2",
    "unlink,unlinkat",
    "rmdir",
    "fsync",
    "ftruncate",
    "pwrite64",
];
/// SQLite writes a frame in two calls, and a transaction in many frames.
const PAGE_STRIDE: usize = 5;

/// Runs `huddle` with `fault`, such as `error=ENOSPC:when=3+`, injected into `calls`.
fn faulty(project: &Project, calls: &str, fault: &str, only: &[&str], args: &[&str]) -> Run {
    let calls: Vec<_> = calls.split(',').map(|call| format!("?{call}")).collect();
    let mut strace = project.command("strace");
    strace.args(["-o", "/dev/null", "-e", &format!("inject={}:{fault}", calls.join(","))]);
    strace.args(only.iter().flat_map(|path| ["-P".into(), project.path(path)]));
    run(strace.arg(HUDDLE).args(args), b"")
}

/// Kills `args` at each step in turn, with `check` after each kill and `prepare` before.
fn kill_at_each_step(project: &Project, args: &[&str], prepare: impl Fn(), check: impl Fn()) {
    let mut kills = 0;
    for calls in STEPS {
        for step in (1..).step_by(if *calls == "pwrite64" { PAGE_STRIDE } else { 1 }) {
            prepare();
            let attempt = faulty(project, calls, &format!("signal=KILL:when={step}"), &[], args);
            check();
            if attempt.code != -1 {
                attempt.ok();
                break;
            }
            kills += 1;
        }
    }
    assert!(kills > 10, "it was killed only {kills} times");
}

fn with_configs() -> Project {
    let project = Project::new();
    project.write(".mcp.json", "{\r\n  // mine\r\n  \"mcpServers\": {}\r\n}");
    project.write(".codex/config.toml", "model = 'mine'\n");
    project
}

#[test]
#[ignore = "part of the stress suite"]
fn disconnect_restores_every_byte_wherever_connect_or_disconnect_was_killed() {
    let project = with_configs();
    let (before, connect) = (project.tree(), ["connect", "claude", "codex", "opencode", "--yes"]);
    let restores = || {
        project.huddle(&["disconnect", "--yes"]).ok();
        assert_eq!(project.tree(), before);
    };
    kill_at_each_step(&project, &connect, || (), restores);
    kill_at_each_step(
        &project,
        &["disconnect", "--yes"],
        || drop(project.huddle(&connect).ok()),
        restores,
    );
}

#[test]
#[ignore = "part of the stress suite"]
fn a_migration_that_is_killed_is_made_again_whole() {
    let project = Project::new();
    let first_version = || {
        drop(std::fs::remove_dir_all(project.path(".git/huddle")));
        std::fs::create_dir(project.path(".git/huddle")).unwrap();
        let schema = include_str!("../../../src/store/schema/1-room.sql");
        let note = "INSERT INTO notes (sender, text, sent_at) VALUES (0, 'kept', 1)";
        let room = format!(
            "PRAGMA journal_mode = WAL; BEGIN; {schema} {note}; PRAGMA user_version = 1; COMMIT"
        );
        project.database().execute_batch(&room).unwrap();
    };
    kill_at_each_step(&project, &["peers"], first_version, || {
        assert_mentions(&project.huddle(&["notes"]).ok(), &["kept"]);
        project.huddle(&["peers"]).ok();
        assert_room_is_sound(&project);
    });
}

#[test]
#[ignore = "part of the stress suite"]
fn an_undo_that_is_killed_loses_nothing_and_can_be_run_again() {
    let project = Project::new();
    let (session, round) = (project.codex(), std::cell::Cell::new(0));
    let work = || format!("round {}\n", round.get());
    let edit = || {
        round.set(round.get() + 1);
        for file in ["a.rs", "b.rs", "new.rs"] {
            session.edit(file, work()).passed();
        }
    };
    let undo = ["undo", "codex-1", "--yes"];
    kill_at_each_step(&project, &undo, edit, || {
        assert!([work(), "one\n".to_owned()].contains(&project.read("a.rs")));
        project.huddle(&undo).ok();
        assert_eq!(project.status(), "");
        let sql = "SELECT count(*) FROM blobs WHERE content = ?";
        assert_eq!(project.database().query_row(sql, [work().as_bytes()], |row| row.get(0)), Ok(1));
    });
}

#[test]
#[ignore = "part of the stress suite"]
fn a_landing_that_is_killed_leaves_the_old_state_or_the_new() {
    for style in ["--merge", "--squash", "--rebase"] {
        kill_landings(style);
    }
}

/// The target moves in each round, and each round changes the line that the last one landed.
fn kill_landings(style: &str) {
    let project = Project::new();
    let (worktree, round) = (project.attach("api"), std::cell::Cell::new(0));
    let work = |round: u32| format!("round {round}\n");
    let commit = || {
        round.set(round.get() + 1);
        project.commit_files(&[("c.rs", &work(round.get()))]);
        worktree.write("a.rs", &work(round.get()));
    };
    let land = ["land", "api", style, "--yes", "--verify", "true"];
    kill_at_each_step(&project, &land, commit, || {
        let landed = project.git(&["show", "main:a.rs"]);
        assert!(["one\n".to_owned(), work(round.get() - 1), work(round.get())].contains(&landed));
        project.huddle(&land).ok();
        assert_eq!((project.read("a.rs"), project.status()), (work(round.get()), String::new()));
        assert_eq!(project.read("c.rs"), work(round.get()));
        assert_eq!(worktree.git(&["status", "--porcelain"]), "");
        let landed = project.git(&["rev-list", "--count", "--no-merges", "main", "--", "a.rs"]);
        assert_eq!(landed.trim(), (round.get() + 1).to_string(), "each round lands once");
    });
    assert_room_is_sound(&project);
}

#[test]
#[ignore = "part of the stress suite"]
fn on_a_full_disk_nothing_is_half_done_and_the_error_says_so() {
    let project = with_configs();
    project.huddle(&["note", "before"]).ok();
    let mut acknowledged = 1;
    for step in 1..40 {
        let full = format!("error=ENOSPC:when={step}+");
        let note = faulty(&project, "pwrite64", &full, &[], &["note", "during"]);
        if note.code == 0 {
            acknowledged += 1;
        } else {
            assert_mentions(&note.refused(), &["disk", "hint:"]);
        }
        assert_eq!(project.json(&["notes"])["notes"].as_array().unwrap().len(), acknowledged);
    }
    assert!((2..40).contains(&acknowledged));
    assert_room_is_sound(&project);

    let before = project.tree();
    for step in 1..=7 {
        let full = format!("error=ENOSPC:when={step}");
        let connect =
            faulty(&project, "fsync", &full, &[], &["connect", "claude", "codex", "--yes"]);
        assert_mentions(&connect.refused(), &["the disk has room"]);
        assert_eq!(project.tree(), before);
    }
}

#[test]
#[ignore = "part of the stress suite"]
fn a_read_only_room_says_what_to_do() {
    let project = Project::new();
    project.huddle(&["note", "before"]).ok();
    let claim = |variables: &[(&str, &str)]| {
        let mut strace = project.command("strace");
        strace.args(["-o", "/dev/null", "-e", "inject=openat:error=EROFS:when=1", "-P"]);
        strace.arg(project.path(".git/huddle/room.db")).envs(variables.to_vec());
        run(strace.args([HUDDLE, "claim", "a.rs"]), b"").refused()
    };
    assert_mentions(&claim(&[]), &["cannot be written", "outside any sandbox"]);
    assert_mentions(
        &claim(&[("CODEX_SESSION_ID", "1")]),
        &["sandbox", "use the huddle_claim tool"],
    );
}

#[test]
#[ignore = "part of the stress suite"]
fn a_file_system_that_refuses_wal_gets_a_rollback_journal() {
    let (new, moved_there) = (Project::new(), Project::new());
    moved_there.huddle(&["note", "before"]).ok();
    for (project, notes) in [(&new, 2), (&moved_there, 3)] {
        for _ in 0..2 {
            faulty(project, "mmap", "error=ENODEV", &[".git/huddle/room.db-shm"], &["note", "hi"])
                .ok();
        }
        let mode = project.database().query_row("PRAGMA journal_mode", [], |row| row.get(0));
        assert_eq!(mode, Ok("delete".to_owned()));
        assert_eq!(project.json(&["notes"])["notes"].as_array().unwrap().len(), notes);
        let (a, b) = (project.claude(), project.codex());
        a.edit("a.rs", "two\n").passed();
        b.try_edit("a.rs").stopped(&["claude-1"]);
    }
}
