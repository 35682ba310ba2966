//! `huddle attach` and `huddle detach`.

use std::os::unix::process::ExitStatusExt as _;
use std::process::Stdio;

use serde_json::json;

use crate::fixture::{HUDDLE, Project, assert_mentions, eventually, files_under, run};

fn with_settings(settings: &str) -> Project {
    let project = Project::new();
    project.commit_files(&[
        (".gitignore", ".env*\nnode_modules/\nout/\n"),
        (".worktreeinclude", "\u{feff}.env\r\n# not ignored, so never copied\r\nloose.txt\r\n"),
        ("huddle.toml", settings),
    ]);
    project.write(".env", "KEY=1\n");
    project.write(".env.production", "KEY=2\n");
    project.write("node_modules/left-pad/index.js", "pad\n");
    project
}

#[test]
fn a_worktree_is_made_outside_the_repository_and_is_ready_to_run() {
    let project = with_settings(
        "link = ['node_modules/']\nsetup = 'mkdir out && echo $HUDDLE_PORT | tee out/port >/dev/null'",
    );
    project.write("loose.txt", "mine\n");
    let attach = project.huddle(&["attach", "codex", "--no-launch", "--yes"]);
    // Which of the two it is depends on the file system.
    insta::assert_snapshot!(project.transcript(&attach).replace("cloned", "linked"), @"
    exit 0
    Attached codex-a, on branch huddle/codex-a from main
      path    [TMP]/home/huddle/worktrees/repo-N/codex-a
      port    HUDDLE_PORT=N
      copied  .env
      linked  node_modules
    Connected Codex to this repository; `huddle disconnect` undoes that
    hint: it starts from the last commit, without this checkout's 1 uncommitted file
    The project's setup command is:
    > mkdir out && echo $HUDDLE_PORT | tee out/port >/dev/null
    hint: open it with `huddle attach codex --name codex-a`
    ");

    let (facts, worktree) = (project.branch("codex-a"), project.attach("codex-a"));
    assert!(!worktree.root.starts_with(&project.root));
    assert_eq!(worktree.git(&["branch", "--show-current"]), "huddle/codex-a\n");
    assert_eq!(project.read(worktree.root.join(".env")), "KEY=1\n");
    assert_eq!(project.read(worktree.root.join("out/port")).trim(), facts["port"].to_string());
    assert_eq!(project.read(worktree.root.join("node_modules/left-pad/index.js")), "pad\n");
    assert!(!worktree.root.join(".env.production").exists());
    assert!(worktree.root.join(".codex/config.toml").exists());
    worktree.git(&["add", "--all"]);
    assert_eq!(worktree.git(&["status", "--porcelain"]), "");
    assert_eq!(project.status(), "?? loose.txt\n");

    let second = project.json(&["attach", "codex", "--no-launch"]);
    assert_eq!((&second["name"], &second["branch"]), (&json!("codex-b"), &json!("huddle/codex-b")));
    assert_ne!(second["port"], facts["port"]);
}

#[test]
fn a_setup_command_runs_only_after_a_yes_to_that_very_command() {
    let project = with_settings("setup = 'touch ../ran'");
    let unconfirmed = project.huddle(&["attach", "codex", "--name", "a", "--no-launch"]);
    assert_mentions(&unconfirmed.stderr, &["`touch ../ran` was not run", "--yes"]);
    let marker = std::path::Path::new(project.branch("a")["path"].as_str().unwrap()).join("../ran");
    assert!(!marker.exists());

    project.attach("a");
    std::fs::remove_file(&marker).unwrap();
    project.attach("a");
    assert!(!marker.exists(), "a worktree is set up once");
    project.json(&["attach", "codex", "--name", "b", "--no-launch"]);
    std::fs::remove_file(&marker).unwrap();

    project.write("huddle.toml", "setup = 'touch ../ran; echo no luck; exit 4'");
    project.json(&["attach", "codex", "--name", "c", "--no-launch"]);
    assert!(!marker.exists());
    let failed = project.huddle(&["attach", "codex", "--name", "c", "--no-launch", "--yes"]);
    assert_mentions(&failed.refused(), &["exited with 4", "no luck", "--name c"]);
}

#[test]
fn a_link_cannot_lead_out_of_the_checkout() {
    let project = with_settings("link = ['../home']");
    let attach = project.huddle(&["attach", "codex", "--no-launch"]);
    assert_mentions(&attach.stderr, &["`../home` is not a folder inside the checkout"]);
    assert!(!attach.stdout.contains("linked"));
}

#[test]
fn the_agent_gets_the_terminal_its_arguments_and_the_last_word() {
    let project = Project::new();
    let path =
        project.stand_in("codex", r#"pwd; echo "$HUDDLE_PORT"; printf '%s\n' "$@"; cat; exit 7"#);
    let mut attach = project.command(HUDDLE);
    attach.env("PATH", path).args(["attach", "codex", "--name", "api", "--", "-m", "two words"]);
    let ran = run(&mut attach, b"typed\n");
    let (lines, facts): (Vec<_>, _) = (ran.stdout.lines().collect(), project.branch("api"));
    assert_eq!(ran.code, 7);
    assert_eq!(
        lines[..3],
        [facts["path"].as_str().unwrap(), &facts["port"].to_string(), "--no-daemon"]
    );
    assert_eq!(lines[lines.len() - 3..], ["-m", "two words", "typed"]);
}

#[test]
fn a_signal_reaches_the_agent_and_its_worktree_stays_while_it_runs() {
    let project = Project::new();
    let path = project.stand_in("claude", "touch \"$HOME/open\"; exec sleep 60");
    let mut attach = project.command(HUDDLE);
    attach.env("PATH", path).args(["attach", "claude"]).stderr(Stdio::null());
    let mut agent = attach.spawn().unwrap();
    eventually("the agent is open", || project.outside.join("home/open").exists());
    assert_mentions(
        &project.huddle(&["detach", "claude-a"]).refused(),
        &["a live session: claude"],
    );

    run(project.command("sh").args(["-c", &format!("kill -TERM {}", agent.id())]), b"").ok();
    assert_eq!(agent.wait().unwrap().signal(), Some(15));
    project.huddle(&["detach", "claude-a"]).ok();
}

#[test]
fn an_attached_session_that_writes_into_the_main_checkout_is_given_the_right_path() {
    let project = with_settings("link = ['node_modules']");
    let worktree = project.attach("api");
    let mut session = worktree.open("claude");
    let (wrong, right) = (project.path("a.rs"), worktree.root.join("a.rs"));
    let (wrong, right) = (wrong.to_str().unwrap(), right.to_str().unwrap());
    let stop = session.edit(wrong, "two\n").stopped(&[wrong, &format!("Use {right} instead")]);
    assert_eq!(stop.stop.unwrap(), "deny");
    session.shell(&format!("echo two > {wrong}")).stopped(&[right]);
    project.write("b.rs", "the person's\n");
    let main = project.root.display();
    for git in ["reset --hard", "commit -am all", "merge huddle/api"] {
        session.shell(&format!("git -C {main} {git}")).stopped(&["the main checkout"]);
    }
    for git in ["log", "status", "worktree list", "stash list"] {
        session.shell(&format!("git -C {main} {git}")).silent();
    }

    session.edit("a.rs", "two\n").silent();
    session.edit("node_modules/left-pad/index.js", "patched\n").silent();
    session.cwd = project.root.clone();
    session.prompt("Its shell has wandered off");
    session.edit("a.rs", "three\n").stopped(&[right]);
    assert_eq!(project.read("a.rs"), "one\n");
}

#[test]
fn peers_lists_each_branch_after_its_agent_has_gone() {
    let project = Project::new();
    let (api, ui) = (project.attach("api"), project.attach("ui"));
    let mut session = api.open("codex");
    let briefing = session.call("huddle_check_in", json!({})).passed();
    assert_mentions(
        &briefing,
        &["on branch huddle/api", &project.branch("api")["port"].to_string()],
    );
    api.commit("a.rs", "two\n").write("new.rs", "new\n");
    session.exit();
    let _open = ui.open("claude");
    insta::assert_snapshot!(project.transcript(&project.huddle(&["peers"])), @r"
    exit 0
    claude-1  working   > Do the work
              in worktree ui

    Worktrees:
    api  1 commit ahead of main, 1 uncommitted file  (no agent is open)
    ui   nothing to land on main  (claude-1)
    ");
    let facts = project.branch("api");
    assert_eq!((&facts["ahead"], &facts["dirty"]), (&json!(1), &json!(["new.rs"])));
}

#[test]
fn a_worktree_stays_while_anything_in_it_would_be_lost() {
    let project = with_settings("");
    let stays = |name: &str, reason: &str| {
        let root = project.attach(name).root;
        let before = files_under(&root);
        assert_mentions(&project.huddle(&["detach", name]).refused(), &[reason]);
        assert_eq!(files_under(&root), before);
    };
    project.attach("untracked").write("idea.txt", "an idea\n");
    stays("untracked", "uncommitted changes: idea.txt");
    project.attach("unlanded").commit("a.rs", "two\n");
    stays("unlanded", "commits that have not landed: \"Change a.rs\"");
    project.attach("edited").write(".env", "KEY=mine\n");
    stays("edited", "git-ignored files that are new or edited: .env");
    project.attach("ignored").write("out/notes.txt", "notes\n");
    stays("ignored", "out/notes.txt");
    project.attach("hidden").write("a.rs", "two\n").git(&[
        "update-index",
        "--assume-unchanged",
        "a.rs",
    ]);
    stays("hidden", "uncommitted changes: a.rs");
    let headless = project.attach("headless");
    headless.git(&["switch", "--detach"]);
    headless.commit("b.rs", "two\n");
    stays("headless", "\"Change b.rs\"");
    let _session = project.attach("live").open("claude");
    stays("live", "a live session: claude-1");
}

#[test]
fn detaching_removes_a_link_and_not_what_it_points_to_and_leaves_no_trace() {
    let project = with_settings("link = ['node_modules']\nsetup = 'mkdir out; date > out/built'");
    let before = project.tree();
    let worktree = project.attach("api");
    worktree.commit("a.rs", "two\n").commit("a.rs", "one\n");
    project.huddle(&["land", "--verify", "test -f node_modules/left-pad/index.js -a -f .env"]).ok();
    let detach = worktree.huddle(&["detach", "api"]);
    insta::assert_snapshot!(project.transcript(&detach), @"
    exit 0
    Removed api, and its branch huddle/api
    hint: this folder is gone; go to `[TMP]/repo`
    ");

    assert!(!worktree.root.parent().unwrap().exists());
    assert_eq!(project.git(&["branch", "--list", "huddle/*"]), "");
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
    assert!(!project.huddle(&["disconnect", "--yes"]).ok().contains("not found"));
    assert_eq!(project.tree(), before);
}

#[test]
fn a_deleted_folder_is_made_again_with_its_commits() {
    let project = Project::new();
    let worktree = project.attach("api");
    worktree.commit("a.rs", "two\n");
    std::fs::remove_dir_all(&worktree.root).unwrap();
    assert_eq!(project.branch("api")["path"], json!(null));
    assert_eq!(project.read(project.attach("api").root.join("a.rs")), "two\n");

    std::fs::remove_dir_all(&worktree.root).unwrap();
    assert_mentions(&project.huddle(&["detach", "api"]).ok(), &["kept its branch huddle/api"]);
    assert_eq!(project.read(project.attach("api").root.join("a.rs")), "two\n");
}

#[test]
fn a_repository_with_no_commit_or_inside_another_is_refused_before_anything_is_written() {
    let empty = Project::without_git();
    empty.git(&["init"]);
    let (outer, inner) = (Project::new(), Project::new());
    let url = inner.root.to_str().unwrap();
    outer.git(&["-c", "protocol.file.allow=always", "submodule", "add", url, "lib"]);
    outer.git(&["commit", "-m", "Add lib"]);
    for (project, folder, reason) in [(&empty, ".", "no commit"), (&outer, "lib", "submodule")] {
        let before = files_under(&project.outside);
        let mut attach = project.command(HUDDLE);
        attach.current_dir(project.path(folder)).args(["attach", "codex", "--no-launch"]);
        assert_mentions(&run(&mut attach, b"").refused(), &[reason, "nothing was changed"]);
        assert_eq!(files_under(&project.outside), before);
    }
}

#[test]
fn a_bare_clone_with_worktrees_attaches_and_lands() {
    let origin = Project::new();
    let mut project = Project::without_git();
    project.git(&["clone", "--bare", origin.root.to_str().unwrap(), ".bare"]);
    project.write(".git", "gitdir: ./.bare\n");
    assert_mentions(&project.huddle(&["attach", "codex", "--no-launch"]).refused(), &["bare"]);
    project.git(&["worktree", "add", "main"]);
    project.root.push("main");

    let worktree = project.attach("api");
    worktree.commit("a.rs", "two\n").huddle(&["land", "--verify", "grep two a.rs"]).ok();
    assert_eq!((project.read("a.rs"), project.status()), ("two\n".to_owned(), String::new()));
    project.huddle(&["detach", "api"]).ok();
}

#[test]
fn bad_requests_name_the_cause() {
    let project = Project::new();
    let bad_name = project.huddle(&["attach", "codex", "--name", "../up", "--no-launch"]);
    assert_eq!(bad_name.code, 2);
    assert_mentions(&project.huddle(&["detach", "nope"]).refused(), &["huddle attach"]);
    project.write(".codex/config.toml", "[broken");
    assert_mentions(
        &project.huddle(&["attach", "codex", "--no-launch"]).refused(),
        &["config.toml"],
    );
    project.git(&["switch", "--detach"]);
    assert_mentions(&project.huddle(&["attach", "claude", "--no-launch"]).refused(), &["detached"]);
    assert_eq!(project.git(&["branch", "--list", "huddle/*"]), "");
}

#[test]
fn a_setup_command_that_installs_cannot_empty_a_linked_folder() {
    let install =
        "setup = 'rm -rf node_modules/*; mkdir -p node_modules; touch node_modules/new # npm ci'";
    let project = with_settings(&format!("link = ['node_modules']\n{install}"));
    project.attach("api").commit("a.rs", "two\n");
    project.huddle(&["land", "--verify", "test -f node_modules/new"]).ok();
    assert_eq!(project.read("node_modules/left-pad/index.js"), "pad\n");
    assert!(!project.path("node_modules/new").exists());
}

#[test]
fn a_workspaces_own_packages_are_the_worktrees_and_not_the_main_checkouts() {
    let project = with_settings("link = ['node_modules']");
    project.write("node_modules/@shop/other/index.js", "other\n");
    std::os::unix::fs::symlink("../../src", project.path("node_modules/@shop/app")).unwrap();
    let before = files_under(&project.path("node_modules"));
    let worktree = project.attach("api");
    for content in ["two", "three"] {
        worktree.commit("src/app.rs", content);
        assert_eq!(project.read(worktree.root.join("node_modules/@shop/app/app.rs")), content);
        let verify = format!(
            "cd node_modules && grep {content} @shop/app/app.rs && cat left-pad/* @shop/other/*"
        );
        project.huddle(&["land", "--verify", &verify]).ok();
    }
    project.huddle(&["detach", "api"]).ok();
    assert_eq!(files_under(&project.path("node_modules")), before);
}

#[test]
fn a_copied_file_is_never_committed_even_when_it_is_no_longer_ignored() {
    let project = with_settings("");
    let worktree = project.attach("api");
    worktree.write(".gitignore", "node_modules/\n");
    assert_eq!(project.json(&["land", "--yes", "--no-verify"])["files"], json!([".gitignore"]));
    worktree.write(".env", "KEY=mine\n");
    assert_mentions(&project.huddle(&["detach", "api"]).refused(), &["new or edited: .env"]);
    worktree.write(".env", "KEY=1\n");
    project.huddle(&["detach", "api"]).ok();
}

#[test]
fn work_that_cannot_be_counted_is_never_called_nothing() {
    let mut project = Project::new();
    let worktree = project.attach("api");
    worktree.git(&["switch", "-c", "feature"]);
    assert_mentions(&project.huddle(&["land"]).refused(), &["no longer on huddle/api"]);
    worktree.git(&["switch", "-"]);
    worktree.write("a.rs", "two\n");
    project.git(&["branch", "-m", "trunk"]);
    assert_eq!(project.branch("api")["trouble"], "its target branch is gone");
    project.attach("api");

    let moved = project.outside.join("moved");
    std::fs::rename(std::mem::replace(&mut project.root, moved), &project.root).unwrap();
    let land = ["land", "api", "--yes", "--no-verify"];
    assert_mentions(&project.huddle(&land).refused(), &["git worktree repair"]);
    project.git(&["worktree", "repair"]);
    assert_mentions(&project.huddle(&land).ok(), &["Landed api on trunk"]);
}
