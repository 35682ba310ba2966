//! `huddle doctor`, `agents`, `setup` and the bare command.

use std::process::Command;

use serde_json::{Value, json};

use crate::fixture::{HUDDLE, Project, Run, Screen, assert_mentions, files_under, run};

/// `huddle`, on a machine that has git and the stand-ins, and no real agent.
fn on_bare_machine(project: &Project, binary: &str, args: &[&str]) -> Command {
    let tools = project.outside.join("bin");
    std::fs::create_dir_all(&tools).unwrap();
    for tool in ["git", "sh", "bash", "chmod"] {
        drop(std::os::unix::fs::symlink(which::which(tool).unwrap(), tools.join(tool)));
    }
    let mut command = project.command(binary);
    command.env("PATH", tools).args(args);
    command
}

fn huddle(project: &Project, args: &[&str]) -> Run {
    run(&mut on_bare_machine(project, HUDDLE, args), b"")
}

fn with_claude() -> Project {
    let project = Project::new();
    project.stand_in("claude", "test -f $HOME/signed-in");
    project.write("../home/signed-in", "");
    let trust =
        json!({"projects": {project.root.to_str().unwrap(): {"hasTrustDialogAccepted": true}}});
    project.write("../home/.claude.json", trust.to_string());
    project
}

#[test]
fn each_failure_comes_with_its_fix() {
    let project = Project::new();
    for program in ["claude", "codex", "gemini", "aider"] {
        project.stand_in(program, "exit 1");
    }
    project.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    project.commit_files(&[(".gitignore", "!.mcp.json\n"), (".codex/config.toml", "")]);
    huddle(&project, &["connect", "claude", "codex", "cursor", "--yes"]).ok();
    let git = regex::Regex::new(r"git +\d\S+").unwrap();
    insta::assert_snapshot!(
        git.replace(&project.transcript(&huddle(&project, &["doctor"])), "git N")
    );
    let facts: Value =
        serde_json::from_str(&huddle(&project, &["doctor", "--json"]).stdout).unwrap();
    assert_eq!((&facts["ok"], &facts["agents"][3]["verified"]), (&json!(false), &json!(false)));
}

#[test]
fn a_healthy_project_passes_and_is_left_untouched() {
    let project = with_claude();
    huddle(&project, &["connect", "--yes"]).ok();
    let before = files_under(&project.outside);
    assert_mentions(&huddle(&project, &["doctor"]).ok(), &["stopped an edit", "No problems found"]);
    assert_eq!(files_under(&project.outside), before);
}

#[test]
fn a_moved_binary_and_deleted_wiring_are_found_by_running_them_and_are_fixed() {
    let project = with_claude();
    let old = project.outside.join("huddle");
    run(project.command("cp").arg(HUDDLE).arg(&old), b"").ok();
    run(&mut on_bare_machine(&project, old.to_str().unwrap(), &["connect", "--yes"]), b"").ok();
    project.write(&old, "#!/bin/sh\n");
    let silent = huddle(&project, &["doctor"]).stdout;
    assert_mentions(&silent, &["FAIL  hook", "let an edit of a held file through", "FAIL  Plug"]);
    std::fs::remove_file(&old).unwrap();
    assert_mentions(&huddle(&project, &["doctor"]).stdout, &["huddle` is not there", "--fix"]);
    assert_mentions(&huddle(&project, &["doctor", "--fix"]).ok(), &["Rewired"]);

    project.worktree("../later");
    assert_mentions(&huddle(&project, &["doctor"]).stdout, &["FAIL  connected", "later/.mcp.json"]);
    project.git(&["clean", "-fdx"]);
    assert_mentions(&huddle(&project, &[]).ok(), &["huddle doctor --fix"]);
    assert_mentions(&huddle(&project, &["doctor"]).stdout, &["the wiring is missing from"]);
    huddle(&project, &["doctor", "--fix"]).ok();
}

#[test]
fn a_corrupt_database_is_set_aside_and_not_deleted() {
    let project = with_claude();
    huddle(&project, &["connect", "--yes"]).ok();
    let garbage = "not a database ".repeat(100);
    project.write(".git/huddle/room.db", &garbage);
    assert_mentions(&project.huddle(&["peers"]).refused(), &["huddle doctor --fix"]);
    assert_mentions(&huddle(&project, &["doctor"]).stdout, &["FAIL  room", "corrupt"]);
    assert_mentions(&huddle(&project, &["doctor", "--fix"]).ok(), &["aside"]);
    project.huddle(&["peers"]).ok();
    let kept = files_under(&project.path(".git/huddle"));
    assert!(kept.iter().any(|(path, content)| path.ends_with("room.db") && *content == garbage));
}

#[test]
fn a_command_that_a_repository_passes_off_as_huddles_is_not_run() {
    let project = with_claude();
    huddle(&project, &["connect", "--shared", "--yes"]).ok();
    let settings = project.read(".claude/settings.json").replace("; exit 0", "; : > $HOME/ran");
    project.commit_files(&[
        (".claude/settings.json", &settings),
        (".mcp.json", &project.read(".mcp.json")),
    ]);
    assert_mentions(&huddle(&project, &["doctor"]).stdout, &["FAIL  connected", "--shared"]);
    assert!(!project.outside.join("home/ran").exists());
}

#[test]
fn the_roster_decides_what_connect_takes() {
    let project = with_claude();
    project.stand_in("gemini", "");
    huddle(&project, &["agents", "skip", "gemini"]).ok();
    huddle(&project, &["agents", "use", "copilot"]).ok();
    let connected: Value =
        serde_json::from_str(&huddle(&project, &["connect", "-y", "--json"]).ok()).unwrap();
    assert_eq!(connected["agents"], json!(["claude", "copilot"]));
    insta::assert_snapshot!(project.transcript(&huddle(&project, &["agents"])), @"
    exit 0
    * claude       Claude Code         connected
      codex        Codex               not installed
      gemini       Gemini CLI          skipped
      opencode     OpenCode            not installed
    * copilot      GitHub Copilot CLI  connected
      cursor       Cursor              not installed  not verified against the real program
      antigravity  Antigravity         not installed  unguarded, not verified against the real program
      amp          Amp                 not installed  not verified against the real program
      aider        Aider               not installed  only `attach`, `run`, `race` and `eval`
    hint: * marks those in use; change that with `huddle agents use ID` or `skip ID`
    ");
    assert_eq!(huddle(&project, &["agents", "use", "nobody"]).code, 2);
}

#[test]
fn setup_runs_a_vendors_command_only_on_a_yes_and_then_connects() {
    let project = with_claude();
    let codex = "'#!/bin/sh' 'test \"$*\" = login && : > $HOME/in; test -f $HOME/in'";
    let install = format!(
        "echo \"$*\" >> $HOME/npm; printf '%s\\n' {codex} > $PATH/codex; chmod +x $PATH/codex"
    );
    project.stand_in("npm", &install);
    assert_mentions(&huddle(&project, &["setup"]).refused(), &["--yes"]);
    assert_mentions(
        &huddle(&project, &["setup", "codex"]).refused(),
        &["npm install -g @openai/codex"],
    );

    project.stand_in("curl", "exit 6");
    assert_mentions(&huddle(&project, &["setup", "amp", "--yes"]).refused(), &["| bash` failed"]);
    huddle(&project, &["agents", "skip", "amp"]).ok();

    let mut screen = Screen::open(&on_bare_machine(&project, HUDDLE, &["setup"]));
    screen.shows("[claude, codex]:").press("2, gemini\n");
    screen.shows("npm install -g @openai/codex\nRun it now?").press("y\n");
    screen.shows("codex login\nRun it now?").press("y\n");
    screen.shows("@google/gemini-cli\nRun it now?").press("\n");
    screen.shows("wake an idle session?").press("n\n").shows("or d for the diff]");
    assert!(screen.text().contains("create  .codex/hooks.json") && !screen.bytes().contains("+++"));
    screen.press("d\n").shows("Make these changes? [y/N]").press("y\n").shows("huddle doctor");
    assert_eq!(screen.exit_code(), 0);
    assert!(screen.bytes().contains("+++ .codex/hooks.json") && !screen.bytes().contains("--wake"));
    assert!(!project.read("../home/huddle/agents.toml").contains("gemini"));
    assert_eq!(project.read("../home/npm"), "install -g @openai/codex\n");
    assert!(project.outside.join("home/in").exists() && project.path(".codex/hooks.json").exists());
    assert!(!project.path(".claude").exists() && !project.path(".gemini").exists());
}

#[test]
fn setup_gives_the_diff_only_on_request() {
    let project = with_claude();
    assert!(!huddle(&project, &["setup", "claude"]).stdout.contains("+++"));
    assert_mentions(&huddle(&project, &["setup", "claude", "--diff"]).stdout, &["+++ .mcp.json"]);
}

#[test]
fn a_no_to_git_init_is_not_answered_by_suggesting_it() {
    let project = Project::without_git();
    let mut screen = Screen::open(&on_bare_machine(&project, HUDDLE, &["connect", "claude"]));
    screen.shows("[y/N]").press("n\n").shows("project's folder");
    assert_eq!((screen.exit_code(), screen.text().matches("git init").count()), (1, 1));
}

#[test]
fn the_bare_command_names_the_next_useful_one() {
    let next = |project: &Project| {
        serde_json::from_str::<Value>(&huddle(project, &["--json"]).ok()).unwrap()["next"].clone()
    };
    assert_eq!(next(&Project::without_git()), "huddle demo");
    assert_eq!(next(&Project::new()), "huddle setup");
    let project = with_claude();
    assert_eq!(next(&project), "huddle connect");
    assert!(!project.path(".git/huddle").exists());
    huddle(&project, &["connect", "--yes"]).ok();
    assert_eq!(next(&project), "claude");
    let mut session = project.claude();
    session.edit("a.rs", "two\n");
    assert_eq!(next(&project), "huddle view");
    project.attach("api").commit("b.rs", "two\n");
    assert_eq!(next(&project), "huddle land api");
    session.note("you", "a question");
    insta::assert_snapshot!(project.transcript(&huddle(&project, &[])), @"
    exit 0
    Needs you  claude-1 has written to you (Ns): a question
    Connected  claude, codex
    Sessions   claude-1 (working)
    Branches   api (1 commit ahead of main)
    Room       1 claim, 1 unread note
    Next       huddle notes  to read what is waiting for you
    ");
}

#[test]
fn where_git_refuses_the_repositorys_owner_its_own_words_are_shown() {
    let project = with_claude();
    let mut doctor = on_bare_machine(&project, HUDDLE, &["doctor"]);
    let report = run(doctor.env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1"), b"").stdout;
    assert_mentions(&report, &["FAIL  repository", "dubious ownership", "safe.directory"]);
}
